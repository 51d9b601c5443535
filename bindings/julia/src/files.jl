# Fleets, solved models, checkpoints and PyTorch's files.

"""
    ManyNets.save(path, fleet)

Writes the weights, ids, seeds, standardisation, masks and column names as one safetensors file.
"""
save(path::AbstractString, fleet::Fleet) = mn_fleet_save(handle(fleet), path)

"""
    ManyNets.load(path; id)

The fleet in a file, a checkpoint or a store's chunk. With an `id` it has that model alone.
"""
load(path::AbstractString; id=nothing) =
    fleet_of(Handle(mn_fleet_load, path, id === nothing ? C_NULL : Ref(whole(:id, id, UInt64))))

"""
    ManyNets.save(path, solved)
    ManyNets.load(path, Solved)

One file holds the nets, the formulas and the results of the checks. Python reads and writes the same.
"""
save(path::AbstractString, solved::Solved) = save(path, solved.fleet)
load(path::AbstractString, ::Type{Solved}) = Solved(load(path))

"""
    save_checkpoint(path, trainer)

Writes the fleet and the trainer's state and settings. `on_epoch` may call it.
"""
save_checkpoint(path::AbstractString, trainer::Trainer) = mn_trainer_save(trainer.handle, path)

"""
    load_checkpoint!(trainer, path; change_settings=false)

Restores a trainer with the same net, number of models and kind of optimizer, and its fleet. Other
settings than the checkpoint's are refused; with `change_settings` it goes on under its own.
"""
function load_checkpoint!(trainer::Trainer, path::AbstractString; change_settings=false)
    mn_trainer_load_with(trainer.handle, path, flag(:change_settings, change_settings))
    return trainer
end

"""
    export_model(path, model)

Writes the `state_dict` of a PyTorch `nn.ModuleList`, with a module for each layer.
"""
export_model(path::AbstractString, model::Model) =
    mn_model_export(handle(model), c_position(model), path)

"""
    import_model([T=Float32], path, [net]; seed=0, id=1)

A fleet of one, from a PyTorch `state_dict`. A file from `export_model` needs no `net`.
"""
import_model(path::AbstractString, net::Union{Net,Nothing}=nothing; options...) =
    import_model(Float32, path, net; options...)

import_model(::Type{T}, path::AbstractString, net::Union{Net,Nothing}=nothing; seed=0,
    id=1) where {T} =
    fleet_of(Handle(mn_model_import, path, net === nothing ? C_NULL : text(net),
        c_fleet_options(T, seed, whole(:id, id, UInt64))))::Fleet{T}
