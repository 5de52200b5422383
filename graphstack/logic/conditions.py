"""The way to a leaf as a few independent conditions, in a form that is equal for equal rules."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from graphstack.logic.rules import (
    Aggregate,
    Comparison,
    Conjunction,
    Goal,
    Literal,
    OneOf,
    Path,
    Quantity,
    Term,
    mapped,
    parts,
    renamed,
    variables,
)


class Condition(NamedTuple):
    """The goals have a solution or, if not `holds`, none. Only the head's variables are shared."""

    holds: bool
    goals: Conjunction


Conditions = tuple[Condition, ...]


def conditions_of(path: Path, arity: int, *, counted: bool = False) -> Conditions:
    """What is true of exactly the examples that reach the leaf, with nothing said twice."""
    passed = [Condition(True, canonical(part, arity)) for part in parts(path.passed, arity)]
    failed = []
    for context, test in path.failed:
        # The test failed for want of the parts that are not known to hold.
        doubtful = [
            part
            for part in open_parts(context, test, arity)
            if not any(implies(each.goals, part, arity) for each in passed)
        ]
        failed.append(Condition(False, canonical(_joined(doubtful, arity), arity)))
    # Where solutions are counted, a part that another implies still multiplies their number.
    return (*(passed if counted else essential(passed, arity)), *essential(failed, arity))


def open_parts(context: Conjunction, test: Conjunction, arity: int) -> list[Conjunction]:
    """What must be proved to pass `test`, of an example that is known to satisfy `context`."""
    return [canonical(part, arity) for part in parts(context + test, arity, len(context))]


def essential(conditions: Iterable[Condition], arity: int) -> Conditions:
    """The conditions less those that follow from another."""
    kept: list[Condition] = []
    for condition in conditions:
        if not any(_entails(each, condition, arity) for each in kept):
            kept = [*(each for each in kept if not _entails(condition, each, arity)), condition]
    return tuple(kept)


@lru_cache(maxsize=2**16)
def canonical(goals: Conjunction, arity: int) -> Conjunction:
    """The goals in reading order, outward from the head, with variables numbered as they come."""
    return _renumbered(goals, arity)[0]


@lru_cache(maxsize=2**16)
def implies(strong: Conjunction, weak: Conjunction, arity: int) -> bool:
    """Whether every solution of `strong` gives one of `weak` (theta-subsumption)."""
    wanted = [goal for goal in weak if isinstance(goal, Literal)]
    known = [goal for goal in strong if isinstance(goal, Literal)]
    pending: list[tuple[int, dict[int, Term]]] = [(0, {head: head for head in range(arity)})]
    while pending:
        place, mapping = pending.pop()
        if place < len(wanted):
            matches = (_matched(wanted[place], each, mapping) for each in known)
            pending += [(place + 1, match) for match in matches if match is not None]
        elif all(isinstance(g, Literal) or _is_bounded(g, strong, mapping) for g in weak):
            return True
    return False


@lru_cache(maxsize=2**16)
def as_threshold(part: Conjunction, arity: int) -> Aggregate | None:
    """The part as a threshold on an amount, which tests that differ only in that then share."""
    if isinstance(part[0], Aggregate):
        return part[0]
    limits = [goal for goal in part if isinstance(goal, Comparison)]
    if not limits or not any(limits[-1].variable in g.args for g in part if isinstance(g, Literal)):
        return None
    variable, op, threshold = limits[-1]
    body = tuple(goal for goal in part if goal is not limits[-1])
    return Aggregate(_extreme(op, variable, body, arity), op, threshold)


@lru_cache(maxsize=2**16)
def _extreme(op: str, variable: int, body: Any, arity: int) -> Any:
    return canonical_amount(Quantity("greatest" if op == ">=" else "least", variable, body), arity)


def _entails(first: Condition, second: Condition, arity: int) -> bool:
    if first.holds != second.holds:
        return False
    strong, weak = (first, second) if first.holds else (second, first)
    return implies(strong.goals, weak.goals, arity) or _covers(strong.goals, weak.goals, arity)


