"""FleetRegressor and FleetClassifier, against tables whose truth is known."""

import datetime
import pickle
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pytest
from manynets.sklearn import FleetClassifier, FleetRegressor, _blending
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from scipy.stats import norm
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import GroupKFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import Array, python_blocks

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

QUICK: dict[str, Any] = {"n_settings": 1, "cv": 3, "random_state": 0, "n_jobs": 1}
X = np.random.default_rng(0).normal(size=(3000, 3))
NOISE = np.random.default_rng(1).normal(size=3000)
CHANCE = np.random.default_rng(2).uniform(size=3000)


def regressor(**changes: Any) -> FleetRegressor:
    return FleetRegressor(**QUICK | changes)


def classifier(**changes: Any) -> FleetClassifier:
    return FleetClassifier(**QUICK | changes)


def raw(rows: int) -> tuple[dict[str, list[Any]], Array]:
    """Columns of each kind. Each adds about as much to the target, and so does a gap."""
    random = np.random.default_rng(0)
    level, day = random.normal(size=rows), random.integers(0, 700, rows)
    flag, gap, late = random.uniform(size=(3, rows)) < 0.5
    colour, count = random.integers(0, 3, (2, rows))
    monday = datetime.datetime(2024, 1, 1)
    columns: dict[str, list[Any]] = {
        "stamp": (1.7e9 + level).tolist(),
        "gappy": [None if one else value for one, value in zip(gap, NOISE.tolist(), strict=False)],
        "colour": [["red", "NA", None][k] for k in colour],
        "flag": flag.tolist(),
        "count": count.tolist(),
        "day": [monday + datetime.timedelta(int(k)) for k in day],
        "wait": [datetime.timedelta(hours=int(k)) for k in late],
        "nothing": [None] * rows,
    }
    return columns, level + 2 * (1.0 * gap + (colour == 1) + flag + (day % 7 > 4) + late) + count


@parametrize_with_checks([regressor(cv=2), classifier(cv=2)])  # type: ignore[untyped-decorator]
def test_scikit_learn_s_checks(estimator: Any, check: Any) -> None:
    check(estimator)


def test_the_manual_s_programs() -> None:
    names: dict[str, Any] = {}
    exec("\n".join(python_blocks("docs/tables.md")), names)
    assert names["model"].score(names["new"], names["new_price"]) > 0.8
    assert list(names["judge"].classes_) == ["cheap", "dear"]


def test_every_kind_of_column_is_learnt_and_every_container_gives_the_same() -> None:
    columns, y = raw(400)
    frame = pd.DataFrame(columns)
    model = regressor().fit(frame[:300], y[:300])
    expected = model.predict(frame)
    assert r2_score(y[300:], expected[300:]) > 0.95  # any one column is 0.1

    typed = frame.astype({"colour": "category", "flag": "boolean", "count": "Int8"})
    typed["day"] = frame.day.dt.tz_localize("Asia/Tokyo")
    polars = pl.DataFrame(columns)
    typed_polars = polars.with_columns(
        pl.col("colour").cast(pl.Categorical),
        pl.col("day").dt.replace_time_zone("America/Lima"),
    )
    arrow = frame.convert_dtypes(dtype_backend="pyarrow")
    periods = frame.assign(day=frame.day.dt.to_period("D"), count=frame["count"].map(Decimal))
    dates = polars.with_columns(pl.col("day").dt.date())
    for other in (typed, arrow, periods, frame.astype(object), polars, typed_polars, dates):
        assert_array_equal(model.predict(other), expected)
    rows = list(zip(*columns.values(), strict=True))
    for other in (polars, rows, frame.to_numpy()):
        assert_array_equal(regressor().fit(other[:300], y[:300]).predict(other), expected)
    # One row may have only gaps in a column, which then has another type.
    for k in range(6):
        one = pd.DataFrame({name: values[k : k + 1] for name, values in columns.items()})
        assert_allclose(model.predict(one), expected[k], rtol=1e-12)
    assert np.isfinite(model.predict(pd.DataFrame(dict.fromkeys(columns, [None])))).all()


