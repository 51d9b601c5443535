"""One run of the program's code, on a thread of its own so that Python sees Ctrl-C."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from .. import _forecast
from . import _table
from ._frames import Frame
from ._table import Roles, Table

T = TypeVar("T")

FRACTIONS = "Times are kept to the second, so their fractions were dropped."


@dataclass
class Outcome:
    forecasts: Any
    models: Any
    summary: str
    warnings: list[str]
    fitted: _forecast.Fitted | None


def interruptibly(work: Callable[[_forecast.Stop], T]) -> T:
    stop, done = _forecast.Stop(), threading.Event()
    results: list[T] = []
    errors: list[BaseException] = []

    def attempt() -> None:
        try:
            results.append(work(stop))
        except BaseException as error:
            errors.append(error)
        finally:
            done.set()

    thread = threading.Thread(target=attempt, name="manynets.forecast", daemon=False)
    try:
        thread.start()
        while not done.wait(0.1):  # a signal may go to any thread, and then wakes no wait
            pass
    except BaseException:
        # The work shares nothing that it changes, so a stage that cannot stop may end by itself.
        stop.set()
        if thread.is_alive():
            thread.join(0.3)
        raise
    thread.join()
    if errors:
        raise errors.pop()
    return results[0]


def run(
    keywords: dict[str, Any],
    roles: Roles,
    frame: Frame,
    plan: Frame | None,
    earlier: _forecast.Fitted | None,
    keeps: bool,
    stop: _forecast.Stop,
) -> Outcome:
    keywords = {name: value for name, value in keywords.items() if name not in vars(roles)}
    _forecast.check(keywords)
    history = Table("frame", frame, roles)
    future = None if plan is None else Table("future", plan, replace(roles, target=[]))
    if future is not None and future.zone and not history.zone and not history.time_cells:
        raise TypeError(f"column {roles.time[0]!r} has a time zone in future, but none in frame")
    drops_fractions = history.has_fractions and not keywords["step"]
    try:
        answer, fitted = _forecast.run(keywords, history, future, earlier, keeps, stop)
    except ValueError as error:
        raise ValueError(str(error) + f". {FRACTIONS}" * drops_fractions) from None

    if future is not None:
        order = answer["order"]
        answer["forecasts"] = {name: cells[order] for name, cells in answer["forecasts"].items()}
    warnings = answer["warnings"] + [FRACTIONS] * drops_fractions
    statuses = set(answer["models"].get("status", ()))  # a cross-validation keeps no models
    if "no saved model" in statuses and "ok" not in statuses:
        warnings.append(
            "No series has nets among the saved models. Check that the keys are written as they "
            "were: 7 is not '007'."
        )
    return Outcome(
        _table.forecasts(answer, history, future),
        _table.models(answer, history, future) if statuses else None,
        answer["summary"],
        warnings,
        fitted,
    )
