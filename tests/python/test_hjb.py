"""Traced control problems, against closed forms, Riccati's equation and upwind differences."""

import os
import pickle
import runpy
import signal
import threading
from pathlib import Path
from typing import Any

import manynets as mn
import numpy as np
import pytest
from scipy.linalg import solve_continuous_are
from scipy.sparse import bmat, diags, identity
from scipy.sparse.linalg import spsolve
from support import ROOT, Array, same

MODELS = runpy.run_path(os.fspath(ROOT / "examples/python/hjb_models.py"))
WEALTH = np.geomspace(0.4, 2.5, 9)


def solved(model: mn.Hjb, **options: Any) -> mn.Solution:
    (found,) = mn.solve(model, **options)
    assert found.status == mn.Status.Converged, found.reason
    return found


def near(found: Any, expected: Any, share: float) -> None:
    np.testing.assert_allclose(found, np.broadcast_to(expected, np.shape(found)), share)


def upwind(assets: Array, incomes: list[Array], switch: float = 0) -> list[tuple[Array, Array]]:
    """V and consumption in each regime, for the utility -1 / c and rho = 0.05."""
    income, gaps = np.array(incomes), np.diff(assets)
    v = -1 / (income.mean(axis=0) + 0.05 * assets) / 0.05 + 0 * income
    for step in np.geomspace(0.3, 1e4, 60):
        wish = np.maximum(np.diff(v) / gaps, 1e-9) ** -0.5
        up = np.pad(np.maximum(income[:, :-1] - wish, 0), [(0, 0), (0, 1)])
        down = np.pad(np.maximum(wish - income[:, 1:], 0), [(0, 0), (1, 0)]) * (up == 0)
        c, blocks = income - up + down, []
        for k, (rises, falls) in enumerate(zip(up[:, :-1] / gaps, down[:, 1:] / gaps, strict=True)):
            leaves = np.pad(rises, (0, 1)) + np.pad(falls, (1, 0)) + switch + 0.05 + 1 / step
            own = diags([-falls, leaves, -rises], [-1, 0, 1])
            blocks.append(
                [own if j == k else -switch * identity(len(assets)) for j in range(len(v))]
            )
        v = spsolve(bmat(blocks, "csc"), (v / step - 1 / c).ravel()).reshape(v.shape)
    return list(zip(v, c, strict=True))


@pytest.mark.parametrize("name", ["growth", "skiba", "aiyagari"])
def test_savers_agree_with_upwind_differences(name: str) -> None:
    k = 0.1 + 12 * np.linspace(0, 1, 3000) ** 2
    state, constant, points, switch = "k", 2.0, np.linspace(0.5, 5.4, 30), 0.0
    incomes = [k**0.3 - 0.05 * k]
    if name == "skiba":
        constant, points = 4, points[points < 3.5]
        incomes = [np.maximum(0.4 * k**0.3, 0.6 * np.maximum(k - 4, 0) ** 0.3) - 0.05 * k]
    elif name == "aiyagari":
        k = 40 * np.linspace(0, 1, 3000) ** 2
        state, constant, points, switch = "assets", 0.02, 15 * np.linspace(0, 1, 30) ** 3, 0.11
        incomes = [0.5 + 0.02 * k, 1.5 + 0.02 * k]
    found = solved(MODELS[name]([constant]))
    for regime, (value, c) in enumerate(upwind(k, incomes, switch)):
        where: dict[str, Any] = {"regime": regime, state: points}
        own = found.at(**where)
        near(own["value"], np.interp(points, k, value), 3e-3)
        near(own["c"], np.interp(points, k, c), 1e-2)


def test_the_life_cycle_has_its_closed_form() -> None:
    found, time = solved(MODELS["life_cycle"](2, 10, 20)), np.linspace(0, 10, 4)[:, None]
    nu = (0.05 + 0.02 + 0.01) / 2
    share = nu / (1 + (nu * 20**0.5 - 1) * np.exp(-nu * (10 - time)))
    near(found.policy(w=WEALTH, time=time)["c"], share * WEALTH, 1e-2)
    near(found.policy(w=WEALTH, time=time)["risky"], 0.5, 1e-2)
    near(found.value(w=WEALTH, time=time), -1 / (share**2 * WEALTH), 3e-3)


