# Runs the programs of docs/julia.md as they stand, and compares with header-only C++.
page = read(joinpath(ROOT, "docs", "julia.md"), String)
programs = [found[1] for found in eachmatch(r"```julia\n(.*?)```"s, page)]
@test length(programs) == 7

# Gives the module that holds the program's variables, and its folder.
function run_program(text)
    space, folder = Module(), mktempdir(SCRATCH)
    cd(() -> redirect_stdout(() -> include_string(space, text), devnull), folder)
    return space, folder
end

guide, folder = run_program(join(programs[1:5]))
@testset "100 growth models, and the rest of the guide" begin
    (; solved, paths, long_run, again, savers, regulator, fleet) = guide
    steady = 3^(1 / 0.7)
    @test occursin("    $solved\n    $(round.(policy(solved[1]; k=[1, 3, 9]).c; digits=3))\n", page)
    @test policy(solved[1]; k=1:9).c ≈ (0.05 + 0.7 * 0.05) / 0.3 * (1:9) rtol = 1e-4
    @test all(s -> isapprox(policy(s; k=steady).c, steady^0.3 - 0.05steady; rtol=1e-3), again)
    @test all(k -> isapprox(k, steady; rtol=1e-2), [paths.k[end, :]; long_run.k])
    @test all(s -> s.status == :converged, [savers; regulator])
    @test only(derivative(fleet[3], [0.5], d(1))) ≈ -2exp(-1) rtol = 1e-4
    @test startswith(read(joinpath(folder, "growth.svg"), String), "<svg")
end

twin = scratch("twin")
# The last bits follow the instructions, so the twin is built for those that the library uses.
avx2 = `-mavx2 -mfma`
flags = Dict("avx2" => avx2, "avx512" => `$avx2 -mavx512f -mavx512dq -mavx512vl -mavx512bw`)
instructions = get(flags, string(ManyNets.library_info().instruction_set), ``)
run(`g++ -std=c++20 -O2 $instructions -fopenmp -I$ROOT/include -isystem /usr/include/eigen3
     $ROOT/tests/julia/twin.cpp -o $twin`)
twins_weights(job, arrays...) =
    read(pipeline(`$twin $job`; stdin=IOBuffer(reduce(vcat, collect.(bits.(arrays))))))

sweep, folder = run_program(programs[6])
@testset "100 nets with their own settings" begin
    (; x, y, rates, decays, fleet, report, lowest, best) = sweep
    @test allunique(zip(rates, decays)) && length(fleet) == 100
    @test twins_weights("sweep", x, y, rates, decays) == bits(parameters(fleet))
    @test lowest < 0.05 # the noise is 0.01, and the targets' variance 0.5
    @test same_weights(only(ManyNets.load(joinpath(folder, "best.safetensors"))), fleet[best])
end

streamed, folder = run_program(programs[7])
@testset "the store" begin
    errors = streamed.forecasts - [streamed.load(id)[2][end] for id in 1:1000]
    @test sum(abs2, errors) / 1000 < 0.02 # predicting 0 gives 0.5
end

@testset "many options at once, in Float64" begin
    rng = Xoshiro(1)
    xs, classes = [randn(rng, 3, 40) for _ in 1:3], [rand(rng, 1:4, 40) for _ in 1:3]
    weights = [rand(rng, 40) for _ in 1:3]
    net = Sequential(3, Gru(5), Residual(LayerNorm(), Dense(5, :silu)), Dense(4))
    fleet = mask_inputs!(Fleet{Float64}(net, 3; seed=7), [1 1 0; 0 1 0; 1 1 1])
    trainer = Trainer(fleet, SoftmaxCrossEntropy(), Adam(beta2=[0.9, 0.99, 0.999]); warmup=2,
        cosine=5:7, cosine_floor=0.2, step_every=3, step_factor=0.7, plateau_factor=0.5,
        plateau_patience=0, plateau_threshold=0.5, plateau_floor=0.2, unit=:epochs, clip_norm=0.1,
        dropout=[0, 0.1, 0.2], l1=1e-3, group_lasso=1e-2, frozen=[2], anchor=parameters(fleet[3]),
        pull=0.05)
    data = windows(Dataset{Float64}(xs, classes; weights); length=6, stride=2, targets=:every)
    report = fit!(trainer, data; epochs=6, batch_size=4, layout=:models, standardize=:inputs,
        split=:folds => 4)
    @test all(outcome -> outcome.status == :finished, report)
    arrays = [array for k in 1:3 for array in (xs[k], Float64.(classes[k]), weights[k])]
    @test twins_weights("classify", arrays...) == bits(parameters(fleet))
end
