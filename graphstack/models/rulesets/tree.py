"""A single relational probability tree."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from graphstack.data import Rows
from graphstack.engine.proof_kernels import Floats
from graphstack.logic.rules import Leaf, Split, Tree
from graphstack.models.rule_model import RuleClassifier
from graphstack.models.rulesets.candidates import Candidates, Chosen, Flags, apart, coverage
from graphstack.models.rulesets.estimator import SmallModel, link_for

ROUNDS = 15
CHANCE = 2.5  # what a unit of a test's price must gain, in log-likelihood

# The gain and the place of a test, by the tests that lead to it.
_Tests = dict[Chosen, tuple[float, int]]


@dataclass(eq=False, repr=False, kw_only=True)
class ProbabilityTreeClassifier(RuleClassifier, SmallModel):
    """One tree, with the classes' shares in each leaf (Neville et al., KDD 2003).

    Each node takes the test with the most information gain. A branch is then cut off if its tests
    together gain no more than chance would. A leaf counts one more example of each class.

    Parameters
    ----------
    data : Dataset
        The facts, and the target.
    max_depth : int
        Tests on a path.
    min_samples_leaf : int
        The fewest training examples in a leaf.
    random_state
        One seed gives one model.

    Examples
    --------
    >>> people = pd.DataFrame({"id": range(16), "smokes": [False, True] * 8})
    >>> data = gs.from_tables({"people": people.assign(ill=people.smokes)}, target="people.ill")
    >>> model = gs.ProbabilityTreeClassifier(data).fit(*data.examples())
    >>> model.predict_proba([0, 1]).round(2).tolist()
    [[0.9, 0.1], [0.1, 0.9]]
    """

    max_depth: int = 4

    def _classify(
        self, rows: Rows, codes: np.ndarray, weights: Floats, classes: NDArray[Any]
    ) -> None:
        link = link_for(classes)
        examples = self._examples_of(rows, codes, weights, link)
        candidates = self._candidates(examples, link, ROUNDS)
        tests = self._grow(candidates, candidates.examples.by_class(), ())[1]
        amounts, half = examples.by_class(), len(candidates.conditions) // 2
        used = list({place for _, place in tests.values()})
        met = coverage(self.data, [[candidates.conditions[each]] for each in used], examples.rows)

        def tree(output: int, way: Chosen, members: Flags, taken: int) -> Tree:
            if way not in tests:
                logs = np.log(members @ amounts + 1)
                value = logs[output] - (logs[0] if link == "logistic" else logs.mean())
                positives = np.count_nonzero(amounts[members, output])
                return Leaf(float(value), int(members.sum()), int(positives))
            gain, place = tests[way]
            condition, meets = candidates.conditions[place], met[:, used.index(place)]
            sides = [((*way, place), members & meets), ((*way, place + half), members & ~meets)]
            yes, no = sides if condition.holds else sides[::-1]
            test, more = apart(condition.goals, len(self.data.target.types), taken)
            return Split(test, tree(output, *yes, more), tree(output, *no, taken), gain)

        outputs = [1] if link == "logistic" else range(len(classes))
        trees = tuple((tree(each, (), np.ones(len(amounts), bool), 0),) for each in outputs)
        self._adopt_rules([0.0] * len(trees), trees, link)

    def _grow(self, candidates: Candidates, amounts: Floats, way: Chosen) -> tuple[float, _Tests]:
        """The tests below this way to a node, and by how much they beat chance."""
        members, half = candidates.covered(way), len(candidates.conditions) // 2
        if len(way) == self.max_depth or not half or np.count_nonzero(members @ amounts) < 2:
            return 0.0, {}
        sums = candidates.sums(members, np.column_stack([amounts, np.ones(len(amounts))]))
        sides = _entropy(sums[:, :-1].clip(0)).reshape(2, half)
        gains = _entropy(members @ amounts) - sides.sum(axis=0)
        prices = candidates.prices.reshape(2, half).min(axis=0)
        worths = gains / candidates.examples.weights.min() - CHANCE * prices
        worths[sums[:, -1].reshape(2, half).min(axis=0) < self.min_samples_leaf - 0.5] = -np.inf
        best = int(worths.argmax())
        if worths[best] == -np.inf:
            return 0.0, {}
        worth, tests = float(worths[best]), {way: (float(gains[best]), best)}
        for place in (best, best + half):
            more, below = self._grow(candidates, amounts, (*way, place))
            worth, tests = worth + more, tests | below
        return (worth, tests) if worth > 0 else (0.0, {})


def _entropy(counts: Floats) -> Any:
    """Of the classes, times the number of examples."""
    return entr(counts).sum(axis=-1) - entr(counts.sum(axis=-1))
