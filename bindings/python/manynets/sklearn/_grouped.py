"""A net for each group of rows."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import r2_score
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted, validate_data

import manynets as mn

from .._groups import group as grouped
from .._groups import require_like
from ._jobs import Job, warn_about_convergence
from ._mlp import MLPRegressor, final_step, finite_outputs, forget
from ._parameters import FLAG, one_of, require
from ._tables import Array, Table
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
        values, members = _members(labels, len(table.inputs))
        table = table.narrowed(members) if auto else table
        for group, rows in zip(values.tolist(), members, strict=True):
            try:
                jobs[group] = Job(mlp, table.rows(rows))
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

        self._pooled_ = self._pool(mlp, table) if self.fallback == "pooled" else None
        self._reader_ = mlp
        self.groups_ = values[[group not in failures for group in values.tolist()]]
        self.failures_ = failures
        self.n_iter_ = np.array([job.epochs for job in sound])
        self.fleet_ = _nets_of(sound)
        self.loss_ = self._losses(sound)
        return self

    def predict(self, X: Any, groups: Any = None) -> Array:
        """Each row's prediction by its own group's net."""
        check_is_fitted(self)
        require("fallback", self.fallback, _FALLBACK)
        features, labels = self._divide(X, groups, reset=False)
        inputs, nets = self._reader_._checked(features, self.fleet_.dtype), self._reader_.n_models
        positions = {group: k for k, group in enumerate(self.groups_.tolist())}
        values, members = _members(labels, len(inputs))
        known: dict[int, Array] = {}
        others = []
        for group, rows in zip(values.tolist(), members, strict=True):
            if group in positions:
                known[positions[group]] = rows
            else:
                self._check_fallback(group)
                others.append(rows)

        predictions = np.full((len(inputs), self.fleet_.net.outputs), np.nan)
        if known:
            fleet = self.fleet_.select(k * nets + i for k in known for i in range(nets))
            self._fill(predictions, fleet, inputs, list(known.values()))
        if others and self.fallback == "pooled":
            self._fill(predictions, self._pooled_, inputs, [np.concatenate(others)])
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
        tables = [job.table for job in jobs]
        each = self._outputs(self.fleet_, [table.inputs for table in tables])
        losses = [list(map(Table.loss, tables, outputs)) for outputs in each]
        return np.asarray(np.mean(losses, axis=0))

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

    def _pool(self, mlp: MLPRegressor, table: Table) -> mn.Fleet:
        job = Job(mlp, table)
        self._train([job])
        if job.error:
            raise ValueError(f"The pooled net failed. {job.error}")
        warn_about_convergence([job], "pooled nets", depth=2)
        return _nets_of([job])

    def _check_fallback(self, group: Any) -> None:
        require_like("groups", group, self.groups_[:1].tolist()[0])
        if self.fallback == "pooled" and self._pooled_ is None:
            raise ValueError("fallback is 'pooled', but was not at the last fit: fit again")
        if self.fallback == "raise":
            why = self.failures_.get(group, "It was not in the training data.")
            raise ValueError(
                f"The group {group!r} has no net. {why} Set fallback to 'nan' or 'pooled' to go on."
            )

    def _fill(self, predictions: Array, fleet: Any, inputs: Array, members: list[Array]) -> None:
        each = self._outputs(fleet, [inputs[rows] for rows in members])
        outputs = np.array([np.concatenate(one) for one in each])
        predictions[np.concatenate(members)] = finite_outputs(outputs).mean(axis=0)

    def _outputs(self, fleet: mn.Fleet, inputs: list[Array]) -> list[list[Array]]:
        """For each net of an ensemble, its outputs for each group."""
        nets = len(fleet) // len(inputs)
        tables = [table for table in inputs for _ in range(nets)]
        data = mn.Dataset(tables, dtype=fleet.dtype, borrow=True)
        outputs = fleet.predict(data, threads=threads_for(self._reader_.n_jobs))
        return [outputs[i::nets] for i in range(nets)]


_FALLBACK = one_of("raise", "nan", "pooled")


def _nets_of(jobs: list[Job]) -> mn.Fleet:
    trainer, nets = jobs[0].progress.trainer, jobs[0].settings.n_models
    assert trainer is not None
    return trainer.fleet.select(job.first + i for job in jobs for i in range(nets))


def _members(groups: Any, rows: int) -> tuple[Array, list[Array]]:
    """The distinct groups, sorted, and the rows of each. Several columns give tuples."""
    # NumPy would turn a list of both 1 and "1", or of text and NaN, into text.
    kinds = set(map(type, groups)) if isinstance(groups, list | tuple) else set()
    labels = np.asarray(groups, object if len(kinds) > 1 or kinds & {list, tuple} else None)
    if labels.ndim not in (1, 2) or len(labels) != rows or labels.size == 0:
        raise ValueError(f"groups has the shape {labels.shape}, but must have {rows} rows")
    parts = [labels]
    if labels.ndim == 2:
        source = groups if hasattr(groups, "columns") else labels  # so that each keeps its type
        parts = [np.asarray(_safe_indexing(source, i, axis=1)) for i in range(labels.shape[1])]
    found = grouped("groups", parts)
    plain = len(parts) == 1 and parts[0].dtype.kind not in "mM"
    return np.fromiter(found.labels, parts[0].dtype if plain else object), found.members()
