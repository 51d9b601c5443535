# manynets.h in Julia. `FitOptions` is `mn_fit_options`; the tests compare all of it with C.
module C

const INTERFACE_VERSION = 6

# The names of each enumeration, in the order of its values from 0.
const ERRORS = (:ok, :usage_error, :file_error, :busy, :out_of_memory, :other_error, :stopped)
const KINDS = (:rows, :series, :windows, :sequences)
const TARGETS = (:last, :every)
const STATUSES = (:untrained, :finished, :converged, :stopped_early, :interrupted, :diverged,
    :bad_data, :no_data, :load_failed, :running, :failed_check)
const OPTION_KINDS = (:group, :count, :flag, :choice, :number, :per_model, :list, :layers, :split)
const CONTINUE, STOP, FAIL = Cint(0), Cint(1), Cint(2)

const Address = Ptr{Cvoid}

@kwdef struct Matrix
    data::Address = C_NULL
    type::Int64 = 0
    rows::Int64 = 0
    columns::Int64 = 0
    row_stride::Int64 = 0
    column_stride::Int64 = 0
end

@kwdef struct Numbers
    value::Float64 = 0
    list::Address = C_NULL
    count::Int64 = 0
end

@kwdef struct Names
    inputs::Address = C_NULL
    input_count::Int64 = 0
    targets::Address = C_NULL
    target_count::Int64 = 0
end

struct Tensor
    name::Cstring
    layer::Int64
    offset::Int64
    rows::Int64
    columns::Int64
end

struct Outcome
    id::UInt64
    status::Int64
    epochs::Int64
    steps::Int64
    best_epoch::Int64
    loss::Float64
    validation_loss::Float64
    best_loss::Float64
    reason::Cstring
end

struct Option
    group::Cstring
    name::Cstring
    kind::Int64
    preset::Numbers
    optional::Int64
    least::Float64
    most::Float64
    choices::Cstring
    help::Cstring
end

struct Setting
    name::Cstring
    numbers::Numbers
end

# A struct that starts with its size. It is mutable, and so has an address.
abstract type Sized end
Base.cconvert(::Type{Ptr{S}}, record::S) where {S<:Sized} = record
Base.unsafe_convert(::Type{Ptr{S}}, record::S) where {S<:Sized} =
    Ptr{S}(pointer_from_objref(record))

@kwdef mutable struct FleetOptions <: Sized
    size::Int64 = sizeof(FleetOptions)
    type::Int64 = 4
    seed::UInt64 = 0
    first_id::UInt64 = 0
end

@kwdef mutable struct FleetInfo <: Sized
    size::Int64 = sizeof(FleetInfo)
    net::Cstring = C_NULL
    inputs::Int64 = 0
    outputs::Int64 = 0
    state::Int64 = 0
    parameters::Matrix = Matrix()
    tensors::Ptr{Tensor} = C_NULL
    tensor_count::Int64 = 0
    layers::Address = C_NULL
    layer_count::Int64 = 0
end

@kwdef mutable struct Table <: Sized
    size::Int64 = sizeof(Table)
    inputs::Matrix = Matrix()
    targets::Matrix = Matrix()
    weights::Numbers = Numbers()
    lengths::Numbers = Numbers()
    borrow::Int64 = 0
end

@kwdef mutable struct View <: Sized
    size::Int64 = sizeof(View)
    kind::Int64 = 0
    truncation::Int64 = 1
    length::Int64 = 0
    stride::Int64 = 1
    targets::Int64 = 0
end

@kwdef mutable struct PredictOptions <: Sized
    size::Int64 = sizeof(PredictOptions)
    threads::Int64 = 0
    dropout::Float64 = 0
    draw::UInt64 = 0
    states::Address = C_NULL
    memory_mb::Int64 = 256
    callbacks::Address = C_NULL
end

