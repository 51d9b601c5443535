"""What a notebook shows of a dataset, a fleet and a report. Every cell is escaped as text."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from ._data import Dataset
    from ._fleet import Fleet
    from ._report import Report

_SHOWN = 8  # keys, names or failures


def of_dataset(data: "Dataset") -> str:
    tables = data._each()
    rows = [len(inputs) for inputs, *_ in tables] or [0]
    facts = {"rows": f"{sum(rows):,}, from {min(rows):,} to {max(rows):,} in a table"}
    if data._keyed:
        by, order, _ = data._keyed[1]
        left_out = len(data._runs().inputs) - sum(rows)
        facts["left out"] = f"{left_out:,} first rows that lack an input" * (left_out > 0)
        facts |= {"by": ", ".join(by), "keys": _some(data.keys), "order": order or ""}
    for i, (side, names) in enumerate(zip(("inputs", "targets"), data._names(), strict=True)):
        first: Any = tables[0][i] if tables else None
        facts[side] = _some(names) or ("" if first is None else str(first.shape[1]))
    return _facts(f"Dataset of {len(data):,} tables, {data.dtype}", facts)


def of_fleet(fleet: "Fleet") -> str:
    form, keys = fleet._form(), fleet._keys
    facts = {
        "net": fleet.net,
        "parameters": f"{fleet.parameters.shape[1]:,} in each model",
        "by": keys and form and ", ".join(form.by),
        "keys": keys and _some(keys.all),
        "inputs": _some(fleet.input_names or ()),
        "targets": _some(fleet.target_names or ()),
        "failed": _some([keys.all[k] if keys else k for k in np.flatnonzero(fleet.failed)]),
    }
    return _facts(f"Fleet of {len(fleet):,} models, {fleet.dtype}", facts)


def of_report(report: "Report") -> str:
    facts = {"loss": _spread(report.loss), "validation loss": _spread(report.validation_loss)}
    if report.samples:
        facts["time"] = f"{report.seconds:.3g} s, {report.samples_per_second:,.0f} samples a second"
    text, reasons = _facts(f"Report: {report._counts()}", facts), report._reasons()
    if not reasons:
        return text
    if len(reasons) > _SHOWN:
        reasons[_SHOWN:] = [(f"and {len(reasons) - _SHOWN:,} more", "", "")]
    head = _row(("failed", "status", "reason"), ["th"] * 3)
    body = "".join(_row(cells, ["td"] * 3) for cells in reasons)
    return f"{text}<table><thead>{head}</thead><tbody>{body}</tbody></table>"


def of_models(title: str, columns: Sequence[tuple[str, Any]], order: NDArray[np.intp]) -> str:
    """A row for each of the first models in that order."""
    tags = ["th"] + ["td"] * len(columns)
    rows = [
        (k, *(f"{own[k]:.3g}" if isinstance(own[k], float) else own[k] for _, own in columns))
        for k in order[:_SHOWN]
    ]
    head = _row(("", *(name for name, _ in columns)), ["th"] * len(tags))
    body = "".join(_row(cells, tags) for cells in rows)
    more = f"<p>and {len(order) - _SHOWN:,} more</p>" * (len(order) > _SHOWN)
    table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
    return f"<p><b>{escape(title)}</b></p>{table}{more}"


def _row(cells: Iterable[Any], tags: Iterable[str]) -> str:
    each, left = zip(cells, tags, strict=True), 'style="text-align: left"'
    return f"<tr>{''.join(f'<{t} {left}>{escape(str(cell))}</{t}>' for cell, t in each)}</tr>"


def _facts(title: str, rows: Mapping[str, Any]) -> str:
    """It leaves out those that are empty."""
    body = "".join(_row(pair, ("th", "td")) for pair in rows.items() if pair[1])
    return f"<p><b>{escape(title)}</b></p><table>{body}</table>"


def _some(values: Sequence[Any]) -> str:
    """Such as "tea, jam, and 29,992 more"."""
    more = f", and {len(values) - _SHOWN:,} more" * (len(values) > _SHOWN)
    return ", ".join(map(str, values[:_SHOWN])) + more


def _spread(losses: NDArray[np.float64]) -> str:
    sound = losses[np.isfinite(losses)]
    if len(sound) == 0:
        return ""
    return f"median {np.median(sound):.4g}, from {sound.min():.4g} to {sound.max():.4g}"
