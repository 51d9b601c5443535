"""Reads the folder that a stream has trained into."""

import os
from collections.abc import Callable, Iterable
from typing import Any

from . import _checks as check
from . import _core, _native, _nets, _tables
from ._fleet import Fleet
from ._report import Outcome, Report
from ._stream import Loader, Viewer, cut_of
from ._trainer import Trainer


class Store:
    """The models in a folder, from Python or C++. Its length is the number that the job has."""

    def __init__(self, folder: check.Path) -> None:
        self._folder = os.path.abspath(check.existing("folder", folder))
        self._handle = _core.store_open(self._folder)
        summary, size, self._size, _ = _core.store_describe(self._handle)
        self._net, self._dtype = Fleet(summary, 0).net, check.float_type(f"f{size}")

    @property
    def net(self) -> _nets.Sequential:
        """The shape that all models have."""
        return self._net

    @property
    def dtype(self) -> check.FloatType:
        """float32 or float64."""
        return self._dtype

    @property
    def input_names(self) -> tuple[str, ...] | None:
        """The columns that its models take from a frame, if they were trained on frames."""
        return _core.store_names(self._handle)[0] or None

    @property
    def target_names(self) -> tuple[str, ...] | None:
        """The same for the targets."""
        return _core.store_names(self._handle)[1] or None

    def written(self) -> int:
        """How many of the models are there."""
        return _core.store_describe(self._handle)[3]

    def load(self, ids: Iterable[int]) -> Fleet:
        """A fleet of these models."""
        return Fleet._around(_core.store_load(self._handle, check.ids(ids)))

    def outcome(self, id: int) -> Outcome:
        """One model's status, losses, epochs and steps."""
        return Report(_core.store_outcomes(self._handle, check.unsigned("id", id)))[0]

    def outcomes(self) -> Report:
        """Those of all written models, in the order of their ids."""
        return Report(_core.store_outcomes(self._handle, None))

    def failed(self) -> list[int]:
        """The ids that diverged, had bad data or none, or could not be loaded."""
        report = self.outcomes()
        ids: list[int] = report.id[report._failures()].tolist()
        return ids

    def predict(
        self,
        load: Loader,
        take: Callable[[int, check.Floats], object],
        view: Viewer | None = None,
        *,
        threads: int = 0,
        memory_mb: int = 256,
    ) -> None:
        """Calls `take(id, predictions)` for each written model that has not failed.

        `load(id)` returns the inputs, or what a stream's loader does. An exception from either
        function ends the call, and is raised here. Without a `view`, each model has the one that
        it was trained on.
        """
        check.function("load", load)
        names = _core.store_names(self._handle)

        def table(id: int) -> _native.Table:
            found = _tables.loaded(load(id))._replace(targets=None, weights=None)
            return _tables.converted(found, self._dtype, names)

        callbacks: _native.Callbacks = {"load": table, "take": check.function("take", take)}
        numbers = check.integer("threads", threads), check.integer("memory_mb", memory_mb)
        _core.store_predict(self._handle, cut_of(view), *numbers, callbacks)

    def restore(self, trainer: Trainer, *, change_settings: bool = False) -> None:
        """With `keep_state`: lets a trainer of `load(ids)` continue bit for bit.

        Its loss and settings must be those that trained them, unless `change_settings` is True.
        """
        handle = check.instance("trainer", trainer, Trainer)._current()
        _core.store_restore(self._handle, handle, check.flag("change_settings", change_settings))
        trainer.fleet._forget_keys()

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"<Store of {len(self)} models in {os.fsdecode(self._folder)}: {self._net}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (os.fsdecode(self._folder),)
