"""A search's fits: one for each candidate and split. What they have in common is done once."""

import copy
import time
import traceback
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection._validation import _score
from sklearn.pipeline import Pipeline

from ._folds import Fold, Part, ending_in
from ._jobs import Job
from ._mlp import MLPClassifier, MLPRegressor, Perceptron, final_step, forget
from ._tables import Array


class Trial:
    """One candidate on one split."""

    def __init__(self, search: Any, fold: Fold, mlp: Perceptron, error: Exception | None) -> None:
        self.search, self.fold, self.mlp = search, fold, copy.copy(mlp)
        self.job: Job | None = None
        self.error = error
        if error is None:
            try:
                self.job = fold.job_for(self.mlp)
            except Exception as caught:
                self.error = caught
        if self.error is not None and search.error_score == "raise":
            raise self.error

    def result(self, scorer: Any) -> dict[str, Any]:
        """What scikit-learn's `_fit_and_score` gives."""
        search, job = self.search, self.job
        parts = {"test_scores": self.fold.test}
        if search.return_train_score:
            parts["train_scores"] = self.fold.training
        row: dict[str, Any] = {"fit_error": None, "score_time": 0.0}
        row["fit_time"] = self.fold.seconds + (job.seconds if job else 0)
        error = job.error if job else self.error
        if error is not None:
            if search.error_score == "raise":
                raise error
            row["fit_error"] = "".join(traceback.format_exception_only(error))
            names = getattr(scorer, "_scorers", None)
            for key in parts:
                row[key] = dict.fromkeys(names, search.error_score) if names else search.error_score
            return row

        assert job is not None
        for key, part in parts.items():
            began = time.perf_counter()
            score = self._quick_score(job, part)
            row[key] = self._score(job, scorer, part) if score is None else score
            row["score_time"] = row["score_time"] or time.perf_counter() - began
        forget(self.mlp)
        return row

    def _quick_score(self, job: Job, part: Part) -> float | None:
        """The default score, without checking the same rows again for each candidate."""
        mlp, scoring, trainer = self.mlp, self.search.scoring, job.progress.trainer
        averages_outputs = type(mlp) is MLPRegressor or (
            type(mlp) is MLPClassifier and mlp.n_models == 1
        )
        default = "r2" if type(mlp) is MLPRegressor else "accuracy"
        if not (averages_outputs and _only_predicts(scoring) and scoring in (None, default)):
            return None
        if not self.fold.keeps_targets:
            return None
        if trainer is None or job.progress.standardized:  # `predict` would then take float64
            return None
        table = self.fold.table_to_score(part, mlp, trainer.fleet.dtype.name)
        if table is None:
            return None
        nets = (trainer.fleet[job.first + i] for i in range(mlp.n_models))
        outputs = np.array([net.predict(table.inputs) for net in nets], np.float64).mean(axis=0)
        return table.score(outputs) if np.isfinite(outputs).all() else None

    def _score(self, job: Job, scorer: Any, part: Part) -> Any:
        if not self.mlp.__sklearn_is_fitted__():
            # The trainer is the whole fleet's, so a scorer's `partial_fit` may not have it.
            self.mlp._adopt(replace(job, progress=replace(job.progress, trainer=None)))
        estimator, X = self.mlp, part.X
        if self.fold.front is not self.fold.recorder:
            alone = self.fold.keeps_targets and _only_predicts(self.search.scoring)
            try:
                X = self.fold.transformed(part) if alone else None
            except Exception:
                X = None  # the whole pipeline fails in the same way, which `_score` reports
            if X is None:
                estimator, X = ending_in(self.fold.front, self.mlp), copy.deepcopy(part.X)
        return _score(estimator, X, part.y, scorer, part.score_params, self.search.error_score)


def _only_predicts(scoring: Any) -> bool:
    """Whether the scorers cannot tell the pipeline from its last step on transformed rows."""
    if get_config()["enable_metadata_routing"]:
        return False
    if isinstance(scoring, dict | list | tuple):
        each = scoring.values() if isinstance(scoring, dict) else scoring
        return all(isinstance(one, str) for one in each)
    return scoring is None or isinstance(scoring, str)


def plan_trials(
    search: Any,
    candidates: list[dict[str, Any]],
    splits: list[tuple[Array, Array]],
    X: Any,
    y: Any,
    routed: Any,
) -> list[Trial]:
    """A trial for each candidate and, within that, each split."""
    parts = [[Part(X, y, np.asarray(rows), routed) for rows in split] for split in splits]
    fronts: dict[Hashable, tuple[Perceptron, list[Fold]]] = {}
    trials = []
    for candidate in candidates:
        own, others = _divide(search.estimator, candidate)
        key = tuple((name, id(value)) for name, value in others.items())  # values may not hash
        if key not in fronts:
            estimator = clone(search.estimator).set_params(**clone(others, safe=False))
            fronts[key] = final_step(estimator), [Fold(estimator, *pair) for pair in parts]
        template, folds = fronts[key]
        mlp = copy.copy(template).set_params(**own)
        mlp.random_state = copy.deepcopy(mlp.random_state)  # a generator, as `clone` copies it
        error = None
        try:
            mlp._check_parameters()
        except ValueError as caught:
            error = caught
        trials += [Trial(search, fold, mlp, error) for fold in folds]
    return trials


def _divide(estimator: Any, candidate: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The MLP's own parameters, and the others."""
    prefix = ""
    while isinstance(estimator, Pipeline | TransformedTargetRegressor):
        if isinstance(estimator, Pipeline):
            name, inner = candidate.get(prefix + "steps", estimator.steps)[-1]
        else:
            name, inner = "regressor", estimator.regressor
        estimator, prefix = candidate.get(prefix + name, inner), f"{prefix}{name}__"
    own = {k.removeprefix(prefix): v for k, v in candidate.items() if k.startswith(prefix)}
    return own, {k: v for k, v in candidate.items() if not k.startswith(prefix)}
