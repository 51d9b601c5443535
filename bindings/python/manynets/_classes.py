"""The probabilities and labels that a net's logits stand for."""

import numpy as np
from numpy.typing import ArrayLike

from . import _checks as check
from . import _core
from ._formulas import Loss
from ._options import BinaryCrossEntropy, SoftmaxCrossEntropy
from ._recipes import name_of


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
    (_core.class_labels if labels else _core.class_probabilities)(name_of("loss", loss), rows, into)
    return into.reshape(*values.shape[:-1], columns)
