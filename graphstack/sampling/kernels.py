"""MC-SAT (Poon and Domingos, AAAI 2006) and MaxWalkSAT, on a network of conjunctions.

MC-SAT makes some factors into constraints, and then moves among the worlds that meet them. Its
usual mover, SampleSAT, is not uniform and so biases the marginals. Here a move changes one
variable and repairs what that breaks, and is taken only if the same repair leads back. Every move
is thus its own inverse, and the chain has exactly the network's distribution.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.engine.compiled import kernel, subroutine
from graphstack.sampling.factors import Flags, Floats, Ints, Longs

NOISE = 0.2


class Graph(NamedTuple):
    """A Network, and for condition c the factors `holders[heads[c]:heads[c + 1]]` that have it."""

    firsts: Longs
    owners: Ints
    starts: Longs
    conditions: Ints
    heads: Longs
    holders: Ints


class Walker(NamedTuple):
    """A world, and the factors that are to be mended: `queue[1:1 + queue[0]]`."""

    state: Longs  # [variable]: its slot
    unmet: Ints  # [factor]
    watched: NDArray[np.int8]  # [factor]: 1 to queue it when it comes to hold, -1 when it ceases
    queued: Flags  # [factor]
    queue: Ints
    changed: Longs  # [2, change, (variable, slot before)]
    touched: Flags  # [variable]
    scratch: Floats  # [2, value]


@subroutine
def _move(graph: Graph, walker: Walker, field: Floats, gains: Floats, slot: int) -> float:
    """Give a variable this slot. Returns the change in the field and in the factors' `gains`."""
    variable = graph.owners[slot]
    old, unmet, queue = walker.state[variable], walker.unmet, walker.queue
    walker.state[variable], change = slot, field[slot] - field[old]
    for step in range(4):  # first the conditions that fail now, then those that hold
        condition = 2 * (old if step & 1 == 0 else slot) + (1 if 0 < step < 3 else 0)
        sign = -1 if step < 2 else 1
        for entry in range(graph.heads[condition], graph.heads[condition + 1]):
            factor = graph.holders[entry]
            unmet[factor] -= sign
            if unmet[factor] == (1 if step < 2 else 0):
                change += sign * gains[factor]
                if walker.watched[factor] == sign and not walker.queued[factor]:
                    walker.queued[factor] = True
                    queue[0] += 1
                    queue[queue[0]] = factor
    return change


@subroutine
def _mending(graph: Graph, walker: Walker, condition: int, luck: int) -> int:
    """A slot that turns a condition, which `luck` picks where several do."""
    slot = condition >> 1
    variable = graph.owners[slot]
    if walker.state[variable] != slot:
        return slot
    first = graph.firsts[variable]
    size = graph.firsts[variable + 1] - first
    return first + (slot - first + 1 + luck % max(size - 1, 1)) % size


@subroutine
def _repair(
    graph: Graph,
    walker: Walker,
    field: Floats,
    gains: Floats,
    slot: int,
    salt: int,
    most: int,
    way: int,
) -> tuple[int, float]:
    """Take `slot`, then break each constraint that holds, changing no variable twice.

    The outcome depends only on the world and the arguments. Returns the number of changes and
    their gain, which is minus infinity if the repair failed.
    """
    count, gain, place, queue = 0, 0.0, 0, walker.queue
    while slot >= 0:
        variable = graph.owners[slot]
        walker.changed[way, count, 0], walker.changed[way, count, 1] = (
            variable,
            walker.state[variable],
        )
        walker.touched[variable] = True
        count += 1
        gain += _move(graph, walker, field, gains, slot)
        slot = -1
        while queue[0] > 0 and walker.unmet[queue[queue[0]]] > 0:
            walker.queued[queue[queue[0]]] = False
            queue[0] -= 1
        if queue[0] > 0:
            factor, lowest = queue[queue[0]], 2**62
            for entry in range(graph.starts[factor], graph.starts[factor + 1] * (count < most)):
                condition = graph.conditions[entry]
                rank = ((condition + 1) * salt) % 2147483647
                rank = (rank * rank + salt) % 2147483647
                other = _mending(graph, walker, condition, rank)
                if (
                    rank < lowest
                    and not walker.touched[graph.owners[other]]
                    and field[other] > -math.inf
                ):
                    slot, lowest = other, rank
            if slot < 0:
                gain = -math.inf
    for place in range(count):
        walker.touched[walker.changed[way, place, 0]] = False
    return count, gain


@subroutine
def _forget(walker: Walker) -> None:
    for place in range(1, walker.queue[0] + 1):
        walker.queued[walker.queue[place]] = False
    walker.queue[0] = 0


