"""The ways in which modes allow each predicate to be used."""

from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from graphstack.data import Dataset, Mode
from graphstack.data.rows import row_keys
from graphstack.engine.store import Store, store_for

MAX_PATTERNS_PER_MODE = 64


class Pattern(NamedTuple):
    """A predicate with known variables at `inputs`, some `constants`, and new ones elsewhere."""

    key: str
    inputs: tuple[int, ...]
    constants: tuple[tuple[int, str], ...]
    keyed: frozenset[int]  # places that a rule may fill with a constant
    open: frozenset[int]  # places whose new variable other literals may use
    measured: frozenset[int]  # places of numbers that may be compared and added
    not_head: frozenset[int]  # inputs that cannot be the example's own arguments
    single: bool  # the inputs leave at most one fact


class Language:
    """`patterns` has, for each type, the patterns that take it and the input at which they do."""

    def __init__(self, store: Store, modes: tuple[Mode, ...]) -> None:
        self.store, self.example_only = store, store.tables[modes[0].key].example_only
        merged: dict[tuple[object, ...], Pattern] = {}
        for mode in (mode for mode in modes if len(store.tables[mode.key].rows)):
            for new in islice(_patterns(store, mode), MAX_PATTERNS_PER_MODE):
                old = merged.get(new[:3], new)
                merged[new[:3]] = new._replace(
                    keyed=new.keyed | old.keyed,
                    open=new.open | old.open,
                    measured=new.measured | old.measured,
                    not_head=new.not_head & old.not_head,
                )
        self.patterns: dict[str, list[tuple[Pattern, int]]] = {}
        for each in merged.values():
            if _is_identity(store, each.key):  # nothing new lies beyond it
                each = each._replace(open=frozenset())
            mirrored = each.inputs == (1,) and (each.key, (0,), ()) in merged
            if not (mirrored and _symmetric(store, each.key)):
                for place in each.inputs:
                    name = store.tables[each.key].predicate.types[place]
                    self.patterns.setdefault(name, []).append((each, place))
        self.facts = sum(len(store.tables[key].rows) for key in {mode.key for mode in modes})


def languages_of(data: Dataset) -> Iterator[Language]:
    """One for ordinary predicates, and one for those that only the example itself may have."""
    for example_only in (False, True):
        modes = tuple(m for m in data.modes if data.tables[m.key].example_only == example_only)
        if modes:
            store = store_for(data, [modes[0].key])
            yield store.once(("language", modes), lambda: Language(store, modes))  # noqa: B023


def _patterns(store: Store, mode: Mode) -> Iterator[Pattern]:
    table = store.tables[mode.key]
    domains = [store.domains[name] for name in table.predicate.types]
    constants = tuple((i, mark[1:]) for i, mark in enumerate(mode.marks) if mark[0] == "@")
    if any(domains[place].code(text) < 0 for place, text in constants):
        return

    def marked(*marks: str) -> frozenset[int]:
        return frozenset(place for place, mark in enumerate(mode.marks) if mark in marks)

    free = frozenset(place for place in marked("-", "`") if domains[place].kind != "number")
    numbers = frozenset(place for place, each in enumerate(domains) if each.kind == "number")
    # Beside another number, one that is marked as a constant is a code, such as an atom's type.
    measured, given = numbers if len(numbers) == 1 else numbers - marked("#"), marked("+")
    if table.example_only:
        given = frozenset(place for place, each in enumerate(domains) if each.kind == "entity")
    optional = sorted(free - given)
    for chosen in product((False, True), repeat=len(optional)):
        inputs = sorted(given | {p for p, taken in zip(optional, chosen, strict=True) if taken})
        if inputs:
            single = store.determines(mode.key, tuple(sorted([*inputs, *dict(constants)])))
            yield Pattern(
                mode.key, tuple(inputs), constants, marked("#"), free, measured, marked("`"), single
            )


def _is_identity(store: Store, key: str) -> bool:
    (_, types), rows = store.tables[key].predicate, store.tables[key].rows
    return len(types) == 2 and types[0] == types[1] and np.array_equal(rows[:, 1], rows[:, 2])


def _symmetric(store: Store, key: str) -> bool:
    (_, types), rows = store.tables[key].predicate, store.tables[key].rows
    if len(types) != 2 or types[0] != types[1]:
        return False
    keys = row_keys(np.concatenate([rows, rows[:, [0, 2, 1]]]))
    return np.array_equal(keys[: len(rows)], np.sort(keys[len(rows) :]))
