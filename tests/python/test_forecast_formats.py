"""The command reads gzip, Parquet and workbooks as it reads CSV, and writes Parquet."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from manynets._forecasting import main

LEVELS = {"007": 1.5, "7": 2.5, "-A": 3.5, "'-A": 4.5, "'-5": 5.5, 'Łódź, "x"': 6.5}
DAYS = pd.date_range("2024-02-26", periods=4)
TABLE = pd.DataFrame(
    [(key, day, level, None) for key, level in LEVELS.items() for day in DAYS],
    columns=["id", "t", "y", "note"],
)


def words(history: Path, *flags: object) -> list[str]:
    columns = ["--id", "id", "--time", "t", "--target", "y", "--quiet"]
    return [str(word) for word in (history, *columns, "--out", history.parent / "o", *flags)]


def run(history: Path, *flags: object) -> int:
    return main(words(history, *flags))


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("a.csv", "to_csv"),
        ("a.csv.gz", "to_csv"),
        ("a.parquet", "to_parquet"),
        ("a.xlsx", "to_excel"),
    ],
)
def test_keys_and_values_come_through(name: str, method: str, tmp_path: Path) -> None:
    getattr(TABLE, method)(tmp_path / name, index=False)
    assert run(tmp_path / name, "--horizon", 1, "--parquet", tmp_path / "out.parquet") == 0
    result = pd.read_parquet(tmp_path / "out.parquet")
    assert dict(zip(result.id, result.forecast, strict=True)) == LEVELS
    assert set(pd.to_datetime(result.t)) == {pd.Timestamp("2024-03-01")}


def test_parquet_keeps_its_types_and_serves_as_a_plan(tmp_path: Path) -> None:
    table = pd.DataFrame({"id": 2**62 + 1, "t": DAYS, "y": 3.0, "tags": [["a"]] * 4})
    table.to_parquet(history := tmp_path / "a.parquet")
    assert run(history, "--horizon", 2, "--parquet", first := tmp_path / "first.parquet") == 0
    assert run(history, f"--future={first}", "--parquet", tmp_path / "second.parquet") == 0
    result = pd.read_parquet(tmp_path / "second.parquet")
    assert result.id.to_list() == [2**62 + 1] * 2 and result.t.dtype == table.t.dtype


def test_parquet_overwrites_nothing_that_the_run_needs(
    tmp_path: Path, capfd: pytest.CaptureFixture[str]
) -> None:
    TABLE.to_csv(history := tmp_path / "a.csv", index=False)
    (plan := tmp_path / "plan.csv").write_text("id,t\n7,2024-03-01\n")
    (link := tmp_path / "link.parquet").symlink_to(history)
    before = history.read_bytes(), plan.read_bytes()
    for target in (history, plan, link, tmp_path / "o" / "state.jsonl"):
        assert run(history, f"--future={plan}", "--parquet", target) == 1
        assert "would be overwritten" in capfd.readouterr().err
    assert run(history, "--horizon", 1, "--parquet", tmp_path / "none" / "f.parquet") == 1
    assert "folder that exists" in capfd.readouterr().err
    assert (history.read_bytes(), plan.read_bytes()) == before and not (tmp_path / "o").exists()
    assert run(history, "--horizon", 1, "--parquet", tmp_path / "o" / "f.parquet") == 0


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2024-10-01", periods=30, tz="Europe/Berlin"),
        pd.date_range("2024-10-01", periods=30, tz="UTC"),
        *(pd.period_range("2020-01-06", periods=30, freq=step) for step in "DWMQYh"),
    ],
    ids=lambda times: str(times.dtype),
)
@pytest.mark.parametrize("fresh", [False, True], ids=["with pandas", "in a new process"])
def test_parquet_times_go_on_in_their_type(times: pd.Index, fresh: bool, tmp_path: Path) -> None:
    history, result = tmp_path / "a.parquet", tmp_path / "f.parquet"
    pd.DataFrame({"id": "a", "t": times[:25], "y": 3.0}).to_parquet(history)
    flags = ["--horizon", "5", "--parquet", str(result)]
    if fresh:
        command = Path(sys.executable).with_name("manynets-forecast")
        subprocess.run([command, *words(history, *flags)], check=True)
    else:
        assert run(history, *flags) == 0
    assert pd.read_parquet(result).t.to_list() == times[25:].to_list()


def test_faults_name_the_file_or_the_library(
    tmp_path: Path, capfd: pytest.CaptureFixture[str], monkeypatch: pytest.MonkeyPatch
) -> None:
    for name in ("a.csv.gz", "a.parquet", "a.xlsx"):
        (tmp_path / name).write_text("id,t,y")
        assert run(tmp_path / name, "--horizon", 1) == 1
        assert f"error: {tmp_path / name}: " in capfd.readouterr().err
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert run(tmp_path / "a.xlsx", "--horizon", 1) == 1
    assert "pip install openpyxl" in capfd.readouterr().err