@kwdef mutable struct ReportInfo <: Sized
    size::Int64 = sizeof(ReportInfo)
    outcomes::Ptr{Outcome} = C_NULL
    count::Int64 = 0
    seconds::Float64 = 0
    samples::Int64 = 0
    layout::Int64 = 0
    threads::Int64 = 0
    threads_per_model::Int64 = 0
    sharing::Int64 = 0
    lanes::Int64 = 0
    reason::Cstring = C_NULL
    trained::Int64 = 0
    kept::Int64 = 0
    repaired::Int64 = 0
    failed::Int64 = 0
    interrupted::Int64 = 0
    unchecked::Int64 = 0
    warning::Cstring = C_NULL
    precision::Int64 = 0
end

@kwdef mutable struct Callbacks <: Sized
    size::Int64 = sizeof(Callbacks)
    context::Address = C_NULL
    poll::Address = C_NULL
    on_epoch::Address = C_NULL
    load::Address = C_NULL
    take::Address = C_NULL
    concurrent_load::Int64 = 0
end

@kwdef mutable struct TrainerOptions <: Sized
    size::Int64 = sizeof(TrainerOptions)
    loss::Cstring = C_NULL      # always given
    optimizer::Cstring = C_NULL # likewise
    settings::Address = C_NULL
    setting_count::Int64 = 0
    count_from::Int64 = 0
    is_part::Int64 = 0
end

@kwdef mutable struct FitOptions <: Sized
    size::Int64 = sizeof(FitOptions)
    epochs::Int64 = 1
    batch_size::Int64 = 32
    shuffle::Int64 = 1
    threads::Int64 = 0
    layout::Int64 = 0
    progress::Int64 = 0
    standardize::Int64 = 3
    split::Int64 = 0
    split_amount::Float64 = 0
    patience::Int64 = 0
    tolerance::Address = C_NULL
    epoch_limit::Int64 = 0
    history::Int64 = 0
    threads_per_model::Int64 = 0
    sharing::Int64 = 0
    average_every::Int64 = 0
    settings::Address = C_NULL
    setting_count::Int64 = 0
    states::Address = C_NULL
    validation::UInt64 = 0
end

@kwdef mutable struct StreamOptions <: Sized
    size::Int64 = sizeof(StreamOptions)
    fleet::Address = C_NULL
    trainer::Address = C_NULL
    chunk_size::Int64 = 0
    keep_state::Int64 = 0
    notes::Address = C_NULL
    note_count::Int64 = 0
    memory_mb::Int64 = 1024
    shard_index::Int64 = 0
    shard_count::Int64 = 1
    loaders::Int64 = 0
    record_data::Int64 = 1
    input_mask::Address = C_NULL
    start_from::UInt64 = 0
    names::Address = C_NULL
end

@kwdef mutable struct StreamNeedsInfo <: Sized
    size::Int64 = sizeof(StreamNeedsInfo)
    memory_bytes::Int64 = 0
    disk_bytes::Int64 = 0
    chunk_size::Int64 = 0
    models_at_once::Int64 = 0
end

@kwdef mutable struct StoreInfo <: Sized
    size::Int64 = sizeof(StoreInfo)
    net::Cstring = C_NULL
    type::Int64 = 0
    models::Int64 = 0
    written::Int64 = 0
end

@kwdef mutable struct SolveOptions <: Sized
    size::Int64 = sizeof(SolveOptions)
    settings::Address = C_NULL
    setting_count::Int64 = 0
    starts::Address = C_NULL
    start_from::UInt64 = 0
    seed::UInt64 = 0
end

@kwdef mutable struct SolutionOptions <: Sized
    size::Int64 = sizeof(SolutionOptions)
    position::Int64 = 0
    regime::Int64 = 0
    time::Float64 = 0
    extrapolate::Int64 = 0
    draw::UInt64 = 0
    step::Float64 = 0
    threads::Int64 = 0
end

