"""Runs a fit in parts on an executor's workers, to the bits that one machine gives."""

from collections.abc import Callable, Iterable
from concurrent import futures
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from . import _checks as check
from . import _core
from ._checks import Floats
from ._data import Dataset
from ._native import Callbacks, Cut, Recipe, Settings, Table
from ._options import TABLE
from ._pickles import read_from, written_by

T = TypeVar("T")
_PER_MODEL = {name for group in TABLE.values() for name in group if group[name].kind == "per_model"}


def checked(given: Any, options: Any) -> futures.Executor:
    """A Dask client gives an executor of its own."""
    if options.get("on_epoch") is not None:
        raise ValueError("on_epoch is set, but cannot run on an executor's workers: use history")
    executor = given.get_executor(pure=False) if hasattr(given, "get_executor") else given
    if not isinstance(executor, futures.Executor):
        rule = "be a Dask client or a concurrent.futures.Executor"
        raise TypeError(check.complaint("executor", given, rule))
    return executor


def run(
    executor: futures.Executor,
    tasks: Iterable[Callable[[], T]],
    take: Callable[[int, T], int],
    callbacks: Callbacks,
) -> int:
    """Gives each task's number and result to `take`, and adds up the samples that this returns.

    After a stop or an error, the tasks that have not begun are cancelled.
    """
    pending: dict[futures.Future[T], int] = {}
    samples = 0
    poll = callbacks.get("poll")
    try:
        for number, task in enumerate(tasks):
            pending[executor.submit(task)] = number
        count = len(pending)
        while pending and not (poll and poll(1 - len(pending) / count, samples)):
            done, _ = futures.wait(pending, 0.1, futures.FIRST_COMPLETED)
            for future in sorted(done, key=lambda one: one.exception() is not None):
                samples += take(pending.pop(future), future.result())
    finally:
        for future in pending:
            future.cancel()
    return samples


class Call(NamedTuple):
    """A call of `Trainer.fit`, as plain values. Of a part, it is what goes to a worker."""

    recipe: Recipe
    cut: Cut
    options: Settings
    tables: list[Table]
    validation: list[Table] | None
    states: Floats | None

    def part(self, models: slice) -> "Call":
        def picked(settings: Settings) -> Settings:
            return {
                name: value[models]
                if name in _PER_MODEL and isinstance(value, np.ndarray)
                else value
                for name, value in settings.items()
            }

        return Call(
            (*self.recipe[:2], picked(self.recipe[2])),
            self.cut,
            picked(self.options),
            self.tables[models],
            self.validation and self.validation[models],
            None if self.states is None else self.states[models].copy(),
        )


class Result(NamedTuple):
    checkpoint: bytes
    samples: int
    reasons: list[str]  # which a checkpoint does not hold
    histories: list[Floats]
    states: Floats | None


class Parts:
    """A trainer's models in about 128 parts, each of whole packs of `lanes` models.

    It adds the reasons for their failures to `reasons`, by position.
    """

    def __init__(
        self,
        trainer: _core.Handle,
        fleet: _core.Handle,
        call: Call,
        lanes: int,
        reasons: dict[int, str],
    ) -> None:
        self._trainer, self._fleet, self._call = trainer, fleet, call
        models = len(call.tables)
        size = min(max(-(-models // (128 * lanes)), 1) * lanes, 1024)
        self._parts = [slice(k, min(k + size, models)) for k in range(0, models, size)]
        self._reasons = reasons
        self.histories: list[Floats] = [np.empty((0, 2))] * models

    def tasks(self) -> Iterable[Callable[[], Result]]:
        for models in self._parts:
            call = self._call.part(models)
            fleet = _core.fleet_select(self._fleet, list(range(models.start, models.stop)))
            trainer = _core.trainer_create(fleet, call.recipe, True)
            _core.trainer_take_models(trainer, self._trainer)
            yield partial(_fit, written_by(partial(_core.trainer_save, trainer)), call)

    def take(self, number: int, result: Result) -> int:
        models = self._parts[number]
        trained = _opened(result.checkpoint, self._call.part(models).recipe)
        _core.trainer_take_models(self._trainer, trained)
        if self._call.states is not None:
            self._call.states[models] = result.states
        self._reasons |= {k: why for k, why in enumerate(result.reasons, models.start) if why}
        if result.histories:
            self.histories[models] = result.histories
        return result.samples


def _opened(checkpoint: bytes, recipe: Recipe) -> _core.Handle:
    def load(path: bytes) -> _core.Handle:
        trainer = _core.trainer_create(_core.fleet_load(path, None), recipe, True)
        _core.trainer_load(trainer, path, True)
        return trainer

    return read_from(checkpoint, load)


def _fit(checkpoint: bytes, call: Call) -> Result:
    """On a worker. It changes nothing that it is given, since it may be run twice."""
    trainer, data = _opened(checkpoint, call.recipe), Dataset._of_tables(call.tables)
    validation = Dataset._of_tables(call.validation)._handle if call.validation else None
    states = None if call.states is None else call.states.copy()
    beside = states, validation
    report = _core.trainer_fit(trainer, data._handle, call.cut, call.options, beside, {})
    info = _core.report_describe(report)
    return Result(
        written_by(partial(_core.trainer_save, trainer)),
        info["samples"],
        info["outcomes"][-1],
        _core.report_histories(report, len(data) if call.options.get("history") else 0),
        states,
    )
