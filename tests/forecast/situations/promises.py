"""Runs the forecast program on generated tables, and holds it to its four promises.

    promises.py PROGRAM [--tables 2000] [--first SEED] [--jobs N]

1. No forecast or 90% quantile is over 10 times the largest value of the table and of the truth.
2. In 99% of the tables the error is at most 1.5 times the best plain method's, plus the noise's.
   An error is the mean distance from the truth, in units of each series' size.
3. In each kind of situation the 80% interval covers 75% to 85% of the values. Those on a bound,
   as whole numbers often are, count as covered for the 75% and not for the 85%.
4. Another unit and other keys move the forecasts by a small part of the interval's width, which is
   what the nets' own randomness does. Every tenth table is tried so.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from generator import Series, Table, generate

Program = Callable[[list[str]], None]
MOST_CHANGE = 0.1


def history_rows(table: Table, series: Series, unit: float) -> Iterator[list[object]]:
    for t in range(series.first, table.steps):
        yield [stamp(table, t), series.written[t] * unit, *(x[t] for x in series.features.values())]


def daily_rows(table: Table, series: Series, unit: float) -> Iterator[list[object]]:
    """Each step spread over its days, and the first days of the step after them."""
    starts = table.times.astype("M8[D]")
    for t in range(series.first, table.steps + 1):
        days = np.arange(starts[t], starts[t + 1])
        for day in days[: 1 + table.seed % 4] if t == table.steps else days:
            yield [day, series.written[t] * unit / len(days)]


def stamp(table: Table, t: int) -> str:
    return str(table.times[t].astype("M8[m]" if table.frequency == "hourly" else "M8[D]"))


def forecasts(program: Program, table: Table, unit: float = 1, reverse: bool = False) -> np.ndarray:
    """The forecast, lower and upper bound, each by series and step, in the table's own unit."""
    names = list(table.series[0].features)
    order = slice(None, None, -1 if reverse else 1)
    keys = [f"s{k}" for k in range(len(table.series))][order]
    partial_period = "partial period" in table.traits
    with tempfile.TemporaryDirectory() as scratch:
        past, plan, out = (Path(scratch, name) for name in ("past.csv", "plan.csv", "out"))
        with past.open("w", newline="") as file:
            csv.writer(file).writerow(["id", "t", "y", *names])
            for k, series in enumerate(table.series):
                rows = (daily_rows if partial_period else history_rows)(table, series, unit)
                csv.writer(file).writerows([keys[k], *row] for row in rows)
        with plan.open("w", newline="") as file:
            csv.writer(file).writerow(["id", "t", *names])
            csv.writer(file).writerows(
                [keys[k], stamp(table, t), *(x[t] for x in series.features.values())]
                for k, series in enumerate(table.series)
                for t in range(table.steps, table.steps + table.horizon)
            )
        flags = ["--id", "id", "--time", "t", "--target", "y", "--threads", "1", "--quiet"]
        if names:
            flags += ["--features", ",".join(names), "--future", str(plan)]
        else:
            flags += ["--horizon", str(table.horizon)]
        if partial_period:
            flags += ["--step", "1w" if table.frequency == "weekly" else "1mo", "--duplicates=sum"]
        program([str(past), "--out", str(out), *flags])
        with (out / "forecasts.csv").open() as file:
            found = list(csv.DictReader(file))
    cells = [
        [float(row[name] or "nan") for row in found] for name in ("forecast", "lower", "upper")
    ]
    return np.reshape(cells, (3, len(table.series), table.horizon))[:, order] / unit


