"""Turns a table's numbers and categories into a net's inputs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ._recipes import Recipe
from ._rows import Rows
from ._tables import Array

_MOST_BINS = 512  # over all columns, or 2 for each, so that a wide table stays quick
_FEW_COLUMNS = 32
_MOST_FLAGS = 32  # of one column's categories, the commonest
_MOST_VECTORS = 10_000  # the same for an embedding


def _quantiles(ordered: Array, steps: int) -> Array:
    """The distinct ones among those that cut the values into so many equal parts."""
    return np.unique(ordered[np.rint(np.linspace(0, len(ordered) - 1, steps + 1)).astype(int)])


class _Number:
    """Gives a number's level, a ramp from 0 to 1 over each of its bins, and a flag for a gap."""

    def __init__(self, values: Array, recipe: Recipe, bins: int) -> None:
        self.flags_gaps = bool(np.isnan(values).any())
        ordered = np.sort(values[np.isfinite(values)]) if np.isfinite(values).any() else np.zeros(1)
        self.size = max(-ordered[0], ordered[-1]) or 1.0  # squares of any values then stay finite
        ordered /= self.size
        distinct = np.unique(ordered)
        self.varies = len(distinct) > 2  # in more than a flag does
        self.knots = _quantiles(ordered, 256) if len(distinct) > 256 else distinct
        self.ranks: Array | None = None
        if not self.varies:
            self.ranks = 1.4 * np.arange(len(distinct))
        elif recipe.ranks:
            ends = ordered.searchsorted(self.knots) + ordered.searchsorted(self.knots, "right")
            self.ranks = ndtri(ends / 2 / len(ordered))
        # Outliers may not squeeze the other values together.
        core = ordered.clip(*ordered[[len(ordered) // 100, -1 - len(ordered) // 100]])
        self.middle = ordered[len(ordered) // 2]
        self.spread = core.std() if core[0] < core[-1] else ordered.std()
        self.edges = distinct if len(distinct) <= bins + 1 else _quantiles(ordered, bins)
        if len(self.edges) <= bins // 2 + 1:  # as when most values are 0
            self.edges = np.union1d(self.edges, _quantiles(distinct, bins // 2))
        self.edges = self.edges if self.varies and bins > 1 else self.edges[:0]
        self.gain = recipe.bin_gain

    def features(self, values: Array) -> Iterator[Array]:
        gaps = np.isnan(values)
        with np.errstate(all="ignore"):
            values = values / self.size
            if self.ranks is not None:
                level = np.interp(values, self.knots, self.ranks)
            else:
                level = ((values - self.middle) / self.spread).clip(-1e6, 1e6)
                level /= np.hypot(1, level / 5)  # a smooth clip at 5
        yield np.where(gaps, np.nan, level)
        for low, high in zip(self.edges, self.edges[1:], strict=False):
            yield (values.clip(low, high) - low) / (high - low) * self.gain
        if self.flags_gaps:
            yield gaps


class _Category:
    """Gives a flag for each common category. An unseen one has all flags missing."""

    def __init__(self, codes: Array, count: int, weights: Array) -> None:
        codes, self.unseen = codes.astype(int), count
        common = np.argsort(-np.bincount(codes, weights, count), kind="stable")
        repeated = common[np.bincount(codes, minlength=count)[common] > 1]
        self.flagged = common if count <= _MOST_FLAGS else repeated[:_MOST_FLAGS]
        # Also one that occurs once gets a vector. Otherwise a held-out row would give its category
        # one that a new row does not, and out-of-fold errors would be too small.
        learnt = common[: _MOST_VECTORS * (len(repeated) > _MOST_FLAGS)]
        self.vectors = len(learnt) + 1 if len(learnt) else 0
        self.vector_of = np.zeros(count + 1)  # the rarest and the unseen share the first
        self.vector_of[learnt] = 1 + np.arange(len(learnt))

    def features(self, codes: Array) -> Iterator[Array]:
        flagged, gain = (self.flagged[:1], 1.4) if self.unseen == 2 else (self.flagged, 1)
        for code in flagged:
            yield np.where(codes == self.unseen, np.nan, (codes == code) * gain)


@dataclass(frozen=True)
class Layout:
    """The inputs are `periodic` levels, the features of each source column, and then categories."""

    periodic: list[int]  # the features whose copies come first
    sources: Array  # the table's column that each feature comes from
    vectors: list[int]  # the counts for an embedding

    @property
    def features(self) -> slice:
        return slice(len(self.periodic), len(self.periodic) + len(self.sources))

    @property
    def width(self) -> int:
        return len(self.periodic) + len(self.sources) + len(self.vectors)


class Encoder:
    """It never looks at the targets, so all folds share it. A missing feature gets its mean."""

    def __init__(self, rows: Rows, recipe: Recipe) -> None:
        columns = rows.inputs.T
        first = len(columns) - len(rows.categories)
        bins = min(recipe.bins, max(_MOST_BINS // max(first, 1), 2))
        numbers = [_Number(values, recipe, bins) for values in columns[:first]]
        pairs = zip(columns[first:], rows.categories, strict=True)
        categories = [_Category(codes, count, rows.weights) for codes, count in pairs]
        self._coders: list[_Number | _Category] = [*numbers, *categories]
        self._embedded = {
            j: one for j, one in enumerate(categories, first) if one.vectors and recipe.vector
        }
        found = [(j, _mean(feature)) for j, feature in self._features(rows.inputs)]
        self._means = [mean for _, mean in found]
        sources = [j for j, _ in found] or [0]  # a net needs an input, even if that is always 0
        varying = [j for j, number in enumerate(numbers) if number.varies and recipe.frequencies]
        self.layout = Layout(
            np.searchsorted(sources, varying).tolist(),
            np.array(sources),
            [category.vectors for category in self._embedded.values()],
        )

    def inputs(self, table: Array) -> Array:
        layout = self.layout
        inputs = np.zeros((layout.width, len(table)), np.float32)
        features = inputs[layout.features]
        for i, (_, feature) in enumerate(self._features(table)):
            features[i] = feature - self._means[i]
        features[np.isnan(features)] = 0
        inputs[: len(layout.periodic)] = features[layout.periodic]
        for i, (j, category) in enumerate(self._embedded.items(), layout.features.stop):
            inputs[i] = category.vector_of[table[:, j].astype(int)]
        return np.ascontiguousarray(inputs.T)

    def _features(self, table: Array) -> Iterator[tuple[int, Array]]:
        for j, coder in enumerate(self._coders):
            for feature in coder.features(np.ascontiguousarray(table[:, j])):
                yield j, feature


def _mean(feature: Array) -> float:
    known = feature[~np.isnan(feature)]
    return float(known.sum() / max(len(known), 1))


def relevance(features: Array, sources: Array, targets: Array, weights: Array) -> Array:
    """For each feature, the strongest correlation with the targets of any from its source column.

    Their root mean square over the columns is 1. None is 0, since a column may matter only together
    with another. Among many columns some correlate by chance, and together those would drown the
    real ones. So there the correlations are cut, and weigh only as much as a few columns' would.
    """
    shares = (weights / weights.sum()).astype(np.float32)
    features, targets = features - shares @ features, targets - shares @ targets
    covariances = features.T @ (shares[:, None] * targets).astype(np.float32)
    variances = (shares @ features**2 + 1e-9) * ((shares @ targets**2).sum() + 1e-9)
    _, columns = np.unique(sources, return_inverse=True)
    best = np.zeros(columns.max() + 1)
    np.maximum.at(best, columns, (covariances**2).sum(axis=1) / variances)
    crowd, chance = max(len(best) / _FEW_COLUMNS, 1), 1 / len(weights)
    best = np.maximum(best - 3 * np.log(crowd) * chance, 0) + chance / crowd
    return np.asarray(np.sqrt(best / best.mean() / crowd)[columns])
