"""Links between two sets of rows, and each statistic along a chain of them.

A statistic is carried from the far end of the chain inward, so it costs as much as the links do,
however many paths they make.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from graphstack.engine.compiled import kernel
from graphstack.engine.proof_kernels import Floats, Ints
from graphstack.logic.rules import Statistic

# For the rows before each link and after the last: how often each counts, or None for once.
Weights = Sequence[Floats | None]
CELLS_AT_ONCE = 1 << 24


class Link:
    """Near row i leads to the far rows `far[starts[i]:starts[i + 1]]`, out of `size`."""

    def __init__(self, starts: Ints, far: Ints, size: int) -> None:
        self.starts, self.far, self.size = starts, far, size

    def add(self, values: Floats) -> Floats:
        """For each near row, the sum of its far rows' values."""
        sums = np.empty(len(self.starts) - 1)
        _add(self.starts, self.far, values, sums)
        return sums

    def greatest(self, values: Floats) -> Floats:
        most = np.empty(len(self.starts) - 1)
        _greatest(self.starts, self.far, values, most)
        return most

    def spread(self, values: Floats) -> Floats:
        """For each far row, the sum of its near rows' values."""
        sums = np.zeros(self.size)
        _spread(self.starts, self.far, values, sums)
        return sums

    @cached_property
    def matrix(self) -> Any:
        shape = len(self.starts) - 1, self.size
        return csr_array((np.ones(len(self.far)), self.far, self.starts), shape)


def total(links: Sequence[Link], weights: Weights, values: Floats) -> Floats:
    """The sum of the far end's values over all paths."""
    for depth in reversed(range(len(weights))):
        if (weight := weights[depth]) is not None:
            values = values * weight
        if depth:
            values = links[depth - 1].add(values)
    return values


def measure(
    statistic: Statistic, links: Sequence[Link], weights: Weights, values: Floats
) -> Floats:
    """The statistic of the far end's values, or NaN where no path reaches one that is not NaN."""
    return _STATISTICS[statistic](links, weights, values)


def by_value(links: Sequence[Link], weights: Weights, codes: Floats, amounts: Any = None) -> Any:
    """A sparse matrix of how many paths lead to each code, or of the sum of their `amounts`."""
    known = ~np.isnan(codes)
    starts = np.concatenate([[0], known.cumsum()]).astype(np.int32)
    found = codes[known].astype(np.int32)
    cells = np.ones(len(found)) if amounts is None else amounts[known]
    matrix = csr_array((cells, found, starts), (len(codes), found.max(initial=0) + 1))
    for depth in reversed(range(len(weights))):
        if (weight := weights[depth]) is not None:
            matrix.data *= np.repeat(weight, np.diff(matrix.indptr))
            matrix.eliminate_zeros()
        if depth:
            matrix = links[depth - 1].matrix @ matrix
    return matrix


def _count(links: Sequence[Link], weights: Weights, values: Floats) -> Floats:
    counts = total(links, weights, (values == values).astype(np.float64))
    counts[counts == 0] = np.nan
    return counts


def _sum(links: Sequence[Link], weights: Weights, values: Floats) -> Floats:
    sums = total(links, weights, np.where(np.isnan(values), 0.0, values))
    return sums + 0 * _count(links, weights, values)


def _mean(links: Sequence[Link], weights: Weights, values: Floats) -> Floats:
    sums = total(links, weights, np.where(np.isnan(values), 0.0, values))
    return sums / _count(links, weights, values)


def _most(links: Sequence[Link], weights: Weights, values: Floats) -> Floats:
    for depth in reversed(range(len(weights))):
        if (weight := weights[depth]) is not None:
            values = np.where(weight > 0, values, np.nan)
        if depth:
            values = links[depth - 1].greatest(values)
    return values


def _distinct(links: Sequence[Link], weights: Weights, values: Floats) -> Floats:
    """The values are codes. Where rows reach very many, a part of them is taken at a time."""
    reached, most, cells = np.ones(len(values)), np.nanmax(values, initial=0) + 1, 0.0
    for link in reversed(links):
        reached = link.add(reached).clip(max=most)
        cells = max(cells, reached.sum())
    counts, turns = 0, 1 + int(cells // CELLS_AT_ONCE)
    for turn in range(turns):
        some = values if turns == 1 else np.where(values % turns == turn, values, np.nan)
        counts = counts + np.diff(by_value(links, weights, some).indptr)
    return np.where(counts > 0, counts, np.nan)


_STATISTICS = {
    "count": _count,
    "sum": _sum,
    "mean": _mean,
    "least": lambda links, weights, values: -_most(links, weights, -values),
    "greatest": _most,
    "distinct": _distinct,
}


@kernel
def _add(starts: Ints, far: Ints, values: Floats, sums: Floats) -> None:
    for row in range(len(sums)):
        found = 0.0
        for at in range(starts[row], starts[row + 1]):
            found += values[np.uint32(far[np.uint32(at)])]
        sums[row] = found


@kernel
def _greatest(starts: Ints, far: Ints, values: Floats, most: Floats) -> None:
    for row in range(len(most)):
        found = -np.inf
        for at in range(starts[row], starts[row + 1]):
            value = values[np.uint32(far[np.uint32(at)])]
            found = value if value > found else found
        most[row] = found if found > -np.inf else np.nan


@kernel
def _spread(starts: Ints, far: Ints, values: Floats, sums: Floats) -> None:
    for row in range(len(values)):
        for at in range(starts[row], starts[row + 1]):
            sums[np.uint32(far[np.uint32(at)])] += values[row]
