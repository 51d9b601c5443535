"""The views that cut a dataset's tables into samples."""

from typing import Literal

from . import _checks as check
from ._data import Dataset
from ._frames import is_frame
from ._native import ROWS, SEQUENCES, SERIES, WINDOWS, Cut

Targets = Literal["last", "every"]


class View:
    """A dataset cut into samples, as `series`, `windows` and `sequences` return it."""

    def __init__(self, data: Dataset, cut: Cut) -> None:
        self._data = check.instance("data", data, Dataset)
        self._cut = cut

    def __repr__(self) -> str:
        kind = {SERIES: "series", WINDOWS: "windows", SEQUENCES: "sequences"}[self._cut[0]]
        return f"<{kind} of {self._data}>"


def series(data: Dataset, *, truncation: int = 1) -> View:
    """Each table is one sequence, whose state is carried on. An update takes `truncation` rows."""
    return View(data, (SERIES, check.integer("truncation", truncation, 1), 0, 1, 0))


def windows(data: Dataset, length: int, *, stride: int = 1, targets: Targets = "last") -> View:
    """A sample is `length` rows from zero state, of which the last or every one is scored."""
    length, stride = check.integer("length", length, 1), check.integer("stride", stride, 1)
    return View(data, (WINDOWS, 1, length, stride, _every(targets)))


def sequences(data: Dataset, *, targets: Targets = "last") -> View:
    """A sample is one of the sequences that a table's `lengths` marks, from zero state."""
    return View(data, (SEQUENCES, 1, 0, 1, _every(targets)))


def _every(targets: Targets) -> int:
    return check.choice("targets", targets, ("last", "every"))


def unpack(data: Dataset | View, dtype: check.FloatType) -> tuple[Dataset, Cut]:
    """The parts of data that a fleet of this type is to read."""
    if not isinstance(data, Dataset | View):
        rule = "be a Dataset, or its series, windows or sequences"
        if is_frame(data):
            rule += ": make one with Dataset.from_frame(frame, by=..., inputs=..., targets=...)"
        raise TypeError(check.complaint("data", data, rule))
    tables, cut = (data._data, data._cut) if isinstance(data, View) else (data, ROWS)
    if tables.dtype != dtype:
        rule = f"be the fleet's: pass dtype={dtype.name!r} to Dataset"
        raise TypeError(check.complaint("the dataset's dtype", tables.dtype.name, rule))
    return tables, cut
