"""Tables for a notebook. Every cell is text, whatever a key or a name holds."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

SHOWN = 8  # keys, names or failures


def _row(cells: Iterable[Any], tags: Iterable[str]) -> str:
    each = zip(cells, tags, strict=False)
    left = 'style="text-align: left"'
    return f"<tr>{''.join(f'<{t} {left}>{escape(str(cell))}</{t}>' for cell, t in each)}</tr>"


def facts(title: str, rows: Mapping[str, Any]) -> str:
    """It leaves out those that are empty."""
    body = "".join(_row(pair, ("th", "td")) for pair in rows.items() if pair[1])
    return f"<p><b>{escape(title)}</b></p><table>{body}</table>"


def table(head: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    body = "".join(_row(row, ["td"] * len(head)) for row in rows)
    return f"<table><thead>{_row(head, ['th'] * len(head))}</thead><tbody>{body}</tbody></table>"


def some(values: Sequence[Any] | None) -> str:
    """Such as "tea, jam, and 29,992 more"."""
    values = values or ()
    more = f", and {len(values) - SHOWN:,} more" * (len(values) > SHOWN)
    return ", ".join(map(str, values[:SHOWN])) + more
