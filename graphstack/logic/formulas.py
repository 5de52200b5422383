"""The syntax tree of Markov logic: weighted first-order formulas over the literals of `rules`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from graphstack.errors import InputError
from graphstack.logic.rules import Literal

COMPARISONS = ("=", "<", "<=", ">", ">=")
MAX_CASES = 4096


@dataclass(frozen=True)
class Negation:
    part: "Node"


@dataclass(frozen=True)
class Connective:
    """`op` is "^", "v", "=>" or "<=>". The last two have two parts."""

    op: str
    parts: tuple["Node", ...]


@dataclass(frozen=True)
class Quantified:
    """`op` is "EXIST" or "FORALL". Its variables occur nowhere outside it."""

    op: str
    variables: tuple[int, ...]
    part: "Node"


Node = Literal | Negation | Connective | Quantified


@dataclass(frozen=True)
class Formula:
    """Each true grounding of the free variables adds `weight`; a `hard` formula must hold.

    `names` has each variable's name. Each combination of constants for the variables in `per` has
    a weight of its own, which is in `table` once it is learned.
    """

    body: Node
    names: tuple[str, ...]
    weight: float | None = None
    hard: bool = False
    per: tuple[int, ...] = ()
    table: Mapping[tuple[str, ...], float] = field(default_factory=dict)
    where: str = "A formula"

    def weight_for(self, constants: tuple[str, ...]) -> float:
        return self.table.get(constants, self.weight or 0.0)

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.where}: {problem}")


class Declared(NamedTuple):
    """Given its other arguments, a predicate holds for exactly one value of those at `one_of`."""

    types: tuple[str, ...]
    one_of: tuple[int, ...] = ()


@dataclass(frozen=True)
class Program:
    """What an .mln file says. `closed` predicates are false wherever they are not stated."""

    predicates: Mapping[str, Declared]
    domains: Mapping[str, Sequence[str]]
    formulas: tuple[Formula, ...]
    closed: frozenset[str] = frozenset()


def nodes(node: Node) -> Iterator[Node]:
    yield node
    if not isinstance(node, Literal):
        for part in node.parts if isinstance(node, Connective) else (node.part,):
            yield from nodes(part)


def atoms(node: Node) -> list[Literal]:
    """Every literal, comparisons too."""
    return [each for each in nodes(node) if isinstance(each, Literal)]


def facts_in(node: Node) -> list[Literal]:
    return [each for each in atoms(node) if each.name not in COMPARISONS]


def free_variables(node: Node) -> tuple[int, ...]:
    if isinstance(node, Literal):
        found = {term for term in node.args if isinstance(term, int)}
    elif isinstance(node, Connective):
        found = {variable for part in node.parts for variable in free_variables(part)}
    else:
        found = set(free_variables(node.part)) - set(getattr(node, "variables", ()))
    return tuple(sorted(found))


def with_atoms(node: Node, change: Callable[[Literal], Node]) -> Node:
    if isinstance(node, Literal):
        return change(node)
    if isinstance(node, Connective):
        return Connective(node.op, tuple(with_atoms(part, change) for part in node.parts))
    part = with_atoms(node.part, change)
    return (
        Negation(part) if isinstance(node, Negation) else Quantified(node.op, node.variables, part)
    )


def substituted(node: Node, constants: Mapping[int, str]) -> Node:
    def change(atom: Literal) -> Literal:
        return atom._replace(
            args=tuple(constants.get(t, t) if isinstance(t, int) else t for t in atom.args)
        )

    return with_atoms(node, change)


def joined(op: str, parts: Sequence[Node]) -> Node:
    return parts[0] if len(parts) == 1 else Connective(op, tuple(parts))


Part = TypeVar("Part")
Case = dict[Part, bool]  # a conjunction: the truth value that each part must have


class TooManyCases(Exception):
    pass


def both(first: list[Case[Part]], second: list[Case[Part]]) -> list[Case[Part]]:
    """Each consistent way to meet a case of the first list and one of the second."""
    found = []
    for one in first:
        found += [
            one | other for other in second if all(one.get(k, v) == v for k, v in other.items())
        ]
        if len(found) > MAX_CASES:
            raise TooManyCases
    return found


def cases(node: Node, truth: bool, *, disjoint: bool = True) -> list[Case[Node]]:
    """Conjunctions of literals and quantified parts, in which `node` has the value `truth`.

    If they are `disjoint`, no two hold together, so their counts add up to the formula's.
    """
    if isinstance(node, Negation):
        return cases(node.part, not truth, disjoint=disjoint)
    if not isinstance(node, Connective):
        return [{node: truth}]

    def of(part: Node, value: bool) -> list[Case[Node]]:
        return cases(part, value, disjoint=disjoint)

    if node.op == "<=>":
        left, right = node.parts
        return both(of(left, True), of(right, truth)) + both(of(left, False), of(right, not truth))
    parts = (Negation(node.parts[0]), node.parts[1]) if node.op == "=>" else node.parts
    decisive = node.op != "^"  # one part with this value settles the whole
    found: list[Case[Node]] = []
    undecided: list[Case[Node]] = [{}]
    for place, part in enumerate(parts, start=1):
        if truth == decisive:
            found += both(undecided, of(part, decisive))
        if truth != decisive or (disjoint and place < len(parts)):
            undecided = both(undecided, of(part, not decisive))
        if len(found) > MAX_CASES:
            raise TooManyCases
    return found if truth == decisive else undecided
