"""Fits on executors and on a local Dask cluster, against the same on one machine."""

import itertools
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import manynets as mn
import numpy as np
import pytest
from distributed import Client, LocalCluster
from support import MLP, RNN, python_blocks, sales, same, tables


@pytest.fixture(scope="module")
def client(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Any]:
    options: Any = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    options["local_directory"] = str(tmp_path_factory.mktemp("dask"))
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, **options)  # type: ignore[no-untyped-call]
    with cluster, Client(cluster) as connected:  # type: ignore[no-untyped-call]
        yield connected


def assert_same(a: tuple[mn.Trainer, mn.Report], b: tuple[mn.Trainer, mn.Report]) -> None:
    assert same(a[0].fleet.parameters, b[0].fleet.parameters)
    assert same(a[0].moments(1), b[0].moments(1)) and same(a[0].fleet.failed, b[0].fleet.failed)
    assert a[1].to_frame().equals(b[1].to_frame()) and a[1].samples == b[1].samples


@pytest.mark.filterwarnings("ignore::manynets.FitWarning")
@pytest.mark.parametrize("models", [3, 70])
def test_parts_get_the_bits_of_the_whole(models: int) -> None:
    """With what a part could lose: lists of settings, patience, a scale, a mask and a failure."""
    x, y = tables(models, 40)
    x[1, 0, 0] = np.nan
    data, each = mn.Dataset(x * 50, y, weights=np.abs(y[..., 0])), np.arange(models)
    options: Any = {"epochs": 4, "split": mn.Split.last(0.2), "patience": 1, "history": True}
    options["tolerance"] = np.where(each == 2, 1e9, 0)

    def run(executor: Any) -> tuple[mn.Trainer, mn.Report]:
        fleet = mn.Fleet(MLP, models, seed=1)
        fleet.mask_inputs(np.arange(3) != each[:, None] % 4)
        anchor, pull = fleet[0].parameters, np.where(each == 0, 0.1, 0)
        trainer = mn.Trainer(
            fleet, mn.Huber(0.5), mn.Adam(0.01 * (1 + each)), anchor=anchor, pull=pull
        )
        trainer.fit(data, executor=executor, **options)
        return trainer, trainer.fit(data, executor=executor, **options)

    with ThreadPoolExecutor(2) as pool:
        found, expected = run(pool), run(None)
    assert_same(found, expected)
    assert found[1]._warning == expected[1]._warning
    assert found[1].plan.layout == expected[1].plan.layout
    assert all(
        same(found[1].history(k)["loss"], expected[1].history(k)["loss"]) for k in range(models)
    )


def keyed_fit(executor: Any) -> tuple[mn.Trainer, mn.Report]:
    data = mn.Dataset.from_frame(sales(40), by="item", inputs=["price", "lag"], targets="units")
    trainer = mn.Trainer(mn.Fleet("2, rnn 3, dense 1", data.keys[::-1]), mn.Poisson())
    return trainer, trainer.fit(mn.series(data), epochs=2, executor=executor)


def test_processes_train_a_keyed_fleet() -> None:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert_same(keyed_fit(pool), keyed_fit(None))


def test_a_stop_or_a_broken_worker_leaves_a_run_that_can_go_on() -> None:
    class Breaking(ThreadPoolExecutor):
        tasks = 0

        def submit(self, task: Any, /, *arguments: Any, **keywords: Any) -> Any:
            self.tasks += 1
            return super().submit(task if self.tasks < 3 else lambda: 1 / 0)

    data, stop = mn.series(mn.Dataset(*tables(70))), threading.Event()
    trainer, whole = (mn.Trainer(mn.Fleet(RNN, 70)) for _ in range(2))
    options: Any = {"epochs": 2, "epoch_limit": 2, "layout": "models"}
    stop.set()
    with ThreadPoolExecutor(1) as pool, pytest.warns(mn.FitWarning, match="70 interrupted"):
        trainer.fit(data, executor=pool, stop=stop, **options)
    with Breaking(1) as pool, pytest.raises(ZeroDivisionError):
        trainer.fit(data, executor=pool, **options)
    assert 0 < trainer.outcomes().count("finished") < 70
    trainer.fit(data, **options)
    whole.fit(data, **options)
    assert same(trainer.fleet.parameters, whole.fleet.parameters)


