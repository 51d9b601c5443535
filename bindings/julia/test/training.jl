data = tables(1:3)
statuses(report) = [outcome.status for outcome in report]
trained(; options...) = (trainer = new_trainer(); fit!(trainer, data; options...); trainer.fleet)

@testset "reports" begin
    trainer = new_trainer()
    @test statuses(outcomes(trainer)) == fill(:untrained, 3)
    report = fit!(trainer, data; epochs=4, batch_size=8, split=:last_samples => 8, history=true,
        threads=1, layout=:samples)
    outcome, history = report[3], report.histories[3]
    @test (outcome.id, outcome.status, outcome.epochs, outcome.steps) == (3, :finished, 4, 16)
    @test length(history.loss) == 4 && history.loss[end] == outcome.loss < history.loss[1]
    x, y = table(3)
    @test history.validation_loss[end] == outcome.validation_loss
    errors = vec(trainer.fleet[3](x)) - y
    @test outcome.validation_loss ≈ sum(abs2, errors[33:40]) / 8 rtol = 1e-5
    @test report.samples == 3 * 4 * 32 && report.seconds > 0
    @test (report.plan.layout, report.plan.threads) == (:samples, 1)
    @test outcomes(trainer)[3].loss == outcome.loss
    @test isempty(fit!(trainer, data).histories)
    @test fit!(trainer, data; epochs=9, epoch_limit=7)[1].epochs == 7
end

@testset "options reach the library" begin
    steps(split) = fit!(new_trainer(), data; batch_size=1, split)[1].steps
    @test steps.([nothing, :none, :last => 0.25, :folds => 5, :bootstrap]) == [40, 40, 30, 32, 40]
    @test !isnan(fit!(new_trainer(), data; split=:bootstrap)[1].validation_loss)
    @test !same_weights(trained(shuffle=false), trained())
    @test same_weights(trained(threads=1, layout=:models), trained(threads=2, layout=:models))
    for sharing in (:summed_gradients, :averaged_weights, :hogwild)
        (; plan) = fit!(new_trainer(1), Dataset(table(1, 2000)...); threads=2, threads_per_model=2,
            sharing, average_every=sharing == :averaged_weights ? 2 : 0, batch_size=500)
        @test (plan.sharing, plan.threads_per_model, plan.precision) == (sharing, 2, :full)
    end
    bar = scratch("stderr")
    redirect_stdio(() -> trained(progress=true); stderr=bar)
    @test occursin("100%", read(bar, String))
end

@testset "stopping and going on" begin
    trainer = Trainer(Fleet(MLP, 3), Mse(), Sgd(learning_rate=[0.01, 0, 1e30]))
    report = @warns r"1 of 3" fit!(trainer, data; epochs=9, tolerance=[100, 0, 0],
        split=:last => 0.2, patience=2)
    @test statuses(report) == [:converged, :stopped_early, :diverged]
    @test report[2].best_epoch == 1 && report[2].best_loss == report[2].validation_loss
    @test !isempty(report[3].reason)
    configure!(trainer; learning_rate=0.01)
    @test statuses(fit!(reset!(trainer, 3), data)) == [:converged, :stopped_early, :finished]
    @test statuses(fit!(reset!(trainer), data)) == fill(:finished, 3)
    @test_throws BoundsError reset!(trainer, 0)
    empty = Dataset([zeros(2, 0)], [zeros(0)])
    @test statuses(@warns r"" fit!(new_trainer(1), empty)) == [:no_data]
end

@testset "frozen layers count from 1" begin
    trainer = new_trainer(frozen=1)
    function moved()
        before = copy(trainer.fleet)
        fit!(trainer, data)
        return [tensor(trainer.fleet[1], layer) != tensor(before[1], layer) for layer in 1:2]
    end
    @test moved() == [false, true]
    configure!(trainer; frozen=[2])
    @test moved() == [true, false]
    configure!(trainer; frozen=[])
    @test moved() == [true, true]
    @refused r"frozen is 0.* from 1" new_trainer(frozen=[0])
    @refused "frozen is 3" configure!(trainer; frozen=3)
    @refused "layer 1 is frozen" new_trainer(frozen=1, group_lasso=0.1)
end

@testset "standardisation" begin
    x, y = table(1)
    trainer = new_trainer(1)
    fit!(trainer, Dataset(3x .+ 5, 10y .+ 100); standardize=:inputs_and_targets)
    model, raw = trainer.fleet[1], Fleet(MLP, 1)[1]
    @test model.standardized && all(>(50), model(3x .+ 5))
    parameters(raw) .= ManyNets.folded_parameters(model)
    @test raw(x) ≈ model(x)
end

@testset "mistakes change nothing" begin
    trainer = new_trainer()
    @refused "there is no option epoch here; there are epochs," fit!(trainer, data; epoch=1)
    @refused "epochs is 1.5, but must be a whole number" fit!(trainer, data; epochs=1.5)
    @refused "batch_size is 0" fit!(trainer, data; batch_size=0)
    @refused "shuffle is 1, but must be true or false" fit!(trainer, data; shuffle=1)
    @refused "layout is \"models\", but must be :auto" fit!(trainer, data; layout="models")
    @refused "split is 0.2, but must be :last => fraction" fit!(trainer, data; split=0.2)
    @refused "split is :folds, but" fit!(trainer, data; split=:folds)
    @refused "the count in split is 2.5" fit!(trainer, data; split=:folds => 2.5)
    @refused "set split, to :last => 0.2" fit!(trainer, data; patience=1)
    @refused "the split's fraction is 2" fit!(trainer, data; split=:last => 2)
    @refused "tolerance" fit!(trainer, data; tolerance=[1, 2])
    @refused "learning_rate[3] is -1" configure!(trainer; learning_rate=[1, 1, -1])
    @refused "must be the number of models, 3" configure!(trainer; learning_rate=Float64[])
    @refused "there is no option momentum" configure!(trainer; learning_rate=1, momentum=0.9)
    @refused "there is no option learning_rate" new_trainer(learning_rate=1)
    @refused "dropout is \"half\"" new_trainer(dropout="half")
    @refused "unit is :days" new_trainer(unit=:days)
    @test_throws ArgumentError update!(trainer)
    fit!(trainer, data; epochs=1e0)
    @test same_weights(trainer.fleet, trained())
end

@testset "states and validation data" begin
    x, y = table(1, 6)
    whole, daily = (Trainer(Fleet("2, rnn 3, dense 1", 2), Mse(), Adam()) for _ in 1:2)
    last, states = initial_state(whole.fleet), initial_state(daily.fleet)
    fit!(whole, series(Dataset(x, y; models=2)); states=last, standardize=:none)
    for t in 1:6
        fit!(daily, series(Dataset(x[:, t:t], y[t:t]; models=2)); states, standardize=:none)
    end
    @test same_weights(whole.fleet, daily.fleet) && states == last && all(!=(0), states)
    trainer, validation = new_trainer(), tables(4:6)
    outcome = fit!(trainer, data; validation)[2]
    @test outcome.validation_loss ≈ evaluate(trainer, validation)[2] rtol = 1e-5
end
