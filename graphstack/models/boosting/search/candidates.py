"""What the search proposes to test: its column, and the goals that say the same."""

import math
from typing import Any, NamedTuple

import numpy as np

from graphstack.engine.frames import combined
from graphstack.engine.links import measure
from graphstack.engine.proof_kernels import Floats
from graphstack.logic.rules import (
    Aggregate,
    Arithmetic,
    Comparison,
    Conjunction,
    Literal,
    OneOf,
    Operator,
    Plain,
    Quantity,
    Statistic,
    renamed,
    variables,
)
from graphstack.models.boosting.search.paths import Attribute, Literals, Path

# What each part of a test must gain to be worth its place, in units of the gain of chance.
LITERAL_COST, PARENT_COST, FILTER_COST = 1.0, 0.5, 6.0
ANY = -math.inf  # the threshold of a filter which asks only that a number is not missing


class Filter(NamedTuple):
    """A condition on an attribute at the end of `stop`: a threshold or, with no `op`, codes."""

    stop: Path
    attribute: Attribute
    op: Operator | None
    value: Any
    choices: int = 0  # how many codes there were to pick from, where they are very many

    def kept(self) -> Any:
        codes, numbers = self.attribute.codes, self.attribute.numbers
        if numbers is not None:
            if self.op == ">=":
                return codes >= numbers.searchsorted(self.value)
            return (codes >= 0) & (codes < numbers.searchsorted(self.value, "right"))
        return codes == self.value[0] if len(self.value) == 1 else np.isin(codes, self.value)

    def cost(self) -> float:
        """A value costs more the more there were to pick it from."""
        if self.op or len(self.value) == 1:
            return FILTER_COST
        choices = max(1.0, self.choices / len(self.value))
        return FILTER_COST + (len(self.value) - 1) * max(1.0, 0.6 * math.log(choices))

    def goals(self) -> list[Plain]:
        variable, needs = self.attribute.variable, self.attribute.needs
        if variable is None or self.value == ANY:
            return [*needs]
        if self.op:
            return [*needs, Comparison(variable, self.op, self.value)]
        domain = self.stop.language.store.domains[self.stop.variables[variable].type]
        return [*needs, OneOf(variable, tuple(domain.values[list(self.value)]))]


class Candidate(NamedTuple):
    """A statistic of an attribute at the end of a path. A share is of the last `asked` filters.

    `joined` stands for the path's goals, in a count of a join whose solutions were never listed.
    """

    path: Path
    statistic: Statistic = "count"
    attribute: Attribute | None = None
    filters: tuple[Filter, ...] = ()
    asked: int = 0
    joined: Literals = ()

    def weights(self) -> list[Any]:
        weights: list[Any] = [None] * (len(self.path.links) + 1)
        for each in self.filters:
            depth = len(each.stop.links)
            weights[depth] = each.kept() if weights[depth] is None else weights[depth] & each.kept()
        return weights

    def values(self, skipped: int = 0) -> Floats:
        """For each row of the path's root or, past `skipped` links, of the frame there."""
        path = self.path
        if self.joined:
            counts = path.root.counts(self.joined)
            return np.where(counts > 0, counts, np.nan)
        if self.statistic == "share":
            part = self._replace(statistic="count")
            whole = part._replace(filters=self.filters[: -self.asked], asked=0)
            return np.nan_to_num(part.values(skipped)) / whole.values(skipped)

        def make() -> Floats:
            ends = (
                np.ones(len(path.frame.rows)) if self.attribute is None else self.attribute.values()
            )
            return measure(self.statistic, path.links[skipped:], self.weights()[skipped:], ends)

        if self.filters or not path.links:
            return make()
        return path.root.once((self, skipped), make, lambda values: values.nbytes)

    def cost(self) -> float:
        needs = len(self.attribute.needs) if self.attribute else 0
        steps = self.path.fans + bool(self.joined) + bool(needs)
        literals = len(self.joined or self.path.goals) + needs
        filters = (each.cost() for each in self.filters)
        return LITERAL_COST * max(steps - 1, 0) + PARENT_COST * (literals - steps) + sum(filters)

    def amount(self) -> Quantity:
        return self.path.root.once((self, "amount"), self._amount, lambda _: 1000)

    def _amount(self) -> Quantity:
        given = len(self.filters) - self.asked
        goals: list[Plain] = [*(self.joined or self.path.goals)]
        goals += [goal for each in self.filters[:given] for goal in each.goals()]
        goals += self.attribute.needs if self.attribute else ()
        variable = self.attribute.variable if self.attribute else None
        body = list(dict.fromkeys(goals))
        asked = dict.fromkeys(g for each in self.filters[given:] for g in each.goals())
        condition = [goal for goal in asked if goal not in body]
        body = _with_constants(body, {variable, *(v for g in condition for v in variables(g))})
        condition = _with_constants(condition, {v for goal in body for v in variables(goal)})
        used = (v for goal in (*body, *condition) for v in variables(goal))
        order = dict.fromkeys([*range(len(self.path.root.types)), *used])
        numbers = {old: new for new, old in enumerate(order)}
        return Quantity(
            self.statistic,
            None if variable is None else numbers[variable],
            tuple(renamed(goal, numbers) for goal in body),
            tuple(renamed(goal, numbers) for goal in condition),
        )

    def test(self, op: Operator | None, threshold: float = 0.0) -> Conjunction:
        """With no `op`, that there is a value at all. Plain goals are used if they can say it."""
        amount = self.amount()
        if op is None:
            return amount.body
        own = not self.path.links and not self.joined
        some = (self.statistic, op) in (("greatest", ">="), ("least", "<="))
        if amount.variable is not None and (own or some):
            return (*amount.body, Comparison(amount.variable, op, threshold))
        if self.statistic in ("count", "distinct"):
            threshold = float(np.ceil(threshold) if op == ">=" else np.floor(threshold))
        return (Aggregate(amount, op, threshold),)


class Pair(NamedTuple):
    """The difference or ratio of two candidates."""

    op: Any
    left: Candidate
    right: Candidate

    def values(self) -> Floats:
        left, right = (
            np.nan_to_num(each.values()) if each.statistic in ("count", "sum") else each.values()
            for each in (self.left, self.right)
        )
        return combined(self.op, left, right)

    def cost(self) -> float:
        return self.left.cost() + self.right.cost() + FILTER_COST

    def test(self, op: Operator | None, threshold: float = 0.0) -> Conjunction:
        amount = Arithmetic(self.op, self.left.amount(), self.right.amount())
        if op is None:  # only what has a value is as large as itself
            return (Aggregate(Arithmetic("-", amount, amount), ">=", 0.0),)
        return (Aggregate(amount, op, threshold),)


def _with_constants(goals: list[Plain], wanted: set[int | None]) -> list[Plain]:
    """A variable with one possible value becomes that constant, unless it is `wanted` elsewhere."""
    sets = [goal for goal in goals if isinstance(goal, OneOf)]
    fixed: dict[Any, Any] = {
        each.variable: each.values[0]
        for each in sets
        if len(each.values) == 1 == sum(other.variable == each.variable for other in sets)
        and each.variable not in wanted
    }
    return [
        renamed(goal, fixed) if isinstance(goal, Literal) else goal
        for goal in goals
        if not (isinstance(goal, OneOf) and goal.variable in fixed)
    ]
