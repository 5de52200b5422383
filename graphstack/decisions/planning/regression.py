"""From an abstract state back through one outcome of an action, to the states that lead there."""

from collections.abc import Iterator, Sequence

from graphstack.decisions.domains import (
    Action,
    Atom,
    Case,
    Change,
    Claim,
    Way,
    negated,
    substituted,
)
from graphstack.decisions.matching import Pattern
from graphstack.decisions.space import Draft, Space

Claims = list[Claim]


class Option:
    """An action where one way of its precondition and one of its cases hold."""

    def __init__(self, action: Action, case: Case, start: Draft) -> None:
        self.name, self._start, self._space = action.name, start, start.space
        self.state = start.pattern()
        self.outcomes = sorted(case.outcomes, key=lambda each: -each.probability)
        self._terms = self._space.terms(action.parameters)
        self._changes = {(c.adds, c.atom[0]) for each in self.outcomes for c in each.changes}
        self._known: dict[tuple[Pattern, int], list[tuple[Pattern, bool]]] = {}

    def can_bring_about(self, state: Pattern) -> bool:
        return any((holds, atom[0]) in self._changes for holds, atom in state.claims)

    def before(self, state: Pattern, outcome: int) -> list[tuple[Pattern, bool]]:
        """Where the outcome leads into `state`, and whether `state` held there already."""
        if (state, outcome) not in self._known:
            found = {each.pattern(): idle for each, idle in self.regress(state, outcome)}
            self._known[state, outcome] = list(found.items())
        return self._known[state, outcome]

    def regress(self, state: Pattern, outcome: int) -> Iterator[tuple[Draft, bool]]:
        start, terms = self._start.widened(state)
        kept: Claims = []
        barred: list[Claims] = []  # none of these conjunctions may hold
        choices: list[tuple[Claim, list[Claims], list[Claims]]] = []
        for holds, atom in state.claims:
            claim = holds, substituted(atom, terms)
            adding, deleting = (self._causes(start, claim[1], outcome, a) for a in (True, False))
            helping, harming = (adding, deleting) if holds else (deleting, [])
            barred += [] if holds else adding  # an addition outweighs a deletion
            if helping:
                choices.append((claim, helping, harming))
            else:
                kept.append(claim)
                barred += harming

        def choose(draft: Draft | None, place: int, barred: list[Claims], idle: bool) -> Iterator:
            if draft is None:
                return
            if place == len(choices):
                yield from ((each, idle) for each in _avoiding(draft, barred))
                return
            claim, helping, harming = choices[place]
            for cause in helping:
                yield from choose(draft.assuming(cause), place + 1, barred, False)
            yield from choose(draft.assuming([claim]), place + 1, barred + harming, idle)

        return choose(start.assuming(kept), 0, barred, True)

    def _causes(self, start: Draft, atom: Atom, outcome: int, adds: bool) -> list[Claims]:
        """For each change that could add or delete the atom, what must hold for it to do so."""
        changes = self.outcomes[outcome].changes
        found = [self._cause(c, atom) for c in changes if c.adds == adds and c.atom[0] == atom[0]]
        return [claims for claims in found if False not in map(start.says, claims)]

    def _cause(self, change: Change, atom: Atom) -> Claims:
        terms, types = dict(self._terms), dict(change.variables)
        claims: Claims = []
        for name, term in zip(change.atom[1:], atom[1:], strict=True):
            if name in terms:
                claims.append((True, ("=", terms[name], term)))
            else:
                terms[name] = term
                claims.append((True, (self._space.domain.masks[types[name]], term)))
        return claims + [(holds, substituted(each, terms)) for holds, each in change.condition]


def options_in(space: Space) -> list[Option]:
    return [
        Option(action, case, start)
        for action in space.domain.actions.values()
        for way in action.precondition
        for case in action.cases
        if (start := space.draft(Way(way.variables, way.claims + case.guard), action.parameters))
    ]


def _avoiding(draft: Draft, barred: Sequence[Claims]) -> Iterator[Draft]:
    """The parts of the state in which each of these conjunctions fails."""
    for place, claims in enumerate(barred):
        if False not in map(draft.says, claims) and draft.assuming(claims):
            for claim in claims:
                if not draft.says(claim) and (part := draft.assuming([negated(claim)])):
                    yield from _avoiding(part, barred[place + 1 :])
            return
    yield draft
