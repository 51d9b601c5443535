"""
Trains thousands of small neural networks at once, and solves HJB equations with them, through
libmanynets. `docs/julia.md` is the manual.
A column is a sample or a model, and everything counts from 1.
"""
module ManyNets

import Libdl, LinearAlgebra, Serialization
using LinearAlgebra: Adjoint, Transpose, UniformScaling, dot

# objectives.jl exports the losses and the optimizers.
export Sequential, Dense, Rnn, Gru, Lstm, LayerNorm, Residual, Embedding, Periodic
export Fleet, parameters, tensor, replicate, mask_inputs!, input_mask, name_columns!, column_names
export Dataset, repeat!, series, windows, sequences
export predict, predict!, initial_state, class_probabilities, class_labels
export Trainer, fit!, evaluate, configure!, reset!, outcomes, backward!, update!
export save_checkpoint, load_checkpoint!, export_model, import_model
export Stream, Store, retrain!, restore!
export loss, stop_gradient, d, derivative, Equations, term, diffusion, generator, polish!
export Grid, Box, Sobol, Simplex, Drawn
export Hjb, Range, LogRange, solve, Solved, value, policy, simulate, stationary

# Rarely needed, or too common a word to put into the user's namespace. Julia 1.10 has no `public`.
VERSION >= v"1.11" && eval(Expr(:public, :save, :load, :find, :tensors, :scaling,
    :folded_parameters, :moments, :needs, :changed, :written, :library_info, :Model, :Outcome,
    :Report, :StreamReport, :FileError, :option_help, :Normal, :sigmoid, :softplus, :erf, :Solution,
    :columns, :plot))

include("header.jl")
include("library.jl")
include("arguments.jl")
include("arrays.jl")
include("nets.jl")
include("tracing.jl")
include("formulas.jl")
include("options.jl")
include("objectives.jl")
include("fleets.jl")
include("data.jl")
include("predict.jl")
include("reports.jl")
include("callbacks.jl")
include("points.jl")
include("equations.jl")
include("trainers.jl")
include("hjb.jl")
include("solved.jl")
include("solutions.jl")
include("files.jl")
include("streams.jl")
include("stores.jl")
include("names.jl")
include("copies.jl")
include("show.jl")
include("notebooks.jl")
get(ENV, "MANYNETS_PRECOMPILE", "1") == "0" || include("precompile.jl")

end
