"""How the plots of a report look. Each is a small SVG."""

from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from graphstack.markup.html import image_of

GREY, _INK, LAST = "#8a919c", "#3d4450", "#1f66b0"
BETWEEN = ("#d9822b", "#2f8f6b", "#8a5cb8")


class Plot(NamedTuple):
    title: str
    caption: str
    image: str  # a data URI


def new_axes(across: str, up: str) -> Axes:
    axes = Figure(figsize=(3.3, 3.1), layout="constrained").add_subplot()
    axes.set_xlabel(across, color=_INK)
    axes.set_ylabel(up, color=_INK)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(color=GREY, labelcolor=_INK, labelsize=9)
    axes.grid(color="#eceef1", linewidth=0.8)
    axes.set_axisbelow(True)
    return axes


def finished(axes: Axes) -> str:
    if len(axes.get_legend_handles_labels()[1]) > 1:
        axes.legend(fontsize=8.5, frameon=False, handlelength=1.2)
    assert isinstance(axes.figure, Figure)
    return image_of(axes.figure)
