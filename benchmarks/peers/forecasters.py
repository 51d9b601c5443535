"""Compares the forecast program with statsforecast and mlforecast, by score and CPU time.

    ./run peers forecast TRAIN.csv [--test TEST.csv] [--horizon H] [--season S] [FLAGS...]
    ./run peers forecast TABLE.csv --orange-juice [--rounds 135,137] [FLAGS...]

FLAGS that are not listed here go to the program. src/forecast/score.py defines the scores.
The program's time is its whole process, with reading and writing. A peer's is its fit and forecast
on one thread, after a warm-up on a few series, so imports and compilation are left out.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import score
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.lag_transforms import ExpandingMean, RollingMean
from mlforecast.target_transforms import Differences, GlobalSklearnTransformer, LocalStandardScaler
from sklearn.preprocessing import FunctionTransformer
from statsforecast import StatsForecast
from statsforecast.models import AutoETS, AutoTheta, Naive

INDEX = ["unique_id", "ds"]


@dataclass
class Panel:
    """A round as the peers need it: series by number, and a row for every step."""

    past: pd.DataFrame  # INDEX, y, seen, the features
    future: pd.DataFrame  # INDEX and the features, for `horizon` steps of each series
    wanted: pd.MultiIndex  # the test rows
    keys: pd.DataFrame  # by series, a category for each key column
    horizon: int
    season: int

    def first(self, count: int) -> "Panel":
        past, future = (rows[rows.unique_id < count] for rows in (self.past, self.future))
        return Panel(past, future, self.wanted, self.keys, self.horizon, self.season)


def as_numbers(cells: pd.Series) -> pd.Series:
    try:
        return pd.to_numeric(cells.replace("", np.nan))
    except ValueError:
        return pd.Series(pd.factorize(cells)[0], cells.index)


def make_panel(task: score.Task, part: score.Round) -> Panel:
    """A missing target is interpolated, and a missing feature keeps its last value."""
    histories = task.histories(part.train)
    numbers = {key: number for number, key in enumerate(histories)}
    ends = task.ends(part.train)
    ahead = (task.step(row) - ends[task.key(row)] for row in part.test if task.key(row) in ends)
    horizon = max(ahead, default=1)

    rows = part.train + part.test
    given = pd.DataFrame(
        {"y": [float(row[task.target]) for row in part.train] + [np.nan] * len(part.test)}
    )
    features = [f"x{i}" for i in range(len(task.features))]
    for name, column in zip(features, task.features, strict=True):
        given[name] = as_numbers(pd.Series([row[column] for row in rows]))
    places = [(numbers.get(task.key(row), -1), task.step(row)) for row in rows]
    given.index = pd.MultiIndex.from_tuples(places, names=INDEX)
    grid = [
        (numbers[key], step)
        for key, history in histories.items()
        for step in range(min(history), ends[key] + horizon + 1)
    ]
    table = given[~given.index.duplicated()].reindex(pd.MultiIndex.from_tuples(grid, names=INDEX))
    table = table.reset_index()
    if features:
        table[features] = table.groupby("unique_id")[features].ffill()
    is_past = table.groupby("unique_id").cumcount(ascending=False) >= horizon
    past = table[is_past].reset_index(drop=True)
    past["seen"] = past.y.notna().astype(float)
    past["y"] = past.y.interpolate()  # each series starts and ends with a target
    future = table.loc[~is_past, INDEX + features]
    keys = pd.DataFrame(list(numbers)).add_prefix("key").astype("category")
    return Panel(past, future, given.index[len(part.train) :], keys, horizon, task.season or 1)


def statistical(model: type, panel: Panel, _score: str) -> pd.DataFrame:
    models = [model(season_length=panel.season, alias="forecast")]
    fleet = StatsForecast(models, freq=1, n_jobs=1, fallback_model=Naive())
    return fleet.forecast(df=panel.past[[*INDEX, "y"]], h=panel.horizon)


def best_differences(y: pd.Series, series: pd.Series, season: int) -> list[int]:
    """Trees cannot follow a trend, so take the differences that leave the least variance."""

    def variance_left(lags: list[int]) -> float:
        changes = y
        for lag in lags:
            changes = changes.groupby(series).diff(lag)
        return float((changes.groupby(series).var() / y.groupby(series).var()).median())

    shortest = series.value_counts().min()
    choices = [[], [1], [season], [1, season]] if season > 1 else [[], [1]]
    return min((lags for lags in choices if sum(lags) < shortest), key=variance_left)


def boosted(panel: Panel, score_name: str) -> pd.DataFrame:
    """One recursive LightGBM model for all series, with the loss that suits the score."""
    past, season = panel.past.copy(), panel.season
    positive = bool((past.y > 0).all())
    in_logs = positive and score_name != "rmsse"  # a logarithm keeps medians, but not means
    transforms = [GlobalSklearnTransformer(FunctionTransformer(np.log, np.exp))] if in_logs else []
    if lags := best_differences(np.log(past.y) if in_logs else past.y, past.unique_id, season):
        transforms.append(Differences(lags))
    transforms.append(LocalStandardScaler())
    if positive and score_name == "mape":  # MAPE is least at the median weighted by 1 / y
        inverse = 1 / past.y
        past["seen"] *= inverse / inverse.groupby(past.unique_id).transform("mean")

    def phase(steps: pd.Series) -> pd.Series:
        return steps % season

    model = LGBMRegressor(
        objective="l2" if score_name == "rmsse" else "l1",
        n_estimators=500,
        learning_rate=0.05,
        num_leaves=63,
        colsample_bytree=0.8,
        random_state=1,
        n_jobs=1,
        verbosity=-1,
    )
    seasons = [season * count for count in (1, 2, 3, 7)]
    windows = sorted({3, 6, 12, max(season, 3), max(2 * season, 3)})
    fleet = MLForecast(
        {"forecast": model},
        freq=1,
        lags=sorted({*range(1, max(min(season, 24), 6) + 1), *seasons}),
        lag_transforms={1: [ExpandingMean(), *(RollingMean(size, 1) for size in windows)]},
        date_features=[phase] if season > 1 else [],
        target_transforms=transforms,
    )
    has_features = len(panel.future.columns) > len(INDEX)
    # Keys tell the trees how a series answers to the features, such as which price is its own.
    static = list(panel.keys.columns) if has_features else []
    past = past.join(panel.keys[static], on="unique_id")
    fleet.fit(past, static_features=static, dropna=False, weight_col="seen")
    return fleet.predict(panel.horizon, X_df=panel.future if has_features else None)


Peer = Callable[[Panel, str], pd.DataFrame]
PEERS: dict[str, Peer] = {
    "ets": partial(statistical, AutoETS),
    "theta": partial(statistical, AutoTheta),
    "lightgbm": boosted,
}
TITLES = {
    "naive": "naive",
    "forecast": "forecast",
    "ets": "statsforecast AutoETS",
    "theta": "statsforecast AutoTheta",
    "lightgbm": "mlforecast LightGBM",
}


def run_peer(peer: Peer, task: score.Task, score_name: str) -> score.Forecasts:
    forecasts = score.Forecasts()
    for part in task.rounds:
        panel = make_panel(task, part)
        if part is task.rounds[0]:
            peer(panel.first(3), score_name)
        start = time.process_time()
        found = peer(panel, score_name)
        forecasts.cpu_seconds += time.process_time() - start
        points = found.set_index(INDEX).forecast.reindex(panel.wanted)
        if panel.past.y.min() >= 0:
            points = points.clip(lower=0)
        forecasts.points += points.tolist()
    # A peer has no answer for a series without a past.
    pairs = zip(forecasts.points, score.naive(task).points, strict=True)
    forecasts.points = [point if np.isfinite(point) else fallback for point, fallback in pairs]
    return forecasts


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./run peers forecast",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    score.add_table_arguments(parser)
    parser.add_argument("--orange-juice", action="store_true", help="that protocol, in units")
    score.add_rounds_argument(parser)
    parser.add_argument(
        "--score",
        choices=score.SCORES,
        help="shown first; picks LightGBM's loss. By default smape, or mape for orange juice",
    )
    parser.add_argument(
        "--only", type=score.names, default=list(TITLES), help=f"some of {','.join(TITLES)}"
    )
    parser.add_argument("--program", required=True, help="the forecast program")
    args, flags = parser.parse_known_args()
    if unknown := set(args.only) - set(TITLES):
        parser.error(f"--only has {','.join(sorted(unknown))}; choose from {','.join(TITLES)}")
    if args.orange_juice:
        task = score.orange_juice_task(args.train, args.rounds, units=True)
        task.season = args.season
    else:
        task = score.table_task(args)
    score_name = args.score or ("mape" if args.orange_juice else "smape")
    columns = [score_name, *(name for name in score.SCORES if name != score_name), "total"]

    warnings.simplefilter("ignore")  # the peers warn about each short or constant series
    titles = [score.SCORES.get(name, name) for name in columns]
    print(f"{'method':24}" + "".join(f"{title:>10}" for title in [*titles, "CPU s"]))
    for method in args.only:
        if method == "naive":
            forecasts = score.naive(task)
        elif method == "forecast":
            forecasts = score.run_program(args.program, task, flags)
        else:
            forecasts = run_peer(PEERS[method], task, score_name)
        found = score.scores(task, forecasts.points)
        cells = "".join(f"{found[name]:10.3f}" for name in columns)
        print(f"{TITLES[method]:24}{cells}{forecasts.cpu_seconds:10.2f}", flush=True)


if __name__ == "__main__":
    main()
