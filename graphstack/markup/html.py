"""Fills the HTML templates. Everything that is put into them is escaped."""

import base64
import io
from functools import cache
from typing import TYPE_CHECKING, Any

from graphstack.markup.text import shown

if TYPE_CHECKING:
    from jinja2 import Environment
    from matplotlib.figure import Figure

SVG_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "graphstack", "font.size": 10}


def render(template: str, **values: Any) -> str:
    """Fill a template, named by its path in the package. The result can go into another one."""
    from markupsafe import Markup

    return Markup(_environment().get_template(template).render(**values))


def fragment(content: str) -> str:
    """A rendered template with its styles, to stand in someone else's page, such as a notebook."""
    return str(render("markup/fragment.html", content=content))


def image_of(figure: "Figure") -> str:
    """A plot as a data URI."""
    from matplotlib import rc_context

    text = io.BytesIO()
    with rc_context(SVG_STYLE):
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(text.getvalue()).decode()


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("graphstack", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shown": shown, "grouped": "{:,}".format}
    return environment
