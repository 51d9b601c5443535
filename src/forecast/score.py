#!/usr/bin/env python3
"""Scores the forecast program on a long table, or on a public data set by its protocol.

    score.py PROGRAM table TRAIN.csv [--test TEST.csv] [--horizon H] [--season S] [FLAGS...]
    score.py PROGRAM m4 TRAIN.csv TEST.csv [FLAGS...]               columns id,t,y
    score.py PROGRAM orange-juice TABLE.csv [--units] [FLAGS...]    store,brand,week,logmove,...

FLAGS go to the program. The naive score that is printed too checks the data and this scorer.

sMAPE is 200 |f - y| / (|f| + |y|), or 0 where both are 0. MAPE leaves out rows where y is 0.
MASE divides by the in-sample error of the seasonal naive forecast, and RMSSE by that of the last
value; both leave out series where either is 0. Each score is a mean over series, except that
orange juice pools sMAPE and MAPE over rows. "total" is the forecasts' sum over the true sum.
WQL is twice the pinball loss, averaged over the levels 0.1 to 0.9, over the sum of |y|.
"""

import argparse
import csv
import math
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

Row = dict[str, str]
Key = tuple[str, ...]
History = dict[int, float]  # by step

SCORES = {"smape": "sMAPE", "mape": "MAPE", "mase": "MASE", "rmsse": "RMSSE"}
LEVELS = [tenths / 10 for tenths in range(1, 10)]


def read(path: Path, columns: list[str], target: str) -> list[Row]:
    """The rows that have a target."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        reader = csv.DictReader(file)
        for column in columns:
            if column not in (reader.fieldnames or []):
                sys.exit(f"{path} has no column {column}")
        return [row for row in reader if row[target]]


def write(path: Path, columns: list[str], rows: Iterable[Row]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


@dataclass
class Round:
    train: list[Row]
    test: list[Row]


@dataclass
class Task:
    """What to forecast, and how it is judged."""

    keys: list[str]
    time: str
    target: str
    features: list[str]
    season: int | None = None
    pooled: bool = False  # sMAPE and MAPE are means over rows, not over series
    logarithm: bool = False  # the target is the logarithm of the whole numbers that are scored
    promotion: str | None = None  # a column that is 1 on promotion rows
    steps: dict[str, int] = field(default_factory=dict)
    rounds: list[Round] = field(default_factory=list)

    def columns(self) -> list[str]:
        return [*self.keys, self.time, self.target, *self.features]

    def key(self, row: Row) -> Key:
        return tuple(row[column] for column in self.keys)

    def step(self, row: Row) -> int:
        return self.steps[row[self.time]]

    def counts_time(self) -> bool:
        return all(text.removeprefix("-").isdigit() for text in self.steps)

    def number_steps(self, rows: Iterable[Row]) -> None:
        """The table's distinct times are its steps. Dates must sort as text, as ISO's do."""
        self.steps = dict.fromkeys((row[self.time] for row in rows), 0)
        if not self.counts_time() and not all(text[:4].isdigit() for text in self.steps):
            sys.exit(f"{self.time} must hold whole numbers, or dates that start with the year")
        times = sorted(self.steps, key=int) if self.counts_time() else sorted(self.steps)
        self.steps = {text: step for step, text in enumerate(times)}

    def histories(self, rows: Iterable[Row]) -> dict[Key, History]:
        found: dict[Key, History] = defaultdict(dict)
        for row in rows:
            found[self.key(row)][self.step(row)] = float(row[self.target])
        return dict(found)

    def ends(self, rows: Iterable[Row]) -> dict[Key, int]:
        return {key: max(history) for key, history in self.histories(rows).items()}

    def scored(self, value: float) -> float:
        return round(math.exp(value)) if self.logarithm else value

    def test_rows(self) -> list[Row]:
        return [row for part in self.rounds for row in part.test]


def table_task(args: argparse.Namespace) -> Task:
    """A train and a test table, or one table whose series' last steps are held out."""
    task = Task(args.id, args.time, args.target, args.features, args.season)
    train = read(args.train, task.columns(), task.target)
    test = read(args.test, task.columns(), task.target) if args.test else []
    task.number_steps(train + test)
    ends = task.ends(train)

    def ahead(row: Row) -> int:
        return task.step(row) - ends[task.key(row)] if task.key(row) in ends else 1

    if args.test:
        if any(ahead(row) < 1 for row in test):
            sys.exit(f"{args.test} has rows that are not after their series' training rows")
        test = [row for row in test if not args.horizon or ahead(row) <= args.horizon]
    elif args.horizon:
        test = [row for row in train if ahead(row) > -args.horizon]
        train = [row for row in train if ahead(row) <= -args.horizon]
    else:
        sys.exit("give --test, or the --horizon to hold out")
    if not train or not test:
        sys.exit("there are no rows to train on, or none to test on")
    task.rounds = [Round(train, test)]
    return task


