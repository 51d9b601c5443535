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


def library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        package = name.partition(".")[0]
        raise ValueError(f"this format needs {package}: pip install {package}") from None


def _unpack(source: Path, target: Path) -> None:
    with gzip.open(source) as packed, target.open("wb") as out:
        shutil.copyfileobj(packed, out)


def _from_parquet(source: Path, target: Path) -> None:
    arrow = library("pyarrow")
    with library("pyarrow.parquet").ParquetFile(source) as file, target.open("wb") as out:
        schema = file.schema_arrow
        names = [field.name for field in schema if not arrow.types.is_nested(field.type)]
        out.write(codecs.BOM_UTF8)  # whatever --encoding says of the other file
        schema = arrow.schema([schema.field(name) for name in names])
        with library("pyarrow.csv").CSVWriter(out, schema) as writer:
            for batch in file.iter_batches(columns=names):
                writer.write_batch(batch)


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
    types = {field.name: field.type for path in sources for field in parquet.read_schema(path)}
    columns = table.columns
    for i in range(labels):
        names[i] = _unguarded(arrow.array([names[i]]))[0].as_py()
        columns[i] = _unguarded(columns[i]) if i < keys else columns[i]
        with contextlib.suppress(KeyError, arrow.ArrowException):
            columns[i] = columns[i].cast(types[names[i]])
    parquet.write_table(arrow.table(columns, names=names), target)


def _unguarded(texts: Any) -> Any:
    """Without the apostrophe that the program puts before a formula; see table/formulas.hpp."""
    compute = library("pyarrow.compute")
    guarded = compute.match_substring_regex(texts, r"^'+\s*([=+@]|-[\s\S]*[^\d\s])")
    return compute.if_else(guarded, compute.utf8_slice_codeunits(texts, 1), texts)
