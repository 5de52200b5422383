"""The picture of an experiment."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from graphstack.experiments.significance import ALPHA
from graphstack.experiments.tables import describe
from graphstack.markup.text import measure_name

if TYPE_CHECKING:
    from graphstack.experiments.results import Experiment

COLOURS = {"unstacked": "#555555", "stacked": "#0072B2", "gibbs": "#D55E00"}


def plot_experiment(result: "Experiment") -> Figure:
    summary, name = result.summary, measure_name(result.metric)
    figure = Figure(figsize=(10, 1.6 + 0.27 * len(summary)), layout="constrained")
    scores, gains = figure.subplots(1, 2, sharey=True)
    by_split = result.scores[result.metric].to_numpy().reshape(len(summary), -1)
    for place, row in enumerate(summary.to_dict("records")):
        colour = COLOURS[row["method"]]
        places = np.full(by_split.shape[1], place)
        scores.plot(by_split[place], places, ".", color=colour, alpha=0.35)
        scores.plot(row[result.metric], place, "|", color=colour, markersize=13, markeredgewidth=2)
        gains.plot([row["gain_low"], row["gain_high"]], [place, place], color=colour)
        filling = colour if row["p_adjusted"] < ALPHA else "white"
        gains.plot(row["gain"], place, "o", color=colour, markerfacecolor=filling)
    labels = [describe(row) for row in summary.to_dict("records")]
    scores.set_yticks(range(len(summary)), labels, parse_math=False)
    scores.set_ylim(len(summary) - 0.5, -0.5)
    gains.axvline(0, color=COLOURS["unstacked"], linewidth=0.8, zorder=0)
    _finish(scores, f"{name} on each split, and its mean")
    _finish(
        gains, "gain over unstacked, with 95% interval\n(filled if significant after adjustment)"
    )
    figure.suptitle(f"{result.target} of {result.dataset}", parse_math=False)
    return figure


def _finish(axes: Axes, label: str) -> None:
    axes.set_xlabel(label)
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="y", color="#eeeeee")
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
