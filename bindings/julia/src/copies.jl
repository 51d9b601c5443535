# `serialize` and `deepcopy`. Each object gives its `contents` as plain values and other objects,
# and is `rebuilt` from them. What two objects share, such as a fleet, their copies share too.

function Serialization.serialize(stream::Serialization.AbstractSerializer, owner::Owner)
    Serialization.serialize_cycle_header(stream, owner) && return
    Serialization.serialize(stream, contents(owner))
end

function Serialization.deserialize(stream::Serialization.AbstractSerializer, type::Type{<:Owner})
    owner = rebuilt(type, Serialization.deserialize(stream))
    Serialization.deserialize_cycle(stream, owner)
    return owner
end

Base.deepcopy_internal(owner::Owner, seen::IdDict) =
    get!(() -> rebuilt(typeof(owner), Base.deepcopy_internal(contents(owner), seen)), seen, owner)

# It needs no file.
Base.deepcopy_internal(roster::Roster{T}, seen::IdDict) where {T} =
    get!(() -> copy(Fleet{T}(roster)).roster, seen, roster)

# The library reads and writes only files.
with_path(body) = mktempdir(folder -> body(joinpath(folder, "copy.safetensors")))
file_bytes(save, object) = with_path(path -> (save(path, object); read(path)))
from_bytes(load, bytes) = with_path(path -> (write(path, bytes); load(path)))

contents(roster::Roster{T}) where {T} = file_bytes(save, Fleet{T}(roster))
rebuilt(::Type{<:Roster}, bytes) = from_bytes(load, bytes).roster

contents(trainer::Trainer) = (trainer.fleet, trainer.loss, trainer.first_settings, trainer.changes,
    file_bytes(save_checkpoint, trainer))

function rebuilt(::Type{<:Trainer}, (fleet, loss, (optimizer, options), changes, checkpoint))
    # In two steps, since `configure!` allows settings that a new trainer refuses.
    trainer = configure!(Trainer(fleet, loss, optimizer; options...); changes...)
    return from_bytes(path -> load_checkpoint!(trainer, path), checkpoint)
end

# For each model its table, or the position of an earlier model that has the same one.
function contents(data::Dataset{T}) where {T}
    firsts = IdDict{Table,Int}()
    return GC.@preserve data map(enumerate(data.tables)) do (k, table)
        first = get!(firsts, table, k)
        first < k && return first
        targets = table.targets === nothing ? nothing : copied(T, table.targets)
        (copied(T, table.inputs), targets, table.weights, table.lengths)
    end
end

function rebuilt(::Type{Dataset{T}}, tables) where {T}
    data = Dataset{T}()
    foreach(table -> table isa Int ? repeat!(data, table, 1) : lend!(data, table...), tables)
    return data
end

contents(stream::Stream) =
    ((stream.load, stream.net, stream.models, stream.method...), stream.options)
rebuilt(type::Type{<:Stream}, (arguments, options)) = type(arguments...; options...)

contents(problem::Problem) = problem.text
rebuilt(::Type{Problem}, text) = Problem(text)

contents(store::Store) = store.folder
rebuilt(::Type{<:Store}, folder) = Store(folder)
