"""Scoring splits from gradients.

`slopes` has a row for each example: its gradient and curvature, their joint size, and its
priority. Members come in falling priority, so any first few are a priority sample (Duffield, Lund
and Thorup), in which an example smaller than the next priority stands for several.
"""

import numpy as np

from graphstack.engine.compiled import kernel, subroutine
from graphstack.engine.proof_kernels import Floats, Ints, Longs
from graphstack.models.boosting.search.expansion_kernels import (
    AT_LEAST,
    AT_MOST,
    BIN_BITS,
    BINS,
    FEATURES,
    FIRST_GROUP,
    LENGTH,
    NUMBER_OF,
    SIDES,
    STATISTIC,
)

GRADIENT, CURVATURE, SIZE, PRIORITY = range(4)
# The entries of `terms`, which holds what scoring needs to know of a node.
L2, MAX_STEP, MIN_LEAF, NOISE, REST_GRADIENT, REST_CURVATURE, REST_COUNT = range(7)
# The columns of `openings`: for each probe, its best literal with no threshold.
OPENING_SCORE, OPENING_KEY, OPENING_REACH, TRIED = range(4)

THRESHOLD_COST = 1.0
RANDOM_CUTS = 24  # about how many thresholds a draw tries, over all the features of a block


@subroutine
def leaf_gain(gradient: float, curvature: float, l2: float, max_step: float) -> float:
    """Twice the fall in loss that the best step promises."""
    step = min(abs(gradient) / (curvature + l2), max_step)
    return step * (2 * abs(gradient) - (curvature + l2) * step)


@kernel
def totals(slopes: Floats, members: Longs) -> tuple[float, float, float, float]:
    """The summed gradient and curvature, the mean gain of a random split, and the effective size.

    That is how many examples of equal size would be as informative as these.
    """
    g = h = gg = gh = hh = size = squares = 0.0
    # Measured from one example's step, the dispersion does not drown in rounding.
    centre = slopes[members[0], GRADIENT] / slopes[members[0], CURVATURE] if len(members) else 0.0
    centre = centre if abs(centre) < 1e3 else 0.0
    for row in members:
        curvature = slopes[row, CURVATURE]
        off = slopes[row, GRADIENT] - centre * curvature
        g, h = g + off, h + curvature
        gg, gh, hh = gg + off * off, gh + off * curvature, hh + curvature * curvature
        size, squares = size + slopes[row, SIZE], squares + slopes[row, SIZE] ** 2
    h = max(h, 1e-300)
    spread = gg - 2 * gh * (g / h) + hh * (g / h) ** 2
    return (
        g + centre * h,
        h,
        spread / h if spread > 1e-13 * gg else 0.0,
        size**2 / (squares + 1e-300),
    )


@subroutine
def _gain(
    g: float, h: float, n: float, whole: tuple[float, float, float, float], terms: Floats
) -> float:
    if n < terms[MIN_LEAF] or whole[2] - n < terms[MIN_LEAF]:
        return -np.inf
    yes = leaf_gain(g, h, terms[L2], terms[MAX_STEP])
    no = leaf_gain(whole[0] - g, max(whole[1] - h, 0.0), terms[L2], terms[MAX_STEP])
    return yes + no - whole[3]


@subroutine
def weigh(
    slopes: Floats, members: Longs, sampled: int, terms: Floats, weighed: Floats
) -> tuple[float, float, float, float]:
    """Fill `weighed` for the sample; return the node's sums, count and gain as a single leaf."""
    cut = slopes[members[sampled], PRIORITY] if sampled < len(members) else 0.0
    g, h = terms[REST_GRADIENT], terms[REST_CURVATURE]
    for place in range(sampled):
        row = members[place]
        weight = max(1.0, cut / slopes[row, SIZE]) if cut > 0 else 1.0
        weighed[place, 0] = weight * slopes[row, GRADIENT]
        weighed[place, 1] = weight * slopes[row, CURVATURE]
        g += weighed[place, 0]
        h += weighed[place, 1]
    return g, h, sampled + terms[REST_COUNT], leaf_gain(g, h, terms[L2], terms[MAX_STEP])


