# The points at which an equation is asked to hold.

struct Points{kind}
    count::Int
    numbers::Any # a grid's matrix, a simplex's size, a formula, or a pair for each coordinate
    Points{kind}(; count, numbers) where {kind} =
        new(within("the number of points", count, 2^24), numbers)
end

"""
    Grid(points)

The same points for every model and step, one in each column. A vector is one point.
"""
const Grid = Points{:Grid}

"""
    Box(count, sides)

Fresh uniform points for each model and step, such as `Box(64, [(0, 1), (-1, 1)])`. Equal ends fix a
coordinate. An end may be a vector with a number for each model.
"""
const Box = Points{:Box}

"""
    Sobol(count, sides)

As [`Box`](@ref), but spread evenly, best if `count` is a power of 2. Up to 101 coordinates.
"""
const Sobol = Points{:Sobol}

"""
    ManyNets.Normal(count, spreads)

Fresh normal points, with a `(mean, deviation)` for each coordinate, such as `fill((0, 1), 50)`.
"""
const Normal = Points{:Normal}

"""
    Simplex(count, size)

Fresh uniform points whose `size` coordinates are shares that sum to 1.
"""
const Simplex = Points{:Simplex}

"""
    Drawn(count, draw)

Fresh points from your own formula `draw(r, c)`, which gives one point's coordinates from the
constants `c`. It takes its random numbers as `rand(r)`, `randn(r)`, `rand(r, n)` or `randn(r, n)`.
"""
const Drawn = Points{:Drawn}

function Grid(points)
    points isa AbstractVecOrMat ||
        refuse("the grid", points, "must be a matrix with a column for each point")
    return Grid(count=size(points, 2), numbers=floats(Float64, points[:, :]))
end

function (kind::Union{Type{Box},Type{Sobol},Type{Normal}})(count, @nospecialize(pairs))
    meaning = kind == Normal ? "(mean, deviation)" : "(low, high)"
    pairs isa Union{AbstractVector,Tuple} && !isempty(pairs) &&
        all(pair -> shape(pair) == (2,), pairs) || refuse("the sampler's second argument", pairs,
        "must be a vector with $meaning for each coordinate, such as [(0, 1)]")
    numbers = Traced[per_model("a number in $meaning", x) for pair in pairs for x in pair]
    return kind(; count, numbers)
end

Simplex(count, size) = Simplex(; count, numbers=within("the simplex's size", size, MOST_INDICES))
Drawn(count, @nospecialize(draw)) = Drawn(; count, numbers=Formula("draw", draw))

mutable struct Draws
    taken::Int
end

for (f, name) in (:rand => "uniform", :randn => "normal")
    @eval Base.$f(r::Draws) = leaf($name, r.taken += 1)
    @eval Base.$f(r::Draws, count::Integer) = Traced[$f(r) for _ in 1:count]
end

# Gives the number of coordinates.
function points!(tape::Tape, prefix::String, points::Points{kind}, @nospecialize(c)) where {kind}
    list!(tape, prefix * "points", [lowercase(string(kind)), string(points.count)])
    own, key = points.numbers, prefix * "numbers"
    own isa Int && return own
    own isa Matrix{Float64} && (list!(tape, key, map(spelled, vec(own))); return size(own, 1))
    own isa Vector{Traced} && (list!(tape, key, own); return length(own) ÷ 2)
    point = numbers(own, call(own, "rc", Dict{Char,Any}('r' => Draws(0), 'c' => c)))
    list!(tape, key, point)
    return length(point)
end
