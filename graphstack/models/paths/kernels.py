"""Walks from one node at a time, with one link hidden. No kernel visits more than it reaches.

A query is a row of: the start, the other end of the hidden link or -1, and the row of
`Plan.hiding` that says which steps between the two are hidden.
"""

from typing import Any, NamedTuple

import numpy as np

from graphstack.engine.compiled import kernel, subroutine

DOUBT = 5.0  # added to the number of nodes that meet a rule's body
HARD = 0.8  # the share of the draws that go by score


class Adjacency(NamedTuple):
    """Each node's groups, one for each step that leaves it, and each group's sorted ends.

    `returns` has for each end the number of ways back from it by the same relation.
    """

    groups: Any
    steps: Any
    starts: Any
    ends: Any
    returns: Any


class Plan(NamedTuple):
    """What to compute from a start.

    `tree` has the paths as a prefix tree in preorder: depth, last step, column or -1, and the row
    after the subtree. `rules` has the rules with constants, by column: column, whether the start is
    the rule's variable, step, the constant that it leads to, the answer, and the rest of
    `Scorer.rules`.
    """

    tree: Any
    rules: Any
    hiding: Any
    weights: Any


class Work(NamedTuple):
    """Scratch space. `place`, `slot` and `mark` are all zeros between queries.

    For each depth, `nodes` has those reached, and `chances` the probability of the walk there and
    of the walk back. `reached` lists the nodes that have a score, and `mark` their places from 1.
    """

    nodes: Any
    chances: Any
    sizes: Any
    place: Any
    gone: Any
    mark: Any
    reached: Any
    scores: Any
    slot: Any


class Sample(NamedTuple):
    """What `sample` fills in: for the first ends of each query, the rows of a sparse matrix."""

    step: int
    ends: Any
    weights: Any
    sizes: Any
    columns: Any
    values: Any
    block: Any
    none: Any  # a block of no rows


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
def _search(values: Any, low: int, high: int, wanted: int) -> int:
    end = high
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low if low < end and values[low] == wanted else -1


@subroutine
def _span(graph: Any, node: int, step: int) -> tuple[int, int]:
    group = _search(graph.steps, graph.groups[node], graph.groups[node + 1], step)
    return (0, 0) if group < 0 else (graph.starts[group], graph.starts[group + 1])


@subroutine
def _linked(graph: Any, node: int, step: int, other: int) -> bool:
    low, high = _span(graph, node, step)
    return _search(graph.ends, low, high, other) >= 0


@subroutine
def _hide(graph: Any, hiding: Any, gone: Any, query: Any) -> None:
    for step in range(len(gone)):
        is_hidden = query[1] >= 0 and hiding[query[2], step]
        gone[step] = is_hidden and _linked(graph, query[0], step, query[1])


@subroutine
def _cut(gone: Any, start: int, other: int, node: int, step: int) -> int:
    """The end that is hidden from this node by this step, or -1."""
    if node == start and gone[step]:
        return other
    return start if node == other and gone[step ^ 1] else -1


@subroutine
def _advance(graph: Any, work: Any, depth: int, step: int, start: int, other: int) -> int:
    """Fill in one depth from the one before, and count the links that were followed."""
    nodes, chances, place, size, followed = work.nodes[depth], work.chances[depth], work.place, 0, 0
    before, earlier = work.nodes[depth - 1], work.chances[depth - 1]
    for i in range(work.sizes[depth - 1]):
        node = np.int64(before[i])  # so that each subroutine is compiled for one type
        low, high = _span(graph, node, step)
        followed += 1 + high - low
        if low == high:
            continue
        cut = _cut(work.gone, start, other, node, step)
        there = earlier[i, 0] / (high - low - (cut >= 0))
        for link in range(low, high):
            end = np.int64(graph.ends[link])
            if end == cut:
                continue
            back = earlier[i, 1] / (
                graph.returns[link] - (_cut(work.gone, start, other, end, step ^ 1) >= 0)
            )
            at = place[end]
            if at:
                chances[at - 1, 0] += there
                chances[at - 1, 1] += back
            else:
                nodes[size], chances[size, 0], chances[size, 1] = end, there, back
                size += 1
                place[end] = size
    for i in range(size):
        place[nodes[i]] = 0
    work.sizes[depth] = size
    return followed


