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

    def predict(
        self, X: Any, *, data: Dataset | None = None, level: int | None = None
    ) -> NDArray[np.float64]:
        """A number for each example, from the last level or from `level`.

        `data` is another dataset with the same predicates.
        """
        return self._outputs(X, data, level)[:, 0]

    def _labels(self, y: NDArray[Any]) -> tuple[NDArray[Any], None]:
        return checked_amounts(y), None
