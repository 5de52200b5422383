"""Growing one tree from the pool's columns, a level at a time."""

from functools import lru_cache
from itertools import pairwise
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
from graphstack.models.boosting.search import branching, kernels
from graphstack.models.boosting.search.branching import DEPTH, FIRST_TEST, SECOND_TEST, YES
from graphstack.models.boosting.search.candidates import LITERAL_COST, Candidate
from graphstack.models.boosting.search.pool import Level, Threads, root_level
from graphstack.models.boosting.search.refining import SIGNIFICANT
from graphstack.models.boosting.search.search import Search

LEAST_SECONDS = 12  # a second test is sought in the best quarter of the columns, or in so many
NODES_AT_ONCE = 64
# The examples are swept in parts that are the same on any number of threads, so that sums are too.
ROWS_AT_ONCE, MOST_PARTS = 1 << 15, 16
RANDOM_CUTS = 1.5  # about how many thresholds of a column a draw tries
# Where a few examples hold most of the gradient, a priority sample stands for them all.
LEAST_SAMPLE = 8192
# Of a pool larger than this, a tree sees those that scored best when last seen, and some others.
MOST_COLUMNS, MOST_CELLS, BEST_COLUMNS, SHARE_OF_OTHERS = 128, 2_000_000, 16, 0.3
BEST_IF_DRIFTING = 2
# Past the likeliest so many columns, it sees only about so many.
LIKELY_COLUMNS, UNLIKELY_COLUMNS = 320, 100
MOST_VOTES, OTHER_VOTES = 48, 12  # else a stack would cost as the square of its classes
_Moves = tuple[Longs, NDArray[np.bool_]]  # as `branching.route` takes them
_NO_SETS = np.zeros((0, 0), bool)


