# Reads one solved model: at given states, along simulated paths, and in the long run.

# As numbers whose first dimension runs over a state's entries.
function coordinates(name::Symbol, @nospecialize(given), @nospecialize(place))
    value = place isa UnitRange && given isa AbstractArray{<:AbstractVector} ? stack(given) : given
    value isa Union{Real,AbstractArray} && all(x -> x isa Real, value) ||
        refuse(name, given, "must be a number or an array of numbers")
    place isa Int || size(value, 1) == length(place) && value isa AbstractArray ||
        refuse("the size of $name", size(value), "must start with $(length(place)), the state's size")
    return copyto!(zeros(place isa Int ? (1, size(value)...) : size(value)), value)
end

# A column for each point, with the states, the time and the regime; and the points' shape.
function points_of(states::Layout, given::Entries, @nospecialize(time), @nospecialize(regime))
    (; names, places) = states
    arrays = Vector{Any}(nothing, length(names))
    for (name, value) in given
        i = position_of("state", name, names)
        arrays[i] = coordinates(name, value, places[i])
    end
    for (name, own) in zip(names, arrays)
        own === nothing && complain("the state $name is missing: give it as $name=...")
    end
    push!(arrays, coordinates(:time, time, 1), coordinates(:regime, regime, 1))
    blank = zeros(1)
    for own in arrays
        blank = broadcast(+, blank, zeros(1, size(own)[2:end]...))
    end
    rows = Matrix{Float64}[reshape(broadcast(+, own, blank), size(own, 1), :) for own in arrays]
    return reduce(vcat, rows), size(blank)[2:end]
end

c_options(s::Solution; time=0, regime=1, extrapolate=false, draw=0, step=0, threads=0) =
    C.SolutionOptions(position=s.position - 1, time=real_number(:time, time),
        regime=within(:regime, regime, s.source.regimes) - 1, draw=whole(:draw, draw, UInt64),
        extrapolate=flag(:extrapolate, extrapolate),
        step=real_number(:step, step), threads=whole(:threads, threads))

# `call(fleet, problem, roots, into)` fills a column for each of so many points.
read_solution(call, source::Source, count::Int) =
    filled(Float64, 4 + width(source.states) + width(source.controls), count) do into
        with_names() do
            with_roots(roots -> call(handle(source.fleet), source.problem.handle, roots, into))
        end
    end

# Adds the library's columns to those that come first, by name.
function results(source::Source, found::Matrix{Float64}, @nospecialize(shape), named::Entries)
    source.regimes > 1 && push!(named, :regime => map(x -> Int(x) + 1, found[4, :]))
    for (layout, before) in ((source.states, 4), (source.controls, 4 + width(source.states))),
        (name, place) in zip(layout.names, layout.places)

        push!(named, name => [found[before.+place, j] for j in axes(found, 2)])
    end
    push!(named, :value => found[1, :], :residual => found[2, :])
    haskey(source.lists, "stopping_value") && push!(named, :stops => map(>(0), found[3, :]))
    return named_tuple(Pair{Symbol,Any}[name => isempty(shape) ? only(own) : reshape(own, shape)
                                        for (name, own) in named])
end

(s::Solution)(; time=0, regime=1, extrapolate=false, @nospecialize(states...)) =
    solution_at(s, entries(values(states)), time, regime, flag(:extrapolate, extrapolate))

function solution_at(s::Solution, states::Entries, @nospecialize(times), @nospecialize(regimes),
    extrapolate::Bool)
    points, shape = points_of(s.source.states, states, times, regimes)
    groups = Dict{NTuple{2,Float64},Vector{Int}}() # the library takes one time and regime at once
    for j in axes(points, 2)
        push!(get!(Vector{Int}, groups, (points[end-1, j], points[end, j])), j)
    end
    found = zeros(4 + width(s.source.states) + width(s.source.controls), size(points, 2))
    for ((time, regime), own) in groups
        options = c_options(s; time, regime=whole(:regime, regime), extrapolate)
        found[:, own] = read_solution(s.source, length(own)) do fleet, problem, roots, into
            mn_solution_at(fleet, problem, Ref(c_matrix(roots, points[1:end-2, own])), options, into)
        end
    end
    named = Entries()
    is_timed(s.source) && push!(named, :time => points[end-1, :])
    return results(s.source, found, shape, named)
