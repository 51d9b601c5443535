"""A mistake raises an error with the field, the value and the rule, and changes nothing."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import manynets as mn
import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import MLP, RNN, same, tables

# Each line is a call, and the start or a part of its message.
TYPE_ERRORS = """
Dense(1.5) | width is 1.5, but must be an integer
Sequential(Dense(3)) | the number of inputs is Dense(
Sequential(3, LayerNorm) | layer 0 is <class
Fleet([3, 1], 2) | net is [3, 1], but must be a Sequential
Fleet(MLP, True) | models is True, but must be an integer
Dataset([["a"]]) | inputs[0] is ['a'], but must be an array of real numbers
Dataset(x * 1j) | must be an array of real numbers: its type is complex64
Dataset([pd.DataFrame({"a": ["1"]})]) | it holds text
Dataset({0: x[0]}) | inputs is <class 'dict'>, but must be a list
Dataset(None, y) | inputs is None, but must be a sequence
Trainer(fleet, Mse) | loss is <class 'manynets.Mse'>, but must be a built-in loss
Trainer(fleet, Adam()) | must be a built-in loss
Trainer(fleet, Mse(), "adam") | optimizer is 'adam', but must be a built-in optimizer: Adam()
Trainer(fleet, Mse(), Adam("0.1")) | learning_rate is '0.1', but must be a number
Trainer(fleet, drop_out=0.1) | there is no option 'drop_out': did you mean 'dropout'?
Trainer(fleet, frozen=0) | frozen is 0, but must be a sequence
trainer.fit(x) | data is an array of float32 with shape (5, 24, 3), but must be a Dataset
trainer.fit(data, epochs=2.5) | epochs is 2.5, but must be an integer
trainer.fit(data, epoch=2) | there is no option 'epoch': did you mean 'epochs'?
trainer.fit(data, shuffle="no") | shuffle is 'no', but must be True or False
trainer.fit(data, split=0.2) | split is 0.2, but must be a Split
trainer.fit(data, standardize=True) | standardize is True, but must be one of 'none', 'inputs'
trainer.fit(data, on_epoch=3) | on_epoch is 3, but must be a function
trainer.fit(Dataset(x, y, dtype=float)) | dtype is 'float64', but must be the fleet's: pass dtype=
Trainer(Fleet(MLP, 5)).fit(data, on_epoch=lambda e: True) | what on_epoch returned is True
setattr(trainer, "optimizer", Sgd()) or trainer.fit(data) | optimizer is 'Sgd', but must stay Adam
fleet[1.0] | position is 1.0, but must be an integer
fleet.select([0.5]) | positions[0] is 0.5, but must be an integer
rnns[0].predict(x[0], [0] * 4) | state is [0, 0, 0, 0], but must be an array of floats
save(fleet[0], "f") | must be a Fleet
save(fleet, 3) | path is 3, but must be a str or a Path
class_labels(y[0], Mse()) | loss is Mse(), but must be BinaryCrossEntropy()
stream(MLP, 5, x) | must be a function
stream(RNN, 5, print).fit("s", lambda _: series(data)) | sequences of its argument
trainer.fit(Dataset([pl.DataFrame({"a": [1.0], "b": pl.Series([1], dtype=pl.Date)})])) | holds times
Dataset(x, y.astype(float), borrow=True) | but must be an aligned NumPy array of float32
data.add(pd.DataFrame(x[0]), borrow=True) | to be borrowed
setattr(fleet, "input_names", "abc") | input_names is 'abc', but must be a sequence
fleet.predict([pl.DataFrame({"a": [1.0], "b": pl.Series([1], dtype=pl.Date)})]) | it holds times
Dataset([[[1.0, np.datetime64(1, "ns")]]]) | it holds times
"""
VALUE_ERRORS = """
Dense(0) | width is 0, but must be at least 1
Dense(3, "gelu") | activation is 'gelu', but must be one of 'none', 'tanh'
Sequential(3) | the number of layers is 0, but must be at least 1
Fleet("3, conv 2", 1) | kind is "conv", but must be one of
Fleet(Sequential(3, Residual(Dense(2))), 1) | within a residual is 2, but must be that of its input
Fleet(MLP, -1) | the number of models is -1, but must be at least
Fleet(MLP, 1, seed=-1) | seed is -1, but must be at least 0
Fleet(MLP, 2**70) | models is 1180591620717411303424, but must be at most
Fleet(MLP, 1, dtype="int32") | dtype is 'int32', but must be float32 or float64
Dataset(x[0], y[0]) | the shape of inputs is (24, 3), but must be (models, rows, columns)
Dataset(x, y[:4]) | the length of targets is 4, but must be 5
Dataset(iter(x[:2]), iter(y)) | the length of targets is 5, but must be 2
Dataset(borrow=True) | pass it to each call of add
Trainer(fleet, anchor=fleet[0].parameters) | pull
setattr(fleet, "input_names", ["a", "b"]) | 3
Dataset(x, y[:, :20]) | target rows of table 0 is 20, but the inputs have 24
Dataset([x]) | the shape of inputs[0] is (5, 24, 3), but must be (rows, columns)
Dataset(x, y, weights=y[:, :3, 0]) | weights of table 0 is 3, but the targets have 24 rows
Dataset(x, y, lengths=[[23.5, 0.5]] * 5) | length of table 0 is 23.5, but must be a whole number
windows(data, 0) | length is 0, but must be at least 1
Trainer(fleet, Huber(-1)) | delta is -1
Trainer(fleet, Mse(), Adam([0.1, 0.2])) | learning_rate is 2, but must be the number of models
Trainer(fleet, Mse(), Adam([])) | learning_rate is 0, but must be the number of models
Trainer(fleet, Mse(), Adam([0.1] * 3 + [-1, 1])) | learning_rate[3] is -1
Trainer(fleet, dropout=float("nan")) | dropout is nan
Trainer(fleet, frozen=[2]) | frozen is 2, but must be a whole number from 0 to 1
trainer.fit(data, batch_size=0) | batch_size is 0, but must be at least 1
trainer.fit(data, layout="rows") | layout is 'rows', but must be one of 'auto', 'models', 'samples'
trainer.fit(data, split=Split.last(1.5)) | fraction is 1.5, but must be above 0 and below 1
trainer.fit(Dataset(x[:4], y[:4])) | the number of tables is 4, but must be the number of models, 5
trainer.fit(Dataset(x[..., :2], y)) | input columns of table 0 is 2, but the net takes 3
trainer.fit(Dataset(x)) | target columns of table 0 is 0, but this net and loss need 1
Trainer(rnns).fit(data) | a recurrent one needs series, windows or sequences
Trainer(Fleet(MLP, 5)).fit(data).history(0) | pass history=True
trainer.fit(data, patience=2) | set split, to Split.last(0.2)
trainer.fit(data, layout="models", sharing="hogwild") | need layout='samples'
Trainer(fleet, BinaryCrossEntropy()).fit(data, standardize="inputs_and_targets") | ='inputs'
fleet.predict([x[0], x[1, :5]]) | [(5, 3), (24, 3)], but must be one shape
trainer.gradients | call backward first
trainer.update() | calls of backward since the last update is 0
trainer.moments(2) | number is 2, but must be at most 1
fleet.select([True, False]) | the length of the mask is 2, but must be 5
fleet.append(fleet) | the id of two models is 0, but a fleet's ids must differ
fleet.append(Fleet(RNN, 1, first_id=9)) | the other net is 3, rnn 4, dense 1
fleet.append(Fleet(MLP, 1, first_id=9, dtype=float)) | the other fleet is of another type
fleet.tensor(0, "w") | name is 'w', but must be one of 'weight', 'bias'
fleet.mask_inputs(np.ones((5, 2))) | shape is 5 by 2, but must be 5 models by 3 inputs
fleet[0].predict(x[0, :, :2]) | input columns is 2, but the net takes 3
setattr(fleet, "parameters", [1, 2]) | parameters is (2,), but must broadcast to (5, 26)
rnns.predict(x, np.zeros((5, 3))) | the shape of states is (5, 3), but must be (5, 4)
rnns[0].predict(x[0], np.broadcast_to(0.0, 4)) | state is read-only
save(fleet, "a\\0b") | must have no zero byte
stream(MLP, 5, print, shard=(2, 2)).fit("s") | shard.index is 2, but must be at most 1
"""
INDEX_ERRORS = """
fleet[5] | position is 5, but must be at least -5 and below 5
fleet.select([0, -6]) | positions[1] is -6
fleet.tensor(2) | layer is 2
trainer.reset(7) | position is 7
"""


def scope() -> dict[str, Any]:
    x, y = tables()
    fleet, data = mn.Fleet(MLP, 5), mn.Dataset(x, y)
    objects = {"fleet": fleet, "rnns": mn.Fleet(RNN, 5), "trainer": mn.Trainer(fleet), "data": data}
    modules = {"np": np, "pd": pd, "pl": pl}
    return vars(mn) | objects | modules | {"x": x, "y": y, "MLP": MLP, "RNN": RNN}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("error", "line"),
    [
        (error, line)
        for error, text in {
            TypeError: TYPE_ERRORS,
            ValueError: VALUE_ERRORS,
            IndexError: INDEX_ERRORS,
        }.items()
        for line in text.strip().splitlines()
    ],
)
def test_a_mistake_is_explained(error: type[Exception], line: str) -> None:
    call, message = line.split(" |")
    names = scope()
    with pytest.raises(error, match=re.escape(message.strip())):
        eval(call, names)
    assert same(names["fleet"].parameters, mn.Fleet(MLP, 5).parameters)


def test_a_misspelt_setting_is_not_ignored() -> None:
    trainer = scope()["trainer"]
    for owner in (trainer, trainer.optimizer, trainer.options, trainer.options.schedule):
        with pytest.raises(AttributeError):
            owner.lr = 0.1


HOLES = """
Fleet(v, 1); Fleet(MLP, v); Fleet(MLP, 2, first_id=v); Fleet(MLP, 1, dtype=v)
Fleet(Sequential(v, Lstm(v)), 1); Dataset(v); Dataset(x, v); Dataset(x, y, weights=v)
data.add(v, v); data.add(x[0], y[0], lengths=v); data.repeat(v, 1); data.repeat(0, v)
Dataset.shared(v, x[0]); fleet.select(v); fleet.replicate(0, v); fleet.mask_inputs(v)
fleet.predict(v); fleet.predict(x, v); fleet.predict(x, threads=v); fleet[0].predict(v)
rnns.predict(windows(data, v)); Trainer(rnns).fit(windows(data, 2, stride=v)); fleet.find(v)
Trainer(rnns).fit(series(data, truncation=v)); Trainer(fleet, Quantile(v)); trainer.moments(v)
Trainer(fleet, Mse(), Adam(v)).fit(data); Trainer(fleet, anchor=v, pull=1).fit(data)
Trainer(fleet, frozen=v); Trainer(fleet, schedule=Schedule(step_every=v)).fit(data)
trainer.fit(data, batch_size=v); trainer.fit(data, threads=v); trainer.fit(data, tolerance=v)
trainer.fit(data, split=Split.folds(v)); trainer.fit(data, split=Split.last_samples(v))
trainer.fit(data, threads_per_model=v); class_labels(v, SoftmaxCrossEntropy()); Store(v); load(v)
setattr(fleet, "input_names", v); setattr(fleet, "target_names", v)
stream(MLP, v, print); stream(MLP, 2, lambda id: v).fit("s"); stream(MLP, 2, print, notes=v)
stream(MLP, 2, print, chunk_size=v).needs(); stream(MLP, 2, print, memory_mb=v).needs()
"""
ODD: list[Any] = [
    None, "", "é\0", b"x", -1, 0, 2**62, 2**63 - 1, 2**64, -(2**63), np.nan, np.inf, [], [[]], [-1],
    [2**62], [None], {}, object(), np.zeros((0, 3)), np.zeros((3, 0)), np.zeros((5, 0, 0)),
    np.float32(2), np.array(1), np.datetime64("2020"), [[1, 2], [3]],
]  # fmt: skip


@pytest.mark.filterwarnings("ignore::manynets.FitWarning")
@pytest.mark.parametrize("call", re.split("; |\n", HOLES.strip()))
def test_no_odd_value_crashes_or_gives_a_stray_error(call: str) -> None:
    for value in ODD:
        try:
            with suppress(ValueError, IndexError, OSError, MemoryError):
                eval(call, scope() | {"v": value})
        except TypeError as error:
            assert "must" in str(error), (value, error)
