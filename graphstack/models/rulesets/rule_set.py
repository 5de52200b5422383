"""A few weighted rules that are the whole model."""

import math
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from graphstack.data import Rows
from graphstack.engine.proof_kernels import Floats
from graphstack.logic.conditions import Condition
from graphstack.logic.rules import Link
from graphstack.models.rule_model import RuleClassifier, RuleRegressor
from graphstack.models.rulesets.candidates import Examples, as_tree, coverage
from graphstack.models.rulesets.estimator import SmallModel, link_for, positives
from graphstack.models.rulesets.selection import AMOUNTS_L2, FINAL_L2, Table, select

ROUNDS = 40
MOST_WORDS = 40


class _Learned(NamedTuple):
    """The rules, most useful first, with all that it takes to weigh the first few again."""

    link: Link
    examples: Examples
    rules: list[list[Condition]]
    outputs: list[int]
    gains: Floats
    table: Table


@dataclass(eq=False, repr=False, kw_only=True)
class RuleSet(SmallModel):
    max_rules: int = 12
    max_conditions: int = 3

    @property
    def n_rules_(self) -> int:
        """How many rules the model has: fewer than `max_rules` if more would gain little."""
        check_is_fitted(self)
        return sum(map(len, self.ensemble_.trees))

    def smaller(self) -> list[tuple[int, Self]]:
        found = {}
        for size in range(1, len(self._learned.rules) + 1 if hasattr(self, "_learned") else 0):
            model = copy(self)
            model._weigh(size)
            found[model.n_rules_] = model
        return list(found.items())

    def _choose(self, rows: Rows, y: NDArray[Any], weights: Floats, link: Link) -> None:
        examples = self._examples_of(rows, y, weights, link)
        candidates = self._candidates(examples, link, ROUNDS)
        terms, gains = select(
            candidates,
            link,
            int(self.max_rules),
            longest=int(self.max_conditions),
            least=int(self.min_samples_leaf),
            most_words=MOST_WORDS,
        )
        rules = [[candidates.conditions[place] for place in each.rule] for each in terms]
        table = Table.of(coverage(self.data, rules, examples.rows), examples)
        outputs = [each.output for each in terms]
        self._learned = _Learned(link, examples, rules, outputs, gains, table)
        self._weigh(len(rules))

    def _weigh(self, size: int) -> None:
        """Become the first rules, with weights that have no more digits than are printed."""
        link, examples, rules, outputs, gains, table = self._learned
        base, weights = table.fit(
            link, outputs[:size], AMOUNTS_L2 if link == "identity" else FINAL_L2
        )
        # A few huge amounts must not round all the others away.
        typical = float(np.median(abs(examples.truth - np.median(examples.truth))))
        sizes = typical, float(examples.truth.std()), abs(float(np.median(examples.truth)))
        spread = min(filter(None, sizes), default=0.0) or abs(base[0]) or 1.0
        places = 2 - math.floor(math.log10(spread)) if link == "identity" else 2
        trees: list[list[Any]] = [[] for _ in base]
        for rule, output, gain, weight in zip(rules, outputs, gains, weights, strict=False):
            if value := round(float(weight[output]), places):
                positive = positives(examples, link, output)
                trees[output].append(as_tree(self.data, rule, value, gain, examples.rows, positive))
        self._adopt_rules(np.round(base, places), tuple(map(tuple, trees)), link)


@dataclass(eq=False, repr=False, kw_only=True)
class RuleSetClassifier(RuleClassifier, RuleSet):
    """A few weighted rules with round thresholds. What `rules` prints is the entire model.

    An example's log-odds are a base plus the weight of each rule that it meets. A short boosted fit
    proposes conditions; the rules are then chosen jointly, and all weights are fitted together.

    Parameters
    ----------
    data : Dataset
        The facts, and the target.
    max_rules : int
        The most rules, over all classes. There are fewer if more would gain little.
    max_conditions : int
        The most conditions in a rule. No rule takes more than 40 words.
    min_samples_leaf : int
        The fewest training examples that a rule may cover.
    random_state
        One seed gives one model.

    Attributes
    ----------
    classes_, n_rules_, n_features_in_, feature_importances_

    Examples
    --------
    >>> people = pd.DataFrame({"id": range(60), "age": range(20, 80)})
    >>> data = gs.from_tables({"people": people.assign(ill=people.age >= 60)}, target="people.ill")
    >>> model = gs.RuleSetClassifier(data, max_rules=3).fit(*data.examples())
    >>> [rule.text for rule in model.rules()]
    ['if its age is at least 60']
    """

    def _classify(
        self, rows: Rows, codes: np.ndarray, weights: Floats, classes: NDArray[Any]
    ) -> None:
        self._choose(rows, codes, weights, link_for(classes))


@dataclass(eq=False, repr=False, kw_only=True)
class RuleSetRegressor(RuleRegressor, RuleSet):
    """A few weighted rules that predict a number: a base plus the weight of each that is met.

    Parameters
    ----------
    data : Dataset
        The facts, and the target. The other parameters are those of `RuleSetClassifier`.

    Examples
    --------
    >>> people = pd.DataFrame({"id": range(20), "smokes": [False, True] * 10})
    >>> people["cost"] = people.smokes * 4.5
    >>> data = gs.from_tables({"people": people}, target="people.cost")
    >>> gs.RuleSetRegressor(data).fit(*data.examples()).predict([1]).round(1).tolist()
    [4.5]
    """

    def _regress(self, rows: Rows, amounts: Floats, weights: Floats) -> None:
        self._choose(rows, amounts, weights, "identity")
