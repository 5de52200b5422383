"""What the stacked estimators share: checking settings, fitting levels, predicting, saving."""

from collections.abc import Mapping
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from graphstack.data import Dataset, Rows
from graphstack.errors import InputError, unknown
from graphstack.model import Ability, Fitted, Known, Learner, Lesson, Level, Outputs, Said, Trace
from graphstack.models.base import Estimator
from graphstack.models.checks import check_jobs
from graphstack.models.kinds import kind_of
from graphstack.models.origin import Origin
from graphstack.models.rule_model import RuleModel
from graphstack.models.stacking import model_file
from graphstack.models.stacking.chain import (
    adopt,
    level_data,
    matched_levels,
    said_by_levels,
    trace,
)
from graphstack.models.stacking.cypher.script import Stack
from graphstack.models.stacking.paper import fit_paper
from graphstack.models.stacking.plans import Plan, fit_soft
from graphstack.models.stacking.rival import fit_best
from graphstack.models.stacking.sql import Climb
from graphstack.models.training import Training
from graphstack.templates import Template, Voters
from graphstack.templates.fitness import check_fits
from graphstack.templates.template import parsed_templates

MAX_ITERATIONS = 20
VARIANTS = ("default", "paper")


@dataclass(eq=False, repr=False)
class Stacker(Estimator, Learner):
    """The parameters that both stacked estimators have. Each field is one of `__init__`."""

    abilities = frozenset({"cypher", "sql"})

    estimator: Any
    _: KW_ONLY
    templates: Any = None
    iterations: int | None = None
    folds: Any = None
    use_labels: bool = True
    final_estimator: Any = None
    graph: Any = None
    random_state: Any = 0
    n_jobs: int | None = None

    variant, spread = "default", False  # parameters of the classifier alone

    @property
    def data(self) -> Dataset:
        """The facts that the model predicts from, unless it is given others."""
        return self.estimator.data

    @property
    def templates_(self) -> list[str]:
        """The templates in use: none if only level 0 was kept."""
        check_is_fitted(self)
        return [template.name for template in self.own_templates]

    @property
    def feature_importances_(self) -> pd.Series:
        """Each predicate's share of the gain of the last level's tests, greatest first."""
        check_is_fitted(self)
        return self.levels_[-1].estimator.feature_importances_

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Learn every level. Only the labels in `y` are used; a group stays in one fold."""
        training = self._checked(X, y, sample_weight, groups)
        if self.folds is None or isinstance(self.folds, Integral):  # a splitter counts X's rows
            training = training.distinct()
        self._fit(training, hold_out_last=False)
        return self

    @property
    def own_data(self) -> Dataset:
        return self.data

    def can(self, ability: Ability) -> bool:
        if ability == "together":
            return self.variant == "paper" and len(self.levels_) > 1
        return super().can(ability) and self._first.can(ability)

    def refusal(self, ability: Ability) -> str:
        if self._first.can(ability):
            return super().refusal(ability)
        return self._first.refusal(ability)

    @property
    def _first(self) -> Any:
        """Level 0's estimator, which after fitting may be the rival of the one that was given."""
        return self.levels_[0].estimator if self.__sklearn_is_fitted__() else self.estimator

    @property
    def _is_as_given(self) -> bool:
        return type(self._first) is type(self.estimator)

    def levels(self) -> tuple[Level, ...]:
        return self.levels_

    def adopt(self, data: Dataset) -> Dataset:
        return matched_levels(self.levels_, data)

    def trace(self, rows: Rows, data: Dataset, level: int | None = None) -> list[Trace]:
        return trace(self, rows, data, level)

    def level_data(self, level: int) -> Dataset:
        return level_data(self, level)

    def voting_script(self, *about: Any, own_graph: bool) -> Stack:
        return Stack(*about, own_graph=own_graph)

    def voting_sql(self, scoring: Any, top: Level) -> str:
        return Climb(self, scoring).scores(top)

    def check(self, lesson: Lesson) -> None:
        self._training(lesson).folds(self.folds, 0)

    def learn(self, lesson: Lesson) -> Fitted:
        training = self._training(lesson)
        fitted = self._fit(training, hold_out_last=lesson.hold_out)
        return fitted._replace(known=training.known(np.ones(len(training.y), bool)))

    def said(self, rows: Rows, fitted: Fitted | None = None) -> list[Said]:
        tried = copy(self)
        if fitted and fitted.rejected:
            tried.levels_, tried.known_ = (*self.levels_, *fitted.rejected), fitted.known
        return said_by_levels(tried, rows)

    def relearned(self, lesson: Lesson) -> Self:
        last = self.levels_[-1]
        again = clone(self).set_params(
            templates=last.templates or None,
            iterations=last.index - last.polls_labels,
            use_labels=last.uses_labels,
        )
        if not self._is_as_given:
            again.estimator = clone(self._first)
        again.learn(lesson)
        return again

    def to_document(self) -> dict[str, Any]:
        return model_file.to_document(self)

    @classmethod
    def from_document(cls, document: Mapping[str, Any], data: Dataset) -> Self:
        return model_file.from_document(cls, document, data)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "levels_")

    def _to_pass_on(self, with_ids: bool) -> Self:
        passed_on = copy(self)
        passed_on._origin = self._origin.to_pass_on(self.data, self._classes, with_ids=with_ids)
        return passed_on

    def _training(self, lesson: Lesson) -> Training:
        X, y = self.data.examples()
        training = self._checked(X.iloc[lesson.members], y[lesson.members], None, lesson.groups)
        if not len(places := lesson.validation):
            return training
        others = Training(self.data, self.data.labels.rows[places], y[places], training.classes)
        return replace(training, validation=Known(others.rows, others.truth))

    def _fit(self, training: Training, *, hold_out_last: bool) -> Fitted:
        plan = self._plan()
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
        elif (
            self.spread and self.iterations is None and not (plan.templates or self.final_estimator)
        ):

            def says(tried: Fitted, rows: Rows) -> Outputs:
                return np.asarray(copy(self)._take(training, tried).said(rows)[-1].outputs)

            fitted = fit_best(training, plan, says, hold_out_last=hold_out_last)
        else:
            fitted = fit_soft(training, plan, hold_out_last=hold_out_last)
        self._take(training, fitted)
        return fitted

    def _take(self, training: Training, fitted: Fitted) -> Self:
        levels = tuple(each.level for each in fitted.kept)
        everybody = np.ones(len(training.rows), bool)
        self._classes, self.cutoff = training.classes, None
        self.known_ = training.known(everybody) if levels[-1].polls_labels else None
        self._origin = Origin.of(self.data, self.known_, self._classes)
        self.levels_: tuple[Level, ...] = levels
        return self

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
            if not isinstance(each, RuleModel) or is_classifier(each) != is_classifier(self):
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
        check_jobs(self.n_jobs)
        unable = [each for each in given.values() if not each.can("stack")]
        if count != 0 and any(kind_of(e) == "SpreadClassifier" for e in unable if e.can("written")):
            raise InputError(
                "A sum of spread-out evidence already hears the entities nearby, and is not "
                "stacked. Leave out -K, --template and --paper, or in Python give iterations=0."
            )
        if unable and self.variant != "paper" and count != 0:
            engine = unable[0].get_params().get("engine")
            who = f"The {engine} engine" if engine else type(unable[0]).__name__
            raise InputError(
                f"{who} cannot learn thresholds on soft votes. Add --paper "
                f'(variant="paper"), {"use the native engine, " * bool(engine)}or learn one model '
                "with -K 0."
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
        if classes is not None:
            for each in filter(None, (self.estimator, self.final_estimator)):
                each._check_classes(classes)
        if self.data.timing is not None:
            self._check_timed()
        fallback = [Template("adjacent")] if self.iterations and not self.data.timing else []
        for template in parsed_templates(self.templates) or fallback:
            check_fits(template, self.data)
        threads = effective_n_jobs(self.n_jobs)
        weights = None if sample_weight is None else weights
        return Training(self.data, rows, labels, classes, weights, groups, threads, X)

    def _check_timed(self) -> None:
        refused = ["--templates"] * bool(self.templates) + ["--paper"] * (self.variant == "paper")
        refused += [f"-K {self.iterations}"] * ((self.iterations or 0) > self.use_labels)
        if refused:
            raise InputError(
                f"Each example of {self.data.name} has a time, so there is one level of votes: the "
                f"labels that were complete by then, along every link. Drop {refused[0]}."
            )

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
        learners = self.estimator, upper, self.final_estimator or upper._for_depth()
        return Plan(*learners, templates, count, self.folds, labels, seed, self.graph)

    def _upper(self) -> Any:
        if self.final_estimator is not None:
            return self.final_estimator
        return self.estimator if self.variant == "paper" else self.estimator._for_votes()
