"""Times the predictions of manynets, tuned Eigen and JAX in turn, on the same weights and data."""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import jax
import numpy as np
from predict_with_jax import Predict, all_models, row_by_row
from problem import Server, positive, usable_cores

TASKS = {"rnn_online": ("fleet", "row"), "mlp_small": ("fleet", "ensemble", "row")}
COLUMNS = ("JAX", "tuned Eigen", "manynets")
TOLERANCE = 1e-5  # predictions are about 0.1 to 1, and rounding differs between the contenders


def served(server: Server, folder: Path, side: str) -> Predict:
    predictions, run = np.fromfile(folder / f"{side}.f32", np.float32), server.contender(side).fit
    return lambda: (run().seconds, predictions)


def race(label: str, sides: dict[str, Predict], rounds: int, note: str) -> dict[str, float]:
    """Each side's best rate, in million rows a second. Exits if a side's predictions differ."""
    rates = dict.fromkeys(sides, 0.0)
    found = {}
    for _ in range(rounds):
        for name, side in sides.items():
            seconds, predictions = side()
            rates[name] = max(rates[name], predictions.size / seconds / 1e6)
            found[name] = predictions.ravel()
    gap = np.max([np.abs(own - found["manynets"]).max() for own in found.values()])
    print(f"{label:21}predictions within {gap:.0e} of manynets'; JAX has {note}", file=sys.stderr)
    if not gap <= TOLERANCE:
        raise SystemExit(f"the contenders' predictions differ on {label}")
    return rates


def measure(workload: str, flags: argparse.Namespace) -> dict[str, dict[str, float]]:
    command = [flags.bench, "serve-predict", "--workload", workload]
    command += ["--threads", str(flags.threads)]
    if flags.models:
        command += ["--models", str(flags.models)]
    results = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [*command, "--out", folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as process,
        ThreadPoolExecutor(flags.threads) as pool,
    ):
        server = Server(process, Path(folder))
        for task in TASKS[workload]:
            if task == "row":
                theirs, note = row_by_row(server.problem), "a compiled call for each row"
            else:
                theirs, note = all_models(server.problem, task == "ensemble", flags.threads, pool)
            sides = {
                "JAX": theirs,
                "tuned Eigen": served(server, Path(folder), f"{task}-sequential"),
                "manynets": served(server, Path(folder), f"{task}-batched"),
            }
            results[task] = race(f"{task} {workload}", sides, flags.rounds, note)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", required=True, help="path of the built `bench` program")
    parser.add_argument("--workload", choices=TASKS, action="append", help="default: both")
    parser.add_argument("--models", type=positive, help="default: each workload's own")
    parser.add_argument("--threads", type=positive, default=usable_cores())
    parser.add_argument("--rounds", type=positive, default=20, help="the best of these is kept")
    flags = parser.parse_args()
    if not os.access(flags.bench, os.X_OK):
        parser.error(f"{flags.bench} is not a program: build the `bench` target first")
    # Each host thread then runs its own chunk, and a row's call waits for no other thread.
    jax.config.update("jax_cpu_enable_async_dispatch", False)  # type: ignore[no-untyped-call]

    results = {workload: measure(workload, flags) for workload in flags.workload or TASKS}
    print(
        f"\nMillion rows a second on {flags.threads} threads, or on one for a row; "
        f"best of {flags.rounds}; JAX {version('jax')}\n"
    )
    print("| task | workload |", " | ".join(COLUMNS), "| over JAX | over Eigen |")
    print("|---" * (len(COLUMNS) + 4) + "|")
    for workload, tasks in results.items():
        for task, rates in tasks.items():
            figures = [rates[name] for name in COLUMNS]
            figures += [rates["manynets"] / rates[name] for name in COLUMNS[:-1]]
            print(f"| {task} | `{workload}` |", " | ".join(f"{x:.3g}" for x in figures), "|")


if __name__ == "__main__":
    main()
