"""Histograms of binned columns, and the best split of each node.

`slopes` has the gradient and curvature of each example. `slots` says at which of the nodes that
are being searched an example is, or -1, and `active` lists those that are at one. Bin 0 is for a
missing value, which fails every test.
"""

from typing import Any

import numpy as np

from graphstack.engine.compiled import kernel, subroutine
from graphstack.engine.proof_kernels import Floats, Ints, Longs

# A column's row in the pool's table. A sparse one lists its examples, from ROWS on.
START, LENGTH, ROWS, BINS, KIND = range(5)
DENSE = -1
NUMBER, RISING, CATEGORY = range(3)  # a rising column is tested only from below
# A node's sums, and the mean gain of a random split of it.
GRADIENT, CURVATURE, COUNT, NOISE = range(4)
L2, MAX_STEP, MIN_LEAF, CUTS = range(4)  # if CUTS is above 0, so many are drawn for each column
# A split: bins from LOW to HIGH pass. For a set of categories LOW is 0, and the bounds are on lean.
SCORE, GAIN, COLUMN, LOW, HIGH, LEAST_LEAN, MOST_LEAN = range(7)
LEAN_BINS, LEAST_IN_SET, MANY_CATEGORIES = 64, 2, 4


@subroutine
def _leaf_gain(gradient: float, curvature: float, terms: Floats) -> float:
    """Twice the fall in loss that the best step promises."""
    step = min(abs(gradient) / (curvature + terms[L2] + 1e-300), terms[MAX_STEP])
    return step * (2 * abs(gradient) - (curvature + terms[L2]) * step)


@subroutine
def _gain(g: float, h: float, n: float, node: Floats, terms: Floats) -> float:
    """Of the two leaves, without taking off that of the node."""
    if n < terms[MIN_LEAF] or node[COUNT] - n < terms[MIN_LEAF]:
        return -np.inf
    rest = max(node[CURVATURE] - h, 1e-12 * node[CURVATURE])
    return _leaf_gain(g, h, terms) + _leaf_gain(node[GRADIENT] - g, rest, terms)


@kernel
def gather(
    at: Ints, slot_of: Ints, sample: Ints, slopes: Floats, slots: Ints, active: Ints, nodes: Floats
) -> int:
    """Fill `slots`, `active` and the zeroed `nodes`, from the sample; return the active count."""
    size = 0
    for row in sample:
        slot = slots[row] = slot_of[at[row]]
        if slot >= 0:
            active[size], size = row, size + 1
            nodes[slot, GRADIENT] += slopes[row, 0]
            nodes[slot, CURVATURE] += slopes[row, 1]
            nodes[slot, COUNT] += 1
    for row in active[:size]:
        slot = slots[row]
        step = nodes[slot, GRADIENT] / (nodes[slot, CURVATURE] + 1e-300)
        nodes[slot, NOISE] += (slopes[row, 0] - step * slopes[row, 1]) ** 2
    for node in nodes:
        pure = node[NOISE] * node[COUNT] <= 1e-20 * node[GRADIENT] ** 2
        node[NOISE] = 0.0 if pure else node[NOISE] / (node[CURVATURE] + 1e-300)
    return size


