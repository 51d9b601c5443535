"""What the tests of the library's classes share."""

import json
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

import manynets as mn
import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
MLP = mn.Sequential(3, mn.Dense(5, "tanh"), mn.Dense(1))
RNN = mn.Sequential(3, mn.Rnn(4), mn.Dense(1))
DEEP = mn.Sequential(
    3,
    mn.Lstm(4),
    mn.Residual(mn.LayerNorm(), mn.Residual(mn.Gru(4)), mn.Dense(6, "silu"), mn.Dense(4)),
    mn.Rnn(2),
    mn.Dense(1),
)
Array = NDArray[Any]


def tables(models: int = 5, rows: int = 24, dtype: Any = np.float32) -> tuple[Array, Array]:
    """Three inputs, and a target that each model mixes from them in its own way."""
    random = np.random.default_rng(0)
    inputs = random.normal(size=(models, rows, 3))
    return inputs.astype(dtype), (inputs @ random.normal(size=(models, 3, 1))).astype(dtype)


def sales(items: int = 5) -> Any:
    """A long frame, in which each item has its own number of days, and two without a `lag`."""
    import pandas as pd  # here, since a test checks that the package itself does not

    random = np.random.default_rng(0)
    days = [pd.date_range("2024-01-01", periods=20 + k % 7 * 3) for k in range(items)]
    frame = pd.concat(
        [pd.DataFrame({"item": f"item {k}", "day": own}) for k, own in enumerate(days)]
    )
    frame = frame.reset_index(drop=True).assign(price=random.uniform(1, 2, len(frame)))
    frame["units"] = random.poisson(60 / frame.price)
    return frame.assign(lag=frame.groupby("item").units.shift(2))


def trained(data: mn.Dataset | mn.View, net: mn.Sequential = MLP, models: int = 5) -> mn.Fleet:
    fleet = mn.Fleet(net, models, seed=1)
    report = mn.Trainer(fleet).fit(data, epochs=2, batch_size=8, layout="models")
    assert report.count(mn.Status.Finished) == models
    return fleet


def same(a: Any, b: Any) -> bool:
    """Bit for bit."""
    a, b = np.asarray(a), np.asarray(b)
    return bool(a.shape == b.shape and a.dtype == b.dtype and a.tobytes() == b.tobytes())


def tensors_in(path: Path) -> dict[str, Array]:
    """Reads a safetensors file without the library."""
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    types = {f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "FUI" for size in (1, 4, 8)}
    return {
        name: np.frombuffer(
            content[start:][slice(*entry["data_offsets"])], types[entry["dtype"]]
        ).reshape(entry["shape"])
        for name, entry in json.loads(content[8:start]).items()
        if name != "__metadata__"
    }


def python_blocks(page: str) -> list[str]:
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def command(program: str) -> list[str]:
    """Runs this text in a new interpreter, which has this module's names."""
    here = str(Path(__file__).parent)
    start = f"import sys; sys.path.append({here!r}); from support import *\n"
    return [sys.executable, "-u", "-c", start + textwrap.dedent(program)]


def output_of(arguments: list[str], folder: Path | None = None) -> str:
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=120, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stdout
