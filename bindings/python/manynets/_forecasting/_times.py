"""Time columns, to what the program reads and from what it answers."""

import contextlib
import datetime
import decimal
import numbers
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ._frames import Positions, Series, is_pandas, pandas, wrap_series

DAY = 86_400
YEAR = 366 * DAY
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def is_instants(column: Series) -> bool:
    """Whether its type is for dates or datetimes, which are read as seconds."""
    if is_pandas(column):
        return bool(column.to_native().dtype.kind == "M")
    return column.dtype in (nw.Date, nw.Datetime)


def without_objects(column: Series) -> Series:
    """Python's datetimes as pandas' own, which have a zone's rules, if they share a zone."""
    native = column.to_native()
    if is_pandas(column) and pandas().api.types.infer_dtype(native) == "datetime":
        with contextlib.suppress(ValueError):
            return wrap_series(pandas().to_datetime(native), column.name)
    return column


def zone_of(column: Series) -> Any:
    if is_pandas(column):
        dtype = column.to_native().dtype
        return getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None)
    return getattr(column.dtype, "time_zone", None)


def _stamps(column: Series) -> Any:
    """NumPy's datetimes, in UTC if there is a zone."""
    if zone_of(column) is None:
        return np.asarray(column.to_numpy(), "M8")
    if is_pandas(column):
        return column.to_native().dt.tz_convert(None).to_numpy()
    return column.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()


def to_seconds(column: Series) -> tuple[Positions, bool]:
    """Since 1970, and whether fractions were dropped."""
    stamps = _stamps(column)
    seconds = stamps.astype("M8[s]")
    return seconds.view(np.int64), bool((seconds != stamps).any())


def _in_zone(seconds: Positions, like: Series) -> Series:
    """In the zone of `like`, by its own library's rules."""
    zone = zone_of(like)
    if is_pandas(like):
        native = pandas().Series(seconds.astype("M8[s]"))
        if zone is not None:
            native = native.dt.tz_localize("UTC").dt.tz_convert(zone)
        return wrap_series(native, like.name)
    stamps = seconds.astype("M8[s]").astype("M8[ms]")
    column = nw.new_series(like.name, stamps, backend=like.implementation)
    return column if zone is None else column.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)


def from_seconds(seconds: Positions, original: Series) -> Series:
    like = without_objects(original)
    unit = getattr(like.dtype, "time_unit", None) or getattr(like.to_native().dtype, "unit", "s")
    if int(seconds.max()) * PER_SECOND[str(unit)] >= 2**63:
        raise ValueError(
            f"the forecasts reach {np.datetime64(int(seconds.max()), 's')}, but column "
            f"{like.name!r} is in nanoseconds, which end in 2262. Give it a longer unit"
        )
    column = _in_zone(seconds, like)
    if is_pandas(like):
        return wrap_series(column.to_native().astype(original.to_native().dtype), like.name)
    return column.cast(like.dtype)


def changes_of_clocks(column: Series, seconds: Positions) -> list[tuple[int, int]]:
    """Each time from which the column's zone has another offset, until a century after its rows."""
    if zone_of(column) is None:
        return []

    def offsets(times: Positions) -> Any:
        zoned = _in_zone(times, column)
        if is_pandas(column):
            local = zoned.to_native().dt.tz_localize(None).to_numpy()
        else:
            local = zoned.dt.replace_time_zone(None).to_numpy()
        return local.astype("M8[s]").view(np.int64) - times

    # A stray row in the year 9999 must not cost a search of 8,000 years.
    span = [seconds.min() - YEAR, seconds.max() + 100 * YEAR]
    first, last = np.clip(span, -70 * YEAR, 230 * YEAR)
    days = np.arange(first, last + DAY, DAY)
    daily = offsets(days)
    changed = np.flatnonzero(np.diff(daily))
    before, after = days[changed], days[changed + 1]
    while (after - before > 1).any():
        middle = (before + after) // 2
        is_old = offsets(middle) == daily[changed]
        before, after = np.where(is_old, middle, before), np.where(is_old, after, middle)
    changes = zip(after.tolist(), daily[changed + 1].tolist(), strict=True)
    return [(int(first), int(daily[0])), *changes]


def _is_period(value: object) -> bool:
    return type(value).__name__ == "Period"


def can_spell(value: object) -> bool:
    kinds = str | numbers.Real | decimal.Decimal | datetime.date | datetime.time
    return (isinstance(value, kinds) and not isinstance(value, bool)) or _is_period(value)


def _parse(text: str, sample: Any) -> Any:
    """A time of the type of `sample`, from the program's spelling."""
    if _is_period(sample):
        return pandas().Period(text.partition("/")[0], sample.freq)
    if isinstance(sample, datetime.datetime):
        parsed = datetime.datetime.fromisoformat(text)
        return parsed if sample.tzinfo is None else parsed.astimezone(sample.tzinfo)
    if isinstance(sample, datetime.date):
        return datetime.datetime.fromisoformat(text).date()
    if isinstance(sample, datetime.time):
        return datetime.time.fromisoformat(text)
    if isinstance(sample, numbers.Integral) and "." not in text:
        return int(text)
    if isinstance(sample, numbers.Real):
        return float(text)
    return decimal.Decimal(text) if isinstance(sample, decimal.Decimal) else text


def from_texts(texts: list[str], like: Series) -> Series:
    """Whole numbers that outgrow the type of `like` get 64 bits."""
    sample = like[:1].to_list()[0]
    values = [_parse(text, sample) for text in texts]
    dtype = like.dtype
    if dtype.is_integer() and dtype != nw.Int128:
        most = np.iinfo(str(dtype).lower()).max
        dtype = dtype if max(values) <= most else nw.Int64()
    elif dtype == nw.Float32 and any(float(np.float32(value)) != value for value in values):
        dtype = nw.Float64()
    if is_pandas(like) and dtype == like.dtype:
        return wrap_series(pandas().Series(values, dtype=like.to_native().dtype), like.name)
    return nw.new_series(like.name, values, dtype, backend=like.implementation)
