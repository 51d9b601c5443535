"""`forecast` and `Forecaster` against the program, on the same tables and folders."""

import copy
import csv
import logging
import multiprocessing
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import manynets as mn
import numpy as np
import pandas as pd
import polars as pl
import pytest

pytestmark = pytest.mark.filterwarnings("error")

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-c", "from manynets._forecasting import main; raise SystemExit(main())"]
COLUMNS = ["--id", "unique_id", "--time", "ds", "--target", "y"]


def sales(series: int = 10, days: int = 60) -> pd.DataFrame:
    """The same cells for any size, so that a larger table extends a smaller one."""
    k, t = (grid.ravel() for grid in np.mgrid[:series, :days])
    noise = np.sin(12.9898 * k + 78.233 * t) * 43758.5453 % 1
    price = 2 + (noise * 97 % 1)
    deal = np.array(["none", "Flyer", "shelf"])[(noise * 1000).astype(int) % 3]
    y = (20 + 3 * k) * (1 + 0.3 * np.sin(2 * np.pi * t / 7)) * (4 - price) + 5 * noise
    columns = {
        "unique_id": [f"p{i}" for i in k],
        "ds": np.datetime64("2024-01-01", "us") + t.astype("m8[D]"),
        "y": y + 9 * (deal == "Flyer"),
        "price": price,
        "deal": deal,
    }
    return pd.DataFrame(columns)


def to_polars(frame: pd.DataFrame) -> pl.DataFrame:
    def cells(column: Any) -> Any:
        return column.tolist() if column.dtype.kind == "O" else column.to_numpy()

    return pl.DataFrame({name: cells(frame[name]) for name in frame})


def program(frame: pd.DataFrame, out: Path, *flags: object) -> str:
    path = out.with_suffix(".csv")
    frame.to_csv(path, index=False)
    words = [str(word) for word in (path, "--out", out, "--quiet", *flags)]
    return subprocess.run(COMMAND + words, check=True, capture_output=True, text=True).stdout


def assert_same(frame: Any, path: Path) -> None:
    """Every column of the file, and its numbers to the bit."""
    header, *rows = csv.reader(path.read_text().splitlines())
    assert list(frame.columns) == header
    for name, cells in zip(header, zip(*rows, strict=True), strict=True):
        ours = frame[name].to_numpy()
        if ours.dtype.kind in "fM":
            empty = "nan" if ours.dtype.kind == "f" else "NaT"
            np.testing.assert_array_equal(ours, np.array([c or empty for c in cells], ours.dtype))
        else:
            assert [str(value) for value in ours] == list(cells)


def files(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def fitted() -> mn.Forecaster:
    return mn.Forecaster(horizon=4, features=["price", "deal"], epochs=3).fit(sales())


@pytest.mark.parametrize("polars", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"features": ["price", "deal"], "metric": "rmse", "quantiles": [0.95, 0.05], "seed": 7},
        {"absent": "zero", "origin": "end", "season": 5, "local": True, "pooled": True},
        {"model": "gru", "width": 5, "lookback": 7, "nets": 2, "threads": 1, "origin": "target"},
        {"step": "1w", "duplicates": "mean", "metric": "mape"},
    ],
)
def test_gives_the_programs_numbers(options: dict[str, Any], polars: bool, tmp_path: Path) -> None:
    table = sales().sample(frac=0.95, random_state=1)
    table.loc[table.index[:9], "y"] = np.nan
    table.loc[table.index[5:20], "price"] = np.nan
    options = {"horizon": 5, "epochs": 3, "origin": "row", **options}
    flags: list[object] = [*COLUMNS]
    for name, value in options.items():
        text = ",".join(map(str, value)) if isinstance(value, list) else value
        flags += [f"--{name}"] if value is True else [f"--{name}", text]
    out = tmp_path / "out"
    program(table, out, *flags)

    frame = to_polars(table) if polars else table
    with warnings.catch_warnings(action="ignore"):
        result = mn.forecast(frame, **options)
        forecaster = mn.Forecaster(**options).fit(frame)
    assert type(result) is type(frame)
    assert_same(result, out / "forecasts.csv")
    assert_same(forecaster.models_, out / "models.csv")
    forecaster.save(tmp_path / "saved")
    assert files(tmp_path / "saved") == files(out)


