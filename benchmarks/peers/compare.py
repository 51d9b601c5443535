"""Times manynets, tuned Eigen, JAX and PyTorch in turn on the same data, weights and cores."""

import argparse
import os
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path

import with_jax
import with_torch
from problem import Server, positive, race, usable_cores

WORKLOADS = ("rnn_online", "mlp_small", "mlp_wide", "lstm", "hjb")
COLUMNS = ("PyTorch loop", "PyTorch bmm", "JAX", "tuned Eigen", "manynets")
LOSS_TOLERANCE = 1e-3  # relative, for every model; rounding differs between the contenders


def measure(workload: str, flags: argparse.Namespace) -> dict[str, float]:
    command = [flags.bench, "serve", "--workload", workload, "--threads", str(flags.threads)]
    if flags.models:
        command += ["--models", str(flags.models)]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [*command, "--out", folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as process,
    ):
        server = Server(process, Path(folder))
        sides = with_torch.contenders(server.problem, flags.threads) | {
            "JAX": with_jax.contender(server.problem, flags.threads),
            "tuned Eigen": server.contender("sequential"),
            "manynets": server.contender("batched"),
        }
        return race(server.problem, sides, flags.rounds, LOSS_TOLERANCE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", required=True, help="path of the built `bench` program")
    parser.add_argument("--workload", choices=WORKLOADS, action="append", help="default: all")
    parser.add_argument("--models", type=positive, help="default: each workload's own")
    parser.add_argument("--threads", type=positive, default=usable_cores())
    parser.add_argument("--rounds", type=positive, default=3, help="the best of these is kept")
    flags = parser.parse_args()
    if not os.access(flags.bench, os.X_OK):
        parser.error(f"{flags.bench} is not a program: build the `bench` target first")

    results = {workload: measure(workload, flags) for workload in flags.workload or WORKLOADS}
    print(
        f"\nMillion samples a second on {flags.threads} threads, best of {flags.rounds}; "
        f"JAX {version('jax')}, PyTorch {version('torch')}\n"
    )
    print("| workload |", " | ".join(COLUMNS), "| over JAX | over Eigen | Eigen over JAX |")
    print("|---" * (len(COLUMNS) + 4) + "|")
    for workload, rates in results.items():
        ours, eigen, jax = rates["manynets"], rates["tuned Eigen"], rates["JAX"]
        figures = [*(rates[name] for name in COLUMNS), ours / jax, ours / eigen, eigen / jax]
        print(f"| `{workload}` |", " | ".join(f"{figure:.3g}" for figure in figures), "|")


if __name__ == "__main__":
    main()
