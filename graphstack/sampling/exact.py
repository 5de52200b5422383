"""Exact inference: by variable elimination, by counting true atoms, or by listing few worlds."""

import heapq
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from graphstack.sampling.factors import Contradiction, Flags, Floats, Ints, Longs, Network

MAX_TABLE = 2**20  # cells, for one variable and its neighbours
MAX_CELLS = 2**25  # in the tables of all components
MAX_NEIGHBOURS = 20
MAX_ALIKE = 2000
MAX_WORLDS, MAX_LISTED_VARIABLES, MAX_FAILED_LISTS = 2**17, 200, 5

Scope = tuple[int, ...]


def elimination_order(network: Network, components: Ints) -> tuple[Flags, dict[int, set[int]]]:
    """The variables of the components that can be solved exactly, smallest components first.

    The dictionary has them in order, each with the neighbours that it has when its turn comes.
    """
    count, variables = components.max(initial=-1) + 1, network.owners[network.conditions >> 1]
    shape = len(network.widths), len(components)
    touches = sparse.csr_array((np.ones(len(variables), bool), (network.factors, variables)), shape)
    hopeless = np.zeros(count, bool)
    hopeless[components[network.leaders[np.diff(touches.indptr) > MAX_NEIGHBOURS]]] = True
    touches = touches[~hopeless[components[network.leaders]]]
    links = sparse.csr_array(touches.T @ touches)
    members = np.bincount(components, minlength=count)
    hopeless |= (
        np.bincount(components, np.diff(links.indptr) - 1, count) > 2 * MAX_NEIGHBOURS * members
    )
    by_component = np.split(np.argsort(components, kind="stable"), members.cumsum()[:-1])
    sizes, order, cells = network.sizes.tolist(), dict[int, set[int]](), 0
    for number in np.argsort(members, kind="stable").tolist():
        if not hopeless[number] and members[number] > 1:
            neighbours = {
                v: set(links.indices[links.indptr[v] : links.indptr[v + 1]].tolist()) - {v}
                for v in by_component[number].tolist()
            }
            found, used = _fewest_neighbours_first(
                neighbours, sizes, max(MAX_CELLS - cells, 64 * len(neighbours))
            )
            order |= found
            cells += used
    solved = np.zeros(len(components), bool)
    solved[list(order)] = True
    return solved, order


def _fewest_neighbours_first(
    neighbours: dict[int, set[int]], sizes: list[int], budget: int
) -> tuple[dict[int, set[int]], int]:
    heap, order, cells = [(len(near), v) for v, near in neighbours.items()], {}, 0
    heapq.heapify(heap)
    while heap:
        degree, variable = heapq.heappop(heap)
        near = neighbours[variable]
        if variable in order or degree != len(near):
            continue
        table = sizes[variable] * math.prod(sizes[each] for each in near)
        cells += table
        if table > MAX_TABLE or cells > budget:
            return {}, 0
        order[variable] = near
        for other in near:
            neighbours[other] |= near
            neighbours[other] -= {other, variable}
            heapq.heappush(heap, (len(neighbours[other]), other))
    return order, cells


class _Bucket(NamedTuple):
    """A table over `scope`, whose first variable it eliminates and whose second is its parent."""

    scope: Scope
    shape: Scope
    factors: list[tuple[int, Any]]  # each with the cells in which it holds