def test_epstein_zin_utility_has_its_closed_form() -> None:
    policy = solved(MODELS["epstein_zin"](10, 0.7)).policy(w=WEALTH)
    near(policy["c"] / WEALTH, 0.7 * 0.05 + 0.3 * 0.022, 1e-2)
    near(policy["risky"], 0.1, 1e-2)


def test_the_put_is_exercised_at_its_known_price() -> None:
    b, price = 2 * 0.06 / 0.25**2, np.linspace(0.15, 4, 400)
    edge, found = b / (1 + b), solved(MODELS["put"](0.06, 0.25)).at(price=price)
    value = np.where(price < edge, 1 - price, (1 - edge) * (price / edge) ** -b)
    np.testing.assert_allclose(found["value"], value, atol=1e-3)
    assert same(found["stops"][abs(price - edge) > 0.01], price[abs(price - edge) > 0.01] < edge)


def test_the_regulator_agrees_with_riccatis_equation() -> None:
    random, one = np.random.default_rng(0), np.eye(3)
    motion, x = random.normal(0, 0.4, (3, 3)), random.uniform(-1, 1, (2, 7, 3))
    found = solved(MODELS["regulator"]([motion]))
    cost = solve_continuous_are(motion - 0.05 * one, one, one, one)
    near(found.value(x=x), -((x @ cost * x).sum(-1) + 0.9 * cost.trace()) / 2, 1e-4)
    np.testing.assert_allclose(found.policy(x=x)["push"], -x @ cost, atol=1e-4)
    assert list(found.at(x=x).to_frame())[:4] == ["x[0]", "x[1]", "x[2]", "push[0]"]


def test_jumps_and_a_shared_shock_pass_through_logarithms() -> None:
    """The price of the dividend a b, where both follow one shock, and b may fall by a fifth."""
    found = solved(
        mn.Hjb(
            states={"a": mn.LogRange(0.5, 2), "b": mn.LogRange(0.5, 2)},
            discount=0.1,
            reward=lambda x, a, p: x.a * x.b,
            drift=lambda x, a, p: {"a": 0.01 * x.a, "b": 0},
            volatility=lambda x, a, p: {
                "a": {"w": 0.1 * x.a},
                "b": {"w": 0.2 * x.b, "z": 0.05 * x.b},
            },
            jump_rate=0.1,
            jump=lambda x, a, p: {"b": 0.8 * x.b},
            guess=lambda x, p: x.a * x.b / 0.1,
        )
    )
    near(
        found.value(a=[0.6, 1.5], b=1.2),
        np.array([0.6, 1.5]) * 1.2 / (0.1 - 0.01 - 0.02 + 0.02),
        3e-3,
    )


def test_barriers_reflect_and_paths_settle_between_them() -> None:
    found = solved(
        mn.Hjb(
            states={"cash": mn.LogRange(1, 3)},
            discount=0.5,
            drift={"cash": 0},
            volatility={"cash": 1},
            lowest={"cash": 1},
            highest={"cash": 3},
            reflects=["cash"],
            barrier_slope=lambda x, p: {"cash": np.where(x.cash < 2, 0, 1)},
        )
    )
    cash = np.linspace(1, 3, 9)
    near(found.value(cash=cash), np.cosh(cash - 1) / np.sinh(2), 3e-3)
    draws = found.stationary(400)
    assert draws.settled and abs(draws["cash"].mean() - 2) < 0.1 and draws["cash"].min() >= 1


def test_a_net_of_ones_own_takes_adam_and_drawn_points() -> None:
    model = mn.Hjb(
        states={"x": mn.Range(-2, 2, size=2)},
        discount=0.5,
        reward=lambda s, a, p: 2 + np.sum(s.x) / 4,
        drift=lambda s, a, p: {"x": -s.x},
        volatility={"x": {"w": [[0.3, 0], [0.2, 0.1]]}},
        guess=4,
        points=mn.Drawn(64, lambda random, p: random.normal(size=2)),
    )
    fleet = mn.Fleet("2, dense 8 silu, dense 1", 1)
    before = fleet.parameters.copy()
    options = {"adam_steps": 60, "iterations": 0, "learning_rate": 0.01, "tolerance": 0.02}
    found = solved(model, fleet=fleet, starts=[[-1, -1], [1, 1]], residual_tolerance=0.1, **options)
    near(found.value(x=[1, 0.5]), 4 + 1.5 / 4 / 1.5, 0.02)
    assert same(fleet.parameters, before)


