"""What fleets, datasets and reports show of themselves, and errors that name the right call."""

import io
from typing import Any
from xml.etree import ElementTree

import manynets as mn
import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from support import MLP, sales, tables

EVIL = "<script>&"


def text_of(thing: Any) -> str:
    page = ElementTree.fromstring(f"<div>{thing._repr_html_()}</div>")
    assert page.find(".//script") is None
    return " ".join(page.itertext())


def test_they_show_keys_and_reasons_as_text() -> None:
    frame = sales(12).replace("item 0", EVIL).rename(columns={"price": EVIL})
    frame.loc[5, EVIL] = np.nan
    data = mn.Dataset.from_frame(frame, by="item", inputs=[EVIL, "lag"], targets="units")
    fleet = mn.Fleet("2, dense 1", data.keys)
    with pytest.warns(mn.FitWarning):
        report = mn.Trainer(fleet).fit(data)
    reason = f"row 3 has nan in input column 0 ({EVIL})"
    assert f"{EVIL} bad data {reason}" in text_of(report) and "11 finished" in text_of(report)
    assert repr(report).startswith(f"<Report: 11 finished, 1 bad data; {EVIL}: {reason}")
    assert f"failed {EVIL}" in text_of(fleet) and "and 4 more" in text_of(fleet)
    assert repr(fleet) == "<Fleet of 12 models by item: 2, dense 1; float32; 1 failed>"
    assert f"rows {len(frame) - 24}, from 18 to 36" in text_of(data)
    assert f"inputs {EVIL}, lag" in text_of(data) and "24 first rows" in text_of(data)


def test_those_without_keys_or_models_show_too() -> None:
    assert "inputs 3 targets 1" in text_of(mn.Dataset.shared(4, *(part[0] for part in tables())))
    empty = mn.Fleet(MLP, 0)
    assert "0 tables" in text_of(mn.Dataset()) and "0 models" in text_of(empty)
    assert "no models" in text_of(mn.Trainer(empty).outcomes())


def test_a_report_draws_its_losses() -> None:
    trainer, data = mn.Trainer(mn.Fleet(MLP, 5)), mn.Dataset(*tables())
    report = trainer.fit(data, epochs=3, split=mn.Split.last(0.2), history=True)
    curves = report.plot(Figure().subplots())
    for line, name in zip(curves.lines, ("loss", "validation_loss"), strict=True):
        assert_allclose(line.get_ydata(), np.median([report.history(k)[name] for k in range(5)], 0))
    bars = trainer.fit(data).plot(Figure().subplots())
    assert sum(bar.get_height() for bar in bars.patches) == 5
    for axes in curves, bars, mn.Trainer(trainer.fleet).outcomes().plot(Figure().subplots()):
        axes.figure.savefig(io.BytesIO(), format="svg")


def test_habits_from_other_libraries_get_the_right_call() -> None:
    trainer = mn.Trainer(mn.Fleet(MLP, 5))
    with pytest.raises(TypeError, match=r"fit\(mn.Dataset\(X, y\)"):
        trainer.fit(*tables())  # type: ignore[arg-type]
    with pytest.raises(TypeError, match="no option 'lr': did you mean 'learning_rate'"):
        mn.Adam(lr=0.1)  # type: ignore[call-arg]
