"""FleetRegressor and FleetClassifier."""

import warnings
from dataclasses import asdict
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import (
    assert_all_finite,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from manynets import FitWarning, _frames

from . import _blending
from ._columns import Reader, columns_of, gaps_in
from ._members import Member
from ._mlp import forget
from ._noise import Noise
from ._outputs import Classes, Numbers
from ._parameters import COUNT, FOLDS, JOBS, SEED, require
from ._recipes import RECIPES, Recipe, recipes
from ._rows import Rows, splits_for
from ._tables import Array, checked_weights, finite_targets
from ._training import threads_for

_SHARED_DOC = """

    X is a pandas or Polars frame or an array, with numbers on any scale, gaps, text, categories,
    truth values and times. For each of several settings, a fleet trains a net on each fold. A
    prediction is a weighted mean of these nets, with weights from their out-of-fold predictions.

    n_settings    how many settings are tried; time grows in proportion, and the error falls slowly
    cv            the number of stratified folds, or a splitter, or a list of splits
    random_state  decides the folds, the first weights and the order of the rows
    n_jobs        the threads; None takes OMP_NUM_THREADS, or all the cores that it may use
{}
    After `fit` it has:

    settings_     a dict for each setting, with its `weight` in the ensemble and its `loss`
    {}
                  each training row's prediction by the nets that did not train on it
    """


class _Ensemble(BaseEstimator):  # type: ignore[misc]
    """What the regressor and the classifier share."""

    def __init__(
        self,
        n_settings: int = len(RECIPES),
        *,
        cv: Any = 5,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_settings = n_settings
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows with one value of `groups` stay in one fold. Rows of weight 0 are left out."""
        forget(self)
        rules = {"n_settings": COUNT, "cv": FOLDS, "random_state": SEED, "n_jobs": JOBS}
        for name, rule in rules.items():
            require(name, getattr(self, name), rule)
        columns = columns_of(X)
        validate_data(self, X, y, skip_check_array=True)
        for name, value in {"y": y, "sample_weight": sample_weight, "groups": groups}.items():
            _frames.check_rows(name, value, X)
        y = column_or_1d(y, warn=True)
        check_consistent_length(columns[0], y, groups)
        given = checked_weights(sample_weight, len(y))
        targets, weights = self._weighted_targets(y, np.ones(len(y)) if given is None else given)
        used = weights > 0
        if used.sum() < 2:
            raise ValueError(f"X has {used.sum()} sample(s) of a weight above zero, but needs 2")

        random = check_random_state(self.random_state)
        splits = splits_for(self.cv, X, targets, groups, used, random)
        columns = [column[used] for column in columns]
        self._reader_ = reader = Reader(X, columns)
        table = reader.read(columns)
        rows, places = Rows.of(table, reader.categories, targets[used], weights[used], splits)
        members, blended = self._train(rows, random)

        # A row may be held out by several splits, or by none.
        sums, counts = np.zeros((len(y), blended.shape[1])), np.zeros((len(y), 1))
        each = np.split(blended, np.cumsum([len(part.rows) for part in rows.validation])[:-1])
        for (_, held), part, predictions in zip(splits, rows.validation, each, strict=True):
            at = np.flatnonzero(used)[held]
            sums[at] += predictions[np.searchsorted(part.rows, places[held])]
            counts[at] += 1
        self._finish(rows, blended, sums / np.where(counts > 0, counts, np.nan), random)
        self._members_ = members
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_members_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = True
        return tags

    def _train(
        self, rows: Rows, random: np.random.RandomState
    ) -> tuple[list[tuple[float, Member]], Array]:
        """The members that have a weight, and their blend's predictions for `rows.held_out()`."""
        held, trained = rows.held_out(), []
        if len(held.rows) < 2:
            raise ValueError("cv holds out only 1 distinct row, but must hold out at least 2")
        for recipe in recipes(self.n_settings, random):
            member = Member(rows, recipe, self._output(rows, recipe), _seed(random))
            predictions = member.train(rows, threads_for(self.n_jobs))
            if np.isfinite(predictions).all():
                trained.append((member, predictions))
        if not trained:
            raise ValueError("the nets of every setting diverged: look for extreme values in y")
        members, each = zip(*trained, strict=True)
        loss, own = self._loss(np.array(each), rows.targets[held.rows], held.weights)
        weights = _blending.blend(loss, len(members), len(np.unique(held.rows))).tolist()
        self.settings_ = [
            {"weight": weight, "loss": float(alone)} | asdict(member.recipe)
            for member, weight, alone in zip(members, weights, own, strict=True)
        ]
        kept = [pair for pair in zip(weights, members, strict=True) if pair[0] > 0]
        return kept, np.tensordot(weights, each, 1)

    def _table(self, X: Any) -> Array:
        check_is_fitted(self)
        columns = columns_of(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        return self._reader_.read(columns)

    def _blended(self, table: Array) -> Array:
        threads = threads_for(self.n_jobs)
        return np.asarray(sum(w * member.predict(table, threads) for w, member in self._members_))

    def _weighted_targets(self, y: Array, weights: Array) -> tuple[Array, Array]:
        raise NotImplementedError

    def _output(self, rows: Rows, recipe: Recipe) -> Classes | Numbers:
        raise NotImplementedError

    def _loss(self, each: Array, targets: Array, weights: Array) -> tuple[_blending.Loss, Array]:
        """That of a blend of these members' predictions, and each one's own, for the user."""
        raise NotImplementedError

    def _finish(self, rows: Rows, blended: Array, by_row: Array, random: Any) -> None:
        raise NotImplementedError


def _wild(y: Array, used: Array) -> Array:
    """Up to three rows at either end that lie ten times the range of all the others from them."""
    values = np.sort(y[used])
    if len(np.unique(values)) < 50:
        return np.zeros(len(y), bool)
    span = values[-4] - values[3]
    wide = np.flatnonzero(np.diff(values) > 10 * span)  # which can only be near the ends
    low = values[wide[wide < 3] + 1].max(initial=values[0])
    high = values[wide[wide >= 3]].min(initial=values[-1])
    return np.asarray(used & ((y < low) | (y > high)))


def _seed(random: np.random.RandomState) -> int:
    return int(random.randint(2**31 - 1))


class FleetRegressor(RegressorMixin, _Ensemble):  # type: ignore[misc]
    __doc__ = "An ensemble of small nets for a raw table, with error bars." + _SHARED_DOC.format(
        "", "oof_prediction_"
    )

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The expected target, and with `return_std` how far the real one will be from that.

        This standard deviation includes the noise in y, and differs from row to row.
        """
        table = self._table(X)
        means = self._blended(table)[:, 0]
        if not return_std:
            return means
        sizes = self._noise_.sizes(table, means, threads_for(self.n_jobs))
        return means, sizes * self._noise_.deviation

    def predict_quantiles(self, X: Any, quantiles: Any = (0.05, 0.5, 0.95)) -> Array:
        """Rows x quantiles of the real target, or a vector for one number. They never cross."""
        levels = np.asarray(quantiles, np.float64)
        if levels.ndim > 1 or not ((levels > 0) & (levels < 1)).all():
            raise ValueError(f"quantiles is {quantiles!r}, but must be numbers above 0 and below 1")
        table = self._table(X)
        means = self._blended(table)[:, 0]
        found = self._noise_.quantiles(table, means, levels.ravel(), threads_for(self.n_jobs))
        return found.reshape(len(means), *levels.shape)

    def _weighted_targets(self, y: Array, weights: Array) -> tuple[Array, Array]:
        targets = finite_targets(y, np.float64)
        if (wild := _wild(targets, weights > 0)).any():
            rows = np.flatnonzero(wild).tolist()
            warnings.warn(
                f"y is {targets[rows].tolist()} in the rows {rows}, which is too far from all its "
                "other values to learn from, so those rows were left out",
                FitWarning,
                stacklevel=3,
            )
        return targets, weights * ~wild

    def _output(self, rows: Rows, recipe: Recipe) -> Numbers:
        return Numbers(rows.targets, rows.weights, recipe.logs)

    def _loss(self, each: Array, targets: Array, weights: Array) -> tuple[_blending.Loss, Array]:
        errors, shares = each[..., 0] - targets, weights / weights.sum()
        own = np.hypot.reduce(errors * np.sqrt(shares), axis=1)
        return _blending.squared_error(errors, shares), own

    def _finish(self, rows: Rows, blended: Array, by_row: Array, random: Any) -> None:
        self._noise_ = Noise(rows, blended[:, 0], _seed(random), threads_for(self.n_jobs))
        self.oof_prediction_ = by_row[:, 0]


class FleetClassifier(ClassifierMixin, _Ensemble):  # type: ignore[misc]
    __doc__ = "A calibrated ensemble of small nets for a raw table." + _SHARED_DOC.format(
        '    class_weight  None, "balanced", or a dict of classes; it multiplies `sample_weight`\n',
        "oof_proba_",
    )

    def __init__(
        self,
        n_settings: int = len(RECIPES),
        *,
        cv: Any = 5,
        class_weight: Any = None,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(n_settings, cv=cv, random_state=random_state, n_jobs=n_jobs)
        self.class_weight = class_weight

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`."""
        return _blending.tempered(self._blended(self._table(X)), self._power_)

    def predict_log_proba(self, X: Any) -> Array:
        """The log of `predict_proba`."""
        return np.asarray(np.log(self.predict_proba(X)))

    def predict(self, X: Any) -> Array:
        """The likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def _weighted_targets(self, y: Array, weights: Array) -> tuple[Array, Array]:
        if y.dtype == object and (missing := gaps_in(columns_of(y[:, None])[0])).any():
            raise ValueError(f"y has a gap in row {missing.argmax()}, but each row needs a class")
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        self.classes_, targets = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y has only one class, {y[0]}, but needs at least 2")
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            return targets, weights / np.where(
                weights > 0, np.bincount(targets, weights)[targets], 1
            )
        factors = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
        if not (np.isfinite(factors) & (factors >= 0)).all():
            raise ValueError(f"class_weight is {self.class_weight}, but must hold numbers from 0")
        return targets, weights * factors[targets]

    def _output(self, rows: Rows, recipe: Recipe) -> Classes:
        return Classes(rows.targets, rows.weights, len(self.classes_))

    def _loss(self, each: Array, targets: Array, weights: Array) -> tuple[_blending.Loss, Array]:
        chances = each[:, np.arange(len(targets)), targets]
        loss = _blending.log_loss(chances, weights / weights.sum())
        return loss, np.array([loss(alone)[0] for alone in np.eye(len(each))])

    def _finish(self, rows: Rows, blended: Array, by_row: Array, random: Any) -> None:
        held = rows.held_out()
        shares = held.weights / held.weights.sum()
        self._power_ = _blending.calibration(blended, rows.targets[held.rows], shares)
        self.oof_proba_ = _blending.tempered(by_row, self._power_)
