"""Models whose score is a sum of weighted rules. A family of them need only learn its rules."""

import json
from collections.abc import Mapping
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, softmax
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted

from graphstack.data import Dataset, Rows
from graphstack.data.dataset import checked_dataset
from graphstack.data.forward import check_forward
from graphstack.data.hidden import WAYS_OUT, refuse_unknown
from graphstack.data.samples import refuse_missing_rows
from graphstack.engine.scores import scores
from graphstack.errors import InputError
from graphstack.explanations.examples import with_target
from graphstack.logic.needs import Fallbacks, Scorer
from graphstack.logic.rules import Ensemble, Tree, literals, splits
from graphstack.model import Ability, Level, Outputs, Stage, Trace
from graphstack.models.base import Estimator
from graphstack.models.checks import checked_amounts, class_codes, refuse_one_class
from graphstack.models.documents import damaged, validated
from graphstack.models.kinds import kind_of
from graphstack.models.matching import matched, remembering, spelled_as
from graphstack.models.rule_documents import Document, upgraded

MAX_WEIGHT = 1e30  # sums of weights are squared

Floats = NDArray[np.float64]


class RuleModel(Estimator):
    """One level, whose `ensemble_` is set by a subclass of RuleClassifier or RuleRegressor."""

    abilities = frozenset({"cypher", "sql"})

    data: Dataset
    ensemble_: Ensemble
    fallbacks_: Fallbacks
    n_examples_: int | None
    _taught: Rows | None = None  # a model file does not record them
    _keeps_to_modes = False  # so that it may learn from a sample, and score one

    @property
    def feature_importances_(self) -> pd.Series:
        """Each predicate's share of the gain of all tests, greatest first."""
        check_is_fitted(self)
        gains = dict.fromkeys((t.predicate.name for t in self.data.tables.values()), 0.0)
        tests = [s for trees in self.ensemble_.trees for tree in trees for s in splits(tree)]
        known = any(split.gain for split in tests)  # the jars do not record gains
        for split in tests:
            names = [literal.name for literal in literals(split.test)]
            for name in names:
                gains[name] = gains.get(name, 0.0) + (split.gain if known else 1.0) / len(names)
        shares = pd.Series(gains, dtype=float, name="importance") / (sum(gains.values()) or 1.0)
        return shares.rename_axis("predicate").sort_values(ascending=False, kind="stable")

    @property
    def own_data(self) -> Dataset:
        return with_target(self.data, self.ensemble_.target.name, self.ensemble_.target)

    def can(self, ability: Ability) -> bool:
        """SQL adds up the rules, so it is not for a subclass that scores in some other way."""
        scoring = ("_scores", "_outputs", "trace", "adopt") if ability == "sql" else ()
        is_plain = all(getattr(type(self), each) is getattr(RuleModel, each) for each in scoring)
        return is_plain and super().can(ability)

    def levels(self) -> tuple[Level, ...]:
        return (Level(0, self),)

    def adopt(self, data: Dataset) -> Dataset:
        return matched(self.ensemble_, data)

    def trace(self, rows: Rows, data: Dataset, level: int | None = None) -> list[Trace]:
        outputs = self._outputs(data._frame(rows, self.ensemble_.target), data)
        stage = Stage(self.levels()[0], data, rows, np.empty((len(rows), 0)), outputs, None, data)
        return [Trace(np.arange(len(rows)), [stage], outputs, self.fallbacks_.lacks(data, rows))]

    def to_document(self) -> dict[str, Any]:
        parameters = {k: v for k, v in self.get_params(deep=False).items() if k != "data"}
        if isinstance(parameters.get("class_weight"), Mapping):  # JSON's keys can only be text
            parameters["class_weight"] = list(parameters["class_weight"].items())
        if isinstance(parameters.get("random_state"), np.random.RandomState):
            parameters["random_state"] = None
        return Document.model_construct(
            estimator=kind_of(self),
            parameters=json.loads(json.dumps(parameters, default=lambda value: value.tolist())),
            classes=self.classes_.tolist() if is_classifier(self) else None,
            examples=self.n_examples_,
            ensemble=self.ensemble_,
            needs=self.fallbacks_.needs,
            fallbacks=tuple(self.fallbacks_),
        ).model_dump(mode="json")

    @classmethod
    def from_document(cls, document: Mapping[str, Any], data: Dataset) -> Self:
        read = validated(Document, upgraded(document))
        read.check(classifies=issubclass(cls, RuleClassifier))
        matched(read.ensemble, checked_dataset(data))
        parameters = dict(read.parameters)
        try:
            if isinstance(parameters.get("class_weight"), list):
                parameters["class_weight"] = dict(parameters["class_weight"])
            model = cls(data, **parameters)
        except (TypeError, ValueError) as error:
            raise damaged(f"parameters: {error}") from error
        model.ensemble_, model.n_examples_ = spelled_as(read.ensemble, data), read.examples
        others = (Scorer(spelled_as(each.ensemble, data), each.needs) for each in read.fallbacks)
        model.fallbacks_ = Fallbacks(read.needs, others)
        if read.classes is not None:
            named = isinstance(read.classes[0], str)
            model.classes_ = np.array(read.classes, dtype=object if named else None)
        return model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "ensemble_")

    def _note_taught(self, rows: Rows) -> None:
        """The trees that a warm start keeps have learned from the earlier examples too."""
        self.n_examples_ = len(rows)
        if not (self.get_params(deep=False).get("warm_start") and self.__sklearn_is_fitted__()):
            self._taught = rows
        elif self._taught is not None:
            self._taught = np.concatenate([self._taught, rows])

    def _check_rows(self, data: Dataset) -> None:
        if not self._keeps_to_modes:
            refuse_missing_rows(data, f"a {type(self).__name__}")

    def _check_settings(self) -> None:
        """Refuse parameters that are wrong whatever the data."""

    def _check_classes(self, classes: NDArray[Any]) -> None:
        """Refuse parameters that do not suit these classes."""

    def _for_votes(self) -> Self:
        """In a stack, the estimator of the levels above this one."""
        return self

    def _for_depth(self) -> Self:
        """Of the estimator for votes, the one for levels that also read the facts."""
        return self

    def _quicker(self) -> Self:
        """An estimator that comes near this one in less time, for the folds within folds."""
        return self

    def _base_note(self) -> str:
        """What moved the base rate from the share of each class, if anything did."""
        return ""

    def _adopt_rules(self, base: Any, trees: tuple[tuple[Tree, ...], ...], link: Any) -> None:
        """Become `base` plus these trees, for each output. A rule is a tree with one test."""
        self.ensemble_, self.fallbacks_ = assemble(self.data, link, base, trees), Fallbacks()

    def _outputs(self, X: Any, data: Dataset | None) -> Outputs:
        totals = self._scores(X, data)
        if self.ensemble_.link == "logistic":
            return expit(np.hstack([-totals, totals]))
        return softmax(totals, axis=1) if self.ensemble_.link == "softmax" else totals

    def _scores(self, X: Any, data: Dataset | None) -> Floats:
        check_is_fitted(self)
        data = self.data if data is None else checked_dataset(data)
        self._check_rows(data)
        data = matched(self.ensemble_, data)
        rows = data._encode(X, self.ensemble_.target)
        if self._taught is not None and data._cache is self.data._cache:
            check_forward(data, self._taught, rows)
        totals = scores(self.ensemble_, data, rows)
        for ensemble, places in self.fallbacks_.divide(data, rows):
            totals[places] = scores(ensemble, matched(ensemble, data), rows[places])
        return totals

    def _scorer_of(self, data: Dataset, row: Rows) -> Self:
        """This model or, if the example lacks what it needs, a copy with the fallback's trees."""
        for ensemble, _ in self.fallbacks_.divide(data, row[None]):
            other = copy(self)
            other.ensemble_, other.fallbacks_ = ensemble, Fallbacks()
            return other
        return self

    def _examples(self, X: Any, y: Any, sample_weight: Any) -> tuple[Rows, np.ndarray, Floats]:
        rows, labels = checked_dataset(self.data)._encode(X), np.asarray(y)
        refuse_unknown(
            self.data,
            f"which {type(self).__name__} would take as false. A default run or a "
            f"StructuralEMClassifier learns from such a predicate. {WAYS_OUT}",
        )
        self._check_rows(self.data)
        if labels.ndim == 2 and labels.shape[1] == 1:
            labels = labels[:, 0]
        if labels.shape != (len(rows),) or not len(rows):
            raise InputError(
                f"X has {len(rows)} examples and y has shape {labels.shape}. "
                "Give at least one example, and one label for each."
            )
        if pd.isna(labels).any():
            raise InputError(
                f"y has no label for row {pd.isna(labels).argmax()}. Leave out rows with none."
            )
        try:
            weights = np.asarray([1] * len(rows) if sample_weight is None else sample_weight, float)
        except (TypeError, ValueError) as error:
            raise InputError(f"sample_weight must hold numbers: {error}.") from error
        usable = weights.shape == labels.shape and (weights <= MAX_WEIGHT).all()
        if not usable or weights.min() < 0 or not weights.any():
            raise InputError(
                "sample_weight must have a finite number for each example, none negative or "
                f"above {MAX_WEIGHT:g}, and not all zero."
            )
        return rows, labels, weights


