from collections.abc import Sequence
from typing import Any, TypedDict, type_check_only

import numpy as np
from numpy.typing import NDArray

from ._forecasting._table import Table

@type_check_only
class Answer(TypedDict):
    forecasts: dict[str, NDArray[np.float32]]
    groups: NDArray[np.int64]
    times: NDArray[np.int64]
    time_cells: list[list[str]]
    order: NDArray[np.int64]
    origins: NDArray[np.int64]
    origin_names: list[str]
    models: dict[str, NDArray[Any] | list[str]]
    known_groups: NDArray[np.int64]
    new_groups: NDArray[np.int64]
    warnings: list[str]
    summary: str

class Stop:
    def __init__(self) -> None: ...
    def set(self) -> None: ...

class Fitted:
    @staticmethod
    def load(folder: bytes, /) -> Fitted: ...
    def save(self, folder: bytes, /) -> None: ...
    def columns(self) -> tuple[list[str], str, str, list[str]]: ...

def check(keywords: dict[str, Any], /) -> None: ...
def run(
    keywords: dict[str, Any],
    history: Table,
    future: Table | None,
    earlier: Fitted | None,
    keeps: bool,
    stop: Stop,
) -> tuple[Answer, Fitted | None]: ...
def main(arguments: Sequence[bytes], /) -> int: ...
