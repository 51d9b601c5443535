"""A frame's keys, times and values reach the models unchanged, and come back in their types."""

import datetime
import decimal
from pathlib import Path
from typing import Any, get_args, get_type_hints

import manynets as mn
import numpy as np
import pandas as pd
import polars as pl
import pytest

pytestmark = pytest.mark.filterwarnings("error")

ROWS, AHEAD = 24, 6


def ahead(frame: Any, **options: Any) -> Any:
    defaults: dict[str, Any] = {"horizon": AHEAD, "epochs": 1}
    return mn.forecast(frame, **defaults | options)


def levels(keys: Any) -> Any:
    """Series i stays at i + 1, so a forecast tells whose it is."""
    rows = np.tile(np.arange(len(keys)), 3)
    columns = {"ds": np.repeat([1, 2, 3], len(keys)), "y": rows + 1.0}
    if isinstance(keys, pl.Series):
        return pl.DataFrame({"unique_id": keys[rows]} | columns)
    return pd.DataFrame({"unique_id": keys.iloc[rows]} | columns)


TEXTS = ["007", "7", "NA", "", "null", "=1+1", 'a,"b"\n', "\t--id", "größe", "1.0"]
KEYS = [
    pd.Series(TEXTS),
    pd.Series(TEXTS, dtype=object),
    pd.Series(TEXTS, dtype=pd.CategoricalDtype([*TEXTS, "unused"], ordered=True)),
    pd.Series([2**64 - 1, 2**64 - 2, 0], dtype="uint64"),
    pd.Series([10, -3, 9], dtype="Int8"),
    pd.Series([5, 3], dtype="category"),
    pd.Series([0.1, 2.0]),
    pd.Series([True, False]),
    pd.Series(pd.to_datetime(["2020-01-01", "2021-01-01"])),
    pl.Series(TEXTS),
    pl.Series(TEXTS, dtype=pl.Categorical),
    pl.Series(TEXTS, dtype=pl.Enum(TEXTS[::-1])),
    pl.Series([2**53 + 1, 2**53, -1]),
    pl.Series([3, 200], dtype=pl.UInt8),
]


@pytest.mark.parametrize("keys", KEYS, ids=lambda keys: str(keys.dtype)[:12])
def test_keys_stay(keys: Any) -> None:
    frame = levels(keys)
    forecaster = mn.Forecaster(horizon=1).fit(frame)
    for result in (forecaster.predict(), forecaster.predict(future=forecaster.predict())):
        assert result["unique_id"].dtype == forecaster.models_["unique_id"].dtype == keys.dtype
        found = dict(zip(result["unique_id"], result["forecast"], strict=True))
        assert found == pytest.approx({key: i + 1 for i, key in enumerate(keys)})


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_keys_that_look_alike(kind: Any) -> None:
    frame = kind({"unique_id": ["a", "a\t", "a "], "ds": [1] * 3, "y": [1, 2, 3]})
    for key, level in [("a", 1), ("a\t", 2), ("a ", 3)]:
        with pytest.warns(UserWarning, match="kept apart"):
            result = ahead(frame, future=kind({"unique_id": [key], "ds": [2]}))
        assert result["forecast"].to_list() == pytest.approx([level])
    with pytest.raises(ValueError, match="keys of row 0 and row 1 differ, but both read as"):
        ahead(kind({"unique_id": ["\xe9", "e\u0301"], "ds": [1, 2], "y": [1, 2]}))


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_several_keys_and_times(kind: Any) -> None:
    frame = kind(
        {
            "status": ["a", "a", None] * 3,
            "lower": [1, 2, 1] * 3,
            "year": [2024] * 9,
            "month": [10] * 3 + [11] * 3 + [12] * 3,
            "y": [1, 2, 3] * 3,
        }
    )
    forecaster = mn.Forecaster(["status", "lower"], ["year", "month"], horizon=1).fit(frame)
    result = forecaster.predict()
    names = ["status", "lower", "year", "month", "forecast", "lower_", "upper", "mean"]
    assert list(result.columns) == names
    assert [result[name].to_list() for name in names[1:4]] == [[1, 1, 2], [2025] * 3, [1] * 3]
    assert pd.isna(result["status"][0])
    assert result["forecast"].to_list() == pytest.approx([3, 1, 2])
    assert forecaster.models_["status_"][0] == "too short"


