"""The tests of a boosted model, made into conditions that a person would write."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Rows
from graphstack.engine.prover import holds, values_of
from graphstack.logic.conditions import as_threshold, canonical
from graphstack.logic.rules import (
    Aggregate,
    Comparison,
    Conjunction,
    OneOf,
    Operator,
    Quantity,
    mapped,
    parts,
    quantities,
    splits,
)
from graphstack.models.rulesets.thresholds import MOVABLE, roughness, rounded, roundest
from graphstack.translate.names import variable_types
from graphstack.translate.nouns import MOST_VALUES_SHOWN
from graphstack.translate.past import COUNTS, DAYS_A_YEAR
from graphstack.translate.wording import Wording

# The leading quantities get thresholds at these quantiles too.
LEADING, QUANTILES = 16, (0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97)
# A threshold of over two digits is offered only for a quantity with this share of all gain.
DOMINANT, TWO_DIGITS = 0.5, 1.5


class Proposal(NamedTuple):
    """Goals, who meets them, their thresholds' roughness, and goals that take as many words."""

    goals: Conjunction
    met: NDArray[np.bool_]
    roughness: float
    like: Conjunction


class Proposals:
    """Those of the wording's ensemble, for these rows. The most useful come first."""

    def __init__(self, wording: Wording, rows: Rows) -> None:
        self._wording, self._data, self._rows = wording, wording.data, rows
        self._head = wording.data.target.types

    def __iter__(self) -> Iterator[Proposal]:
        arity, gains = len(self._head), Counter[Conjunction]()
        trees = (tree for each in self._wording.ensemble.trees for tree in each)
        for split in (each for tree in trees for each in splits(tree)):
            for part in parts(split.test, arity):
                for each in dict.fromkeys([part, self._simpler(part)]):
                    gains[canonical(each, arity)] += split.gain  # type: ignore[assignment]
        alike: dict[object, list[Conjunction]] = {}
        for part, _ in gains.most_common():
            if all(len(each.values) <= MOST_VALUES_SHOWN for each in _filters(part, OneOf)):
                limit = self._wording.threshold(part)
                alike.setdefault(limit.amount if limit else part, []).append(part)
        shares = [sum(map(gains.__getitem__, each)) / gains.total() for each in alike.values()]
        ranked = sorted(zip(shares, alike.values(), strict=True), key=lambda each: -each[0])
        for rank, (share, group) in enumerate(ranked):
            if as_threshold(group[0], arity):
                yield from self._thresholds(group, QUANTILES * (rank < LEADING), share >= DOMINANT)
            else:
                yield Proposal(group[0], holds(self._data, group[0], self._rows), 0.0, group[0])

    def _simpler(self, part: Conjunction) -> Conjunction:
        """With round numbers in its filters. For a set of a category's values, with any value."""
        if (attribute := self._wording.attribute(part)) and len(attribute[1]) > 2:
            return attribute[0].body
        own = _limit(part)

        def change(goal: Any) -> Any:
            if not isinstance(goal, Comparison) or goal is own:
                return goal
            number, room = goal.threshold, MOVABLE * abs(goal.threshold)
            found = roundest(number - room, number + room, number)
            return goal if found is None else goal._replace(threshold=found)

        return tuple(mapped(goal, change) for goal in part)

    def _thresholds(
        self, group: list[Conjunction], quantiles: Sequence[float], is_dominant: bool
    ) -> Iterator[Proposal]:
        """Round thresholds near those of these tests of one amount, and the first's own."""
        limits = [each for part in group if (each := self._wording.threshold(part))]
        amount, exact = limits[0].amount, self._is_exact(limits[0])
        column = values_of(self._data, amount, self._rows, self._head)
        values = np.sort(column[np.isfinite(column)])
        if not len(values):
            return
        statistic = getattr(amount, "statistic", "")
        inner = [each for each in _filters(group[0], Comparison) if each is not _limit(group[0])]
        more = sum(roughness(each.threshold) for each in inner) / 2
        for op in self._operators(limits[0]):
            sign = 1 if op == ">=" else -1
            ordered, found = sign * values[::sign], dict[float, float]()
            # A test the other way parts the same examples if it takes the next value.
            near = [
                sign * each.threshold
                if each.op == op
                else np.nextafter(sign * each.threshold, np.inf)
                for each in limits
            ]
            near += [ordered[int(share * len(ordered))] for share in quantiles]
            for value, movable in [
                *((each, MOVABLE) for each in dict.fromkeys(near)),
                (near[0], 0),
            ]:
                unit = _unit(abs(value)) if statistic == "since" else 1.0
                cut = rounded(ordered, value, movable, exact=exact, unit=unit)
                if cut is not None and (movable or is_dominant or roughness(cut) <= TWO_DIGITS):
                    found[cut / unit] = roughness(cut)
            tests = [
                self._test(group[0], limits[0]._replace(op=op, threshold=sign * cut + 0.0))
                for cut in found
            ]
            for test, (cut, rough) in zip(tests, found.items(), strict=True):
                yield Proposal(
                    test, sign * column >= cut, rough + more + 0.1 * (op == "<="), tests[0]
                )

    def _operators(self, limit: Aggregate) -> Sequence[Operator]:
        """Both, unless one and its negation say it all: "at least 3" and "fewer than 3"."""
        amount = limit.amount
        if isinstance(amount, Quantity):
            if amount.statistic in COUNTS:
                return [">="]
            if amount.statistic == "since" and amount.window and (amount.window.last or 1) > 1:
                return ["<="]
        return ">=", "<="

    def _test(self, part: Conjunction, limit: Aggregate) -> Conjunction:
        """The limit, in plain goals as the part has them if they can say it."""
        own = _limit(part)
        if not isinstance(own, Comparison) or not (
            own.op == limit.op or self._wording.is_single(part)
        ):
            return (limit,)
        changed = own._replace(op=limit.op, threshold=limit.threshold)
        return tuple(changed if goal is own else goal for goal in part)

    def _is_exact(self, limit: Aggregate) -> bool:
        """Whether every evaluator gets the same number, as it does unless fractions are added."""
        every = list(quantities(limit.amount))
        for each in every:
            adds = each.statistic in ("sum", "mean") or len(every) > 1
            if adds and each.variable is not None and each.statistic not in ("distinct", "since"):
                name = variable_types(each.body, self._wording.ensemble)[each.variable]
                if not self._wording.is_whole(name):
                    return False
        return len(every) == 1 or not {each.statistic for each in every} & {
            "mean",
            "share",
            "since",
        }


def _limit(part: Conjunction) -> Comparison | Aggregate | None:
    """The goal that `as_threshold` takes for the part's threshold."""
    return next((goal for goal in reversed(part) if isinstance(goal, Comparison | Aggregate)), None)


def _filters(part: Conjunction, kind: Any) -> list[Any]:
    """The goals of this kind, those inside quantities too."""
    totals = (q for goal in part if isinstance(goal, Aggregate) for q in quantities(goal.amount))
    inside = (goal for each in totals for goal in each.body + each.condition)
    return [goal for goal in (*part, *inside) if isinstance(goal, kind)]


def _unit(days: float) -> float:
    """How many a day has, of the unit in which so long a time is said."""
    if days >= 3 * DAYS_A_YEAR:
        return 1 / DAYS_A_YEAR
    return 1.0 if days >= 2 else 24.0 if days >= 1 / 24 else 24.0 * 60
