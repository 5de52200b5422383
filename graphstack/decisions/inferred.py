"""A problem's state from facts that were not written in PPDDL: those of a Dataset, or of a log."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from graphstack.decisions.domains import (
    GOAL,
    GOAL_NOT,
    IS,
    Atom,
    Claim,
    Domain,
    Problem,
    Way,
    named_in,
    written,
)
from graphstack.errors import InputError, unknown

if TYPE_CHECKING:
    from graphstack.data import Dataset


def folded(name: str) -> str:
    """`on-table`, `on_table` and `ON_TABLE` are one name."""
    return name.lower().replace("-", "_")


def from_dataset(problem: Problem, data: "Dataset") -> Problem:
    """The problem's goal or, if it has none, the dataset's."""
    from graphstack.data.hidden import refuse_unknown  # planning alone imports no numpy

    refuse_unknown(data, "and in a state every fact is true or false. State them.")
    if len(data.worlds) > 1:
        raise InputError(f"{data.name} has several worlds, so it is not one state.")
    types = {folded(name): name for name in problem.domain.bits}
    typed = [
        (each, types[folded(name)])
        for name, rows in data.entities.items()
        if folded(name) in types
        for each in data.domains[name].values[rows[:, 1]]
    ]
    try:
        found = Inferrer(problem.domain).problem(data.name, data.facts(), typed, problem)
    except InputError as error:
        raise InputError(f"The dataset {data.name} is not a state: {error}") from None
    return found


class Inferrer:
    """An object has the narrowest type that any fact about it asks for."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._types = {folded(name): name for name in domain.bits}
        self._types |= {folded(domain.spare(IS + name)): name for name in domain.bits}
        self._predicates: dict[str, tuple[str, bool | None]] = {
            folded(domain.spare(lead + name)): (name, holds)
            for lead, holds in ((GOAL, True), (GOAL_NOT, False))
            for name in domain.predicates
        }
        self._predicates |= {folded(name): (name, None) for name in domain.predicates}

    def is_goal(self, name: str) -> bool:
        return self._predicates.get(folded(name), ("", None))[1] is not None

    def problem(
        self, name: str, facts: Iterable[Atom], typed: Iterable[tuple[str, str]], like: Problem
    ) -> Problem:
        """`typed` has some objects with a type each. `like` lends its goal, if it has one."""
        domain, named = self._domain, named_in(like)
        objects, true, goal = dict(domain.constants), set[Atom](), list[Claim]()

        def note(given: str, type_name: str) -> str:
            term = given.lower() if given.lower() in named else given
            old = objects.setdefault(term, named.get(term, type_name))
            if type_name not in domain.lineage(old):
                if old not in domain.lineage(type_name) or term in named:
                    raise InputError(f"{term} has both the types {old} and {type_name}.")
                objects[term] = type_name
            return term

        for each in typed:
            note(*each)
        for fact in facts:
            key, terms = folded(fact[0]), fact[1:]
            if key not in self._predicates and key in self._types and len(terms) == 1:
                note(terms[0], self._types[key])
                continue
            if key not in self._predicates:
                raise unknown("predicate", fact[0], domain.predicates)
            predicate, holds = self._predicates[key]
            types, is_true = domain.predicates[predicate], True
            if len(terms) == len(types) + 1 and terms[-1] in ("yes", "no"):  # a table's flag
                terms, is_true = terms[:-1], terms[-1] == "yes"
            if len(terms) != len(types):
                raise InputError(
                    f"{written(fact)} is not of the form {written((predicate, *types))}."
                )
            atom = (predicate, *map(note, terms, types))
            if is_true:
                true.add(atom) if holds is None else goal.append((holds, atom))
        for missing in sorted(named.keys() - objects.keys()):
            raise InputError(
                f"it does not have {missing}, which the goal names. Add it as an entity, or "
                f"with the fact {named[missing]}({missing})."
            )
        if not like.goal and not goal:
            raise InputError(
                f"it has no goal. Add facts such as {GOAL}on(a, b), or name a problem."
            )
        ways = like.goal or (Way((), tuple(sorted(goal))),)
        return replace(like, name=name, objects=objects, facts=frozenset(true), goal=ways)
