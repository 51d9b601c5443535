"""Numbers that record what a function does with them, as text for the library to run."""

import math
import numbers
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from . import _checks as check

_MOST_NODES = 2**20


class Tape:
    """The text of docs/formula-text.md. Each operation is in it once."""

    def __init__(self) -> None:
        self._nodes: dict[str, Number] = {}
        self._lists: list[str] = []

    def node(self, *words: object) -> "Number":
        """A leaf, as in `node("x", 0)`."""
        line = " ".join(map(str, words))
        if line not in self._nodes:
            if len(self._nodes) == _MOST_NODES:
                raise ValueError(
                    f"the formulas have too many operations: the limit is {_MOST_NODES:,}"
                )
            self._nodes[line] = Number(self, len(self._nodes))
        return self._nodes[line]

    def vector(self, name: str, indices: Iterable[object]) -> "Array":
        return array([self.node(name, i) for i in indices])

    def apply(self, name: str, *arguments: Any) -> "Number":
        return self.node(name, *(self.lift(x)._position for x in arguments))

    def lift(self, x: Any) -> "Number":
        if isinstance(x, Number):
            if x._tape is not self:
                raise ValueError(
                    "a formula uses a traced number that was kept from another problem"
                )
            return x
        if not isinstance(x, numbers.Real | np.bool_):
            raise TypeError(check.complaint("a value in a formula", x, "be a real number"))
        return self.node("number", float(x))

    def each(self, values: Any) -> "Number":
        """A number, or one for each model."""
        return self.node("each", *map(float, values)) if np.ndim(values) else self.lift(values)

    def words(self, key: str, *words: object) -> None:
        self._lists.append(" ".join(map(str, (key, "=", *words))))

    def name(self, key: str, values: Any) -> None:
        """Lists some nodes, row by row."""
        self.words(key, *(self.lift(x)._position for x in array(values).flat))

    def text(self) -> str:
        return ";".join(["formulas 1", *self._nodes, *self._lists])


class Number(NDArrayOperatorsMixin):
    """Stands for the numbers that a formula will get. NumPy's functions and operators take it."""

    __slots__ = ("_position", "_tape")
    shape, ndim = (), 0

    def __init__(self, tape: Tape, position: int) -> None:
        self._tape, self._position = tape, position

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return _call_ufunc(ufunc, method, inputs, keywords)

    def __array_function__(self, function: Any, _: Any, arguments: Any, keywords: Any) -> Any:
        return _call_function(function, arguments, keywords)

    def __getattr__(self, name: str) -> Any:
        """NumPy looks for a method of the function's name, in a plain array of objects."""
        if name not in _FUNCTIONS:
            raise AttributeError(f"a traced number has no attribute {name!r}")
        return lambda *others: _FUNCTIONS[name](self, *others)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a formula runs on many numbers at once, so it cannot use if, and, or, min or max on "
            "them: write np.where(x > 0, a, b), &, |, np.minimum(a, b) or np.maximum(a, b)"
        )

    def __float__(self) -> NoReturn:
        raise TypeError(
            "a traced number has no value yet: call np.exp and not math.exp, and collect such "
            "numbers in a list or with np.stack, and not in an array of floats"
        )

    __index__ = __int__ = __float__

    def __repr__(self) -> str:
        return "<traced number>"


