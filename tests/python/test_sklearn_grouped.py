"""GroupedRegressor against an MLP that was fitted to each group alone."""

import pickle
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from manynets.sklearn import GroupedRegressor, MLPClassifier, MLPRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

_random = np.random.default_rng(0)
CODES = _random.choice(3, 150, p=[0.5, 0.3, 0.2])
GROUPS = np.array(["pear", "apple", "fig"])[CODES]
X = _random.normal(size=(150, 2)) + CODES[:, None]
Y = np.array([2, -2, 0.5])[CODES] * X[:, 0] + 0.1 * _random.normal(size=150)
FOLDS = KFold(3, shuffle=True, random_state=0)


def mlp(**given: Any) -> MLPRegressor:
    settings: dict[str, Any] = {"batch_size": 16, "learning_rate_init": 0.03, "max_iter": 40}
    return MLPRegressor(6, shuffle=False, random_state=0, **settings | given)


@pytest.mark.parametrize(
    "settings",
    [
        {"tol": 0.01, "n_iter_no_change": 2, "n_models": 2},
        {"early_stopping": True, "n_iter_no_change": 2, "alpha": 1},
    ],
    ids=str,
)
def test_each_group_gets_the_net_that_it_would_alone(settings: dict[str, Any]) -> None:
    y, weights = np.column_stack([Y, -Y]), np.linspace(0.5, 2, 150)
    grouped = GroupedRegressor(mlp(**settings), standardize=False)
    grouped.fit(X, y, GROUPS, sample_weight=weights)
    assert list(grouped.groups_) == ["apple", "fig", "pear"]
    assert len(set(grouped.n_iter_)) > 1
    together = grouped.predict(X, GROUPS)
    for k, group in enumerate(grouped.groups_):
        rows = group == GROUPS
        alone = mlp(**settings).fit(X[rows], y[rows], weights[rows])
        assert_allclose(together[rows], alone.predict(X[rows]), atol=1e-5)
        assert_array_equal(grouped.predict(X[rows], GROUPS[rows]), together[rows])
        assert (grouped.n_iter_[k], grouped.loss_[k]) == (alone.n_iter_, alone.loss_)


@pytest.mark.parametrize("early_stopping", [False, True])
def test_groups_of_any_scale_are_learnt(early_stopping: bool) -> None:
    scale = np.array([1e-3, 1, 1e5])[CODES]
    x, y = X * scale[:, None] + 50 * scale[:, None], Y * scale
    net = mlp(dtype="float64", early_stopping=early_stopping)
    together = GroupedRegressor(net).fit(x, y, GROUPS).predict(x, GROUPS)
    for rows in (code == CODES for code in range(3)):
        assert np.std(together[rows] - y[rows]) < 0.5 * np.std(y[rows])
        if not early_stopping:
            scaled = make_pipeline(StandardScaler(), clone(net))
            alone = TransformedTargetRegressor(scaled, transformer=StandardScaler())
            assert_allclose(together[rows], alone.fit(x[rows], y[rows]).predict(x[rows]), 1e-6)


def test_the_rules_for_an_unseen_group() -> None:
    asked = ["fig", "plum", "pear", "kiwi"]
    grouped = GroupedRegressor(mlp(), standardize=False).fit(X, Y, GROUPS)
    with pytest.raises(ValueError, match="'kiwi' has no net. It was not in the training data"):
        grouped.predict(X[:4], asked)
    with pytest.raises(ValueError, match="fit again"):
        grouped.set_params(fallback="pooled").predict(X[:4], asked)
    with_nan = grouped.set_params(fallback="nan").predict(X[:4], asked)
    assert list(np.isnan(with_nan)) == [False, True, False, True]
    pooled = grouped.set_params(fallback="pooled").fit(X, Y, GROUPS).predict(X[:4], asked)
    assert_array_equal(pooled[::2], with_nan[::2])
    assert_allclose(pooled[1::2], mlp().fit(X, Y).predict(X[1:4:2]), atol=1e-5)


