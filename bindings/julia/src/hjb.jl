# States a control problem by the names of its states, controls and constants.

struct Span{in_logs}
    low::Any
    high::Any
    size::Union{Int,Nothing}
    Span{in_logs}(low, high; size=nothing) where {in_logs} =
        new(low, high, size === nothing ? size : within("a state's size", size, 1024))
end

"""
    Range(low, high; size)

The values of a state that you care about. An end may be a vector with a number for each model. With
a `size`, the state is a vector of so many, each in that range.
"""
const Range = Span{false}

"""
    LogRange(low, high; size)

As [`Range`](@ref), for a state above 0 that grows in proportion to its size, such as wealth. The
solver works in its logarithm. Your formulas and the results have the state itself.
"""
const LogRange = Span{true}

# Where each of some named numbers and vectors lies in one list.
@kwdef struct Layout
    what::String
    names::Vector{Symbol} = []
    places::Vector{Union{Int,UnitRange{Int}}} = []
end

# The keywords and columns of a solution, which stand beside the states and the controls.
const RESERVED =
    (:time, :regime, :extrapolate, :paths, :path, :draw, :step, :threads, :value, :residual, :stops)

width(layout::Layout) = isempty(layout.places) ? 0 : last(last(layout.places))
place_of(layout::Layout, @nospecialize(name), prefix="") =
    layout.places[position_of(layout.what, name, layout.names, prefix)]

# A number has no `count`.
function add!(layout::Layout, name::Symbol, count::Union{Int,Nothing})
    (name in RESERVED || '.' in string(name)) && refuse("the name of a $(layout.what)", name,
        "must have no dot, and be none of $(join(RESERVED, ", "))")
    push!(layout.names, name)
    push!(layout.places, width(layout) .+ (count === nothing ? 1 : 1:count))
end

labels(layout::Layout) =
    String[to_ascii(name) * (place isa Int ? "" : ".$(i - 1)")
           for (name, place) in zip(layout.names, layout.places) for i in 1:length(place)]

by_name(layout::Layout, list::Vector) =
    Pair{Symbol,Any}[name => list[place] for (name, place) in zip(layout.names, layout.places)]

function named_parts(layout::Layout, formula::Formula, @nospecialize(value))
    value isa NamedTuple || complain("$formula must give a named tuple by $(layout.what), with its \
        semicolon, such as (; $(get(layout.names, 1, :c))=...)")
    return entries(value)
end

# One list from a named tuple. `others` stand for the names that it may leave out.
function flattened(layout::Layout, formula::Formula, @nospecialize(value), @nospecialize(others))
    list = others isa Vector{Traced} ? copy(others) : fill(Traced(something(others, 0)), width(layout))
    for (name, own) in named_parts(layout, formula, value)
        place = place_of(layout, name, "in $formula, ")
        list[first(place):last(place)] = shaped(formula, own, size(place), " for $name")
    end
    for name in layout.names
        others === nothing && !haskey(value, name) &&
            complain("$formula gives nothing for the $(layout.what) $name")
    end
    return list
end

# V as a policy gets it: `v()`, `v.d(:k)` or `v.d(:k, :z)`. A vector state gives an array.
struct Slopes
    states::Layout
end
struct Value
    d::Slopes
end

(::Value)() = leaf("u", 1)
function (slopes::Slopes)(name, second=nothing)
    by = place_of(slopes.states, name)
    second === nothing && return map(i -> leaf("u", 1, i), by)
    found = [leaf("u", 1, i, j) for i in by, j in place_of(slopes.states, second)]
    return ndims(found) == 0 ? found[] : found
end

@kwdef struct Tracer
    formulas::Dict{Symbol,Any}
    regimes::Int
    tape::Tape = Tape()
    p::Names = constants!(tape, get(formulas, :constants, (;)))
    states::Layout = Layout(what="state")
    controls::Layout = Layout(what="control")
    shocks::Dict{Symbol,UnitRange{Int}} = Dict()
end

traced_states(t::Tracer) = leaves("x", width(t.states))
traced_controls(t::Tracer) = leaves("a", width(t.controls))

# Each of these turns what a formula gives into its list.
one_number(::Tracer, f::Formula, @nospecialize(value)) = shaped(f, value, ())
any_numbers(::Tracer, f::Formula, @nospecialize(value)) = numbers(f, value)
by_regime(t::Tracer, f::Formula, @nospecialize(value)) = shaped(f, value, (t.regimes,))
by_state(others) =
    (t::Tracer, f::Formula, @nospecialize(value)) -> flattened(t.states, f, value, others)
changed_controls(t::Tracer, f::Formula, @nospecialize(value)) =
    flattened(t.controls, f, value, traced_controls(t))