@kernel
def best_feature(
    measures: Ints,
    cut_short: bool,
    records: Ints,
    positions: Ints,
    slopes: Floats,
    members: Longs,
    sampled: int,
    terms: Floats,
    weighed: Floats,
    where: Ints,
    groups: Ints,
    histogram: Floats,
    openings: Floats,
    draw: int,
) -> tuple[float, float, int, int, int]:
    """The best score and its gain, probe and key, and the bin that its threshold follows, or -1.

    A score is the gain less what the best of so many tries would gain by chance. A `draw` above
    zero seeds a choice of the thresholds to try.
    """
    whole = weigh(slopes, members, sampled, terms, weighed)
    for probe in range(len(measures)):
        openings[probe, OPENING_SCORE] = -np.inf
        openings[probe, OPENING_REACH] = openings[probe, TRIED] = 0.0
    seen, used, mass = 0, 0, 1e-300
    for place in range(sampled):
        g, h = weighed[place, 0], weighed[place, 1]
        mass += abs(g)
        start, probe = np.int64(positions[place]) + FEATURES, 0
        for at in range(start, start + records[positions[place] + LENGTH]):
            feature = records[np.uint64(at)]
            group = feature >> BIN_BITS
            entry = np.uint64(where[np.uint64(group)])
            if entry >= np.uint64(seen) or groups[entry, 0] != group:
                while probe + 1 < len(measures) and measures[probe + 1, FIRST_GROUP] <= group:
                    probe += 1
                entry, where[group] = np.uint64(seen), seen
                groups[entry, 0], groups[entry, 1], groups[entry, 2] = group, used, probe
                for cell in range(used, used + measures[probe, BINS]):
                    for column in range(4):
                        histogram[cell, column] = 0.0
                openings[probe, TRIED] += 1
                seen, used = seen + 1, used + measures[probe, BINS]
            cell = np.uint64(groups[entry, 1] + (feature & ((1 << BIN_BITS) - 1)))
            histogram[cell, 0] += g
            histogram[cell, 1] += h
            histogram[cell, 2] += 1.0
            histogram[cell, 3] += abs(g)
    for probe in range(len(measures)):
        openings[probe, TRIED] = terms[NOISE] * np.log(max(openings[probe, TRIED], 1.0))
    best = (-np.inf, 0.0, -1, 0, -1)
    for entry in range(seen):
        first, probe = np.int64(groups[entry, 1]), np.int64(groups[entry, 2])
        key = np.int64(groups[entry, 0]) - measures[probe, FIRST_GROUP]
        bins, chance = measures[probe, BINS], openings[probe, TRIED]
        g = h = n = reach = 0.0
        for cell in range(first, first + bins):
            g, h = g + histogram[cell, 0], h + histogram[cell, 1]
            n, reach = n + histogram[cell, 2], reach + histogram[cell, 3]
        if n < terms[MIN_LEAF]:
            continue
        gain = _gain(g, h, n, whole, terms)
        if gain > 0 and gain - chance > best[0]:
            best = (gain - chance, gain, probe, key, -1)
        if max(gain, 0.0) - chance > openings[probe, OPENING_SCORE]:
            openings[probe, OPENING_SCORE] = max(gain, 0.0) - chance
            openings[probe, OPENING_KEY], openings[probe, OPENING_REACH] = key, reach / mass
        if cut_short and measures[probe, STATISTIC] >= NUMBER_OF:
            continue
        low_g = low_h = low_n = gain = tries = 0.0
        after, share = -1, max(1.0, RANDOM_CUTS / seen) / bins
        for cell in range(first, first + bins - 1):
            if histogram[cell, 2] > 0:
                low_g, low_h = low_g + histogram[cell, 0], low_h + histogram[cell, 1]
                low_n += histogram[cell, 2]
                if low_n == n:
                    break
                if draw:
                    draw = draw * 48271 % 2147483647  # Park and Miller's generator
                    if draw > share * 2147483647:
                        continue
                before, tries = gain, tries + 1
                if measures[probe, SIDES] & AT_LEAST:
                    gain = max(gain, _gain(g - low_g, h - low_h, n - low_n, whole, terms))
                if measures[probe, SIDES] & AT_MOST:
                    gain = max(gain, _gain(low_g, low_h, low_n, whole, terms))
                if gain > before:
                    after = cell - first
        if gain > 0 and gain - chance > best[0]:
            score = gain - chance - terms[NOISE] * THRESHOLD_COST * np.log(tries + 2)
            if score > best[0]:
                best = (score, gain, probe, key, after)
    return best