class Elimination:
    """Solves the variables of `order`, for any scores."""

    def __init__(self, network: Network, order: dict[int, set[int]], factors: Longs) -> None:
        rank, sizes = {v: place for place, v in enumerate(order)}, network.sizes.tolist()
        self._firsts, self._buckets = network.firsts.tolist(), dict[int, _Bucket]()
        for variable, near in order.items():
            scope = variable, *sorted(near, key=rank.__getitem__)
            self._buckets[variable] = _Bucket(scope, tuple(sizes[v] for v in scope), [])
        for factor in factors.tolist():
            own = network.conditions[network.starts[factor] : network.starts[factor + 1]]
            pairs = list(zip(network.owners[own >> 1].tolist(), own.tolist(), strict=True))
            bucket = self._buckets[min((v for v, _ in pairs), key=rank.__getitem__)]
            bucket.factors.append((factor, self._cells(bucket, pairs)))

    def marginals(self, field: Floats, scores: Floats, slots: Floats, factors: Floats) -> float:
        """Fill in the probabilities of its `slots` and `factors`. Returns the log of the total."""
        tables, total = self._upward(field, scores, np.logaddexp.reduce)
        for variable, (scope, _, own) in reversed(self._buckets.items()):
            table = np.exp(tables[variable])
            if len(scope) > 1:
                above = self._buckets[scope[1]].scope
                table *= tables[scope[1]].sum(
                    tuple(i for i, v in enumerate(above) if v not in scope)
                )
            tables[variable], first = table, self._firsts[variable]
            slots[first : first + len(table)] = table.reshape(len(table), -1).sum(axis=1)
            for factor, cells in own:
                factors[factor] = table[cells].sum()
        return total

    def likeliest(self, field: Floats, scores: Floats, state: Longs) -> None:
        tables, values = self._upward(field, scores, np.maximum.reduce)[0], dict[int, int]()
        for variable, bucket in reversed(self._buckets.items()):
            given: Any = slice(None), *(values[each] for each in bucket.scope[1:])
            values[variable] = int(tables[variable][given].argmax())
            state[variable] = self._firsts[variable] + values[variable]

    def _upward(
        self, field: Floats, scores: Floats, reduce: Callable[[Floats], Floats]
    ) -> tuple[dict[int, Floats], float]:
        """Each variable's log-probability given the rest of its scope."""
        tables = {variable: np.zeros(each.shape) for variable, each in self._buckets.items()}
        total = 0.0
        for variable, (scope, shape, factors) in self._buckets.items():
            table, first = tables[variable], self._firsts[variable]
            table += field[first : first + shape[0]].reshape(-1, *[1] * (len(shape) - 1))
            for factor, cells in factors:
                table[cells] += scores[factor]
            message = reduce(table)
            table -= np.maximum(message, -np.finfo(float).max)
            if len(scope) == 1:
                total += float(message)
            else:
                above = self._buckets[scope[1]]
                spread = [n if v in scope else 1 for v, n in zip(*above[:2], strict=True)]
                tables[scope[1]] += message.reshape(spread)
        if total == -math.inf:
            raise Contradiction
        return tables, total

    def _cells(self, bucket: _Bucket, conditions: list[tuple[int, int]]) -> Any:
        if not any(code & 1 for _, code in conditions):
            wanted = {v: (code >> 1) - self._firsts[v] for v, code in conditions}
            return tuple(wanted.get(v, slice(None)) for v in bucket.scope)
        fits = {v: np.ones(size, bool) for v, size in zip(*bucket[:2], strict=True)}
        for v, code in conditions:
            fits[v] &= (np.arange(len(fits[v])) == (code >> 1) - self._firsts[v]) != code & 1
        return np.ix_(*fits.values())


def solve_alike(
    network: Network, components: Ints, field: Floats, scores: Floats, slots: Floats
) -> Flags:
    """Fill in `slots` for components in which every two true atoms add the same score.

    That is what "at most one" and its soft forms ground to. Returns their variables.
    """
    count, of = components.max(initial=-1) + 1, components[network.leaders]
    is_true = np.zeros(2 * len(field), bool)
    is_true[2 * (network.firsts[:-1][network.sizes == 2] + 1)] = True
    plain = (network.widths == 2) & (
        np.bincount(network.factors, is_true[network.conditions], len(of)) == 2
    )
    shared, members = np.zeros(count), np.bincount(components, minlength=count)
    shared[of] = scores
    alike = np.bincount(of, ~plain | (scores != shared[of]), count) == 0
    alike &= (np.bincount(of, minlength=count) == members * (members - 1) // 2) & (
        members <= MAX_ALIKE
    )
    for number in np.flatnonzero(alike & (members > 0)):
        false = network.firsts[:-1][components == number]
        pairs = network.conditions[network.starts[:-1][of == number, None] + np.arange(2)]
        if len(np.unique(pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1])) < len(pairs):
            alike[number] = False
            continue
        slots[false + 1] = _by_counts(field[false], field[false + 1], shared[number])
        slots[false] = 1 - slots[false + 1]
    return alike[components]


