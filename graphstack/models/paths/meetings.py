"""Finding paths: sampled walks from both ends of a hidden link, joined where they meet."""

from typing import Any, NamedTuple

import numpy as np

from graphstack.engine.compiled import kernel, subroutine
from graphstack.models.paths.kernels import hidden_end, hide, uniform


class Meetings(NamedTuple):
    """Scratch space for the walks from both ends of a link, and a hash table of their paths.

    `paths` has rows of: code, last query, and number of queries. `merits` has the weight of the
    last query's walks, and the sum of the square roots of the earlier ones'.
    """

    walks: Any
    odds: Any
    paths: Any
    merits: Any


@subroutine
def _grow(graph: Any, gone: Any, query: Any, walks: Any, odds: Any, depth: int, state: Any) -> int:
    """List walks from the node in the first row that repeat no node: all, or a fair sample.

    A row has the last node, the depth, the row before and the last step. `odds` has each walk's
    probability over its chance of being listed.
    """
    first, count = 0, 1
    for level in range(depth):
        last, total = count, 0
        for row in range(first, last):
            node = walks[row, 0]
            total += graph.starts[graph.groups[node + 1]] - graph.starts[graph.groups[node]]
        room = (len(walks) - count) // (depth - level)
        # Each group gets an equal share, so that a hub's many links do not crowd out the few.
        groups = 1
        for row in range(first, last):
            groups += graph.groups[walks[row, 0] + 1] - graph.groups[walks[row, 0]]
        share = room if total <= room else room / groups
        for row in range(first, last):
            node = walks[row, 0]
            for group in range(graph.groups[node], graph.groups[node + 1]):
                low, high, step = (
                    graph.starts[group],
                    graph.starts[group + 1],
                    np.int64(graph.steps[group]),
                )
                stride = max(1.0, (high - low) / share)
                at = low + uniform(state) * stride
                while at < high and count < len(walks):
                    end, earlier = graph.ends[int(at)], row
                    at += stride
                    while earlier >= 0 and walks[earlier, 0] != end:
                        earlier = walks[earlier, 2]
                    if earlier < 0 and end != hidden_end(gone, query[0], query[1], node, step):
                        walks[count, 0], walks[count, 1] = end, level + 1
                        walks[count, 2], walks[count, 3] = row, step
                        odds[count] = (
                            odds[row]
                            * stride
                            / np.sqrt((high - low) * graph.returns[int(at - stride)])
                        )
                        count += 1
        first = last
    return count


@subroutine
def _apart(out: Any, row: int, home: Any, other: int) -> bool:
    """Whether two walks share no node but their last."""
    row = out[row, 2]
    while row >= 0:
        at = home[other, 2]
        while at >= 0:
            if home[at, 0] == out[row, 0]:
                return False
            at = home[at, 2]
        row = out[row, 2]
    return True


@subroutine
def _note(found: Any, code: int, query: int, weight: float) -> None:
    size = len(found.paths)
    for attempt in range(16):  # a path that finds the table crowded is among the rare ones
        at = (((code * 6364136223846793005) >> 33) + attempt) & (size - 1)
        if found.paths[at, 0] in (0, code):
            if found.paths[at, 0] == 0 or found.paths[at, 1] != query:
                found.paths[at, 0], found.paths[at, 1] = code, query
                found.paths[at, 2] += 1
                found.merits[at, 1] += np.sqrt(found.merits[at, 0])
                found.merits[at, 0] = 0.0
            found.merits[at, 0] += weight
            return


@kernel
def meet(
    graph: Any, plan: Any, work: Any, queries: Any, length: int, state: Any, found: Any
) -> None:
    """Tally the paths of the walks that join the ends of each hidden link.

    A path's code has its steps, counted from 1, as digits: the first is the highest.
    """
    out, home, base = found.walks[0], found.walks[1], len(work.gone) + 1
    for q in range(len(queries)):
        query = queries[q]
        hide(graph, plan.hiding, work.gone, query)
        for side in range(2):
            found.walks[side, 0, 0], found.walks[side, 0, 2] = query[side], -1
            found.odds[side, 0] = 1.0
        outs = _grow(graph, work.gone, query, out, found.odds[0], (length + 1) // 2, state)
        homes = _grow(graph, work.gone, query, home, found.odds[1], length // 2, state)
        for row in range(homes):  # a list for each node, through column 4
            home[row, 4], work.place[home[row, 0]] = work.place[home[row, 0]], row + 1
        budget = 4 * len(out)
        for row in range(1, outs):
            other = work.place[out[row, 0]] - 1
            while other >= 0 and budget:
                if 0 <= out[row, 1] - home[other, 1] <= 1 and _apart(out, row, home, other):
                    code, unit, at = 0, 1, row
                    while at > 0:
                        code, unit, at = code + unit * (out[at, 3] + 1), unit * base, out[at, 2]
                    at = other
                    while at > 0:
                        code, at = code * base + (home[at, 3] ^ 1) + 1, home[at, 2]
                    _note(found, code, q, found.odds[0, row] * found.odds[1, other])
                    budget -= 1
                other = home[other, 4] - 1
        for row in range(homes):
            work.place[home[row, 0]] = 0
