"""A frame as the arrays that the program's reader takes, and its answer as frames."""

import decimal
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._checks import complaint
from . import _frames, _times
from ._frames import Frame, Positions, Series

if TYPE_CHECKING:
    from .._forecast import Answer


@dataclass
class Column:
    cells: NDArray[Any]  # numbers, or positions in `texts`
    texts: list[str] = field(default_factory=list)
    categories: bool = False


def _names(keyword: str, given: Any) -> list[str]:
    is_several = isinstance(given, Iterable) and not isinstance(given, str | bytes | set)
    names = [] if given is None else list(given) if is_several else [given]
    if not all(isinstance(name, str) for name in names):
        raise TypeError(complaint(keyword, given, "be a column's name, or a list of names"))
    if "" in names:
        raise ValueError(complaint(keyword, given, "not be an empty name"))
    return [str(name) for name in names]


def _spell(value: Any) -> str:
    """As in a CSV file. A whole number is the same key whether it is a float or not."""
    if isinstance(value, float | np.floating | decimal.Decimal):
        return str(int(value)) if math.isfinite(value) and value == int(value) else str(value)
    text = "" if value is None else str(value)
    text.encode()  # refuses a lone surrogate
    return text


@dataclass(frozen=True)
class Roles:
    """Which column is what."""

    id: list[str]
    time: list[str]
    target: list[str]
    features: list[str]

    @staticmethod
    def of(id: Any, time: Any, target: Any, features: Any, frame: Frame) -> "Roles":
        # Saved models name several time columns as the program does.
        if isinstance(time, str) and time not in frame.columns:
            time = time.split(",")
        if not isinstance(target, str):
            raise TypeError(complaint("target", target, "be a column's name"))
        given = {"id": id, "time": time, "target": target, "features": features}
        roles = Roles(**{keyword: _names(keyword, names) for keyword, names in given.items()})
        if not roles.time:
            raise ValueError(complaint("time", time, "name a column"))
        return roles

    def select(self, name: str, frame: Frame) -> Frame:
        """The columns in use."""
        used: dict[str, str] = {}
        for keyword, columns in vars(self).items():
            for column in columns:
                if column in used:
                    raise ValueError(
                        f"column {column!r} is named twice, by {used[column]} and by {keyword}"
                    )
                if column not in frame.columns:
                    raise ValueError(_lacks(name, frame, keyword, column))
                used[column] = keyword
        return frame[:, list(used)]


def appended(earlier: Frame, new: Frame, roles: Roles) -> Frame:
    """Keys and times must stay of one kind, or a series would be split or shifted."""

    def kind(column: Series) -> object:
        column = _frames.without_categories(column.drop_nulls().head(1))
        if _times.is_instants(column):
            return f"instants in {_times.zone_of(column)}"
        return float if column.dtype.is_numeric() else type(column.to_list()[0])

    for name in roles.id + roles.time:
        pair = earlier[name], new[name]
        if all(c.null_count() < len(c) for c in pair) and kind(pair[0]) != kind(pair[1]):
            before, now = (column.to_native().dtype for column in pair)
            raise TypeError(f"frame: column {name!r} has type {now}, but had {before}")
    return _frames.stacked(earlier, new)


def _lacks(name: str, frame: Frame, keyword: str, column: str) -> str:
    message = f"{name} has no column {column!r}, which `{keyword}` names."
    if _frames.is_pandas(frame) and column in frame.to_native().index.names:
        return message + " It is in the index: call reset_index()"
    shown = ", ".join(map(repr, frame.columns[:30])) + (", ..." if len(frame.columns) > 30 else "")
    return f"{message} It has {shown}" + (". For one series, give id=None" * (keyword == "id"))


