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

@testset "a traced loss" begin
    squares = Trainer(Fleet(MLP, 3), loss((y, t) -> (y - t)^2), Adam(learning_rate=0.01))
    @test evaluate(squares, tables(1:3)) ≈ evaluate(new_trainer(), tables(1:3)) rtol = 1e-5
end

# It takes seconds to compile, and control.jl has more, so one Julia runs it.
VERSION < v"1.11" && @testset "a growth model, against its closed form" begin
    solved = solve(Hjb(states=(; k=LogRange(0.5, 12)), constants=(; α=[0.3, 0.4]), discount=0.05,
        policy=(x, v, p) -> (; c=v.d(:k)^(-1 / p.α)), reward=(x, a, p) -> a.c^(1 - p.α) / (1 - p.α),
        drift=(x, a, p) -> (; k=x.k^p.α - 0.05x.k - a.c), guess=(x, p) -> 20x.k^0.2))
    @test solved[2].status == :converged
    @test policy(solved[2]; k=[1, 9]).c ≈ [0.2, 1.8] rtol = 1e-3
end

@testset "the library's threads can collect garbage during a call" begin
    stream = Stream(id -> (GC.gc(false); table(id)), MLP, 6, Mse(), Adam(); loaders=2)
    @test fit!(stream, scratch("store"); epochs=1).trained == 6
end