@subroutine
def _begin(graph: Any, plan: Any, work: Any, query: Any) -> None:
    _hide(graph, plan.hiding, work.gone, query)
    work.nodes[0, 0], work.sizes[0] = query[0], 1
    work.chances[0, 0, 0] = work.chances[0, 0, 1] = 1.0


@subroutine
def _apply_rules(graph: Any, rules: Any, work: Any, query: Any, first: int) -> int:
    """At depth 1, each end's greatest confidence by one column's rules. Gives the next row."""
    start, other, size, row = query[0], query[1], 0, first
    nodes, chances = work.nodes[1], work.chances[1]
    while row < len(rules) and rules[row, 0] == rules[first, 0]:
        _, is_own, step, constant, answer, support, body, is_firm = rules[row]
        row += 1
        low = high = 0
        if is_own:
            cut = _cut(work.gone, start, other, start, step)
            high = int(constant != cut and _linked(graph, start, step, constant))
        elif start == answer:
            low, high = _span(graph, constant, step ^ 1)
        for link in range(low, high):
            end = answer if is_own else np.int64(graph.ends[link])
            if not is_own and end == _cut(work.gone, start, other, constant, step ^ 1):
                continue
            if end == other and not is_firm:  # it was chosen only thanks to the hidden link
                continue
            confidence = (support - 1 - (end == other)) / (body + DOUBT)
            at = work.place[end]
            if at:
                chances[at - 1, 0] = chances[at - 1, 1] = max(chances[at - 1, 0], confidence)
            elif confidence > 0:
                nodes[size], chances[size, 0], chances[size, 1] = end, confidence, confidence
                size += 1
                work.place[end] = size
    for i in range(size):
        work.place[nodes[i]] = 0
    work.sizes[1] = size
    return row


@subroutine
def _spread(graph: Any, plan: Any, work: Any, query: Any, block: Any) -> int:
    """Score all that a query reaches, and count them. With a `block`, only fill in its rows.

    Walks that return to the start do not count: there are many, and they say nothing.
    """
    _begin(graph, plan, work, query)
    tree, count, row, rule = plan.tree, 0, 0, 0
    while row < len(tree) or rule < len(plan.rules):
        if row < len(tree):
            depth, step, column, after = tree[row]
            if depth:
                _advance(graph, work, depth, step, query[0], query[1])
            row = row + 1 if work.sizes[depth] else after
        else:
            depth, column = 1, plan.rules[rule, 0]
            rule = _apply_rules(graph, plan.rules, work, query, rule)
        for i in range(work.sizes[depth] if column >= 0 else 0):
            node = work.nodes[depth, i]
            if (len(block) and not work.slot[node]) or (depth and node == query[0]):
                continue
            value = np.sqrt(np.sqrt(work.chances[depth, i, 0] * work.chances[depth, i, 1]))
            if len(block):
                block[work.slot[node] - 1, column] = value
                continue
            if not work.mark[node]:
                work.reached[count], work.scores[count] = node, 0.0
                count += 1
                work.mark[node] = count
            work.scores[work.mark[node] - 1] += plan.weights[column] * value
    return count


@subroutine
def _unmark(work: Any, count: int) -> None:
    for i in range(count):
        work.mark[work.reached[i]] = 0


@kernel
def spread(graph: Any, plan: Any, work: Any, query: Any, ends: Any, block: Any) -> int:
    """As `_spread`. `block` gets a row of columns for each of `ends`, which are distinct."""
    for i in range(len(ends)):
        work.slot[ends[i]] = i + 1
    count = _spread(graph, plan, work, query, block)
    for i in range(len(ends)):
        work.slot[ends[i]] = 0
    _unmark(work, count)
    return count


@subroutine
def _uniform(state: Any) -> float:
    state[0] = state[0] * 6364136223846793005 + 1442695040888963407
    return float((state[0] >> 11) & ((1 << 53) - 1)) / (1 << 53)


@subroutine
def _draw(work: Any, count: int, ends: Any, weights: Any, state: Any) -> None:
    """Draw reached nodes, mostly those that score high. Each stands for `weights` of them.

    A score of -inf marks one that may not be drawn.
    """
    scores, best, total, allowed = work.scores, -np.inf, 0.0, 0
    for i in range(count):
        best = max(best, scores[i])
    for i in range(count):
        allowed += scores[i] > -np.inf
        scores[i] = np.exp(scores[i] - best) if scores[i] > -np.inf else -1.0
        total += max(scores[i], 0.0)
    at, taken = _uniform(state), 0
    for i in range(count):
        if scores[i] >= 0:
            expected = len(ends) * (HARD * scores[i] / total + (1 - HARD) / allowed)
            times = int(at + expected)
            at += expected - times
            if times and taken < len(ends):
                ends[taken], weights[taken] = work.reached[i], times / expected
                taken += 1


