"""Frames of either kind. Only what narwhals lacks is written for pandas and Polars apart."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

try:
    import narwhals.stable.v2 as nw
except ImportError as error:
    raise ImportError(
        "forecasting from a data frame needs narwhals 2 or later: pip install narwhals",
        name="narwhals",
    ) from error

Frame = nw.DataFrame[Any]
Series = nw.Series[Any]
Positions = NDArray[np.int64]


def is_pandas(data: Frame | Series) -> bool:
    return data.implementation.is_pandas()


def pandas() -> Any:
    """Called only for a frame that pandas has made."""
    return sys.modules["pandas"]


def wrap(field: str, native: Any, like: Frame | None = None) -> Frame:
    if nw.dependencies.is_polars_lazyframe(native):
        raise TypeError(f"{field} is a LazyFrame, but must be a DataFrame: call collect()")
    if not (
        nw.dependencies.is_pandas_dataframe(native) or nw.dependencies.is_polars_dataframe(native)
    ):
        raise TypeError(
            f"{field} is of type {type(native).__name__}, but must be a pandas or Polars DataFrame"
        )
    frame: Frame = nw.from_native(native, eager_only=True)
    if like is not None and frame.implementation != like.implementation:
        raise TypeError(
            f"{field} is from {frame.implementation}, but frame is from {like.implementation}"
        )
    return frame


def wrap_series(native: Any, name: str) -> Series:
    series: Series = nw.from_native(native.rename(name), series_only=True)
    return series


def first_row(mask: Series) -> int | None:
    return int(mask.to_numpy().argmax()) if mask.any() else None


def take(frame: Frame, rows: Positions) -> Frame:
    return nw.maybe_reset_index(frame[rows])


def factorize(column: Series) -> tuple[Positions, Positions]:
    """A code for each row, and the first row with each code. Nulls share a code."""
    rows = np.arange(len(column))
    if is_pandas(column):
        codes, values = pandas().factorize(column.to_native(), use_na_sentinel=False)
        firsts = np.full(len(values), len(column))
        np.minimum.at(firsts, codes, rows)
        return codes.astype(np.int64, copy=False), firsts
    numbered = column.alias("value").to_frame().with_row_index("row")
    first = numbered.select(nw.col("row").min().over("value"))["row"].to_numpy()
    is_first = first == rows
    return (np.cumsum(is_first) - 1)[first], np.flatnonzero(is_first)


def factorize_rows(frame: Frame, names: Sequence[str]) -> tuple[Positions, Positions]:
    """The same for several columns together."""
    if not names:
        return np.zeros(len(frame), np.int64), np.zeros(1, np.int64)
    codes, firsts = factorize(frame[names[0]])
    for name in names[1:]:
        more, distinct = factorize(frame[name])
        pairs = nw.new_series("pair", codes * len(distinct) + more, backend=frame.implementation)
        codes, firsts = factorize(pairs)
    return codes, firsts


def values_at(column: Series, rows: Positions) -> list[Any]:
    """As Python's objects, with None for null and NaN."""
    chosen = column[rows]
    return [
        None if absent or value != value else value
        for value, absent in zip(chosen.to_list(), chosen.is_null().to_list(), strict=True)
    ]


def is_categorical(column: Series) -> bool:
    return column.dtype in (nw.Categorical, nw.Enum)


def without_categories(column: Series) -> Series:
    if not is_categorical(column):
        return column
    if not is_pandas(column):
        return column.cast(nw.String)
    native = column.to_native()
    return wrap_series(native.astype(native.cat.categories.dtype), column.name)


def to_floats(column: Series) -> NDArray[np.floating[Any]] | None:
    """With NaN for null; None unless it holds real numbers or truth values."""
    if not is_pandas(column):
        if column.dtype.is_float():
            return column.to_numpy()
        is_number = column.dtype.is_numeric() or column.dtype == nw.Boolean
        if is_number or column.null_count() == len(column):
            return column.cast(nw.Float64).to_numpy()
        return None
    native = column.to_native()
    if native.dtype == np.float32:
        return np.asarray(native)
    kinds = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty")
    if native.dtype.kind in "biuf" or pandas().api.types.infer_dtype(native) in kinds:
        return np.asarray(native.to_numpy(dtype=np.float64, na_value=np.nan))
    return None


def stacked(top: Frame, bottom: Frame) -> Frame:
    """Categories are united, and other types that differ are widened."""
    if is_pandas(top):
        parts = [top.to_native(), bottom.to_native()]
        whole = pandas().concat(parts, ignore_index=True)
        for name in top.columns:
            if is_categorical(top[name]) and whole[name].dtype != "category":
                known = parts[0][name].dtype
                added = parts[1][name].dropna().astype(object).drop_duplicates()
                levels = [*known.categories, *added[~added.isin(known.categories)]]
                whole[name] = whole[name].astype(pandas().CategoricalDtype(levels, known.ordered))
        return wrap("frame", whole)
    for name in top.columns:
        upper, lower = top[name], bottom[name]
        if upper.dtype != lower.dtype and (is_categorical(upper) or is_categorical(lower)):
            common = nw.Categorical if is_categorical(upper) else nw.String
            top = top.with_columns(upper.cast(nw.String).cast(common))
            bottom = bottom.with_columns(lower.cast(nw.String).cast(common))
    parts = [top.to_native(), bottom.to_native()]
    return wrap("frame", sys.modules["polars"].concat(parts, how="vertical_relaxed"))


def snapshot(frame: Frame) -> Any:
    """A native frame that later changes to the caller's do not reach."""
    native = frame.to_native()
    return native.copy() if is_pandas(frame) else native.clone()


def assemble(labels: Sequence[Series], results: Mapping[str, Any], like: Frame) -> Any:
    """A result whose name a label has gets an underscore. NaN is null in Polars."""
    columns = {label.name: label for label in labels}
    for name, values in results.items():
        while name in columns:
            name += "_"
        series = nw.new_series(name, values, backend=like.implementation)
        if series.dtype.is_float() and not is_pandas(like):
            series = wrap_series(series.to_native().fill_nan(None), name)
        columns[name] = series
    first, *others = columns.values()
    return first.to_frame().with_columns(others).to_native()
