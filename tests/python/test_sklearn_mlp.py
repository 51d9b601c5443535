"""The MLPs against scikit-learn's own, and as scikit-learn estimators."""

import pickle
import subprocess
import sys
from typing import Any

import numpy as np
import pandas as pd
import pytest
from manynets.sklearn import MLPClassifier, MLPRegressor
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import neural_network
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import command, output_of

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.filterwarnings("error::manynets.FitWarning"),
]

_random = np.random.default_rng(0)
X = _random.normal(size=(90, 4))
_signals = X @ _random.normal(size=(4, 3)) + 0.5 * _random.normal(size=(90, 3))
WEIGHTS = _random.uniform(0, 4, 90)
TARGETS = {
    "regression": _signals[:, 0],
    "multi-output": _signals,
    "binary": np.where(_signals[:, 0] > 0.5, "yes", "no"),
    "multiclass": np.array(["b", "c", "a"])[_signals.argmax(axis=1)],
    "multilabel": (_signals > 0).astype(int),
}
Y = TARGETS["regression"]


def twins(task: str, **given: Any) -> tuple[Any, Any]:
    """Ours and scikit-learn's, set so that they should take the same steps."""
    ours = MLPRegressor if task in ("regression", "multi-output") else MLPClassifier
    settings: dict[str, Any] = {
        "hidden_layer_sizes": (6, 5),
        "alpha": 0,
        "batch_size": 16,
        "learning_rate_init": 0.02,
        "max_iter": 8,
        "shuffle": False,
        "random_state": 3,
        "nesterovs_momentum": False,
        "epsilon": 1e-14,  # scikit-learn adds it before the bias correction
    } | given
    return ours(**settings, dtype="float64"), getattr(neural_network, ours.__name__)(**settings)


def assert_same_fit(ours: Any, theirs: Any, weighted: bool = False) -> None:
    """Our loss weighs each batch by its weights, and scikit-learn's by its rows."""
    for name in ("n_iter_", "t_", "n_layers_", "n_outputs_", "out_activation_", "n_features_in_"):
        assert getattr(ours, name) == getattr(theirs, name), name
    for name in (
        "loss_curve_",
        "loss_",
        "best_loss_",
        "validation_scores_",
        "best_validation_score_",
    ):
        if getattr(theirs, name) is None:
            assert getattr(ours, name) is None
        elif not (weighted and "loss" in name):
            assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-6, err_msg=name)
    for a, b in zip(
        ours.coefs_ + ours.intercepts_, theirs.coefs_ + theirs.intercepts_, strict=True
    ):
        assert_allclose(a, b, atol=1e-6, strict=True)
    if isinstance(ours, MLPClassifier):
        assert_array_equal(ours.classes_, theirs.classes_)
        assert_array_equal(ours.predict(X), theirs.predict(X))
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6, strict=True)
        assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-4)
    else:
        assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-6, strict=True)


def expected_failures(mlp: Any) -> dict[str, str]:
    reason = "it compares to a relative 1e-7, which is below float32's rounding"
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(names, reason) if mlp.dtype != "float64" else {}


