"""Safetensors files, which are the same as those of C++."""

import numpy as np
from numpy.typing import DTypeLike

from . import _checks as check
from . import _core, _nets
from ._checks import Path
from ._fleet import Fleet, fleet_options
from ._model import Model
from ._trainer import Trainer


def save(fleet: Fleet, path: Path) -> None:
    """Writes all that the fleet holds, with its names. A failure leaves the old file."""
    _core.fleet_save(check.instance("fleet", fleet, Fleet)._handle, check.path("path", path))


def load(path: Path, id: int | None = None) -> Fleet:
    """Opens a fleet, a checkpoint or a store's chunk. With an `id` it reads that model alone."""
    wanted = None if id is None else check.unsigned("id", id)
    return Fleet._around(_core.fleet_load(check.existing("path", path), wanted))


def save_checkpoint(trainer: Trainer, path: Path) -> None:
    """Writes the fleet, and the trainer's state and settings."""
    _core.trainer_save(
        check.instance("trainer", trainer, Trainer)._current(), check.path("path", path)
    )


def load_checkpoint(trainer: Trainer, path: Path, *, change_settings: bool = False) -> None:
    """Lets a trainer with the same net, number of models and kind of optimizer go on exactly.

    Its loss and settings must be the checkpoint's, unless `change_settings` is True.
    """
    handle = check.instance("trainer", trainer, Trainer)._current()
    arguments = check.existing("path", path), check.flag("change_settings", change_settings)
    _core.trainer_load(handle, *arguments)
    trainer.fleet._forget_keys()


def export_model(model: Model, path: Path) -> None:
    """Writes the `state_dict` of an `nn.ModuleList` with a module for each layer."""
    model = check.instance("model", model, Model)
    _core.model_export(model._fleet._handle, model._position, check.path("path", path))


def import_model(
    path: Path,
    net: _nets.Sequential | str | None = None,
    *,
    seed: int = 0,
    first_id: int = 0,
    dtype: DTypeLike = np.float32,
) -> Fleet:
    """A fleet of one from a `state_dict`. A file from `export_model` needs no `net`."""
    text = None if net is None else _nets.text_of(net)
    options = fleet_options(dtype, seed, first_id)
    return Fleet._around(_core.model_import(check.existing("path", path), text, options))
