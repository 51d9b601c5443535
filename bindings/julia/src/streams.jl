# Trains fleets larger than memory into a store.

"""
    Stream(load, net, models, loss, optimizer; options...)
    Stream{Float64}(...)

A job that trains any number of models within a memory budget. `load(id)` gives `(inputs, targets)`,
or a named tuple that may also have `weights` and `lengths`. It may be asked twice for an id. Its
arrays are copied. If it throws, that model fails and the others go on.

The options are a `Fleet`'s, a `Trainer`'s, and these:

| option | default | meaning |
|:--|:--|:--|
| `memory_mb` | 1024 | the budget, in MiB |
| `chunk_size` | at most 2,048 | models in a file |
| `shard` | `(1, 1)` | `(i, n)` does the i-th of n shares of the chunks |
| `loaders` | 1 | above 1, that many threads call `load` at once |
| `keep_state` | `false` | stores the optimizer's state, for `restore!` |
| `record_data` | `true` | stores each table's checksum, so that resuming finds the changed ones |
| `notes` | none | pairs of texts that must be the same on resuming |
| `input_mask` | none | inputs × models, as for `mask_inputs!` |
| `start_from` | none | a model that all start as |
| `input_names`, `target_names` | none | for the store to keep, as `name_columns!` does for a fleet |
"""
mutable struct Stream{T} <: Owner
    const load::Any
    const net::String
    const models::Int
    const concurrent::Bool
    const handle::Handle
    # The rest of the constructor's arguments, for `serialize`.
    const method::Tuple{Loss,Optimizer}
    const options::NamedTuple

    function Stream{T}(load, net::Net, models, loss::Loss, optimizer::Optimizer;
        start_from::Union{Model,Nothing}=nothing, options...) where {T}
        count = whole("the number of models", models)
        shape = Fleet{T}(net, 0)
        start = start_from === nothing ? nothing :
                only(select(start_from.roster, [c_position(start_from)]))
        made, concurrent = with_roots() do roots
            c = c_stream_options(roots, shape, count, loss, optimizer, start; options...)
            Handle(mn_stream_create, text(net), count, c), c.loaders > 1
        end
        return new{T}(load, shape.net, count, concurrent, made,
            (snapshot(loss), snapshot(optimizer)),
            (; map(snapshot, values(options))..., start_from=start))
    end
end

function c_stream_options(roots::Roots, shape::Fleet{T}, count, loss, optimizer, start; seed=0,
    first_id=1, memory_mb=1024, chunk_size=0, shard=(1, 1), loaders=1, keep_state=false,
    record_data=true, notes=(), input_mask=nothing, input_names=(), target_names=(),
    options...) where {T}
    c = C.StreamOptions(memory_mb=whole(:memory_mb, memory_mb),
        chunk_size=whole(:chunk_size, chunk_size), loaders=whole(:loaders, loaders),
        keep_state=flag(:keep_state, keep_state), record_data=flag(:record_data, record_data))
    c.loaders >= 1 || refuse(:loaders, loaders, "must be at least 1")
    c.shard_index, c.shard_count = c_shard(shard)
    c.fleet = address(roots, c_fleet_options(T, seed, first_id))
    c.trainer = address(roots, c_trainer_options(roots, loss, optimizer, options))
    c.notes, c.note_count = c_notes(roots, notes)
    if !(isempty(input_names) && isempty(target_names))
        c.names = address(roots, c_names(roots, input_names, target_names))
    end
    if input_mask !== nothing
        c.input_mask = address(roots, c_mask(roots, input_mask, shape.inputs, count))
    end
    if start !== nothing
        push!(roots, start)
        c.start_from = handle(start).number
    end
    return c
end

Stream(arguments...; options...) = Stream{Float32}(arguments...; options...)

function c_shard(shard)
    shard isa Tuple{Integer,Integer} && 1 <= shard[1] <= shard[2] ||
        refuse(:shard, shard, "must be (i, n), with i from 1 to n")
    return whole(:shard, shard[1]) - 1, whole(:shard, shard[2])
end

function c_notes(roots::Roots, notes)
    list = notes isa NamedTuple ? pairs(notes) : notes isa Pair ? (notes,) : notes
    all(note -> note isa Pair, list) || refuse(:notes, notes, "must be pairs, or a named tuple")
    texts = Cstring[c_text(roots, string(part)) for note in list for part in note]
    return address(roots, texts), length(texts) ÷ 2
end

Watch(stream::Stream; callbacks...) =
    Watch(; stream.load, stream.concurrent, lenient=true, callbacks...)

function train_stream(call, stream::Stream, cut::Cut; on_epoch=nothing, on_progress=nothing,
    options...)
    watch = Watch(stream; on_epoch, on_progress)
    report = with_roots() do roots
        c_options = c_fit_options(roots, options, :on_epoch, :on_progress)
        watched(callbacks -> call(cut.view, c_options, callbacks), watch)
    end
    return StreamReport(report, watch.load_errors)
end

"""
    fit!(stream, folder, [samples]; options...)

Trains the models that the store in `folder` lacks, and returns a `StreamReport`. It also trains
again those whose file is damaged, whose loader threw, or that failed on data that has changed.
If a sound model's table has changed it refuses: give the ids of `ManyNets.changed` to `retrain!`.
`samples` is such as `windows(length=24)`. The options are those for a `Trainer`, without
`history`. After Ctrl-C or a kill, the same call does the rest.
"""
fit!(stream::Stream, folder::AbstractString, cut::Cut=rows(); options...) =
    train_stream(stream, cut; options...) do arguments...
        Handle(mn_stream_fit, stream.handle, folder, arguments...)
    end

"""
    retrain!(stream, folder, ids, [samples]; options...)

Trains those models of a store again, from their first weights.
"""
function retrain!(stream::Stream, folder::AbstractString, ids, cut::Cut=rows(); options...)
    list = id_list(ids)
    return train_stream(stream, cut; options...) do arguments...
        Handle(mn_stream_retrain, stream.handle, folder, list, length(list), arguments...)
    end
end

"""
    ManyNets.needs(stream, [samples]; options...)

The `memory_bytes`, `disk_bytes`, `chunk_size` and `models_at_once` of `fit!` with these arguments.
"""
function needs(stream::Stream, cut::Cut=rows(); options...)
    c = C.StreamNeedsInfo()
    with_roots() do roots
        c_options = c_fit_options(roots, options)
        watched(Watch(stream)) do callbacks
            mn_stream_needs(stream.handle, cut.view, c_options, callbacks, c)
        end
    end
    return (; c.memory_bytes, c.disk_bytes, c.chunk_size, c.models_at_once)
end

"""
    ManyNets.changed(stream, folder; threads=0)

The ids whose tables now differ from those that they were trained on. It throws where it cannot
tell: if the store has no record of its data, or if the loader throws.
"""
function changed(stream::Stream, folder::AbstractString; threads=0)
    report = watched(Watch(stream)) do callbacks
        Handle(mn_stream_changed, stream.handle, folder, whole(:threads, threads), callbacks)
    end
    ids = [outcome.id for outcome in outcomes_of(report)]
    return isempty(ids) ? Int[] : ids
end
