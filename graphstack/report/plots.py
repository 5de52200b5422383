"""The plots of a report, each a small SVG. No name of the user's is drawn in them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_curve, roc_curve

from graphstack.markup.html import image_of

Floats = NDArray[np.float64]

MAX_POINTS = 2_000
_GREY, _INK, _LAST = "#8a919c", "#3d4450", "#1f66b0"
_BETWEEN = ("#d9822b", "#2f8f6b", "#8a5cb8")


class Plot(NamedTuple):
    title: str
    caption: str
    image: str  # a data URI


def class_plots(
    truth: NDArray[np.bool_], chances: Mapping[str, Floats], weights: Floats
) -> list[Plot]:
    """`truth` and each level's `chances` have a column for each class that is judged."""
    pooled = " All classes are pooled." * (truth.shape[1] > 1)
    flat, weights = truth.ravel(), weights.repeat(truth.shape[1])
    if flat.all() or not flat.any():
        return []

    def roc(values: Floats) -> tuple[Floats, Floats]:
        return roc_curve(flat, values.ravel(), sample_weight=weights)[:2]

    def precision_recall(values: Floats) -> tuple[Floats, Floats]:
        precision, recall, _ = precision_recall_curve(flat, values.ravel(), sample_weight=weights)
        return recall, precision

    def calibration(values: Floats) -> tuple[Floats, Floats]:
        bins = int(np.clip(len(truth) // 30, 3, 10))
        places = np.searchsorted(np.arange(1, bins) / bins, values.ravel())
        sizes, said, seen = (np.bincount(places, weights * x) for x in (1, values.ravel(), flat))
        return said[sizes > 0] / sizes[sizes > 0], seen[sizes > 0] / sizes[sizes > 0]

    rate, diagonal = float(np.average(flat, weights=weights)), (0.0, 1.0)
    return [
        Plot(
            "ROC",
            f"Nearer the top left is better; the dotted line is chance.{pooled}",
            _curves(chances, roc, diagonal, "False positive rate", "True positive rate"),
        ),
        Plot(
            "Precision and recall",
            f"Nearer the top right is better; the dotted line is chance.{pooled}",
            _curves(
                chances,
                precision_recall,
                (rate, rate),
                "Recall",
                "Precision",
                drawstyle="steps-post",
            ),
        ),
        Plot(
            "Calibration",
            f"On the dotted line, probabilities mean what they say.{pooled}",
            _curves(chances, calibration, diagonal, "Predicted", "Observed", marker="o", ms=3.5),
        ),
    ]


def number_plots(truth: Floats, predicted: Mapping[str, Floats]) -> list[Plot]:
    last = _thinned(list(predicted.values())[-1])
    scatter = _axes("Label", "Predicted")
    scatter.scatter(_thinned(truth), last, s=12, color=_LAST, alpha=0.5, linewidths=0)
    scatter.plot(*[[truth.min(), truth.max()]] * 2, ":", color=_GREY)

    errors = _axes("Absolute error", "Share of examples within it")
    shares = _thinned(np.arange(1, len(truth) + 1) / len(truth))
    for (name, values), colour in zip(predicted.items(), _colours(len(predicted)), strict=True):
        errors.plot(_thinned(np.sort(abs(values - truth))), shares, color=colour, label=name)
    return [
        Plot("Predicted against true", "On the dotted line, they are equal.", _finished(scatter)),
        Plot("Errors", "Nearer the top left is better.", _finished(errors)),
    ]


def learning_plots(history: Any) -> list[Plot]:
    """Of a policy: a plot for each figure that its rounds have."""
    drawn = "In each round's trials, where actions are drawn by their probabilities."
    figures = {
        "discounted_return": ("Discounted return", drawn),
        "mean_return": ("Return", "The mean sum of an episode's rewards, in the same trials."),
        "mean_steps": ("Steps", "The mean length of an episode, in the same trials."),
        "agreement": (
            "Agreement",
            "The probability of the expert's actions, in the log it learned.",
        ),
    }
    plots = []
    for column, (title, caption) in figures.items():
        if column in history:
            axes = _axes("Round", title)
            axes.plot(history[column].dropna(), color=_LAST, linewidth=1.7, marker="o", ms=2.5)
            axes.locator_params(axis="x", integer=True)
            plots.append(Plot(title, caption, _finished(axes)))
    return plots


def _curves(
    chances: Mapping[str, Floats],
    curve: Callable[[Floats], tuple[Floats, Floats]],
    guide: tuple[float, float],
    across: str,
    up: str,
    **style: Any,
) -> str:
    axes = _axes(across, up)
    axes.plot((0, 1), guide, ":", color=_GREY, linewidth=1)
    for (name, values), colour in zip(chances.items(), _colours(len(chances)), strict=True):
        axes.plot(*map(_thinned, curve(values)), color=colour, label=name, linewidth=1.7, **style)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return _finished(axes)


def _axes(across: str, up: str) -> Axes:
    axes = Figure(figsize=(3.3, 3.1), layout="constrained").add_subplot()
    axes.set_xlabel(across, color=_INK)
    axes.set_ylabel(up, color=_INK)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(_GREY)
    axes.tick_params(color=_GREY, labelcolor=_INK, labelsize=9)
    axes.grid(color="#eceef1", linewidth=0.8)
    axes.set_axisbelow(True)
    return axes


def _finished(axes: Axes) -> str:
    if len(axes.get_legend_handles_labels()[1]) > 1:
        axes.legend(fontsize=8.5, frameon=False, handlelength=1.2)
    assert isinstance(axes.figure, Figure)
    return image_of(axes.figure)


def _colours(count: int) -> list[str]:
    between = [_BETWEEN[place % len(_BETWEEN)] for place in range(count - 2)]
    return [_GREY, *between, _LAST][-count:]


def _thinned(values: Floats) -> Floats:
    """Evenly spaced members, so that a page's size does not grow with the data."""
    return values[np.linspace(0, len(values) - 1, min(len(values), MAX_POINTS)).round().astype(int)]
