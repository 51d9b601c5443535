"""One model to and from PyTorch, which computes the same predictions."""

import os
import pickle
from typing import Any

import manynets as mn
import numpy as np
import pytest
from support import DEEP, same, tables

torch = __import__("torch") if os.environ.get("CI") else pytest.importorskip("torch")
nn = torch.nn
EVERY_ACTIVATION = "3, dense 4 tanh, dense 9 relu, dense 4 sigmoid, dense 4 softplus, dense 1"


def check_agreement(model: mn.Model, module: Any, tolerance: float = 1e-10) -> None:
    x = tables(dtype=model.parameters.dtype)[0][0]
    outputs = module(torch.from_numpy(x))
    outputs = outputs[0] if isinstance(outputs, tuple) else outputs
    np.testing.assert_allclose(outputs.detach().numpy(), model.predict(x), atol=tolerance)


@pytest.mark.parametrize("net", [DEEP, EVERY_ACTIVATION])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-4), (np.float64, 1e-10)])
def test_a_standardised_and_masked_model_goes_there_and_back(
    net: mn.Sequential | str, dtype: Any, tolerance: float
) -> None:
    x, y = tables()
    fleet = mn.Fleet(net, 5, dtype=dtype)
    fleet.mask_inputs(np.tri(5, 3))
    data = mn.series(mn.Dataset(2 * x + 1, 3 * y - 2, dtype=dtype))
    mn.Trainer(fleet).fit(data, standardize="inputs_and_targets")
    generator = torch.get_rng_state()
    module = pickle.loads(pickle.dumps(fleet[1].to_torch()))
    assert torch.equal(generator, torch.get_rng_state())
    check_agreement(fleet[1], module, tolerance)
    batch = torch.from_numpy(x.astype(dtype))
    np.testing.assert_allclose(module(batch)[2].detach(), fleet[1].predict(x[2]), atol=tolerance)

    back = mn.Fleet.from_torch(module, dtype=dtype)
    assert back.net == fleet.net
    check_agreement(back[0], module, tolerance)
    assert same(mn.Fleet.from_torch(back[0].to_torch(), dtype=dtype).parameters, back.parameters)


def test_pytorchs_own_modules_come_in() -> None:
    twice = nn.Linear(4, 4, bias=False)
    inner = nn.Sequential(twice, nn.Dropout(), nn.SiLU(), twice)
    norm = nn.LayerNorm(4, elementwise_affine=False)
    for module in (
        nn.Sequential(nn.Linear(3, 4), nn.ReLU(), inner, norm, nn.Identity(), nn.Linear(4, 2)),
        nn.LSTM(3, 4, num_layers=2),
        nn.GRU(3, 4),
        nn.RNN(3, 4, bias=False),
    ):
        check_agreement(mn.Fleet.from_torch(module, dtype=float)[0], module.double().eval())


class Own(nn.Module):  # type: ignore[name-defined, misc]
    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.head = nn.LSTM(3, 4), nn.Linear(4, 1)

    def forward(self, x: Any) -> Any:
        return self.head(self.lstm(x)[0]).tanh()


def test_a_module_with_its_own_forward_needs_the_net() -> None:
    module = Own().double()
    with pytest.raises(TypeError, match="type is 'Own', but .* give the net"):
        mn.Fleet.from_torch(module)
    with pytest.raises(ValueError, match="Lstm 3 to 4.*Gru 3 to 4"):
        mn.Fleet.from_torch(module, "3, gru 4, dense 1")
    check_agreement(mn.Fleet.from_torch(module, "3, lstm 4, dense 1 tanh", dtype=float)[0], module)


def test_what_manynets_cannot_compute_is_refused() -> None:
    for message, module in {
        "bidirectional is True": nn.GRU(3, 4, bidirectional=True),
        "nonlinearity is 'relu'": nn.RNN(3, 4, nonlinearity="relu"),
        "proj_size is 2": nn.LSTM(3, 4, proj_size=2),
        "eps is 0.1": nn.LayerNorm(3, eps=0.1),
        "beta is 2": nn.Sequential(nn.Linear(3, 4), nn.Softplus(beta=2)),
        "GELU": nn.Sequential(nn.Linear(3, 4), nn.GELU()),
        "BatchNorm1d": nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4)),
        "right after a Linear": nn.Sequential(nn.Tanh(), nn.Linear(3, 4)),
        "Dense 5 to 1": nn.Sequential(nn.Linear(3, 4), nn.Linear(5, 1)),
    }.items():
        with pytest.raises((TypeError, ValueError), match=message):
            mn.Fleet.from_torch(module)


def test_a_module_counts_as_trained() -> None:
    x, y = tables(1, 40)
    module = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
    fleet = mn.Fleet.from_torch(module, seed=5, first_id=7)
    mn.Trainer(fleet, optimizer=mn.Sgd(0)).fit(mn.Dataset(x, 1000 + y))
    check_agreement(fleet[0], module, 1e-5)
    assert (fleet[0].seed, fleet[0].id, fleet[0].standardized) == (5, 7, False)


