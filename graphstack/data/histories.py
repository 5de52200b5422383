"""The dated rows that lead to an entity, and the stretch of time that a dataset's rows cover."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data.dataset import Dataset
from graphstack.data.origins import origins_of
from graphstack.data.schema import Table
from graphstack.data.times import SECONDS_A_DAY, Seconds
from graphstack.data.timing import TICK, whole_ticks

MAX_STEPS = 3
STRAY_SHARE, STRAY_GAPS = 0.005, 3

Path = tuple[Table, ...]  # links, each from a row to its parent


class Span(NamedTuple):
    """When rows begin and end, less the `strays` that lie far from all others."""

    first: float
    last: float
    longest_gap: float
    strays: int
    is_daily: bool  # the rows have no time of day

    @property
    def end(self) -> float:
        """Up to when the rows are all there. A day that has rows with no time of day is whole."""
        return (self.last // SECONDS_A_DAY + 1) * SECONDS_A_DAY if self.is_daily else self.last


def span_of(times: Seconds, horizon: float) -> Span | None:
    """A slip such as the year 2099 must not pass for the end of the data."""
    times = np.sort(times[np.isfinite(times)])
    if not len(times):
        return None
    gaps, edge = np.diff(times), max(int(STRAY_SHARE * len(times)), int(len(times) >= 50))
    usual = gaps[edge : len(gaps) - edge].max(initial=0)
    wide = np.flatnonzero(gaps > STRAY_GAPS * max(usual, horizon))
    start = wide[wide < edge].max(initial=-1) + 1
    kept = times[start : wide[wide >= edge].min(initial=len(gaps)) + 1]
    # A date with no time of day is the first moment of its day, or has been moved to the last.
    is_daily = any(not (whole_ticks(kept + each) % SECONDS_A_DAY).any() for each in (0, TICK))
    return Span(kept[0], kept[-1], np.diff(kept).max(initial=0), len(times) - len(kept), is_daily)


def columns_of(data: Dataset, table: str) -> Mapping[str, Table]:
    """The facts of each column and link of a table whose rows are entities, by its name there."""
    tables = {**data.tables, **{key: each for key, (each, _) in data._aside.items()}}
    return {
        origin.column: tables[key]
        for key, origin in origins_of(data).items()
        if key in tables and origin.owner == table and origin.kind in ("column", "link")
        if tables[key].predicate.types[:-1] == (table,)
    }


def shortest_paths(data: Dataset, start: str, end: str, by: str | None = None) -> list[Path]:
    """The shortest chains of links from rows to their parents. `by` names the first link."""
    paths: list[Path] = [(link,) for name, link in _links(data, start) if by in (None, name)]
    for _ in range(MAX_STEPS):
        if found := [path for path in paths if path[-1].predicate.types[1] == end]:
            return found
        paths = [(*p, link) for p in paths for _, link in _links(data, p[-1].predicate.types[1])]
    return []


def owners(data: Dataset, path: Path) -> NDArray[np.int32]:
    """For each row at the start of a path, the code of the entity at its end, or -1."""
    codes = np.arange(len(data.domains[path[0].predicate.types[0]]), dtype=np.int32)
    for link in path:
        codes = np.append(values_by_row(data, link), np.int32(-1))[codes]
    return codes


def values_by_row(data: Dataset, column: Table) -> NDArray[np.int32]:
    """For each row of a table, the code of its value in this column, or -1."""
    codes = np.full(len(data.domains[column.predicate.types[0]]), -1, np.int32)
    codes[column.rows[:, 1]] = column.rows[:, 2]
    return codes


def _links(data: Dataset, table: str) -> Iterator[tuple[str, Table]]:
    for name, column in columns_of(data, table).items():
        if column.predicate.types[1] in data.entities:
            yield name, column
