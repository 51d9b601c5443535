"""From starting Python to 100 solved growth models, with manynets and with JAX.

Each side is a process of its own, so its time includes its imports and JAX's compiling. Both fit
nets of two layers of 12 by implicit time steps and Levenberg-Marquardt, in double. JAX gets the
fewest steps that reach the accuracy, and makes none of our checks, which include a second solution.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

RHO, LOW, HIGH, ACCURACY = 0.05, 0.48, 9.6, 1e-4
GAMMAS = np.linspace(1.5, 5, 100)
CAPITAL = np.linspace(LOW, HIGH, 50)


def utility(c: Any, gamma: Any) -> Any:
    return c ** (1 - gamma) / (1 - gamma)


def income(k: Any) -> Any:
    return k**0.3 - 0.05 * k


def with_manynets(_: int) -> Any:
    import manynets as mn

    model = mn.Hjb(
        states={"k": mn.LogRange(LOW, HIGH)},
        constants={"gamma": GAMMAS},
        discount=RHO,
        policy=lambda x, v, p: {"c": v.d("k") ** (-1 / p.gamma)},
        reward=lambda x, a, p: utility(a.c, p.gamma),
        drift=lambda x, a, p: {"k": income(x.k) - a.c},
        guess=lambda x, p: utility(x.k**0.3, p.gamma) / RHO,
    )
    return [one.value(k=CAPITAL) for one in mn.solve(model)]


def with_jax(steps: int) -> Any:
    import jax
    import jax.numpy as jnp
    from jax.flatten_util import ravel_pytree

    jax.config.update("jax_enable_x64", True)
    random, points = np.random.default_rng(0), np.geomspace(LOW, HIGH, 64)
    hidden = [(random.normal(size=(12, n)) / n**0.5, random.normal(size=12) / 2) for n in (1, 12)]
    first, unravel = ravel_pytree([*hidden, (np.zeros((1, 12)), np.zeros(1))])

    def value(weights: Any, k: Any, gamma: Any) -> Any:
        *layers, (last, level) = unravel(weights)
        z = (2 * jnp.log(k / LOW) / np.log(HIGH / LOW) - 1)[None]
        for weight, bias in layers:
            z = jnp.tanh(weight @ z + bias)
        return utility(k**0.3, gamma) / RHO * jnp.exp((last @ z + level)[0])

    def error(weights: Any, k: Any, before: Any, hurry: Any, gamma: Any) -> Any:
        v, slope = jax.jvp(lambda at: value(weights, at, gamma), (k,), (1.0,))
        c = slope ** (-1 / gamma)
        residual = RHO * v - utility(c, gamma) - slope * (income(k) - c)
        return (residual / RHO + hurry * (v - before)) / before

    each = (None, 0, 0, None, None)

    def solve(gamma: Any) -> Any:
        def step(state: Any, plan: Any) -> tuple[Any, None]:
            (weights, before, damping), (hurry, is_new) = state, plan
            before = jnp.where(
                is_new, jax.vmap(value, (None, 0, None))(weights, points, gamma), before
            )
            arguments = points, before, hurry, gamma
            r, jacobian = jax.vmap(jax.value_and_grad(error), each)(weights, *arguments)
            gram = jacobian @ jacobian.T
            gram += damping * jnp.trace(gram) / 64 * jnp.eye(64)
            trial = weights - jacobian.T @ jax.scipy.linalg.solve(gram, r, assume_a="pos")
            better = (jax.vmap(error, each)(trial, *arguments) ** 2).sum() < r @ r
            damping = jnp.maximum(damping * jnp.where(better, 0.3, 8), 1e-12)
            return (jnp.where(better, trial, weights), before, damping), None

        # Time steps of four iterations each, and then as many on the stationary equation.
        hurries = np.r_[np.geomspace(20, 0.25, steps).repeat(4), np.zeros(4 * steps)]
        plan = hurries, np.arange(len(hurries)) % 4 == 0
        weights = jax.lax.scan(step, (first, jnp.ones(64), 1e-3), plan)[0][0]
        return jax.vmap(value, (None, 0, None))(weights, CAPITAL, gamma)

    return jax.jit(jax.vmap(solve))(GAMMAS)


def true_values(gamma: float) -> Any:
    """Along the saddle path, outwards from the steady state. The HJB equation then gives V."""
    from scipy.integrate import solve_ivp

    steady = 3 ** (1 / 0.7)
    slope = (RHO + np.sqrt(RHO**2 + 4 * 0.21 * steady**-1.7 * income(steady) / gamma)) / 2

    def euler(k: float, c: Any) -> Any:
        return c * (0.3 * k**-0.7 - 0.05 - RHO) / gamma / (income(k) - c)

    c = np.empty_like(CAPITAL)
    for end, step in ((LOW, -1e-5), (HIGH, 1e-5)):
        start, side = [income(steady) + slope * step], step * (CAPITAL - steady) > 0
        path = solve_ivp(euler, (steady + step, end), start, dense_output=True, rtol=1e-10, atol=0)
        c[side] = path.sol(CAPITAL[side])[0]
    return (utility(c, gamma) + c**-gamma * (income(CAPITAL) - c)) / RHO


SIDES = {"manynets": with_manynets, "JAX": with_jax}


def run(side: str, steps: int, truth: Any) -> tuple[float, float]:
    """The seconds, and the largest relative error of V."""
    with tempfile.TemporaryDirectory() as folder:
        file, start = Path(folder, "values.npy"), time.perf_counter()
        subprocess.run(
            [sys.executable, __file__, "--side", side, str(steps), str(file)], check=True
        )
        return time.perf_counter() - start, float(np.abs(np.load(file) / truth - 1).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="the best of these is kept")
    parser.add_argument("--side", nargs=3, help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.side:
        side, count, file = flags.side
        return np.save(file, SIDES[side](int(count)))
    truth = np.array([true_values(gamma) for gamma in GAMMAS])
    steps = next((n for n in (4, 6, 9, 13, 20, 30) if run("JAX", n, truth)[1] <= ACCURACY), 30)
    rounds = [{side: run(side, steps, truth) for side in SIDES} for _ in range(flags.rounds)]
    print(
        f"JAX takes {steps} time steps.\n\n| side | seconds | largest error of V |\n|---|---|---|"
    )
    for side in SIDES:
        seconds, error = min(one[side] for one in rounds)
        print(
            f"| {side} | {seconds:.2f} | {error:.1e}{'' if error <= ACCURACY else ', too large'} |"
        )


if __name__ == "__main__":
    main()
