"""Counting the solutions of a conjunction by joins, with each variable summed out when it can be.

An acyclic conjunction is thereby counted along its join tree, in time that grows with the number
of facts and not of solutions. Every table begins with a column for the world.
"""

from collections.abc import Callable, Collection, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Rows
from graphstack.data.rows import row_keys

Floats = NDArray[np.float64]
Longs = NDArray[np.int64]


class TooLarge(Exception):
    def __init__(self, size: float) -> None:
        self.size = int(size)


class Bindings(NamedTuple):
    """Distinct values of some variables, each with the number of solutions that it stands for."""

    variables: tuple[int, ...]
    rows: Rows
    counts: Floats

    @classmethod
    def of(cls, variables: Sequence[int], rows: Rows) -> "Bindings":
        return cls(tuple(variables), rows, np.ones(len(rows)))

    def columns(self, variables: Sequence[int]) -> Rows:
        return self.rows[:, [0, *(1 + self.variables.index(each) for each in variables)]]

    def where(self, chosen: NDArray[np.bool_]) -> "Bindings":
        return (
            self
            if chosen.all()
            else Bindings(self.variables, self.rows[chosen], self.counts[chosen])
        )

    def summed(self, keep: Collection[int]) -> "Bindings":
        variables = tuple(each for each in self.variables if each in keep)
        if variables == self.variables:
            return self
        rows = self.columns(variables)
        _, first, group = np.unique(row_keys(rows), return_index=True, return_inverse=True)
        return Bindings(variables, rows[first], np.bincount(group, self.counts).astype(float))


class Filter(NamedTuple):
    """`test` gets the columns of these variables, after the world's."""

    variables: tuple[int, ...]
    test: Callable[[Rows], NDArray[np.bool_]]


def matching(rows: Rows, terms: Sequence[Any], codes: Sequence[int | None]) -> Bindings:
    """The facts that fit a literal. At each place it has a constant's code, or else a variable."""
    places: dict[int, int] = {}
    fits = np.ones(len(rows), bool)
    for place, (term, code) in enumerate(zip(terms, codes, strict=True), start=1):
        if code is not None:
            fits &= rows[:, place] == code
        elif places.setdefault(term, place) != place:
            fits &= rows[:, place] == rows[:, places[term]]
    if len(places) < len(terms):
        rows = rows[fits][:, [0, *places.values()]]
    return Bindings.of(tuple(places), rows)


def solve(
    tables: Sequence[Bindings], filters: Sequence[Filter], keep: Collection[int], limit: float
) -> Bindings:
    """The number of common solutions for each value of `keep`. No join may pass `limit` rows."""
    tables, filters = list(tables), list(filters)
    while True:
        if not all(len(each.rows) for each in tables):
            return Bindings.of(sorted(keep), np.empty((0, 1 + len(set(keep))), np.int32))
        for place, table in enumerate(tables):
            for each in [each for each in filters if set(each.variables) <= set(table.variables)]:
                table = table.where(each.test(table.columns(each.variables)))
                filters.remove(each)
            others: list[Any] = [*tables[:place], *tables[place + 1 :], *filters]
            tables[place] = table.summed({*keep, *(v for each in others for v in each.variables)})
        if len(tables) == 1:
            return tables[0]
        pairs = list(combinations(range(len(tables)), 2))
        sets = [set(each.variables) for each in tables]
        nested = [(i, j) for i, j in pairs if sets[i] <= sets[j] or sets[j] <= sets[i]]
        linked = nested[:1] or [(i, j) for i, j in pairs if sets[i] & sets[j]] or pairs
        joins = ((Join(tables[i], tables[j]), i, j) for i, j in linked)
        join, i, j = min(joins, key=lambda each: each[0].size)
        if join.size > limit:
            raise TooLarge(join.size)
        tables = [each for place, each in enumerate(tables) if place not in (i, j)]
        tables.append(join.result())


class Join:
    """The rows of `right` that match each row of `left`, found before any is listed."""

    def __init__(self, left: Bindings, right: Bindings) -> None:
        self.left, self.right = left, right
        shared = [each for each in left.variables if each in right.variables]
        self._new = [each for each in right.variables if each not in shared]
        keys = row_keys(np.concatenate([left.columns(shared), right.columns(shared)]))
        if keys.max(initial=0) > 16 * len(keys):
            keys = np.unique(keys, return_inverse=True)[1]
        self._keys, self._right_keys = keys[: len(left.rows)], keys[len(left.rows) :]
        self._sizes = np.bincount(self._right_keys, minlength=keys.max(initial=0) + 1)
        self.matches = self._sizes[self._keys]
        self.size = int(self.matches.sum())

    def result(self) -> Bindings:
        own = np.repeat(np.arange(len(self.matches)), self.matches)
        return self.chosen(own, np.arange(self.size) - (self.matches.cumsum() - self.matches)[own])

    def chosen(self, own: Longs, ranks: Longs) -> Bindings:
        """These rows of `left`, each with its match of this rank."""
        firsts = self._sizes.cumsum() - self._sizes
        other = np.argsort(self._right_keys, kind="stable")[firsts[self._keys[own]] + ranks]
        rows = np.hstack([self.left.rows[own], self.right.columns(self._new)[other, 1:]])
        counts = self.left.counts[own] * self.right.counts[other]
        return Bindings((*self.left.variables, *self._new), rows, counts)