# The arguments of each function that the package calls for a status, without its `mn_`.
const SIGNATURES = let Handle = UInt64, Made = Ptr{UInt64}, Ids = Ptr{UInt64}, M = Ptr{Matrix},
    Samples = (Handle, Ptr{View}), Fit = (Ptr{View}, Ptr{FitOptions}, Ptr{Callbacks})

    (fleet_create=(Cstring, Int64, Ptr{FleetOptions}, Made),
        fleet_describe=(Handle, Ptr{FleetInfo}),
        fleet_models=(Handle, Int64, Int64, Ids, Ids, Ptr{UInt8}),
        fleet_failed=(Handle, Int64, Int64, Ptr{UInt8}),
        fleet_find=(Handle, UInt64, Ptr{Int64}),
        fleet_scaling=(Handle, M),
        fleet_name_columns=(Handle, Ptr{Names}),
        fleet_names=(Handle, Ptr{Names}),
        fleet_remark=(Handle, Ptr{Cstring}),
        fleet_select=(Handle, Ptr{Int64}, Int64, Made),
        fleet_append=(Handle, Handle, Made),
        fleet_replicate=(Handle, Int64, Int64, UInt64, Made),
        fleet_mask_inputs=(Handle, M),
        fleet_input_mask=(Handle, M),
        fleet_save=(Handle, Cstring),
        fleet_load=(Cstring, Ids, Made),
        fleet_predict=(Handle, Samples..., Ptr{PredictOptions}, Made),
        model_copy=(Handle, Int64, Handle, Int64),
        model_fold=(Handle, Int64, M),
        model_export=(Handle, Int64, Cstring),
        model_import=(Cstring, Cstring, Ptr{FleetOptions}, Made),
        model_predict_with=(Handle, Int64, M, M, M, Ptr{Callbacks}),
        model_derivative=(Handle, Int64, M, Int64, Int64, M),
        dataset_create=(Int64, Made),
        dataset_add=(Handle, Ptr{Table}),
        dataset_repeat=(Handle, Int64, Int64),
        predictions_get=(Handle, Int64, Int64, M),
        class_probabilities=(Cstring, M, M),
        class_labels=(Cstring, M, M),
        report_describe=(Handle, Ptr{ReportInfo}),
        report_history=(Handle, Int64, M),
        trainer_create=(Handle, Ptr{TrainerOptions}, Made),
        trainer_set=(Handle, Ptr{Setting}, Int64),
        trainer_fit=(Handle, Handle, Fit..., Made),
        trainer_outcomes=(Handle, Made),
        trainer_reset=(Handle, Ptr{Int64}),
        trainer_measure=(Handle, Samples..., Int64, Ptr{Callbacks}, M, M),
        trainer_update=(Handle, Int64),
        trainer_moments=(Handle, Int64, M),
        trainer_save=(Handle, Cstring),
        trainer_load_with=(Handle, Cstring, Int64),
        problem_create=(Cstring, Made),
        fleet_polish=(Handle, Handle, Ptr{Setting}, Int64, Ptr{Callbacks}, Made),
        solve=(Handle, Ptr{SolveOptions}, Ptr{Callbacks}, Made),
        solution_at=(Handle, Handle, M, Ptr{SolutionOptions}, M),
        solution_simulate=(Handle, Handle, M, Ptr{Numbers}, Ptr{SolutionOptions}, Ptr{Callbacks}, M),
        solution_stationary=(Handle, Handle, Ptr{SolutionOptions}, Ptr{Callbacks}, M, Ptr{Int64}),
        stream_create=(Cstring, Int64, Ptr{StreamOptions}, Made),
        stream_needs=(Handle, Fit..., Ptr{StreamNeedsInfo}),
        stream_fit=(Handle, Cstring, Fit..., Made),
        stream_retrain=(Handle, Cstring, Ids, Int64, Fit..., Made),
        stream_changed=(Handle, Cstring, Int64, Ptr{Callbacks}, Made),
        store_open=(Cstring, Made),
        store_describe=(Handle, Ptr{StoreInfo}),
        store_names=(Handle, Ptr{Names}),
        store_load=(Handle, Ids, Int64, Made),
        store_outcomes=(Handle, Ids, Made),
        store_predict=(Handle, Ptr{View}, Ptr{PredictOptions}, Ptr{Callbacks}),
        store_restore_with=(Handle, Handle, Int64))
end

end