def _by_counts(false: Floats, true: Floats, score: float) -> Floats:
    """Forward and backward over the atoms, by how many are true so far."""
    size = len(true)
    ahead, behind = np.full((2, size + 1, size + 1), -np.inf)
    ahead[0, 0], behind[size, :2] = 0, 0
    behind[size, 2:] = score * np.arange(2, size + 1) * np.arange(1, size) / 2
    for i, j in zip(range(size), reversed(range(size)), strict=True):
        ahead[i + 1], behind[j] = ahead[i] + false[i], behind[j + 1] + false[j]
        ahead[i + 1, 1:] = np.logaddexp(ahead[i + 1, 1:], ahead[i, :-1] + true[i])
        behind[j, :-1] = np.logaddexp(behind[j, :-1], behind[j + 1, 1:] + true[j])
    if behind[0, 0] == -np.inf:
        raise Contradiction
    return np.exp(ahead[:-1, :-1] + behind[1:, 1:] + true[:, None] - behind[0, 0]).sum(axis=1)


def solve_by_listing(
    network: Network, components: Ints, field: Floats, scores: Floats, slots: Floats
) -> Flags:
    """Fill in `slots` for components that hard factors leave few worlds; give their variables."""
    solved, members, failures = np.zeros(len(components), bool), np.bincount(components), 0
    for number in np.unique(components[network.leaders[scores == -np.inf]]).tolist():
        if members[number] <= MAX_LISTED_VARIABLES and failures < MAX_FAILED_LISTS:
            own = components == number
            part, factors = network.part(own)
            found = _listed(part, field[own[network.owners]], scores[factors])
            if found is None:
                failures += 1
            else:
                slots[own[network.owners]], solved[own] = found, True
    return solved


def _listed(network: Network, field: Floats, scores: Floats) -> Floats | None:
    """One variable after another, keeping the partial worlds that no hard factor rules out."""
    variables, is_hard = network.owners[network.conditions >> 1], scores == -np.inf
    waiting, done = network.widths.copy(), np.zeros(len(network.sizes), bool)
    taken, logs = np.zeros((len(field), 1), bool), np.zeros(1)  # [slot, world]
    while not done.all():
        # Next comes the variable that brings hard factors nearest to being decided.
        urgency = (is_hard * 1000.0**-waiting)[network.factors]
        variable = np.where(done, -1, np.bincount(variables, urgency)).argmax()
        size, done[variable] = int(network.sizes[variable]), True
        touched = network.factors[variables == variable]
        np.subtract.at(waiting, touched, 1)
        if len(logs) * size > MAX_WORLDS:
            return None
        own = network.firsts[variable] + np.tile(np.arange(size), len(logs))
        taken, logs = np.repeat(taken, size, axis=1), np.repeat(logs, size) + field[own]
        taken[own, np.arange(len(own))] = True
        for factor in np.unique(touched[waiting[touched] == 0]):
            codes = network.conditions[network.starts[factor] : network.starts[factor + 1]]
            logs[(taken[codes >> 1] != (codes & 1)[:, None]).all(axis=0)] += scores[factor]
        taken, logs = taken[:, logs > -np.inf], logs[logs > -np.inf]
    if not len(logs):
        raise Contradiction
    chances = np.exp(logs - logs.max())
    return np.array([chances[each].sum() for each in taken]) / chances.sum()
