"""The formats that the command reads and writes through libraries. The program sees CSV."""

import codecs
import contextlib
import csv
import datetime
import gzip
import importlib
import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


class MissingLibraryError(ValueError):
    """Its message has the remedy."""


def library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        package = name.partition(".")[0]
        raise MissingLibraryError(f"this format needs {package}: pip install {package}") from None


def _unpack(source: Path, target: Path) -> None:
    with gzip.open(source) as packed, target.open("wb") as out:
        shutil.copyfileobj(packed, out)


def _frequency(field: Any) -> str | None:
    """Of pandas' periods, which Parquet holds as bare numbers. Their type is known to pyarrow
    only once pandas has registered it."""
    if (field.metadata or {}).get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(field.metadata[b"ARROW:extension:metadata"])["freq"])
    return getattr(field.type, "freq", None)


def _spelled(column: Any, field: Any) -> Any:
    if (frequency := _frequency(field)) is None:
        return column
    period = library("pandas").Period
    numbers = getattr(column, "storage", column).to_pylist()
    texts = {n: str(period(ordinal=n, freq=frequency)) for n in set(numbers) - {None}}
    return library("pyarrow").array(list(map(texts.get, numbers)), "string")


def _typed(texts: Any, field: Any) -> Any:
    if (frequency := _frequency(field)) is None:
        return texts.cast(field.type)
    starts = [text.partition("/")[0] for text in texts.to_pylist()]
    return library("pyarrow").array(library("pandas").PeriodIndex(starts, freq=frequency).array)


def _fields(sources: list[Path]) -> dict[str, Any]:
    """By their names in lower case, as the program matches those."""
    schemas = [library("pyarrow.parquet").read_schema(path) for path in sources]
    return {field.name.lower(): field for schema in schemas for field in schema}


def zone_of(column: str, sources: list[Path]) -> str | None:
    """The name of a Parquet column's time zone, unless that is UTC or a fixed offset."""
    field = _fields(sources).get(column.lower())
    zone = None if field is None else getattr(field.type, "tz", None)
    return None if zone is None or zone == "UTC" or zone[0] in "+-" else str(zone)


def _from_parquet(source: Path, target: Path) -> None:
    arrow = library("pyarrow")
    with library("pyarrow.parquet").ParquetFile(source) as file, target.open("wb") as out:
        fields = [field for field in file.schema_arrow if not arrow.types.is_nested(field.type)]
        out.write(codecs.BOM_UTF8)  # whatever --encoding says of the other file
        schema = arrow.schema(
            [(field.name, "string" if _frequency(field) else field.type) for field in fields]
        )
        with library("pyarrow.csv").CSVWriter(out, schema) as writer:
            for batch in file.iter_batches(columns=schema.names):
                columns = list(map(_spelled, batch.columns, fields))
                writer.write_batch(arrow.record_batch(columns, schema=schema))


def _cell(value: object) -> object:
    """A workbook has no type for a date without a time."""
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date()
    return value


def _from_workbook(source: Path, target: Path) -> None:
    book = library("openpyxl").load_workbook(source, read_only=True, data_only=True)
    with contextlib.closing(book), target.open("w", encoding="utf-8-sig", newline="") as out:
        sheet, *others = (one for one in book.worksheets if one.sheet_state == "visible")
        if others:
            print(f"{source}: only its first sheet, {sheet.title!r}, is read.", file=sys.stderr)
        sheet.reset_dimensions()  # some programs record too few rows
        width = 0
        writer = csv.writer(out)
        for row in sheet.iter_rows(values_only=True):
            width = max(width, len(row))
            writer.writerow([*map(_cell, row), *[None] * (width - len(row))])


READERS: dict[str, Callable[[Path, Path], None]] = {
    ".gz": _unpack,
    ".parquet": _from_parquet,
    ".xlsx": _from_workbook,
}


def write_parquet(folder: Path, target: Path, sources: list[Path]) -> None:
    """The folder's forecasts. Keys and times have their types in the `sources`, or are text."""
    arrow, parquet, text = (library("pyarrow" + part) for part in ("", ".parquet", ".csv"))
    with (folder / "forecasts.csv").open(encoding="utf-8", newline="") as file:
        names = next(csv.reader(file))
    with (folder / "state.jsonl").open(encoding="utf-8") as file:
        keys = len(json.loads(file.readline())["columns"]["keys"])
    labels = len(names) - 1 - names[::-1].index("forecast")
    kinds = {f"f{i}": "string" if i < labels else "float32" for i in range(len(names))}
    table = text.read_csv(
        folder / "forecasts.csv",
        text.ReadOptions(column_names=list(kinds), skip_rows_after_names=1),
        text.ParseOptions(newlines_in_values=True),
        text.ConvertOptions(column_types=kinds),
    )
    fields = _fields(sources)
    columns = table.columns
    for i in range(labels):
        names[i] = _unguarded(arrow.array([names[i]]))[0].as_py()
        columns[i] = _unguarded(columns[i]) if i < keys else columns[i]
        with contextlib.suppress(KeyError, ValueError, arrow.ArrowException):
            columns[i] = _typed(columns[i], fields[names[i].lower()])
    parquet.write_table(arrow.table(columns, names=names), target)


def _unguarded(texts: Any) -> Any:
    """Without the apostrophe that the program puts before a formula; see table/formulas.hpp."""
    compute = library("pyarrow.compute")
    guarded = compute.match_substring_regex(texts, r"^'+\s*([=+@]|-[\s\S]*[^\d\s])")
    return compute.if_else(guarded, compute.utf8_slice_codeunits(texts, 1), texts)
