# The process that interrupt.jl sends Ctrl-C to. Before each it prints "ready", and then "stopped".
using ManyNets, Random

function until_interrupted(work)
    # From C, since a Julia task that waits for a write could take the signal in the caller's place.
    ready() = ccall(:write, Cssize_t, (Cint, Cstring, Csize_t), 1, "ready\n", 6)
    try
        work(ready)
    catch error
        println(error isa InterruptException ? "stopped" : repr(error))
    end
end

const x = randn(Xoshiro(1), Float32, 2, 2000)
const data = Dataset(x, x[1, :]; models=20, borrow=true)
new_trainer() = Trainer(Fleet("2, dense 8 tanh, dense 1", 20), Mse(), Adam())
endless(trainer; options...) = fit!(trainer, data; epochs=10^9, threads=2, options...)

# With no callback of the user's.
Base.exit_on_sigint(false)
trainer = new_trainer()
fit!(trainer, data; epochs=1, threads=2)
until_interrupted(ready -> (ready(); endless(trainer)))

# It has trained, and goes on to the bits of a run that nobody disturbed.
limit = maximum(outcome -> outcome.epochs, outcomes(trainer)) + 1
statuses = unique(outcome.status for outcome in outcomes(trainer))
undisturbed = new_trainer()
foreach(t -> fit!(t, data; epochs=limit, epoch_limit=limit), (trainer, undisturbed))
println((statuses, limit > 2, parameters(trainer.fleet) == parameters(undisturbed.fleet)))

# In a callback that waits, and in a loader.
until_interrupted(ready -> endless(trainer; on_epoch=(_...) -> (ready(); sleep(100))))
folder = ARGS[1]
job(load) = Stream(load, "2, dense 1", 8, Mse(), Adam(); chunk_size=2)
until_interrupted() do ready
    fit!(job(id -> (id == 5 && (ready(); sleep(100)); (x, x[1, :]))), folder)
end
fit!(job(id -> (x, x[1, :])), folder)
println(count(outcome -> outcome.status == :finished, outcomes(Store(folder))))

# In predictions and losses that would take minutes.
slow = Trainer(Fleet("2, lstm 256, dense 1", 8), Mse(), Adam())
long = ones(Float32, 2, 10^7)
steps = windows(Dataset(long[:, 1:10^5], long[1, 1:10^5]; models=8); length=24)
for call in (samples -> predict(slow.fleet, samples), samples -> evaluate(slow, samples))
    call(windows(Dataset(x[:, 1:2], x[1, 1:2]; models=8); length=2)) # compiles it
    until_interrupted(ready -> (ready(); call(steps)))
end
slow.fleet[1](x[:, 1:2])
until_interrupted(ready -> (ready(); slow.fleet[1](long)))

# In a solve.
decay(models) = Hjb(states=(; z=Range(0, 1)), constants=(; ρ=fill(0.1, models)), discount=p -> p.ρ,
    reward=(x, a, p) -> exp(x.z), drift=(x, a, p) -> (; z=-x.z), guess=10)
solve(decay(1); threads=2)
let many = decay(20_000)
    until_interrupted(ready -> (ready(); solve(many; threads=2)))
end

# As a script does by default, it now exits.
Base.exit_on_sigint(true)
until_interrupted(ready -> (ready(); endless(trainer)))
