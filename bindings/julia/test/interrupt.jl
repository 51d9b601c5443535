script = joinpath(@__DIR__, "interrupted.jl")
child = open(pipeline(julia(`$script $(scratch("store"))`); stderr=scratch("stderr")))
watchdog = Timer(_ -> kill(child, Base.SIGKILL), 300)

# The child's next line after a SIGINT, and the seconds that it took.
function interrupt()
    @test readline(child) == "ready"
    sleep(2) # for it to be well into the call, and since Julia forces signals that come in a burst
    kill(child, Base.SIGINT)
    return @timed readline(child)
end

function stops()
    (; value, time) = interrupt()
    @test value == "stopped"
    @test time < 1
end

try
    stops()
    @test readline(child) == "([:interrupted], true, true)"
    stops()
    stops()
    @test readline(child) == "8"
    foreach(_ -> stops(), 1:4)
    @test interrupt().value == ""
    wait(child)
    @test child.termsignal == Base.SIGINT || child.exitcode == 128 + Base.SIGINT
finally
    close(watchdog)
    kill(child, Base.SIGKILL)
end
