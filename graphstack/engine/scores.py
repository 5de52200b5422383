"""Exact scores of a model on any dataset that has its predicates."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.engine.proof_kernels import Floats, Longs
from graphstack.engine.prover import Head, Tester, count_solutions, own
from graphstack.logic.rules import (
    Aggregate,
    Conjunction,
    Ensemble,
    Leaf,
    Tree,
    parts,
    renamed,
    variables,
)


def scores(ensemble: Ensemble, data: Dataset, rows: Rows) -> Floats:
    """The base plus every tree's value, before the link: one column for each output."""
    rows, head = own(rows), ensemble.target.types
    totals = np.tile(np.array(ensemble.base, np.float64)[:, None], len(rows))
    tester = Tester(data, head, rows)
    for output, trees in enumerate(ensemble.trees):
        for tree in trees:
            totals[output] += tree_values(tree, tester, counted=ensemble.counted)
    return totals.T.copy()


def tree_values(tree: Tree, tester: Tester, *, counted: bool) -> Floats:
    values = np.empty(len(tester.rows))
    for leaf, passed, members in _route(tree, tester):
        values[members] = leaf.value
        if counted and leaf.value:
            values[members] *= count_solutions(
                tester.data, passed, tester.rows[members], tester.head
            )
    return values


def leaf_numbers(
    tree: Tree, data: Dataset, rows: Rows, head: Head | None = None
) -> NDArray[np.intp]:
    """For each example, the position of its leaf in `paths(tree)`."""
    numbers = np.empty(len(rows), np.intp)
    for number, (*_, members) in enumerate(
        _route(tree, Tester(data, head or data.target.types, rows))
    ):
        numbers[members] = number
    return numbers


def leaves_of(ensemble: Ensemble, data: Dataset, rows: Rows) -> NDArray[np.intp]:
    """`leaf_numbers` in each tree of the first output: a row for each example."""
    tester = Tester(data, ensemble.target.types, own(rows))
    numbers = np.empty((len(rows), len(ensemble.trees[0])), np.intp)
    for place, tree in enumerate(ensemble.trees[0]):
        for number, (*_, members) in enumerate(_route(tree, tester)):
            numbers[members, place] = number
    return numbers


def _route(tree: Tree, tester: Tester) -> Iterator[tuple[Leaf, Conjunction, Longs]]:
    arity = len(tester.head)
    pending: list[tuple[Tree, Conjunction, frozenset[int], Longs]]
    pending = [(tree, (), frozenset(), np.arange(len(tester.rows)))]
    while pending:
        node, passed, taken, members = pending.pop()
        if isinstance(node, Leaf):
            yield node, passed, members
            continue
        goals, (used, touched) = passed + node.test, _alone(node.test, arity)
        if not taken.isdisjoint(used):  # parts that the test does not touch are known to hold
            touched = parts(goals, arity, len(passed))
        yes = tester.passing(touched if len(members) else (), members)
        pending.append((node.no, passed, taken, members.compress(~yes)))
        pending.append((node.yes, goals, taken | used, members.compress(yes)))


@lru_cache(maxsize=2**14)
def _alone(test: Conjunction, arity: int) -> tuple[frozenset[int], list[Conjunction]]:
    """The test's own variables, and its parts, numbered so that equal ones share their answers."""
    found = []
    for part in parts(test, arity):
        order = dict.fromkeys([*range(arity), *(v for goal in part for v in variables(goal))])
        numbers = {old: new for new, old in enumerate(order)}
        found.append(
            part if isinstance(part[0], Aggregate) else tuple(renamed(g, numbers) for g in part)
        )
    return frozenset(v for goal in test for v in variables(goal) if v >= arity), found
