"""A rule that someone wrote about an example, checked against a dataset's schema."""

from collections.abc import Callable
from typing import Any

from graphstack.data import Dataset
from graphstack.errors import InputError, listing, unknown
from graphstack.logic.clauses import NotDatalog, is_comparison, limits, number
from graphstack.logic.rules import (
    Aggregate,
    Arithmetic,
    Body,
    Comparison,
    Literal,
    Not,
    OneOf,
    Quantity,
    Rule,
)

_MIRRORED = {"<": ">", "=<": ">=", ">": "<", ">=": "=<", "=:=": "=:="}


def checked(rule: Rule, data: Dataset, spelled: Callable[[Literal], Literal]) -> Body:
    """The body, with comparisons as thresholds. The head begins with the example's variables.

    `spelled` gives a literal the dataset's own names.
    """
    names = rule.names

    def goals(body: Body, outer: dict[int, str]) -> tuple[Any, dict[int, str]]:
        types = dict(outer)
        facts = {g: spelled(g) for g in body if isinstance(g, Literal) and not is_comparison(g)}
        for fact in facts.values():
            if fact.key not in data.tables:
                raise unknown("predicate", fact.key, data.tables)
            for arg, wanted in zip(fact.args, data.tables[fact.key].predicate.types, strict=True):
                if isinstance(arg, int) and types.setdefault(arg, wanted) != wanted:
                    raise NotDatalog(f"uses {names[arg]} as both a {types[arg]} and a {wanted}")
        own = {v: name for v, name in types.items() if v not in outer}
        found: list[Any] = []
        for goal in body:
            if isinstance(goal, Literal):
                found += [facts[goal]] if goal in facts else thresholds(goal, own)
            elif isinstance(goal, OneOf):
                domain = data.domains[own[bound_here(goal.variable, own)]]
                if absent := [value for value in goal.values if domain.code(value) < 0]:
                    raise unknown(domain.name, absent[0], domain.values)
                found.append(goal)
            else:
                found.append(inner(goal, types))
        return tuple(found), own

    def inner(node: Any, types: dict[int, str]) -> Any:
        if isinstance(node, Not | Quantity):
            body, own = goals(node.body, types)
            if isinstance(node, Quantity) and node.variable is not None:
                (bound_here if node.statistic == "distinct" else numeric)(node.variable, own)
            return node._replace(body=body)
        if isinstance(node, Arithmetic):
            return Arithmetic(node.op, inner(node.left, types), inner(node.right, types))
        return (
            node._replace(amount=inner(node.amount, types)) if isinstance(node, Aggregate) else node
        )

    def thresholds(goal: Literal, own: dict[int, str]) -> list[Comparison]:
        name, (variable, bound) = goal
        if isinstance(variable, str):
            name, variable, bound = _MIRRORED.get(name, name), bound, variable
        if name not in _MIRRORED or isinstance(variable, str) or isinstance(bound, int):
            raise NotDatalog(f"has a {goal.name} that is not a threshold on a number from a fact")
        return [Comparison(numeric(variable, own), *each) for each in limits(name, number(bound))]

    def bound_here(variable: int, own: dict[int, str]) -> int:
        if variable not in own:
            raise NotDatalog(f"has no literal beside it that gives {names[variable]} a value")
        return variable

    def numeric(variable: int, own: dict[int, str]) -> int:
        if data.domains[own[bound_here(variable, own)]].kind != "number":
            raise NotDatalog(f"takes {names[variable]} for a number, but it is a {own[variable]}")
        return variable

    body: Body = goals(rule.body, dict(enumerate(data.target.types)))[0]
    return body


def direction_of(head: Literal, data: Dataset, classes: list[str]) -> int:
    """Whether a rule with this head raises or lowers the label."""
    target, arity = data.target, len(data.target.types)
    name, _, positive = target.name.partition("=")
    signs = {positive: 1} if positive else dict(zip(classes, (-1, 1), strict=True))
    arguments, label = head.args[:arity], [str(each) for each in head.args[arity:]]
    needs_label = target.kind == "classes"
    if (
        head.name not in (name, target.name)
        or arguments != tuple(range(arity))
        or any(isinstance(each, int) for each in head.args[arity:])
        or not (label[0] in signs if len(label) == 1 else not label and not needs_label)
    ):
        wanted = [f"X{place + 1}" for place in range(arity)]
        wanted += [repr(positive or classes[1])] if positive or needs_label else []
        others = f" The classes are {listing(classes)}." if needs_label else ""
        raise InputError(
            f"Its head must be {name}({', '.join(wanted)}), after \\+ to lower the label.{others}"
        )
    return signs[label[0]] if label else 1


def with_known_constants(data: Dataset, literal: Literal) -> Literal:
    types = data.tables[literal.key].predicate.types if literal.key in data.tables else ()
    for arg, name in zip(literal.args, types, strict=False):
        if isinstance(arg, str) and data.domains[name].code(arg) < 0:
            raise unknown(name, arg, data.domains[name].values)
    return literal
