# What a call did. Reports are plain Julia values, copied out of the library.

"""
One model's standing. `status` is `:untrained`, `:finished`, `:converged`, `:stopped_early`,
`:interrupted`, `:diverged`, `:bad_data`, `:no_data`, `:load_failed`, `:failed_check` or, in
`on_epoch`, `:running`. `reason` says why it failed. Counts run over all the trainer's calls.
"""
struct Outcome
    id::Id
    status::Symbol
    loss::Float64
    validation_loss::Float64
    epochs::Int
    steps::Int
    best_epoch::Int
    best_loss::Float64
    reason::String
end

function Outcome(c::C.Outcome)
    status = get(C.STATUSES, c.status + 1, :unknown)
    reason = unsafe_string(c.reason)
    # A loader's own words stay as they are.
    reason = status == :load_failed ? reworded(reason) : transposed(reason)
    return Outcome(friendly(c.id), status, c.loss, c.validation_loss, c.epochs, c.steps,
        c.best_epoch, c.best_loss, reason)
end

const Plan = @NamedTuple{layout::Symbol, threads::Int, threads_per_model::Int, sharing::Symbol,
    instruction_set::String, lanes::Int, reason::String, precision::Symbol}
const History = @NamedTuple{loss::Vector{Float64}, validation_loss::Vector{Float64}}

"""
What `fit!` gives for a `Trainer`: a vector with an `Outcome` for each model, and the properties
`seconds`, `samples` and `plan`. With `history=true`, `histories[k]` has each epoch's `loss` and
`validation_loss`.
"""
struct Report <: AbstractVector{Outcome}
    outcomes::Vector{Outcome}
    histories::Vector{History}
    seconds::Float64
    samples::Int
    plan::Plan
end

Base.size(report::Report) = size(report.outcomes)
Base.getindex(report::Report, k::Int) = report.outcomes[k]
Base.IndexStyle(::Type{Report}) = IndexLinear()

"""
What `fit!` gives for a `Stream`. It counts the models `trained` by this call, and those `kept` from
before. Among the trained, `repaired` counts those whose file was damaged. Among the kept,
`unchecked` counts those whose table could not be compared with the one that they were trained on.

`failed` counts every failed model of the shard. `failures` has the first ones' outcomes, and
`load_errors` the loader's first 100 exceptions by id, with their backtraces.
"""
struct StreamReport
    trained::Int
    kept::Int
    repaired::Int
    unchecked::Int
    failed::Int
    interrupted::Bool
    failures::Vector{Outcome}
    load_errors::Dict{Id,CapturedException}
    seconds::Float64
    samples::Int
    plan::Plan
end

function read_report(read, handle::Handle)
    return consume(handle) do report
        info = C.ReportInfo()
        mn_report_describe(report, info)
        read(info, Outcome[Outcome(unsafe_load(info.outcomes, k)) for k in 1:info.count])
    end
end

# The library's one sentence on the models that failed or went unchecked in a fit.
function warn_of_failures(info::C.ReportInfo, outcomes)
    warning = unsafe_string(info.warning)
    isempty(warning) && return
    quoted(k) = unsafe_string(unsafe_load(info.outcomes, k).reason)
    k = findfirst(k -> !isempty(quoted(k)) && occursin(quoted(k), warning), eachindex(outcomes))
    @warn k === nothing ? warning : replace(warning, quoted(k) => outcomes[k].reason)
end

outcomes_of(handle::Handle) = read_report((_, outcomes) -> outcomes, handle)

chosen(name, number) = option_named(name, options_of(:fit)).choices[number+1]

plan_of(info::C.ReportInfo) = Plan((chosen(:layout, info.layout), info.threads,
    info.threads_per_model, chosen(:sharing, info.sharing), text_from(:mn_instruction_set),
    info.lanes, unsafe_string(info.reason), chosen(:precision, info.precision)))

function history_of(handle::Handle, k)
    matrix = Ref{C.Matrix}()
    mn_report_history(handle, k - 1, matrix)
    losses = copied(Float64, matrix[])
    return isempty(losses) ? History(([], [])) : History((losses[1, :], losses[2, :]))
end

Report(handle::Handle, history::Bool) = read_report(handle) do info, outcomes
    histories = History[history_of(handle, k) for k in 1:(history ? info.count : 0)]
    warn_of_failures(info, outcomes)
    Report(outcomes, histories, info.seconds, info.samples, plan_of(info))
end

StreamReport(handle::Handle, load_errors) = read_report(handle) do info, failures
    warn_of_failures(info, failures)
    StreamReport(info.trained, info.kept, info.repaired, info.unchecked, info.failed,
        info.interrupted != 0, failures, load_errors, info.seconds, info.samples, plan_of(info))
end
