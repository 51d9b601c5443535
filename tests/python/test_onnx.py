"""What onnxruntime makes of exported models, and fleets of a net's first layers."""

from pathlib import Path
from typing import Any

import manynets as mn
import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose
from support import DEEP, ROOT, Array, same, tables


def served(path: Path, inputs: Array) -> Any:
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path).run(["outputs"], {"inputs": inputs})[0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("net", "loss"),
    [
        (DEEP, mn.Mse()),
        ("3, layernorm, dense 5 relu, dense 5 softplus, dense 4 tanh, dense 1 sigmoid", mn.Mae()),
        ("3, net (dense 4 silu, dense 2), net (dense 1)", mn.Quantile([0.5, 0.9, 0.1])),
        ("3, gru 2", mn.GaussianLikelihood()),
    ],
)
def test_onnxruntime_agrees(net: Any, loss: Any, dtype: Any, tmp_path: Path) -> None:
    x, y = tables(3, 40, dtype)
    x, y = x * 30 + 100, y * 20 + 300
    y[2, 0] = np.inf
    fleet = mn.Fleet(net, 3, dtype=dtype)
    fleet.mask_inputs([[1, 1, 0], [1, 0, 0], [1, 1, 1]])
    with pytest.warns(mn.FitWarning):
        mn.Trainer(fleet, loss, mn.Adam(0.01)).fit(mn.series(mn.Dataset(x, y, dtype=dtype)))
    assert fleet[0].standardized
    new = x[0].copy()
    new[:, 2] = np.nan  # which the masks hide
    fleet[1].to_onnx(tmp_path / "one.onnx")
    for rows in new, new[:1]:
        assert_allclose(served(tmp_path / "one.onnx", rows), fleet[1].predict(rows), 1e-5, 1e-5)
    fleet.to_onnx(tmp_path / "mean.onnx")
    assert_allclose(served(tmp_path / "mean.onnx", new), fleet.predict(new)[:2].mean(0), 1e-5, 1e-5)
    with pytest.raises(ValueError, match="nothing to export"):
        fleet[2].to_onnx()


@pytest.mark.parametrize(
    "net",
    [
        "3, embedding 4 categories=[30 2], periodic 3 columns=1, dense 5 relu, dense 1",
        "3, embedding 1 categories=[2 30 2], periodic 2, dense 3 tanh, dense 1",
    ],
)
def test_embedding_and_periodic_are_served_with_nan_for_a_stray(net: str, tmp_path: Path) -> None:
    x = np.random.default_rng(0).integers([2, 30, 2], size=(40, 3)).astype(np.float32)
    fleet = mn.Fleet(net, 1)
    mn.Trainer(fleet).fit(mn.Dataset([x], [100 + x[:, 1:2]]))
    x[:5, 1] = 30, -1, 0.5, np.nan, 1e30
    fleet.to_onnx(tmp_path / "net.onnx")
    y = served(tmp_path / "net.onnx", x)
    assert np.isnan(y[:5]).all() and np.isfinite(y[5:]).all()
    assert_allclose(y, fleet[0].predict(x), 1e-5)


def test_a_net_that_is_only_part_of_a_value_function_is_refused() -> None:
    with pytest.raises(ValueError, match="only a part of the value function"):
        mn.load(ROOT / "tests/io/version_4/solved.safetensors")[0].to_onnx()


def test_first_layers_give_an_autoencoders_codes() -> None:
    x = tables()[0] * 30 + 100
    fleet = mn.Fleet("3, dense 4 tanh, dense 2, dense 3", list("abcde"))
    fleet.mask_inputs([[1, 0, 1]] * 5)
    mn.Trainer(fleet).fit(mn.Dataset(x, x), standardize="inputs")
    encoders = fleet.first_layers(2)
    assert encoders.keys == fleet.keys and same(encoders.ids, fleet.ids)
    decoded = (
        encoders.predict(x) @ fleet.tensor(2).swapaxes(1, 2) + fleet.tensor(2, "bias")[:, None]
    )
    assert_allclose(decoded, fleet.predict(x), atol=1e-5)
    with pytest.raises(ValueError, match="first layers is 3, but must be at least 1, and below"):
        fleet.first_layers(3)
