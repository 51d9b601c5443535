"""Fleets, trainers, their settings and their reports."""

import io
import pickle
import sys
import threading
import traceback
from typing import Any

import manynets as mn
import numpy as np
import pytest
from support import DEEP, MLP, same, tables, trained


def test_a_net_is_the_same_from_objects_and_from_text() -> None:
    assert mn.Fleet(DEEP, 1).net == mn.Fleet(str(DEEP), 1).net == DEEP
    assert eval(repr(DEEP), vars(mn).copy()) == DEEP
    assert mn.Rnn(3) != mn.Gru(3)  # type: ignore[comparison-overlap]
    assert mn.Fleet("3, dense 5 tanh, dense 1", 1).net == MLP
    assert mn.Sequential(3, mn.Dense(4), mn.Residual(mn.Dense(2), mn.Dense(4))).outputs == 4


def test_nets_side_by_side(tmp_path: Any) -> None:
    first = mn.Net(mn.Dense(4, "tanh"), mn.Residual(mn.Dense(4)), mn.Dense(1))
    net, (x, y) = mn.Sequential(3, first, mn.Net(mn.LayerNorm()), mn.Net(mn.Dense(2))), tables()
    fleet = mn.Fleet(str(net), 5)
    assert fleet.net == net == eval(repr(net), vars(mn).copy()) and net.outputs == 6
    expected = x[0] @ fleet[0].tensor(2).T + fleet[0].tensor(2, "0.bias")
    np.testing.assert_allclose(fleet[0].predict(x[0])[:, 4:], expected, atol=1e-6)
    mn.stream(net, 5, lambda id: (x[id], np.tile(y[id], 6))).fit(tmp_path)
    assert mn.Store(tmp_path).net == net == pickle.loads(pickle.dumps(fleet)).net


def test_data_far_from_order_1_is_standardised_by_default() -> None:
    x, y = tables(rows=64)
    x, y = 900 + 100 * x, 1e-3 * y
    fleet, plain = mn.Fleet("3, dense 1", 5), mn.Fleet("3, dense 1", 5)
    report = mn.Trainer(fleet, optimizer=mn.Adam(0.1)).fit(mn.Dataset(x, y), epochs=100)
    np.testing.assert_allclose(fleet.predict(x), y, atol=1e-5)
    assert report.loss.max() < 1e-10 and fleet[0].standardized
    mn.Trainer(plain).fit(mn.Dataset(x, y), standardize="none")
    assert not plain[0].standardized


def test_models_keep_their_ids() -> None:
    fleet = mn.Fleet(MLP, 4, seed=2**64 - 1, first_id=2**63)
    chosen = fleet.select([-1, 0]).append(fleet.select(np.array([False, True, False, False])))
    assert chosen.ids.tolist() == [2**63 + 3, 2**63, 2**63 + 1] == [model.id for model in chosen]
    assert same(chosen.parameters, fleet.parameters[[3, 0, 1]])
    assert (chosen.find(2**63 + 1), chosen.find(2**63 + 2)) == (2, None)
    assert chosen[0].seed == 2**64 - 1
    copies = fleet.replicate(2, 3, first_id=7)
    assert copies.ids.tolist() == [7, 8, 9] and same(copies[2].parameters, fleet[2].parameters)
    copies[0].copy_from(fleet[1])
    assert copies[0].id == 7 and same(copies[0].parameters, fleet[1].parameters)


def test_a_hidden_input_may_hold_anything() -> None:
    fleet, mask = mn.Fleet(MLP, 2), np.array([[True, False, True], [True, True, True]])
    fleet.mask_inputs(mask)
    assert same(fleet.input_mask(), mask)
    assert np.isnan(fleet.predict([[1, np.nan, 1]])).ravel().tolist() == [False, True]


def test_dropout_in_predictions_follows_the_draw() -> None:
    fleet, (x, _) = mn.Fleet(MLP, 5), tables()
    draws = [fleet.predict(x, dropout=0.5, draw=draw) for draw in (1, 1, 2)]
    assert same(draws[0], draws[1]) and not same(draws[0], draws[2])