def dates(start: str, freq: str, **options: Any) -> Any:
    return pd.Series(pd.date_range(start, periods=ROWS + AHEAD, freq=freq, **options))


def periods(start: str, freq: str) -> Any:
    return pd.Series(pd.period_range(start, periods=ROWS + AHEAD, freq=freq))


def stamps(start: str, step: str, unit: Any = "us", zone: str | None = None) -> Any:
    first = datetime.datetime.fromisoformat(start)
    end = first + datetime.timedelta(days=1000 if step != "1h" else 3)
    column = pl.datetime_range(first, end, step, time_unit=unit, time_zone=zone, eager=True)
    return column[: ROWS + AHEAD]


COUNT = np.arange(ROWS + AHEAD)
TIMES = {
    **{unit: dates("2024-01-01", "D", unit=unit) for unit in ("s", "ms", "us", "ns")},
    "before 1970": dates("1969-12-31 22:00", "5min"),
    "month ends": dates("2020-02-01", "MS") - pd.Timedelta(days=1),
    "business days": dates("2024-01-01", "B"),
    "utc": dates("2024-01-01", "h", tz="UTC"),
    "fixed offset": dates("2024-01-01", "D", tz=datetime.timezone(datetime.timedelta(hours=5.75))),
    # In these the clocks first change among the forecasts, so no rule could be told from the rows.
    "days in Berlin": dates("2024-03-05", "D", tz="Europe/Berlin", unit="ns"),
    "days in London": dates("2024-03-05", "D", tz="dateutil/Europe/London"),
    "days in Lord Howe": dates("2024-03-12", "D", tz="Australia/Lord_Howe"),
    "hours in New York": dates("2024-11-02 00:00", "h", tz="America/New_York"),
    "an hour twice": dates("2024-10-26 12:00", "h", tz="Europe/Berlin"),
    "months in Santiago": dates("2022-03-01", "MS", tz="America/Santiago"),
    "date objects": dates("2024-01-01", "W").dt.date,
    "datetime objects": dates("2024-03-05", "D", tz="Europe/Berlin").astype(object),
    **{f"period {f}": periods("2021-11", f) for f in ("h", "D", "W", "W-WED", "M", "Q", "Q-MAR")},
    "years": periods("1990", "Y-JUN"),
    "counts": pd.Series(5 * COUNT - 20, dtype="int16"),
    "nullable counts": pd.Series(COUNT, dtype="UInt8"),
    "floats": pd.Series(COUNT + 1.0),
    "202401": periods("2022-01", "M").dt.strftime("%Y%m").astype("int32"),
    "text": dates("2024-01-01", "D").dt.strftime("%d.%m.%Y"),
    "polars dates": stamps("2024-01-01", "1w").dt.date(),
    **{f"polars {unit}": stamps("2024-01-01", "1h", unit) for unit in ("ms", "us", "ns")},
    "polars days in Sydney": stamps("2024-09-10", "1d", "ns", "Australia/Sydney"),
    "polars hours in Berlin": stamps("2024-03-30", "1h", "ms", "Europe/Berlin"),
    "polars counts": pl.Series(COUNT, dtype=pl.UInt16),
    "polars text": stamps("2022-01-01", "1mo").dt.strftime("%Y-%m"),
}


