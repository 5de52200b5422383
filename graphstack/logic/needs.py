"""What a model needs of an example, and which of its ensembles scores one that lacks it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Predicate, Rows
from graphstack.data.rows import find_rows, unique_rows
from graphstack.logic.rules import Ensemble

Flags = NDArray[np.bool_]
# For each example, what it is without, to follow the word "no"; or the empty text.
Words = NDArray[np.object_]


def both(first: Words, second: Words) -> Words:
    first, second = first.astype(object), second.astype(object)
    return first + np.where((first != "") & (second != ""), " and no ", "").astype(object) + second


class End(NamedTuple):
    """One argument of a predicate that links entities."""

    predicate: Predicate
    place: int


@dataclass(frozen=True)
class Need:
    """The example's entity at `argument` must stand at one of these `ends` of some fact."""

    argument: int
    ends: tuple[End, ...]

    def met(self, data: Dataset, rows: Rows) -> Flags:
        entities, found = rows[:, [0, 1 + self.argument]], np.zeros(len(rows), bool)
        for end in self.ends:
            found |= find_rows(entities, _linked(data, end)) >= 0
        return found


@dataclass(frozen=True)
class Scorer:
    """A model, and what an example must have to be scored by it."""

    ensemble: Ensemble
    needs: tuple[Need, ...]


class Fallbacks:
    """What a model `needs`, and the scorers that stand in for it, in the order they are tried."""

    def __init__(self, needs: Iterable[Need] = (), scorers: Iterable[Scorer] = ()) -> None:
        self._needs, self._scorers = tuple(needs), tuple(scorers)

    @property
    def needs(self) -> tuple[Need, ...]:
        return self._needs

    def __iter__(self) -> Iterator[Scorer]:
        return iter(self._scorers)

    def lacks(self, data: Dataset, rows: Rows) -> Words:
        """For each example, the needs that it does not meet, in words; mostly the empty text."""
        if not self.needs:
            return np.full(len(rows), "", object)
        met = np.column_stack([need.met(data, rows) for need in self.needs])
        kinds, kind = np.unique(met, axis=0, return_inverse=True)
        words = [_in_words([self.needs[i] for i in np.flatnonzero(~each)]) for each in kinds]
        return np.array(words, object)[kind.ravel()]

    def divide(self, data: Dataset, rows: Rows) -> list[tuple[Ensemble, NDArray[np.intp]]]:
        """The places of the examples that lack a need, under the first fallback that suits them."""
        waiting, parts = np.flatnonzero(~_all_met(self.needs, data, rows)), []
        for scorer in self if len(waiting) else ():
            suited = _all_met(scorer.needs, data, rows[waiting])
            parts += [(scorer.ensemble, waiting[suited])] if suited.any() else []
            waiting = waiting[~suited]
            if not len(waiting):
                break
        return parts


def _all_met(needs: Iterable[Need], data: Dataset, rows: Rows) -> Flags:
    met = np.ones(len(rows), bool)
    for need in needs:
        met &= need.met(data, rows)
    return met


def _in_words(needs: Sequence[Need]) -> str:
    names = dict.fromkeys(end.predicate.name for need in needs for end in need.ends)
    return f"links by {' or '.join(names)}" if names else ""


def _linked(data: Dataset, end: End) -> Rows:
    """The entities that stand at an end."""
    table = data.tables.get(end.predicate.key)
    if table is None or table.predicate != end.predicate:
        return np.empty((0, 2), np.int32)
    if ("linked", end) not in data._cache:
        data._cache["linked", end] = unique_rows(table.rows[:, [0, 1 + end.place]])
    return data._cache["linked", end]
