"""Writes docs/options.md from the library's table of options: option_page.py LIBRARY [FILE].

The page is committed, so that the site builds without a compiler. tests/python checks that it is
up to date.
"""

import ctypes
import itertools
import runpy
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BINDING = runpy.run_path(str(ROOT / "bindings/python/write_options.py"))  # it declares mn_option
INTRODUCTION = """\
# Options

<!-- docs/site/option_page.py writes this page from each option's `row` in include/. -->

These losses, optimizers and options have the same names, defaults and meanings in every language.
Only the spelling differs:

| language | an option | a choice |
|---|---|---|
| [C++](api.md#training) | `.batch_size = 8` | `Standardize::InputsAndTargets` |
| [Python](python.md) | `batch_size=8` | `"inputs_and_targets"` |
| [Julia](julia-reference.md) | `batch_size=8` | `:inputs_and_targets` |
| [MATLAB](matlab.md#training) | `'BatchSize', 8` | `'inputsAndTargets'` |
| [C](c.md) | an `mn_setting` named `"batch_size"` | its position in the list, from 0 |

An option that is marked * takes one number for all models, or a list with one for each. Callbacks,
views of the data and other options that are not numbers or choices are on each language's own page.
C++ wants options in [the order of their fields](api.md#the-order-of-fields).
"""
SECTIONS = {
    "loss": "Losses\n\n[The API reference](api.md#losses) has their formulas.",
    "optimizer": "Optimizers",
    "trainer": "The trainer\n\n[Dropout, penalties and transfer](regularizers.md) explains most.",
    "schedule": "The schedule\n\n"
    "It multiplies the learning rate by [several factors](api.md#optimizers-and-schedules).",
    "fit": "Fit\n\n[The API reference](api.md#data) says what each kind of `split` holds out.",
    "polish": "Polish\n\nThese are for [refining a solution](equations.md#polishing).",
    "solve": "Solve\n\nThese are for [control problems](control.md#options).",
}


def number(value: float) -> str:
    return f"{value:,.0f}" if value.is_integer() else f"{value:g}".replace("e-0", "e-")


def default(row: Any, kind: str) -> str:
    if row.optional:
        return "not set"
    if kind == "choice":
        return f"`{row.choices.decode().split()[int(row.value)]}`"
    if kind == "flag":
        return "on" if row.value else "off"
    return ", ".join(map(number, row.list[: row.count] if row.list else [row.value]))


def limits(least: float, most: float) -> str:
    """The table's ranges include their ends, so an open end is a number just inside a whole one."""
    ends = []
    for end, closed, opened in (least, "at least", "above"), (most, "at most", "below"):
        if abs(end) < 1e9:  # larger ones only keep a number within its type
            word = opened if 0 < abs(end - round(end)) < 1e-9 else closed
            ends.append(f"{word} {number(round(end, 9))}")
    return " and ".join(ends)


def values(row: Any, kind: str) -> str:
    if kind in ("choice", "split"):
        return ", ".join(f"`{choice}`" for choice in row.choices.decode().split())
    fixed = {"flag": "on or off", "layers": "positions of layers", "list": "a list of numbers"}
    if kind in fixed:
        return fixed[kind]
    noun = "a whole number" if kind == "count" else "a number"
    return ", ".join(filter(None, [noun, limits(row.least, row.most)]))


def table(rows: list[Any]) -> str:
    lines = ["| option | default | takes | meaning |", "|---|---|---|---|"]
    for row in rows:
        kind = BINDING["KINDS"][row.kind]
        name = f"`{row.name.decode()}`" + " *" * (kind == "per_model")
        meaning = row.help.decode().replace("|", r"\|")
        lines.append(f"| {name} | {default(row, kind)} | {values(row, kind)} | {meaning} |")
    return "\n".join(lines) + "\n"


def page(library: str) -> str:
    option_at = ctypes.CDLL(library).mn_option_at
    option_at.argtypes, option_at.restype = [ctypes.c_int64], ctypes.POINTER(BINDING["Row"])
    groups = defaultdict(list)
    for found in itertools.takewhile(bool, map(option_at, itertools.count())):
        groups[found.contents.group.decode()].append(found.contents)

    parts = [INTRODUCTION]
    for group, heading in SECTIONS.items():
        parts.append(f"## {heading}\n")
        rows = groups.pop(group)
        if group not in ("loss", "optimizer"):
            parts.append(table(rows))
            continue
        for row in rows:
            parts.append(f"**`{row.name.decode()}`**. {row.help.decode()}\n")
            if own := groups.pop(row.name.decode(), None):
                parts.append(table(own))
    if groups:
        sys.exit(f"option_page.py has no section for the options of: {', '.join(groups)}")
    return "\n".join(parts)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    target = Path(sys.argv[2]) if sys.argv[2:] else ROOT / "docs/options.md"
    target.write_text(page(str(Path(sys.argv[1]).resolve())), "utf-8")
