"""Learning each model once, however many settings of a grid need it.

Stacks that differ only in their templates or iterations have the same level 0 and the same fold
models. An estimator here looks its examples, facts and parameters up before it learns.
"""

from dataclasses import dataclass, field
from typing import Any, Self

import joblib
import numpy as np

from graphstack.data import Dataset
from graphstack.models.boosting.classifier import RDNBoostClassifier
from graphstack.models.boosting.regressor import RDNBoostRegressor
from graphstack.runs.settings import Settings


class _Remembering:
    """All clones of one estimator share `_fits`, and learn from `_plain` or extensions of it."""

    data: Dataset
    _plain: Dataset
    _fits: dict[str, dict[str, Any]]

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()  # type: ignore[misc]
        twin._plain, twin._fits = self._plain, self._fits
        return twin

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        key = self._key(X, y, sample_weight)
        if key not in self._fits:
            super().fit(X, y, sample_weight)  # type: ignore[misc]
            self._fits[key] = {k: v for k, v in vars(self).items() if k.endswith(("_", "_taught"))}
        vars(self).update(self._fits[key])
        return self

    def _key(self, X: Any, y: Any, weights: Any) -> str:
        data, plain = self.data, self._plain
        parameters = {**self.get_params(deep=False), "data": None}  # type: ignore[attr-defined]
        added = [each for key, each in data.tables.items() if key not in plain.tables]
        arrays = [data._encode(X), np.asarray(() if weights is None else weights)]
        arrays += [each.rows for each in added]
        arrays += [each.numbers for name, each in data.domains.items() if name not in plain.domains]
        names = [parameters, data.modes, [each.predicate for each in added], np.asarray(y).tolist()]
        return joblib.hash([repr(names), arrays])


class _Classifier(_Remembering, RDNBoostClassifier):
    pass


class _Regressor(_Remembering, RDNBoostRegressor):
    pass


@dataclass(frozen=True, kw_only=True)
class SharingSettings(Settings):
    """Settings for one dataset, whose models are kept in `fits`."""

    fits: dict[str, dict[str, Any]] = field(default_factory=dict)

    def base(self, data: Dataset) -> Any:
        usual = super().base(data)
        kind = {RDNBoostRegressor: _Regressor, RDNBoostClassifier: _Classifier}.get(type(usual))
        if kind is None:
            return usual
        estimator = kind(**usual.get_params(deep=False))
        estimator._plain, estimator._fits = data, self.fits
        return estimator
