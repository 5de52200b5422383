"""The ways that modes allow a predicate to be used, and what is worth measuring of each."""

from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from graphstack.data import Mode, Rows
from graphstack.data.rows import row_keys
from graphstack.engine.proof_kernels import Floats
from graphstack.engine.store import Index, Store
from graphstack.models.boosting.search import expansion_kernels as probe

# What an argument is, besides `@constant`.
OLD, OLD_NOT_HEAD, NEW, KEY = "+", "`", "-", "#"
MAX_PATTERNS_PER_MODE = 64
BOTH_SIDES = probe.AT_LEAST | probe.AT_MOST
_BINS, _BINS_WITH_KEYS = 1 << probe.BIN_BITS, 12
_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 19, 24, 32, 45, 64, 100, 160, 300, 600)
_COUNTS_WITH_KEYS = (2, 3, 4, 6, 10, 20)


class Measure(NamedTuple):
    """A statistic of a literal's solutions; `place` is the argument measured, if one is."""

    statistic: int
    place: int | None
    amounts: int
    edges: int
    bins: int
    sides: int


class Pattern:
    """A predicate with each argument old, new, a key to be chosen from the data, or a constant."""

    def __init__(self, store: Store, key: str, roles: tuple[str, ...]) -> None:
        self.store, self.key, self.roles = store, key, roles
        self.name, self.types = store.tables[key].predicate
        self.old = [i for i, role in enumerate(roles) if role in (OLD, OLD_NOT_HEAD)]
        self.keyed = [i for i, role in enumerate(roles) if role == KEY]
        self.constants = {
            i: store.domains[self.types[i]].code(role[1:])
            for i, role in enumerate(roles)
            if role[0] == "@"
        }
        new = [i for i, role in enumerate(roles) if role == NEW]
        self.numeric = [i for i in new if store.domains[self.types[i]].kind == "number"]
        self.new_types = {self.types[i] for i in new if i not in self.numeric}
        self.opens = bool(self.new_types)
        self.bound = tuple(sorted([*self.old, *self.constants]))

    @property
    def index(self) -> Index:
        return self.store.index(self.key, self.bound)

    @property
    def single(self) -> bool:
        """Whether the literal has at most one solution once its constants are chosen."""
        return self.store.determines(self.key, tuple(sorted([*self.bound, *self.keyed])))

    def keys(self) -> tuple[int, Rows]:
        """Where each indexed fact's key lies in `codes`, and each key's codes."""

        def number() -> tuple[int, Rows]:
            if not self.keyed:
                return -1, np.empty((1, 0), np.int32)
            columns = self._facts()[:, [place + 1 for place in self.keyed]]
            size = len(self.store.domains[self.types[self.keyed[0]]])
            if len(self.keyed) == 1 and size <= 4 * len(columns):
                return self.store.codes.add(columns), np.arange(size, dtype=np.int32)[:, None]
            _, first, keys = np.unique(row_keys(columns), return_index=True, return_inverse=True)
            return self.store.codes.add(keys), columns[first]

        return self.store.once(("keys", self.key, self.bound, *self.keyed), number)

    def measures(self, *, on_head: bool, aggregates: bool) -> list[Measure]:
        """The first always serves to test that the literal holds at all."""
        several = not (on_head and self.single)
        key = ("measures", self.key, self.roles, several, aggregates)
        return self.store.once(key, lambda: list(self._measures(several, aggregates)))

    def _measures(self, several: bool, aggregates: bool) -> Iterator[Measure]:
        keyed = bool(self.keyed)
        sides = probe.AT_LEAST if keyed else BOTH_SIDES
        if several and aggregates:
            counts = np.array(_COUNTS_WITH_KEYS if keyed else _COUNTS, np.float64)
            yield self._measure(probe.NUMBER_OF, None, counts, sides)
        elif several or self.opens or not self.numeric:
            yield Measure(probe.EXISTS, None, -1, 0, 1, 0)
        for place in self.numeric:
            amounts = self._amounts(place)
            edges = quantile_edges(amounts, _BINS_WITH_KEYS if keyed else _BINS)
            yield self._measure(
                probe.LARGEST, place, edges, probe.AT_LEAST if several else BOTH_SIDES
            )
            if not several or not len(edges):
                continue
            if not keyed or amounts.min() < 0:
                yield self._measure(probe.SMALLEST, place, edges, probe.AT_MOST)
            if aggregates:
                yield self._measure(probe.SUM, place, sum_edges(amounts, keyed), BOTH_SIDES)
            if aggregates and not keyed:
                yield self._measure(probe.MEAN, place, _mean_edges(edges, amounts), BOTH_SIDES)

    def _measure(self, statistic: int, place: int | None, edges: Floats, sides: int) -> Measure:
        numbers, amounts = self.store.numbers, -1
        if place is not None:
            key = ("amounts", self.key, self.bound, place)
            amounts = self.store.once(key, lambda: numbers.add(self._amounts(place)))
        return Measure(statistic, place, amounts, numbers.add(edges), len(edges) + 1, sides)

    def _facts(self) -> Rows:
        return self.store.tables[self.key].rows[self.index.order]

    def _amounts(self, place: int) -> Floats:
        codes = self.store.tables[self.key].rows[self.index.order, place + 1]
        return self.store.domains[self.types[place]].numbers[codes]


