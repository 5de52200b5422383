"""A domain's actions and a problem's state, in the flat form that planning and simulation use."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from graphstack.errors import InputError, unknown

if TYPE_CHECKING:
    from graphstack.data import Dataset

# A predicate's name, then its arguments. In a domain, a variable begins with "?".
Atom = tuple[Any, ...]
Claim = tuple[bool, Atom]  # the atom is true, or is false; the predicate "=" is equality
Typed = tuple[tuple[str, str], ...]  # names, each with its type
ROOT_TYPE = "object"
# As facts, a goal is goal_on(a, b) or goal_not_on(a, b), and a narrower type is is_truck(t).
GOAL, GOAL_NOT, IS = "goal_", "goal_not_", "is_"


class Way(NamedTuple):
    """One way to meet a condition: for some values of `variables`, all the claims hold."""

    variables: Typed
    claims: tuple[Claim, ...]


class Change(NamedTuple):
    """For all values of `variables` that meet the `condition`, the atom is added or deleted."""

    adds: bool
    atom: Atom
    variables: Typed = ()
    condition: tuple[Claim, ...] = ()


class Outcome(NamedTuple):
    """Conditions are read in the state before. An atom that is both deleted and added stays."""

    probability: float
    changes: tuple[Change, ...]


class Case(NamedTuple):
    """The outcomes of an action where `guard` holds. Cases that overlap agree."""

    guard: tuple[Claim, ...]
    outcomes: tuple[Outcome, ...]


class Action(NamedTuple):
    name: str
    parameters: Typed
    precondition: tuple[Way, ...]
    cases: tuple[Case, ...]


@dataclass(frozen=True)
class Domain:
    """`parents` has the type above each but "object", and `text` is the PPDDL."""

    name: str
    parents: Mapping[str, str]
    constants: Mapping[str, str]
    predicates: Mapping[str, tuple[str, ...]]
    actions: Mapping[str, Action]
    text: str = field(default="", compare=False, repr=False)

    @cached_property
    def bits(self) -> dict[str, int]:
        """A bit for each type, so that a set of types is a number."""
        return {name: 1 << place for place, name in enumerate([ROOT_TYPE, *self.parents])}

    @cached_property
    def masks(self) -> dict[str, int]:
        """Each type with all those below it."""
        masks = dict.fromkeys(self.bits, 0)
        for name, bit in self.bits.items():
            for each in self.lineage(name):
                masks[each] |= bit
        return masks

    @cached_property
    def sorts(self) -> dict[str, str]:
        """For each type, the widest above it that an argument has. A Dataset knows only those."""
        used = {each for types in self.predicates.values() for each in types}
        used |= {each for action in self.actions.values() for _, each in action.parameters}
        return {t: [t, *(each for each in self.lineage(t) if each in used)][-1] for t in self.bits}

    @property
    def is_deterministic(self) -> bool:
        return all(len(case.outcomes) == 1 for a in self.actions.values() for case in a.cases)

    def lineage(self, name: str) -> list[str]:
        """The type and those above it, nearest first."""
        names = [name]
        while names[-1] != ROOT_TYPE:
            names.append(self.parents[names[-1]])
        return names

    def marks(self, name: str) -> list[str]:
        """The predicates that tell this type from others of its sort."""
        lineage = self.lineage(name)
        return [self.spare(IS + each) for each in lineage[: lineage.index(self.sorts[name])]]

    def spare(self, name: str) -> str:
        """The name, changed if need be so that it is none of the domain's predicates."""
        return self.spare(f"{name}_") if name in self.predicates else name

    def fault_in(self, atom: Atom, types: Mapping[str, int]) -> str | None:
        """Why this is no atom of the domain, given the types that each term may have."""
        name, *terms = atom
        wanted = (ROOT_TYPE,) * 2 if name == "=" else self.predicates.get(name)
        if wanted is None:
            return str(unknown("predicate", name, self.predicates))
        if len(terms) != len(wanted):
            return (
                f"{name} takes {len(wanted)} argument{'s' * (len(wanted) != 1)}, not {len(terms)}."
            )
        for term, type_name in zip(terms, wanted, strict=True):
            if term not in types:
                return f"{term} is not declared."
            if not types[term] & self.masks[type_name]:
                return f"{name} takes something of the type {type_name} where it is given {term}."
        return None


