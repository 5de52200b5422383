"""Growing one tree from the pool's columns, a level at a time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.engine.proof_kernels import Floats, Ints, Longs
from graphstack.logic.rules import (
    Aggregate,
    Conjunction,
    Leaf,
    Split,
    Tree,
    renamed,
    variables,
)
from graphstack.models.boosting.search import kernels
from graphstack.models.boosting.search.candidates import LITERAL_COST, Candidate
from graphstack.models.boosting.search.pool import Level, Threads, level_of, root_level
from graphstack.models.boosting.search.search import Search

LEAST_SECONDS = 12  # a second test is sought in the best quarter of the columns, or in so many
NODES_AT_ONCE = 64
RANDOM_CUTS = 1.5  # about how many thresholds of a column a draw tries
# Where a few examples hold most of the gradient, a priority sample stands for them all.
LEAST_SAMPLE = 2048
# Of a pool larger than this, a tree sees those that scored best when last seen, and some others.
MOST_COLUMNS, MOST_CELLS, BEST_COLUMNS, SHARE_OF_OTHERS = 128, 2_000_000, 16, 0.3
BEST_IF_DRIFTING = 2


_Choice = tuple[Conjunction, int, float]  # a test, its yes child (no is next), and its gain


class Shape(NamedTuple):
    """How trees may grow. `max_step` bounds a leaf before the learning rate is applied."""

    max_depth: int
    node_size: int
    min_samples_leaf: int
    l2: float
    max_step: float
    random_cuts: bool = False  # only a few thresholds, drawn at random, are tried
    counted: bool = False  # a leaf counts once for each solution
    flat: bool = False  # examples that fail the test get nothing


class Sapling:
    """A tree that is still growing. `values` ends as what it adds to each example's score.

    Only examples that are `kept` have slopes. Where solutions are counted, `values` holds each
    example's count until then. `shift` is what the tree adds to the base.
    """

    def __init__(
        self, search: Search, shape: Shape, slopes: Floats, kept: Ints, luck: Floats, seed: int
    ) -> None:
        self._search, self._shape, self._slopes, self._kept, self._seed = (
            search,
            shape,
            slopes,
            kept,
            seed,
        )
        self._terms = np.array(
            [shape.l2, shape.max_step, shape.min_samples_leaf, RANDOM_CUTS * shape.random_cuts],
            np.float64,
        )
        self._sample, self._weighed = _priority_sample(slopes, kept, luck)
        self.root = root_level(self._sample, self._weighed, self._terms)
        self.values, self.shift = np.ones(len(slopes)), 0.0
        self._at = np.zeros(len(slopes), np.int32)
        self._splits: dict[int, _Choice] = {}
        self._nodes = 1

    def grow(self, output: int, threads: Threads) -> None:
        pool, shape, promise = self._search.pool, self._shape, self._search.last_seen(output)
        columns, seen, depths = self._columns(promise), np.empty(len(promise)), {0: 0}
        promise[columns] = -np.inf
        while depths:
            nodes = list(depths)[:NODES_AT_ONCE]
            level = self._level(nodes) if nodes[0] else self.root
            best = pool.best(level, columns, seen, self._seed + nodes[0], threads)
            promise[columns] = np.maximum(promise[columns], seen[columns])
            self._splits.update(self._split(nodes, level, best))
            split = [slot for slot, node in enumerate(nodes) if node in self._splits]
            if split and shape.node_size > 1 and (shape.max_depth == 1 or not self._search.drifts):
                order = (-promise[columns]).argsort(kind="stable")
                some = np.sort(columns[order[: max(LEAST_SECONDS, len(order) // 4)]])
                self._narrow([nodes[slot] for slot in split], level.nodes[split], some, threads)
            for slot in split if shape.counted else ():
                self._count(nodes[slot], int(best[slot, kernels.COLUMN]))
            for node in nodes:
                depth = depths.pop(node) + 1
                if node in self._splits and depth < shape.max_depth:
                    yes = self._splits[node][1]
                    depths[yes] = depths[yes + 1] = depth

    def finish(self, rate: float, positive: NDArray[np.bool_] | None) -> Tree:
        at, times = self._at[self._kept], self.values[self._kept]
        g, h = self._slopes[self._kept].T
        sums = [np.bincount(at, each, self._nodes) for each in (g * times, h * times**2)]
        steps = rate * self._step(*sums)
        if self._shape.flat:
            times = times * (at == 1)
            weight = self._step(*_beside_base(g, h, times))
            self.shift = rate * (self._step(g.sum(), h.sum()) - weight * (h @ times) / h.sum())
            steps = rate * weight * (np.arange(self._nodes) == 1)
        self.values *= steps[self._at]
        values, sizes = steps.tolist(), np.bincount(at, minlength=self._nodes).tolist()
        positives: list[Any] = [None] * self._nodes
        if positive is not None:
            positives = np.bincount(at[positive[self._kept]], minlength=self._nodes).tolist()
        arity = self._search.arity

        def tree(node: int, taken: int) -> Tree:
            """`taken` variables are in use by the tests passed above."""
            if node not in self._splits:
                return Leaf(values[node], sizes[node], positives[node])
            test, yes, gain = self._splits[node]
            below = tree(yes, taken + _own(test, arity))
            return Split(_apart(test, arity, taken), below, tree(yes + 1, taken), gain)

        return tree(0, 0)

    def _columns(self, promise: Floats) -> Longs:
        small = len(promise) <= MOST_COLUMNS and self._search.pool.cells <= MOST_CELLS
        if (small and not self._search.drifts) or len(promise) <= BEST_COLUMNS:
            return np.arange(len(promise))
        drawn = np.random.default_rng(self._seed).random(len(promise)) < SHARE_OF_OTHERS
        best = BEST_IF_DRIFTING if self._search.drifts else BEST_COLUMNS
        bar = np.partition(promise, -best)[-best]
        return np.flatnonzero(drawn | (promise > bar) | (promise == np.inf))

    def _level(self, nodes: list[int]) -> Level:
        slot_of = np.full(self._nodes, -1, np.int32)
        slot_of[nodes] = range(len(nodes))
        return level_of(self._at, slot_of, self._sample, self._weighed, self._terms, len(nodes))

    def _narrow(self, nodes: list[int], sums: Floats, columns: Longs, threads: Threads) -> None:
        """Add a second test to each node's where that gains: those who fail it go to `no` too."""
        pool, before = self._search.pool, self._nodes
        passed = [self._splits[node][1] for node in nodes]
        level = self._level(passed)._replace(nodes=sums)
        best = pool.best(level, columns, np.empty(pool.count), self._seed + before, threads)
        gains = np.array([self._splits[node][2] for node in nodes])
        worth = best[:, kernels.SCORE] > gains + LITERAL_COST * sums[:, kernels.NOISE]
        if not worth.any():
            return
        best[~worth, kernels.SCORE] = -np.inf
        seconds = self._split(passed, level, best)
        moved = np.arange(self._nodes, dtype=np.int32)
        for node, yes in zip(nodes, passed, strict=True):
            if yes in seconds:
                (second, both, gain), first = seconds[yes], self._splits[node][0]
                second = _apart(second, self._search.arity, _own(first, self._search.arity))
                self._splits[node], moved[both : both + 2] = (
                    (first + second, yes, gain),
                    (yes, yes + 1),
                )
        self._at, self._nodes = moved[self._at], before

    def _split(self, nodes: list[int], level: Level, best: Floats) -> dict[int, _Choice]:
        """Move the nodes' examples to new children."""
        chosen = {}
        search, pool = self._search, self._search.pool
        moves, table, sets = np.zeros((self._nodes, 4), np.int64), pool.table, []
        for slot, (score, gain, *found) in enumerate(best[:, : kernels.HIGH + 1].tolist()):
            if score == -np.inf:
                continue
            (column, low, high), yes = map(int, found), self._nodes
            if table[column, kernels.KIND] == kernels.CATEGORY:
                bins = pool.chosen_bins(level, slot, best[slot])
                test = search.category_test(column, bins)
                sets += [(yes, column, bins)] * (not low)
            else:
                test = search.test(column, low, high)
            moves[nodes[slot]] = yes, column, max(low, 1), high
            chosen[nodes[slot]], self._nodes = (test, yes, gain), yes + 2
        kernels.route(self._at, moves, table, pool.bins.array, pool.rows.array)
        for yes, column, bins in sets:
            self._at[(self._at == yes + 1) & np.isin(pool.dense(column), bins)] = yes
        return chosen

    def _count(self, node: int, column: int) -> None:
        """Count the solutions of the node's test, or of its bare path, if that gains more."""
        test, yes, gain = self._splits[node]
        members = np.flatnonzero((self._at == yes) | (self._at == yes + 1))
        plain = tuple(goal for goal in test if not isinstance(goal, Aggregate))
        counts = 1.0 * (self._at[members] == yes)
        ways = [(test, counts * self._search.solutions(plain)[members] if plain else counts)]
        source = self._search.candidate(column)
        if len(plain) < len(test) and isinstance(source, Candidate):
            bare = source._replace(statistic="count", asked=0).test(None)
            ways.insert(0, (bare, self._search.solutions(bare)[members]))
        times = self.values[members]
        g, h = self._slopes[members, 0] * times, self._slopes[members, 1] * times**2

        def worth(way: tuple[Conjunction, Floats]) -> float:
            counts, fails = way[1], way[1] == 0
            if np.count_nonzero(counts) < self._shape.min_samples_leaf:
                return -np.inf
            leaves = [(g @ counts, h @ counts**2), (g @ fails, h @ fails)]
            leaves = [_beside_base(g, h, counts)] if self._shape.flat else leaves
            steps = [self._step(*leaf) for leaf in leaves]
            return sum(
                s * (2 * a - s * (b + self._shape.l2))
                for s, (a, b) in zip(steps, leaves, strict=True)
            )

        test, counts = max(ways, key=worth)
        self._splits[node], self._at[members] = (test, yes, gain), yes + (counts == 0)
        counts = counts.clip(1)
        self.values[members] *= counts
        self._weighed[members] *= np.column_stack([counts, counts**2])

    def _step(self, gradient: Any, curvature: Any) -> Any:
        step = gradient / np.maximum(curvature + self._shape.l2, 1e-300)
        return np.clip(step, -self._shape.max_step, self._shape.max_step)


