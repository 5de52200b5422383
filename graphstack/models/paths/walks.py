"""A graph to walk on, a relation's weighted paths, and the scores that they give."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from graphstack.models.paths import kernels
from graphstack.models.paths.links import Floats, Longs

Path = tuple[int, ...]  # steps: 2r follows relation r, and 2r + 1 follows it back

MAX_LENGTH = 6
HUB = 3000  # a node with more links than this by one step
DECIMALS = 9  # scores are rounded, so that sums in another order still tie
NO_RULES = np.empty((0, 7), np.int64)
_NO_ENDS, NO_BLOCK = np.empty(0, np.int64), np.empty((0, 0))


def turned(path: Path) -> Path:
    return tuple(step ^ 1 for step in reversed(path))


def random_state(random: np.random.Generator) -> Longs:
    return random.integers(1 << 62, size=1)


class Walker:
    """Links, indexed from both ends."""

    def __init__(self, triples: Longs, node_count: int, relation_count: int) -> None:
        self.node_count, self.step_count = node_count, 2 * relation_count
        self._local = threading.local()
        heads, relations, tails = triples.T
        keys = np.concatenate([heads, tails]) * self.step_count
        keys += np.concatenate([2 * relations, 2 * relations + 1])
        ends = np.concatenate([tails, heads])
        order = np.argsort(keys * node_count + ends)
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1, append=-2))
        sizes, degrees = np.diff(starts), np.empty(len(keys), np.int32)
        degrees[order] = np.repeat(sizes, sizes)
        nodes, steps = np.divmod(keys[order[starts[:-1]]], self.step_count)
        groups = np.searchsorted(nodes, np.arange(node_count + 1))
        returns = np.roll(degrees, len(triples))[order]
        self.graph = kernels.Adjacency(
            groups, steps.astype(np.int32), starts, ends[order].astype(np.int32), returns
        )
        self.degrees = sparse.csr_array((sizes, steps, groups), (node_count, self.step_count))

    @cached_property
    def is_hub(self) -> NDArray[np.bool_]:
        return (self.degrees > HUB).sum(axis=1) > 0

    @property
    def work(self) -> kernels.Work:
        """This thread's scratch space."""
        if not hasattr(self._local, "work"):
            self._local.work = self._new_work()
        return self._local.work

    def _new_work(self) -> kernels.Work:
        count, depths = self.node_count, MAX_LENGTH + 1
        place, mark, reached, slot = (np.zeros(count, np.int32) for _ in range(4))
        return kernels.Work(
            np.zeros((depths, count), np.int32), np.zeros((depths, count, 2)),
            np.zeros(depths, np.int64), place, np.zeros(self.step_count, bool), mark, reached,
            np.zeros(count), slot,
        )  # fmt: skip

    def ends(self, node: int, step: int) -> NDArray[np.int32]:
        graph = self.graph
        low, high = graph.groups[node : node + 2]
        group = low + np.searchsorted(graph.steps[low:high], step)
        if group == high or graph.steps[group] != step:
            return graph.ends[:0]
        return graph.ends[graph.starts[group] : graph.starts[group + 1]]

    def neighbours(self, node: int) -> NDArray[np.int32]:
        low, high = self.graph.starts[self.graph.groups[node : node + 2]]
        return self.graph.ends[low:high]

    def reach(self, plan: kernels.Plan, query: Sequence[int]) -> tuple[Longs, Floats]:
        """The nodes that a path or rule leads to, and the sum of what those add to each."""
        work = self.work
        count = kernels.spread(self.graph, plan, work, np.array(query), _NO_ENDS, NO_BLOCK)
        return work.reached[:count].astype(np.int64), work.scores[:count].copy()

    def columns(self, plan: kernels.Plan, query: Sequence[int], ends: Longs) -> Floats:
        block = np.zeros((len(ends), len(plan.weights)))
        if len(ends):
            kernels.spread(self.graph, plan, self.work, np.array(query), ends, block)
        return block

    def profiles(
        self, nodes: Longs, queries: Longs | None = None, hiding: NDArray[np.bool_] | None = None
    ) -> sparse.csr_array:
        """For each node and step, the logarithm of one more than its links; then if it has any.

        With a query for each node, its hidden links do not count.
        """
        degrees = self.degrees[nodes]
        if queries is not None and hiding is not None:
            degrees = degrees - self._hidden(nodes, queries, hiding)
        degrees = sparse.csr_array(degrees, dtype=np.float64)
        degrees.eliminate_zeros()
        return sparse.hstack([degrees.log1p(), degrees.sign()], format="csr")

    @cached_property
    def every_profile(self) -> sparse.csr_array:
        return self.profiles(np.arange(self.node_count))

    def priors(self, nodes: Longs, weights: Floats) -> Floats:
        if 4 * len(nodes) > self.node_count:
            return np.asarray(self.every_profile @ weights)[nodes]
        return np.asarray(self.every_profile[nodes] @ weights)

    def are_linked(self, starts: Longs, step: int, ends: Longs) -> NDArray[np.bool_]:
        found = np.zeros(len(starts), bool)
        kernels.linked(
            self.graph, np.ascontiguousarray(starts), step, np.ascontiguousarray(ends), found
        )
        return found

    def _hidden(self, nodes: Longs, queries: Longs, hiding: NDArray[np.bool_]) -> sparse.csr_array:
        at = np.flatnonzero((nodes[:, None] == queries[:, :2]).any(axis=1) & (queries[:, 1] >= 0))
        (starts, others, levels), cells = queries[at].T, [np.empty((2, 0), np.int64)]
        for step in np.flatnonzero(hiding.any(axis=0)).tolist():
            is_gone = hiding[levels, step] & self.are_linked(starts, step, others)
            for end, own in ((starts, step), (others, step ^ 1)):
                rows = at[is_gone & (nodes[at] == end)]
                cells.append(np.stack([rows, np.full(len(rows), own)]))
        rows, steps = np.concatenate(cells, axis=1)
        shape = len(nodes), self.step_count
        return sparse.csr_array((np.ones(len(rows)), (rows, steps)), shape).sign()


