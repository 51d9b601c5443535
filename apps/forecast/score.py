#!/usr/bin/env python3
"""Scores the forecast program on two public data sets, by their published protocols.

    score.py PROGRAM m4 TRAIN.csv TEST.csv [FLAGS...]     columns id,t,y
    score.py PROGRAM orange-juice TABLE.csv [FLAGS...]    columns store,brand,week,logmove,...

FLAGS go to the program. The naive score that is printed too checks the data and this scorer.
"""

import argparse
import csv
import math
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

Row = dict[str, str]


def read(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def write(path: Path, columns: list[str], rows: Iterable[Row]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


def forecast(command: list[str], keys: list[str], test: list[Row], scratch: Path) -> list[Row]:
    """The program's forecast for each test row."""
    subprocess.run(
        [*command, "--quiet", "--out", str(scratch / "out")],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    rows = read(scratch / "out" / "forecasts.csv")
    found = {tuple(row[key] for key in keys): row for row in rows}
    return [found[tuple(row[key] for key in keys)] for row in test]


def coverage(forecasts: list[Row], actual: list[float]) -> str:
    share = fmean(
        float(row["lower"]) <= y <= float(row["upper"])
        for row, y in zip(forecasts, actual, strict=True)
    )
    return f"the interval covers {100 * share:.1f}% of {len(actual)} points"


def score_m4(args: argparse.Namespace, flags: list[str], scratch: Path) -> None:
    season, horizon = 24, 48
    history: dict[str, list[float]] = defaultdict(list)
    for row in sorted(read(args.train), key=lambda row: int(row["t"])):
        history[row["id"]].append(float(row["y"]))
    test = sorted(read(args.test), key=lambda row: (row["id"], int(row["t"])))
    actual = [float(row["y"]) for row in test]
    unit = {
        key: fmean(abs(a - b) for a, b in zip(y[season:], y, strict=False))
        for key, y in history.items()
    }

    def report(name: str, values: list[float]) -> None:
        points = list(zip(test, values, actual, strict=True))
        smape = fmean(200 * abs(f - y) / (abs(f) + abs(y)) for _, f, y in points)
        mase = fmean(abs(f - y) / unit[row["id"]] for row, f, y in points)
        print(f"{name}: sMAPE {smape:.3f}, MASE {mase:.3f}")

    command = [args.program, str(args.train), "--id", "id", "--time", "t"]
    command += ["--target", "y", "--horizon", str(horizon), "--season", str(season)]
    forecasts = forecast(command + flags, ["id", "t"], test, scratch)
    naive = [history[row["id"]][i % season - season] for i, row in enumerate(test)]
    report("seasonal naive", naive)
    report("forecast", [float(row["forecast"]) for row in forecasts])
    print(coverage(forecasts, actual))


def score_orange_juice(args: argparse.Namespace, flags: list[str], scratch: Path) -> None:
    keys = ["store", "brand", "week"]
    features = [f"price{i}" for i in range(1, 12)] + ["deal", "feat"]
    table = sorted(read(args.table), key=lambda row: int(row["week"]))
    history, future = scratch / "history.csv", scratch / "future.csv"
    command = [args.program, str(history), "--id", "store,brand", "--time", "week"]
    command += ["--target", "logmove", "--features", ",".join(features)]
    command += ["--future", str(future)]

    forecasts: list[Row] = []
    naive: list[float] = []
    actual: list[float] = []
    for end in args.rounds:
        train = [row for row in table if int(row["week"]) <= end]
        test = [row for row in table if int(row["week"]) - end in (2, 3)]
        write(history, [*keys, "logmove", *features], train)
        write(future, keys + features, test)
        forecasts += forecast(command + flags, keys, test, scratch)
        last = {(row["store"], row["brand"]): float(row["logmove"]) for row in train}
        naive += [last[row["store"], row["brand"]] for row in test]
        actual += [float(row["logmove"]) for row in test]

    def report(name: str, values: list[float]) -> None:
        mape = fmean(
            100 * abs(round(math.exp(f)) / round(math.exp(y)) - 1)
            for f, y in zip(values, actual, strict=True)
        )
        print(f"{name}: MAPE {mape:.2f}")

    report("last value", naive)
    report("forecast", [float(row["forecast"]) for row in forecasts])
    print(coverage(forecasts, actual))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program")
    protocols = parser.add_subparsers(required=True)
    m4 = protocols.add_parser("m4")
    m4.add_argument("train", type=Path)
    m4.add_argument("test", type=Path)
    m4.set_defaults(score=score_m4)
    juice = protocols.add_parser("orange-juice")
    juice.add_argument("table", type=Path)
    juice.add_argument(
        "--rounds",
        type=lambda text: [int(week) for week in text.split(",")],
        default=range(135, 158, 2),
        help="each round's last training week; by default 135,137,...,157",
    )
    juice.set_defaults(score=score_orange_juice)
    args, flags = parser.parse_known_args()

    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        args.score(args, flags, Path(scratch))
    print(f"{time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    main()
