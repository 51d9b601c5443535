# Losses and optimizers. Their settings, defaults and help come from the library's table.

struct Named{family,name}
    settings::NamedTuple

    # The settings are keywords, or else stand in the table's order.
    function Named{family,name}(values...; keywords...) where {family,name}
        choice("the $family", name, [option.name for option in options_of(family)])
        known = options_of(name)
        length(values) <= length(known) ||
            refuse("the number of arguments", length(values), "$name takes $(length(known))")
        foreach(key -> option_named(key, known), keys(keywords))
        return new((; (option.name => get(keywords, option.name, get(values, i, default(option)))
                       for (i, option) in enumerate(known))...))
    end
end

const Loss, Optimizer = Union{Named{:loss},TracedLoss}, Named{:optimizer}

for (family, names) in (:optimizer => (:Adam, :AdamW, :Sgd), :loss => (:Mse, :Mae, :Huber, :Quantile,
        :GaussianLikelihood, :BinaryCrossEntropy, :SoftmaxCrossEntropy, :Poisson, :Tweedie)),
    name in names

    @eval const $name = $(Named{family,name})
    @eval export $name
end

settings(x::Named) = getfield(x, :settings)
Base.propertynames(x::Named) = keys(settings(x))
Base.getproperty(x::Named, name::Symbol) = getfield(settings(x), name)
name_of(::Type{Named{family,name}}) where {family,name} = name

function Docs.getdoc(::Type{Named{family,name}}) where {family,name}
    help = unsafe_string(option_named(name, options_of(family)).row.help)
    return Text("$name: $help\n\n$(option_help(name))")
end

text(x::Named) = string(name_of(typeof(x)))
text(x::TracedLoss) = x.text

# A setting as it is now, whatever later happens to the caller's array.
snapshot(value) = value
snapshot(values::Union{AbstractArray,AbstractDict}) = collect(values)
snapshot(x::Named) = typeof(x)(map(snapshot, settings(x))...)

c_settings(roots::Roots, x::Named) =
    c_settings(roots, pairs(settings(x)), options_of(name_of(typeof(x))))
c_settings(::Roots, ::TracedLoss) = C.Setting[]

function c_trainer_options(roots::Roots, loss::Loss, optimizer::Optimizer, options)
    list = [c_settings(roots, options, options_of(:trainer, :schedule))
        c_settings(roots, loss); c_settings(roots, optimizer)]
    return C.TrainerOptions(loss=c_text(roots, text(loss)),
        optimizer=c_text(roots, text(optimizer)), settings=address(roots, list),
        setting_count=length(list), count_from=1)
end