def plain_forecasts(table: Table, series: Series) -> list[np.ndarray]:
    """The last value, the last season, a recent median, and a regression."""
    y, season = series.written[series.first : table.steps], table.season
    ahead = np.arange(table.horizon)
    t = np.arange(series.first, table.steps + table.horizon)
    slots = [t % season] if len(y) >= 2 * season else []
    texts = [x[t] for x in series.features.values() if x.dtype.kind == "U"]
    numbers = [x[t] for x in series.features.values() if x.dtype.kind != "U"]
    columns = numbers + [x == value for x in slots + texts for value in np.unique(x)]
    design = np.column_stack([np.zeros(len(t)), *columns])
    design -= design[: len(y)].mean(axis=0)
    fitted = np.linalg.lstsq(design[: len(y)], y - y.mean())[0]
    return [
        np.full(table.horizon, y[-1]),
        y[ahead % season - season] if len(y) >= season else np.full(table.horizon, y[-1]),
        np.full(table.horizon, np.median(y[-max(8, min(season, 24)) :])),
        y.mean() + design[len(y) :] @ fitted,
    ]


@dataclass
class Score:
    seed: int
    labels: list[str]
    wildness: float  # the largest forecast or bound over the largest value
    error: float
    allowed: float
    covered: float
    within: float  # without the values on a bound

    @property
    def is_wild(self) -> bool:
        return not self.wildness <= 10

    @property
    def is_accurate(self) -> bool:
        return self.error <= self.allowed


def score(program: Program, seed: int) -> Score:
    table = generate(seed)
    forecast, lower, upper = forecasts(program, table)
    truth = np.array([series.truth[table.steps :] for series in table.series])
    actual = np.array([series.values[table.steps :] for series in table.series])
    sizes = np.array([[series.size] for series in table.series])

    def error(points: np.ndarray) -> float:
        return float(np.mean(np.abs(points - truth) / sizes))

    plain = np.array([plain_forecasts(table, series) for series in table.series])
    largest = max(
        np.abs(truth).max(), *(np.abs(s.values[: table.steps]).max() for s in table.series)
    )
    return Score(
        seed,
        table.labels(),
        wildness=float(np.abs([forecast, upper]).max() / max(largest, 1e-30)),
        error=error(forecast),
        allowed=1.5 * min(map(error, plain.swapaxes(0, 1))) + error(actual),
        covered=float(np.mean((lower <= actual) & (actual <= upper))),
        within=float(np.mean((lower < actual) & (actual < upper))),
    )


def change_by_unit_and_names(program: Program, seed: int) -> float:
    """The mean change of the forecasts and bounds, over the mean width of the intervals."""
    table = generate(seed)
    sizes = np.array([[series.size] for series in table.series])
    first = forecasts(program, table) / sizes
    second = forecasts(program, table, unit=0.0037 if seed % 20 else 2400, reverse=True) / sizes
    return float(np.abs(first - second).mean() / (np.mean(first[2] - first[1]) + 1e-3))


def report(scores: list[Score]) -> bool:
    """Prints a line for each kind of situation. Returns whether the promises hold."""
    kinds = defaultdict(list)
    for one in scores:
        for label in one.labels:
            kinds[label].append(one)
    holds = not any(s.is_wild for s in scores) and np.mean([s.is_accurate for s in scores]) >= 0.99
    print(f"{'situation':16} tables  wild  accurate  covered  within")
    for label, some in sorted(kinds.items()):
        accurate, covered, within = np.mean([[s.is_accurate, s.covered, s.within] for s in some], 0)
        wild = sum(s.is_wild for s in some)
        print(f"{label:16} {len(some):6} {wild:5} {accurate:9.1%} {covered:8.1%} {within:7.1%}")
        holds = holds and covered >= 0.75 and within <= 0.85
    print("Missed seeds:", *(s.seed for s in scores if s.is_wild or not s.is_accurate))
    return bool(holds)


def run(path: str, arguments: list[str]) -> None:
    subprocess.run([path, *arguments], check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--tables", type=int, default=2000)
    parser.add_argument("--first", type=int, default=100_000)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.tables)
    program = partial(run, args.program)
    with ProcessPoolExecutor(args.jobs) as pool:
        holds = report(list(pool.map(partial(score, program), seeds)))
        changes = list(pool.map(partial(change_by_unit_and_names, program), seeds[::10]))
    print(f"Unit and names: median change {np.median(changes):.4f}, largest {max(changes):.4f}")
    sys.exit(not (holds and max(changes) < MOST_CHANGE))
