"""A growing tree as tables: choosing its nodes' tests, and moving the examples down.

Nodes are numbered level by level. The no child follows the yes child, and a leaf has a YES of 0.
"""

from typing import Any

import numpy as np

from graphstack.engine.compiled import kernel
from graphstack.engine.proof_kernels import Floats, Ints, Longs
from graphstack.models.boosting.search.kernels import (
    COLUMN,
    DENSE,
    GAIN,
    HIGH,
    LENGTH,
    LOW,
    NOISE,
    ROWS,
    SCORE,
    START,
    add_four,
)

# A node's row. Each of its two tests is a column, a low and a high bin, and a HIGH of -1 is none.
YES, DEPTH, FIRST_TEST, SECOND_TEST, NODE_WIDTH = 0, 1, 2, 5, 8
# How a node's examples move. SET is the row that says which bins pass, where no range does.
PASSING, FAILING, TESTED, LOWEST, HIGHEST, SET, MOVE_WIDTH = range(7)


@kernel
def branch(
    best: Floats, nodes: Floats, first: int, size: int, price: float, tree: Longs, gains: Floats,
    moves: Longs, slot_of: Ints,
) -> int:  # fmt: skip
    """Give the nodes from `first` on their best tests, and return how many got one.

    With a `price` these are second tests, for those who passed the first, and must gain so much
    more. Else the children follow the tree's `size` nodes, and the yes child takes over the slot.
    """
    found = 0
    for node in range(min(len(moves), size + 2 * len(best))):
        moves[node, PASSING] = moves[node, FAILING] = node
        moves[node, TESTED] = slot_of[node] = -1
    for slot in range(len(best)):
        node = moved = first + slot
        if not best[slot, SCORE] > (gains[node] + price * nodes[slot, NOISE] if price else -np.inf):
            nodes[slot, NOISE] = 0.0
            continue
        if price:
            yes = moved = tree[node, YES]
        else:
            yes = tree[node, YES] = size + 2 * found
            tree[yes, DEPTH] = tree[yes + 1, DEPTH] = tree[node, DEPTH] + 1
            tree[node, SECOND_TEST + 2], slot_of[yes] = -1, slot
        test, gains[node], found = SECOND_TEST if price else FIRST_TEST, best[slot, GAIN], found + 1
        moves[moved, TESTED] = tree[node, test] = np.int64(best[slot, COLUMN])
        moves[moved, LOWEST] = tree[node, test + 1] = np.int64(best[slot, LOW])
        moves[moved, HIGHEST] = tree[node, test + 2] = np.int64(best[slot, HIGH])
        moves[moved, PASSING], moves[moved, FAILING] = yes, yes + 1
        moves[moved, SET] = -1 if best[slot, LOW] else slot
    return found


@kernel
def route(
    at: Ints, start: int, end: int, moves: Longs, sets: Any, table: Longs, bins: Any, rows: Ints
) -> None:
    """Move the examples from `start` to `end`."""
    for node in range(len(moves)):
        column, low, high = moves[node, TESTED], moves[node, LOWEST], moves[node, HIGHEST]
        if column >= 0 and table[column, ROWS] != DENSE:
            listed, own = rows[table[column, ROWS] :], bins[table[column, START] :]
            for place in range(table[column, LENGTH]):
                row = np.uint32(listed[place])
                if start <= row < end and at[row] == node and low <= own[place] <= high:
                    at[row] = ~node  # a mark for the loop below
    some = at[start:end]
    for place in range(len(some)):
        passes = some[place] < 0
        old = np.uint32(~some[place] if passes else some[place])
        column = moves[old, TESTED]
        if column >= 0 and table[np.uint64(column), ROWS] == DENSE:
            found = bins[np.uint64(table[np.uint64(column), START] + start + place)]
            passes = (moves[old, LOWEST] <= found) & (found <= moves[old, HIGHEST])
            if moves[old, SET] >= 0:
                passes = sets[moves[old, SET], found]
        some[place] = moves[old, np.uint32(FAILING - passes)]


@kernel
def leaf_sums(
    at: Ints, kept: Ints, slopes: Floats, times: Floats, positive: Any, sums: Floats
) -> None:
    """Add up each node's gradient, curvature, examples and positive examples."""
    for place in range(len(kept)):
        row = np.uint32(kept[place])
        g, h = slopes[row, 0] * times[row], slopes[row, 1] * times[row] ** 2
        add_four(sums, at[row], g, h, 1.0, 1.0 * positive[row])