def patterns_of(store: Store, modes: tuple[Mode, ...]) -> list[Pattern]:
    found = {
        (mode.key, roles): None
        for mode in modes
        if len(store.tables[mode.key].rows)
        for roles in islice(_roles(store, mode), MAX_PATTERNS_PER_MODE)
    }
    patterns = (
        Pattern(store, key, roles)
        for key, roles in found
        if not (roles == (NEW, OLD) and (key, (OLD, NEW)) in found and _symmetric(store, key))
    )
    return [each for each in patterns if each.old and -1 not in each.constants.values()]


def quantile_edges(amounts: Floats, bins: int) -> Floats:
    """Edges that part every two values if there are few, else bins of about equal share."""
    ordered = np.sort(amounts[:: 1 + len(amounts) // 50_000])
    distinct = np.unique(ordered)
    if len(distinct) <= bins:
        return distinct[1:]
    # Some are evenly spaced, so that a sparse tail, such as confident votes, can be cut too.
    even = bins // 4
    shares = ordered[np.linspace(0, len(ordered), bins - even + 1).astype(np.intp)[1:-1]]
    spaced = distinct[distinct.searchsorted(np.linspace(distinct[0], distinct[-1], even + 2)[1:-1])]
    return np.unique(np.concatenate([shares, spaced]))


def sum_edges(amounts: Floats, coarse: bool) -> Floats:
    """Geometric edges around a typical amount: how many will be added up is not yet known."""
    sizes = np.abs(amounts[amounts != 0])
    typical, signed = (sizes.mean() if len(sizes) else 1.0), amounts.min() < 0
    steps = (_BINS_WITH_KEYS if coarse else _BINS) // (2 if signed else 1) - 1
    edges = typical * np.geomspace(0.25, 16 if coarse else 500, steps)
    return np.concatenate([-edges[::-1], [0.0], edges]) if signed else edges


def _mean_edges(edges: Floats, amounts: Floats) -> Floats:
    """Means fall between the values, which matters where there are few of them."""
    return edges if len(edges) > _BINS // 4 else np.linspace(amounts.min(), amounts.max(), 33)[1:]


def _symmetric(store: Store, key: str) -> bool:
    (_, types), rows = store.tables[key].predicate, store.tables[key].rows
    if types[0] != types[1]:
        return False
    keys = row_keys(np.concatenate([rows, rows[:, [0, 2, 1]]]))
    return np.array_equal(keys[: len(rows)], np.sort(keys[len(rows) :]))


def _roles(store: Store, mode: Mode) -> Iterator[tuple[str, ...]]:
    table = store.tables[mode.key]
    types, example_only = table.predicate.types, table.example_only
    numeric = [store.domains[name].kind == "number" for name in types]
    choices: list[tuple[str, ...]] = []
    for mark, name, is_number in zip(mode.marks, types, numeric, strict=True):
        if example_only and store.domains[name].kind == "entity":
            choices.append((OLD,))
        elif mark == NEW:
            choices.append((NEW,) if is_number else (NEW, OLD))
        elif mark == OLD_NOT_HEAD:
            choices.append((NEW,) if is_number else (NEW, OLD_NOT_HEAD))
        elif mark == KEY and is_number and sum(numeric) == 1:
            choices.append((KEY, NEW))
        else:
            choices.append((mark,))
    return product(*choices)