@parametrize_with_checks(  # type: ignore[untyped-decorator]
    [
        MLPRegressor(max_iter=100),
        MLPClassifier(max_iter=100),
        MLPRegressor(12, max_iter=40, learning_rate_init=0.03, n_models=2, dtype="float64"),
        MLPClassifier(12, max_iter=40, learning_rate_init=0.03, n_models=2, dtype="float64"),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_s_checks(estimator: Any, check: Any) -> None:
    check(estimator)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("task", TARGETS)
def test_it_takes_scikit_learn_s_steps(task: str, solver: str, weights: Any) -> None:
    ours, theirs = (mlp.fit(X, TARGETS[task], weights) for mlp in twins(task, solver=solver))
    assert_same_fit(ours, theirs, weights is not None)


@pytest.mark.parametrize(
    "settings",
    [
        {"activation": "identity"},
        {"activation": "logistic"},
        {"activation": "tanh", "beta_1": 0.5, "beta_2": 0.9},
        {"hidden_layer_sizes": ()},
        {"hidden_layer_sizes": 3, "batch_size": "auto"},
        {"hidden_layer_sizes": np.array([3, 2]), "batch_size": 1, "max_iter": 2},
        {"solver": "sgd", "learning_rate": "invscaling", "power_t": 0.2, "momentum": 0},
        {"epsilon": 0.1, "beta_2": 0},
    ],
    ids=str,
)
def test_parameters_mean_the_same(settings: dict[str, Any]) -> None:
    assert_same_fit(*(mlp.fit(X, _signals) for mlp in twins("multi-output", **settings)))


@pytest.mark.parametrize(
    "settings",
    [
        {"tol": 0.02, "n_iter_no_change": 3},
        {"early_stopping": True, "validation_fraction": 0.3, "n_iter_no_change": 4, "tol": 0.01},
        {"solver": "sgd", "learning_rate": "adaptive", "momentum": 0, "tol": 0.01},
    ],
    ids=["training loss", "early stopping", "adaptive"],
)
@pytest.mark.parametrize("task", TARGETS)
@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
def test_it_stops_where_scikit_learn_does(task: str, settings: dict[str, Any]) -> None:
    ours, theirs = twins(task, max_iter=400, **settings)
    weights = WEIGHTS if ours.early_stopping else None
    y = TARGETS[task]
    assert_same_fit(ours.fit(X, y, weights), theirs.fit(X, y, weights), ours.early_stopping)
    assert 4 < ours.n_iter_ < 400


@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("task", ["regression", "multi-output", "multilabel"])
def test_alpha_has_scikit_learn_s_scale(task: str, solver: str) -> None:
    data, weights = (X, TARGETS[task]), WEIGHTS  # whose intercepts are far from 0, and free
    settings = {"hidden_layer_sizes": (), "solver": solver, "batch_size": "auto", "max_iter": 400}
    ours, theirs = twins(task, alpha=100, n_iter_no_change=np.inf, **settings)
    assert_allclose(ours.fit(*data, weights).coefs_, theirs.fit(*data, weights).coefs_, atol=2e-3)
    assert_allclose(ours.intercepts_, theirs.intercepts_, atol=2e-3)
    free = clone(ours).set_params(alpha=0).fit(*data, weights)
    assert np.abs(free.coefs_[0] - ours.coefs_[0]).max() > 0.1


@pytest.mark.parametrize("batch_size", [20, 88])
def test_alpha_is_divided_by_each_batch_s_size(batch_size: int) -> None:
    data = np.hstack([X, -X]).reshape(180, 4), np.column_stack([Y, -Y]).ravel()
    settings = {"solver": "sgd", "learning_rate_init": 1e-3, "momentum": 0, "max_iter": 100}
    settings["n_iter_no_change"] = np.inf
    ours, theirs = twins(
        "regression", hidden_layer_sizes=(), alpha=10, batch_size=batch_size, **settings
    )
    assert_allclose(ours.fit(*data).coefs_, theirs.fit(*data).coefs_, atol=5e-3)


@pytest.mark.parametrize("task", TARGETS)
def test_partial_fit_and_warm_start_go_on_as_scikit_learn_s_do(task: str) -> None:
    y = TARGETS[task]
    ours, theirs = twins(task)
    classes = [0, 1, 2] if task == "multilabel" else np.unique(y)
    extra = {"classes": classes} if isinstance(ours, MLPClassifier) else {}
    for rows in (slice(0, 2), slice(2, 50), slice(50, 90)):
        ours = pickle.loads(pickle.dumps(ours.partial_fit(X[rows], y[rows], **extra)))
        assert_same_fit(ours, theirs.partial_fit(X[rows], y[rows], **extra))
    assert_same_fit(*(mlp.set_params(warm_start=True).fit(X, y) for mlp in (ours, theirs)))
    assert_same_fit(*(mlp.partial_fit(X, y) for mlp in (ours, theirs)))
    assert len(ours.loss_curve_) == 3 + 8 + 1


def test_going_on_refuses_another_shape_and_keeps_the_fit() -> None:
    mlp = MLPClassifier(4, max_iter=2, warm_start=True).fit(X, TARGETS["multiclass"])
    before = mlp.predict_proba(X)
    with pytest.raises(ValueError, match=r"classes \['no' 'yes'\], but they must be among"):
        mlp.partial_fit(X, TARGETS["binary"])
    with pytest.raises(ValueError, match=r"classes \['a'\], but they must be \['a' 'b' 'c'\]"):
        mlp.fit(X, ["a"] * 90)
    with pytest.raises(ValueError, match="activation is 'tanh', but must stay 'relu'"):
        mlp.set_params(activation="tanh").fit(X, TARGETS["multiclass"])
    assert_array_equal(mlp.predict_proba(X), before)
    with pytest.raises(ValueError, match="classes is None"):
        MLPClassifier().partial_fit(X, TARGETS["binary"])
    with pytest.raises(ValueError, match="early_stopping is True"):
        MLPRegressor(early_stopping=True).partial_fit(X, Y)


def test_random_state_decides_the_shuffles_and_threads_do_not() -> None:
    mlp = MLPRegressor(8, batch_size=16, max_iter=3, random_state=0, n_models=3)
    first = mlp.fit(X, Y).predict(X)
    stream = np.random.RandomState(0)
    # `verbose` trains an epoch at a time.
    for same in ({"n_jobs": 1}, {"n_jobs": 3}, {"random_state": stream}, {"verbose": True}):
        assert_array_equal(clone(mlp).set_params(**same).fit(X, Y).predict(X), first)
    for other in ({"shuffle": False}, {"random_state": 1}, {"random_state": None}):
        assert not np.allclose(clone(mlp).set_params(**other).fit(X, Y).predict(X), first)


def test_an_ensemble_averages_nets_that_each_stop_by_themselves() -> None:
    settings = {"tol": 0.01, "n_iter_no_change": 2, "max_iter": 100}
    ensemble = twins("regression", **settings)[0].set_params(n_models=4).fit(X, Y)
    stream = np.random.RandomState(3)  # each fit takes its first weights from it in turn
    alone = [twins("regression", random_state=stream, **settings)[1].fit(X, Y) for _ in range(4)]
    assert len({mlp.n_iter_ for mlp in alone}) > 1
    assert ensemble.n_iter_ == max(mlp.n_iter_ for mlp in alone)
    assert ensemble.loss_ == pytest.approx(np.mean([mlp.loss_ for mlp in alone]))
    assert_allclose(ensemble.coefs_[1], [mlp.coefs_[1] for mlp in alone], atol=1e-6)
    each = [mlp.predict(X) for mlp in alone]
    mean, spread = ensemble.predict(X, return_std=True)
    assert_allclose([mean, spread], [np.mean(each, 0), np.std(each, 0, ddof=1)], atol=1e-6)
    before = ensemble.coefs_[0]
    assert (ensemble.partial_fit(X, Y).coefs_[0] != before).any(axis=(1, 2)).all()
    with pytest.raises(ValueError, match="n_models is 1"):
        MLPRegressor(2, max_iter=1).fit(X, Y).predict(X, return_std=True)


def test_predictions_follow_weights_that_were_replaced() -> None:
    ours, theirs = twins("regression")
    ours.set_params(max_iter=1).fit(X, Y)
    ours.coefs_, ours.intercepts_ = theirs.fit(X, Y).coefs_, theirs.intercepts_
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-12)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("n_models", [1, 3])
def test_a_net_that_diverges_predicts_nothing(method: str, n_models: int) -> None:
    mlp = MLPRegressor(8, "identity", solver="sgd", batch_size=4, max_iter=2, n_models=n_models)
    mlp.fit(X, Y).set_params(learning_rate_init=50.0)
    with pytest.raises(ValueError, match="diverged.*learning_rate_init, which is 50.0"):
        getattr(mlp, method)(X, Y)
    with pytest.raises(NotFittedError):
        mlp.predict(X)


def test_a_loss_that_runs_away_but_stays_finite_warns() -> None:
    mlp = MLPRegressor((), solver="sgd", learning_rate_init=3, momentum=0, random_state=0)
    with pytest.warns(ConvergenceWarning, match="The loss rose from"):
        mlp.fit(X, Y)
    assert mlp.n_iter_ < mlp.max_iter


def test_outputs_that_overflow_give_no_class() -> None:
    mlp = MLPClassifier(8, "identity", max_iter=1).fit(X, TARGETS["multiclass"])
    mlp.coefs_[0] *= 100
    with pytest.raises(ValueError, match="overflow float32"):
        mlp.predict(np.full((1, 4), 3e38))


def test_it_warns_at_max_iter_and_prints_when_verbose(capsys: pytest.CaptureFixture[str]) -> None:
    printed = []
    for mlp in twins("binary", verbose=True, early_stopping=True, max_iter=3):
        with pytest.warns(ConvergenceWarning, match=r"Maximum iterations \(3\)") as caught:
            mlp.fit(X, TARGETS["binary"])
        printed.append(capsys.readouterr().out)
        assert isinstance(mlp, MLPClassifier) == (caught[0].filename == __file__)
    assert printed[0] == printed[1] != ""


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("hidden_layer_sizes", (4, 0)),
        ("hidden_layer_sizes", (2.5,)),
        ("hidden_layer_sizes", "4"),
        ("activation", "gelu"),
        ("solver", "lbfgs"),
        ("alpha", -1),
        ("alpha", float("nan")),
        ("batch_size", 0),
        ("learning_rate", 0.01),
        ("learning_rate_init", 0),
        ("learning_rate_init", 1e300),
        ("max_iter", 1.5),
        ("momentum", 1),
        ("nesterovs_momentum", True),
        ("n_iter_no_change", 0),
        ("n_models", 0),
        ("standardize", True),
        ("dtype", "float16"),
        ("n_jobs", 0),
        ("random_state", -1),
        ("shuffle", "no"),
    ],
)
def test_a_bad_parameter_is_named(name: str, value: Any) -> None:
    with pytest.raises(ValueError, match="but must be") as caught:
        MLPRegressor(solver="sgd").set_params(**{name: value}).fit(X, Y)
    assert str(caught.value).startswith(f"{name} is {value!r}")


