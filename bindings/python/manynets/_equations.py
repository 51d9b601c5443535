"""Equations in a net's outputs and their derivatives."""

import inspect
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np

from . import _checks as check
from . import _core, _options
from ._checks import PerModel
from ._derivatives import Derivative
from ._fit import Action, EpochEvent, Watcher, native_options
from ._fleet import Fleet
from ._formulas import Formula, Names, finite, named_constants, traced_rows
from ._points import Points
from ._report import Report, warn_of_failures
from ._tracing import Array, Number, Tape, array


class _Generator:
    def __repr__(self) -> str:
        return "generator"


generator = _Generator()
"""Names the generator of a term's `diffusion`, as in `u(generator)`."""


@dataclass(frozen=True)
class Diffusion:
    """What `diffusion` makes."""

    drift: Any
    volatility: Any


def diffusion(drift: Any, volatility: Any) -> Diffusion:
    """The process dx = drift dt + volatility dW, for a `term`.

    Each is an array, or a function of `(x, c)` or `(x, u, c)` that gives one. The drift has a
    number for each coordinate. The volatility has a row for each coordinate and a column for each
    shock; a vector or one number gives each coordinate a shock of its own.
    """
    return Diffusion(drift, volatility)


class _Outputs:
    """`u()` is the net's first output, `u(d(0))` a derivative of it, and `u[j]` output j."""

    def __init__(self, tape: Tape, inputs: int, has_generator: bool, output: int = 0) -> None:
        self._of, self._output = (tape, inputs, has_generator), output

    def __getitem__(self, output: int) -> "_Outputs":
        return _Outputs(*self._of, check.integer("an output's number", output, 0, 2**16 - 1))

    __iter__ = None  # the net is not known yet, so its outputs have no end

    def __call__(self, which: Derivative | _Generator | None = None) -> Number:
        tape, inputs, has_generator = self._of
        if which is generator:
            if not has_generator:
                raise ValueError(
                    "only the residual of term(points, residual, diffusion) has a generator"
                )
            return tape.node("generator", self._output)
        by = () if which is None else Derivative.checked(which, inputs)
        return tape.node("u", self._output, *by)


@dataclass(frozen=True)
class Term:
    """What `term` makes."""

    points: Points
    residual: Callable[[Any, Any, Any], Any]
    process: Diffusion | None
    weight: PerModel

    def _write(self, tape: Tape, prefix: str, c: Callable[[], Any]) -> int:
        """Returns the number of coordinates."""
        size = self.points._write(tape, prefix, c())

        def call(formula: Formula, has_generator: bool = False) -> Any:
            x, u = tape.vector("x", range(size)), _Outputs(tape, size, has_generator)
            sees = formula is residual or formula.takes() == 3
            return formula(x=x, u=u, c=c()) if sees else formula(x=x, c=c())

        residual = Formula("the residual", self.residual)
        found = call(residual, self.process is not None)
        parts = found if isinstance(found, tuple | list) else [found]
        tape.name(f"{prefix}residuals", [x for part in parts for x in residual.numbers(part).flat])
        tape.name(f"{prefix}weight", tape.each(self.weight))
        if self.process:
            drift = Formula("the drift", self.process.drift)
            tape.name(f"{prefix}drift", drift.shaped(call(drift), (size,)))
            volatility = Formula("the volatility", self.process.volatility)
            tape.name(f"{prefix}volatility", by_shock(volatility, call(volatility), size))
        return size


def by_shock(formula: Formula, value: Any, size: int, part: str = "") -> Array:
    """A volatility, with a row for each shock. Less than a matrix is its diagonal."""
    found = formula.numbers(value, part)
    if found.ndim < 2:
        found = array(np.diag(formula.shaped(found, (size,), part)))
    return formula.shaped(found, (size, found.shape[-1]), part).T


def term(
    points: Points,
    residual: Callable[[Any, Any, Any], Any],
    process: Diffusion | None = None,
    *,
    weight: PerModel = 1,
) -> Term:
    """Asks that `residual(x, u, c)` be zero at some points. It may give a tuple of residuals.

    `x` is the point, `u` the net's outputs there, and `c` the model's constants. With a `process`
    from `diffusion`, the residual may use `u(generator)`.
    """
    if not isinstance(points, Points):
        raise TypeError(check.complaint("points", points, "be a Grid, a Box or another sampler"))
    if not isinstance(process, Diffusion | None):
        rule = "be a diffusion; derivatives need not be listed, and a weight is weight=..."
        raise TypeError(check.complaint("the third argument of term", process, rule))
    residual = check.function("the residual", residual)
    return Term(points, residual, process, check.per_model("weight", weight))


class Equations:
    """A sum of terms, for `Trainer.fit` and `polish`: `Equations(constants, term, ...)`.

    The constants may be left out. They are an array with a row for each model, read as `c[0]`, or a
    dict or a frame, read as `c.name`. Each function is called once, here.
    """

    __slots__ = ("_handle", "_text")

    def __init__(self, *parts: Any) -> None:
        tape, given, terms = Tape(), {}, parts
        if parts and not isinstance(parts[0], Term):
            given, terms = parts[0], parts[1:]
        if isinstance(given, Mapping) or hasattr(given, "columns"):
            c: Callable[[], Any] = partial(Names, "constant", named_constants(tape, given))
        else:
            c = traced_rows(tape, check.matrix("constants", finite("constants", given))).copy
        sizes = [
            check.instance("a term", own, Term)._write(tape, f"{i}.", c)
            for i, own in enumerate(terms)
        ]
        if len(set(sizes)) != 1:
            rule = "be the same in all, of which there must be at least one"
            raise ValueError(check.complaint("the number of coordinates in each term", sizes, rule))
        tape.words("terms", len(terms))
        self.__setstate__(tape.text())

    def __getstate__(self) -> str:
        return self._text

    def __setstate__(self, text: str) -> None:
        self._text, self._handle = text, _core.problem_create(text)


class PolishOptions(_options.Polish, total=False):
    """The keywords of `polish`."""

    on_epoch: Callable[[EpochEvent], Action | None] | None
    stop: threading.Event | None


def polish(fleet: Fleet, equations: Equations, **options: Unpack[PolishOptions]) -> Report:
    """Levenberg-Marquardt on the mean squared residuals, which goes far below Adam's loss.

    Use a fleet of float64. `on_epoch`, `stop` and Ctrl-C work as in `Trainer.fit`.
    """
    handles = (
        check.instance("fleet", fleet, Fleet)._handle,
        check.instance("equations", equations, Equations)._handle,
    )
    settings = native_options(options, "polish", PolishOptions)
    handle = Watcher(options).run(partial(_core.fleet_polish, *handles, settings))
    report = Report(handle, options.get("history", False))
    warn_of_failures(report._warning)
    return report


polish.__doc__ = inspect.cleandoc(polish.__doc__ or "") + _options.HELP["polish"]