class Table:
    """The extension reads these attributes; see src/table/frame.hpp."""

    def __init__(self, name: str, frame: Frame, roles: Roles) -> None:
        self.name = name
        self.frame = roles.select(name, frame)
        if len(frame) == 0:
            raise ValueError(f"{name} has no rows")
        self.key_names, self.time_names = roles.id, roles.time
        self.target_name = "".join(roles.target)
        self.feature_names = roles.features
        self.zone: list[tuple[int, int]] = []
        self.time_cells: list[list[str]] = []
        self.has_fractions = False
        self._read_keys()
        self._read_times()
        self.values = [self._read_values(column) for column in roles.target + roles.features]

    def _place(self, row: int, column: str) -> str:
        return f"{self.name}: row {row}, column {column!r}"

    def _wrong_type(self, column: Series, rule: str) -> TypeError:
        kind = column.to_native().dtype
        return TypeError(f"{self.name}: column {column.name!r} has type {kind}, but must {rule}")

    def _read_keys(self) -> None:
        for name in self.key_names:
            if self.frame[name].dtype.is_nested():
                raise self._wrong_type(self.frame[name], "hold one value in each row")
        self.groups, self.firsts = _frames.factorize_rows(self.frame, self.key_names)
        parts = [_frames.values_at(self.frame[name], self.firsts) for name in self.key_names]
        self.keys: list[list[str]] = [] if parts else [[]]
        for k, key in enumerate(zip(*parts, strict=True)):
            if all(part is None for part in key):
                place = self._place(self.firsts[k], self.key_names[0])
                raise ValueError(f"{place} is missing, but every row needs a key")
            self.keys.append([_spell(part) for part in key])

    def _read_times(self) -> None:
        for name in self.time_names:
            if (row := _frames.first_row(self.frame[name].is_null())) is not None:
                raise ValueError(f"{self._place(row, name)} is missing, but every row needs a time")
        self._time_columns = [_frames.without_categories(self.frame[n]) for n in self.time_names]
        column, *others = self._time_columns
        if not others and _times.is_instants(column := _times.without_objects(column)):
            self.times, self.has_fractions = _times.to_seconds(column)
            self.zone = _times.changes_of_clocks(column, self.times)
            return
        for column in self._time_columns:
            if not _times.can_spell(column[:1].to_list()[0]):
                raise self._wrong_type(column, "hold dates, datetimes, periods, numbers or text")
        self.times, firsts = _frames.factorize_rows(self.frame, self.time_names)
        cells = [map(_spell, _frames.values_at(column, firsts)) for column in self._time_columns]
        self.time_cells = [list(time) for time in zip(*cells, strict=True)]

    def _read_values(self, name: str) -> Column:
        column = self.frame[name]
        categories = _frames.is_categorical(column)
        numbers = None if categories else _frames.to_floats(column)
        if numbers is not None:
            with np.errstate(over="ignore"):
                cells = np.ascontiguousarray(numbers, np.float32)
            if (infinite := np.isinf(cells)).any():
                row = int(infinite.argmax())
                raise ValueError(
                    f"{self._place(row, name)} is {numbers[row]}, but must lie between -3e38 and "
                    "3e38, or be missing"
                )
            return Column(cells)
        if name == self.target_name:
            raise self._wrong_type(column, "hold numbers")
        rule = "hold numbers, truth values, text or categories"
        if column.dtype.is_nested() or column.dtype.is_temporal():
            raise self._wrong_type(column, rule)
        codes, firsts = _frames.factorize(column)
        values = _frames.values_at(column, firsts)
        if not categories and not all(isinstance(v, str | int | float | None) for v in values):
            raise self._wrong_type(column, rule)
        return Column(codes, [_spell(value) for value in values], categories)

    def key_columns(self, groups: Positions) -> Frame:
        return _frames.take(self.frame[:, self.key_names], self.firsts[groups])

    def time_columns(self, times: Positions, cells: Sequence[Sequence[str]]) -> list[Series]:
        """For times in the form of `self.times`."""
        if not self.time_cells:
            return [_times.from_seconds(times, self._time_columns[0])]
        distinct = [
            _times.from_texts([time[i] for time in cells], like)
            for i, like in enumerate(self._time_columns)
        ]
        return [_frames.take(column.to_frame(), times)[column.name] for column in distinct]


def forecasts(answer: "Answer", history: Table, future: Table | None) -> Any:
    if future is not None:
        labels = [future.frame[name] for name in future.key_names + future.time_names]
    else:
        labels = history.time_columns(answer["times"], answer["time_cells"])
        if names := answer["origin_names"]:
            origins = history.time_columns(answer["origins"], answer["time_cells"])
            labels += [column.alias(name) for column, name in zip(origins, names, strict=True)]
        if history.key_names:
            keys = history.key_columns(answer["groups"])
            labels[:0] = [keys[name] for name in history.key_names]
    return _frames.assemble(labels, answer["forecasts"], history.frame)


def models(answer: "Answer", history: Table, future: Table | None) -> Any:
    if not history.key_names:
        return _frames.assemble([], answer["models"], history.frame)
    keys = history.key_columns(answer["known_groups"])
    if future is not None and len(answer["new_groups"]) > 0:
        keys = _frames.stacked(keys, future.key_columns(answer["new_groups"]))
    return _frames.assemble([keys[name] for name in keys.columns], answer["models"], history.frame)