def test_a_solution_is_simulated_shown_saved_and_opened(tmp_path: Path) -> None:
    both = mn.solve(MODELS["growth"]([0.5, 2]))
    paths = both[1].simulate([0, 300], k=[1, 9], paths=2)
    near(paths["k"], [[1, 1, 9, 9], [3 ** (1 / 0.7)] * 4], 1e-3)
    assert list(paths.to_frame("polars").columns) == ["time", "path", "k", "c", "value", "residual"]
    both.save(tmp_path / "growth.safetensors")
    for copy in (mn.Solved.load(tmp_path / "growth.safetensors"), pickle.loads(pickle.dumps(both))):
        assert copy.to_frame().equals(both.to_frame()) and copy[1].constants == {"gamma": 2}
        assert same(copy[1].value(k=[1, 2]), both[1].value(k=[1, 2]))
    panels = both.plot()
    assert [(one.get_title(), len(one.lines)) for one in panels] == [("value", 2), ("c", 2)]
    assert "2 converged" in repr(both) and ">0.5</td>" in both._repr_html_()
    with pytest.raises(ValueError, match="k is 20, but the model was solved and checked only from"):
        both[0].value(k=20)
    assert both[0].value(k=9.7, extrapolate=True) > both[0].value(k=9.6)
    with pytest.raises(TypeError, match="no state 'kk'"):
        both[0].value(kk=1)
    with pytest.raises(ValueError, match="only a part"):
        mn.Solved(both.fleet[1:])


def test_the_first_file_of_formulas_opens() -> None:
    (found,) = mn.Solved.load(ROOT / "tests/python/released/formulas_1.safetensors")
    near(found.policy(w=WEALTH)["c"] / WEALTH, 0.7 * 0.05 + 0.3 * 0.022, 1e-3)


def growth(**changes: Any) -> mn.Hjb:
    formulas: dict[str, Any] = {
        "states": {"k": mn.Range(1, 10)},
        "constants": {"gamma": [2]},
        "discount": 0.05,
        "policy": lambda x, v, p: {"c": v.d("k") ** (-1 / p.gamma)},
        "reward": lambda x, a, p: -1 / a.c,
        "drift": lambda x, a, p: {"k": x.k**0.3 - 0.05 * x.k - a.c},
        "guess": lambda x, p: -20 / x.k**0.3,
    }
    return mn.Hjb(**formulas | changes)


def test_a_failure_is_told_and_ctrl_c_stops_a_solve() -> None:
    with pytest.warns(mn.FitWarning, match="1 of 1 models failed.*guess"):
        (found,) = mn.solve(growth(guess=lambda x, p: -x.k))
    assert found.status == "diverged" and np.isnan(found.value(k=2))
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        mn.solve(growth(constants={"gamma": [2] * 3000}))


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"reward": lambda x, a, p: a.cc}, "no control 'cc': did you mean 'c'"),
        ({"reward": lambda x, a, p: p.gama}, "did you mean 'gamma'"),
        ({"policy": lambda x, v, p: {"c": v.d("capital")}}, "no state 'capital': there are: k"),
        ({"policy": lambda x, v, p: v.d("k")}, r"line \d+\) must give a dict by control"),
        ({"drift": {"K": 0}}, "in drift, there is no state 'K'"),
        ({"drift": {}}, "gives nothing for the state 'k'"),
        ({"drift": {"k": [1, 2]}}, r"shape \(2,\) for 'k', but must give one number"),
        ({"guess": lambda x, a, p: 1}, r"must take the arguments \(x, p\)"),
        ({"volatilty": 1}, "did you mean 'volatility'"),
        ({"finite_horizon": 1}, "also needs terminal_value"),
        ({"constants": {"gamma": [1, 2], "r": [1, 2, 3]}}, "one for each model"),
        ({"constants": {"gamma": [np.nan]}}, "the constant gamma .* finite"),
        ({"states": {"k": mn.LogRange(0, 1)}}, "low above 0"),
    ],
)
def test_a_mistake_in_a_model_names_the_fix(changes: dict[str, Any], advice: str) -> None:
    with pytest.raises((AttributeError, TypeError, ValueError), match=advice):
        growth(**changes)
