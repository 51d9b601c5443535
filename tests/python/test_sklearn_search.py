"""FleetSearchCV against GridSearchCV on the same estimators."""

import pickle
import re
from pathlib import Path
from typing import Any

import manynets as mn
import numpy as np
import pandas as pd
import pytest
import sklearn
from manynets.sklearn import FleetSearchCV, MLPClassifier, MLPRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neural_network
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning, NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, _classes = load_iris(return_X_y=True)
LABELS = np.array(["c", "a", "b"])[_classes]
Y = X[:, 0] * X[:, 3] / 10 + np.random.default_rng(0).normal(0, 0.1, 150)
WEIGHTS = np.random.default_rng(1).uniform(0, 3, 150)
GROUPS = np.arange(150) % 7
SMALL: dict[str, Any] = {
    "hidden_layer_sizes": 6,
    "batch_size": 16,
    "learning_rate_init": 0.02,
    "max_iter": 6,
    "shuffle": False,
    "random_state": 0,
}
RATES = {"learning_rate_init": [1e-3, 0.02]}


def both(estimator: Any, grid: Any, data: Any, fit: Any = None, **options: Any) -> Any:
    """Runs both searches, checks that they agree in all but their times, and gives ours."""
    options = {"cv": 3, "return_train_score": True} | options
    ours = FleetSearchCV(estimator, grid, **options).fit(*data, **fit or {})
    theirs = GridSearchCV(estimator, grid, **options).fit(*data, **fit or {})
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key, expected in theirs.cv_results_.items():
        if key.startswith("param"):
            assert repr(ours.cv_results_[key]) == repr(expected)
        elif key.endswith("_time"):
            assert ours.cv_results_[key].shape == expected.shape
        else:
            assert_allclose(ours.cv_results_[key], expected, 1e-9, 1e-12, err_msg=key)
    fitted = [{k for k in vars(s) if k.endswith("_") and k[0] != "_"} for s in (ours, theirs)]
    assert fitted[0] == fitted[1]
    for name in fitted[0] & {"best_index_", "best_params_", "n_splits_", "multimetric_"}:
        assert getattr(ours, name) == getattr(theirs, name)
    if "best_score_" in fitted[0]:
        assert ours.best_score_ == pytest.approx(theirs.best_score_, nan_ok=True)
    if ours.refit:
        assert_array_equal(ours.predict(data[0]), theirs.predict(data[0]))
    return ours


@pytest.fixture
def fleets(monkeypatch: pytest.MonkeyPatch) -> list[int]:
    """The number of nets in each call of the library's `fit` that trains."""
    sizes, fit = [], mn.Trainer._fit

    def counted(self: mn.Trainer, *args: Any, **options: Any) -> mn.Report:
        if options["epochs"] > 0:
            sizes.append(len(self.fleet))
        return fit(self, *args, **options)

    monkeypatch.setattr(mn.Trainer, "_fit", counted)
    return sizes


@parametrize_with_checks(  # type: ignore[untyped-decorator]
    [
        FleetSearchCV(
            mlp(12, learning_rate_init=0.03, max_iter=40, random_state=0),
            {"alpha": [1e-4, 1]},
            cv=2,
            error_score="raise",
        )
        for mlp in (MLPRegressor, MLPClassifier)
    ]
)
def test_scikit_learn_s_checks(estimator: Any, check: Any) -> None:
    check(estimator)


def test_the_manual_s_program() -> None:
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    (program,) = (block for block in blocks if "FleetSearchCV(" in block)
    names: dict[str, Any] = {}
    exec(program, names)
    assert names["search"].best_score_ > 0.9


