"""The description of one net."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import reduce
from typing import Literal, get_args

from . import _checks as check
from . import _native

Activation = Literal["none", "tanh", "relu", "sigmoid", "softplus", "silu"]


@dataclass(frozen=True)
class _Sized:
    width: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "width", check.integer("width", self.width, 1))

    def __str__(self) -> str:
        return f"{type(self).__name__.lower()} {self.width}"


@dataclass(frozen=True)
class Dense(_Sized):
    """PyTorch's `Linear`, and then the activation."""

    activation: Activation = "none"

    def __post_init__(self) -> None:
        super().__post_init__()
        check.choice("activation", self.activation, get_args(Activation))

    def __str__(self) -> str:
        return f"dense {self.width} {self.activation}".removesuffix(" none")


class Rnn(_Sized):
    """PyTorch's `RNN` with tanh, but with one bias."""


class Gru(_Sized):
    """PyTorch's `GRU`."""


class Lstm(_Sized):
    """PyTorch's `LSTM`, but with one bias."""


@dataclass(frozen=True)
class LayerNorm:
    """PyTorch's `LayerNorm`, as wide as its input."""

    def __str__(self) -> str:
        return "layernorm"


@dataclass(frozen=True, init=False)
class Embedding:
    """A net's first layer, which gives a learned vector of `size` numbers for each category.

    `categories` counts those of each of the last inputs, which hold whole numbers from 0. The
    other inputs pass through, and the vectors follow them.
    """

    size: int
    categories: tuple[int, ...]

    def __init__(self, size: int, categories: int | Iterable[int]) -> None:
        counts = tuple(categories) if isinstance(categories, Iterable) else (categories,)
        check.integer("the length of categories", len(counts), 1)
        counts = tuple(check.integer("a number of categories", count, 1) for count in counts)
        object.__setattr__(self, "size", check.integer("size", size, 1))
        object.__setattr__(self, "categories", counts)

    def __str__(self) -> str:
        return f"embedding {self.size} categories=[{' '.join(map(str, self.categories))}]"


@dataclass(frozen=True)
class Periodic:
    """Gives sin(2 pi c x) and cos(2 pi c x) for each input x, with learned frequencies c.

    Only the first `columns` inputs get them, by default all, and the others pass through. The
    frequencies start uniform on plus or minus `scale`, by default 0.3.
    """

    frequencies: int
    columns: int | None = None
    scale: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "frequencies", check.integer("frequencies", self.frequencies, 1))
        if self.columns is not None:
            object.__setattr__(self, "columns", check.integer("columns", self.columns, 1))
        if self.scale is not None:
            object.__setattr__(self, "scale", check.number("scale", self.scale))

    def __str__(self) -> str:
        settings = {"columns": self.columns, "scale": self.scale}
        given = [f"{name}={value}" for name, value in settings.items() if value is not None]
        return " ".join([f"periodic {self.frequencies}", *given])


@dataclass(frozen=True, init=False)
class _Nested:
    layers: tuple["Layer", ...]

    def __init__(self, *layers: "Layer") -> None:
        object.__setattr__(self, "layers", _checked(layers))

    def __str__(self) -> str:
        return f"{type(self).__name__.lower()} ({', '.join(map(str, self.layers))})"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.layers))})"


class Residual(_Nested):
    """Adds its input to the output of its layers, which must end at the input's width."""


class Net(_Nested):
    """One of several nets side by side, which take the same inputs and give their outputs in turn.

    All layers of the `Sequential` must then be such nets, and none may hold a recurrent layer.
    """


Layer = Dense | Rnn | Gru | Lstm | Embedding | Periodic | LayerNorm | Residual | Net


def width_after(layer: Layer, inputs: int) -> int:
    if isinstance(layer, Embedding):
        return inputs + len(layer.categories) * (layer.size - 1)
    if isinstance(layer, Periodic):
        return inputs + (layer.columns or inputs) * (2 * layer.frequencies - 1)
    return layer.width if isinstance(layer, _Sized) else inputs


@dataclass(frozen=True, init=False)
class Sequential:
    """One net: the number of inputs, and then the layers.

    Wherever a net is asked for, its text will do too: "14, rnn 7, dense 16 tanh, dense 1".
    """

    inputs: int
    layers: tuple[Layer, ...]

    def __init__(self, inputs: int, *layers: Layer) -> None:
        object.__setattr__(self, "inputs", check.integer("the number of inputs", inputs, 1))
        object.__setattr__(self, "layers", _checked(layers))

    @property
    def outputs(self) -> int:
        """The width of the last layer, or the sum over nets side by side."""
        nets = [one.layers for one in self.layers if isinstance(one, Net)] or [self.layers]
        return sum(
            reduce(lambda width, one: width_after(one, width), layers, self.inputs)
            for layers in nets
        )

    def __str__(self) -> str:
        return ", ".join(map(str, (self.inputs, *self.layers)))

    def __repr__(self) -> str:
        return f"Sequential({', '.join(map(repr, (self.inputs, *self.layers)))})"


def _checked(layers: tuple[Layer, ...]) -> tuple[Layer, ...]:
    if not layers:
        raise ValueError(check.complaint("the number of layers", 0, "be at least 1"))
    for i, layer in enumerate(layers):
        if not isinstance(layer, Layer):
            rule = (
                "be a Dense, Rnn, Gru, Lstm, Embedding, Periodic, LayerNorm, Residual or Net object"
            )
            raise TypeError(check.complaint(f"layer {i}", layer, rule))
    return layers


def text_of(net: Sequential | str) -> str:
    if not isinstance(net, Sequential | str):
        raise TypeError(check.complaint("net", net, "be a Sequential or its text"))
    if not str(net).isascii() or "\0" in str(net):
        raise ValueError(check.complaint("net", net, "be text such as '4, lstm 8, dense 1'"))
    return str(net)


_KINDS = {kind.__name__.lower(): kind for kind in get_args(Layer)}


def layers_from(described: list[_native.Layer]) -> list[Layer]:
    return [_layer_from(*one) for one in described]


def _layer_from(kind: str, choice: str, width: int, inner: list[_native.Layer]) -> Layer:
    """`choice` is the activation, or the settings as in a net's text."""
    numbers = re.findall(r"\d[\d.e+-]*", choice)
    if kind == "embedding":
        return Embedding(int(numbers[0]), map(int, numbers[1:]))
    if kind == "periodic":
        return Periodic(int(numbers[0]), int(numbers[1]), float(numbers[2]))
    # Any other takes its inner layers, or as many of width and activation as it has fields.
    layer: Layer = _KINDS[kind](*layers_from(inner) or (width, choice)[: len(fields(_KINDS[kind]))])
    return layer
