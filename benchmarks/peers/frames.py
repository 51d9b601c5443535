"""Times the sales example from its frame to a frame of predictions, beside JAX and PyTorch.

The peers get the easy case: every product has the same days, so a sort and a reshape group them.
"""

import argparse
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from typing import Any

import jax
import jax.numpy as jnp
import manynets as mn
import numpy as np
import pandas as pd
import torch
import with_jax
import with_torch
from problem import Floats, Problem, positive, usable_cores
from sales import HELD_OUT, INPUTS, make_sales, with_inputs

EPOCHS, RATE, WIDTH = 7, 2e-3, 7
SHAPES = [(WIDTH, len(INPUTS)), (WIDTH, WIDTH), (WIDTH, 1), (WIDTH, WIDTH), (WIDTH, WIDTH)]
SHAPES += [(WIDTH, 1), (1, WIDTH), (1, 1)]
ERROR_TOLERANCE = 0.05  # relative; the sides start from different random weights

Job = Callable[[pd.DataFrame, pd.DataFrame], Any]  # from the past and all sales to predictions


def with_manynets(threads: int, past: pd.DataFrame, sales: pd.DataFrame) -> Any:
    columns: Any = {"by": "product", "order": "day", "inputs": INPUTS, "targets": "units"}
    data = mn.Dataset.from_frame(past, **columns, threads=threads)
    fleet = mn.Fleet(f"{len(INPUTS)}, rnn {WIDTH}, rnn {WIDTH}, dense 1", data.keys)
    trainer = mn.Trainer(fleet, mn.Mse(), mn.Adam(learning_rate=RATE))
    trainer.fit(mn.series(data), epochs=EPOCHS, threads=threads)
    return fleet.predict_frame(sales, threads=threads)


def by_hand(
    run: Callable[[Problem, Floats], Floats], past: pd.DataFrame, sales: pd.DataFrame
) -> Any:
    """Groups and standardises for a peer, which trains and predicts products x days x 1."""
    products = past["product"].nunique()
    past, rows = (part.dropna().sort_values(["product", "day"]) for part in (past, sales))
    x, y, new = (
        part.to_numpy(np.float32).reshape(products, -1, part.shape[1])
        for part in (past[INPUTS], past[["units"]], rows[INPUTS])
    )
    (x_mean, x_sd), (y_mean, y_sd) = ((a.mean(1)[:, None], a.std(1)[:, None]) for a in (x, y))
    random = np.random.default_rng(0)
    weights = [random.uniform(-1, 1, (products, *shape)) / WIDTH**0.5 for shape in SHAPES]
    problem = Problem(
        name="rnn_online",
        epochs=EPOCHS,
        learning_rate=RATE,
        rho=0,
        samples_per_model=EPOCHS * x.shape[1],
        weights=[tensor.astype(np.float32) for tensor in weights],
        inputs=((x - x_mean) / x_sd)[:, :, None],
        targets=((y - y_mean) / y_sd)[:, :, None],
    )
    units = run(problem, (new - x_mean) / x_sd) * y_sd + y_mean
    return pd.DataFrame({"units": units.ravel()}, rows.index).reindex(sales.index)


def run_torch(problem: Problem, new: Floats) -> Floats:
    """All products stacked, with fused Adam."""
    w = [tensor.requires_grad_() for tensor in with_torch.first_weights(problem, slice(None))]
    x, y, later = (
        torch.tensor(array).movedim(1, 0).contiguous()
        for array in (problem.inputs, problem.targets, new[:, :, None])
    )
    optimizer = torch.optim.Adam(w, RATE, fused=True)
    for _ in range(EPOCHS):
        with_torch.epoch(problem, w, optimizer, x, y)
    with torch.no_grad():
        state, zero = [torch.zeros(problem.models, 1, WIDTH)] * 2, torch.zeros(())
        outputs: Floats = torch.cat(
            [with_torch.error(problem, w, state, row, zero) for row in later], 1
        ).numpy()
    return outputs


