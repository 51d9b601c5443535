"""Calls each formula of a control problem, and lays its named results out as lists."""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import numpy as np

from . import _checks as check
from ._checks import PerModel
from ._equations import by_shock
from ._formulas import Formula, Names, named_constants, unknown
from ._points import Points
from ._tracing import Number, Tape, array

# The keywords and columns of a solution, which stand beside the states and the controls.
_RESERVED = "time regime extrapolate paths path draw step threads value residual stops".split()  # noqa: SIM905


@dataclass(frozen=True)
class Range:
    """The values of a state that you care about. An end may be a list with one for each model.

    With a `size`, the state is a vector of so many, each in that range.
    """

    low: PerModel
    high: PerModel
    size: int | None = None


class LogRange(Range):
    """The same for a state above 0 that grows in proportion to its size, such as wealth.

    The solver works in its logarithm. Your formulas and the results have the state itself.
    """


class _Layout:
    """Where each of some named numbers and vectors lies in one list."""

    def __init__(self, what: str, shapes: Mapping[str, tuple[int, ...]]) -> None:
        self.what, self.size = what, 0
        self.places: dict[str, Any] = {}
        for name, shape in shapes.items():
            if not (isinstance(name, str) and name.isidentifier()) or name in _RESERVED:
                rule = f"be a Python name, and none of {', '.join(_RESERVED)}"
                raise ValueError(check.complaint(f"the name of a {what}", name, rule))
            self.places[name] = self.size + np.arange(np.prod(shape, dtype=int)).reshape(shape)
            self.size += self.places[name].size

    def labels(self) -> list[str]:
        return [
            quote(name) + (f".{i}" if places.ndim else "")
            for name, places in self.places.items()
            for i in range(places.size)
        ]

    def split(self, values: Any) -> dict[str, Any]:
        return {name: values[places] for name, places in self.places.items()}

    def entries(self, formula: Formula, given: Any) -> Iterator[tuple[Any, Any, str]]:
        """The places, the value and some words for a message, for each key of a result."""
        if not isinstance(given, Mapping):
            example = f'{{"{next(iter(self.places), "name")}": ...}}'
            raise TypeError(f"{formula} must give a dict by {self.what}, such as {example}")
        for name, value in given.items():
            if name not in self.places:
                raise ValueError(f"in {formula}, {unknown(self.what, name, self.places)}")
            yield self.places[name], value, f" for {name!r}"

    def join(self, formula: Formula, given: Any, others: Any = None) -> Any:
        """One list from a dict. `others` stand for the names that it may leave out."""
        values = np.resize(np.asarray(others, object), self.size)
        for places, value, part in self.entries(formula, given):
            values[places.ravel()] = formula.shaped(value, places.shape, part).ravel()
        if others is None and (missing := [name for name in self.places if name not in given]):
            raise ValueError(f"{formula} gives nothing for the {self.what} {missing[0]!r}")
        return values


class _Value:
    """V as a policy gets it: `v()`, `v.d("k")` or `v.d("k", "z")`. A vector gives an array."""

    def __init__(self, tape: Tape, states: _Layout) -> None:
        self._tape, self._places = tape, states.places

    def __call__(self) -> Number:
        return self._tape.node("u", 0)

    def d(self, first: str, second: str | None = None) -> Any:
        names = [first] if second is None else [first, second]
        for name in names:
            if name not in self._places:
                raise ValueError(unknown("state", name, self._places))
        places = [self._places[name] for name in names]
        shape = sum((own.shape for own in places), ())
        by = np.stack(np.meshgrid(*places, indexing="ij"), -1).reshape(-1, len(names))
        return array([self._tape.node("u", 0, *row) for row in by]).reshape(shape)[()]


_OF_A_POINT = ("guess", "terminal_value", "stopping_value", "unit", "yardstick")
OPTIONAL = (
    *_OF_A_POINT, "policy", "reward", "volatility", "lowest", "highest", "at_limit",
    "barrier_slope", "switch_rate", "jump_rate", "jump", "finite_horizon", "features",
)  # fmt: skip
_NEEDS = {
    "jump": ["jump_rate"],
    "jump_rate": ["jump"],
    "finite_horizon": ["terminal_value"],
    "terminal_value": ["finite_horizon"],
    "switch_rate": ["regimes"],
    "regimes": ["switch_rate"],
    "at_limit": ["lowest", "highest"],
    "reflects": ["lowest", "highest"],
    "barrier_slope": ["reflects"],
}


