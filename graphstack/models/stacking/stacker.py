"""What the stacked estimators share: checking settings, fitting levels, predicting, saving."""

from numbers import Integral
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from graphstack.data import Dataset
from graphstack.errors import InputError, unknown
from graphstack.model import Fitted, Known, Level, Outputs
from graphstack.models.boosting.estimator import BoostedTrees
from graphstack.models.origin import Origin
from graphstack.models.readable import Readable
from graphstack.models.stacking.chain import adopt, trace
from graphstack.models.stacking.paper import fit_paper
from graphstack.models.stacking.plans import Plan, fit_soft
from graphstack.models.training import Training
from graphstack.templates import Template, Voters
from graphstack.templates.template import parsed_templates

MAX_ITERATIONS = 20
VARIANTS = ("default", "paper")
# The label is a smooth function of the votes. Shallow trees that cut at random follow it best.
UPPER_SETTINGS = {
    "n_estimators": 36,
    "max_depth": 2,
    "node_size": 1,
    "learning_rate": 0.2,
    "l2_regularization": 10.0,
    "splitter": "random",
    "min_samples_leaf": 10,
}


class Stacker(Readable, BaseEstimator):
    """The base of the public stacked estimators, which each list their own parameters."""

    estimator: Any
    templates: Any
    iterations: int | None
    folds: Any
    variant: str
    use_labels: bool
    final_estimator: Any
    graph: Any
    random_state: Any
    n_jobs: int | None
    levels_: tuple[Level, ...]
    known_: Known | None
    _origin: Origin
    _classes: NDArray[Any] | None

    @property
    def data(self) -> Dataset:
        """The facts that the model predicts from, unless it is given others."""
        return self.estimator.data

    @property
    def templates_(self) -> list[str]:
        """The templates in use: none if only level 0 was kept."""
        return [template.name for template in self._templates]

    @property
    def _templates(self) -> list[Template]:
        check_is_fitted(self)
        return self.levels_[-1].templates

    @property
    def feature_importances_(self) -> pd.Series:
        """Each predicate's share of the gain of the last level's tests, greatest first."""
        check_is_fitted(self)
        return self.levels_[-1].estimator.feature_importances_

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Learn every level. Only the labels in `y` are used; a group stays in one fold."""
        self._fit(X, y, sample_weight, groups, hold_out_last=False)
        return self

    def save(
        self, path: str | PathLike[str], *, with_ids: bool = False, force: bool = False
    ) -> None:
        """Write all levels as one JSON file. Only `with_ids` does it hold ids and their labels."""
        from graphstack.models.stacking.model_file import save_model

        check_is_fitted(self)
        save_model(self, path, with_ids=with_ids, force=force)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "levels_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _fit(self, X: Any, y: Any, weights: Any, groups: Any, *, hold_out_last: bool) -> Fitted:
        training, plan = self._checked(X, y, weights, groups), self._plan()
        if self.variant == "paper":
            count = 1 if plan.iterations is None else plan.iterations
            fitted = Fitted(
                fit_paper(
                    training,
                    (plan.base, plan.upper),
                    plan.templates or [Template("adjacent")],
                    count,
                    plan.folds,
                    plan.seed,
                    plan.graph,
                    hold_out_last=hold_out_last,
                )
            )
        else:
            fitted = fit_soft(training, plan, hold_out_last=hold_out_last)
        levels = tuple(each.level for each in fitted.kept)
        everybody = np.ones(len(training.rows), bool)
        self._classes = training.classes
        self.known_ = training.known(everybody) if levels[-1].uses_labels else None
        self._origin = Origin.of(self.data, self.known_, self._classes)
        self.levels_ = levels
        return fitted

    def _outputs(self, X: Any, data: Dataset | None, level: int | None) -> Outputs:
        check_is_fitted(self)
        rows = adopt(self, data)._encode(X, self._origin.target)
        outputs = np.empty((len(rows), 1 if self._classes is None else len(self._classes)))
        for each in trace(self, rows, data, level):
            outputs[each.places] = each.outputs
        return outputs

    def _check_settings(self) -> None:
        wanted = "RDNBoostClassifier(data)" if is_classifier(self) else "RDNBoostRegressor(data)"
        given = {"estimator": self.estimator}
        if self.final_estimator is not None:
            given["final_estimator"] = self.final_estimator
        for name, each in given.items():
            if not isinstance(each, BoostedTrees) or is_classifier(each) != is_classifier(self):
                raise InputError(
                    f"{type(self).__name__} cannot stack a {type(each).__name__}. "
                    f"Give {name}= a model such as {wanted}."
                )
            each._check_settings()
        if self.variant not in VARIANTS:
            raise unknown("variant", str(self.variant), VARIANTS)
        count = self.iterations
        if count is not None and not (isinstance(count, Integral) and 0 <= count <= MAX_ITERATIONS):
            raise InputError(
                f"-K (iterations=) must be a whole number from 0 to {MAX_ITERATIONS}, "
                f"not {count!r}."
            )
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs):
            raise InputError(f"n_jobs must be a count, or -1 for all cores, not {self.n_jobs!r}.")
        engines = {getattr(each, "engine", "native") for each in given.values()} - {"native"}
        if engines and self.variant != "paper" and count != 0:
            raise InputError(
                f"The {engines.pop()} engine cannot learn thresholds on soft votes. Add --paper "
                '(variant="paper"), use the native engine, or learn one model with -K 0.'
            )

    def _checked(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
        """The examples, once they and the settings have passed every check that needs no graph."""
        self._check_settings()
        rows, labels, weights = self.estimator._examples(X, y, sample_weight)
        if groups is not None and np.shape(groups) != labels.shape:
            raise InputError(f"groups must name one group for each of the {len(rows)} examples.")
        labels, classes = self._labels(labels)
        if self.variant == "paper" and classes is not None and len(classes) > 2:
            raise InputError(
                f"The paper's variant needs two classes, and {self.data.target.name} has "
                f"{len(classes)}. Choose one against the rest, with a target such as "
                f"{self.data.target.name}={classes[0]}, or leave out --paper."
            )
        fallback = [Template("adjacent")] if self.iterations else []
        for template in parsed_templates(self.templates) or fallback:
            template.check(self.data)
        threads = effective_n_jobs(self.n_jobs or 1)
        weights = None if sample_weight is None else weights
        return Training(self.data, rows, labels, classes, weights, groups, threads)

    def _labels(self, y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any] | None]:
        """`y`, checked, and its classes if it has any."""
        raise NotImplementedError

    def _plan(self) -> Plan:
        templates = parsed_templates(self.templates)
        for template in templates or ():
            if self.iterations != 0:
                Voters(template, self.data, graph=self.graph)  # fails now, not after learning
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        count = None if self.iterations is None else int(self.iterations)
        labels = bool(self.use_labels)
        upper = self._upper()
        return Plan(self.estimator, upper, templates, count, self.folds, labels, seed, self.graph)

    def _upper(self) -> Any:
        """The estimator of the levels above level 0. It keeps the loss, the costs and advice."""
        if self.final_estimator is not None:
            return self.final_estimator
        if self.variant == "paper":
            return self.estimator
        upper = clone(self.estimator).set_params(**UPPER_SETTINGS, early_stopping=False)
        return upper.set_params(form="trees") if hasattr(upper, "form") else upper
