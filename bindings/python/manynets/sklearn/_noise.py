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

        order = scores.argsort(kind="stable")
        shares = held.weights[order] / held.weights.sum()
        # Of n equal weights the i-th has the level i / (n + 1), as a new error is one more.
        self._levels = 0.5 + (shares.cumsum() - shares / 2 - 0.5) * len(order) / (len(order) + 1)
        self._scores = scores[order]
        self.deviation = float(np.sqrt(shares @ self._scores**2))

    def sizes(self, table: Array, predictions: Array, threads: int) -> Array:
        sizes = self._member.predict(np.c_[predictions, table], threads)[:, 0]
        return np.asarray(sizes + self._least)

    def scores(self, levels: Array) -> Array:
        return np.asarray(np.interp(levels, self._levels, self._scores))
