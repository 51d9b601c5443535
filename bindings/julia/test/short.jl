# A user's whole way in a few seconds, which is what CI runs.
@testset "train, save, load and predict" begin
    trainer, epochs = new_trainer(), 0
    x, y = table(2)
    error_of(fleet) = sum(abs2, vec(predict(fleet[2], x)) - y)
    before = error_of(trainer.fleet)
    fit!(trainer, tables(1:3); epochs=100, batch_size=8, on_epoch=(k, outcome) -> epochs += 1)
    @test epochs == 300 && error_of(trainer.fleet) < before / 10

    file = scratch("fleet.safetensors")
    ManyNets.save(file, trainer.fleet)
    @test same_weights(ManyNets.load(file), trainer.fleet)
    @refused "epochs" fit!(trainer, tables(1:3); epochs=-1)
end

@testset "the library's threads can collect garbage during a call" begin
    stream = Stream(id -> (GC.gc(false); table(id)), MLP, 6, Mse(), Adam(); loaders=2)
    @test fit!(stream, scratch("store"); epochs=1).trained == 6
end
