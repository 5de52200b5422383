"""A BoostSRL tree file: clauses, of which the first that holds gives the value."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from graphstack.data import Dataset
from graphstack.formats.facts.escapes import unescape
from graphstack.logic.checking import checked
from graphstack.logic.clauses import NotDatalog, RuleMaker, number
from graphstack.logic.parser import Parser
from graphstack.logic.rules import Conjunction, Leaf, Literal, Not, Rule, Split, Tree
from graphstack.logic.source import Source

MAX_CLAUSES = 1000

_SETTING = re.compile(r"(?i)(\w+):(?!-)\s*(\S*).*")
_COUNT = re.compile(r"#(pos|neg)=([0-9][0-9,]{0,15})")


class Clause(NamedTuple):
    """Variables are numbered as they appear, so that equal beginnings of bodies compare equal."""

    body: Conjunction
    leaf: Leaf


def read_clauses(source: Source, data: Dataset, scale: float, *, labelled: bool) -> list[Clause]:
    """`scale` multiplies the values; `labelled` says that the comments count positives."""
    parser = Parser(source)
    lower_case, clauses = False, []
    while parser.kind != "end":
        start = parser.start
        if setting := _SETTING.match(source.text, start):
            name, wanted = setting[1].lower(), setting[2].lower().startswith("true")
            if name.startswith(("usestdlogic", "useprolog")):
                lower_case = wanted == name.startswith("usestdlogic")
            parser.move_to(setting.end())
            continue
        maker = RuleMaker(lower_case_variables=lower_case, ignore_cuts=True)
        try:
            rules = maker.rules(parser.statement())
            text = source.text[start : parser.previous_end]
            for rule in rules:
                clauses.append(Clause(_body(rule, data), _leaf(rule, scale, text, labelled)))
        except NotDatalog as reason:
            problem = f"this clause {reason}. Check that the model was made for {data.name}."
            raise source.error(start, problem) from None
        if len(clauses) > MAX_CLAUSES:
            raise source.error(start, f"a tree may have at most {MAX_CLAUSES:,} clauses.")
    return clauses


def to_tree(clauses: Sequence[Clause], known: int = 0) -> Tree:
    """The tree that gives each example the value of its first clause, and 0 if there is none.

    All the clauses begin with the same `known` goals, which hold. A run of clauses that ends with
    the beginning that they all share is a subtree: one of them holds exactly if that last one does.
    """
    branches = []
    while clauses and len(clauses[0].body) > known:
        last = _end_of_subtree(clauses, known)
        shared = clauses[last].body
        branches.append((shared[known:], to_tree(clauses[: last + 1], len(shared))))
        clauses = clauses[last + 1 :]
    tree: Tree = clauses[0].leaf if clauses else Leaf(0.0)
    for test, yes in reversed(branches):
        tree = Split(test, yes, tree)
    return tree


def _end_of_subtree(clauses: Sequence[Clause], known: int) -> int:
    shared, last = clauses[0].body, 0
    for place, (body, _) in enumerate(clauses):
        while body[: len(shared)] != shared:
            shared = shared[:-1]
        if len(shared) == known:
            break
        if body == shared:
            last = place
    return last


def _leaf(rule: Rule, scale: float, text: str, labelled: bool) -> Leaf:
    counts = {name: int(digits.replace(",", "")) for name, digits in _COUNT.findall(text)}
    last = rule.head.args[-1]
    value = number(last if isinstance(last, str) else rule.names[last]) * scale
    if not counts:
        return Leaf(value)
    return Leaf(value, sum(counts.values()), counts.get("pos", 0) if labelled else None)


def _body(rule: Rule, data: Dataset) -> Conjunction:
    arity = len(data.target.types)
    if rule.head.args[:-1] != tuple(range(arity)):
        raise NotDatalog(f"needs a head of {arity} distinct variables and a value")
    body = checked(rule, data, partial(_spelled, data))
    if any(isinstance(goal, Not) for goal in body):
        raise NotDatalog("has a negation, which the jars would silently drop")
    return tuple(goal for goal in body if not isinstance(goal, Not))


def _spelled(data: Dataset, call: Literal) -> Literal:
    """A model learned on an export has escaped names; one learned on the source has not."""
    keys = [f"{name}/{len(call.args)}" for name in (unescape(call.name), call.name)]
    table = data.tables.get(keys[0]) or data.tables.get(keys[1])
    if table is None:
        raise NotDatalog(f"tests {keys[0]}, which the dataset does not have")
    args = list(call.args)
    for place, type_name in enumerate(table.predicate.types):
        if isinstance(arg := args[place], str):
            domain = data.domains[type_name]
            code = next((c for c in map(domain.code, (unescape(arg), arg)) if c >= 0), None)
            args[place] = unescape(arg) if code is None else domain.values[code]
    return Literal(table.predicate.name, tuple(args))