class Shape(NamedTuple):
    """How trees may grow. `max_step` bounds a leaf before the learning rate is applied."""

    max_depth: int
    node_size: int
    min_samples_leaf: int
    l2: float
    max_step: float
    random_cuts: bool = False  # only a few thresholds, drawn at random, are tried
    counted: bool = False  # a leaf counts once for each solution
    count_draws: int | None = None  # for each example, to estimate a cyclic test's solutions
    flat: bool = False  # examples that fail the test get nothing
    column_share: float = 1.0  # below 1, a tree sees only a random share of the weak columns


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
        self._weighed = self._weighed.copy() if shape.counted else self._weighed
        self.root = root_level(self._sample, self._weighed, self._terms)
        self.values, self.shift = np.ones(len(slopes)), 0.0
        self._at = np.zeros(len(slopes), np.int32)
        # Counting can leave a child empty, so that there are more leaves than examples.
        leaves = min(2**shape.max_depth, len(self._sample) * (shape.max_depth * shape.counted + 1))
        self._size, most = 1, 2 * leaves
        self._tree, self._gains = np.zeros((most, branching.NODE_WIDTH), np.int64), np.zeros(most)
        self._moves = np.empty((most, branching.MOVE_WIDTH), np.int64)
        self._slot_of = np.empty(most, np.int32)
        self._sets: dict[tuple[int, int], Longs] = {}  # the bins of a node's first or second test
        self._counted: dict[int, Conjunction] = {}

    def grow(self, output: int, threads: Threads) -> None:
        pool, shape, promise = self._search.pool, self._shape, self._search.last_seen(output)
        columns, seen = self._columns(promise), np.empty(len(promise))
        scores, first, level = np.full(len(columns), -np.inf), 0, self.root
        level = level._replace(slots=level.slots.copy(), nodes=level.nodes.copy())
        while True:
            best = pool.best(level, columns, seen, self._seed + first, threads)
            np.maximum(scores, seen.take(columns), out=scores)
            moves = self._branch(first, level, best, FIRST_TEST)
            if moves and shape.node_size > 1 and (shape.max_depth == 1 or not self._search.drifts):
                passed = self._sweep(level, moves, len(best), threads)._replace(nodes=level.nodes)
                best = pool.best(passed, _best_quarter(columns, scores), seen, self._seed, threads)
                moves = self._branch(first, passed, best, SECOND_TEST)
            if shape.counted:
                self._sweep(level, moves, 0, threads)
                moves = None
                for node in first + np.flatnonzero(self._tree[first : first + len(best), YES]):
                    self._count(int(node))
            first += len(best)
            count = self._next_nodes(first)
            level = self._sweep(level, moves, count, threads)
            if not count:
                promise[columns] = scores
                return

    def finish(self, rate: float, positive: NDArray[np.bool_] | None) -> Tree:
        sums, marked = np.zeros((self._size, 4)), self._at < 0 if positive is None else positive
        branching.leaf_sums(self._at, self._kept, self._slopes, self.values, marked, sums)
        steps = rate * self._step(sums[:, 0], sums[:, 1])
        if self._shape.flat:
            g, h = self._slopes[self._kept].T
            times = (self.values * (self._at == 1))[self._kept]
            weight = self._step(*_beside_base(g, h, times))
            self.shift = rate * (self._step(g.sum(), h.sum()) - weight * (h @ times) / h.sum())
            steps = rate * weight * (np.arange(self._size) == 1)
        self.values *= steps.take(self._at)
        values, counts = steps.tolist(), sums[:, 2:].astype(np.int64).tolist()
        arity, nodes, gains = self._search.arity, self._tree[: self._size].tolist(), self._gains

        def tree(branch: Any, node: int, taken: int) -> Tree:
            """`taken` variables are in use by the tests passed above."""
            if not (yes := nodes[node][YES]):
                size, positives = counts[node]
                return Leaf(values[node], size, None if positive is None else positives)
            test, after = _apart(self._test(node, nodes[node]), arity, taken)
            passed, failed = branch(branch, yes, after), branch(branch, yes + 1, taken)
            return Split(test, passed, failed, float(gains[node]))

        return tree(tree, 0, 0)  # if it named itself, that cycle would keep the search in memory

    def _columns(self, promise: Floats) -> Longs:
        if (share := self._shape.column_share) < 1:
            lots = np.random.default_rng(self._seed).permutation(len(promise))
            drawn = lots < max(share * len(promise), BEST_COLUMNS)
            return np.flatnonzero(drawn | (promise > SIGNIFICANT))
        most = MOST_VOTES if self._search.of_votes else MOST_COLUMNS
        small = len(promise) <= most and self._search.pool.cells <= MOST_CELLS
        if (small and not self._search.drifts) or len(promise) <= BEST_COLUMNS:
            return np.arange(len(promise))
        draws = _lots(len(promise)) * np.uint32(2 * self._seed + 1)
        ranked, likely = np.sort(promise), min(LIKELY_COLUMNS, len(promise))
        share = min(SHARE_OF_OTHERS, UNLIKELY_COLUMNS / max(len(promise) - likely, 1))
        if self._search.of_votes:
            likely, share = 1, min(SHARE_OF_OTHERS, OTHER_VOTES / len(promise))
        drawn = (draws < int(SHARE_OF_OTHERS * 2**32)) & (promise >= ranked[-likely])
        drawn |= draws < int(share * 2**32)
        best = BEST_IF_DRIFTING if self._search.drifts else BEST_COLUMNS
        return np.flatnonzero(drawn | (promise > min(ranked[-best], 1e300)))

    def _next_nodes(self, first: int) -> int:
        """Give slots to some nodes from `first` on, of one depth; return how many."""
        depths = self._tree[first : min(self._size, first + NODES_AT_ONCE), DEPTH].tolist()
        count = depths.count(depths[0]) if depths and depths[0] < self._shape.max_depth else 0
        self._slot_of[: self._size] = -1
        self._slot_of[first : first + count] = range(count)
        return count

    def _branch(self, first: int, level: Level, best: Floats, which: int) -> _Moves | None:
        """Adopt the best tests of the nodes from `first` on. None if there are none."""
        pool, sets, price = self._search.pool, _NO_SETS, LITERAL_COST * (which == SECOND_TEST)
        tables = self._tree, self._gains, self._moves, self._slot_of
        found = branching.branch(best, level.nodes, first, self._size, price, *tables)
        self._size += 2 * found * (which == FIRST_TEST)
        moves = self._moves[: self._size]
        for move in moves[moves[:, branching.TESTED] >= 0] if found and pool.has_sets else ():
            if (slot := int(move[branching.SET])) >= 0:
                sets = sets if len(sets) else np.zeros((len(best), pool.widest), bool)
                bins = self._sets[first + slot, which] = pool.chosen_bins(level, slot, best[slot])
                sets[slot, bins] = True
        return (moves, sets) if found else None

    def _sweep(self, old: Level, moves: _Moves | None, count: int, threads: Threads) -> Level:
        """Move the examples, and gather those at the `count` nodes that have slots."""
        pool, at, sample, slots = self._search.pool, self._at, self._sample, old.slots
        active, nodes = np.empty(len(sample), np.int32), np.empty((count, 4))

        def sweep(start: int, end: int, first: int, last: int) -> tuple[Ints, Floats]:
            if moves:
                columns = pool.table, pool.bins.array, pool.rows.array
                branching.route(at, start, end, *moves, *columns)
            own, some = active[first:last], sample[first : last if count else first]
            sums = np.zeros((2 * count + 2, 4))
            return own[
                : kernels.gather(at, self._slot_of, some, old.slopes, slots, own, sums)
            ], sums

        if len(at) <= ROWS_AT_ONCE:
            active, sums = sweep(0, len(at), 0, len(sample))
        else:
            parts = 2 * min(MOST_PARTS // 2, -(-len(at) // (2 * ROWS_AT_ONCE)))
            edges = (np.arange(parts + 1) * len(at) // parts).astype(np.int32)
            spans = pairwise(zip(edges.tolist(), sample.searchsorted(edges).tolist(), strict=True))
            bounds = [(start, end, first, last) for (start, first), (end, last) in spans]
            found = list(threads.map(lambda each: sweep(*each), bounds))
            active = np.concatenate([own for own, _ in found])
            sums = np.sum([each for _, each in found], axis=0)
        kernels.settle(sums, nodes)
        return Level(slots, active, old.slopes, nodes, old.terms)

    def _test(self, node: int, row: list[int]) -> Conjunction:
        if node in self._counted:
            return self._counted[node]
        search = self._search
        goals: Conjunction = ()
        for which in (FIRST_TEST, SECOND_TEST):
            column, low, high = row[which : which + 3]
            if high >= 0:
                test = (
                    search.test(column, low, high)
                    if low
                    else search.category_test(column, self._sets[node, which])
                )
                taken = _apart(goals, search.arity, 0)[1] if goals else 0
                goals += _apart(test, search.arity, taken)[0] if taken else test
        return goals

    def _count(self, node: int) -> None:
        """Count the solutions of the node's test, or of its bare path, if that gains more."""
        row = self._tree[node].tolist()
        test, yes, column = self._test(node, row), row[YES], row[FIRST_TEST]
        members = np.flatnonzero((self._at == yes) | (self._at == yes + 1))
        plain = tuple(goal for goal in test if not isinstance(goal, Aggregate))
        counts = 1.0 * (self._at[members] == yes)
        if plain:  # an example that passes has a solution, even if no draw found one
            counts *= self._search.solutions(plain, self._shape.count_draws)[members].clip(1)
        ways = [(test, counts)]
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
        self._counted[node], self._at[members] = test, yes + (counts == 0)
        counts = counts.clip(1)
        self.values[members] *= counts
        self._weighed[members] *= np.column_stack([counts, counts**2])

    def _step(self, gradient: Any, curvature: Any) -> Any:
        step = gradient / np.maximum(curvature + self._shape.l2, 1e-300)
        return np.clip(step, -self._shape.max_step, self._shape.max_step)


@lru_cache(maxsize=16)
def _lots(size: int) -> NDArray[np.uint32]:
    """Odd numbers. Their products with another are as good as new draws, and far quicker."""
    return np.random.default_rng(0).integers(2**32, size=size, dtype=np.uint32) | np.uint32(1)


def _best_quarter(columns: Longs, scores: Floats) -> Longs:
    wanted = max(LEAST_SECONDS, len(columns) // 4)
    if len(columns) <= wanted:
        return columns
    return columns.compress(scores >= max(np.sort(scores)[-wanted], -1e300))


@lru_cache(maxsize=2**14)
def _apart(test: Conjunction, arity: int, taken: int) -> tuple[Conjunction, int]:
    """The test with its variables numbered after some that are in use, and how many are then."""
    numbers = {v: v + taken for goal in test for v in variables(goal) if v >= arity}
    return tuple(renamed(goal, numbers) for goal in test) if taken else test, taken + len(numbers)


def _beside_base(g: Floats, h: Floats, counts: Floats) -> tuple[float, float]:
    """The slopes of a clause's weight, when the base takes its own Newton step with it."""
    mixed = h @ counts
    return g @ counts - g.sum() * mixed / h.sum(), max(h @ counts**2 - mixed**2 / h.sum(), 0.0)


def _priority_sample(slopes: Floats, kept: Ints, luck: Floats) -> tuple[Ints, Floats]:
    """Some examples, and slopes in which each small one stands for several (Duffield et al.)."""
    if len(kept) < 2 * LEAST_SAMPLE:
        return kept, slopes
    g, h = np.abs(slopes[:, 0]), slopes[:, 1]
    size = g / (g.mean() + 1e-300) + h / (2 * h.mean() + 1e-300) + 1e-12
    wanted = max(LEAST_SAMPLE, int(2 * size.sum() ** 2 / (size @ size)))
    if wanted > 0.7 * len(kept):
        return kept, slopes
    priority = size / luck
    bar = np.partition(priority, -wanted)[-wanted]
    sample, weighed = np.flatnonzero(priority >= bar), np.zeros(slopes.shape)
    weighed[sample] = slopes.take(sample, axis=0) * np.maximum(1, bar / size[sample])[:, None]
    return sample.astype(np.int32), weighed
