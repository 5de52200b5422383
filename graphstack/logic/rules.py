"""What a learned model is made of: goals, trees of them, and a boosted sum of trees.

Nothing here refers to a dataset's codes, so a model applies to any dataset with its predicates.
"""

import typing
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from graphstack.data import Predicate, Target

# An int is a variable, and the head's are 0, 1, ... in order. A str is a constant.
Term = int | str
Operator = typing.Literal[">=", "<="]


class Literal(NamedTuple):
    """Holds for each fact of the predicate `name` that matches `args`."""

    name: str
    args: tuple[Term, ...]

    @property
    def key(self) -> str:
        return f"{self.name}/{len(self.args)}"


class Comparison(NamedTuple):
    """A threshold on a number that an earlier literal bound to `variable`."""

    variable: int
    op: Operator
    threshold: float


class Aggregate(NamedTuple):
    """A threshold on the count of `body`'s solutions, or on the sum or mean of `variable` in them.

    A solution gives a value to every variable of the body. Those other than the head's are the
    body's own, whatever their numbers. With no solution the goal fails, whatever the threshold.
    """

    function: typing.Literal["count", "sum", "mean"]
    variable: int | None
    body: tuple[Literal | Comparison, ...]
    op: Operator
    threshold: float


Goal = Literal | Comparison | Aggregate
Conjunction = tuple[Goal, ...]


@dataclass(frozen=True)
class Leaf:
    """`value` is added to the score as it is. The counts are of training examples, if known."""

    value: float
    examples: int | None = None
    positives: int | None = None


@dataclass(frozen=True)
class Split:
    """An example goes to `yes` if the tests it passed above and `test` have a common solution.

    Variables that `test` introduces are visible only under `yes`.
    """

    test: Conjunction
    yes: "Tree"
    no: "Tree"
    gain: float = 0.0


Tree = Leaf | Split


class Path(NamedTuple):
    """The way to a leaf: all tests passed, and each test failed with the tests passed above it."""

    passed: Conjunction
    failed: tuple[tuple[Conjunction, Conjunction], ...]  # (context, test)
    leaf: Leaf


class Seen(NamedTuple):
    """The values of one type in the training data."""

    spellings: tuple[str, ...]  # of those that are tested, the commonest first
    digests: tuple[str, ...]  # of the others too
    novelty: float  # the chance that one more fact would have had a new value


@dataclass(frozen=True)
class Ensemble:
    """Output k scores `base[k]` plus one leaf from each of `trees[k]`.

    A logistic link has one output, for the second of the estimator's two classes; softmax has one
    for each class. `predicates` and `kinds` are the schema of what the trees test. If `counted`
    (MLN-Boost), a leaf's value is multiplied by the number of solutions of the tests passed.
    `seen` and `reading` are of the training data, so that other data can be matched to it.
    """

    target: Target
    link: typing.Literal["logistic", "softmax", "identity"]
    base: tuple[float, ...]
    trees: tuple[tuple[Tree, ...], ...]
    predicates: tuple[Predicate, ...]
    kinds: dict[str, typing.Literal["entity", "category", "number"]]
    counted: bool = False
    seen: dict[str, Seen] = field(default_factory=dict, compare=False, repr=False)
    reading: dict[str, typing.Any] = field(default_factory=dict, compare=False, repr=False)


def paths(tree: Tree) -> Iterator[Path]:
    """Every leaf with its conditions, depth first and true side first, as the jars list them."""
    pending: list[tuple[Tree, Conjunction, tuple[tuple[Conjunction, Conjunction], ...]]]
    pending = [(tree, (), ())]
    while pending:
        node, passed, failed = pending.pop()
        if isinstance(node, Leaf):
            yield Path(passed, failed, node)
        else:
            pending.append((node.no, passed, (*failed, (passed, node.test))))
            pending.append((node.yes, passed + node.test, failed))


def splits(tree: Tree) -> Iterator[Split]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, Split):
            yield node
            pending += [node.no, node.yes]


def literals(goals: Iterable[Goal]) -> Iterator[Literal]:
    """The literals among these goals, those inside aggregates too."""
    for goal in goals:
        if isinstance(goal, Literal):
            yield goal
        elif isinstance(goal, Aggregate):
            yield from literals(goal.body)


def variables(goal: Goal) -> tuple[int, ...]:
    """The variables that a goal shares with those around it; an aggregate shares only the head."""
    if isinstance(goal, Literal):
        return tuple(term for term in goal.args if isinstance(term, int))
    return (goal.variable,) if isinstance(goal, Comparison) else ()


def parts(goals: Conjunction, arity: int, start: int = 0) -> list[Conjunction]:
    """The groups of goals that share only the head's variables, if they reach `goals[start:]`."""
    groups: list[tuple[set[int], list[int]]] = []
    for place, goal in enumerate(goals):
        linked, places = _own_variables(goal, arity), [place]
        for group in [group for group in groups if not linked.isdisjoint(group[0])]:
            groups.remove(group)
            linked |= group[0]
            places += group[1]
        groups.append((linked, places))
    return [tuple(goals[i] for i in sorted(places)) for _, places in groups if places[0] >= start]


def _own_variables(goal: Goal, arity: int) -> set[int]:
    return {variable for variable in variables(goal) if variable >= arity}
