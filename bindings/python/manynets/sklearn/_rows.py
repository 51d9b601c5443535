"""An ensemble's training rows, and its folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.utils import column_or_1d

from ._tables import Array

Split = tuple[Array, Array]


@dataclass(frozen=True)
class Part:
    """Some positions in a table, and a weight for each."""

    rows: Array
    weights: Array

    def evened(self) -> "Part":
        """Heavy rows as several light ones, which at most doubles their number.

        A batch's loss is its weighted mean, so in one piece a row could never count for more than
        the one batch that it is in.
        """
        shares = self.weights / self.weights.mean()
        copies = np.maximum(np.rint(shares), 1).astype(int)
        return Part(np.repeat(self.rows, copies), np.repeat(shares / copies, copies))


@dataclass(frozen=True)
class Rows:
    """A table's distinct rows, in a fixed order, and how each fold weighs them.

    So training cannot tell a row with the weight 2 from two copies of it.
    """

    inputs: Array
    categories: list[int]  # how many there are in each of the last columns of `inputs`
    targets: Array
    weights: Array
    training: list[Part]
    validation: list[Part]

    @staticmethod
    def of(
        inputs: Array, categories: list[int], targets: Array, weights: Array, splits: list[Split]
    ) -> tuple["Rows", Array]:
        """Also gives each given row's position among them."""
        whole = np.ascontiguousarray(np.c_[inputs, targets])
        records = whole.view(f"V{whole.strides[0]}").ravel()
        _, firsts, places = np.unique(records, return_index=True, return_inverse=True)

        def part(given: Array) -> Part:
            sums = np.bincount(places[given], weights[given])
            return Part(np.flatnonzero(sums), sums[sums > 0])

        training, validation = ([part(split[side]) for split in splits] for side in (0, 1))
        sums = np.bincount(places, weights)
        return Rows(inputs[firsts], categories, targets[firsts], sums, training, validation), places

    def held_out(self) -> Part:
        """The rows of all validation parts in turn, as out-of-fold predictions have them."""
        parts = self.validation
        return Part(np.hstack([p.rows for p in parts]), np.hstack([p.weights for p in parts]))


def splits_by(folds: Array) -> list[Split]:
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]


def splits_for(
    cv: Any, X: Any, y: Array, groups: Any, used: Array, random: np.random.RandomState
) -> list[Split]:
    """Their positions count only the rows that are `used`."""
    if not isinstance(cv, int | np.integer):
        return _among(used, check_cv(cv).split(X, y, groups))
    y = y[used]
    if groups is None:
        # Dealing the sorted rows out stratifies them, also if a class has fewer rows than folds.
        order = np.lexsort((random.random_sample(len(y)), y))
        return splits_by(order.argsort() % cv)
    groups = column_or_1d(groups)[used]
    if (count := len(set(groups.tolist()))) < 2:
        raise ValueError("groups has only one value, but folds need at least 2")
    return list(GroupKFold(min(cv, count)).split(y, groups=groups))


def _among(used: Array, given: Any) -> list[Split]:
    places, splits = np.cumsum(used) - 1, []
    for split in given:
        training, validation = (np.arange(len(used))[np.asarray(rows)] for rows in split)
        if np.isin(validation, training).any():
            raise ValueError("cv has a split that validates on a row that it also trains on")
        training, validation = (places[rows[used[rows]]] for rows in (training, validation))
        if len(training) and len(validation):
            splits.append((training, validation))
    if not splits:
        raise ValueError("cv has no split with a row of weight above 0 on each side")
    return splits
