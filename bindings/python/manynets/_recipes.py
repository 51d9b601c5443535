"""A loss, an optimizer and a trainer's options, as the library takes them."""

from typing import Any, get_args

from . import _checks as check
from ._formulas import Loss, TracedLoss
from ._native import Recipe, Settings
from ._options import TABLE, Optimizer, Options, Schedule, TrainerOptions


def options_from(given: TrainerOptions) -> Options:
    check.keywords(given, TrainerOptions.__annotations__)
    return Options(**given)


def name_of(field: str, value: Any) -> str:
    """`field` is "loss" or "optimizer"."""
    for kind in get_args(Loss if field == "loss" else Optimizer):
        if isinstance(value, kind):
            return str(kind.__name__)
    rule = f"be a built-in {field}: " + ", ".join(f"{name}()" for name in TABLE[field])
    rule += "; or mn.loss(function)" * (field == "loss")
    raise TypeError(check.complaint(field, value, rule))


def _numbers(group: str, part: object) -> Settings:
    return {name: one.numbers(name, getattr(part, name)) for name, one in TABLE[group].items()}


def flatten(optimizer: Optimizer, options: Options) -> Settings:
    """A copy of every setting that may change, by name."""
    schedule = _numbers("schedule", check.instance("schedule", options.schedule, Schedule))
    own = _numbers(name_of("optimizer", optimizer), optimizer)
    return own | schedule | _numbers("trainer", options)


def recipe(loss: Loss, optimizer: Optimizer, options: Options) -> Recipe:
    names = name_of("loss", loss), name_of("optimizer", optimizer)
    if isinstance(loss, TracedLoss):
        return loss.text, names[1], flatten(optimizer, options)
    return *names, _numbers(names[0], loss) | flatten(optimizer, options)
