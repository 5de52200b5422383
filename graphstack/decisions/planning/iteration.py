"""Value iteration on rules. A state is worth the most that any rule which holds in it says.

Every rule is a lower bound that its action attains. With a positive reward values only rise from
step to step, so old rules stay true, and a step need only find the rules that improve on them.
"""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from graphstack.decisions.matching import Pattern
from graphstack.decisions.planning.regression import Option, options_in
from graphstack.decisions.space import OverBudget, Space

ROUNDING = 1 + 1e-13  # a value that is higher by no more than this factor is no better


class Valued(NamedTuple):
    """`action` is None at the goal. `step` is the one that found the rule."""

    value: float
    state: Pattern
    action: str | None
    step: int


class _Term(NamedTuple):
    """Part of an action's expected value. An `idle` one counts only on what held already."""

    value: float
    state: Pattern
    idle: bool


class Iteration:
    """`rules` are the value function, the highest first. `earlier` has those of fewer steps."""

    def __init__(
        self, space: Space, goals: Sequence[Pattern], discount: float, reward: float, max_rules: int
    ) -> None:
        self._space, self.discount, self.reward = space, discount, reward
        self._max_rules, self._options = max_rules, options_in(space)
        self._floors: dict[Pattern, float] = {}  # what each is known to be worth at least
        self.rules = self._pruned([Valued(reward, each, None, 0) for each in goals], 0)
        self.earlier: list[list[Valued]] = []

    @property
    def steps(self) -> int:
        return len(self.earlier)

    def step(self) -> bool:
        """One backup. Returns whether any state gained. After OverBudget, `rules` are as before."""
        found = [
            Valued(self.discount * value, state, option.name, self.steps + 1)
            for option in self._options
            if any(option.can_bring_about(rule.state) for rule in self.rules)
            for value, state, idle in self._expected(option)
            if not idle and not self._is_reached(state, value)
        ]
        later = self._pruned([*self.rules, *found], self.steps + 1)
        self.earlier.append(self.rules)
        self.rules = later
        return any(rule.step == self.steps for rule in self.rules)

    def _expected(self, option: Option) -> list[_Term]:
        """The expected value after the action: one rule for each outcome, conjoined and added."""
        total: list[_Term] = []
        left, last = 1.0, len(option.outcomes) - 1
        for number, (chance, _) in enumerate(option.outcomes):
            left -= chance
            terms = [
                _Term(chance * rule.value, state, idle)
                for rule in self.rules
                for state, idle in option.before(rule.state, number)
            ]
            if not last:
                return terms
            terms = self._best([*terms, _Term(0.0, option.state, True)], 1 - chance)
            total = self._sums(total, terms, is_last=number == last) if number else terms
            if 0 < number < last:
                total = self._best(total, left)
        return total

    def _sums(self, first: list[_Term], second: list[_Term], *, is_last: bool) -> list[_Term]:
        sums = []
        for value, state, idle in first:
            for other in second:
                if is_last and idle and other.idle:
                    continue
                follows = self._space.doubts(other.state, state, True) == []
                if both := state if follows else self._space.both(state, other.state):
                    sums.append(_Term(value + other.value, both, idle and other.idle))
                if follows:  # the rest are worth less
                    break
        return sums

    def _best(self, terms: Iterable[_Term], left: float) -> list[_Term]:
        """Those that no better one covers, and that could gain if the chance `left` went well."""
        kept: list[_Term] = []
        states: list[Pattern] = []
        for term in sorted(terms, key=lambda each: (-each.value, each.state.size)):
            hopeless = self._is_reached(term.state, term.value + left * self.reward)
            if not hopeless and not self._space.covers(states, term.state, True):
                states.append(self._space.reduced(term.state, True))
                kept.append(term._replace(state=states[-1]))
        return kept

    def _is_reached(self, state: Pattern, expected: float) -> bool:
        """Whether the rules so far promise as much as an action with this expected value."""
        value = self.discount * expected / ROUNDING
        if self._floors.get(state, 0.0) >= value:
            return True
        better = list(takewhile(lambda rule: rule.value >= value, self.rules))
        if not self._space.covers([rule.state for rule in better], state):
            return False
        self._floors[state] = better[-1].value
        return True

    def _pruned(self, rules: list[Valued], step: int) -> list[Valued]:
        """Of equal rules the older stays, since its action leads to the goal sooner."""
        kept: list[Valued] = []
        states: list[Pattern] = []
        for rule in sorted(rules, key=lambda each: (-each.value, each.step, each.state.size)):
            if self._space.covers(states, rule.state):
                continue
            states.append(self._space.reduced(rule.state) if rule.step == step else rule.state)
            kept.append(rule if states[-1] is rule.state else rule._replace(state=states[-1]))
            if len(kept) > 2 * self._max_rules:
                raise OverBudget
        for rule in [each for each in kept if each.step == step]:
            peers = [each for each in kept if each.value >= rule.value / ROUNDING]
            peers = [each for each in peers if each is not rule]
            later = any(each.value <= rule.value for each in peers)
            if later and self._space.covers([each.state for each in peers], rule.state):
                kept.remove(rule)
        if len(kept) > self._max_rules:
            raise OverBudget
        return kept
