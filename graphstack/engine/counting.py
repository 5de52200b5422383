"""Counts of a conjunction's solutions that never list them: exact by sums, or estimated by draws.

An estimate is that of Wander Join (Li et al., 2016): each draw picks a matching fact for a literal,
and stands for as many as there were to pick from. Here draws stop as soon as they have cut every
cycle, and the rest is counted exactly, which makes the estimate vary far less.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from graphstack.data import Rows
from graphstack.engine.frames import Frame
from graphstack.engine.joins import Bindings, Filter, Floats, Join, TooLarge, matching, solve
from graphstack.engine.store import Store
from graphstack.logic.rules import Comparison, Conjunction, Literal, OneOf, variables

MAX_ROWS = 5_000_000  # of one join, past which the draws are taken in halves
_DRAW = -1  # the variable that numbers the draws


def is_cyclic(edges: Iterable[Collection[int]]) -> bool:
    """Whether sets of variables have no join tree, by removing ears (Graham, Yu and Ozsoyoglu)."""
    left = set(map(frozenset, edges))
    while len(left) > 1:
        uses = Counter(variable for each in left for variable in each)
        shared = {frozenset(v for v in each if uses[v] > 1) for each in left}
        fewer = {each for each in shared if not any(each < other for other in shared)}
        if fewer == left:
            return True
        left = fewer
    return False


def counts_of(frame: Frame, goals: Conjunction, draws: int | None) -> Floats:
    """For each row of the frame. With `draws` for each, cyclic goals are estimated."""
    if draws is None or not is_cyclic([range(len(frame.types)), *map(variables, goals)]):
        return frame.counts(goals)
    tables, filters = _tables(frame.store, goals, frame.types)
    return estimate(tables, filters, frame.rows, draws, np.random.default_rng(0))[0]


def _tables(
    store: Store, goals: Conjunction, head: Sequence[str]
) -> tuple[list[Bindings], list[Filter]]:
    """The facts that match each literal, and a filter for each comparison."""
    types, tables, filters = dict(enumerate(head)), [], []
    for literal in (each for each in goals if isinstance(each, Literal)):
        table = store.tables[literal.key]
        pairs = list(zip(literal.args, table.predicate.types, strict=True))
        types |= {term: of for term, of in pairs if isinstance(term, int)}
        codes = [
            store.domains[of].code(term) if isinstance(term, str) else None for term, of in pairs
        ]
        tables.append(matching(table.rows, literal.args, codes))
    for goal in (each for each in goals if isinstance(each, Comparison | OneOf)):
        domain = store.domains[types[goal.variable]]
        if isinstance(goal, OneOf):
            passes = np.isin(np.arange(len(domain)), domain.encode(goal.values))
        else:
            passes = (
                domain.numbers >= goal.threshold
                if goal.op == ">="
                else domain.numbers <= goal.threshold
            )
        filters.append(Filter(variables(goal), lambda rows, passes=passes: passes[rows[:, 1]]))  # type: ignore[misc]
    return tables, filters


def estimate(
    tables: Sequence[Bindings],
    filters: Sequence[Filter],
    rows: Rows,
    draws: int,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """For each row of values of the variables 0, 1, ...: a count and its standard error."""
    means, errors, step = np.empty(len(rows)), np.empty(len(rows)), max(1, MAX_ROWS // 16 // draws)
    for start in range(0, len(rows), step):
        some = np.repeat(rows[start : start + step], draws, axis=0)
        numbered = np.column_stack([some, np.arange(len(some), dtype=np.int32)])
        walks, rest = _drawn(
            Bindings.of([*range(rows.shape[1] - 1), _DRAW], numbered), list(tables), random
        )
        counts = _finished(walks, rest, filters, len(some)).reshape(-1, draws)
        means[start : start + step] = counts.mean(axis=1)
        errors[start : start + step] = counts.std(axis=1, ddof=1) / draws**0.5
    return means, errors


def _drawn(
    walks: Bindings, tables: list[Bindings], random: np.random.Generator
) -> tuple[Bindings, list[Bindings]]:
    """Draws from one table, and from more while a cycle is left."""
    while True:
        bound = set(walks.variables)
        uses = Counter(variable for each in tables for variable in each.variables)

        def merit(
            place: int, bound: set[int] = bound, uses: Counter[int] = uses
        ) -> tuple[int, ...]:
            own = tables[place].variables
            return (
                sum(uses[v] > 1 for v in own if v not in bound) > 0,
                sum(v in bound for v in own),
                sum(uses[v] > 1 for v in own),
                -len(tables[place].rows),
            )

        join = Join(walks, tables.pop(max(range(len(tables)), key=merit)))
        alive = np.flatnonzero(join.matches)
        walks = join.chosen(alive, random.integers(join.matches[alive]))
        walks = walks._replace(counts=walks.counts * join.matches[alive])
        if not is_cyclic(set(each.variables) - set(walks.variables) for each in tables):
            return walks, tables


def _finished(
    walks: Bindings, tables: list[Bindings], filters: Sequence[Filter], size: int
) -> Floats:
    try:
        found = solve([walks, *tables], filters, [_DRAW], MAX_ROWS)
    except TooLarge:
        if len(walks.rows) < 2:
            raise
        first = np.arange(len(walks.rows)) < len(walks.rows) // 2
        return sum(
            (_finished(walks.where(half), tables, filters, size) for half in (first, ~first)),
            np.zeros(size),
        )
    return np.bincount(found.rows[:, 1], found.counts, size).astype(float)
