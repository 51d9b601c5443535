"""The points at which an equation is asked to hold."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from . import _checks as check
from ._checks import PerModel
from ._formulas import Formula
from ._tracing import Tape, array

Pairs = Sequence[tuple[PerModel, PerModel]]


class Points:
    """What all samplers have in common."""

    def __init__(self, count: int) -> None:
        self.count = check.integer("the number of points", count, 1)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.count} points>"

    def _write(self, tape: Tape, prefix: str, constants: Any) -> int:
        """Returns the number of coordinates."""
        tape.words(f"{prefix}points", type(self).__name__.lower(), self.count)
        return self._numbers(tape, f"{prefix}numbers", constants)

    def _numbers(self, tape: Tape, key: str, constants: Any) -> int:
        raise NotImplementedError


class Grid(Points):
    """The same points for every model and step, one in each row."""

    def __init__(self, points: ArrayLike) -> None:
        self._rows = check.matrix("the grid", points, copy=True)
        super().__init__(len(self._rows))

    def _numbers(self, tape: Tape, key: str, constants: Any) -> int:
        tape.words(key, *self._rows.ravel().tolist())
        return int(self._rows.shape[1])


class _OfPairs(Points):
    def __init__(self, count: int, pairs: Pairs, meaning: str) -> None:
        super().__init__(count)
        listed = check.listed(f"the list of {meaning}", pairs)
        if not listed or not all(hasattr(pair, "__len__") and len(pair) == 2 for pair in listed):
            rule = f"be a list with {meaning} for each coordinate, such as [(0, 1)]"
            raise ValueError(check.complaint("the sampler's second argument", pairs, rule))
        self._pairs = [[check.per_model(meaning, x) for x in pair] for pair in listed]

    def _numbers(self, tape: Tape, key: str, constants: Any) -> int:
        tape.name(key, [[tape.each(x) for x in pair] for pair in self._pairs])
        return len(self._pairs)


class Box(_OfPairs):
    """Fresh uniform points for each model and step, such as `Box(64, [(0, 1), (-1, 1)])`.

    Equal ends fix a coordinate. An end may be a list with a number for each model.
    """

    def __init__(self, count: int, sides: Pairs) -> None:
        super().__init__(count, sides, "(low, high)")


class Sobol(Box):
    """As `Box`, but spread evenly, best if `count` is a power of 2. Up to 101 coordinates."""


class Normal(_OfPairs):
    """Fresh points with normal coordinates, such as `Normal(256, [(0, 1)] * 50)`."""

    def __init__(self, count: int, spreads: Pairs) -> None:
        super().__init__(count, spreads, "(mean, deviation)")


class Simplex(Points):
    """Fresh uniform points whose `size` coordinates are shares that sum to 1."""

    def __init__(self, count: int, size: int) -> None:
        super().__init__(count)
        self._size = check.integer("size", size, 1, 2**16 - 1)

    def _numbers(self, tape: Tape, key: str, constants: Any) -> int:
        return self._size


class Drawn(Points):
    """Fresh points from your own formula `draw(random, c)`, which gives one point's coordinates.

    `random.uniform()` and `random.normal()` give a new random number, or `size` of them.
    """

    def __init__(self, count: int, draw: Callable[[Any, Any], Any]) -> None:
        super().__init__(count)
        self._draw = Formula("draw", check.function("draw", draw))

    def _numbers(self, tape: Tape, key: str, constants: Any) -> int:
        point = self._draw.numbers(self._draw(random=_Random(tape), c=constants))
        tape.name(key, point)
        return point.size


class _Random:
    def __init__(self, tape: Tape) -> None:
        self._tape, self._numbers = tape, itertools.count()

    def uniform(self, *, size: int | None = None) -> Any:
        return self._new("uniform", size)

    def normal(self, *, size: int | None = None) -> Any:
        return self._new("normal", size)

    def _new(self, kind: str, size: int | None) -> Any:
        drawn = [self._tape.node(kind, next(self._numbers)) for _ in range(size or 1)]
        return drawn[0] if size is None else array(drawn)
