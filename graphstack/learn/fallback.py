"""What a model needs of an example, and the models that score one which lacks it.

A model needs whatever it uses that almost no training example lacked: it never learned what the
absence means. Here that is a kind of link. `stack/needs.py` adds voters and known labels.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Mode, Predicate, Rows
from graphstack.data.rows import find_rows, unique_rows
from graphstack.learn.rules import Ensemble, literals, splits

RARE_SHARE = 0.03
# Each costs about as much to learn as the model itself. One with no links at all follows them.
MOST_PARTIAL_FALLBACKS = 3

Flags = NDArray[np.bool_]
# For each example, what it is without, to follow the word "no"; or the empty text.
Words = NDArray[np.object_]


def almost_all(had: Flags) -> bool:
    """Whether too few training examples were without something to learn what that means."""
    return bool((~had).sum() <= min(RARE_SHARE * len(had), math.sqrt(len(had))))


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


class LazyFallbacks(Fallbacks):
    """Each is learned when an example first needs it, or when the model is saved or exported.

    `learn` repeats the learning of `ensemble` from `rows`, on a dataset with other modes.
    """

    def __init__(
        self, ensemble: Ensemble, data: Dataset, rows: Rows, learn: Callable[[Dataset], Ensemble]
    ) -> None:
        self._ensemble, self._data, self._rows, self._learn = ensemble, data, rows, learn
        self._learned: dict[frozenset[End], Scorer] = {}

    @cached_property
    def needs(self) -> tuple[Need, ...]:
        return self._needs_of(self._ensemble)

    def __iter__(self) -> Iterator[Scorer]:
        for ends in self._omissions():
            if ends not in self._learned:
                ensemble = self._learn(_without(self._data, ends))
                self._learned[ends] = Scorer(ensemble, self._needs_of(ensemble))
            yield self._learned[ends]
            if not self._learned[ends].needs:
                return

    @cached_property
    def _usual(self) -> list[Need]:
        """What almost every training example had: single kinds of link, and one of the rest."""
        data, rows, found = self._data, self._rows, []
        for argument, type_name in enumerate(self._ensemble.target.types):
            singles = [Need(argument, (end,)) for end in _ends(data, type_name)]
            usual = [need for need in singles if almost_all(need.met(data, rows))]
            rest = [need.ends[0] for need in singles if need not in usual]
            either_way = [
                Need(argument, tuple(end for end in rest if end.predicate == predicate))
                for predicate in dict.fromkeys(end.predicate for end in rest)
            ]
            usual += [n for n in either_way if n.ends[1:] and almost_all(n.met(data, rows))]
            taken = {end for need in usual for end in need.ends}
            others = Need(argument, tuple(end for end in rest if end not in taken))
            found += usual + [others] * almost_all(others.met(data, rows))
        return found

    def _needs_of(self, ensemble: Ensemble) -> tuple[Need, ...]:
        """Those that its trees test, the one that gains the most first."""
        gains = _gains(ensemble)
        weights = {
            need: sum(gains[need.argument, end] for end in need.ends)
            for need in (self._usual if gains else ())
            if any((need.argument, end) in gains for end in need.ends)
        }
        return tuple(sorted(weights, key=lambda need: -weights[need]))

    def _omissions(self) -> list[frozenset[End]]:
        """What each fallback does without: one need, those of one end of a pair, and then all."""
        if not self.needs:
            return []

        def ends_of(needs: Iterable[Need]) -> frozenset[End]:
            return _with_implied(self._data, {end for need in needs for end in need.ends})

        every = ends_of(self._usual)
        arguments = dict.fromkeys(need.argument for need in self.needs)
        sides = [ends_of(n for n in self._usual if n.argument == each) for each in arguments]
        sides = [each for each in dict.fromkeys(sides) if each != every]
        singles = dict.fromkeys(ends_of([need]) for need in self.needs)
        partial = [each for each in singles if each != every and each not in sides]
        return [*partial[: max(0, MOST_PARTIAL_FALLBACKS - len(sides))], *sides, every]


def _all_met(needs: Iterable[Need], data: Dataset, rows: Rows) -> Flags:
    met = np.ones(len(rows), bool)
    for need in needs:
        met &= need.met(data, rows)
    return met


def _in_words(needs: Sequence[Need]) -> str:
    names = dict.fromkeys(end.predicate.name for need in needs for end in need.ends)
    return f"links by {' or '.join(names)}" if names else ""


def _entity_places(data: Dataset, predicate: Predicate) -> list[int]:
    return [i for i, name in enumerate(predicate.types) if data.domains[name].kind == "entity"]


def _ends(data: Dataset, type_name: str) -> list[End]:
    """Where an entity of this type can stand in the links that rules may use."""
    tables = [data.tables[key] for key in sorted({mode.key for mode in data.modes})]
    return [
        End(table.predicate, place)
        for table in tables
        if not table.example_only and len(places := _entity_places(data, table.predicate)) > 1
        for place in places
        if table.predicate.types[place] == type_name
    ]


def _linked(data: Dataset, end: End) -> Rows:
    """The entities that stand at an end."""
    table = data.tables.get(end.predicate.key)
    if table is None or table.predicate != end.predicate:
        return np.empty((0, 2), np.int32)
    if ("linked", end) not in data._cache:
        data._cache["linked", end] = unique_rows(table.rows[:, [0, 1 + end.place]])
    return data._cache["linked", end]


def _gains(ensemble: Ensemble) -> Counter[tuple[int, End]]:
    """The gain of the tests that have each of the example's arguments at each end of a link."""
    links = {
        each.key: each
        for each in ensemble.predicates
        if sum(ensemble.kinds[name] == "entity" for name in each.types) > 1
    }
    gains: Counter[tuple[int, End]] = Counter()
    for split in (each for trees in ensemble.trees for tree in trees for each in splits(tree)):
        for literal in literals(split.test):
            for place, term in enumerate(literal.args if literal.key in links else ()):
                if isinstance(term, int) and term < len(ensemble.target.types):
                    gains[term, End(links[literal.key], place)] += split.gain  # type: ignore[assignment]
    return gains


def _with_implied(data: Dataset, ends: set[End]) -> frozenset[End]:
    """These, and those that only repeat their links: a link's properties, or its mirror image."""

    def pairs(end: End) -> tuple[str, Rows]:
        other = next(i for i in _entity_places(data, end.predicate) if i != end.place)
        rows = data.tables[end.predicate.key].rows
        return end.predicate.types[other], rows[:, [0, 1 + end.place, 1 + other]]

    found = set(ends)
    for end in ends:
        far_type, links = pairs(end)
        for other in set(_ends(data, end.predicate.types[end.place])) - found:
            other_type, repeated = pairs(other)
            if other_type == far_type and (find_rows(repeated, links) >= 0).all():
                found.add(other)
    return frozenset(found)


def _without(data: Dataset, ends: frozenset[End]) -> Dataset:
    """The same facts, with modes that never put the example at these ends."""
    places = {(end.predicate.key, end.place) for end in ends}
    modes = []
    for mode in data.modes:
        barred = [(mode.key, place) in places for place in range(len(mode.marks))]
        marked = list(zip(mode.marks, barred, strict=True))
        if ("+", True) not in marked:
            marks = ("`" if each == ("-", True) else each[0] for each in marked)
            modes.append(Mode(mode.name, tuple(marks)))
    return data._sharing_facts(modes=tuple(dict.fromkeys(modes)))
