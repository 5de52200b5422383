"""Votes among entities that share values, such as the words of papers, without their matrix.

With H the matrix of who holds which value, the weights are H diag(1 / holders) H^T less the
diagonal: each value gives one vote, shared out among those who hold it. Where the values are
embeddings, an entity also hears those who hold the nearest other ones.
"""

import logging
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from graphstack.data import Dataset, Rows
from graphstack.data.embeddings import as_vectors, is_embedding
from graphstack.data.rows import row_keys
from graphstack.errors import InputError
from graphstack.templates.fitness import value_places
from graphstack.templates.links import Floats, Indices, links_of, ones
from graphstack.templates.weights import Weights, in_blocks

NEAREST = 10
STEPS_A_SECOND = 15e9  # a step compares one place of two embeddings
MOST_SUGGESTED_STEPS, MOST_STEPS = 1e12, 2e13


class SharedValues(Weights):
    def __init__(self, name: str, data: Dataset, key: str) -> None:
        table, (entity, value) = data.tables[key], value_places(data, key)
        links, type_name, rows = links_of(data), table.predicate.types[entity], table.rows
        size = len(data.entities[type_name])
        super().__init__(name, slice(0, size))
        holders = links.places(type_name, rows[:, 0], rows[:, entity + 1])
        keys = row_keys(rows[:, [0, value + 1]])
        distinct, first, values = np.unique(keys, return_index=True, return_inverse=True)
        entries = (np.ones(len(rows)), (holders, values))
        held = ones(sparse.csr_array(entries, (size, len(distinct))))
        counts = held.sum(axis=0)
        self._holders = held.T.tocsr()
        # A value that nobody else holds is left out, so that no voter means a weight of just 0.
        self._shares = (held @ sparse.diags_array((counts > 1) / counts)).tocsr()
        self._own, self._voters = self._shares.sum(axis=1), held @ counts
        if is_embedding(data, key):
            near = held @ _nearest(name, data, key, rows[first])
            self._shares = (self._shares + near @ sparse.diags_array(1 / counts)).tocsr()
            self._voters += near @ counts

    def total(self, values: Floats, entities: Indices) -> Floats:
        totals = self._shares[entities] @ (self._holders @ values)
        return totals - self._own[entities, None] * values[entities]

    def blocks(self, entities: Indices) -> Iterator[sparse.csr_array]:
        for block in in_blocks(entities, np.minimum(self._voters[entities], self.size)):
            yield self.voters_among(self._shares[block] @ self._holders, block)


def search_steps(data: Dataset, key: str) -> float:
    """What it takes to compare each embedding of a predicate with every other."""
    constants = data.domains[data.tables[key].predicate.types[1]].values
    return float(len(constants)) ** 2 * sum(each.count(",") + 1 for each in constants[:1])


def _nearest(name: str, data: Dataset, key: str, rows: Rows) -> sparse.csr_array:
    """Among the distinct embeddings of these facts, each one's nearest in its world, by cosine."""
    from sklearn.neighbors import NearestNeighbors
    from sklearn.preprocessing import normalize

    steps = search_steps(data, key)
    if steps > MOST_STEPS:
        raise InputError(
            f"The template {name} would take {steps:,.0f} steps to compare all embeddings; the "
            f"limit is {MOST_STEPS:,.0f}. Use shorter embeddings, or fewer rows."
        )
    if steps > 5 * STEPS_A_SECOND:
        note = "Comparing the embeddings for %s takes roughly %.0f s."
        logging.getLogger("graphstack").info(note, name, steps / STEPS_A_SECOND)
    constants = data.domains[data.tables[key].predicate.types[1]].values
    blocks = [sparse.csr_array((0, 0))]
    for world in np.unique(rows[:, 0]):
        vectors = normalize(as_vectors(constants[rows[rows[:, 0] == world, 2]]).astype(float))
        search = NearestNeighbors(n_neighbors=min(NEAREST, len(vectors) - 1), algorithm="brute")
        is_alone = len(vectors) == 1
        blocks.append(
            sparse.csr_array((1, 1) if is_alone else search.fit(vectors).kneighbors_graph())
        )
    return sparse.csr_array(sparse.block_diag(blocks))
