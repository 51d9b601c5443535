"""Writes manynets/_options.py from the library's table of options: write_options.py LIBRARY FILE.

The build runs this, so that the losses, optimizers and keywords are plain typed Python that no one
has to keep in step with the library.
"""

import ctypes
import itertools
import sys
from collections import defaultdict
from pathlib import Path

KINDS = ("group", "count", "flag", "choice", "number", "per_model", "list", "layers", "split")
TYPES = {
    "count": "int",
    "flag": "bool",
    "number": "float",
    "per_model": "PerModel",
    "list": "Sequence[float]",
    "layers": "Sequence[int]",
    "split": "Split",
}
HEAD = '''"""The library's losses, optimizers and options, as write_options.py found them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from numpy.typing import ArrayLike

from ._checks import PerModel
from ._kinds import CopiesAnchor, FixedNumbers, KnownKeywords, Option, Split'''
SCHEDULE = "Multiplies the learning rate by a warm-up, a cosine, steps and cuts on a plateau."


class Row(ctypes.Structure):
    """mn_option."""

    _fields_ = [
        *[(name, ctypes.c_char_p) for name in ("group", "name")],
        ("kind", ctypes.c_int64),
        ("value", ctypes.c_double),
        ("list", ctypes.POINTER(ctypes.c_double)),
        *[(name, ctypes.c_int64) for name in ("count", "optional")],
        *[(name, ctypes.c_double) for name in ("least", "most")],
        *[(name, ctypes.c_char_p) for name in ("choices", "help")],
    ]


class Entry:
    """A row in Python's terms."""

    def __init__(self, row: Row) -> None:
        self.name, self.help, kind = row.name.decode(), row.help.decode(), KINDS[row.kind]
        choices = tuple(row.choices.decode().split())
        preset = tuple(row.list[: row.count]) if row.list else row.value
        self.type = f"Literal{list(choices)}" if kind == "choice" else TYPES.get(kind)
        self.default = preset
        if kind == "choice":
            self.default = choices[int(row.value)]
            self.help += f"; one of {', '.join(map(repr, choices))}"
        elif kind in ("count", "flag") and not row.optional:
            self.default = int(row.value) if kind == "count" else bool(row.value)
        elif row.optional and kind != "layers":
            self.default = None
            self.type = f"{'ArrayLike' if kind == 'list' else self.type} | None"
        if kind == "per_model":
            self.help += "; may be one for each model"
        none = repr(preset).replace("inf", 'float("inf")') if self.default is None else None
        self.option = f"Option({kind!r}, {choices}, {none})"


def described(entries: list[Entry]) -> str:
    return "".join(f"\n{one.name}={one.default!r}\n    {one.help}" for one in entries)


def definition(head: str, summary: str, entries: list[Entry], *first: str) -> str:
    """A dataclass, or without a decorator a TypedDict."""
    doc = f"{summary}\n{described(entries)}".strip()
    members = [f"{one.name}: {one.type}" + f" = {one.default!r}" * ("@" in head) for one in entries]
    return "\n    ".join([f"{head}:", repr(doc), *first, *members])


def source(table: dict[str, list[Entry]]) -> str:
    losses, optimizers = ([one.name for one in table[group]] for group in ("loss", "optimizer"))
    parts, keywords = [HEAD], ("fit", "trainer", "polish", "solve")
    for one in table["loss"]:
        head = f"@dataclass(frozen=True)\nclass {one.name}(FixedNumbers)"
        parts.append(definition(head, one.help, table[one.name]))
    for one in table["optimizer"]:
        head = f"@dataclass(slots=True)\nclass {one.name}(KnownKeywords)"
        parts.append(definition(head, one.help, table[one.name]))
    options = (
        f"{group!r}: {{{', '.join(f'{one.name!r}: {one.option}' for one in entries)}}}"
        for group, entries in table.items()
    )
    parts += [
        definition(
            "@dataclass(slots=True, kw_only=True)\nclass Schedule(KnownKeywords)",
            SCHEDULE,
            table["schedule"],
        ),
        definition(
            "@dataclass(slots=True)\nclass Options(CopiesAnchor)",
            "A trainer's options, which may be changed between calls.",
            table["trainer"],
            "schedule: Schedule = field(default_factory=Schedule)",
        ),
        definition(
            "class TrainerOptions(TypedDict, total=False)",
            "The keywords of `Trainer` and of `stream`.",
            table["trainer"],
            "schedule: Schedule",
        ),
        definition("class Fit(TypedDict, total=False)", "Most keywords of a fit.", table["fit"]),
        *(
            definition(
                f"class {name}(TypedDict, total=False)", "Most keywords.", table[name.lower()]
            )
            for name in ("Polish", "Solve")
        ),
        f"BuiltInLoss = {' | '.join(losses)}\nOptimizer = {' | '.join(optimizers)}",
        f"HELP = { {group: described(table[group]) for group in keywords} }",
        f"TABLE: dict[str, dict[str, Option]] = {{{', '.join(options)}}}",
        f"__all__ = {[*losses, *optimizers, 'Optimizer', 'Schedule', 'TrainerOptions']}",
    ]
    return "\n\n\n".join(parts) + "\n"


if __name__ == "__main__":
    option_at = ctypes.CDLL(sys.argv[1]).mn_option_at
    option_at.argtypes, option_at.restype = [ctypes.c_int64], ctypes.POINTER(Row)
    groups: dict[str, list[Entry]] = defaultdict(list)
    for found in itertools.takewhile(bool, map(option_at, itertools.count())):
        groups[found.contents.group.decode()].append(Entry(found.contents))
    Path(sys.argv[2]).write_text(source(groups), "utf-8")