class RuleClassifier(ClassifierMixin, RuleModel):
    classes_: NDArray[Any]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the examples whose ids are in X. Only the labels in `y` are used."""
        self._check_settings()
        rows, labels, weights = self._examples(X, y, sample_weight)
        stands_for = self.data._weights(rows)
        if not np.allclose(weights / weights.max(), stands_for / stands_for.max(), atol=0):
            weights = weights * stands_for
        classes, codes = class_codes(labels)
        refuse_one_class(classes[np.unique(codes[weights > 0])])
        self._check_classes(classes)
        self._note_taught(rows[weights > 0])
        self._classify(rows, codes, weights, classes)
        self.classes_ = classes
        return self

    def decision_function(self, X: Any, *, data: Dataset | None = None) -> Floats:
        """The log-odds of `classes_[1]`; with more than two classes, a score for each."""
        totals = self._scores(X, data)
        return totals[:, 0] if self.ensemble_.link == "logistic" else totals

    def predict_proba(self, X: Any, *, data: Dataset | None = None) -> Floats:
        """A column for each of `classes_`. `data` is another dataset with the same predicates."""
        return self._outputs(X, data)

    def predict(self, X: Any, *, data: Dataset | None = None) -> NDArray[Any]:
        """The most probable class of each example."""
        likeliest = self.predict_proba(X, data=data).argmax(axis=1)
        return self.classes_[likeliest]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, in which a sampled negative counts for the pairs that it stands for."""
        return super().score(X, y, self.data.weights(X) if sample_weight is None else sample_weight)

    def _classify(
        self, rows: Rows, codes: np.ndarray, weights: Floats, classes: NDArray[Any]
    ) -> None:
        """Learn the rules. `codes` are places in `classes`."""
        raise NotImplementedError


