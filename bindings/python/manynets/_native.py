"""The plain values that the extension `_core` takes and gives."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._checks import Floats

if TYPE_CHECKING:
    from ._core import Handle

Vector = NDArray[np.float64]
Integers = NDArray[np.int64]
Places = NDArray[np.uint32]
Settings = dict[str, float | Vector]
Callbacks = dict[str, Callable[..., Any]]  # "poll", "on_epoch", "load" and "take"

Beside = tuple[Floats | None, "Handle | None"]  # the states and the validation data of a fit

# Each of these has the fields of its struct in manynets.h, in their order.
FleetOptions = tuple[int, int, int]
Table = tuple[Floats, Floats | None, Vector | None, Vector | None]
Cut = tuple[int, int, int, int, int]  # mn_view
ROWS: Cut = 0, 1, 0, 1, 0
SERIES, WINDOWS, SEQUENCES = 1, 2, 3
Names = tuple[list[bytes], list[bytes]]
Tensor = tuple[str, int, int, int, int]
Layer = tuple[str, str, int, list["Layer"]]
Outcome = tuple[int, int, int, int, int, float, float, float, str]
Reading = tuple[int, int, float, bool, int, float, int]  # mn_solution_options
Recipe = tuple[str, str, Settings]  # mn_trainer_options

# The net and the number of models, and then mn_stream_options with its numbers by name.
Job = tuple[str, int, FleetOptions, Recipe, dict[str, int], list[bytes], Floats | None]
