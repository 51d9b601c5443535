"""`forecast` and `Forecaster`. Modules that need narwhals are imported once there is a frame."""

import logging
import numbers
import os
import sys
import tempfile
import threading
import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from .. import _checks, _forecast

FrameT = TypeVar("FrameT")
Names = str | Sequence[str]


@dataclass(frozen=True)
class _Learnt:
    """Replaced as one, so that other threads and a failed update see the old or the new."""

    models: _forecast.Fitted
    frame: Any = None
    future: Any = None


@dataclass(eq=False)
class Forecaster:
    """Forecasts each series of a pandas or Polars frame that has a row for each series and time.

    The options are the flags of the program `manynets-forecast`. None leaves one to the data, or
    to the saved models.

    id: the columns that name a series; None if there is one series.
    time: a column of dates, datetimes, periods, whole numbers or text; or several, as year, month.
    target: the column to forecast.
    horizon: the steps to forecast; not needed with a `future` frame.
    features: columns that are known in advance, such as a price.
    quantiles: further columns of the forecasts, such as [0.05, 0.95].
    metric: forecast the median ("mae"), the mean ("rmse"), or for "mape".
    origin: start after each series' last "row" or last "target", or after the frame's "end".
    absent: whether a missing row is a "gap" or a "zero"; by default the values tell.
    codes: whether a value far from all others, such as -999, is a "gap", or one to "keep".
    step: such as "15min", "1d" or "1mo"; a whole number if the times are.
    season: steps in the main cycle; 1 for none.
    duplicates: how to merge rows of one key and step.
    dates: how to read times that are text or whole numbers.
    timezone: whose clock the series follow, such as "Europe/Berlin", if the times have no zone.
    local: use no nets that series share.
    pooled: let the summary say whether shared nets or nets per series did better.
    model, width, lookback, nets, epochs, seed: each series' own nets, which need no tuning.
    threads: by default all. It changes no forecast.
    progress: show progress and the summary on standard error.

    Each of `fit`, `update` and `predict` sets `models_`, a frame with each series' status and
    backtest, and `summary_`, a text with the warnings and notes.
    """

    id: Names | None = "unique_id"
    time: Names = "ds"
    target: str = "y"
    horizon: int | None = None
    _: KW_ONLY
    features: Names = ()
    quantiles: Sequence[float] = ()
    metric: Literal["mae", "rmse", "mape"] | None = None
    origin: Literal["row", "target", "end"] | None = None
    absent: Literal["gap", "zero"] | None = None
    codes: Literal["gap", "keep"] | None = None
    step: str | int | None = None
    season: int | None = None
    duplicates: Literal["sum", "mean", "first", "last"] | None = None
    dates: (
        Literal["day-first", "month-first", "year-first"]
        | Literal["numbers", "months", "weeks", "periods", "excel", "unix"]
        | None
    ) = None
    timezone: str | None = None
    local: bool = False
    pooled: bool = False
    model: Literal["mlp", "rnn", "gru", "lstm"] | None = None
    width: int | None = None
    lookback: int | None = None
    nets: int | None = None
    epochs: int = 16
    seed: int = 1
    threads: int | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        self._learnt: _Learnt | None = None
        self._training = threading.RLock()  # an update must start from the one before it
        self.models_: Any
        self.summary_: str

    def fit(self, frame: Any, *, future: Any = None) -> Self:
        """Trains new models. `future` has the rows to forecast: keys, times and features."""
        with self._training:
            self._run(frame, future, None, keeps=True)
        return self

    def update(self, frame: Any, *, future: Any = None, append: bool = False) -> Self:
        """Trains the models further, on the whole frame with its new rows.

        With `append`, `frame` has only the new rows, which follow those of the last `fit` or
        `update`. Saved models keep no rows, so the first update after `load` needs them all.
        """
        with self._training:
            learnt = self._fitted()
            earlier = self._kept_frame(learnt) if _checks.flag("append", append) else None
            try:
                self._run(frame, future, learnt.models, keeps=True, above=earlier)
            except ValueError as error:
                if earlier is not None:
                    first = len(earlier)
                    error.add_note(f"Rows count from the earlier frame; the new ones from {first}.")
                raise
        return self

    def predict(
        self,
        frame: Any = None,
        *,
        horizon: int | None = None,
        future: Any = None,
        quantiles: Sequence[float] | None = None,
    ) -> Any:
        """Forecasts with no training, as `forecast` returns them.

        `frame` is the whole history, by default that of the last `fit` or `update`. Its `future`
        also stays, unless you give a frame, a horizon or another.
        """
        learnt = self._fitted()
        if frame is None:
            frame = self._kept_frame(learnt)
            future = learnt.future if future is None and horizon is None else future
        given = {"horizon": horizon, "quantiles": quantiles, "epochs": 0}
        changes = {name: value for name, value in given.items() if value is not None}
        return self._run(frame, future, learnt.models, keeps=False, changes=changes)

    def save(self, folder: _checks.Path) -> None:
        """Writes the folder that the program would have, with its forecasts and report.html."""
        self._fitted().models.save(_checks.path("folder", folder))

    @classmethod
    def load(cls, folder: _checks.Path, **options: Any) -> Self:
        """Opens what `save` or the program's --out wrote. Its columns are the defaults."""
        _checks.keywords(options, [field.name for field in fields(Forecaster)])
        models = _forecast.Fitted.load(_checks.existing("folder", folder))
        id, time, target, features = models.columns()
        saved: dict[str, Any] = {"id": id, "time": time, "target": target, "features": features}
        loaded = cls(**saved | options)
        loaded._learnt = _Learnt(models)
        return loaded

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self).copy()
        del state["_training"]
        if (learnt := state["_learnt"]) is not None:
            with tempfile.TemporaryDirectory(prefix="manynets-") as folder:
                learnt.models.save(os.fsencode(folder))
                files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
            state["_learnt"] = files, learnt.frame, learnt.future
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _training=threading.RLock())
        if state["_learnt"] is not None:
            files, frame, future = state["_learnt"]
            with tempfile.TemporaryDirectory(prefix="manynets-") as folder:
                for name, content in files.items():
                    Path(folder, Path(name).name).write_bytes(content)
                self._learnt = _Learnt(_forecast.Fitted.load(os.fsencode(folder)), frame, future)

    def _fitted(self) -> _Learnt:
        if self._learnt is None:
            raise ValueError("this Forecaster has no models yet: call fit or Forecaster.load")
        return self._learnt

    @staticmethod
    def _kept_frame(learnt: _Learnt) -> Any:
        if learnt.frame is None:
            raise ValueError("saved models keep no history, so give the whole frame")
        return learnt.frame

    def _run(
        self,
        frame: Any,
        future: Any,
        earlier: _forecast.Fitted | None,
        *,
        keeps: bool,
        above: Any = None,
        changes: dict[str, Any] | None = None,
    ) -> Any:
        from . import _frames  # noqa: I001 - first, since it explains a missing narwhals
        from . import _job, _table

        keywords = {field.name: getattr(self, field.name) for field in fields(Forecaster)}
        keywords |= changes or {}
        for name in ("local", "pooled", "progress"):
            keywords[name] = _checks.flag(name, keywords[name])
        if isinstance(self.step, numbers.Integral) and not isinstance(self.step, bool):
            keywords["step"] = str(self.step)
        if earlier is not None:
            keywords["pooled"] = False  # only new models can be compared

        history = _frames.wrap("frame", frame)
        plan = None if future is None else _frames.wrap("future", future, like=history)
        roles = _table.Roles.of(self.id, self.time, self.target, self.features, history)
        history = roles.select("frame", history)
        if above is not None:
            kept = _frames.wrap("the earlier frame", above, like=history)
            history = _table.appended(roles.select("the earlier frame", kept), history, roles)
        outcome = _job.interruptibly(
            partial(_job.run, keywords, roles, history, plan, earlier, keeps)
        )

        logging.getLogger("manynets.forecast").info("%s", outcome.summary)
        if self.progress:
            print(outcome.summary, end="", file=sys.stderr)
        for warning in outcome.warnings:
            warnings.warn(warning, stacklevel=3)
        if outcome.fitted is not None:
            kept_plan = None if plan is None else _frames.snapshot(plan)
            self._learnt = _Learnt(outcome.fitted, _frames.snapshot(history), kept_plan)
        self.models_, self.summary_ = outcome.models, outcome.summary
        return outcome.forecasts


