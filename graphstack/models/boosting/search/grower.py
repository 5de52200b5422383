"""Growing the trees of one round, a level at a time, so that threads can share the nodes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset
from graphstack.engine.proof_kernels import Floats, Longs
from graphstack.logic.rules import Leaf, Split, Tree
from graphstack.models.boosting.search import split_kernels as scoring
from graphstack.models.boosting.search.nodes import Choice, Node, Task
from graphstack.models.boosting.search.search import find_test
from graphstack.models.boosting.search.workspace import workspace_of

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


def slopes_of(gradient: Floats, curvature: Floats, luck: Floats) -> Floats:
    """`luck` is in (0, 1] and the same for every tree, so that samples overlap and caches hit."""
    slopes = np.empty((len(gradient), 4))
    size = np.abs(gradient)
    size /= size.mean() + 1e-300
    size += curvature / (2 * curvature.mean() + 1e-300) + 1e-12
    slopes[:, scoring.GRADIENT], slopes[:, scoring.CURVATURE] = gradient, curvature
    slopes[:, scoring.SIZE], slopes[:, scoring.PRIORITY] = size, size / luck
    return slopes


class Sapling:
    """A tree that is still growing. `values` ends as what it adds to each example's score.

    Where solutions are counted, `values` holds each example's count until then, and its slopes
    are scaled to be those of the leaf's weight. `shift` is what the tree adds to the base.
    """

    def __init__(self, task: Task, positive: NDArray[np.bool_] | None) -> None:
        self.task, self.positive = task, positive
        self.values, self.shift = np.ones(len(task.rows)), 0.0
        members = (-task.slopes[:, scoring.PRIORITY]).argsort()
        self.nodes = {1: Node(1, members, (), task.rows.shape[1] - 1)}
        self.choices: dict[int, Choice] = {}

    def may_split(self, node: Node) -> bool:
        shape = self.task.shape
        deep_enough = node.number.bit_length() > shape.max_depth
        return not deep_enough and len(node.members) >= 2 * shape.min_samples_leaf

    def split(self, node: Node, choice: Choice) -> list[Node]:
        yes = Node(2 * node.number, node.members[choice.passes], choice.context, choice.variables)
        no = Node(yes.number + 1, node.members[~choice.passes], node.context, node.variables)
        if choice.multiples is not None:
            self.values[yes.members] *= choice.multiples
            self.task.slopes[yes.members, scoring.GRADIENT] *= choice.multiples
            self.task.slopes[yes.members, scoring.CURVATURE] *= choice.multiples**2
        self.choices[node.number] = choice
        del self.nodes[node.number]
        self.nodes.update({yes.number: yes, no.number: no})
        return [yes, no]

    def finish(self, rate: float, number: int = 1) -> Tree:
        choice = self.choices.get(number)
        if self.task.shape.flat:
            return self._clause(choice, rate)
        if choice is None:
            members = self.nodes[number].members
            return self._leaf(members, rate * self._step(*self._totals(members)))
        yes, no = self.finish(rate, 2 * number), self.finish(rate, 2 * number + 1)
        return Split(choice.test, yes, no, choice.gain)

    def _clause(self, choice: Choice | None, rate: float) -> Tree:
        """One Newton step on the clause's weight and the base together."""
        if choice is None:
            members = self.nodes[1].members
            self.shift = rate * self._step(*self._totals(members))
            return self._leaf(members, 0.0)
        yes, no = self.nodes[2].members, self.nodes[3].members
        counts, (g, h) = self.values[yes], self.task.slopes[yes, :2].T
        all_g, all_h = np.add(self._totals(no), ((g / counts).sum(), (h / counts**2).sum()))
        mixed = (h / counts).sum()
        weight = self._step(g.sum() - all_g * mixed / all_h, max(h.sum() - mixed**2 / all_h, 0))
        self.shift = rate * (self._step(all_g, all_h) - weight * mixed / all_h)
        return Split(choice.test, self._leaf(yes, rate * weight), self._leaf(no, 0.0), choice.gain)

    def _totals(self, members: Longs) -> tuple[float, float]:
        gradient, curvature, *_ = scoring.totals(self.task.slopes, members)
        return gradient, curvature

    def _step(self, gradient: float, curvature: float) -> float:
        shape = self.task.shape
        step = float(gradient / max(curvature + shape.l2, 1e-300))
        return max(-shape.max_step, min(step, shape.max_step))

    def _leaf(self, members: Longs, value: float) -> Leaf:
        self.values[members] *= value
        positives = None if self.positive is None else int(np.count_nonzero(self.positive[members]))
        return Leaf(value, len(members), positives)


def grow(data: Dataset, saplings: Sequence[Sapling], mapper: Mapper) -> None:
    def search(work: tuple[Sapling, Node]) -> Choice | None:
        with workspace_of(data) as workspace:
            return find_test(work[0].task, work[1], workspace)

    level = [(sapling, sapling.nodes[1]) for sapling in saplings]
    while level := [(sapling, node) for sapling, node in level if sapling.may_split(node)]:
        level = [
            (sapling, child)
            for (sapling, node), choice in zip(level, mapper(search, level), strict=True)
            if choice is not None
            for child in sapling.split(node, choice)
        ]