def test_a_list_of_grids_over_every_kind_of_parameter() -> None:
    grid: list[dict[str, Any]] = [
        {"hidden_layer_sizes": [(4,), [5, 3]], "alpha": [0, 3], "max_iter": [2, 7]},
        {"activation": ["tanh"], "batch_size": [8, "auto"], "dtype": ["float32", "float64"]},
        {"solver": ["sgd"], "learning_rate": ["constant", "adaptive", "invscaling"], "tol": [0.1]},
        {"n_models": [1, 3], "random_state": [0, 1], "beta_1": [0.5]},
        {"max_iter": [40], "tol": [0.003, 0.03], "n_iter_no_change": [1, 3]},
        {"early_stopping": [True], "validation_fraction": [0.2, 0.4], "n_iter_no_change": [1, 9]},
    ]
    search = both(MLPClassifier(**SMALL), grid, (X, LABELS), scoring="neg_log_loss")
    assert len(set(search.cv_results_["mean_test_score"])) > 20
    assert (search.cv_results_["mean_fit_time"] > 0).all()
    assert list(search.classes_) == ["a", "b", "c"]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("task", ["one", "several", "constant", "binary", "classes", "labels"])
def test_the_default_scores(task: str, weighted: bool) -> None:
    y = {
        "one": Y,
        "several": np.column_stack([Y, X[:, 1], np.ones(150)]),
        "constant": np.full(150, 0.1),
        "binary": LABELS == "a",
        "classes": LABELS,
        "labels": (X.mean(axis=0) < X).astype(int),
    }[task]
    mlp = MLPRegressor if task in ("one", "several", "constant") else MLPClassifier
    both(
        mlp(**SMALL),
        RATES | {"n_models": [1, 2]},
        (X, y),
        {"sample_weight": WEIGHTS} if weighted else {},
    )


def test_with_shuffling_the_scores_are_close() -> None:
    mlp = make_pipeline(
        StandardScaler(), MLPRegressor(**SMALL).set_params(shuffle=True, max_iter=40)
    )
    grid = {"mlpregressor__learning_rate_init": [1e-4, 0.01], "mlpregressor__alpha": [0, 3]}
    cv = KFold(3, shuffle=True, random_state=0)
    ours, theirs = (search(mlp, grid, cv=cv).fit(X, Y) for search in (FleetSearchCV, GridSearchCV))
    scores = ours.cv_results_["mean_test_score"]
    assert_allclose(scores, theirs.cv_results_["mean_test_score"], atol=0.04)
    assert np.ptp(scores) > 0.5


def test_all_settings_and_folds_of_a_shape_train_in_one_fit(fleets: list[int]) -> None:
    grid = {"hidden_layer_sizes": [3, 4], "alpha": [0, 1, 2]} | RATES
    with pytest.warns(ConvergenceWarning) as caught:
        FleetSearchCV(MLPRegressor(**SMALL), grid, cv=4, refit=False).fit(X, Y)
    assert fleets == [24, 24]
    assert [str(warning.message)[:16] for warning in caught] == ["In 48 of 48 fits"]


