"""Finding a conjunction in a set of facts: those of a state, or those of another conjunction.

The engine proves one rule for many examples of one dataset. Here every question is about a new,
tiny set of facts, and has negations and inequalities, so building a store would cost the most.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from graphstack.decisions.domains import Atom, Claim, substituted

_START, _ACTION = " start", " action"  # no predicate has such a name


class Facts:
    """Atoms, indexed. All others are false. `types` has the types that each term may have."""

    def __init__(self, atoms: Iterable[Atom], types: Mapping[Any, int]) -> None:
        self.true, self.types = set(atoms), types
        self.index: dict[Any, list[Atom]] = {_START: [(_START,)]}
        for atom in sorted(self.true):
            self.index.setdefault(atom[0], []).append(atom)
            for place in range(1, len(atom)):
                self.index.setdefault((atom[0], place, atom[place]), []).append(atom)

    def of_type(self, mask: int) -> list[Atom]:
        if mask not in self.index:
            self.index[mask] = [(mask, term) for term, each in self.types.items() if each & mask]
        return self.index[mask]


class _Step(NamedTuple):
    """One atom to find, and all that can be checked once it is found."""

    name: Any  # a predicate, or the types of a variable that is in no true atom
    known: tuple[tuple[int, int], ...]  # a place, and its term, which has a value already
    new: tuple[tuple[int, int, int], ...]  # a place, its term, and the term's types
    same: tuple[tuple[int, int], ...]  # as `known`, once the new terms have values
    false: tuple[Atom, ...]
    apart: tuple[tuple[int, int], ...]
    frontier: tuple[int, ...]  # the earlier variables on which the rest depends


class Pattern:
    """The states in which some objects meet all the conditions: ReBel's abstract state.

    Terms are numbers. The first `named` stand for particular objects, and the rest are variables,
    two of which may be one object unless they are `apart`. `args` are those of an action.
    """

    def __init__(
        self,
        named: int,
        types: tuple[int, ...],
        true: tuple[Atom, ...],
        false: tuple[Atom, ...],
        apart: tuple[tuple[int, int], ...],
        args: tuple[int, ...] = (),
    ) -> None:
        self.named, self.types, self.args = named, types, args
        self.true, self.false, self.apart = true, false, apart
        self.predicates = frozenset(atom[0] for atom in true)
        self.size = len(true) + len(false) + len(apart) + len(types) - named
        self._steps: dict[bool, list[_Step]] = {}

    @cached_property
    def facts(self) -> Facts:
        """Its least state, in which all terms differ and only the true atoms hold."""
        return Facts([*self.true, (_ACTION, *self.args)], dict(enumerate(self.types)))

    @property
    def claims(self) -> list[Claim]:
        false = [*self.false, *(("=", *pair) for pair in self.apart)]
        return [*((True, atom) for atom in self.true), *((False, atom) for atom in false)]

    def first(self, facts: Facts, named: Sequence[Any]) -> list[Any] | None:
        return next(self.matches(facts, named), None)

    def matches(
        self,
        facts: Facts,
        named: Sequence[Any],
        *,
        same_action: bool = False,
        spend: Callable[[], None] = lambda: None,
    ) -> Iterator[list[Any]]:
        """Each solution, as a value for every term. The list is reused from one to the next."""
        index, types, true = facts.index, facts.types, facts.true
        if not index.keys() >= self.predicates:
            return iter(())
        if same_action not in self._steps:
            self._steps[same_action] = self._ordered(same_action)
        steps, values = self._steps[same_action], [*named, *self.types[self.named :]]
        failed, last = set(), len(steps) - 1

        def extend(depth: int) -> Iterator[list[Any]]:
            name, known, new, same, false, apart, frontier = steps[depth]
            situation = (depth, *[values[term] for term in frontier])
            if situation in failed:
                return
            spend()
            atoms: Sequence[Atom] = facts.of_type(name) if type(name) is int else index[name]
            for place, term in known:
                if len(fewer := index.get((name, place, values[term]), ())) < len(atoms):
                    atoms = fewer
            found = False
            for atom in atoms:
                fits = True
                for place, term, mask in new:
                    values[term] = atom[place]
                    fits = fits and types[atom[place]] & mask != 0
                for place, term in same:
                    fits = fits and atom[place] == values[term]
                for first, second in apart:
                    fits = fits and values[first] != values[second]
                for each in false:
                    fits = fits and substituted(each, values) not in true
                if fits:
                    for _ in extend(depth + 1) if depth < last else (values,):
                        found = True
                        yield values
            if not found:
                failed.add(situation)

        return extend(0)

    def _ordered(self, same_action: bool) -> list[_Step]:
        """Atoms that the known terms pin down come first, and unconnected ones last."""
        bound, left = set(range(self.named)), list(self.true)
        order: list[Atom] = [(_ACTION, *self.args) if same_action else (_START,)]
        bound.update(order[0][1:])

        def cost(atom: Atom) -> tuple[bool, int]:
            unknown = len(set(atom[1:]) - bound)
            return unknown > 0 and bound.isdisjoint(atom[1:]), unknown

        while left:
            order.append(min(left, key=cost))
            left.remove(order[-1])
            bound.update(order[-1][1:])
        order += [(mask, term) for term, mask in enumerate(self.types) if term not in bound]
        depths = dict.fromkeys(range(self.named), -1)  # at which each term gets its value
        for depth, atom in enumerate(order):
            for term in atom[1:]:
                depths.setdefault(term, depth)
        false: list[list[Atom]] = [[] for _ in order]
        apart: list[list[Any]] = [[] for _ in order]
        needed = {term: depth for depth, atom in enumerate(order) for term in atom[1:]}
        for atom in (atom for holds, atom in self.claims if not holds):
            depth = max([0, *(depths[term] for term in atom[1:])])
            (apart if atom[0] == "=" else false)[depth].append(atom[1:] if atom[0] == "=" else atom)
            needed.update({term: max(depth, needed.get(term, 0)) for term in atom[1:]})
        steps = []
        for depth, atom in enumerate(order):
            places = list(enumerate(atom))[1:]
            first = {term: place for place, term in reversed(places) if depths[term] == depth}
            steps.append(
                _Step(
                    atom[0],
                    tuple((place, term) for place, term in places if term not in first),
                    tuple((place, term, self.types[term]) for term, place in first.items()),
                    tuple((place, term) for place, term in places if first.get(term) != place),
                    tuple(false[depth]),
                    tuple(apart[depth]),
                    tuple(t for t, until in needed.items() if 0 <= depths[t] < depth <= until),
                )
            )
        return steps
