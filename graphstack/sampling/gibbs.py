"""One Gibbs sweep over the unknown examples of one target of a dependency network."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.engine.compiled import kernel

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]

NONE = -1
YES, NO, FACT, FIRST_BOUND, LAST_BOUND = range(5)


class Forest(NamedTuple):
    base: Floats  # [class]
    roots: Ints  # [tree, (class, node)]
    nodes: Ints  # [node, YES..LAST_BOUND]; a leaf's YES is NONE
    values: Floats  # [node]
    tested: Ints  # [bound]: a share
    limits: Floats  # [bound, (least, most)]
    proved: NDArray[np.bool_]  # [example, FACT]


class Listeners(NamedTuple):
    """For each example of one target, the entries `starts[i]:starts[i + 1]` say who hears it."""

    starts: Longs
    sites: Ints  # among the unknown examples of all targets
    slots: Longs  # where the listener's share of the first class lies in `heard`
    weights: Floats


class Block(NamedTuple):
    """Where one target's examples lie in the arrays that all targets have in common."""

    first_site: int
    first_slot: int
    width: int  # slots for each example: every class of every dependency
    share_slots: Longs  # [share], within an example's slots
    scale: float
    rounding: float


@kernel
def sweep(
    forest: Forest,
    listeners: Listeners,
    block: Block,
    luck: Floats,
    state: Ints,
    chances: Floats,
    heard: Floats,
    stale: NDArray[np.bool_],
    shares: Floats,
) -> None:
    """Draw each example's class in turn, leaving in `chances` what it was drawn from.

    Only a `stale` example, one that has heard a change, needs its trees run again.
    """
    for example in range(len(state)):
        if stale[block.first_site + example]:
            stale[block.first_site + example] = False
            start = block.first_slot + example * block.width
            for share in range(len(block.share_slots)):
                exact = heard[start + block.share_slots[share]]
                shares[share] = math.floor(exact * block.scale + block.rounding) / block.scale
            _find_chances(forest, example, shares, chances)
        drawn, below = 0, chances[example, 0]
        while below <= luck[example] and drawn < len(forest.base) - 1:
            drawn += 1
            below += chances[example, drawn]
        before = state[example]
        if drawn != before:
            state[example] = drawn
            for entry in range(listeners.starts[example], listeners.starts[example + 1]):
                heard[listeners.slots[entry] + before] -= listeners.weights[entry]
                heard[listeners.slots[entry] + drawn] += listeners.weights[entry]
                stale[listeners.sites[entry]] = True


@kernel
def _find_chances(forest: Forest, example: int, shares: Floats, chances: Floats) -> None:
    nodes, classes = forest.nodes, len(forest.base)
    for column in range(classes):
        chances[example, column] = forest.base[column]
    for tree in range(len(forest.roots)):
        node = forest.roots[tree, 1]
        while nodes[node, YES] != NONE:
            holds = nodes[node, FACT] == NONE or forest.proved[example, nodes[node, FACT]]
            for bound in range(nodes[node, FIRST_BOUND], nodes[node, LAST_BOUND]):
                share = shares[forest.tested[bound]]
                holds = holds and forest.limits[bound, 0] <= share <= forest.limits[bound, 1]
            node = nodes[node, YES] if holds else nodes[node, NO]
        chances[example, forest.roots[tree, 0]] += forest.values[node]
    greatest, total = -math.inf, 0.0
    for column in range(classes):
        greatest = max(greatest, chances[example, column])
    for column in range(classes):
        chances[example, column] = math.exp(chances[example, column] - greatest)
        total += chances[example, column]
    for column in range(classes):
        chances[example, column] /= total
