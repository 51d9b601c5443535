"""The recurrent states of a fleet with keys, which go by key."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _checks as check
from ._checks import Floats
from ._keys import ByKey, Key, Keys


class States:
    """A recurrent state for each key, as `initial_state` of a fleet with keys gives them.

    Each model takes its key's state, in whichever fleet and at whichever position it is. A key that
    has none yet starts from zero and is added, and the states of other keys stay. Pickle it to go
    on another day.
    """

    def __init__(self, keys: Keys, values: Floats) -> None:
        self._keys, self._values = keys, values

    @property
    def keys(self) -> tuple[Key, ...]:
        """The key of each row of `values`."""
        return self._keys.all

    @property
    def values(self) -> Floats:
        """A view of the states. Take it anew after a call that may have added keys."""
        return self._values.view()

    @property
    def loc(self) -> ByKey:
        """`loc[key]` is a view of that key's state, as `fleet.loc[key].predict` takes it."""
        return ByKey(self._values, self._keys)

    def copy(self) -> "States":
        """For a prediction that is not to advance these."""
        return States(self._keys, self._values.copy())

    __copy__ = copy

    def _rows_of(self, keys: Keys) -> Any:
        """Adds those that are new."""
        self._keys.require_like(keys, "the fleet's key, unlike the states',")
        rows = self._keys.positions(keys)
        if len(new := np.flatnonzero(rows < 0)):
            rows[new] = len(self) + np.arange(len(new))
            self._keys = Keys([*self.keys, *(keys.all[k] for k in new)])
            self._values = np.pad(self._values, [(0, len(new)), (0, 0)])
        return rows

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"<States of {len(self)} keys, with {self._values.shape[1]} numbers each>"

    def __getstate__(self) -> dict[str, Any]:
        return {"keys": self.keys, "values": self._values}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._keys, self._values = Keys(state["keys"]), np.array(state["values"])


@contextlib.contextmanager
def carried(
    states: States | Floats | None, keys: Keys | None, shape: tuple[int, int]
) -> Iterator[Floats | None]:
    """A row for each model of a fleet with these keys, whose changes reach the `states`."""
    if states is None or keys is None:
        yield None if states is None else check.carried("states", states, shape)
        return
    if not isinstance(states, States):
        rule = "come from initial_state() of a fleet with keys, so that each key gets its own"
        raise TypeError(check.complaint("states", states, rule))
    if (size := states._values.shape[1]) != shape[1]:
        raise ValueError(check.complaint("the size of a state", size, f"be the net's {shape[1]}"))
    rows = states._rows_of(keys)
    own = states._values[rows]
    try:
        yield own
    finally:  # after Ctrl-C too, since the weights have moved on
        states._values[rows] = own