function new_controls(t::Tracer, f::Formula, @nospecialize(value))
    for (name, own) in (isempty(t.controls.names) ? named_parts(t.controls, f, value) : Entries())
        name in t.states.names && complain("$name is the name of both a state and a control")
        add!(t.controls, name, isempty(shape(own)) ? nothing : first(shape(own)))
    end
    return flattened(t.controls, f, value, nothing)
end

jumps(t::Tracer, f::Formula, @nospecialize(value)) =
    Traced[x for own in (value isa Union{Tuple,AbstractVector} ? collect(Any, value) : Any[value])
           for x in flattened(t.states, f, own, traced_states(t))]

# One name may stand for a vector of shocks.
function loadings(t::Tracer, f::Formula, @nospecialize(value))
    states, list = width(t.states), Traced[]
    for (name, own) in named_parts(t.states, f, value)
        place, part = place_of(t.states, name, "in $f, "), " for $name"
        for (shock, given) in (own isa NamedTuple ? entries(own) : Pair{Symbol,Any}[Symbol(part)=>own])
            block = own isa NamedTuple ?
                    shaped(f, given, (size(place)..., shape(given)[ndims(place)+1:end]...), part) :
                    by_shock(f, given, length(place), part)
            count = length(block) ÷ length(place)
            columns = get!(t.shocks, shock, sum(length, values(t.shocks); init=0) .+ (1:count))
            length(columns) == count || complain("$f gives the shock $shock two different sizes")
            pad!(list, states * last(columns))
            list[vec(Int[i + states * (k - 1) for i in first(place):last(place), k in columns])] = block
        end
    end
    return list
end

pad!(list::Vector{Traced}, count::Int) = append!(list, zeros(Traced, max(count - length(list), 0)))

# Each formula's arguments and its kind of result. The policy names the controls, so it is early.
const FORMULAS = Tuple{Symbol,String,Function}[
    (:discount, "p", one_number), (:finite_horizon, "p", one_number),
    (:lowest, "p", by_state(-Inf)), (:highest, "p", by_state(Inf)),
    (:policy, "xvp", new_controls), (:at_limit, "xap", changed_controls),
    (:reward, "xap xavp", one_number), (:drift, "xap", by_state(nothing)),
    (:volatility, "xap", loadings), (:switch_rate, "xap", by_regime),
    (:jump_rate, "xap", any_numbers), (:jump, "xap", jumps),
    (:barrier_slope, "xp", by_state(0.0)), (:features, "xp", any_numbers),
    (:guess, "xp", one_number), (:unit, "xp", one_number), (:yardstick, "xp", one_number),
    (:terminal_value, "xp", one_number), (:stopping_value, "xp", one_number)]

# A model with the first needs one of the others.
const NEEDS = [:jump => [:jump_rate], :jump_rate => [:jump],
    :switch_rate => [:regimes], :regimes => [:switch_rate],
    :finite_horizon => [:terminal_value], :terminal_value => [:finite_horizon],
    :at_limit => [:lowest, :highest], :reflects => [:lowest, :highest], :barrier_slope => [:reflects]]

# Calls the formula in each regime, and gives the length of its list.
function formula!(t::Tracer, name::Symbol, letters::String, @nospecialize(flatten))
    haskey(t.formulas, name) || return 0
    formula, merged = Formula(string(name), t.formulas[name]), Traced[]
    for regime in 1:('x' in letters ? t.regimes : 1)
        x, v = by_name(t.states, traced_states(t)), Value(Slopes(t.states))
        t.regimes > 1 && push!(x, :regime => regime)
        haskey(t.formulas, :finite_horizon) && push!(x, :time => leaf("time"))
        known = Dict{Char,Any}('x' => Names("state", x), 'v' => name == :policy ? v : v(), 'p' => t.p,
            'a' => Names("control", by_name(t.controls, traced_controls(t))))
        own = flatten(t, formula, call(formula, letters, known))::Vector{Traced}
        regime == 1 && (append!(merged, own); continue)
        length(own) == length(merged) || name == :volatility || # a regime may have more shocks
            complain("$formula must give as many numbers in each regime")
        pad!(merged, length(pad!(own, length(merged))))
        chosen = leaf("regime") == regime - 1
        map!((here, elsewhere) -> ifelse(chosen, here, elsewhere), merged, own, merged)
    end
    list!(t.tape, string(name), merged)
    return length(merged)
end

