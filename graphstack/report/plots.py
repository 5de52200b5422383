"""Plots of a run's test, and of a policy's training. No name of the user's is drawn in them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_curve, roc_curve

from graphstack.report.style import BETWEEN, GREY, LAST, Plot, finished, new_axes

Floats = NDArray[np.float64]

MAX_POINTS = 2_000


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
    scatter = new_axes("Label", "Predicted")
    scatter.scatter(_thinned(truth), last, s=12, color=LAST, alpha=0.5, linewidths=0)
    scatter.plot(*[[truth.min(), truth.max()]] * 2, ":", color=GREY)

    errors = new_axes("Absolute error", "Share of examples within it")
    shares = _thinned(np.arange(1, len(truth) + 1) / len(truth))
    for (name, values), colour in zip(predicted.items(), _colours(len(predicted)), strict=True):
        errors.plot(_thinned(np.sort(abs(values - truth))), shares, color=colour, label=name)
    return [
        Plot("Predicted against true", "On the dotted line, they are equal.", finished(scatter)),
        Plot("Errors", "Nearer the top left is better.", finished(errors)),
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
            axes = new_axes("Round", title)
            axes.plot(history[column].dropna(), color=LAST, linewidth=1.7, marker="o", ms=2.5)
            axes.locator_params(axis="x", integer=True)
            plots.append(Plot(title, caption, finished(axes)))
    return plots


def _curves(
    chances: Mapping[str, Floats],
    curve: Callable[[Floats], tuple[Floats, Floats]],
    guide: tuple[float, float],
    across: str,
    up: str,
    **style: Any,
) -> str:
    axes = new_axes(across, up)
    axes.plot((0, 1), guide, ":", color=GREY, linewidth=1)
    for (name, values), colour in zip(chances.items(), _colours(len(chances)), strict=True):
        axes.plot(*map(_thinned, curve(values)), color=colour, label=name, linewidth=1.7, **style)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return finished(axes)


def _colours(count: int) -> list[str]:
    between = [BETWEEN[place % len(BETWEEN)] for place in range(count - 2)]
    return [GREY, *between, LAST][-count:]


def _thinned(values: Floats) -> Floats:
    """Evenly spaced members, so that a page's size does not grow with the data."""
    return values[np.linspace(0, len(values) - 1, min(len(values), MAX_POINTS)).round().astype(int)]
