"""Python gets the bits that C gets from the same library, and the numbers of plain NumPy."""

from pathlib import Path
from typing import Any

import manynets as mn
import numpy as np
import pytest
from support import MLP, output_of, tables, tensors_in


@pytest.fixture(scope="module")
def in_c(tmp_path_factory: pytest.TempPathFactory) -> str:
    package = Path(mn.__file__).parent
    [library] = package.glob("libmanynets*")
    program = str(tmp_path_factory.mktemp("c") / "same_job")
    source = str(Path(__file__).with_name("same_job.c"))
    flags = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-I", mn.get_include()]
    output_of(["cc", *flags, source, str(library), f"-Wl,-rpath,{package}", "-o", program])
    return program


def fit_in_python(case: str) -> mn.Trainer:
    k, row, cell = np.arange(5)[:, None], np.arange(40), np.arange(120)
    dtype = np.float64 if case == "double" else np.float32
    data = mn.Dataset(
        ((cell * 7 + k * 3) % 17 / 8).reshape(5, 40, 3),
        (row * 5 + k) % 11 / 4,
        weights=[1 + row % 3] * 5,
        lengths=[[7, 13, 4, 6, 10]] * 5 if case == "double" else None,
        dtype=dtype,
    )
    fit: dict[str, Any] = {"epochs": 5, "batch_size": 4}

    def fleet(*layers: mn.Layer) -> mn.Fleet:
        return mn.Fleet(mn.Sequential(3, *layers), 5, seed=3, first_id=10, dtype=dtype)

    if case == "rows":
        block = mn.Residual(mn.LayerNorm(), mn.Dense(6, "softplus"))
        trainer = mn.Trainer(
            fleet(mn.Dense(6, "relu"), block, mn.Dense(1)),
            mn.Huber(0.3),
            mn.AdamW([0.01, 0.02, 0.03, 0.04, 0.05], 0.8, 0.95, 1e-5, 0.1),
            schedule=mn.Schedule(warmup=2, cosine=6, cosine_floor=0.2, unit="epochs"),
            clip_norm=0.5,
            dropout=0.25,
            l1=1e-3,
            group_lasso=2e-3,
            frozen=[1],
        )
        fit |= {"split": mn.Split.folds(3), "patience": 1, "tolerance": [0, 9, 0, 0, 0]}
        trainer.fit(data, layout="samples", standardize="inputs_and_targets", **fit)
    elif case == "series":
        schedule = mn.Schedule(step_every=3, step_factor=0.9, plateau_factor=0.5)
        schedule.plateau_patience, schedule.plateau_threshold, schedule.plateau_floor = 0, 0.5, 0.3
        loss, sgd = mn.Quantile([0.1, 0.7]), mn.Sgd(0.05, momentum=0.5)
        trainer = mn.Trainer(fleet(mn.Rnn(4), mn.Dense(2)), loss, sgd, schedule=schedule)
        fit |= {"layout": "models", "standardize": "inputs", "split": mn.Split.last(0.25)}
        trainer.fit(mn.series(data, truncation=3), **fit)
    elif case == "windows":
        trainer = mn.Trainer(fleet(mn.Lstm(4), mn.Dense(2)), mn.GaussianLikelihood())
        fit |= {"shuffle": False, "epoch_limit": 3, "split": mn.Split.last_samples(3)}
        trainer.fit(mn.windows(data, 5, stride=2, targets="every"), **fit)
    elif case == "averaged":
        trainer = mn.Trainer(fleet(mn.Dense(4, "sigmoid"), mn.Dense(1)))
        fit |= {"sharing": "averaged_weights", "average_every": 2}
        trainer.fit(data, threads=2, threads_per_model=2, **fit)
    else:
        trainer = mn.Trainer(fleet(mn.Gru(4), mn.Dense(1)), mn.Mae())
        trainer.fit(mn.sequences(data, targets="every"), split=mn.Split.bootstrap(), **fit)
    return trainer


@pytest.mark.parametrize("case", ["rows", "series", "windows", "averaged", "double"])
def test_a_checkpoint_has_the_bytes_of_c(case: str, in_c: str, tmp_path: Path) -> None:
    output_of([in_c, case, str(tmp_path / "c")])
    mn.save_checkpoint(fit_in_python(case), tmp_path / "python")
    assert tensors_in(tmp_path / "c")["steps"].min() > 0
    assert (tmp_path / "python").read_bytes() == (tmp_path / "c").read_bytes()


def test_a_step_of_your_own_is_numpys() -> None:
    x, y = tables(dtype=np.float64)
    fleet = mn.Fleet(MLP, 5, dtype=np.float64)
    w0, b0, w1, b1 = (fleet.tensor(i, name).copy() for i in (0, 1) for name in ("weight", "bias"))
    hidden = np.tanh(x @ w0.swapaxes(1, 2) + b0[:, None])
    outputs = hidden @ w1.swapaxes(1, 2) + b1[:, None]
    slope = 2 * (outputs - y) / 24
    inner = slope @ w1 * (1 - hidden**2)
    parts = inner.swapaxes(1, 2) @ x, inner.sum(1), slope.swapaxes(1, 2) @ hidden, slope.sum(1)
    gradients = np.hstack([part.reshape(5, -1) for part in parts])
    losses = ((outputs - y) ** 2).mean(axis=(1, 2))

    rates, before = np.linspace(0.1, 0.5, 5), fleet.parameters.copy()
    trainer = mn.Trainer(fleet, mn.Mse(), mn.Sgd(rates, momentum=0.9))
    data = mn.Dataset(x, y, dtype=np.float64)
    np.testing.assert_allclose(fleet.predict(x), outputs, atol=1e-12)
    np.testing.assert_allclose(fleet[3].predict(x[3]), outputs[3], atol=1e-12)
    np.testing.assert_allclose(trainer.evaluate(data), losses)
    np.testing.assert_allclose(trainer.backward(data), losses)
    np.testing.assert_allclose(trainer.gradients, gradients, atol=1e-12)
    trainer.gradients *= 0.5
    trainer.update()
    np.testing.assert_allclose(fleet.parameters, before - rates[:, None] * gradients / 2)
    np.testing.assert_allclose(trainer.moments(0), gradients / 2, atol=1e-12)


def test_classes_are_numpys() -> None:
    logits = np.random.default_rng(0).normal(size=(2, 6, 3))
    softmax, binary = mn.SoftmaxCrossEntropy(), mn.BinaryCrossEntropy()
    shares = np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)
    np.testing.assert_allclose(mn.class_probabilities(logits, softmax), shares)
    np.testing.assert_allclose(mn.class_probabilities(logits, binary), 1 / (1 + np.exp(-logits)))
    assert np.array_equal(mn.class_labels(logits, softmax), logits.argmax(-1, keepdims=True))
    assert np.array_equal(mn.class_labels(logits[0], binary), logits[0] > 0)
    assert mn.class_probabilities(list(logits.astype(np.float32)), softmax).dtype == np.float32
