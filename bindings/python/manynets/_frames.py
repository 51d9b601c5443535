"""Matches the columns of pandas and Polars frames by name. Arrays have no names."""

import sys
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from . import _checks as check

Names = tuple[str, ...]  # empty where columns have none
BothNames = tuple[Names, Names]  # of the inputs, and of the targets
UNNAMED: BothNames = ((), ())


def _is(value: Any, kind: str, libraries: tuple[str, ...] = ("pandas", "polars")) -> bool:
    for library in libraries:
        if (module := sys.modules.get(library)) and isinstance(value, getattr(module, kind)):
            return True
    return False


def is_frame(value: Any) -> bool:
    return _is(value, "DataFrame")


def is_series(value: Any) -> bool:
    return _is(value, "Series")


def is_polars(value: Any) -> bool:
    return _is(value, "DataFrame", ("polars",)) or _is(value, "Series", ("polars",))


def column(frame: Any, name: str) -> Any:
    """By its name as text. A level of a pandas index will do too."""
    found = names_of("the frame", frame)
    if name not in found and not is_polars(frame) and name in frame.index.names:
        return frame.index.get_level_values(name)
    if name not in found:
        raise ValueError(f"the frame lacks the column {name!r}: it has {check.brief(list(found))}")
    return getattr(frame, "iloc", frame)[:, found.index(name)]


def checked_names(field: str, labels: Iterable[Any]) -> Names:
    """A label that is no text, such as pandas' default 0, is named by its text."""
    names = tuple(map(str, labels))
    if len(set(names)) < len(names):
        [(name, _)] = Counter(names).most_common(1)
        raise ValueError(f"{field} has two columns named {name!r}, but their names must differ")
    if "\0" in "".join(names):
        raise ValueError(check.complaint(f"the names of {field}", names, "have no zero byte"))
    return names


def names_of(field: str, value: Any) -> Names:
    return checked_names(field, value.columns) if is_frame(value) else ()


def encoded(names: BothNames) -> tuple[list[bytes], list[bytes]]:
    return [name.encode() for name in names[0]], [name.encode() for name in names[1]]


def _series_name(value: Any) -> Names:
    return (str(value.name),) if is_series(value) and value.name not in (None, "") else ()


def _positions(field: str, found: Names, wanted: Names) -> list[int]:
    places = {name: i for i, name in enumerate(found)}
    if missing := [name for name in wanted if name not in places]:
        more = f" and {len(missing) - 1} more" if missing[1:] else ""
        raise ValueError(
            f"{field} lacks the column {missing[0]!r}{more}: it has {check.brief(list(found))}, "
            f"but must have {check.brief(list(wanted))}"
        )
    return [places[name] for name in wanted]


def _taken(frame: Any, positions: list[int]) -> Any:
    return getattr(frame, "iloc", frame)[:, positions]


def in_order(field: str, value: Any, names: Names) -> Any:
    """A frame's columns of these names, in their order. Anything else is given back."""
    if isinstance(value, list | tuple) and names and value and _are_rows(value, names):
        value = sys.modules["pandas"].DataFrame(list(value))
    found = names_of(field, value) or _series_name(value)
    if not names or not found or found == names:
        return value
    return _taken(value, _positions(field, found, names))


def _are_rows(values: Iterable[Any], names: Names) -> bool:
    """Such as `[frame.iloc[0]]`."""
    return all(
        _is(row, "Series", ("pandas",)) and not set(names).isdisjoint(map(str, row.index))
        for row in values
    )


def each_in_order(field: str, value: Any, names: Names) -> Any:
    """The same for a list of tables too. Without names, its first frame gives the order."""
    if not isinstance(value, list | tuple) or not any(map(is_frame, value)):
        return in_order(field, value, names)
    names = names or names_of(field, next(filter(is_frame, value)))
    return [in_order(f"{field}[{k}]", table, names) for k, table in enumerate(value)]


def check_rows(field: str, value: Any, inputs: Any) -> None:
    """Refuses pandas rows that are the inputs' in another order.

    To align them would be a guess: a new Series has the labels 0, 1, 2 and so on, whatever the
    order of the frame that its numbers came from.
    """
    pandas = sys.modules.get("pandas")
    if not pandas or not all(
        isinstance(part, pandas.DataFrame | pandas.Series) for part in (value, inputs)
    ):
        return
    own, other = value.index, inputs.index
    if len(own) != len(other) or own.equals(other):
        return
    if own.nlevels == other.nlevels and own.isin(other).all() and other.isin(own).all():
        raise ValueError(
            f"{field} has the inputs' row labels in another order, but must have them in the same: "
            "take .loc[inputs.index] to pair rows by label, or .to_numpy() to pair them by position"
        )


class Columns(NamedTuple):
    """What a dataset knows of its input columns, or of its target columns.

    Its first frame gives the `names`. That frame's columns that hold no numbers are `unread`, each
    with the reason: only a fleet can tell whether they are needed. A Series gives no name, since
    that is as often its table's, as in `[wide[product] for product in wide]`. But it must agree
    with the names that there are, so `series` has up to two different ones to check later.
    """

    names: Names = ()
    unread: tuple[tuple[str, str], ...] = ()
    series: Names = ()

    def read(
        self, field: str, value: Any, dtype: check.FloatType
    ) -> tuple[check.Floats, "Columns"]:
        """A copy of a table in the order of the names, and what is known with that table."""
        if self.names or not (names := names_of(field, value)):
            numbers = check.matrix(field, in_order(field, value, self.names), dtype, copy=True)
            if (name := _series_name(value)) and self.series[:1] != name:
                return numbers, self._replace(series=self.series[:1] + name)
            return numbers, self
        try:
            return check.matrix(field, value, dtype, copy=True), self._replace(names=names)
        except (TypeError, ValueError):
            unread = _unread(field, value, names, dtype)
            if not 0 < len(unread) < len(names):
                raise
        names = tuple(name for name in names if name not in unread)
        return Columns(names, tuple(unread.items()), self.series).read(field, value, dtype)

    def order(self, field: str, wanted: Names) -> list[int] | None:
        """Where the frames have a fleet's columns, or None if they can stay as they are."""
        for name, reason in self.unread:
            if name in wanted or not wanted:
                raise TypeError(reason)
        for name in self.series:
            _positions(field, (name,), wanted)
        if not self.names or not wanted or wanted == self.names:
            return None
        return _positions(field, self.names, wanted)


def _unread(field: str, frame: Any, names: Names, dtype: check.FloatType) -> dict[str, str]:
    reasons = {}
    for i, name in enumerate(names):
        try:
            check.array(f"the column {name!r} of {field}", _taken(frame, [i]), dtype)
        except (TypeError, ValueError) as error:
            reasons[name] = str(error)
    return reasons
