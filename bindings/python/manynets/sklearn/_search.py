"""A grid search that trains its settings and folds as fleets."""

import time
from typing import Any, NoReturn, Self

from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.model_selection._validation import (
    _insert_error_scores,
    _warn_or_raise_about_fit_failures,
)
from sklearn.utils import indexable
from sklearn.utils.validation import _check_method_params

from ._jobs import warn_about_convergence
from ._mlp import forget
from ._parameters import JOBS, require
from ._training import train
from ._trials import plan_trials


class FleetSearchCV(GridSearchCV):  # type: ignore[misc]
    """`GridSearchCV` for manynets' MLPs, which trains all settings and folds of one shape at once.

    `estimator` is an `MLPRegressor`, an `MLPClassifier`, or a `Pipeline` or a
    `TransformedTargetRegressor` that ends in one, nested to any depth. Its transformers are fitted
    once for each fold and each of their own settings. The arguments, attributes and methods are
    `GridSearchCV`'s, with these differences:

    - `n_jobs` counts the threads that train the folds, and None leaves that to the estimator.
    - `pre_dispatch` must stay at its default, and there are no callbacks.
    - Each fit's time is its share, by epochs, of its fleet's.
    - Each fit shuffles in an order of its own, though it starts from the weights that it would
      have alone. Only with `shuffle=False` are the scores exactly `GridSearchCV`'s.
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Runs the search. `params` are `GridSearchCV`'s, such as `groups` or `sample_weight`."""
        forget(self)
        self._check_search(y)
        scorer, metric = self._get_scorers()
        X, y = indexable(X, y)
        routed = self._get_routed_params_for_fit(_check_method_params(X, params=params))
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(cv.split(X, y, **routed.splitter.split))
        candidates = list(ParameterGrid(self.param_grid))
        if not splits or not candidates:
            raise ValueError(
                f"there are {len(splits)} splits and {len(candidates)} candidates, "
                "but a search needs at least one of each"
            )
        if self.verbose:
            print(
                f"Fitting {len(splits)} folds for each of {len(candidates)} candidates, "
                f"totalling {len(splits) * len(candidates)} fits"
            )

        trials = plan_trials(self, candidates, splits, X, y, routed)
        jobs = [trial.job for trial in trials if trial.job]
        train(jobs, self.n_jobs)
        rows = [trial.result(scorer) for trial in trials]
        _warn_or_raise_about_fit_failures(rows, self.error_score)
        warn_about_convergence(jobs, "fits")
        if callable(self.scoring):
            _insert_error_scores(rows, self.error_score)
        if self.verbose > 1:
            for i, row in enumerate(rows):
                candidate, split = divmod(i, len(splits))
                print(
                    f"[CV {split + 1}/{len(splits)}] {candidates[candidate]}: {row['test_scores']}"
                )

        results = self._format_results(candidates, len(splits), rows)
        several = isinstance(rows[0]["test_scores"], dict)
        if several and callable(self.scoring):
            self._check_refit_for_multimetric(rows[0]["test_scores"])
            metric = self.refit
        if self.refit or not several:
            self._choose(results, metric, X, y, routed.estimator.fit)
        self.cv_results_ = results
        self.multimetric_ = several
        self.n_splits_ = len(splits)
        self.scorer_ = getattr(scorer, "_scorers", scorer)
        return self

    def set_callbacks(self, *callbacks: Any) -> NoReturn:
        """Refuses, since the fits do not run one by one."""
        raise TypeError("FleetSearchCV takes no callbacks, since its fits do not run one by one")

    def _check_search(self, y: Any) -> None:
        self._validate_params()
        require("n_jobs", self.n_jobs, JOBS)
        if self.pre_dispatch != "2*n_jobs":
            raise ValueError(
                f"pre_dispatch is {self.pre_dispatch!r}, but must stay '2*n_jobs': "
                "FleetSearchCV holds all folds at once"
            )
        if y is None:
            raise ValueError("FleetSearchCV requires y to be passed, but the target y is None")

    def _choose(self, results: dict[str, Any], metric: str, X: Any, y: Any, params: Any) -> None:
        index = self._select_best_index(self.refit, metric, results)
        if self.refit:
            best = clone(self.estimator).set_params(**clone(results["params"][index], safe=False))
            start = time.perf_counter()
            self.best_estimator_ = best.fit(X, y, **params)
            self.refit_time_ = time.perf_counter() - start
            if hasattr(best, "feature_names_in_"):
                self.feature_names_in_ = best.feature_names_in_
        self.best_index_ = index
        self.best_params_ = results["params"][index]
        if not callable(self.refit):
            self.best_score_ = results[f"mean_test_{metric}"][index]