@pytest.mark.parametrize(
    "cv",
    [GroupKFold(3), TimeSeriesSplit(3), [([0, 3, 60, 61, 61], [1, 149]), (GROUPS < 3, GROUPS > 4)]],
    ids=["groups", "folds without some classes", "a list"],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_any_cv(cv: Any) -> None:
    both(MLPClassifier(**SMALL), RATES, (X, LABELS), {"groups": GROUPS}, cv=cv)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_one_test_row_has_no_r2() -> None:
    search = both(MLPRegressor(**SMALL), RATES, (X[:4], Y[:4]), cv=4)
    assert np.isnan(search.best_score_)


def _two_scores(estimator: Any, X: Any, y: Any) -> dict[str, float]:
    return {"epochs": estimator[-1].n_iter_, "r2": estimator.score(X, y)}


@pytest.mark.parametrize(
    ("scoring", "refit"),
    [
        (["r2", "neg_mean_absolute_error"], "r2"),
        ({"error": make_scorer(mean_absolute_error), "fit": "r2"}, False),
        (_two_scores, "r2"),
        ("neg_max_error", lambda results: 0),
        (None, False),
    ],
)
def test_scorers_and_refit(scoring: Any, refit: Any) -> None:
    pipeline = Pipeline([("scale", StandardScaler()), ("net", MLPRegressor(**SMALL))])
    search = both(pipeline, {"net__max_iter": [2, 5]}, (X, Y), scoring=scoring, refit=refit)
    if refit == "r2":
        assert search.score(X, Y) == search.best_estimator_.score(X, Y)


def test_a_pipeline_s_steps_and_their_parameters() -> None:
    pipeline = Pipeline(
        [("scale", StandardScaler(copy=False)), ("reduce", PCA()), ("net", MLPClassifier(**SMALL))]
    )
    grid: list[dict[str, Any]] = [
        {"reduce__n_components": [1, 3], "net__alpha": [0, 2], "scale__with_std": [True, False]},
        {"reduce": ["passthrough", SelectKBest(k=2)], "scale": ["passthrough"]},
        {"net": [MLPClassifier(**SMALL).set_params(activation="tanh")], "net__max_iter": [1, 3]},
    ]
    fit = {"net__sample_weight": WEIGHTS, "scale__sample_weight": WEIGHTS}
    both(pipeline, grid, (X.tolist(), LABELS), fit, scoring="neg_log_loss")
    assert not hasattr(pipeline["reduce"], "components_")


def test_transformers_see_only_their_fold_and_only_once() -> None:
    seen = []

    class Spy(StandardScaler):  # type: ignore[misc]
        def fit(self, X: Any, y: Any = None) -> Any:
            seen.append(len(X))
            return super().fit(X)

    pipeline = make_pipeline(Spy(), MLPRegressor(**SMALL))
    FleetSearchCV(pipeline, {"mlpregressor__alpha": [0, 1, 2]}, cv=3).fit(X, Y)
    assert seen == [100, 100, 100, 150]


def test_frames_nesting_and_pickles() -> None:
    frame = pd.DataFrame({"size": X[:, 0], "kind": LABELS}, index=np.arange(150)[::-1])
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), remainder=StandardScaler())
    pipeline = make_pipeline(columns, MLPRegressor(**SMALL))
    cv = KFold(3, shuffle=True, random_state=0)
    search = both(pipeline, {"mlpregressor__alpha": [0, 1]}, (frame, pd.Series(Y)), cv=cv)
    assert list(search.feature_names_in_) == ["size", "kind"]
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(frame), search.predict(frame))
    assert cross_val_score(clone(search), frame, Y, cv=cv).min() > 0.7


def test_pipelines_within_pipelines(fleets: list[int]) -> None:
    inner = Pipeline([("reduce", PCA(2)), ("net", MLPRegressor(**SMALL))])
    outer = Pipeline([("scale", StandardScaler()), ("inner", inner)])
    grid: list[dict[str, Any]] = [
        {"inner__reduce__n_components": [3], "inner__net__alpha": [0, 3]},
        {"inner": [MLPRegressor(**SMALL)], "inner__alpha": [0, 3]},
    ]
    both(outer, grid, (X, Y))
    assert fleets[:2] == [6, 6]


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_transformed_targets_are_scored_in_their_own_units(scoring: Any, fleets: list[int]) -> None:
    def logged(regressor: Any) -> Any:
        return TransformedTargetRegressor(regressor, func=np.log, inverse_func=np.exp)

    mlp, data = MLPRegressor(**SMALL), (X, np.exp(Y))
    weighted = {"sample_weight": WEIGHTS}
    both(logged(mlp), {"regressor__alpha": [0, 3]}, data, weighted, scoring=scoring)
    assert fleets[0] == 6
    nested = Pipeline([("scale", StandardScaler()), ("log", logged(make_pipeline(PCA(2), mlp)))])
    grid = {"log__regressor__pca__whiten": [False, True], "log__regressor__mlpregressor__tol": [0]}
    both(nested, grid, data, scoring=scoring)


def test_metadata_routing() -> None:
    with sklearn.config_context(enable_metadata_routing=True):
        mlp = MLPRegressor(**SMALL).set_fit_request(sample_weight="trust")
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        scorer = make_scorer(mean_absolute_error).set_score_request(sample_weight="cost")
        fit = {"groups": GROUPS, "trust": WEIGHTS, "cost": WEIGHTS[::-1]}
        for estimator, name in (
            (mlp, "alpha"),
            (make_pipeline(scaler, mlp), "mlpregressor__alpha"),
        ):
            both(estimator, {name: [0, 1]}, (X, Y), fit, cv=GroupKFold(2), scoring=scorer)


