"""A conjunction as a plan for the kernels: its literals in a cheap order, each with an index."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphstack.data import Rows
from graphstack.engine import proof_kernels as layout
from graphstack.engine.proof_kernels import Floats, Ints, Longs, solve_rows
from graphstack.engine.store import Store, remember
from graphstack.errors import InputError
from graphstack.logic.rules import Comparison, Conjunction, Literal, OneOf

EVERY = 2**62
STEPS_BETWEEN_SIGNALS = 10_000_000  # Python sees Ctrl-C only between calls of a kernel
_ANY_CODE = (0, 2**31 - 1)
_NO_MEMO = np.empty((0, 2), np.int64)
_NO_SOLUTIONS = np.empty((0, 0), np.int32)


class TooCostlyError(Exception):
    """A proof took more steps than the search allows."""


class Plan(NamedTuple):
    """A variable's register is its number; `steps` is None if there can be no solution."""

    store: Store
    steps: Ints | None
    types: dict[int, str]

    @property
    def registers(self) -> int:
        return max(self.types) + 1

    def solve(
        self,
        rows: Rows,
        members: Longs,
        *,
        limit: int = EVERY,
        measured: int = -1,
        budget: int | None = None,
        solutions: Ints = _NO_SOLUTIONS,
    ) -> Floats:
        """For each member: how many solutions, and `measured`'s total, least and greatest."""
        if self.steps is None:
            return np.zeros((len(members), 4))
        results = np.empty((len(members), 4))
        start = self.store.values_of(self.types[measured]) if measured >= 0 else 0
        values, codes = self.store.numbers.array[start:], self.store.codes.array
        registers = np.zeros(self.registers, np.int32)
        ranges = np.empty((len(self.steps), 2), np.int64)
        memo = _NO_MEMO
        if limit == 1 and len(self.steps) > 2 and not len(solutions):
            memo = np.zeros((1 << min(16, 4 + max(6, len(members).bit_length())), 2), np.int64)
        done, steps = 0, EVERY if len(solutions) else budget or STEPS_BETWEEN_SIGNALS
        while done < len(members):
            finished = solve_rows(
                self.steps, codes, rows, members[done:], registers, ranges, memo, solutions,
                limit, steps, values, measured, results[done:],
            )  # fmt: skip
            done += finished
            if budget is not None and done < len(members):
                raise TooCostlyError
            steps *= 1 if finished else 2
        return results

    def holds(self, rows: Rows, members: Longs, budget: int | None = None) -> np.ndarray:
        return self.solve(rows, members, limit=1, budget=budget)[:, layout.COUNT] > 0

    def solutions(
        self, rows: Rows, members: Longs, limit: int, budget: int | None = None
    ) -> tuple[Longs, Ints]:
        """How many solutions each member has, up to `limit`, and their registers in turn."""
        counts = self.solve(rows, members, limit=limit, budget=budget)[:, layout.COUNT].astype(
            np.int64
        )
        if budget is not None and counts.sum() > budget:
            raise TooCostlyError
        found = np.empty((counts.sum(), self.registers), np.int32)
        if len(found):
            self.solve(rows, members.compress(counts > 0), limit=limit, solutions=found)
        return counts, found


def plan_for(store: Store, head: tuple[str, ...], goals: Conjunction) -> Plan:
    """The plan for literals and comparisons, given the types of the head's variables."""
    known: Plan | None = store.plans.get((head, goals))
    return known or remember(store.plans, (head, goals), _plan(store, head, goals))


