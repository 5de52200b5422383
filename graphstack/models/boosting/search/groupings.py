"""Groups of things that belong to an example, such as a customer's orders, seen as tables.

A grouping is one or two links from the head with several solutions. Its columns are the numbers
and categories that each solution determines: an order's amount, or its product's category.
"""

from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from graphstack.data import Rows
from graphstack.engine.plans import plan_for
from graphstack.engine.proof_kernels import COUNT, Floats, Ints, Longs
from graphstack.logic.rules import Literal
from graphstack.models.boosting.search.language import Language
from graphstack.models.boosting.search.patterns import Pattern

MAX_GROUPINGS, MAX_COLUMNS, MAX_HOPS = 8, 24, 2
MAX_SOLUTIONS = 200_000  # in one table; past it, the table is of fewer examples


class Step(NamedTuple):
    """A literal with one bound variable, at `place`, and a new variable at every other."""

    literal: Literal
    pattern: Pattern
    place: int

    @property
    def source(self) -> int:
        return int(self.literal.args[self.place])

    def new(self) -> Iterator[tuple[int, int, str]]:
        """The place, number and type of each new variable."""
        for place, name in enumerate(self.pattern.types):
            if place != self.place:
                yield place, int(self.literal.args[place]), name


class Column(NamedTuple):
    """A variable that `hops` reach from the grouping. With no type, only that they do."""

    hops: tuple[Step, ...]
    variable: int
    type_name: str | None
    numeric: bool


class Grouping(NamedTuple):
    links: tuple[Step, ...]
    columns: tuple[Column, ...]


class GroupTable(NamedTuple):
    """A row for each solution of the first `examples` members. Missing values are NaN."""

    grouping: Grouping
    examples: int
    owners: Longs
    values: list[Floats]  # a number, or a category's code


def groupings_of(language: Language) -> list[Grouping]:
    """Those with a number and something else to say of it: the plain search finds the others."""

    def find() -> list[Grouping]:
        found = (_with_columns(language, links) for links in islice(_links(language), 256))
        worthy = (
            each
            for each in found
            if any(column.numeric for column in each.columns)
            and (len(each.columns) > 1 or len(each.links) + len(each.columns[0].hops) > 2)
        )
        return list(islice(worthy, MAX_GROUPINGS))

    return language.store.once(("groupings", language), find)


def tabulate(language: Language, grouping: Grouping, rows: Rows, members: Longs) -> GroupTable:
    store = language.store
    plan = plan_for(store, language.head, tuple(step.literal for step in grouping.links))
    sizes = plan.solve(rows, members, limit=MAX_SOLUTIONS + 1)[:, COUNT]
    members = members[: int(sizes.cumsum().searchsorted(MAX_SOLUTIONS, "right"))]
    counts, found = plan.solutions(rows, members, MAX_SOLUTIONS)
    owners = np.repeat(np.arange(len(members)), counts)
    worlds, codes = rows[members, 0][owners].astype(np.int64), dict(enumerate(found.T))
    facts: dict[Step, Ints] = {}
    values = []
    for column in grouping.columns:
        for hop in column.hops:
            if hop not in facts:
                facts[hop] = _follow(hop, worlds, codes)
        code = codes[column.variable] if column.type_name else np.minimum(facts[column.hops[-1]], 0)
        spelled = store.domains[column.type_name or ""].numbers[code] if column.numeric else code
        values.append(np.where(code >= 0, spelled, np.nan))
    return GroupTable(grouping, len(members), owners, values)


def _follow(hop: Step, worlds: Longs, codes: dict[int, Ints]) -> Ints:
    """The one fact for each solution, or -1; the codes of its new variables go into `codes`."""
    store, key = hop.pattern.store, hop.pattern.key
    rows, size = store.tables[key].rows, len(store.domains[hop.pattern.types[hop.place]])

    def locate() -> Ints:
        places = np.full(store.worlds * size, -1, np.int32)
        places[rows[:, 0].astype(np.int64) * size + rows[:, hop.place + 1]] = np.arange(len(rows))
        return places

    source, places = codes[hop.source], store.once(("fact of", key, hop.place), locate)
    facts = np.where(source >= 0, places[worlds * size + source], -1)
    for place, variable, _ in hop.new():
        codes[variable] = np.where(facts >= 0, rows[facts, place + 1], -1)
    return facts


def _links(language: Language) -> Iterator[tuple[Step, ...]]:
    fresh = len(language.head)
    firsts = [
        step
        for variable, name in enumerate(language.head)
        for step in _steps(language, variable, name, count(fresh))
        if _links_on(step.pattern)
    ]
    yield from ((first,) for first in firsts if not _functional(first))
    for first in firsts:
        for _, variable, name in first.new():
            after = fresh + len(first.literal.args) - 1
            for second in _steps(language, variable, name, count(after)):
                fans_out = _links_on(second.pattern) and not _functional(second)
                if fans_out and second.pattern.key != first.pattern.key:
                    yield first, second


def _links_on(pattern: Pattern) -> bool:
    return pattern.opens or len(pattern.numeric) > 1


def _functional(step: Step) -> bool:
    return step.pattern.store.determines(step.pattern.key, (step.place,))


def _steps(language: Language, variable: int, name: str, fresh: Iterator[int]) -> Iterator[Step]:
    """One for each predicate and place at which the modes let this variable be the only input."""
    seen = set()
    for pattern in sorted(language.patterns, key=lambda each: -len(each.numeric)):
        place = pattern.old[0]
        usable = len(pattern.bound) == 1 and pattern.types[place] == name
        if usable and name in language.readable and (pattern.key, place) not in seen:
            seen.add((pattern.key, place))
            args = [variable if i == place else next(fresh) for i in range(len(pattern.types))]
            yield Step(Literal(pattern.name, tuple(args)), pattern, place)


def _with_columns(language: Language, links: tuple[Step, ...]) -> Grouping:
    fresh = count(1 + max(int(arg) for step in links for arg in step.literal.args))
    columns: list[Column] = []
    pending: list[tuple[Step, tuple[Step, ...]]] = [(links[-1], ())]
    for step, hops in pending:
        if len(columns) >= MAX_COLUMNS:
            break
        if len(step.literal.args) == 1:
            columns.append(Column(hops, step.source, None, False))
        for place, variable, name in step.new():
            if place in step.pattern.numeric or place in step.pattern.keyed:
                columns.append(Column(hops, variable, name, place in step.pattern.numeric))
            elif len(hops) < MAX_HOPS:
                pending += [
                    (hop, (*hops, hop))
                    for hop in _steps(language, variable, name, fresh)
                    if _functional(hop)
                    and (hop.pattern.key, hop.place) != (step.pattern.key, place)
                ]
    return Grouping(links, tuple(columns[:MAX_COLUMNS]))
