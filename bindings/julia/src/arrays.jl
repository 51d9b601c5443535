# Arrays to and from `mn_matrix`, whose rows are Julia's columns. No number moves for that.

const Scalar = Union{Float32,Float64}
const Strided{T} = Union{StridedVecOrMat{T},Transpose{T,<:StridedVecOrMat{T}},
    Adjoint{T,<:StridedVecOrMat{T}}}

scalar_type(code) = code == sizeof(Float32) ? Float32 : Float64
type_code(T) = T in (Float32, Float64) ? sizeof(T) :
               refuse("the number type", T, "must be Float32 or Float64")

# Whether the library can use the array where it lies.
in_place(x) = x isa Strided{<:Scalar} && all(>=(0), strides(x))

# What owns the numbers. From Julia 1.11 that is a `Memory`, which keeps them even if the vector that
# they were in grows. 1.11 itself has no public way to it.
function storage(x::Array{T}) where {T}
    owner = Base.cconvert(Ptr{T}, x)
    return @static VERSION >= v"1.12" ? parent(owner) : VERSION >= v"1.11" ? owner.mem : owner
end
storage(x) = parent(x) === x ? x : storage(parent(x))

# What keeps borrowed numbers where they are. Julia 1.10 frees those of a vector that grows, unless
# it has been reshaped: then it refuses to grow.
function pinned(x)
    owner = storage(x)
    return owner isa Vector ? reshape(owner, :, 1) : owner
end

function c_matrix(roots::Roots, x::AbstractMatrix)
    in_place(x) || return c_matrix(roots, floats(Float64, x))
    push!(roots, storage(x))
    return C.Matrix(pointer(x), sizeof(eltype(x)), size(x, 2), size(x, 1), stride(x, 2),
        stride(x, 1))
end

function floats(::Type{T}, x) where {T}
    to_float(value) = real_number("an array's element", coalesce(value, NaN))
    return map!(to_float, Matrix{T}(undef, size(x)), x)
end

function check_size(name, x, wanted, meaning)
    size(x) == wanted && return x
    throw(ArgumentError("manynets: the size of $name is $(size(x)), but must be $wanted: $meaning"))
end

# A new matrix, which `fill` hands to the library.
function filled(fill, ::Type{T}, rows, columns) where {T}
    result = Matrix{T}(undef, rows, columns)
    with_roots(roots -> fill(Ref(c_matrix(roots, result))))
    return result
end

function copied(::Type{T}, m::C.Matrix) where {T}
    data = Ptr{T}(m.data)
    return T[unsafe_load(data, 1 + i * m.row_stride + j * m.column_stride)
             for j in 0:m.columns-1, i in 0:m.rows-1]
end

# An ordinary `Matrix` over the library's own numbers. As in `Mmap`, the finalizer goes on the
# memory, which every view and `reshape` shares. It holds the owner until they are all gone.
function shared(::Type{T}, m::C.Matrix, owner::Handle) where {T}
    m.rows * m.columns == 0 && return Matrix{T}(undef, m.columns, m.rows)
    (m.columns == 1 || m.column_stride == 1) && (m.rows == 1 || m.row_stride == m.columns) ||
        error("manynets: the library's matrix has gaps, which this package does not expect")
    array = unsafe_wrap(Array, Ptr{T}(m.data), (m.columns, m.rows))
    # Counted, since being held by a finalizer does not put off the owner's own.
    @atomic owner.users += 1
    finalizer(_ -> release!(owner), storage(array))
    return array
end
