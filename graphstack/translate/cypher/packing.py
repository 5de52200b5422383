"""Long lists as text that a query splits. Neo4j takes seconds to parse a few thousand literals."""

from collections.abc import Iterable, Sequence
from itertools import chain, count
from textwrap import fill

import numpy as np

from graphstack.graph.cypher import literal

_PRIVATE_CHARACTERS = 0xE000


def texts(values: Sequence[str]) -> str:
    """An expression for a list of at least one text."""
    used = set("".join(values))
    marks = chain("|~^", map(chr, count(_PRIVATE_CHARACTERS)))
    mark = next(each for each in marks if each not in used)
    return f"split({literal(mark.join(values))}, {literal(mark)})"


def number(value: float) -> str:
    """Exact, and always with a point."""
    return np.format_float_positional(value, trim="0")


def rows(cells: Iterable[Iterable[str]]) -> str:
    """An expression for a list of rows, each a text in which a / parts the cells."""
    lines = fill(
        ", ".join(map("/".join, cells)), 100, break_long_words=False, break_on_hyphens=False
    )
    return f"[row IN split('\n{lines}', ',') | trim(replace(row, '\\n', ''))]"