@kernel
def best_splits(
    columns: Longs, table: Longs, costs: Floats, bins: Any, rows: Ints, slots: Ints, active: Ints,
    slopes: Floats, nodes: Floats, terms: Floats, seed: int, cells: Floats, best: Floats,
    promise: Floats,
) -> None:  # fmt: skip
    """Put each node's best split on these columns in `best`, and each column's in `promise`.

    A score is the gain less what its cost, and the best of so many tries, would gain by chance.
    """
    leans = cells[len(cells) - LEAN_BINS - 1 :]
    for column in columns:
        start, width, kind = table[column, START], table[column, BINS], table[column, KIND]
        for cell in range(len(nodes) * width):
            cells[cell, 0] = cells[cell, 1] = cells[cell, 2] = 0.0
        if table[column, ROWS] == DENSE:
            for place in range(len(active)):
                row = np.uint32(active[place])
                at = np.uint64(slots[row] * width + bins[np.uint64(start + row)])
                cells[at, 0] += slopes[row, 0]
                cells[at, 1] += slopes[row, 1]
                cells[at, 2] += 1.0
        else:
            first = table[column, ROWS]
            for place in range(table[column, LENGTH]):
                row = np.uint32(rows[np.uint64(first + place)])
                if slots[row] >= 0:
                    at = np.uint64(slots[row] * width + bins[np.uint64(start + place)])
                    cells[at, 0] += slopes[row, 0]
                    cells[at, 1] += slopes[row, 1]
                    cells[at, 2] += 1.0
        most = -np.inf
        for slot in range(len(nodes)):
            node, own = nodes[slot], cells[slot * width : (slot + 1) * width]
            if node[NOISE] <= 0:
                continue
            whole = _leaf_gain(node[GRADIENT], node[CURVATURE], terms)
            least_lean = most_lean = 0.0
            if kind == CATEGORY:
                gain, cost, low, high = _best_value(own, node, terms)
                if width > MANY_CATEGORIES:
                    more, price, least_lean, most_lean = _best_set(own, node, terms, leans)
                    if more - price * node[NOISE] > gain - cost * node[NOISE]:
                        gain, cost, low, high = more, price, 0, 0
            else:
                draw = (seed + column * 7919 + slot * 104729) * 2654435761 % 2147483646 + 1
                share = terms[CUTS] / width if terms[CUTS] else 1.0
                gain, cost, low, high = _best_range(own, node, terms, kind == NUMBER, share, draw)
            gain -= whole
            score = gain - (cost + costs[column]) * node[NOISE]
            most = max(most, score / node[NOISE])
            if gain > 1e-9 * node[NOISE] and score > best[slot, SCORE]:
                found = best[slot]
                found[SCORE], found[GAIN], found[COLUMN] = score, gain, column
                found[LOW], found[HIGH] = low, high
                found[LEAST_LEAN], found[MOST_LEAN] = least_lean, most_lean
        promise[column] = most


@subroutine
def _best_range(
    cells: Floats, node: Floats, terms: Floats, both: bool, share: float, draw: int
) -> tuple[float, float, int, int]:
    """The best of having a value and of a threshold on it: gain, cost, and the bins that pass."""
    g = h = n = 0.0
    last = len(cells) - 1
    for cell in range(1, last + 1):
        g, h, n = g + cells[cell, 0], h + cells[cell, 1], n + cells[cell, 2]
    present = _gain(g, h, n, node, terms)
    if n <= terms[MIN_LEAF] or last == 1:
        return present, 0.0, 1, last
    both = both and n < node[COUNT]
    low_g = low_h = low_n = tries = 0.0
    best, low, high, before = -np.inf, 1, last, 0
    for cell in range(1, last + 1):
        if cells[cell, 2] == 0:
            continue
        if share < 1:
            draw = draw * 48271 % 2147483647  # Park and Miller's generator
        if before and draw <= share * 2147483647:
            tries += 1
            cut = (before + cell + 1) // 2  # in the middle of the empty bins
            gain = _gain(g - low_g, h - low_h, n - low_n, node, terms)
            if gain > best:
                best, low, high = gain, cut, last
            gain = _gain(low_g, low_h, low_n, node, terms) if both else -np.inf
            if gain > best:
                best, low, high = gain, 1, cut - 1
        low_g, low_h, low_n = low_g + cells[cell, 0], low_h + cells[cell, 1], low_n + cells[cell, 2]
        before = cell
    if best > present:
        cost = np.log(tries + 2)
        if best - cost * node[NOISE] > present:
            return best, cost, low, high
    return present, 0.0, 1, last


@subroutine
def _best_value(cells: Floats, node: Floats, terms: Floats) -> tuple[float, float, int, int]:
    best, value, tries = -np.inf, 1, 0.0
    for cell in range(1, len(cells)):
        if cells[cell, 2] > 0:
            tries += 1
            gain = _gain(cells[cell, 0], cells[cell, 1], cells[cell, 2], node, terms)
            if gain > best:
                best, value = gain, cell
    return best, np.log(max(tries - 1, 1.0)), value, value


@subroutine
def _best_set(
    cells: Floats, node: Floats, terms: Floats, leans: Floats
) -> tuple[float, float, float, float]:
    """Categories are ordered by `lean`, and those at one end are the set.

    Sorting k categories by chance alone gains about 2k / pi, which is the cost.
    """
    least, most, sorted_ = np.inf, -np.inf, 0.0
    for cell in range(1, len(cells)):
        if cells[cell, 2] >= LEAST_IN_SET:
            value = lean(
                cells[cell, 0], cells[cell, 1], node[GRADIENT], node[CURVATURE], node[COUNT]
            )
            least, most, sorted_ = min(least, value), max(most, value), sorted_ + 1
    if sorted_ < 3 or most <= least:
        return -np.inf, 0.0, 0.0, 0.0
    width = (most - least) / (LEAN_BINS - 1)
    for cell in range(len(leans)):
        leans[cell, 0] = leans[cell, 1] = leans[cell, 2] = 0.0
    for cell in range(1, len(cells)):
        if cells[cell, 2] >= LEAST_IN_SET:
            value = lean(
                cells[cell, 0], cells[cell, 1], node[GRADIENT], node[CURVATURE], node[COUNT]
            )
            at = 1 + int((value - least) / width + 0.5)
            for part in range(3):
                leans[at, part] += cells[cell, part]
    gain, _, low, high = _best_range(leans, node, terms, len(cells) > 0, 1.0, np.int64(0))
    cost = 1 + 2 * sorted_ / np.pi + np.sqrt(2 * sorted_)
    return gain, cost, least + (low - 1.5) * width, least + (high - 0.5) * width


