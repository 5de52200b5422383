"""What a relation's model may use: paths that join the ends of its links, and rules with constants.

Work is counted in links followed, never in seconds, so that one seed gives one model.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from graphstack.models.paths import kernels
from graphstack.models.paths.links import Links, Longs
from graphstack.models.paths.meetings import Meetings, meet
from graphstack.models.paths.walks import Path, Scorer, Walker, random_state

TWINS_FROM = 0.8  # two relations that share so many of their links state the same thing
WALKS, TABLE = 1000, 1 << 17  # listed from each end of a link; paths that are told apart
LONGER = 0.5  # what a further step costs a path, as a share of its merit
SHORT, FOR_LONG_PATHS = 3, 15_000  # steps; and the links that longer paths may follow for a query
MAX_RULES, LEAST_SUPPORT, FOR_RULES = 500, 3, 5_000_000

Price = dict[tuple[int, int], float]  # links followed for a query, by each side's prefix of a path


def twins(links: Links, within: float = 1.0) -> NDArray[np.bool_]:
    """For each relation, the steps from head to tail that would give its link away.

    The first row has those that never occur without the link, and so can suggest nothing new. The
    second adds those that nearly always come with it. To allow for strays, lower `within`.
    """
    heads, relations, tails = links.triples.T
    pairs = np.concatenate([heads * links.node_count + tails, tails * links.node_count + heads])
    rows, steps = np.unique(pairs, return_inverse=True)[1], np.r_[2 * relations, 2 * relations + 1]
    shape = len(rows), 2 * len(links.relations)
    joined = sparse.csc_array((np.ones(len(rows), np.int32), (rows, steps)), shape)
    shared, sizes = (joined[:, ::2].T @ joined).tocoo(), np.bincount(steps, minlength=shape[1])
    found = np.zeros((len(links.relations), 2, shape[1]), bool)
    always = shared.data >= within * sizes[shared.col]
    mostly = shared.data >= TWINS_FROM * np.maximum(sizes[shared.col], sizes[2 * shared.row])
    found[shared.row, 0, shared.col], found[shared.row, 1, shared.col] = always, always | mostly
    own = np.arange(len(links.relations))
    found[own, :, 2 * own] = True
    return found


def joining_paths(
    walker: Walker,
    blank: Scorer,
    queries: Longs,
    length: int,
    most: int,
    random: np.random.Generator,
) -> list[Path]:
    """The paths by which walks join the ends of two or more hidden links, the likeliest first."""
    base = walker.step_count + 1
    length = min(length, int(62 / np.log2(base)))
    found = Meetings(
        np.zeros((2, WALKS, 5), np.int64),
        np.zeros((2, WALKS)),
        np.zeros((TABLE, 3), np.int64),
        np.zeros((TABLE, 2)),
    )
    state, plan = random_state(random), blank.plan(0)
    meet(walker.graph, plan, walker.work, queries, length, state, found)
    codes, _, support = found.paths[kept := found.paths[:, 2] > 1].T
    digits = codes[:, None] // base ** np.arange(length)[::-1] % base
    merits = (found.merits[kept, 1] + np.sqrt(found.merits[kept, 0])) * (1 - 1 / support)
    order = np.argsort(-merits * LONGER ** (digits > 0).sum(axis=1), kind="stable")
    return [tuple(each - 1 for each in row if each) for row in digits[order[:most]].tolist()]


def walked_from(walker: Walker, queries: Longs, side: int) -> Longs:
    """The places of the links that are learned from this end.

    One walk from a hub costs as much as thousands of others, so its links are left to their other
    ends.
    """
    return np.flatnonzero(walker.is_hub[queries[:, side]] <= walker.is_hub[queries[:, 1 - side]])


def affordable(walker: Walker, all_: Scorer, tried: Longs, budget: int) -> dict[Path, Price]:
    """The first paths that together follow at most `budget` links for a query."""
    costs = []
    limits = budget / 2, min(FOR_LONG_PATHS, budget / 4)  # for short paths and for long ones
    for side in (0, 1):
        plan = all_.plan(side)
        found = np.zeros(len(plan.tree), np.int64)
        starts = from_side(tried[walked_from(walker, tried, side)], side)
        most = np.where(plan.tree[:, 0] > SHORT, limits[1], limits[0]) * 2 * len(tried)
        kernels.measure(walker.graph, plan, walker.work, starts, most, found)
        means = (found / (2 * len(tried))).tolist()
        above, own = [0] * (1 + plan.tree[:, 0].max()), {}
        for row, (depth, _, column, _) in enumerate(plan.tree.tolist()):
            above[depth] = row
            own[column] = {(side, each): means[each] for each in above[: depth + 1]}
        costs.append(own)
    kept, spent = {}, [0.0, 0.0]
    paid: set[tuple[int, int]] = set()
    for column, path in enumerate(all_.paths):
        rows, is_long = costs[0][column] | costs[1][column], len(path) > SHORT
        cost = sum(rows[each] for each in rows.keys() - paid)
        if len(path) < 2 or spent[is_long] + cost <= limits[is_long]:
            kept[path] = rows
            paid |= rows.keys()
            spent[is_long] += cost
    return kept


def cost_of(prices: Iterable[Price]) -> float:
    """Paths pay once for a prefix that they share."""
    return sum({prefix: cost for each in prices for prefix, cost in each.items()}.values())


def from_side(queries: Longs, side: int) -> Longs:
    return np.ascontiguousarray(queries[:, [side, 1 - side, 2]])


def constant_rules(walker: Walker, links: Longs) -> Longs:
    """Rules such as "what has genre jazz is liked by ann", as `Scorer.rules` holds them."""
    graph, found = walker.graph, []
    for side in (0, 1):
        free, named = links[:, 2 * side], links[:, 2 - 2 * side]
        counts = np.bincount(named)[named]
        order = np.lexsort((named, -counts))[: np.count_nonzero(counts >= LEAST_SUPPORT)]
        free, named = free[order], named[order]
        first = graph.starts[graph.groups[free]]
        sizes = graph.starts[graph.groups[free + 1]] - first
        if len(beyond := named[np.cumsum(sizes) > FOR_RULES]):  # an answer is counted whole or not
            sizes[np.isin(named, beyond)] = 0
        at = np.repeat(first - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
        named = np.repeat(named, sizes)
        useful = (graph.returns[at] >= LEAST_SUPPORT) & (graph.ends[at] != named)
        at, named = at[useful], named[useful]
        steps = graph.steps[np.searchsorted(graph.starts, at, "right") - 1]
        keys = (named * walker.step_count + steps) * walker.node_count + graph.ends[at]
        _, one, support = np.unique(keys, return_index=True, return_counts=True)
        body = graph.returns[at[one]]
        merits, less = (
            np.maximum(each - LEAST_SUPPORT + 1, 0) ** 2 / (body + kernels.DOUBT)
            for each in (support, support - 1)
        )
        bar = np.sort(merits)[-MAX_RULES - 1] if len(merits) > MAX_RULES else 0
        rules = [np.full(len(one), side), steps[one], graph.ends[at[one]], named[one]]
        found.append(np.column_stack([*rules, support, body, less > bar])[merits > bar])
    return np.concatenate(found).astype(np.int64)
