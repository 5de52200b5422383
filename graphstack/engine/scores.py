"""Exact scores of a model on any dataset that has its predicates."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.engine.proof_kernels import Floats, Longs
from graphstack.engine.prover import Head, Tester, count_solutions, own
from graphstack.logic.rules import Conjunction, Ensemble, Leaf, Tree, parts


def scores(ensemble: Ensemble, data: Dataset, rows: Rows) -> Floats:
    """The base plus every tree's value, before the link: one column for each output."""
    rows, head = own(rows), ensemble.target.types
    totals = np.tile(np.array(ensemble.base, np.float64), (len(rows), 1))
    tester = Tester(data, head, rows)
    for output, trees in enumerate(ensemble.trees):
        for tree in trees:
            totals[:, output] += tree_values(tree, tester, counted=ensemble.counted)
    return totals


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


def _route(tree: Tree, tester: Tester) -> Iterator[tuple[Leaf, Conjunction, Longs]]:
    rows, head = tester.rows, tester.head
    pending: list[tuple[Tree, Conjunction, Longs]] = [(tree, (), np.arange(len(rows)))]
    while pending:
        node, passed, members = pending.pop()
        if isinstance(node, Leaf):
            yield node, passed, members
            continue
        goals = passed + node.test
        # Parts that the test does not touch are known to hold.
        touched = parts(goals, len(head), len(passed)) if len(members) else []
        yes = tester.passing(touched, members)
        pending += [(node.no, passed, members[~yes]), (node.yes, goals, members[yes])]
