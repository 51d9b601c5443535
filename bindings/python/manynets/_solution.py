"""Reads one solved model: at given states, along simulated paths, and in the long run."""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import unquote

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks as check
from . import _core
from ._formulas import unknown
from ._report import Status

if TYPE_CHECKING:
    from ._solved import Solved

Places = dict[str, int | list[int]]


def places_of(labels: str) -> Places:
    """From such as "k x.0 x.1"."""
    places: dict[str, Any] = {}
    for i, label in enumerate(labels.split()):
        name, in_vector, _ = unquote(label).partition(".")
        places[name] = [*places.get(name, []), i] if in_vector else i
    return places


def _count(places: Places) -> int:
    return sum(np.size(own) for own in places.values())


class Columns(dict[str, Any]):
    """Arrays by name. That of a vector has one more axis, which is its last."""

    settled: bool | None = None
    """After `stationary`, whether the distribution had stopped changing."""

    def flat(self) -> dict[str, NDArray[Any]]:
        """The same with one axis. Entry i of a vector x is named "x[i]"."""
        shape, columns = np.shape(self["value"]), {}
        for name, own in self.items():
            if np.ndim(own) == len(shape):
                columns[name] = np.ravel(own)
            else:
                columns |= {f"{name}[{i}]": own[..., i].ravel() for i in range(own.shape[-1])}
        return columns

    def to_frame(self, library: Literal["pandas", "polars"] = "pandas") -> Any:
        """A row for each point."""
        check.choice("library", library, ("pandas", "polars"))
        return importlib.import_module(library).DataFrame(self.flat())


