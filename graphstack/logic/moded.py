"""Whether rules take only the steps that a dataset's modes allow."""

from collections.abc import Collection, Iterable, Iterator

from graphstack.data import Mode
from graphstack.logic.rules import Aggregate, Goal, Literal, Split, Tree, quantities, variables


def unmoded(goals: Iterable[Goal], modes: Collection[Mode], arity: int) -> Iterator[Literal]:
    """The literals that no chain of modes reaches from the example's `arity` variables."""
    goals, bound = list(goals), set(range(arity))

    def is_reached(literal: Literal) -> bool:
        return any(
            all(t in bound for t, mark in zip(literal.args, mode.marks, strict=True) if mark == "+")
            for mode in modes
            if mode.key == literal.key
        )

    left = [goal for goal in goals if isinstance(goal, Literal)]
    while reached := [each for each in left if is_reached(each)]:
        bound.update(variable for each in reached for variable in variables(each))
        left = [each for each in left if each not in reached]
    yield from left
    for amount in (goal.amount for goal in goals if isinstance(goal, Aggregate)):
        for quantity in quantities(amount):
            yield from unmoded(quantity.body + quantity.condition, modes, arity)


def unmoded_in(
    tree: Tree, modes: Collection[Mode], arity: int, passed: tuple[Goal, ...] = ()
) -> Iterator[Literal]:
    while isinstance(tree, Split):
        yield from unmoded(passed + tree.test, modes, arity)
        yield from unmoded_in(tree.yes, modes, arity, passed + tree.test)
        tree = tree.no
