"""Keyed frames, against tables that pandas has cut by hand."""

import datetime
import pickle
from functools import partial
from pathlib import Path
from typing import Any

import manynets as mn
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from support import ROOT, sales, same, tensors_in

NET = "2, rnn 3, dense 1"
INPUTS = ["price", "lag"]
COLUMNS: dict[str, Any] = {"by": "item", "order": "day", "inputs": INPUTS, "targets": "units"}


def fitted(
    frame: Any, net: str = NET, view: Any = mn.series, loss: Any = None, **columns: Any
) -> mn.Fleet:
    data = mn.Dataset.from_frame(frame, **COLUMNS | columns)
    fleet = mn.Fleet(net, data.keys, seed=1)
    assert mn.Trainer(fleet, loss).fit(view(data), epochs=2).count("finished") == len(fleet)
    return fleet


def fnv(text: str) -> int:
    value = 0xCBF29CE484222325
    for byte in text.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("seed", [0, 1])
def test_a_shuffled_frame_gives_what_tables_cut_by_hand_do(library: str, seed: int) -> None:
    frame = sales().assign(trust=lambda f: f.price**2).sample(frac=1, random_state=seed)
    given: Any = pl.from_pandas(frame) if library == "polars" else frame
    fleet = fitted(given, weights="trust")
    found: Any = fleet.predict_frame(given)
    assert type(found) is type(given) and list(found.columns) == ["units"]
    assert library == "polars" or found.index.equals(frame.index)

    expected = pd.Series(np.nan, frame.index, np.float32)
    for key, rows in frame.dropna().sort_values("day").groupby("item"):
        alone = mn.Fleet(NET, 1, seed=1, first_id=fnv(key))
        data = mn.Dataset([rows[INPUTS]], [rows.units], weights=[rows.trust])
        mn.Trainer(alone).fit(mn.series(data), epochs=2, layout="models")
        assert same(alone[0].parameters, fleet.loc[key].parameters)
        expected[rows.index] = alone[0].predict(rows[INPUTS])[:, 0]
    assert expected.isna().sum() == 2 * len(fleet)
    assert np.array_equal(found["units"].to_numpy(), expected.to_numpy(), equal_nan=True)


@pytest.mark.parametrize(("net", "view"), [(NET, mn.series), ("2, dense 8 tanh, dense 1", None)])
def test_a_keys_bits_do_not_depend_on_the_other_keys(net: str, view: Any) -> None:
    frame, view = sales(70), view or (lambda data: data)
    alone = fitted(frame[frame.item == "item 3"], net, view)
    assert same(alone[0].parameters, fitted(frame, net, view).loc["item 3"].parameters)


@pytest.mark.parametrize("times", ["days", "anywhere", "sorted"])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_long_frame_is_grouped_as_pandas_sorts_it(times: str, threads: int) -> None:
    random, rows = np.random.default_rng(0), 60_000
    names = np.array([f"{'é' * (k % 7)}{k // 14 or ''}{'a' * (k % 14)}" for k in range(900)])
    day = random.integers(-(2**63), 2**63 - 1, rows)
    frame = pd.DataFrame({"item": random.choice(names, rows), "shop": random.integers(0, 2, rows)})
    frame["day"] = day if times == "anywhere" else day % 400 * 86_400 - 10**6
    frame = frame.drop_duplicates().assign(x=lambda f: np.arange(len(f)), y=lambda f: f.x % 3 == 0)
    frame = frame.sort_values("day") if times == "sorted" else frame
    for given in frame[7:], pd.concat([frame[:7], frame[7:]]):  # text at an offset, and in chunks
        columns: Any = {"by": ["item", "shop"], "order": "day", "inputs": ["x", "y"]}
        data = mn.Dataset.from_frame(given, **columns, threads=threads)
        expected = given.sort_values(["item", "shop", "day"])
        sizes = expected.groupby(["item", "shop"]).size()
        assert list(zip(data.keys, data._runs().counts, strict=True)) == list(sizes.items())
        assert np.array_equal(data._runs().inputs, expected[["x", "y"]].to_numpy(np.float32))


