"""Turning a promising feature into a test: exact proofs, and the best threshold for it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.engine.proof_kernels import COUNT, GREATEST, LEAST, TOTAL, Floats, Longs
from graphstack.logic.rules import (
    Aggregate,
    Comparison,
    Conjunction,
    Literal,
    Operator,
    Quantity,
    renamed,
)
from graphstack.models.boosting.search import expansion_kernels as statistics
from graphstack.models.boosting.search.expansion_kernels import AT_LEAST
from graphstack.models.boosting.search.language import Part, Probe
from graphstack.models.boosting.search.nodes import Choice, Held, Node, Task
from graphstack.models.boosting.search.split_kernels import best_cut, counted_gain

# What a literal must gain to be worth its place, in units of the gain that chance gives.
LITERAL_COST = 2.0
# A test whose proofs are longer than this is passed over, which also keeps prediction quick.
STEPS_PER_EXAMPLE, STEPS_PER_TEST = 1000, 500_000


class Candidate(NamedTuple):
    """`origin` followed by the rest of `part`'s goals and by the probe's literal.

    `after` is the bin that the search put a threshold after, or -1 for none.
    """

    score: float
    gain: float
    origin: Held
    part: Part
    probe: Probe
    key: int
    after: int


class Verdict(NamedTuple):
    """A candidate's true worth on the node's first members. `side` is 0 for no threshold."""

    score: float
    gain: float
    candidate: Candidate
    part: Part
    side: int
    threshold: float
    values: Floats


def judge(task: Task, node: Node, sample: int, candidate: Candidate, terms: Floats) -> Verdict:
    probe = candidate.probe
    part = candidate.part.followed_by(probe.pattern, probe.inputs, candidate.key)
    sides = probe.measure.sides if candidate.after >= 0 else 0
    values = _values(task, part, probe, sides, node.members[:sample])
    offered = values
    if sides and task.shape.random_cuts:
        edge = part.language.store.numbers.array[probe.measure.edges + candidate.after]
        offered = _parted_only_at(edge, values)
    gain, side, threshold = cut(task, node.members, offered, sides, terms)
    if probe.measure.statistic == statistics.NUMBER_OF and side:
        threshold = math.ceil(threshold) if side == AT_LEAST else math.floor(threshold)
    verdict = Verdict(0.0, gain, candidate, part, side, threshold, values)
    if task.shape.counted:
        passes = compare(values, side, threshold)
        multiples, weighed = np.zeros(len(values)), np.empty((len(values), 2))
        multiples[passes] = _multiples(task, verdict, node.members[:sample][passes])
        gain = counted_gain(multiples, task.shape.flat, task.slopes, node.members, terms, weighed)
    return verdict._replace(score=candidate.score - candidate.gain + gain, gain=gain)


def cut(
    task: Task, members: Longs, values: Floats, sides: int, terms: Floats
) -> tuple[float, int, float]:
    """The gain, side and threshold of the best test on the first members' values."""
    order = values.argsort() if sides else members
    weighed = np.empty((len(values), 2))
    gain, side, below, above = best_cut(values, order, sides, task.slopes, members, terms, weighed)
    return gain, side, round_between(below, above) if side else 0.0


def choose(task: Task, node: Node, verdict: Verdict) -> Choice:
    """Prove the test for all members, and write it with the tree's variables."""
    part, side, values = verdict.part, verdict.side, verdict.values
    origin, probe = verdict.candidate.origin, verdict.candidate.probe
    if len(values) < len(node.members):
        rest = _values(task, part, probe, side, node.members[len(values) :])
        values = np.concatenate([values, rest])
    passes = compare(values, side, verdict.threshold)
    literals = part.size - origin.part.size
    if _aggregated(verdict):
        statistic, variable = probe.measure.statistic, _measured(part, probe)
        test = _aggregate(statistic, variable, part.goals, operator(side), verdict.threshold)
        return Choice(*verdict[:2], (test,), literals, passes, node.context, node.variables)
    multiples = _multiples(task, verdict, node.members[passes]) if task.shape.counted else None
    part = _compared(verdict)
    variables = node.variables + len(part.types) - len(origin.names)
    names = (*origin.names, *range(node.variables, variables))
    added = tuple(
        renamed(goal, dict(enumerate(names))) for goal in part.goals[len(origin.part.goals) :]
    )
    context = [held for held in node.context if held is not origin]
    if part.joinable:
        context.append(Held(part, names))
    return Choice(*verdict[:2], added, literals, passes, tuple(context), variables, multiples)