def test_weights_of_any_scale() -> None:
    mlp = MLPRegressor(4, alpha=0, batch_size=4, max_iter=3, random_state=0)
    weights = WEIGHTS * (np.arange(90) > 60)  # so some batches weigh nothing
    expected = mlp.fit(X, Y, weights).predict(X)
    for scale in (1e-60, 1e60):
        assert_allclose(mlp.fit(X, Y, weights * scale).predict(X), expected, atol=1e-5)


def test_bad_data_is_refused() -> None:
    mlp = MLPRegressor(2, max_iter=1)
    with pytest.raises(ValueError, match="y holds NaN"):
        mlp.fit(X, np.array([None, *Y[1:]]))
    with pytest.raises(ValueError, match="too large for float32"):
        clone(mlp).set_params(dtype="float32").fit(X, Y * 1e60)
    with pytest.raises(ValueError, match="sample_weight holds -1.0"):
        mlp.fit(X, Y, -np.ones(90))
    with pytest.raises(ValueError, match="gives 1 of 10 samples"):
        MLPRegressor(early_stopping=True).fit(X[:10], Y[:10])
    with pytest.raises(ValueError, match="only 0 and 1"):
        MLPClassifier().fit(X, TARGETS["multilabel"] + 1)


def test_frames_sparse_matrices_and_pipelines() -> None:
    frame, y = pd.DataFrame(X, columns=list("abcd")), pd.Series(TARGETS["multiclass"])
    mlp = MLPClassifier(8, learning_rate_init=0.05, max_iter=40, random_state=0)
    expected = mlp.fit(X, y).predict_proba(X)
    assert (expected.dtype.name, mlp.coefs_[0].dtype.name) == ("float64", "float32")
    assert_array_equal(mlp.fit(sparse.csc_array(X), y).predict_proba(sparse.coo_array(X)), expected)
    assert_array_equal(mlp.fit(frame, y.astype("category")).predict_proba(frame), expected)
    assert list(mlp.feature_names_in_) == list("abcd")
    with pytest.raises(ValueError, match="feature names"):
        mlp.predict(frame[list("dcba")])
    pipeline = clone(make_pipeline(StandardScaler(), mlp)).fit(1000 * frame + 5, y)
    assert pickle.loads(pickle.dumps(pipeline)).score(1000 * frame + 5, y) > 0.8


def test_importing_manynets_does_not_import_scikit_learn() -> None:
    code = "import sys, manynets; from manynets import *; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_only_the_search_needs_private_names_of_scikit_learn() -> None:
    program = """
        import sklearn.compose, sklearn.pipeline, sklearn.utils
        import sklearn.model_selection._validation as private
        del private._score, private._insert_error_scores, private._warn_or_raise_about_fit_failures
        del sklearn.utils.validation._check_method_params
        from manynets.sklearn import GroupedRegressor, MLPRegressor
        X, y = np.arange(20.0)[:, None], np.arange(20.0)
        print(MLPRegressor(max_iter=2).fit(X, y).predict(X).shape)
        print(GroupedRegressor(MLPRegressor(max_iter=2)).fit(X, y, groups=y % 2).fleet_ is not None)
        try:
            from manynets.sklearn import FleetSearchCV
        except ImportError as error:
            print(error)
    """
    assert output_of(command(program)).startswith("(20,)\nTrue\nFleetSearchCV does not work")


def test_dates_are_no_targets_of_a_regression() -> None:
    with pytest.raises(TypeError, match=r"y has the type datetime64\[D\], but must hold numbers"):
        MLPRegressor().fit([[1], [2]], np.array([1, 2], "M8[D]"))
