"""Templates whose voters are the ends of walks: adjacent, depth, chains and metapaths."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from graphstack.templates.links import Floats, Indices, ones, selection
from graphstack.templates.weights import Weights, in_blocks

SAMPLE = 256


class Walks(Weights):
    """Weight 1 for each entity that can be reached by taking each of `steps` in turn."""

    def __init__(self, name: str, span: slice, steps: Sequence[sparse.csr_array]) -> None:
        super().__init__(name, span)
        self._steps = steps

    def blocks(self, entities: Indices) -> Iterator[sparse.csr_array]:
        for block in in_blocks(entities, self.bounds[entities]):
            reached = selection(block + self.span.start, self._steps[0].shape[0])
            for step in self._steps:
                reached = ones(reached @ step)
            yield self.voters_among(reached, block)

    @cached_property
    def bounds(self) -> Floats:
        """For each entity, no fewer than the nodes that it has reached after any one step."""
        nodes = self._steps[0].shape[0]
        bounds = np.zeros(nodes)
        for step in reversed(self._steps):
            bounds = np.minimum(step @ np.maximum(bounds, 1), nodes)
        return bounds[self.span]

    def estimate_pairs(self) -> float:
        """About how many voters all entities have together, without finding them all."""
        total = self.bounds.sum()
        if not total:
            return 0.0
        # Entities are drawn in proportion to their bounds, so that a few large rows are not missed.
        marks = (np.arange(SAMPLE) + 0.5) / SAMPLE * total
        drawn = np.searchsorted(np.cumsum(self.bounds), marks)
        found = np.concatenate([np.diff(block.indptr) for block in self.blocks(drawn)])
        return float(total * np.mean(found / self.bounds[drawn]))