@pytest.mark.parametrize("name", TIMES)
def test_times_go_on(name: str) -> None:
    times = TIMES[name]
    kind: Any = pl.DataFrame if isinstance(times, pl.Series) else pd.DataFrame
    whole = kind({"ds": times, "y": COUNT * 7 % 5 + COUNT})
    result = ahead(whole[:ROWS], id=None)
    assert result["ds"].dtype == times.dtype
    assert result["ds"].to_list() == times[ROWS:].to_list()
    asked = ahead(whole[:ROWS], id=None, future=whole[ROWS:][::-1])
    assert asked["forecast"].to_list() == result["forecast"].to_list()[::-1]


@pytest.mark.parametrize("name", ["an hour twice", "period W", "period Q-MAR", "years", "202401"])
def test_times_are_read_as_the_program_reads_them(name: str, tmp_path: Path) -> None:
    from manynets._forecasting import main

    frame = pd.DataFrame({"ds": TIMES[name], "y": COUNT * 7 % 5 + COUNT})
    frame.to_csv(tmp_path / "in.csv", index=False)
    flags = ["--time", "ds", "--target", "y", "--horizon", "3", "--out", str(tmp_path / "out")]
    assert main([str(tmp_path / "in.csv"), *flags]) == 0
    mn.Forecaster(id=None, horizon=3).fit(frame).save(tmp_path / "ours")
    for file in ("forecasts.csv", "state.jsonl"):
        assert (tmp_path / "ours" / file).read_text() == (tmp_path / "out" / file).read_text()


@pytest.mark.parametrize("polars", [False, True])
@pytest.mark.parametrize("name", ["hours in New York", "an hour twice"])
def test_timezone_names_the_clock_of_naive_times(name: str, polars: bool) -> None:
    zoned = pd.DataFrame({"ds": TIMES[name].dt.as_unit("us"), "y": COUNT * 7 % 5 + COUNT})
    expected = ahead(zoned[:ROWS], id=None)["forecast"].to_list()
    local = zoned.ds.dt.tz_localize(None)
    kind: Any = pl.DataFrame if polars else pd.DataFrame
    whole = kind({"ds": local.to_numpy(), "y": zoned.y.to_numpy()})
    for future in (None, whole[ROWS:]):
        result = ahead(whole[:ROWS], id=None, timezone=str(zoned.ds.dt.tz), future=future)
        assert result["ds"].to_list() == local[ROWS:].to_list()
        assert result["forecast"].to_list() == expected


def test_the_annotated_choices_are_the_librarys() -> None:
    def words(hint: Any) -> list[str]:
        return [hint] if isinstance(hint, str) else [w for a in get_args(hint) for w in words(a)]

    choices = {name: words(hint) for name, hint in get_type_hints(mn.Forecaster).items()}
    assert choices["metric"]
    for name in filter(choices.__getitem__, choices):
        with pytest.raises(ValueError, match="must be one of") as caught:
            ahead(small(), **{name: "?"})
        assert set(str(caught.value).split("'")[3::2]) == set(choices[name])


def test_a_day_with_no_midnight() -> None:
    days = pd.date_range("2024-04-01", "2024-04-27").tz_localize(
        "Africa/Cairo", nonexistent="shift_forward"
    )
    result = ahead(pd.DataFrame({"ds": days[:-3], "y": 1}), id=None, horizon=3)
    assert days[-2].hour == 1 and result.ds.to_list() == days[-3:].to_list()


def test_times_at_the_end_of_their_type() -> None:
    small = np.arange(120, 127, dtype=np.int8)
    for kind in (pd.DataFrame, pl.DataFrame):
        assert ahead(kind({"ds": small, "y": small}), id=None)["ds"].to_list()[-1] == 132
        late = np.datetime64("2262-04-01", "ns") + np.arange(7).astype("m8[D]")
        with pytest.raises(ValueError, match="nanoseconds, which end in 2262"):
            ahead(kind({"ds": late, "y": small}), id=None)


