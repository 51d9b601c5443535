"""The plain values that the extension `_core` takes and gives."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._checks import Floats

Vector = NDArray[np.float64]
Settings = dict[str, float | Vector]
Callbacks = dict[str, Callable[..., Any]]  # "poll", "on_epoch", "load" and "take"

# Each of these has the fields of its struct in manynets.h, in their order.
FleetOptions = tuple[int, int, int]
Table = tuple[Floats, Floats | None, Vector | None, Vector | None]
Cut = tuple[int, int, int, int, int]  # mn_view
Names = tuple[list[bytes], list[bytes]]
Tensor = tuple[str, int, int, int, int]
Layer = tuple[str, str, int, list["Layer"]]
Outcome = tuple[int, int, int, int, int, float, float, float, str]
Recipe = tuple[str, str, Settings]  # mn_trainer_options

# The net and the number of models, and then mn_stream_options with its numbers by name.
Job = tuple[str, int, FleetOptions, Recipe, dict[str, int], list[bytes], Floats | None]
