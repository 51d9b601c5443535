"""The manual's Python that needs PyTorch, safetensors or a scheduler, as it stands there."""

import os
from pathlib import Path
from typing import Any

import manynets as mn
import numpy as np
import pytest
from dask.distributed import LocalCluster
from support import MLP, python_blocks, same, tables, trained


def needed(module: str) -> Any:
    return __import__(module) if os.environ.get("CI") else pytest.importorskip(module)


def run(page: str, part: str, **names: Any) -> dict[str, Any]:
    """Runs the block that has this part, and gives its variables."""
    [block] = [block for block in python_blocks(f"docs/{page}") if part in block]
    names["mn"] = mn
    exec(block.replace('"scheduler:8786"', "address"), names)
    return names


def test_a_model_goes_through_pytorch_and_back() -> None:
    needed("torch")
    fleet, x = mn.Fleet(MLP, 43), tables()[0][0]
    copies = run("python.md", "to_torch", fleet=fleet)["copies"]
    assert same(copies[999].predict(x), fleet[42].predict(x))


def test_pytorch_loads_an_exported_model(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    torch, _ = needed("torch"), needed("safetensors")
    monkeypatch.chdir(tmp_path)
    fleet, x = mn.Fleet("4, lstm 16, dense 1", 1), torch.linspace(-1, 1, 20).reshape(5, 4)
    mn.export_model(fleet[0], "model.safetensors")
    y = run("files.md", "load_file", x=x)["y"]
    np.testing.assert_allclose(y.detach().numpy(), fleet[0].predict(x.numpy()), atol=1e-6)


def test_a_model_is_cut_out_of_a_store(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    needed("safetensors")
    monkeypatch.chdir(tmp_path)
    x, y = (1000 * table[0] + 500 for table in tables(rows=4))
    mn.stream(MLP, 5001, lambda id: (x, y), mn.Mse(), mn.Adam()).fit("store")
    found = run("scale.md", "safe_open")
    weights, scaled = found["weights"], (x - found["x_offset"]) / found["x_scale"]
    hidden = np.tanh(scaled @ weights["0.weight"].T + weights["0.bias"])
    output = hidden @ weights["1.weight"].T + weights["1.bias"]
    expected = mn.Store("store").load([5000])[0].predict(x)
    np.testing.assert_allclose(found["y_offset"] + found["y_scale"] * output, expected, atol=0.01)


def test_a_fit_goes_to_a_scheduler(tmp_path: Path) -> None:
    data = mn.Dataset(*tables())
    here, there = (mn.Trainer(trained(data)) for _ in range(2))
    here.fit(mn.series(data), epochs=20)
    local: Any = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, local_directory=tmp_path, **local) as cluster:  # type: ignore[no-untyped-call]
        address = cluster.scheduler_address
        run("frames.md", "Client(", address=address, trainer=there, data=data)["client"].close()
    assert same(there.fleet.parameters, here.fleet.parameters)
