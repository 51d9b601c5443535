"""Draws a report's losses, and solutions. Only those calls import Matplotlib."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import MaxNLocator

from ._checks import Floats

_LABELS = ("training", "validation")


def plot(last: Floats, histories: list[Floats] | None, axes: Any) -> Any:
    """`last` has a row for each model, and a history one for each epoch, of both losses."""
    axes = axes or plt.subplots(layout="constrained")[1]
    if histories and any(map(len, histories)):
        _curves(histories, axes)
    else:
        _histogram(last, axes)
    if axes.has_data():
        axes.legend()
    return axes


def _curves(histories: list[Floats], axes: Any) -> None:
    """A model that has stopped keeps its last loss, so that the median is always of the same."""
    epochs = np.arange(max(map(len, histories)))
    losses = np.stack([own[np.minimum(epochs, len(own) - 1)] for own in histories if len(own)])
    for side, label in enumerate(_LABELS):
        own = losses[np.isfinite(losses[:, :, side]).all(axis=1), :, side]
        if len(own):
            low, median, high = np.quantile(own, [0.1, 0.5, 0.9], axis=0)
            axes.plot(epochs + 1, median, marker=".", label=label)
            axes.fill_between(epochs + 1, low, high, alpha=0.2)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="epoch", ylabel="loss", yscale=_scale(losses))
    axes.set_title(f"The median of {len(losses):,} models, and the middle 80%")


def _histogram(last: Floats, axes: Any) -> None:
    sound, scale = last[np.isfinite(last)], _scale(last)
    if scale == "log":
        bins = np.geomspace(sound.min(), sound.max(), 41)
    else:
        bins = np.histogram_bin_edges(sound, 40)
    for losses, label in zip(last.T, _LABELS, strict=True):
        if np.isfinite(losses).any():
            axes.hist(losses[np.isfinite(losses)], bins, alpha=0.6, label=label)
    axes.set(xlabel="loss of the last epoch", ylabel="models", xscale=scale)


def _scale(losses: Floats) -> str:
    sound = losses[np.isfinite(losses)]
    return "log" if len(sound) and 0 < 20 * sound.min() < sound.max() else "linear"


def plot_solutions(models: list[tuple[str, str, bool, list[dict[str, Floats]]]]) -> Any:
    """Each model has what `Solution._curves` gives."""
    _, axis, in_logs, (first, *others) = models[0]
    names = sorted(first.keys() - {axis}, key=lambda name: (name != "value", name))
    figure, (panels,) = plt.subplots(
        1, len(names), figsize=(1.5 + 3.5 * len(names), 3.4), layout="constrained", squeeze=False
    )
    colors = plt.get_cmap("viridis")(np.linspace(0, 0.85, len(models)))
    labelled = np.linspace(0, len(models) - 1, 8).round()
    for panel, name in zip(panels, names, strict=True):
        for k, (label, _, _, regimes) in enumerate(models):
            for regime, own in enumerate(regimes):
                shown = label + f", regime {regime}" * bool(others) if k in labelled else None
                style = ("-", "--", ":", "-.")[regime % 4]
                panel.plot(own[axis], own[name], style, color=colors[k], label=shown)
        panel.set(xlabel=axis, title=name, xscale="log" if in_logs else "linear")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside right upper", fontsize="small"
    )
    return panels
