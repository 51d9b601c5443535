# The library's table of options, and a value for one of them as the library takes it.

struct Option
    group::Symbol
    name::Symbol
    kind::Symbol
    choices::Vector{Symbol}
    row::C.Option
end

const TABLE, TABLE_LOCK = Option[], ReentrantLock()

# In the table's order. It is read on first use, as the library is opened.
options_of(groups::Symbol...) = lock(TABLE_LOCK) do
    isempty(TABLE) && append!(TABLE, read_table())
    filter(option -> option.group in groups, TABLE)
end

function read_table()
    at(i) = ccall(symbol(:mn_option_at), Ptr{C.Option}, (Int64,), i)
    rows = Iterators.takewhile(!=(C_NULL), Iterators.map(at, Iterators.countfrom(0)))
    return map(unsafe_load.(rows)) do row
        Option(Symbol(unsafe_string(row.group)), Symbol(unsafe_string(row.name)),
            C.OPTION_KINDS[row.kind+1], Symbol.(split(unsafe_string(row.choices))), row)
    end
end

# `others` are names that the caller has dealt with itself.
function option_named(name, known::Vector{Option}, others...)
    found = findfirst(option -> option.name == name, known)
    found === nothing && unknown(name, push!([option.name for option in known], others...))
    return known[found]
end

function default(option::Option)
    (; value, list, count) = option.row.preset
    option.row.optional != 0 && return nothing
    list == C_NULL || return [unsafe_load(Ptr{Float64}(list), i) for i in 1:count]
    option.kind == :choice && return option.choices[Int(value)+1]
    return option.kind == :flag ? value != 0 : isinteger(value) ? Int(value) : value
end

"""
    ManyNets.option_help(groups...)

The options of `:fit`, `:trainer`, `:schedule`, `:polish` or `:solve`, each with its default and its
meaning.
"""
option_help(groups::Symbol...) = Text(join(map(options_of(groups...)) do option
    takes = option.kind == :per_model ? "; may be one for each model" :
            option.kind == :choice ? "; $(join(repr.(option.choices), ", ", " or "))" : ""
    "$(option.name)=$(repr(default(option)))\n    $(unsafe_string(option.row.help))$takes\n"
end))

function c_value(roots::Roots, option::Option, @nospecialize(value))
    (; name, kind) = option
    value === nothing && option.row.optional != 0 && return option.row.preset
    kind == :per_model && return c_numbers(roots, name, value)
    kind == :split && return c_list(roots, name, c_split(value, option.choices))
    kind in (:list, :layers) && return c_list(roots, name, value isa Real ? (value,) : value)
    return C.Numbers(value=kind == :count ? whole(name, value) :
                           kind == :flag ? flag(name, value) :
                           kind == :choice ? choice(name, value, option.choices) :
                           real_number(name, value))
end

function c_split(split, kinds)
    kind, amount = split isa Pair ? split : (split, nothing)
    sound = kind in (:none, :bootstrap) ? amount === nothing : kind in kinds && amount isa Real
    sound || refuse(:split, split,
        "must be :last => fraction, :last_samples => count, :folds => count, :bootstrap or :none")
    kind in (:last_samples, :folds) && whole("the count in split", amount)
    return choice(:split, kind, kinds), something(amount, 0)
end

c_setting(roots::Roots, option::Option, value) =
    C.Setting(c_text(roots, option.name), c_value(roots, option, value))

c_settings(roots::Roots, @nospecialize(given), known::Vector{Option}, others...) =
    C.Setting[c_setting(roots, option_named(name, known, others...), value)
              for (name, value) in given]

# For `polish!` and `solve`, which choose an optional setting themselves unless they are given one.
function c_chosen_settings(roots::Roots, given::Entries, group::Symbol, others...)
    known = options_of(group)
    is_set((name, value)) = value !== nothing || option_named(name, known, others...).row.optional == 0
    return c_settings(roots, filter(is_set, given), known, others...)
end

function c_fit_options(roots::Roots, @nospecialize(given), callbacks...)
    settings = c_settings(roots, given, options_of(:fit), callbacks...)
    return C.FitOptions(settings=address(roots, settings), setting_count=length(settings))
end
