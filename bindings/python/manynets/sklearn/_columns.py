"""Reads a raw frame or array as one matrix, of numbers and of the positions of categories."""

import contextlib
import datetime
import re
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from manynets import _frames

from ._tables import Array

_DAY = np.timedelta64(1, "D")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = Real | Decimal | np.bool_


def columns_of(X: Any) -> list[Array]:
    """Each column as floats with NaN for a gap, as times with NaT, or as text with None."""
    if not _frames.is_frame(X):
        if isinstance(X, list | tuple):  # NumPy would turn the numbers beside a text into texts
            X = np.array(X, object)
        X = check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False, input_name="X")
        return [_plain(column) for column in (X.toarray() if issparse(X) else X).T]
    if 0 in X.shape:
        raise ValueError(f"X has the shape {X.shape}, but needs at least one row and one column")
    if _frames.is_polars(X):
        return [_of_polars(column) for column in X]
    return [_of_pandas(column) for _, column in X.items()]


def _of_polars(column: Any) -> Array:
    if getattr(column.dtype, "time_zone", None):
        column = column.dt.replace_time_zone(None)
    return _plain(column.to_numpy())


def _of_pandas(column: Any) -> Array:
    if column.dtype.name.startswith("period"):
        column = column.dt.to_timestamp()
    if getattr(column.dtype, "tz", None):
        column = column.dt.tz_localize(None)
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return _plain(column.to_numpy())
    values = np.array(column.astype(object), object)
    values[column.isna().to_numpy()] = None
    return _texts(values) if column.dtype.name == "category" else _plain(values)


def _plain(values: Array) -> Array:
    if values.ndim != 1 or values.dtype.kind in "cV":
        raise ValueError(f"X has a column of {values.dtype} that is no number, time or category")
    if values.dtype.kind in "biuf":
        return values.astype(np.float64)
    if values.dtype.kind == "m":
        return np.asarray(values / _DAY)
    if values.dtype.kind == "M":
        return values.astype("M8[us]")
    items = [None if _is_gap(item) else item for item in values.tolist()]
    kinds = set(map(type, items)) - {type(None)}
    if all(issubclass(kind, _NUMBER) for kind in kinds):
        return np.array(items, np.float64)
    if all(issubclass(kind, datetime.timedelta) for kind in kinds):
        return _plain(np.array(items, "m8[us]"))
    if kinds == {str} and all(_ISO_DATE.match(item) for item in items if item is not None):
        with contextlib.suppress(ValueError):
            items = [item and datetime.datetime.fromisoformat(item) for item in items]
            kinds = {datetime.datetime}
    if all(issubclass(kind, datetime.date) for kind in kinds):
        local = (t.replace(tzinfo=None) if isinstance(t, datetime.datetime) else t for t in items)
        return np.array(list(local), "M8[us]")
    return _texts(items)


def _is_gap(item: Any) -> bool:
    return type(item).__name__ in ("NAType", "NaTType") or isinstance(item, Real) and item != item


def _texts(values: Any) -> Array:
    """The categories 1, 1.0 and True are one, since a gap turns whole numbers into floats."""

    def text(item: Any) -> str | None:
        if isinstance(item, str):
            return item
        if item is None or _is_gap(item):
            return None
        whole = isinstance(item, _NUMBER) and abs(item) < np.inf and item == int(item)  # type: ignore
        return str(int(item) if whole else item)

    return np.array([text(item) for item in values], object)


def _parsed(texts: Any) -> Array:
    """NaN for a text that is no number."""

    def number(text: Any) -> float:
        try:
            return float(text)
        except (TypeError, ValueError):
            return np.nan

    numbers = {text: number(text) for text in set(texts)}
    return np.array([numbers[text] for text in texts])


def gaps_in(values: Array) -> Array:
    return np.asarray(np.equal(values, None) if values.dtype == object else np.isnan(values))  # type: ignore[call-overload]


@dataclass(frozen=True)
class Column:
    """What one column held in `fit`. An "empty" one had only gaps, and is never read."""

    name: str
    kind: str  # "numbers", "times", "text" or "empty"
    categories: dict[str | None, int]
    parses: bool  # whether it is text that nearly always spells a number, as with "?" for gaps

    @staticmethod
    def of(name: str, values: Array) -> "Column":
        if gaps_in(values).all():
            return Column(name, "empty", {}, False)
        if values.dtype != object:
            return Column(name, "times" if values.dtype.kind == "M" else "numbers", {}, False)
        texts = sorted(set(values), key=lambda text: (text is not None, text))
        parses = bool(np.isfinite(_parsed(texts)).mean() >= 0.8)
        return Column(name, "text", {text: i for i, text in enumerate(texts)}, parses)

    def numbers(self, values: Array) -> list[Array]:
        """A time gives itself, its month, its day of the week and its time of day."""
        if self.kind == "empty" or self.kind == "text" and not self.parses:
            return []
        if self.kind == "text":
            return [_parsed(_texts(values))]
        gaps = gaps_in(values)
        if self.kind == "numbers":
            numbers = values if values.dtype.kind == "f" else _parsed(_texts(values))
            self._require(values, gaps | ~np.isnan(numbers))
            return [numbers]
        self._require(values, gaps | (values.dtype.kind == "M"))
        times = np.full(len(values), "NaT", "M8[us]") if gaps.all() else values
        days = (times - np.datetime64(0, "D")) / _DAY
        months = (times.astype("M8[M]") - np.datetime64(0, "M")) / np.timedelta64(1, "M")
        weekdays = (np.floor(days) + 3) % 7  # from Monday
        return [days, months % 12, weekdays, (times - times.astype("M8[D]")) / _DAY]

    def codes(self, values: Array) -> Array:
        """An unseen category gets the position after the last."""
        unseen = len(self.categories)
        return np.array([self.categories.get(text, unseen) for text in _texts(values)], np.float64)

    def _require(self, values: Array, sound: Array) -> None:
        if not sound.all():
            row = int(sound.argmin())
            raise ValueError(
                f"X has {str(values[row])!r} in row {row} of the column {self.name}, "
                f"which held {self.kind} in fit"
            )


class Reader:
    """Its matrix has the numbers first, and then a column for each count in `categories`."""

    def __init__(self, X: Any, columns: list[Array]) -> None:
        names = X.columns if _frames.is_frame(X) else range(len(columns))
        self._columns = list(map(Column.of, map(repr, names), columns))
        self.categories = [len(column.categories) for column in self._columns if column.categories]

    def read(self, columns: list[Array]) -> Array:
        pairs = list(zip(self._columns, columns, strict=True))
        numbers = [part for column, values in pairs for part in column.numbers(values)]
        codes = [column.codes(values) for column, values in pairs if column.categories]
        return np.reshape(numbers + codes, (-1, len(columns[0]))).T
