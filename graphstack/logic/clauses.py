"""Rules made from parsed terms. Until `logic.checking` knows types, a comparison is a literal."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from graphstack.logic.rules import (
    Aggregate,
    Amount,
    Arithmetic,
    Body,
    Goal,
    Literal,
    Not,
    OneOf,
    Operator,
    Quantity,
    Rule,
    Statistic,
    literals,
)
from graphstack.logic.terms import LIST, Atom, Term, is_call, is_operator, spell
from graphstack.logic.tokens import amount

MAX_ALTERNATIVES = 1_000
MAX_GOALS = 200

_COMPARISONS = {
    **{name: name for name in ("<", "=<", ">", ">=", "=:=", "=\\=", "=", "\\=")},
    "<=": "=<",
    "==": "=",
    "\\==": "\\=",
    "!=": "\\=",
}
# By the function of aggregate_all and the number of its variables, a discriminator included.
_STATISTICS: dict[tuple[str, int], Statistic] = {
    ("count", 0): "count",
    ("count", 1): "distinct",
    ("sum", 1): "sum",
    ("min", 1): "least",
    ("max", 1): "greatest",
}


class NotDatalog(Exception):
    """The message completes "the rule ...", as in "uses a list"."""


def is_comparison(goal: Literal) -> bool:
    return goal.name in _COMPARISONS and len(goal.args) == 2


def mentioned(goals: Iterable[Goal | Not]) -> set[int]:
    """Every variable, those under a negation too."""
    return {arg for goal in literals(goals) for arg in goal.args if isinstance(arg, int)}


def limits(name: str, bound: float) -> Iterator[tuple[Operator, float]]:
    """A numeric comparison as thresholds that may be reached."""
    if name in (">", ">=", "=:="):
        yield ">=", math.nextafter(bound, math.inf) if name == ">" else bound
    if name in ("<", "=<", "=:="):
        yield "<=", math.nextafter(bound, -math.inf) if name == "<" else bound


def number(text: str) -> float:
    if not math.isfinite(amount(text)):
        raise NotDatalog(f"has {text} where a number belongs")
    return amount(text)


def is_variable(term: Term, lower_case_variables: bool = False) -> bool:
    if not isinstance(term, Atom) or term.quoted:
        return False
    first = term.name[0]
    return first == "_" or (first.islower() if lower_case_variables else first.isupper())


class RuleMaker:
    """Turns one clause into rules, one for each way through its alternatives.

    With `totals`, it reads `aggregate_all`, comparisons of its results, and `member` of a list.
    """

    def __init__(
        self, *, lower_case_variables: bool = False, ignore_cuts: bool = False, totals: bool = False
    ) -> None:
        self._lower_case_variables = lower_case_variables
        self._idle = ("true", "!") if ignore_cuts else ("true",)
        self._reads_totals = totals
        self._names: list[str] = []
        self._totals: dict[str, Quantity] = {}

    def rules(self, clause: Term) -> list[Rule]:
        is_rule = is_operator(clause, ":-") and len(clause.args) == 2
        head, *body = clause.args if is_rule else (clause,)
        if not is_call(head):
            raise NotDatalog("has no predicate as its head")
        call = Literal(head.name, self._arguments(head))
        return [Rule(call, goals, tuple(self._names)) for goals in self._conjunction(body)]

    def _conjunction(self, terms: Iterable[Term]) -> list[Body]:
        ways: list[Body] = [()]
        for term in terms:
            endings = self._alternatives(term)
            if len(ways) * len(endings) > MAX_ALTERNATIVES:
                raise NotDatalog(f"has more than {MAX_ALTERNATIVES:,} alternatives")
            ways = [way + ending for way in ways for ending in endings]
            if any(len(way) > MAX_GOALS for way in ways):
                raise NotDatalog(f"has more than {MAX_GOALS} goals")
        return ways

    def _alternatives(self, term: Term) -> list[Body]:
        if is_operator(term, ","):
            return self._conjunction(term.args)
        if is_operator(term, ";", "|"):
            return [way for each in term.args for way in self._alternatives(each)]
        if is_operator(term, "\\+", "not") or (term.name == "not" and self._negates(term)):
            return [tuple(Not(way) for way in self._conjunction(term.args))]
        if is_operator(term, *_COMPARISONS) and len(term.args) == 2:
            if any(map(self._is_amount, term.args)):
                return [self._compared(term)]
            return [(Literal(_COMPARISONS[term.name], self._arguments(term)),)]
        if self._reads_totals and term.name == "aggregate_all" and len(term.args) in (3, 4):
            self._totals[term.args[-1].name] = self._quantity(term)
            return [()]
        if self._reads_totals and term.name in ("member", "memberchk") and len(term.args) == 2:
            item, items = term.args
            if items.name == LIST and isinstance(variable := self._argument(item), int):
                return [(OneOf(variable, tuple(map(spell, items.args))),)]
        if isinstance(term, Atom) and term.name in self._idle:
            return [()]
        if term.name == "!":
            raise NotDatalog("uses a cut")
        if not is_call(term) or (not self._lower_case_variables and is_variable(term)):
            raise NotDatalog(f"uses '{term.name}'")
        return [(Literal(term.name, self._arguments(term)),)]

    def _quantity(self, term: Term) -> Quantity:
        function, *discriminator, body, result = term.args
        measured = [*function.args, *discriminator]
        statistic = _STATISTICS.get((function.name, len(measured)))
        ways: list[Any] = self._conjunction([body])
        if not (statistic and is_variable(result) and all(map(is_variable, measured))):
            raise NotDatalog(f"uses aggregate_all of {spell(function)}, not count, sum, min or max")
        if len(ways) > 1 or not all(isinstance(goal, Literal | OneOf) for goal in ways[0]):
            raise NotDatalog("has more than literals and comparisons inside aggregate_all")
        return Quantity(statistic, int(self._argument(measured[0])) if measured else None, ways[0])

    def _is_amount(self, term: Term) -> bool:
        return term.name in self._totals or any(map(self._is_amount, term.args))

    def _compared(self, term: Term) -> Body:
        name, gap = _COMPARISONS[term.name], Arithmetic("-", *map(self._amount, term.args))
        if name == "=\\=":  # only what is not 0 can be divided by itself
            return (Aggregate(Arithmetic("/", gap, gap), ">=", 1.0),)
        if not (found := tuple(Aggregate(gap, *each) for each in limits(name, 0.0))):
            raise NotDatalog(f"compares a total by {name}")
        return found

    def _amount(self, term: Term) -> Amount:
        if is_operator(term, "-", "/") and len(term.args) == 2:
            return Arithmetic("-" if term.name == "-" else "/", *map(self._amount, term.args))
        return self._totals.get(term.name) or number(spell(term))

    def _negates(self, term: Term) -> bool:
        """`not(p(X))` negates; `not(X)` calls a predicate that happens to be named so."""
        return len(term.args) == 1 and bool(term.args[0].args)

    def _arguments(self, term: Term) -> tuple[int | str, ...]:
        return tuple(self._argument(each) for each in term.args)

    def _argument(self, term: Term) -> int | str:
        if term.args:
            what = "a list" if term.name == LIST else f"the structure {spell(term)[:40]}"
            raise NotDatalog(f"uses {what}")
        if not is_variable(term, self._lower_case_variables):
            return term.name
        if re.search(r"[-+.]", term.name):
            raise NotDatalog(f"uses arithmetic, {term.name}")
        if term.name in self._totals:
            raise NotDatalog(f"uses the total {term.name}, which can only be compared")
        if term.name == "_" or term.name not in self._names:
            self._names.append(term.name)
            return len(self._names) - 1
        return self._names.index(term.name)
