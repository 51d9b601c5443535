"""Trains more models than fit in memory, from a loader into a folder."""

import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _checks as check
from . import _core, _losses, _native, _nets, _settings
from ._data import ROWS, Dataset, ModelData, View, converted
from ._fit import FitOptions, Watcher, native_options
from ._fleet import Model, fleet_options
from ._native import Cut
from ._report import Plan, Status, outcome_from, plan_from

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


def table_from(load: Loader, id: int, dtype: check.FloatType) -> _native.Table:
    found: Any = load(id)
    if not isinstance(found, tuple):
        found = (found,)
    if not 1 <= len(found) <= 4 or found[0] is None:
        rule = "be (inputs, targets) or a ModelData"
        shown = None if len(found) == 1 else found
        raise TypeError(check.complaint("what the loader returned", shown, rule))
    return converted(ModelData(*found), dtype)


@dataclass(frozen=True)
class StreamNeeds:
    """The memory of one process and the disk of its shard, in bytes."""

    memory_bytes: int
    disk_bytes: int
    chunk_size: int
    models_at_once: int


@dataclass(frozen=True)
class StreamReport:
    """Counts of the models `trained` and `kept` from before, and of the trained that were
    `repaired` or `failed`. The errors are the first 100 of each kind, by id.
    """

    trained: int
    kept: int
    repaired: int
    failed: int
    interrupted: bool
    load_errors: dict[int, str]
    training_errors: dict[int, str]
    samples: int
    seconds: float
    plan: Plan


def _report_from(handle: _core.Handle) -> StreamReport:
    info = _core.report_describe(handle)
    trained, kept, repaired, failed, interrupted = info["stream"]
    outcomes = [outcome_from(row) for row in zip(*info["outcomes"], strict=True)]
    return StreamReport(
        trained,
        kept,
        repaired,
        failed,
        bool(interrupted),
        {one.id: one.reason for one in outcomes if one.status == Status.LoadFailed},
        {one.id: one.reason for one in outcomes if one.status != Status.LoadFailed},
        info["samples"],
        info["seconds"],
        plan_from(info),
    )


class Stream:
    """A job, as `stream` returns it.

    In each call, `view` turns a dataset into what `Trainer.fit` takes, as
    `lambda data: windows(data, 24)` does. The options are those of `Trainer.fit`.
    """

    def __init__(self, load: Loader, dtype: check.FloatType, job: _native.Job) -> None:
        self._load, self._dtype, self._job = load, dtype, job
        self._handle = _core.stream_create(job, None)

    def start_from(self, model: Model) -> None:
        """Starts every model as a copy of this one, with its standardisation."""
        model = check.instance("model", model, Model)
        first = model._fleet.select([model._position])
        self._handle = _core.stream_create(self._job, first._handle)

    def needs(self, view: Viewer | None = None, **options: Unpack[FitOptions]) -> StreamNeeds:
        """What `fit` would take, judged from a few tables."""
        arguments = cut_of(view), native_options(options)
        return StreamNeeds(*_core.stream_needs(self._handle, *arguments, {"load": self._table}))

    def fit(
        self, folder: check.Path, view: Viewer | None = None, **options: Unpack[FitOptions]
    ) -> StreamReport:
        """Trains the models that the folder lacks, so the same call resumes after Ctrl-C."""
        return self._train(folder, None, view, options)

    def retrain(
        self,
        folder: check.Path,
        ids: Iterable[int],
        view: Viewer | None = None,
        **options: Unpack[FitOptions],
    ) -> StreamReport:
        """Trains these models again from their first weights."""
        return self._train(folder, check.ids(ids), view, options)

    def changed(self, folder: check.Path, *, threads: int = 0) -> list[int]:
        """With `record_data`: the ids whose tables differ from those they were trained on."""
        arguments = check.existing("folder", folder), check.integer("threads", threads)
        report = _core.stream_changed(self._handle, *arguments, {"load": self._table})
        ids: list[int] = _core.report_describe(report)["outcomes"][0]
        return ids

    def _train(
        self, folder: check.Path, ids: list[int] | None, view: Viewer | None, options: FitOptions
    ) -> StreamReport:
        arguments = check.path("folder", folder), ids, cut_of(view), native_options(options)
        report = Watcher(options).run(
            lambda others: _core.stream_fit(
                self._handle, *arguments, others | {"load": self._table}
            )
        )
        return _report_from(report)

    def _table(self, id: int) -> _native.Table | bytes:
        try:
            return table_from(self._load, id, self._dtype)
        except Exception:  # Ctrl-C is none, and stops the job
            return traceback.format_exc().encode(errors="backslashreplace").replace(b"\0", b" ")


def stream(
    net: _nets.Sequential | str,
    models: int,
    load: Loader,
    loss: _losses.Loss | None = None,
    optimizer: _settings.Optimizer | None = None,
    *,
    seed: int = 0,
    first_id: int = 0,
    dtype: DTypeLike = np.float32,
    chunk_size: int = 0,
    keep_state: bool = False,
    notes: Mapping[str, str] | None = None,
    memory_mb: int = 1024,
    shard: tuple[int, int] = (0, 1),
    record_data: bool = False,
    input_mask: ArrayLike | None = None,
    **options: Unpack[_settings.TrainerOptions],
) -> Stream:
    """A job that trains so many `models` within `memory_mb`, into a folder that `Store` opens.

    `load(id)` returns `(inputs, targets)` or a `ModelData`. It runs on the calling thread, perhaps
    more than once for an id. If it raises, that model alone fails, and the report's `load_errors`
    has the traceback. `shard=(i, n)` takes every nth file of `chunk_size` models. `keep_state`
    stores the optimizer's state, and `record_data` a checksum of each table. `notes` must be the
    same on resuming. The other keywords are those of `Fleet` and `Trainer`.
    """
    optimizer = _settings.Adam() if optimizer is None else optimizer
    recipe = (
        _losses.text_of(_losses.Mse() if loss is None else loss),
        _settings.name_of(optimizer),
        _settings.flatten(optimizer, _settings.options_from(options)),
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