def test_mistakes_are_named_before_any_task() -> None:
    trainer, data = mn.Trainer(mn.Fleet(RNN, 5)), mn.Dataset(*tables())
    with pytest.raises(TypeError, match="executor is 4, but must be a Dask client"):
        trainer.fit(data, executor=4)
    pool = ThreadPoolExecutor()
    pool.shutdown()
    with pytest.raises(ValueError, match="on_epoch is set"):
        trainer.fit(data, executor=pool, on_epoch=print)
    with pytest.raises(ValueError, match="a recurrent one needs series"):
        trainer.fit(data, executor=pool)


def test_dask_trains_a_fleet_although_a_worker_is_killed(client: Any, tmp_path: Path) -> None:
    class Killing(ThreadPoolExecutor):
        """Passes tasks on to the cluster. The first to begin kills its worker."""

        def submit(self, task: Any, /, *arguments: Any, **keywords: Any) -> Any:
            def deadly() -> Any:
                if not (tmp_path / "killed").exists():
                    (tmp_path / "killed").touch()
                    os.kill(os.getpid(), signal.SIGKILL)
                return task()

            return inner.submit(deadly if next(numbers) == 0 else task)

    inner, numbers = client.get_executor(pure=False), itertools.count()
    assert_same(keyed_fit(client), keyed_fit(None))
    assert_same(keyed_fit(Killing()), keyed_fit(None))
    assert (tmp_path / "killed").exists()


def test_a_streams_workers_load_their_own_data_and_a_kill_costs_a_chunk(
    client: Any, tmp_path: Path
) -> None:
    (x, y), caller, killed = tables(64), os.getpid(), tmp_path / "killed"

    def written() -> set[str]:
        return {f"{f} {f.stat().st_mtime_ns}" for f in tmp_path.glob("spread/*.safetensors")}

    def load(id: int) -> Any:
        with open(tmp_path / "loads", "a") as log:
            print(os.getpid(), file=log)
        if id % 16 == 5 and os.getpid() != caller and written() and not killed.exists():
            killed.write_text("\n".join(written()))
            os.kill(os.getpid(), signal.SIGKILL)
        return x[id], y[id] + (np.inf if id == 50 else 0)

    job = mn.stream(RNN, 64, load, chunk_size=16)
    with pytest.warns(mn.FitWarning, match="1 of 64 models failed"):
        report = job.fit(tmp_path / "spread", mn.series, executor=client, epochs=2)
    processes = np.loadtxt(tmp_path / "loads", int)
    assert (report.trained + report.kept, list(report.training_errors)) == (64, [50])
    assert caller not in processes and not report.interrupted
    assert set(killed.read_text().split("\n")) < written()
    with pytest.warns(mn.FitWarning):
        job.fit(tmp_path / "here", mn.series, epochs=2)
    for chunk in (tmp_path / "here").glob("chunk-*"):
        assert chunk.read_bytes() == (tmp_path / "spread" / chunk.name).read_bytes()


def test_the_manuals_recipe_for_a_dask_frame(client: Any, tmp_path: Path) -> None:
    frame = sales(4)  # so that one of the five partitions is empty
    for i in range(5):
        frame[i::5].to_parquet(tmp_path / f"sales-{i}.parquet")
    [recipe] = [block for block in python_blocks("docs/frames.md") if "dask.dataframe" in block]
    names: dict[str, Any] = {"mn": mn, "client": client}
    exec(recipe.replace('"sales/"', repr(str(tmp_path))), names)
    whole = names["train"](frame)
    assert same(names["fleet"].loc[list(whole.keys)].parameters, whole.parameters)
