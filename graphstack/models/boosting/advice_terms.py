"""The Prolog terms of a piece of advice as goals, checked against the dataset's schema."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from graphstack.data import Dataset
from graphstack.errors import InputError, unknown
from graphstack.logic.rules import Comparison, Literal
from graphstack.logic.terms import Atom, Compound, Term, is_call, is_operator, spell

_MIRRORED = {">=": "=<", "=<": ">=", "<=": ">=", ">": "<", "<": ">", "=:=": "=:="}


class Scope(NamedTuple):
    """The type of each variable so far, and the number of each that has a name."""

    data: Dataset
    types: tuple[str, ...]
    numbers: dict[str, int]

    def numeric(self, term: Term, outer: "Scope") -> int:
        """The variable, if it is a number that a literal binds here and not in `outer`."""
        number = self.numbers.get(term.name, -1) if is_variable(term) else -1
        if number < len(outer.types):
            raise InputError(f"No literal beside it gives {spell(term)} a value. Add one.")
        if self.data.domains[self.types[number]].kind != "number":
            raise InputError(f"{term.name} is a {self.types[number]}, not a number.")
        return number


def plain_goals(terms: list[Term], scope: Scope) -> tuple[tuple[Literal | Comparison, ...], Scope]:
    """Literals and comparisons as goals, and the scope with their variables added."""
    compared = [term for term in terms if is_operator(term, *_MIRRORED) and len(term.args) == 2]
    goals: list[Literal | Comparison] = []
    inner = scope
    for term in terms:
        if term not in compared and spell(term) != "true":
            literal, inner = _literal(term, inner)
            goals.append(literal)
    for term in compared:
        (variable, bound), name = term.args, term.name
        if not is_variable(variable):
            variable, bound, name = bound, variable, _MIRRORED[name]
        goals += _comparisons(inner.numeric(variable, scope), name, number_of(bound))
    return tuple(goals), inner


def conjuncts(terms: Iterable[Term]) -> list[Term]:
    return [
        each
        for term in terms
        for each in (conjuncts(term.args) if is_operator(term, ",") else [term])
    ]


def is_variable(term: Term) -> bool:
    return (
        isinstance(term, Atom)
        and not term.quoted
        and (term.name[0].isupper() or term.name[0] == "_")
    )


def is_negation(term: Term) -> bool:
    if not isinstance(term, Compound):
        return False
    return term.name == "\\+" or (term.name == "not" and not any(map(is_variable, term.args)))


def is_total(term: Term) -> bool:
    return term.name == "aggregate_all" and len(term.args) == 3 and is_variable(term.args[2])


def variables_in(*terms: Term) -> set[str]:
    inner = (variables_in(*term.args) for term in terms)
    return {term.name for term in terms if is_variable(term) and term.name != "_"}.union(*inner)


def number_of(term: Term) -> float:
    try:
        number = float(spell(term))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{spell(term)} is not a number. Compare with a fixed threshold.")
    return number


def _comparisons(variable: int, name: str, bound: float) -> list[Comparison]:
    if name == "=:=":
        return [Comparison(variable, ">=", bound), Comparison(variable, "<=", bound)]
    if name in (">", "<"):
        bound = math.nextafter(bound, math.inf if name == ">" else -math.inf)
    return [Comparison(variable, ">=" if name[0] == ">" else "<=", bound)]


def _literal(term: Term, scope: Scope) -> tuple[Literal, Scope]:
    data, key = scope.data, f"{term.name}/{len(term.args)}"
    if not is_call(term) or is_variable(term):
        raise InputError(
            f"It uses {term.name}. A body has literals, comparisons with numbers, \\+ and "
            "aggregate_all, joined by commas; for `or`, write two rules."
        )
    if key not in data.tables:
        raise unknown("predicate", key, data.tables)
    types, numbers = list(scope.types), dict(scope.numbers)
    args: list[int | str] = []
    for argument, wanted in zip(term.args, data.tables[key].predicate.types, strict=True):
        if not is_variable(argument):
            if data.domains[wanted].code(spell(argument)) < 0:
                raise unknown(wanted, spell(argument), data.domains[wanted].values)
            args.append(spell(argument))
            continue
        number = (
            len(types) if argument.name == "_" else numbers.setdefault(argument.name, len(types))
        )
        if number == len(types):
            types.append(wanted)
        if types[number] != wanted:
            raise InputError(
                f"{argument.name} is a {types[number]}, but {key} takes a {wanted} there. "
                "Check the order of the arguments; a constant with a capital needs quotes."
            )
        args.append(number)
    return Literal(term.name, tuple(args)), Scope(data, tuple(types), numbers)