def test_unseen_categories_get_the_average_and_many_categories_their_own_effect() -> None:
    random = np.random.default_rng(0)
    shop, effect = random.integers(0, 150, 900), random.normal(size=150)
    kind = random.integers(0, 2, 900)
    frame = pd.DataFrame({"shop": pd.Categorical(shop), "kind": np.array(["a", "b"])[kind]})
    frame["id"] = [f"row {k}" for k in range(900)]
    model = regressor().fit(frame, effect[shop] + 4 * kind + 0.1 * NOISE[:900])
    # A gap has made floats of the shops' numbers.
    new = pd.DataFrame({"shop": [*range(150), np.nan, 999], "kind": "a", "id": "new"})
    predictions = model.predict(new)
    assert r2_score(effect, predictions[:150]) > 0.8
    assert np.abs(predictions[150:]).max() < 0.7
    assert model.predict(new.assign(kind="c")).mean() == pytest.approx(2, abs=0.7)


def test_numbers_that_were_read_as_text_keep_their_order() -> None:
    texts = np.where(CHANCE < 0.05, "?", X[:, 0].astype(str))[:400, None]
    model = regressor().fit(texts[:200], X[:200, 0])
    assert model.score(texts[200:], X[200:400, 0]) > 0.85


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_units_and_outliers_do_not_matter(scale: float) -> None:
    inputs, y = X[:400] * scale, (X[:400, 0] + X[:400, 1] ** 2) * scale
    inputs[:3, 0] = np.inf, -np.inf, 1e30 * scale
    mean, deviation = regressor().fit(inputs[:200], y[:200]).predict(inputs, return_std=True)
    assert r2_score(y[200:] / scale, mean[200:] / scale) > 0.85
    assert (deviation > 0).all() and np.median(deviation) < scale


def test_two_useful_columns_are_found_among_600() -> None:
    inputs = np.random.default_rng(3).normal(size=(400, 600))
    y = inputs[:, 0] + np.abs(inputs[:, 1])
    assert regressor(cv=2).fit(inputs[:300], y[:300]).score(inputs[300:], y[300:]) > 0.8


def test_all_settings_and_random_ones_blend_and_pickle() -> None:
    columns, y = raw(90)
    frame = pd.DataFrame(columns).assign(shop=[f"shop {k % 40}" for k in range(90)])
    count = FleetRegressor().n_settings + 2
    model = regressor(n_settings=count, cv=2).fit(frame, y)
    settings = pd.DataFrame(model.settings_)
    assert len(settings.drop(columns=["weight", "loss"]).drop_duplicates()) == count
    assert settings.weight.sum() == pytest.approx(1)
    assert np.sqrt(np.mean((model.oof_prediction_ - y) ** 2)) < settings.loss.median()
    copy = pickle.loads(pickle.dumps(model)).set_params(n_jobs=2)
    assert_array_equal(copy.predict_quantiles(frame), model.predict_quantiles(frame))


def test_error_bars_follow_the_noise() -> None:
    size = np.exp(0.6 * X[:, 1])
    y = X[:, 0] + size * NOISE
    model = regressor().fit(X[:1000], y[:1000])
    new, y, size = X[1000:], y[1000:], size[1000:]
    low, high = model.predict_quantiles(new, [0.05, 0.95]).T
    inside = (low <= y) & (y <= high)
    assert 0.87 < inside.mean() < 0.93
    assert inside[size > 1.5].mean() > 0.83 and inside[size < 0.7].mean() < 0.96
    assert np.median(np.abs(np.log(model.predict(new, return_std=True)[1] / size))) < 0.2
    assert_array_equal(model.predict_quantiles(new, 0.05), low)


def test_a_target_that_is_mostly_zero_gets_its_quantiles() -> None:
    random, levels = np.random.default_rng(0), np.array([0.25, 0.5, 0.75])
    X = random.normal(size=(4000, 2))
    y = np.maximum(2 * X[:, 0] - 1 + random.normal(size=len(X)), 0)
    true = np.maximum(2 * X[1500:, :1] - 1 + [-0.6745, 0, 0.6745], 0)
    found = (
        FleetRegressor(2, random_state=0)
        .fit(X[:1500], y[:1500])
        .predict_quantiles(X[1500:], levels)
    )
    misses = y[1500:, None] - np.array([found, true])
    ours, best = np.maximum(levels * misses, (levels - 1) * misses).mean(axis=1)
    assert (ours < 1.07 * best).all() and not found[X[1500:, 0] < -1].any()