@dataclass(eq=False)
class Scorer:
    """One relation's log-odds: `base`, plus the weighted columns of a pair and of each end.

    The columns of a pair are its `paths`, each from head to tail, then the confidence of its best
    rule that names the tail, and of that which names the head. `support` has for each column how
    many training links had it, and their sum.

    `rules` has rows of: the end that is a variable (0 for the head), step, constant, the named end,
    support, body, and whether the rule would have been chosen with one link less. `hiding` has the
    steps from head to tail that go with a hidden link: always, and in part of the training.
    """

    relation: int
    paths: list[Path]
    rules: Longs
    hiding: NDArray[np.bool_]
    weights: Floats
    of_ends: Floats  # the weights of the head's profile, and of the tail's
    base: float = 0.0
    support: Floats = field(default_factory=lambda: np.empty(0))

    def plan(self, side: int) -> kernels.Plan:
        """For queries that start at the head, which is side 0, or at the tail."""
        return self._plans[side]

    def of_pairs(self, walker: Walker, queries: Longs, side: int, ends: Longs) -> Floats:
        """The score of each query's start with an end. Equal queries should stand together."""
        plan, scores = self.plan(side), np.empty(len(ends))
        queries, ends = np.ascontiguousarray(queries), np.ascontiguousarray(ends)
        kernels.score_pairs(walker.graph, plan, walker.work, queries, ends, scores, NO_BLOCK)
        hides = queries[:, 1] >= 0
        for nodes, weights in ((queries[:, 0], self.of_ends[side]), (ends, self.of_ends[1 - side])):
            scores[~hides] += walker.priors(nodes[~hides], weights)
            scores[hides] += walker.profiles(nodes[hides], queries[hides], plan.hiding) @ weights
        return (self.base + scores).round(DECIMALS)

    @cached_property
    def _plans(self) -> list[kernels.Plan]:
        plans, rules = [], self.rules[np.argsort(self.rules[:, 0], kind="stable")]
        for side in (0, 1):
            tree = prefix_tree([turned(each) for each in self.paths] if side else self.paths)
            own = np.column_stack(
                [len(self.paths) + rules[:, 0], rules[:, 0] == side, rules[:, 1:]]
            )
            hiding = self.hiding[:, np.arange(self.hiding.shape[1]) ^ side]
            plans.append(kernels.Plan(tree, own, np.ascontiguousarray(hiding), self.weights))
        return plans


def prefix_tree(paths: Sequence[Path]) -> Longs:
    """As `Plan.tree`. Its rows are the paths' prefixes in sorted order, the empty one first."""
    columns = {path: column for column, path in enumerate(paths)}
    prefixes = sorted({(), *(path[:end] for path in paths for end in range(1, len(path) + 1))})
    rows = [[len(each), each[-1] if each else 0, columns.get(each, -1), 0] for each in prefixes]
    unfinished: list[list[int]] = []
    for number, row in enumerate([*rows, [0]]):
        while unfinished and unfinished[-1][0] >= row[0]:
            unfinished.pop()[3] = number
        unfinished.append(row)
    return np.array(rows, np.int64)
