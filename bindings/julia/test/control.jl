# Control problems with known answers.
using LinearAlgebra
using ManyNets: columns

crra(c, γ) = c^(1 - γ) / (1 - γ)
worst(found, expected) = maximum(abs, found ./ expected .- 1)
converged(solved) = all(solution -> solution.status == :converged, solved)

# Where γ is capital's exponent α, consumption is a fixed share of capital.
const GROWTH = (states=(; k=LogRange(0.5, 12)), constants=(α=[0.3, 0.4], ρ=0.05), discount=p -> p.ρ,
    policy=(x, v, p) -> (; c=v.d(:k)^(-1 / p.α)), reward=(x, a, p) -> crra(a.c, p.α),
    drift=(x, a, p) -> (; k=x.k^p.α - 0.05x.k - a.c), guess=(x, p) -> crra(x.k^p.α, p.α) / p.ρ)
growth(; changes...) = Hjb(; GROWTH..., changes...)
share(α) = (0.05 + 0.05(1 - α)) / α

grown, ks = solve(growth()), [1.0, 3, 9]

@testset "growth" begin
    @test converged(grown) && grown[2].constants == (; α=0.4) && keys(grown[2].worst_point) == (:k,)
    for (solution, α) in zip(grown, (0.3, 0.4))
        @test worst(policy(solution; k=ks).c, share(α) * ks) < 1e-3
        @test worst(value(solution; k=ks), share(α)^-α * (crra.(ks, α) .+ 20)) < 1e-3
    end
    @test keys(grown[1](k=ks)) == (:k, :c, :value, :residual) && value(grown[1]; k=3) isa Float64
    @test size(grown[1](k=[1 2; 3 4]).c) == (2, 2) && isempty(grown[1](k=Float64[]).c)
    @test isfinite(value(grown[1]; k=13, extrapolate=true))

    # k^0.7 tends to 3 at the rate 0.7 / 3.
    times, starts = [0, 2, 10], [1, 1, 9, 9]
    paths = simulate(grown[1], times; k=[1, 9], paths=2)
    @test paths.k ≈ (3 .+ (starts' .^ 0.7 .- 3) .* exp.(-0.7 / 3 * times)) .^ (1 / 0.7) rtol = 1e-2
    @test paths.time == repeat(times, 1, 4) && paths.path == repeat((1:4)', 3)
    @test columns(paths).k == vec(paths.k) && columns(grown).α == [0.3, 0.4]
    (; draws, settled) = stationary(grown[1], 8)
    @test settled && worst(draws.k, 3^(1 / 0.7)) < 1e-2
end

@testset "options" begin
    rows = solve(growth(constants=[(α=α, ρ=0.05) for α in (0.3, 0.4)]); time_steps=nothing)
    @test converged(rows)
    @test value(rows[2]; k=ks) ≈ value(grown[2]; k=ks) rtol = 1e-3
    fleet = Fleet{Float64}("1, dense 10 tanh, dense 1", 2)
    before = copy(fleet)
    own = solve(growth(points=Sobol(32, [(0.5, 12)])), fleet; starts=ks', effort=2)
    @test converged(own) && own.fleet.net == fleet.net && same_weights(fleet, before)
    @test !same_weights(solve(growth(); seed=1).fleet, grown.fleet)

    many = growth(constants=(α=fill(0.3, 2000), ρ=0.05))
    @test last(solve(many; on_progress=(done, samples) -> :stop)).status == :interrupted
    failed = @warns r"^1 of 2 models failed. The first is model 2: its" solve(growth(); tolerance=[1e-3, 1e-15], effort=0.1)
    @test failed[2].status == :failed_check && occursin("model 2, α=0.4, failed_check", repr("text/plain", failed))
end

@testset "files and copies" begin
    file = scratch("growth.safetensors")
    ManyNets.save(file, grown)
    for again in (ManyNets.load(file, Solved), deepcopy(grown))
        @test again[2](k=ks) == grown[2](k=ks) && columns(again) == columns(grown)
    end
    ManyNets.save(file, Fleet(MLP, 1))
    @refused "holds no formulas" ManyNets.load(file, Solved)

    # Python's solution of GROWTH, with the state named κ.
    theirs = ManyNets.load(joinpath(ROOT, "tests", "julia", "solved_in_python.safetensors"), Solved)
    @test theirs[2].constants == (; α=0.4) && worst(policy(theirs[2]; κ=ks).c, share(0.4) * ks) < 1e-3
    @refused "κ is 20" theirs[2](κ=20)
end

@testset "a table and a picture" begin
    odd = solve(growth(constants=(; GROWTH.constants..., Symbol("<b>&") => [1, 2])))
    page, picture = repr("text/html", odd), repr("image/svg+xml", odd[1])
    @test occursin("<th>&lt;b&gt;&amp;</th>", page) && !occursin("<b>&", page * picture)
    @test count("<polyline", page) == 4 && count("<polyline", picture) == 2 && !occursin("NaN", page)
    @test startswith(repr("text/plain", grown), "Solved 2 models: 2 converged\n  estimated errors")
    @test repr(grown[1]) == "Solution(α=0.3, converged)"
end

@testset "a regulator, against Riccati's equation" begin
    As, Q, S = [0.3randn(Xoshiro(k), 3, 3) for k in 1:2], [2 1 0; 1 2 0; 0 0 1], [0.3 0; 0.1 0.2; 0 0.4]
    solved = solve(Hjb(states=(; x=Range(-1, 1; size=3)), constants=(; A=As), discount=0.1,
        policy=(s, v, p) -> (; push=v.d(:x)), reward=(s, a, p) -> -(s.x'Q * s.x + norm(a.push)^2) / 2,
        drift=(s, a, p) -> (; x=p.A * s.x + a.push), volatility=(; x=(; w=S)),
        guess=(s, p) -> -(1 + s.x ⋅ s.x / 2) / 0.1))
    B = As[2] - 0.05I
    stable = eigen([B -I; -Q -B']).vectors[:, 1:3]
    P, x = real(stable[4:6, :] / stable[1:3, :]), rand(Xoshiro(3), 3, 5)
    found = solved[2](; x)
    @test converged(solved)
    @test stack(found.push) ≈ -P * x rtol = 1e-4
    @test found.value ≈ [-own'P * own / 2 - tr(S'P * S) / 0.2 for own in eachcol(x)] rtol = 1e-4
    @test solved[2](x=found.x) == found && policy(solved[2]; x=x[:, 4]).push ≈ found.push[4]
    @test columns(found).x_2 == x[2, :] && count("<polyline", ManyNets.plot(solved, :x).svg) == 4
    @refused "x[2] is 3" solved[1](x=[0, 3, 0])
    @refused "must start with 3" solved[1](x=[0, 0])
end

# Merton's market. Its two shocks add up to a volatility of 0.2.
const MARKET = (states=(; w=LogRange(0.2, 7)), discount=0.05,
    drift=(x, a, p) -> (; w=(0.02 + 0.04a.risky) * x.w - a.c),
    volatility=(x, a, p) -> (; w=(one=0.12a.risky * x.w, two=0.16a.risky * x.w)))
risky(x, v) = -v.d(:w) / (x.w * v.d(:w, :w))

@testset "a life cycle" begin
    solved = solve(Hjb(; MARKET..., policy=(x, v, p) -> (c=v.d(:w)^(-1 / 2), risky=risky(x, v)),
        reward=(x, a, p) -> crra(a.c, 2), finite_horizon=10, terminal_value=(x, p) -> 20crra(x.w, 2)))
    w, time, ν = [0.5, 1, 3], [0 5], (0.05 + 0.02 + 0.01) / 2
    found = solved[1](; w, time)
    @test worst(found.c, w .* ν ./ (1 .+ (ν * sqrt(20) - 1) * exp.(-ν * (10 .- time)))) < 1e-2
    @test converged(solved) && worst(found.risky, 1 / 2) < 1e-2 && found.time == repeat(time, 3)
end

@testset "Epstein-Zin utility" begin
    γ, ψ = 5, 1.5
    level(v) = ((1 - γ) * v)^(1 / (1 - γ))
    solved = solve(Hjb(; MARKET..., guess=(x, p) -> crra(0.05x.w, γ),
        policy=(x, v, p) -> (c=level(v()) * (v.d(:w) * level(v()) / (0.05(1 - γ) * v()))^-ψ, risky=risky(x, v)),
        reward=(x, a, v, p) -> 0.05v * (1 + (1 - γ) * ((a.c / level(v))^(1 - 1 / ψ) - 1) / (1 - 1 / ψ))))
    @test converged(solved) && worst(policy(solved[1]; w=1).c, 0.05ψ + (1 - ψ) * (0.02 + 0.02 / γ)) < 1e-2
end

@testset "a perpetual put" begin
    solved = solve(Hjb(states=(; S=LogRange(0.15, 4)), discount=0.06, drift=(x, a, p) -> (; S=0.06x.S),
        volatility=(x, a, p) -> (; S=0.4x.S), stopping_value=(x, p) -> max(1 - x.S, 0)))
    b, found = 0.75, solved[1](S=[0.3, 0.6, 2])
    @test found.stops == [true, false, false]
    @test found.value[2:3] ≈ ([0.6, 2] * (1 + b) / b) .^ -b / (1 + b) atol = 1e-3
end

@testset "regimes and jumps" begin
    # V = A[regime] x, so ρ A = rewards + (growth + the jumps' mean effect) A + switches.
    solved = solve(Hjb(states=(; x=LogRange(0.5, 2)), discount=0.1, regimes=2, guess=(x, p) -> 10x.x,
        reward=(x, a, p) -> (1, 3)[x.regime] * x.x, drift=(x, a, p) -> (; x=0.01x.x),
        volatility=(x, a, p) -> x.regime == 1 ? (;) : (; x=0.1x.x), switch_rate=(x, a, p) -> [0.2, 0.4],
        jump_rate=[0.1, 0.2], jump=(x, a, p) -> [(; x=0.8x.x), (; x=1.05x.x)]))
    A = (0.1I - (0.01 - 0.02 + 0.01) * I - [-0.4 0.4; 0.2 -0.2]) \ [1, 3]
    found = solved[1](x=1.5, regime=1:2)
    @test worst(found.value, 1.5A) < 3e-3 && found.regime == [1, 2]
    @test simulate(solved[1], [0]; x=1, regime=2).regime == [2;;] && solved[1].worst_point.regime in 1:2
    @refused "regime is 0, but must be from 1 to 2" solved[1](x=1, regime=0)
end

@testset "limits" begin
    income(x) = (0.5, 1.5)[x.regime] + 0.02x.assets
    saver = (states=(; assets=Range(0, 15)), discount=0.05, regimes=2, switch_rate=0.11,
        policy=(x, v, p) -> (; c=v.d(:assets)^-0.5), reward=(x, a, p) -> crra(a.c, 2),
        drift=(x, a, p) -> (; assets=income(x) - a.c), lowest=(; assets=0),
        guess=(x, p) -> crra(1 + 0.05x.assets, 2) / 0.05)
    solved = solve(Hjb(; saver..., at_limit=(x, a, p) -> (; c=min(a.c, income(x)))))
    poor, rich = policy(solved[1]; assets=0, regime=1:2).c
    @test converged(solved) && isapprox(poor, 0.5; rtol=1e-2) && 0.5 < rich < 1.5

    # V'' = V between two barriers, with the slopes 0 and 1.
    solved = solve(Hjb(states=(; z=Range(0, 1)), discount=0.5, drift=(; z=0), volatility=(; z=1),
        lowest=(; z=0), highest=(; z=1), reflects=:z, barrier_slope=(x, p) -> (; z=x.z), guess=1))
    @test worst(value(solved[1]; z=0:0.5:1), cosh.(0:0.5:1) / sinh(1)) < 3e-3
end

@testset "mistakes" begin
    @refused "no state :kk; write :k" growth(guess=(x, p) -> x.kk)
    @refused "no control :C; write :c" growth(reward=(x, a, p) -> a.C)
    @refused "no state \"k\"; write :k" growth(policy=(x, v, p) -> (; c=v.d("k")))
    @refused "such as (; k=...)" growth(drift=(x, a, p) -> (k = x.k))
    @refused "nothing for the state k" growth(drift=(;))
    @refused "the size (2,) for k" growth(drift=(; k=[1, 2]))
    @refused "function of (x, p)" growth(guess=x -> 1)
    @refused "write ifelse(" growth(reward=(x, a, p) -> p.α == 1 ? log(a.c) : crra(a.c, p.α))
    @refused "no option rewards" growth(rewards=1)
    @refused "needs discount" growth(discount=nothing)
    @refused "with jump needs jump_rate" growth(jump=(; k=1))
    @refused "0 < low < high" growth(states=(; k=LogRange([1, 0], 2)))
    @refused "none of time" growth(states=(; time=Range(0, 1)))
    @refused "constant ρ is 3, but an earlier constant has 2" growth(constants=(α=[1, 2], ρ=1:3))
    @refused "no option epochs" solve(growth(); epochs=1)
    @refused "state k is missing" grown[1]()
    @refused "set extrapolate" grown[1](k=13)
end