@subroutine
def _redraw(
    graph: Graph, walker: Walker, field: Floats, scores: Floats, variable: int, sums: Floats
) -> int:
    """A slot drawn from the variable's conditional distribution, which is added to `sums`."""
    first, own, heads = graph.firsts[variable], walker.state[variable], graph.heads
    size, totals, faults = graph.firsts[variable + 1] - first, walker.scratch[0], walker.scratch[1]
    for entry in range(heads[2 * own + 1], heads[2 * own + 2]):
        walker.unmet[graph.holders[entry]] -= 1
    for value in range(size):
        slot, total, broken = first + value, field[first + value], 0
        for negated in range(2):
            wanted = 0 if negated or slot == own else 1
            for entry in range(heads[2 * slot + negated], heads[2 * slot + negated + 1]):
                factor = graph.holders[entry]
                if walker.unmet[factor] == wanted:
                    if scores[factor] == -math.inf:
                        broken += 1 - 2 * negated
                    else:
                        total += (1 - 2 * negated) * scores[factor]
        totals[value], faults[value] = total, broken
    for entry in range(heads[2 * own + 1], heads[2 * own + 2]):
        walker.unmet[graph.holders[entry]] += 1
    greatest, whole = -math.inf, 0.0
    for value in range(size):
        if faults[value] > faults[own - first]:
            totals[value] = -math.inf
        greatest = max(greatest, totals[value])
    for value in range(size):
        totals[value] = math.exp(totals[value] - greatest)
        whole += totals[value]
    left, drawn = np.random.random() * whole, own
    for value in range(size):
        sums[first + value] += totals[value] / whole
        if 0 <= left < totals[value]:
            drawn = first + value
        left -= totals[value]
    return drawn


@kernel
def mc_sat(
    graph: Graph, walker: Walker, field: Floats, scores: Floats, rewards: Floats, binding: Floats,
    steps: int, moves: int, seed: int, sums: Floats,
) -> None:  # fmt: skip
    """Each step is some moves of MC-SAT, and then a Gibbs sweep whose conditionals go to `sums`.

    A factor that does not hold becomes a constraint with the probability `binding`. Positive
    scores, the `rewards`, and the field decide whether a move is accepted.
    """
    np.random.seed(seed)
    variables = len(walker.state)
    for _ in range(steps):
        for factor in range(len(scores)):
            bound = walker.unmet[factor] > 0 and np.random.random() < binding[factor]
            walker.watched[factor] = 1 if bound else 0
        for _ in range(moves):
            _forget(walker)
            slot = int(np.random.random() * len(field))
            before = walker.state[graph.owners[slot]]
            if slot == before or field[slot] == -math.inf:
                continue
            salt = 1 + int(np.random.random() * 2147483646)
            most = int(
                min(variables, 3 / (1 - np.random.random()))
            )  # long repairs are tried rarely
            count, gain = _repair(graph, walker, field, rewards, slot, salt, most, np.int64(0))
            taken = math.log(1 - np.random.random()) < gain
            if taken and count > 1:
                back, gain = _repair(graph, walker, field, rewards, before, salt, most, np.int64(1))
                taken = back == count and gain > -math.inf
                for place in range(count):
                    taken &= (
                        walker.state[walker.changed[0, place, 0]] == walker.changed[0, place, 1]
                    )
                for place in range(back):
                    _move(graph, walker, field, rewards, walker.changed[1, place, 1])
            for place in range(0 if taken else count):
                _move(graph, walker, field, rewards, walker.changed[0, place, 1])
        for variable in range(variables):
            slot = _redraw(graph, walker, field, scores, variable, sums)
            if slot != walker.state[variable]:
                _move(graph, walker, field, rewards, slot)


@kernel
def max_walk_sat(
    graph: Graph, walker: Walker, field: Floats, scores: Floats, flips: int, seed: int, best: Longs
) -> int:
    """Mend costly factors at random, and leave the best world in `best`. Returns the flips made.

    Scores are finite here. The walk ends early if no factor is left to mend.
    """
    np.random.seed(seed)
    queue, dirty, lead, made = walker.queue, 0, 0.0, 0
    while made < flips and queue[0] > 0:
        place = 1 + int(np.random.random() * queue[0])
        factor = queue[place]
        if (walker.unmet[factor] == 0) != (scores[factor] < 0):
            walker.queued[factor], queue[place] = False, queue[queue[0]]
            queue[0] -= 1
            continue
        made += 1
        chosen, highest, at_random = -1, -math.inf, np.random.random() < NOISE
        for entry in range(graph.starts[factor], graph.starts[factor + 1]):
            condition = graph.conditions[entry]
            own = walker.state[graph.owners[condition >> 1]]
            slot = _mending(graph, walker, condition, int(np.random.random() * 2**30))
            holds = (own == condition >> 1) != (condition & 1 == 1)
            if holds == (scores[factor] < 0) and field[slot] > -math.inf:
                merit = np.random.random() * 1e-9
                if not at_random:
                    merit += _move(graph, walker, field, scores, slot)
                    _move(graph, walker, field, scores, own)
                if merit > highest:
                    chosen, highest = slot, merit
        if chosen < 0:
            continue
        lead += _move(graph, walker, field, scores, chosen)
        if not walker.touched[graph.owners[chosen]]:
            walker.touched[graph.owners[chosen]] = True
            walker.changed[0, dirty, 0] = graph.owners[chosen]
            dirty += 1
        if lead > 1e-9:
            for place in range(dirty):
                variable = walker.changed[0, place, 0]
                best[variable], walker.touched[variable] = walker.state[variable], False
            dirty, lead = 0, 0.0
    return made
