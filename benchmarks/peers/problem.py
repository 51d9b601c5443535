"""One workload as the C++ program serves it, and the contenders that live in that program."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

LOSS_TOLERANCE = 1e-3  # relative, for every model; rounding differs between the contenders


@dataclass(frozen=True)
class Outcome:
    seconds: float
    losses: Floats  # the last epoch's mean, for as many of the first models as were trained


@dataclass(frozen=True)
class Contender:
    fit: Callable[[], Outcome]
    note: str = ""
    tolerance: float | None = None  # for one whose mathematics is not quite ours


@dataclass(frozen=True)
class Problem:
    name: str
    epochs: int
    learning_rate: float
    rho: float
    samples_per_model: int
    weights: list[Floats]  # each (model, rows, columns), in PyTorch's order
    inputs: Floats  # (model, step, batch, input), with time after step for "lstm"
    targets: Floats  # (model, step, batch, 1); for "hjb", the income at each point

    @property
    def models(self) -> int:
        return len(self.inputs)


class Server:
    """A running `bench serve`, which has written one workload's data into a folder."""

    def __init__(self, process: subprocess.Popen[str], folder: Path) -> None:
        self.process, self.folder = process, folder
        header = json.loads(self.read_line())
        models, batch, width = header["models"], header["batch"], header["inputs"]

        def read(name: str) -> Floats:
            return np.fromfile(folder / f"{name}.f32", np.float32).reshape(models, -1)

        shapes = header["tensors"]
        ends = np.cumsum([rows * columns for rows, columns in shapes])
        parts = np.split(read("weights"), ends[:-1], axis=1)
        inputs = read("inputs").reshape(models, -1, batch, width)
        targets = read("targets").reshape(models, -1, batch, 1)
        if header["name"] == "lstm":
            window = header["window"]
            inputs = inputs.reshape(models, -1, batch, window, width).swapaxes(2, 3)
            targets = targets.reshape(models, -1, batch, window)[..., -1:]
        elif header["name"] == "hjb":
            targets = inputs ** header["alpha"] - header["delta"] * inputs
        self.problem = Problem(
            name=header["name"],
            epochs=header["epochs"],
            learning_rate=header["learning_rate"],
            rho=header["rho"],
            samples_per_model=header["rows"] * header["epochs"],
            weights=[p.reshape(models, *s).copy() for p, s in zip(parts, shapes, strict=True)],
            inputs=np.ascontiguousarray(inputs),
            targets=np.ascontiguousarray(targets),
        )

    def read_line(self) -> str:
        assert self.process.stdout
        line: str = self.process.stdout.readline()
        if not line:
            raise SystemExit(f"the benchmark program ended with status {self.process.wait()}")
        return line

    def contender(self, side: str) -> Contender:
        def fit() -> Outcome:
            print(side, file=self.process.stdin, flush=True)
            seconds, *losses = map(float, self.read_line().split())
            return Outcome(seconds, np.array(losses, np.float32))

        return Contender(fit)


@contextmanager
def serving(command: list[str], **variables: str) -> Iterator[Server]:
    """Runs a server whose last argument is its folder, with more variables in its environment."""
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [*command, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | variables,
        ) as process,
    ):
        yield Server(process, Path(folder))


def race(
    problem: Problem, sides: dict[str, Contender], rounds: int, tolerance: float
) -> dict[str, float]:
    """Each side's best rate, in million samples a second. Exits if a side's losses differ."""
    rates = dict.fromkeys(sides, 0.0)
    losses = {}
    for _ in range(rounds):
        for name, side in sides.items():
            outcome = side.fit()
            samples = problem.samples_per_model * len(outcome.losses)
            rates[name] = max(rates[name], samples / outcome.seconds / 1e6)
            losses[name] = outcome.losses
    apart = []
    for name, side in sides.items():
        gap = np.abs(losses[name] / losses["manynets"][: len(losses[name])] - 1).max()
        print(
            f"{problem.name:11}{name:21}{rates[name]:8.3g} M samples/s, "
            f"losses within {gap:.0e} of manynets'" + (f"; {side.note}" if side.note else ""),
            file=sys.stderr,
        )
        if not gap <= (side.tolerance or tolerance):
            apart.append(name)
    if apart:
        raise SystemExit(f"on {problem.name}, these miss manynets' losses: {'; '.join(apart)}")
    return rates


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
