"""What grouping a frame, a daily tick and a Dask cluster cost, each beside training itself."""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import manynets as mn
import numpy as np
from distributed import Client
from sales import INPUTS, make_sales, with_inputs

NET = f"{len(INPUTS)}, rnn 7, rnn 7, dense 1"


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def grouping(flags: argparse.Namespace) -> None:
    """From a frame of 365 days to its predictions, with 7 epochs between."""

    def job(frame: Any) -> tuple[float, float]:
        start = time.perf_counter()
        columns: Any = {"by": "product", "order": "day", "inputs": INPUTS, "targets": "units"}
        data = mn.Dataset.from_frame(frame, **columns, threads=flags.threads)
        trainer = mn.Trainer(mn.Fleet(NET, data.keys))
        training = trainer.fit(mn.series(data), epochs=7, threads=flags.threads).seconds
        trainer.fleet.predict_frame(frame, threads=flags.threads)
        return time.perf_counter() - start - training, training

    frame = with_inputs(make_sales(flags.products, 365))
    for order in "sorted", "shuffled":
        frame = frame.sample(frac=1, random_state=0) if order == "shuffled" else frame
        rest, training = min(job(frame) for _ in range(2))
        print(f"{order}: training {training:.2f} s, all else {rest:.2f} s: {rest / training:.0%}")


def tick(flags: argparse.Namespace) -> None:
    """One row for each of 10,000 RNNs."""
    x = np.random.default_rng(0).normal(size=(10_000, 1, len(INPUTS)))
    trainer, ready = mn.Trainer(mn.Fleet(NET, len(x))), mn.Dataset(x, x[:, :, 0])
    states = trainer.fleet.initial_state()

    def median(data: Callable[[], mn.Dataset]) -> float:
        def job() -> None:
            trainer.fit(mn.series(data()), states=states, threads=flags.threads)

        return 1000 * statistics.median(seconds(job) for _ in range(21))

    plain, made = median(lambda: ready), median(lambda: mn.Dataset(x, x[:, :, 0]))
    print(f"a tick: {plain:.1f} ms from a dataset, {made:.1f} ms from arrays: {made / plain:.2f}")


def cluster(flags: argparse.Namespace) -> None:
    """So many workers of one thread, against so many threads."""
    x = np.random.default_rng(0).random((flags.products, 365, len(INPUTS)), np.float32)
    data = mn.series(mn.Dataset(x, x[:, :, 0], borrow=True))

    def fit(**options: Any) -> float:
        trainer = mn.Trainer(mn.Fleet(NET, flags.products))
        return seconds(lambda: trainer.fit(data, epochs=flags.epochs, **options))

    here = fit(threads=flags.threads)
    local: Any = {"n_workers": flags.threads, "threads_per_worker": 1, "host": "127.0.0.1"}
    with Client(dashboard_address="127.0.0.1:0", **local) as client:  # type: ignore[no-untyped-call]
        there = fit(executor=client)
    print(f"a long fit: {here:.1f} s on threads, {there:.1f} s on Dask: {here / there:.0%}")


def main() -> None:
    parts = {part.__name__: part for part in (grouping, tick, cluster)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=parts, action="append", help="default: all")
    parser.add_argument("--products", type=int, default=30_000)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--epochs", type=int, default=160, help="on the cluster")
    flags = parser.parse_args()
    for name in flags.part or parts:
        parts[name](flags)


if __name__ == "__main__":
    main()
