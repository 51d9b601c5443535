"""A net for each group of rows."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import r2_score
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted, validate_data

import manynets as mn

from .. import _groups
from .._native import ROWS
from .._placed import Placed
from ._jobs import Job, warn_about_convergence
from ._mlp import MLPRegressor, final_step, finite_outputs, forget
from ._parameters import FLAG, one_of, require
from ._tables import Array, Table, dense
from ._training import threads_for, train


class GroupedRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A net for each value of `groups`, all trained as one fleet.

    estimator    the `MLPRegressor` whose settings all nets have; by default `MLPRegressor()`
    column       the name or position of X's column with the groups, which is then no input;
                 with None, `fit`, `predict` and `score` take `groups`: a label for each row, or
                 several columns of them
    standardize  True always scales each net's inputs and targets by its own rows, and undoes that
                 in `predict`; False never does
    fallback     for a group without a net, which is unseen or failed to train: "raise", predict
                 "nan", or ask a "pooled" net, which is trained on all rows

    After `fit`, `groups_` has the groups with a net, sorted, and `n_iter_` and `loss_` an entry for
    each, with the loss in y's units. `fleet_` has their nets in that order, `n_models` for each.
    If the groups are text, numbers or times, they are its keys, with a net's number added if
    `n_models` is above 1.
    `failures_` maps the other groups to the reason.
    """

    # Under metadata routing, `groups` needs no `set_fit_request`.
    __metadata_request__fit = {"groups": True}
    __metadata_request__predict = {"groups": True}
    __metadata_request__score = {"groups": True}

    def __init__(
        self,
        estimator: MLPRegressor | None = None,
        *,
        column: str | int | None = None,
        standardize: bool = True,
        fallback: str = "raise",
    ) -> None:
        self.estimator = estimator
        self.column = column
        self.standardize = standardize
        self.fallback = fallback

    def fit(self, X: Any, y: Any, groups: Any = None, *, sample_weight: Any = None) -> Self:
        """Trains each group's net on that group's rows."""
        forget(self)
        mlp = self._settings()
        features, labels = self._divide(X, groups, reset=True)
        auto = mlp._dtype() == "auto"
        table = mlp._read(features, y, sample_weight, "float64" if auto else mlp._dtype(), True)
        jobs: dict[Any, Job] = {}
        failures: dict[Any, str] = {}
        placed, kind = self._placed(labels, len(table.inputs), mlp)
        values = np.fromiter(placed.groups.labels, kind)
        runs = placed.runs(
            table.targets.dtype, [*table.inputs.T], [*table.targets.T], table.weights
        )
        members = list(map(slice, runs.firsts, runs.stops()))
        assert runs.targets is not None
        whole = replace(table, inputs=runs.inputs, targets=runs.targets, weights=runs.weights)
        whole = whole.narrowed(members) if auto else whole
        for group, rows in zip(values.tolist(), members, strict=True):
            try:
                jobs[group] = Job(mlp, whole.rows(rows))  # type: ignore[arg-type]
            except ValueError as error:
                failures[group] = str(error)
        self._train(list(jobs.values()))
        failures |= {group: str(job.error) for group, job in jobs.items() if job.error}
        sound = [job for job in jobs.values() if not job.error]
        if failures:
            group, reason = next(iter(failures.items()))
            message = f"{len(failures)} of {len(values)} groups have no net. {group!r}: {reason}"
            if not sound:
                raise ValueError(message)
            warnings.warn(f"{message} See failures_.", FitFailedWarning, stacklevel=2)
        warn_about_convergence(list(jobs.values()), "groups")

        pooled = self.fallback == "pooled"
        self._pooled_ = self._pool(mlp, table, whole.inputs.dtype) if pooled else None
        self._reader_ = mlp
        self.groups_ = values[[group not in failures for group in values.tolist()]]
        self.failures_ = failures
        self.n_iter_ = np.array([job.epochs for job in sound])
        self.fleet_ = _keyed(_nets_of(sound), self.groups_.tolist())
        self.loss_ = self._losses(sound)
        return self

    def predict(self, X: Any, groups: Any = None) -> Array:
        """Each row's prediction by its own group's net."""
        check_is_fitted(self)
        require("fallback", self.fallback, _FALLBACK)
        features, labels = self._divide(X, groups, reset=False)
        inputs, nets = self._reader_._checked(features, self.fleet_.dtype), self._reader_.n_models
        positions = {group: k for k, group in enumerate(self.groups_.tolist())}
        placed, _ = self._placed(labels, len(inputs), self._reader_)
        found = np.array([positions.get(group, -1) for group in placed.groups.labels])
        for k in np.flatnonzero(found < 0):
            self._check_fallback(placed.groups.labels[k])

        known = np.repeat(found >= 0, placed.groups.counts)[placed.groups.places]
        predictions = np.zeros((len(inputs), self.fleet_.net.outputs))
        for i in range(nets):
            models = np.where(found < 0, -1, found * nets + i)
            outputs = self.fleet_._predict_groups(placed, [*inputs.T], models, ROWS)
            predictions += placed.collect(outputs)
        predictions /= nets
        finite_outputs(predictions[known].astype(self.fleet_.dtype))
        if self.fallback == "pooled" and not known.all():
            assert self._pooled_ is not None
            outputs = self._pooled_.predict(inputs[~known], threads=placed.threads)
            predictions[~known] = finite_outputs(outputs).mean(axis=0)
        return predictions[:, 0] if predictions.shape[1] == 1 else predictions

    def score(self, X: Any, y: Any, groups: Any = None, *, sample_weight: Any = None) -> float:
        """R² over all rows."""
        return float(r2_score(y, self.predict(X, groups), sample_weight=sample_weight))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fleet_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.input_tags.sparse = self.column is None
        return tags

    def _settings(self) -> MLPRegressor:
        require("standardize", self.standardize, FLAG)
        require("fallback", self.fallback, _FALLBACK)
        mlp = MLPRegressor() if self.estimator is None else self.estimator
        if not isinstance(mlp, MLPRegressor):
            raise TypeError(
                f"estimator is {type(mlp).__module__}.{mlp!r}, "
                "but must be an MLPRegressor of manynets.sklearn"
            )
        final_step(mlp)._check_parameters()
        if mlp.warm_start:
            raise ValueError("warm_start is True, but must be False in a GroupedRegressor")
        if mlp.standardize == "none" and self.standardize:
            raise ValueError("the estimator's standardize is 'none', so this one's must be False")
        copied: MLPRegressor = clone(mlp)
        return copied

    def _train(self, jobs: list[Job]) -> None:
        train(jobs, standardize="inputs_and_targets" if self.standardize else "none")

    def _losses(self, jobs: list[Job]) -> Array:
        """In y's units. Those from standardised training are not, so they are measured again."""
        if not self.standardize:
            return np.array([job.progress.losses[-1] for job in jobs])
        tables = [job.table for job in jobs for _ in range(job.settings.n_models)]
        data = mn.Dataset([table.inputs for table in tables], dtype=self.fleet_.dtype, borrow=True)
        outputs = self.fleet_.predict(data, threads=threads_for(self._reader_.n_jobs))
        return np.asarray(
            np.reshape(list(map(Table.loss, tables, outputs)), (len(jobs), -1)).mean(1)
        )

    def _divide(self, X: Any, groups: Any, reset: bool) -> tuple[Any, Any]:
        """Gives the inputs, and each row's group."""
        if (groups is None) == (self.column is None):
            raise ValueError(
                f"groups is {'None' if groups is None else 'given'} and column is "
                f"{self.column!r}, but exactly one must say which group each row is in"
            )
        if self.column is None:
            validate_data(self, X, reset=reset, skip_check_array=True)
            return X, groups
        X = X if hasattr(X, "shape") else np.array(X, object)
        if len(X.shape) != 2 or hasattr(X, "toarray"):
            raise ValueError("with column, X must be a frame or a dense array of rows x columns")
        validate_data(self, X, reset=reset, skip_check_array=True)
        names, count = list(getattr(X, "columns", [])), self.n_features_in_
        named = isinstance(self.column, str) and self.column in names
        at = names.index(self.column) if named else self.column
        if isinstance(at, bool) or not isinstance(at, int | np.integer) or not -count <= at < count:
            raise ValueError(
                f"column is {self.column!r}, but must be the name or position of one of X's "
                f"{count} columns"
            )
        if self.column in names and names.index(self.column) != at % count:
            raise ValueError(
                f"column is {self.column!r}, which is one column's position and another's name, "
                "but must not be both: give X's columns text names"
            )
        rest = [i for i in range(count) if i != at % count]
        return _safe_indexing(X, rest, axis=1), _safe_indexing(X, int(at % count), axis=1)

    def _pool(self, mlp: MLPRegressor, table: Table, dtype: Any) -> mn.Fleet:
        inputs, targets = dense(table.inputs, dtype), dense(table.targets, dtype)
        job = Job(mlp, replace(table, inputs=inputs, targets=targets))
        self._train([job])
        if job.error:
            raise ValueError(f"The pooled net failed. {job.error}")
        warn_about_convergence([job], "pooled nets", depth=2)
        return _nets_of([job])

    def _check_fallback(self, group: Any) -> None:
        _groups.require_like("groups", group, self.groups_[:1].tolist()[0])
        if self.fallback == "pooled" and self._pooled_ is None:
            raise ValueError("fallback is 'pooled', but was not at the last fit: fit again")
        if self.fallback == "raise":
            why = self.failures_.get(group, "It was not in the training data.")
            raise ValueError(
                f"The group {group!r} has no net. {why} Set fallback to 'nan' or 'pooled' to go on."
            )

    def _placed(self, groups: Any, rows: int, mlp: MLPRegressor) -> tuple[Placed, Any]:
        """The rows by group, and the type of `groups_`. Several columns give tuples."""
        # NumPy would turn a list of both 1 and "1", or of text and NaN, into text.
        kinds = set(map(type, groups)) if isinstance(groups, list | tuple) else set()
        labels = np.asarray(groups, object if len(kinds) > 1 or kinds & {list, tuple} else None)
        if labels.ndim not in (1, 2) or len(labels) != rows or labels.size == 0:
            raise ValueError(f"groups has the shape {labels.shape}, but must have {rows} rows")
        columns = {"groups" if self.column is None else f"the column {self.column!r}": labels}
        if labels.ndim == 2:
            source = groups if hasattr(groups, "columns") else labels  # so that each keeps its type
            columns = {
                f"the column {name!r} of groups": np.asarray(_safe_indexing(source, i, axis=1))
                for i, name in enumerate(_names(source))
            }
        threads, (first, *others) = threads_for(mlp.n_jobs), columns.values()
        kind = object if others or first.dtype.kind in "mM" else first.dtype
        return Placed(_groups.group(columns, None, threads), threads), kind


_FALLBACK = one_of("raise", "nan", "pooled")


def _nets_of(jobs: list[Job]) -> mn.Fleet:
    trainer, nets = jobs[0].progress.trainer, jobs[0].settings.n_models
    assert trainer is not None
    return trainer.fleet.select(job.first + i for job in jobs for i in range(nets))


def _keyed(fleet: mn.Fleet, groups: list[Any]) -> mn.Fleet:
    """With the groups as keys, if they can be: the intervals of `pd.cut`, for one, cannot."""
    if (nets := len(fleet) // len(groups)) > 1:
        parts = (group if isinstance(group, tuple) else (group,) for group in groups)
        groups = [(*part, i) for part in parts for i in range(nets)]
    try:
        keyed = mn.Fleet(fleet.net, groups, seed=fleet[0].seed, dtype=fleet.dtype)
    except (TypeError, ValueError):
        return fleet
    for model, trained in zip(keyed, fleet, strict=True):
        model.copy_from(trained)
    return keyed


def _names(table: Any) -> list[Any]:
    """Of its columns, or else their positions."""
    names = list(getattr(table, "columns", ()))
    return names if len(set(names)) == table.shape[1] else list(range(table.shape[1]))
