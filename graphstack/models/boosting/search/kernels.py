"""Histograms of binned columns, and the best split of each node.

`slopes` has the gradient and curvature of each example. `slots` says at which of the nodes that
are being searched an example is, or -1, and `active` lists those that are at one. Bin 0 is for a
missing value, which fails every test.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from graphstack.engine.compiled import instruction, kernel, subroutine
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
AT_ONCE = 4  # dense columns that share one pass over the examples


@instruction
def add_four(_: Any, cells: Any, row: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """`cells[row] += (a, b, c, d)` as one vector addition, which LLVM does not find by itself."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        four = ir.VectorType(ir.DoubleType(), 4)
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        place = builder.gep(builder.bitcast(array.data, four.as_pointer()), [arguments[1]])
        added = ir.Constant(four, ir.Undefined)
        for lane, value in enumerate(arguments[2:]):
            added = builder.insert_element(added, value, ir.Constant(ir.IntType(32), lane))
        builder.store(builder.fadd(builder.load(place, align=8), added), place, align=8)

    return types.void(cells, types.int64, *[types.float64] * 4), generate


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
    at: Ints, slot_of: Ints, sample: Ints, slopes: Floats, slots: Ints, active: Ints, sums: Floats
) -> int:
    """Fill `slots` and `active` from the sample, and return how many are active.

    `sums` gets two rows for each slot from -1 on: of the slopes, and of their products.
    """
    for cell in range(len(sums)):
        sums[cell, 0] = sums[cell, 1] = sums[cell, 2] = 0.0
    size = 0
    for place in range(len(sample)):
        row = np.uint32(sample[place])
        slot = slots[row] = slot_of[np.uint32(at[row])]
        g, h = slopes[row, 0], slopes[row, 1]
        active[np.uint64(size)] = row
        size += slot >= 0
        add_four(sums, 2 * slot + 2, g, h, 1.0, 0.0)
        add_four(sums, 2 * slot + 3, g * g, g * h, h * h, 0.0)
    return size


@kernel
def settle(sums: Floats, nodes: Floats) -> None:
    """Fill `nodes` from what `gather` added up."""
    for slot in range(len(nodes)):
        own, products = 2 * slot + 2, 2 * slot + 3
        g, h = sums[own, 0], sums[own, 1]
        step = g / (h + 1e-300)
        spread = sums[products, 0] - step * (2 * sums[products, 1] - step * sums[products, 2])
        nodes[slot, GRADIENT], nodes[slot, CURVATURE], nodes[slot, COUNT] = g, h, sums[own, 2]
        nodes[slot, NOISE] = spread / (h + 1e-300) if spread > 1e-9 * sums[products, 0] else 0.0


