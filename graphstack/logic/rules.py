"""The syntax tree: quantities, goals, rules, trees of tests, and a boosted sum of trees.

Nothing here refers to a dataset's codes, so a model applies to any dataset with its predicates.
"""

import typing
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from graphstack.data import Predicate, Target

# An int is a variable, and the head's are 0, 1, ... in order. A str is a constant.
Term = int | str
Link = typing.Literal["logistic", "softmax", "identity"]
Operator = typing.Literal[">=", "<="]
_OfSolutions = typing.Literal["count", "sum", "mean", "least", "greatest", "distinct", "share"]
_OfWindow = typing.Literal["moments", "since"]
_OfCalendar = typing.Literal["hour", "weekday", "month"]
Statistic = typing.Literal[_OfSolutions, _OfWindow, _OfCalendar]
STATISTICS: tuple[Statistic, ...] = typing.get_args(_OfSolutions)
OF_WINDOW: tuple[Statistic, ...] = typing.get_args(_OfWindow)
CALENDAR: tuple[Statistic, ...] = typing.get_args(_OfCalendar)
ADDED = ("count", "sum", "moments")  # of nothing, these are 0 in a difference or a ratio


class Literal(NamedTuple):
    """Holds for each fact of the predicate `name` that matches `args`."""

    name: str
    args: tuple[Term, ...]

    @property
    def key(self) -> str:
        return f"{self.name}/{len(self.args)}"

    @property
    def signature(self) -> tuple[str, int]:
        return self.name, len(self.args)


class Comparison(NamedTuple):
    """A threshold on a number that an earlier literal bound to `variable`."""

    variable: int
    op: Operator
    threshold: float


class OneOf(NamedTuple):
    """The constant that an earlier literal bound to `variable` is among `values`."""

    variable: int
    values: tuple[str, ...]


Plain = Literal | Comparison | OneOf


class Window(NamedTuple):
    """Which of a body's solutions count, by the date of `variable`: a dated row, or a time.

    The date is before the example's time, and at most `seconds` before. Solutions that share a
    date are one moment, and only the `last` so many moments count.

    `via` is another dated row, on the way from the example, as its latest result is on the way to
    its team. It must be the latest that the way allows, and there is no solution if several are.
    """

    variable: int
    seconds: float | None = None
    last: int | None = None
    via: int | None = None


class Quantity(NamedTuple):
    """A number for each example: a statistic of `variable` over the solutions of `body`.

    The body's links are the path, and its constants and comparisons the filters. A solution gives
    a value to every variable, and those other than the head's are the body's own, whatever their
    numbers. With no solution the quantity has no value. A count and a share have no variable: the
    share is that of the solutions which also meet `condition`.

    Where examples have a time, a solution holds no row and no time that is not before it, other
    than the example itself. With a `window`, "moments" is how many moments there are, and "since"
    the days since the first of them, if there are as many as `last` asks for. The "hour" (0 to
    23), "weekday" (1 for Monday) and "month" are those of the example's time in UTC, with no body.
    """

    statistic: Statistic
    variable: int | None
    body: tuple[Plain, ...]
    condition: tuple[Plain, ...] = ()
    window: Window | None = None


class Arithmetic(NamedTuple):
    """A difference or a ratio. In one, a count or sum of nothing is 0, and x / 0 has no value."""

    op: typing.Literal["-", "/"]
    left: "Amount"
    right: "Amount"


Amount = Quantity | Arithmetic | float


class Aggregate(NamedTuple):
    """A threshold on an amount. It fails where the amount has no value."""

    amount: Amount
    op: Operator
    threshold: float


Goal = Plain | Aggregate
Conjunction = tuple[Goal, ...]


class Not(NamedTuple):
    """Holds when `body` has no solution. A tree needs none: it has a branch for that."""

    body: tuple["Goal | Not", ...]


Body = tuple[Goal | Not, ...]


class Rule(NamedTuple):
    """A clause as someone wrote it, with each variable's name."""

    head: Literal
    body: Body
    names: tuple[str, ...]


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
    link: Link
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


