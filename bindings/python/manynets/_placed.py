"""Moves the columns of a table whose rows are in groups to a table for each group, and back."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._checks import Floats
from ._groups import Groups
from ._runs import Runs

Numbers = Sequence[NDArray[Any]]  # columns of float32, float64, int32, int64 or bool
_BLOCK_BYTES, _MOST_BLOCKS = 2**25, 8  # each block takes a pass over all rows' places


class Placed(NamedTuple):
    """`ends` marks the place of each sequence's last row."""

    groups: Groups
    threads: int = 0
    ends: NDArray[np.bool_] | None = None

    def runs(
        self, dtype: DTypeLike, inputs: Numbers, targets: Numbers = (), weights: Any = None
    ) -> Runs:
        """Each group's table, but for its first rows that lack an input."""
        return self._runs(self._spread(inputs, dtype), slice(None), 0)._replace(
            targets=self._spread(targets, dtype) if len(targets) else None,
            weights=None if weights is None else self._spread([weights], np.float64)[:, 0],
        )

    def blocks(self, dtype: DTypeLike, inputs: Numbers) -> Iterator[tuple[slice, int, Runs]]:
        """The same in blocks that share their memory: some groups, their first place and runs."""
        rows, starts = len(self.groups.places), np.append(0, np.cumsum(self.groups.counts))
        size = rows * len(inputs) * np.dtype(dtype).itemsize
        count = min(size // _BLOCK_BYTES + 1, _MOST_BLOCKS)
        cuts = np.unique(np.searchsorted(starts, np.arange(count + 1) * rows // count))
        memory = np.empty((np.diff(starts[cuts]).max(initial=0), len(inputs)), dtype)
        for first, last in itertools.pairwise(cuts):
            some, start = slice(first, last), int(starts[first])
            into = memory[: starts[last] - start]
            _core.spread_rows(list(inputs), self.groups.places, start, into, self.threads)
            yield some, start, self._runs(into, some, start)

    def collect(self, outputs: Floats) -> Floats:
        """Column-major rows, from their places back to the table's order."""
        rows = np.empty_like(outputs, order="F")
        for column, into in zip(outputs.T, rows.T, strict=True):
            _core.collect_rows(column, self.groups.places, into, self.threads)
        return rows

    def _spread(self, columns: Numbers, dtype: DTypeLike) -> Any:
        into = np.empty((len(self.groups.places), len(columns)), dtype)
        _core.spread_rows(list(columns), self.groups.places, 0, into, self.threads)
        return into

    def _runs(self, inputs: Floats, some: slice, start: int) -> Runs:
        counts = self.groups.counts[some].copy()
        firsts = np.cumsum(counts) - counts
        _core.skip_empty_starts(inputs, firsts, counts)
        ends = None if self.ends is None else self.ends[start : start + len(inputs)]
        return Runs(inputs, None, None, ends, firsts, counts)
