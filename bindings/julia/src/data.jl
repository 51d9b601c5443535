# A table for each model, and the ways to cut it into samples.

# The library cannot give a table back, which `serialize` needs. So it borrows its tables: the
# user's own arrays, or else a copy that is made here. The dataset's handle keeps them alive.
mutable struct Table
    const inputs::C.Matrix
    const targets::Union{C.Matrix,Nothing}
    const weights::Union{Vector{Float64},Nothing}
    const lengths::Union{Vector{Float64},Nothing}
end

"""
    Dataset(inputs, [targets]; weights, lengths, borrow=false, models=1)
    Dataset{Float64}(...)
    Dataset()

A table for each model, in `Float32` unless you say otherwise. `inputs` is a vector of matrices,
each features × samples, or an array of features × samples × models. A single matrix is stored once
for all `models`. See `push!` for `targets` and the options, which come in the same form.
"""
mutable struct Dataset{T} <: Owner
    const handle::Handle
    const tables::Vector{Table}
    Dataset{T}() where {T} = new(Handle(mn_dataset_create, type_code(T)), [])
end

Dataset(arguments...; options...) = Dataset{Float32}(arguments...; options...)

function Dataset{T}(inputs::AbstractMatrix, targets=nothing; models=1, options...) where {T}
    count = whole(:models, models)
    count >= 1 || refuse(:models, models, "must be at least 1")
    return repeat!(push!(Dataset{T}(), inputs, targets; options...), 1, count - 1)
end

function Dataset{T}(inputs, targets=nothing; weights=nothing, lengths=nothing,
    borrow=false) where {T}
    is_list(inputs) || inputs isa AbstractArray{<:Any,3} || refuse_table("inputs", inputs,
        "must be a matrix of features × samples, a vector of them, or an array of three dimensions")
    tables = each_model("inputs", inputs, nothing)
    columns = zip(tables, each_model("targets", targets, length(tables)),
        each_model("weights", weights, length(tables)),
        each_model("lengths", lengths, length(tables)))
    data = Dataset{T}()
    for (x, y, weights, lengths) in columns
        push!(data, x, y; weights, lengths, borrow)
    end
    return data
end

is_list(x) = x isa Union{AbstractVector,Tuple} && !any(element -> element isa Number, x)

# The last dimension of an array counts the models.
function each_model(name, x, models)
    x === nothing && return Iterators.repeated(nothing)
    is_list(x) || x isa AbstractArray && ndims(x) > 1 ||
        refuse_table(name, x, "must have an array for each model, as the inputs do")
    list = is_list(x) ? x : eachslice(x; dims=ndims(x))
    models in (nothing, length(list)) ||
        refuse("the number of tables in $name", length(list), "the inputs have $models")
    return list
end

"""
    push!(data::Dataset, inputs, [targets]; weights, lengths, borrow=false)

Adds the next model's table. `inputs` and `targets` have a column for each sample or time step. A
vector of targets has one number for each, and `NaN` or `missing` is a missing target.

`weights` has one for each column of the targets, and `lengths` cuts the columns into sequences.
The arrays are copied. With `borrow` they are used where they lie instead, and kept alive; they must
then have the dataset's type.
"""
function Base.push!(data::Dataset{T}, inputs, targets=nothing; weights=nothing, lengths=nothing,
    borrow=false) where {T}
    x, y = as_matrices(inputs, targets)
    if flag(:borrow, borrow)
        for (name, array) in ("inputs" => x, "targets" => y)
            array === nothing || in_place(array) && eltype(array) == T ||
                refuse("the type of the borrowed $name", typeof(array),
                    "must be an array of $T, or a view of one by ascending ranges")
        end
    else
        x, y = floats(T, x), y === nothing ? y : floats(T, y)
        account!(data.handle, sizeof(x) + sizeof(y))
    end
    return lend!(data, x, y, weights, lengths, borrow)
end