@pytest.mark.parametrize("sequence", [list, tuple, np.array, lambda v: np.repeat(v, 2)[::2]])
def test_a_sweep_gives_each_model_what_it_gets_alone(sequence: Any) -> None:
    x, y = tables(3)
    rates, dropouts = [1e-3, 1e-2, 1e-1], [0.5, 0, 0.25]
    fleet = mn.Fleet(MLP, 3)
    schedule = mn.Schedule(warmup=range(3))
    adam = mn.Adam(sequence(rates))
    trainer = mn.Trainer(fleet, optimizer=adam, dropout=sequence(dropouts), schedule=schedule)
    trainer.fit(mn.Dataset(x, y), epochs=3, layout="models")
    for k in range(3):
        alone, adam = mn.Fleet(MLP, 1, first_id=k), mn.Adam(rates[k])
        one = mn.Trainer(alone, None, adam, dropout=dropouts[k], schedule=mn.Schedule(warmup=k))
        one.fit(mn.Dataset([x[k]], [y[k]]), epochs=3, layout="models")
        assert same(alone[0].parameters, fleet[k].parameters)


def test_settings_change_between_calls() -> None:
    data, fleet = mn.Dataset(*tables()), mn.Fleet(MLP, 5)
    rates = np.full(5, 0.1)
    trainer = mn.Trainer(fleet, optimizer=mn.Sgd(rates), frozen=[0])

    def moved() -> Any:
        before = fleet.parameters.copy()
        trainer.fit(data)
        return fleet.parameters != before

    assert not moved()[:, :20].any()
    trainer.options.frozen = []
    assert moved().all()
    rates[1] = 0
    assert moved().any(axis=1).tolist() == [True, False, True, True, True]
    trainer.optimizer.learning_rate = -1
    for _ in range(2):
        with pytest.raises(ValueError, match="learning_rate is -1"):
            moved()
    trainer.optimizer = mn.Sgd(0)
    assert not moved().any()


def test_an_anchor_stays_where_it_was() -> None:
    data = mn.Dataset(*tables())
    fleets = [mn.Fleet(MLP, 5) for _ in range(3)]
    anchors = fleets[0][0].parameters, fleets[1][0].parameters.copy(), None
    for fleet, anchor in zip(fleets, anchors, strict=True):
        trainer = mn.Trainer(fleet, anchor=anchor, pull=0 if anchor is None else 1)
        trainer.fit(data)
        trainer.fit(data)
    assert same(fleets[0].parameters, fleets[1].parameters)
    assert not same(fleets[0].parameters, fleets[2].parameters)


@pytest.mark.filterwarnings("ignore::manynets.FitWarning")
def test_a_report_as_objects_arrays_and_frames() -> None:
    x, y = tables()
    x[1, 2, 0] = np.inf
    trainer = mn.Trainer(mn.Fleet(MLP, 5, first_id=10), optimizer=mn.Sgd([0.1, 0.1, 1e30, 0.1, 0]))
    fit: dict[str, Any] = {"epochs": 4, "batch_size": 6, "split": mn.Split.last(0.25)}
    report = trainer.fit(
        mn.Dataset(x, y), patience=2, tolerance=[0, 0, 0, 99, 0], history=True, threads=1, **fit
    )
    statuses = ["finished", "bad data", "diverged", "converged", "stopped early"]
    assert report.status.tolist() == statuses == [one.status for one in report]
    assert (report.status == mn.Status.BadData).nonzero()[0].tolist() == [1]
    assert report[2].status is mn.Status.Diverged and report.count("diverged") == 1
    assert "row 2" in report[1].reason and report[0].reason == ""
    assert report.epochs.tolist() == [4, 0, 0, 1, 3] and report[0].steps == 12
    history = report.history(0)
    assert history["loss"][-1] == report.loss[0] != report.validation_loss[0]
    assert history["validation_loss"].min() == report[0].best_loss
    assert history["validation_loss"].argmin() + 1 == report.best_epoch[0]
    assert report.samples >= 18 * 8 and report.samples_per_second == report.samples / report.seconds
    assert (report.plan.threads, report.plan.instruction_set) == (1, mn.instruction_set())
    for frame in (report.to_frame(), report.to_frame("polars")):
        assert list(frame["id"]) == [10, 11, 12, 13, 14] and list(frame["status"]) == statuses
        assert frame["loss"][0] == report.loss[0] and frame["reason"][1] == report[1].reason

    trainer.reset(3)
    assert trainer.fit(mn.Dataset(x, y), **fit).epochs.tolist() == [8, 0, 0, 5, 3]
    trainer.reset()
    assert trainer.fit(mn.Dataset(x, y), **fit).epochs[4] == trainer.outcomes()[4].epochs == 7


