"""Learning the relational distance of Khot, Natarajan and Shavlik (AAAI 2014).

An example's distance from the class is the sum, over marked examples j and trees t, of
alpha[j] * beta[t] * the distance between their leaves in t. That is a sum of one value from each
tree, so the model is an ordinary ensemble.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from graphstack.data import Dataset
from graphstack.engine.prover import own
from graphstack.engine.scores import leaf_numbers
from graphstack.logic.distances import leaf_distances
from graphstack.logic.rules import Ensemble, Leaf, Tree
from graphstack.models.boosting.boosting import Schedule
from graphstack.models.boosting.losses import Examples, Floats
from graphstack.models.boosting.search.grower import Sapling, Shape
from graphstack.models.boosting.search.pool import Threads
from graphstack.models.boosting.search.search import Search
from graphstack.models.rule_model import assemble

STEPS, STEP = 5, 1.0  # on alpha and beta, after each tree
SPREAD = 4.0  # the totals of the usual unlabelled and the usual marked example are so far apart


def learn_distance(data: Dataset, examples: Examples, shape: Shape, schedule: Schedule) -> Ensemble:
    """Least squares, toward a distance of 0 for marked examples and 1 for the others.

    Each tree is grown on the errors that remain. Marked and unlabelled weigh the same in all.
    """
    rows, marked, random = own(examples.rows), examples.y == 1, np.random.default_rng(schedule.seed)
    weights = examples.weights / np.bincount(marked, examples.weights)[marked.astype(np.intp)] / 2
    search = Search(data, rows, shape.node_size, shape.min_samples_leaf, Threads())
    everyone, luck = np.arange(len(rows), dtype=np.int32), 1 - random.random(len(rows))
    fit, trees, errors = _Fit(marked, weights), [], 1.0 * marked
    for number in range(schedule.rounds):
        errors -= np.average(errors, weights=weights)
        slopes = np.column_stack([errors, np.ones(len(rows))]) * (len(rows) * weights)[:, None]
        sapling = Sapling(search, shape, slopes, everyone, luck, int(random.integers(2**31)))
        search.prepare(number, [sapling.root])
        sapling.grow(0, Threads())
        trees.append(sapling.finish(1.0, marked))
        fit.add(leaf_numbers(trees[-1], data, rows), leaf_distances(trees[-1]))
        errors = fit.distances() - ~marked
    near, far = (np.average(fit.distances()[c], weights=weights[c]) for c in (marked, ~marked))
    scale = SPREAD / (far - near) if far > near + 1e-9 else 0.0
    values = (
        -scale * beta * (each - (near + far) / 2)
        for beta, each in zip(fit.beta, fit.by_leaf(), strict=True)
    )
    valued = tuple(_with_values(t, v.tolist()[::-1]) for t, v in zip(trees, values, strict=True))
    return assemble(data, "logistic", [0.0], (valued,))


class _Fit:
    """The weights of the marked examples and of the trees, each on its simplex."""

    def __init__(self, marked: NDArray[np.bool_], weights: Floats) -> None:
        self._marked, self._weights = marked, weights
        self._trees: list[tuple[NDArray[np.intp], Floats]] = []
        self.alpha, self.beta = 2 * weights[marked], np.empty(0)

    def add(self, leaves: NDArray[np.intp], apart: Floats) -> None:
        """One more tree, and then steps of exponentiated gradient."""
        self._trees.append((leaves, apart))
        count = len(self._trees)
        self.beta = np.append(self.beta * (count - 1), 1.0) / count
        for _ in range(STEPS):
            errors = self._weights * (self.distances() - ~self._marked)
            for_alpha, for_beta = np.zeros(len(self.alpha)), []
            for beta, (leaves, apart) in zip(self.beta, self._trees, strict=True):
                slopes = (apart @ np.bincount(leaves, errors, len(apart)))[leaves[self._marked]]
                for_alpha += beta * slopes
                for_beta.append(self.alpha @ slopes)
            self.alpha, self.beta = _stepped(self.alpha, for_alpha), _stepped(self.beta, for_beta)

    def by_leaf(self) -> list[Floats]:
        """In each tree, each leaf's distance from the class."""
        return [
            apart @ np.bincount(leaves[self._marked], self.alpha, len(apart))
            for leaves, apart in self._trees
        ]

    def distances(self) -> Floats:
        pairs = zip(self.by_leaf(), self._trees, strict=True)
        return self.beta @ np.array([values[leaves] for values, (leaves, _) in pairs])


def _stepped(weights: Floats, slopes: ArrayLike) -> Floats:
    moved = weights * np.exp(-STEP * np.asarray(slopes))
    return moved / moved.sum()


def _with_values(tree: Tree, values: list[float]) -> Tree:
    """Takes the leaves' values from the end of the list."""
    if isinstance(tree, Leaf):
        return replace(tree, value=values.pop())
    return replace(tree, yes=_with_values(tree.yes, values), no=_with_values(tree.no, values))
