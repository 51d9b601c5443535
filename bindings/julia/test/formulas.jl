# What the library computes from a traced function, against Julia's own numbers.
using LinearAlgebra
using ManyNets: erf, sigmoid, softplus

# The loss and its slopes where a net's outputs are `y`.
function scored(formula, y, t)
    fleet = Fleet{Float64}("1, dense $(length(y))", 1)
    tensor(fleet[1], 1, "bias") .= y
    trainer = Trainer(fleet, loss(formula; outputs=length(y)), Sgd())
    (; losses, gradients) = backward!(trainer, Dataset{Float64}(zeros(1, 1), [t]))
    return only(losses), gradients[end-length(y)+1:end]
end

function agrees(formula, y, t)
    found, slopes = scored(formula, y, t)
    step(i) = 1e-6 * (y isa Real ? 1 : eachindex(y) .== i)
    differences = [(formula(y + step(i), t) - formula(y - step(i), t)) / 2e-6 for i in eachindex(y)]
    return isapprox(found, formula(y, t); rtol=1e-12) && isapprox(slopes, differences; rtol=1e-6, atol=1e-8)
end

@testset "$f" for f in Any[abs, abs2, sqrt, exp, exp2, exp10, expm1, log, log2, log10, log1p, sin, cos,
    tan, sinpi, cospi, sinh, cosh, tanh, inv, sign, -, sigmoid, softplus, erf]

    @test agrees((y, t) -> f(y) * t, 0.7, 1.3)
end

@testset "$f" for f in Any[+, -, *, /, \, ^, min, max, hypot, log, <, <=, >, >=, ==, !=]
    @test agrees((y, t) -> y * f(y, t) + f(2, y) + f(y, 0.5f0), 0.7, 1.3)
end

@testset "powers and choices, at $y" for y in (-0.7, 0.4, 2.0)
    @test agrees((y, t) -> y^2 + y^-3 + y^Int(1.0) + t^(1 // 3) + ℯ^y + fma(y, π, y) + evalpoly(y, (1, 2, t)), y, 1.3)
    @test agrees((y, t) -> clamp(y, 0, 1) + clamp(1, y - 5, y) + 3clamp(y, -0.1, t), y, 1.3)
    @test agrees((y, t) -> ifelse((y > 0) & !(y > t), y^2, 3) + ifelse(false | (y < 0), t, y), y, 1.3)
end

@testset "arrays" begin
    y, A = randn(Xoshiro(1), 20), randn(Xoshiro(2), 20, 20)
    for f in Any[sum, prod, maximum, minimum, norm, y -> norm(y, 1) + norm(y, Inf) + norm(y, 3),
        y -> y'A * y + y' * A * y + dot(y, A, y), y -> dot(A * y, y) + A[1, :] ⋅ y + sum(A' * y),
        y -> sum(ifelse.(y .> 0, y .^ 2, exp.(y))), y -> sum(Diagonal(y) * A * y - 2I * y),
        y -> tr(A * (y * y')) + sum((y * y') * A) + sum((y * y')^2), y -> sum(cumsum([y[2:3]; 1]))]

        @test agrees((y, t) -> t * f(y), y, 1.3)
    end
end

@testset "$f" for f in (isnan, isinf, isfinite)
    @test all(t -> scored((y, t) -> y + f(log(t)), 0.0, t)[1] == f(t < 0 ? NaN : log(t)), (-1.0, 0.0, 1.0))
end

@test scored((y, t) -> y * stop_gradient(y), 3.0, 0.0) == (9, [3])
@test scored((y, t) -> foldl((x, _) -> x + t, 1:60_000; init=y), 3.0, 1.0) == (60_003, [1])
@refused "depth" scored((y, t) -> foldl((x, _) -> x + t, 1:70_000; init=y), 3.0, 1.0)

@testset "a traced Huber trains as the built-in one" begin
    huber(delta) = loss((y, t) -> ifelse(abs(y - t) <= delta, (y - t)^2 / 2, delta * (abs(y - t) - delta / 2)))
    data = Dataset{Float64}(first.(table.(1:3)), last.(table.(1:3)))
    ours, theirs, other =
        (Trainer(Fleet{Float64}(MLP, 3), own, Adam()) for own in (huber(0.5), Huber(0.5), huber(0.6)))
    foreach(trainer -> fit!(trainer, data; epochs=20), (ours, theirs))
    @test parameters(ours.fleet) ≈ parameters(theirs.fleet) rtol = 1e-12
    @test evaluate(deepcopy(ours), data) == evaluate(ours, data)

    file = scratch("checkpoint.safetensors")
    save_checkpoint(file, ours)
    @test_throws "loss" load_checkpoint!(other, file)

    folder = scratch("store")
    @test fit!(Stream(table, MLP, 2, huber(0.5), Adam()), folder).trained == 2
    @test_throws "loss" fit!(Stream(table, MLP, 2, huber(0.6), Adam()), folder)
end

@testset "mistakes" begin
    only_floats(x::Float64) = x
    @refused "write ifelse(" loss((y, t) -> y > t ? y : t)
    @refused "write ifelse(" loss((y, t) -> y > 0 && t > 0)
    @refused "write ifelse(" loss((y, t) -> iszero(t) ? 0 : y)
    @refused "formulas.jl:$(@__LINE__)" loss((y, t) -> atan(y))
    @refused "let it take any Real" loss((y, t) -> only_floats(y))
    @refused "similar(x)" loss((y, t) -> zeros(2)[1] = y)
    @refused "function of (y, t)" loss(y -> y)
    @refused "the size (2,), but must give one number" loss((y, t) -> y .- t; outputs=2)
    @refused "gives nothing" loss((y, t) -> nothing)
    @refused "outputs is 0" loss((y, t) -> y; outputs=0)
    @test_throws BoundsError loss((y, t) -> y[3]; outputs=2)
    for f in Any[asin, cbrt, floor, round, deg2rad, Int, y -> atan(y, 2), y -> mod(y, 1),
        y -> y % 2, y -> y ÷ 2, y -> sort([y, 1])[1], y -> sum(1:y)]

        @refused "the loss (" loss((y, t) -> f(y))
    end
end
