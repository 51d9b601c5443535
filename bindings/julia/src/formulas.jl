# Calls a user's functions with traced numbers, and checks what they return. What is the user's is
# held as `Any`, so that a new function or a new name compiles nothing here.

const MOST_INDICES = 65_535
const Entries = Vector{Pair{Symbol,Any}}

function entries(@nospecialize(named))
    found = Entries()
    for name in propertynames(named)
        push!(found, Pair{Symbol,Any}(name, getproperty(named, name)))
    end
    return found
end

complain(parts...) = throw(ArgumentError(string("manynets: ", parts...)))

function position_of(what::String, @nospecialize(name), known::Vector{Symbol}, prefix="")
    found = name isa Symbol ? findfirst(==(name), known) : nothing
    found === nothing && complain(prefix, "there is no $what $(repr(name)); ",
        isempty(known) ? "there are none" : "write $(join(repr.(known), ", ", " or "))")
    return found::Int
end

# The states, controls or constants as a formula gets them: `x.k`, or `x[:k]`.
struct Names
    what::String
    entries::Entries
end

Base.propertynames(names::Names) = map(first, getfield(names, :entries))
Base.getproperty(names::Names, name::Symbol) = names[name]
Base.broadcastable(names::Names) = Ref(names)

@noinline function Base.getindex(names::Names, name)
    i = position_of(getfield(names, :what), name, propertynames(names))
    value = getfield(names, :entries)[i].second
    return value isa Array ? copy(value) : value # a formula may change it
end

# A user's function, or a value that stands for one.
struct Formula
    name::String
    given::Any
end

is_constant(formula::Formula) =
    formula.given isa Union{Number,AbstractArray,Tuple,NamedTuple,UniformScaling}

# With the place where it was written.
function Base.show(io::IO, formula::Formula)
    print(io, formula.name)
    written = is_constant(formula) ? () : methods(formula.given)
    length(written) == 1 && print(io, " (", first(written).file, ':', first(written).line, ')')
end

# `letters` name its arguments among the `known`. "xc xuc" offers two ways to call it.
function call(formula::Formula, letters::String, known::Dict{Char,Any})
    is_constant(formula) && return formula.given
    ways = [Any[known[letter] for letter in way] for way in split(letters)]
    taken = findfirst(arguments -> applicable(formula.given, arguments...), ways)
    taken === nothing && complain("$formula must be a function of ",
        join(("($(join(way, ", ")))" for way in split(letters)), " or "))
    try
        return formula.given(ways[taken]...)
    catch error
        fix = advice(error)
        # `rethrow` keeps the backtrace, which has the user's line.
        fix === nothing ? rethrow() : rethrow(ArgumentError("manynets: $formula $fix"))
    end
end

function advice(@nospecialize(error))
    error isa TypeError && error.got isa Traced && error.expected == Bool &&
        return "runs on many numbers at once, so neither it nor a function that it calls can use \
                if, ?:, && or || on them: write ifelse(x > 0, a, b), &, |, min(a, b) or max(a, b)"
    error isa MethodError && any(x -> x isa Traced, error.args) &&
        !any(x -> x isa AbstractArray, error.args) || return nothing
    error.f isa Type &&
        return "cannot turn a traced number into $(error.f): leave the conversion out, and make \
                arrays as [a, b] or with similar(x), and not with zeros(n)"
    return "cannot call $(error.f) with these traced numbers. If that function is yours, let it take \
            any Real. Otherwise write it with arithmetic, ifelse, min, max, abs, sqrt, exp, log, sin, \
            cos, tanh, ManyNets.erf, ManyNets.sigmoid or ManyNets.softplus"
end

shape(@nospecialize(value)) =
    value isa AbstractArray ? size(value) : value isa Tuple ? (length(value),) : ()

# A part of a formula's result, of any shape, column by column.
function numbers(formula::Formula, @nospecialize(value), part::String="")
    found = Traced[]
    for x in (value isa Union{AbstractArray,Tuple} ? value : Any[value])
        x isa Real || complain("$formula gives $(brief(x))$part, but must give numbers")
        push!(found, x)
    end
    return found