def test_a_mistyped_target_is_left_out_and_dates_may_be_text() -> None:
    days = pd.date_range("2024-01-01", periods=400)
    X = pd.DataFrame({"day": days.astype(str)})
    y = 2.0 * (days.day_of_week > 4) + np.random.default_rng(0).normal(0, 0.2, len(days))
    with pytest.warns(UserWarning, match=r"y is \[1000000.0\] in the rows \[5\]"):
        model = FleetRegressor(2, random_state=0).fit(X[::2], np.where(X.index == 10, 1e6, y)[::2])
    means, deviations = model.predict(X[1::2], return_std=True)
    assert (means - y[1::2]).std() < 0.35 and np.median(deviations) < 0.4


def test_rare_categories_score_alike_out_of_fold_and_on_new_rows() -> None:
    random = np.random.default_rng(0)
    codes = random.integers(0, 900, 5000)
    y = random.normal(size=900)[codes] + random.normal(0, 0.3, len(codes))
    X = pd.DataFrame({"code": codes.astype(str)})
    model = FleetRegressor(1, random_state=0).fit(X[:1500], y[:1500])
    assert (model.predict(X[1500:]) - y[1500:]).std() < 1.04 * (
        model.oof_prediction_ - y[:1500]
    ).std()


def test_a_skewed_target_gets_its_mean_and_lopsided_quantiles() -> None:
    y = np.exp(X[:, 0] + 0.7 * NOISE)
    model = regressor(n_settings=2).fit(X[:1000], y[:1000])
    new, levels = X[1000:], np.array([0.1, 0.5, 0.9])
    assert model.predict(new).mean() == pytest.approx(y[1000:].mean(), rel=0.12)
    found = model.predict_quantiles(new, levels)
    truth = np.exp(new[:, :1] + 0.7 * norm.ppf(levels))
    assert found.min() >= 0
    assert_allclose(np.median(found / truth, axis=0), 1, atol=0.2)


def test_probabilities_are_near_the_true_ones() -> None:
    truth = softmax(1.5 * X, axis=1)
    y = np.array(["a", "b", "c"])[(CHANCE[:, None] > truth.cumsum(axis=1)[:, :2]).sum(axis=1)]
    model = classifier().fit(X[:1000], y[:1000])
    found = model.predict_proba(X[1000:])
    assert log_loss(y[1000:], found) < log_loss(y[1000:], truth[1000:]) + 0.03
    assert found.max(axis=1).mean() == pytest.approx(model.score(X[1000:], y[1000:]), abs=0.03)
    assert log_loss(y[:1000], model.oof_proba_) == pytest.approx(model.settings_[0]["loss"], 0.01)


def test_blends_and_temperatures_find_the_known_optimum() -> None:
    shares = np.full(3000, 1 / 3000)
    loss = _blending.squared_error(X.T * [[1], [2], [1000]], shares)  # weights go as 1 / variance
    assert_allclose(_blending.blend(loss, 3, 3000), [0.8, 0.2, 0], atol=0.03)
    assert _blending.blend(loss, 3, 2)[1] > 0.35
    truth = expit(2 * X[:, 0])
    y = truth > CHANCE
    chances = np.where(y, *np.array([[truth, 1 - truth], [1 - truth, truth]]))
    assert _blending.blend(_blending.log_loss(chances, shares), 2, 3000)[0] > 0.97
    timid = softmax(np.c_[0 * truth, X[:, 0]], axis=1)
    assert _blending.calibration(timid, y.astype(int), shares) == pytest.approx(2, abs=0.15)


