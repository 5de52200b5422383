"""Boosting with hidden data as a scikit-learn classifier."""

import logging
from collections.abc import Mapping
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from graphstack.data import Dataset, Rows
from graphstack.data.dataset import checked_dataset
from graphstack.data.hidden import hidden_as_in, refuse_unknown_to, unknown_counts
from graphstack.data.rows import find_rows
from graphstack.data.screen import restored
from graphstack.errors import InputError, listing, unknown
from graphstack.explanations.examples import with_target
from graphstack.explanations.explain import explain
from graphstack.model import Ability, Known, Lesson, Level, Stage, StandIn, Trace
from graphstack.models.checks import check_count, class_codes, seed_of
from graphstack.models.documents import damaged
from graphstack.models.matching import matched
from graphstack.models.networks.conditionals import Conditional
from graphstack.models.networks.hidden.learning import drafted, hidden_classes, learn_by_em
from graphstack.models.networks.hidden.worlds import Worlds
from graphstack.models.networks.inference import Answer
from graphstack.models.networks.network import RelationalDependencyNetwork
from graphstack.models.origin import Origin
from graphstack.sampling.convergence import Estimate, refuse_disagreement
from graphstack.templates.template import parsed_templates

log = logging.getLogger("graphstack")

# EM needs true probabilities of the labels, and adds the trees itself.
_NOT_OFFERED = ["class_weight", "cost_false_negative", "cost_false_positive", "advice"]
_NOT_OFFERED += ["early_stopping", "warm_start"]


