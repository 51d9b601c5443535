"""One member of an ensemble: a fleet with one recipe's net for each fold."""

import numpy as np

import manynets as mn

from ._features import Encoder, Layout, relevance
from ._outputs import Classes, Numbers
from ._recipes import Recipe
from ._rows import Part, Rows
from ._tables import Array

_MOST_FREQUENCIES = 128  # over all columns
_CHUNK = 16_384  # rows that are encoded at once for a prediction


class Member:
    def __init__(self, rows: Rows, recipe: Recipe, output: Classes | Numbers, seed: int) -> None:
        self.recipe, self.output, self.encoder = recipe, output, Encoder(rows, recipe)
        net = _net(self.encoder.layout, recipe, len(output.start))
        self.fleet = mn.Fleet(net, len(rows.training), seed=seed)

    def train(self, rows: Rows, threads: int) -> Array:
        """Gives the predictions for `rows.held_out()`, each by the net that held it out."""
        layout, inputs = self.encoder.layout, self.encoder.inputs(rows.inputs)
        targets = self.output.scaled(rows.targets).astype(np.float32)
        gains = np.array([self._gains(inputs, rows.targets, part) for part in rows.training])

        def dataset(parts: list[Part]) -> mn.Dataset:
            data = mn.Dataset()
            for part, gain in zip(parts, gains, strict=True):
                own = inputs[part.rows]
                own[:, layout.features] *= gain
                weights = part.weights / part.weights.mean()
                data.add(own, targets[part.rows], weights=weights, borrow=True)
            return data

        training = [part.evened() for part in rows.training]
        validation = dataset(rows.validation)
        feature_weights = self._start(gains)
        self._fit(dataset(training), validation, max(len(p.rows) for p in training), threads)
        outputs = np.vstack(self.fleet.predict(validation, threads=threads))
        feature_weights *= gains[:, None, :]  # from here on, all nets take the same inputs
        return self.output.predictions(outputs)

    def predict(self, table: Array, threads: int) -> Array:
        """The mean over the folds."""
        chunks = (self.encoder.inputs(table[i : i + _CHUNK]) for i in range(0, len(table), _CHUNK))
        outputs = (self.fleet.predict(inputs, threads=threads) for inputs in chunks)
        return np.vstack([self.output.predictions(each).mean(axis=0) for each in outputs])

    def _gains(self, inputs: Array, targets: Array, part: Part) -> Array:
        """A net learns more from larger inputs, so this lets it pass over the useless columns."""
        layout = self.encoder.layout
        features, columns = (
            inputs[part.rows, layout.features],
            self.output.columns(targets[part.rows]),
        )
        gains = relevance(features, layout.sources, columns, part.weights) ** self.recipe.focus
        return gains.astype(np.float32)

    def _start(self, gains: Array) -> Array:
        """Sets the first weights, and gives a view of those that take the features."""
        fleet, layout = self.fleet, self.encoder.layout
        dense = bool(layout.vectors) + bool(layout.periodic)
        first, waves = fleet.tensor(dense), 0
        first *= self.recipe.first_gain
        if layout.vectors:
            fleet.tensor(0)[:] = 0  # so a category has no effect until it has been seen
        if layout.periodic:
            count = fleet.tensor(dense - 1).shape[2]
            waves = 2 * count * len(layout.periodic)
            # A net that starts with strong waves fits noise before it finds the trend.
            first[..., :waves] *= 0.1 * np.tile(gains[:, None, layout.periodic].repeat(count, 2), 2)
        fleet.tensor(-1, "bias")[:] = self.output.start
        return first[..., waves : waves + len(layout.sources)]

    def _fit(self, training: mn.Dataset, validation: mn.Dataset, rows: int, threads: int) -> None:
        """Each net lowers its rate on a plateau, stops by itself, and keeps its best epoch."""
        recipe = self.recipe
        batches = max(1, round(rows / np.clip(recipe.batch * (rows / 1000) ** 0.5, 16, 256)))
        epochs = round(240 * (1000 / np.clip(rows, 100, 100_000)) ** 0.3)
        steps, patience = epochs * batches, max(4, round(epochs * recipe.patience / 240))
        schedule = mn.Schedule(
            warmup=max(1, steps // 80),
            cosine=steps,
            plateau_factor=0.4,
            plateau_patience=max(2, int(0.4 * patience)),
        )
        mn.Trainer(
            self.fleet,
            self.output.loss,
            mn.AdamW(recipe.rate, beta2=0.99, weight_decay=recipe.decay / (recipe.rate * steps)),
            schedule=schedule,
            dropout=recipe.dropout,
            l1=recipe.l1 * self.output.penalty_unit / rows**0.5,
        )._fit(
            training,
            validation=validation,
            epochs=epochs,
            patience=patience,
            batch_size=-(-rows // batches),  # even, since a short last batch makes a noisy step
            threads=threads,
            layout="samples",
            standardize="none",
            precision="bfloat16",
        )


def _net(layout: Layout, recipe: Recipe, outputs: int) -> str:
    layers = [str(layout.width)]
    if layout.vectors:
        layers.append(
            f"embedding {recipe.vector} categories=[{' '.join(map(str, layout.vectors))}]"
        )
    if columns := len(layout.periodic):
        count = max(1, min(recipe.frequencies, _MOST_FREQUENCIES // columns))
        layers.append(f"periodic {count} columns={columns} scale={recipe.frequency}")
    hidden = [f"dense {recipe.width} {recipe.activation}"] * recipe.depth
    return ", ".join([*layers, *hidden, f"dense {outputs}"])
