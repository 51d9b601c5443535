"""The options of a fit, and the callbacks that watch it."""

import enum
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from . import _checks as check
from . import _core, _native, _options
from ._progress import Bar
from ._report import Outcome, outcome_from

T = TypeVar("T", _core.Handle, int)


class Action(enum.Enum):
    """What `on_epoch` may return. None is `Continue`, and `Stop` ends the whole run."""

    Continue = 0
    Stop = 1


@dataclass(frozen=True)
class EpochEvent:
    """One model has finished an epoch."""

    position: int
    id: int
    outcome: Outcome


class FitOptions(_options.Fit, total=False):
    """The keywords of `Trainer.fit`, which describes them, and of `Stream.fit`."""

    on_epoch: Callable[[EpochEvent], Action | None] | None
    stop: threading.Event | None


def native_options(
    options: Mapping[str, Any], group: str = "fit", keywords: type = FitOptions
) -> _native.Settings:
    """Those that were given, and are not the `Watcher`'s. The others keep their defaults."""
    check.keywords(options, keywords.__annotations__)
    table = _options.TABLE[group]
    return {
        name: table[name].numbers(name, value)
        for name, value in options.items()
        if name not in ("progress", "on_epoch", "stop")
        and not (value is None and table[name].none is not None)
    }


class Watcher:
    """Runs `progress`, `stop` and `on_epoch`. Its callbacks return whether to stop."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._bar = Bar() if check.flag("progress", options.get("progress", False)) else None
        self._stop = options.get("stop")
        if self._stop is not None and not hasattr(self._stop, "is_set"):
            raise TypeError(check.complaint("stop", self._stop, "be a threading.Event"))
        self._on_epoch = options.get("on_epoch")
        if self._on_epoch is not None:
            check.function("on_epoch", self._on_epoch)
        self._polled = self._stopped = False
        self.began = False  # whether the library has called back, and so has taken the arguments

    def wants_to_stop(self) -> bool:
        return self._stop is not None and bool(self._stop.is_set())

    def run(self, call: Callable[[_native.Callbacks], T]) -> T:
        """Gives `call` the callbacks, and ends the bar's line whatever happens.

        `call` returns a report, or a number of samples.
        """
        callbacks: _native.Callbacks = {}
        if self._bar is not None or self._stop is not None:
            callbacks["poll"] = self._poll
        if self._on_epoch is not None:
            callbacks["on_epoch"] = self._epoch
        try:
            report = call(callbacks)
        except BaseException:
            if self._bar is not None and self._polled:
                self._bar.close(False, None)
            raise
        if self._bar is not None:
            count = report if isinstance(report, int) else _core.report_describe(report)["samples"]
            self._bar.close(not self._stopped, count)
        return report

    def _poll(self, done: float, samples: int) -> bool:
        self._polled = self.began = True
        if self._bar is not None:
            self._bar.show(done, samples)
        self._stopped = self.wants_to_stop()
        return self._stopped

    def _epoch(self, position: int, row: _native.Outcome) -> bool:
        assert self._on_epoch is not None
        self.began = True
        action = self._on_epoch(EpochEvent(position, row[0], outcome_from(row)))
        if action is not None and not isinstance(action, Action):
            rule = "be None, Action.Continue or Action.Stop"
            raise TypeError(check.complaint("what on_epoch returned", action, rule))
        self._stopped = action is Action.Stop
        return self._stopped
