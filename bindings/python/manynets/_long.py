"""Reads a long pandas or Polars frame, which holds the rows of many keys, into a table for each."""

from typing import Any, NamedTuple

import numpy as np

from . import _checks as check
from . import _core, _frames, _groups
from ._frames import Names
from ._keys import Keys
from ._native import Integers
from ._runs import Runs

# The types that the extension reads where they lie.
_READ = tuple(map(np.dtype, (np.float32, np.float64, np.int64, np.int32, np.bool_)))


class Grouping(NamedTuple):
    """The columns that say whose a row is, and where it stands among that key's."""

    by: Names
    order: str | None
    sequence: str | None


class Long(NamedTuple):
    """Row i of the frame has become row `places[i]` of the runs."""

    keys: Keys
    runs: Runs
    places: Integers


def names(field: str, labels: Any) -> Names:
    """Of one column, or of several."""
    several = np.iterable(labels) and not isinstance(labels, str)
    if _frames.is_frame(labels) or _frames.is_series(labels) or (several and len(labels) == 0):
        raise TypeError(check.complaint(field, labels, "be a column's name, or a list of names"))
    return _frames.checked_names(field, labels if several else [labels])


def name(field: str, label: Any) -> str | None:
    if np.iterable(label) and not isinstance(label, str):
        raise TypeError(check.complaint(field, label, "be one column's name"))
    return None if label is None else str(label)


def read(
    frame: Any,
    grouping: Grouping,
    dtype: check.FloatType,
    inputs: Names,
    targets: Names = (),
    weights: str | None = None,
) -> Long:
    if not _frames.is_frame(frame):
        raise TypeError(check.complaint("frame", type(frame), "be a pandas or Polars DataFrame"))
    order, sequence = _order(frame, grouping)
    columns = [_frames.column(frame, one) for one in grouping.by]
    groups = _groups.group(f"the key {', '.join(map(repr, grouping.by))}", columns, order)
    if groups.tie >= 0:
        raise ValueError(_tie(frame, grouping, groups.tie))
    keys = Keys(groups.labels)
    if len(set(keys.all)) < len(keys.all):
        raise ValueError("two keys are times within one microsecond, but must differ by more")

    def spread(columns: Names, dtype: Any = dtype) -> Any:
        into = np.empty((len(groups.places), len(columns)), dtype)
        _core.spread_rows([_numbers(frame, one, dtype) for one in columns], groups.places, into)
        return into

    stops = np.cumsum(groups.counts)
    runs = Runs(
        spread(inputs),
        spread(targets) if targets else None,
        None if weights is None else spread((weights,), np.float64)[:, 0],
        None if sequence is None else _ends(sequence, groups.places, stops),
        stops - groups.counts,
        groups.counts,
    )
    _core.skip_empty_starts(runs.inputs, runs.firsts, runs.counts)
    return Long(keys, runs, groups.places)


def _numbers(frame: Any, name: str, dtype: Any) -> Any:
    values = np.asarray(_frames.column(frame, name))
    if values.dtype in _READ and values.flags.aligned:
        return values
    return check.array(f"the column {name!r}", values, dtype)


def _order(frame: Any, grouping: Grouping) -> tuple[Integers | None, Integers | None]:
    """Numbers that rise with each row's sequence and then its order, and its sequence's number."""
    order = None if grouping.order is None else _times(frame, grouping.order)
    if grouping.sequence is None:
        return order, None
    field = f"the column {grouping.sequence!r}"
    groups = _groups.group(field, [_frames.column(frame, grouping.sequence)])
    sequence = np.repeat(np.arange(len(groups.counts)), groups.counts)[groups.places]
    within = np.arange(len(frame)) if order is None else np.unique(order, return_inverse=True)[1]
    return sequence * len(frame) + within, sequence


def _times(frame: Any, name: str) -> Integers:
    """Whole numbers in the column's order. Text is refused, since "10/1" sorts before "9/30"."""
    column = _frames.column(frame, name)
    values = None
    if _frames.is_polars(column):
        kind = column.dtype
        ordered = kind.is_numeric() or kind.is_temporal() or type(kind).__name__ == "Enum"
        if ordered and not column.has_nulls():
            values = column.to_physical().to_numpy()
    elif not column.hasnans:
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iufmM":
            values = column.to_numpy()
        elif _has_order(column):
            values = column.factorize(sort=True)[0]
    if values is not None and values.dtype.kind in "imM":
        return np.ascontiguousarray(values.view(f"i{values.itemsize}"), np.int64)
    if values is not None and (values == values).all():
        return np.unique(values, return_inverse=True)[1]
    raise ValueError(
        f"the column {name!r} of {column.dtype} gives the order, so must hold numbers or times, "
        "with none missing: turn text into times first, as pd.to_datetime does"
    )


def _has_order(column: Any) -> bool:
    """For pandas' own types, and objects."""
    if hasattr(column.dtype, "ordered"):
        return bool(column.dtype.ordered)
    return not any(isinstance(one, str) for one in column.array[:1])


def _ends(sequence: Integers, places: Integers, stops: Integers) -> Any:
    placed = np.empty_like(sequence)
    placed[places] = sequence
    ends = np.diff(placed, append=-1) != 0
    ends[stops - 1] = True
    return ends


def _tie(frame: Any, grouping: Grouping, row: int) -> str:
    def value(name: str) -> str:
        column = _frames.column(frame, name)
        return f"{name} {getattr(column, 'array', column)[row]}"

    shared = [name for name in (*grouping.by, grouping.sequence, grouping.order) if name]
    return (
        f"two rows have {' and '.join(map(value, shared))}, so their order is unknown: add up such "
        "rows, or add to `by` the column in which they differ"
    )
