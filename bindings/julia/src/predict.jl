# Predictions of a fleet or of one model, and classes from logits.

"""
    predict(fleet, data; threads=0, dropout=0, draw=0)

A vector of each model's predictions, outputs × samples. `data` is a `Dataset`, its `series`,
`windows` or `sequences`, or one matrix of inputs for all. With `dropout` the predictions are
random, and `draw` decides how. A model that has `failed` predicts `NaN`.
"""
predict(fleet::Fleet, data::Union{Data,AbstractMatrix}; threads=0, dropout=0, draw=0) =
    predict_fleet(fleet, data, c_predict_options(threads, dropout, draw))

"""
    predict!(fleet, data, states; threads=0, dropout=0, draw=0)
    predict!(model, inputs, state)

As `predict`, but each series goes on from its state, which is then replaced by the last one.
[`initial_state`](@ref) gives the first.
"""
function predict!(fleet::Fleet, data::Union{Data,AbstractMatrix}, states::AbstractMatrix;
    threads=0, dropout=0, draw=0)
    check_states(fleet, states)
    options = c_predict_options(threads, dropout, draw)
    return carrying(states) do roots, matrix
        options.states = address(roots, matrix)
        predict_fleet(fleet, data, options)
    end
end

check_states(fleet::Fleet, states) =
    check_size("the states", states, (fleet.roster.state, length(fleet)), "state × models")

# Through a copy, since the library cannot write to every kind of array.
function carrying(body, states)
    eltype(states) <: AbstractFloat ||
        refuse("the state's element type", eltype(states), "must be a floating-point type")
    carried = Matrix{Float64}(reshape(states, size(states, 1), size(states, 2)))
    try
        return with_roots(roots -> body(roots, Ref(c_matrix(roots, carried))))
    finally # a fit that is interrupted has moved some of them on
        copyto!(states, carried)
    end
end

c_predict_options(threads, dropout, draw) = C.PredictOptions(threads=whole(:threads, threads),
    dropout=real_number(:dropout, dropout), draw=whole(:draw, draw, UInt64))

function predict_fleet(fleet::Fleet{T}, inputs::AbstractMatrix, options) where {T}
    isempty(fleet) && return Matrix{T}[]
    data = Dataset{T}(inputs; models=length(fleet), borrow=in_place(inputs) && eltype(inputs) == T)
    return consume(_ -> predict_fleet(fleet, data, options), data.handle)
end

function predict_fleet(fleet::Fleet{T}, data::Data, options) where {T}
    predictions = watched() do callbacks
        with_roots() do roots
            options.callbacks = address(roots, callbacks)
            Handle(mn_fleet_predict, handle(fleet), c_data(T, data)..., options)
        end
    end
    return consume(predictions::Handle) do made
        matrices = Vector{C.Matrix}(undef, length(fleet))
        mn_predictions_get(made, 0, length(fleet), matrices)
        Matrix{T}[copied(T, matrix) for matrix in matrices]
    end
end

"""
    predict(model, inputs)

A column of outputs for each column of inputs; a vector is one sample, and gives a vector. A
recurrent net takes the columns as one series, from zero state.
"""
predict(model::Model, inputs::AbstractVecOrMat) = predict_model(model, inputs, C_NULL)
(model::Model)(inputs) = predict(model, inputs)

predict(::Union{Fleet,Model}, other; options...) =
    refuse_table("the data", other, "must be a matrix of features × samples")

function predict!(model::Model, inputs::AbstractVecOrMat, state::AbstractVector)
    check_size("the state", state, (model.roster.state,), "see initial_state")
    return carrying((_, matrix) -> predict_model(model, inputs, matrix), state)
end

predict_model(model::Model, inputs::AbstractVector, state) =
    vec(predict_model(model, reshape(inputs, length(inputs), 1), state))

predict_model(model::Model{T}, inputs::AbstractMatrix, state) where {T} =
    filled(T, model.outputs, size(inputs, 2)) do into
        with_roots() do roots
            x = Ref(c_matrix(roots, inputs))
            watched() do callbacks
                mn_model_predict_with(handle(model), c_position(model), x, state, into, callbacks)
            end
        end
    end

"""
    initial_state(fleet)
    initial_state(model)

Zero recurrent state for [`predict!`](@ref): a column for each model, or a vector.
"""
initial_state(fleet::Fleet{T}) where {T} = zeros(T, fleet.roster.state, length(fleet))
initial_state(model::Model{T}) where {T} = zeros(T, model.roster.state)

const ClassLoss = Union{SoftmaxCrossEntropy,BinaryCrossEntropy}

function from_logits(call, logits::AbstractMatrix, loss::ClassLoss, rows)
    return filled(eltype(logits) == Float32 ? Float32 : Float64, rows, size(logits, 2)) do into
        with_roots(roots -> call(text(loss), Ref(c_matrix(roots, logits)), into))
    end
end

"""
    class_probabilities(logits, loss)

The softmax or the sigmoids that `loss` trained, for a matrix with a column for each sample.
"""
class_probabilities(logits::AbstractMatrix, loss::ClassLoss) =
    from_logits(mn_class_probabilities, logits, loss, size(logits, 1))

"""
    class_labels(logits, loss)

The likeliest labels: a vector of classes from 1, or for `BinaryCrossEntropy` a matrix of `Bool`.
A label is `missing` where a logit is `NaN`.
"""
class_labels(logits::AbstractMatrix, loss::SoftmaxCrossEntropy) =
    map(x -> isnan(x) ? missing : Int(x) + 1, vec(from_logits(mn_class_labels, logits, loss, 1)))

class_labels(logits::AbstractMatrix, loss::BinaryCrossEntropy) =
    map(x -> isnan(x) ? missing : x != 0,
        from_logits(mn_class_labels, logits, loss, size(logits, 1)))

Base.broadcastable(loss::Loss) = Ref(loss)
