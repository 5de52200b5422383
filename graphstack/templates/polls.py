"""Sums over the voters of entities, and of pairs that share an argument."""

import numpy as np
from scipy import sparse

from graphstack.data import Dataset, Rows
from graphstack.data.rows import row_keys
from graphstack.templates.links import Floats, Indices, links_of, ones, selection
from graphstack.templates.weights import Weights


class EntityPoll:
    def __init__(self, data: Dataset, voters: Rows, weights: Weights) -> None:
        self._data, self._weights = data, weights
        self._voters = argument_places(data, voters)[0]

    def total(self, values: Floats, receivers: Rows) -> Floats:
        by_entity = selection(self._voters, self._weights.size).T @ values
        return self._weights.total(by_entity, argument_places(self._data, receivers)[0])

    def weights(self, row: Rows) -> Floats:
        return dense_row(self._weights, argument_places(self._data, row)[0])[self._voters]


class SharingPoll:
    """Pairs with an entity in common: as the same `argument` (1 or 2), or anywhere (0)."""

    def __init__(self, data: Dataset, voters: Rows, argument: int) -> None:
        self._data, self._voters, self._argument = data, voters, argument

    def total(self, values: Floats, receivers: Rows) -> Floats:
        # Summed by entity, the pair and its mirror come in once for each entity that they share.
        asked, voting = self._members(receivers), self._members(self._voters)
        totals = asked @ (voting.T @ values)
        own = values_at(self._data, receivers, self._voters, values)
        if not self._argument:
            own += values_at(self._data, receivers, self._voters, values, mirrored=True)
        return totals - np.diff(asked.indptr)[:, None] * own

    def weights(self, row: Rows) -> Floats:
        shares = self._members(self._voters) @ self._members(row).toarray()[0] > 0
        return shares * others(self._data, row, self._voters)

    def _members(self, pairs: Rows) -> sparse.csr_array:
        """For each pair, a 1 at each node that it may share."""
        links, types = links_of(self._data), self._data.target.types
        first, second = (
            selection(links.nodes(name, pairs[:, 0], pairs[:, place]), links.size)
            for place, name in enumerate(types, start=1)
        )
        return (ones(first + second), first, second)[self._argument]


def argument_places(data: Dataset, rows: Rows) -> list[Indices]:
    """For each argument of some examples, its places among the entities of its type."""
    links, types = links_of(data), enumerate(data.target.types, start=1)
    return [links.places(name, rows[:, 0], rows[:, place]) for place, name in types]


def dense_row(weights: Weights, entity: Indices) -> Floats:
    return weights.rows(entity).toarray()[0]


def values_at(
    data: Dataset, pairs: Rows, voters: Rows, values: Floats, *, mirrored: bool = False
) -> Floats:
    """The values of the voters that are these pairs, or are their distinct mirrors; else zeros."""
    if mirrored and len(set(data.target.types)) > 1:
        return np.zeros((len(pairs), values.shape[1]))
    wanted = pairs[:, [0, 2, 1]] if mirrored else pairs
    distinct, places = np.unique(row_keys(np.concatenate([wanted, voters])), return_inverse=True)
    found = (selection(places[len(pairs) :], len(distinct)).T @ values)[places[: len(pairs)]]
    if mirrored:
        found[pairs[:, 1] == pairs[:, 2]] = 0
    return found


def others(data: Dataset, pair: Rows, voters: Rows) -> Floats:
    """1 for each voter, but 0 for this pair and its mirror."""
    barred = (voters == pair).all(axis=1)
    if len(set(data.target.types)) == 1:
        barred |= (voters == pair[:, [0, 2, 1]]).all(axis=1)
    return 1.0 - barred