def test_on_epoch_runs_on_the_calling_thread_and_may_read_the_fleet(tmp_path: Any) -> None:
    x, y = tables(40)
    data, trainer = mn.Dataset(x, y), mn.Trainer(mn.Fleet(MLP, 40, first_id=100))
    seen = []

    def watch(event: mn.EpochEvent) -> None:
        seen.append((event.id - event.position, event.outcome.epochs, threading.get_ident()))
        if event.position == 7:
            assert trainer.fleet[7].predict(x[7]).shape == (24, 1)
            assert np.isfinite(trainer.evaluate(data)).all()
            mn.save_checkpoint(trainer, tmp_path / "run")

    trainer.fit(data, epochs=2, threads=2, on_epoch=watch)
    assert sorted(seen) == [(100, epoch, threading.get_ident()) for epoch in [1] * 40 + [2] * 40]


def test_an_exception_in_on_epoch_arrives_with_its_traceback() -> None:
    data, trainer = mn.Dataset(*tables()), mn.Trainer(mn.Fleet(MLP, 5, seed=1))
    error = LookupError("mine")

    def faulty_callback(event: mn.EpochEvent) -> None:
        raise error

    fit: dict[str, Any] = {"epochs": 2, "batch_size": 8, "layout": "models", "epoch_limit": 2}
    with pytest.raises(LookupError) as caught:
        trainer.fit(data, on_epoch=faulty_callback, **fit)
    assert caught.value is error
    assert traceback.extract_tb(error.__traceback__)[-1].name == "faulty_callback"
    trainer.fit(data, **fit)
    assert same(trainer.fleet.parameters, trained(data).parameters)


def test_a_callback_or_an_event_stops_the_run() -> None:
    data, trainer = mn.Dataset(*tables()), mn.Trainer(mn.Fleet(MLP, 5))
    report = trainer.fit(data, epochs=10**9, on_epoch=lambda event: mn.Action.Stop)
    assert report.count(mn.Status.Interrupted) == 5 and report.epochs.max() == 1
    stop = threading.Event()
    threading.Timer(0.2, stop.set).start()
    assert trainer.fit(data, epochs=10**9, stop=stop).count(mn.Status.Interrupted) == 5


class Terminal(io.StringIO):
    def isatty(self) -> bool:
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize("kind", [Terminal, Notebook, io.StringIO])
def test_progress_goes_to_pythons_stderr(kind: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(sys, "stderr", stream := kind())
    data, trainer = mn.Dataset(*tables()), mn.Trainer(mn.Fleet(MLP, 5))
    trainer.fit(data)
    assert stream.getvalue() == ""

    def until_two_are_drawn(event: mn.EpochEvent) -> mn.Action | None:
        drawn = kind is io.StringIO or stream.getvalue().count("\r") >= 2
        return mn.Action.Stop if drawn else None

    trainer.fit(data, epochs=10**9, progress=True, on_epoch=until_two_are_drawn)
    assert "100%" not in stream.getvalue() and stream.getvalue().count("\n") == 1
    trainer.fit(data, progress=True)
    assert "100%" in stream.getvalue() and stream.getvalue().endswith("\n")
    assert ("\r" in stream.getvalue()) == (kind is not io.StringIO)


@pytest.mark.parametrize("width", [4, 64])
def test_the_plan_names_the_precision_that_the_run_had(width: int) -> None:
    x = np.random.default_rng(0).normal(size=(1, 64, 3))
    data = mn.Dataset(x, x[..., :1])
    weights, plans = [], []
    for precision in ("full", "bfloat16"):
        fleet = mn.Fleet(f"3, dense {width} tanh, dense {width} tanh, dense 1", 1)
        report = mn.Trainer(fleet).fit(data, batch_size=32, layout="samples", precision=precision)
        plans.append(report.plan)
        weights.append(fleet.parameters)
    expected = "full" if np.array_equal(weights[0], weights[1]) else "bfloat16"
    assert [plan.precision for plan in plans] == ["full", expected]


def test_the_plan_says_that_keys_get_the_layout_of_a_large_fleet() -> None:
    x = np.ones((40, 1))
    data = mn.series(mn.Dataset([x], [x]))
    reasons = [
        mn.Trainer(mn.Fleet("1, rnn 7, dense 1", models)).fit(data).plan.reason
        for models in (1, ["tea"])
    ]
    assert ["keys" in reason for reason in reasons] == [False, True]
