# Every row of the library's table can be given.
using ManyNets: default, options_of

defaults(group) = (; (option.name => default(option) for option in options_of(group))...)
data = Dataset(table(1)[1], zeros(40) .+ 1; models=3)
fitted(trainer; options...) = (fit!(trainer, data; options...); trainer.fleet)

@testset "defaults change nothing" begin
    @test length(defaults(:fit)) >= 15 && length(defaults(:schedule)) >= 10
    trainer = new_trainer(; defaults(:trainer)..., defaults(:schedule)...)
    @test same_weights(fitted(trainer; defaults(:fit)...), fitted(new_trainer()))
end

@testset "$(option.name) is checked by name" for option in options_of(:fit, :trainer, :schedule)
    give(value) = option.group == :fit ? fitted(new_trainer(); option.name => value) :
                  new_trainer(; option.name => value)
    @refused "$(option.name) is \"x\"" give("x")
    @test occursin("$(option.name)=", string(ManyNets.option_help(option.group)))
    option.kind == :choice && foreach(give, option.choices)
    if option.kind in (:count, :per_model) && isfinite(option.row.least)
        @refused "$(option.name) is" give(option.row.least - 1)
    end
end

@testset "$(entry.name) is exported, and trains" for entry in options_of(:loss, :optimizer)
    made = getglobal(Main, entry.name)(; defaults(entry.name)...)
    method = entry.group == :loss ? (made, Adam()) : (Mse(), made)
    outputs = entry.name in (:GaussianLikelihood, :SoftmaxCrossEntropy) ? 2 : 1
    trainer = Trainer(Fleet("2, dense $outputs", 3), method...)
    @test fit!(trainer, data)[1].status == :finished
    @test occursin(unsafe_string(entry.row.help), string(Docs.getdoc(typeof(made))))
end

@test Huber(2).delta == Huber(delta=2).delta == 2 && Quantile().levels == [0.5]
@refused "there is no option beta1" Sgd(beta1=0.5)
@refused "Mse takes 0" Mse(1)