@subroutine
def lean(g: Any, h: Any, all_g: float, all_h: float, count: float) -> Any:
    """How far a category's step is from the node's, shrunk as if two more examples had none."""
    return (g - h * all_g / all_h) / (h + 2 * all_h / count)


@kernel
def best_cut(
    values: Floats, order: Longs, slopes: Floats, node: Floats, terms: Floats
) -> tuple[float, float]:
    """The gain of the best test on values that `order` sorts, and the value above its cut."""
    g = h = 0.0
    present = 0
    for place in range(len(values)):
        if not np.isnan(values[place]):
            g, h, present = g + slopes[place, 0], h + slopes[place, 1], present + 1
    best, cut = _gain(g, h, float(present), node, terms), np.nan
    low_g = low_h = 0.0
    for rank in range(1, present):
        place = order[rank - 1]
        low_g, low_h = low_g + slopes[place, 0], low_h + slopes[place, 1]
        if values[order[rank]] > values[place]:
            gain = _gain(g - low_g, h - low_h, float(present - rank), node, terms)
            if present < len(values):
                gain = max(gain, _gain(low_g, low_h, float(rank), node, terms))
            if gain > best:
                best, cut = gain, values[order[rank]]
    return best - _leaf_gain(node[GRADIENT], node[CURVATURE], terms), cut


@kernel
def route(at: Ints, splits: Longs, table: Longs, bins: Any, rows: Ints) -> None:
    """Move examples down. A node's split is its yes child (no is next), column, low and high."""
    for row in range(len(at)):
        node = at[row]
        if splits[node, 0]:
            column = splits[node, 1]
            found = bins[table[column, START] + row] if table[column, ROWS] == DENSE else 0
            at[row] = splits[node, 0] + ((found < splits[node, 2]) | (found > splits[node, 3]))
    for yes, column, low, high in splits:
        if yes and table[column, ROWS] != DENSE:
            for place in range(table[column, LENGTH]):
                row = rows[table[column, ROWS] + place]
                if at[row] == yes + 1 and low <= bins[table[column, START] + place] <= high:
                    at[row] = yes


@kernel
def find_gaps(ordered: Floats, most: int, gaps: Longs) -> int:
    """Put in `gaps` the ranks before which bins begin, about `most` of them; return how many.

    Most are at quantiles. Others keep apart the extremes, a sparse tail and the widest gap.
    """
    size, found, distinct = len(ordered), 0, 0
    # Sums that differ only by rounding must stay together.
    floor = 1e-12 * max(abs(ordered[size // 4]), abs(ordered[3 * size // 4]))
    widest = 0.0
    for rank in range(1, size):
        widest = max(widest, ordered[rank] - ordered[rank - 1])
        distinct += ordered[rank] > ordered[rank - 1]
    spacing, before = (ordered[size - 1] - ordered[0]) / (most // 4), 0
    for rank in range(1, size):
        below, above = ordered[rank - 1], ordered[rank]
        if above - below <= floor + 1e-10 * max(abs(below), abs(above)) or found == len(gaps):
            continue
        passed = rank - before
        if (
            distinct <= most
            or passed * (most - most // 4) >= size
            or passed >= min(before, size - rank)
            or above - ordered[before] >= spacing
            or above - below == widest > 4 * spacing / most
        ):
            gaps[found], found, before = rank, found + 1, rank
    return found


@kernel
def find_bins(values: Floats, edges: Floats, bins: Any) -> None:
    """One more than the number of edges that each value reaches, or 0 for NaN."""
    for place in range(len(values)):
        value, low, size = values[place], 0, len(edges) + 1
        while size > 1:
            half = size >> 1
            low += half * (edges[np.uint64(low + half - 1)] <= value)
            size -= half
        bins[place] = low + 1 if value == value else 0
