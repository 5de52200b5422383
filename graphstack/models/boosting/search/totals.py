"""Tests on a total over part of a group, such as "orders of the last 90 days sum to over 500".

None of its literals need gain anything alone, so the search by literals would not get there.
"""

import math
from contextlib import suppress
from typing import Literal as OneOf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.engine.plans import TooCostlyError, plan_for
from graphstack.engine.proof_kernels import COUNT, TOTAL, Floats, Longs
from graphstack.logic.rules import Aggregate, Comparison, Literal, Quantity, Term
from graphstack.models.boosting.search import split_kernels as scoring
from graphstack.models.boosting.search.expansion_kernels import AT_LEAST, AT_MOST
from graphstack.models.boosting.search.groupings import GroupTable, groupings_of, tabulate
from graphstack.models.boosting.search.judge import (
    LITERAL_COST,
    compare,
    cut,
    operator,
    proof_budget,
    round_between,
)
from graphstack.models.boosting.search.language import Language
from graphstack.models.boosting.search.nodes import Choice, Node, Task
from graphstack.models.boosting.search.patterns import BOTH_SIDES, quantile_edges

LEVELS, LEAST_EXAMPLES, MOST_EXAMPLES = 2, 50, 2048
MAX_AMOUNTS, MAX_CATEGORIES, EDGES, THRESHOLDS = 4, 24, 12, 32
# A second condition and sharper thresholds are sought for a total that comes this near the best.
PROMISING = 0.5


class _Condition(NamedTuple):
    """A threshold on a column or, with side 0, one category. `near` bounds a better threshold."""

    column: int
    side: int
    value: float
    near: tuple[float, float] = (-math.inf, math.inf)


class _Total(NamedTuple):
    score: float
    function: OneOf["count", "sum", "mean"]
    amount: int | None  # a column
    conditions: tuple[_Condition, ...]


def better_total(
    task: Task, node: Node, sample: int, terms: Floats, rival: Choice | None
) -> Choice | None:
    """A test on a total that scores above `rival`, if one is found."""
    if task.shape.node_size < 2 or node.number >= 1 << LEVELS or len(node.members) < LEAST_EXAMPLES:
        return None
    members, to_beat = node.members[: min(sample, MOST_EXAMPLES)], rival.score if rival else 0.0
    tables = (
        (language, tabulate(language, grouping, task.rows, members))
        for language in task.languages
        for grouping in groupings_of(language)
        if len(grouping.links) == 1 or node.number == 1
    )
    searches = [
        _TotalSearch(task, node, terms, language, table)
        for language, table in tables
        if table.examples >= LEAST_EXAMPLES and len(table.owners)
    ]
    starts = [(total, search) for search in searches for total in search.starts()]
    starts.sort(key=lambda each: -each[0].score)
    refined = [(s.refined(t), s) for t, s in starts[:3] if t.score > PROMISING * to_beat]
    if refined:
        total, search = max(refined, key=lambda each: each[0].score)
        with suppress(TooCostlyError):
            choice = search.choose(total) if total.score > to_beat else None
            return choice if choice and choice.score > to_beat and choice.gain > 0 else None
    return None


