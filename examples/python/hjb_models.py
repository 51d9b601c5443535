"""Solves one of several control problems: python hjb_models.py NAME.

Each function states a model for the constants that it is given, and has some of its own.
"""

import argparse
from collections.abc import Callable
from typing import Any

import manynets as mn
import numpy as np


def utility(c: Any, gamma: Any) -> Any:
    return c ** (1 - gamma) / (1 - gamma)


def growth(gamma: Any = (0.3, 0.5, 1.5, 2, 3, 5, 7, 10)) -> mn.Hjb:
    """A household consumes c, and its capital follows dk = (k^0.3 - 0.05 k - c) dt."""
    return mn.Hjb(
        states={"k": mn.LogRange(0.48, 9.6)},
        constants={"gamma": gamma},
        discount=0.05,
        policy=lambda x, v, p: {"c": v.d("k") ** (-1 / p.gamma)},
        reward=lambda x, a, p: utility(a.c, p.gamma),
        drift=lambda x, a, p: {"k": x.k**0.3 - 0.05 * x.k - a.c},
        guess=lambda x, p: utility(x.k**0.3, p.gamma) / 0.05,
    )


def skiba(kappa: Any = (1.5, 1.8, 3.7, 4)) -> mn.Hjb:
    """The same with a better technology, which needs a capital of kappa to start."""

    def output(k: Any, p: Any) -> Any:
        return np.maximum(0.4 * k**0.3, 0.6 * np.maximum(k - p.kappa, 1e-9) ** 0.3)

    return mn.Hjb(
        states={"k": mn.Range(0.2, 5.5)},
        constants={"kappa": kappa},
        discount=0.05,
        policy=lambda x, v, p: {"c": v.d("k") ** -0.5},
        reward=lambda x, a, p: utility(a.c, 2),
        drift=lambda x, a, p: {"k": output(x.k, p) - 0.05 * x.k - a.c},
        guess=lambda x, p: utility(0.4 * x.k**0.3, 2) / 0.05,
    )


def regulator(motion: Any = None, cost: Any = None) -> mn.Hjb:
    """dx = (A x + a) dt + 0.3 dW, at the cost (x'Qx + a'a) / 2. Each model has its own A and Q."""
    motion = np.random.default_rng(0).normal(0, 0.1, (1, 20, 20)) if motion is None else motion
    size = len(motion[0])
    return mn.Hjb(
        states={"x": mn.Range(-1, 1, size=size)},
        constants={"A": motion, "Q": [np.eye(size)] * len(motion) if cost is None else cost},
        discount=0.1,
        policy=lambda s, v, p: {"push": v.d("x")},
        reward=lambda s, a, p: -(s.x @ p.Q @ s.x + a.push @ a.push) / 2,
        drift=lambda s, a, p: {"x": p.A @ s.x + a.push},
        volatility={"x": 0.3},
        guess=lambda s, p: -(1 + s.x @ s.x / 2) / 0.1,
    )


def aiyagari(r: Any = (0.02, 0.045), incomes: Any = (0.5, 1.5), switch: Any = 0.11) -> mn.Hjb:
    """A saver who may not borrow, and whose income switches between two levels."""
    return mn.Hjb(
        states={"assets": mn.Range(0, 15)},
        constants={"r": r},
        discount=0.05,
        regimes=2,
        switch_rate=switch,
        policy=lambda x, v, p: {"c": v.d("assets") ** -0.5},
        reward=lambda x, a, p: utility(a.c, 2),
        drift=lambda x, a, p: {"assets": incomes[x.regime] + p.r * x.assets - a.c},
        lowest={"assets": 0},
        at_limit=lambda x, a, p: {"c": np.minimum(a.c, incomes[x.regime] + p.r * x.assets)},
        guess=lambda x, p: utility(np.mean(incomes) + 0.05 * x.assets, 2) / 0.05,
    )


# Merton's market: wealth w earns 0.02, and a share of it 0.04 more, at a volatility of 0.2.
MARKET: dict[str, Any] = {
    "states": {"w": mn.LogRange(np.exp(-2), np.exp(2))},
    "discount": 0.05,
    "drift": lambda x, a, p: {"w": (0.02 + 0.04 * a.risky) * x.w - a.c},
    "volatility": lambda x, a, p: {"w": 0.2 * a.risky * x.w},
}


def risky_share(x: Any, v: Any) -> Any:
    return -v.d("w") / (x.w * v.d("w", "w"))


def life_cycle(gamma: Any = (0.5, 2, 5), years: Any = 40, bequest: Any = 20) -> mn.Hjb:
    """An investor in that market, who lives for some years and leaves a bequest."""
    return mn.Hjb(
        **MARKET,
        constants={"gamma": gamma, "years": years, "bequest": bequest},
        policy=lambda x, v, p: {"c": v.d("w") ** (-1 / p.gamma), "risky": risky_share(x, v)},
        reward=lambda x, a, p: utility(a.c, p.gamma),
        finite_horizon=lambda p: p.years,
        terminal_value=lambda x, p: p.bequest * utility(x.w, p.gamma),
    )


def epstein_zin(gamma: Any = (2, 2, 10, 10), psi: Any = (0.25, 1.5, 0.7, 2)) -> mn.Hjb:
    """An investor in that market, whose reward depends on V."""

    def level(v: Any, p: Any) -> Any:  # the constant consumption that is worth V
        return ((1 - p.gamma) * v) ** (1 / (1 - p.gamma))

    def policy(x: Any, v: Any, p: Any) -> Any:
        price = v.d("w") * level(v(), p) / (0.05 * (1 - p.gamma) * v())
        return {"c": level(v(), p) * price**-p.psi, "risky": risky_share(x, v)}

    def reward(x: Any, a: Any, v: Any, p: Any) -> Any:
        power = 1 - 1 / p.psi
        return 0.05 * v * (1 + (1 - p.gamma) * ((a.c / level(v, p)) ** power - 1) / power)

    def guess(x: Any, p: Any) -> Any:
        return utility(0.05 * x.w, p.gamma)

    constants = {"gamma": gamma, "psi": psi}
    return mn.Hjb(**MARKET, constants=constants, policy=policy, reward=reward, guess=guess)


def put(r: Any = (0.03, 0.06), sigma: Any = (0.25, 0.4)) -> mn.Hjb:
    """The perpetual American put, with a strike of 1."""
    return mn.Hjb(
        states={"price": mn.LogRange(0.15, 4)},
        constants={"r": r, "sigma": sigma},
        discount=lambda p: p.r,
        drift=lambda x, a, p: {"price": p.r * x.price},
        volatility=lambda x, a, p: {"price": p.sigma * x.price},
        stopping_value=lambda x, p: np.maximum(1 - x.price, 0),
    )


MODELS: list[Callable[[], mn.Hjb]] = [
    growth,
    skiba,
    regulator,
    aiyagari,
    life_cycle,
    epstein_zin,
    put,
]

if __name__ == "__main__":
    by_name = {model.__name__: model for model in MODELS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=by_name)
    for solution in mn.solve(by_name[parser.parse_args().name](), progress=True):
        print(
            f"{solution}: V within {solution.value_error:.1e}, policy {solution.policy_error:.1e}"
        )
