"""Plots of the model itself: its score by number of rules, and by each leading quantity."""

from matplotlib.ticker import FuncFormatter, MaxNLocator

from graphstack.explanations.effects import Dependence, dependences
from graphstack.markup.text import measure_name, shown
from graphstack.report.style import BETWEEN, GREY, LAST, Plot, finished, new_axes
from graphstack.runs.run import Run
from graphstack.runs.sizes import FIRST, OWN
from graphstack.translate.subject import Subject

QUANTITIES = 6


def size_plots(run: Run) -> list[Plot]:
    sizes = run.sizes
    measures = [each for each in ("auc_roc", "auc_pr", "rmse", "mae") if each in sizes]
    plots = []
    for measure in (each for each in measures if sizes[each].notna().all()):
        own, axes = sizes["model"].isin([FIRST, OWN]), new_axes("Rules", measure_name(measure))
        axes.plot(sizes["rules"][own], sizes[measure][own], "o-", color=LAST, ms=4, label=FIRST)
        for (_, row), colour in zip(sizes[~own].iterrows(), (GREY, *BETWEEN), strict=False):
            axes.axhline(row[measure], linestyle="--", color=colour, label=row["model"])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        caption = f"{'Higher' if 'auc' in measure else 'Lower'} is better."
        plots.append(Plot(f"{measure_name(measure)} by size", caption, finished(axes)))
    return plots


def quantity_plots(run: Run) -> list[Plot]:
    """None for a model whose rules are all listed."""
    subject = Subject.of(run)
    if any(map(subject.levels[0].estimator.can, ("whole", "written"))):
        return []
    score = {"logistic": "Log-odds", "softmax": "Score"}.get(subject.ensemble.link, "Prediction")
    score = "Score" if subject.ranks else score
    found = [each for each in dependences(subject, QUANTITIES) if len(each.values) > 1]
    every = [s for each in found for s in (*each.scores, each.without) if s is not None]
    return [_plot(each, score, min(every), max(every)) for each in found]


def _plot(found: Dependence, score: str, low: float, high: float) -> Plot:
    """All share one scale, so that a small movement looks small."""
    axes, caption = new_axes("", score), f"{score} of {found.outcome}."
    if found.topic.kind == "number":
        axes.plot(found.values, found.scores, color=LAST, linewidth=1.7, marker="o", ms=2.5)
        is_whole = all(each % 1 == 0 for each in found.values)
        axes.xaxis.set_major_locator(MaxNLocator(3, integer=is_whole))

        def tick(value: float, _: object) -> str:
            inside = found.values[0] <= value <= found.values[-1]
            return found.wording.number(found.topic.about, value) if inside else ""

        axes.xaxis.set_major_formatter(FuncFormatter(tick))
    else:
        places = range(1, len(found.values) + 1)
        axes.plot(places, found.scores, "o", color=LAST)
        axes.set_xticks(places, found.values if found.topic.kind == "flag" else map(str, places))
        axes.set_xlim(0.5, len(places) + 0.5)
        if found.topic.kind == "category":
            caption += "".join(f" {n}: {shown(each)}." for n, each in enumerate(found.values, 1))
    if found.without is not None:
        axes.axhline(found.without, linestyle=":", color=GREY)
        caption += " The dotted line is for an example with no value."
    margin = 0.06 * (high - low) or 1.0
    axes.set_ylim(low - margin, high + margin)
    return Plot(found.quantity[:1].upper() + found.quantity[1:], caption, finished(axes))
