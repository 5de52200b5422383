"""Which rules can be evaluated, and in what order."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from graphstack.logic.clauses import NotDatalog, is_comparison, mentioned
from graphstack.logic.facts import Key, show
from graphstack.logic.rules import Literal, Not, Rule, literals

# Prolog's own predicates. A file that gives one of them facts or rules has made it its own.
_BUILT_IN = frozenset(
    """abs all append arg assert asserta assertz atom atom_chars atom_codes atom_concat atom_length
    atom_number atomic bagof between call compare compound concat copy_term delete findall float
    forall format functor ground integer is_list last length max_list member memberchk min_list
    msort name nl nonvar nth nth0 nth1 number number_codes once plus print random read retract
    reverse select setof sort sub_atom succ sum_list var write writeln""".split()  # noqa: SIM905
)
_SYNONYMS = {
    **dict.fromkeys(["dif", "diff", "different"], "\\="),
    **dict.fromkeys(["equal", "sameAs"], "="),
}
NO_FACTS_NEEDED = {"fail", "false", *_SYNONYMS}


def stratify(
    rules: Iterable[Rule],
    stated: Collection[Key],
    targets: Collection[Key],
    skipped: dict[Key, str],
) -> list[list[Rule]]:
    """Groups of mutually recursive rules, each after those it uses. Adds to `skipped`."""
    import networkx as nx

    rules = list(dict.fromkeys(rules))
    defined = {*stated, *skipped, *(rule.head.signature for rule in rules)}
    by_head: dict[Key, list[Rule]] = defaultdict(list)
    uses = nx.DiGraph()
    for rule in rules:
        try:
            rule = _checked(rule, defined, targets)
        except NotDatalog as error:
            skipped.setdefault(rule.head.signature, str(error))
            continue
        by_head[rule.head.signature].append(rule)
        uses.add_node(rule.head.signature)
        uses.add_edges_from((call.signature, rule.head.signature) for call in literals(rule.body))
    groups = nx.condensation(uses)
    strata = []
    for number in nx.topological_sort(groups):
        members = groups.nodes[number]["members"]
        group = [rule for key in sorted(members) for rule in by_head[key]]
        reasons = [_obstacle(rule, members, skipped) for rule in group]
        if len(members) > 1 and any(reasons):
            reasons = [reason or "is recursive with a rule that is skipped" for reason in reasons]
        for rule, reason in zip(group, reasons, strict=True):
            if reason:
                skipped.setdefault(rule.head.signature, reason)
        strata.append([rule for rule, reason in zip(group, reasons, strict=True) if not reason])
    return [group for group in strata if group]


def in_order(rule: Rule, body: Iterable[Any], bound: set[int], outer: set[int]) -> list[Any]:
    """An order that binds variables before it tests them and avoids products. Adds to `bound`.

    `outer` holds the variables that are used outside this body.
    """
    pending, ordered = list(body), []
    shared = outer | mentioned(goal for goal in pending if isinstance(goal, Literal))
    while pending:
        ranks = [_rank(goal, bound, shared) for goal in pending]
        goal = pending.pop(ranks.index(min(ranks)))
        if min(ranks) == _NOT_READY:
            free = sorted(rule.names[each] for each in mentioned([goal]) - bound)
            raise NotDatalog(f"tests {free[0]}, which no fact gives a value")
        if isinstance(goal, Not):
            goal = Not(tuple(in_order(rule, goal.body, set(bound), bound)))
        else:
            bound |= mentioned([goal])
        ordered.append(goal)
    return ordered


_TEST, _JOIN, _PRODUCT, _NOT_READY = range(4)


def _rank(goal: Any, bound: set[int], shared: set[int]) -> int:
    used = mentioned([goal])
    free = used - bound
    if isinstance(goal, Not):
        return _NOT_READY if free & shared else _TEST
    if is_comparison(goal):
        assigns = goal.name == "=" and sum(arg in free for arg in goal.args) == 1
        return _TEST if not free or assigns else _NOT_READY
    return _TEST if not free else _JOIN if used & bound else _PRODUCT


def _checked(rule: Rule, defined: set[Key], targets: Collection[Key]) -> Rule:
    if rule.head.signature in targets:
        raise NotDatalog("defines the target")
    body = _respelled(rule.body, defined)
    for call in literals(body):
        if call.signature in targets:
            raise NotDatalog(f"uses the target {call.name}, whose examples are not facts")
        if call.name in _BUILT_IN and call.signature not in defined:
            raise NotDatalog(f"uses Prolog's {show(call.signature)}")
    bound: set[int] = set()
    in_order(rule, body, bound, mentioned([rule.head]))
    if free := sorted(rule.names[each] for each in mentioned([rule.head]) - bound):
        raise NotDatalog(f"has {free[0]} in its head, which no fact gives a value")
    return rule._replace(body=body)


def _respelled(body: tuple[Any, ...], defined: set[Key]) -> tuple[Any, ...]:
    goals: list[Any] = []
    for goal in body:
        if isinstance(goal, Not):
            goal = Not(_respelled(goal.body, defined))
        elif goal.name in _SYNONYMS and len(goal.args) == 2 and goal.signature not in defined:
            goal = Literal(_SYNONYMS[goal.name], goal.args)
        goals.append(goal)
    return tuple(goals)


def _obstacle(rule: Rule, group: set[Key], skipped: dict[Key, str]) -> str | None:
    negated = set(literals(goal for goal in rule.body if isinstance(goal, Not)))
    for call in literals(rule.body):
        if call.signature in skipped:
            return f"needs {show(call.signature)}, which has a rule that is skipped"
        if call in negated and call.signature in group:
            return f"depends on itself through the negation of {show(call.signature)}"
    return None
