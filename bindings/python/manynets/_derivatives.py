"""The name of a derivative by a net's inputs."""

from dataclasses import dataclass
from typing import Any

from . import _checks as check


@dataclass(frozen=True)
class Derivative:
    """What `d` makes."""

    inputs: tuple[int, ...]

    @staticmethod
    def checked(which: Any, inputs: int) -> tuple[int, ...]:
        """The inputs of what should be a derivative of a net that has so many."""
        if not isinstance(which, Derivative):
            raise TypeError(check.complaint("the derivative", which, "be such as d(0) or d(0, 1)"))
        return tuple(check.integer("a derivative's input", i, 0, inputs - 1) for i in which.inputs)


def d(first: int, second: int | None = None) -> Derivative:
    """Names a derivative: `d(0)` by input 0, `d(0, 0)` twice by it, and `d(0, 1)` by two."""
    return Derivative((first,) if second is None else (first, second))
