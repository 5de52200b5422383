"""Personalised PageRank to a bounded depth, without its matrix.

With A the links and P = A / degree the random walk, the weights are

    W = A + c A P + c^2 A P^2 + ... + c^(depth - 1) A P^(depth - 1),    c = CONTINUES,

less the diagonal. That is PageRank from the entity, scaled so that a neighbour starts at 1.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from graphstack.templates.links import Floats, Indices
from graphstack.templates.walks import Walks
from graphstack.templates.weights import Weights, announce, in_blocks

CONTINUES = 0.85
MAX_STEPS = 2_000_000_000
STEPS_A_SECOND = 20_000_000


class Diffusion(Weights):
    def __init__(self, name: str, span: slice, adjacency: sparse.csr_array, depth: int) -> None:
        super().__init__(name, span)
        self._adjacency, self._depth = adjacency, depth
        self._shares = 1 / np.maximum(np.diff(adjacency.indptr), 1)
        self._walk = (sparse.diags_array(CONTINUES * self._shares) @ adjacency).tocsr()

    def total(self, values: Floats, entities: Indices) -> Floats:
        start = np.zeros((self._adjacency.shape[0], values.shape[1]))
        start[self.span] = values
        spread = start
        for _ in range(self._depth - 1):
            spread = self._walk @ spread
            spread += start
        totals = (self._adjacency @ spread)[self.span] - self._returns[:, None] * values
        return totals[entities]

    def blocks(self, entities: Indices) -> Iterator[sparse.csr_array]:
        for block in in_blocks(entities, self._reach(self._depth).bounds[entities]):
            yield self.voters_among(sum(self._arrivals(block, self._depth)), block)

    def estimate_steps(self) -> float:
        """The cost of the diagonal, which past depth 3 is more than that of the links."""
        return self._reach((self._depth + 1) // 2).estimate_pairs() if self._depth > 3 else 0.0

    def _reach(self, depth: int) -> Walks:
        return Walks(self.name, self.span, [self._adjacency] * depth)

    def _arrivals(self, entities: Indices, depth: int) -> list[sparse.csr_array]:
        """The rows of `entities` in each of the first `depth` terms of W."""
        terms = [self._adjacency[entities + self.span.start]]
        while len(terms) < depth:
            terms.append(terms[-1] @ self._walk)
        return terms

    @cached_property
    def _returns(self) -> Floats:
        """The diagonal: how much of an entity's walk comes back to it."""
        if self._depth > 3:
            return self._returns_by_meeting_halfway()
        returns = np.zeros(len(self._shares))
        if self._depth >= 2:
            returns += CONTINUES * (self._adjacency @ self._shares)
        if self._depth == 3:
            returns += 2 * CONTINUES**2 * _triangles(self._adjacency, self._shares)
        return returns[self.span]

    def _returns_by_meeting_halfway(self) -> Floats:
        announce(self.name, self.estimate_steps(), a_second=STEPS_A_SECOND, limit=MAX_STEPS)
        half, returns = (self._depth + 1) // 2, np.zeros(self.size)
        for block in in_blocks(np.arange(self.size), half * self._reach(half).bounds):
            terms = self._arrivals(block, half)
            for length in range(2, self._depth + 1):
                out, back = terms[length // 2 - 1], terms[(length - 1) // 2]
                returns[block] += CONTINUES * (out.multiply(back) @ self._shares)
        return returns


def _triangles(adjacency: sparse.csr_array, shares: Floats) -> Floats:
    """For each node, the sum over its triangles of the product of the other corners' shares.

    Links are followed only toward higher degree, so no hub is ever crossed.
    """
    order = np.argsort(-shares, kind="stable")
    up, ranked = sparse.triu(adjacency[order][:, order], format="csr"), shares[order]
    up_scaled = (sparse.diags_array(ranked) @ up).tocsr()
    down, sums = up.T.tocsr(), np.zeros(len(shares))
    for block in in_blocks(np.arange(len(shares)), (up + down) @ np.diff(up.indptr)):
        from_lowest = (up[block] @ up_scaled).multiply(up[block])
        from_middle = (down[block] @ up_scaled).multiply(up[block])
        sums[block] += (from_lowest + from_middle) @ ranked
        sums += ranked[block] @ from_lowest
    return sums[np.argsort(order)]