@pytest.mark.parametrize("polars", [False, True])
def test_future_rows_come_in_their_order(polars: bool, tmp_path: Path) -> None:
    whole = sales(11, 64)
    plan = whole[whole.ds >= "2024-03-01"].drop(columns="y").iloc[4:]  # without p0, and p10 is new
    plan.to_csv(tmp_path / "plan.csv", index=False)
    flags = ["--future", tmp_path / "plan.csv", "--features", "price,deal", "--epochs", "3"]
    program(sales(), tmp_path / "out", *COLUMNS, *flags)

    order = np.random.default_rng(1).permutation(len(plan))
    convert: Any = to_polars if polars else pd.DataFrame
    future = convert(plan.iloc[order])
    forecaster = mn.Forecaster(features=["price", "deal"], epochs=3)
    result = forecaster.fit(convert(sales()), future=future).predict()
    back = np.argsort(order)
    assert_same(result[back] if polars else result.iloc[back], tmp_path / "out/forecasts.csv")
    assert polars or result.index.equals(future.index)
    assert forecaster.models_["status"].to_list() == ["ok"] * 10 + ["new"]
    assert forecaster.models_["unique_id"].to_list()[-1] == "p10"
    assert len(forecaster.predict(horizon=2)) == 20


def test_folders_go_both_ways(fitted: mn.Forecaster, tmp_path: Path) -> None:
    longer = sales(12, 66)
    fitted.save(tmp_path / "ours")
    program(longer, tmp_path / "asked", "--predict", tmp_path / "ours")
    program(longer, tmp_path / "resumed", "--resume", tmp_path / "ours", "--epochs", 3, "--seed", 2)

    in_memory = copy.copy(fitted)
    for forecaster in (in_memory, mn.Forecaster.load(tmp_path / "ours", epochs=3)):
        assert_same(forecaster.predict(longer), tmp_path / "asked/forecasts.csv")
        forecaster.seed = 2
        forecaster.update(longer).save(tmp_path / "updated")
        assert files(tmp_path / "updated") == files(tmp_path / "resumed")

    loaded = mn.Forecaster.load(tmp_path / "resumed")
    expected = files(tmp_path / "resumed")
    shutil.rmtree(tmp_path / "resumed")
    assert loaded.predict(longer).equals(in_memory.predict())
    loaded.save(tmp_path / "ours")
    assert files(tmp_path / "ours") == expected


@pytest.mark.parametrize("version", ["version_1", "version_2"])
def test_released_folders_load(version: str, tmp_path: Path) -> None:
    folder = ROOT / "tests/forecast" / version
    table = pd.read_csv(folder / "history.csv")
    program(table, tmp_path / "out", "--predict", folder)
    with warnings.catch_warnings(action="ignore"):
        result = mn.Forecaster.load(folder).predict(table)
    assert_same(result, tmp_path / "out/forecasts.csv")


@pytest.mark.parametrize("polars", [False, True])
def test_appending_is_giving_the_whole_frame(polars: bool) -> None:
    def convert(frame: pd.DataFrame) -> Any:
        if polars:
            keys = pl.Enum(frame.unique_id.unique().tolist())
            return to_polars(frame).cast({"unique_id": keys})
        return frame.astype({"unique_id": "category"})

    whole = sales(4, 50)
    is_new = (whole.ds >= "2024-02-15") | (whole.unique_id == "p3")
    first = convert(whole[~is_new])
    forecaster = mn.Forecaster(horizon=3, epochs=2).fit(first)
    (first if polars else first.iloc)[0, 2] = 1e6  # which must not reach the forecaster's rows
    expected = copy.copy(forecaster).update(convert(whole)).predict()
    with pytest.raises(ValueError, match=r"lacks the earlier rows.*append=True"):
        forecaster.update(convert(whole[is_new]))
    result = forecaster.update(convert(whole[is_new]), append=True).predict()
    for name in expected.columns:
        assert result[name].to_list() == expected[name].to_list()
    assert str(result["unique_id"].dtype).lower().startswith("categor")
    with pytest.raises(ValueError, match="(?s)row 200.*is also on row.*the new ones from 200"):
        forecaster.update(convert(whole.tail(1)), append=True)
    with pytest.raises(TypeError, match="column 'ds' has type .*, but had"):
        forecaster.update(convert(whole.tail(1).assign(ds=1)), append=True)


