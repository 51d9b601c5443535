"""Datasets, which hold a table for each model."""

import itertools
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _checks as check
from . import _core, _frames, _html, _long, _native, _tables
from ._frames import BothNames, Columns
from ._keys import Key, Keys
from ._runs import Runs
from ._tables import ModelData

_SIDES = ("inputs", "targets")
_END = object()
_Order = list[int] | None


class Dataset:
    """A table for each model, with a row for each sample or time step.

    `inputs` and `targets` are lists of K matrices or frames, or arrays of K x rows x columns. A
    vector is one column, and a NaN target is a missing one. `weights` and `lengths` have a vector
    for each table, as in `add`. `dtype` must be the fleet's. The columns of frames go by name, and
    each frame must have those of the first.

    The dataset keeps a copy. With `borrow=True` it uses the inputs and targets where they lie, and
    sees later changes to them. They must then be NumPy arrays of its `dtype`.
    """

    def __init__(
        self,
        inputs: Iterable[ArrayLike] | None = None,
        targets: Iterable[ArrayLike] | None = None,
        *,
        weights: Iterable[ArrayLike] | None = None,
        lengths: Iterable[ArrayLike] | None = None,
        dtype: DTypeLike = np.float32,
        borrow: bool = False,
    ) -> None:
        self._dtype = check.float_type(dtype)
        self._handle = _core.dataset_create(self._dtype.itemsize)
        # The library borrows these tables, and a pickle repeats them and the calls of `repeat`.
        self._steps: list[_native.Table | Runs | tuple[int, int]] = []
        self._size = 0
        self._columns = [Columns(), Columns()]
        self._frames: list[set[int]] = [set(), set()]  # the steps at which each side was a frame
        self._keyed: tuple[Keys, _long.Grouping] | None = None
        self._reordered: tuple[object, Dataset] | None = None
        borrow = check.flag("borrow", borrow)
        if all(part is None for part in (inputs, targets, weights, lengths)):
            if borrow:
                rule = "come with inputs: pass it to each call of add"
                raise ValueError(check.complaint("borrow", borrow, rule))
            return
        shape = getattr(inputs, "shape", None)
        if shape is not None and len(shape) != 3 and getattr(inputs, "dtype", None) != "O":
            rule = "be (models, rows, columns); Dataset.shared gives one table to all models"
            raise ValueError(check.complaint("the shape of inputs", tuple(shape), rule))
        plain = weights is None and lengths is None
        if plain and not borrow and (runs := Runs.of_lists(inputs, targets, self._dtype)):
            self._push_runs(runs)
            return
        parts = {"inputs": inputs, "targets": targets, "weights": weights, "lengths": lengths}
        borrows = [borrow, borrow]
        for side, field in enumerate(_SIDES):
            if not borrow and (copies := self._copies(field, parts[field])) is not None:
                parts[field], borrows[side] = copies, True
        runs = Runs.of_arrays(parts["inputs"], parts["targets"])
        if runs and plain and self._can_borrow(runs):
            self._push_runs(runs)
            return
        for k, table in enumerate(_side_by_side(parts)):
            self._add(table, borrows, f"[{k}]")

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        *,
        by: Hashable | list[Any],
        inputs: Hashable | Iterable[Hashable],
        targets: Hashable | Iterable[Hashable] | None = None,
        order: Hashable | None = None,
        weights: Hashable | None = None,
        sequence: Hashable | None = None,
        dtype: DTypeLike = np.float32,
        threads: int = 0,
    ) -> Self:
        """A table for each key of a pandas or Polars frame. The arguments name its columns.

        `by` has the key, in one column or several. Each key's rows are sorted by `order`, or else
        keep the frame's order. Its first rows are left out for as long as they lack an input, as
        after `shift`. For `sequences`, a key's rows with one value of `sequence` are one sample.
        `threads` is as in `fit`.
        """
        data = cls(dtype=dtype)
        grouping = _long.Grouping(
            _long.names("by", by), _long.name("order", order), _long.name("sequence", sequence)
        )
        names = (
            _long.names("inputs", inputs),
            () if targets is None else _long.names("targets", targets),
        )
        weight = _long.name("weights", weights)
        keys, placed = _long.read(frame, grouping, threads)
        columns = [_long.numbers(frame, side, data.dtype) for side in names]
        trust = None if weight is None else _long.numbers(frame, (weight,), np.float64)[0]
        data._push_runs(placed.runs(data.dtype, columns[0], columns[1], trust))
        data._columns, data._frames = list(map(Columns, names)), [{0}, {0}]
        data._keyed = keys, grouping
        return data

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
        borrow: bool = False,
    ) -> Self:
        """One table for so many models, stored once."""
        models = check.integer("models", models, 1)
        data = cls(dtype=dtype)
        data.add(inputs, targets, weights=weights, lengths=lengths, borrow=borrow)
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
        borrow: bool = False,
    ) -> None:
        """Adds the next model's table: a copy of it, unless `borrow` is True.

        `weights` has a number for each row of the targets. `lengths` cuts the rows into sequences,
        and the targets may then have one row for each sequence.
        """
        self._require_open()
        self._add(ModelData(inputs, targets, weights, lengths), [check.flag("borrow", borrow)] * 2)

    def repeat(self, position: int, count: int) -> None:
        """Gives the table at this position to `count` more models, without a copy."""
        self._require_open()
        step = check.position("position", position, len(self)), check.integer("count", count)
        _core.dataset_repeat(self._handle, *step)
        self._steps.append(step)
        self._size += step[1]

    @property
    def dtype(self) -> check.FloatType:
        """float32 or float64."""
        return self._dtype

    @property
    def keys(self) -> tuple[Key, ...]:
        """Each table's key, sorted, if it came `from_frame`. Several columns give tuples."""
        if self._keyed is None:
            raise AttributeError("only a dataset from Dataset.from_frame has keys")
        return self._keyed[0].all

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        by = f" by {', '.join(self._keyed[1].by)}" if self._keyed else ""
        return f"<Dataset of {len(self)} tables{by}, {self._dtype}>"

    def _repr_html_(self) -> str:
        return _html.of_dataset(self)

    def __getstate__(self) -> dict[str, Any]:
        steps = [tuple(step) for step in self._steps]
        state: dict[str, Any] = {"dtype": self._dtype.name, "steps": steps}
        if self._keyed:
            state["keyed"] = self.keys, tuple(self._keyed[1])
        if self._has_names():
            state |= {"columns": list(map(tuple, self._columns)), "frames": self._frames}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        Dataset.__init__(self, dtype=state["dtype"])
        for step in state["steps"]:
            if len(step) == 2:
                self.repeat(*step)
            elif len(step) == len(Runs._fields):
                self._push_runs(Runs(*step))
            else:
                self._push(_tables.converted(ModelData(*step), self._dtype))
        if "keyed" in state:
            self._keyed = Keys(state["keyed"][0]), _long.Grouping(*state["keyed"][1])
        if "columns" in state:
            self._columns = [Columns(*side) for side in state["columns"]]
            self._frames = list(map(set, state["frames"]))

    @classmethod
    def _of_inputs(cls, inputs: check.Floats, models: int) -> "Dataset":
        """Borrows a checked array: one table for all models, or one for each."""
        if inputs.ndim != 3:
            return cls.shared(models, inputs, dtype=inputs.dtype, borrow=True)
        return cls(inputs, dtype=inputs.dtype, borrow=True)

    @classmethod
    def _of_runs(cls, runs: Runs) -> "Dataset":
        data = cls(dtype=runs.inputs.dtype)
        data._push_runs(runs)
        return data

    @classmethod
    def _of_tables(cls, tables: list[_native.Table]) -> "Dataset":
        """Borrows some of those that `_each` gave."""
        data = cls(dtype=tables[0][0].dtype)
        for table in tables:
            data._push(table)
        return data

    def _each(self) -> list[_native.Table]:
        """Each model's table, with no copy."""
        tables: list[_native.Table] = []
        for step in self._steps:
            if isinstance(step, Runs):
                tables += step.tables()
            else:
                tables += [tables[step[0]]] * step[1] if len(step) == 2 else [step]
        return tables

    def _for_keys(self, keys: Keys | None) -> "Dataset":
        """This dataset, or if it has keys, one with a table for each of these, perhaps empty."""
        if self._keyed is None or (keys.all if keys else ()) == self.keys:
            return self
        if keys is None:
            raise ValueError("the data has keys and the fleet has none: use Fleet(net, data.keys)")
        keys.require_like(self._keyed[0], self._keyed[1].field())
        return Dataset._of_runs(self._runs().at(self._keyed[0].positions(keys)))

    def _runs(self) -> Runs:
        """The one step of a dataset with keys."""
        assert isinstance(self._steps[0], Runs)
        return self._steps[0]

    def _require_open(self) -> None:
        if self._keyed:
            raise ValueError("a dataset with keys takes no more tables: join the frames instead")

    def _can_borrow(self, runs: Runs) -> bool:
        parts = (one for one in runs[:2] if one is not None)
        return all(one.dtype == self._dtype and one.flags.aligned for one in parts)

    def _copies(self, field: str, given: Any) -> Iterable[check.Floats] | None:
        """Of plain arrays, so that one which many models share is still stored once."""
        if isinstance(given, np.ndarray) and given.dtype != "O":
            return check.array(field, given, self._dtype, copy=True)
        if not isinstance(given, list | tuple) or any(type(one) is not np.ndarray for one in given):
            return None
        copies = {}
        for k, one in enumerate(given):
            if id(one) not in copies:
                copies[id(one)] = check.array(f"{field}[{k}]", one, self._dtype, copy=True)
        return [copies[id(one)] for one in given]

    def _add(self, table: ModelData, borrows: list[bool], index: str = "") -> None:
        columns = self._columns.copy()
        parts: Any = [None, None]
        for side in range(1 if table.targets is None else 2):
            field, value = _SIDES[side] + index, table[side]
            if borrows[side]:
                parts[side] = check.borrowed(field, value, self._dtype)
            else:
                parts[side], columns[side] = columns[side].read(field, value, self._dtype)
        _tables.check_rows(table, index)
        self._push((*parts, *_tables.vectors(table, index)))
        self._columns = columns
        for side in (0, 1):
            if columns[side].names and _frames.is_frame(table[side]):
                self._frames[side].add(len(self._steps) - 1)

    def _push(self, table: _native.Table) -> None:
        inputs, targets, *_ = table = _tables.with_a_target_for_each_row(table)
        # Where the rows still differ, it is the library's copying that says best what is wrong.
        _core.dataset_add(self._handle, table, targets is None or len(targets) == len(inputs))
        self._steps.append(table)
        self._size += 1

    def _push_runs(self, runs: Runs) -> None:
        if runs.ends is None:
            _core.dataset_add_runs(self._handle, (*runs[:3], None), runs.firsts, runs.counts)
        else:
            for table in runs.tables():
                _core.dataset_add(self._handle, table, True)
        self._steps.append(runs)
        self._size += len(runs.firsts)

    def _has_names(self) -> bool:
        return any(map(any, self._columns))

    def _names(self) -> BothNames:
        return self._columns[0].names, self._columns[1].names

    def _ordered(self, names: BothNames, with_targets: bool) -> "Dataset":
        """This dataset, or one whose frames have a fleet's columns, which is kept for next time."""
        orders = (
            self._columns[0].order("inputs", names[0]),
            self._columns[1].order("targets", names[1]) if with_targets else None,
        )
        if orders == (None, None):
            return self
        key, last = (orders, len(self._steps)), self._reordered
        if last is None or last[0] != key:
            last = self._reordered = key, self._with_columns(orders)
        return last[1]

    def _with_columns(self, orders: tuple[_Order, _Order]) -> "Dataset":
        other = Dataset(dtype=self._dtype)
        for at, step in enumerate(self._steps):
            if len(step) == 2:
                other.repeat(*step)
                continue
            parts: Any = list(step)
            for side, order in enumerate(orders):
                if order is not None and at in self._frames[side]:
                    parts[side] = parts[side].take(order, axis=1)
            if isinstance(step, Runs):
                other._push_runs(Runs(*parts))
            else:
                other._push(tuple(parts))
        other._keyed = self._keyed
        return other


def _side_by_side(parts: dict[str, Any]) -> Iterator[ModelData]:
    """One table at a time, since a generator may fill the same buffer for its next."""
    given = {field: part for field, part in parts.items() if part is not None or field == "inputs"}
    for field, part in given.items():
        if isinstance(part, dict) or hasattr(part, "columns"):  # these would give their keys
            raise TypeError(check.complaint(field, type(part), "be a list with one for each model"))
        check.iterable(field, part)
    each = [iter(given[field]) if field in given else None for field in ModelData._fields]
    for k in itertools.count():
        row: list[Any] = [None if part is None else next(part, _END) for part in each]
        ended = [one is _END for one in row].count(True)
        if ended == len(given):
            return
        if ended:
            counts = {
                field: k + (one is not _END) + sum(1 for _ in part)
                for field, one, part in zip(ModelData._fields, row, each, strict=True)
                if part is not None
            }
            field = next(field for field in counts if counts[field] != counts["inputs"])
            rule = f"be {counts['inputs']}, as in inputs"
            raise ValueError(check.complaint(f"the length of {field}", counts[field], rule))
        yield ModelData(*row)