@dataclass(frozen=True, repr=False)
class Problem:
    """Objects, the facts that hold of them, and a goal. `read_problem` makes one.

    Attributes
    ----------
    objects : dict
        Each object's type.
    facts : frozenset
        The state, as tuples of a predicate and its arguments. All other facts are false.

    Examples
    --------
    >>> problem = gs.read_problem("logistics")
    >>> ("rain",) in problem.facts
    False
    >>> problem.with_facts(problem.facts | {("rain",)})
    <Problem delivery of logistics: 8 objects, 6 facts>
    """

    name: str
    domain: Domain
    objects: Mapping[str, str]
    facts: frozenset[Atom]
    goal: tuple[Way, ...]
    goal_reward: float | None = None

    def with_facts(self, facts: Iterable[Atom], objects: Mapping[str, str] = {}) -> "Problem":
        """The same goal in another state. `objects` has the type of each new object."""
        every = {**self.objects, **objects}
        for name, type_name in objects.items():
            if type_name not in self.domain.bits:
                raise unknown("type", type_name, self.domain.bits)
            if self.objects.get(name, type_name) != type_name:
                raise InputError(f"{name} has the type {self.objects[name]}, not {type_name}.")
        changed = replace(self, objects=every, facts=frozenset(map(tuple, facts)))
        for fact in changed.facts:
            fault = self.domain.fault_in(fact, changed.types) if fact else "It is empty."
            if fault or fact[0] == "=":
                raise InputError(f"{fact} is not a fact of {self.domain.name}. {fault or ''}")
        return changed

    def to_dataset(self, name: str | None = None) -> "Dataset":
        """The state and the goal as a Dataset, which `graph.load` stores in Neo4j."""
        from graphstack.data import Predicate
        from graphstack.data.builder import DatasetBuilder

        builder, sorts = DatasetBuilder(name or self.name), self.domain.sorts
        ids, rows = defaultdict(list), defaultdict(list)
        for each, its in self.objects.items():
            ids[sorts[its]].append(each)
        for predicate, *terms in self.described():
            rows[Predicate(predicate, tuple(sorts[self.objects[t]] for t in terms))].append(terms)
        for sort, names in ids.items():
            builder.add_entities(sort, names)
        for typed, found in rows.items():
            builder.add_facts(typed, list(zip(*found, strict=True)))
        return builder.build()

    def described(self) -> list[Atom]:
        """The facts, with those that stand for narrower types and for the parts of the goal."""
        domain = self.domain
        marks = {its: domain.marks(its) for its in set(self.objects.values())}
        facts = [*self.facts, *((m, name) for name, t in self.objects.items() for m in marks[t])]
        for holds, (predicate, *terms) in self.goal[0].claims if len(self.goal) == 1 else ():
            if predicate != "=" and all(term in self.objects for term in terms):
                facts.append((domain.spare((GOAL if holds else GOAL_NOT) + predicate), *terms))
        return facts

    @cached_property
    def types(self) -> dict[str, int]:
        return {name: self.domain.bits[each] for name, each in self.objects.items()}

    def __repr__(self) -> str:
        sizes = f"{len(self.objects):,} objects, {len(self.facts):,} facts"
        return f"<Problem {self.name} of {self.domain.name}: {sizes}>"


def named_in(problem: Problem) -> dict[str, str]:
    """The objects that rules may name, with their types: the goal's, and the domain's constants."""
    terms = [term for way in problem.goal for _, atom in way.claims for term in atom[1:]]
    names = [term for term in [*terms, *problem.domain.constants] if term in problem.objects]
    return {name: problem.objects[name] for name in names}


def written(atom: Atom) -> str:
    """A fact or an action as `name(a, b)`."""
    name, *arguments = map(str, atom)
    return f"{name}({', '.join(arguments)})" if arguments else name


def substituted(atom: Atom, values: Any) -> Atom:
    """The atom with `values[term]` for each term."""
    return (atom[0], *[values[term] for term in atom[1:]])


def negated(claim: Claim) -> Claim:
    return not claim[0], claim[1]