def test_pickles(fitted: mn.Forecaster) -> None:
    again = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(fitted))))
    assert again.predict(quantiles=[0.3]).equals(fitted.predict(quantiles=[0.3]))
    assert pickle.loads(pickle.dumps(mn.Forecaster(horizon=9))).horizon == 9


def test_needs_no_files(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Nothing can be made in a folder that is gone."""
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    monkeypatch.setenv("TMPDIR", str(gone))
    monkeypatch.setattr(tempfile, "tempdir", str(gone))
    forecaster = mn.Forecaster(horizon=2, epochs=1).fit(sales(2)).update(sales(3, 62))
    assert len(forecaster.predict()) == 6


def test_mistakes_with_models(fitted: mn.Forecaster, tmp_path: Path) -> None:
    with pytest.raises(ValueError, match="no models yet"):
        mn.Forecaster().predict(sales())
    with pytest.raises(FileNotFoundError):
        mn.Forecaster.load(tmp_path / "absent")
    with pytest.raises(ValueError, match="state.jsonl.*Name a folder of models"):
        mn.Forecaster.load(tmp_path)
    fitted.save(tmp_path)
    with pytest.raises(OSError, match="cannot write"):
        fitted.save(tmp_path / "state.jsonl")
    with pytest.raises(ValueError, match="keep no history"):
        mn.Forecaster.load(tmp_path).predict()
    with pytest.raises(ValueError, match="`metric` differs from the saved models'"):
        mn.Forecaster.load(tmp_path, metric="rmse").predict(sales())
    with pytest.warns(UserWarning, match="No series has nets"):
        fitted.predict(sales().assign(unique_id=lambda frame: frame.unique_id + "x"))
    with (tmp_path / "lag-nets.safetensors").open("ab") as file:
        file.write(b"x")
    with pytest.raises(ValueError, match="lag-nets.safetensors is damaged"):
        mn.Forecaster.load(tmp_path)


def test_warnings_and_notes_reach_the_caller(
    caplog: pytest.LogCaptureFixture, capfd: pytest.CaptureFixture[str]
) -> None:
    sparse = sales(2).sample(frac=0.7, random_state=1)
    options: dict[str, Any] = {"horizon": 2, "epochs": 1, "features": "deal", "origin": "end"}
    with caplog.at_level(logging.INFO), pytest.warns(UserWarning, match="absent='zero'") as caught:
        mn.forecast(sparse, **options)
    assert caught[0].filename == __file__
    assert "With no `future` frame" in caplog.text
    assert capfd.readouterr() == ("", "")
    forecaster = mn.Forecaster(absent="gap", progress=True, **options).fit(sparse)
    assert 'Column "deal" was read as categories' in forecaster.summary_
    shown = capfd.readouterr().err
    assert "Training" in shown and forecaster.summary_ in shown


def test_every_warning_of_the_program_is_raised(tmp_path: Path) -> None:
    table = sales(3)
    table = table[table.price > 2.8].assign(y=1)
    said = program(table, tmp_path / "out", *COLUMNS, "--horizon", 2, "--epochs", 1)
    with pytest.warns(UserWarning) as caught:
        mn.forecast(table, horizon=2, epochs=1)
    assert len(caught) == said.count("Warning: ") == 2
    assert "count as 0" in str(caught[0].message) and '"mean"' in str(caught[1].message)


def test_ctrl_c_stops_it_and_keeps_the_models(fitted: mn.Forecaster) -> None:
    forecaster = copy.copy(fitted)
    before, threads = forecaster.predict(), threading.active_count()
    forecaster.epochs = 100_000
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    # The timer could not run if the GIL were held.
    timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
    start = time.monotonic()
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        forecaster.update(sales(10, 62))
    assert time.monotonic() - start < 1.5
    while threading.active_count() > threads:
        assert time.monotonic() - start < 5, "the training goes on"
        time.sleep(0.01)
    assert forecaster.predict().equals(before)


def test_threads_share_a_forecaster(fitted: mn.Forecaster) -> None:
    expected = fitted.predict()
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: fitted.predict().equals(expected), range(8)))


def test_threads_that_append_lose_no_rows() -> None:
    forecaster = mn.Forecaster(horizon=1, epochs=1, origin="end").fit(sales(4))
    last_day = sales(4, 61).groupby("unique_id").tail(1)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda k: forecaster.update(last_day.iloc[[k]], append=True), range(4)))
    assert forecaster.models_["rows"].to_list() == [61] * 4


def _in_worker(forecaster: mn.Forecaster) -> Any:
    forecaster.threads = 2
    return forecaster.update(sales(10, 62)).predict()


def test_forked_workers(fitted: mn.Forecaster) -> None:
    expected = _in_worker(copy.copy(fitted))
    warnings.filterwarnings("ignore", ".*fork")  # Python's and Polars' own advice
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert all(map(expected.equals, pool.map_async(_in_worker, [fitted] * 2).get(120)))


def test_the_command(tmp_path: Path) -> None:
    assert "10 series: 10 ok" in program(sales(), tmp_path / "out", *COLUMNS, "--horizon", 1)
    words = [str(tmp_path / "out.csv"), "--out", str(tmp_path / "out"), *COLUMNS]
    failed = subprocess.run(COMMAND + words, capture_output=True, text=True)
    assert failed.returncode == 1 and "give --horizon" in failed.stderr
    words += ["--horizon", "1", "--epochs", "100000"]
    with subprocess.Popen(COMMAND + words, stderr=subprocess.PIPE, text=True) as running:
        assert running.stderr is not None and "Reading" in running.stderr.readline()
        running.send_signal(signal.SIGINT)
        assert "no file was changed" in running.communicate(timeout=30)[1]
    assert running.returncode == 130


def test_narwhals_is_needed_only_for_frames() -> None:
    script = "import sys; sys.modules['narwhals'] = None; import manynets; manynets.forecast(0)"
    failed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert failed.stderr.endswith("needs narwhals 2 or later: pip install narwhals\n")


def test_the_manuals_program(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    names: dict[str, Any] = {}
    for block in blocks:
        if "mn.forecast(" in block or "mn.Forecaster" in block:
            exec(block, names)
    assert len(names["forecasts"]) == 2 * 14 and len(names["later"]) == 2 * 7


@pytest.mark.parametrize("polars", [False, True])
def test_cross_validation_is_in_the_callers_keys_and_times(polars: bool) -> None:
    days = pd.date_range("2024-03-01", periods=40, tz="Europe/Berlin")
    frame = pd.DataFrame(
        {"shop": np.repeat([7, 3], 40), "day": days.append(days), "units": np.arange(80.0) % 9 + 20}
    )
    given = pl.from_pandas(frame) if polars else frame
    found: Any = mn.cross_validate(given, "shop", "day", "units", 6, origins=2, quantiles=[0.3])
    assert type(found) is type(given)
    found = found.to_pandas() if polars else found
    assert list(found)[:5] == ["shop", "day", "origin", "units", "forecast"]
    assert found["origin"].unique().tolist() == [days[27], days[33]]
    assert len(found.merge(frame, on=["shop", "day", "units"])) == len(found) == 24
    then = mn.forecast(frame[frame["day"] <= days[33]], "shop", "day", "units", 6)
    np.testing.assert_array_equal(found[found["origin"] == days[33]]["forecast"], then["forecast"])
    with pytest.raises(ValueError, match="Lower `origins`"):
        mn.cross_validate(given, "shop", "day", "units", 6, origins=7)
    with pytest.raises(ValueError, match="origins is 0"):
        mn.cross_validate(given, "shop", "day", "units", 6, origins=0)
