# Collects, and then overwrites whatever was freed.
function churn()
    foreach(_ -> GC.gc(), 1:3)
    foreach(_ -> parameters(Fleet("200, dense 200", 3)) .= NaN, 1:5)
    foreach(_ -> fill(NaN32, 40), 1:10_000)
end

function in_library(number::UInt64)
    try
        ManyNets.mn_fleet_describe(number, ManyNets.C.FleetInfo())
        return true
    catch error
        return error isa ArgumentError ? false : rethrow()
    end
end

@testset "a view holds its owner, and then lets go" begin
    @noinline function view_of(take)
        fleet = Fleet("200, dense 200", 3)
        return Ref{Any}(take(fleet)), ManyNets.handle(fleet).number
    end
    for take in (parameters, vec ∘ parameters, f -> parameters(f[2]), f -> tensor(f[3], 1))
        held, owner = view_of(take)
        churn()
        @test in_library(owner)
        @test (() -> held[] == take(Fleet("200, dense 200", 3)))()
        held[] = nothing
        churn()
        @test !in_library(owner)
    end

    @noinline gradients() = backward!(new_trainer(), tables(1:3)).gradients
    kept = gradients()
    churn()
    @test kept == gradients()
end

@testset "a dataset holds what it borrows" begin
    @noinline function borrowing()
        x, y = table(1)
        data = Dataset(x, y; borrow=true, models=3)
        memory = WeakRef(ManyNets.storage(y))
        if VERSION >= v"1.11"
            resize!(y, 10^6) # moves to new memory
        else
            @test_throws "cannot resize" resize!(y, 10^6)
        end
        return data, memory
    end
    data, memory = borrowing()
    churn()
    @test memory.value !== nothing
    @test evaluate(new_trainer(), data) == evaluate(new_trainer(), tables([1, 1, 1]))
end

@testset "garbage in the library is collected in time" begin
    resident_mb() = parse(Int, split(read("/proc/self/statm", String))[2]) * 4096 >> 20
    if Sys.islinux()
        x = zeros(Float32, 16, 2^20) # 64 MiB
        before = resident_mb()
        @test maximum(_ -> (Dataset(x); resident_mb()), 1:24) - before < 768
    end
end