def _covers(strong: Conjunction, weak: Conjunction, arity: int) -> bool:
    """Whether a test of a quantity shows that some rows exist, or are many in a longer window."""
    limit = strong[0] if len(strong) == 1 else None
    if not isinstance(limit, Aggregate) or not isinstance(found := limit.amount, Quantity):
        return False
    if len(weak) != 1 or not isinstance(other := weak[0], Aggregate):
        return implies(found.body, weak, arity)
    if not isinstance(wanted := other.amount, Quantity) or not (found.window and wanted.window):
        return False
    seconds = wanted.window.seconds
    return (
        found.statistic in ("count", "distinct", "moments")
        and not found.window.last
        and found._replace(window=found.window._replace(seconds=seconds)) == wanted
        and (found.window.seconds or math.inf) <= (seconds or math.inf)
        and limit.op == other.op == ">="
        and limit.threshold >= other.threshold
    )


def _matched(
    wanted: Literal, known: Literal, mapping: Mapping[int, Term]
) -> dict[int, Term] | None:
    if wanted.key != known.key:
        return None
    extended = dict(mapping)
    for term, other in zip(wanted.args, known.args, strict=True):
        if (extended.setdefault(term, other) if isinstance(term, int) else term) != other:
            return None
    return extended


def _is_bounded(
    goal: Comparison | OneOf | Aggregate, strong: Conjunction, mapping: Mapping[int, Term]
) -> bool:
    if isinstance(goal, OneOf):
        term, sets = mapping[goal.variable], (each for each in strong if isinstance(each, OneOf))
        return term in goal.values or any(
            each.variable == term and set(each.values) <= set(goal.values) for each in sets
        )
    subject = (mapping[goal.variable],) if isinstance(goal, Comparison) else goal[:1]
    return any(
        other.threshold >= goal.threshold if goal.op == ">=" else other.threshold <= goal.threshold
        for other in strong
        if isinstance(other, Comparison | Aggregate)
        and other[:-2] == subject
        and other.op == goal.op
    )


def _joined(independent: Sequence[Conjunction], arity: int) -> Conjunction:
    """One conjunction of canonical parts, with their own variables kept apart."""
    goals: list[Goal] = []
    shift = 0
    for part in independent:
        own = _introduced(part, arity)
        goals += (renamed(goal, {v: v + shift for v in own}) for goal in part)
        shift += len(own)
    return tuple(goals)


def _introduced(goals: Conjunction, arity: int) -> set[int]:
    terms = (term for goal in goals if isinstance(goal, Literal) for term in goal.args)
    return {term for term in terms if isinstance(term, int) and term >= arity}


def _renumbered(goals: Conjunction, arity: int) -> tuple[Conjunction, dict[int, int]]:
    numbers = {head: head for head in range(arity)}
    limits = [goal for goal in goals if isinstance(goal, Comparison)]
    sets = sorted({goal for goal in goals if isinstance(goal, OneOf)})
    compared = {limit.variable for limit in limits} | {each.variable for each in sets}
    remaining = list(dict.fromkeys(goal for goal in goals if isinstance(goal, Literal)))
    ordered: list[Goal] = []

    def precedence(literal: Literal) -> tuple[object, ...]:
        used = [term for term in literal.args if isinstance(term, int)]
        new = {term for term in used if term not in numbers}
        spelled = [
            (-1, t) if isinstance(t, str) else (numbers.get(t, -2), "") for t in literal.args
        ]
        return len(new) == len(set(used)) > 0, len(new - compared), literal.name, spelled

    while remaining:
        ordered.append(literal := min(remaining, key=precedence))
        remaining.remove(literal)
        for term in literal.args:
            if isinstance(term, int) and term not in numbers:
                numbers[term] = len(numbers)
                ordered += _tightest([limit for limit in limits if limit.variable == term])
                ordered += [each for each in sets if each.variable == term]
    tidy = partial(canonical_amount, arity=arity)
    totals = {mapped(goal, tidy) for goal in goals if isinstance(goal, Aggregate)}
    return (*(renamed(goal, numbers) for goal in ordered), *sorted(totals, key=repr)), numbers


def _tightest(limits: Sequence[Comparison]) -> list[Comparison]:
    lower = sorted(limit for limit in limits if limit.op == ">=")
    upper = sorted(limit for limit in limits if limit.op == "<=")
    return lower[-1:] + upper[:1]


def canonical_amount(node: Any, arity: int) -> Any:
    """A quantity with its goals in reading order. Anything else stays as it is."""
    if not isinstance(node, Quantity):
        return node
    body, numbers = _renumbered(node.body, arity)
    for variable in (v for goal in node.condition for v in variables(goal)):
        numbers.setdefault(variable, len(numbers))
    condition = tuple(renamed(goal, numbers) for goal in node.condition)
    return renamed(node, numbers)._replace(body=body, condition=condition)
