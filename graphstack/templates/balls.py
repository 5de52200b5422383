"""The depth template where hubs give too many voters to list.

Everything within d - 1 steps of an entity's best-linked neighbour is within d steps of the
entity. That ball is summed once for all who share the neighbour, and each entity's own search
goes only where it arrives sooner than it would through that neighbour.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from graphstack.engine.compiled import kernel
from graphstack.templates.links import Floats, Indices
from graphstack.templates.walks import SAMPLE, Walks
from graphstack.templates.weights import Weights, announce

MAX_STEPS = 20_000_000_000
STEPS_A_SECOND = 50_000_000
FAR = 127


class Balls(Weights):
    """Weight 1 within `depth` steps, which is at least 2."""

    def __init__(self, walks: Walks, adjacency: sparse.csr_array, depth: int) -> None:
        super().__init__(walks.name, walks.span)
        self._walks, self._adjacency, self._depth = walks, adjacency, depth
        self._hubs = _best_linked_neighbours(adjacency)[self.span]
        announce(self.name, self._estimate_steps(), a_second=STEPS_A_SECOND, limit=MAX_STEPS)

    def blocks(self, entities: Indices) -> Iterator[sparse.csr_array]:
        return self._walks.blocks(entities)

    def total(self, values: Floats, entities: Indices) -> Floats:
        return self._sum(values, entities)[0]

    def _estimate_steps(self) -> float:
        linked = np.flatnonzero(self._hubs >= 0)
        sample = linked[:: len(linked) // SAMPLE + 1]
        one_for_each_hub = linked[np.unique(self._hubs[linked], return_index=True)[1]]
        hub_sample = one_for_each_hub[:: len(one_for_each_hub) // SAMPLE + 1]
        nothing = np.zeros((self.size, 0))
        own = self._sum(nothing, sample)[1][1] * len(linked) / max(len(sample), 1)
        shared = self._sum(nothing, hub_sample)[1][0]
        return float(own + shared * len(one_for_each_hub) / max(len(hub_sample), 1))

    def _sum(self, values: Floats, entities: Indices) -> tuple[Floats, Indices]:
        """The totals, and the links that the hubs' and the entities' searches looked at."""
        nodes, hubs = self._adjacency.shape[0], self._hubs[entities]
        order = np.argsort(hubs, kind="stable")[np.count_nonzero(hubs < 0) :]
        totals, steps = np.zeros((len(entities), values.shape[1])), np.zeros(2, np.int64)
        _sum_balls(
            (self._adjacency.indptr.astype(np.int64), self._adjacency.indices.astype(np.int32)),
            (order, entities.astype(np.int64), hubs),
            self._depth,
            self.span.start,
            np.ascontiguousarray(values),
            (np.full((2, nodes), FAR, np.int8), np.empty((2, nodes), np.int32)),
            np.zeros(values.shape[1]),
            totals,
            steps,
        )
        return totals, steps


def _best_linked_neighbours(adjacency: sparse.csr_array) -> Indices:
    """For each node its neighbour of highest degree, or -1."""
    nodes, degrees = adjacency.shape[0], np.diff(adjacency.indptr).astype(np.int64)
    ranks = degrees[adjacency.indices] * nodes + adjacency.indices
    best = np.full(nodes, -1, np.int64)
    best[degrees > 0] = np.maximum.reduceat(ranks, adjacency.indptr[:-1][degrees > 0]) % nodes
    return best


@kernel
def _search(
    graph: Any, start: int, distance: int, depth: int, other: Any, distances: Any, queue: Any
) -> tuple[int, int]:
    """Queue the nodes within `depth` that this search reaches sooner than `other` did."""
    starts, neighbours = graph
    distances[start], queue[0] = distance, start
    done, found, steps = 0, 1, 0
    while done < found and distances[queue[done]] < depth:
        node = queue[done]
        done += 1
        steps += starts[node + 1] - starts[node]
        for link in range(starts[node], starts[node + 1]):
            beyond = neighbours[link]
            if distances[beyond] == FAR and distances[node] + 1 < other[beyond]:
                distances[beyond], queue[found] = distances[node] + 1, beyond
                found += 1
    return found, steps


@kernel
def _add(total: Any, values: Any, voter: int) -> None:
    if 0 <= voter < len(values):
        for column in range(len(total)):
            total[column] += values[voter, column]


@kernel
def _sum_balls(
    graph: Any,
    asked: Any,
    depth: int,
    first: int,
    values: Any,
    scratch: Any,
    ball: Any,
    totals: Any,
    steps: Any,
) -> None:
    order, entities, hubs = asked
    through_hub, direct = scratch[0][0], scratch[0][1]
    hub_queue, queue = scratch[1][0], scratch[1][1]
    hub, in_ball = -1, 0
    for row in order:
        if hubs[row] != hub:
            hub = hubs[row]
            for node in hub_queue[:in_ball]:
                through_hub[node] = FAR
            in_ball, looked = _search(
                graph, hub, np.int64(1), depth, direct, through_hub, hub_queue
            )
            steps[0] += looked
            ball[:] = 0
            for node in hub_queue[:in_ball]:
                _add(ball, values, node - first)
        entity = entities[row]
        for column in range(len(ball)):
            totals[row, column] = ball[column] - values[entity, column]
        found, looked = _search(
            graph, first + entity, np.int64(0), depth, through_hub, direct, queue
        )
        steps[1] += looked
        for node in queue[:found]:
            direct[node] = FAR
            if through_hub[node] == FAR:
                _add(totals[row], values, node - first)