def test_failed_models_and_nets_side_by_side_have_no_module() -> None:
    fleet, beside = mn.Fleet("1, dense 1", 1), "1, net (dense 1), net (dense 1)"
    with pytest.warns(mn.FitWarning):
        mn.Trainer(fleet).fit(mn.Dataset([[np.nan]], [[1]]))
    with pytest.raises(ValueError, match="failed"):
        fleet[0].to_torch()
    with pytest.raises(ValueError, match="side by side"):
        mn.Fleet(beside, 1)[0].to_torch()
    with pytest.raises(ValueError, match="side by side"):
        mn.Fleet.from_torch(nn.Linear(1, 1), beside)


def test_tensors_are_data() -> None:
    x, y = (torch.from_numpy(part) for part in tables())
    fleet = mn.Fleet(EVERY_ACTIVATION, 5)
    assert same(fleet.predict(mn.Dataset(x, y)), fleet.predict(x.numpy()))


ENCODED = "5, embedding 3 categories=[50 4], periodic 5 columns=2 scale=0.5, dense {} tanh, dense 1"


def with_categories(rows: int, dtype: Any = float) -> tuple[Any, Any]:
    random = np.random.default_rng(1)
    x = np.hstack([random.normal(size=(rows, 3)), random.integers([50, 4], size=(rows, 2))])
    return x.astype(dtype), (np.sin(x[:, :1] + x[:, 3:4]) + x[:, 2:3] * x[:, 4:]).astype(dtype)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float64, 1e-12)])
@pytest.mark.parametrize(
    ("models", "layout", "width", "batch"),
    [
        (16, "models", 3, 1),
        (16, "models", 3, 200),
        (2, "models", 20, 7),
        (1, "samples", 2, 200),
        (1, "samples", 64, 1),
        (1, "samples", 64, 150),
    ],
)
def test_embedding_and_periodic_train_as_pytorchs_operations(
    models: int, layout: Any, width: int, batch: int, dtype: Any, tolerance: float
) -> None:
    x, y = with_categories(min(200, 10 * batch), dtype)
    fleet = mn.Fleet(ENCODED.format(width), models, dtype=dtype)
    names = [(0, "weight"), (1, "weight"), (2, "weight"), (2, "bias"), (3, "weight"), (3, "bias")]
    tensors = [torch.tensor(fleet[-1].tensor(*name), requires_grad=True) for name in names]
    table, c, w1, b1, w2, b2 = tensors
    sgd = torch.optim.SGD(tensors, 0.02, momentum=0.5)
    for rows, targets in zip(*(torch.from_numpy(a).split(batch) for a in (x, y)), strict=True):
        vectors = nn.functional.embedding(rows[:, 3:].long() + torch.tensor([0, 50]), table)
        angles = 2 * np.pi * torch.hstack([rows[:, :1] * c[0], rows[:, 1:2] * c[1]])
        h = torch.hstack([angles.sin(), angles.cos(), rows[:, 2:3], vectors.flatten(1)])
        sgd.zero_grad()
        nn.functional.mse_loss((h @ w1.T + b1).tanh() @ w2.T + b2, targets).backward()
        sgd.step()
    mn.Trainer(fleet, optimizer=mn.Sgd(0.02, momentum=0.5)).fit(
        mn.Dataset.shared(models, x, y, dtype=dtype),
        batch_size=batch, shuffle=False, layout=layout, standardize="none",
    )  # fmt: skip
    expected = torch.cat([tensor.detach().flatten() for tensor in tensors])
    np.testing.assert_allclose(fleet.parameters[-1], expected, atol=tolerance)


@pytest.mark.parametrize(
    "net",
    [
        ENCODED.format(4),
        "5, embedding 2 categories=[50 4], gru 3, residual (periodic 1, dense 3), dense 1",
        "5, periodic 2, lstm 3, dense 1",
    ],
)
def test_encoded_inputs_go_there_and_back_with_their_scale_and_mask(
    net: str, tmp_path: Any
) -> None:
    x, y = with_categories(120)
    x[:, :3] = 30 * x[:, :3] + 100
    fleet = mn.Fleet(net, 3, dtype=float)
    fleet.mask_inputs([[1, 1, 1, 1, 1], [0, 1, 1, 1, 0], [1, 1, 0, 0, 1]])
    mn.Trainer(fleet).fit(mn.series(mn.Dataset.shared(3, x, 50 * y, dtype=float)))
    for model in fleet:
        assert model.standardized
        module = pickle.loads(pickle.dumps(model.to_torch()))
        expected = model.predict(x)
        np.testing.assert_allclose(module(torch.from_numpy(x)).detach(), expected, atol=1e-10)
        mn.export_model(model, tmp_path / "model")
        for back in (
            mn.Fleet.from_torch(module, dtype=float),
            mn.import_model(tmp_path / "model", dtype=float),
        ):
            assert back.net == fleet.net
            np.testing.assert_allclose(back[0].predict(x), expected, atol=1e-10)


def test_a_stray_category_is_nan_in_pytorch_too() -> None:
    x = with_categories(7, np.float32)[0]
    x[:6, 3] = 50, -1, 2.5, np.nan, np.inf, 1e30
    fleet = mn.Fleet(ENCODED.format(4), 1)
    for y in fleet[0].predict(x), fleet[0].to_torch()(torch.from_numpy(x)).detach().numpy():
        assert np.isnan(y[:, 0]).tolist() == [True] * 6 + [False]
