"""Exact answers about conjunctions, for examples given as rows of codes.

The head's types are those of the dataset's target, unless `head` names others.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.engine.plans import Plan, plan_for
from graphstack.engine.proof_kernels import COUNT, TOTAL, Floats, Longs
from graphstack.engine.store import store_for
from graphstack.errors import InputError
from graphstack.logic.rules import Aggregate, Conjunction, literals, parts

Head = tuple[str, ...]


def holds(
    data: Dataset, goals: Conjunction, rows: Rows, head: Head | None = None
) -> NDArray[np.bool_]:
    """Whether the goals have a common solution for each example."""
    head, found = head or data.target.types, np.zeros(len(rows), bool)
    members = np.arange(len(rows))
    found[members[passing(data, head, parts(goals, len(head)), own(rows), members)]] = True
    return found


def count_solutions(
    data: Dataset, goals: Conjunction, rows: Rows, head: Head | None = None
) -> Floats:
    """How many solutions each example has. An aggregate that holds counts once."""
    head, rows, counts = head or data.target.types, own(rows), np.ones(len(rows))
    for part in parts(goals, len(head)):
        members = np.flatnonzero(counts)
        if isinstance(part[0], Aggregate):
            counts[members] *= passing(data, head, [part], rows, members)
        else:
            counts[members] *= _plan(data, head, part).solve(rows, members)[:, COUNT]
    return counts


def solutions(
    data: Dataset, goals: Conjunction, row: Rows, limit: int, head: Head | None = None
) -> list[dict[int, str]]:
    """Up to `limit` solutions of the literals and comparisons for one example, as text."""
    plain = tuple(goal for goal in goals if not isinstance(goal, Aggregate))
    plan = _plan(data, head or data.target.types, plain)
    _, found = plan.solutions(own(np.reshape(row, (1, -1))), np.arange(1), limit)
    return [
        {
            variable: data.domains[name].values[codes[variable]]
            for variable, name in plan.types.items()
        }
        for codes in found
    ]


def solution_rows(
    data: Dataset, goals: Conjunction, rows: Rows, head: Head, most: int
) -> tuple[Longs, Rows]:
    """The example and the variables' codes for every solution, if there are at most `most`."""
    plan, rows, members = _plan(data, head, goals), own(rows), np.arange(len(rows))
    if plan.solve(rows, members, limit=most + 1)[:, COUNT].sum() > most:
        raise InputError(f"Its literals have over {most:,} solutions. Make them narrower.")
    counts, found = plan.solutions(rows, members, most)
    return np.repeat(members, counts), found


def aggregate_values(
    data: Dataset, aggregate: Aggregate, rows: Rows, head: Head | None = None
) -> Floats:
    """The count, sum or mean for each example; NaN where the body has no solution."""
    plan = _plan(data, head or data.target.types, aggregate.body)
    return measure_aggregate(plan, aggregate, own(rows), np.arange(len(rows)))


def passing(
    data: Dataset, head: Head, independent: Iterable[Conjunction], rows: Rows, members: Longs
) -> NDArray[np.bool_]:
    """Which members satisfy all these parts. Each is proved only for those still in question."""
    passed = None
    for part in independent:
        asked = members if passed is None else members[passed]
        if not len(asked):
            break
        goal = part[0]
        if isinstance(goal, Aggregate):
            values = measure_aggregate(_plan(data, head, goal.body), goal, rows, asked)
            answers = values >= goal.threshold if goal.op == ">=" else values <= goal.threshold
        else:
            answers = _plan(data, head, part).holds(rows, asked)
        if passed is None:
            passed = answers
        else:
            passed[passed.copy()] = answers
    return np.ones(len(members), bool) if passed is None else passed


def own(rows: Rows) -> Rows:
    """Rows in the one form that the kernels are compiled for."""
    return np.require(rows, np.int32, ["C", "W", "E"])


def _plan(data: Dataset, head: Head, goals: Conjunction) -> Plan:
    return plan_for(store_for(data, (literal.key for literal in literals(goals))), head, goals)


def measure_aggregate(
    plan: Plan, aggregate: Aggregate, rows: Rows, members: Longs, budget: int | None = None
) -> Floats:
    """As `aggregate_values`, given the plan of the aggregate's body."""
    measured = -1 if aggregate.variable is None else aggregate.variable
    results = plan.solve(rows, members, measured=measured, budget=budget)
    counts = np.where(results[:, COUNT] > 0, results[:, COUNT], np.nan)
    if aggregate.function == "count":
        return counts
    return results[:, TOTAL] / (counts if aggregate.function == "mean" else np.sign(counts))