@pytest.mark.parametrize("view", [mn.series, partial(mn.windows, length=3), mn.sequences])
def test_predictions_in_blocks_are_those_in_one(view: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    frame = sales(40).assign(month=lambda f: f.day.dt.month).sample(frac=1, random_state=0)
    sequence = "month" if view is mn.sequences else None
    fleet = fitted(frame[frame.item > "item 2"], view=view, sequence=sequence)[::-1]
    states = [fleet.initial_state() if view is mn.series else None for _ in range(2)]
    whole = fleet.predict_frame(frame, states[0])
    monkeypatch.setattr("manynets._placed._BLOCK_BYTES", 100)
    assert whole.equals(fleet.predict_frame(frame, states[1])) and whole.units.notna().any()
    assert not states[0] or same(*(one.values for one in states if one))


def test_keys_are_the_same_in_any_type_and_survive_files(tmp_path: Path) -> None:
    day = datetime.datetime(2024, 3, 1)
    keys = ["tea", "", "[7]", "é\0", 7, 2**70, 0.5, False, day, ("tea", 7, day)]
    fleet = mn.Fleet(NET, keys)
    texts = [
        "tea",
        '[""]',
        '["[7]"]',
        '["\\u00e9\\u0000"]',
        "[7]",
        f"[{2**70}]",
        "[0.5]",
        "[false]",
    ]
    texts += ['[{"time":"2024-03-01T00:00:00"}]', '["tea",7,{"time":"2024-03-01T00:00:00"}]']
    assert fleet.ids.tolist() == list(map(fnv, texts))
    mn.save(fleet, tmp_path / "fleet")
    assert [
        bytes(row).rstrip(b"\0").decode() for row in tensors_in(tmp_path / "fleet")["keys"]
    ] == texts
    loaded = mn.load(tmp_path / "fleet")
    assert loaded.keys == fleet.keys == tuple(keys)
    assert mn.load(tmp_path / "fleet", fnv("[7]")).keys == (7,)
    for key in np.int8(7), 7.0, (7,):
        assert loaded.loc[key].id == fnv("[7]")
    for time in day.date(), pd.Timestamp(day), np.datetime64(day, "ns"):
        assert loaded.loc[time].key == day


def test_two_keys_with_one_hash_are_refused() -> None:
    keys = ["8yn0iYCKYHlIj4-BwPqk", "GReLUrM4wMqfg9yzV3KQ"]
    assert fnv(keys[0]) == fnv(keys[1])
    with pytest.raises(ValueError, match=f"the id of the keys {keys[0]} and {keys[1]}"):
        mn.Fleet(NET, keys)
    with pytest.raises(ValueError, match="the id of the keys"):
        mn.Fleet(NET, keys[:1]).append(mn.Fleet(NET, keys[1:]))


def test_keys_and_orders_of_other_types_give_the_same_predictions() -> None:
    frame = sales().assign(shop=lambda f: f.item.str[-1].astype(int) % 2)
    frame = frame.assign(item=frame.item.str[-1].astype(int) // 2).sample(frac=1, random_state=0)
    fleet = fitted(frame, by=["shop", "item"])
    assert fleet.keys == ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1))
    expected = fleet.predict_frame(frame).units.to_numpy()
    number = (frame.day - frame.day.min()).dt.days
    others = [
        frame.set_index(["shop", "item", "day"]),
        frame.astype({"shop": "category", "item": float, "price": "Float64"}),
        frame.assign(item=pd.Categorical(frame.item, [9, 2, 1, 0]), day=number / 2 - 5),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        frame.assign(day=frame.day.dt.date),
        frame.assign(day=frame.day.dt.to_period("D")),
        frame.assign(day=frame.day.dt.tz_localize("Europe/Berlin")),
        frame.assign(day=number.astype(np.uint8)).iloc[:, ::-1],
        pl.from_pandas(frame).cast({"day": pl.Date, "shop": pl.UInt8}),
    ]
    for other in others:
        found = np.asarray(fleet.predict_frame(other)["units"])
        assert np.array_equal(found, expected, equal_nan=True)
    categories = pl.from_pandas(sales()).cast({"item": pl.Categorical})
    assert same(fitted(categories).parameters, fitted(sales()).parameters)


