"""The built-in losses. Training minimises their weighted mean over the targets that are not NaN."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from . import _checks as check
from . import _core


@dataclass(frozen=True)
class Mse:
    """The squared error."""


@dataclass(frozen=True)
class Mae:
    """The absolute error."""


@dataclass(frozen=True)
class Huber:
    """Squared up to an error of `delta`, and linear beyond."""

    delta: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "delta", check.number("delta", self.delta))


@dataclass(frozen=True)
class Quantile:
    """The pinball loss. The net has an output for each target and level."""

    levels: Sequence[float] = (0.5,)

    def __post_init__(self) -> None:
        levels = tuple(check.vector("levels", self.levels).tolist())
        if not levels:
            raise ValueError(check.complaint("levels", levels, "have at least one level"))
        object.__setattr__(self, "levels", levels)


@dataclass(frozen=True)
class GaussianLikelihood:
    """The net has two outputs for each target: the mean, and the log of the variance."""


@dataclass(frozen=True)
class BinaryCrossEntropy:
    """The net has a logit for each target, which lies between 0 and 1."""


@dataclass(frozen=True)
class SoftmaxCrossEntropy:
    """The net has a logit for each class. The one target column holds the class, from 0."""


Loss = Mse | Mae | Huber | Quantile | GaussianLikelihood | BinaryCrossEntropy | SoftmaxCrossEntropy


def text_of(loss: Loss) -> str:
    if not isinstance(loss, Loss):
        raise TypeError(check.complaint("loss", loss, "be a built-in loss, such as Mse()"))
    if isinstance(loss, Huber):
        return f"Huber {loss.delta!r}"
    if isinstance(loss, Quantile):
        return " ".join(["Quantile", *map(repr, loss.levels)])
    return type(loss).__name__


def class_probabilities(
    logits: ArrayLike, loss: BinaryCrossEntropy | SoftmaxCrossEntropy
) -> check.Floats:
    """The softmax or sigmoids that `loss` trained, along the last axis."""
    return _classes(logits, loss, labels=False)


def class_labels(logits: ArrayLike, loss: BinaryCrossEntropy | SoftmaxCrossEntropy) -> check.Floats:
    """The likeliest labels, in the form of that loss's targets. They are NaN where a logit is."""
    return _classes(logits, loss, labels=True)


def _classes(logits: ArrayLike, loss: Loss, labels: bool) -> check.Floats:
    if not isinstance(loss, BinaryCrossEntropy | SoftmaxCrossEntropy):
        rule = "be BinaryCrossEntropy() or SoftmaxCrossEntropy()"
        raise TypeError(check.complaint("loss", loss, rule))
    first = logits[0] if isinstance(logits, list | tuple) and logits else logits
    single = getattr(first, "dtype", None) == np.float32
    values = check.array("logits", logits, np.float32 if single else np.float64)
    if values.ndim < 2 or values.shape[-1] == 0:
        rule = "end with (rows, outputs)"
        raise ValueError(check.complaint("the shape of logits", values.shape, rule))
    rows = values.reshape(-1, values.shape[-1])
    columns = 1 if labels and isinstance(loss, SoftmaxCrossEntropy) else rows.shape[1]
    into = np.empty((len(rows), columns), rows.dtype)
    (_core.class_labels if labels else _core.class_probabilities)(text_of(loss), rows, into)
    return into.reshape(*values.shape[:-1], columns)
