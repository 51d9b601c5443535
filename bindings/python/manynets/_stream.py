"""Trains more models than fit in memory, from a loader into a folder."""

import contextlib
import os
import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _checks as check
from . import _core, _executors, _frames, _native, _nets, _recipes, _tables
from ._data import Dataset
from ._fit import FitOptions, Watcher, native_options
from ._fleet import Fleet, fleet_options
from ._formulas import Loss
from ._frames import UNNAMED, BothNames
from ._model import Model
from ._native import ROWS, Cut
from ._options import Adam, Mse, Optimizer, TrainerOptions
from ._report import Plan, Report, Status, outcome_from, plan_from, warn_of_failures
from ._tables import ModelData
from ._views import View

Loader = Callable[[int], ModelData | tuple[ArrayLike, ArrayLike] | ArrayLike]
Viewer = Callable[[Dataset], Dataset | View]


def cut_of(view: Viewer | None) -> Cut:
    if view is None:
        return ROWS
    given = Dataset()
    found = check.function("view", view)(given)
    if (found._data if isinstance(found, View) else found) is not given:
        rule = "be the series, windows or sequences of its argument"
        raise TypeError(check.complaint("what view returned", found, rule))
    return found._cut if isinstance(found, View) else ROWS


@dataclass(frozen=True)
class StreamNeeds:
    """The memory of one process and the disk of its shard, in bytes."""

    memory_bytes: int
    disk_bytes: int
    chunk_size: int
    models_at_once: int


@dataclass(frozen=True)
class StreamReport:
    """Counts of the models that this call `trained`, and that it `kept` from before.

    Of the trained, `repaired` were damaged. Of the kept, `unchecked` have no record of their data,
    or their loader raised. `failed` counts both trained and kept models that have failed. The
    errors are the first 100 of each kind, by id.
    """

    trained: int
    kept: int
    repaired: int
    failed: int
    unchecked: int
    interrupted: bool
    load_errors: dict[int, str]
    training_errors: dict[int, str]
    samples: int
    seconds: float
    plan: Plan


def _added(parts: list[dict[str, Any]], interrupted: bool) -> dict[str, Any]:
    """What the library says of several shards, as if they were one."""
    counts = [sum(part["stream"][i] for part in parts) for i in range(5)]
    trained, kept, _, failed, unchecked = counts
    warning = next((part["warning"] for part in parts if part["warning"]), "")
    if warning:
        others = f", and {unchecked} could not be checked" * (unchecked > 0)
        warning = f"{failed} of {trained + kept} models failed{others}. In one chunk: {warning}"
    return {
        "stream": [*counts, interrupted],
        "outcomes": [[cell for part in parts for cell in part["outcomes"][i]] for i in range(9)],
        "plan": max((part["plan"] for part in parts), default=(0, 0, 0, 0, 0, "", 0)),
        "warning": warning,
    }


def _warned(info: dict[str, Any]) -> StreamReport:
    warn_of_failures(info["warning"], depth=2)
    trained, kept, repaired, failed, unchecked, interrupted = info["stream"]
    outcomes = [outcome_from(row) for row in zip(*info["outcomes"], strict=True)]
    return StreamReport(
        trained,
        kept,
        repaired,
        failed,
        unchecked,
        bool(interrupted),
        dict([(one.id, one.reason) for one in outcomes if one.status == Status.LoadFailed][:100]),
        dict([(one.id, one.reason) for one in outcomes if one.status != Status.LoadFailed][:100]),
        info["samples"],
        info["seconds"],
        plan_from(info),
    )