function states!(t::Tracer, @nospecialize(states))
    spans = states isa NamedTuple ? entries(states) : Entries()
    !isempty(spans) && all(span -> span.second isa Span, spans) ||
        refuse("states", states, "must be a named tuple such as (; k=Range(1, 10))")
    ends, logs = Traced[], Int[]
    for (name, span) in spans
        (; low, high), title, count = span, "the range of $name", something(span.size, 1)::Int
        append!(ends, repeat([per_model(title, low), per_model(title, high)], count))
        append!(logs, fill(span isa LogRange, count))
        least = span isa LogRange ? 0 : -Inf
        is_sound(k) = least < get(low, k, last(low)) < get(high, k, last(high))
        all(is_sound, 1:max(length(low), length(high))) ||
            refuse(title, (low, high), "must have $(span isa LogRange ? "0 < " : "")low < high")
        add!(t.states, name, span.size)
    end
    list!(t.tape, "states", labels(t.states))
    list!(t.tape, "ranges", ends)
    list!(t.tape, "logs", logs)
end

function trace_hjb(given::Entries)
    formulas = Dict{Symbol,Any}(:reward => 0)
    keywords = append!([:states, :constants, :regimes, :reflects, :points], map(first, FORMULAS))
    for (name, value) in given
        name in keywords || unknown(name, keywords)
        value === nothing || (formulas[name] = value)
    end
    t = Tracer(; formulas, regimes=within("regimes", get(formulas, :regimes, 1), 256))
    t.regimes == 1 && delete!(formulas, :regimes)
    for name in (:states, :discount, :drift)
        haskey(formulas, name) || complain("a model needs $name")
    end
    for (name, needs) in NEEDS
        haskey(formulas, name) && !any(in(keys(formulas)), needs) &&
            complain("a model with $name needs $(join(needs, " or "))")
    end
    states!(t, formulas[:states])

    reflects, flags = get(formulas, :reflects, ()), zeros(Int, width(t.states))
    for name in (reflects isa Union{Tuple,AbstractVector} ? reflects : Any[reflects])
        foreach(i -> flags[i] = 1, place_of(t.states, name, "in reflects, "))
    end
    list!(t.tape, "reflects", flags)
    points = get(formulas, :points, nothing)
    points isa Union{Points,Nothing} || refuse("points", points, "must be a sampler, such as a Box")
    points === nothing || points!(t.tape, "", points, t.p)

    counts = Dict{Symbol,Int}()
    for (name, letters, flatten) in FORMULAS
        counts[name] = formula!(t, name, letters, flatten)
    end
    counts[:jump] == counts[:jump_rate] * width(t.states) ||
        complain("jump_rate gives $(counts[:jump_rate]) rates, so jump must give as many jumps")
    list!(t.tape, "controls", labels(t.controls))
    return text(t.tape), t.states
end

"""
    Hjb(; states, discount, drift, formulas...)

The equation ρ V = max over a of reward + drift ⋅ ∇V + ½ Σₖ volatilityₖ' H volatilityₖ, for
[`solve`](@ref). Each formula is a function, or a value where it is constant. It is called here, with
traced numbers, once for each regime. `x` holds the states, `a` the controls and `p` the constants,
all by name. `x.time` and `x.regime` are there if the model has a horizon or regimes.

| keyword | is |
|:--|:--|
| `states` | a named tuple with a [`Range`](@ref) or a [`LogRange`](@ref) for each |
| `constants` | a named tuple or a data frame, with one number or a vector with a number or an array for each model; or an array with a named tuple for each model |
| `discount(p)` | ρ |
| `policy(x, v, p)` | a named tuple of the best controls, from `v()`, `v.d(:k)` and `v.d(:k, :z)` |
| `reward(x, a, p)` | the reward for each unit of time; `reward(x, a, v, p)` also gets V |
| `drift(x, a, p)` | a named tuple with the drift of each state |
| `volatility(x, a, p)` | a named tuple by state, and then by shock; a number in place of the inner one is a shock of its own |
| `guess(x, p)` | where V starts |
| `lowest(p)`, `highest(p)`, `at_limit(x, a, p)` | named tuples of the states' limits, and of the controls that replace the policy's at one |
| `reflects`, `barrier_slope(x, p)` | the names of the states that their limits reflect, and a named tuple of V's slopes there |
| `regimes`, `switch_rate(x, a, p)` | their number, and the rate of a switch to each, or one rate for all |
| `jump_rate(x, a, p)`, `jump(x, a, p)` | a rate, and a named tuple of the states that the jump changes; or a vector of each |
| `finite_horizon(p)`, `terminal_value(x, p)` | the time T, and V at that time |
| `stopping_value(x, p)` | what one gets by stopping |
| `unit(x, p)`, `features(x, p)`, `yardstick(x, p)`, `points` | hints, and a sampler in place of points spread evenly over the ranges |
"""
struct Hjb
    problem::Problem
    states::Layout

    function Hjb(; @nospecialize(given...))
        formulas, states = trace_hjb(entries(values(given)))
        return new(Problem(formulas), states)
    end
end