def test_unseen_and_failed_keys_give_nan_and_are_named() -> None:
    frame = sales()
    frame.loc[(frame.item == "item 1") & (frame.day == "2024-01-09"), "price"] = np.inf
    data = mn.Dataset.from_frame(frame[frame.item != "item 2"], **COLUMNS)
    fleet = mn.Fleet(NET, data.keys[::-1])
    with pytest.warns(mn.FitWarning, match=r"The first is key item 1 \(bad data\)"):
        report = mn.Trainer(fleet).fit(mn.series(data))
    report = pickle.loads(pickle.dumps(report))
    assert report.keys == fleet.keys and report.loc["item 1"].status == "bad data"
    assert report.to_frame().loc["item 3", "loss"] == report.loc["item 3"].loss
    assert report.to_frame("polars")["item"].to_list() == list(fleet.keys)
    without = fleet.predict_frame(frame).units.isna().groupby(frame.item).all()
    assert list(without.index[without]) == ["item 1", "item 2"]
    assert len(fleet.predict_frame(frame[:0])) == 0

    is_sound = report.to_frame().sort_index().status == "finished"
    assert fleet[is_sound].keys == fleet[~fleet.failed].keys == ("item 4", "item 3", "item 0")
    assert fleet.loc[is_sound].keys == fleet[is_sound].keys
    assert fleet[1::2].keys == fleet.loc[["item 3", "item 0"]].keys == fleet[[1, 3]].keys


def test_windows_and_sequences_predict_as_they_were_trained() -> None:
    frame = (
        sales().assign(week=lambda f: f.day.dt.isocalendar().week).sample(frac=1, random_state=0)
    )
    rows = frame[frame.item == "item 3"].dropna().sort_values("day")
    fleet = fitted(frame, view=lambda data: mn.windows(data, 4, stride=2))
    found = fleet.predict_frame(frame).units[rows.index]
    last = [fleet.loc["item 3"].predict(rows[t - 4 : t])[-1, 0] for t in range(4, len(rows) + 1)]
    assert_allclose(found, [np.nan] * 3 + last, 1e-6)

    for targets in ("every", "last"):
        view = partial(mn.sequences, targets=targets)
        fleet = fitted(frame, view=view, sequence="week")
        found = fleet.predict_frame(frame).units
        for _, week in rows.groupby("week"):
            expected = fleet.loc["item 3"].predict(week)[:, 0]
            expected[: -1 if targets == "last" else 0] = np.nan
            assert_allclose(found[week.index], expected, 1e-6)