function lend!(data::Dataset, x, y, weights, lengths, must_borrow=false)
    with_roots() do roots
        c = c_table(roots, x, y, weights, lengths)
        # The library has to copy a table with one target for each sequence, to spread those out.
        c.borrow = must_borrow || y === nothing || size(y, 2) == size(x, 2)
        list(values) = values === nothing ? nothing : Float64[value for value in values]
        table = Table(c.inputs, y === nothing ? y : c.targets, list(weights), list(lengths))
        disable_sigint() do
            mn_dataset_add(data.handle, c)
            push!(data.handle.borrowed, pinned(x), y === nothing ? y : pinned(y))
            push!(data.tables, table)
        end
    end
    return data
end

# Columns with names are never read by position.
refuse_table(name, value, rule) = refuse(name, value, value isa Union{AbstractArray,Number} ? rule :
    "$rule. Make named columns the rows of a matrix, in the order of column_names(fleet)")

function as_matrices(inputs, targets)
    inputs isa AbstractMatrix || refuse_table("a table's inputs", inputs,
        "must be a matrix with a column for each sample; x' makes one of a single feature")
    targets isa Union{AbstractVecOrMat,Nothing} || refuse_table("a table's targets", targets,
        "must be a vector, or a matrix with a column for each sample")
    targets isa AbstractVector || return inputs, targets
    return inputs, in_place(targets) ? transpose(targets) : reshape(targets, 1, length(targets))
end

function c_table(roots::Roots, x, y, weights, lengths)
    table = C.Table(inputs=c_matrix(roots, x))
    y === nothing || (table.targets = c_matrix(roots, y))
    for (name, values) in (:weights => weights, :lengths => lengths)
        values === nothing && continue
        # The library would take an empty list for none.
        isempty(values) && !isempty(x) && refuse(name, values, "the table has samples")
        setproperty!(table, name, c_list(roots, name, values))
    end
    return table
end

Base.length(data::Dataset) = length(data.tables)

"""
    repeat!(data::Dataset, k, count)

Gives table `k` to `count` more models, without a copy.
"""
function repeat!(data::Dataset, k::Integer, count)
    1 <= k <= length(data) || throw(BoundsError(data, k))
    table, more = data.tables[k], whole(:count, count)
    disable_sigint() do
        mn_dataset_repeat(data.handle, k - 1, more)
        append!(data.tables, Iterators.repeated(table, more))
    end
    return data
end

# A way to cut tables into samples. For a stream it has no data.
struct Samples{D<:Union{Dataset,Nothing}}
    data::D
    view::C.View
end

const Data = Union{Dataset,Samples{<:Dataset}}
const Cut = Samples{Nothing}

Samples(data, kind::Symbol; options...) =
    Samples(data, C.View(; kind=choice(:kind, kind, C.KINDS), options...))
rows(data=nothing) = Samples(data, :rows)

"""
    series([data]; truncation=1)

Each table is one sequence, with state carried on. An update takes `truncation` time steps.
Leave `data` out for a `Stream` or a `Store`.
"""
series(data::Union{Dataset,Nothing}=nothing; truncation=1) =
    Samples(data, :series; truncation=whole(:truncation, truncation))

"""
    windows([data]; length, stride=1, targets=:last)

A sample is a window of time steps, from zero state. `targets=:every` scores all of them.
"""
windows(data::Union{Dataset,Nothing}=nothing; length, stride=1, targets=:last) =
    Samples(data, :windows; length=whole(:length, length), stride=whole(:stride, stride),
        targets=choice(:targets, targets, C.TARGETS))

"""
    sequences([data]; targets=:last)

A sample is one of the sequences that the table's `lengths` mark, from zero state.
"""
sequences(data::Union{Dataset,Nothing}=nothing; targets=:last) =
    Samples(data, :sequences; targets=choice(:targets, targets, C.TARGETS))

# The two arguments that stand for data in the library's calls.
c_data(T, data::Dataset) = c_data(T, rows(data))
function c_data(T, samples::Samples{Dataset{D}}) where {D}
    D == T || refuse("the dataset's type", D, "the fleet's is $T; make a Dataset{$T}")
    return samples.data.handle, samples.view
end
