"""The conditions that a small model may choose from, and the search for a conjunction of them.

A short boosted fit finds which quantities matter, so whatever its search can test is on offer here.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.engine.proof_kernels import Floats
from graphstack.engine.prover import Tester
from graphstack.logic.conditions import Condition, Conditions, as_threshold
from graphstack.logic.rules import (
    Aggregate,
    Comparison,
    Conjunction,
    Ensemble,
    Leaf,
    Link,
    Split,
    Tree,
    renamed,
    variables,
)
from graphstack.models.kinds import KINDS
from graphstack.models.rulesets.proposals import Proposals
from graphstack.translate.past import COUNTS
from graphstack.translate.wording import Wording

MOST_EXAMPLES = 30_000  # that choose the conditions; the weights are learned from all
MOST_CONDITIONS = 1000
UNLESS = 0.8
# A driver who is asked about a hundred times is not a hundred proofs that his nationality matters.
FIXED = 3.0
ROWS_AT_ONCE = 512

Flags = NDArray[np.bool_]
# Places in `Candidates.conditions`.
Chosen = tuple[int, ...]


class Examples(NamedTuple):
    """`truth` has a perfect model's outputs."""

    rows: Rows
    truth: Floats
    weights: Floats

    def by_class(self) -> Floats:
        """A column for each class, with the weights of its examples."""
        truth = self.truth
        both = truth if truth.shape[1] > 1 else np.hstack([1 - truth, truth])
        return both * self.weights[:, None]


class Found(NamedTuple):
    worth: float
    rule: Chosen


class _Offer(NamedTuple):
    price: float
    words: int
    condition: Condition


class Candidates:
    """The second half of `conditions` are the opposites of the first. Each has one of `prices`.

    A price is about 1, and more for what is hard to read: many words, many digits, an "unless".
    They are judged on `examples`: all, or a sample whose weights stand for all.
    """

    def __init__(
        self, data: Dataset, examples: Examples, link: Link, rounds: int, seed: int
    ) -> None:
        boosted = _boosted(data, examples, link, rounds, seed)
        self.examples, self._wording = (
            _sample(examples, link, seed),
            Wording(boosted, data, for_any_data=True),
        )
        self._arity = len(data.target.types)
        self._lengths: dict[Conditions, tuple[int, bool]] = {}
        is_repeated = data.timing is not None and data.timing.is_label_table
        columns: dict[bytes, Flags] = {}
        offers: dict[tuple[bytes, bool], _Offer] = {}
        for goals, met, rough, like in Proposals(self._wording, self.examples.rows):
            if met.all() or not met.any():
                continue
            # Conditions that part the examples alike are one, said in the cheapest way.
            key = np.packbits(met ^ met[0]).tobytes()
            columns.setdefault(key, met ^ met[0])
            for way in (True, False):
                # Only the negation of a count can be said otherwise than with "unless".
                is_exception = not way and not _may_be_turned(like)
                words, said_so = self._length((Condition(way or is_exception, like),))
                is_exception |= said_so
                price = 0.4 + words / 12 + rough / 2 + UNLESS * is_exception + 0.1 * (not way)
                price += FIXED * (is_repeated and _is_fixed(goals))
                side = key, bool(met[0]) != way
                if side not in offers or price < offers[side].price:
                    offers[side] = _Offer(price, words, Condition(way, goals))
            if len(columns) == MOST_CONDITIONS:
                break
        kept = [offers[key, side] for side in (True, False) for key in columns]
        self.conditions = [each.condition for each in kept]
        self.prices = np.array([each.price for each in kept])
        self._words = np.array([each.words for each in kept])
        shape = len(columns), len(self.examples.rows)
        self._by_condition = np.array(list(columns.values()), bool).reshape(shape)
        self._by_example = np.ascontiguousarray(self._by_condition.T)

    def covered(self, rule: Chosen) -> Flags:
        """Which of the examples meet all these conditions."""
        met, count = np.ones(len(self._by_example), bool), len(self._by_condition)
        for place in rule:
            met &= self._by_condition[place % count] == (place < count)
        return met

    def sums(self, members: Flags, amounts: Floats) -> Floats:
        """For each condition, the sum of the rows of `amounts` over the members that meet it."""
        places = np.flatnonzero(members)
        met = np.zeros((len(self._by_condition), amounts.shape[1]))
        scale = np.abs(amounts).max(axis=0) + 1e-300  # single precision has a narrow range
        for start in range(0, len(places), ROWS_AT_ONCE):
            some = places[start : start + ROWS_AT_ONCE]
            met += self._by_example[some].astype(np.float32).T @ np.float32(amounts[some] / scale)
        return np.vstack([met * scale, members @ amounts - met * scale])

    def best_rule(
        self,
        amounts: Floats,
        worth: Callable[[Floats, Floats], Floats],
        *,
        starts: Sequence[Chosen] = ((),),
        longest: int,
        least: int,
        width: int,
        most_words: float = np.inf,
    ) -> Found:
        """A beam search for the conjunction of most worth, which covers at least `least` examples.

        `worth` takes the sums of `amounts` over each conjunction's examples, and its price.
        """
        best, beam, seen = Found(-np.inf, ()), list(starts), set(map(frozenset, starts))
        counted = np.column_stack([amounts, np.ones(len(amounts))])
        most_words -= len(f"for {self._wording.who}".split()) * bool(self._wording.who)
        while beam and self.conditions:
            longer = []
            for rule in beam:
                members = self.covered(rule)
                sums, chosen = self.sums(members, counted), list(rule)
                usable = np.flatnonzero(
                    (sums[:, -1] > least - 0.5)
                    & (sums[:, -1] < members.sum() - 0.5)
                    & (self._words + self._words[chosen].sum() <= most_words)
                )
                worths = worth(sums[usable, :-1], self.prices[usable] + self.prices[chosen].sum())
                if rule and rule in starts:
                    alone = worth((members @ amounts)[None], self.prices[chosen].sum()[None])
                    longer.append(Found(float(alone[0]), rule))
                longer += self._varied(rule, usable, worths, width)
            beam = []
            for found in sorted(longer, reverse=True):
                if found.worth > best.worth and self._fits(found.rule, most_words):
                    best = found
                if len(beam) < width and len(found.rule) < longest and {*found.rule} not in seen:
                    seen.add(frozenset(found.rule))
                    beam.append(found.rule)
        return best

    def _varied(self, rule: Chosen, places: Any, worths: Floats, count: int) -> list[Found]:
        """The best longer rules, with only one threshold on each quantity."""
        found: dict[object, Found] = {}
        for rank in np.argsort(-worths, kind="stable")[: 8 * count]:
            way, goals = self.conditions[places[rank]]
            limit = as_threshold(goals, self._arity)
            longer = Found(float(worths[rank]), (*rule, int(places[rank])))
            found.setdefault((way, limit[:2] if limit else goals), longer)
        return list(found.values())[:count]

    def _fits(self, rule: Chosen, most_words: float) -> bool:
        """The words of its conditions one by one are only an estimate."""
        conditions = tuple(self.conditions[place] for place in rule)
        return most_words == np.inf or self._length(conditions)[0] <= most_words

    def _length(self, conditions: Conditions) -> tuple[int, bool]:
        """How many words they take, but for saying who is who; and whether one is an exception."""
        if conditions not in self._lengths:
            said = self._wording.statements(conditions)
            lines = [each for each in self._wording.lines(said) if each[0] != "for"]
            words = sum(len(f"{word} {text}".split()) for word, text in lines)
            self._lengths[conditions] = words, not all(each.holds for each in said)
        return self._lengths[conditions]


