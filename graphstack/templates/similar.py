"""Votes among entities that share values, such as the words of papers, without their matrix.

With H the matrix of who holds which value, the weights are H diag(1 / holders) H^T less the
diagonal: each value gives one vote, shared out among those who hold it.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from graphstack.data import Dataset
from graphstack.data.rows import row_keys
from graphstack.templates.fitness import value_places
from graphstack.templates.links import Floats, Indices, links_of, ones
from graphstack.templates.weights import Weights, in_blocks


class SharedValues(Weights):
    def __init__(self, name: str, data: Dataset, key: str) -> None:
        table, (entity, value) = data.tables[key], value_places(data, key)
        links, type_name, rows = links_of(data), table.predicate.types[entity], table.rows
        size = len(data.entities[type_name])
        super().__init__(name, slice(0, size))
        holders = links.places(type_name, rows[:, 0], rows[:, entity + 1])
        distinct, values = np.unique(row_keys(rows[:, [0, value + 1]]), return_inverse=True)
        entries = (np.ones(len(rows)), (holders, values))
        held = ones(sparse.csr_array(entries, (size, len(distinct))))
        counts = held.sum(axis=0)
        self._holders = held.T.tocsr()
        # A value that nobody else holds is left out, so that no voter means a weight of just 0.
        self._shares = (held @ sparse.diags_array((counts > 1) / counts)).tocsr()
        self._own, self._voters = self._shares.sum(axis=1), held @ counts

    def total(self, values: Floats, entities: Indices) -> Floats:
        totals = self._shares[entities] @ (self._holders @ values)
        return totals - self._own[entities, None] * values[entities]

    def blocks(self, entities: Indices) -> Iterator[sparse.csr_array]:
        for block in in_blocks(entities, np.minimum(self._voters[entities], self.size)):
            yield self.voters_among(self._shares[block] @ self._holders, block)
