"""RDN-Boost as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax
from sklearn.base import ClassifierMixin

from graphstack.data import Dataset
from graphstack.errors import InputError, listing, unknown
from graphstack.logic.needs import Fallbacks
from graphstack.models.boosting.estimator import BoostedTrees
from graphstack.models.boosting.losses import (
    Advised,
    Examples,
    Floats,
    Logistic,
    Loss,
    Softmax,
)
from graphstack.models.checks import check_number, class_codes

JARS = {"srlearn": "BoostSRL", "srlboost": "SRLBoost"}


class BoostedClassifier(ClassifierMixin, BoostedTrees):
    """What RDN-Boost and MLN-Boost share: classes, their weights, costs and advice."""

    class_weight: Mapping[Any, float] | str | None
    negative_ratio: float | None
    cost_false_negative: float
    cost_false_positive: float
    advice: str | Sequence[str] | None
    advice_weight: float
    classes_: NDArray[Any]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the examples whose ids are in X. Only the labels in `y` are used."""
        self._check_settings()
        rows, labels, weights = self._examples(X, y, sample_weight)
        classes, codes = class_codes(labels)
        weights = weights * self._class_weights(classes, codes, weights)[codes]
        weighted = np.unique(codes[weights > 0])
        if len(weighted) < 2:
            raise InputError(
                f"The examples have only one class ({listing(classes[weighted])}), so there is "
                "nothing to tell apart. Give examples of at least two, with weights above zero."
            )
        self._learn(Examples(rows, codes.astype(np.float64), weights), classes)
        self.classes_ = classes
        return self

    def decision_function(self, X: Any, *, data: Dataset | None = None) -> Floats:
        """The log-odds of `classes_[1]`; with more than two classes, a score for each."""
        scores = self._scores(X, data)
        return scores[:, 0] if self.ensemble_.link == "logistic" else scores

    def predict_proba(self, X: Any, *, data: Dataset | None = None) -> Floats:
        """A column for each of `classes_`. `data` is another dataset with the same predicates."""
        scores = self._scores(X, data)
        if self.ensemble_.link == "softmax":
            return softmax(scores, axis=1)
        return np.hstack([expit(-scores), expit(scores)])

    def predict(self, X: Any, *, data: Dataset | None = None) -> NDArray[Any]:
        """The most probable class of each example."""
        likeliest = self.predict_proba(X, data=data).argmax(axis=1)
        return self.classes_[likeliest]

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.negative_ratio is not None:
            check_number("negative_ratio", self.negative_ratio, 0, 1e9, open_below=True)
        check_number("cost_false_negative", self.cost_false_negative, -20, 20)
        check_number("cost_false_positive", self.cost_false_positive, -20, 20)
        check_number("advice_weight", self.advice_weight, 0, 1)

    def _learn(self, examples: Examples, classes: NDArray[Any]) -> None:
        if len(classes) > 2:
            self._refuse(
                ["negative_ratio", "cost_false_negative", "cost_false_positive", "advice"],
                f"needs two classes, and y has {len(classes)}. Leave it out, or learn one class "
                f"against the rest with a target such as {self.data.target.name}={classes[0]}",
            )
            self._boost(examples, Softmax(len(classes)))
            return
        logistic = Logistic(self.cost_false_negative, self.cost_false_positive)
        loss: Loss = logistic
        if self.advice:
            from graphstack.models.boosting.advice import count_advice

            advice = count_advice(self.advice, self.data, examples.rows, classes)
            loss, examples = Advised(logistic, self.advice_weight), examples._replace(advice=advice)
        self._boost(examples, loss, self.negative_ratio)

    def _refuse(self, names: Sequence[str], reason: str) -> None:
        for name in names:
            if getattr(self, name):
                raise InputError(f"{name} {reason}.")

    def _class_weights(self, classes: NDArray[Any], codes: np.ndarray, weights: Floats) -> Floats:
        given = self.class_weight
        if given is None:
            return np.ones(len(classes))
        if isinstance(given, str) and given == "balanced":
            totals = np.bincount(codes, weights)
            return totals.sum() / len(classes) / np.where(totals > 0, totals, np.inf)
        if not isinstance(given, Mapping):
            raise InputError(f"class_weight must be 'balanced' or a dictionary, not {given!r}.")
        names = classes.tolist()
        for name, weight in given.items():
            check_number(f"The class_weight of {name}", weight, 0, 1e12)
            if name not in names and not all(each in given for each in names):
                raise unknown("class in class_weight", str(name), map(str, names))
        return np.array([given.get(name, 1.0) for name in names], np.float64)