class Array(np.ndarray[Any, np.dtype[Any]]):
    """An array of traced numbers and plain ones."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return _call_ufunc(ufunc, method, inputs, keywords)

    def __array_function__(self, function: Any, _: Any, arguments: Any, keywords: Any) -> Any:
        return _call_function(function, arguments, keywords)


def array(values: Any) -> Array:
    return np.array(values, object).view(Array)


def _plain(x: Any) -> Any:
    """The same as an array of objects, which NumPy does not hand back to us."""
    return np.asarray(x, object)


def _traced(x: Any) -> Any:
    if isinstance(x, list | tuple):
        return type(x)(map(_traced, x))
    if isinstance(x, np.ndarray) and x.dtype == object:
        return x.view(Array) if x.ndim else x.item()
    return x


def _call_ufunc(ufunc: np.ufunc, method: str, inputs: Any, keywords: dict[str, Any]) -> Any:
    (out,) = keywords.pop("out", (None,))
    if isinstance(out, np.ndarray) and out.dtype != object:
        raise TypeError(
            "an array of floats cannot hold traced numbers: write a = a + b, not a += b"
        )
    if ufunc is not np.matmul:
        if ufunc.__name__ not in _FUNCTIONS:
            known = ", ".join(sorted(_FUNCTIONS))
            raise TypeError(f"a formula cannot use {ufunc.__name__}: write it with {known}")
        ufunc = np.frompyfunc(_FUNCTIONS[ufunc.__name__], ufunc.nin, 1, identity=ufunc.identity)
    result = _traced(getattr(ufunc, method)(*map(_plain, inputs), **keywords))
    if not isinstance(out, np.ndarray):
        return result
    out[...] = result
    return out


def _call_function(function: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
    if function is np.where and len(arguments) == 3:
        return _traced(np.frompyfunc(_select, 3, 1)(*map(_plain, arguments)))
    if function is np.clip and len(arguments) == 3:
        x, low, high = arguments
        x = x if low is None else np.maximum(x, low)
        return x if high is None else np.minimum(x, high)
    try:
        return _traced(function._implementation(*map(_as_array, arguments), **keywords))
    except TypeError as error:
        raise TypeError(
            f"a formula cannot use np.{function.__name__} in this way: write it with arithmetic, "
            "np.where and functions of one number such as np.exp"
        ) from error


def _as_array(x: Any) -> Any:
    return array(x) if isinstance(x, Number) else x


def _operation(name: str, on_plain: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*arguments: Any) -> Any:
        tape = next((x._tape for x in arguments if isinstance(x, Number)), None)
        return float(on_plain(*arguments)) if tape is None else tape.apply(name, *arguments)

    return apply


def _of_arrays(name: str, on_plain: Callable[[Any], Any]) -> Callable[[Any], Any]:
    one = _operation(name, on_plain)

    def apply(x: Any) -> Any:
        x = np.asarray(x)
        return _traced(np.frompyfunc(one, 1, 1)(x)) if x.dtype == object else on_plain(x)

    return apply


_select = _operation("select", np.where)
_sigmoid = _of_arrays("sigmoid", lambda x: np.exp(-np.logaddexp(0, -x)))
_softplus = _of_arrays("softplus", lambda x: np.logaddexp(0, x))
_erf = _of_arrays("erf", np.vectorize(math.erf, [float]))
_stop_gradient = _of_arrays("stop_gradient", np.positive)

# By the names of NumPy's and SciPy's ufuncs.
_SAME = "abs sqrt exp expm1 log log1p tanh sin cos add less less_equal equal".split()  # noqa: SIM905
_RENAMED = {"neg": "negative", "sub": "subtract", "mul": "multiply", "div": "divide"}
_RENAMED |= {"pow": "float_power", "min": "minimum", "max": "maximum"}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    getattr(np, theirs).__name__: _operation(ours, getattr(np, theirs))
    for ours, theirs in ({name: name for name in _SAME} | _RENAMED).items()
}
_FUNCTIONS |= {
    "power": _FUNCTIONS["float_power"],
    "fabs": abs,
    "positive": lambda x: x,
    "conjugate": lambda x: x,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "hypot": lambda a, b: np.sqrt(a * a + b * b),
    "exp2": lambda x: np.exp(x * math.log(2)),
    "log2": lambda x: np.log(x) / math.log(2),
    "log10": lambda x: np.log(x) / math.log(10),
    "logaddexp": lambda a, b: np.maximum(a, b) + _softplus(np.minimum(a, b) - np.maximum(a, b)),
    "tan": lambda x: np.sin(x) / np.cos(x),
    "sinh": lambda x: (np.expm1(x) - np.expm1(-x)) / 2,
    "cosh": lambda x: (np.exp(x) + np.exp(-x)) / 2,
    "sign": lambda x: _select(x < 0, -1, x > 0),
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "erf": _erf,
    "expit": _sigmoid,
    "ndtr": lambda x: (1 + _erf(x / math.sqrt(2))) / 2,
    "greater": lambda a, b: np.less(b, a),
    "greater_equal": lambda a, b: np.less_equal(b, a),
    "not_equal": lambda a, b: _select(a == b, 0, 1),
    "logical_not": lambda x: x == 0,
    "logical_and": lambda a, b: _select(a, b != 0, 0),
    "logical_or": lambda a, b: _select(a, 1, b != 0),
}
_FUNCTIONS |= {f"bitwise_{name}": _FUNCTIONS[f"logical_{name}"] for name in ("and", "or")}
_FUNCTIONS["invert"] = _FUNCTIONS["logical_not"]


def sigmoid(x: Any) -> Any:
    """1 / (1 + exp(-x)), of traced numbers or plain ones."""
    return _sigmoid(x)


def softplus(x: Any) -> Any:
    """log(1 + exp(x)), of traced numbers or plain ones."""
    return _softplus(x)


def erf(x: Any) -> Any:
    """The error function, of traced numbers or plain ones."""
    return _erf(x)


def stop_gradient(x: Any) -> Any:
    """The same numbers as constants, so that training moves no weight through them."""
    return _stop_gradient(x)
