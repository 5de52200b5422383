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
def hide(graph: Any, hiding: Any, gone: Any, query: Any) -> None:
    for step in range(len(gone)):
        is_hidden = query[1] >= 0 and hiding[query[2], step]
        gone[step] = is_hidden and _linked(graph, query[0], step, query[1])


@subroutine
def hidden_end(gone: Any, start: int, other: int, node: int, step: int) -> int:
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
        cut = hidden_end(work.gone, start, other, node, step)
        there = earlier[i, 0] / (high - low - (cut >= 0))
        for link in range(low, high):
            end = np.int64(graph.ends[link])
            if end == cut:
                continue
            back = earlier[i, 1] / (
                graph.returns[link] - (hidden_end(work.gone, start, other, end, step ^ 1) >= 0)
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
    hide(graph, plan.hiding, work.gone, query)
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
            cut = hidden_end(work.gone, start, other, start, step)
            high = int(constant != cut and _linked(graph, start, step, constant))
        elif start == answer:
            low, high = _span(graph, constant, step ^ 1)
        for link in range(low, high):
            end = answer if is_own else np.int64(graph.ends[link])
            if not is_own and end == hidden_end(work.gone, start, other, constant, step ^ 1):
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
def uniform(state: Any) -> float:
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
    at, taken = uniform(state), 0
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
def measure(graph: Any, plan: Any, work: Any, queries: Any, limits: Any, costs: Any) -> None:
    """Add up the links that each row of the tree follows. One past its limit is given up."""
    for q in range(len(queries)):
        query, row = queries[q], 1
        _begin(graph, plan, work, query)
        while row < len(plan.tree):
            depth, step, _, after = plan.tree[row]
            if costs[row] <= limits[row]:
                costs[row] += _advance(graph, work, depth, step, query[0], query[1])
            row = row + 1 if costs[row] <= limits[row] and work.sizes[depth] else after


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