def orange_juice_task(path: Path, ends: Iterable[int], units: bool) -> Task:
    """Each round trains up to a week, and forecasts the second and third after it."""
    features = [f"price{i}" for i in range(1, 12)] + ["deal", "feat"]
    task = Task(["store", "brand"], "week", "logmove", features, pooled=True, promotion="deal")
    table = read(path, task.columns(), task.target)
    if units:
        task.target = "units"
        for row in table:
            row["units"] = str(round(math.exp(float(row["logmove"]))))
    task.logarithm = not units
    task.number_steps(table)
    for end in ends:
        train = [row for row in table if int(row["week"]) <= end]
        test = [row for row in table if int(row["week"]) - end in (2, 3)]
        if not train or not test:
            sys.exit(f"{path} has no rows for the round that ends in week {end}")
        task.rounds.append(Round(train, test))
    return task


@dataclass
class Forecasts:
    """For each test row of each round, in order."""

    points: list[float] = field(default_factory=list)
    intervals: list[tuple[float, float]] = field(default_factory=list)
    quantiles: list[list[float]] = field(default_factory=list)  # at LEVELS
    cpu_seconds: float = 0


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def program_arguments(task: Task, part: Round, scratch: Path) -> list[str]:
    """Writes a round's files, and gives the arguments that name them."""
    write(scratch / "history.csv", task.columns(), part.train)
    arguments = [str(scratch / "history.csv"), "--time", task.time, "--target", task.target]
    for flag, names in ("--id", task.keys), ("--features", task.features):
        arguments += [flag, ",".join(names)] if names else []
    arguments += ["--season", str(task.season)] if task.season else []
    ends = task.ends(part.train)
    if task.features or not task.counts_time() or any(task.key(r) not in ends for r in part.test):
        write(scratch / "future.csv", [*task.keys, task.time, *task.features], part.test)
        return [*arguments, "--future", str(scratch / "future.csv")]
    horizon = max(task.step(row) - ends[task.key(row)] for row in part.test)
    return [*arguments, "--horizon", str(horizon)]


def run_program(program: str, task: Task, flags: list[str]) -> Forecasts:
    forecasts = Forecasts()
    for part in task.rounds:
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch) / "out"
            command = [program, *program_arguments(task, part, Path(scratch)), *flags]
            command += ["--quiet", "--out", str(out), "--quantiles", ",".join(map(str, LEVELS))]
            before = children_cpu_seconds()
            if status := subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
                sys.exit(f"{program} ended with status {status}")
            forecasts.cpu_seconds += children_cpu_seconds() - before
            rows = read(out / "forecasts.csv", [], "forecast")
        found = {(task.key(row), row[task.time]): row for row in rows}
        for wanted in part.test:
            row = found.get((task.key(wanted), wanted[task.time]))
            if row is None:
                sys.exit(f"there is no forecast for {task.key(wanted)} at {wanted[task.time]}")
            forecasts.points.append(float(row["forecast"]))
            forecasts.intervals.append((float(row["lower"] or "nan"), float(row["upper"] or "nan")))
            forecasts.quantiles.append([float(row[f"q{level}"]) for level in LEVELS])
    return forecasts


def naive(task: Task) -> Forecasts:
    """The last value at that point of the season, else the last; for a new series the mean."""
    forecasts = Forecasts()
    season = task.season or 1
    for part in task.rounds:
        histories = task.histories(part.train)
        new = {0: fmean(float(row[task.target]) for row in part.train)}
        for row in part.test:
            history = histories.get(task.key(row), new)
            alike = (step for step in range(task.step(row), -1, -season) if step in history)
            forecasts.points.append(history[next(alike, max(history))])
    return forecasts


def mean(values: Iterable[float]) -> float:
    listed = list(values)
    return fmean(listed) if listed else math.nan


