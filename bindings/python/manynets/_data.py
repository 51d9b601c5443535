"""Datasets, which hold a table for each model, and the views that cut tables into samples."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _checks as check
from . import _core, _native
from ._native import Cut

Targets = Literal["last", "every"]
ROWS: Cut = (0, 1, 0, 1, 0)


class ModelData(NamedTuple):
    """One model's table, as a loader returns it. A plain `(inputs, targets)` will do too."""

    inputs: ArrayLike
    targets: ArrayLike | None = None
    weights: ArrayLike | None = None
    lengths: ArrayLike | None = None


def converted(table: ModelData, dtype: check.FloatType, index: str = "") -> _native.Table:
    inputs, targets, weights, lengths = table
    return (
        check.matrix("inputs" + index, inputs, dtype),
        None if targets is None else check.matrix("targets" + index, targets, dtype),
        None if weights is None else check.vector("weights" + index, weights),
        None if lengths is None else check.vector("lengths" + index, lengths),
    )


class Dataset:
    """A table for each model, with a row for each sample or time step.

    `inputs` and `targets` are lists of K matrices or frames, or arrays of K x rows x columns. A
    vector is one column, and a NaN target is a missing one. `weights` and `lengths` have a vector
    for each table, as in `add`. `dtype` must be the fleet's.

    Arrays of that type are used where they lie, so the dataset sees later changes to them.
    """

    def __init__(
        self,
        inputs: Iterable[ArrayLike] | None = None,
        targets: Iterable[ArrayLike] | None = None,
        *,
        weights: Iterable[ArrayLike] | None = None,
        lengths: Iterable[ArrayLike] | None = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self._dtype = check.float_type(dtype)
        self._handle = _core.dataset_create(self._dtype.itemsize)
        self._steps: list[_native.Table | tuple[int, int]] = []  # what a pickle repeats
        self._size = 0
        if all(part is None for part in (inputs, targets, weights, lengths)):
            return
        shape = getattr(inputs, "shape", None)
        if shape is not None and len(shape) != 3 and getattr(inputs, "dtype", None) != "O":
            rule = "be (models, rows, columns); Dataset.shared gives one table to all models"
            raise ValueError(check.complaint("the shape of inputs", tuple(shape), rule))
        parts = [self._tables("inputs", inputs)]
        count = len(parts[0])
        for field, given in (("targets", targets), ("weights", weights), ("lengths", lengths)):
            parts.append([None] * count if given is None else self._tables(field, given))
            if len(parts[-1]) != count:
                rule = f"be {count}, as in inputs"
                raise ValueError(check.complaint(f"the length of {field}", len(parts[-1]), rule))
        for k, table in enumerate(zip(*parts, strict=True)):
            self._add(converted(ModelData(*table), self._dtype, f"[{k}]"))

    @classmethod
    def shared(
        cls,
        models: int,
        inputs: ArrayLike,
        targets: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
        lengths: ArrayLike | None = None,
        dtype: DTypeLike = np.float32,
    ) -> Self:
        """One table for so many models, stored once."""
        models = check.integer("models", models, 1)
        data = cls(dtype=dtype)
        data.add(inputs, targets, weights=weights, lengths=lengths)
        if models > 1:
            data.repeat(0, models - 1)
        return data

    def add(
        self,
        inputs: ArrayLike,
        targets: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
        lengths: ArrayLike | None = None,
    ) -> None:
        """Adds the next model's table. Arrays of the dataset's type are not copied.

        `weights` has a number for each row of the targets. `lengths` cuts the rows into sequences,
        and the targets may then have one row for each sequence.
        """
        self._add(converted(ModelData(inputs, targets, weights, lengths), self._dtype))

    def repeat(self, position: int, count: int) -> None:
        """Gives the table at this position to `count` more models, without a copy."""
        step = check.position("position", position, len(self)), check.integer("count", count)
        _core.dataset_repeat(self._handle, *step)
        self._steps.append(step)
        self._size += step[1]

    @property
    def dtype(self) -> check.FloatType:
        """float32 or float64."""
        return self._dtype

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"<Dataset of {len(self)} tables, {self._dtype}>"

    def __getstate__(self) -> dict[str, Any]:
        return {"dtype": self._dtype.name, "steps": self._steps}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Dataset.__init__(self, dtype=state["dtype"])
        for step in state["steps"]:
            if len(step) == 2:
                self.repeat(*step)
            else:
                self._add(converted(ModelData(*step), self._dtype))

    def _tables(self, field: str, given: Any) -> list[Any]:
        if isinstance(given, dict) or hasattr(given, "columns"):  # these would give their keys
            raise TypeError(
                check.complaint(field, type(given), "be a list with one for each model")
            )
        if isinstance(given, np.ndarray) and given.dtype != "O" and field in ("inputs", "targets"):
            given = check.array(field, given, self._dtype)
        return check.listed(field, given)

    def _add(self, table: _native.Table) -> None:
        inputs, targets, *_ = table
        # The library spreads a target for each sequence over the rows, which takes a copy.
        _core.dataset_add(self._handle, table, targets is None or len(targets) == len(inputs))
        self._steps.append(table)
        self._size += 1


class View:
    """A dataset cut into samples, as `series`, `windows` and `sequences` return it."""

    def __init__(self, data: Dataset, cut: Cut) -> None:
        self._data = check.instance("data", data, Dataset)
        self._cut = cut


def series(data: Dataset, *, truncation: int = 1) -> View:
    """Each table is one sequence, whose state is carried on. An update takes `truncation` rows."""
    return View(data, (1, check.integer("truncation", truncation, 1), 0, 1, 0))


def windows(data: Dataset, length: int, *, stride: int = 1, targets: Targets = "last") -> View:
    """A sample is `length` rows from zero state, of which the last or every one is scored."""
    length, stride = check.integer("length", length, 1), check.integer("stride", stride, 1)
    return View(data, (2, 1, length, stride, check.choice("targets", targets, ("last", "every"))))


def sequences(data: Dataset, *, targets: Targets = "last") -> View:
    """A sample is one of the sequences that a table's `lengths` marks, from zero state."""
    return View(data, (3, 1, 0, 1, check.choice("targets", targets, ("last", "every"))))


def unpack(data: Dataset | View, dtype: check.FloatType) -> tuple[_core.Handle, Cut]:
    """What the library takes for data that a fleet of this type is to read."""
    if not isinstance(data, Dataset | View):
        rule = "be a Dataset, or its series, windows or sequences"
        raise TypeError(check.complaint("data", data, rule))
    tables, cut = (data._data, data._cut) if isinstance(data, View) else (data, ROWS)
    if tables.dtype != dtype:
        rule = f"be the fleet's: pass dtype={dtype.name!r} to Dataset"
        raise TypeError(check.complaint("the dataset's dtype", tables.dtype.name, rule))
    return tables._handle, cut
