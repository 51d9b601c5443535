"""JAX's predictions at their best: the fastest of several forms of jit(vmap), from host threads."""

import itertools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from problem import Floats, Problem

CHUNK_SIZES = (1, 4, 16, 64, 256)

Arrays = list[jax.Array]
Times = Callable[[jax.Array, jax.Array], jax.Array]
Predict = Callable[[], tuple[float, Floats]]  # seconds, and a row of predictions for each model


@dataclass(frozen=True)
class Form:
    chunk: int  # models under one vmap; a compiled loop takes a thread's chunks in turn
    elementwise: bool  # products as sums of scaled columns, which XLA can fuse
    transposed: bool  # an MLP's samples, or an RNN's models, vary fastest in memory
    vector_bits: int = 256

    def __str__(self) -> str:
        note = f"chunks of {self.chunk}, vectors of up to {self.vector_bits} bits"
        return note + ", elementwise" * self.elementwise + ", transposed" * self.transposed


def by_columns(weight: jax.Array, x: jax.Array) -> jax.Array:
    terms = (weight[:, i, None] * x[i] for i in range(1, len(x)))
    return sum(terms, weight[:, :1] * x[0])


def mlp(times: Times, w: Arrays, x: jax.Array) -> jax.Array:
    """Here and in `rnn_step` a sample is a column."""
    hidden = jnp.tanh(times(w[2], jnp.tanh(times(w[0], x) + w[1])) + w[3])
    return (times(w[4], hidden) + w[5])[0]


def mlp_on_rows(w: Arrays, x: jax.Array) -> jax.Array:
    hidden = jnp.tanh(jnp.tanh(x @ w[0].T + w[1].T) @ w[2].T + w[3].T)
    return hidden @ w[4][0] + w[5][0]


def rnn_step(times: Times, w: Arrays, state: Arrays, x: jax.Array) -> tuple[Arrays, jax.Array]:
    first = jnp.tanh(times(w[0], x[:, None]) + times(w[1], state[0]) + w[2])
    second = jnp.tanh(times(w[3], first) + times(w[4], state[1]) + w[5])
    return [first, second], (times(w[6], second) + w[7])[0, 0]


def one_model(recurrent: bool, form: Form) -> Callable[[Arrays, jax.Array], jax.Array]:
    times: Times = by_columns if form.elementwise else jnp.matmul

    def series(w: Arrays, xs: jax.Array) -> jax.Array:
        zeros = [jnp.zeros_like(w[2])] * 2
        return jax.lax.scan(lambda state, x: rnn_step(times, w, state, x), zeros, xs)[1]

    if recurrent:
        return series
    return (lambda w, x: mlp(times, w, x)) if form.transposed else mlp_on_rows


def tables(problem: Problem) -> Floats:
    return problem.inputs.reshape(problem.models, -1, problem.inputs.shape[-1])


def in_form(
    problem: Problem, shared: bool, form: Form, shares: int, pool: ThreadPoolExecutor
) -> Predict:
    """Neither compiling nor laying out the weights and inputs as the form wants them is timed."""
    recurrent = problem.name == "rnn_online"
    axis = -1 if recurrent and form.transposed else 0
    inputs = tables(problem)
    if form.transposed and not recurrent:
        inputs = inputs.swapaxes(1, 2)
    mapped = jax.vmap(one_model(recurrent, form), (axis, None if shared else axis), axis)

    def run(w: Arrays, x: jax.Array) -> Any:
        if shared:
            return jax.lax.map(lambda own: mapped(own, x), w)
        return jax.lax.map(lambda own: mapped(*own), (w, x))

    def cut(array: Floats, share: int) -> jax.Array:
        chunks = array.reshape(shares, -1, form.chunk, *array.shape[1:])[share]
        return jnp.asarray(np.moveaxis(chunks, 1, -1) if axis else chunks)

    jobs = [
        ([cut(w, i) for w in problem.weights], jnp.asarray(inputs[0]) if shared else cut(inputs, i))
        for i in range(shares)
    ]
    options: dict[str, Any] = {"xla_cpu_prefer_vector_width": form.vector_bits}
    compiled = jax.jit(run).lower(*jobs[0]).compile(options)

    def predict() -> tuple[float, Floats]:
        start = time.perf_counter()
        parts = list(pool.map(lambda job: np.asarray(compiled(*job)), jobs))
        seconds = time.perf_counter() - start
        chunks = np.concatenate(parts)
        return seconds, (chunks.swapaxes(1, 2) if axis else chunks).reshape(problem.models, -1)

    return predict


def divisors(number: int) -> list[int]:
    return [size for size in range(1, number + 1) if number % size == 0]


def all_models(
    problem: Problem, shared: bool, threads: int, pool: ThreadPoolExecutor
) -> tuple[Predict, str]:
    """Every model on its own table, or on the first if `shared`, and a note of the best form."""
    # Shares and chunks are equal, so that one compilation serves all. Every thread gets a share.
    shares = min(n for n in divisors(problem.models) if n >= min(threads, problem.models))
    possible = divisors(problem.models // shares)
    sizes = {max(size for size in possible if size <= wanted) for wanted in CHUNK_SIZES}
    styles = ((False, False), (False, True), (True, True))
    fastest: tuple[float, Predict, str] | None = None
    for size, style, bits in itertools.product(sorted(sizes), styles, (256, 512)):
        form = Form(size, *style, bits)
        predict = in_form(problem, shared, form, shares, pool)
        seconds = min(predict()[0] for _ in range(4))
        if fastest is None or seconds < fastest[0]:
            fastest = seconds, predict, str(form)
    assert fastest
    return fastest[1:]


def row_by_row(problem: Problem) -> Predict:
    """The first model along its table, with a call for each row and its weights compiled in."""
    w, rows = [jnp.asarray(tensor[0]) for tensor in problem.weights], list(tables(problem)[0])
    recurrent = problem.name == "rnn_online"
    zeros = jnp.zeros((2, *w[2].shape)) if recurrent else None

    def advance(state: Any, x: jax.Array) -> tuple[Any, jax.Array]:
        if not recurrent:
            return None, mlp(jnp.matmul, w, x[:, None])[0]
        state, y = rnn_step(jnp.matmul, w, list(state), x)
        return jnp.stack(state), y

    step = jax.jit(advance)

    def predict() -> tuple[float, Floats]:
        state, out = zeros, np.empty((1, len(rows)), np.float32)
        start = time.perf_counter()
        for i, x in enumerate(rows):
            state, y = step(state, x)
            out[0, i] = np.asarray(y)
        return time.perf_counter() - start, out

    predict()  # which compiles it
    return predict
