"""Fills the HTML templates. Everything that is put into them is escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from graphstack.explanations import drawing, explanation, rule_list, tables
from graphstack.translate.intervals import percent, short_number
from graphstack.translate.names import shown


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


def fragment(macro: str, *arguments: Any) -> str:
    """One of the macros of parts.html with its styles, to stand in someone else's page."""
    return render("fragment.html", macro=macro, arguments=arguments)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("graphstack.report", "html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "drawing": drawing,
        "explained": explanation,
        "listed": rule_list,
        "tables": tables,
    }
    environment.filters |= {
        "percent": percent,
        "short": short_number,
        "shown": shown,
        "signed": rule_list.signed,
        "grouped": "{:,}".format,
    }
    return environment
