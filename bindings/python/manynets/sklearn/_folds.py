"""A search's splits of the data, on which each setting of the transformers is fitted once."""

import contextlib
import copy
import time
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import _check_method_params

from ._jobs import Job
from ._mlp import Perceptron, chain, final_step
from ._tables import Array, Table, dense


class Recorder(BaseEstimator):  # type: ignore[misc]
    """Stands at a pipeline's end in the MLP's place, to learn what would arrive there."""

    def __init__(self, estimator: Perceptron) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.arrived_ = X, y, sample_weight
        return self

    def predict(self, X: Any) -> Any:
        return X

    def __sklearn_clone__(self) -> Self:
        return self  # since a TransformedTargetRegressor fits a clone

    def get_metadata_routing(self) -> Any:
        return self.estimator.get_metadata_routing()


def ending_in(estimator: Any, last: Any) -> Any:
    """The estimator with another last step, and the very same transformers."""
    other = copy.copy(estimator)
    if isinstance(estimator, Pipeline):
        name, inner = estimator.steps[-1]
        other.steps = [*estimator.steps[:-1], (name, ending_in(inner, last))]
    elif isinstance(estimator, TransformedTargetRegressor):
        for name in vars(estimator).keys() & {"regressor", "regressor_"}:
            setattr(other, name, ending_in(getattr(estimator, name), last))
    else:
        return last
    return other


class Part:
    """The training or test rows of a split."""

    def __init__(self, X: Any, y: Any, rows: Array, routed: Any) -> None:
        self.X, self.y = _safe_indexing(X, rows), _safe_indexing(y, rows)
        self.fit_params = _check_method_params(X, routed.estimator.fit, rows)
        self.score_params = _check_method_params(X, routed.scorer.score, rows)


class Fold:
    """One split, under one setting of the transformers."""

    def __init__(self, estimator: Any, training: Part, test: Part) -> None:
        self.training, self.test = training, test
        self.recorder = Recorder(final_step(estimator))
        self.front = ending_in(clone(estimator), self.recorder)
        # Otherwise the MLP's predictions are not in the units of y, and cannot be scored alone.
        self.keeps_targets = all(isinstance(one, Pipeline) for one in chain(estimator)[:-1])
        self.error: Exception | None = None
        self._tables: dict[Hashable, tuple[Table, dict[str, Any]]] = {}
        self._transformed: dict[Part, Any] = {}
        self._scored: dict[Hashable, Table | None] = {}
        began = time.perf_counter()
        try:
            # A transformer may work in place, and other settings need these rows too.
            X = copy.deepcopy(training.X) if self.front is not self.recorder else training.X
            self.front.fit(X, training.y, **training.fit_params)
        except Exception as error:
            self.error = error
        self.seconds = time.perf_counter() - began

    def job_for(self, mlp: Perceptron) -> Job:
        """Also gives `mlp` the attributes that reading the data would."""
        if self.error is not None:
            raise self.error
        key = mlp._dtype()
        if key not in self._tables:
            table = mlp._read(*self.recorder.arrived_, key, reset=True)
            self._tables[key] = table, {k: v for k, v in vars(mlp).items() if k.endswith("_")}
        table, attributes = self._tables[key]
        mlp.__dict__.update(attributes)
        return Job(mlp, table)

    def transformed(self, part: Part) -> Any:
        if part not in self._transformed:
            X = copy.deepcopy(part.X) if self.front is not self.recorder else part.X
            self._transformed[part] = self.front.predict(X)
        return self._transformed[part]

    def table_to_score(self, part: Part, mlp: Perceptron, dtype: str) -> Table | None:
        """The part as `Table.score` needs it, or None if it is odd in any way."""
        key = part, dtype
        if key not in self._scored:
            self._scored[key] = None
            weights = part.score_params.get("sample_weight")
            classes = getattr(mlp, "classes_", None)
            with contextlib.suppress(Exception):  # the scorer will meet it again, and report it
                table = mlp._read(self.transformed(part), part.y, weights, dtype, False, classes)
                if classes is None:
                    exact = dense(part.y, np.float64).reshape(table.targets.shape)
                    table = replace(table, targets=exact)
                if len(table.inputs) > 1 and (classes is None or len(classes) > 1):
                    self._scored[key] = table
        return self._scored[key]