class _TotalSearch:
    def __init__(
        self, task: Task, node: Node, terms: Floats, language: Language, table: GroupTable
    ) -> None:
        self.task, self.node, self.terms = task, node, terms
        self.language, self.table, self.columns = language, table, table.grouping.columns
        self._binned: dict[tuple[int, tuple[float, float]], tuple[Floats, Longs]] = {}

    def starts(self) -> list[_Total]:
        """For the count and for each number, the best total with at most one condition."""
        numbers = [place for place, column in enumerate(self.columns) if column.numeric]
        everything = np.zeros(len(self.table.owners), np.int64)
        starts = []
        for amount in (None, *numbers[:MAX_AMOUNTS]):
            plain = self._best(amount, (), everything, [None])
            starts.append(self._extended(plain))
        return starts

    def refined(self, total: _Total) -> _Total:
        if total.conditions:
            total = self._extended(total)
        for _ in range(2):
            for column in [each.column for each in total.conditions if each.side]:
                moved = next(each for each in total.conditions if each.column == column)
                others = tuple(each for each in total.conditions if each is not moved)
                total = max(
                    total, self._by_column(total.amount, others, column, moved.near), key=_score
                )
        return total

    def choose(self, total: _Total) -> Choice | None:
        task, node = self.task, self.node
        goal = self._aggregate(total)
        plan = plan_for(self.language.store, self.language.head, goal.body)
        measured, budget = goal.variable or -1, proof_budget(node.members)
        found = plan.solve(task.rows, node.members, measured=measured, budget=budget)
        values = np.where(found[:, COUNT] > 0, found[:, COUNT], np.nan)
        if goal.statistic != "count":
            values = found[:, TOTAL] / (values if goal.statistic == "mean" else np.sign(values))
        gain, side, threshold = cut(task, node.members, values, BOTH_SIDES, self.terms)
        if not side:
            goal, side, threshold = goal._replace(statistic="count", variable=None), AT_LEAST, 1.0
            values = np.where(np.isnan(values), np.nan, 1.0)
        elif goal.statistic == "count":
            threshold = float(math.ceil(threshold) if side == AT_LEAST else math.floor(threshold))
        test = (Aggregate(goal, operator(side), threshold),)
        passes, score = compare(values, side, threshold), gain - self._cost(len(total.conditions))
        return Choice(score, gain, test, task.shape.node_size, passes, node.context, node.variables)

    def _extended(self, total: _Total) -> _Total:
        used = {each.column for each in total.conditions}
        longer = (
            self._by_column(total.amount, total.conditions, column)
            for column in range(len(self.columns))
            if column not in used
        )
        return max([total, *longer], key=_score)

    def _by_column(
        self,
        amount: int | None,
        others: tuple[_Condition, ...],
        column: int,
        near: tuple[float, float] = (-math.inf, math.inf),
    ) -> _Total:
        values = self.table.values[column]
        known = ~np.isnan(values)
        if not self.columns[column].numeric:
            codes = np.where(known, values, -1).astype(np.int64)
            sizes = np.bincount(codes[known], minlength=1)
            common = (-sizes).argsort(kind="stable")[: min(MAX_CATEGORIES, np.count_nonzero(sizes))]
            rank = np.full(len(sizes) + 1, -1)
            rank[common] = np.arange(len(common))
            return self._best(
                amount, others, rank[codes], [_Condition(column, 0, c) for c in common]
            )
        if (column, near) not in self._binned:
            edges = quantile_edges(values[(values >= near[0]) & (values <= near[1])], EDGES)
            edges = edges[edges > values[known].min(initial=math.inf)]
            bins = np.where(known, edges.searchsorted(values, "right"), -1)
            self._binned[column, near] = edges, bins
        edges, bins = self._binned[column, near]
        bounds = [near[0], *edges.tolist(), near[1]]
        conditions: list[_Condition | None] = [
            _Condition(column, side, edge, (low, high))
            for side in (AT_MOST, AT_LEAST)
            for low, edge, high in zip(bounds, bounds[1:], bounds[2:], strict=False)
        ]
        return self._best(amount, others, bins, conditions, ordered=True)

    def _best(
        self,
        amount: int | None,
        others: tuple[_Condition, ...],
        bins: Longs,
        conditions: list[_Condition | None],
        *,
        ordered: bool = False,
    ) -> _Total:
        """Each condition keeps one bin or, if `ordered`, the bins below or above an edge."""
        best, table = _Total(-math.inf, "count", amount, others), self.table
        if not conditions:
            return best
        kept = bins >= 0
        for condition in others:
            kept &= self._meets(condition)
        if amount is not None:
            kept &= ~np.isnan(table.values[amount])
        cells, size = bins[kept] * table.examples + table.owners[kept], table.examples
        width = len(conditions) // 2 + 1 if ordered else len(conditions)

        def add_up(weights: Floats | None) -> Floats:
            sums = np.asarray(np.bincount(cells, weights, width * size), float).reshape(width, size)
            if not ordered:
                return sums
            below = sums.cumsum(axis=0)
            return np.concatenate([below[:-1], below[-1] - below[:-1]])

        counts = add_up(None).astype(np.float64)
        counts[counts == 0] = np.nan
        measured: dict[OneOf["count", "sum", "mean"], Floats] = {"count": counts}
        if amount is not None:
            means = add_up(table.values[amount][kept]) / counts
            measured = {"sum": means * counts, "mean": means}
        gains, scratch = np.empty(len(conditions)), (np.empty((size, 2)), np.empty((THRESHOLDS, 3)))
        for function, values in measured.items():
            scoring.rough_gains(
                values, self.task.slopes, self.node.members, self.terms, *scratch, gains
            )
            added = conditions[int(gains.argmax())]
            chosen = others if added is None else (*others, added)
            total = _Total(gains.max() - self._cost(len(chosen)), function, amount, chosen)
            best = max(best, total, key=_score)
        return best

    def _meets(self, condition: _Condition) -> NDArray[np.bool_]:
        values, edge = self.table.values[condition.column], condition.value
        if not condition.side:
            return np.equal(values, edge)
        return values >= edge if condition.side == AT_LEAST else values < edge

    def _cost(self, conditions: int) -> float:
        """What the best of so many totals would gain by chance, and the price of its literals."""
        each = math.log(2 * EDGES * len(self.columns)) + LITERAL_COST
        fixed = math.log(THRESHOLDS) + LITERAL_COST * len(self.table.grouping.links)
        return float(self.terms[scoring.NOISE] * (fixed + conditions * each))

    def _aggregate(self, total: _Total) -> Quantity:
        used = [each.column for each in total.conditions]
        used += [] if total.amount is None else [total.amount]
        hops = (hop for column in used for hop in self.columns[column].hops)
        steps = dict.fromkeys([*self.table.grouping.links, *hops])
        names: dict[Term, Term] = {place: place for place in range(len(self.language.head))}
        fresh = len(names)
        for condition in total.conditions:
            column = self.columns[condition.column]
            if column.type_name and not column.numeric:
                domain = self.language.store.domains[column.type_name]
                names[column.variable] = domain.values[int(condition.value)]
        for variable in (arg for step in steps for arg in step.literal.args):
            if variable not in names:
                names[variable], fresh = fresh, fresh + 1
        body: list[Literal | Comparison] = [
            Literal(step.literal.name, tuple(names[arg] for arg in step.literal.args))
            for step in steps
        ]
        for column_place, side, edge, _ in (each for each in total.conditions if each.side):
            values = self.table.values[column_place]
            threshold = round_between(float(values[values < edge].max()), edge)
            variable = int(names[self.columns[column_place].variable])
            body.append(Comparison(variable, operator(side), threshold))
        amount = None if total.amount is None else int(names[self.columns[total.amount].variable])
        return Quantity(total.function, amount, tuple(body))


def _score(total: _Total) -> float:
    return total.score