def coverage(data: Dataset, rules: Sequence[Sequence[Condition]], rows: Rows) -> Flags:
    """[example, rule]: whether it meets all the conditions."""
    tester, everyone = Tester(data, data.target.types, rows), np.arange(len(rows))
    met = np.ones((len(rows), len(rules)), bool)
    for place, rule in enumerate(rules):
        for way, goals in rule:
            met[:, place] &= tester.passing([goals], everyone) == way
    return met


def as_tree(
    data: Dataset,
    rule: Sequence[Condition],
    weight: float,
    gain: float,
    rows: Rows,
    positive: Flags | None,
) -> Tree:
    """A chain of tests with one leaf that is not 0. The leaves count these examples."""
    met = coverage(data, [[each] for each in rule], rows)

    def leaf(value: float, members: Flags) -> Leaf:
        positives = None if positive is None else int((members & positive).sum())
        return Leaf(value, int(members.sum()), positives)

    def chain(place: int, members: Flags, taken: int) -> Tree:
        if place == len(rule):
            return leaf(weight, members)
        test, taken = apart(rule[place].goals, len(data.target.types), taken)
        on = chain(place + 1, members & met[:, place], taken)
        off = leaf(0.0, members & ~met[:, place])
        yes, no = (on, off) if rule[place].holds else (off, on)
        return Split(test, yes, no, gain / len(rule))

    return chain(0, np.ones(len(rows), bool), 0)


def apart(goals: Conjunction, arity: int, taken: int) -> tuple[Conjunction, int]:
    """The goals with their own variables after `taken` others, and how many are then taken."""
    numbers = {v: v + taken for goal in goals for v in variables(goal) if v >= arity}
    return tuple(renamed(goal, numbers) for goal in goals), taken + len(numbers)


def _is_fixed(goals: Conjunction) -> bool:
    return not any(isinstance(goal, Aggregate | Comparison) for goal in goals)


def _may_be_turned(goals: Conjunction) -> bool:
    last = goals[-1]
    statistic = getattr(last.amount, "statistic", "") if isinstance(last, Aggregate) else ""
    return statistic in (*COUNTS, "since")


def _boosted(data: Dataset, examples: Examples, link: Link, rounds: int, seed: int) -> Ensemble:
    """`rounds` are shared among the classes, if there are more than two."""
    rows, truth, weights = examples
    kind = KINDS["RDNBoostRegressor" if link == "identity" else "RDNBoostClassifier"].load()
    rounds = max(min(rounds, 5), rounds // truth.shape[1])
    y = truth.argmax(axis=1) if link == "softmax" else truth[:, 0]
    model = kind(data, n_estimators=rounds, max_depth=3, random_state=seed)
    weights = weights / data._weights(rows)  # which fit applies again
    ensemble: Ensemble = model.fit(data._frame(rows), y, weights).ensemble_
    return ensemble


def _sample(examples: Examples, link: Link, seed: int) -> Examples:
    """Each class gets an equal part of the sample, so that a rare one is kept whole."""
    rows, truth, weights = examples
    if len(rows) <= MOST_EXAMPLES:
        return examples
    strata = (truth @ np.arange(1, truth.shape[1] + 1) * (link != "identity")).astype(np.intp)
    sizes = np.bincount(strata)
    chances = np.minimum(1, MOST_EXAMPLES / np.count_nonzero(sizes) / sizes[strata])
    kept = np.random.default_rng(seed).random(len(rows)) < chances
    return Examples(rows[kept], truth[kept], (weights / chances)[kept])
