"""Exact answers about conjunctions, for examples given as rows of codes.

The head's types are those of the dataset's target, unless `head` names others.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.engine.plans import Plan, plan_for
from graphstack.engine.proof_kernels import COUNT, TOTAL, Floats, Longs
from graphstack.engine.store import store_for
from graphstack.errors import InputError
from graphstack.logic.clauses import mentioned
from graphstack.logic.rules import (
    Aggregate,
    Amount,
    Arithmetic,
    Body,
    Conjunction,
    Not,
    Quantity,
    as_ratio,
    literals,
    mapped,
    parts,
    renamed,
)

Head = tuple[str, ...]
MAX_SOLUTIONS = 20_000_000  # of a rule's literals, where a negation or total depends on them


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


def rule_holds(
    data: Dataset, body: Body, rows: Rows, head: Head | None = None
) -> NDArray[np.bool_]:
    """As `holds`, for a written rule, whose negations and totals may use its other variables."""
    head, rows = head or data.target.types, own(rows)
    plain = tuple(goal for goal in body if not isinstance(goal, Not | Aggregate))
    later = [goal for goal in body if isinstance(goal, Not | Aggregate)]
    shared = sorted(v for v in mentioned(plain) & mentioned(later) if v >= len(head))
    if not shared:
        passed = holds(data, tuple(goal for goal in body if not isinstance(goal, Not)), rows, head)
        for negation in (goal for goal in later if isinstance(goal, Not)):
            passed &= ~rule_holds(data, negation.body, rows, head)
        return passed
    # Each solution becomes an example, with the shared variables in its head.
    plan, members = _plan(data, head, plain), np.arange(len(rows))
    if plan.solve(rows, members, limit=MAX_SOLUTIONS + 1)[:, COUNT].sum() > MAX_SOLUTIONS:
        raise InputError(f"Its literals have over {MAX_SOLUTIONS:,} solutions. Make them narrower.")
    counts, found = plan.solutions(rows, members, MAX_SOLUTIONS)
    order = dict.fromkeys([*range(len(head)), *shared, *mentioned(later)])
    rename = partial(renamed, numbers={variable: place for place, variable in enumerate(order)})
    owners, wider = np.repeat(members, counts), (*head, *(plan.types[v] for v in shared))
    asked = np.hstack([rows[owners], found[:, shared]])
    passed = rule_holds(data, tuple(mapped(goal, rename) for goal in later), asked, wider)
    return np.bincount(owners[passed], minlength=len(rows)) > 0


def values_of(
    data: Dataset, amount: Amount, rows: Rows, head: Head, empty: float = np.nan
) -> Floats:
    """The amount for each example, or NaN. `empty` is the count or sum of nothing."""
    if isinstance(amount, Arithmetic):
        left, right = (values_of(data, each, rows, head, 0.0) for each in amount[1:])
        return left - right if amount.op == "-" else left / np.where(right == 0, np.nan, right)
    if not isinstance(amount, Quantity):
        return np.full(len(rows), amount)
    if ratio := as_ratio(amount):
        return values_of(data, ratio, rows, head)
    measured = -1 if amount.variable is None else amount.variable
    found = _plan(data, head, amount.body).solve(own(rows), np.arange(len(rows)), measured=measured)
    column = {"count": COUNT, "sum": TOTAL}[amount.statistic]
    return np.where(found[:, COUNT] > 0, found[:, column], empty)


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
            values = values_of(data, goal.amount, rows[asked], head)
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
