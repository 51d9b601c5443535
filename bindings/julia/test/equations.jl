# Equations with known solutions, and derivatives against finite differences.

@testset "derivatives" begin
    model, x = Fleet{Float64}("2, dense 5 tanh, dense 3", 2)[2], randn(Xoshiro(1), 2, 4)
    difference(f, i) = (f(x .+ 1e-5 * (1:2 .== i)) - f(x .- 1e-5 * (1:2 .== i))) / 2e-5
    @test derivative(model, x, d(2)) ≈ difference(model, 2) rtol = 1e-8
    @test derivative(model, x, d(1, 2)) ≈ difference(x -> derivative(model, x, d(2)), 1) rtol = 1e-8
    @test derivative(model, x[:, 3], d(1)) ≈ derivative(model, x, d(1))[:, 3]
    @refused "input is 0, but must be from 1 to 2" derivative(model, x, d(0))
    @refused "such as d(1)" derivative(model, x, 1)
end

@testset "u' = -a u" begin
    a = [0.5, 1, 2]
    problem = Equations(a, term(Box(64, [(0, 1)]), (x, u, c) -> u(d(1)) + c[1] * u()),
        term(Grid([0]), (x, u, c) -> u() - 1; weight=10))
    fleet = Fleet{Float64}("1, dense 8 tanh, dense 1", 3)
    trainer = Trainer(fleet, Mse(), Adam(learning_rate=0.01))
    before = evaluate(trainer, problem)
    @test fit!(trainer, problem; epochs=5, steps_per_epoch=50)[1].steps == 250
    @test all(evaluate(trainer, deepcopy(problem)) .< before / 10)

    first_layer, epochs = copy(tensor(fleet[1], 1)), 0
    polish!(fleet, problem; iterations=2, frozen=[1], on_epoch=(k, outcome) -> epochs += 1)
    @test tensor(fleet[1], 1) == first_layer && epochs == 6
    report = polish!(fleet, problem; iterations=100, history=true, frozen=nothing)
    @test tensor(fleet[1], 1) != first_layer && issorted(report.histories[1].loss; rev=true)
    @test all(k -> isapprox(fleet[k]([0 0.5 1]), exp.(-a[k] * [0 0.5 1]); atol=1e-4), 1:3)
    @refused "frozen layer is 3, but must be from 1 to 2" polish!(fleet, problem; frozen=[3])
    @refused "no option epochs" polish!(fleet, problem; epochs=3)
end

const WIDE = Fleet{Float64}("2, dense 5 tanh, dense 2", 2)
mean_squares(parts...) = evaluate(Trainer(WIDE, Mse(), Sgd()), Equations(parts...))

@testset "outputs, constants and generators" begin
    x = [0.3, -0.2]
    slope(k, which) = derivative(WIDE[k], x, which)[2]
    several = term(Grid(x), (x, u, c) -> (u[2](d(1, 2)) - c.γ, c.m * x .- u()); weight=[1, 3])
    m = [[1 2; 3 4], [5 6; 7 8]]
    @test mean_squares((γ=[2, 5], m), several) ≈
          [(1, 3)[k] * ((slope(k, d(1, 2)) - (2, 5)[k])^2 + sum(abs2, m[k] * x .- WIDE[k](x)[1])) for k in 1:2]
    @test mean_squares([1 2; 3 4], term(Grid(x), (x, u, c) -> c[2])) == [9, 16]

    S = [0.1 0.2 0.3; 0.4 0.5 0.6]
    expected(k, S) = sum(-x[i] * slope(k, d(i)) for i in 1:2) +
                     sum((S*S')[i, j] * slope(k, d(i, j)) for i in 1:2, j in 1:2) / 2
    for (volatility, matrix) in Any[(S, S), (0.3, [0.3 0; 0 0.3]), ((x, u, c) -> x, [x[1] 0; 0 x[2]])]
        process = diffusion((x, c) -> -x, volatility)
        @test mean_squares(term(Grid(x), (x, u, c) -> u[2](generator), process)) ≈
              [expected(k, matrix)^2 for k in 1:2]
    end
end

@testset "the mean square of the second coordinate: $points" for (points, expected) in Any[
    Grid([0 0; 1 3]) => [5, 5], Box(20_000, [(5, 5), (0, [1, 3])]) => [1 / 3, 3],
    Sobol(1024, [(5, 6), (0, 3)]) => [3, 3], ManyNets.Normal(20_000, [(0, 1), (1, [1, 2])]) => [2, 5],
    Simplex(20_000, 2) => [1 / 3, 1 / 3],
    Drawn(20_000, (r, c) -> [rand(r), c.σ * sum(randn(r, 2))]) => [2, 8]]

    @test mean_squares((; σ=[1, 2]), term(points, (x, u, c) -> x[2])) ≈ expected rtol = 0.04
end

@testset "mistakes" begin
    point = Grid([0, 0])
    @refused "input is 3, but must be from 1 to 2" Equations(term(point, (x, u, c) -> u(d(3))))
    @refused "has a generator" Equations(term(point, (x, u, c) -> u(generator)))
    @refused "no constant :b; write :a" Equations((; a=1), term(point, (x, u, c) -> c.b))
    @refused "the size (3,), but must give the size (2,)" Equations(
        term(point, (x, u, c) -> u(), diffusion(zeros(3), 1)))
    @refused "coordinates in each term" Equations(term(point, 0), term(Grid([0]), 0))
    @refused "number is 3, but the net's outputs are numbered from 1 to 2" mean_squares(
        term(point, (x, u, c) -> u[3]()))
    @refused "such as [(0, 1)]" Box(8, (0, 1))
    @refused "finite" Equations([1, NaN], term(point, 0))
end
