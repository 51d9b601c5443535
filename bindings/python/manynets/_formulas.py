"""Calls a user's functions with traced numbers, and checks what they return."""

import difflib
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _checks as check
from ._options import BuiltInLoss
from ._tracing import Array, Tape, array


class Names:
    """The states, controls or constants as a formula gets them: `x.k`, or `x["k"]`."""

    def __init__(self, what: str, values: Mapping[str, Any]) -> None:
        self.__what, self.__values = what, values

    def __getattr__(self, name: str) -> Any:
        if name not in self.__values:
            raise AttributeError(unknown(self.__what, name, self.__values))
        value = self.__values[name]
        return value.copy() if isinstance(value, np.ndarray) else value  # a formula may change it

    __getitem__ = __getattr__

    def __repr__(self) -> str:
        return f"<{self.__what}s: {', '.join(self.__values)}>"


def unknown(what: str, name: object, known: Collection[str]) -> str:
    near = difflib.get_close_matches(str(name), known, 1)
    hint = f"did you mean {near[0]!r}?" if near else f"there are: {', '.join(known) or 'none'}"
    return f"there is no {what} {name!r}: {hint}"


class Formula:
    """A user's function, or a value that stands for one. Its errors say where it was written."""

    def __init__(self, name: str, function: Any) -> None:
        self.name, self._function = name, function

    def takes(self) -> int:
        """The arguments that it needs."""
        if not callable(self._function):
            return 0
        parameters = inspect.signature(self._function).parameters.values()
        return sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters)

    def __call__(self, **arguments: Any) -> Any:
        if not callable(self._function):
            return self._function
        try:
            inspect.signature(self._function).bind(*arguments)
        except TypeError:
            raise TypeError(f"{self} must take the arguments ({', '.join(arguments)})") from None
        try:
            return self._function(*arguments.values())
        except TypeError as error:
            if isinstance(
                error.__cause__, AttributeError
            ):  # a ufunc has met a plain array of objects
                error.add_note(
                    "To make an array of traced numbers, call np.stack and not np.array."
                )
            raise

    def __str__(self) -> str:
        code = getattr(self._function, "__code__", None)
        return self.name + (f" ({code.co_filename}, line {code.co_firstlineno})" if code else "")

    def numbers(self, value: Any, part: str = "") -> Array:
        """A part of its result, of any shape."""
        found = array(value)
        for x in found.flat:
            if x is None or np.iterable(x):
                raise TypeError(f"{self} gives {check.brief(x)}{part}, but must give numbers")
        return found

    def shaped(self, value: Any, shape: tuple[int, ...], part: str = "") -> Array:
        """One number may stand for all."""
        found = self.numbers(value, part)
        if found.shape == shape or found.ndim == 0 or (found.size == 1 and np.prod(shape) == 1):
            return array(np.resize(np.asarray(found), shape))
        wanted = f"the shape {shape}" if shape else "one number"
        hint = "; a list with a number for each model belongs among the constants"
        hint *= not callable(self._function)
        raise ValueError(
            f"{self} gives the shape {found.shape}{part}, but must give {wanted}{hint}"
        )


def named_constants(tape: Tape, given: Any) -> dict[str, Any]:
    """A number serves all models, and stays plain. An array has a row for each model."""
    columns = given.to_dict() if hasattr(given, "to_dict") else given
    if not isinstance(columns, Mapping):
        raise TypeError(check.complaint("constants", given, "be a dict or a frame"))
    values = {name: finite(f"the constant {name}", given[name]) for name in columns}
    lengths = {name: len(own) for name, own in values.items() if own.ndim}
    if len(set(lengths.values())) > 1:
        raise ValueError(
            f"each list of constants needs one for each model, but they have {lengths}"
        )
    return {
        name: traced_rows(tape, own) if own.ndim else own.item() for name, own in values.items()
    }


def finite(name: str, value: Any) -> Any:
    found = check.array(name, value)
    if found.size == 0 or not np.isfinite(found).all():
        raise ValueError(check.complaint(name, value, "hold finite numbers"))
    return found


def traced_rows(tape: Tape, rows: Any) -> Any:
    """A model's own row of an array."""
    cells = [tape.each(column) for column in rows.reshape(len(rows), -1).T]
    return array(cells).reshape(rows.shape[1:])[()]


@dataclass(frozen=True)
class TracedLoss:
    """What `loss` makes. It holds the formula as data, so it can be pickled."""

    outputs: int
    text: str = field(repr=False)


Loss = BuiltInLoss | TracedLoss


def loss(formula: Callable[[Any, Any], Any], outputs: int = 1) -> TracedLoss:
    """A loss of your own, such as `loss(lambda y, t: np.exp(y) - t * y)`.

    The function is called once, with traced numbers for an output and its target. With several
    `outputs` for each target, `y` is an array of those.
    """
    own = Formula("the loss", check.function("the loss", formula))
    tape, outputs = Tape(), check.integer("outputs", outputs, 1, 2**16 - 1)
    y = tape.vector("y", range(outputs))
    tape.name("loss", own.shaped(own(y=y if outputs > 1 else y[0], t=tape.node("target")), ()))
    tape.words("outputs", outputs)
    return TracedLoss(outputs, tape.text())
