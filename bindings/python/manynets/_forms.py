"""What a fleet remembers of its training on frames, by which it gives its predictions as one."""

import json
import sys
from typing import Any, NamedTuple

import numpy as np

from . import _frames
from ._checks import Floats
from ._classes import class_labels, class_probabilities
from ._formulas import Loss
from ._frames import Names
from ._long import Grouping
from ._native import SEQUENCES, SERIES, WINDOWS, Cut
from ._options import BinaryCrossEntropy, SoftmaxCrossEntropy
from ._recipes import name_of

# What a net's outputs stand for, where that is not the target itself.
_OUTPUTS = {
    "Poisson": "logarithms",
    "Tweedie": "logarithms",
    "GaussianLikelihood": "means and variances",
    "BinaryCrossEntropy": "logits",
    "SoftmaxCrossEntropy": "logits of classes",
}


class Form(NamedTuple):
    """It lies in the fleet's remark as JSON, so files fix these names."""

    by: list[str]
    order: str | None
    sequence: str | None
    view: str  # "rows", which a series is too, "windows", "sequences" or "sequence ends"
    window: int
    loss: str
    levels: list[float]

    @classmethod
    def of(cls, grouping: Grouping, cut: Cut, loss: Loss) -> "Form":
        kind, _, window, _, every = cut
        views = {WINDOWS: "windows", SEQUENCES: "sequences" if every else "sequence ends"}
        levels = list(getattr(loss, "levels", ()))
        by, order, sequence = grouping
        view = views.get(kind, "rows")
        return cls(list(by), order, sequence, view, window, name_of("loss", loss), levels)

    @classmethod
    def parse(cls, remark: str) -> "Form | None":
        try:
            return cls(**json.loads(remark))
        except (ValueError, TypeError):  # there is none, or a C or C++ program has made its own
            return None

    def remark(self) -> str:
        return json.dumps(self._asdict())

    def require_like(self, loss: Loss) -> None:
        """Under a loss that reads the outputs otherwise, all that was learnt would be wrong."""
        name = name_of("loss", loss)
        if "TracedLoss" not in (name, self.loss) and _OUTPUTS.get(name) != _OUTPUTS.get(self.loss):
            raise ValueError(
                f"the fleet was trained with {self.loss}, and {name} would read its outputs "
                f"otherwise: use Trainer(fleet, mn.{self.loss}()), or make a new fleet"
            )

    def grouping(self) -> Grouping:
        return Grouping(tuple(self.by), self.order, self.sequence)

    def cut(self) -> Cut:
        """The view that predicts every row that has a whole window behind it."""
        if self.view == "windows":
            return WINDOWS, 1, self.window, 1, 0
        return SERIES if self.view == "rows" else SEQUENCES, 1, 0, 1, 1

    def frame(self, like: Any, outputs: Floats, targets: Names) -> Any:
        """`outputs` has a row for each of that frame's."""
        if targets:
            parts = zip(targets, np.hsplit(outputs, len(targets)), strict=True)
            named = [pair for target, own in parts for pair in self._columns(target, own)]
        else:
            named = [(f"output_{i}", column) for i, column in enumerate(outputs.T)]
        names = _frames.checked_names("the frame of predictions", (name for name, _ in named))
        columns = dict(zip(names, (column for _, column in named), strict=True))
        if _frames.is_polars(like):
            return sys.modules["polars"].DataFrame(columns)
        return sys.modules["pandas"].DataFrame(columns, like.index, copy=False)

    def _columns(self, target: str, outputs: Floats) -> list[tuple[str, Any]]:
        """One target's outputs, in the terms of the target itself."""
        match self.loss:
            case "Poisson" | "Tweedie":
                return [(target, np.exp(outputs[:, 0]))]
            case "GaussianLikelihood":
                return [(target, outputs[:, 0]), (f"{target}_sd", np.exp(outputs[:, 1] / 2))]
            case "BinaryCrossEntropy":
                return [(target, class_probabilities(outputs, BinaryCrossEntropy())[:, 0])]
            case "SoftmaxCrossEntropy":
                each = enumerate(class_probabilities(outputs, SoftmaxCrossEntropy()).T)
                label = class_labels(outputs, SoftmaxCrossEntropy())[:, 0]
                return [(target, label), *((f"{target}_{i}", column) for i, column in each)]
            case "Quantile" if self.levels[1:]:
                return [(f"{target}_{q}", y) for q, y in zip(self.levels, outputs.T, strict=True)]
            case "TracedLoss" if outputs.shape[1] > 1:
                return [(f"{target}_{i}", column) for i, column in enumerate(outputs.T)]
        return [(target, outputs[:, 0])]
