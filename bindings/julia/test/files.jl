data = tables(1:3)

@testset "a fleet of $T" for T in (Float32, Float64)
    fleet = mask_inputs!(Fleet{T}(MLP, 3; seed=5, first_id=7), [1 0 1; 1 1 1])
    fit!(Trainer(fleet, Mse(), Adam()), Dataset{T}(table(1)...; models=3); standardize=:inputs)
    path, x = scratch("flöte 1.safetensors"), first(table(2))
    ManyNets.save(path, fleet)
    loaded = ManyNets.load(path)
    @test loaded isa Fleet{T} && predict(loaded, x) == predict(fleet, x)
    model = only(ManyNets.load(path; id=8))
    @test (model.id, model.seed) == (8, 5) && model(x) == fleet[2](x)
    @test_throws "4" ManyNets.load(path; id=4)

    export_model(path, fleet[2])
    @test only(import_model(T, path))(x) ≈ fleet[2](x)
    imported = only(import_model(path, MLP; id=9, seed=2))
    @test (imported.id, imported.seed) == (9, 2) && imported(x)::Matrix{Float32} ≈ fleet[2](x)
    @test_throws ManyNets.FileError import_model(path, "2, dense 5 tanh, dense 1")
end

@testset "a checkpoint from on_epoch continues exactly" begin
    path, straight, resumed = scratch("run.safetensors"), new_trainer(), new_trainer()
    fit!(straight, data; epochs=6,
        on_epoch=(k, o) -> (k, o.epochs) == (2, 3) && save_checkpoint(path, straight))
    weights = parameters(resumed.fleet)
    @test outcomes(load_checkpoint!(resumed, path))[2].epochs == 3
    fit!(resumed, data; epochs=6, epoch_limit=6)
    @test weights == parameters(straight.fleet) # the view from before is still the fleet's
    @test length(ManyNets.load(path)) == 3
    @test_throws ManyNets.FileError load_checkpoint!(new_trainer(2), path)
end

@testset "released files" begin
    released = joinpath(ROOT, "tests", "io", "version_1")
    path = joinpath(released, "fleet.safetensors")
    fleet, again = ManyNets.load(path), scratch("again.safetensors")
    @test fleet.net == "2, rnn 3, dense 1"
    ManyNets.save(again, fleet)
    @test read(again) == read(path)
    store = Store(joinpath(released, "half_store"))
    @test 0 < ManyNets.written(store) == length(outcomes(store)) < store.models
end

@testset "mistakes" begin
    path = scratch("row 0 of table 0")
    @test_throws ManyNets.FileError ManyNets.load(path)
    @test_throws path ManyNets.load(path)
    @test_throws ManyNets.FileError ManyNets.save(joinpath(path, "fleet"), Fleet(MLP, 1))
    @test_throws ManyNets.FileError Store(path)
    write(path, "not a fleet at all")
    @test_throws ManyNets.FileError ManyNets.load(path)
end