def test_a_group_that_fails_has_no_net_and_harms_no_other() -> None:
    net = mlp(solver="sgd", activation="identity", learning_rate_init=1e-3, n_models=2)
    grouped = GroupedRegressor(net, standardize=False)
    sound = grouped.fit(X, Y, GROUPS).predict(X, GROUPS)
    x = np.where((GROUPS == "apple")[:, None], 1e4 * X, X)
    with pytest.warns(FitFailedWarning, match="2 of 3 groups have no net"):
        grouped.fit(x, Y, GROUPS, sample_weight=GROUPS != "fig")
    assert list(grouped.groups_) == ["pear"]
    assert "zero in every row" in grouped.failures_["fig"]
    with pytest.raises(ValueError, match="'apple' has no net. Training diverged"):
        grouped.predict(x, GROUPS)
    expected = np.where(GROUPS == "pear", sound, np.nan)
    assert_allclose(grouped.set_params(fallback="nan").predict(x, GROUPS), expected, atol=1e-5)
    with pytest.raises(ValueError, match="3 of 3 groups have no net"):
        grouped.fit(1e4 * X, Y, GROUPS)
    with pytest.raises(NotFittedError):
        grouped.predict(X, GROUPS)


def test_groups_of_any_type_and_from_a_column() -> None:
    expected = GroupedRegressor(mlp()).fit(X, Y, GROUPS).predict(X, GROUPS)
    days = np.datetime64("2020-01-01") + CODES
    for fitted, asked in (
        (CODES, CODES.astype(float).tolist()),
        (pd.Series(GROUPS, dtype="category"), pl.Series(GROUPS)),
        (days, days.astype("datetime64[ns]")),
        (pd.DataFrame({"fruit": GROUPS}), GROUPS),
        (pd.DataFrame({"a": CODES > 1, "b": CODES > 0}), pl.DataFrame([CODES > 1, CODES > 0])),
        (pd.DataFrame({"a": CODES + 2**60, "b": 0.5}), [(k + 2**60, 0.5) for k in CODES]),
        (pd.DataFrame({"a": days, "b": 1}), pl.DataFrame({"a": days, "b": 1})),
        (pd.MultiIndex.from_arrays([GROUPS, CODES]), list(zip(GROUPS, CODES, strict=True))),
    ):
        assert_array_equal(GroupedRegressor(mlp()).fit(X, Y, fitted).predict(X, asked), expected)
    columns = {"a": X[:, 0], "fruit": GROUPS, "b": X[:, 1]}
    for table, column in (
        (pd.DataFrame(columns), "fruit"),
        (pl.DataFrame(columns), "fruit"),
        (np.column_stack([X, CODES]), -1),
        ([[g, *row] for g, row in zip(GROUPS, X, strict=True)], 0),
    ):
        grouped = GroupedRegressor(mlp(), column=column).fit(table, Y)
        assert grouped.n_features_in_ == 3
        assert_array_equal(pickle.loads(pickle.dumps(grouped)).predict(table), expected)


@pytest.mark.parametrize("fallback", ["raise", "nan", "pooled"])
def test_labels_of_another_kind_do_not_fall_back(fallback: str) -> None:
    days = pd.to_datetime(CODES, unit="D")
    grouped = GroupedRegressor(mlp(max_iter=1), fallback=fallback)
    for fitted, asked in (
        (CODES, CODES.astype(str)),
        (days, days.date),
        (days, days.tz_localize("UTC")),
        (np.column_stack([CODES, CODES]), CODES),
    ):
        with pytest.raises(TypeError, match="but must be like"):
            grouped.fit(X, Y, fitted).predict(X, asked)


