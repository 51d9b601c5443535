# Derivatives of a net by its inputs, and equations in those.

struct Derivative
    inputs::Vector{Int}
end

"""
    d(i, [j])

Names a derivative: `d(1)` by input 1, `d(1, 1)` twice by it, and `d(1, 2)` by two inputs.
"""
d(i::Integer) = Derivative([i])
d(i::Integer, j::Integer) = Derivative([i, j])

inputs_of(which::Derivative, count::Int) =
    Int[within("a derivative's input", i, count) for i in which.inputs]
inputs_of(other, _) = refuse("the derivative", other, "must be such as d(1) or d(1, 2)")

"""
    derivative(model, inputs, which)

As `predict`, for the derivative of each output that `which` names, such as `d(1, 1)`.
"""
derivative(model::Model, inputs::AbstractVector, which) = vec(derivative(model, inputs[:, :], which))

function derivative(model::Model{T}, inputs::AbstractMatrix, which) where {T}
    by = inputs_of(which, model.inputs) .- 1
    return filled(T, model.outputs, size(inputs, 2)) do into
        with_roots() do roots
            x = Ref(c_matrix(roots, inputs))
            mn_model_derivative(handle(model), c_position(model), x, by[1], get(by, 2, -1), into)
        end
    end
end

struct Generator end

"Names the generator of a term's [`diffusion`](@ref), as in `u(generator)`."
const generator = Generator()

struct Diffusion
    drift::Formula
    volatility::Formula
end

"""
    diffusion(drift, volatility)

The process dx = drift dt + volatility dW, for a [`term`](@ref). Each is an array, or a function of
`(x, c)` or `(x, u, c)` that gives one. The drift has a number for each coordinate. The volatility is
coordinates × shocks; a vector or one number gives each coordinate a shock of its own.
"""
diffusion(@nospecialize(drift), @nospecialize(volatility)) =
    Diffusion(Formula("the drift", drift), Formula("the volatility", volatility))

# `u()` is the net's first output, `u(d(1))` a derivative of it, and `u[j]` output j.
struct Outputs
    inputs::Int
    has_generator::Bool
    output::Int
end

Base.getindex(u::Outputs, j) =
    Outputs(u.inputs, u.has_generator, within("an output's number", j, MOST_INDICES))
Base.broadcastable(which::Union{Derivative,Generator}) = Ref(which)
(u::Outputs)() = leaf("u", u.output)
(u::Outputs)(which) = leaf("u", u.output, inputs_of(which, u.inputs)...)

not_a_number() = complain("u is the net: write u() for its value, and u(d(1)) for a derivative")
(::Outputs)(::Union{Real,AbstractVector}) = not_a_number()
Base.:-(::Outputs) = not_a_number()
for f in (:+, :-, :*, :/, :^), (A, B) in ((Outputs, Real), (Real, Outputs), (Outputs, Outputs))
    @eval Base.$f(::$A, ::$B) = not_a_number()
end

function (u::Outputs)(::Generator)
    u.has_generator || complain("only the residual of term(points, residual, diffusion) has a generator")
    return leaf("generator", u.output)
end

struct Term
    points::Points
    residual::Formula
    process::Union{Diffusion,Nothing}
    weight::Traced
end

"""
    term(points, residual, [process]; weight=1)

Asks that `residual(x, u, c)` be zero at some points. It may give a tuple or a vector of residuals.
`x` is the point and `c` the model's constants. `u()` is the net's first output there, `u(d(1))` a
derivative of it, and `u[j]` the same for output j. With a `process` from [`diffusion`](@ref) there
is also `u(generator)`. The `weight` may be one for each model.
"""
term(points::Points, @nospecialize(residual), process::Union{Diffusion,Nothing}=nothing; weight=1) =
    Term(points, Formula("the residual", residual), process, per_model("weight", weight))

# Gives the number of coordinates.
function term!(tape::Tape, prefix::String, term::Term, @nospecialize(c))
    (; residual, process) = term
    own_c() = c isa Array ? copy(c) : c
    count = points!(tape, prefix, term.points, own_c())::Int
    result(formula, letters, has_generator=false) = call(formula, letters, Dict{Char,Any}(
        'x' => leaves("x", count), 'u' => Outputs(count, has_generator, 1), 'c' => own_c()))

    found, residuals = result(residual, "xuc", process !== nothing), Traced[]
    for part in (found isa Union{Tuple,AbstractVector} ? found : Any[found])
        append!(residuals, numbers(residual, part))
    end
    list!(tape, prefix * "residuals", residuals)
    list!(tape, prefix * "weight", [term.weight])
    process === nothing && return count
    (; drift, volatility) = process
    list!(tape, prefix * "drift", shaped(drift, result(drift, "xc xuc"), (count,)))
    list!(tape, prefix * "volatility", by_shock(volatility, result(volatility, "xc xuc"), count))
    return count
end

"""
    Equations([constants], terms...)

A sum of [`term`](@ref)s, which `fit!`, `evaluate`, `backward!` and [`polish!`](@ref) take in place of
data. Each function is called once, here.

The constants are a named tuple as for [`Hjb`](@ref), and are read as `c.name`. Or they are a matrix
with a column for each model, or a vector with a number for each, and are read as `c[1]`.
"""
struct Equations
    problem::Problem
    terms::Int

    function Equations(@nospecialize(parts...))
        tape, terms = Tape(), collect(Any, parts)
        given = isempty(terms) || terms[1] isa Term ? (;) : popfirst!(terms)
        c = given isa AbstractVecOrMat{<:Real} ?
            constant!(tape, "constants", given isa AbstractVector ? permutedims(given) : given) :
            constants!(tape, given)
        counts = Int[own isa Term ? term!(tape, "$(i - 1).", own, c) :
                     refuse("term $i", own, "must be made by term(points, residual)")
                     for (i, own) in enumerate(terms)]
        !isempty(counts) && allequal(counts) || refuse("the number of coordinates in each term", counts,
            "must be the same in all, of which there must be at least one")
        list!(tape, "terms", [length(terms)])
        return new(Problem(text(tape)), length(terms))
    end
end

c_data(_, equations::Equations) = equations.problem.handle, C.View()

"""
    polish!(fleet, equations; iterations=50, options...)

Runs Levenberg-Marquardt on the mean squared residuals, which goes far below Adam's loss, and returns
a `Report`. Use a `Fleet{Float64}`. `ManyNets.option_help(:polish)` lists the options. `on_epoch`,
`on_progress` and Ctrl-C work as in [`fit!`](@ref).
"""
function polish!(fleet::Fleet, equations::Equations; on_epoch=nothing, on_progress=nothing,
    frozen=nothing, options...)
    layers = last(fleet.roster.tensors).layer
    from_0 = frozen === nothing ? frozen :
             Int[within("a frozen layer", i, layers) - 1 for i in [frozen...]]
    given = push!(entries(values(options)), :frozen => from_0)
    report = with_roots() do roots
        settings = c_chosen_settings(roots, given, :polish, :on_epoch, :on_progress)
        watched(Watch(; on_epoch, on_progress)) do callbacks
            Handle(mn_fleet_polish, handle(fleet), equations.problem.handle, settings,
                length(settings), callbacks)
        end
    end
    return Report(report, get(options, :history, false))
end
