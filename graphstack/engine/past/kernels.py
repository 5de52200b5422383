"""Loops over a history: its moments are in order of key and then of time.

Each key's moments follow an empty one, its opening. A window is the moments after `low` up to and
including `high`, so that its sum is the difference of two running sums.
"""

from typing import Any

import numpy as np

from graphstack.engine.compiled import kernel
from graphstack.engine.proof_kernels import Floats, Ints, Longs


@kernel
def group(order: Ints, keys: Ints, places: Longs, grouped: Ints) -> None:
    """A stable counting sort. `places` has where each key's rows begin, and is used up."""
    for row in order:
        grouped[places[keys[row]]] = row
        places[keys[row]] += 1


@kernel
def find_moments(
    grouped: Ints, ends: Longs, times: Floats, openings: Ints, moment_of: Ints, dates: Floats
) -> int:
    """Number the moments of the rows in `grouped`, whose keys end at `ends`; return how many."""
    count = place = 0
    for key in range(len(ends)):
        openings[key], dates[count] = count, -np.inf
        first, count = place, count + 1
        while place < ends[key]:
            row = grouped[place]
            if place == first or times[row] > dates[count - 1]:
                dates[count], count = times[row], count + 1
            moment_of[row], place = count - 1, place + 1
    openings[len(ends)] = count
    return count


@kernel
def last_before(openings: Ints, dates: Floats, keys: Ints, limits: Floats, found: Ints) -> None:
    """For each key, its last moment before the limit, or its opening. The key -1 has no rows."""
    for place in range(len(keys)):
        low = high = 0
        if keys[place] >= 0:
            low, high = openings[keys[place]], openings[keys[place] + 1] - 1
        while low < high:
            middle = (low + high + 1) >> 1
            if dates[middle] < limits[place]:
                low = middle
            else:
                high = middle - 1
        found[place] = low


@kernel
def count_rows(moment_of: Ints, kept: Any, counts: Ints) -> None:
    """Add the rows that are kept to their moments. Those of no moment fall on the last cell."""
    for row in range(len(moment_of)):
        counts[moment_of[row]] += kept[row]


@kernel
def add_rows(moment_of: Ints, kept: Any, codes: Ints, numbers: Floats, sums: Floats) -> None:
    for row in range(len(moment_of)):
        if kept[row]:
            sums[moment_of[row]] += numbers[codes[row]]


@kernel
def greatest_rows(moment_of: Ints, kept: Any, codes: Ints, numbers: Floats, most: Floats) -> None:
    for row in range(len(moment_of)):
        if kept[row]:
            most[moment_of[row]] = max(most[moment_of[row]], numbers[codes[row]])


@kernel
def running_sums(openings: Ints, sums: Floats, running: Floats) -> None:
    """Each with its rounding error beside it (Knuth's two-sum), and begun again for each key.

    So neither another key's rows nor a huge value long ago can blur a window.
    """
    for key in range(len(openings) - 1):
        total = error = 0.0
        for moment in range(openings[key], openings[key + 1]):
            added = total + sums[moment]
            part = added - total
            error += (total - (added - part)) + (sums[moment] - part)
            total = added
            running[moment, 0], running[moment, 1] = total, error


@kernel
def window_sums(running: Floats, low: Ints, high: Ints, sums: Floats) -> None:
    for place in range(len(sums)):
        first, last = low[place], high[place]
        sums[place] = (running[last, 0] - running[first, 0]) + (
            running[last, 1] - running[first, 1]
        )


@kernel
def running_greatest(openings: Ints, values: Floats) -> None:
    for key in range(len(openings) - 1):
        for moment in range(openings[key] + 1, openings[key + 1]):
            values[moment] = max(values[moment], values[moment - 1])


@kernel
def window_greatest(
    values: Floats, low: Ints, high: Ints, order: Longs, queue: Ints, found: Floats
) -> None:
    """By a monotone queue. In `order`, neither end of the windows ever moves back."""
    head = tail = added = 0
    for place in order:
        for moment in range(max(added, low[place] + 1), high[place] + 1):
            while tail > head and values[queue[tail - 1]] <= values[moment]:
                tail -= 1
            queue[tail], tail = moment, tail + 1
        added = max(added, high[place] + 1)
        while queue[head] <= low[place]:
            head += 1
        found[place] = values[queue[head]]


@kernel
def window_distinct(
    codes: Ints, ends: Ints, low: Ints, high: Ints, order: Longs, seen: Ints, found: Floats
) -> None:
    """`codes` are in order of moment, and each moment's end at `ends`. `seen` begins as zeros."""
    first = last = distinct = 0
    for place in order:
        start = ends[low[place]]
        for row in range(first, min(start, last)):
            seen[codes[row]] -= 1
            distinct -= seen[codes[row]] == 0
        for row in range(max(start, last), ends[high[place]]):
            distinct += seen[codes[row]] == 0
            seen[codes[row]] += 1
        first, last = start, ends[high[place]]
        found[place] = distinct