class Tracer:
    def __init__(self, states: Any, constants: Any, regimes: int, given: dict[str, Any]) -> None:
        self.tape, self._regimes = Tape(), check.integer("regimes", regimes, 1, 256)
        self._formulas = {name: Formula(name, own) for name, own in given.items()}
        self._write_constants(constants)
        self._write_states(states)
        self._controls = _Layout("control", {})
        self._shocks: dict[object, int] = {}  # the size of each

    def _write_constants(self, constants: Any) -> None:
        values = named_constants(self.tape, constants)
        self._p = Names("constant", values)
        for name, value in values.items():
            if isinstance(value, Number):
                self.tape.words(f"constant.{quote(str(name))}", *map(float, constants[name]))

    def _write_states(self, states: Any) -> None:
        if not (isinstance(states, Mapping) and all(isinstance(r, Range) for r in states.values())):
            raise TypeError(check.complaint("states", states, 'be such as {"k": mn.Range(1, 10)}'))
        sizes = {name: own.size for name, own in states.items()}
        shapes = {
            n: () if s is None else (check.integer("size", s, 1, 1024),) for n, s in sizes.items()
        }
        self._states = _Layout("state", shapes)
        ends, logs = [], []
        for name, own in states.items():
            low, high = (check.per_model(f"the range of {name}", x) for x in (own.low, own.high))
            in_logs = isinstance(own, LogRange)
            if not np.all(np.less(low, high) & np.greater(low, 0 if in_logs else -np.inf)):
                rule = "have low < high" + ", and low above 0" * in_logs
                raise ValueError(check.complaint(f"the range of {name}", (own.low, own.high), rule))
            ends += [[self.tape.each(low), self.tape.each(high)]] * (own.size or 1)
            logs += [int(in_logs)] * (own.size or 1)
        self.tape.words("states", *self._states.labels())
        self.tape.name("ranges", ends)
        self.tape.words("logs", *logs)

    def write(self, reflects: list[str], points: Points | None) -> None:
        states, tape = self._states, self.tape
        present = {
            *self._formulas,
            *["regimes"] * (self._regimes > 1),
            *["reflects"] * bool(reflects),
        }
        for name, needs in _NEEDS.items():
            if name in present and not present.intersection(needs):
                raise TypeError(f"a model with {name} also needs {' or '.join(needs)}")
        if points is not None:
            check.instance("points", points, Points)._write(tape, "", self._p)
        flags = states.join(Formula("reflects", None), dict.fromkeys(reflects, 1), 0)
        tape.words("reflects", *flags)

        def one(formula: Formula, value: Any) -> Any:
            return formula.shaped(value, ())

        self._trace("discount", "p", one)
        self._trace("finite_horizon", "p", one)
        self._trace("lowest", "p", functools.partial(states.join, others=-np.inf))
        self._trace("highest", "p", functools.partial(states.join, others=np.inf))
        self._trace("policy", "xvp", self._policy)
        tape.words("controls", *self._controls.labels())
        self._trace("at_limit", "xap", functools.partial(self._controls.join, others=self._a()))
        self._trace("reward", "xavp" if self._formulas["reward"].takes() == 4 else "xap", one)
        self._trace("drift", "xap", states.join)
        self._trace("volatility", "xap", self._volatility)
        self._trace("switch_rate", "xap", lambda f, value: f.shaped(value, (self._regimes,)))
        rates = self._trace("jump_rate", "xap", Formula.numbers)
        if self._trace("jump", "xap", self._jumps) != rates * states.size:
            raise ValueError(f"jump_rate gives {rates} rates, so jump must give a dict for each")
        self._trace("barrier_slope", "xp", functools.partial(states.join, others=0))
        self._trace("features", "xp", Formula.numbers)
        for name in _OF_A_POINT:
            self._trace(name, "xp", one)

    def _a(self) -> Any:
        return self.tape.vector("a", range(self._controls.size))

    def _x(self) -> Any:
        return self.tape.vector("x", range(self._states.size))

    def _trace(self, name: str, letters: str, flatten: Callable[[Formula, Any], Any]) -> int:
        """Lists the formula's numbers, if the model has it, and returns how many there are."""
        if not (formula := self._formulas.get(name)):
            return 0
        each = []
        for regime in range(self._regimes if "x" in letters else 1):
            x = self._states.split(self._x())
            x |= {"regime": regime} if self._regimes > 1 else {}
            x |= {"time": self.tape.node("time")} if "finite_horizon" in self._formulas else {}
            v = _Value(self.tape, self._states)
            a = Names("control", self._controls.split(self._a()))
            known = {
                "x": Names("state", x),
                "a": a,
                "v": v() if "a" in letters else v,
                "p": self._p,
            }
            value = formula(**{letter: known[letter] for letter in letters})
            each.append(list(array(flatten(formula, value)).flat))
        merged = [0] * max(map(len, each))  # a later regime may name more shocks
        for regime, own in enumerate(each):
            if len(own) < len(merged) and name != "volatility":
                raise ValueError(f"{formula} must give as many numbers in each regime")
            own += [0] * (len(merged) - len(own))
            merged = (
                list(np.where(self.tape.node("regime") == regime, own, merged)) if regime else own
            )
        self.tape.name(name, merged)
        return len(merged)

    def _policy(self, formula: Formula, value: Any) -> Any:
        if isinstance(value, Mapping) and not self._controls.places:
            shapes = {name: formula.numbers(own).shape[:1] for name, own in value.items()}
            if both := shapes.keys() & self._states.places.keys():
                raise ValueError(f"{both.pop()!r} is the name of both a state and a control")
            self._controls = _Layout("control", shapes)
        return self._controls.join(formula, value)

    def _jumps(self, formula: Formula, value: Any) -> Any:
        each = value if isinstance(value, list | tuple) else [value]
        return [self._states.join(formula, own, self._x()) for own in each]

    def _volatility(self, formula: Formula, value: Any) -> Any:
        """A row for each shock. One name may stand for a vector of shocks."""
        rows = []
        for places, own, part in self._states.entries(formula, value):
            if isinstance(own, Mapping):
                for shock, loads in own.items():
                    found = formula.numbers(loads, part)
                    many = found.shape[-1:] if found.ndim > places.ndim else ()
                    shaped = formula.shaped(found, places.shape + many, part)
                    rows.append((shock, places, shaped.reshape(places.size, -1).T))
            else:
                rows.append(((part,), places, by_shock(formula, own, places.size, part)))
        for shock, _, block in rows:
            if self._shocks.setdefault(shock, len(block)) != len(block):
                raise ValueError(f"{formula} gives the shock {shock!r} two different sizes")
        firsts = dict(zip(self._shocks, np.cumsum([0, *self._shocks.values()]), strict=False))
        matrix = np.zeros((sum(self._shocks.values()), self._states.size), object)
        for shock, places, block in rows:
            matrix[firsts[shock] : firsts[shock] + len(block), places.ravel()] = block
        return matrix