end

# One number may stand for all.
function shaped(formula::Formula, @nospecialize(value), @nospecialize(wanted), part::String="")
    found, count = numbers(formula, value, part), prod(wanted)::Int
    shape(value) == wanted && return found
    (value isa Real || length(found) == count == 1) && return fill(only(found), count)
    complain("$formula gives the size $(shape(value))$part, but must give ",
        isempty(wanted) ? "one number" : "the size $wanted")
end

# A volatility of so many coordinates, shock by shock. Less than a matrix is its diagonal.
function by_shock(formula::Formula, @nospecialize(value), count::Int, part::String="")
    value isa AbstractMatrix && return shaped(formula, value, (count, size(value, 2)), part)
    own = shaped(formula, value isa UniformScaling ? value.λ : value, (count,), part)
    return vec(Traced[i == shock ? own[i] : 0 for i in 1:count, shock in 1:count])
end

# A number for all models, or a vector with one for each.
function per_model(name::String, @nospecialize(value))
    list = value isa Union{AbstractVector,Tuple} ? collect(Any, value) : Any[value]
    !isempty(list) && all(x -> x isa Real && !(x isa Traced) && isfinite(x), list) ||
        refuse(name, value, "must be a finite number, or a vector with one for each model")
    return value isa Real ? Traced(value) : Traced("each " * join(map(spelled, list), ' '), [])
end

# A model's own number or array. The library counts the models by these, so even those that no
# formula uses are recorded.
function constant!(tape::Tape, name::String, @nospecialize(value))
    own(list) = (x = per_model(name, list); record!(tape, x); x)
    value isa AbstractArray && (ndims(value) > 1 || !isempty(value) && is_list(value)) ||
        return own(value)
    arrays = collect(Any, each_model(name, value, nothing))
    !isempty(arrays) && all(x -> x isa AbstractArray && size(x) == size(arrays[1]), arrays) ||
        refuse(name, value, "must have arrays of one size, one for each model")
    return reshape(Traced[own(Any[x[i] for x in arrays]) for i in 1:length(arrays[1])], size(arrays[1]))
end

# A number serves all models, and stays plain.
function constants!(tape::Tape, @nospecialize(given))
    if given isa AbstractArray{<:NamedTuple} && !isempty(given)
        given = (; (name => [row[name] for row in vec(given)] for name in keys(first(given)))...)
    end
    given isa Union{AbstractArray,AbstractDict,Tuple,Number} &&
        refuse("constants", given, "must be a named tuple such as (; γ=[2, 5]), or a vector of them")
    traced, lengths = Entries(), Int[]
    for (name, value) in entries(given)
        own = constant!(tape, "the constant $name", value)
        push!(traced, name => value isa Real ? value : own)
        value isa Real && continue
        own isa Traced && list!(tape, "constant.$(to_ascii(name))", String[spelled(x) for x in value])
        push!(lengths, last(shape(value)))
        last(lengths) == first(lengths) || refuse("the number of models in the constant $name",
            last(lengths), "an earlier constant has $(first(lengths))")
    end
    return Names("constant", traced)
end

struct TracedLoss
    outputs::Int
    text::String
end

"""
    loss(formula; outputs=1)

A loss of your own, such as `loss((y, t) -> exp(y) - t * y)`. The function is called once, with
traced numbers for an output and its target. With several `outputs` for each target, `y` is a vector
of those.
"""
function loss(@nospecialize(given); outputs=1)
    formula, tape = Formula("the loss", given), Tape()
    y = leaves("y", within("outputs", outputs, MOST_INDICES))
    value = call(formula, "yt", Dict{Char,Any}('y' => outputs > 1 ? y : y[1], 't' => leaf("target")))
    list!(tape, "loss", shaped(formula, value, ()))
    list!(tape, "outputs", [length(y)])
    return TracedLoss(outputs, text(tape))
end

# The library's reading of equations or of a control problem.
mutable struct Problem <: Owner
    const text::String
    const handle::Handle
    Problem(text::String) = new(text, Handle(mn_problem_create, text))
end
