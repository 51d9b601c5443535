data = tables(1:3)
const FOREVER = 10^9

@testset "on_epoch" begin
    trainer, seen, task = new_trainer(), [], current_task()
    fit!(trainer, data; epochs=2, threads=2, on_epoch=function (k, outcome)
        GC.gc(false)
        @assert current_task() === task && size(trainer.fleet[k](zeros(2, 5))) == (1, 5)
        push!(seen, (k, outcome.id, outcome.epochs, outcome.status))
    end)
    @test sort(seen) == [(k, k, e, e == 1 ? :running : :finished) for k in 1:3 for e in 1:2]
    report = fit!(trainer, data; epochs=FOREVER, on_epoch=(k, o) -> o.epochs == 5 && :stop)
    @test all(o -> o.status == :interrupted, report) && maximum(o -> o.epochs, report) == 5
end

@testset "on_progress" begin
    seen = []
    report = fit!(new_trainer(), data; epochs=FOREVER,
        on_progress=(done, samples) -> length(push!(seen, (done, samples))) == 4 && :stop)
    @test report[1].status == :interrupted && length(seen) == 4
    @test issorted(seen) && 0 < seen[end][1] < 1 && 0 < seen[end][2] <= report.samples + 3 * 40
end

@noinline fails_here(_...) = throw(DomainError(-1, "on purpose"))

@testset "an exception in $callback" for callback in (:on_epoch, :on_progress)
    trainer = new_trainer()
    caught = (@test_throws CapturedException fit!(trainer, data; epochs=FOREVER,
        callback => fails_here)).value
    @test caught.ex isa DomainError
    @test occursin(r"on purpose.*fails_here.*test/callbacks.jl:\d+"s, sprint(showerror, caught))

    limit = maximum(o -> o.epochs, outcomes(trainer)) + 2
    undisturbed = new_trainer()
    foreach(t -> fit!(t, data; epochs=limit, epoch_limit=limit), (trainer, undisturbed))
    @test same_weights(trainer.fleet, undisturbed.fleet)
end

@testset "calls from a callback" begin
    trainer = new_trainer()
    cause(; options...) =
        (@test_throws CapturedException fit!(trainer, data; epochs=FOREVER, options...)).value.ex
    @test cause(on_epoch=() -> 1) isa MethodError
    @test cause(on_epoch=(_...) -> fit!(trainer, data)) isa ConcurrencyViolationError
    @test cause(on_progress=(_...) -> predict(trainer.fleet, data)) isa ConcurrencyViolationError
    inner = new_trainer()
    fit!(trainer, data; on_epoch=(_...) -> fit!(inner, data))
    @test outcomes(inner)[1].epochs == 3
end

@testset "tasks whose callbacks wait" begin
    function waiting()
        trainer, threads = new_trainer(), Set{Int}()
        fit!(trainer, data; epochs=10, on_epoch=function (k, _)
            sleep(0.001)
            push!(threads, Threads.threadid())
            trainer.fleet[k]([1, 2])
        end)
        return trainer.fleet, length(threads)
    end
    alone, _ = waiting()
    tasks = [[Threads.@spawn waiting() for _ in 1:4]; [@async waiting() for _ in 1:2]]
    @test all(((fleet, threads),) -> same_weights(fleet, alone) && threads == 1, fetch.(tasks))
end

@testset "another thread meets a busy fleet" begin
    trainer, started, stop = new_trainer(), Base.Event(), Threads.Atomic{Bool}(false)
    task = Threads.@spawn fit!(trainer, data; epochs=FOREVER,
        on_progress=(_...) -> (notify(started); yield(); stop[] && :stop))
    wait(started)
    @test_throws ConcurrencyViolationError fit!(trainer, data)
    @test_throws ConcurrencyViolationError push!(data, table(4)...)
    @test occursin("3 models", repr("text/plain", trainer.fleet))
    GC.gc()
    stop[] = true
    @test fetch(task)[1].status == :interrupted
end
