"""Many models' tables as runs of one table's rows, which reach the library in one call."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._checks import Floats, FloatType
from ._native import Integers, Table, Vector


class Runs(NamedTuple):
    """Model k has `counts[k]` rows from `firsts[k]` on. `ends` marks each sequence's last row."""

    inputs: Floats
    targets: Floats | None
    weights: Vector | None
    ends: NDArray[np.bool_] | None
    firsts: Integers
    counts: Integers

    @classmethod
    def of_arrays(cls, inputs: Any, targets: Any) -> "Runs | None":
        """Of K x rows x columns, if those can be seen as one table without a copy."""
        if not isinstance(inputs, np.ndarray) or inputs.ndim != 3 or inputs.size == 0:
            return None
        models, rows, _ = inputs.shape
        tables: list[Any] = [None, None]
        for side, one in enumerate([inputs] if targets is None else [inputs, targets]):
            if type(one) is not np.ndarray or one.ndim > 3 or one.shape[:2] != (models, rows):
                return None
            if one.size == 0 or (rows > 1 and one.strides[0] != rows * one.strides[1]):
                return None
            tables[side] = one.reshape(models * rows, -1)
        firsts, counts = np.arange(models) * rows, np.full(models, rows)
        return cls(tables[0], tables[1], None, None, firsts, counts)

    @classmethod
    def of_lists(cls, inputs: Any, targets: Any, dtype: FloatType) -> "Runs | None":
        """A copy of lists of plain arrays, if they fit together and no two models share one."""
        sides = [inputs] if targets is None else [inputs, targets]
        if not all(map(_can_stack, sides)):
            return None
        counts = [list(map(len, side)) for side in sides]
        if counts[0] != counts[-1]:
            return None
        rows = sum(counts[0])
        tables: list[Any] = [None, None]
        for at, side in enumerate(sides):
            stacked = np.empty((rows, *side[0].shape[1:]), dtype)
            np.concatenate(side, out=stacked)
            tables[at] = stacked if stacked.ndim == 2 else stacked[:, None]
        lengths = np.array(counts[0], np.int64)
        return cls(tables[0], tables[1], None, None, np.cumsum(lengths) - lengths, lengths)

    def at(self, positions: Integers) -> "Runs":
        """The tables at these positions, and an empty one for -1."""
        firsts, counts = (np.append(part, 0)[positions] for part in (self.firsts, self.counts))
        return self._replace(firsts=firsts, counts=counts)

    def tables(self) -> list[Table]:
        return [self._table(slice(*run)) for run in zip(self.firsts, self.stops(), strict=True)]

    def stops(self) -> Integers:
        return self.firsts + self.counts

    def _table(self, rows: slice) -> Table:
        targets = None if self.targets is None else self.targets[rows]
        weights = None if self.weights is None else self.weights[rows]
        if self.ends is None:
            return self.inputs[rows], targets, weights, None
        lengths = np.diff(np.flatnonzero(self.ends[rows]), prepend=-1).astype(np.float64)
        return self.inputs[rows], targets, weights, lengths


def _can_stack(tables: Any) -> bool:
    """Not what is shared or broadcast, which is stored once, nor what needs an error message."""
    if not isinstance(tables, list | tuple) or set(map(type, tables)) != {np.ndarray}:
        return False
    forms = {
        (one.ndim, one.shape[1:], one.dtype.kind in "biuf", 0 in one.strides) for one in tables
    }
    if len(forms) > 1 or len(set(map(id, tables))) < len(tables):
        return False
    ndim, _, numbers, broadcast = forms.pop()
    return ndim in (1, 2) and numbers and not broadcast