def _plan(store: Store, head: tuple[str, ...], goals: Conjunction) -> Plan:
    types = dict(enumerate(head))
    encoded = []
    for goal in sorted(goals, key=lambda goal: isinstance(goal, OneOf)):
        if isinstance(goal, OneOf):
            goal = Literal(store.set_of(types[goal.variable], goal.values), (goal.variable,))
        if isinstance(goal, Literal):
            terms = _terms(store, goal, types)
            if terms is None:
                return Plan(store, None, types)
            encoded.append((goal.key, terms))
    limits = _limits(store, [goal for goal in goals if isinstance(goal, Comparison)], types)
    ordered = _cheapest_first(store, encoded, len(head))
    width = layout.TERMS + 3 * max((len(terms) for _, terms in ordered), default=0)
    steps, bound = [], set(range(len(head)))
    for depth in range(len(ordered)):
        step = _step(store, ordered[depth:], bound, limits)
        if depth == 0:
            step[layout.FRONTIER] = layout.NO_FRONTIER
        steps.append(step + [0] * (width - len(step)))
    return Plan(store, np.array(steps, np.int32).reshape(-1, width), types)


def _terms(store: Store, literal: Literal, types: dict[int, str]) -> list[int] | None:
    """None if no fact can match: no such facts or constant, or a variable of two types."""
    table = store.tables.get(literal.key)
    if table is None or not len(table.rows):
        return None
    terms = []
    for term, type_name in zip(literal.args, table.predicate.types, strict=True):
        if isinstance(term, str):
            code = store.domains[type_name].code(term)
            if code < 0:
                return None
            terms.append(-1 - code)
        elif types.setdefault(term, type_name) == type_name:
            terms.append(term)
        else:
            return None
    return terms


def _limits(
    store: Store, comparisons: Sequence[Comparison], types: dict[int, str]
) -> dict[int, tuple[int, int]]:
    """Numbers are coded in ascending order, so comparisons become a range of codes."""
    limits: dict[int, tuple[int, int]] = {}
    for variable, op, threshold in comparisons:
        domain = store.domains.get(types.get(variable, ""))
        if domain is None or domain.kind != "number":
            what = f"values of {domain.name}" if domain else "a variable that no literal binds"
            raise InputError(f"A rule compares {what} with {threshold}. Only numbers compare.")
        least, greatest = limits.get(variable, _ANY_CODE)
        if op == ">=":
            least = max(least, int(domain.numbers.searchsorted(threshold, "left")))
        else:
            greatest = min(greatest, int(domain.numbers.searchsorted(threshold, "right")) - 1)
        limits[variable] = least, greatest
    return limits


def _cheapest_first(
    store: Store, literals: list[tuple[str, list[int]]], arity: int
) -> list[tuple[str, list[int]]]:
    bound = set(range(arity))

    def cost(literal: tuple[str, list[int]]) -> tuple[bool, float]:
        key, terms = literal
        matches = len(store.tables[key].rows) / store.worlds
        for term, spread in zip(terms, store.spread(key), strict=True):
            if term < 0 or term in bound:
                matches /= spread
        return bound.isdisjoint(terms), matches

    ordered = []
    while literals:
        ordered.append(min(literals, key=cost) if len(literals) > 1 else literals[0])
        literals.remove(ordered[-1])
        bound.update(term for term in ordered[-1][1] if term >= 0)
    return ordered


def _step(
    store: Store,
    remaining: list[tuple[str, list[int]]],
    bound: set[int],
    limits: dict[int, tuple[int, int]],
) -> list[int]:
    """The step for the first of `remaining`; its variables are added to `bound`."""
    key, terms = remaining[0]
    index = store.index(key, tuple(i for i, t in enumerate(terms) if t < 0 or t in bound))
    later = {term for _, others in remaining[1:] for term in others if term >= 0}
    frontier = sorted(bound & later.union(terms))
    if not 0 < len(frontier) <= layout.FRONTIER_SIZE or not later:
        frontier = [layout.NO_FRONTIER]
    new = [term for term in terms if term >= 0 and term not in bound]
    any_fact = len(set(new)) == len(new) and limits.keys().isdisjoint(new)
    step = [*index.header, later.isdisjoint(new), any_fact, *(frontier * 3)[:3]]
    for place in index.places:
        term = terms[place]
        if term < 0 or term in bound:
            step += (term, layout.REPEATED, 0)
        else:
            step += (term, *limits.get(term, _ANY_CODE))
            bound.add(term)
    return step
