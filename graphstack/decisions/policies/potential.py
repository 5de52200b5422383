"""A score for each legal action of a state. The policy is their softmax."""

import random
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache

import numpy as np

from graphstack.data import Target
from graphstack.decisions.domains import Atom
from graphstack.decisions.policies.background import Background
from graphstack.decisions.policies.scoring import Columns, Floats, NeedsProofs, Proofs, Scorer
from graphstack.decisions.policies.states import STATE, Choices, State
from graphstack.logic.rules import Ensemble, Tree

MAX_REMEMBERED = 50_000
CELLS_AT_ONCE = 4_000_000


class Potential:
    """Each kind of action has trees of its own, over a state and the action's arguments."""

    def __init__(self, background: Background, trees: Mapping[str, tuple[Tree, ...]] = {}) -> None:
        self.background, self.schema = background, background.schema
        self.trees = {name: trees.get(name, ()) for name in self.schema.actions}
        self._facts = lru_cache(MAX_REMEMBERED)(background.added_to)
        self._scores: dict[State, Floats] = {}

    def plus(self, trees: Mapping[str, Tree]) -> "Potential":
        more = {n: (*old, trees[n]) if n in trees else old for n, old in self.trees.items()}
        grown = Potential(self.background, more)
        grown._facts = self._facts
        return grown

    def ensemble(self, action: str) -> Ensemble:
        schema = self.schema
        predicates = tuple(map(schema.predicate, schema.predicates))
        types = {STATE, *schema.actions[action], *(t for each in predicates for t in each.types)}
        kinds = {name: schema.kinds.get(name, "entity") for name in sorted(types)}
        target = Target(action, schema.head(action), "number")
        return Ensemble(target, "identity", (0.0,), (self.trees[action],), predicates, kinds)

    @cached_property
    def scorers(self) -> dict[str, Scorer]:
        return {name: Scorer(self.ensemble(name)) for name in self.trees}

    @cached_property
    def _tested(self) -> list[str]:
        return sorted({name for each in self.scorers.values() for name in each.predicates})

    def choices(self, states: Sequence[State], *, only_tested: bool = True) -> Choices:
        facts = [self._facts(state.facts) for state in states]
        return Choices(self.schema, states, facts, self._tested if only_tested else None)

    def scores(self, states: Sequence[State]) -> list[Floats]:
        if len(self._scores) > MAX_REMEMBERED:
            self._scores.clear()
        if new := [each for each in dict.fromkeys(states) if each not in self._scores]:
            try:
                totals = self._from_columns(new)
            except NeedsProofs:
                totals = self._from_proofs(new)
            # Rounding makes equal sums equal, whatever else was scored with them.
            each = np.split(
                totals.round(9), np.cumsum([len(s.actions) for s in new[:-1]], dtype=int)
            )
            self._scores.update(zip(new, each, strict=True))
        return [self._scores[state] for state in states]

    def choose(self, states: Sequence[State], chance: random.Random | None) -> list[Atom]:
        """An action drawn from the policy for each state or, with no `chance`, the likeliest."""
        pairs = zip(states, self.scores(states), strict=True)
        if chance is None:
            return [state.actions[scores.argmax()] for state, scores in pairs]
        return [chance.choices(s.actions, np.exp(x - x.max()).tolist())[0] for s, x in pairs]

    def _from_columns(self, states: Sequence[State]) -> Floats:
        if any(self.schema.actions.values()) or not all(map(self.schema.is_value, self._tested)):
            raise NeedsProofs
        columns = Columns([self._facts(state.facts) for state in states])
        found = {name: scorer.scores(columns).tolist() for name, scorer in self.scorers.items()}
        return np.array([found[a[0]][i] for i, state in enumerate(states) for a in state.actions])

    def _from_proofs(self, states: Sequence[State]) -> Floats:
        choices = self.choices(states)
        data, totals = choices.dataset(), np.zeros(choices.starts[-1])
        for name, places in choices.places.items():
            scorer, rows = self.scorers[name], choices.rows(data, name)
            size = max(1, CELLS_AT_ONCE // max(len(scorer.rules), 1))
            for part in (slice(start, start + size) for start in range(0, len(rows), size)):
                totals[places[part]] = scorer.scores(
                    Proofs(data, self.schema.head(name), rows[part])
                )
        return totals


def probabilities(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()
