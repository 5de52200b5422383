"""Votes among pairs, from a template's weights among entities.

(c, d) votes for (a, b) with weight K(a, c) K(b, d), where K is the template's weight, and 1 for
the entity itself. The sum over c is made once for all pairs that start at a, so pairs of pairs
are never listed.
"""

from typing import Any

import numpy as np
from scipy import sparse

from graphstack.data import Dataset, Rows
from graphstack.engine.compiled import kernel
from graphstack.templates.links import Floats, Indices, selection
from graphstack.templates.polls import argument_places, others, values_at
from graphstack.templates.weights import Weights, announce

MAX_STEPS = 20_000_000_000
STEPS_A_SECOND = 50_000_000


class PairPoll:
    def __init__(self, data: Dataset, voters: Rows, first: Weights, second: Weights) -> None:
        self._data, self._voters, self._first, self._second = data, voters, first, second
        self._firsts, self._seconds = argument_places(data, voters)

    def total(self, values: Floats, receivers: Rows) -> Floats:
        if not len(receivers):
            return values[:0]
        firsts, seconds = argument_places(self._data, receivers)
        near_first, first_rows = _near(self._first, firsts)
        near_second, second_rows = _near(self._second, seconds)
        voters_by_first = selection(self._firsts, self._first.size).T.tocsr()
        steps = np.diff(voters_by_first.indptr)[near_first.indices].sum(dtype=np.float64)
        steps += np.diff(near_second.indptr)[second_rows].sum(dtype=np.float64)
        announce(self._first.name, steps, a_second=STEPS_A_SECOND, limit=MAX_STEPS)
        totals = -values_at(self._data, receivers, self._voters, values)
        _add_votes(
            _arrays(near_first),
            _arrays(near_second),
            (*_arrays(voters_by_first)[:2], self._seconds),
            (*_arrays(selection(first_rows, near_first.shape[0]).T.tocsr())[:2], second_rows),
            values,
            np.zeros((self._second.size, values.shape[1])),
            totals,
        )
        if self._first is self._second:
            mirrors = values_at(self._data, receivers, self._voters, values, mirrored=True)
            weights = near_first[first_rows, seconds] * near_second[second_rows, firsts]
            totals -= weights[:, None] * mirrors
        return totals

    def weights(self, row: Rows) -> Floats:
        first, second = argument_places(self._data, row)
        near_first = _near(self._first, first)[0].toarray()[0, self._firsts]
        near_second = _near(self._second, second)[0].toarray()[0, self._seconds]
        return near_first * near_second * others(self._data, row, self._voters)


def _near(weights: Weights, entities: Indices) -> tuple[sparse.csr_array, Indices]:
    """K's rows for the distinct entities, and the row of each of `entities`."""
    distinct, rows = np.unique(entities, return_inverse=True)
    return weights.rows(distinct) + selection(distinct, weights.size), rows


def _arrays(matrix: sparse.csr_array) -> tuple[Indices, Indices, Floats]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data


@kernel
def _add_votes(
    near_first: Any,
    near_second: Any,
    voters: Any,
    receivers: Any,
    values: Any,
    by_second: Any,
    totals: Any,
) -> None:
    """`voters` and `receivers` are grouped by first argument, and give each one's second."""
    first_starts, first_entities, first_weights = near_first
    second_starts, second_entities, second_weights = near_second
    voter_starts, voter_rows, voter_seconds = voters
    receiver_starts, receiver_rows, receiver_seconds = receivers
    for a in range(len(first_starts) - 1):
        for near in range(first_starts[a], first_starts[a + 1]):
            c = first_entities[near]
            for voter in voter_rows[voter_starts[c] : voter_starts[c + 1]]:
                _add(by_second[voter_seconds[voter]], first_weights[near], values[voter])
        for receiver in receiver_rows[receiver_starts[a] : receiver_starts[a + 1]]:
            b = receiver_seconds[receiver]
            for near in range(second_starts[b], second_starts[b + 1]):
                _add(totals[receiver], second_weights[near], by_second[second_entities[near]])
        for c in first_entities[first_starts[a] : first_starts[a + 1]]:
            for voter in voter_rows[voter_starts[c] : voter_starts[c + 1]]:
                by_second[voter_seconds[voter]] = 0.0


@kernel
def _add(total: Any, weight: float, values: Any) -> None:
    for column in range(len(total)):
        total[column] += weight * values[column]
