# Compiles the way to a first solution with the package. What needs no library just runs.
let (_, states) = trace_hjb(entries((states=(; k=LogRange(0.2, 12)), constants=(; γ=[2.0, 3.0]),
        discount=0.05, policy=(x, v, p) -> (; c=v.d(:k)^(-1 / p.γ)),
        drift=(x, a, p) -> (; k=x.k^0.3 - 0.05x.k - a.c))))

    foreach(k -> points_of(states, entries((; k)), 0, 1), Any[1, [1.0, 2.0]])
end
precompile(solve, (Hjb, Nothing, UInt64, Nothing, Watch, Entries))
precompile(solution_at, (Solution, Entries, Int, Int, Bool))
