"""The kinds of value that an option can have. The options themselves are in `_options`."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import _checks as check


@dataclass(frozen=True)
class Split:
    """Which of a model's samples validate. Make one with the functions below."""

    _kind: int = 0
    _amount: float = 0

    @staticmethod
    def last(fraction: float) -> "Split":
        """This share of the samples, at the table's end."""
        return Split(1, check.number("fraction", fraction))

    @staticmethod
    def last_samples(count: int) -> "Split":
        """So many samples, at the table's end."""
        return Split(2, check.integer("count", count))

    @staticmethod
    def folds(count: int) -> "Split":
        """Fold `id % count` of so many consecutive ones, so shuffle a sorted table first."""
        return Split(3, check.integer("count", count))

    @staticmethod
    def bootstrap() -> "Split":
        """The samples that the model's own resample missed."""
        return Split(4)

    def __repr__(self) -> str:
        name = ("", ".last", ".last_samples", ".folds", ".bootstrap")[self._kind]
        return f"Split{name}({self._amount if 0 < self._kind < 4 else ''})"


class Option(NamedTuple):
    """A row of the library's table. `none` is what None stands for, if it may be given."""

    kind: str
    choices: tuple[str, ...]
    none: float | tuple[float, ...] | None

    def numbers(self, name: str, value: Any) -> float | NDArray[np.float64]:
        """A copy of `value` as the library takes it."""
        if value is None and self.none is not None:
            return check.per_model(name, self.none)
        match self.kind:
            case "count":
                return float(check.integer(name, value))
            case "flag":
                return float(check.flag(name, value))
            case "choice":
                return float(check.choice(name, value, self.choices))
            case "number":
                return check.number(name, value)
            case "per_model":
                return check.per_model(name, value)
            case "layers":
                layers = enumerate(check.listed(name, value))
                value = [check.integer(f"{name}[{i}]", layer) for i, layer in layers]
            case "split":
                value = check.instance(name, value, Split)._kind, value._amount
        return check.vector(name, value)


class KnownKeywords:
    """The base of dataclasses that name the right keyword for a wrong one, such as PyTorch's."""

    __slots__ = ()
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __new__(cls, *values: Any, **keywords: Any) -> Self:
        check.keywords(keywords, cls.__dataclass_fields__)
        return super().__new__(cls)


@dataclass(frozen=True)
class FixedNumbers(KnownKeywords):
    """The base of the losses, whose fields are floats or tuples of them."""

    def __post_init__(self) -> None:
        for item in fields(self):
            name, value = item.name, getattr(self, item.name)
            if isinstance(item.default, float):
                value = check.number(name, value)
            elif not (value := tuple(check.vector(name, value).tolist())):
                raise ValueError(check.complaint(name, value, "have at least one number"))
            object.__setattr__(self, name, value)


class CopiesAnchor:
    """A view of weights, as an `anchor` may be, would move as they train."""

    __slots__ = ()

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "anchor" and value is not None:
            value = check.vector(name, value)
        object.__setattr__(self, name, value)