def scores(task: Task, points: Sequence[float]) -> dict[str, float]:
    """Each of SCORES, and "total". A score that no row defines is NaN."""
    terms: dict[str, list[float]] = {name: [] for name in SCORES}
    forecast_sum = true_sum = 0.0
    remaining = iter(points)
    for part in task.rounds:
        histories = task.histories(part.train)
        pairs_of: dict[Key, list[tuple[float, float]]] = defaultdict(list)
        for row in part.test:
            f, y = task.scored(next(remaining)), task.scored(float(row[task.target]))
            pairs_of[task.key(row)].append((f, y))
            forecast_sum, true_sum = forecast_sum + f, true_sum + y
        for key, pairs in pairs_of.items():
            smape = [200 * abs(f - y) / (abs(f) + abs(y)) if f != y else 0 for f, y in pairs]
            mape = [100 * abs(f / y - 1) for f, y in pairs if y != 0]
            for name, values in ("smape", smape), ("mape", mape):
                terms[name] += values if task.pooled or not values else [fmean(values)]

            past = {step: task.scored(y) for step, y in histories.get(key, {}).items()}
            season = task.season or 1
            absolute = mean(
                abs(y - past[t - season]) for t, y in past.items() if t - season in past
            )
            squared = mean((y - past[t - 1]) ** 2 for t, y in past.items() if t - 1 in past)
            if absolute > 0 and squared > 0:
                terms["mase"].append(fmean(abs(f - y) for f, y in pairs) / absolute)
                terms["rmsse"].append(math.sqrt(fmean((f - y) ** 2 for f, y in pairs) / squared))
    total = forecast_sum / true_sum if true_sum else math.nan
    return {name: mean(values) for name, values in terms.items()} | {"total": total}


def wql(task: Task, forecasts: Forecasts) -> float:
    actual = [task.scored(float(row[task.target])) for row in task.test_rows()]
    loss = sum(
        max(level * (y - task.scored(q)), (level - 1) * (y - task.scored(q)))
        for y, quantiles in zip(actual, forecasts.quantiles, strict=True)
        for level, q in zip(LEVELS, quantiles, strict=True)
    )
    size = sum(map(abs, actual))
    return 2 * loss / len(LEVELS) / size if size else math.nan


def coverage(task: Task, forecasts: Forecasts) -> str:
    rows = task.test_rows()
    hits = [
        lower <= float(row[task.target]) <= upper
        for row, (lower, upper) in zip(rows, forecasts.intervals, strict=True)
    ]
    text = f"the interval covers {100 * mean(hits):.1f}% of {len(hits)} points"
    if task.promotion:
        hits = [hit for hit, row in zip(hits, rows, strict=True) if float(row[task.promotion]) == 1]
        text += f", and {100 * mean(hits):.1f}% of the {len(hits)} on promotion"
    return text


def names(text: str) -> list[str]:
    return text.split(",") if text else []


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("train", type=Path, help="a CSV file with a row for each series and time")
    parser.add_argument("--test", type=Path, help="by default the last --horizon steps of train")
    parser.add_argument("--id", type=names, default=["id"], help="key columns; by default id")
    parser.add_argument("--time", default="t", help="whole numbers or ISO dates; by default t")
    parser.add_argument("--target", default="y", help="by default y")
    parser.add_argument("--features", type=names, default=[], help="columns known in advance")
    parser.add_argument(
        "--season", type=int, help="without it the program detects one; others use 1"
    )
    parser.add_argument("--horizon", type=int, help="by default all of --test")


def add_rounds_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rounds",
        type=lambda text: [int(week) for week in text.split(",")],
        default=range(135, 158, 2),
        help="orange juice: each round's last training week; by default 135,137,...,157",
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("program")
    protocols = parser.add_subparsers(required=True)
    table = protocols.add_parser("table", allow_abbrev=False)
    add_table_arguments(table)
    table.set_defaults(task=table_task)
    m4 = protocols.add_parser("m4", allow_abbrev=False)
    m4.add_argument("train", type=Path)
    m4.add_argument("test", type=Path)
    m4.set_defaults(task=table_task, id=["id"], time="t", target="y", features=[])
    m4.set_defaults(season=24, horizon=48)
    juice = protocols.add_parser("orange-juice", allow_abbrev=False)
    juice.add_argument("table", type=Path)
    juice.add_argument("--units", action="store_true", help="forecast round(exp(logmove))")
    add_rounds_argument(juice)
    juice.set_defaults(task=lambda args: orange_juice_task(args.table, args.rounds, args.units))
    args, flags = parser.parse_known_args()

    start = time.monotonic()
    task: Task = args.task(args)
    ours = run_program(args.program, task, flags)
    baseline = "seasonal naive" if (task.season or 1) > 1 else "last value"
    for method, forecasts in (baseline, naive(task)), ("forecast", ours):
        found = scores(task, forecasts.points)
        shown = [f"{SCORES.get(name, name)} {value:.3f}" for name, value in found.items()]
        print(f"{method}: {', '.join(shown)}")
    print(f"WQL {wql(task, ours):.4f}, and {coverage(task, ours)}")
    print(f"{time.monotonic() - start:.0f} s, and {ours.cpu_seconds:.2f} CPU s in the program")


if __name__ == "__main__":
    main()
