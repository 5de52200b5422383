"""Numbers and tables as text, for the terminal and for HTML."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphstack.markup.text import aligned, measure_name, shown


class Table(NamedTuple):
    """The first `names` columns are text, and the rest figures."""

    headings: list[str]
    rows: list[list[str]]
    names: int = 1

    def __str__(self) -> str:
        to_right = [place >= self.names for place in range(len(self.headings))]
        return "\n".join(aligned([self.headings, *self.rows], to_right))


def short_number(number: float, values: NDArray[np.float64] | None = None) -> str:
    def rank(threshold: float) -> tuple[int, int]:
        if values is None:
            return 0, 0
        return int(values.searchsorted(threshold)), int(values.searchsorted(threshold, "right"))

    whole_digits = len(f"{abs(number):.0f}")
    roundings = (float(f"{number:.{digits}g}") for digits in range(max(3, whole_digits), 18))
    short = next((each for each in roundings if rank(each) == rank(number)), number)
    return np.format_float_positional(short + 0.0, trim="-")


def figure(value: Any) -> str:
    if pd.isna(value):
        return "\u2013"
    if isinstance(value, float):
        return f"{value:,.3f}" if 0.01 <= abs(value) < 100 or not value else short_number(value)
    return f"{value:,}" if type(value) is int else shown(value)


def table_of(
    frame: pd.DataFrame, formats: Mapping[str, Callable[[Any], str]] | None = None, names: int = 1
) -> Table:
    spell = [(formats or {}).get(name, figure) for name in frame.columns]
    rows = [
        [
            figure(cell) if pd.isna(cell) else each(cell)
            for each, cell in zip(spell, row, strict=True)
        ]
        for row in frame.itertuples(index=False, name=None)
    ]
    headings = [heading(str(name)) for name in frame.columns]
    return Table(headings, rows, names)


def heading(name: str) -> str:
    name = measure_name(name)
    return name if len(name) == 1 else name[0].upper() + name[1:].replace("_", " ")