def quantities(amount: Amount) -> Iterator[Quantity]:
    if isinstance(amount, Arithmetic):
        yield from (*quantities(amount.left), *quantities(amount.right))
    elif isinstance(amount, Quantity):
        yield amount


def needs_time(amount: Amount) -> bool:
    """Whether only an example that has a time has this amount."""
    return any(each.window or each.statistic in CALENDAR for each in quantities(amount))


def as_ratio(quantity: Quantity) -> Arithmetic | None:
    """A statistic that others define, in their terms."""
    if quantity.window:  # the latest solutions that meet a condition are not the latest of all
        return None
    count = Quantity("count", None, quantity.body)
    if quantity.statistic == "share":
        return Arithmetic("/", count._replace(body=quantity.body + quantity.condition), count)
    if quantity.statistic == "mean":
        return Arithmetic("/", quantity._replace(statistic="sum"), count)
    return None


def literals(goals: Iterable[Goal | Not]) -> Iterator[Literal]:
    """The literals among these goals, those inside aggregates and negations too."""
    for goal in goals:
        if isinstance(goal, Literal):
            yield goal
        elif isinstance(goal, Not):
            yield from literals(goal.body)
        elif isinstance(goal, Aggregate):
            for quantity in quantities(goal.amount):
                yield from literals(quantity.body + quantity.condition)


def mapped(node: typing.Any, change: Callable[[typing.Any], typing.Any]) -> typing.Any:
    """A goal or an amount with `change` applied to all that is in it, and then to itself."""
    if isinstance(node, Quantity):
        body = tuple(map(change, node.body))
        node = node._replace(body=body, condition=tuple(map(change, node.condition)))
    elif isinstance(node, Not):
        node = node._replace(body=tuple(mapped(goal, change) for goal in node.body))
    elif isinstance(node, Arithmetic):
        node = Arithmetic(node.op, mapped(node.left, change), mapped(node.right, change))
    elif isinstance(node, Aggregate):
        node = node._replace(amount=mapped(node.amount, change))
    return change(node)


def renamed(node: typing.Any, numbers: dict[int, int]) -> typing.Any:
    """With other numbers for the variables that it names itself."""
    if isinstance(node, Literal):
        return Literal(node.name, tuple(numbers.get(t, t) for t in node.args))  # type: ignore[arg-type]
    if isinstance(node, Quantity) and node.window:
        window = renamed(node.window, numbers)
        node = node._replace(window=window._replace(via=numbers.get(window.via, window.via)))
    if isinstance(node, Comparison | OneOf | Quantity | Window) and node.variable in numbers:
        return node._replace(variable=numbers[node.variable])
    return node


def variables(goal: Goal) -> tuple[int, ...]:
    """The variables that a goal shares with those around it; an aggregate shares only the head."""
    if isinstance(goal, Literal):
        return tuple(term for term in goal.args if isinstance(term, int))
    return (goal.variable,) if isinstance(goal, Comparison | OneOf) else ()


def way_to(variable: int, goals: Sequence[Plain]) -> tuple[Literal, ...]:
    """The fewest literals that lead from the variable 0 to this one; none if none do."""
    ways: dict[int, tuple[Literal, ...]] = {0: ()}
    reached = [0]
    for start in reached:
        for goal in goals:
            if isinstance(goal, Literal) and start in goal.args:
                new = [each for each in variables(goal) if each not in ways]
                ways |= dict.fromkeys(new, (*ways[start], goal))
                reached += new
    return ways.get(variable, ())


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


def constants_in(
    goals: Conjunction, types: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, str]]:
    """The type and text of each constant. `types` has those of each predicate that matters."""
    of: dict[int, str] = {}
    for goal in goals:
        if isinstance(goal, Literal):
            for term, name in zip(goal.args, types.get(goal.key, ()), strict=False):
                if isinstance(term, str):
                    yield name, term
                else:
                    of[term] = name
        elif isinstance(goal, OneOf) and goal.variable in of:
            yield from ((of[goal.variable], value) for value in goal.values)
        elif isinstance(goal, Aggregate):
            for quantity in quantities(goal.amount):
                yield from constants_in(quantity.body + quantity.condition, types)
