# Solves a control problem, and keeps what the solver found.

# What the solutions of one fleet share. `lists` are those of its text.
struct Source
    fleet::Fleet
    problem::Problem
    lists::Dict{String,String}
    states::Layout
    controls::Layout
    regimes::Int
end

is_timed(source::Source) = haskey(source.lists, "finite_horizon")
listed(source::Source, key::String) = Float64[parse(Float64, word) for word in split(source.lists[key])]

"""
One solved model. Its properties are its `constants`, its `status`, which is `:converged` if it passed
all checks, and otherwise the `reason`. `value_error` and `policy_error` estimate the largest relative
errors, and the second is largest at the `worst_point`. `residual` and `gap` are those of the checks.

    solution(; time=0, regime=1, extrapolate=false, states...)

A named tuple of the states, the controls, `value` and `residual`, and of `stops` if one may stop.
Give each state by name, as a number or an array; these are broadcast against each other and against
`time` and `regime`. For a vector state give one vector, an array of them, or a matrix with a column
for each point. A state outside its range is refused unless you `extrapolate`.
"""
struct Solution
    source::Source
    position::Int
    constants::NamedTuple
    status::Symbol
    reason::String
    value_error::Float64
    policy_error::Float64
    residual::Float64
    gap::Float64
    worst_point::NamedTuple
end

"""
What [`solve`](@ref) gives: a vector with a `ManyNets.Solution` for each model. Its property `fleet`
has the nets.
"""
struct Solved <: AbstractVector{Solution}
    fleet::Fleet
    solutions::Vector{Solution}
end

Base.size(solved::Solved) = size(solved.solutions)
Base.getindex(solved::Solved, k::Int) = solved.solutions[k]
Base.IndexStyle(::Type{Solved}) = IndexLinear()
Base.broadcastable(solution::Solution) = Ref(solution)

named_tuple(given::Entries) =
    NamedTuple{Tuple(map(first, given))}(Tuple(Any[own.second for own in given]))

# From such as "k x.0 x.1".
function Layout(what::String, labels::String)
    layout, parts = Layout(; what), [split(label, '.') for label in split(labels)]
    for name in unique(map(first, parts))
        own = filter(part -> part[1] == name, parts)
        add!(layout, Symbol(from_ascii(name)), length(own[1]) == 1 ? nothing : length(own))
    end
    return layout
end

function Source(fleet::Fleet)
    remark, lists = Ref{Cstring}(), Dict{String,String}()
    mn_fleet_remark(handle(fleet), remark)
    formulas = GC.@preserve fleet unsafe_string(remark[])
    for found in eachmatch(r";([^ ;]+) = ?([^;]*)", formulas)
        lists[found[1]] = found[2]
    end
    haskey(lists, "statuses") || complain("the fleet holds no formulas: it was not made by solve")
    length(split(lists["statuses"])) == length(fleet) ||
        complain("the fleet holds only a part of the models that were solved together")
    return Source(fleet, Problem(formulas), lists, Layout("state", lists["states"]),
        Layout("control", lists["controls"]), length(split(get(lists, "switch_rate", "0"))))
end

# The library counts states and regimes from 0. A regime is the last coordinate of a place.
function reason(source::Source, words)
    next(digits) = string(parse(Int, digits) + 1)
    words = replace(words, r"(?<=coordinate )\d+" => next)
    return source.regimes > 1 ? replace(words, r"near \([^)]*, \K\d+(?=\))" => next) : words
end

function Solved(fleet::Fleet)
    source = Source(fleet)
    by_model(key) = reshape(listed(source, key), :, length(fleet))
    statuses, worst = by_model("statuses"), by_model("worst_points")
    checks = reduce(vcat, map(by_model, ["value_errors", "policy_errors", "residuals", "gaps"]))
    names = [found[1] for found in eachmatch(r";constant\.([^ ;]+) =", source.problem.text)]
    constants = [Symbol(from_ascii(name)) => listed(source, "constant.$name") for name in names]
    reasons = split(source.lists["reasons"], '|')
    return Solved(fleet, map(1:length(fleet)) do k
        point = by_name(source.states, worst[:, k])
        is_timed(source) && push!(point, :time => worst[width(source.states)+1, k])
        source.regimes > 1 && push!(point, :regime => worst[end, k] + 1)
        Solution(source, k, named_tuple(Pair{Symbol,Any}[name => own[k] for (name, own) in constants]),
            get(C.STATUSES, Int(statuses[k]) + 1, :unknown), reason(source, reasons[k]),
            checks[:, k]..., named_tuple(point))
    end)
end

# The library's messages name a state as the text does.
function with_names(body)
    try
        return body()
    catch error
        error isa ArgumentError || rethrow()
        rethrow(ArgumentError(from_ascii(replace(error.msg, r"^manynets: [\w%]+\K\.\d+(?= is )" =>
            digits -> "[$(parse(Int, digits[2:end]) + 1)]"))))
    end
end

"""
    solve(model::Hjb, [fleet]; seed=0, starts, options...)

Solves and checks the model for each set of constants, and returns a [`Solved`](@ref). If some do not
converge, there is one warning. `ManyNets.option_help(:solve)` lists the options. `on_progress` and
Ctrl-C work as in [`fit!`](@ref).

The solver chooses the nets, from the `seed`. Or it starts from a copy of your `fleet`, which has an
input for each state or feature. `starts` are the states that matter to you, one point in each column;
errors count only in the box around them.
"""
solve(model::Hjb, fleet::Union{Fleet,Nothing}=nothing; seed=0, starts=nothing, on_progress=nothing,
    options...) = solve(model, fleet, whole(:seed, seed, UInt64), starts, Watch(; on_progress),
    entries(values(options)))

function solve(model::Hjb, @nospecialize(fleet), seed::UInt64, @nospecialize(starts), watch::Watch,
    options::Entries)
    starts isa Union{AbstractMatrix,Nothing} || refuse(:starts, starts,
        "must be a matrix with a column for each point; x' makes one of a single state")
    roots = Any[fleet]
    made = GC.@preserve roots begin
        settings = c_chosen_settings(roots, options, :solve, :seed, :starts, :on_progress)
        c = C.SolveOptions(; seed, settings=address(roots, settings), setting_count=length(settings))
        starts === nothing || (c.starts = address(roots, Ref(c_matrix(roots, starts))))
        fleet === nothing || (c.start_from = handle(fleet).number)
        with_names() do
            watched(callbacks -> Handle(mn_solve, model.problem.handle, c, callbacks), watch)
        end
    end
    solved = Solved(fleet_of(made))
    failed = filter(s -> s.status in (:diverged, :bad_data, :failed_check), solved)
    isempty(failed) || @warn "$(length(failed)) of $(counted(length(solved), "model")) failed. The \
        first is model $(failed[1].position): $(failed[1].reason)"
    return solved
end