@kernel
def best_cut(
    values: Floats,
    order: Longs,
    sides: int,
    slopes: Floats,
    members: Longs,
    terms: Floats,
    weighed: Floats,
) -> tuple[float, int, float, float]:
    """The best threshold's gain and side, and the two values that it lies between.

    `values` is for the first members, NaN where the test fails anyway, and `order` sorts it. Side
    0 means that no threshold beats having a value at all.
    """
    whole = weigh(slopes, members, len(values), terms, weighed)
    g = h = 0.0
    present = 0
    for place in range(len(values)):
        if not np.isnan(values[place]):
            g, h, present = g + weighed[place, 0], h + weighed[place, 1], present + 1
    best = (_gain(g, h, float(present), whole, terms), 0, 0.0, 0.0)
    low_g = low_h = 0.0
    for rank in range(1, present if sides else 0):
        place = order[rank - 1]
        low_g, low_h = low_g + weighed[place, 0], low_h + weighed[place, 1]
        below, above = values[place], values[order[rank]]
        # Sums that differ only by rounding must stay on one side.
        if above - below <= 1e-12 * max(abs(below), abs(above)):
            continue
        for side in (AT_LEAST, AT_MOST):
            if sides & side:
                if side == AT_LEAST:
                    gain = _gain(g - low_g, h - low_h, float(present - rank), whole, terms)
                else:
                    gain = _gain(low_g, low_h, float(rank), whole, terms)
                if gain > best[0] + 1e-9 * abs(gain):
                    best = (gain, side, below, above)
    return best


@kernel
def counted_gain(
    multiples: Floats, flat: bool, slopes: Floats, members: Longs, terms: Floats, weighed: Floats
) -> float:
    """The gain if the first members get the leaf's value so many times; those with 0 fail.

    If `flat`, these get no leaf of their own, and all members share one shift.
    """
    whole = weigh(slopes, members, len(multiples), terms, weighed)
    g = h = n = once_g = once_h = mixed = 0.0
    for place in range(len(multiples)):
        times = multiples[place]
        if times > 0:
            once_g, once_h, n = once_g + weighed[place, 0], once_h + weighed[place, 1], n + 1
            g, h = g + times * weighed[place, 0], h + times * times * weighed[place, 1]
            mixed += times * weighed[place, 1]
    if n < terms[MIN_LEAF]:
        return -np.inf
    if flat:
        share = mixed / max(whole[1], 1e-300)
        return leaf_gain(
            g - share * whole[0], max(h - share * mixed, 0.0), terms[L2], terms[MAX_STEP]
        )
    no = leaf_gain(whole[0] - once_g, max(whole[1] - once_h, 0.0), terms[L2], terms[MAX_STEP])
    return leaf_gain(g, h, terms[L2], terms[MAX_STEP]) + no - whole[3]


@kernel
def rough_gains(
    values: Floats,
    slopes: Floats,
    members: Longs,
    terms: Floats,
    weighed: Floats,
    histogram: Floats,
    gains: Floats,
) -> None:
    """Fill `gains` with about what `best_cut` would find on each row of `values`, unsorted."""
    whole = weigh(slopes, members, values.shape[1], terms, weighed)
    bins = len(histogram)
    for row in range(len(values)):
        least, total, n = np.inf, 0.0, 0.0
        for value in values[row]:
            if not np.isnan(value):
                least, total, n = min(least, value), total + value, n + 1
        for cell in range(bins):
            histogram[cell, 0] = histogram[cell, 1] = histogram[cell, 2] = 0.0
        # The mean falls in the middle bin, however long the upper tail is.
        middle, g, h = max(total / max(n, 1.0) - least, 1e-300), 0.0, 0.0
        for place in range(values.shape[1]):
            above = values[row, place] - least
            if above >= 0:
                cell = min(int(bins * (above / (above + middle))), bins - 1)
                histogram[cell, 0] += weighed[place, 0]
                histogram[cell, 1] += weighed[place, 1]
                histogram[cell, 2] += 1.0
                g, h = g + weighed[place, 0], h + weighed[place, 1]
        gain, low_g, low_h, low_n = -np.inf, 0.0, 0.0, 0.0
        for cell in range(bins):
            gain = max(gain, _gain(g - low_g, h - low_h, n - low_n, whole, terms))
            low_g, low_h = low_g + histogram[cell, 0], low_h + histogram[cell, 1]
            low_n += histogram[cell, 2]
            gain = max(gain, _gain(low_g, low_h, low_n, whole, terms))
        gains[row] = gain
