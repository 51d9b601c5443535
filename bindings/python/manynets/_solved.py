"""Solves a control problem, and keeps what the solver found."""

import importlib
import inspect
import threading
from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal, Unpack
from urllib.parse import unquote

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks as check
from . import _core, _files, _html, _options
from ._fit import Watcher, native_options
from ._fleet import Fleet
from ._hjb import Hjb
from ._report import Status, warn_of_failures
from ._solution import Solution, places_of


class Solved:
    """The solution of each model: `solved[k]`. The fields are arrays with an entry for each.

    `value_errors` and `policy_errors` are estimates of the largest relative ones. `worst_points`
    has the states at which the second is largest, and then the time and the regime.
    """

    def __init__(self, fleet: Fleet) -> None:
        text = _core.fleet_remark(check.instance("fleet", fleet, Fleet)._handle)
        parts = (part.partition(" =") for part in text.split(";"))
        lists = {key: words.strip() for key, mark, words in parts if mark}
        if "statuses" not in lists:
            raise ValueError("the fleet holds no formulas: it was not made by mn.solve")

        def numbers(key: str) -> NDArray[np.float64]:
            return np.array(lists[key].split(), np.float64)

        self.fleet = fleet
        self.status: NDArray[np.str_] = np.array([s.value for s in Status])[
            numbers("statuses").astype(int)
        ]
        if len(self.status) != len(fleet):
            raise ValueError("the fleet holds only a part of the models that were solved together")
        self.reason: NDArray[np.object_] = np.array(lists["reasons"].split("|")[:-1], object)
        self.value_errors, self.policy_errors = numbers("value_errors"), numbers("policy_errors")
        self.residuals, self.gaps = numbers("residuals"), numbers("gaps")
        self.worst_points = numbers("worst_points").reshape(len(fleet), -1)
        self.constants: dict[str, NDArray[np.float64]] = {
            unquote(key.partition(".")[2]): numbers(key)
            for key in lists
            if key.startswith("constant.")
        }
        self._problem, self._warning = _core.problem_create(text), lists["warning"]
        self._samples = int(numbers("samples")[0])
        self._states, self._controls = places_of(lists["states"]), places_of(lists["controls"])
        self._ranges = numbers("ends").reshape(len(fleet), -1, 2)
        self._logs, self._has = numbers("logs") > 0, frozenset(lists)
        self._regimes = len(lists.get("switch_rate", "0").split())

    @staticmethod
    def load(path: check.Path) -> "Solved":
        """Opens what `save` wrote, in Python or in Julia."""
        return Solved(_files.load(path))

    def save(self, path: check.Path) -> None:
        """Writes the nets, the formulas and the results of the checks to one file."""
        _files.save(self.fleet, path)

    def __reduce__(self) -> tuple[Any, ...]:
        return Solved, (self.fleet,)

    def __len__(self) -> int:
        return len(self.status)

    def __getitem__(self, position: int) -> Solution:
        return Solution(self, check.position("position", position, len(self)))

    def __iter__(self) -> Iterator[Solution]:
        return (self[k] for k in range(len(self)))

    def _columns(self) -> list[tuple[str, Any]]:
        errors = [("value_error", self.value_errors), ("policy_error", self.policy_errors)]
        return [*self.constants.items(), ("status", self.status), *errors, ("reason", self.reason)]

    def to_frame(self, library: Literal["pandas", "polars"] = "pandas") -> Any:
        """A row for each model, with its constants, its status and its errors."""
        check.choice("library", library, ("pandas", "polars"))
        columns = {name: own.tolist() for name, own in self._columns()}
        return importlib.import_module(library).DataFrame(columns)

    def plot(self, state: str | None = None, **others: Any) -> Any:
        """Draws V and the controls of all models along one state, and returns Matplotlib's axes.

        The other states are in the middle of their ranges, unless you give them.
        """
        from ._plot import plot_solutions

        return plot_solutions([own._curves(state, others) for own in self])

    def _counts(self) -> str:
        return ", ".join(
            f"{n} {status}" for status, n in Counter(self.status.tolist()).most_common()
        )

    def __repr__(self) -> str:
        return f"<Solved: {self._counts()}>"

    def _repr_html_(self) -> str:
        failures_first = np.argsort(self.status == Status.Converged.value, kind="stable")
        return _html.of_models(f"Solved: {self._counts()}", self._columns(), failures_first)


class SolveOptions(_options.Solve, total=False):
    """The keywords of `solve`, beside those that it lists."""

    stop: threading.Event | None


def solve(
    model: Hjb,
    fleet: Fleet | None = None,
    *,
    seed: int = 0,
    starts: ArrayLike | None = None,
    **options: Unpack[SolveOptions],
) -> Solved:
    """Solves and checks the model for each row of its constants.

    If some do not converge, it gives one `FitWarning`. `stop` and Ctrl-C work as in `Trainer.fit`.

    fleet=None
        nets of your own to start from, with an input for each state or feature; they stay unchanged
    seed=0
        of the nets that the solver chooses
    starts=None
        the states that matter to you, a point in each row; errors count only in a box around them
    """
    arguments = (
        check.instance("model", model, Hjb)._handle,
        None if fleet is None else check.instance("fleet", fleet, Fleet)._handle,
        check.unsigned("seed", seed),
        None if starts is None else check.matrix("starts", starts),
        native_options(options, "solve", SolveOptions),
    )
    found: list[Solved] = []

    def run(callbacks: Any) -> int:
        found.append(Solved(Fleet._around(_core.solve(*arguments, callbacks))))
        return found[0]._samples

    Watcher(options).run(run)
    warn_of_failures(found[0]._warning)
    return found[0]


solve.__doc__ = inspect.cleandoc(solve.__doc__ or "") + _options.HELP["solve"]
