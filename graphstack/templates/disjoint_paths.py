"""The hlfl template for m > 1, exact up to a depth.

The Hsu-Lyuu-Flandrin-Li distance of two nodes is the least d such that m paths of length at
most d join them, with no inner node in common. Finding it is NP-hard in general, so the paths
up to the template's depth are listed, and searched for m disjoint ones.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from graphstack.errors import InputError
from graphstack.templates.weights import Stored, announce

MAX_PATHS = 200_000_000
MAX_COMPARISONS_A_PAIR = 20_000_000
PATHS_A_SECOND = 1_000_000

Inner = tuple[int, ...]  # a path without its two ends


def disjoint_path_weights(
    name: str, span: slice, adjacency: sparse.csr_array, m: int, depth: int
) -> Stored:
    """Weight 1 / d for the entities at a distance d of `depth` or less."""
    adjacency = _without_dead_ends(adjacency)
    announce(name, _count_paths(adjacency, span, depth), a_second=PATHS_A_SECOND, limit=MAX_PATHS)
    neighbours = [part.tolist() for part in np.split(adjacency.indices, adjacency.indptr[1:-1])]
    size = span.stop - span.start
    ends = {node for node in range(span.start, span.stop) if len(neighbours[node]) >= m}
    weights = sparse.lil_array((size, size))
    for source in sorted(ends):
        ends.remove(source)  # the distance is symmetric: each pair is met once
        for end, paths in _paths_from(neighbours, source, ends, depth).items():
            distance = _distance(name, paths, m)
            if distance:
                weights[source - span.start, end - span.start] = 1 / distance
    return Stored(name, (weights + weights.T).tocsr())


def _without_dead_ends(adjacency: sparse.csr_array) -> sparse.csr_array:
    """A node with one link can neither carry a path nor end two."""
    through = sparse.diags_array((np.diff(adjacency.indptr) > 1).astype(np.float64))
    kept = (through @ adjacency @ through).tocsr()
    kept.eliminate_zeros()
    return kept


def _count_paths(adjacency: sparse.csr_array, span: slice, depth: int) -> float:
    """The walks that never turn straight back, which are at least as many as the paths."""
    degrees = np.diff(adjacency.indptr).astype(np.float64)
    counts = [degrees, adjacency @ degrees - degrees]
    while len(counts) < depth:
        counts.append(adjacency @ counts[-1] - (degrees - 1) * counts[-2])
    return float(sum(count[span].sum() for count in counts))


def _paths_from(
    neighbours: Sequence[list[int]], source: int, ends: set[int], depth: int
) -> dict[int, list[Inner]]:
    """The simple paths to each of `ends`, shortest first."""
    paths: dict[int, list[Inner]] = defaultdict(list)
    inners: list[Inner] = [()]
    for length in range(1, depth + 1):
        longer = []
        for inner in inners:
            for node in neighbours[inner[-1] if inner else source]:
                if node != source and node not in inner:
                    if node in ends:
                        paths[node].append(inner)
                    if length < depth:
                        longer.append((*inner, node))
        inners = longer
    return paths


def _distance(name: str, paths: list[Inner], m: int) -> int:
    """The least length that admits m disjoint paths, or 0."""
    if len(paths) < m:
        return 0
    for length in sorted({len(inner) + 1 for inner in paths[m - 1 :]}):
        comparisons = 0
        for still_needed, compared in _packings([p for p in paths if len(p) < length], m):
            comparisons += compared
            if not still_needed:
                return length
            if comparisons > MAX_COMPARISONS_A_PAIR:
                raise InputError(
                    f"The template {name} passed its limit of {MAX_COMPARISONS_A_PAIR:,} "
                    "comparisons of paths for one pair. Ask for fewer paths or a smaller depth."
                )
    return 0


def _packings(paths: list[Inner], m: int) -> Iterator[tuple[int, int]]:
    """Backtrack for m disjoint paths; each step yields how many are missing, and its cost."""
    yield m, len(paths)
    if not m or len({path[:1] for path in paths}) < m or len({path[-1:] for path in paths}) < m:
        return
    if m > 1 and set(paths[0]).intersection(*paths):
        return
    for place, path in enumerate(paths):
        taken = set(path)
        yield m, len(paths) - place
        yield from _packings([p for p in paths[place + 1 :] if taken.isdisjoint(p)], m - 1)