@pytest.mark.parametrize(
    ("loss", "outputs", "columns"),
    [
        (mn.Poisson(), 1, lambda y: {"units": np.exp(y[0])}),
        (mn.Tweedie(), 1, lambda y: {"units": np.exp(y[0])}),
        (mn.Quantile([0.9, 0.1]), 2, lambda y: {"units_0.9": y[0], "units_0.1": y[1]}),
        (mn.GaussianLikelihood(), 2, lambda y: {"units": y[0], "units_sd": np.exp(y[1]) ** 0.5}),
        (mn.BinaryCrossEntropy(), 1, lambda y: {"units": 1 / (1 + np.exp(-y[0]))}),
        (
            mn.SoftmaxCrossEntropy(),
            2,
            lambda y: {
                "units": y.argmax(0),
                "units_0": 1 / (1 + np.exp(y[1] - y[0])),
                "units_1": 1 / (1 + np.exp(y[0] - y[1])),
            },
        ),
    ],
)
def test_predictions_are_in_the_targets_terms(loss: Any, outputs: int, columns: Any) -> None:
    frame = sales(2).assign(units=lambda f: f.units % 2)
    fleet = pickle.loads(pickle.dumps(fitted(frame, f"2, rnn 3, dense {outputs}", loss=loss)))
    rows = frame[frame.item == "item 1"].dropna()
    expected = pd.DataFrame(columns(fleet.loc["item 1"].predict(rows).T), rows.index)
    found = fleet.predict_frame(frame)
    pd.testing.assert_frame_equal(found.loc[rows.index], expected, check_dtype=False, rtol=1e-5)
    assert found[frame.lag.isna()].isna().all(axis=None)


def test_another_order_of_inputs_and_a_pickle_train_alike() -> None:
    frame, fleets = sales(), [fitted(sales()) for _ in range(2)]
    turned = mn.Dataset.from_frame(frame, **COLUMNS | {"inputs": INPUTS[::-1]})
    for fleet, data in zip(fleets, [mn.Dataset.from_frame(frame, **COLUMNS), turned], strict=True):
        mn.Trainer(fleet).fit(mn.series(pickle.loads(pickle.dumps(data))))
    assert same(fleets[0].parameters, fleets[1].parameters)


def test_new_keys_join_a_trainer_and_disturb_no_other() -> None:
    frame = sales()
    few, everyone = (
        mn.Dataset.from_frame(f, **COLUMNS) for f in (frame[frame.item > "item 1"], frame)
    )
    options: Any = {"epochs": 3, "split": mn.Split.last(0.2), "patience": 5}
    old = mn.Trainer(mn.Fleet(NET, few.keys, seed=1), optimizer=mn.Adam(0.05), clip_norm=1)
    old.fit(mn.series(few), **options)
    with pytest.raises(ValueError, match="2 keys that the fleet lacks, such as 'item 0'"):
        old.fit(mn.series(everyone))
    trainer = old.with_keys(everyone.keys)
    assert trainer.fleet.keys == (*few.keys, "item 0", "item 1")
    assert trainer.with_keys(few.keys) is trainer
    assert trainer.fit(mn.series(everyone), **options).epochs.tolist() == [6, 6, 6, 3, 3]
    old.fit(mn.series(few), **options)
    assert same(trainer.fleet.parameters[:3], old.fleet.parameters)
    fresh = mn.Trainer(mn.Fleet(NET, everyone.keys, seed=1), optimizer=mn.Adam(0.05), clip_norm=1)
    fresh.fit(mn.series(everyone), **options)
    assert same(trainer.fleet.parameters[3:], fresh.fleet.parameters[:2])


def test_joined_fleets_are_the_whole_one() -> None:
    frame = sales()
    joined = mn.Fleet.join(fitted(rows) for _, rows in frame.groupby("item"))
    pd.testing.assert_frame_equal(joined.predict_frame(frame), fitted(frame).predict_frame(frame))
    with pytest.raises(ValueError, match="models with a key is 5, but must be none or all 6"):
        joined.append(mn.Fleet(NET, 1))
    with pytest.raises(ValueError, match="windows"):
        joined[:1].append(fitted(frame, view=lambda data: mn.windows(data, 4))[1:])


def test_a_checkpoint_brings_its_keys(tmp_path: Path) -> None:
    mn.save_checkpoint(mn.Trainer(fitted(sales(2))), tmp_path / "run")
    trainer = mn.Trainer(mn.Fleet(NET, ["a", "b"]))
    mn.load_checkpoint(trainer, tmp_path / "run")
    assert trainer.fleet.keys == trainer.outcomes().keys == ("item 0", "item 1")