@dataclass(eq=False, repr=False)
class StructuralEMClassifier(RelationalDependencyNetwork):
    """Boosting where some facts are unknown (Khot et al., Machine Learning, 2015).

    The target and each partly hidden predicate get a boosted model. Learning fills in the unknown
    facts by Gibbs sampling, given the known facts and the training labels, adds a few trees to
    each model, and repeats. A prediction is the mean over the unknown facts, and hears no label.
    If no fact is unknown, it is exactly `estimator`.

    Parameters
    ----------
    estimator : estimator
        An `RDNBoostClassifier`. Its dataset says which facts are unknown.
    em : {"soft", "hard"}
        Whether an E step draws the unknown facts, or takes their likeliest values.
    n_steps : int
        Among how many M steps the estimator's trees are shared out.
    templates : str or list of str, optional
        Whose hidden facts an entity depends on besides its own; by default its nearest neighbours'.
    n_chains, burn_in, n_sweeps : int
        How predictions are sampled, as for `RelationalDependencyNetwork`.
    graph : Graph, optional
        Find the neighbours in this Neo4j, as a `.cypher` template must.
    random_state, n_jobs
        One seed gives one result, on any number of threads.

    Attributes
    ----------
    classes_
        Those of the target.
    estimators_
        The fitted model of the target and of each hidden predicate, by name. Methods that take
        `target` accept those names.

    Examples
    --------
    >>> smokes, ill = [False, True] * 20 + [True, None], [False, True] * 20 + [None, None]
    >>> people = pd.DataFrame({"id": range(42), "smokes": smokes, "ill": ill})
    >>> data = gs.from_tables({"people": people}, target="people.ill", hidden="smokes")
    >>> model = gs.StructuralEMClassifier(gs.RDNBoostClassifier(data)).fit(*data.examples())
    >>> model.predict_proba([40, 41])[:, 1].round(1).tolist()
    [1.0, 0.5]
    """

    _: KW_ONLY
    em: str = "soft"
    n_steps: int = 10
    burn_in: int = 10
    n_sweeps: int = 250

    _ways_out = (
        "That happens where hidden predicates decide each other. Hide only one of them, or raise "
        "n_sweeps in Python."
    )

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the labels in `y` alone."""
        self._check_settings()
        data, seed = checked_dataset(self.data), seed_of(self.random_state)
        self._keys = tuple(unknown_counts(data))
        if not self._keys:
            plain = clone(self.estimator).fit(X, y)
            even = (1 / len(plain.classes_),) * len(plain.classes_)
            origin = Origin.of(data, None, plain.classes_)
            self._adopt([Conditional(origin, even, (), (), plain)], seed)
            return self
        rows, y, _ = (
            clone(self.estimator).set_params(data=data._less(self._keys))._examples(X, y, None)
        )
        classes, codes = class_codes(y)
        labels = Known(rows, np.eye(len(classes))[codes])
        start = drafted(data, labels, classes, parsed_templates(self.templates), self.graph)
        how: dict[str, Any] = {"steps": int(self.n_steps), "is_hard": self.em == "hard"}
        self._adopt(learn_by_em(self.estimator, *start, labels, **how, seed=seed), seed)
        return self

    def explain(self, example: Any, **options: Any) -> Any:
        """The mean probability, and the reasons if each unknown fact has its likeliest value."""
        return explain(self, example, **options)

    def filled_in(self, data: Dataset) -> pd.DataFrame:
        if not self._keys:
            return super().filled_in(data)
        worlds, first = self._worlds(self._facts(data), data.labels.rows[:0]), self._conditionals[0]
        labels = first.origin.known(worlds.sites[0].data, self.classes_)
        labels = labels or Known(worlds.sites[0].rows[:0], worlds.evidence[0][:0])
        log.info("Filling in from the known facts and %s training labels.", f"{len(labels.rows):,}")
        sampler, parts = worlds.given(labels), []
        found = sampler.estimates(self._chains, effective_n_jobs(self.n_jobs))
        for place, (name, model) in list(enumerate(self.estimators_.items()))[1:]:
            (facts, rows), free = worlds.sites[place], sampler.free[place]
            refuse_disagreement(found[place].r_hat[free], f"facts of {name}", self._ways_out)
            order = np.argsort(-found[place].marginals[free], axis=1, kind="stable")
            sites, columns = np.repeat(free, order.shape[1]), order.ravel()
            part = {"predicate": name, "world": np.array(facts.worlds, object)[rows[sites, 0]]}
            part["id"] = facts._decode(facts.target.types, rows[sites])[0]
            part["value"] = model.classes_.astype(object)[columns]
            parts.append(
                pd.DataFrame({**part, "probability": found[place].marginals[sites, columns]})
            )
        return pd.concat(parts, ignore_index=True)

    def stand_in(
        self, data: Dataset | None = None, rows: Rows | None = None, target: str | None = None
    ) -> StandIn:
        """One model's trees, in the world where each unknown fact has its likeliest value."""
        place, data = self._place(target), self._facts(data)
        asked = data.labels.rows[:0] if rows is None else rows
        worlds = self._worlds(data, asked)
        estimates = self._marginals(worlds, asked)
        refuse_disagreement(estimates[0].r_hat, "examples", self._ways_out)
        found = [each.marginals for each in estimates]
        values = [np.eye(each.shape[1])[each.argmax(axis=1)] for each in found]
        model = worlds.conditional_at(place, values, of_facts=True)
        if rows is None or not self._keys:
            return StandIn(model)
        at = find_rows(rows, worlds.sites[0].rows)
        heard = zip(worlds.conditionals[0].dependencies, worlds.matrices[0], strict=True)
        near = {(each.source, site) for each, matrix in heard for site in matrix[at].indices}
        count = sum(not worlds.evidence[source][site].any() for source, site in near)
        note = (
            f"That is a mean over {count:,} unknown fact{'s' * (count > 1)}. The reasons below "
            f"take {'each' if count > 1 else 'it'} at its likeliest value."
        )
        return StandIn(
            model, model.fallbacks_.lacks(model.data, rows)[0], found[0], note * bool(count)
        )

    def refusal(self, ability: Ability) -> str:
        return (
            "This model averages over unknown facts by sampling, which a query cannot do. Use "
            "predict, or learn again with --hidden none, which takes them as false."
        )

    def levels(self) -> tuple[Level, ...]:
        return (Level(0, self._conditionals[0].estimator),)

    def adopt(self, data: Dataset) -> Dataset:
        """With the target, and with what is hidden as it was in training."""
        first = self._conditionals[0]
        ensemble, origin = first.estimator.ensemble_, first.origin
        data = with_target(data, origin.target.name, origin.target)
        data = hidden_as_in(restored(data, [*origin.predicates, *self._keys]), ensemble.reading)
        for key, own in zip(self._keys, self._conditionals[1:], strict=True):
            if (
                key not in data.tables
                or own.origin.target.types[0] not in data.tables[key].predicate.types
            ):
                raise InputError(
                    f"The dataset {data.name} does not fit the model: it lacks {key} of "
                    f"{listing(own.origin.target.types)}. State it where it is known."
                )
        tested = (p.key for each in self._conditionals for p in each.estimator.ensemble_.predicates)
        refuse_unknown_to(data, {}, tested)
        return matched(ensemble, data, {each.name for each in first.shares})

    def trace(self, rows: Rows, data: Dataset, level: int | None = None) -> list[Trace]:
        answer, nothing = self._answer(data._frame(rows), None, data), np.empty((len(rows), 0))
        stage = Stage(self.levels()[0], data, rows, nothing, answer.marginals, None, data)
        return [Trace(np.arange(len(rows)), [stage], answer.marginals, answer.lacks)]

    def check(self, lesson: Lesson) -> None:
        self._check_settings()
        hidden_classes(self.data)
        self._training(lesson).folds(lesson.folds, 0)

    def to_document(self) -> dict[str, Any]:
        own = {"em": self.em, "n_steps": int(self.n_steps), "hidden": list(self._keys)}
        return {**super().to_document(), "estimator": "StructuralEMClassifier", **own}

    @classmethod
    def from_document(cls, document: Mapping[str, Any], data: Dataset) -> Self:
        model, keys = super().from_document(document, data), document.get("hidden")
        names = [str(key).rpartition("/")[0] for key in keys] if isinstance(keys, list) else None
        sources = {d.source for each in model._conditionals for d in each.dependencies}
        if names != model.targets_[1:] or 0 in sources:
            raise damaged("its hidden predicates do not agree with its models")
        model._keys = tuple(document["hidden"])
        model.set_params(em=document.get("em"), n_steps=document.get("n_steps")).adopt(data)
        return model

    def _to_pass_on(self, with_ids: bool) -> Self:
        """Predictions need no label, so those that only ids could name are left out."""
        own, (first, *others) = copy(self), self._conditionals
        if not with_ids:
            first = replace(first, origin=replace(first.origin, examples={}, labels=[]))
        own._adopt([first, *others], self._seed)
        return RelationalDependencyNetwork._to_pass_on(own, with_ids)

    def _lesson_examples(self, lesson: Lesson) -> tuple[Any, Any]:
        X, y = self.data.examples()
        return X.iloc[lesson.members], y[lesson.members]

    def _check_settings(self) -> None:
        super()._check_settings()
        self.estimator._check_settings()
        check_count("n_steps", self.n_steps, 10**6)
        if self.em not in ("soft", "hard"):
            raise unknown("kind of EM", str(self.em), ["soft", "hard"])
        for name in _NOT_OFFERED if unknown_counts(self.data) else ():
            if getattr(self.estimator, name):
                raise InputError(
                    f"EM, which learns from unknown facts, cannot have {name}. Drop it."
                )

    def _facts(self, data: Dataset | None) -> Dataset:
        check_is_fitted(self)
        return self.adopt(self.data if data is None else checked_dataset(data))

    def _worlds(self, data: Dataset, asked: Rows) -> Worlds:
        return Worlds.of(self._conditionals, self._keys, data, asked, self.graph)

    def _marginals(self, worlds: Worlds, asked: Rows) -> list[Estimate]:
        self._check_settings()
        return worlds.marginals(asked, self._chains, effective_n_jobs(self.n_jobs))

    def _estimate(self, X: Any, target: str | None, data: Dataset | None) -> Answer:
        place, data = self._place(target), self._facts(data)
        own, nobody = self._conditionals[place], data.labels.rows[:0]
        rows = (facts := own.adopt(data))._encode(X)
        lacks, ones = own.estimator.fallbacks_.lacks(facts, rows), np.ones(len(rows))
        if not self._keys:
            return Answer(own.estimator.predict_proba(X, data=facts), ones, 0 * ones, lacks)
        worlds = self._worlds(data, nobody if place else rows)
        found = self._marginals(worlds, nobody if place else rows)[place]
        places = find_rows(rows, worlds.sites[place].rows) if place else slice(None)
        return Answer._make([*(each[places] for each in found), lacks])
