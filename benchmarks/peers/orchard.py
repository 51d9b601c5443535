"""Times a training step of `hjb_gallery orchard` beside the same step in JAX.

A step draws the points, and takes one Adam step on the residual of an implicit time step. JAX gets
its best form: all steps in one compiled loop, the generator carried forward by hand as one plane,
and the closed-form derivatives of the guess and the diagonal volatility, which ours must find.
"""

import argparse
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax

RHO, SIGMA, TREND, BATCH, HURRY = 0.04, 0.2, 0.0, 256, 1.0
Array = jax.Array
Layers = list[tuple[Array, Array]]


def new_net(trees: int) -> Layers:
    widths = [trees, max(32, (trees + 23) // 16 * 16), 16, 16, 1]
    keys = jax.random.split(jax.random.key(1), len(widths))
    return [
        (jax.random.normal(key, (rows, columns)) / rows**0.5, jnp.zeros(columns))
        for key, rows, columns in zip(keys, widths, widths[1:], strict=False)
    ]


def net(layers: Layers, x: Array) -> Array:
    for weight, bias in layers[:-1]:
        x = jax.nn.silu(x @ weight + bias)
    return (x @ layers[-1][0] + layers[-1][1])[..., 0]


def residual(layers: Layers, x: Array) -> Array:
    """Of the stationary equation, for V = guess + unit * net."""
    trees = x.shape[1]
    shares = jax.nn.softmax(x)
    share = shares[:, 0]
    slopes = (jnp.arange(trees) == 0) - shares  # of ln share
    squares, curve = (slopes**2).sum(1), (shares**2).sum(1) - 1
    guess, unit = share / RHO, jnp.sqrt(share / trees) / RHO
    of_guess = guess * SIGMA**2 / 2 * (squares + curve)
    of_unit = unit * SIGMA**2 / 2 * (squares / 4 + curve / 2)

    weight, bias = layers[0]
    z, along = x @ weight + bias, SIGMA * weight[:, None, :]
    collapsed = (TREND + SIGMA**2 / 2 * slopes) @ weight
    for weight, bias in layers[1:]:
        s = jax.nn.sigmoid(z)
        first, second = s + z * s * (1 - s), s * (1 - s) * (2 + z * (1 - 2 * s))
        collapsed = (first * collapsed + second / 2 * (along**2).sum(0)) @ weight
        z, along = (z * s) @ weight + bias, (first * along) @ weight
    n = z[:, 0]
    result: Array = RHO * (guess + unit * n) - share - of_guess - n * of_unit
    return result - unit * collapsed[:, 0]


def check_against_hessian(layers: Layers, trees: int) -> None:
    def value(x: Array) -> Array:
        share = jax.nn.softmax(x)[0]
        return (share + jnp.sqrt(share / trees) * net(layers, x)) / RHO

    def plain(x: Array) -> Array:
        spread = SIGMA**2 / 2 * jnp.trace(jax.hessian(value)(x))
        return RHO * value(x) - jax.nn.softmax(x)[0] - spread

    x = jax.random.normal(jax.random.key(2), (8, trees))
    if not jnp.allclose(residual(layers, x), jax.vmap(plain)(x), atol=1e-5):
        raise SystemExit("JAX's residual is not the equation's")


def jax_side(trees: int, steps: int) -> Callable[[], float]:
    before, adam = new_net(trees), optax.adam(1e-3)
    check_against_hessian(before, trees)

    def loss(layers: Layers, x: Array) -> Array:
        moved = jnp.sqrt(jax.nn.softmax(x)[:, 0] * trees) * (net(layers, x) - net(before, x))
        return jnp.mean((residual(layers, x) * trees + HURRY * moved) ** 2)

    def step(state: Any, key: Array) -> tuple[Any, None]:
        layers, moments = state
        first, second = jax.random.split(key)
        t = jax.random.exponential(first, (BATCH, 1)) / RHO
        x = TREND * t + jnp.sqrt(1 + SIGMA**2 * t) * jax.random.normal(second, (BATCH, trees))
        updates, moments = adam.update(jax.grad(loss)(layers, x), moments)
        return (optax.apply_updates(layers, updates), moments), None

    keys = jax.random.split(jax.random.key(3), steps)
    run = jax.jit(lambda layers: jax.lax.scan(step, (layers, adam.init(layers)), keys)[0])
    jax.block_until_ready(run(before))

    def timed() -> float:
        start = time.perf_counter()
        jax.block_until_ready(run(before))
        return (time.perf_counter() - start) / steps * 1e6

    return timed


def ours(program: str, trees: int, steps: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--trees", str(trees), "--steps", str(max(steps // 30, 1)), "--out", folder]
        said = subprocess.run([program, "orchard", *flags], capture_output=True, text=True)
    found = re.search(r"or (\d+) microseconds", said.stdout)
    if not found:
        raise SystemExit(said.stderr)
    return float(found[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", required=True)
    parser.add_argument("--trees", type=int, nargs="+", default=[2, 10, 50])
    parser.add_argument("--rounds", type=int, default=3)
    flags = parser.parse_args()
    print(f"Microseconds for a step of {BATCH} points; the best of {flags.rounds} rounds.\n")
    print("trees      JAX  manynets  ratio")
    for trees in flags.trees:
        steps = max(15_000 // trees, 30)
        theirs = jax_side(trees, steps)
        rounds = [(theirs(), ours(flags.program, trees, steps)) for _ in range(flags.rounds)]
        slow, fast = (min(side) for side in zip(*rounds, strict=True))
        print(f"{trees:5} {slow:8.0f} {fast:9.0f} {slow / fast:6.2f}", flush=True)


if __name__ == "__main__":
    main()