def test_a_keyed_file_of_version_5_opens() -> None:
    fleet = mn.load(ROOT / "tests/io/version_5/keyed.safetensors")
    assert fleet.keys == ("item 0", "item 1") and fleet.input_names == ("price", "lag")
    expected = np.exp(fleet[1].predict(sales(2).dropna().query("item == 'item 1'")))
    assert_allclose(fleet.predict_frame(sales(2)).units.iloc[-1], expected[-1, 0], 1e-6)


@pytest.mark.parametrize(
    ("change", "columns", "message"),
    [
        (lambda f: f, {"inputs": ["price", "rain"]}, "lacks the column 'rain'"),
        (lambda f: f, {"inputs": ["price", "item"]}, "the column 'item' is .* text"),
        (lambda f: f, {"inputs": ["price", "day"]}, "the column 'day' is .* real numbers"),
        (lambda f: f, {"by": []}, r"by is \[\], but must be a column's name"),
        (lambda f: f, {"order": ["day"]}, "order is .* one column's name"),
        (lambda f: f.to_numpy(), {}, "must be a pandas or Polars DataFrame"),
        (lambda f: f.assign(day=f.day.astype(str)), {}, "'day'.* '2024-01-01' in row 0, but must"),
        (lambda f: f.assign(day=f.day.shift(-1)), {}, "'day'.* missing value, NaT in row 129:"),
        (lambda f: f.assign(day=[*range(129), "x"]), {}, "'day' mixes types.* 'x' in row 129"),
        (lambda f: pl.from_pandas(f.assign(day=f.day.astype(str))), {}, "numbers or times"),
        (lambda f: pl.from_pandas(f.assign(day=f.day.shift(-1))), {}, "'day'.* None in row 129"),
        (
            lambda f: f.assign(item=f.item.shift())[::-1],
            {"by": ["units", "item"]},
            r"the key 'item' holds a missing value, nan in row 129 \(index 0\)",
        ),
        (lambda f: pl.from_pandas(f.assign(item=f.item.shift(-1))), {}, "'item'.* in row 129"),
        (lambda f: f.convert_dtypes(), {"sequence": "lag"}, "'lag'.* missing value, <NA> in row 0"),
        (
            lambda f: f.assign(item=[*f.item[1:], 1]),
            {},
            "the key 'item' mixes types, with 'item 0' in row 0 and 1 in row 129",
        ),
        (lambda f: f.assign(item=[[1]] * 130), {}, r"'item' holds \[1\] in row 0, but must"),
        (lambda f: f.assign(item=[*range(129), np.inf]), {}, "'item' holds inf in row 129"),
        (
            lambda f: f.assign(item=pd.to_datetime([*range(0, 129_000, 1000), 7001])),
            {},
            "row 7 and row 129 have times within one microsecond in the key 'item'",
        ),
        (
            lambda f: pd.concat([f, f[3:4]]),
            {},
            r"row 3 and row 130 \(index 3\) both have item item 0 and day 2024-01-04",
        ),
        (
            lambda f: f.assign(day=[*(k**7 for k in range(129)), 100**7]),
            {},
            "row 100 and row 129 both have item item 4",
        ),
    ],
)
def test_a_frames_mistakes_are_named(change: Any, columns: Any, message: str) -> None:
    with pytest.raises((TypeError, ValueError), match=message):
        mn.Dataset.from_frame(change(sales()), **COLUMNS | columns)