@pytest.mark.parametrize("scoring", ["r2", ["r2", "neg_max_error"], _two_scores])
@pytest.mark.filterwarnings("ignore:One or more of the")
def test_a_fit_that_fails_gets_the_error_score_and_harms_no_other(scoring: Any) -> None:
    mlp = MLPRegressor(**SMALL).set_params(solver="sgd", activation="identity", n_models=2)
    pipeline = Pipeline([("reduce", PCA(2)), ("net", mlp)])
    grid: list[dict[str, Any]] = [
        {"net__learning_rate_init": [100.0, 1e-3, -1]},
        {"reduce__n_components": [9]},
        {"net__early_stopping": [True], "net__validation_fraction": [0.001]},
    ]
    for error_score in (np.nan, -999):
        with pytest.warns(FitFailedWarning, match="12 fits failed") as caught:
            search = both(
                pipeline, grid, (X, Y), scoring=scoring, refit="r2", error_score=error_score
            )
        assert any("diverged" in str(warning.message) for warning in caught)
        assert search.best_params_ == {"net__learning_rate_init": 1e-3}
    with pytest.raises(ValueError, match="All the 3 fits failed"):
        search.set_params(param_grid={"net__learning_rate_init": [100.0]}).fit(X, Y)
    with pytest.raises(ValueError, match="^Training diverged"):
        search.set_params(error_score="raise").fit(X, Y)
    with pytest.raises(NotFittedError):
        search.predict(X)


@pytest.mark.filterwarnings("ignore:One or more of the")
def test_test_rows_that_cannot_be_scored() -> None:
    holed = X.copy()
    holed[-1, 0] = np.nan
    mlp = MLPRegressor(**SMALL)
    options = {"cv": TimeSeriesSplit(2), "refit": False}
    for estimator in (mlp, make_pipeline(PCA(), mlp), make_pipeline(FunctionTransformer(), mlp)):
        with pytest.warns(UserWarning, match="Scoring failed"):
            search = both(estimator, {}, (holed, Y), **options)
        assert np.isnan(search.cv_results_["split1_test_score"]).all()
        assert np.isfinite(search.cv_results_["split0_test_score"]).all()


def test_verbose_prints_each_fit(capsys: pytest.CaptureFixture[str]) -> None:
    FleetSearchCV(MLPRegressor(**SMALL), RATES, cv=2, verbose=2, n_jobs=-1).fit(X, Y)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "Fitting 2 folds for each of 2 candidates, totalling 4 fits"
    assert lines[4].startswith("[CV 2/2] {'learning_rate_init': 0.02}")


def test_what_it_cannot_do_is_refused() -> None:
    class OwnFit(MLPRegressor):
        def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
            return super().fit(X, np.log(y))

    for estimator in (neural_network.MLPRegressor(), OwnFit()):
        with pytest.raises(TypeError, match="must be an MLPRegressor or MLPClassifier of manynets"):
            FleetSearchCV(make_pipeline(PCA(), estimator), {}).fit(X, Y)
    with pytest.raises(ValueError, match="Invalid parameter 'rate'"):
        FleetSearchCV(MLPRegressor(), {"rate": [1]}).fit(X, Y)
    with pytest.raises(ValueError, match="pre_dispatch is 4"):
        FleetSearchCV(MLPRegressor(), {}, pre_dispatch=4).fit(X, Y)
    with pytest.raises(ValueError, match="0 splits"):
        FleetSearchCV(MLPRegressor(), {}, cv=[]).fit(X, Y)
    with pytest.raises(TypeError, match="unexpected keyword argument 'weight'"):
        FleetSearchCV(MLPRegressor(), {}, error_score="raise").fit(X, Y, weight=WEIGHTS)
    with pytest.raises(TypeError, match="no callbacks"):
        FleetSearchCV(MLPRegressor(), {}).set_callbacks(print)
