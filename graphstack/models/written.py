"""Classifiers whose rules are formulas, and whose score is therefore no sum of trees."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from graphstack.data import Dataset, Rows
from graphstack.data.dataset import checked_dataset
from graphstack.errors import InputError, listing
from graphstack.logic.rules import Conjunction, Leaf, Split
from graphstack.model import SUREST, Ability
from graphstack.models.documents import validated
from graphstack.models.rule_documents import Document
from graphstack.models.rule_model import Floats, RuleClassifier

GROUNDINGS_CITED = 20


class WrittenClassifier(RuleClassifier):
    """Its `ensemble_` adds nothing to a score, and only records which facts the rules test.

    So new data is matched to the model, and checked for drift, as for any other.
    """

    abilities = frozenset({"written"})

    def refusal(self, ability: Ability) -> str:
        return (
            f"A {type(self).__name__} is no sum of trees, so it does not offer {ability}. To have "
            "its scores in Neo4j, use predict --write."
        )

    @classmethod
    def from_document(cls, document: Mapping[str, Any], data: Dataset) -> Self:
        model = super().from_document(document, data)
        # The rules keep their own spellings, so the facts must take those.
        model.ensemble_ = validated(Document, document).ensemble
        return model

    def _check_classes(self, classes: NDArray[Any]) -> None:
        target = self.data.target
        if target.kind == "binary" and classes.tolist() != [False, True]:
            raise InputError(
                f"The rules say when {target.name} is true, and y has {listing(classes)}. Give "
                "True and False, or 1 and 0."
            )

    def _record(self, tests: Iterable[tuple[Conjunction, float]], classes: NDArray[Any]) -> None:
        """Each test comes with its importance."""
        trees = tuple(Split(test, Leaf(0.0), Leaf(0.0), gain) for test, gain in tests if test)
        others = len(classes) - 1 if len(classes) > 2 else 0
        self._adopt_rules(
            [0.0] * (1 + others), (trees, *[()] * others), "softmax" if others else "logistic"
        )

    def _scores(self, X: Any, data: Dataset | None) -> Floats:
        check_is_fitted(self)
        data = self.adopt(self.data if data is None else checked_dataset(data))
        self._check_rows(data)
        rows = data._encode(X, self.ensemble_.target)
        chances = self._chances(data, rows) if len(rows) else np.empty((0, len(self.classes_)))
        with np.errstate(divide="ignore"):
            logs = np.log(chances)
        scores = logs if len(self.classes_) > 2 else logs[:, 1:] - logs[:, :1]
        return scores.clip(-SUREST, SUREST).round(10)  # so that examples that are alike are tied

    def _chances(self, data: Dataset, rows: Rows) -> Floats:
        """A column for each of `classes_`."""
        raise NotImplementedError


def with_constants(data: Dataset, name: str, constants: Collection[str]) -> Dataset:
    """New data may lack a value that the rules range over."""
    domain = data.domains[name]
    if not (absent := [each for each in constants if domain.code(each) < 0]):
        return data
    wider = replace(domain, constants=np.array([*domain.values, *absent], dtype=object))
    return replace(data, domains={**data.domains, name: wider})
