# The mean squared error, from the definition.
squared_error(model, x, y, w=ones(length(y))) = sum(w .* (vec(model(x)) .- y) .^ 2) / sum(w)

trainer = new_trainer()
fleet = trainer.fleet
xs, ys = first.(table.(1:3)), last.(table.(1:3))
expected = squared_error.(fleet, xs, ys)

@testset "every form gives the same tables" begin
    spaced(x) = view(repeat(x, inner=(2, 3)), 1:2:4, 1:3:120)
    forms = [Dataset(xs, ys), Dataset(stack(xs), stack(ys)), Dataset(Tuple(xs), adjoint.(ys)),
        Dataset(stack(xs), reshape(stack(ys), 1, 40, 3); borrow=true),
        Dataset(map(x -> Float64.(x), xs), map(y -> big.(y), ys)),
        Dataset(map(x -> permutedims(x)', xs), ys; borrow=true),
        Dataset(spaced.(xs), map(y -> view([y'; y'], 2, :), ys); borrow=true),
        Dataset(map(x -> view(reverse(x), 2:-1:1, 40:-1:1), xs), ys),
        foldl((data, k) -> push!(data, xs[k], ys[k]), 1:3; init=Dataset())]
    @test evaluate(trainer, forms[1]) ≈ expected rtol = 1e-5
    @test all(data -> length(data) == 3, forms)
    @test allequal(evaluate(trainer, data) for data in forms)

    first_for_all = evaluate(trainer, tables([1, 1, 1]))
    @test evaluate(trainer, Dataset(xs[1], ys[1]; models=3)) == first_for_all
    @test evaluate(trainer, repeat!(tables(1:2), 1, 1)) == evaluate(trainer, tables([1, 2, 1]))
    @test predict(fleet, Dataset(xs)) ≈ predict.(fleet, xs)
    @test predict(fleet, [1 2; 3 4]) ≈ [model([1 2; 3 4]) for model in fleet]
    @test size.(predict(fleet, zeros(Float32, 2, 0))) == fill((1, 0), 3)
end

@testset "only borrowed arrays are seen to change" begin
    x, y = table(1)
    copied, borrowed = Dataset(x, y; models=3), Dataset(x, y; models=3, borrow=true)
    before = evaluate(trainer, copied)
    x .*= 2
    y .+= 1
    @test evaluate(trainer, copied) == before
    @test evaluate(trainer, borrowed) == evaluate(trainer, Dataset(x, y; models=3)) != before
end

@testset "weights and missing targets" begin
    w = rand(Xoshiro(1), 40, 3)
    @test evaluate(trainer, Dataset(xs, ys; weights=w)) ≈
          squared_error.(fleet, xs, ys, eachcol(w)) rtol = 1e-5
    gaps = [missing; NaN; ys[1][3:end]]
    @test evaluate(trainer, Dataset(xs[1], gaps; models=3)) ≈
          [squared_error(model, xs[1][:, 3:end], ys[1][3:end]) for model in fleet] rtol = 1e-5
end

@testset "series, windows, sequences and state" begin
    rnns = Fleet("2, lstm 3, dense 1", 3)
    data, model, x = Dataset(xs, ys), rnns[2], xs[2]
    @test predict(rnns, series(data))[2] ≈ model(x)
    starts = 1:3:36
    @test predict(rnns, windows(data; length=5, stride=3))[2] ≈
          stack(model(x[:, t:t+4])[:, end] for t in starts)
    @test predict(rnns, windows(data; length=5, stride=3, targets=:every))[2] ≈
          reduce(hcat, model(x[:, t:t+4]) for t in starts)

    cut = Dataset(x, [1, 2]; lengths=[15, 25], models=3)
    ends = [model(x[:, 1:15])[end] model(x[:, 16:40])[end]]
    @test predict(rnns, sequences(cut))[2] ≈ ends
    @test size(predict(rnns, sequences(cut; targets=:every))[2]) == (1, 40)
    @test evaluate(Trainer(rnns, Mae(), Sgd()), sequences(cut))[2] ≈
          sum(abs, ends - [1 2]) / 2 rtol = 1e-5
    @test fit!(Trainer(copy(rnns), Mse(), Sgd()), series(data; truncation=8))[1].steps == 5

    state, states = initial_state(model), initial_state(rnns)
    @test size(states) == (6, 3)
    @test [predict!(model, x[:, 1:39], state) predict!(model, x[:, 40], state)] ≈ model(x)
    halves = [predict!(rnns, series(Dataset([x[:, t] for x in xs])), states)[2]
              for t in (1:7, 8:40)]
    @test reduce(hcat, halves) ≈ model(x)
    @test states[:, 2] ≈ state && !iszero(state)
    @refused "the size of the states is (3, 6)" predict!(rnns, series(data), zeros(3, 6))
    @refused "element type is Int64" predict!(model, x, zeros(Int, 6))
end

@testset "dropout in prediction" begin
    draw(n) = predict(fleet, xs[1]; dropout=0.5, draw=n, threads=1)
    @test draw(1) == draw(1) != draw(2)
end

@testset "mistakes" begin
    x, y = table(1)
    @refused "target columns of table 2 is 39, but the inputs have 40 (a column is a sample)" (
        Dataset([x, x], [y, y[2:end]]))
    @refused "input rows of table 1 is 40, but the net takes 2" predict(fleet, x')
    @refused "the number of tables in targets is 2, but the inputs have 3" Dataset(xs, ys[1:2])
    @refused "must have an array for each model" Dataset(xs, y)
    @refused "must be a matrix of features × samples" Dataset(y, y)
    @refused "a table's inputs" Dataset(ys, ys)
    @refused "an array's element is \"a\"" Dataset(x, fill("a", 40))
    @refused "a weight of table 1 is -1" Dataset(x, y; weights=-ones(40))
    @refused "must be the number of columns, 40" Dataset(x, y; lengths=[3, 4])
    @refused "weights is Float64[], but the table has samples" Dataset(x, y; weights=Float64[])
    @refused "models is 0" Dataset(x, y; models=0)
    @refused "borrowed inputs is Matrix{Float64}" Dataset(Float64.(x), y; borrow=true)
    @refused "borrowed targets" Dataset(x, view(y, 40:-1:1); borrow=true)
    @refused "make a Dataset{Float32}" evaluate(trainer, Dataset{Float64}(xs, ys))
    @refused "must be the number of models, 3" evaluate(trainer, tables(1:2))
    @refused "targets is :first, but must be :last or :every" windows(length=2, targets=:first)
    @test_throws BoundsError repeat!(tables(1:2), 0, 1)
end
