"""One Gibbs sweep over the unknown examples of one target, or the unknown facts of a predicate."""

import math
from typing import NamedTuple

from graphstack.engine.compiled import kernel
from graphstack.sampling.factors import Flags, Floats, Ints, Longs

NONE = -1
# In place of luck: take the likeliest class, or keep the present one.
LIKELIEST, KEEP = -1.0, 1.0
YES, NO, FACT, FIRST_BOUND, LAST_BOUND = range(5)


class Forest(NamedTuple):
    base: Floats  # [class]
    roots: Ints  # [tree, (class, node)]
    nodes: Ints  # [node, YES..LAST_BOUND]; a leaf's YES is NONE
    values: Floats  # [node]
    tested: Ints  # [bound]: a share
    limits: Floats  # [bound, (least, most)]
    proved: Flags  # [example, FACT]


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


class Children(NamedTuple):
    """For each unknown fact, `examples[starts[i]:starts[i + 1]]` are those that depend on it."""

    starts: Longs
    examples: Ints
    shared: Flags  # [fact]: whether one of them depends on another unknown fact too
    labels: Ints  # [example]
    chances: Floats  # [example, class], to work in


@kernel
def sweep(
    forest: Forest,
    listeners: Listeners,
    block: Block,
    luck: Floats,
    state: Ints,
    chances: Floats,
    heard: Floats,
    stale: Flags,
    shares: Floats,
) -> None:
    """Draw each example's class in turn, leaving in `chances` what it was drawn from.

    Only a `stale` example, one that has heard a change, needs its trees run again.
    """
    for example in range(len(state)):
        if stale[block.first_site + example]:
            stale[block.first_site + example] = False
            _find_chances(forest, block, example, heard, shares, chances)
        _move(listeners, example, _drawn(chances, example, luck[example]), state, heard, stale)


@kernel
def weighed_sweep(
    forest: Forest,
    listeners: Listeners,
    block: Block,
    luck: Floats,
    state: Ints,
    chances: Floats,
    heard: Floats,
    stale: Flags,
    shares: Floats,
    their_forest: Forest,
    their_block: Block,
    children: Children,
) -> None:
    """As `sweep`, with each class weighed by how likely it makes the children's labels."""
    for site in range(len(state)):
        first, last, before = children.starts[site], children.starts[site + 1], state[site]
        if children.shared[site] or stale[block.first_site + site]:
            stale[block.first_site + site] = False
            _find_chances(forest, block, site, heard, shares, chances)
            for column in range(len(forest.base)):
                _move(listeners, site, column, state, heard, stale)
                total = math.log(chances[site, column] + 1e-300)
                for entry in range(first, last):
                    child = children.examples[entry]
                    _find_chances(their_forest, their_block, child, heard, shares, children.chances)
                    total += math.log(children.chances[child, children.labels[child]] + 1e-300)
                chances[site, column] = total
            _softmax(chances, site)
        drawn = before if luck[site] == KEEP else _drawn(chances, site, luck[site])
        _move(listeners, site, drawn, state, heard, stale)


@kernel
def _drawn(chances: Floats, example: int, luck: float) -> int:
    drawn, below = 0, chances[example, 0]
    for column in range(1, chances.shape[1]):
        if chances[example, column] > chances[example, drawn] if luck < 0 else below <= luck:
            drawn = column
        below += chances[example, column]
    return drawn


@kernel
def _move(
    listeners: Listeners,
    example: int,
    column: int,
    state: Ints,
    heard: Floats,
    stale: Flags,
) -> None:
    before = state[example]
    if column != before:
        state[example] = column
        for entry in range(listeners.starts[example], listeners.starts[example + 1]):
            heard[listeners.slots[entry] + before] -= listeners.weights[entry]
            heard[listeners.slots[entry] + column] += listeners.weights[entry]
            stale[listeners.sites[entry]] = True


@kernel
def _find_chances(
    forest: Forest, block: Block, example: int, heard: Floats, shares: Floats, chances: Floats
) -> None:
    start = block.first_slot + example * block.width
    for share in range(len(block.share_slots)):
        exact = heard[start + block.share_slots[share]]
        shares[share] = math.floor(exact * block.scale + block.rounding) / block.scale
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
    _softmax(chances, example)


@kernel
def _softmax(chances: Floats, example: int) -> None:
    greatest, total, classes = -math.inf, 0.0, chances.shape[1]
    for column in range(classes):
        greatest = max(greatest, chances[example, column])
    for column in range(classes):
        chances[example, column] = math.exp(chances[example, column] - greatest)
        total += chances[example, column]
    for column in range(classes):
        chances[example, column] /= total
