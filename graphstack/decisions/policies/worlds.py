"""Where a policy acts. This is what it needs of any world, and the world of a PPDDL domain."""

import random
from collections.abc import Sequence
from typing import Any, Protocol

from graphstack.decisions.domains import GOAL, GOAL_NOT, IS, Atom, Domain, Problem
from graphstack.decisions.policies.states import ROLL, STATE, Schema, State
from graphstack.decisions.problems import in_state
from graphstack.decisions.simulator import Simulator
from graphstack.errors import InputError

NAMED = "is_goal_"
MAX_REMEMBERED = 50_000


class Trial(Protocol):
    """An episode under way. Those of one `group` began alike. `solved` is None with no goal."""

    state: State
    group: int
    is_over: bool
    solved: bool | None

    def step(self, action: Atom) -> float:
        """Act, and return the reward."""


class World(Protocol):
    """`discount` and `max_steps` are the defaults for learning here."""

    name: str
    schema: Schema
    discount: float
    max_steps: int

    def state_of(self, given: Any) -> State:
        """A state in the form that users have it in."""

    def answer(self, action: Atom) -> Any:
        """An action in the form that users want it in."""

    def trials(self, count: int, repeats: int, chance: random.Random) -> list[Trial]:
        """New episodes, `repeats` of them from each start if the world can repeat one."""

    def document(self) -> dict[str, Any]:
        """What a policy's file must hold to read states again."""


class DomainWorld:
    """The goal is a part of the state: `goal_on(a, b)`, and `is_goal_block(a)` for its objects.

    Types that share an argument's place are one type to the learner, and `is_truck(t)` tells
    them apart. A constant has such a fact too.
    """

    discount, max_steps = 0.9, 50

    def __init__(self, domain: Domain, problems: Sequence[Problem] = ()) -> None:
        self.domain, self.problems, self.name = domain, problems, domain.name
        self.simulator = Simulator(domain)
        self._states: dict[Any, State] = {}
        self._sorts = sorts = {t: f"{s}_" if s == STATE else s for t, s in domain.sorts.items()}
        own = {name: tuple(sorts[t] for t in types) for name, types in domain.predicates.items()}
        heads = {n: tuple(sorts[t] for _, t in a.parameters) for n, a in domain.actions.items()}
        used = sorted({each for types in (*own.values(), *heads.values()) for each in types})
        added: dict[str, tuple[str, ...]]
        added = {lead + sort: (sort,) for lead in (ROLL, NAMED) for sort in used}
        added |= {IS + name: (sorts[its],) for name, its in domain.constants.items()}
        added |= {IS + t: (sorts[t],) for t in domain.bits if domain.marks(t)}
        added |= {lead + name: types for lead in (GOAL, GOAL_NOT) for name, types in own.items()}
        self.schema = Schema(
            own | {domain.spare(n): types for n, types in added.items()}, heads, {}
        )

    def problem_of(self, given: Any) -> Problem:
        """From a Problem, its file, or a Dataset that has the facts of a goal."""
        problem = in_state(Problem("", self.domain, {}, frozenset(), ()), given)
        if problem.domain != self.domain:
            raise InputError(f"{problem.name} is not a problem of the policy's {self.name} domain.")
        return problem

    def state_of(self, given: Any) -> State:
        if isinstance(given, list | set | frozenset | tuple):
            raise InputError("Facts alone have no goal. Give problem.with_facts(facts).")
        return self.seen(self.problem_of(given))

    def seen(self, problem: Problem) -> State:
        key = problem.facts, problem.goal, tuple(problem.objects.items())
        if key not in self._states:
            if len(self._states) > MAX_REMEMBERED:
                self._states.clear()
            actions = () if self.simulator.is_solved(problem) else self.simulator.actions(problem)
            self._states[key] = State(self._facts(problem), actions)
        return self._states[key]

    def answer(self, action: Atom) -> Atom:
        return action

    def trials(self, count: int, repeats: int, chance: random.Random) -> list[Trial]:
        if not self.problems:
            raise InputError(f"Name some problems of {self.name} to act in.")
        order = list(range(len(self.problems)))
        if repeats > 1:
            chance.shuffle(order)
        starts = (order[number // repeats % len(order)] for number in range(count))
        return [DomainTrial(self, each, chance) for each in starts]

    def document(self) -> dict[str, Any]:
        return {"domain": self.domain.text}

    def _facts(self, problem: Problem) -> frozenset[Atom]:
        sorts = {name: self._sorts[its] for name, its in problem.objects.items()}
        terms = {term for way in problem.goal for _, atom in way.claims for term in atom[1:]}
        added = [(IS + name, name) for name in self.domain.constants]
        added += [(ROLL + sort, name) for name, sort in sorts.items()]
        added += [(NAMED + sorts[name], name) for name in terms & sorts.keys()]
        return frozenset([*problem.described(), *((self.domain.spare(p), x) for p, x in added)])


class DomainTrial:
    """The goal's reward comes with the step that reaches it."""

    solved: bool | None

    def __init__(self, world: DomainWorld, number: int, chance: random.Random) -> None:
        self._world, self._chance, self.group = world, chance, number
        self._enter(world.problems[number])

    def step(self, action: Atom) -> float:
        self._enter(self._world.simulator.step(self.problem, action, self._chance))
        reward = self.problem.goal_reward
        return (1.0 if reward is None else reward) if self.solved else 0.0

    def _enter(self, problem: Problem) -> None:
        self.problem, self.state = problem, self._world.seen(problem)
        self.is_over = not self.state.actions
        self.solved = self.is_over and self._world.simulator.is_solved(problem)
