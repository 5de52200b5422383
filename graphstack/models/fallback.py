"""What a model needs of an example, and the models that score one which lacks it.

A model needs whatever it uses that almost no training example lacked: it never learned what the
absence means. Here that is a kind of link. `models/stacking/needs.py` adds voters and known labels.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from graphstack.data import Dataset, Mode, Predicate, Rows
from graphstack.data.rows import find_rows
from graphstack.logic.needs import (
    End,
    Fallbacks,
    Flags,
    Need,
    Scorer,
)
from graphstack.logic.rules import Ensemble, literals, splits
from graphstack.model import Groups

RARE_SHARE = 0.03
LEAST_TELLING, TELLING_ERRORS = 10, 4.0  # examples, and standard errors of their mean label
# Each costs about as much to learn as the model itself. One with no links at all follows them.
MOST_PARTIAL_FALLBACKS = 3


def almost_all(had: Flags) -> bool:
    """Whether too few training examples were without something to learn what that means."""
    return bool((~had).sum() <= min(RARE_SHARE * len(had), math.sqrt(len(had))))


def _telling(lacking: Flags, y: np.ndarray, *, classes: bool) -> bool:
    """Whether the few examples without something have such labels as show what that means."""
    if (count := int(lacking.sum())) < LEAST_TELLING:
        return False
    columns = [y == each for each in np.unique(y[lacking])] if classes else [y]
    return any(
        abs(each[lacking].mean() - each.mean()) > TELLING_ERRORS * each.std() / math.sqrt(count)
        for each in columns
    )


class LazyFallbacks(Fallbacks):
    """Each is learned when an example first needs it, or when the model is saved or exported.

    `learn` repeats the learning of `ensemble` from `rows` and `y`, on a dataset with other modes.
    """

    def __init__(
        self,
        ensemble: Ensemble,
        data: Dataset,
        rows: Rows,
        y: np.ndarray,
        learn: Callable[[Dataset], Ensemble],
    ) -> None:
        self._ensemble, self._data, self._learn = ensemble, data, learn
        self._rows, self._y = rows, y
        self._learned: dict[frozenset[End], Scorer] = {}

    def of(self, ensemble: Ensemble, data: Dataset) -> "LazyFallbacks":
        """Those of other trees, which were learned from the same examples."""
        return LazyFallbacks(ensemble, data, self._rows, self._y, self._learn)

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
        data, found = self._data, []
        for argument, type_name in enumerate(self._ensemble.target.types):
            singles = [Need(argument, (end,)) for end in _ends(data, type_name)]
            usual = [need for need in singles if self._is_usual(need)]
            rest = [need.ends[0] for need in singles if need not in usual]
            either_way = [
                Need(argument, tuple(end for end in rest if end.predicate == predicate))
                for predicate in dict.fromkeys(end.predicate for end in rest)
            ]
            usual += [n for n in either_way if n.ends[1:] and self._is_usual(n)]
            taken = {end for need in usual for end in need.ends}
            others = Need(argument, tuple(end for end in rest if end not in taken))
            found += usual + [others] * self._is_usual(others)
        return found

    def _is_usual(self, need: Need) -> bool:
        had, classes = need.met(self._data, self._rows), self._ensemble.link != "identity"
        return almost_all(had) and not _telling(~had, self._y, classes=classes)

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

    def repeats(other: End, end: End) -> bool:
        if (key := ("repeats", other, end)) not in data._cache:
            (other_type, repeated), (far_type, links) = pairs(other), pairs(end)
            data._cache[key] = other_type == far_type and (find_rows(repeated, links) >= 0).all()
        return bool(data._cache[key])

    found = set(ends)
    for end in ends:
        others = set(_ends(data, end.predicate.types[end.place])) - found
        found |= {other for other in others if repeats(other, end)}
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


VOTERS, LABELS = "voters", "known labels nearby"


def usual_groups(had: Sequence[Flags] | Flags) -> Groups:
    """Each source that almost all examples had; or else all together, if nearly none had none."""
    singles = tuple((place,) for place, each in enumerate(had) if almost_all(each))
    if singles or not len(had) or not almost_all(np.any(had, axis=0)):
        return singles
    return (tuple(range(len(had))),)


def groups_met(groups: Groups, had: Flags) -> Flags:
    """For each example, whether it has a source of every group. `had` is [source, example]."""
    met = np.ones(had.shape[1], bool)
    for group in groups:
        met &= had[list(group)].any(axis=0)
    return met
