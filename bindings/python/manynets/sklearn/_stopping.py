"""scikit-learn's rules for ending a fit and lowering its rate, for each net of a fleet."""

from dataclasses import dataclass

import numpy as np

from ._tables import Array


@dataclass
class Watch:
    """Each field has an entry for each net. A merit is a validation score, or minus a loss."""

    max_iter: Array
    patience: Array
    tol: Array
    adapts: Array  # whether a stall lowers the rate
    rate: Array
    best: Array
    stale: Array

    def __post_init__(self) -> None:
        self.epoch = 0
        self.epochs = np.zeros(len(self.best), np.int64)
        self.active = np.ones(len(self.best), np.bool_)
        self.converged = np.zeros(len(self.best), np.bool_)

    def safe_epochs(self) -> int:
        """How many epochs all active nets are sure to run at their present rates."""
        each = np.minimum(self.max_iter - self.epoch, self.patience + 1 - self.stale)
        return max(1, int(each[self.active].min()))

    def observe(self, merit: Array) -> Array:
        """Books an epoch, and gives the nets that it made better than ever."""
        self.epoch += 1
        self.epochs += self.active
        gained = merit >= self.best + self.tol
        self.stale = np.where(self.active, np.where(gained, 0, self.stale + 1), self.stale)
        better: Array = self.active & (merit > self.best)
        self.best = np.where(better, merit, self.best)

        stalled = self.active & (self.stale > self.patience)
        if stalled.any():
            slowed = stalled & self.adapts & (self.rate > 1e-6)
            self.rate = np.where(slowed, self.rate / 5, self.rate)
            self.stale[slowed] = 0
            self.converged |= stalled & ~slowed
        self.active &= ~self.converged & (self.epoch < self.max_iter)
        return better
