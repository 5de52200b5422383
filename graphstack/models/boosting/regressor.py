"""RDN-Boost for a numeric target."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from graphstack.data import Dataset
from graphstack.errors import InputError, unknown
from graphstack.models.boosting.estimator import BoostedTrees
from graphstack.models.boosting.losses import Examples, Floats, Huber, Loss, Squared

LOSSES: dict[str, Loss] = {"squared_error": Squared(), "huber": Huber()}
MAX_AMOUNT = 1e100  # gains are sums of squares


class RDNBoostRegressor(RegressorMixin, BoostedTrees):
    """Boosted relational regression trees that predict a number.

    `loss` is "squared_error", or "huber", which limits the pull of outliers. The other parameters
    are those of `RDNBoostClassifier`.
    """

    def __init__(
        self,
        data: Dataset,
        *,
        loss: str = "squared_error",
        n_estimators: int = 10,
        max_depth: int = 4,
        node_size: int = 2,
        learning_rate: float | str = "auto",
        min_samples_leaf: int = 3,
        l2_regularization: float = 1.0,
        splitter: str = "best",
        early_stopping: bool = False,
        validation_fraction: float = 0.2,
        n_iter_no_change: int = 5,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.data = data
        self.loss = loss
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.node_size = node_size
        self.learning_rate = learning_rate
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.splitter = splitter
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the examples whose ids are in X. Only the values in `y` are used."""
        self._check_settings()
        if self.loss not in LOSSES:
            raise unknown("loss", str(self.loss), LOSSES)
        rows, labels, weights = self._examples(X, y, sample_weight)
        try:
            amounts = labels.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"y must hold numbers: {error}. Use RDNBoostClassifier to predict a class."
            ) from error
        if np.abs(amounts).max() > MAX_AMOUNT:
            raise InputError(f"y has a value beyond ±{MAX_AMOUNT:g}. Remove or rescale it.")
        self._boost(Examples(rows, amounts, weights), LOSSES[self.loss])
        return self

    def predict(self, X: Any, *, data: Dataset | None = None) -> Floats:
        """A number for each example. `data` is another dataset with the same predicates."""
        return self._scores(X, data)[:, 0]
