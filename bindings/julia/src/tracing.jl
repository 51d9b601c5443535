# Numbers that record what a function does with them, and the text of docs/formula-text.md.

"""
Stands for the numbers that a formula will get. Arithmetic, comparisons and `Base`'s elementary
functions give another one, which records that operation.
"""
mutable struct Traced <: Real
    const operation::String # for a leaf, its whole line of the text
    const arguments::Vector{Traced}
end

spelled(x::Real) = lowercase(string(Float64(x))) # the text has "inf" and "nan"
leaf(name::String, indices::Int...) = Traced(string(name, map(i -> " $(i - 1)", indices)...), Traced[])
leaves(name::String, count::Int) = Traced[leaf(name, i) for i in 1:count]

Traced(x::Real) = Traced(string("number ", spelled(x)), Traced[])
Traced(x::Traced) = x
Base.promote_rule(::Type{Traced}, ::Type{<:Real}) = Traced
Base.float(x::Traced) = x
Base.show(io::IO, ::Traced) = print(io, "<traced number>")

for f in (:abs, :sqrt, :exp, :expm1, :log, :log1p, :tanh, :sin, :cos)
    @eval Base.$f(x::Traced) = Traced($(string(f)), [x])
end
for (f, name) in (:+ => "add", :- => "sub", :* => "mul", :/ => "div", :^ => "pow", :min => "min",
    :max => "max", :< => "less", :<= => "less_equal", :(==) => "equal")

    @eval Base.$f(a::Traced, b::Traced) = Traced($name, [a, b])
end
Base.:-(x::Traced) = Traced("neg", [x])
Base.ifelse(test::Traced, a::Real, b::Real) = Traced("select", Traced[test, a, b])

# The rest are compositions of those.
Base.:^(x::Traced, n::Integer) = x^Traced(n)
Base.:!(x::Traced) = x == 0
Base.isnan(x::Traced) = x != x
Base.isinf(x::Traced) = abs(x) == Inf
Base.isfinite(x::Traced) = abs(x) < Inf
Base.fma(a::Traced, b::Traced, c::Traced) = a * b + c
Base.exp2(x::Traced) = exp(x * log(2))
Base.exp10(x::Traced) = exp(x * log(10))
Base.log2(x::Traced) = log(x) / log(2)
Base.log10(x::Traced) = log(x) / log(10)
Base.tan(x::Traced) = sin(x) / cos(x)
Base.sinpi(x::Traced) = sin(π * x)
Base.cospi(x::Traced) = cos(π * x)
Base.sinh(x::Traced) = (expm1(x) - expm1(-x)) / 2
Base.cosh(x::Traced) = (exp(x) + exp(-x)) / 2

# Base's own methods for these recurse without end, or give an error that names no fix.
for (f, count) in (:atan => 2, :mod => 2, :rem => 2, :deg2rad => 1, :rad2deg => 1)
    @eval Base.$f(arguments::Vararg{Traced,$count}) = throw(MethodError($f, arguments))
end

# Each way for at least one argument to be traced.
for A in (Traced, Real), B in (Traced, Real)
    A == B == Real && continue
    @eval Base.:&(a::$A, b::$B) = ifelse(Traced(a), b != 0, 0)
    @eval Base.:|(a::$A, b::$B) = ifelse(Traced(a), 1, b != 0)
    @eval Base.hypot(a::$A, b::$B) = sqrt(a * a + b * b)
end
for X in (Traced, Real), L in (Traced, Real), H in (Traced, Real)
    X == L == H == Real && continue
    @eval Base.clamp(x::$X, low::$L, high::$H) = min(max(x, low), high)
end

# LinearAlgebra's own methods look at the numbers, to scale them or to skip zeros.
LinearAlgebra.dot(x::Vector{Traced}, A::Matrix, y::Vector{Traced}) = dot(x, A * y)
LinearAlgebra.norm(x::StridedArray{Traced}, p::Real=2) =
    p == 2 ? sqrt(sum(abs2, x)) : p == Inf ? maximum(abs, x) :
    p > 0 ? sum(abs.(x) .^ p)^(1 / p) : refuse("the norm's p", p, "must be above 0")

"`ManyNets.sigmoid(x)` is `1 / (1 + exp(-x))`, of a traced number or a plain one."
sigmoid(x::Real) = x isa Traced ? Traced("sigmoid", [x]) : 1 / (1 + exp(-x))

"`ManyNets.softplus(x)` is `log(1 + exp(x))`, of a traced number or a plain one."
softplus(x::Real) = x isa Traced ? Traced("softplus", [x]) : max(x, 0) + log1p(exp(-abs(x)))

"`ManyNets.erf(x)` is the error function, of a traced number or a plain one."
erf(x::Real) = x isa Traced ? Traced("erf", [x]) : @ccall erf(x::Float64)::Float64

"`stop_gradient(x)` is the same number as a constant, so training moves no weight through it."
stop_gradient(x::Real) = x isa Traced ? Traced("stop_gradient", [x]) : x

# The text as it is written. Each operation is in it once.
@kwdef struct Tape
    nodes::Vector{String} = []
    lists::Vector{String} = []
    by_line::Dict{String,Int} = Dict()
    by_number::IdDict{Traced,Int} = IdDict()
end

# Gives the node's number. It does not recurse, since a formula may be deeper than the stack.
function record!(tape::Tape, root::Traced)
    (; nodes, by_line, by_number) = tape
    pending = [root]
    while !haskey(by_number, root)
        x = last(pending)
        waiting = findfirst(argument -> !haskey(by_number, argument), x.arguments)
        waiting === nothing || (push!(pending, x.arguments[waiting]); continue)
        line = foldl((line, argument) -> "$line $(by_number[argument])", x.arguments; init=x.operation)
        by_number[pop!(pending)] = get!(() -> length(push!(nodes, line)) - 1, by_line, line)
    end
    return by_number[root]
end

list!(tape::Tape, key::String, words::Vector{String}) = push!(tape.lists, "$key = $(join(words, ' '))")
list!(tape::Tape, key::String, counts::Vector{Int}) = list!(tape, key, map(string, counts))
list!(tape::Tape, key::String, numbers::Vector{Traced}) =
    list!(tape, key, Int[record!(tape, x) for x in numbers])

text(tape::Tape) = join(vcat(["formulas 1"], tape.nodes, tape.lists), ';')

# The text is ASCII, so names have percent signs as in a URL.
to_ascii(name::Symbol) = replace(string(name),
    r"[^A-Za-z0-9_]" => letter -> join('%' * bytes2hex([byte]) for byte in codeunits(letter)))
from_ascii(text) =
    replace(text, r"(%[0-9A-Fa-f]{2})+" => run -> String(hex2bytes(replace(run, '%' => ""))))