end

"""
    value(solution; states...)

V at the states, which are given as to `solution(; states...)`: see [`ManyNets.Solution`](@ref).
"""
value(s::Solution; states...) = s(; states...).value

"""
    policy(solution; states...)

A named tuple of the controls at the states, which are given as to [`value`](@ref).
"""
policy(s::Solution; states...) = s(; states...)[s.source.controls.names]

"""
    simulate(solution, times; paths=1, time=0, regime=1, draw=0, step=0, threads=0, states...)

Follows the policy from each of the given states, along so many `paths` from each. The result is as
that of `solution(; states...)`, with `time` and `path`, and each array is times × paths. Another
`draw` gives other shocks. `step` is the longest step in time, and 0 is 0.005 / ρ.
"""
function simulate(s::Solution, times; paths=1, time=0, regime=1, extrapolate=false, draw=0, step=0,
    threads=0, states...)
    return simulate(s, times, entries(values(states)), within(:paths, paths, 2^30),
        c_options(s; time, regime, extrapolate, draw, step, threads))
end

function simulate(s::Solution, @nospecialize(times), states::Entries, paths::Int,
    options::C.SolutionOptions)
    points, _ = points_of(s.source.states, states, 0, 1)
    starts = points[1:end-2, repeat(axes(points, 2); inner=paths)]
    when = vec(coordinates(:times, times, 1))::Vector{Float64}
    rows, count = length(when), size(starts, 2)
    found = read_solution(s.source, rows * count) do fleet, problem, roots, into
        c_starts, c_times = Ref(c_matrix(roots, starts)), Ref(c_list(roots, :times, when))
        watched() do callbacks
            mn_solution_simulate(fleet, problem, c_starts, c_times, options, callbacks, into)
        end
    end
    by_path = found[:, vec([path + count * (i - 1) for i in 1:rows, path in 1:count])]
    return results(s.source, by_path, (rows, count),
        Entries([:time => repeat(when, count), :path => repeat(1:count; inner=rows)]))
end

"""
    stationary(solution, count; draw=0, step=0, threads=0) -> (; draws, settled)

So many `draws` from the stationary distribution, in the form that `solution(; states...)` gives.
`settled` says whether the distribution had stopped changing. The options are those of `simulate`.
"""
function stationary(s::Solution, count; draw=0, step=0, threads=0)
    options, settled = c_options(s; draw, step, threads), Ref{Int64}()
    draws = within("the number of draws", count, 2^30)
    found = read_solution(s.source, draws) do fleet, problem, _, into
        watched(callbacks -> mn_solution_stationary(fleet, problem, options, callbacks, into, settled))
    end
    return (draws=results(s.source, found, (draws,), Entries()), settled=settled[] != 0)
end

"""
    ManyNets.columns(solved)
    ManyNets.columns(result)

A named tuple of vectors, which `DataFrame`, `CSV.write` and all else that follows Tables.jl takes. The
first has a row for each model, with its constants, status and errors. The second has a row for each
point of what a solution or `simulate` gave, and calls entry 2 of a vector x `x_2`.
"""
function columns(solved::Solved)
    named = Pair{Symbol,Any}[name => Float64[s.constants[name] for s in solved]
                             for name in keys(solved[1].constants)]
    for name in (:status, :value_error, :policy_error, :reason)
        push!(named, name => fieldtype(Solution, name)[getfield(s, name) for s in solved])
    end
    return named_tuple(named)
end

function columns(@nospecialize(result::NamedTuple))
    named = Entries()
    for (name, own) in entries(result)
        column = result.value isa Real ? [own] : vec(own)
        eltype(column) <: Vector || (push!(named, name => column); continue)
        for i in eachindex(get(column, 1, []))
            push!(named, Symbol(name, '_', i) => Float64[x[i] for x in column])
        end
    end
    return named_tuple(named)
end