class Solution:
    """One solved model.

    Its methods take each state by name, as a number or an array; those are broadcast against each
    other. They also take a `time` and a `regime`, which are 0 by default. A state outside its range
    is refused unless `extrapolate` is True, since nothing was checked there.
    """

    def __init__(self, solved: "Solved", position: int) -> None:
        self._solved, self._position = solved, position
        self.status = Status(solved.status[position])
        self.reason: str = solved.reason[position]
        self.value_error = float(solved.value_errors[position])
        self.policy_error = float(solved.policy_errors[position])
        self.constants = {name: float(own[position]) for name, own in solved.constants.items()}

    def __repr__(self) -> str:
        return f"<Solution: {', '.join(filter(None, [self._label(), self.reason]))}>"

    def value(self, **states: Any) -> Any:
        """V."""
        return self.at(**states)["value"]

    def policy(self, **states: Any) -> dict[str, Any]:
        """The controls by name."""
        found = self.at(**states)
        return {name: found[name] for name in self._solved._controls}

    def at(
        self,
        *,
        time: ArrayLike = 0,
        regime: ArrayLike = 0,
        extrapolate: bool = False,
        **states: Any,
    ) -> Columns:
        """The states, the controls, "value" and "residual", and "stops" if one may stop."""
        points = self._points(states, time, regime)
        flat, rows = points.reshape(-1, points.shape[-1]), self._rows(*points.shape[:-1])
        for when in np.unique(flat[:, -2:], axis=0):
            own = (flat[:, -2:] == when).all(axis=1)
            part = self._rows(int(own.sum()))
            self._call(_core.solution_at, flat[own, :-2], part, when=when, extrapolate=extrapolate)
            rows.reshape(-1, rows.shape[-1])[own] = part
        return self._named(rows, {"time": points[..., -2][()]} if self._timed() else {})

    def simulate(
        self,
        times: ArrayLike,
        *,
        paths: int = 1,
        time: float = 0,
        regime: int = 0,
        extrapolate: bool = False,
        draw: int = 0,
        step: float = 0,
        threads: int = 0,
        **states: Any,
    ) -> Columns:
        """Follows the policy from each of the given states, along so many `paths` from each.

        Each array has a row for each of the `times` and a column for each path. Another `draw`
        gives other shocks. `step` is the longest step in time, and 0 is 0.005 / rho.
        """
        times, points = check.vector("times", times), self._points(states, time, regime)
        starts = points.reshape(-1, points.shape[-1])[:, :-2].repeat(
            check.integer("paths", paths, 1), 0
        )
        rows = self._rows(len(times), len(starts))
        arguments = starts, times, rows.reshape(-1, rows.shape[-1])
        how = (draw, step, threads)
        self._call(
            _core.solution_simulate,
            *arguments,
            when=(time, regime),
            extrapolate=extrapolate,
            how=how,
        )
        when, path = np.meshgrid(times, np.arange(len(starts)), indexing="ij")
        return self._named(rows, {"time": when, "path": path})

    def stationary(
        self, draws: int, *, draw: int = 0, step: float = 0, threads: int = 0
    ) -> Columns:
        """So many draws from the stationary distribution."""
        rows = self._rows(check.integer("draws", draws, 2))
        settled = self._call(_core.solution_stationary, rows, how=(draw, step, threads))
        found = self._named(rows, {})
        found.settled = settled
        return found

    def plot(self, state: str | None = None, **others: Any) -> Any:
        """As `Solved.plot`."""
        from ._plot import plot_solutions

        return plot_solutions([self._curves(state, others)])

    def _timed(self) -> bool:
        return "finite_horizon" in self._solved._has

    def _label(self) -> str:
        constants = [f"{name}={value:.4g}" for name, value in self.constants.items()]
        return ", ".join(
            constants + [str(self.status)] * (self.status != Status.Converged or not constants)
        )

    def _curves(self, state: str | None, others: dict[str, Any]) -> tuple[str, str, list[Any]]:
        """A label, the name on the axis, and for each regime the columns along that."""
        solved, places = self._solved, self._solved._states
        state = next(iter(places)) if state is None else state
        if state not in places:
            raise ValueError(unknown("state", state, places))
        spaces = [np.geomspace if in_logs else np.linspace for in_logs in solved._logs]
        ends = zip(spaces, solved._ranges[self._position], strict=True)
        lines = np.column_stack([space(low, high, 201) for space, (low, high) in ends])
        points, moved = np.tile(lines[100], (len(lines), 1)), np.ravel(places[state])[0]
        points[:, moved] = lines[:, moved]
        given = {name: points[:, own] for name, own in places.items()} | others
        regimes = [given.pop("regime")] if "regime" in given else range(solved._regimes)
        axis = state + "[0]" * isinstance(places[state], list)
        shown = (axis, "value", *solved._controls)
        each = [self.at(regime=regime, **given).flat() for regime in regimes]
        kept = [
            {n: own for n, own in one.items() if n in shown or n.removesuffix("[0]") in shown[2:]}
            for one in each
        ]
        return self._label(), axis, kept

    def _points(self, states: dict[str, Any], time: Any, regime: Any) -> NDArray[np.float64]:
        """Its last axis has the states, the time and the regime."""
        places, columns = self._solved._states, []
        for name in states.keys() - places.keys():
            raise TypeError(unknown("state", name, places))
        for name, own in places.items():
            if name not in states:
                raise TypeError(f"the state {name!r} is missing: give it as {name}=...")
            values = check.array(name, states[name])
            if isinstance(own, list) and values.shape[-1:] != (len(own),):
                rule = f"end in its size, {len(own)}"
                raise ValueError(check.complaint(f"the shape of {name}", values.shape, rule))
            columns += list(np.moveaxis(values, -1, 0)) if isinstance(own, list) else [values]
        when = check.array("time", time), check.array("regime", regime)
        if not (np.isfinite(when[0]).all() and (when[1] % 1 == 0).all()):
            raise ValueError("time must be finite, and regime a whole number")
        return np.stack(np.broadcast_arrays(*columns, *when), -1)

    def _rows(self, *shape: int) -> NDArray[np.float64]:
        return np.empty((*shape, 4 + _count(self._solved._states) + _count(self._solved._controls)))

    def _call(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        when: Any = (0, 0),
        extrapolate: bool = False,
        how: tuple[int, float, int] = (0, 0, 0),
    ) -> Any:
        draw, step, threads = how
        options = (
            *(self._position, int(when[1]), float(when[0]), check.flag("extrapolate", extrapolate)),
            *(
                check.unsigned("draw", draw),
                check.number("step", step),
                check.integer("threads", threads),
            ),
        )
        try:
            return function(self._solved.fleet._handle, self._solved._problem, options, *arguments)
        except ValueError as error:
            raise ValueError(unquote(str(error))) from None

    def _named(self, rows: NDArray[np.float64], first: dict[str, Any]) -> Columns:
        solved, found = self._solved, Columns(first)
        if solved._regimes > 1:
            found["regime"] = rows[..., 3].astype(int)[()]
        states, controls = np.split(rows[..., 4:], [_count(solved._states)], -1)
        for values, places in ((states, solved._states), (controls, solved._controls)):
            found |= {name: values[..., own][()] for name, own in places.items()}
        found |= {"value": rows[..., 0][()], "residual": rows[..., 1][()]}
        if "stopping_value" in solved._has:
            found["stops"] = rows[..., 2][()] > 0
        return found
