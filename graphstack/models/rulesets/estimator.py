"""What the small models share."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.engine.proof_kernels import Floats
from graphstack.errors import InputError
from graphstack.logic.rules import Link
from graphstack.models.checks import check_count, distinct_examples, seed_of
from graphstack.models.linear import as_truth
from graphstack.models.rule_model import RuleModel
from graphstack.models.rulesets.candidates import Candidates, Examples

MOST_RULES = 200


@dataclass(eq=False, repr=False)
class SmallModel(RuleModel):
    """The parameters that all small models have. Each field is one of `__init__`."""

    abilities = frozenset({"cypher", "sql", "whole"})
    _keeps_to_modes = True

    data: Dataset
    _: KW_ONLY
    min_samples_leaf: int = 3
    random_state: Any = 0

    def _check_settings(self) -> None:
        given = self.get_params(deep=False)
        limits = {"max_rules": MOST_RULES, "max_conditions": 10, "max_depth": 12}
        for name, most in {**limits, "min_samples_leaf": 10**9}.items():
            if name in given:
                check_count(name, given[name], most)
        seed_of(self.random_state)

    def _examples_of(self, rows: Rows, y: NDArray[Any], weights: Floats, link: Link) -> Examples:
        """With repeats as weights."""
        first, weights = distinct_examples(rows, y, weights)
        self.n_examples_ = len(first)
        return Examples(rows[first], as_truth(link, y)[first], weights)

    def _candidates(self, examples: Examples, link: Link, rounds: int) -> Candidates:
        return Candidates(self.data, examples, link, rounds, seed_of(self.random_state))

    def _refuse_many(self, classes: NDArray[Any]) -> None:
        if len(classes) > 2:
            raise InputError(
                f"{type(self).__name__} needs two classes, and y has {len(classes)}. Learn one "
                f"against the rest, with a target such as {self.data.target.name}={classes[0]}."
            )


def link_for(classes: NDArray[Any]) -> Link:
    return "logistic" if len(classes) == 2 else "softmax"


def positives(examples: Examples, link: Link, output: int = 0) -> NDArray[np.bool_] | None:
    return None if link == "identity" else examples.truth[:, output] == 1