def test_transactions_are_added_up_by_the_local_day() -> None:
    start = pd.Timestamp("2024-03-01 00:10:00.25", tz="Asia/Tokyo")
    frame = pd.DataFrame({"ds": pd.date_range(start, periods=40, freq="6h"), "y": 1})
    result = ahead(frame, id=None, step="1d", duplicates="sum", horizon=1)
    assert result.ds[0] == pd.Timestamp("2024-03-11", tz="Asia/Tokyo")
    assert result.forecast[0] == pytest.approx(4)
    with pytest.warns(UserWarning, match="kept to the second"):
        ahead(frame, id=None)


VALUES = [None if t % 9 == 4 else t * 7 % 5 + t for t in range(30)]
NANS = np.array(VALUES, np.float64)
# The reader keeps words in NaNs such as this.
ODD_NAN = np.where(np.isnan(NANS), np.uint32(0x7FD0_0000).view(np.float32), NANS.astype(np.float32))


@pytest.mark.parametrize(
    "values",
    [
        pd.Series(VALUES, dtype="Int64"),
        pd.Series(VALUES, dtype="Float32"),
        pd.Series(VALUES, dtype=object),
        pd.Series([pd.NA if v is None else decimal.Decimal(v) for v in VALUES]),
        pd.Series(ODD_NAN),
        pd.Series(np.repeat(NANS, 2)[::2], copy=False),
        pl.Series(VALUES),
        pl.Series(NANS),
        pl.Series(VALUES).cast(pl.Float32),
        pl.Series(VALUES).cast(pl.Decimal(9, 2)),
    ],
    ids=lambda values: str(values.dtype),
)
def test_numbers_of_any_type(values: Any) -> None:
    def of(kind: Any, column: Any) -> Any:
        frame = kind({"ds": COUNT, "y": column, "x": column})
        return ahead(frame, id=None, features="x")["forecast"].to_list()

    kind = pl.DataFrame if isinstance(values, pl.Series) else pd.DataFrame
    assert of(kind, values) == of(pd.DataFrame, NANS)


def test_no_forecast_is_null_in_polars() -> None:
    frame = pl.DataFrame({"unique_id": [1, 2], "ds": [1, 1], "y": [5.0, None]})
    with pytest.warns(UserWarning, match="1 of 2 rows have no forecast"):
        forecasts = ahead(frame, horizon=1, origin="row")
    assert forecasts["forecast"].is_null().to_list() == [False, True]


def test_categories_of_numbers_are_categories() -> None:
    frame = pd.DataFrame({"ds": COUNT, "y": COUNT % 3 * 2, "x": pd.Categorical(COUNT % 15)})
    forecaster = mn.Forecaster(id=None, horizon=1, features="x", epochs=1).fit(frame)
    assert '"x" was read as categories: "0", "1", "10"' in forecaster.summary_
    with pytest.warns(UserWarning, match='`future` frame: Column "x" has values.*"99"'):
        forecaster.predict(future=pd.DataFrame({"ds": [30], "x": pd.Categorical([99])}))


def small(**changes: Any) -> pd.DataFrame:
    columns = {"unique_id": "a", "ds": [1, 2, 3], "y": [1.0, 2.0, 4.0]}
    return pd.DataFrame(columns | changes)


DAYS = pd.date_range("2024-01-01", periods=3)


