"""Times manynets and its peers in turn on the same data, weights and cores."""

import argparse
import os
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

import with_jax
import with_native
import with_torch
from problem import LOSS_TOLERANCE, positive, race, serving, usable_cores

WORKLOADS = ("rnn_online", "mlp_small", "mlp_wide", "lstm", "hjb")
PEERS = (
    "PyTorch loop",
    "PyTorch bmm",
    "JAX",
    "RLtools",
    "RLtools, fast tanh",
    "LIBXSMM",
    "tuned Eigen",
)


def measure(workload: str, flags: argparse.Namespace) -> dict[str, float]:
    command = [flags.bench, "serve", "--workload", workload, "--threads", str(flags.threads)]
    if flags.models:
        command += ["--models", str(flags.models)]
    with ExitStack() as running:
        server = running.enter_context(serving([*command, "--out"]))
        sides = with_torch.contenders(server.problem, flags.threads) | {
            "JAX": with_jax.contender(server.problem, flags.threads),
            **with_native.contenders(server.problem, flags.threads, flags.native, running),
            "tuned Eigen": server.contender("sequential"),
            "manynets": server.contender("batched"),
        }
        return race(server.problem, sides, flags.rounds, LOSS_TOLERANCE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", required=True, help="path of the built `bench` program")
    parser.add_argument("--native", required=True, type=Path, help="folder of the peers in C++")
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
    columns = (*PEERS, "manynets")
    print("| workload |", " | ".join(columns), "| fastest peer | over it | over JAX | over Eigen |")
    print("|---" * (len(columns) + 5) + "|")
    for workload, rates in results.items():
        fastest = max(PEERS, key=lambda name: rates.get(name, 0))
        figures = [f"{rates[name]:.3g}" if name in rates else "" for name in columns]
        ratios = [
            f"{rates['manynets'] / rates[name]:.3g}" for name in (fastest, "JAX", "tuned Eigen")
        ]
        print(f"| `{workload}` |", " | ".join([*figures, fastest, *ratios]), "|")


if __name__ == "__main__":
    main()
