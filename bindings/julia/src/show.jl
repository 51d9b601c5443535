# How things print. Nothing here calls the library for a fleet, which may be busy training.

counted(n, noun) = "$n $noun$(n == 1 ? "" : "s")"
rounded(x) = round(x; sigdigits=4)

function show_call(io::IO, x, arguments)
    print(io, nameof(typeof(x)), '(')
    join(io, (sprint(show, argument; context=io) for argument in arguments), ", ")
    print(io, ')')
end

Base.show(io::IO, net::Sequential) = show_call(io, net, [net.inputs; net.layers])
Base.show(io::IO, layer::Residual) = show_call(io, layer, layer.layers)
Base.show(io::IO, layer::Dense) =
    show_call(io, layer, filter(!=(:none), (layer.width, layer.activation)))

function Base.show(io::IO, x::Named)
    given = ("$name=$(brief(value))" for (name, value) in pairs(settings(x)))
    print(io, text(x), '(', join(given, ", "), ')')
end

Base.show(io::IO, x::TracedLoss) = print(io, "loss(<formula>; outputs=", x.outputs, ')')
Base.show(io::IO, which::Derivative) = print(io, "d(", join(which.inputs, ", "), ')')
Base.show(io::IO, points::Points{kind}) where {kind} =
    print(io, kind, " of ", counted(points.count, "point"))
Base.show(io::IO, x::Equations) = print(io, "Equations of ", counted(x.terms, "term"))
Base.show(io::IO, x::Hjb) = print(io, "Hjb with the states ", join(x.states.names, ", "))

Base.show(io::IO, fleet::Fleet{T}) where {T} =
    print(io, "Fleet{$T}(", repr(fleet.net), ", ", length(fleet), ')')

Base.show(io::IO, ::MIME"text/plain", fleet::Fleet{T}) where {T} =
    print(io, "Fleet{$T} of ", counted(length(fleet), "model"), ", each with ",
        counted(fleet.roster.parameters.columns, "parameter"), ":\n  ", fleet.net)

Base.show(io::IO, model::Model{T}) where {T} =
    print(io, "Model{$T}(", repr(model.net), ", position ", model.position, ')')

Base.show(io::IO, data::Dataset{T}) where {T} =
    print(io, "Dataset{$T} of ", counted(length(data), "table"))
Base.summary(io::IO, data::Dataset) = show(io, data)

function Base.show(io::IO, samples::Samples)
    (; kind, truncation, length, stride, targets) = samples.view
    name, scored = C.KINDS[kind+1], "targets=$(repr(C.TARGETS[targets+1]))"
    options = name == :series ? "truncation=$truncation" :
              name == :windows ? "length=$length, stride=$stride, $scored" : scored
    print(io, name, '(', samples.data === nothing ? "" : "$(samples.data); ", options, ')')
end

Base.show(io::IO, trainer::Trainer) =
    print(io, "Trainer(", trainer.fleet, ", ", trainer.loss, ", ",
        name_of(trainer.optimizer_type), ')')

Base.show(io::IO, stream::Stream{T}) where {T} =
    print(io, "Stream{$T} of ", counted(stream.models, "model"), ": ", stream.net)

Base.show(io::IO, store::Store{T}) where {T} =
    print(io, "Store{$T} of ", counted(store.models, "model"), " in ", repr(store.folder), ": ",
        store.net)

function Base.show(io::IO, outcome::Outcome)
    print(io, "Outcome(id ", outcome.id, ", :", outcome.status, ", ",
        counted(outcome.epochs, "epoch"))
    for name in (:loss, :validation_loss, :best_loss)
        value = getfield(outcome, name)
        isfinite(value) && print(io, ", ", name, ' ', rounded(value))
    end
    isempty(outcome.reason) || print(io, ", ", repr(outcome.reason))
    print(io, ')')
end

function show_statuses(io::IO, title, models)
    counts = [(count(o -> o.status == status, models), status) for status in C.STATUSES]
    print(io, title, counted(length(models), "model"), isempty(models) ? "" : ": ")
    join(io, ("$n $status" for (n, status) in counts if n > 0), ", ")
end

Base.show(io::IO, report::Report) = show_statuses(io, "Report of ", report)
Base.show(io::IO, solved::Solved) = show_statuses(io, "Solved ", solved)

label(solution::Solution) = join([["$name=$(rounded(x))" for (name, x) in entries(solution.constants)]
        string(solution.status)], ", ")

Base.show(io::IO, solution::Solution) =
    print(io, "Solution(", label(solution), isempty(solution.reason) ? "" : ": ", solution.reason, ')')

function Base.show(io::IO, ::MIME"text/plain", solved::Solved)
    show(io, solved)
    sound = filter(s -> s.status == :converged, solved)
    largest(error) = round(maximum(error, sound); sigdigits=2)
    isempty(sound) || print(io, "\n  estimated errors of the converged: up to ",
        largest(s -> s.value_error), " in V, and ", largest(s -> s.policy_error), " in the policy")
    for s in first(filter(s -> !isempty(s.reason), solved), 3)
        print(io, "\n  model ", s.position, ", ", label(s), ": ", s.reason)
    end
end

function Base.show(io::IO, report::StreamReport)
    print(io, "StreamReport: $(report.trained) trained, $(report.kept) kept, ",
        "$(report.repaired) repaired, $(report.failed) failed")
    report.unchecked > 0 && print(io, ", $(report.unchecked) unchecked")
    report.interrupted && print(io, ", interrupted")
end

function Base.show(io::IO, ::MIME"text/plain", report::Union{Report,StreamReport})
    show(io, report)
    print(io, "\n  ", counted(report.samples, "sample"), " in ", rounded(report.seconds), " s on ",
        counted(report.plan.threads, "thread"), ", with ", report.plan.instruction_set)
    if report isa Report
        losses = [outcome.loss for outcome in report if !isnan(outcome.loss)]
        isempty(losses) || print(io, "\n  losses from ", join(rounded.(extrema(losses)), " to "))
    end
    failures = report isa Report ? filter(o -> !isempty(o.reason), report) : report.failures
    for outcome in first(failures, 3)
        print(io, "\n  id ", outcome.id, ", ", outcome.status, ": ", outcome.reason)
    end
end
