"""Stacking for a numeric target."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from graphstack.data import Dataset
from graphstack.models.checks import checked_amounts
from graphstack.models.stacking.stacker import Stacker


class StackedRegressor(RegressorMixin, Stacker):
    """Levels of relational regression trees. A vote is the weighted mean of the voters' values.

    Parameters
    ----------
    estimator : estimator
        Level 0, an `RDNBoostRegressor`. The other parameters are those of `StackedClassifier`.

    Examples
    --------
    >>> import networkx as nx
    >>> road = nx.path_graph(30)
    >>> nx.set_node_attributes(road, {node: node / 2 for node in road}, "height")
    >>> data = gs.read(road, target="height")
    >>> model = gs.StackedRegressor(gs.RDNBoostRegressor(data), templates="adjacent", iterations=1)
    >>> model.fit(*data.examples()).templates_
    ['adjacent']
    """

    variant = "default"

    def __init__(
        self,
        estimator: Any,
        *,
        templates: Any = None,
        iterations: int | None = None,
        folds: Any = None,
        use_labels: bool = True,
        final_estimator: Any = None,
        graph: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.templates = templates
        self.iterations = iterations
        self.folds = folds
        self.use_labels = use_labels
        self.final_estimator = final_estimator
        self.graph = graph
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict(
        self, X: Any, *, data: Dataset | None = None, level: int | None = None
    ) -> NDArray[np.float64]:
        """A number for each example, from the last level or from `level`.

        `data` is another dataset with the same predicates.
        """
        return self._outputs(X, data, level)[:, 0]

    def _labels(self, y: NDArray[Any]) -> tuple[NDArray[Any], None]:
        return checked_amounts(y), None
