"""Train thousands of small neural networks at once.

    net = mn.Sequential(14, mn.Rnn(7), mn.Dense(1))
    fleet = mn.Fleet(net, len(inputs), seed=1)
    report = mn.Trainer(fleet).fit(mn.series(mn.Dataset(inputs, targets)), epochs=7)
    fleet[0].predict(inputs[0])

Names mean what they do in the C++ library. `manynets.sklearn` has estimators for scikit-learn, and
`forecast` takes a data frame.
"""

from pathlib import Path as _Path
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _core, _options
from ._classes import class_labels, class_probabilities
from ._data import Dataset
from ._derivatives import d
from ._equations import Equations, diffusion, generator, polish, term
from ._files import export_model, import_model, load, load_checkpoint, save, save_checkpoint
from ._fit import Action, EpochEvent, FitOptions
from ._fleet import Fleet
from ._formulas import Loss, TracedLoss, loss
from ._hjb import Hjb
from ._hjb_tracer import LogRange, Range
from ._kinds import Split
from ._model import Model
from ._nets import (
    Dense,
    Embedding,
    Gru,
    Layer,
    LayerNorm,
    Lstm,
    Net,
    Periodic,
    Residual,
    Rnn,
    Sequential,
)
from ._options import *  # noqa: F403  (the losses, the optimizers and their options)
from ._points import Box, Drawn, Grid, Normal, Simplex, Sobol
from ._report import FitWarning, Outcome, Plan, Report, Status
from ._solution import Columns, Solution
from ._solved import Solved, solve
from ._states import States
from ._store import Store
from ._stream import Stream, StreamNeeds, StreamReport, stream
from ._tables import ModelData
from ._tracing import erf, sigmoid, softplus, stop_gradient
from ._trainer import Trainer
from ._views import View, sequences, series, windows

__version__: str = _core.version()

# Without the names below, so that `import *` needs nothing but NumPy.
__all__ = [
    "Action", "Dataset", "Dense", "Embedding", "EpochEvent", "FitOptions", "FitWarning", "Fleet",
    "Gru", "Layer", "LayerNorm", "Lstm", "Model", "ModelData", "Net", "Outcome", "Periodic", "Plan",
    "Report", "Residual", "Rnn", "Sequential", "Split", "States", "Status", "Store", "Stream",
    "StreamNeeds", "StreamReport", "Trainer", "View",
    "class_labels", "class_probabilities", "export_model", "get_include", "import_model",
    "instruction_set", "load", "load_checkpoint", "save", "save_checkpoint", "sequences", "series",
    "stream", "windows",
    # Formulas
    "Box", "Columns", "Drawn", "Equations", "Grid", "Hjb", "LogRange", "Loss", "Normal", "Range",
    "Simplex", "Sobol", "Solution", "Solved", "TracedLoss",
    "d", "diffusion", "erf", "generator", "loss", "polish", "sigmoid", "softplus", "solve",
    "stop_gradient", "term",
]  # fmt: skip
__all__ += _options.__all__

if _TYPE_CHECKING:
    from ._forecasting import Forecaster as Forecaster
    from ._forecasting import cross_validate as cross_validate
    from ._forecasting import forecast as forecast
else:

    def __getattr__(name: str) -> object:
        if name not in ("forecast", "cross_validate", "Forecaster"):
            raise AttributeError(f"module 'manynets' has no attribute {name!r}")
        from . import _forecasting

        return getattr(_forecasting, name)

    def __dir__() -> list[str]:
        return [*__all__, "Forecaster", "cross_validate", "forecast", "__version__"]


def get_include() -> str:
    """The folder with the C++ headers and `manynets.h`, for a compiler's `-I`."""
    return str(_Path(__file__).with_name("include"))


def instruction_set() -> str:
    """The instruction set that was picked for this CPU, such as "avx2"."""
    return _core.instruction_set()


# Pickles then name `manynets.Fleet`, and outlive a move between the private modules.
for _public in map(globals().get, __all__):
    if isinstance(_public, type):
        _public.__module__ = __name__
