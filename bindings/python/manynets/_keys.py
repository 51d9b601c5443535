"""Keys, which name models as their user does, and the text that the library keeps of each.

A model's id is a hash of that text, so the text of a key never changes.
"""

import datetime
import json
import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from . import _checks as check
from ._groups import require_like
from ._native import Integers

Key = Any  # text, a number, a truth value or a time; or a tuple of those


def plain(key: Any) -> Key:
    """The one form of keys that are equal, whichever library's types they come in."""
    if type(key) in (str, int, bool):
        return key
    if isinstance(key, tuple) and key and not any(isinstance(part, tuple) for part in key):
        return tuple(map(plain, key)) if key[1:] else plain(key[0])
    if isinstance(key, np.generic):
        return plain((key.astype("M8[us]") if isinstance(key, np.datetime64) else key).item())
    if isinstance(key, float) and math.isfinite(key):
        return int(key) if key.is_integer() else key
    if isinstance(key, datetime.date) and key == key:
        time = datetime.datetime.fromisoformat(key.isoformat())
        return time.astimezone(datetime.UTC) if time.tzinfo else time
    rule = "be text, a number or a time, or a tuple of those"
    raise TypeError(check.complaint("a key", key, rule))


_encode = json.JSONEncoder(separators=(",", ":"), default=lambda t: {"time": t.isoformat()}).encode
_decode = json.JSONDecoder(object_hook=lambda t: datetime.datetime.fromisoformat(t["time"])).decode


def _text_of(key: Key) -> str:
    """Most text stands for itself. Anything else is a JSON list."""
    if isinstance(key, str) and key[:1] not in ("", "[") and "\0" not in key:
        return key
    return _encode(key if isinstance(key, tuple) else (key,))


def _key_of(text: str) -> Key:
    if text[0] != "[":
        return text
    try:
        return plain(tuple(_decode(text)))
    except (ValueError, TypeError, KeyError):  # a C or C++ program may have chosen any text
        return text


class Keys:
    """A key for each model, in its `plain` form."""

    def __init__(self, keys: Iterable[Any]) -> None:
        self.all = tuple(map(plain, keys))

    @classmethod
    def from_texts(cls, texts: list[str]) -> "Keys":
        return cls(map(_key_of, texts))

    def texts(self) -> list[bytes]:
        return [_text_of(key).encode() for key in self.all]

    @cached_property
    def _positions(self) -> dict[Key, int]:
        return dict(zip(self.all, range(len(self.all)), strict=True))

    def position(self, key: Any) -> int:
        if (found := self._positions.get(plain(key))) is None:
            raise KeyError(f"there is no key {key!r}: the keys are {check.brief(self.all)}")
        return found

    def positions(self, other: "Keys") -> Integers:
        """Where each of the other's keys is among these, or -1."""
        if other.all == self.all:
            return np.arange(len(self.all))
        return np.array([self._positions.get(key, -1) for key in other.all], np.int64)

    def require_like(self, other: "Keys", field: str) -> None:
        if self.all and other.all:
            require_like(field, other.all[0], self.all[0])

    def missing(self, other: "Keys", field: str) -> list[Key]:
        """Those of the other's keys that are not among these."""
        self.require_like(other, field)
        return [other.all[k] for k in np.flatnonzero(self.positions(other) < 0)]


class ByKey:
    """What `loc` gives: `loc[key]` is `[position]`, and so for lists. A mask is passed on."""

    def __init__(self, owner: Any, keys: Keys | None) -> None:
        if keys is None:
            raise ValueError("there are no keys: make the fleet with Fleet(net, data.keys)")
        self._owner, self._keys = owner, keys

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str | tuple) or not np.iterable(key):
            return self._owner[self._keys.position(key)]
        listed = list(key)
        if (
            listed
            and isinstance(listed[0], bool | np.bool_)
            and not isinstance(self._keys.all[0], bool)
        ):
            return self._owner[key]
        return self._owner[[self._keys.position(one) for one in listed]]
