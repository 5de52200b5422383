"""Which one-literal refinements of a part each example satisfies, found in one pass and cached.

A probe is a literal that may follow the part, with one statistic of its solutions. Each choice of
the probe's constants is a group, and a feature is a group and the bin of that statistic. An
example's record lists its features. Records do not depend on labels, so every fit reuses them.
"""

import numpy as np

from graphstack.engine.compiled import kernel, subroutine
from graphstack.engine.proof_kernels import COUNT, Floats, Ints, Longs, locate, solve

# The columns of a probe's row in `measures`.
STATISTIC = 0
DRIVER = 1  # the one variable of the part that the probe reads, or EVERY_SOLUTION
FIRST_GROUP = 2
KEYS = 3  # where each fact's choice of constants lies in `codes`, or -1
AMOUNTS = 4  # where each fact's number lies in `numbers`
EDGES = 5  # where the edges between bins lie in `numbers`
BINS = 6
SIDES = 7  # which of AT_LEAST and AT_MOST a threshold may be
EVERY_SOLUTION = -1
AT_LEAST, AT_MOST = 1, 2
EXISTS, LARGEST, SMALLEST, NUMBER_OF, SUM, MEAN = range(6)
BIN_BITS = 6

# A record starts with these, goes on with its features, and ends with the example's row.
BLOCK, COST, CUT_SHORT, LENGTH, FEATURES = range(5)
MAX_FEATURES = 1 << 15
MAX_FACTS_SCANNED = 1 << 12
MAX_PROOF_STEPS = 1 << 14
MIN_SAMPLE = 48
LOOKUP_COST = 16  # of finding a record, in units of reading one feature


@kernel
def expand(
    block: int,
    plan: Ints,
    steps: Ints,
    measures: Ints,
    limit: int,
    reuse: int,
    codes: Ints,
    numbers: Floats,
    rows: Ints,
    members: Longs,
    budget: int,
    records: Ints,
    slots: Ints,
    registers: Ints,
    ranges: Longs,
    solutions: Ints,
    bindings: Ints,
    tallies: Floats,
    where: Ints,
    positions: Ints,
) -> tuple[int, bool]:
    """Put the place of each member's record in `positions`, until `budget` is spent.

    Returns how many members that was, and whether any record lacks solutions. A cached record is
    charged as a new one would be, so that the cache never changes a model. `records[0]` is the
    first free place, and `slots` a table of places in which a clash merely forgets one.
    """
    width, cut_short = rows.shape[1], False
    for done in range(len(members)):
        if budget < 0 and done >= MIN_SAMPLE:
            return done, cut_short
        row = rows[members[done]]
        slot = np.int64(block) * 40_503
        for place in range(width):
            slot += np.int64(row[width - 1 - place]) * (1 + place * place * 1_021)
        slot &= len(slots) - 1
        at = np.int64(slots[slot])
        known = at > 0 and records[at + BLOCK] == block
        for place in range(width):
            known = known and records[at + FEATURES + records[at + LENGTH] + place] == row[place]
        if not known:
            at = np.int64(records[0])
            record = records[at:]
            for place in range(1, width):
                registers[place - 1] = row[place]
            work = solve(
                plan, codes, np.int64(row[0]), registers, ranges, ranges[:0], solutions, limit,
                np.int64(MAX_PROOF_STEPS), numbers, np.int64(-1), tallies[0],
            )  # fmt: skip
            found = int(tallies[0, COUNT])
            record[BLOCK], record[LENGTH] = block, 0
            record[CUT_SHORT] = work > MAX_PROOF_STEPS or (found == limit and len(plan) > 0)
            if found:
                work += _probe_all(
                    steps, measures, codes, numbers, np.int64(row[0]), solutions[:found],
                    bindings, tallies, where, record,
                )  # fmt: skip
            record[COST] = LOOKUP_COST + record[LENGTH] + work // reuse
            for place in range(width):
                record[FEATURES + record[LENGTH] + place] = row[place]
            records[0] += FEATURES + record[LENGTH] + width
            slots[slot] = at
        positions[done] = at
        budget -= records[at + COST]
        cut_short |= records[at + CUT_SHORT] != 0
    return len(members), cut_short