def forecast(
    frame: FrameT,
    id: Names | None = "unique_id",
    time: Names = "ds",
    target: str = "y",
    horizon: int | None = None,
    *,
    future: FrameT | None = None,
    **options: Any,
) -> FrameT:
    """Trains on a pandas or Polars frame, and forecasts each of its series.

    Returns the same kind of frame: the key and time columns, `forecast`, the 80% interval from
    `lower` to `upper`, any quantiles, and the `mean`, which adds up to totals. It has `horizon`
    rows for each series, or else the rows of `future` in their order. The options are those of
    `Forecaster`.
    """
    _checks.keywords(options, [field.name for field in fields(Forecaster)])
    forecaster = Forecaster(id, time, target, horizon, **options)
    result: FrameT = forecaster._run(frame, future, None, keeps=False)
    return result


def cross_validate(
    frame: FrameT,
    id: Names | None = "unique_id",
    time: Names = "ds",
    target: str = "y",
    horizon: int | None = None,
    *,
    origins: int = 3,
    **options: Any,
) -> FrameT:
    """Forecasts each series' last steps from earlier origins, to compare with what happened.

    The origins lie `horizon` steps apart, and the last is that far before the series' end. Each
    gets new models, which see no later target. Features keep their real values.

    Returns the same kind of frame: the key and time columns, the `origin`, the target, and the
    columns of `forecast`. Steps without a target are left out. The options are those of
    `Forecaster`.
    """
    if "future" in options:
        raise TypeError("cross_validate takes no `future`: the frame's own rows give the features")
    _checks.keywords(options, [field.name for field in fields(Forecaster)])
    origins = _checks.integer("origins", origins)
    if horizon is None:
        raise ValueError("give `horizon`: the steps to forecast from each origin")
    forecaster = Forecaster(id, time, target, horizon, **options)
    result: FrameT = forecaster._run(frame, None, None, keeps=False, changes={"origins": origins})
    return result