def _own(test: Conjunction, arity: int) -> int:
    """How many variables the test brings in."""
    return len({v for goal in test for v in variables(goal) if v >= arity})


def _apart(test: Conjunction, arity: int, taken: int) -> Conjunction:
    """The test with its variables numbered after some that are in use."""
    if not taken:
        return test
    numbers = {v: v + taken for goal in test for v in variables(goal) if v >= arity}
    return tuple(renamed(goal, numbers) for goal in test)


def _beside_base(g: Floats, h: Floats, counts: Floats) -> tuple[float, float]:
    """The slopes of a clause's weight, when the base takes its own Newton step with it."""
    mixed = h @ counts
    return g @ counts - g.sum() * mixed / h.sum(), max(h @ counts**2 - mixed**2 / h.sum(), 0.0)


def _priority_sample(slopes: Floats, kept: Ints, luck: Floats) -> tuple[Ints, Floats]:
    """Some examples, and slopes in which each small one stands for several (Duffield et al.)."""
    if len(kept) < 2 * LEAST_SAMPLE:
        return kept, slopes.copy()
    g, h = np.abs(slopes[:, 0]), slopes[:, 1]
    size = g / (g.mean() + 1e-300) + h / (2 * h.mean() + 1e-300) + 1e-12
    wanted = max(LEAST_SAMPLE, int(2 * size.sum() ** 2 / (size @ size)))
    if wanted > 0.7 * len(kept):
        return kept, slopes.copy()
    priority = size / luck
    bar = np.partition(priority, -wanted)[-wanted]
    return np.flatnonzero(priority >= bar).astype(np.int32), slopes * np.maximum(1, bar / size)[
        :, None
    ]