class RDNBoostClassifier(BoostedClassifier):
    """Gradient-boosted relational regression trees (Natarajan et al., Machine Learning, 2012).

    Each node tests whether some facts about the example exist, or compares a number, count, sum
    or mean with a threshold. X holds ids, and the facts come from `data`.

    Parameters
    ----------
    data : Dataset
    n_estimators : rounds of boosting; with more than two classes, each has a tree for each class.
    max_depth : tests on a path.
    node_size : literals in one test.
    learning_rate : the share of each Newton step that is taken; "auto" is 1.6 / sqrt(rounds),
        and at most 1.
    min_samples_leaf, l2_regularization : the fewest examples in a leaf, and its ridge penalty.
    splitter : "best" tries every threshold on a number. "random" tries a few, as extremely
        randomised trees do, which gives a smoother model.
    engine : "native", or "srlearn" or "srlboost" to learn with BoostSRL.jar or SRLBoost.jar.
    class_weight : "balanced", or a weight for each class.
    negative_ratio : for each tree, draw this many of the commoner class for each example of the
        rarer, and reweight them.
    cost_false_negative, cost_false_positive : margins, in log-odds, demanded of `classes_[1]` and
        of `classes_[0]`.
    advice, advice_weight : Prolog rules that raise or lower the label, and their share (0 to 1)
        of the loss.
    early_stopping : hold out `validation_fraction` of the examples, stop after
        `n_iter_no_change` rounds that do not lower their loss, and keep the best round.
    random_state, n_jobs : one seed gives one model, on any number of threads.

    Attributes
    ----------
    classes_, n_estimators_, feature_importances_
    """

    def __init__(
        self,
        data: Dataset,
        *,
        n_estimators: int = 10,
        max_depth: int = 4,
        node_size: int = 2,
        learning_rate: float | str = "auto",
        min_samples_leaf: int = 3,
        l2_regularization: float = 1.0,
        splitter: str = "best",
        engine: str = "native",
        class_weight: Mapping[Any, float] | str | None = None,
        negative_ratio: float | None = None,
        cost_false_negative: float = 0.0,
        cost_false_positive: float = 0.0,
        advice: str | Sequence[str] | None = None,
        advice_weight: float = 0.5,
        early_stopping: bool = False,
        validation_fraction: float = 0.2,
        n_iter_no_change: int = 5,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.data = data
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.node_size = node_size
        self.learning_rate = learning_rate
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.splitter = splitter
        self.engine = engine
        self.class_weight = class_weight
        self.negative_ratio = negative_ratio
        self.cost_false_negative = cost_false_negative
        self.cost_false_positive = cost_false_positive
        self.advice = advice
        self.advice_weight = advice_weight
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _learn(self, examples: Examples, classes: NDArray[Any]) -> None:
        if self.engine == "native":
            super()._learn(examples, classes)
            return
        if self.engine not in JARS:
            raise unknown("engine", str(self.engine), ["native", *JARS])
        from graphstack.models.boosting.jars.engine import fit_jar

        remedy = f"is not offered by the {self.engine} engine. Use the native one"
        native_only = ["class_weight", "negative_ratio", "advice", "early_stopping"]
        self._refuse([*native_only, "cost_false_negative", "cost_false_positive"], remedy)
        for name, usual in (("learning_rate", "auto"), ("splitter", "best")):
            if getattr(self, name) != usual:
                raise InputError(f"{name} {remedy}.")
        if (examples.weights != 1).any():
            raise InputError(f"sample_weight {remedy}.")
        if len(classes) > 2:
            raise InputError(
                f"Learning {len(classes)} classes at once {remedy}, or one class against the "
                f"rest with a target such as {self.data.target.name}={classes[0]}."
            )
        self.ensemble_ = fit_jar(
            self.data,
            examples.rows,
            examples.y == 1,
            jar=JARS[self.engine],
            n_estimators=self.n_estimators,
            max_depth=self.max_depth,
            node_size=self.node_size,
        )
        self.n_examples_, self.fallbacks_ = len(examples.y), Fallbacks()
        self._taught = examples.rows