@subroutine
def _distinct(solutions: Ints, driver: int, bindings: Ints, where: Ints) -> int:
    """Fill `bindings` with a solution for each value of the driver, and how many share it."""
    size = 0
    for solution in range(len(solutions)):
        if driver != EVERY_SOLUTION:
            value = solutions[solution, driver]
            seen = where[value]
            if seen < size and solutions[bindings[seen, 0], driver] == value:
                bindings[seen, 1] += 1
                continue
            where[value] = size
        bindings[size, 0], bindings[size, 1] = solution, 1
        size += 1
    return size


@subroutine
def _probe_all(
    steps: Ints,
    measures: Ints,
    codes: Ints,
    numbers: Floats,
    world: int,
    solutions: Ints,
    bindings: Ints,
    tallies: Floats,
    where: Ints,
    record: Ints,
) -> int:
    """Write the features of one example's solutions; probes come sorted by driver.

    `where` is never cleared: an entry counts only if the list that it points into points back.
    """
    work, length, driver, size = 0, 0, EVERY_SOLUTION - 1, 0
    for probe in range(len(measures)):
        measure, step = measures[probe], steps[probe]
        statistic, keys = measure[STATISTIC], measure[KEYS]
        if measure[DRIVER] != driver:
            driver = np.int64(measure[DRIVER])
            size = _distinct(solutions, driver, bindings, where)
        groups, scanned = 0, 0
        for binding in range(size):
            start, end = locate(step, codes, world, solutions[bindings[binding, 0]])
            times = bindings[binding, 1]
            work += 2
            if start < end and keys < 0 and (statistic == EXISTS or statistic == NUMBER_OF):  # noqa: SIM109
                times, end = times * (end - start), start + 1
            scanned += end - start
            if scanned > MAX_FACTS_SCANNED:
                record[CUT_SHORT], end = True, end - (scanned - MAX_FACTS_SCANNED)
            for fact in range(start, end):
                key = codes[keys + fact] if keys >= 0 else 0
                amount = numbers[measure[AMOUNTS] + fact] if measure[AMOUNTS] >= 0 else 1.0
                seen = np.int64(where[key])
                if seen >= groups or tallies[seen, 0] != key:
                    seen, where[key] = groups, groups
                    tallies[seen, 0], tallies[seen, 1] = key, 0.0
                    tallies[seen, 2] = amount if statistic <= SMALLEST else 0.0
                    groups += 1
                tallies[seen, 1] += times
                if statistic == LARGEST:
                    tallies[seen, 2] = max(tallies[seen, 2], amount)
                elif statistic == SMALLEST:
                    tallies[seen, 2] = min(tallies[seen, 2], amount)
                else:
                    tallies[seen, 2] += times * amount
            if scanned > MAX_FACTS_SCANNED or (groups and keys < 0 and statistic == EXISTS):
                break
        work += min(scanned, MAX_FACTS_SCANNED)
        if length + groups > MAX_FEATURES:
            record[CUT_SHORT], groups = True, MAX_FEATURES - length
        for seen in range(groups):
            value = tallies[seen, 2] / (tallies[seen, 1] if statistic == MEAN else 1.0)
            place = bin_of(value, numbers, np.int64(measure[EDGES]), np.int64(measure[BINS]))
            group = measure[FIRST_GROUP] + int(tallies[seen, 0])
            record[FEATURES + length + seen] = group << BIN_BITS | place
        length += groups
    record[LENGTH] = length
    return work


@subroutine
def bin_of(value: float, numbers: Floats, edges: int, bins: int) -> int:
    """How many of the edges are at most `value`."""
    low, high = 0, bins - 1
    if high == 0 or value < numbers[edges]:
        return 0
    while low < high:
        middle = (low + high) >> 1
        if numbers[edges + middle] <= value:
            low = middle + 1
        else:
            high = middle
    return low
