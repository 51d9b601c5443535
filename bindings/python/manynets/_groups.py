"""Puts a long table's rows in groups, by the values of one or several columns."""

import datetime
import numbers
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _checks as check
from . import _core, _frames
from ._native import Integers, Places

Labels = dict[str, Any]  # a Series or an array for each column, by what a message calls it


class Groups(NamedTuple):
    """The sorted `labels`, which are tuples for several columns, and their `counts` of rows.

    `places` says where each row goes when the groups follow each other. If two rows of a group
    have one order, they are the `tie`, and there are no places.
    """

    labels: list[Any]
    counts: Integers
    places: Places
    tie: list[int]

    def row_of(self, group: int) -> int:
        """A row of the group at this position, for a message."""
        return int(np.argmax(self.places == self.counts[:group].sum()))


def group(columns: Labels, order: Integers | None = None, threads: int = 0) -> Groups:
    """Without an `order`, a group's rows keep theirs."""
    first, *others = columns.values()
    check.integer("the number of rows", len(first), 0, 2**32 - 1)
    try:
        codes, labels = _numbered(first, threads)
        labels = [(label,) for label in labels] if others else labels
        for column in others:
            more, values = _numbered(column, threads)
            both = codes.astype(np.int64) * len(values) + more
            pairs = both[_core.number_values(both, codes, threads)].tolist()
            labels = [(*labels[pair // len(values)], values[pair % len(values)]) for pair in pairs]
        ranking = sorted(range(len(labels)), key=labels.__getitem__)
    except TypeError:
        for field, column in columns.items():
            _require_sortable(field, column)
        raise
    ranks, counts = np.empty((2, len(labels)), np.int64)
    ranks[ranking] = np.arange(len(labels))
    tie = _core.place_rows(codes, ranks, order, counts, threads)
    return Groups([labels[i] for i in ranking], counts, codes, tie)


def _numbered(column: Any, threads: int) -> tuple[Places, list[Any]]:
    """Each row's position among the distinct values, and those. A missing one raises TypeError."""
    if isinstance(column, np.ndarray):
        distinct, codes = np.unique(column, return_inverse=True)
        # `tolist` would give dates in some units, and integers in others.
        values = list(distinct) if distinct.dtype.kind in "mM" else distinct.tolist()
    elif _frames.is_polars(column):
        distinct = column.unique()
        codes = column.replace_strict(distinct, np.arange(len(distinct)), default=-1).to_numpy()
        values = distinct.to_list()
    elif column.dtype.name in ("str", "string") and column.dtype.storage == "pyarrow":
        return _numbered_texts(column.array.__arrow_array__(), threads)
    else:
        codes, distinct = column.factorize()
        values = distinct.tolist()
    if any(map(is_missing, values)) or (len(codes) and codes.min() < 0):
        raise TypeError
    return codes.astype(np.uint32), values


def _numbered_texts(chunks: Any, threads: int) -> tuple[Places, list[str]]:
    """Reads pandas' text where it lies, which takes a fraction of what `factorize` does."""
    codes = np.empty(len(chunks), np.uint32)
    if chunks.null_count:
        raise TypeError
    if len(codes) == 0:
        return codes, []
    chunks = chunks.cast("large_string")
    texts = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    _, offsets, letters = texts.buffers()
    offsets = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    rows = _core.number_texts(offsets, np.frombuffer(letters or b"", np.uint8), codes, threads)
    return codes, texts.take(np.array(rows)).to_pylist()


def is_missing(label: Any) -> bool:
    if isinstance(label, tuple):
        return any(map(is_missing, label))
    if label is None or label is getattr(sys.modules.get("pandas"), "NA", None):
        return True
    differs = label != label
    return isinstance(differs, bool | np.bool_) and bool(differs)


def first_row(column: Any, test: Callable[[Any], bool]) -> int | None:
    """It is slow, and meant for messages."""
    return next((row for row, value in enumerate(column) if test(value)), None)


def cell(column: Any, row: int) -> str:
    """Such as "'tea' in row 3"."""
    value = getattr(column, "array", column)[row]
    value = value.item() if isinstance(value, np.number | np.str_ | np.bool_) else value
    return f"{check.brief(value)} in {row_name(column, row)}"


def row_name(column: Any, row: int) -> str:
    """By its position from 0, and by pandas' label if that is another."""
    labelled = _frames.is_series(column) and not _frames.is_polars(column)
    label = column.index[row : row + 1].tolist()[0] if labelled else row
    return f"row {row}" + f" (index {check.brief(label)})" * (repr(label) != repr(row))


def require_values(field: str, column: Any) -> None:
    """Names the first missing one. It is slow, so call it once one is known to be missing."""
    if (row := first_row(column, is_missing)) is not None:
        where = cell(column, row)
        raise ValueError(f"{field} holds a missing value, {where}: fill it in, or drop that row")


def _require_sortable(field: str, column: Any) -> None:
    def unsortable(label: Any) -> bool:
        try:
            return not sorted([*{label}, first])
        except TypeError:
            return True

    require_values(field, column)
    first = next(iter(column))
    if (row := first_row(column, lambda label: _kind(label) != _kind(first))) is not None:
        both = f"{cell(column, 0)} and {cell(column, row)}"
        raise ValueError(f"{field} mixes types, with {both}: give all its rows one type") from None
    if (row := first_row(column, unsortable)) is not None:
        rule = "must hold labels that can be sorted, such as text, numbers or times"
        raise ValueError(f"{field} holds {cell(column, row)}, but {rule}") from None


def require_like(field: str, label: Any, known: Any, where: str = "") -> None:
    """Labels of another kind, as "7" for 7, would all count as unseen without a word."""
    if _kind(label) != _kind(known):
        rule = f"must be like {known!r}, as in the fit"
        raise TypeError(f"{field} holds {label!r}{where}, but {rule}")


def _kind(label: Any) -> object:
    if isinstance(label, tuple):
        return tuple(map(_kind, label))
    if isinstance(label, np.datetime64 | datetime.datetime):
        return datetime.datetime, getattr(label, "tzinfo", None) is None
    if isinstance(label, np.timedelta64 | datetime.timedelta):
        return datetime.timedelta
    if isinstance(label, numbers.Number | np.bool_):
        return numbers.Number
    return str if isinstance(label, str) else type(label)
