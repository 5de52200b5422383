"""The hlfl template for m = 1: every reachable entity votes, with weight 1 / distance.

Sixty-four breadth-first searches advance together, one in each bit of a word. Their weights
are used at once and forgotten, so memory is linear in the graph although time is quadratic.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from graphstack.engine.compiled import kernel
from graphstack.templates.links import Floats, Indices
from graphstack.templates.weights import Weights, announce

MAX_PAIRS = 10_000_000_000
PAIRS_A_SECOND = 100_000_000
WORD = 64


def reachable_pairs(adjacency: sparse.csr_array, span: slice) -> float:
    """How many nodes the searches from all the entities of `span` reach, added up."""
    components = connected_components(adjacency, directed=False)[1]
    return float(np.bincount(components)[components[span]].sum())


class InverseDistances(Weights):
    def __init__(self, name: str, span: slice, adjacency: sparse.csr_array) -> None:
        super().__init__(name, span)
        self._adjacency = adjacency
        announce(name, reachable_pairs(adjacency, span), a_second=PAIRS_A_SECOND, limit=MAX_PAIRS)

    def total(self, values: Floats, entities: Indices) -> Floats:
        totals = [weights.T @ values[voters] for voters, weights in self._search(entities)]
        return np.concatenate([values[:0], *totals])

    def blocks(self, entities: Indices) -> Iterator[sparse.csr_array]:
        for voters, weights in self._search(entities):
            slots, rows = np.nonzero(weights)
            entries = (weights[slots, rows], (rows.astype(np.int32), voters[slots]))
            yield sparse.csr_array(entries, (weights.shape[1], self.size))

    @cached_property
    def _graph(self) -> tuple[Indices, Indices]:
        return self._adjacency.indptr.astype(np.int64), self._adjacency.indices.astype(np.int32)

    def _search(self, entities: Indices) -> Iterator[tuple[Indices, Floats]]:
        """For each 64 entities: who votes for any of them, and weights[voter, entity]."""
        nodes = self._adjacency.shape[0]
        bits, queues = np.zeros((3, nodes), np.uint64), np.empty((3, nodes), np.int32)
        slots, voters = np.empty(self.size, np.int32), np.empty(self.size, np.int32)
        weights = np.empty((self.size, WORD))
        for start in range(0, len(entities), WORD):
            sources = entities[start : start + WORD].astype(np.int64) + self.span.start
            found = _search_word(
                self._graph, sources, self.span.start, bits, queues, slots, voters, weights
            )
            yield voters[:found], weights[:found, : len(sources)]


@kernel
def _search_word(
    graph: Any,
    sources: Any,
    first: int,
    bits: Any,
    queues: Any,
    slots: Any,
    voters: Any,
    weights: Any,
) -> int:
    """Fill `voters` and `weights`, and return how many voters there are. Leaves `bits` zero."""
    starts, neighbours = graph
    seen, leaving, arriving = bits[0], bits[1], bits[2]
    touched, frontier, arrivals = queues[0], queues[1], queues[2]
    n_touched = n_arrivals = n_voters = distance = 0
    for bit, node in enumerate(sources):
        if not arriving[node]:
            arrivals[n_arrivals] = node
            n_arrivals += 1
        arriving[node] |= np.uint64(1) << np.uint64(bit)
    while n_arrivals:
        frontier, arrivals, n_frontier, n_arrivals = arrivals, frontier, n_arrivals, 0
        weight = 1 / distance if distance else 0.0
        for node in frontier[:n_frontier]:
            new, voter = arriving[node], node - first
            votes = 0 <= voter < len(slots)
            if not seen[node]:
                touched[n_touched] = node
                n_touched += 1
                if votes:
                    slots[voter], voters[n_voters] = n_voters, voter
                    weights[n_voters] = 0.0
                    n_voters += 1
            seen[node] |= new
            leaving[node], arriving[node] = new, 0
            while votes and new:
                weights[slots[voter], trailing_zeros(new)] = weight  # type: ignore[call-arg]
                new &= new - np.uint64(1)
        for node in frontier[:n_frontier]:
            for link in range(starts[node], starts[node + 1]):
                beyond = neighbours[link]
                new = leaving[node] & ~seen[beyond]
                if new and not arriving[beyond]:
                    arrivals[n_arrivals] = beyond
                    n_arrivals += 1
                arriving[beyond] |= new
        distance += 1
    for node in touched[:n_touched]:
        seen[node] = leaving[node] = 0
    return n_voters
