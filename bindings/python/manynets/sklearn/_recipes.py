"""The settings that an ensemble tries."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Recipe:
    """How a table is encoded, which net learns it, and how.

    `batch`, `patience` and `l1` are for 1,000 rows, and are adjusted to the table's size.
    """

    width: int = 64
    depth: int = 2
    activation: str = "relu"
    ranks: bool = False  # whether numbers become normal scores of their ranks, or are only scaled
    bins: int = 0  # for each number
    bin_gain: float = 0.5
    frequencies: int = 0  # for each number, in a periodic layer
    frequency: float = 1  # the highest at the start
    vector: int = 4  # the size of a category's embedding, in columns with many; 0 is none
    focus: float = 1  # the power of a column's relevance by which it is scaled
    logs: bool = False  # whether a regression of amounts learns the log of the mean
    first_gain: float = 1  # on the first weights of the first dense layer
    rate: float = 0.01
    decay: float = 4  # AdamW's, times the rate and the most steps
    dropout: float = 0
    l1: float = 0
    batch: int = 64
    patience: int = 15


# They differ in what they learn best, since that helps a blend more than tuning any one does. The
# best all-rounders come first.
RECIPES = (
    Recipe(32, 3, ranks=True, bins=8, logs=True, rate=0.005, decay=12, l1=0.005, batch=32),
    Recipe(64, 1, ranks=True, bins=4, frequencies=2, rate=0.02, decay=8),
    Recipe(64, 1, bins=4, vector=0, logs=True, first_gain=0.3, rate=0.016, decay=8),
    # Smooth functions of the numbers as they are.
    Recipe(frequencies=2, frequency=0.1, focus=0.5, logs=True, rate=0.02, l1=0.002, patience=25),
    Recipe(128, vector=0, logs=True, first_gain=0.3, decay=2, patience=25),
    # Small and noisy tables, in which few columns matter.
    Recipe(32, 1, ranks=True, bins=4, vector=0, rate=0.015, dropout=0.1, l1=0.05),
    # Steps and fine detail.
    Recipe(ranks=True, frequencies=8, logs=True, rate=0.02, decay=8),
    Recipe(64, 2, "silu", bins=24, focus=0.5, logs=True, first_gain=0.3, rate=0.008),
    Recipe(32, 1, "silu", frequencies=8, focus=0.5, logs=True, rate=0.018, l1=0.02),
    Recipe(ranks=True, bins=16, focus=0.5, rate=0.02, decay=40, patience=25),
    Recipe(32, ranks=True, bins=16, vector=0, focus=0.5, dropout=0.1),
    # Columns that matter only together.
    Recipe(32, 2, "silu", bins=16, bin_gain=2, focus=0, rate=0.026, l1=0.003),
)

NOISE = Recipe(32, 1, ranks=True, vector=0, logs=True, l1=0.02, patience=10)


def recipes(count: int, random: np.random.RandomState) -> list[Recipe]:
    """The fixed ones, and then each again and again with random changes."""
    return [
        RECIPES[i] if i < len(RECIPES) else _varied(RECIPES[i % len(RECIPES)], random)
        for i in range(count)
    ]


def _varied(recipe: Recipe, random: np.random.RandomState) -> Recipe:
    def near(value: float, factor: float) -> float:
        return float(f"{value * factor ** random.uniform(-1, 1):.2g}")

    return replace(
        recipe,
        width=recipe.width * int(random.choice([1, 2])),
        bins=round(near(recipe.bins, 2)),
        frequency=near(recipe.frequency, 2),
        focus=near(recipe.focus, 1.5),
        logs=bool(random.randint(2)),
        rate=near(recipe.rate, 2),
        decay=near(recipe.decay, 3),
        dropout=near(recipe.dropout, 2),
        l1=near(recipe.l1, 3),
        patience=round(near(1.5 * recipe.patience, 1.5)),
    )
