"""JAX at its best: jit(vmap(scan)) with optax, on chunks of the fleet, from host threads."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from problem import Contender, Outcome, Problem

# Each host thread then runs its own chunk, where they would otherwise queue for one thread.
jax.config.update("jax_cpu_enable_async_dispatch", False)  # type: ignore[no-untyped-call]

CHUNK_SIZES = (16, 32, 64, 128)

Arrays = list[jax.Array]


def dense(x: jax.Array, weight: jax.Array, bias: jax.Array) -> jax.Array:
    return x @ weight.T + bias.T


def mlp(w: Arrays, x: jax.Array) -> jax.Array:
    return dense(jnp.tanh(dense(jnp.tanh(dense(x, *w[:2])), *w[2:4])), *w[4:])


def lstm(w: Arrays, xs: jax.Array) -> jax.Array:
    def advance(state: Arrays, projected: jax.Array) -> tuple[Arrays, None]:
        hidden, cell = state
        i, f, g, o = jnp.split(projected + hidden @ w[1].T, 4, axis=-1)
        cell = jax.nn.sigmoid(f) * cell + jax.nn.sigmoid(i) * jnp.tanh(g)
        return [jax.nn.sigmoid(o) * jnp.tanh(cell), cell], None

    zero = jnp.zeros((xs.shape[1], w[1].shape[1]))
    (hidden, _), _ = jax.lax.scan(advance, [zero, zero], dense(xs, w[0], w[2]))
    return dense(hidden, *w[3:])


def one_model(problem: Problem) -> Callable[[Arrays, jax.Array, jax.Array], Any]:
    """The whole training of one model, as a function that returns its weights and loss."""
    optimizer = optax.adam(problem.learning_rate)

    def loss(w: Arrays, state: Arrays, x: jax.Array, y: jax.Array) -> tuple[jax.Array, Arrays]:
        if problem.name == "rnn_online":
            first = jnp.tanh(dense(x, w[0], w[2]) + state[0] @ w[1].T)
            second = jnp.tanh(dense(first, w[3], w[5]) + state[1] @ w[4].T)
            error, state = dense(second, *w[6:]) - y, [first, second]
        elif problem.name == "hjb":
            value, slope = jax.jvp(lambda k: mlp(w, k), (x,), (jnp.ones_like(x),))
            price = jax.nn.softplus(slope)
            error = problem.rho * value + 2 * jnp.sqrt(price) - price * y
        else:
            error = (lstm if problem.name == "lstm" else mlp)(w, x) - y
        return jnp.mean(error**2), state

    def step(carry: Any, batch: Any) -> tuple[Any, jax.Array]:
        w, moments, state = carry
        (value, state), gradient = jax.value_and_grad(loss, has_aux=True)(w, state, *batch)
        updates, moments = optimizer.update(gradient, moments)
        return (optax.apply_updates(w, updates), moments, state), value

    def train(w: Arrays, inputs: jax.Array, targets: jax.Array) -> Any:
        state = [jnp.zeros((1, len(w[0])))] * 2 if problem.name == "rnn_online" else []

        def epoch(carry: Any, _: None) -> tuple[Any, jax.Array]:
            (w, moments, _state), losses = jax.lax.scan(step, (*carry, state), (inputs, targets))
            return (w, moments), losses.mean()

        (w, _), losses = jax.lax.scan(epoch, (w, optimizer.init(w)), length=problem.epochs)
        return w, losses[-1]

    return train


def contender(problem: Problem, threads: int) -> Contender:
    """Compiles for each chunk size and keeps the fastest. Compiling is never timed."""
    train = jax.jit(jax.vmap(one_model(problem)))
    arrays = (problem.weights, problem.inputs, problem.targets)

    def cut(size: int) -> list[Any]:
        def chunk(first: int) -> Any:
            return jax.tree.map(lambda array: jnp.asarray(array[first : first + size]), arrays)

        return [chunk(first) for first in range(0, problem.models, size)]

    def fit(chunks: list[Any]) -> Outcome:
        with ThreadPoolExecutor(threads) as pool:
            start = time.perf_counter()
            losses = list(pool.map(lambda chunk: np.asarray(train(*chunk)[1]), chunks))
            return Outcome(time.perf_counter() - start, np.concatenate(losses))

    def seconds_per_model(size: int) -> float:
        chunks = cut(size)[: threads * max(1, 64 // size)]
        jax.block_until_ready(train(*chunks[0]))  # type: ignore[no-untyped-call]
        return min(fit(chunks).seconds for _ in range(2)) / (size * len(chunks))

    share = max(1, problem.models // threads)
    sizes = {min(size, share) for size in CHUNK_SIZES}
    best = min([s for s in sizes if problem.models % s == 0] or [1], key=seconds_per_model)
    chunks = cut(best)
    return Contender(lambda: fit(chunks), f"chunks of {best}")
