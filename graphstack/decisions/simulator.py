"""What a domain's actions do in one particular state."""

import random
from dataclasses import replace
from itertools import islice, product

from graphstack.decisions.domains import (
    Atom,
    Change,
    Claim,
    Domain,
    Outcome,
    Problem,
    named_in,
    substituted,
)
from graphstack.decisions.matching import Facts
from graphstack.decisions.space import Space
from graphstack.errors import InputError

MAX_ACTIONS = 200_000  # that are legal in one state


class Simulator:
    def __init__(self, domain: Domain) -> None:
        self._domain, self._constants = domain, list(domain.constants)
        space = Space(domain, domain.constants)
        self._legal = [
            (name, pattern)
            for name, action in domain.actions.items()
            for pattern in space.patterns(action.precondition, action.parameters)
        ]
        self._goals: dict[object, list] = {}

    def actions(self, problem: Problem) -> tuple[Atom, ...]:
        facts = Facts(problem.facts, problem.types)
        found = (
            (name, *[values[term] for term in pattern.args])
            for name, pattern in self._legal
            for values in pattern.matches(facts, self._constants)
        )
        if len(actions := list(islice(found, MAX_ACTIONS + 1))) > MAX_ACTIONS:
            raise InputError(
                f"{problem.name} has more than {MAX_ACTIONS:,} legal actions, which is the limit "
                "for a policy. Use fewer objects, or plan, which does not list them."
            )
        return tuple(sorted(set(actions)))

    def is_solved(self, problem: Problem) -> bool:
        if not any(way.variables for way in problem.goal):
            same = {name: name for name in named_in(problem)}
            return any(_hold(way.claims, problem, same) for way in problem.goal)
        named = named_in(problem)
        if (key := (problem.goal, *named.items())) not in self._goals:
            self._goals[key] = Space(self._domain, named).patterns(problem.goal)
        facts = Facts(problem.facts, problem.types)
        return any(each.first(facts, list(named)) is not None for each in self._goals[key])

    def outcomes(self, problem: Problem, action: Atom) -> list[tuple[float, frozenset[Atom]]]:
        """The probability and the facts of each state that a legal action may lead to."""
        _, parameters, _, cases = self._domain.actions[action[0]]
        values = {name: name for name in self._constants}
        values.update(zip((name for name, _ in parameters), action[1:], strict=True))
        case = next(each for each in cases if _hold(each.guard, problem, values))
        return [(each.probability, self._after(problem, each, values)) for each in case.outcomes]

    def step(self, problem: Problem, action: Atom, chance: random.Random) -> Problem:
        weights, states = zip(*self.outcomes(problem, action), strict=True)
        return replace(problem, facts=chance.choices(states, weights)[0])

    def _after(self, problem: Problem, outcome: Outcome, values: dict[str, str]) -> frozenset[Atom]:
        changed: dict[bool, list[Atom]] = {True: [], False: []}
        for change in outcome.changes:
            changed[change.adds] += self._atoms(problem, change, values)
        return problem.facts.difference(changed[False]).union(changed[True])

    def _atoms(self, problem: Problem, change: Change, values: dict[str, str]) -> list[Atom]:
        choices = [
            [(name, each) for each, bit in problem.types.items() if bit & self._domain.masks[its]]
            for name, its in change.variables
        ]
        every = (values | dict(chosen) for chosen in product(*choices))
        return [substituted(change.atom, v) for v in every if _hold(change.condition, problem, v)]


def _hold(claims: tuple[Claim, ...], problem: Problem, values: dict[str, str]) -> bool:
    atoms = ((holds, substituted(atom, values)) for holds, atom in claims)
    return all(h == (a[1] == a[2] if a[0] == "=" else a in problem.facts) for h, a in atoms)