@kernel
def sample(
    graph: Any, known: Any, plan: Any, work: Any, queries: Any, prior: Any, state: Any, out: Any
) -> int:
    """Training rows for each query: its answer, then reached ends, then any others.

    `out.ends` comes with the answers and the others, and `out.weights` with what each stands for.
    An end that is a `known` link gets the weight 0. Gives the number of values in the rows.
    """
    drawn, filled = len(out.block), 0
    for q in range(len(queries)):
        query, ends, weights = queries[q], out.ends[q], out.weights[q]
        count = _spread(graph, plan, work, query, out.none)
        for i in range(drawn, len(ends)):
            if work.mark[ends[i]] or _linked(known, query[0], out.step, ends[i]):
                weights[i] = 0.0
        for i in range(count):
            work.scores[i] += prior[work.reached[i]]
        low, high = _span(known, query[0], out.step)
        for link in range(low, high):
            at = work.mark[known.ends[link]]
            if at:
                work.scores[at - 1] = -np.inf
        _unmark(work, count)
        _draw(work, count, ends[1:drawn], weights[1:drawn], state)
        for i in range(drawn):
            if weights[i] > 0:
                work.slot[ends[i]] = i + 1
        _spread(graph, plan, work, query, out.block)
        for i in range(drawn):
            work.slot[ends[i]] = 0
            for column in range(out.block.shape[1]):
                value = out.block[i, column]
                if value:
                    out.columns[filled], out.values[filled], out.block[i, column] = column, value, 0
                    out.sizes[q, i] += 1
                    filled += 1
    return filled


@kernel
def measure(graph: Any, plan: Any, work: Any, queries: Any, limit: int, costs: Any) -> None:
    """Add up the links that each row of the tree follows. One past `limit` is given up."""
    for q in range(len(queries)):
        query, row = queries[q], 1
        _begin(graph, plan, work, query)
        while row < len(plan.tree):
            depth, step, _, after = plan.tree[row]
            if costs[row] > limit:
                row = after
                continue
            costs[row] += _advance(graph, work, depth, step, query[0], query[1])
            row = row + 1 if work.sizes[depth] else after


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
                at = low + _uniform(state) * stride
                while at < high and count < len(walks):
                    end, earlier = graph.ends[int(at)], row
                    at += stride
                    while earlier >= 0 and walks[earlier, 0] != end:
                        earlier = walks[earlier, 2]
                    if earlier < 0 and end != _cut(gone, query[0], query[1], node, step):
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
        _hide(graph, plan.hiding, work.gone, query)
        for side in range(2):
            found.walks[side, 0, 0], found.walks[side, 0, 2] = query[side], -1
            found.odds[side, 0] = 1.0
        outs = _grow(graph, work.gone, query, out, found.odds[0], (length + 1) // 2, state)
        homes = _grow(graph, work.gone, query, home, found.odds[1], length // 2, state)
        for row in range(homes):  # a list for each node, through column 4
            home[row, 4], work.place[home[row, 0]] = work.place[home[row, 0]], row + 1
        budget = 8 * len(out)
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


@kernel
def linked(graph: Any, starts: Any, step: int, ends: Any, found: Any) -> None:
    for i in range(len(starts)):
        found[i] = _linked(graph, starts[i], step, ends[i])


@kernel
def score_pairs(
    graph: Any, plan: Any, work: Any, queries: Any, ends: Any, scores: Any, none: Any
) -> None:
    """What paths and rules add to each query's end. Equal queries in a row share one walk."""
    count = 0
    for q in range(len(queries)):
        if not q or queries[q, 0] != queries[q - 1, 0] or queries[q, 1] != queries[q - 1, 1]:
            _unmark(work, count)
            count = _spread(graph, plan, work, queries[q], none)
        at = work.mark[ends[q]]
        scores[q] = work.scores[at - 1] if at else 0.0
    _unmark(work, count)
