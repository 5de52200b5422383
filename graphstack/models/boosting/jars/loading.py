"""A model of BoostSRL's as a fitted estimator."""

from os import PathLike
from typing import Any

import numpy as np

from graphstack.data import Dataset
from graphstack.data.dataset import checked_dataset
from graphstack.logic.needs import Fallbacks
from graphstack.logic.rules import Ensemble
from graphstack.models.boosting.classifier import RDNBoostClassifier
from graphstack.models.boosting.jars.read import read_model
from graphstack.models.boosting.mln import MLNBoostClassifier
from graphstack.models.boosting.regressor import RDNBoostRegressor


def load_jar_model(path: str | PathLike[str], data: Dataset, *, kind: str | None = None) -> Any:
    """A fitted estimator around the trees that `read_model` finds."""
    return from_ensemble(read_model(path, checked_dataset(data), kind=kind), data)


def from_ensemble(ensemble: Ensemble, data: Dataset) -> Any:
    """An estimator around trees that were learned elsewhere."""
    estimator: Any
    rounds = max(1, len(ensemble.trees[0]))
    if ensemble.link == "identity":
        estimator = RDNBoostRegressor(data, n_estimators=rounds)
    else:
        kind = MLNBoostClassifier if ensemble.counted else RDNBoostClassifier
        estimator, named = kind(data, n_estimators=rounds), ensemble.target.classes
        estimator.classes_ = np.array(named, dtype=object) if named else np.array([False, True])
    estimator.ensemble_, estimator.n_examples_, estimator.fallbacks_ = ensemble, None, Fallbacks()
    return estimator
