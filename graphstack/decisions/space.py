"""Reasoning about abstract states: conjoining them, and whether some cover another.

Besides atoms and equalities, a claim here may be `(types, term)`: the term has one of the types.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from itertools import islice
from typing import Any

from graphstack.decisions.domains import Atom, Claim, Domain, Typed, Way, negated, substituted
from graphstack.decisions.matching import Facts, Pattern

# Past these, a rule that could be dropped is kept. That costs time, and never changes a value.
MAX_SPLITS, MATCHES_TRIED = 6, 8
MAX_SIZE = 400  # conditions and variables in one abstract state


class OverBudget(Exception):
    """The work or the size of a rule has passed its limit."""


class Space:
    """The states of a domain in which the `named` objects exist and no `impossible` pattern holds.

    Equal patterns are one object, so every answer is remembered by identity.
    """

    def __init__(
        self,
        domain: Domain,
        named: Mapping[str, str],
        impossible: Sequence[Pattern] = (),
        budget: float = math.inf,
    ) -> None:
        self.domain, self.named, self.impossible, self.budget = domain, named, impossible, budget
        self.names, self.numbers = list(named), range(len(named))
        self._patterns: dict[Any, Pattern] = {}
        self._doubts: dict[Any, list[Claim] | None] = {}
        self._known: dict[Any, Any] = {}

    def spend(self, work: int = 1) -> None:
        self.budget -= work
        if self.budget < 0:
            raise OverBudget

    def terms(self, variables: Typed) -> dict[str, int]:
        """The number of each named object, and then of each variable."""
        return {name: i for i, name in enumerate([*self.names, *(name for name, _ in variables)])}

    def draft(self, way: Way, parameters: Typed = ()) -> "Draft | None":
        """None if no state meets the condition. Its terms are numbered as by `terms`."""
        variables = parameters + way.variables
        types = [self.domain.bits[each] for each in self.named.values()]
        types += [self.domain.masks[each] for _, each in variables]
        terms = self.terms(variables)
        start = Draft(self, types, tuple(terms[name] for name, _ in parameters))
        return start.assuming([(holds, substituted(atom, terms)) for holds, atom in way.claims])

    def patterns(self, ways: Iterable[Way], parameters: Typed = ()) -> list[Pattern]:
        drafts = (self.draft(way, parameters) for way in ways)
        return list(dict.fromkeys(each.pattern() for each in drafts if each))

    def pattern(self, *fields: Any) -> Pattern:
        if fields not in self._patterns:
            self._patterns[fields] = Pattern(len(self.names), *fields)
            if self._patterns[fields].size > MAX_SIZE and self.budget < math.inf:
                raise OverBudget
        return self._patterns[fields]

    def both(self, first: Pattern, second: Pattern) -> Pattern | None:
        """Where both hold, of one action."""
        if (first, second) not in self._known:
            start, terms = Draft.of(self, first).widened(second)
            pairs = zip(first.args, second.args, strict=True)
            claims: list[Claim] = [(True, ("=", mine, terms[theirs])) for mine, theirs in pairs]
            claims += [(holds, substituted(atom, terms)) for holds, atom in second.claims]
            found = start.assuming(claims)
            self._known[first, second] = found and found.pattern()
        joined: Pattern | None = self._known[first, second]
        return joined

    def covers(
        self, others: Sequence[Pattern], state: Pattern, same_action: bool = False, depth: int = 0
    ) -> bool:
        """Whether one of the others holds wherever `state` does, though not always the same one."""
        fewest = None
        for other in others:
            if other.predicates <= state.predicates:
                doubts = self.doubts(other, state, same_action)
                if doubts == []:
                    return True
                if doubts and (fewest is None or len(doubts) < len(fewest)):
                    fewest = doubts
        if fewest is None or depth == MAX_SPLITS:
            return False
        self.spend(depth)
        rest = (self.narrowed(state, negated(doubt)) for doubt in fewest)
        return all(not each or self.covers(others, each, same_action, depth + 1) for each in rest)

    def doubts(self, general: Pattern, state: Pattern, same_action: bool) -> list[Claim] | None:
        """What more `state` must say for `general` to follow. None if that takes a true atom."""
        key = general, state, same_action
        if key not in self._doubts:
            fewest, draft = None, None
            found = general.matches(
                state.facts, self.numbers, same_action=same_action, spend=self.spend
            )
            for values in islice(found, MATCHES_TRIED):
                draft = draft or Draft.of(self, state)
                doubts = draft.doubts(general, values)
                if fewest is None or len(doubts) < len(fewest):
                    fewest = doubts
                if not doubts:
                    break
            self._doubts[key] = fewest
        return self._doubts[key]

    def narrowed(self, state: Pattern, claim: Claim) -> Pattern | None:
        if (state, claim) not in self._known:
            found = Draft.of(self, state).assuming([claim])
            self._known[state, claim] = found and found.pattern()
        narrower: Pattern | None = self._known[state, claim]
        return narrower

    def reduced(self, state: Pattern, same_action: bool = False) -> Pattern:
        """The same states, with no condition or variable that the rest implies."""
        if (state, same_action) not in self._known:
            draft = Draft.of(self, state)
            for claim in (claim for claim in state.claims if not claim[0]):
                fewer = draft.less(claim)
                if fewer.assuming([negated(claim)]) is None:
                    draft = fewer
            self._known[state, same_action] = self._folded(draft.pattern(), same_action)
        least: Pattern = self._known[state, same_action]
        return least

    def _folded(self, state: Pattern, same_action: bool) -> Pattern:
        """A variable can go if the whole pattern has a solution in what is left without it."""
        draft = Draft.of(self, state)
        found = state.matches(state.facts, self.numbers, same_action=same_action, spend=self.spend)
        for values in islice(found, 4 * MATCHES_TRIED):
            if len(set(values)) < len(values):
                part = draft.only(set(values), tuple(values[term] for term in state.args))
                if not any(part.assuming([negated(each)]) for each in part.doubts(state, values)):
                    return self._folded(part.pattern(), same_action)
        return state


class Draft:
    """An abstract state that is being put together. Its terms keep their numbers meanwhile.

    `same` leads from each term to the one that stands for it, which is a key of `types`.
    """

    def __init__(self, space: Space, types: Sequence[int], args: tuple[int, ...]) -> None:
        self.space, self.args = space, args
        self.types, self.same = dict(enumerate(types)), list(range(len(types)))
        self.true: set[Atom] = set()
        self.false: set[Atom] = set()  # inequalities too, the lesser term first

    @classmethod
    def of(cls, space: Space, pattern: Pattern) -> "Draft":
        draft = cls(space, pattern.types, pattern.args)
        draft.true = set(pattern.true)
        draft.false = {*pattern.false, *(("=", *pair) for pair in pattern.apart)}
        return draft

    def widened(self, other: Pattern) -> tuple["Draft", list[int]]:
        """With a new variable for each of the other's, and the numbers that its terms get."""
        wider, start = copy(self), len(self.same)
        new = range(start, start + len(other.types) - other.named)
        wider.same = [*self.same, *new]
        wider.types = self.types | dict(zip(new, other.types[other.named :], strict=True))
        return wider, [*range(other.named), *new]

    def less(self, claim: Claim) -> "Draft":
        fewer = copy(self)
        fewer.false = self.false - {claim[1]}
        return fewer

    def only(self, terms: set[int], args: tuple[int, ...]) -> "Draft":
        part = copy(self)
        part.args, part.types = args, {t: each for t, each in self.types.items() if t in terms}
        part.true = {atom for atom in self.true if terms.issuperset(atom[1:])}
        part.false = {atom for atom in self.false if terms.issuperset(atom[1:])}
        return part

    def says(self, claim: Claim) -> bool | None:
        """Whether the claim is plainly true, plainly false, or open."""
        holds, atom = claim[0], self._resolved(claim[1])
        if type(atom[0]) is int:
            types = self.types[atom[1]]
            return None if types & atom[0] and types & ~atom[0] else bool(types & atom[0]) == holds
        if atom[0] == "=":
            _, first, second = atom
            if first == second:
                return holds
            if second < len(self.space.names) or not self.types[first] & self.types[second]:
                return not holds
        return holds if atom in self.true else not holds if atom in self.false else None

    def doubts(self, general: Pattern, values: Sequence[int]) -> list[Claim]:
        """The pattern's conditions that are open, under a match of its true atoms."""
        claims: list[Claim] = [(False, substituted(atom, values)) for atom in general.false]
        claims += [(False, ("=", values[a], values[b])) for a, b in general.apart]
        claims += [
            (True, (mask, term))
            for mask, term in zip(general.types, values, strict=True)
            if self.types[term] & ~mask
        ]
        return [claim for claim in dict.fromkeys(claims) if not self.says(claim)]

    def assuming(self, claims: Iterable[Claim]) -> "Draft | None":
        """With these claims and what the invariants then force, or None if that is impossible."""
        draft = copy(self)
        draft.types, draft.true, draft.false = dict(self.types), set(self.true), set(self.false)
        self.space.spend(4 + len(self.true))
        while all(map(draft._add, claims)):
            if (doubts := draft._threat()) is None:
                return draft
            if not doubts:
                break
            claims = [negated(doubts[0])]
        return None

    def pattern(self) -> Pattern:
        """Variables are numbered outward from the named objects, so that equals tend to meet."""
        args = [self.same[term] for term in self.args]
        numbers = {t: i for i, t in enumerate(dict.fromkeys([*self.space.numbers, *args]))}
        left, late = sorted(self.true), len(self.same)

        def order(atom: Atom) -> Any:
            terms = [numbers.get(term, late) for term in atom[1:]]
            return min(terms), atom[0], terms

        while left := [atom for atom in left if not all(term in numbers for term in atom[1:])]:
            for term in min(left, key=order)[1:]:
                numbers.setdefault(term, len(numbers))
        for term in self.types:
            numbers.setdefault(term, len(numbers))
        false = [substituted(atom, numbers) for atom in self.false]
        types, named = tuple(self.types[term] for term in numbers), len(self.space.names)
        pairs = {(min(atom[1:]), max(atom[1:])) for atom in false if atom[0] == "="}
        return self.space.pattern(
            types,
            tuple(sorted(substituted(atom, numbers) for atom in self.true)),
            tuple(sorted(atom for atom in false if atom[0] != "=")),
            tuple(sorted((a, b) for a, b in pairs if b >= named and types[a] & types[b])),
            tuple(numbers[term] for term in args),
        )

    def _resolved(self, atom: Atom) -> Atom:
        atom = substituted(atom, self.same)
        return ("=", atom[2], atom[1]) if atom[0] == "=" and atom[1] > atom[2] else atom

    def _add(self, claim: Claim) -> bool:
        """Returns whether the state is still possible."""
        if (said := self.says(claim)) is not None:
            return said
        holds, atom = claim[0], self._resolved(claim[1])
        if type(atom[0]) is int:
            self.types[atom[1]] &= atom[0] if holds else ~atom[0]
        elif atom[0] == "=" and holds:
            _, kept, gone = atom
            self.types[kept] &= self.types.pop(gone)
            self.same = [kept if term == gone else term for term in self.same]
            self.true = set(map(self._resolved, self.true))
            self.false = set(map(self._resolved, self.false))
            return self.true.isdisjoint(self.false)
        else:
            (self.true if holds else self.false).add(atom)
        return True

    def _threat(self) -> list[Claim] | None:
        """The open conditions of an impossible pattern that lacks at most one."""
        present, facts = {atom[0] for atom in self.true}, None
        for pattern in self.space.impossible:
            if pattern.predicates <= present:
                facts = facts or Facts(self.true, self.types)
                for values in pattern.matches(facts, self.space.numbers, spend=self.space.spend):
                    if len(doubts := self.doubts(pattern, values)) < 2:
                        return doubts
        return None
