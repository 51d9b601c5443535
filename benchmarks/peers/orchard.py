"""Times a training step of `hjb_gallery orchard` beside the same step in JAX.

A step draws the points, and takes one Adam step on the residual of an implicit time step. JAX gets
its best form: all steps in one compiled loop, the generator carried forward by hand as one plane,
and the closed-form derivatives of the guess and the features, which ours must find.
The fastest of two ways to sum over the shocks, and of two vector widths, counts.
"""

import argparse
import functools
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array

RHO, SIGMA, BATCH, HURRY = 0.04, 0.2, 256, 1.0  # at which log dividends have no trend
Layers = list[tuple[Array, Array]]


def new_net(trees: int) -> Layers:
    widths = [trees, 32, 16, 16, 1]
    keys = jax.random.split(jax.random.key(1), len(widths))
    return [
        (jax.random.normal(key, (outputs, inputs)) / inputs**0.5, jnp.zeros((outputs, 1)))
        for key, inputs, outputs in zip(keys, widths, widths[1:], strict=False)
    ]


def net(layers: Layers, shares: Array) -> Array:
    """A point is a column here, which XLA vectorises best."""
    z = 3 * jnp.sqrt(shares)
    for weight, bias in layers[:-1]:
        z = jax.nn.silu(weight @ z + bias)
    return (layers[-1][0] @ z + layers[-1][1])[0]


def residual(layers: Layers, shares: Array, by_product: bool = False) -> tuple[Array, Array]:
    """Of the stationary equation for V = guess + unit * net, and the net's output."""
    trees, share = len(shares), shares[0]
    slopes = (jnp.arange(trees) == 0)[:, None] - shares  # of ln share
    squares, herfindahl = (slopes**2).sum(0), (shares**2).sum(0)
    guess, unit = share / RHO, jnp.sqrt(share / trees) / RHO
    of_guess = guess * SIGMA**2 / 2 * (squares + herfindahl - 1)
    of_unit = unit * SIGMA**2 / 2 * (squares / 4 + (herfindahl - 1) / 2)

    # Input i is 3 sqrt(share i), and its logarithm's slope by x_k is ((i == k) - share k) / 2.
    weight, bias = layers[0]
    inputs = 3 * jnp.sqrt(shares)
    plain = weight @ inputs
    z = plain + bias
    along = SIGMA / 2 * (weight[:, :, None] * inputs - plain[:, None] * shares)
    bend = (1 - 2 * shares + herfindahl) / 8 + (herfindahl - 1) / 4
    shift = (slopes - (slopes * shares).sum(0)) / 4
    collapsed = weight @ (SIGMA**2 * inputs * (bend + shift))
    for weight, bias in layers[1:]:
        s = jax.nn.sigmoid(z)
        first, second = s + z * s * (1 - s), s * (1 - s) * (2 + z * (1 - 2 * s))
        spread = (
            jnp.einsum("ukp,k->up", along**2, jnp.ones(trees)) if by_product else (along**2).sum(1)
        )
        collapsed = weight @ (first * collapsed + second / 2 * spread)
        z, along = weight @ (z * s) + bias, jnp.tensordot(weight, first[:, None] * along, 1)
    n = z[0]
    return RHO * (guess + unit * n) - share - of_guess - n * of_unit - unit * collapsed[0], n


def check_against_hessian(layers: Layers, trees: int) -> None:
    def value(x: Array) -> Array:
        shares = jax.nn.softmax(x)
        return (shares[0] + jnp.sqrt(shares[0] / trees) * net(layers, shares[:, None])[0]) / RHO

    def plain(x: Array) -> Array:
        spread = SIGMA**2 / 2 * jnp.trace(jax.hessian(value)(x))
        return RHO * value(x) - jax.nn.softmax(x)[0] - spread

    x = jax.random.normal(jax.random.key(2), (trees, 8))
    by_hand = jax.jit(residual)(layers, jax.nn.softmax(x, 0))[0]
    if not jnp.allclose(by_hand, jax.jit(jax.vmap(plain, 1))(x), atol=1e-5):
        raise SystemExit("JAX's residual is not the equation's")


def jax_side(trees: int, steps: int, by_product: bool, width: int) -> Callable[[], float]:
    before, adam = new_net(trees), optax.adam(1e-3)
    check_against_hessian(before, trees)

    def loss(layers: Layers, shares: Array, frozen: bool) -> Array:
        error, n = residual(layers, shares, by_product)
        moved = jnp.sqrt(shares[0] * trees) * (n - net(before, shares)) if frozen else 0
        return jnp.mean((error * trees + HURRY * moved) ** 2)

    def step(frozen: bool, state: Any, x: Array) -> tuple[Any, None]:
        layers, moments = state
        updates, moments = adam.update(
            jax.grad(loss)(layers, jax.nn.softmax(x, 0), frozen), moments
        )
        return (optax.apply_updates(layers, updates), moments), None

    @functools.partial(jax.jit, compiler_options={"xla_cpu_prefer_vector_width": width})
    def run(layers: Layers, key: Array) -> Any:
        first, second = jax.random.split(key)
        t = jax.random.exponential(first, (steps, 1, BATCH)) / RHO
        x = jnp.sqrt(1 + SIGMA**2 * t) * jax.random.normal(second, (steps, trees, BATCH))
        state, cut = (layers, adam.init(layers)), steps * 2 // 3  # a third has no frozen copy
        state = jax.lax.scan(functools.partial(step, True), state, x[:cut])[0]
        return jax.lax.scan(functools.partial(step, False), state, x[cut:])[0]

    def timed() -> float:
        start = time.perf_counter()
        jax.block_until_ready(run(before, jax.random.key(3)))
        return (time.perf_counter() - start) / steps * 1e6

    timed()  # which compiles it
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
        forms = [
            jax_side(trees, steps, way, width) for way in (False, True) for width in (256, 512)
        ]
        theirs = min(forms, key=lambda timed: timed())
        rounds = [(theirs(), ours(flags.program, trees, steps)) for _ in range(flags.rounds)]
        slow, fast = (min(side) for side in zip(*rounds, strict=True))
        print(f"{trees:5} {slow:8.0f} {fast:9.0f} {slow / fast:6.2f}", flush=True)


if __name__ == "__main__":
    main()