@kernel
def best_splits(
    columns: Longs, table: Longs, costs: Floats, bins: Any, rows: Ints, slots: Ints, active: Ints,
    slopes: Floats, nodes: Floats, terms: Floats, seed: int, cells: Floats, best: Floats,
    promise: Floats,
) -> None:  # fmt: skip
    """Put each node's best split on these columns in `best`, and each column's in `promise`.

    A score is the gain less what its cost, and the best of so many tries, would gain by chance.
    `cells` is room for the histograms: in each, a row for every bin and every slot from -1 on.
    """
    height, room = len(nodes) + 1, len(cells) - LEAN_BINS - 1 - len(nodes)
    wholes, leans = cells[room : room + len(nodes)], cells[room + len(nodes) :]
    for slot in range(len(nodes)):
        best[slot, SCORE] = -np.inf
        wholes[slot, 0] = _leaf_gain(nodes[slot, GRADIENT], nodes[slot, CURVATURE], terms)
    filled = first = 0
    for place in range(len(columns)):
        column = columns[place]
        width, kind = table[column, BINS], table[column, KIND]
        if place == filled:
            filled += _fill(columns[place:], table, bins, rows, slots, active, slopes, height,
                            cells[:room])  # fmt: skip
            first = 0
        most = -np.inf
        for slot in range(len(nodes)):
            at, noise = first + (slot + 1) * width, nodes[slot, NOISE]
            if noise <= 0 or (width == 2 and cells[at + 1, 2] < terms[MIN_LEAF]):
                continue
            node, least_lean, most_lean = nodes[slot], 0.0, 0.0
            if width == 2:
                gain = _gain(cells[at + 1, 0], cells[at + 1, 1], cells[at + 1, 2], node, terms)
                cost, low, high = 0.0, 1, 1
            elif kind == CATEGORY:
                own = cells[at : at + width]
                gain, cost, low, high = _best_value(own, node, terms)
                if width > MANY_CATEGORIES:
                    more, price, least_lean, most_lean = _best_set(own, node, terms, leans)
                    if more - price * noise > gain - cost * noise:
                        gain, cost, low, high = more, price, 0, 0
            else:
                draw = (seed + column * 7919 + slot * 104729) * 2654435761 % 2147483646 + 1
                share = terms[CUTS] / width if terms[CUTS] else 1.0
                own = cells[at : at + width]
                gain, cost, low, high = _best_range(own, node, terms, kind == NUMBER, share, draw)
            gain -= wholes[slot, 0]
            score = gain - (cost + costs[column]) * noise
            most = max(most, score / noise)
            if gain > 1e-9 * noise and score > best[slot, SCORE]:
                found = best[slot]
                found[SCORE], found[GAIN], found[COLUMN] = score, gain, column
                found[LOW], found[HIGH] = low, high
                found[LEAST_LEAN], found[MOST_LEAN] = least_lean, most_lean
        promise[column] = most
        first += height * width


@subroutine
def _fill(
    columns: Longs, table: Longs, bins: Any, rows: Ints, slots: Ints, active: Ints, slopes: Floats,
    height: int, cells: Floats,
) -> int:  # fmt: skip
    """The histograms of the first column or the first few, one after another; return how many."""
    count = size = 0
    while count < min(AT_ONCE, len(columns)) and table[columns[count], ROWS] == DENSE:
        count, size = count + 1, size + height * table[columns[count], BINS]
    start, width = table[columns[0], START], table[columns[0], BINS]
    if count < AT_ONCE or size > len(cells):
        count, size = 1, height * width
    for cell in range(size):
        cells[cell, 0] = cells[cell, 1] = cells[cell, 2] = cells[cell, 3] = 0.0
    if count == AT_ONCE:
        a, b, c, d = table[columns[0]], table[columns[1]], table[columns[2]], table[columns[3]]
        of_a, of_b = bins[a[START] :], bins[b[START] :]
        of_c, of_d = bins[c[START] :], bins[d[START] :]
        wide_b, wide_c, wide_d = b[BINS], c[BINS], d[BINS]
        at_b = height * width
        at_c = at_b + height * wide_b
        at_d = at_c + height * wide_c
        for place in range(len(active)):
            row = np.uint32(active[place])
            slot, g, h = slots[row] + 1, slopes[row, 0], slopes[row, 1]
            add_four(cells, slot * width + of_a[row], g, h, 1.0, 0.0)
            add_four(cells, at_b + slot * wide_b + of_b[row], g, h, 1.0, 0.0)
            add_four(cells, at_c + slot * wide_c + of_c[row], g, h, 1.0, 0.0)
            add_four(cells, at_d + slot * wide_d + of_d[row], g, h, 1.0, 0.0)
    elif table[columns[0], ROWS] == DENSE:
        for place in range(len(active)):
            row = np.uint32(active[place])
            at = (slots[row] + 1) * width + bins[np.uint64(start + row)]
            add_four(cells, at, slopes[row, 0], slopes[row, 1], 1.0, 0.0)
    else:
        first = table[columns[0], ROWS]
        for place in range(table[columns[0], LENGTH]):
            row = np.uint32(rows[np.uint64(first + place)])
            at = (slots[row] + 1) * width + bins[np.uint64(start + place)]
            add_four(cells, at, slopes[row, 0], slopes[row, 1], 1.0, 0.0)
    return count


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
            draw = (draw * 1103515245 + 12345) & 2147483647  # a linear congruential generator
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
