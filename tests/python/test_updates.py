"""A fit's recurrent states, and validation data of the caller's own."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import manynets as mn
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import DEEP, MLP, RNN, sales, same, tables

LAYOUTS = ["models", "samples"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("truncation", [1, 3])
@pytest.mark.parametrize("net", [RNN, DEEP])
def test_a_series_in_pieces_is_the_whole_series(net: Any, truncation: int, layout: str) -> None:
    x, y = tables(19, 12)
    whole, daily = (mn.Trainer(mn.Fleet(net, 19), optimizer=mn.Adam(0.01)) for _ in range(2))
    options: Any = {"layout": layout, "standardize": "none"}
    whole.fit(mn.series(mn.Dataset(x, y), truncation=truncation), **options)
    states = daily.fleet.initial_state()
    for t in range(0, 12, 3):
        piece = mn.Dataset(x[:, t : t + 3], y[:, t : t + 3])
        daily.fit(mn.series(piece, truncation=truncation), states=states, **options)
    assert same(daily.fleet.parameters, whole.fleet.parameters)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("truncation", [1, 4])
@pytest.mark.parametrize("split", [None, mn.Split.last_samples(2)])
@pytest.mark.parametrize("net", [RNN, DEEP])
def test_each_state_is_left_at_its_own_last_row(
    net: Any, split: Any, truncation: int, layout: str
) -> None:
    """With weights that stay, which makes it the state that `predict` leaves."""
    x, y = tables(19, 24)
    x[3, 2] = np.nan
    lengths = [0, *range(5, 23)]
    data = mn.Dataset(*([one[:n] for one, n in zip(part, lengths, strict=True)] for part in (x, y)))
    fleet = mn.Fleet(net, 19)
    first = np.random.default_rng(1).uniform(-1, 1, fleet.initial_state().shape).astype(np.float32)
    states, expected = first.copy(), first.copy()
    options: Any = {"layout": layout, "standardize": "none", "epochs": 2, "split": split}
    with pytest.warns(mn.FitWarning, match="2 of 19"):
        trainer = mn.Trainer(fleet, optimizer=mn.Sgd(0))
        report = trainer.fit(mn.series(data, truncation=truncation), states=states, **options)
    outputs = fleet.predict(mn.series(data), expected)
    expected[3] = first[3]
    assert_allclose(states, expected, atol=1e-5)
    errors = ((outputs[9] - y[9, : lengths[9]]) ** 2)[-2 if split else 0 :]
    assert_allclose((report.validation_loss if split else report.loss)[9], errors.mean(), 1e-4)


def test_an_rnn_that_gets_a_row_at_a_time_learns_to_remember() -> None:
    x = np.random.default_rng(0).normal(size=(1, 601, 1))
    errors = []
    for carried in True, False:
        trainer = mn.Trainer(mn.Fleet("1, rnn 16, dense 1", 1), optimizer=mn.Adam(0.005))
        states = trainer.fleet.initial_state() if carried else None
        for t in range(1, 601):
            trainer.fit(mn.series(mn.Dataset(x[:, t : t + 1], x[:, t - 1 : t])), states=states)
        errors.append(np.mean((trainer.fleet[0].predict(x[0])[1:] - x[0, :-1]) ** 2))
    assert errors[0] < 0.1 and errors[1] > 0.8


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("net", "view"),
    [(MLP, lambda data: data), (RNN, mn.series), (RNN, lambda data: mn.windows(data, 5))],
)
def test_own_validation_data_is_scored_as_by_evaluate(net: Any, view: Any, layout: Any) -> None:
    x, y = tables(19, 60)
    x, y = x * 40, y * 40
    data = mn.Dataset(x[:, :24], y[:, :24])
    held = mn.Dataset(*([one[24 : 24 + 2 * k] for k, one in enumerate(part)] for part in (x, y)))
    trainer, plain = (mn.Trainer(mn.Fleet(net, 19)) for _ in range(2))
    report = trainer.fit(view(data), validation=held, epochs=2, batch_size=8, layout=layout)
    assert_allclose(report.validation_loss, trainer.evaluate(view(held)), 1e-4)
    assert np.isnan(report.validation_loss[0]) and report.count("finished") == 19
    plain.fit(view(data), epochs=2, batch_size=8, layout=layout)
    assert same(trainer.fleet.parameters, plain.fleet.parameters)


def test_patience_on_own_data_is_that_on_a_split() -> None:
    x, y = tables(5, 40)
    own, split = (mn.Trainer(mn.Fleet(MLP, 5), optimizer=mn.Adam(0.3)) for _ in range(2))
    options: Any = {"epochs": 100, "patience": 2}
    held = mn.Dataset(x[:, 30:], y[:, 30:])
    report = own.fit(mn.Dataset(x[:, :30], y[:, :30]), validation=held, **options)
    split.fit(mn.Dataset(x, y), split=mn.Split.last_samples(10), **options)
    assert report.count("stopped early") == 5
    assert same(own.fleet.parameters, split.fleet.parameters)


def test_both_go_by_key_and_to_an_executor() -> None:
    frame, results = sales(40), []
    columns: Any = {"by": "item", "inputs": ["price", "lag"], "targets": "units"}
    data = mn.Dataset.from_frame(frame, **columns)
    held = mn.Dataset.from_frame(frame[frame.item > "item 3"], **columns)
    with ThreadPoolExecutor(2) as pool:
        for executor in None, pool:
            trainer = mn.Trainer(mn.Fleet("2, gru 3, dense 1", data.keys[::-1]))
            states = trainer.fleet.initial_state()
            states.values[:] = 0.5
            report = trainer.fit(mn.series(data), states=states, validation=held, executor=executor)
            assert_allclose(report.validation_loss, trainer.evaluate(mn.series(held)), 1e-4)
            assert np.isnan(report.loc["item 0"].validation_loss)
            results.append(np.hstack([states.values, trainer.fleet.parameters]))
    assert same(*results)


def test_states_go_by_key_whatever_becomes_of_the_fleet() -> None:
    """Against each key's own model, run through all its rows at once."""
    frame, net = sales(6).dropna(), "2, lstm 3, dense 1"
    columns: Any = {"by": "item", "order": "day", "inputs": ["price", "lag"], "targets": "units"}
    data = mn.Dataset.from_frame(frame, **columns)
    fleet = mn.Fleet(net, data.keys)
    mn.Trainer(fleet).fit(mn.series(data))
    early, late = frame[frame.day < "2024-01-10"], frame[frame.day >= "2024-01-10"]
    states = fleet[1:].initial_state()
    fleet[:0:-1].predict_frame(early, states)
    states = pickle.loads(pickle.dumps(states))
    before = states.copy()

    joined = mn.Fleet.join([fleet[[4, 0]], fleet[[2, 1, 5]]])  # "item 0" is new to the states
    rows = mn.series(mn.Dataset.from_frame(late[late.item != "item 3"], **columns))
    trained, predicted = states.copy(), states.copy()
    found = joined.predict_frame(late, states).units
    joined.predict(rows, predicted)
    mn.Trainer(joined, optimizer=mn.Sgd(0)).fit(rows, states=trained)
    for key in joined.keys:
        own = (late if key == "item 0" else frame).query("item == @key")
        state, days = fleet[0].initial_state(), late.index[late.item == key]
        assert_allclose(found[days], fleet.loc[key].predict(own, state)[-len(days) :, 0], 1e-5)
        for left in states, trained, predicted:
            assert_allclose(left.loc[key], state, atol=1e-5)
    assert same(trained.loc["item 3"], before.loc["item 3"]) and before.loc["item 3"].any()
    assert states.keys == (*before.keys, "item 0")

    for wrong, message in (
        (states.values[:5], "so that each key gets its own"),
        (mn.Fleet(net, [1, 2]).initial_state(), "holds 'item 4', but must be like 1"),
        (mn.Fleet("2, rnn 3, dense 1", data.keys).initial_state(), "the size of a state is 3"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            joined.predict_frame(late, wrong)


def test_mistakes_are_named() -> None:
    x, y = tables()
    trainer, data = mn.Trainer(mn.Fleet(RNN, 5)), mn.Dataset(x, y)
    states = trainer.fleet.initial_state()
    mistakes: list[tuple[Any, Any, str]] = [
        (mn.windows(data, 4), {"states": states}, "only a series carries"),
        (mn.series(data), {"states": states[1:]}, "the shape of states"),
        (mn.series(data), {"validation": data, "split": mn.Split.last(0.2)}, "one of the two"),
        (mn.series(data), {"validation": mn.Dataset(x[1:], y[1:])}, "validation tables is 4"),
        (mn.series(data), {"validation": mn.Dataset(x)}, "target columns of validation table 0"),
    ]
    for view, options, message in mistakes:
        with pytest.raises(ValueError, match=message):
            trainer.fit(view, **options)
    states[4, 1] = np.inf
    with pytest.warns(mn.FitWarning, match="1 of 5 .*id 4 .*its row of states holds inf"):
        trainer.fit(mn.series(data), states=states)
    x[2, 7, 1] = np.nan
    with pytest.warns(mn.FitWarning, match="id 2 .*in its validation data, row 7 has nan"):
        trainer.fit(mn.series(data), validation=mn.Dataset(x, y))
