"""Poisson and Tweedie, against scikit-learn's deviances and its generalised linear models."""

from typing import Any

import manynets as mn
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance

LOSSES = [(mn.Poisson(), 1), (mn.Tweedie(), 1.5), (mn.Tweedie(1.1), 1.1)]


def counts(mean: float) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 2))
    return x, random.poisson(mean * np.exp(x @ [0.5, -0.25])).astype(float)


@pytest.mark.parametrize(("loss", "power"), LOSSES)
def test_it_is_half_the_deviance_less_a_constant(loss: Any, power: float) -> None:
    x, y = counts(1)
    fleet = mn.Fleet("2, dense 1", 3, dtype="float64")
    losses = mn.Trainer(fleet, loss).evaluate(mn.Dataset.shared(3, x, y, dtype="float64"))
    deviances = [mean_tweedie_deviance(y, np.exp(z), power=power) for z in fleet.predict(x)]
    assert_allclose(np.diff(losses), np.diff(deviances) / 2, 1e-9)


@pytest.mark.parametrize("mean", [0.05, 2, 5000])
@pytest.mark.parametrize(("loss", "power"), LOSSES)
def test_one_layer_finds_the_glm_at_any_level(loss: Any, power: float, mean: float) -> None:
    x, y = counts(mean)
    fleet, data = mn.Fleet("2, dense 1", 1), mn.Dataset([x], [y])
    trainer = mn.Trainer(fleet, loss, mn.Adam(0.03))
    for _ in range(2):  # the second call meets a model that has its scale
        trainer.fit(data, epochs=300, batch_size=400)
    glm = TweedieRegressor(power=power, link="log", alpha=0, tol=1e-8).fit(x, y)
    assert_allclose(np.exp(fleet[0].predict(x)[:, 0]), glm.predict(x), 0.01)


@pytest.mark.parametrize("mean", [0.05, 5000])
@pytest.mark.parametrize("net", ["2, dense 4 tanh, dense 2", "2, net (dense 1), net (dense 1)"])
def test_a_net_starts_from_the_mean(net: str, mean: float) -> None:
    x, y = counts(mean)
    y = np.column_stack([y, 3 * y])
    fleet = mn.Fleet(net, 3)
    mn.Trainer(fleet, mn.Poisson()).fit(mn.Dataset.shared(3, x, y), epochs=0)
    assert_allclose(np.exp(fleet.predict(x)) / y.mean(0), 1, 1e-5)


@pytest.mark.parametrize("loss", [mn.Poisson(), mn.Tweedie()])
def test_short_tables_end_at_their_level(loss: Any) -> None:
    x, y = (part[:30] for part in counts(8))
    fleet = mn.Fleet("2, dense 8 tanh, dense 1", 40)
    mn.Trainer(fleet, loss).fit(mn.Dataset.shared(40, x, y), epochs=50)
    assert_allclose(np.exp(fleet.predict(x)).mean(1), y.mean(), 0.1)


def test_a_last_layer_that_is_frozen_or_set_by_hand_keeps_its_weights() -> None:
    x, y = counts(8)
    for frozen in [1], []:
        fleet = mn.Fleet("2, dense 4 tanh, dense 1", 1)
        fleet.parameters[0, -1] += not frozen
        before = fleet.parameters.copy()
        mn.Trainer(fleet, mn.Poisson(), frozen=frozen).fit(mn.Dataset([x], [y]), epochs=0)
        assert fleet[0].standardized and (fleet.parameters == before).all()


def test_what_a_count_cannot_be_is_refused() -> None:
    x, y = counts(1)
    trainer, data = (
        mn.Trainer(mn.Fleet("2, dense 1", 2), mn.Tweedie()),
        mn.Dataset([x, x], [y, y - 1]),
    )
    with pytest.warns(mn.FitWarning, match="has -1 in target column 0, .* at least 0"):
        assert trainer.fit(data).status.tolist() == ["finished", "bad data"]
    with pytest.raises(ValueError, match="takes labels or counts"):
        trainer.fit(data, standardize="inputs_and_targets")
    for power in 1, 2:
        with pytest.raises(ValueError, match=f"power is {power}, but must be above 1 and below 2"):
            mn.Trainer(trainer.fleet, mn.Tweedie(power))