def operator(side: int) -> Operator:
    return ">=" if side == AT_LEAST else "<="


def compare(values: Floats, side: int, threshold: float) -> NDArray[np.bool_]:
    if not side:
        return ~np.isnan(values)
    return values >= threshold if side == AT_LEAST else values <= threshold


def round_between(below: float, above: float) -> float:
    """A number with few digits in the middle half of the gap."""
    middle, quarter = below / 2 + above / 2, above / 4 - below / 4
    if abs(middle) <= quarter:
        return 0.0
    digits = -math.floor(math.log10(abs(middle)))
    for more in range(16):
        if abs(round(middle, digits + more) - middle) <= quarter:
            return round(middle, digits + more)
    return middle


def proof_budget(members: Longs) -> int:
    return STEPS_PER_TEST + STEPS_PER_EXAMPLE * len(members)


def _values(task: Task, part: Part, probe: Probe, sides: int, members: Longs) -> Floats:
    """The probe's statistic for each member, NaN where the part has no solution."""
    budget, statistic = proof_budget(members), probe.measure.statistic
    if not sides:
        return np.where(part.plan.holds(task.rows, members, budget), 1.0, np.nan)
    results = part.plan.solve(task.rows, members, measured=_measured(part, probe), budget=budget)
    counts = results[:, COUNT]
    counts[counts == 0] = np.nan
    if statistic == statistics.MEAN:
        return results[:, TOTAL] / counts
    column = {statistics.LARGEST: GREATEST, statistics.SMALLEST: LEAST, statistics.SUM: TOTAL}
    return np.where(np.isnan(counts), np.nan, results[:, column.get(statistic, COUNT)])


def _parted_only_at(edge: float, values: Floats) -> Floats:
    """The values, each moved to the nearest one on its side of `edge`."""
    high, low = values >= edge, values < edge
    parted = values.copy()
    parted[high], parted[low] = values[high].min(initial=np.inf), values[low].max(initial=-np.inf)
    return parted


def _aggregated(verdict: Verdict) -> bool:
    return bool(verdict.side) and verdict.candidate.probe.measure.statistic >= statistics.NUMBER_OF


def _compared(verdict: Verdict) -> Part:
    """The verdict's part with its threshold, if it has one."""
    part = verdict.part
    if not verdict.side:
        return part
    variable = _measured(part, verdict.candidate.probe)
    comparison = Comparison(variable, operator(verdict.side), verdict.threshold)
    return Part(part.language, (*part.goals, comparison), part.types)


def _multiples(task: Task, verdict: Verdict, members: Longs) -> Floats:
    """For members that pass: their solutions with the test, over those without it."""
    if _aggregated(verdict):
        return np.ones(len(members))
    origin, budget = verdict.candidate.origin.part, proof_budget(members)
    counts = _compared(verdict).plan.solve(task.rows, members, budget=budget)[:, COUNT]
    return counts / origin.plan.solve(task.rows, members)[:, COUNT] if origin.size else counts


def _measured(part: Part, probe: Probe) -> int:
    literal, place = part.goals[-1], probe.measure.place
    return -1 if place is None or not isinstance(literal, Literal) else int(literal.args[place])


def _aggregate(
    statistic: int, variable: int, goals: Conjunction, op: Operator, threshold: float
) -> Aggregate:
    body = tuple(goal for goal in goals if not isinstance(goal, Aggregate))
    if statistic == statistics.NUMBER_OF:
        return Aggregate(Quantity("count", None, body), op, float(threshold))
    return Aggregate(
        Quantity("sum" if statistic == statistics.SUM else "mean", variable, body), op, threshold
    )