class RuleRegressor(RegressorMixin, RuleModel):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the examples whose ids are in X. Only the values in `y` are used."""
        self._check_settings()
        rows, labels, weights = self._examples(X, y, sample_weight)
        self._note_taught(rows[weights > 0])
        self._regress(rows, checked_amounts(labels), weights)
        return self

    def predict(self, X: Any, *, data: Dataset | None = None) -> Floats:
        """A number for each example. `data` is another dataset with the same predicates."""
        return self._scores(X, data)[:, 0]

    def _regress(self, rows: Rows, amounts: Floats, weights: Floats) -> None:
        """Learn the rules."""
        raise NotImplementedError


def assemble(
    data: Dataset, link: Any, base: Any, trees: tuple[tuple[Tree, ...], ...], counted: bool = False
) -> Ensemble:
    """The trees with the schema of what they test, and what they must remember of `data`."""
    tests = (split.test for output in trees for tree in output for split in splits(tree))
    keys = sorted({literal.key for test in tests for literal in literals(test)})
    predicates, target = tuple(data.tables[key].predicate for key in keys), data.target
    types = sorted({*target.types, *(name for each in predicates for name in each.types)})
    kinds = {name: data.domains[name].kind for name in types}
    ensemble = Ensemble(target, link, tuple(map(float, base)), trees, predicates, kinds, counted)
    return remembering(ensemble, data)
