"""The entities of a dataset as numbered nodes, and its relations as sparse matrices."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from graphstack.data import Dataset
from graphstack.templates.fitness import linked_places

Indices = NDArray[np.integer]
Floats = NDArray[np.float64]


class Links:
    """Nodes are the entities of every world, type after type, in the order of `data.entities`.

    A link joins two different entities of one fact, from the earlier argument to the later.
    Several facts about the same two entities make one link.
    """

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self._matrices: dict[tuple[bool, tuple[str, ...]], sparse.csr_array] = {}
        self.spans: dict[str, slice] = {}
        self.size = 0
        for name, rows in data.entities.items():
            self.spans[name] = slice(self.size, self.size + len(rows))
            self.size += len(rows)

    def places(self, type_name: str, worlds: Indices, codes: Indices) -> Indices:
        """Where entities stand among those of their type."""
        members, width = self._data.entities[type_name], np.int64(2**31)
        return np.searchsorted(members[:, 0] * width + members[:, 1], worlds * width + codes)

    def nodes(self, type_name: str, worlds: Indices, codes: Indices) -> Indices:
        return self.spans[type_name].start + self.places(type_name, worlds, codes)

    def directed(self, keys: tuple[str, ...]) -> sparse.csr_array:
        """A matrix of ones, for the links that these predicates make."""
        if (True, keys) not in self._matrices:
            ends: list[Indices] = [np.empty((2, 0), np.int64)]
            for key in keys:
                ends += [self._ends(key, places) for places in linked_places(self._data, key)]
            starts, stops = np.concatenate(ends, axis=1).astype(np.int32)
            apart = starts != stops
            entries = (np.ones(apart.sum()), (starts[apart], stops[apart]))
            self._matrices[True, keys] = ones(sparse.csr_array(entries, (self.size, self.size)))
        return self._matrices[True, keys]

    def undirected(self, keys: tuple[str, ...]) -> sparse.csr_array:
        if (False, keys) not in self._matrices:
            self._matrices[False, keys] = ones(self.directed(keys) + self.directed(keys).T)
        return self._matrices[False, keys]

    def _ends(self, key: str, places: tuple[int, int]) -> Indices:
        table = self._data.tables[key]
        rows, types = table.rows, table.predicate.types
        return np.array([self.nodes(types[i], rows[:, 0], rows[:, i + 1]) for i in places])


def links_of(data: Dataset) -> Links:
    if "links" not in data._cache:
        data._cache["links"] = Links(data)
    return data._cache["links"]


def ones(matrix: sparse.csr_array) -> sparse.csr_array:
    """Set every stored entry of a fresh matrix to 1."""
    matrix.data[:] = 1
    return matrix


def selection(nodes: Indices, size: int) -> sparse.csr_array:
    """A row for each of `nodes`, with a 1 in that node's column."""
    starts = np.arange(len(nodes) + 1, dtype=np.int32)
    entries = (np.ones(len(nodes)), nodes.astype(np.int32), starts)
    return sparse.csr_array(entries, (len(nodes), size))