def test_mistakes_with_keys_are_named() -> None:
    frame = sales()
    fleet, data = fitted(frame), mn.Dataset.from_frame(frame, **COLUMNS)
    numbered = frame.assign(item=frame.item.str[-1].astype(int))
    mistakes: list[tuple[Any, str]] = [
        (lambda: fleet.predict_frame(numbered), "'item' holds 0 in row 0, but must be like 'it"),
        (lambda: fleet.loc["jam"], "there is no key 'jam'"),
        (lambda: mn.Fleet(NET, ["a", "a"]), "the key of two models is a"),
        (lambda: mn.Fleet(NET, ["a"], first_id=1), "no effect with keys"),
        (lambda: mn.Fleet(NET, [None]), "a key is None"),
        (lambda: mn.Trainer(mn.Fleet(NET, 5)).fit(mn.series(data)), r"Fleet\(net, data.keys\)"),
        (lambda: mn.Fleet(NET, data.keys).predict_frame(frame), "fit it on a Dataset.from_frame"),
        (lambda: mn.Trainer(fleet).fit(frame), "Dataset.from_frame"),
        (lambda: data.add([[1, 2]], [3]), "takes no more tables"),
    ]
    for call, message in mistakes:
        with pytest.raises((TypeError, ValueError, KeyError), match=message):
            call()


def test_small_sales_are_learnt_in_a_few_steps() -> None:
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"item": np.repeat(range(20), 90), "price": random.uniform(1, 2, 1800)})
    frame["units"] = random.poisson(4.5 / frame["price"])
    data = mn.Dataset.from_frame(frame, by="item", inputs="price", targets="units")
    fleet = mn.Fleet("1, dense 8 tanh, dense 1", data.keys)
    mn.Trainer(fleet).fit(data, epochs=50)
    got = fleet.predict_frame(frame)["units"].groupby(frame["item"]).mean()
    assert_allclose(got, frame.groupby("item")["units"].mean(), rtol=0.2)


def few_days(keys: str) -> pd.DataFrame:
    frame = pd.DataFrame([(key, day) for key in keys for day in range(9)], columns=["item", "day"])
    return frame.assign(price=1.0 + frame["day"] % 3, lag=0.5, units=frame["day"] + 5.0)


def test_a_loss_that_reads_the_outputs_otherwise_is_refused() -> None:
    frame = few_days("ab")
    fleet = fitted(frame, loss=mn.Poisson())
    before, data = fleet.predict_frame(frame), mn.series(mn.Dataset.from_frame(frame, **COLUMNS))
    with pytest.raises(ValueError, match=r"trained with Poisson.*mn\.Poisson\(\)"):
        mn.Trainer(fleet).fit(data)
    assert before.equals(fleet.predict_frame(frame))
    assert mn.Trainer(fleet, mn.Tweedie()).fit(data).count("finished") == 2


def test_a_missing_input_does_not_spoil_a_state() -> None:
    frame = few_days("ab")
    fleet = fitted(frame)
    states, expected = fleet.initial_state(), fleet.initial_state()
    fleet.predict_frame(frame[frame["item"] == "b"], expected)
    frame.loc[4, "price"] = np.nan
    with pytest.warns(UserWarning, match="states of .*'a'"):
        fleet.predict_frame(frame, states)
    assert same(states.values, expected.values)


def test_validation_data_without_any_of_the_keys_is_refused() -> None:
    data, other, more = (mn.Dataset.from_frame(few_days(k), **COLUMNS) for k in ("ab", "AB", "abc"))
    trainer = mn.Trainer(mn.Fleet(NET, data.keys))
    with pytest.raises(ValueError, match="none of the fleet's keys"):
        trainer.fit(mn.series(data), validation=other, patience=2)
    assert np.isfinite(trainer.fit(mn.series(data), validation=more).validation_loss).all()


def test_a_new_key_predicts_nothing_until_it_has_trained() -> None:
    frame = few_days("abc")
    trainer = mn.Trainer(fitted(few_days("ab"))).with_keys(["a", "b", "c"])
    assert (trainer.fleet.predict_frame(frame)["units"].isna() == (frame["item"] == "c")).all()
    trainer.fit(mn.series(mn.Dataset.from_frame(frame, **COLUMNS)), epochs=2)
    alone = frame[frame["item"] == "c"]
    assert trainer.fleet.predict_frame(alone).equals(fitted(alone).predict_frame(alone))
