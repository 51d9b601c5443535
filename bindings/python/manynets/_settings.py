"""Optimizers, schedules and a trainer's options. A number may be a sequence, with one a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypedDict

from numpy.typing import ArrayLike

from . import _checks as check
from ._checks import PerModel
from ._native import Settings


@dataclass(slots=True)
class Adam:
    """PyTorch's Adam. Each field is one number, or a sequence with one for each model."""

    learning_rate: PerModel = 1e-3
    beta1: PerModel = 0.9
    beta2: PerModel = 0.999
    epsilon: PerModel = 1e-8


@dataclass(slots=True)
class AdamW:
    """PyTorch's AdamW. Each field is one number, or a sequence with one for each model."""

    learning_rate: PerModel = 1e-3
    beta1: PerModel = 0.9
    beta2: PerModel = 0.999
    epsilon: PerModel = 1e-8
    weight_decay: PerModel = 0.01


@dataclass(slots=True)
class Sgd:
    """PyTorch's SGD. Each field is one number, or a sequence with one for each model."""

    learning_rate: PerModel = 1e-3
    momentum: PerModel = 0.0
    weight_decay: PerModel = 0.0


Optimizer = Adam | AdamW | Sgd


@dataclass(slots=True, kw_only=True)
class Schedule:
    """Multiplies the learning rate by a warm-up, a cosine, steps and cuts on a plateau.

    A length of 0, or a `plateau_factor` of 1, turns that part off. `warmup`, `cosine` and
    `step_every` count the model's own steps or epochs. Each number may be one for each model.
    """

    warmup: PerModel = 0
    cosine: PerModel = 0
    cosine_floor: PerModel = 0
    step_every: PerModel = 0
    step_factor: PerModel = 0.1
    plateau_factor: PerModel = 1
    plateau_patience: PerModel = 10
    plateau_threshold: PerModel = 1e-4
    plateau_floor: PerModel = 0
    unit: Literal["steps", "epochs"] = "steps"


class TrainerOptions(TypedDict, total=False):
    """The keywords of `Trainer`, which describes them, and of `stream`."""

    schedule: Schedule
    clip_norm: PerModel
    dropout: PerModel
    l1: PerModel
    group_lasso: PerModel
    frozen: Sequence[int]
    anchor: ArrayLike | None
    pull: PerModel


@dataclass(slots=True)
class Options:
    """A trainer's options, which may be changed between calls."""

    schedule: Schedule = field(default_factory=Schedule)
    clip_norm: PerModel = 0
    dropout: PerModel = 0
    l1: PerModel = 0
    group_lasso: PerModel = 0
    frozen: Sequence[int] = ()
    anchor: ArrayLike | None = None
    pull: PerModel = 0

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "anchor" and value is not None:
            value = check.vector(name, value)  # a view of weights would move as they train
        object.__setattr__(self, name, value)


def options_from(given: TrainerOptions) -> Options:
    check.keywords(given, TrainerOptions.__annotations__)
    return Options(**given)


def name_of(optimizer: Optimizer) -> str:
    for kind in (Adam, AdamW, Sgd):
        if isinstance(optimizer, kind):
            return kind.__name__
    raise TypeError(check.complaint("optimizer", optimizer, "be Adam(), AdamW() or Sgd()"))


def flatten(optimizer: Optimizer, options: Options) -> Settings:
    """A copy of every setting, under the compiled library's names."""
    schedule = check.instance("schedule", options.schedule, Schedule)
    given = {
        item.name: getattr(part, item.name)
        for part in (optimizer, schedule, options)
        for item in fields(part)
    }
    del given["schedule"]
    given["unit"] = check.choice("unit", schedule.unit, ("steps", "epochs"))
    given["anchor"] = () if options.anchor is None else options.anchor
    layers = check.listed("frozen", options.frozen)
    given["frozen"] = [check.integer(f"frozen[{i}]", layer) for i, layer in enumerate(layers)]
    return {name: check.per_model(name, value) for name, value in given.items()}
