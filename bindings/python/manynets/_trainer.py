"""Trains a fleet."""

import inspect
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks as check
from . import _core, _frames, _recipes
from ._checks import Floats
from ._data import Dataset
from ._fit import FitOptions, Watcher, native_options
from ._fleet import Fleet, assign
from ._options import HELP, Adam, Loss, Mse, Optimizer, Options, TrainerOptions
from ._pickles import read_from, written_by
from ._report import Report, warn_of_failures
from ._views import View, unpack


class Trainer:
    """Trains a fleet in place, by default with `Mse()` and `Adam()`, and keeps it alive.

    The fields of `optimizer` and `options` may be changed between calls. Layers count from 0.

    schedule=Schedule()
        the course of the learning rate
    """

    __slots__ = (
        "__weakref__", "_fleet", "_gradients", "_handle", "_kind", "_loss", "_options", "_sent",
        "optimizer",
    )  # fmt: skip

    def __init__(
        self,
        fleet: Fleet,
        loss: Loss | None = None,
        optimizer: Optimizer | None = None,
        **options: Unpack[TrainerOptions],
    ) -> None:
        self._fleet = check.instance("fleet", fleet, Fleet)
        self._loss = Mse() if loss is None else loss
        self.optimizer: Optimizer = Adam() if optimizer is None else optimizer
        self._options = _recipes.options_from(options)
        self._gradients: Floats | None = None
        recipe = _recipes.recipe(self._loss, self.optimizer, self._options)
        _, self._kind, self._sent = recipe
        self._handle = _core.trainer_create(fleet._handle, recipe)

    @property
    def fleet(self) -> Fleet:
        """The fleet that it trains."""
        return self._fleet

    @property
    def loss(self) -> Loss:
        """The loss that it minimises."""
        return self._loss

    @property
    def options(self) -> Options:
        """The constructor's keywords as attributes, as in `trainer.options.dropout = 0.2`."""
        return self._options

    def fit(self, data: Dataset | View, **options: Unpack[FitOptions]) -> Report:
        """Trains each model on its own table. A second call continues.

        It releases the GIL. Ctrl-C, or an exception from `on_epoch`, leaves each model as after
        its last whole epoch, and is then raised here. If models fail, it gives one `FitWarning`.

        on_epoch=None
            gets an `EpochEvent` on this thread, and may return `Action.Stop`
        stop=None
            a `threading.Event`, read ten times a second, that ends the run
        """
        report = self._fit(data, **options)
        warn_of_failures(report._warning)
        return report

    def _fit(self, data: Dataset | View, **options: Unpack[FitOptions]) -> Report:
        """Gives no warning."""
        tables, native = self._fleet._tables(data), native_options(options)
        handle, watcher = self._current(), Watcher(options)
        former = self._take_names(data)  # now, for a checkpoint that `on_epoch` saves
        try:
            report = watcher.run(lambda calls: _core.trainer_fit(handle, *tables, native, calls))
        except ValueError:
            if former is not None and not watcher.began:
                self._fleet._name(former)
            raise
        return Report(report, history=options.get("history", False))

    def _take_names(self, data: Dataset | View) -> _frames.BothNames | None:
        """Gives the fleet the names that it lacks. If there are any, returns its former ones."""
        inputs, targets = unpack(data, self._fleet.dtype)[0]._names()
        if not inputs and not targets:
            return None
        former, net = self._fleet._names(), self._fleet.net
        names = former[0] or inputs, former[1] or targets
        # The fit itself says best what is wrong with a number of columns.
        if names == former or len(names[0]) not in (0, net.inputs) or len(names[1]) > net.outputs:
            return None
        self._fleet._name(names)
        return former

    def evaluate(self, data: Dataset | View, *, threads: int = 0) -> NDArray[np.float64]:
        """Each model's mean loss over all its samples, or NaN if it has failed or lacks data."""
        losses = np.empty(len(self._fleet))
        tables, threads = self._fleet._tables(data), check.integer("threads", threads)
        _core.trainer_evaluate(self._current(), *tables, threads, losses[:, None])
        return losses

    def outcomes(self) -> Report:
        """How each model stands, after a Ctrl-C say."""
        return Report(_core.trainer_outcomes(self._handle))

    def reset(self, position: int | None = None) -> None:
        """Lets one stopped model, or all, train again. Weights, moments and counts stay."""
        if position is not None:
            position = check.position("position", position, len(self._fleet))
        _core.trainer_reset(self._handle, position)

    def backward(self, data: Dataset | View, *, threads: int = 0) -> NDArray[np.float64]:
        """For a loop of your own: sets `gradients` from all samples, and returns the losses."""
        losses = np.empty(len(self._fleet))
        tables, threads = self._fleet._tables(data), check.integer("threads", threads)
        self._gradients = _core.trainer_backward(self._current(), *tables, threads, losses[:, None])
        self._take_names(data)
        return losses

    @property
    def gradients(self) -> Floats:
        """A writable view of what `backward` found, with a row for each model."""
        if self._gradients is None:
            raise ValueError("there are no gradients yet: call backward first")
        return self._gradients.view()

    @gradients.setter
    def gradients(self, values: ArrayLike) -> None:
        assign("gradients", self.gradients, values)

    def update(self, *, threads: int = 0) -> None:
        """Takes one step along `gradients`, with clipping and the schedule."""
        _core.trainer_update(self._current(), check.integer("threads", threads))

    def moments(self, which: int) -> Floats:
        """A view of one of the optimizer's moments, with a row for each model. Adam has 0 and 1."""
        return _core.trainer_moments(self._handle, check.integer("which", which))

    def _current(self) -> _core.Handle:
        """The handle, once it has the settings that were changed."""
        kind = _recipes.name_of("optimizer", self.optimizer)
        if kind != self._kind:
            rule = f"stay {self._kind}: make a new Trainer"
            raise TypeError(check.complaint("the kind of optimizer", kind, rule))
        now = _recipes.flatten(self.optimizer, self._options)
        changed = {name: v for name, v in now.items() if not _same(v, self._sent[name])}
        if changed:
            _core.trainer_set(self._handle, changed)
            self._sent = now
        return self._handle

    def __repr__(self) -> str:
        return f"<Trainer of {len(self._fleet)} models: {self._loss}, {self._kind}>"

    def __getstate__(self) -> dict[str, Any]:
        options = {name: getattr(self._options, name) for name in TrainerOptions.__annotations__}
        return {
            "arguments": (self._fleet, self._loss, self.optimizer),
            "options": options,
            "file": written_by(lambda path: _core.trainer_save(self._handle, path)),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The options may be halfway through a change, which a new trainer would refuse, and the
        # file has them as they were at the last call.
        Trainer.__init__(self, *state["arguments"])
        self._options = _recipes.options_from(state["options"])
        read_from(state["file"], lambda path: _core.trainer_load(self._current(), path, True))


Trainer.__doc__ = inspect.cleandoc(Trainer.__doc__ or "") + HELP["trainer"]
Trainer.fit.__doc__ = inspect.cleandoc(Trainer.fit.__doc__ or "") + HELP["fit"]


def _same(a: float | NDArray[np.float64], b: float | NDArray[np.float64]) -> bool:
    return a == b if isinstance(a, float) and isinstance(b, float) else np.array_equal(a, b)
