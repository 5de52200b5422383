"""RDN-Boost as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Rows
from graphstack.data.pairs import refuse_sampled
from graphstack.data.timing import refuse_timed
from graphstack.errors import InputError, unknown
from graphstack.logic.needs import Fallbacks
from graphstack.logic.rules import Conjunction
from graphstack.model import Ability
from graphstack.models.boosting.estimator import BoostedTrees
from graphstack.models.boosting.jars.engine import fit_jar
from graphstack.models.boosting.losses import (
    Advised,
    Examples,
    Floats,
    Logistic,
    Loss,
    Softmax,
)
from graphstack.models.checks import check_number, refuse_one_class
from graphstack.models.rule_model import RuleClassifier

JARS = {"srlearn": "BoostSRL", "srlboost": "SRLBoost"}


@dataclass(eq=False, repr=False, kw_only=True)
class BoostedClassifier(RuleClassifier, BoostedTrees):
    """What RDN-Boost and MLN-Boost share: classes, their weights, costs and advice."""

    class_weight: Mapping[Any, float] | str | None = None
    negative_ratio: float | None = None
    cost_false_negative: float = 0.0
    cost_false_positive: float = 0.0
    advice: str | Sequence[str] | None = None
    advice_weight: float = 0.5
    candidates: str | Sequence[str] | None = None

    def _classify(
        self, rows: Rows, codes: np.ndarray, weights: Floats, classes: NDArray[Any]
    ) -> None:
        if self.warm_start and not np.array_equal(getattr(self, "classes_", classes), classes):
            raise InputError("warm_start needs the same classes as the last fit.")
        weights = weights * self._class_weights(classes, codes, weights)[codes]
        refuse_one_class(classes[np.unique(codes[weights > 0])])
        self._learn(Examples(rows, codes.astype(np.float64), weights), classes)

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.negative_ratio is not None:
            check_number("negative_ratio", self.negative_ratio, 0, 1e9, open_below=True)
        check_number("cost_false_negative", self.cost_false_negative, -20, 20)
        check_number("cost_false_positive", self.cost_false_positive, -20, 20)
        check_number("advice_weight", self.advice_weight, 0, 1)

    def _candidates(self) -> Sequence[Conjunction]:
        from graphstack.models.boosting.advice import candidate_tests

        return candidate_tests(self.candidates, self.data) if self.candidates else ()

    def _for_votes(self) -> Self:
        return super()._for_votes().set_params(candidates=None)

    def _base_note(self) -> str:
        if self.cost_false_negative or self.cost_false_positive:
            return " as the costs move it"
        return " as the class weights move it" if self.class_weight else ""

    def _check_classes(self, classes: NDArray[Any]) -> None:
        if len(classes) > 2:
            self._refuse(
                ["negative_ratio", "cost_false_negative", "cost_false_positive", "advice"],
                f"needs two classes, and y has {len(classes)}. Leave it out, or learn one class "
                f"against the rest with a target such as {self.data.target.name}={classes[0]}",
            )

    def _learn(self, examples: Examples, classes: NDArray[Any]) -> None:
        if len(classes) > 2:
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


@dataclass(eq=False, repr=False, kw_only=True)
class RDNBoostClassifier(BoostedClassifier):
    """Gradient-boosted relational regression trees (Natarajan et al., Machine Learning, 2012).

    Each node tests whether some facts about the example exist, or compares a number, count, sum
    or mean with a threshold. X holds ids, and the facts come from `data`.

    Parameters
    ----------
    data : Dataset
        The facts, and the target.
    n_estimators : int
        Rounds of boosting; with more than two classes, each has a tree for each class.
    max_depth : int
        Tests on a path.
    node_size : int
        Literals in one test.
    learning_rate : float or "auto"
        The share of each Newton step that is taken; "auto" is 1.6 / sqrt(rounds), and at most 1.
    min_samples_leaf, l2_regularization
        The fewest examples in a leaf, and its ridge penalty.
    splitter : {"best", "random", "auto"}
        "best" tries every threshold on a number. "random" tries a few, as extremely randomised
        trees do, which gives a smoother model. "auto" is "random" below 50,000 examples.
    engine : {"native", "srlearn", "srlboost"}
        "native", or "srlearn" or "srlboost" to learn with BoostSRL.jar or SRLBoost.jar.
    class_weight : "balanced" or dict, optional
        "balanced", or a weight for each class.
    negative_ratio : float, optional
        For each tree, draw this many of the commoner class for each example of the rarer, and
        reweight them.
    cost_false_negative, cost_false_positive : float
        Margins, in log-odds, demanded of `classes_[1]` and of `classes_[0]`.
    candidates : list of str, optional
        Walks, as `graphstack.walks` lists them. Their counts are tried beside the search's tests.
    advice, advice_weight
        Prolog rules that raise or lower the label, and their share (0 to 1) of the loss.
    early_stopping : bool
        Hold out `validation_fraction` of the examples, stop after `n_iter_no_change` rounds that do
        not lower their loss, and keep the best round.
    warm_start : bool
        Keep the trees of the last fit, and add more up to `n_estimators`.
    random_state, n_jobs
        One seed gives one model, on any number of threads.

    Attributes
    ----------
    classes_, n_estimators_, n_features_in_, feature_importances_
    train_score_ : ndarray
        The mean training loss after each round.

    Examples
    --------
    >>> people = pd.DataFrame({"id": range(20), "smokes": [False, True] * 10})
    >>> data = gs.from_tables({"people": people.assign(ill=people.smokes)}, target="people.ill")
    >>> gs.RDNBoostClassifier(data).fit(*data.examples()).predict([0, 1]).tolist()
    [False, True]
    """

    engine: str = "native"

    def can(self, ability: Ability) -> bool:
        return self.engine == "native" if ability in ("sample", "stack") else super().can(ability)

    def _check_classes(self, classes: NDArray[Any]) -> None:
        if self.engine == "native":
            super()._check_classes(classes)
            return
        if self.engine not in JARS:
            raise unknown("engine", str(self.engine), ["native", *JARS])
        remedy = f"is not offered by the {self.engine} engine. Use the native one"
        native_only = ["class_weight", "negative_ratio", "advice", "early_stopping", "warm_start"]
        native_only.append("candidates")
        self._refuse([*native_only, "cost_false_negative", "cost_false_positive"], remedy)
        for name, usual in (("learning_rate", "auto"), ("splitter", "best")):
            if getattr(self, name) != usual:
                raise InputError(f"{name} {remedy}.")
        if len(classes) > 2:
            raise InputError(
                f"Learning {len(classes)} classes at once {remedy}, or one class against the "
                f"rest with a target such as {self.data.target.name}={classes[0]}."
            )

    def _learn(self, examples: Examples, classes: NDArray[Any]) -> None:
        if self.engine == "native":
            super()._learn(examples, classes)
            return
        refuse_timed(self.data, f"the {self.engine} engine")
        refuse_sampled(self.data, f"the {self.engine} engine")
        if (examples.weights != 1).any():
            raise InputError(
                f"sample_weight is not offered by the {self.engine} engine. Use the native one."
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
        self.fallbacks_ = Fallbacks()
