"""What training did: an outcome for each model, as objects, arrays or a frame."""

import enum
import importlib
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _checks as check
from . import _core, _html, _native
from ._keys import ByKey, Key, Keys
from ._options import TABLE


class FitWarning(UserWarning):
    """Models failed in a fit, or a store could not check their data. It gives the counts."""


def warn_of_failures(sentence: str, depth: int = 1) -> None:
    """The library's sentence, if it has one. The user is `depth` calls above the caller."""
    if sentence:
        warnings.warn(sentence, FitWarning, stacklevel=2 + depth)


class Status(enum.StrEnum):
    """How a model stands. Each is equal to its text."""

    Untrained = "untrained"
    Finished = "finished"
    Converged = "converged"
    StoppedEarly = "stopped early"
    Interrupted = "interrupted"
    Diverged = "diverged"
    BadData = "bad data"
    NoData = "no data"
    LoadFailed = "load failed"
    Running = "running"
    FailedCheck = "failed check"


_STATUSES = list(Status)  # in the order of the library's numbers
_FAILURES = (Status.Diverged, Status.BadData, Status.NoData, Status.LoadFailed, Status.FailedCheck)


@dataclass(frozen=True)
class Outcome:
    """One model's training so far.

    `loss` is the mean over the last whole epoch, and `epochs` and `steps` count all calls. With
    patience the fleet holds the weights of `best_epoch`. `reason` says why a model failed.
    """

    id: int
    status: Status
    epochs: int
    steps: int
    best_epoch: int
    loss: float
    validation_loss: float
    best_loss: float
    reason: str


def outcome_from(row: _native.Outcome) -> Outcome:
    return Outcome(row[0], _STATUSES[row[1]], *row[2:])


@dataclass(frozen=True)
class Plan:
    """How the work was laid out over lanes and threads, and the `reason` in words."""

    layout: str
    threads: int
    threads_per_model: int
    sharing: str
    instruction_set: str
    lanes: int
    reason: str
    precision: str


def plan_from(info: dict[str, Any]) -> Plan:
    layout, threads, team, sharing, lanes, reason, precision = info["plan"]
    chosen = {"layout": layout, "sharing": sharing, "precision": precision}
    layout, sharing, precision = (TABLE["fit"][name].choices[i] for name, i in chosen.items())
    return Plan(layout, threads, team, sharing, _core.instruction_set(), lanes, reason, precision)


