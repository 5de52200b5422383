"""A BoostSRL tree file: clauses, of which the first that holds gives the value."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from graphstack.data import Dataset
from graphstack.formats.facts.escapes import unescape
from graphstack.logic.clauses import Call, Not, NotDatalog, Rule, RuleMaker, Variable
from graphstack.logic.parser import Parser
from graphstack.logic.rules import Comparison, Conjunction, Goal, Leaf, Literal, Split, Term, Tree
from graphstack.logic.source import Source
from graphstack.logic.tokens import amount

MAX_CLAUSES = 1000

_SETTING = re.compile(r"(?i)(\w+):(?!-)\s*(\S*).*")
_COUNT = re.compile(r"#(pos|neg)=([0-9][0-9,]{0,15})")
_MIRRORED = {"<": ">", "=<": ">=", ">": "<", ">=": "=<"}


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
    for number, (body, _) in enumerate(clauses):
        while body[: len(shared)] != shared:
            shared = shared[:-1]
        if len(shared) == known:
            break
        if body == shared:
            last = number
    return last


def _leaf(rule: Rule, scale: float, text: str, labelled: bool) -> Leaf:
    counts = {name: int(digits.replace(",", "")) for name, digits in _COUNT.findall(text)}
    value = _number(rule.head.args[-1]) * scale
    if not counts:
        return Leaf(value)
    return Leaf(value, sum(counts.values()), counts.get("pos", 0) if labelled else None)


def _number(term: Variable | str) -> float:
    number = amount(term) if isinstance(term, str) else math.nan
    if not math.isfinite(number):
        raise NotDatalog(f"has {getattr(term, 'name', term)} where a number belongs")
    return number


def _body(rule: Rule, data: Dataset) -> Conjunction:
    head, arity = rule.head.args[:-1], len(data.target.types)
    numbers = {arg: number for number, arg in enumerate(head) if isinstance(arg, Variable)}
    if not len(head) == len(numbers) == arity:
        raise NotDatalog(f"needs a head of {arity} distinct variables and a value")
    types = dict(enumerate(data.target.types))
    goals: list[Goal] = []
    for goal in rule.body:
        if isinstance(goal, Not):
            raise NotDatalog("has a negation, which the jars would silently drop")
        if goal.is_comparison:
            goals.append(_comparison(goal, numbers, types, data))
        else:
            goals.append(_literal(goal, numbers, types, data))
    return tuple(goals)


def _literal(
    call: Call, numbers: dict[Variable, int], types: dict[int, str], data: Dataset
) -> Literal:
    """A model learned on an export has escaped names; one learned on the source has not."""
    keys = [f"{name}/{len(call.args)}" for name in (unescape(call.name), call.name)]
    table = data.tables.get(keys[0]) or data.tables.get(keys[1])
    if table is None:
        raise NotDatalog(f"tests {keys[0]}, which the dataset does not have")
    args: list[Term] = []
    for arg, type_name in zip(call.args, table.predicate.types, strict=True):
        if isinstance(arg, str):
            domain = data.domains[type_name]
            code = next((c for c in map(domain.code, (unescape(arg), arg)) if c >= 0), None)
            args.append(unescape(arg) if code is None else domain.values[code])
            continue
        number = numbers.setdefault(arg, len(numbers))
        if types.setdefault(number, type_name) != type_name:
            raise NotDatalog(f"uses {arg.name} as both a {types[number]} and a {type_name}")
        args.append(number)
    return Literal(table.predicate.name, tuple(args))


def _comparison(
    call: Call, numbers: dict[Variable, int], types: dict[int, str], data: Dataset
) -> Comparison:
    name, (variable, bound) = call.name, call.args
    if isinstance(variable, str):
        name, variable, bound = _MIRRORED.get(name, name), bound, variable
    number = numbers.get(variable) if isinstance(variable, Variable) else None
    if name not in _MIRRORED or number is None or data.domains[types[number]].kind != "number":
        raise NotDatalog(f"has a {call.name} that is not a threshold on a number from a fact")
    threshold = _number(bound)
    if name in ("<", ">"):
        threshold = math.nextafter(threshold, math.inf if name == ">" else -math.inf)
    return Comparison(number, ">=" if name[0] == ">" else "<=", threshold)
