"""Times the installed Python package and static C++ in turn, on the same data and cores."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import manynets as mn
import numpy as np
from problem import Contender, Outcome, Problem, Server, race

NETS = {
    "rnn_online": "14, rnn 7, rnn 7, dense 1",
    "mlp_small": "8, dense 16 tanh, dense 16 tanh, dense 1",
    "mlp_wide": "16, dense 64 tanh, dense 64 tanh, dense 1",
    "lstm": "4, lstm 16, dense 1",
}
LOSS_TOLERANCE = 1e-3  # relative; the two may be built for other instruction sets


def from_python(problem: Problem, folder: Path, threads: int, loss: mn.Loss) -> Contender:
    """The time is that of the whole call to `fit`, with its checks and its report."""
    models, (*_, batch, width) = problem.models, problem.inputs.shape
    data = mn.Dataset(
        np.fromfile(folder / "inputs.f32", np.float32).reshape(models, -1, width),
        np.fromfile(folder / "targets.f32", np.float32).reshape(models, -1),
        borrow=True,
    )
    samples: mn.Dataset | mn.View = data
    if problem.name == "rnn_online":
        samples = mn.series(data)
    elif problem.name == "lstm":
        window = problem.inputs.shape[2]
        samples = mn.windows(data, window, stride=window)

    def fit() -> Outcome:
        fleet = mn.Fleet(NETS[problem.name], models)
        fleet.parameters = np.hstack([tensor.reshape(models, -1) for tensor in problem.weights])
        trainer = mn.Trainer(fleet, loss, mn.Adam(problem.learning_rate))
        start = time.perf_counter()
        report = trainer.fit(
            samples, epochs=problem.epochs, batch_size=batch, shuffle=False, threads=threads
        )
        return Outcome(time.perf_counter() - start, report.loss.astype(np.float32))

    return Contender(fit)


def measure(workload: str, flags: argparse.Namespace) -> dict[str, float]:
    command = [flags.bench, "serve", "--workload", workload, "--threads", str(flags.threads)]
    if flags.models:
        command += ["--models", str(flags.models)]
    # Idle OpenMP threads would spin on into Python's turn.
    quiet = os.environ | {"OMP_WAIT_POLICY": "passive"}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [*command, "--out", folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=quiet,
        ) as process,
    ):
        server = Server(process, Path(folder))
        sides = {
            "manynets": server.contender("batched"),
            "from Python": from_python(server.problem, Path(folder), flags.threads, mn.Mse()),
        }
        return race(server.problem, sides, flags.rounds, LOSS_TOLERANCE)


def main() -> None:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", required=True, help="path of the built `bench` program")
    parser.add_argument("--workload", choices=NETS, action="append", help="default: all")
    parser.add_argument("--models", type=int, help="default: each workload's own")
    parser.add_argument("--threads", type=int, default=cores)
    parser.add_argument("--rounds", type=int, default=15, help="the best of these is kept")
    flags = parser.parse_args()
    if not os.access(flags.bench, os.X_OK):
        parser.error(f"{flags.bench} is not a program: build the `bench` target first")
    if flags.rounds < 1:
        parser.error(f"--rounds is {flags.rounds}, but must be at least 1")

    results = {workload: measure(workload, flags) for workload in flags.workload or NETS}
    print(
        f"\nMillion samples a second on {flags.threads} threads, best of {flags.rounds}; ", end=""
    )
    print(f"the package uses {mn.instruction_set()}\n")
    print("| workload | static C++ | Python | share |\n|---|---|---|---|")
    for workload, rates in results.items():
        static, python = rates["manynets"], rates["from Python"]
        print(f"| `{workload}` | {static:.3g} | {python:.3g} | {python / static:.0%} |")


if __name__ == "__main__":
    main()
