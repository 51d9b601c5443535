# Describes a net. Only the library reads the description, and it checks the widths.

abstract type Layer end

const ACTIVATIONS = (:none, :tanh, :relu, :sigmoid, :softplus, :silu)

"""
    Dense(width, activation=:none)

A linear layer, followed by `:none`, `:tanh`, `:relu`, `:sigmoid`, `:softplus` or `:silu`.
"""
struct Dense <: Layer
    width::Int
    activation::Symbol

    function Dense(width, activation=:none)
        name = activation === tanh ? :tanh : activation === identity ? :none : activation
        choice("the activation", name, ACTIVATIONS)
        return new(whole("a layer's width", width), name)
    end
end

for (name, meaning) in (:Rnn => "An Elman layer with tanh", :Gru => "A GRU", :Lstm => "An LSTM")
    @eval begin
        struct $name <: Layer
            width::Int
            $name(width) = new(whole("a layer's width", width))
        end
        @doc $("    $name(width)\n\n$meaning, as PyTorch's.") $name
    end
end

"""
    Embedding(size, categories)

A net's first layer, which gives a learned vector of `size` numbers for each category.
`categories` counts those of each of the last inputs, which hold whole numbers **from 0**.
The other inputs pass through, and the vectors follow them.
"""
struct Embedding <: Layer
    size::Int
    categories::Vector{Int}
    Embedding(size, categories) = new(
        whole("the size of an embedding", size),
        Int[whole("a number of categories", count) for count in [categories...]],
    )
end

"""
    Periodic(frequencies, columns=nothing, scale=nothing)

Gives sin(2π c x) and cos(2π c x) for each input x, with learned frequencies c. Only the first
`columns` inputs get them, by default all, and the others pass through. The frequencies start
uniform on ±`scale`, by default 0.3.
"""
struct Periodic <: Layer
    frequencies::Int
    columns::Union{Int,Nothing}
    scale::Union{Float64,Nothing}
    Periodic(frequencies, columns=nothing, scale=nothing) = new(
        whole("the number of frequencies", frequencies),
        isnothing(columns) ? nothing : whole("columns", columns),
        scale,
    )
end

"""
    LayerNorm()

Normalises each sample, then scales and shifts it. It is as wide as its input.
"""
struct LayerNorm <: Layer end

"""
    Residual(layers...)

Adds its input to the output of `layers`, which must end at the input's width.
"""
struct Residual <: Layer
    layers::Vector{Layer}
    Residual(layers::Layer...) = new(collect(Layer, layers))
end

"""
    Sequential(inputs, layers...)

One net with this many inputs. Text such as `"14, lstm 8, dense 1"` serves wherever this does.
"""
struct Sequential
    inputs::Int
    layers::Vector{Layer}
    Sequential(inputs, layers::Layer...) =
        new(whole("the number of inputs", inputs), collect(Layer, layers))
end

const Net = Union{Sequential,AbstractString}

text(net::AbstractString) = String(net)
text(net::Sequential) = join([string(net.inputs); text.(net.layers)], ", ")
text(layer::Dense) = "dense $(layer.width) $(layer.activation)"
text(layer::Union{Rnn,Gru,Lstm}) = "$(lowercase(string(nameof(typeof(layer))))) $(layer.width)"
text(layer::Embedding) = "embedding $(layer.size) categories=[$(join(layer.categories, ' '))]"
text(layer::Periodic) =
    "periodic $(layer.frequencies)" * setting(layer, :columns) * setting(layer, :scale)
setting(layer, name) = isnothing(getfield(layer, name)) ? "" : " $name=$(getfield(layer, name))"
text(::LayerNorm) = "layernorm"
text(layer::Residual) = "residual ($(join(text.(layer.layers), ", ")))"