class Stream:
    """A job, as `stream` returns it.

    In each call, `view` turns a dataset into what `Trainer.fit` takes, as
    `lambda data: windows(data, 24)` does. The options are those of `Trainer.fit`. A stream can be
    pickled if its loader can.
    """

    def __init__(self, load: Loader, dtype: check.FloatType, job: _native.Job) -> None:
        self._load, self._dtype, self._job = load, dtype, job
        self._start: Fleet | None = None
        self._handle(UNNAMED)  # refuses mistakes now

    def start_from(self, model: Model) -> None:
        """Starts every model as a copy of this one, with its standardisation and names."""
        model = check.instance("model", model, Model)
        first = model._fleet.select([model._position])
        _core.stream_create(self._job, _frames.encoded(first._names()), first._handle)
        self._start = first

    def needs(self, view: Viewer | None = None, **options: Unpack[FitOptions]) -> StreamNeeds:
        """What `fit` would take, judged from a few tables."""
        return self._needs(cut_of(view), options)

    def _needs(self, cut: Cut, options: FitOptions) -> StreamNeeds:
        arguments = cut, native_options(options)
        names = self._first_names(Watcher(options))
        return StreamNeeds(
            *_core.stream_needs(self._handle(names), *arguments, self._loader(names))
        )

    def fit(
        self,
        folder: check.Path,
        view: Viewer | None = None,
        *,
        executor: Any = None,
        **options: Unpack[FitOptions],
    ) -> StreamReport:
        """Trains the models that the folder lacks, so the same call resumes after Ctrl-C.

        It also tries those again that could not be loaded. If a sound model's data has changed, it
        raises `ValueError`: give the ids from `changed` to `retrain`. If models fail or cannot be
        checked, it gives one `FitWarning`.

        `executor` is a Dask client or a `concurrent.futures.Executor`. Its workers then load, train
        and write a chunk each, on one thread unless you set `threads`. All must see the folder.
        """
        path, cut = check.path("folder", folder), cut_of(view)
        if executor is None:
            return _warned(self._train(path, None, cut, options))
        return _warned(self._spread(_executors.checked(executor, options), path, cut, options))

    def retrain(
        self,
        folder: check.Path,
        ids: Iterable[int],
        view: Viewer | None = None,
        **options: Unpack[FitOptions],
    ) -> StreamReport:
        """Trains these models again from their first weights."""
        path = check.path("folder", folder)
        return _warned(self._train(path, check.ids(ids), cut_of(view), options))

    def changed(self, folder: check.Path, *, threads: int = 0) -> list[int]:
        """The ids whose tables differ from those they were trained on.

        It raises where it cannot tell: if the store has no record of them, or the loader raises.
        """
        arguments = check.existing("folder", folder), check.integer("threads", threads)
        names = _core.store_names(_core.store_open(arguments[0]))
        report = _core.stream_changed(self._handle(names), *arguments, self._loader(names))
        ids: list[int] = _core.report_describe(report)["outcomes"][0]
        return ids

    def __getstate__(self) -> dict[str, Any]:
        return {"arguments": (self._load, self._dtype, self._job), "start": self._start}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Stream.__init__(self, *state["arguments"])
        self._start = state["start"]

    def _train(
        self, folder: bytes, ids: list[int] | None, cut: Cut, options: FitOptions
    ) -> dict[str, Any]:
        arguments, watcher = (folder, ids, cut, native_options(options)), Watcher(options)
        names = self._names(folder, watcher)
        handle, loader = self._handle(names), self._loader(names)
        report = watcher.run(lambda others: _core.stream_fit(handle, *arguments, others | loader))
        return _core.report_describe(report)

    def _spread(
        self, executor: Executor, folder: bytes, cut: Cut, options: FitOptions
    ) -> dict[str, Any]:
        """A task for each chunk of this shard, as a shard of its own."""
        native_options(options)  # refuses mistakes here
        watcher, start = Watcher(options), time.perf_counter()
        sent: Any = {"threads": 1, **options, "progress": False, "stop": None}
        _, models, _, _, numbers, *_ = self._job
        size = executor.submit(partial(self._needs, cut, sent)).result().chunk_size
        count = max(-(-models // size), 1)
        chunks = range(numbers["shard_index"], count, numbers["shard_count"])
        shards = (self._shard(chunk, count) for chunk in chunks)
        tasks = (partial(one._train, os.path.abspath(folder), None, cut, sent) for one in shards)
        results: dict[int, dict[str, Any]] = {}

        def take(number: int, info: dict[str, Any]) -> int:
            results[number] = info
            return int(info["samples"])

        samples = watcher.run(lambda calls: _executors.run(executor, tasks, take, calls))
        total = _added([results[number] for number in sorted(results)], len(results) < len(chunks))
        return total | {"samples": samples, "seconds": time.perf_counter() - start}

    def _shard(self, index: int, count: int) -> "Stream":
        net, models, fleet, recipe, numbers, notes, mask = self._job
        numbers = numbers | {"shard_index": index, "shard_count": count}
        part = Stream(self._load, self._dtype, (net, models, fleet, recipe, numbers, notes, mask))
        part._start = self._start
        return part

    def _handle(self, names: BothNames) -> _core.Handle:
        start = None if self._start is None else self._start._handle
        return _core.stream_create(self._job, _frames.encoded(names), start)

    def _names(self, folder: bytes, watcher: Watcher) -> BothNames:
        """The store's. One without names gets them only if no model has yet trained by position."""
        try:
            store = _core.store_open(folder)
        except OSError:  # there is no store yet, or the fit will say what is wrong with it
            return self._first_names(watcher)
        if (names := _core.store_names(store)) != UNNAMED:
            return names
        names = self._first_names(watcher)
        if names == UNNAMED or Report(_core.store_outcomes(store, None))._failures().all():
            return names
        return UNNAMED

    def _first_names(self, watcher: Watcher) -> BothNames:
        """Those of the model to start from, or else of the first table that the net can take.

        All shards look at the same ids, so that they agree.
        """
        given = UNNAMED if self._start is None else self._start._names()
        net, models, (*_, first_id), *_ = self._job
        width = Fleet(net, 1).net.inputs
        for id in range(first_id, first_id + models):
            if all(given) or watcher.wants_to_stop():
                break
            with contextlib.suppress(Exception):  # the job meets it again, and reports it
                table = _tables.loaded(self._load(id))
                names = (
                    given[0] or _frames.names_of("inputs", table.inputs),
                    given[1] or _frames.names_of("targets", table.targets),
                )
                if _tables.converted(table, self._dtype, names)[0].shape[1] == width:
                    return names
        return given

    def _loader(self, names: BothNames) -> _native.Callbacks:
        def table(id: int) -> _native.Table | bytes:
            try:
                return _tables.converted(_tables.loaded(self._load(id)), self._dtype, names)
            except Exception:  # Ctrl-C is none, and stops the job
                return traceback.format_exc().encode(errors="backslashreplace").replace(b"\0", b" ")

        return {"load": table}


def stream(
    net: _nets.Sequential | str,
    models: int,
    load: Loader,
    loss: Loss | None = None,
    optimizer: Optimizer | None = None,
    *,
    seed: int = 0,
    first_id: int = 0,
    dtype: DTypeLike = np.float32,
    chunk_size: int = 0,
    keep_state: bool = False,
    notes: Mapping[str, str] | None = None,
    memory_mb: int = 1024,
    shard: tuple[int, int] = (0, 1),
    record_data: bool = True,
    input_mask: ArrayLike | None = None,
    **options: Unpack[TrainerOptions],
) -> Stream:
    """A job that trains so many `models` within `memory_mb`, into a folder that `Store` opens.

    `load(id)` returns `(inputs, targets)` or a `ModelData`. It runs on the calling thread, perhaps
    more than once for an id. If it raises, that model alone fails, and the report's `load_errors`
    has the traceback. `shard=(i, n)` takes every nth file of `chunk_size` models. `keep_state`
    stores the optimizer's state, and `record_data` a checksum of each table, by which a later `fit`
    finds the data that has changed. `notes` must be the same on resuming. The other keywords are
    those of `Fleet` and `Trainer`.
    """
    optimizer = Adam() if optimizer is None else optimizer
    recipe = _recipes.recipe(
        Mse() if loss is None else loss, optimizer, _recipes.options_from(options)
    )
    shards = [check.integer("shard", part) for part in check.listed("shard", shard)]
    if len(shards) != 2:
        raise ValueError(check.complaint("shard", shard, "be (index, count)"))
    if notes is not None and not isinstance(notes, Mapping):
        raise TypeError(check.complaint("notes", notes, "be a dict of texts"))
    texts = [check.instance("a note", t, str) for pair in (notes or {}).items() for t in pair]
    for text in texts:
        if "\0" in text:
            raise ValueError(check.complaint("a note", text, "have no zero byte"))
    numbers = {
        "chunk_size": check.integer("chunk_size", chunk_size),
        "keep_state": int(check.flag("keep_state", keep_state)),
        "memory_mb": check.integer("memory_mb", memory_mb),
        "shard_index": shards[0],
        "shard_count": shards[1],
        "record_data": int(check.flag("record_data", record_data)),
    }
    job: _native.Job = (
        _nets.text_of(net),
        check.integer("models", models),
        fleet_options(dtype, seed, first_id),
        recipe,
        numbers,
        [text.encode() for text in texts],
        None if input_mask is None else check.matrix("input_mask", input_mask).copy(),
    )
    return Stream(check.function("load", load), check.float_type(dtype), job)