def predict_jax(w: list[jax.Array], rows: jax.Array) -> jax.Array:
    def advance(state: Any, x: jax.Array) -> Any:
        first = jnp.tanh(w[0] @ x + w[1] @ state[0] + w[2][:, 0])
        second = jnp.tanh(w[3] @ first + w[4] @ state[1] + w[5][:, 0])
        return (first, second), w[6] @ second + w[7][:, 0]

    outputs: jax.Array = jax.lax.scan(advance, (jnp.zeros(WIDTH),) * 2, rows)[1]
    return outputs


def jax_in(form: with_jax.Form, threads: int) -> Job:
    """jit(vmap(scan)) on chunks, from host threads. Its first run compiles it."""
    compiled: list[Any] = []

    def run(problem: Problem, new: Floats) -> Floats:
        train = with_jax.one_model(problem, with_jax.Style(form.flat_adam))
        arrays = problem.weights, problem.inputs, problem.targets, new
        starts = range(0, problem.models, form.chunk)
        each = [np.arange(first, first + form.chunk) % problem.models for first in starts]

        def chunk(models: Any) -> Any:
            return jax.tree.map(lambda array: array[models], arrays)

        if not compiled:
            whole = jax.jit(jax.vmap(lambda w, x, y, rows: predict_jax(train(w, x, y)[0], rows)))
            options: Any = {"xla_cpu_prefer_vector_width": form.vector_bits}
            compiled.append(whole.lower(*chunk(each[0])).compile(options))
        with ThreadPoolExecutor(threads) as pool:
            parts = pool.map(lambda models: np.asarray(compiled[0](*chunk(models))), each)
            return np.concatenate(list(parts))[: problem.models]

    return partial(by_hand, run)


def timed(job: Job, sales: pd.DataFrame) -> tuple[float, float]:
    """The seconds, and the mean absolute error on the days that were held out."""
    is_past = sales["day"] <= sales["day"].max() - HELD_OUT
    past, start = sales[is_past], time.perf_counter()
    found = job(past, sales)
    seconds = time.perf_counter() - start
    return seconds, float((found["units"] - sales["units"])[~is_past].abs().mean(skipna=False))


def best_jax(threads: int) -> Job:
    """Tries each chunk size, then flat Adam and wide vectors, on a few products."""
    jax.config.update("jax_cpu_enable_async_dispatch", False)  # type: ignore[no-untyped-call]
    few = with_inputs(make_sales(threads * max(with_jax.CHUNK_SIZES), 365))
    job = cache(partial(jax_in, threads=threads))
    seconds = cache(lambda form: min(timed(job(form), few)[0] for _ in range(3)))
    best = min(map(with_jax.Form, with_jax.CHUNK_SIZES), key=seconds)
    best = min(best, replace(best, flat_adam=True), key=seconds)
    return job(min(best, replace(best, vector_bits=512), key=seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--products", type=positive, default=3000)
    parser.add_argument("--threads", type=positive, default=usable_cores())
    parser.add_argument("--rounds", type=positive, default=3, help="the best of these is kept")
    flags = parser.parse_args()
    torch.set_flush_denormal(True)
    torch.set_num_threads(flags.threads)
    sales = with_inputs(make_sales(flags.products, 365))
    jobs: dict[str, Job] = {
        "manynets": partial(with_manynets, flags.threads),
        f"JAX {version('jax')}, once compiled": best_jax(flags.threads),
        f"PyTorch {version('torch')}, stacked": partial(by_hand, run_torch),
    }
    print(f"{flags.products:,} products on {flags.threads} threads, best of {flags.rounds}\n")
    print("| | seconds | times as long | mean absolute error |\n|---|---|---|---|")
    results: list[tuple[float, float]] = []
    for name, job in jobs.items():
        results.append(min(timed(job, sales) for _ in range(flags.rounds)))
        (ours, our_error), (seconds, error) = results[0], results[-1]
        print(f"| {name} | {seconds:.3g} | {seconds / ours:.1f} | {error:.2f} |", flush=True)
        if not abs(error / our_error - 1) <= ERROR_TOLERANCE:
            sys.exit(f"{name} does not reach manynets' error")


if __name__ == "__main__":
    main()