def test_weights_count_in_full_even_on_a_few_rows() -> None:
    inputs, y = X[:1000, :1], CHANCE[:1000] < expit(X[:1000, 0] - 4)
    weights = np.where(y, 0.5 / y.mean(), 0.5 / (1 - y.mean()))
    for model in (
        classifier(class_weight="balanced").fit(inputs, y),
        classifier(class_weight={False: 1, True: 1 / y.mean()}).fit(inputs, y),
        classifier().fit(inputs, y, weights * 1e-30),
    ):
        share = np.average(model.predict_proba(inputs)[:, 1], weights=weights)
        assert share == pytest.approx(0.5, abs=0.07)
    assert classifier().fit(inputs, y).predict_proba(inputs)[:, 1].mean() < 0.05


def test_rows_of_weight_zero_leave_no_trace() -> None:
    weights, y = 1.0 * (np.arange(120) < 80), np.where(np.arange(120) < 80, X[:120, 0], 1e9)
    model = regressor().fit(X[:120], y, weights)
    assert_array_equal(model.predict(X), regressor().fit(X[:80], y[:80]).predict(X))
    assert_array_equal(np.isnan(model.oof_prediction_), weights == 0)


def test_groups_stay_out_of_their_own_predictions() -> None:
    groups = np.arange(300) % 60
    inputs, y = np.c_[groups.astype(str), X[:300, 0]], NOISE[groups] + 0.1 * X[:300, 1]
    assert r2_score(y, regressor().fit(inputs, y).oof_prediction_) > 0.6
    for model in (regressor(), regressor(cv=GroupKFold(3))):
        assert r2_score(y, model.fit(inputs, y, groups=groups).oof_prediction_) < 0.25


@pytest.mark.parametrize(
    "cv",
    [TimeSeriesSplit(2), ShuffleSplit(1, random_state=0), RepeatedKFold(n_splits=2, n_repeats=2)],
)
def test_any_splitter(cv: Any) -> None:
    y = X[:150, 0]
    found = regressor(cv=cv).fit(X[:150], y).oof_prediction_
    held = np.unique(np.hstack([test for _, test in cv.split(y)]))
    assert_array_equal(np.flatnonzero(~np.isnan(found)), held)
    assert r2_score(y[held], found[held]) > 0.8


def test_tiny_and_flat_tables() -> None:
    model = classifier(cv=5).fit([[0], [1], [2]], ["a", "b", "c"])
    assert_allclose(model.predict_proba([[1]]).sum(), 1)
    assert_allclose(regressor().fit(X[:20], np.full(20, 7)).predict_quantiles(X[:2]), 7)
    for flat in (np.ones((40, 1)), np.full((40, 1), np.nan)):
        chance = classifier().fit(flat, np.arange(40) < 10).predict_proba(flat[:1])
        assert_allclose(chance, [[0.75, 0.25]], atol=0.05)


def test_mistakes_are_named() -> None:
    frame, y = pd.DataFrame({"size": X[:20, 0]}), X[:20, 1]
    model = regressor().fit(frame, y)
    with pytest.raises(ValueError, match="'big' in row 1 of the column 'size', which held numbers"):
        model.predict(pd.DataFrame({"size": ["1.5", "big"]}))
    with pytest.raises(ValueError, match="quantiles is 95, but must be numbers above 0 and below"):
        model.predict_quantiles(frame, 95)
    with pytest.raises(ValueError, match="y has the inputs' row labels in another order"):
        model.fit(frame, pd.Series(y)[::-1])
    with pytest.raises(NotFittedError):
        model.predict(frame)
    with pytest.raises(ValueError, match="groups has only one value"):
        model.fit(frame, y, groups=np.ones(20))
    with pytest.raises(ValueError, match="validates on a row that it also trains on"):
        regressor(cv=[(range(15), range(10, 20))]).fit(frame, y)
    with pytest.raises(ValueError, match="cv is 1, but must be a whole number from 2"):
        regressor(cv=1).fit(frame, y)
    with pytest.raises(ValueError, match="class_weight is .*, but must hold numbers from 0"):
        classifier(class_weight={True: -1}).fit(frame, y > 0)
    with pytest.raises(ValueError, match="y has a gap in row 1"):
        classifier().fit(frame, ["a", None] * 10)
