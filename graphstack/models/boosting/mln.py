"""MLN-Boost: the same trees, with each clause counted once for each true grounding."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from graphstack.data import Dataset
from graphstack.errors import InputError, unknown
from graphstack.models.boosting.boosting import Schedule
from graphstack.models.boosting.classifier import BoostedClassifier
from graphstack.models.boosting.losses import Examples, Loss
from graphstack.models.boosting.search.nodes import Shape

FORMS = ("trees", "clauses")


class MLNBoostClassifier(BoostedClassifier):
    """A Markov logic network learned by boosting (Khot et al., ICDM 2011), for two classes.

    A leaf adds its weight once for each solution of the tests passed on the way to it. With
    `form="clauses"`, a round learns `max_depth` separate clauses in place of a tree. The other
    parameters are those of `RDNBoostClassifier`.
    """

    def __init__(
        self,
        data: Dataset,
        *,
        form: str = "trees",
        n_estimators: int = 10,
        max_depth: int = 4,
        node_size: int = 2,
        learning_rate: float | str = "auto",
        min_samples_leaf: int = 3,
        l2_regularization: float = 1.0,
        splitter: str = "best",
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
        self.form = form
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.node_size = node_size
        self.learning_rate = learning_rate
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.splitter = splitter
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
        if self.form not in FORMS:
            raise unknown("form", str(self.form), FORMS)
        if len(classes) > 2:
            raise InputError(
                f"A Markov logic network here predicts one atom, true or false, and y has "
                f"{len(classes)} classes. Use RDNBoostClassifier, or a target such as "
                f"{self.data.target.name}={classes[0]}."
            )
        super()._learn(examples, classes)

    def _shape(self, loss: Loss) -> Shape:
        shape = super()._shape(loss)._replace(counted=True)
        return shape._replace(max_depth=1, flat=True) if self.form == "clauses" else shape

    def _schedule(self, negative_ratio: float | None) -> Schedule:
        schedule = super()._schedule(negative_ratio)
        clauses = int(self.max_depth) if self.form == "clauses" else 1
        return schedule._replace(
            rounds=schedule.rounds * clauses, patience=schedule.patience * clauses
        )
