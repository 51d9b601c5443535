# Training in memory.

const Scored = Union{Data,Equations}

"""
    Trainer(fleet, loss, optimizer; options...)

Holds the optimizer's state for `fleet`, which is also its property.
`ManyNets.option_help(:trainer, :schedule)` lists the options, such as `dropout` and `warmup`.
"""
mutable struct Trainer{T} <: Owner
    const fleet::Fleet{T}
    const loss::Loss
    const optimizer_type::Type{<:Optimizer}
    const handle::Handle
    # The library cannot give the settings back, which `serialize` needs.
    const first_settings::Tuple{Optimizer,NamedTuple}
    const changes::Dict{Symbol,Any}

    function Trainer(fleet::Fleet{T}, loss::Loss, optimizer::Optimizer; options...) where {T}
        made = with_roots() do roots
            c_options = c_trainer_options(roots, loss, optimizer, options)
            Handle(mn_trainer_create, handle(fleet), c_options)
        end
        account!(made, 2handle(fleet).bytes)
        return new{T}(fleet, snapshot(loss), typeof(optimizer), made,
            (snapshot(optimizer), map(snapshot, values(options))), Dict())
    end
end

"""
    configure!(trainer; options...)

Changes the optimizer's settings, such as `learning_rate`, or the trainer's options. The rest stay.
"""
function configure!(trainer::Trainer; options...)
    known = options_of(name_of(trainer.optimizer_type), :trainer, :schedule)
    with_roots() do roots
        settings = c_settings(roots, options, known)
        changes = pairs(map(snapshot, values(options)))
        disable_sigint() do
            mn_trainer_set(trainer.handle, settings, length(settings))
            merge!(trainer.changes, changes)
        end
    end
    return trainer
end

"""
    fit!(trainer, data; epochs=1, batch_size=32, options...)

Trains every model on its own table, and returns a `Report`. A second call continues. `data` is a
`Dataset`, its `series`, `windows` or `sequences`, or `Equations`.

`ManyNets.option_help(:fit)` lists the options. `split` is `:last => 0.2`, `:last_samples => 50`,
`:folds => 5` or `:bootstrap`. There are also `on_epoch`, a function of `(k, outcome)`, and
`on_progress`, one of `(share_done, samples)` that is called about ten times a second.

`states` from [`initial_state`](@ref) are those from which each series starts, and are replaced by
its last. `validation` is a `Dataset` to validate on, in place of a `split`.

If models fail, there is one warning with their count and the first reason.

A callback ends the run by returning `:stop`. What it throws arrives as a `CapturedException`. After
either, or Ctrl-C, each model is as after its last whole epoch.
"""
function fit!(trainer::Trainer{T}, data::Scored; on_epoch=nothing, on_progress=nothing,
    states::Union{AbstractMatrix,Nothing}=nothing, validation::Union{Dataset,Nothing}=nothing,
    options...) where {T}
    function fit(roots, carried=nothing)
        c_options = c_fit_options(roots, options, :on_epoch, :on_progress, :states, :validation)
        carried === nothing || (c_options.states = address(roots, carried))
        validation === nothing || (c_options.validation = c_data(T, validation)[1].number)
        report = watched(Watch(; on_epoch, on_progress)) do callbacks
            Handle(mn_trainer_fit, trainer.handle, c_data(T, data)..., c_options, callbacks)
        end
        return Report(report, get(options, :history, false))
    end
    states === nothing && return GC.@preserve validation with_roots(fit)
    check_states(trainer.fleet, states)
    return GC.@preserve validation carrying(fit, states)
end

"""
    evaluate(trainer, data; threads=0)

Each model's mean loss over all its samples; `NaN` where it has `failed`, or has no sound data.
"""
evaluate(trainer::Trainer, data::Scored; threads=0) = measure(trainer, data, threads, C_NULL)

measure(trainer::Trainer{T}, data::Scored, threads, gradients) where {T} =
    vec(filled(Float64, 1, length(trainer.fleet)) do losses
        watched() do callbacks
            mn_trainer_measure(trainer.handle, c_data(T, data)..., whole(:threads, threads),
                callbacks, losses, gradients)
        end
    end)

"""
    outcomes(trainer)

Each model's `Outcome` so far.
"""
outcomes(trainer::Trainer) = outcomes_of(Handle(mn_trainer_outcomes, trainer.handle))

"""
    reset!(trainer, [k])

Lets the models that have stopped, or the one at position `k`, train again.
"""
reset!(trainer::Trainer) = (mn_trainer_reset(trainer.handle, C_NULL); trainer)

function reset!(trainer::Trainer, k::Integer)
    mn_trainer_reset(trainer.handle, Ref{Int64}(c_position(trainer.fleet[k])))
    return trainer
end

"""
    backward!(trainer, data; threads=0) -> (; losses, gradients)

Takes all the samples of each table as one batch. `gradients` is the trainer's own matrix, with a
column for each model: change it if you like, and call [`update!`](@ref).
"""
function backward!(trainer::Trainer{T}, data::Scored; threads=0) where {T}
    gradients = Ref{C.Matrix}()
    losses = measure(trainer, data, threads, gradients)
    return (; losses, gradients=shared(T, gradients[], trainer.handle))
end

"""
    update!(trainer; threads=0)

Takes one step with the gradients of [`backward!`](@ref), with clipping and the schedule.
"""
update!(trainer::Trainer; threads=0) =
    (mn_trainer_update(trainer.handle, whole(:threads, threads)); trainer)

"""
    ManyNets.moments(trainer, i)

A copy of one of the optimizer's moments, with a column for each model. Adam has 1 and 2.
"""
function moments(trainer::Trainer{T}, i::Integer) where {T}
    count = trainer.optimizer_type == Sgd ? 1 : 2
    1 <= i <= count || refuse("the moment's number", i, "must be from 1 to $count")
    matrix = Ref{C.Matrix}()
    mn_trainer_moments(trainer.handle, i - 1, matrix)
    return GC.@preserve trainer copied(T, matrix[])
end
