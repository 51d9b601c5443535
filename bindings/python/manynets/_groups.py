"""Puts a long table's rows in groups, by the values of one or several columns."""

import datetime
import numbers
from typing import Any, NamedTuple

import numpy as np

from . import _core, _frames
from ._native import Integers


class Groups(NamedTuple):
    """The sorted `labels`, which are tuples for several columns, and their `counts` of rows.

    `places` says where each row goes when the groups follow each other. `tie` is a row that has the
    same order as another in its group, or -1.
    """

    labels: list[Any]
    counts: Integers
    places: Integers
    tie: int

    def members(self) -> list[Integers]:
        """The rows of each group."""
        rows = np.empty_like(self.places)
        rows[self.places] = np.arange(len(rows))
        return np.split(rows, np.cumsum(self.counts)[:-1])


def group(field: str, columns: list[Any], order: Integers | None = None) -> Groups:
    """A column is a Series or an array. Without an `order`, a group's rows keep theirs."""
    try:
        codes, labels = _numbered(columns[0])
        labels = [(label,) for label in labels] if columns[1:] else labels
        for column in columns[1:]:
            more, values = _numbered(column)
            codes = codes * len(values) + more
            pairs = (divmod(pair, len(values)) for pair in _core.number_values(codes))
            labels = [(*labels[first], values[second]) for first, second in pairs]
        ranking = sorted(range(len(labels)), key=labels.__getitem__)
    except TypeError:
        rule = "must be sortable labels"
        raise ValueError(f"{field} holds a missing value or mixes types, but {rule}") from None
    ranks = np.empty(len(labels), np.int64)
    ranks[ranking] = np.arange(len(labels))
    places, counts = np.empty(len(codes), np.int64), np.empty_like(ranks)
    tie = _core.place_rows(codes, ranks, order, places, counts)
    return Groups([labels[i] for i in ranking], counts, places, tie)


def _numbered(column: Any) -> tuple[Integers, list[Any]]:
    """The distinct values, and each row's position among them. A missing one raises TypeError."""
    if isinstance(column, np.ndarray):
        distinct, codes = np.unique(column, return_inverse=True)
        # `tolist` would give dates in some units, and integers in others.
        values = list(distinct) if distinct.dtype.kind in "mM" else distinct.tolist()
    elif _frames.is_polars(column):
        distinct = column.unique()
        codes = column.replace_strict(distinct, np.arange(len(distinct)), default=-1).to_numpy()
        values = distinct.to_list()
    else:
        codes, distinct = column.factorize()
        values = distinct.tolist()
    if any(map(_is_missing, values)) or (len(codes) and codes.min() < 0):
        raise TypeError
    return codes.astype(np.int64, copy=False), values


def _is_missing(label: Any) -> bool:
    if isinstance(label, tuple):
        return any(map(_is_missing, label))
    return label is None or bool(label != label)


def require_like(field: str, label: Any, known: Any) -> None:
    """Labels of another kind, as "7" for 7, would all count as unseen without a word."""
    if _kind(label) != _kind(known):
        raise TypeError(f"{field} holds {label!r}, but must be like {known!r}, as in the fit")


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
