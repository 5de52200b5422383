"""Exact answers about conjunctions, for examples given as rows of codes.

The head's types are those of the dataset's target, unless `head` names others. Where examples have
a time, every answer is from what was known before it.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.engine.frames import CACHE_BYTES, Frame, frame_of
from graphstack.engine.past.past import Past
from graphstack.engine.plans import Plan, plan_for
from graphstack.engine.proof_kernels import COUNT, Floats, Longs
from graphstack.engine.store import Store, store_for
from graphstack.errors import InputError
from graphstack.logic.clauses import mentioned
from graphstack.logic.conditions import as_threshold
from graphstack.logic.rules import (
    Aggregate,
    Amount,
    Body,
    Conjunction,
    Not,
    Quantity,
    Window,
    literals,
    mapped,
    needs_time,
    parts,
    renamed,
)

Head = tuple[str, ...]
MAX_SOLUTIONS = 20_000_000  # of a rule's literals, where a negation or total depends on them


def holds(
    data: Dataset, goals: Conjunction, rows: Rows, head: Head | None = None
) -> NDArray[np.bool_]:
    """Whether the goals have a common solution for each example."""
    head = head or data.target.types
    return Tester(data, head, rows).passing(parts(goals, len(head)), np.arange(len(rows)))


def count_solutions(
    data: Dataset, goals: Conjunction, rows: Rows, head: Head | None = None
) -> Floats:
    """How many solutions each example has. An aggregate that holds counts once."""
    head, rows, counts = head or data.target.types, own(rows), np.ones(len(rows))
    for part in parts(goals, len(head)):
        members = np.flatnonzero(counts)
        if isinstance(part[0], Aggregate):
            counts[members] *= holds(data, part, rows[members], head)
        elif data.timing is not None:
            counts[members] *= Past(data, head, rows[members]).counts(part)
        else:
            counts[members] *= _plan(data, head, part).solve(rows, members)[:, COUNT]
    return counts


def solutions(
    data: Dataset,
    goals: Conjunction,
    row: Rows,
    limit: int,
    head: Head | None = None,
    window: Window | None = None,
) -> list[dict[int, str]]:
    """Up to `limit` solutions of the literals and comparisons for one example, as text."""
    plain = tuple(goal for goal in goals if not isinstance(goal, Aggregate))
    head, row = head or data.target.types, own(np.reshape(row, (1, -1)))
    if data.timing is None:
        plan = _plan(data, head, plain)
        types, found = plan.types, plan.solutions(row, np.arange(1), limit)[1]
    else:
        types, found = Past(data, head, row).latest(plain, window, limit)
    return [
        {variable: data.domains[name].values[codes[variable]] for variable, name in types.items()}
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
    if data.timing is not None:
        raise InputError(
            "Where examples have a time, a negation or total may share only the example with the "
            "rest of its rule. Move the other literals inside it."
        )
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


def values_of(data: Dataset, amount: Amount, rows: Rows, head: Head) -> Floats:
    """The amount for each example, or NaN."""
    if data.timing is not None or needs_time(amount):
        return Past(data, head, own(rows)).values(amount)
    frame, places = frame_of(_store(data, (Aggregate(amount, ">=", 0.0),)), head, own(rows))
    return frame.values(amount)[places]


class Tester:
    """Answers many tests about the same examples, computing each quantity once."""

    def __init__(self, data: Dataset, head: Head, rows: Rows) -> None:
        self.data, self.head, self.rows = data, head, own(rows)
        self._frames: dict[Store, tuple[Frame, Longs]] = {}
        self._columns: dict[Amount, Floats] = {}
        self._past = None if data.timing is None else Past(data, head, self.rows)

    def passing(self, independent: Iterable[Conjunction], members: Longs) -> NDArray[np.bool_]:
        """Which members satisfy all these parts."""
        passed = None
        for part in independent:
            limit = as_threshold(part, len(self.head))
            if limit is None and self._past is not None:
                limit = Aggregate(Quantity("count", None, part), ">=", 1.0)  # type: ignore[arg-type]
            if limit is None:
                frame, places = self._frame(part)
                answers = frame.holds(part, places.take(members))
            else:
                values = self._column(limit).take(members)
                answers = (
                    values >= limit.threshold if limit.op == ">=" else values <= limit.threshold
                )
            passed = answers if passed is None else passed & answers
        return np.ones(len(members), bool) if passed is None else passed

    def _column(self, limit: Aggregate) -> Floats:
        if (column := self._columns.get(limit.amount)) is None:
            if len(self._columns) * self.rows.nbytes > CACHE_BYTES // 4:
                self._columns.clear()
            column = self._columns[limit.amount] = self._values(limit)
        return column

    def _values(self, limit: Aggregate) -> Floats:
        if self._past is not None or needs_time(limit.amount):
            return (self._past or Past(self.data, self.head, self.rows)).values(limit.amount)
        frame, places = self._frame((limit,))
        return frame.values(limit.amount)[places]

    def _frame(self, goals: Conjunction) -> tuple[Frame, Longs]:
        store = _store(self.data, goals)
        if store not in self._frames:
            self._frames[store] = frame_of(store, self.head, self.rows)
        return self._frames[store]


def own(rows: Rows) -> Rows:
    """Rows in the one form that the kernels are compiled for."""
    return np.require(rows, np.int32, ["C", "W", "E"])


def _plan(data: Dataset, head: Head, goals: Conjunction) -> Plan:
    return plan_for(_store(data, goals), head, goals)


def _store(data: Dataset, goals: Conjunction) -> Store:
    return store_for(data, (literal.key for literal in literals(goals)))
