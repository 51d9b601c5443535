"""What an ensemble's nets learn: the loss, its targets, and the way back to predictions."""

from typing import Any

import numpy as np

import manynets as mn

from ._tables import Array


class Classes:
    """The targets are the classes' positions, and the predictions their probabilities."""

    penalty_unit = 0.4  # the size of a gradient, beside that of a standardised number

    def __init__(self, targets: Array, weights: Array, count: int) -> None:
        self.count = count
        self.loss: Any = mn.BinaryCrossEntropy() if count == 2 else mn.SoftmaxCrossEntropy()
        shares = np.log(np.bincount(targets, weights / weights.sum(), count) + 1e-6)
        self.start = np.diff(shares) if count == 2 else shares

    def scaled(self, targets: Array) -> Array:
        return targets

    def columns(self, targets: Array) -> Array:
        """The targets as numbers that a feature can correlate with."""
        return np.asarray(targets[:, None] == np.arange(self.count), np.float32)

    def predictions(self, outputs: Array) -> Array:
        if self.count == 2:
            outputs = np.concatenate([-outputs, outputs], axis=-1)
        return np.asarray(mn.class_probabilities(outputs.astype(np.float64), self.loss))


class Numbers:
    """The predictions are means, and stay within a quarter of the range from the known targets.

    With `logs`, amounts that differ widely are learnt by the log of their mean, so that effects
    multiply and the noise may grow with the level.
    """

    start = np.zeros(1)

    def __init__(self, targets: Array, weights: Array, logs: bool) -> None:
        low, high = targets.min(), targets.max()
        span = high - low or 1.0
        shares = (targets - low) / span
        middle = np.average(shares, weights=weights)
        spread = span * np.sqrt(np.average((shares - middle) ** 2, weights=weights)) or 1.0
        mean, margin = low + span * middle, (high - low) / 4
        self.bounds = max(low - margin, 0 if low >= 0 else -np.inf), high + margin
        self.logs = bool(logs and low >= 0 and spread > mean / 4 > 0)
        self.loss: Any = mn.Poisson() if self.logs else mn.Mse()
        self.offset = 0.0 if self.logs else float(mean)
        self.scale = float(mean if self.logs else spread)
        self.penalty_unit = spread / mean / 2 if self.logs else 1

    def scaled(self, targets: Array) -> Array:
        return np.asarray((targets - self.offset) / self.scale)

    def columns(self, targets: Array) -> Array:
        return self.scaled(targets)[:, None]

    def predictions(self, outputs: Array) -> Array:
        outputs = outputs.astype(np.float64)
        with np.errstate(over="ignore"):
            means = self.offset + self.scale * (np.exp(outputs) if self.logs else outputs)
        return np.asarray(means.clip(*self.bounds))
