"""A pickle holds the library's own file, so that it stays readable by later versions."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def written_by(save: Callable[[bytes], None]) -> bytes:
    with tempfile.TemporaryDirectory(prefix="manynets-") as folder:
        path = Path(folder, "pickle.safetensors")
        save(os.fsencode(path))
        return path.read_bytes()


def read_from(content: bytes, load: Callable[[bytes], T]) -> T:
    with tempfile.TemporaryDirectory(prefix="manynets-") as folder:
        path = Path(folder, "pickle.safetensors")
        path.write_bytes(content)
        return load(os.fsencode(path))
