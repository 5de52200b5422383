"""What every template comes to in memory: a square matrix of weights, stored or not."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse

from graphstack.errors import InputError
from graphstack.templates.links import Floats, Indices

MAX_STORED_PAIRS = 30_000_000
BLOCK_PAIRS = 2_000_000
CHEAPER = "Use adjacent or diffusion:3, or limit it to some relations with @name."


class Weights(ABC):
    """The weight of each voter (a column) for each entity (a row), among entities of one type.

    The diagonal is zero: an entity never votes for itself.
    """

    def __init__(self, name: str, span: slice) -> None:
        self.name = name
        self.span = span
        self.size: int = span.stop - span.start

    @abstractmethod
    def blocks(self, entities: Indices) -> Iterator[sparse.csr_array]:
        """The rows of `entities`, in order, a bounded number of entries at a time."""

    def total(self, values: Floats, entities: Indices) -> Floats:
        """For each of `entities`, the weighted sum of its voters' rows of `values`."""
        return np.concatenate([values[:0], *(block @ values for block in self.blocks(entities))])

    def rows(self, entities: Indices) -> sparse.csr_array:
        return gather(self.name, self.blocks(entities), self.size)

    def voters_among(self, reached: sparse.csr_array, entities: Indices) -> sparse.csr_array:
        """Rows over all nodes, cut down to this type and without each row's own entity."""
        block = reached[:, self.span]
        block.data[block.indices == np.repeat(entities, np.diff(block.indptr))] = 0
        block.eliminate_zeros()
        block.sort_indices()
        return block


class Stored(Weights):
    def __init__(self, name: str, matrix: sparse.csr_array) -> None:
        super().__init__(name, slice(0, matrix.shape[1]))
        self.matrix = matrix

    def blocks(self, entities: Indices) -> Iterator[sparse.csr_array]:
        yield self.matrix[entities]

    def total(self, values: Floats, entities: Indices) -> Floats:
        if 2 * len(entities) < self.size:
            return super().total(values, entities)
        return (self.matrix @ values)[entities]  # quicker than copying most of the matrix


def gather(name: str, blocks: Iterable[sparse.csr_array], width: int) -> sparse.csr_array:
    """One matrix from its blocks, unless it grows too large to keep."""
    kept, pairs = [sparse.csr_array((0, width))], 0
    for block in blocks:
        kept.append(block)
        pairs += block.nnz
        if pairs > MAX_STORED_PAIRS:
            raise InputError(
                f"Here the template {name} must list its voters, and they come to more than the "
                f"limit of {MAX_STORED_PAIRS:,}. Use one that gives an entity fewer voters."
            )
    return sparse.vstack(kept, format="csr")


def in_blocks(entities: Indices, sizes: Floats) -> list[Indices]:
    """Cut `entities`, whose rows have at most `sizes` entries, into blocks that fit in memory."""
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // BLOCK_PAIRS)) + 1
    return np.split(entities, cuts)


def announce(name: str, steps: float, *, a_second: float, limit: float) -> None:
    """Say what a slow template will cost, or refuse it."""
    cost = f"The template {name} takes about {steps:,.0f} steps on this data"
    if steps > limit:
        raise InputError(f"{cost}; the limit is {limit:,.0f}. {CHEAPER}")
    if steps > 2 * a_second:
        logging.getLogger("graphstack").info(f"{cost}, roughly {steps / a_second:,.0f} s a pass.")