@pytest.mark.parametrize(
    ("frame", "options", "error", "message"),
    [
        ({"y": [1]}, {}, TypeError, "frame is of type dict, but must be a pandas or Polars"),
        (pl.LazyFrame({"y": [1]}), {}, TypeError, "call collect"),
        (small()[:0], {}, ValueError, "frame has no rows"),
        (small(), {"target": "z"}, ValueError, "no column 'z', which `target` names. It has 'uniq"),
        (small().set_index("ds"), {}, ValueError, "reset_index"),
        (small(), {"features": ["y"]}, ValueError, "named twice, by target and by features"),
        (small(), {"id": 3}, TypeError, "id is 3, but must be a column's name"),
        (small(), {"horizon": None}, ValueError, "give `horizon`, or a `future` frame"),
        (small(), {"horizon": 0}, ValueError, "horizon is 0, but must be .* from 1 to 10000"),
        (small(), {"horizon": 2.0}, TypeError, "horizon is 2.0, but must be a whole number"),
        (small(), {"seed": -1}, ValueError, "seed is -1"),
        (small(), {"epochs": 0}, ValueError, "`epochs` must be at least 1"),
        (small(), {"metric": "mse"}, ValueError, "'mse', but must be one of 'mae', 'rmse'"),
        (small(), {"quantiles": [5, 95]}, ValueError, r"quantiles is \[5, 95\], but must be"),
        (small(), {"quantiles": 0.5}, TypeError, "quantiles is 0.5, but must be a list"),
        (small(ds=DAYS), {"timezone": "Mars"}, ValueError, '`timezone` "Mars" is not in'),
        (small(ds=["1", "2024-01-01", "3"]), {}, ValueError, "row 0, .* but row 1 has the date"),
        (small(), {"local": "yes"}, TypeError, "local is 'yes', but must be True or False"),
        (small(), {"feature": "x"}, TypeError, "did you mean 'features'"),
        (small(ds=DAYS), {"step": "1 fortnight"}, ValueError, '`step` "1 fortnight" must be'),
        (small(y=[1, np.inf, 2]), {}, ValueError, "frame: row 1, column 'y' is inf"),
        (small(y=[1, 2, 1e39]), {}, ValueError, r"row 2, column 'y' is 1e\+39"),
        (small(y=["1", "2", "3"]), {}, TypeError, "column 'y' has type .* must hold numbers"),
        (small(y=[1j, 2, 3]), {}, TypeError, "must hold numbers"),
        (small(x=DAYS), {"features": "x"}, TypeError, "column 'x' has type datetime"),
        (small(x=["1", "2", "a"]), {"features": "x"}, ValueError, "row 2, .*Correct it$"),
        (small(unique_id=["a", None, "a"]), {}, ValueError, "row 1, column 'unique_id' is missing"),
        (small(ds=[1, 2, None]), {}, ValueError, "row 2, column 'ds' is missing"),
        (small(ds=[1, 2.5, 3]), {}, ValueError, 'row 1, column "ds": "2.5" is not a date'),
        (small(ds=DAYS - DAYS[0]), {}, TypeError, "column 'ds' has type timedelta"),
        (
            small(unique_id="--id line 7", ds=[1, 2, 1]),
            {},
            ValueError,
            '^frame: row 2, .* is also on row 0 for the key "--id line 7". Add a column to `id`, '
            "or give duplicates='sum', 'mean', 'first' or 'last'$",
        ),
        (small(ds=["1/2/2024", "2/2/2024", "3/2/2024"]), {}, ValueError, "dates='day-first' or"),
        (small(), {"future": small(ds=[4, 5, 4])}, ValueError, "^future: row 2"),
        (small(), {"future": small(ds=DAYS)}, ValueError, "dates in one frame and plain numbers"),
        (small(), {"future": small(unique_id="b")}, ValueError, "no key of the `future` frame"),
        (small(), {"future": pl.DataFrame({"ds": [4]})}, TypeError, "future is from polars"),
        (small(ds=DAYS), {"future": small(ds=DAYS.tz_localize("UTC"))}, TypeError, "time zone"),
    ],
)
def test_mistakes(frame: Any, options: Any, error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        ahead(frame, **options)


@pytest.mark.parametrize("library", [pd, pl])
def test_rows_without_a_forecast_give_a_warning(library: Any) -> None:
    frame = library.DataFrame({"unique_id": [1, 2], "ds": [1, 1], "y": [5.0, np.nan]})
    with pytest.warns(UserWarning, match='6 of 12 rows have no forecast, for lack of .* in "2"'):
        forecasts = ahead(frame)["forecast"].to_numpy()
    np.testing.assert_array_equal(forecasts, [5] * AHEAD + [np.nan] * AHEAD)