class Report:
    """An `Outcome` for each model: `report[k]`, or each field as an array, as in `report.loss`.

    `seconds`, `samples` and `plan` are those of the call to `fit`.
    """

    _keys: tuple[Key, ...] = ()
    _by: tuple[str, ...] = ("key",)

    def __init__(self, handle: _core.Handle, history: bool = False) -> None:
        info = _core.report_describe(handle)
        columns = info["outcomes"]
        self.id: NDArray[np.uint64] = np.array(columns[0], np.uint64)
        self.status: NDArray[np.str_] = np.array([s.value for s in Status])[columns[1]]
        self.epochs: NDArray[np.int64] = np.array(columns[2], np.int64)
        self.steps: NDArray[np.int64] = np.array(columns[3], np.int64)
        self.best_epoch: NDArray[np.int64] = np.array(columns[4], np.int64)
        self.loss: NDArray[np.float64] = np.array(columns[5], np.float64)
        self.validation_loss: NDArray[np.float64] = np.array(columns[6], np.float64)
        self.best_loss: NDArray[np.float64] = np.array(columns[7], np.float64)
        self.reason: NDArray[np.object_] = np.array(columns[8], object)
        self.seconds: float = info["seconds"]
        self.samples: int = info["samples"]
        self.plan: Plan = plan_from(info)
        self._warning: str = info["warning"]
        self._histories = _core.report_histories(handle, len(self)) if history else None

    @property
    def keys(self) -> tuple[Key, ...]:
        """Each model's key, if the fleet has keys."""
        if not self._keys:
            raise AttributeError("only a report on a fleet with keys has them")
        return self._keys

    @property
    def loc(self) -> ByKey:
        """`loc[key]` is that key's `Outcome`."""
        return ByKey(self, self._index)

    @cached_property
    def _index(self) -> Keys | None:
        return Keys(self._keys) if self._keys else None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_index"}

    @property
    def samples_per_second(self) -> float:
        """A sample here is a row or a time step."""
        return self.samples / self.seconds if self.seconds > 0 else 0.0

    def count(self, status: Status | str) -> int:
        """How many models ended that way."""
        index = check.choice("status", status, [s.value for s in Status])
        return int(np.count_nonzero(self.status == _STATUSES[index].value))

    def history(self, position: int) -> dict[str, NDArray[np.float64]]:
        """One model's "loss" and "validation_loss" for each epoch of the call."""
        if self._histories is None:
            raise ValueError("there is no history: pass history=True to fit")
        losses = self._histories[check.position("position", position, len(self))]
        return {"loss": losses[:, 0], "validation_loss": losses[:, 1]}

    def to_frame(self, library: Literal["pandas", "polars"] = "pandas") -> Any:
        """A data frame with a row for each model, and a column for each field of `Outcome`.

        Keys replace the ids. They are the index in pandas, and the first columns in Polars.
        """
        check.choice("library", library, ("pandas", "polars"))
        columns = {item.name: getattr(self, item.name) for item in fields(Outcome)}
        columns["reason"] = self.reason.tolist()
        module = importlib.import_module(library)
        if not self._keys:
            return module.DataFrame(columns)
        del columns["id"]
        several = isinstance(self._keys[0], tuple)
        parts = list(zip(*self._keys, strict=True)) if several else [self._keys]
        names = self._by if len(self._by) == len(parts) else [f"key_{i}" for i in range(len(parts))]
        if library == "polars":
            each = [*zip(names, parts, strict=True), *columns.items()]
            return module.DataFrame([module.Series(*pair, strict=False) for pair in each])
        index = module.MultiIndex.from_arrays(parts, names=names)
        return module.DataFrame(columns, index if several else index.get_level_values(0))

    def plot(self, axes: Any = None) -> Any:
        """Draws the losses with Matplotlib, on new axes unless you give some, and returns those.

        After a fit with `history=True` it shows them by epoch, and otherwise a histogram.
        """
        from ._plot import plot

        return plot(np.column_stack([self.loss, self.validation_loss]), self._histories, axes)

    def _explain(self, reasons: dict[int, str]) -> None:
        """Fills in the reasons for failures in another process, which the library does not have."""
        for i, k in enumerate(np.flatnonzero(self._failures()) if reasons else ()):
            self.reason[k] = self.reason[k] or reasons.get(int(k), "")
            if i == 0 and self.reason[k] and self._warning.endswith(f"({self.status[k]})."):
                self._warning = f"{self._warning[:-1]}: {self.reason[k]}"

    def _failures(self) -> NDArray[np.bool_]:
        return np.isin(self.status, [status.value for status in _FAILURES])

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, position: int) -> Outcome:
        k = check.position("position", position, len(self))
        values = {item.name: getattr(self, item.name).item(k) for item in fields(Outcome)}
        values["status"] = Status(values["status"])
        return Outcome(**values)

    def __iter__(self) -> Iterator[Outcome]:
        return (self[k] for k in range(len(self)))

    def __repr__(self) -> str:
        first = "".join(f"; {name}: {reason}" for name, _, reason in self._reasons()[:1])
        return f"<Report: {self._counts()}{first}>"

    def _repr_html_(self) -> str:
        return _html.of_report(self)

    def _counts(self) -> str:
        counts = Counter(self.status.tolist()).most_common()
        return ", ".join(f"{n} {status}" for status, n in counts) or "no models"

    def _reasons(self) -> list[tuple[str, str, str]]:
        return [
            (
                str(self._keys[k]) if self._keys else f"id {self.id[k]}",
                self.status[k],
                self.reason[k],
            )
            for k in np.flatnonzero(self._failures())
        ]
