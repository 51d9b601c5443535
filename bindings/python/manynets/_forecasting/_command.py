"""The command `manynets-forecast`: the program, with more formats around it."""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .. import _forecast
from . import _formats

_OWN_SUFFIXES = (".csv", ".html", ".jsonl", ".safetensors")  # of the files in the output folder


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the program with these arguments, or the command line's. Returns its exit status."""
    parser = argparse.ArgumentParser("manynets-forecast", add_help=False, allow_abbrev=False)
    for flag in ("--parquet", "--out"):
        parser.add_argument(flag, type=Path)
    own, words = parser.parse_known_args(arguments)
    try:
        with tempfile.TemporaryDirectory(prefix="manynets-") as folder:
            return _run(words, own.out, own.parquet, Path(folder))
    except (ValueError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _check_parquet(target: Path, words: list[str], out: Path | None) -> None:
    """Before the training."""
    _formats.library("pyarrow")
    if "--excel" in words:
        raise ValueError("--parquet cannot go with --excel")
    place, folder = target.resolve(), out and out.resolve()
    if place.is_dir() or place == folder or not (place.parent.is_dir() or place.parent == folder):
        raise ValueError(f"--parquet {target} must name a file in a folder that exists")
    given = (Path(word.removeprefix("--future=")) for word in words)
    is_input = place.exists() and any(os.path.isfile(one) and one.samefile(place) for one in given)
    if is_input or (place.parent == folder and place.suffix in _OWN_SUFFIXES):
        raise ValueError(f"{target} would be overwritten. Choose another --parquet")


def _with_zone(words: list[str], sources: list[Path]) -> list[str]:
    """The CSV file has only the offsets of a column's time zone, and not its name."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in ("--time", "--timezone"):
        parser.add_argument(flag, default="")
    given, _ = parser.parse_known_args(words)
    zone = None if given.timezone else _formats.zone_of(given.time, sources)
    return words if zone is None else [*words, "--timezone", zone]


def _run(words: list[str], out: Path | None, parquet: Path | None, scratch: Path) -> int:
    if parquet is not None:
        _check_parquet(parquet, words, out)
    typed = []
    for i, word in enumerate(words):
        flag = "--future=" if word.startswith("--future=") else ""
        source = Path(word.removeprefix(flag))
        convert = _formats.READERS.get(source.suffix.lower())
        if convert is None or not source.is_file():
            continue
        (scratch / str(i)).mkdir()
        target = scratch / str(i) / source.name  # which messages show
        try:
            convert(source, target)
        except _formats.MissingLibraryError:
            raise
        except Exception as error:  # each library has its own
            raise ValueError(f"{source}: {error}. If it is plain CSV, name it .csv") from None
        words[i] = flag + str(target)
        typed += [source] if source.suffix.lower() == ".parquet" else []
    words += [] if out is None else ["--out", str(out)]
    status = _forecast.main([os.fsencode(word) for word in _with_zone(words, typed)])
    if status == 0 and parquet is not None and out is not None:
        _formats.write_parquet(out, parquet, typed)
    return status
