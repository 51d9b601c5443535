"""Arrays are copied once or borrowed, and views keep their owners alive."""

import gc
import pickle
import tracemalloc
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import manynets as mn
import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import MLP, RNN, Array, same, tables, trained


def read_only(array: Array) -> Array:
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array: Array) -> Array:
    return np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def in_records(array: Array) -> Array:
    records = np.zeros(array.shape, [("value", "f4"), ("flag", "u1")])
    records["value"] = array
    return records["value"]


IN_PLACE: dict[str, Callable[[Array], Array]] = {
    "row-major": np.copy,
    "column-major": np.asfortranarray,
    "strided": lambda a: np.repeat(np.repeat(a, 2, -1), 3, -2)[..., ::3, ::2],
    "backwards": lambda a: a[..., ::-1, ::-1].copy()[..., ::-1, ::-1],
}
FORMS: dict[str, Callable[[Array], Any]] = {
    **IN_PLACE,
    **{name: lambda a, name=name: a.astype(name) for name in ("f8", "f2", ">f4", "i8", "i1", "O")},  # type: ignore[misc]
    "read-only": read_only,
    "unaligned": unaligned,
    "records": in_records,
    "lists": lambda a: a.tolist(),
    "list of arrays": list,
    "arrays of several types": lambda a: [
        table.astype(("i2", ">f8", "f4")[k % 3], "F" if k % 2 else "C") for k, table in enumerate(a)
    ],
    "pandas": lambda a: [pd.DataFrame(table) for table in a],
    "nullable": lambda a: [pd.DataFrame(table).astype("Int64") for table in a],
    "polars": lambda a: [pl.DataFrame(table) for table in a],
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_the_same_numbers_gives_the_same_bits(form: str) -> None:
    x, y = (np.round(2 * part) + 0 for part in tables())
    expected = trained(mn.Dataset(x, y))
    fleet = trained(mn.Dataset(FORMS[form](x), FORMS[form](y)))
    assert same(fleet.parameters, expected.parameters)
    assert same(fleet.predict(FORMS[form](x)), expected.predict(x))
    assert same(fleet[2].predict(FORMS[form](x)[2]), expected[2].predict(x[2]))


@pytest.mark.parametrize("given", [np.float32, np.float64])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_dataset_does_not_see_later_changes(given: Any, dtype: Any) -> None:
    x, y = tables(dtype=given)
    weights, lengths = np.abs(y[..., 0]), np.tile([10.0, 14.0], (5, 1))
    trainer = mn.Trainer(mn.Fleet(RNN, 5, dtype=dtype))

    def whole(form: Any) -> mn.Dataset:
        more = {"weights": form(weights), "lengths": form(lengths)}
        return mn.Dataset(form(x), form(y), dtype=dtype, **more)

    def through_one_buffer(array: Array) -> Iterator[Array]:
        buffer = np.empty_like(array[0])
        for table in array:
            buffer[...] = table
            yield buffer

    def as_frames(array: Array) -> list[Any]:
        return [(pd.DataFrame if a.ndim == 2 else pd.Series)(a, copy=False) for a in array]

    expected = trainer.evaluate(mn.sequences(whole(np.copy)))
    added = mn.Dataset(dtype=dtype)
    for table in zip(*map(through_one_buffer, (x, y, weights, lengths)), strict=True):
        added.add(*table[:2], weights=table[2], lengths=table[3])
    shared = mn.Dataset.shared(5, x[0], y[0], weights=weights[0], lengths=lengths[0], dtype=dtype)
    datasets = [added, *map(whole, (np.asarray, list, through_one_buffer, as_frames))]
    for array in (x, y, weights, lengths):
        array[...] = 7
    for data in (*datasets, *pickle.loads(pickle.dumps(datasets))):
        assert same(trainer.evaluate(mn.sequences(data)), expected)
    assert trainer.evaluate(mn.sequences(shared))[0] == expected[0]


def peak_of(call: Callable[[], object]) -> int:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_a_table_is_copied_only_once() -> None:
    x, fleet = np.ones((1, 10**5, 30), np.float32), mn.Fleet("30, dense 1", 1)
    wide, content = x.astype(np.float64), pickle.dumps(mn.Dataset(x), 5)
    calls: list[Callable[[], object]] = [
        lambda: mn.Dataset(x),
        lambda: mn.Dataset(wide),
        lambda: mn.Dataset([wide[0]] * 9),
        lambda: mn.Dataset(np.broadcast_to(x, (9, *x.shape[1:]))),
        lambda: mn.Dataset.shared(9, x[0], [1, 2], lengths=[50_000, 50_000]),
        lambda: pickle.loads(content),
    ]
    assert all(x.nbytes <= peak_of(call) < 1.2 * x.nbytes for call in calls)
    assert peak_of(lambda: (fleet.predict(x), fleet.predict(x[0]))) < 0.2 * x.nbytes


@pytest.mark.parametrize("form", IN_PLACE)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_borrowed_arrays_are_not_copied(form: str, dtype: Any) -> None:
    x, y = tables(dtype=dtype)
    inputs, targets = IN_PLACE[form](np.zeros_like(x)), IN_PLACE[form](np.zeros_like(y))
    whole, listed = (
        mn.Dataset(f(inputs), f(targets), dtype=dtype, borrow=True) for f in (np.asarray, list)
    )
    shared = mn.Dataset.shared(5, inputs[0], targets[0], dtype=dtype, borrow=True)
    inputs[...], targets[...] = x, y
    trainer = mn.Trainer(mn.Fleet(MLP, 5, dtype=dtype))
    expected = trainer.evaluate(mn.Dataset(x, y, dtype=dtype))
    assert same(trainer.evaluate(whole), expected) and same(trainer.evaluate(listed), expected)
    assert trainer.evaluate(shared)[0] == expected[0]


@pytest.mark.parametrize("borrow", [False, True])
def test_broadcast_arrays_are_not_spread_out(borrow: bool) -> None:
    x = np.broadcast_to(np.float32(1), (2, 10**6, 3))
    assert peak_of(lambda: mn.Dataset(x, x[..., :1], borrow=borrow)) < 10**5
    fleet, data = mn.Fleet(MLP, 2), mn.Dataset(x, borrow=borrow)
    np.testing.assert_allclose(fleet.predict(data)[1][-1:], fleet[1].predict([[1, 1, 1]]), 1e-5)


def test_a_masked_target_is_a_missing_one() -> None:
    x, y = tables()
    masked = trained(mn.Dataset(x, np.ma.masked_greater(y, 1)))
    assert same(masked.parameters, trained(mn.Dataset(x, np.where(y > 1, np.nan, y))).parameters)


@pytest.mark.filterwarnings("ignore::manynets.FitWarning")
def test_ragged_tables_and_empty_ones() -> None:
    x, y = tables()
    data = mn.Dataset([x[0, :7], x[1, :0]], [y[0, :7, 0], y[1, :0]])
    data.repeat(0, 1)
    fleet = mn.Fleet(MLP, 3)
    assert mn.Trainer(fleet).fit(data).status.tolist() == ["finished", "no data", "finished"]
    assert [one.shape for one in fleet.predict(data)] == [(7, 1), (0, 1), (7, 1)]
    assert fleet[0].predict(x[0, :0]).shape == (0, 1)


def test_a_target_for_each_sequence() -> None:
    x, y = tables()
    lengths = [[10, 14]] * 5
    each_row = trained(mn.sequences(mn.Dataset(x, y, lengths=lengths)), RNN)
    each_sequence = trained(mn.sequences(mn.Dataset(x, y[:, [9, 23]], lengths=lengths)), RNN)
    assert same(each_row.parameters, each_sequence.parameters)
    weights = np.abs(y[..., 0])
    weighted = [
        trained(mn.sequences(mn.Dataset(x, y[:, i], weights=weights[:, i], lengths=lengths)), RNN)
        for i in (np.arange(24), np.array([9, 23]))
    ]
    assert same(weighted[0].parameters, weighted[1].parameters)


def test_a_dataset_holds_borrowed_arrays_for_just_as_long_as_it_lives() -> None:
    x, y = tables()
    expected = trained(mn.Dataset(x.copy(), y.copy()))
    view, watched = mn.series(mn.Dataset(x, y, borrow=True)), weakref.ref(x)
    with pytest.raises(ValueError, match="resize"):
        x.resize((50, 24, 3))
    del x, y
    gc.collect()
    assert watched() is not None
    assert same(trained(view._data).parameters, expected.parameters)
    del view
    assert watched() is None


def test_weights_are_views() -> None:
    fleet = mn.Fleet(MLP, 4)
    fleet.parameters = 0
    fleet[2].tensor(1, "bias")[0] = 7
    fleet.parameters *= 2
    fleet[3].parameters = fleet[2].parameters / 2
    assert fleet.predict(np.ones((1, 3))).ravel().tolist() == [0, 0, 14, 7]
    assert fleet.tensor(0).shape == (4, 5, 3) and fleet[0].tensor(-1).shape == (1, 5)
    fleet.tensor(0)[1, 2, 1] = 3
    assert fleet.parameters[1, 2 * 3 + 1] == 3


def test_views_outlive_every_owner() -> None:
    """The arrays are large, so that freeing one would unmap it."""
    fleet = mn.Fleet("3, dense 300, dense 300, dense 1", 100)
    data = mn.Dataset.shared(100, np.ones((2, 3)), np.ones(2))
    trainer = mn.Trainer(fleet)
    report = trainer.fit(data, history=True)
    trainer.backward(data)
    views = [
        fleet.select(range(100)).parameters,
        fleet.select(range(100))[99].tensor(1),
        trainer.gradients,
        trainer.moments(1),
        fleet.predict(data)[99],
        report.history(99)["loss"],
    ]
    copies = [view.copy() for view in views]
    del fleet, data, trainer, report
    gc.collect()
    mn.Fleet("3, dense 300, dense 300, dense 1", 100, seed=9)
    assert all(same(view, copy) for view, copy in zip(views, copies, strict=True))


def test_a_trainer_and_a_model_keep_their_fleet() -> None:
    x, y = tables()
    trainer, model = mn.Trainer(mn.Fleet(MLP, 5, seed=1)), trained(mn.Dataset(x, y))[4]
    gc.collect()
    trainer.fit(mn.Dataset(x, y), epochs=2, batch_size=8, layout="models")
    assert same(trainer.fleet[4].predict(x[4]), model.predict(x[4]))


def test_views_stay_attached_through_fits_and_checkpoints(tmp_path: Any) -> None:
    data, fleet = mn.Dataset(*tables()), mn.Fleet(MLP, 5)
    trainer = mn.Trainer(fleet)
    trainer.backward(data)
    weights, moments, gradients = fleet.parameters, trainer.moments(0), trainer.gradients
    trainer.fit(data, split=mn.Split.last(0.25), patience=1, standardize="inputs")
    mn.save_checkpoint(trainer, tmp_path / "run")
    saved = weights.copy(), moments.copy()
    trainer.fit(data)
    assert not same(weights, saved[0]) and not same(moments, saved[1])
    mn.load_checkpoint(trainer, tmp_path / "run")
    assert same(weights, saved[0]) and same(moments, saved[1])
    trainer.backward(data)
    assert np.shares_memory(gradients, trainer.gradients)


def test_state_is_carried_in_place() -> None:
    x, _ = tables()
    fleet = mn.Fleet(RNN, 5)
    states, state = np.asfortranarray(fleet.initial_state()), fleet[1].initial_state()
    halves = [fleet.predict(x[:, part], states) for part in (slice(10), slice(10, None))]
    assert same(np.hstack(halves), fleet.predict(x))
    fleet[1].predict(x[1, :10], state)
    np.testing.assert_allclose(fleet[1].predict(x[1, 10:], state), halves[1][1], atol=1e-6)
    np.testing.assert_allclose(state, states[1], atol=1e-6)


def test_pandas_nulls_are_nan() -> None:
    x, y = (part[0] for part in tables(1))
    y = np.hstack([y, -y])
    y[3, 1] = np.nan
    nullable = pd.DataFrame(y).astype("Float64")
    net = mn.Sequential(3, mn.Dense(2))
    expected = trained(mn.Dataset([x], [y]), net, 1).parameters
    for targets in (nullable, nullable.astype(object), nullable.to_numpy().tolist()):
        assert same(trained(mn.Dataset([x], [targets]), net, 1).parameters, expected)
