"""A ground network: variables with a few values each, and factors that are conjunctions.

Each value of each variable has a slot. A condition is `2 * slot` if the variable must have that
value, and `2 * slot + 1` if it must not. A world's log-probability is, but for a constant, the sum
of the scores of the factors whose conditions all hold. A hard factor must not hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from graphstack.data.rows import row_keys

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]

MET = 2**31 - 1  # in a matrix of conditions, one that holds anyway
PROPAGATIONS = 30


class Contradiction(Exception):
    """No world avoids all hard factors."""


@dataclass(frozen=True, eq=False)
class Network:
    """Variable v has the slots from `firsts[v]` on, and factor f the conditions from `starts[f]`.

    A factor's conditions are in the order of their variables. On one variable it has one positive
    condition or only negative ones, and on a variable of two values no negative one.
    """

    firsts: Longs
    starts: Longs
    conditions: Ints

    @cached_property
    def sizes(self) -> Longs:
        return np.diff(self.firsts)

    @cached_property
    def widths(self) -> Longs:
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> Ints:
        """The variable of each slot."""
        return np.repeat(np.arange(len(self.sizes), dtype=np.int32), self.sizes)

    @cached_property
    def factors(self) -> Ints:
        """The factor of each condition."""
        return np.repeat(np.arange(len(self.widths), dtype=np.int32), self.widths)

    @cached_property
    def leaders(self) -> Ints:
        """The first variable of each factor; none may be empty."""
        return self.owners[self.conditions[self.starts[:-1]] >> 1]

    def influence(self, marginals: Floats) -> sparse.csr_array:
        """[slot, factor]: the chance that the factor holds if the slot is taken.

        The other variables are taken to be independent, with these `marginals`. A constant may be
        missing from all the slots of a variable, since only their differences matter.
        """
        slots, negated = self.conditions >> 1, (self.conditions & 1).astype(bool)
        chances, factors, group = marginals[slots], self.factors, cast(Any, slice(None))
        if negated.any():  # the conditions on one variable hold or fail together
            leads = np.diff(self.owners[slots], prepend=-1).astype(bool)
            leads[self.starts[:-1]] = True
            group = leads.cumsum() - 1
            chances, factors = np.bincount(group, chances), factors[leads]
            chances = np.where(negated[leads], 1 - chances, chances)
        never = chances < 1e-12
        logs = np.log(np.where(never, 1, chances))
        others = np.exp(np.bincount(factors, logs)[factors] - logs)
        others = (others * (np.bincount(factors, never)[factors] == never))[group]
        some = others > 0
        entries = np.where(negated, -others, others)[some], (slots[some], self.factors[some])
        return sparse.csr_array(entries, (len(marginals), len(self.widths)))

    def taken(self, state: Longs) -> Floats:
        """The marginals of one world."""
        return np.bincount(state, minlength=self.firsts[-1]).astype(np.float64)

    def unmet(self, state: Longs) -> Ints:
        """How many of each factor's conditions fail, if each variable has the slot in `state`."""
        taken = self.taken(state) > 0
        fails = np.column_stack([~taken, taken]).ravel()[self.conditions]
        return np.bincount(self.factors[fails], minlength=len(self.widths)).astype(np.int32)

    def only(self, factors: Flags, conditions: Flags | None = None) -> "Network":
        """Some of the factors, perhaps with only some of their conditions."""
        if conditions is None and factors.all():
            return self
        kept = factors[self.factors] if conditions is None else factors[self.factors] & conditions
        widths = np.bincount(self.factors[kept], minlength=len(factors))[factors]
        return Network(self.firsts, starts_of(widths), self.conditions[kept])

    def part(self, variables: Flags) -> tuple["Network", Flags]:
        """The network of some whole components, and which factors it has."""
        chosen = variables[self.leaders]
        if variables.all():
            return self, chosen
        own, slots = self.only(chosen), (variables[self.owners].cumsum() - 1).astype(np.int32)
        conditions = 2 * slots[own.conditions >> 1] + (own.conditions & 1)
        return Network(starts_of(self.sizes[variables]), own.starts, conditions), chosen

    def components(self) -> Ints:
        """A number for each variable, shared by those that factors join."""
        ends = self.leaders[self.factors], self.owners[self.conditions >> 1]
        links = sparse.coo_array((np.ones(len(ends[0]), bool), ends), (len(self.sizes),) * 2)
        return connected_components(links, directed=False)[1]

    def totals(self, values: NDArray[np.generic]) -> Floats:
        """For each variable, the sum over its slots."""
        return np.bincount(self.owners, values.astype(np.float64), len(self.sizes)).astype(float)

    def best(self, scores: Floats) -> Longs:
        """Each variable's first slot with the highest score."""
        return np.lexsort((-scores, self.owners))[self.firsts[:-1]]

    def softmax(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each slot's probability if the variables are independent, and each one's log total."""
        if not len(scores):
            return scores, scores
        totals = np.logaddexp.reduceat(scores, self.firsts[:-1])
        return np.exp(scores - totals[self.owners]), totals


def starts_of(sizes: NDArray[np.integer]) -> Longs:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def network_of(firsts: Longs, matrices: Sequence[Ints]) -> tuple[Network, Longs]:
    """A factor for each distinct row of conditions, and each row's factor: -1 if it never holds."""
    empty = Network(firsts, np.zeros(1, np.int64), np.empty(0, np.int32))
    by_width: dict[int, list[tuple[Longs, Ints]]] = {}
    count = 0
    for matrix in matrices:
        rows, possible = _normal(matrix, empty)
        widths = (rows != MET).sum(axis=1)
        for width in np.flatnonzero(np.bincount(widths[possible])).tolist():
            places = np.flatnonzero(possible & (widths == width))
            by_width.setdefault(width, []).append((count + places, rows[places, :width]))
        count += len(matrix)
    factor_of, every, sizes, made = np.full(count, -1), [empty.conditions], [firsts[:0]], 0
    for width, parts in sorted(by_width.items()):
        places, rows = map(np.concatenate, zip(*parts, strict=True))
        _, first, factor = np.unique(row_keys(rows), return_index=True, return_inverse=True)
        factor_of[places] = made + factor
        made += len(first)
        every.append(rows[first].ravel())
        sizes.append(np.full(len(first), width))
    return Network(firsts, starts_of(np.concatenate(sizes)), np.concatenate(every)), factor_of


def _normal(matrix: Ints, network: Network) -> tuple[Ints, Flags]:
    """Each row sorted and without what it says twice, and whether it can hold."""
    slots, owners = np.arange(network.firsts[-1]), network.owners
    plain = np.arange(2 * len(slots) + 1, dtype=np.int32)
    of_two = slots[network.sizes[owners] == 2]
    plain[2 * of_two + 1] = 2 * (2 * network.firsts[owners[of_two]] + 1 - of_two)
    plain[-1] = MET
    rows = np.sort(plain[np.minimum(matrix, len(plain) - 1)], axis=1)
    variables = np.append(owners, np.int32(-1))[np.minimum(rows >> 1, len(owners))]
    possible = np.ones(len(rows), bool)
    repeats = ((variables[:, 1:] == variables[:, :-1]) & (variables[:, 1:] >= 0)).any(axis=1)
    if not repeats.any():
        return rows, possible
    some, own = rows[repeats], variables[repeats]
    order = np.lexsort((some & 1, np.where(own < 0, MET, own)), axis=1)  # positive ones first
    some, own = np.take_along_axis(some, order, 1), np.take_along_axis(own, order, 1)
    follows = np.pad(own[:, 1:] == own[:, :-1], ((0, 0), (1, 0))) & (own >= 0)
    head = np.maximum.accumulate(np.where(follows, 0, np.arange(some.shape[1])), axis=1)
    lead = np.take_along_axis(some, head, 1)
    settled = follows & (lead & 1 == 0)
    possible[repeats] = ~(settled & ((some >> 1 == lead >> 1) == (some & 1 == 1))).any(axis=1)
    again = np.pad(some[:, 1:] == some[:, :-1], ((0, 0), (1, 0)))
    rows[repeats] = np.sort(np.where(settled | again, MET, some), axis=1)
    return rows, possible


class Reduced(NamedTuple):
    """What is left to solve. Of the original factors, those at `kept` still join variables.

    Any other holds `always`, plus its row of `unary` at the slots that are taken.
    """

    network: Network
    allowed: Flags
    kept: Longs
    always: Floats
    unary: sparse.csr_array


def reduced(network: Network, hard: Flags, allowed: Flags) -> Reduced:
    """Drop what the `allowed` slots settle, and forbid what hard factors then rule out."""
    count, kept, allowed = len(hard), np.arange(len(hard)), allowed.copy()
    always, entries = np.zeros(count), []
    for _ in range(PROPAGATIONS):
        choices = network.totals(allowed)
        if (sure := allowed & (choices == 1)[network.owners]).any() or not allowed.all():
            met = np.column_stack([sure, ~allowed]).ravel()[network.conditions]
            failed = np.column_stack([~allowed, sure]).ravel()[network.conditions]
            alive = np.bincount(network.factors[failed], minlength=len(kept)) == 0
            network, kept = network.only(alive, ~met), kept[alive]
        variables = network.owners[network.conditions >> 1]
        joins, filled = np.zeros(len(kept), bool), network.widths > 0
        joins[filled] = (
            variables[network.starts[:-1][filled]] != variables[network.starts[1:][filled] - 1]
        )
        single, own = network.only(~joins), kept[~joins]
        factors, slots, negated = own[single.factors], single.conditions >> 1, single.conditions & 1
        always[own] = 1
        always[factors[negated == 0]] = 0
        entries.append((1.0 - 2 * negated, factors, slots))
        before = allowed.sum()
        allowed[slots[hard[factors] & (negated == 0)]] = False
        # A hard factor of negative conditions demands one of their slots.
        demands = hard[factors] & (negated == 1)
        first = np.unique(factors[demands], return_index=True)[1]
        needed = np.bincount(network.owners[slots[demands][first]], minlength=len(choices))
        allowed &= np.bincount(slots[demands], minlength=len(allowed)) == needed[network.owners]
        if hard[kept[~filled]].any() or not network.totals(allowed).all():
            raise Contradiction
        network, kept = network.only(joins), kept[joins]
        if allowed.sum() == before:
            break
    signs, factors, slots = map(np.concatenate, zip(*entries, strict=True))
    unary = sparse.csr_array((signs, (factors, slots)), (count, len(allowed)))
    return Reduced(network, allowed, kept, always, unary)
