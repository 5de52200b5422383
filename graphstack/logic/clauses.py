"""Datalog rules, made from parsed terms."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

from graphstack.logic.facts import Key
from graphstack.logic.terms import LIST, Atom, Term, is_call, is_operator, spell

MAX_ALTERNATIVES = 1_000
MAX_GOALS = 200

_COMPARISONS = {
    **{name: name for name in ("<", "=<", ">", ">=", "=:=", "=\\=", "=", "\\=")},
    "<=": "=<",
    "==": "=",
    "\\==": "\\=",
    "!=": "\\=",
}


@dataclass(frozen=True)
class Variable:
    name: str


@dataclass(frozen=True)
class Call:
    """A predicate, or a comparison, of variables and constants."""

    name: str
    args: tuple[Variable | str, ...]
    is_comparison: bool = False

    @property
    def key(self) -> Key:
        return self.name, len(self.args)


@dataclass(frozen=True)
class Not:
    """Holds when `body` has no solution."""

    body: tuple["Goal", ...]


Goal = Call | Not


@dataclass(frozen=True)
class Rule:
    head: Call
    body: tuple[Goal, ...]


class NotDatalog(Exception):
    """The message completes "the rule ...", as in "uses a list"."""


def calls(goals: Iterable[Goal], negated: bool = False) -> Iterator[tuple[Call, bool]]:
    """Every call, and whether it is under a negation."""
    for goal in goals:
        if isinstance(goal, Not):
            yield from calls(goal.body, True)
        else:
            yield goal, negated


def variables(goals: Iterable[Goal]) -> set[Variable]:
    return {arg for call, _ in calls(goals) for arg in call.args if isinstance(arg, Variable)}


def is_variable(term: Term, lower_case_variables: bool = False) -> bool:
    if not isinstance(term, Atom) or term.quoted:
        return False
    first = term.name[0]
    return first == "_" or (first.islower() if lower_case_variables else first.isupper())


class RuleMaker:
    """Turns one clause into rules, one for each way through its alternatives."""

    def __init__(self, *, lower_case_variables: bool = False, ignore_cuts: bool = False) -> None:
        self._lower_case_variables = lower_case_variables
        self._idle = ("true", "!") if ignore_cuts else ("true",)
        self._anonymous = count(1)

    def rules(self, clause: Term) -> list[Rule]:
        is_rule = is_operator(clause, ":-") and len(clause.args) == 2
        head, *body = clause.args if is_rule else (clause,)
        if not is_call(head):
            raise NotDatalog("has no predicate as its head")
        call = Call(head.name, self._arguments(head))
        return [Rule(call, goals) for goals in self._conjunction(body)]

    def _conjunction(self, terms: Iterable[Term]) -> list[tuple[Goal, ...]]:
        ways: list[tuple[Goal, ...]] = [()]
        for term in terms:
            endings = self._alternatives(term)
            if len(ways) * len(endings) > MAX_ALTERNATIVES:
                raise NotDatalog(f"has more than {MAX_ALTERNATIVES:,} alternatives")
            ways = [way + ending for way in ways for ending in endings]
            if any(len(way) > MAX_GOALS for way in ways):
                raise NotDatalog(f"has more than {MAX_GOALS} goals")
        return ways

    def _alternatives(self, term: Term) -> list[tuple[Goal, ...]]:
        if is_operator(term, ","):
            return self._conjunction(term.args)
        if is_operator(term, ";", "|"):
            return [way for each in term.args for way in self._alternatives(each)]
        if is_operator(term, "\\+", "not") or (term.name == "not" and self._negates(term)):
            return [tuple(Not(way) for way in self._conjunction(term.args))]
        if is_operator(term, *_COMPARISONS) and len(term.args) == 2:
            return [(Call(_COMPARISONS[term.name], self._arguments(term), True),)]
        if isinstance(term, Atom) and term.name in self._idle:
            return [()]
        if term.name == "!":
            raise NotDatalog("uses a cut")
        if not is_call(term) or (not self._lower_case_variables and is_variable(term)):
            raise NotDatalog(f"uses '{term.name}'")
        return [(Call(term.name, self._arguments(term)),)]

    def _negates(self, term: Term) -> bool:
        """`not(p(X))` negates; `not(X)` calls a predicate that happens to be named so."""
        return len(term.args) == 1 and bool(term.args[0].args)

    def _arguments(self, term: Term) -> tuple[Variable | str, ...]:
        return tuple(self._argument(each) for each in term.args)

    def _argument(self, term: Term) -> Variable | str:
        if term.args:
            what = "a list" if term.name == LIST else f"the structure {spell(term)[:40]}"
            raise NotDatalog(f"uses {what}")
        if not is_variable(term, self._lower_case_variables):
            return term.name
        if re.search(r"[-+.]", term.name):
            raise NotDatalog(f"uses arithmetic, {term.name}")
        return Variable(f"_ {next(self._anonymous)}" if term.name == "_" else term.name)
