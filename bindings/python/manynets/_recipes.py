"""A loss, an optimizer and a trainer's options, as the library takes them."""

from typing import get_args

import numpy as np

from . import _checks as check
from ._native import Settings
from ._options import TABLE, Loss, Optimizer, Options, Schedule, TrainerOptions


def options_from(given: TrainerOptions) -> Options:
    check.keywords(given, TrainerOptions.__annotations__)
    return Options(**given)


def text_of(loss: Loss) -> str:
    for kind in get_args(Loss):
        if isinstance(loss, kind):
            numbers = (np.ravel(getattr(loss, name)).tolist() for name in TABLE[kind.__name__])
            return " ".join([kind.__name__, *(repr(x) for part in numbers for x in part)])
    raise TypeError(check.complaint("loss", loss, "be a built-in loss, such as Mse()"))


def name_of(optimizer: Optimizer) -> str:
    for kind in get_args(Optimizer):
        if isinstance(optimizer, kind):
            return str(kind.__name__)
    rule = "be " + " or ".join(f"{name}()" for name in TABLE["optimizer"])
    raise TypeError(check.complaint("optimizer", optimizer, rule))


def flatten(optimizer: Optimizer, options: Options) -> Settings:
    """A copy of every setting, by name."""
    schedule = check.instance("schedule", options.schedule, Schedule)
    parts = {name_of(optimizer): optimizer, "schedule": schedule, "trainer": options}
    return {
        name: option.numbers(name, getattr(part, name))
        for group, part in parts.items()
        for name, option in TABLE[group].items()
    }
