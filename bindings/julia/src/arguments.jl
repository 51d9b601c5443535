# Turns Julia's values into C's, with errors that name the option.

refuse(name, value, rule) = throw(ArgumentError("manynets: $name is $(brief(value)), but $rule"))
brief(value) = repr(value; context=(:limit => true, :compact => true))
brief(value::Integer) = string(value)

function whole(name, value, ::Type{I}=Int64) where {I}
    value isa Real && isinteger(value) && typemin(I) <= value <= typemax(I) && return I(value)
    refuse(name, value, "must be a whole number $(I <: Signed ? "" : "from 0, ")of at most 64 bits")
end

function within(name, value, most::Int)
    1 <= whole(name, value) <= most || refuse(name, value, "must be from 1 to $most")
    return Int(value)
end

real_number(name, value) = value isa Real ? Float64(value) : refuse(name, value, "must be a number")
flag(name, value) = value isa Bool ? value : refuse(name, value, "must be true or false")

function choice(name, value, names)
    found = findfirst(==(value), names)
    found === nothing && refuse(name, value, "must be $(join(repr.(names), ", ", " or "))")
    return found - 1
end

unknown(name, known) = throw(ArgumentError(
    "manynets: there is no option $name here; there are $(join(known, ", ", " and "))"))

# An `Int`, as a `UInt64` prints in hexadecimal and wraps below 0. Other languages' ids may not fit.
const Id = Union{Int64,UInt64}
friendly(id::UInt64) = id <= typemax(Int64) ? Int64(id) : id
id_list(ids) = UInt64[whole("an id", id, UInt64) for id in vec(collect(ids))]

# What C structs point to. It lives until `with_roots` returns.
const Roots = Vector{Any}

function with_roots(body)
    roots = Roots()
    return GC.@preserve roots body(roots)
end

address(roots::Roots, object::Union{C.Sized,Base.RefValue}) =
    (push!(roots, object); pointer_from_objref(object))
address(roots::Roots, list::Vector) = (push!(roots, list); C.Address(pointer(list)))

function c_text(roots::Roots, text)
    push!(roots, String(text))
    return Base.unsafe_convert(Cstring, roots[end]::String) # refuses a zero byte
end

function c_list(roots::Roots, name, values)
    values isa Union{AbstractVector,Tuple} && all(x -> x isa Real, values) ||
        refuse(name, values, "must be a vector of numbers")
    list = Float64[x for x in values]
    return C.Numbers(list=address(roots, list), count=length(list))
end

# One number for all models, or one for each.
function c_numbers(roots::Roots, name, value)
    value isa Real && return C.Numbers(; value)
    value isa Union{AbstractVector,Tuple} ||
        refuse(name, value, "must be a number, or a vector with one for each model")
    return c_list(roots, name, value)
end
