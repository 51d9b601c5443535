# Compiles the way to a first solution with the package. Tracing needs no library, so it just runs.
let
    u(c, γ) = c^(1 - γ) / (1 - γ)
    trace_hjb(entries((states=(k=LogRange(0.2, 12), z=Range(-1, 1; size=2)),
        constants=(γ=range(2, 3, 2), σ=[0.1, 0.2], ρ=0.05), discount=p -> p.ρ, regimes=2, switch_rate=0.1,
        policy=(x, v, p) -> (c=v.d(:k)^(-1 / p.γ), s=v.d(:z) / v.d(:k, :k)),
        reward=(x, a, p) -> u(a.c, p.γ) - sum(abs2, a.s),
        drift=(x, a, p) -> (k=x.k^0.3 - 0.05x.k - a.c, z=ones(2, 2) * x.z + a.s),
        volatility=(x, a, p) -> (k=(w=p.σ * x.k,), z=0.1), lowest=(k=0,))))
    loss((y, t) -> ifelse(y < t, (y - t)^2, exp(y)))
end

precompile(Problem, (String,))
precompile(solve, (Hjb, Nothing, UInt64, Nothing, Watch, Entries))
precompile(Solved, (Fleet{Float64},))
precompile(solution_at, (Solution, Entries, Int, Int, Bool))
precompile(simulate, (Solution, Any, Entries, Int, C.SolutionOptions))
