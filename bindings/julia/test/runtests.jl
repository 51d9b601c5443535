# Needs a checkout of manynets around it, g++ and Eigen. The arguments may name files to run.
using ManyNets, Random, Test
import Serialization

const ROOT = normpath(@__DIR__, "..", "..", "..")
const SCRATCH = mktempdir()

scratch(name) = joinpath(mktempdir(SCRATCH), name)
bits(x) = reinterpret(UInt8, vec(collect(x)))
same_weights(a, b) = bits(parameters(a)) == bits(parameters(b))
julia(arguments::Cmd) =
    `$(Base.julia_cmd()) --startup-file=no --project=$(Base.active_project()) $arguments`

# The message of the `ArgumentError` that an expression throws must hold this text.
macro refused(text, expression)
    message = :(try
        $expression
        "nothing was thrown"
    catch error
        error isa ArgumentError ? error.msg : rethrow()
    end)
    return esc(Expr(:macrocall, Symbol("@test"), __source__, :(occursin($text, $message))))
end

# The expression must warn once, with this text. It gives its value.
macro warns(text, expression)
    return esc(Expr(:macrocall, Symbol("@test_logs"), __source__, :((:warn, $text)), expression))
end

# A model's table: two inputs, and a target that depends on them.
function table(id, samples=40)
    x = randn(Xoshiro(id), Float32, 2, samples)
    return x, x[1, :] .- 2 .* x[2, :]
end
tables(ids) = Dataset(first.(table.(ids)), last.(table.(ids)))

const MLP = Sequential(2, Dense(4, :tanh), Dense(1))
new_trainer(models=3; options...) =
    Trainer(Fleet(MLP, models), Mse(), Adam(learning_rate=0.01); options...)

const FILES = ["header", "library", "short", "options", "fleets", "data", "mathematics", "training",
    "callbacks", "defaults", "files", "streams", "copies", "lifetimes", "show", "formulas",
    "equations", "control", "interrupt", "programs"]

@testset verbose = true "ManyNets" begin
    @testset "$file" for file in (isempty(ARGS) ? FILES : ARGS)
        include("$file.jl")
    end
end