def test_an_unseen_label_of_the_same_kind_falls_back() -> None:
    grouped = GroupedRegressor(mlp(max_iter=1), fallback="nan")
    for labels in (pd.to_timedelta([*CODES, 9], "D"), pd.to_datetime([*CODES, 9], unit="D")):
        found = grouped.fit(X, Y, labels[:-1]).predict(X[:2], list(labels[-2:]))
        assert list(np.isnan(found)) == [False, True]


def test_the_fleet_has_the_groups_as_keys_if_they_can_be() -> None:
    grouped = GroupedRegressor(mlp()).fit(X, Y, GROUPS)
    expected, figs = grouped.predict(X, GROUPS), GROUPS == "fig"
    assert_allclose(grouped.fleet_.loc["fig"].predict(X[figs])[:, 0], expected[figs], atol=1e-5)
    pairs = GroupedRegressor(mlp(n_models=2, max_iter=1)).fit(X, Y, GROUPS).fleet_.keys
    assert pairs[:3] == (("apple", 0), ("apple", 1), ("fig", 0))
    bins = pd.cut(CODES, 3)
    assert_array_equal(grouped.fit(X, Y, bins).predict(X, bins), expected)


def test_groups_come_third_in_score_as_in_fit() -> None:
    assert GroupedRegressor(mlp()).fit(X, Y, GROUPS).score(X, Y, GROUPS) > 0.9


def test_a_column_that_is_a_name_and_a_position_is_refused() -> None:
    frame = pd.DataFrame(np.column_stack([X, CODES]))
    assert len(GroupedRegressor(mlp(), column=2).fit(frame, Y).groups_) == 3
    with pytest.raises(ValueError, match="one column's position and another's name"):
        GroupedRegressor(mlp(), column=2).fit(frame[[2, 0, 1]], Y)


def test_pipelines_and_searches() -> None:
    pipeline = make_pipeline(StandardScaler(), GroupedRegressor(mlp()))
    fitted = clone(pipeline).fit(X, Y, groupedregressor__groups=GROUPS)
    assert np.std(fitted.predict(X, groups=GROUPS) - Y) < 0.2
    with sklearn.config_context(enable_metadata_routing=True):
        assert cross_val_score(pipeline, X, Y, cv=FOLDS, params={"groups": GROUPS}).min() > 0.9
    search = GridSearchCV(
        GroupedRegressor(mlp(), column=2), {"estimator__max_iter": [1, 40]}, cv=FOLDS
    )
    assert search.fit(np.column_stack([X, CODES]), Y).best_score_ > 0.9
    assert search.best_params_ == {"estimator__max_iter": 40}


@pytest.mark.parametrize(
    ("settings", "groups", "message"),
    [
        ({}, None, "groups is None and column is None"),
        ({"column": 0}, CODES, "groups is given and column is 0"),
        ({"column": "fruit"}, None, "column is 'fruit', but must be"),
        ({"column": 2}, None, "column is 2, but must be"),
        ({}, CODES[1:], r"groups has the shape \(149,\)"),
        ({}, [np.nan, *CODES[1:]], "missing value"),
        ({}, [np.nan, *GROUPS[1:]], "groups holds a missing value, nan in row 0"),
        ({}, pd.Series([pd.NA, *GROUPS[1:]], dtype="string"), "missing value"),
        ({}, [("a", 1.0), ("a", np.nan)] * 75, "column 1 of groups .* nan in row 1"),
        ({}, [1, "1"] * 75, "mixes types, with 1 in row 0 and '1' in row 1"),
        ({"fallback": "mean"}, CODES, "fallback is 'mean'"),
        ({"estimator": MLPClassifier()}, CODES, "must be an MLPRegressor"),
        ({"estimator": MLPRegressor(warm_start=True)}, CODES, "warm_start is True"),
        ({"estimator": MLPRegressor(alpha=-1)}, CODES, "alpha is -1"),
    ],
)
def test_mistakes_are_named(settings: dict[str, Any], groups: Any, message: str) -> None:
    with pytest.raises((ValueError, TypeError), match=message):
        GroupedRegressor(**settings).fit(X, Y, groups)
