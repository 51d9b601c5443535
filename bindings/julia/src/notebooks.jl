# A picture and a table of solved models, for a notebook.

const COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#8c6d31", "#666666")
const DASHES = ("none", "6 3", "2 2", "8 3 2 3")
const MOST_ROWS = 20

escaped(x) = replace(string(x), '&' => "&amp;", '<' => "&lt;", '>' => "&gt;", '"' => "&quot;")

struct Plot
    svg::String
end

Base.show(io::IO, ::MIME"image/svg+xml", plot::Plot) = print(io, plot.svg)
Base.show(io::IO, ::Plot) = print(io, "Plot, which ManyNets.save(\"plot.svg\", plot) writes to a file")
save(path::AbstractString, plot::Plot) = (write(path, plot.svg); nothing)

# For each regime, what the solution gives along the state's range, or that of its first entry.
function curves(s::Solution, state::Symbol, others::Entries)
    (; states, regimes) = s.source
    ends = reshape(listed(s.source, "ends"), 2, width(states), :)[:, :, s.position]
    logs, moved = listed(s.source, "logs"), first(place_of(states, state))
    at(i, share) = logs[i] > 0 ? ends[1, i] * (ends[2, i] / ends[1, i])^share :
                   ends[1, i] + share * (ends[2, i] - ends[1, i])
    points = [at(i, i == moved ? j / 200 : 0.5) for i in 1:width(states), j in 0:200]
    given = Dict{Symbol,Any}(name => points[place_of(states, name), :] for name in states.names)
    merge!(given, Dict(others))
    time, extrapolate = pop!(given, :time, 0), pop!(given, :extrapolate, false)
    chosen = pop!(given, :regime, 1:regimes)
    return Any[solution_at(s, collect(given), time, regime, extrapolate) for regime in chosen]
end

svg_text(io::IO, x, y, words, anchor, colour="black") =
    print(io, """<text x="$x" y="$y" text-anchor="$anchor" fill="$colour">$(escaped(words))</text>""")

# One panel of 300 by 240. `lines` has each model's curves.
function panel(io::IO, left::Int, lines::Vector{Vector{Any}}, across::Symbol, up::Symbol)
    along(curve, name) = Float64[first(x) for x in curve[name]]
    function scale(name, from, to)
        all = filter(isfinite, Float64[x for own in lines for curve in own for x in along(curve, name)])
        low, high = isempty(all) ? (0.0, 1.0) : extrema(all)
        margin = max(1e-3 * abs(high) - (high - low), 1e-300) # a constant's rounding is no curve
        ticks = range(low - margin, high + margin, 3)
        return x -> round(from + (to - from) * (x - ticks[1]) / (ticks[3] - ticks[1]); digits=1), ticks
    end
    (x, x_ticks), (y, y_ticks) = scale(across, left + 65, left + 285), scale(up, 200, 30)
    print(io, """<rect x="$(left + 65)" y="30" width="220" height="170" fill="none" stroke="#bbb"/>""")
    foreach(tick -> svg_text(io, x(tick), 215, rounded(tick), "middle"), x_ticks)
    foreach(tick -> svg_text(io, left + 60, y(tick) + 4, rounded(tick), "end"), y_ticks)
    svg_text(io, left + 175, 20, up, "middle")
    svg_text(io, left + 175, 232, across, "middle")
    for (colour, own) in zip(COLOURS, lines), (dashes, curve) in zip(Iterators.cycle(DASHES), own)
        pairs = zip(along(curve, across), along(curve, up))
        points = ["$(x(a)),$(y(b))" for (a, b) in pairs if isfinite(b)]
        print(io, """<polyline fill="none" stroke="$colour" stroke-width="1.5" \
            stroke-dasharray="$dashes" points="$(join(points, ' '))"/>""")
    end
end

"""
    ManyNets.plot(solved, [state]; others...)

A picture of V and the controls along one state, which a notebook shows and `ManyNets.save` writes as
SVG. It takes one solution or a vector of them, and draws up to 8, evenly spaced. The other states are
in the middle of their ranges, unless you give them. Regimes after the first are dashed. Of a vector,
it draws the first entry.
"""
plot(s::Solution, state...; others...) = plot([s], state...; others...)

function plot(solved::AbstractVector{Solution}, state::Symbol=solved[1].source.states.names[1];
    others...)
    count = min(length(solved), length(COLOURS))
    shown = solved[[1 + (length(solved) - 1) * (i - 1) ÷ max(count - 1, 1) for i in 1:count]]
    lines = [curves(s, state, entries(values(others))) for s in shown]
    panels, io = [:value; solved[1].source.controls.names], IOBuffer()
    size = """width="$(300 * length(panels))" height="$(250 + 16 * count)\""""
    print(io, """<svg xmlns="http://www.w3.org/2000/svg" $size font-family="sans-serif" \
        font-size="12"><rect $size fill="white"/>""")
    foreach(i -> panel(io, 300 * (i - 1), lines, state, panels[i]), eachindex(panels))
    foreach(i -> svg_text(io, 65, 240 + 16i, label(shown[i]), "start", COLOURS[i]), 1:count)
    return Plot(String(take!(io)) * "</svg>")
end

Base.show(io::IO, mime::MIME"image/svg+xml", solution::Solution) = show(io, mime, plot(solution))

function Base.show(io::IO, ::MIME"text/html", solved::Solved)
    table = entries(columns(solved))
    cell(x) = escaped(x isa Float64 ? rounded(x) : x)
    row(tag, cells) = print(io, "<tr>", join("<$tag>$(cell(x))</$tag>" for x in cells), "</tr>")
    print(io, "<p><b>", escaped(solved), "</b></p>")
    sound = filter(s -> s.status in (:converged, :failed_check), solved)
    isempty(sound) || print(io, plot(sound).svg)
    print(io, "<table>")
    row("th", Any[""; first.(table)])
    for k in first(sortperm([s.status == :converged for s in solved]), MOST_ROWS) # failures first
        row("td", Any[k; [column[k] for (_, column) in table]])
    end
    print(io, "</table>")
    length(solved) > MOST_ROWS && print(io, "<p>and $(length(solved) - MOST_ROWS) more</p>")
end
