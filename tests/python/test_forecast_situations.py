"""A quick run of the generated situations; `./run matrix situations` is the long one."""

import sys
from pathlib import Path

import numpy as np
import pytest
from manynets._forecasting import main

sys.path.insert(0, str(Path(__file__).parents[1] / "forecast" / "situations"))
import promises  # noqa: E402


def program(arguments: list[str]) -> None:
    assert main(arguments) == 0


def test_forecasts_are_tame_accurate_and_covered() -> None:
    scores = [promises.score(program, seed) for seed in range(100_000, 100_030)]
    assert [one.seed for one in scores if one.is_wild] == []
    assert sum(not one.is_accurate for one in scores) <= 1
    assert np.mean([one.covered for one in scores]) > 0.75
    assert np.mean([one.within for one in scores]) < 0.85


@pytest.mark.parametrize("seed", range(100_000, 100_006))
def test_the_unit_and_the_keys_names_do_not_matter(seed: int) -> None:
    assert promises.change_by_unit_and_names(program, seed) < promises.MOST_CHANGE
