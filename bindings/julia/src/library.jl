# Finds libmanynets, calls it, and owns its handles.

const LIBRARY = Threads.Atomic{UInt}(0)

# Opened on first use, so that the package loads and precompiles without it.
function library()
    LIBRARY[] == 0 && (LIBRARY[] = UInt(open_library()))
    return C.Address(LIBRARY[])
end

function open_library()
    name = "libmanynets.$(Libdl.dlext)"
    named = get(ENV, "MANYNETS_LIBRARY", "")
    built = normpath(@__DIR__, "..", "..", "..", "build", "library", name)
    path, advice = if !isempty(named)
        named, "MANYNETS_LIBRARY names it, and must be the path of the file $name."
    elseif isfile(built)
        built, "Build it again with `./run library`."
    else
        name, "It is not at $built, or on the system's search path. Run `./run library` in a \
               checkout of manynets, and set MANYNETS_LIBRARY to the path of the $name it builds."
    end
    opened, version = try
        handle = Libdl.dlopen(path)
        handle, ccall(Libdl.dlsym(handle, :mn_interface_version), Cint, ())
    catch cause
        cause isa ErrorException || rethrow()
        error("manynets: cannot use $path. $advice\n$(cause.msg)")
    end
    version >= C.INTERFACE_VERSION ||
        error("manynets: $path has interface version $version, but this package needs \
               $(C.INTERFACE_VERSION). Build it again with `./run library`.")
    return opened
end

symbol(name) = Libdl.dlsym(library(), name)
text_from(name) = unsafe_string(ccall(symbol(name), Cstring, ()))

"""
    ManyNets.library_info()

The `path` and `version` of libmanynets, and the `instruction_set` that it uses on this CPU.
"""
library_info() = (path=Libdl.dlpath(library()), version=VersionNumber(text_from(:mn_version)),
    instruction_set=text_from(:mn_instruction_set))

"A file that cannot be read or written. `msg` names the file and the cause."
struct FileError <: Exception
    msg::String
end
Base.showerror(io::IO, error::FileError) = print(io, "FileError: ", error.msg)

# The library calls a sample a row, where Julia has a column.
const TRANSPOSED = Dict("row" => "column", "column" => "row")
transposed(text) = replace(text, r"\b(row|column)(?=s?\b)" => word -> TRANSPOSED[word])

# Its few phrases with a position from 0, or in C++.
function reworded(message)
    # Other messages may hold the user's own words, such as a path.
    startswith(message, r"manynets: (Split::)?[^:\"]* is [^\"]*, but ") || return message
    next(digits) = string(parse(Int128, digits) + 1)
    return replace(transposed(message), r"(?<=\bof table )\d+" => next,
        r"(?<=\w\[)\d+(?=\] is)" => next, "layer 0 is frozen" => "layer 1 is frozen",
        "Split::last(0.2)" => ":last => 0.2", r"Split::\w+'s?" => "the split's",
        "Layout::Samples" => "layout=:samples", "Standardize::Inputs" => ":inputs",
        "TrainerOptions." => "", r"(?<=output's number is )\d+" => next,
        r"(?<=outputs are numbered from )0 to \d+" => span -> "1 to $(next(span[6:end]))")
end

function throw_error(status)
    message = text_from(:mn_last_error)
    kind = get(C.ERRORS, status + 1, :other_error)
    kind == :usage_error && throw(ArgumentError(reworded(message)))
    kind == :file_error && throw(FileError(message))
    kind == :busy && throw(ConcurrencyViolationError(message))
    kind == :out_of_memory && throw(OutOfMemoryError())
    error(message)
end

# A call during which Julia's other threads can collect garbage. Before 1.12 `@ccall` has no option
# for that, and nothing may allocate between entering that state and leaving it.
function gc_safe_call(names, types)
    typed = [:($name::$type) for (name, type) in zip(names, types)]
    call = :($(Expr(:$, :address))($(typed...))::Cint)
    VERSION >= v"1.12" && return :(@ccall gc_safe = true $call)
    held = Symbol.(:held_, names)
    return quote
        $((:($h = Base.cconvert($T, $x)) for (h, T, x) in zip(held, types, names))...)
        GC.@preserve $(held...) begin
            $((:($x = Base.unsafe_convert($T, $h)::$T) for (h, T, x) in zip(held, types, names))...)
            state = @ccall jl_gc_safe_enter()::Int8
            status = @ccall $call
            @ccall jl_gc_safe_leave(state::Int8)::Cvoid
        end
        status
    end
end

for (name, types) in pairs(C.SIGNATURES)
    name = Symbol(:mn_, name)
    arguments = [Symbol(:argument, i) for i in eachindex(types)]
    @eval function $name($(arguments...))
        address = symbol($(QuoteNode(name)))::C.Address
        status = $(gc_safe_call(arguments, types))
        status == 0 || throw_error(status)
        return nothing
    end
end

mutable struct Handle
    const number::UInt64
    bytes::Int # the memory behind it, roughly
    @atomic users::Int # itself, and the arrays over its numbers
    const borrowed::Vector{Any}
end

# Calls a function whose last argument takes a new handle.
function Handle(create::Function, arguments...)
    made = Ref{UInt64}(0)
    create(arguments..., made)
    return finalizer(release!, Handle(made[], 0, 1, []))
end

# The handle stays an argument of the `ccall`, so it cannot be finalized before that returns.
Base.cconvert(::Type{UInt64}, handle::Handle) = handle
Base.unsafe_convert(::Type{UInt64}, handle::Handle) = handle.number

# What holds a handle. It is mutable, so that a copy of several objects can tell what they share.
abstract type Owner end

# Ctrl-C in a script runs the finalizers in the middle of a call, while threads use the objects.
const EXITING = Ref(false)
__init__() = atexit(() -> EXITING[] = true)

function release!(handle::Handle)
    (@atomic handle.users -= 1) == 0 && !EXITING[] || return
    ccall(symbol(:mn_free), Cint, (UInt64,), handle.number)
    Threads.atomic_sub!(HELD_BYTES, handle.bytes)
    return
end

# Frees a report or predictions as soon as they are copied.
function consume(read, handle::Handle)
    try
        return read(handle)
    finally
        release!(handle) # its finalizer then counts past 0, and does nothing
    end
end

# The garbage collector does not see the library's memory, so a loop that makes fleets would fill
# the machine. Collect whenever that memory has doubled.
const SLACK_BYTES = 256 << 20
const HELD_BYTES = Threads.Atomic{Int}(0)
const COLLECT_AT = Threads.Atomic{Int}(SLACK_BYTES)

function account!(handle::Handle, bytes)
    handle.bytes += bytes
    before = Threads.atomic_add!(HELD_BYTES, bytes)
    Threads.atomic_min!(COLLECT_AT, 2before + SLACK_BYTES)
    if before + bytes > COLLECT_AT[]
        GC.gc()
        COLLECT_AT[] = 2HELD_BYTES[] + SLACK_BYTES
    end
    return handle
end
