"""A model's score as a function of quantities, and the part of a score that each accounts for.

A quantity is whatever tests have in common: the number that they put thresholds on, the category
whose values they name, or else the thing whose existence they ask about.
"""

from collections import Counter
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.engine.proof_kernels import Floats
from graphstack.engine.prover import Tester, count_solutions
from graphstack.logic.conditions import canonical, open_parts
from graphstack.logic.rules import Aggregate, Comparison, Conjunction, Leaf, Quantity, Tree, parts
from graphstack.templates.voters import everyone
from graphstack.translate.past import COUNTS
from graphstack.translate.wording import Wording

USUAL_EXAMPLES = 256
CELLS_AT_ONCE = 100_000
Places = NDArray[np.intp]


class Topic(NamedTuple):
    """`about` is an amount, a quantity that names a category's value, or the goals of a flag."""

    kind: Literal["number", "category", "flag"]
    about: Any


class _Node(NamedTuple):
    """A leaf has a `value`, which the counts of its `tests` multiply. Tests are places."""

    tests: tuple[int, ...]
    value: float = 0.0
    yes: "_Node | None" = None
    no: "_Node | None" = None


class Quantities:
    """Those that some outputs of the wording's ensemble test."""

    def __init__(self, wording: Wording, outputs: list[int]) -> None:
        self.wording, self._ensemble = wording, wording.ensemble
        self._head = self._ensemble.target.types
        self._tests: dict[Conjunction, int] = {}
        self._gains: Counter[int] = Counter()
        self._trees: list[tuple[_Node, set[int]]] = []
        for tree in (tree for each in outputs for tree in self._ensemble.trees[each]):
            used: set[int] = set()
            self._trees.append((self._node(tree, (), used), used))
        own = [self._topic(each) for each in self._tests]
        # That there is some row, or some value, belongs with how many there are, or what it is.
        wholes = {
            canonical(about.body, len(self._head)): Topic(kind, about)
            for kind, about in own
            if isinstance(about, Quantity) and not about.window
            if about.statistic == "count" or wording.is_single(about.body)
        }
        own = [wholes.get(each.about, each) if each.kind == "flag" else each for each in own]
        places = {topic: place for place, topic in enumerate(dict.fromkeys(own))}
        self.topics, self._topic_of = (
            list(places),
            np.array([places[each] for each in own], np.intp),
        )

    @cached_property
    def gains(self) -> Floats:
        """Each topic's gain. The jars record none, and then each test counts alike."""
        gains = np.array([self._gains[place] for place in range(len(self._tests))], np.float64)
        return np.bincount(self._topic_of, gains if gains.any() else gains + 1).astype(np.float64)

    def name(self, topic: Topic) -> str:
        if topic.kind == "flag":
            return f"whether {self.wording.test((), topic.about)}"
        return self.wording.noun(topic.about)

    def tests_of(self, place: int) -> list[Conjunction]:
        return [goals for goals, at in self._tests.items() if self._topic_of[at] == place]

    def answers(self, tester: Tester) -> NDArray[Any]:
        """[test, example]: whether it is passed or, for MLN-Boost, in how many ways."""
        all_rows, counted = np.arange(len(tester.rows)), self._ensemble.counted
        found = [
            count_solutions(tester.data, goals, tester.rows, self._head)
            if counted
            else tester.passing([goals], all_rows)
            for goals in self._tests
        ]
        return np.reshape(found, (len(found), len(all_rows)))

    def scores(self, answers: NDArray[Any]) -> Floats:
        """The sum of the trees, without the base."""
        values = (_value(node, answers.__getitem__) for node, _ in self._trees)
        return sum(values, np.zeros(answers.shape[1:]))

    def effects(self, own: NDArray[Any], usual: NDArray[Any]) -> Floats:
        """[example, topic]: its Shapley value, by which the score differs from the usual mean.

        Each usual example is turned into the explained one a topic at a time, in a random order and
        in its reverse, and each topic is credited with the change at its turn.
        """
        turns = np.random.default_rng(0).random((len(self.topics), usual.shape[1]))
        turns, usual = np.hstack([turns, -turns]), np.hstack([usual, usual])
        found = np.zeros((len(self.topics), own.shape[1]))
        for node, used in (each for each in self._trees if each[1]):
            topics = np.unique(self._topic_of[list(used)])
            ranks = turns[topics].argsort(axis=0).argsort(axis=0)
            steps = np.arange(len(topics) + 1)[:, None, None]
            size = max(1, CELLS_AT_ONCE // (len(steps) * usual.shape[1]))
            for some in (slice(start, start + size) for start in range(0, own.shape[1], size)):
                mixed = partial(self._mixed, own[:, some], usual, topics, ranks, steps)
                changes = np.diff(_value(node, mixed), axis=0)
                found[topics, some] += np.take_along_axis(changes, ranks[:, None], 0).mean(axis=2)
        return found.T

    def _mixed(
        self, own: Any, usual: Any, topics: Places, ranks: Places, steps: Places, test: int
    ) -> Any:
        """[step, example, usual example]: the example's answer, once its topic has had its turn."""
        taken = ranks[topics.searchsorted(self._topic_of[test])] < steps
        return np.where(taken, own[test][:, None], usual[test])

    def with_topic_of(self, place: int, donors: NDArray[Any], usual: NDArray[Any]) -> Floats:
        """For each donor, the usual examples' mean score if they had its value of one topic."""
        taken = (self._topic_of == place)[:, None, None]
        return self.scores(np.where(taken, donors[:, :, None], usual[:, None])).mean(axis=1)

    def _node(self, tree: Tree, passed: Conjunction, used: set[int]) -> _Node:
        arity = len(self._head)
        if isinstance(tree, Leaf):
            counted = parts(passed, arity) if self._ensemble.counted else []
            return _Node(
                self._places([canonical(each, arity) for each in counted], used), tree.value
            )
        tests = self._places(open_parts(passed, tree.test, arity), used)
        self._gains.update(dict.fromkeys(tests, tree.gain / max(len(tests), 1)))
        yes = self._node(tree.yes, passed + tree.test, used)
        return _Node(tests, 0.0, yes, self._node(tree.no, passed, used))

    def _places(self, tests: list[Conjunction], used: set[int]) -> tuple[int, ...]:
        places = tuple(self._tests.setdefault(each, len(self._tests)) for each in tests)
        used.update(places)
        return places

    def _topic(self, part: Any) -> Topic:
        if limit := self.wording.threshold(part):
            amount = limit.amount
            if isinstance(amount, Quantity) and self.wording.is_single(amount.body):
                other_end = (g for g in amount.body if isinstance(g, Comparison))
                ends = {each for each in other_end if each.variable == amount.variable}
                amount = amount._replace(body=tuple(g for g in amount.body if g not in ends))
            return Topic("number", amount)
        if attribute := self.wording.attribute(part):
            return Topic("category", attribute[0])
        if self._ensemble.counted and not self.wording.is_single(part):
            return Topic("number", Quantity("count", None, part))
        return Topic("flag", part)


def usual_rows(data: Dataset, count: int = USUAL_EXAMPLES) -> Rows:
    """A fixed sample of the labelled examples, or of all if none is. No label is read."""
    rows = data.labels.rows if len(data.labels.rows) else everyone(data)
    if data.labels.drawn is not None:
        weights = data._weights(rows)
        return rows[np.random.default_rng(0).choice(len(rows), count, p=weights / weights.sum())]
    return rows[np.random.default_rng(0).permutation(len(rows))[:count]]


def numbers_of(topic: Topic, tester: Tester) -> Floats:
    """Each example's amount, or NaN; a count of nothing is 0. For a flag, 0 or 1."""
    if topic.kind == "flag":
        return tester.passing([topic.about], np.arange(len(tester.rows))).astype(np.float64)
    values = tester._column(Aggregate(topic.about, ">=", 0.0))
    return np.nan_to_num(values) if getattr(topic.about, "statistic", "") in COUNTS else values


def _value(node: _Node, answer: Callable[[int], Any]) -> Any:
    if node.yes is None or node.no is None:
        value = node.value
        for test in node.tests:
            value = value * answer(test)
        return value
    passed: Any = True
    for test in node.tests:
        passed = np.logical_and(passed, answer(test))
    return np.where(passed, _value(node.yes, answer), _value(node.no, answer))
