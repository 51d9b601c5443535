# The C++ compiler checks each claim that src/header.jl makes about manynets.h.
const C = ManyNets.C

c_name(S) = "mn" * replace(string(nameof(S)), r"[A-Z]" => letter -> "_" * lowercase(letter))

const C_TYPES = Dict(Int64 => "int64_t", UInt64 => "uint64_t", UInt8 => "uint8_t",
    Float64 => "double", Cstring => "char*")
c_type(T) = get(() -> c_name(T), C_TYPES, T)
c_type(::Type{Ptr{T}}) where {T} = c_type(T) * "*"

function struct_claims(S)
    name = c_name(S)
    claims = ["sizeof($name) == $(sizeof(S))"]
    for (i, field) in enumerate(fieldnames(S))
        T, declared = fieldtype(S, i), "decltype($name::$field)"
        push!(claims, "offsetof($name, $field) == $(fieldoffset(S, i))",
            T == C.Address ? "std::is_pointer_v<$declared>" : "same<$declared, $(c_type(T))>")
    end
    return claims
end

default_claims(path, value::Real) = ["$path == $value"]
default_claims(path, value::Union{Ptr,Cstring}) = ["($path == nullptr) == $(value == C_NULL)"]
default_claims(path, record) =
    [claim for field in fieldnames(typeof(record)) if !(field in (:loss, :optimizer))
     for claim in default_claims("$path.$field", getfield(record, field))]

function complaints(claims)
    source = """
        #include <manynets.h>
        #include <cstddef>
        #include <type_traits>
        template <class T> struct Plain { using type = T; };
        template <class T> struct Plain<const T*> { using type = T*; };
        template <> struct Plain<const char**> { using type = char**; };
        template <class R, class... A> struct Plain<R(A...)> {
          using type = R(typename Plain<A>::type...);
        };
        template <class A, class B>
        constexpr bool same = std::is_same_v<typename Plain<A>::type, B>;
        $(join("static_assert($claim);\n" for claim in claims))"""
    errors = IOBuffer()
    compiler = `g++ -std=c++20 -fsyntax-only -I$ROOT/src/c/include -x c++ -`
    success(pipeline(compiler; stdin=IOBuffer(source), stderr=errors))
    return String(take!(errors))
end

structs = [S for S in getglobal.(Ref(C), names(C; all=true))
           if S isa DataType && isstructtype(S) && parentmodule(S) == C && !(S <: Function)]
@test length(structs) == 21
@test complaints(reduce(vcat, struct_claims.(structs))) == ""

initial(S) = "($(c_name(S)) $(uppercase(c_name(S)))_INIT)"
@test complaints([claim for S in structs if S <: C.Sized
                for claim in default_claims(initial(S), S())]) == ""

@test complaints(["same<decltype(mn_$name), mn_status($(join(c_type.(types), ", ")))>"
                for (name, types) in pairs(C.SIGNATURES)]) == ""

enumerations = [C.ERRORS, C.KINDS, C.TARGETS, C.STATUSES, "option_" .* string.(C.OPTION_KINDS)]
@test complaints([
    ["MN_$(uppercase(string(name))) == $(i - 1)" for names in enumerations
     for (i, name) in enumerate(names)]
    ["MN_$name == $(getglobal(C, name))" for name in (:CONTINUE, :STOP, :FAIL)]
    "MN_FLOAT == $(sizeof(Float32)) && MN_DOUBLE == $(sizeof(Float64))"
    "MN_INTERFACE_VERSION >= $(C.INTERFACE_VERSION)"]) == ""

@test occursin("static assertion failed", complaints(["same<decltype(mn_view::kind), double>"]))
