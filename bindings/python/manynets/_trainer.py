"""Trains a fleet."""

import copy
import inspect
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from functools import partial
from typing import Any, Never, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks as check
from . import _core, _executors, _frames, _recipes
from ._checks import Floats
from ._data import Dataset
from ._equations import Equations
from ._fit import FitOptions, Watcher, native_options
from ._fleet import Fleet
from ._forms import Form
from ._formulas import Loss
from ._keys import Key, Keys
from ._native import ROWS, Cut
from ._options import HELP, Adam, Mse, Optimizer, Options, TrainerOptions
from ._pickles import read_from, written_by
from ._report import Report, warn_of_failures
from ._states import States
from ._views import View, series, unpack


class Trainer:
    """Trains a fleet in place, by default with `Mse()` and `Adam()`, and keeps it alive.

    The fields of `optimizer` and `options` may be changed between calls. Layers count from 0.

    schedule=Schedule()
        the course of the learning rate
    """

    __slots__ = (
        "__weakref__", "_fleet", "_gradients", "_handle", "_kind", "_loss", "_options",
        "_reasons", "_sent", "optimizer",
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
        self._reasons: dict[int, str] = {}  # of failures on an executor's workers
        recipe = _recipes.recipe(self._loss, self.optimizer, self._options)
        _, self._kind, self._sent = recipe
        self._handle = _core.trainer_create(fleet._handle, recipe, False)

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

    def fit(
        self,
        data: Dataset | View | Equations,
        *others: Never,
        states: States | Floats | None = None,
        validation: Dataset | None = None,
        executor: Any = None,
        **options: Unpack[FitOptions],
    ) -> Report:
        """Trains each model on its own table, or on `Equations`. A second call continues.

        It releases the GIL. Ctrl-C, or an exception from `on_epoch`, leaves each model as after
        its last whole epoch, and is then raised here. If models fail, it gives one `FitWarning`.

        states=None
            from `fleet.initial_state()`: each model's series starts from its own in each epoch,
            and that is left at the series' last row
        validation=None
            a dataset to validate on in place of a `split`, which is cut as `data` is
        executor=None
            a Dask client or a `concurrent.futures.Executor`, whose workers train the fleet in
            parts, each on one thread unless you set `threads`
        on_epoch=None
            gets an `EpochEvent` on this thread, and may return `Action.Stop`
        stop=None
            a `threading.Event`, read ten times a second, that ends the run
        """
        if others:
            raise TypeError(
                "fit takes one dataset, and its options by name: fit(mn.Dataset(X, y), epochs=5) "
                "for a table for each model, or mn.Dataset.shared(len(fleet), X, y) for one table, "
                "or mn.Dataset.from_frame(frame, by=..., inputs=..., targets=...)"
            )
        if not isinstance(data, Equations):
            with self._fleet._carried(states) as own:
                report = self._fit(data, own, validation, executor, **options)
        elif states is None and validation is None and executor is None:
            arguments = self._current(), data._handle, ROWS, native_options(options), (None, None)
            fit = partial(Watcher(options).run, partial(_core.trainer_fit, *arguments))
            report = self._report(fit, options.get("history", False))
        else:
            raise TypeError("equations take no states, validation or executor")
        warn_of_failures(report._warning)
        return report

    def _fit(
        self,
        data: Dataset | View,
        states: Floats | None = None,
        validation: Dataset | None = None,
        executor: Any = None,
        **options: Unpack[FitOptions],
    ) -> Report:
        """Gives no warning, and takes a row of `states` for each model."""
        (tables, cut), native = self._to_train(data), native_options(options)
        if executor is not None:
            executor = _executors.checked(executor, options)
        handle, watcher = self._current(), Watcher(options)
        former = self._take_names(data)  # now, for a checkpoint that `on_epoch` saves
        try:
            if validation is not None:
                validation = self._to_validate(check.instance("validation", validation, Dataset))
            beside = states, None if validation is None else validation._handle
            arguments = handle, tables._handle, cut, native, beside
            if executor is None:
                fit = partial(watcher.run, partial(_core.trainer_fit, *arguments))
                return self._report(fit, options.get("history", False))
            begun = self._report(partial(_core.trainer_begin, *arguments))
        except (TypeError, ValueError):
            if former is not None and not watcher.began:
                self._name(*former)
            raise

        recipe = _recipes.recipe(self._loss, self.optimizer, self._options)
        held = None if validation is None else validation._each()
        call = _executors.Call(recipe, cut, native, tables._each(), held, states)
        return self._spread(executor, call, begun, watcher)

    def _spread(
        self, executor: Executor, call: _executors.Call, begun: Report, watcher: Watcher
    ) -> Report:
        """The rest of a fit that has `begun`."""
        start, plan = time.perf_counter(), begun.plan
        call.options.setdefault("threads", 1.0)
        if plan.sharing != "summed_gradients":  # where the number of threads decides the result
            call.options["threads_per_model"] = float(plan.threads_per_model)
        self._reasons = {k: why for k, why in enumerate(begun.reason) if why}
        lanes = plan.lanes if plan.layout == "models" else 1
        parts = _executors.Parts(self._handle, self._fleet._handle, call, lanes, self._reasons)
        samples = watcher.run(partial(_executors.run, executor, parts.tasks(), parts.take))
        report = self.outcomes()
        report.seconds, report.samples, report.plan = time.perf_counter() - start, samples, plan
        report._histories = parts.histories if call.options.get("history") else None
        return report

    def _to_train(self, data: Dataset | View) -> tuple[Dataset, Cut]:
        """Rows whose key has no model would be lost without a word."""
        keyed, keys = unpack(data, self._fleet.dtype)[0]._keyed, self._fleet._keys
        if keyed and keys and (new := keys.missing(keyed[0], keyed[1].field())):
            raise ValueError(
                f"the data has {len(new)} keys that the fleet lacks, such as {new[0]!r}: add them "
                "with trainer = trainer.with_keys(data.keys), or leave their rows out of the frame"
            )
        if form := self._fleet._form():
            form.require_like(self._loss)
        return self._fleet._tables(data)

    def _to_validate(self, data: Dataset) -> Dataset:
        """It may have other keys too, such as newer products."""
        keys, theirs = self._fleet._keys, data.keys if data._keyed else ()
        if keys and theirs and len(keys.missing(Keys(theirs), "the validation key")) == len(theirs):
            raise ValueError(
                f"the validation data has none of the fleet's keys: it has {check.brief(theirs)}, "
                f"and the fleet {check.brief(keys.all)}"
            )
        return self._fleet._tables(data)[0]

    def _take_names(self, data: Dataset | View) -> tuple[_frames.BothNames, str] | None:
        """Gives the fleet the names that it lacks, and this training's form.

        If that changes anything, it returns the former names and remark.
        """
        fleet, (tables, cut) = self._fleet, unpack(data, self._fleet.dtype)
        if not tables._has_names() and fleet._keys is None:
            return None
        former = names, remark = fleet._names(), _core.fleet_remark(fleet._handle)
        (inputs, targets), form = tables._names(), Form.parse(remark)
        names = names[0] or inputs, names[1] or targets
        if grouping := tables._keyed[1] if tables._keyed else form and form.grouping():
            remark = Form.of(grouping, cut, self._loss).remark()
        # The fit itself says best what is wrong with a number of columns.
        fits = len(names[0]) in (0, fleet.net.inputs) and len(names[1]) <= fleet.net.outputs
        if (names, remark) == former or not fits:
            return None
        self._name(names, remark)
        return former

    def _name(self, names: _frames.BothNames, remark: str) -> None:
        self._fleet._name(names)
        _core.fleet_set_remark(self._fleet._handle, remark)

    def _report(self, call: Callable[[], _core.Handle], history: bool = False) -> Report:
        """It reads the fleet before the call, since another thread may have it afterwards."""
        keys, form = self._fleet._keys, self._fleet._form()
        report = Report(call(), history)
        report._explain(self._reasons)
        if keys:
            report._keys, report._by = keys.all, tuple(form.by) if form else report._by
        return report

    def with_keys(self, keys: Iterable[Key]) -> "Trainer":
        """A trainer of a new fleet, which has a new model for each of these keys that this lacks.

        Those come last, and predict NaN until they have trained. The others go on bit for bit as
        they would here, and this trainer and its fleet stay as they are. If no key is new, it
        returns this trainer itself.
        """
        fleet = self._fleet
        if fleet._keys is None:
            raise ValueError("the fleet has no keys: make it with Fleet(net, data.keys)")
        if not (new := fleet._keys.missing(Keys(check.iterable("keys", keys)), "keys")):
            return self
        more = Fleet(fleet.net, new, seed=fleet[0].seed, dtype=fleet.dtype)
        # A fit without rows marks them as having learnt nothing yet.
        no_rows = (np.empty((0, columns)) for columns in (fleet.net.inputs, fleet.net.outputs))
        Trainer(more)._fit(series(Dataset.shared(len(new), *no_rows, dtype=fleet.dtype)))
        optimizer, options = copy.deepcopy((self.optimizer, self._keywords()))
        trainer = Trainer(fleet.append(more), self._loss, optimizer, **options)
        _core.trainer_take_models(trainer._handle, self._handle)
        trainer._reasons = self._reasons.copy()
        return trainer

    def _keywords(self) -> Any:
        return {name: getattr(self._options, name) for name in TrainerOptions.__annotations__}

    def evaluate(
        self, data: Dataset | View | Equations, *, threads: int = 0
    ) -> NDArray[np.float64]:
        """Each model's mean loss over all its samples, or NaN if it has failed or lacks data."""
        losses = np.empty(len(self._fleet))
        tables, cut = (data, ROWS) if isinstance(data, Equations) else self._fleet._tables(data)
        threads = check.integer("threads", threads)
        _core.trainer_evaluate(self._current(), tables._handle, cut, threads, losses[:, None])
        return losses

    def outcomes(self) -> Report:
        """How each model stands, after a Ctrl-C say."""
        return self._report(partial(_core.trainer_outcomes, self._handle))

    def reset(self, position: int | None = None) -> None:
        """Lets one stopped model, or all, train again. Weights, moments and counts stay."""
        if position is not None:
            position = check.position("position", position, len(self._fleet))
        _core.trainer_reset(self._handle, position)

    def backward(
        self, data: Dataset | View | Equations, *, threads: int = 0
    ) -> NDArray[np.float64]:
        """For a loop of your own: sets `gradients` from all samples, and returns the losses."""
        losses = np.empty(len(self._fleet))
        tables, cut = (data, ROWS) if isinstance(data, Equations) else self._to_train(data)
        threads = check.integer("threads", threads)
        self._gradients = _core.trainer_backward(
            self._current(), tables._handle, cut, threads, losses[:, None]
        )
        if not isinstance(data, Equations):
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
        check.assign("gradients", self.gradients, values)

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
        return {
            "arguments": (self._fleet, self._loss, self.optimizer),
            "options": self._keywords(),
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
