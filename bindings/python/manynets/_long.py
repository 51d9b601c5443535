"""Reads a long pandas or Polars frame, which holds the rows of many keys."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from . import _checks as check
from . import _frames, _groups
from ._frames import Names
from ._groups import Groups, Labels
from ._keys import Keys, plain
from ._native import Integers
from ._placed import Numbers, Placed

# The types that the extension reads where they lie.
_READ = tuple(map(np.dtype, (np.float32, np.float64, np.int64, np.int32, np.bool_)))


class Grouping(NamedTuple):
    """The columns that say whose a row is, and where it stands among that key's."""

    by: Names
    order: str | None
    sequence: str | None

    def field(self) -> str:
        """What a message calls the key."""
        return f"the key {', '.join(map(repr, self.by))}"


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
    frame: Any, grouping: Grouping, threads: int, like: Keys | None = None
) -> tuple[Keys, Placed]:
    """The frame's keys, which must be of the kind of those in `like`, and its rows' places."""
    if not _frames.is_frame(frame):
        raise TypeError(check.complaint("frame", type(frame), "be a pandas or Polars DataFrame"))
    threads = check.integer("threads", threads, 0)
    order, sequence = _order(frame, grouping, threads)
    columns = {f"the key {one!r}": _frames.column(frame, one) for one in grouping.by}
    groups = _groups.group(columns, order, threads)
    if groups.tie:
        raise ValueError(_tie(frame, grouping, groups.tie))
    keys = _keys(groups, columns)
    if like is not None and keys.all:
        where = f" in {_groups.row_name(next(iter(columns.values())), 0)}"
        first = np.searchsorted(np.cumsum(groups.counts), groups.places[0], "right")
        _groups.require_like(grouping.field(), keys.all[first], like.all[0], where)
    return keys, Placed(groups, threads, None if sequence is None else _ends(sequence, groups))


def numbers(frame: Any, names: Names, dtype: DTypeLike) -> Numbers:
    """These columns, without a copy if their type allows."""
    found = []
    for name in names:
        values = np.asarray(_frames.column(frame, name))
        ready = values.dtype in _READ and values.flags.aligned
        found.append(values if ready else check.array(f"the column {name!r}", values, dtype))
    return found


def _keys(groups: Groups, columns: Labels) -> Keys:
    try:
        keys = Keys(groups.labels)
    except TypeError:
        for field, column in columns.items():
            if (row := _groups.first_row(column, _is_no_key)) is not None:
                rule = "must hold text, finite numbers or times"
                raise TypeError(f"{field} holds {_groups.cell(column, row)}, but {rule}") from None
        raise
    if len(set(keys.all)) < len(keys.all):
        last = {key: k for k, key in enumerate(keys.all)}
        pair = next((k, last[key]) for k, key in enumerate(keys.all) if last[key] != k)
        rows = _rows(next(iter(columns.values())), list(map(groups.row_of, pair)))
        raise ValueError(
            f"{rows} have times within one microsecond in {' and '.join(columns)}, "
            "but keys must differ by more"
        )
    return keys


def _is_no_key(label: Any) -> bool:
    try:
        plain(label)
    except TypeError:
        return True
    return False


def _order(frame: Any, grouping: Grouping, threads: int) -> tuple[Integers | None, Integers | None]:
    """Numbers that rise with each row's sequence and then its order, and its sequence's number."""
    order = None if grouping.order is None else _times(frame, grouping.order, threads)
    if grouping.sequence is None:
        return order, None
    sequence = _ranks(frame, grouping.sequence, threads)
    within = np.arange(len(frame)) if order is None else np.unique(order, return_inverse=True)[1]
    return sequence * len(frame) + within, sequence


def _ranks(frame: Any, name: str, threads: int) -> Integers:
    """Each row's position among the column's sorted values."""
    groups = _groups.group({f"the column {name!r}": _frames.column(frame, name)}, None, threads)
    return np.repeat(np.arange(len(groups.counts)), groups.counts)[groups.places]


def _times(frame: Any, name: str, threads: int) -> Integers:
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
            is_object = column.dtype == object  # whose mixed types pandas would sort without a word
            values = _ranks(frame, name, threads) if is_object else column.factorize(sort=True)[0]
    if values is not None and values.dtype.kind in "imM":
        return np.ascontiguousarray(values.view(f"i{values.itemsize}"), np.int64)
    if values is not None and (values == values).all():
        return np.unique(values, return_inverse=True)[1]
    field = f"the column {name!r}, which gives the order,"
    _groups.require_values(field, column)
    found = f"is of {column.dtype}" + (f", with {_groups.cell(column, 0)}" if len(column) else "")
    raise ValueError(
        f"{field} {found}, but must hold numbers or times: turn text into times first, "
        "as pd.to_datetime does"
    )


def _has_order(column: Any) -> bool:
    """For pandas' own types, and objects."""
    if hasattr(column.dtype, "ordered"):
        return bool(column.dtype.ordered)
    return not any(isinstance(one, str) for one in column.array[:1])


def _ends(sequence: Integers, groups: Groups) -> Any:
    placed = np.empty_like(sequence)
    placed[groups.places] = sequence
    ends = np.diff(placed, append=-1) != 0
    ends[np.cumsum(groups.counts) - 1] = True
    return ends


def _rows(column: Any, rows: list[int]) -> str:
    return " and ".join(_groups.row_name(column, row) for row in sorted(rows))


def _tie(frame: Any, grouping: Grouping, rows: list[int]) -> str:
    def value(name: str) -> str:
        column = _frames.column(frame, name)
        return f"{name} {getattr(column, 'array', column)[rows[0]]}"

    shared = [name for name in (*grouping.by, grouping.sequence, grouping.order) if name]
    both = _rows(_frames.column(frame, shared[0]), rows)
    return (
        f"{both} both have {' and '.join(map(value, shared))}, so their order is unknown: add up "
        "such rows, or add to `by` the column in which they differ"
    )
