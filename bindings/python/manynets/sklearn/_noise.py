"""How far a regression's new targets lie from its predictions."""

import numpy as np

from ._members import Member
from ._outputs import Numbers
from ._recipes import NOISE
from ._rows import Rows, splits_by
from ._tables import Array


class Noise:
    """An error is a size, which depends on the row, times a score that does not.

    One more fleet learns the size of the out-of-fold errors, from the row and its prediction. The
    scores are those errors over its own out-of-fold sizes, as in conformal prediction.

    For a target that is often 0, the scores' shape changes with the chance of that. So its rows are
    put into bands by their predictions, and each band has its own scores and its share of zeros.
    """

    def __init__(self, rows: Rows, predictions: Array, seed: int, threads: int) -> None:
        held = rows.held_out()
        errors = rows.targets[held.rows] - predictions
        folds = np.hstack([np.full(len(part.rows), k) for k, part in enumerate(rows.validation)])
        splits = splits_by(folds if folds.any() else np.arange(len(folds)) % 5)
        inputs = np.c_[predictions, rows.inputs[held.rows]]
        own, places = Rows.of(inputs, rows.categories, np.abs(errors), held.weights, splits)
        self._least = 0.03 * np.average(own.targets, weights=own.weights)
        self._member = Member(own, NOISE, Numbers(own.targets, own.weights, NOISE.logs), seed)
        sizes = np.empty(len(own.targets))
        sizes[own.held_out().rows] = self._member.train(own, threads)[:, 0] + self._least
        scores = errors / np.where(sizes > 0, sizes, 1)[places]
        # The held-out rows chose the epochs and the blend, which makes their errors too small. This
        # factor was fitted to the coverage on tables of 20 to 300 rows.
        scores *= 1 + 6 / len(rows.targets)
        self.deviation = float(np.sqrt(np.average(scores**2, weights=held.weights)))
        self._floor = 0 if rows.targets.min() >= 0 else -np.inf

        zero = rows.targets[held.rows] == self._floor
        zero &= np.average(zero, weights=held.weights) >= 0.1
        count = min(len(zero) // 100, 16) if zero.any() else 1
        lowest = np.sort(predictions)[len(zero) * np.arange(count) // max(count, 1)]
        self._edges = np.unique(lowest[lowest > predictions.min()])
        bands = self._edges.searchsorted(predictions, "right")
        each = (bands == band for band in range(len(self._edges) + 1))
        self._bands = [_Band(scores[own], held.weights[own], zero[own]) for own in each]

    def sizes(self, table: Array, predictions: Array, threads: int) -> Array:
        sizes = self._member.predict(np.c_[predictions, table], threads)[:, 0]
        return np.asarray(sizes + self._least)

    def quantiles(self, table: Array, predictions: Array, levels: Array, threads: int) -> Array:
        """Rows x levels."""
        bands = self._edges.searchsorted(predictions, "right")
        scores = np.array([band.scores(levels) for band in self._bands])[bands]
        found = predictions[:, None] + scores * self.sizes(table, predictions, threads)[:, None]
        zeros = np.array([band.zeros for band in self._bands])[bands, None]
        return np.where(levels <= zeros, 0, np.maximum(found, self._floor))


class _Band:
    def __init__(self, scores: Array, weights: Array, zero: Array) -> None:
        order = scores.argsort(kind="stable")
        shares = weights[order] / weights.sum()
        # Of n equal weights the i-th has the level i / (n + 1), as a new error is one more.
        self._levels = 0.5 + (shares.cumsum() - shares / 2 - 0.5) * len(order) / (len(order) + 1)
        self._scores = scores[order]
        self.zeros = float(np.average(zero, weights=weights))

    def scores(self, levels: Array) -> Array:
        return np.asarray(np.interp(levels, self._levels, self._scores))
