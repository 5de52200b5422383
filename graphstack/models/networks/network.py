"""A relational dependency network as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from graphstack.data import Dataset, Rows
from graphstack.data.copies import twins
from graphstack.data.dataset import checked_dataset
from graphstack.data.pairs import refuse_sampled
from graphstack.data.rows import find_rows
from graphstack.data.samples import refuse_missing_rows
from graphstack.data.targets import match_name
from graphstack.data.timing import refuse_timed
from graphstack.errors import InputError, unknown
from graphstack.explanations.examples import locate
from graphstack.explanations.explain import explain
from graphstack.model import (
    Ability,
    Fitted,
    Learner,
    Lesson,
    Level,
    Model,
    Outputs,
    Poll,
    Said,
    Stage,
    StandIn,
    Trace,
)
from graphstack.models.base import Estimator
from graphstack.models.checks import check_count, check_jobs, class_codes, seed_of
from graphstack.models.networks import model_file
from graphstack.models.networks.conditionals import Conditional
from graphstack.models.networks.gibbs import Chains
from graphstack.models.networks.inference import Answer, Labelling
from graphstack.models.networks.learning import learn_conditionals
from graphstack.models.networks.targets import lesson_examples, taught_targets
from graphstack.models.training import Training
from graphstack.sampling.convergence import refuse_disagreement
from graphstack.templates import Template
from graphstack.templates.template import parsed_templates
from graphstack.translate.named import refuse_named_examples

# A network's training examples are predicted in this many turns, so that most labels stay known.
TURNS = 5
_COUNTS = {"n_chains": (1, 1000), "burn_in": (0, 10**8), "n_sweeps": (2, 10**8)}


@dataclass(eq=False, repr=False)
class RelationalDependencyNetwork(ClassifierMixin, Estimator, Learner):
    """Labels that depend on each other, inferred together (Neville and Jensen, JMLR 2007).

    Each target gets one boosted model of its label, given the facts and the shares of each class
    among linked examples of every target. To predict, the training labels are held fixed and all
    others are drawn by Gibbs sampling. An example never sees its own label, nor its mirror's.

    Parameters
    ----------
    estimator : estimator
        An `RDNBoostClassifier`, copied for each target. Its dataset is used.
    templates : str or list of str, optional
        Which entities of one type depend on each other; by default those within one step and within
        two. Targets of different types, and of pairs, are linked through the schema.
    n_chains, burn_in, n_sweeps : int
        Each chain discards `burn_in` sweeps and averages `n_sweeps`, or up to 16 times as many
        while the chains disagree. A prediction on which they still disagree is refused.
    graph : Graph, optional
        Find the voters in this Neo4j, as a `.cypher` template must.
    random_state, n_jobs
        One seed gives one result, on any number of threads.

    Attributes
    ----------
    targets_
        Their names. The first is the one that is meant where `target` is not given.
    classes_
        Those of the first target.
    estimators_
        The fitted conditional model of each target, by name.

    Examples
    --------
    >>> import networkx as nx
    >>> data = gs.read(nx.karate_club_graph(), target="club")
    >>> model = gs.RelationalDependencyNetwork(gs.RDNBoostClassifier(data))
    >>> model.fit(*data.examples()).predict([0, 33]).tolist()
    ['Mr. Hi', 'Officer']
    """

    estimator: Any
    _: KW_ONLY
    templates: Any = None
    n_chains: int = 4
    burn_in: int = 100
    n_sweeps: int = 500
    graph: Any = None
    random_state: Any = 0
    n_jobs: int | None = None

    _ways_out = "Stack instead, by leaving out --gibbs, or raise n_sweeps in Python."

    @property
    def data(self) -> Dataset:
        return self.estimator.data

    @property
    def estimators_(self) -> dict[str, Any]:
        check_is_fitted(self)
        return {each.origin.target.name: each.estimator for each in self._conditionals}

    @property
    def targets_(self) -> list[str]:
        return list(self.estimators_)

    @property
    def classes_(self) -> NDArray[Any]:
        return self.estimators_[self.targets_[0]].classes_

    @property
    def templates_(self) -> list[str]:
        """The templates that link some examples."""
        return [template.name for template in self.own_templates]

    @property
    def own_templates(self) -> list[Template]:
        check_is_fitted(self)
        every = (d.template for each in self._conditionals for d in each.dependencies)
        return list(dict.fromkeys(filter(None, every)))

    @property
    def own_data(self) -> Dataset:
        """The facts that it learned from, with its first target."""
        return self.adopt(self.data)

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the labels in `y` alone.

        For several targets, `y` is a DataFrame with a column for each, in which a label may be
        missing; or X and `y` are both dictionaries, by the targets' names.
        """
        self._check_settings()
        taught = taught_targets(self.estimator, X, y)
        templates = parsed_templates(self.templates)
        seed = seed_of(self.random_state)
        self._adopt(learn_conditionals(self.estimator, taught, templates, seed, self.graph), seed)
        return self

    def predict_proba(
        self, X: Any, *, target: str | None = None, data: Dataset | None = None
    ) -> Outputs:
        """Each example's marginal, a column for each class.

        Training labels of the examples in X are hidden first. `data` is another dataset with the
        same predicates. An example with no known label nearby is scored from its facts alone.
        """
        return self._answer(X, target, data).marginals

    def predict(
        self, X: Any, *, target: str | None = None, data: Dataset | None = None
    ) -> NDArray[Any]:
        """The class with the greatest marginal, for each example."""
        likeliest = self.predict_proba(X, target=target, data=data).argmax(axis=1)
        return self._conditionals[self._place(target)].estimator.classes_[likeliest]

    def convergence(
        self, X: Any, *, target: str | None = None, data: Dataset | None = None
    ) -> pd.DataFrame:
        """For each example, the split `r_hat` of its marginals and their `standard_error`.

        R-hat is 1 where the chains agree. Above 1.1, the other methods refuse the example.
        """
        estimate = self._estimate(X, target, data)
        columns = {"r_hat": estimate.r_hat, "standard_error": estimate.standard_error}
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def rules(self, *, target: str | None = None, **options: Any) -> Any:
        """The rules of one target's conditional model: see `graphstack.rules`."""
        return self.stand_in(target=target).model.rules(**options)

    def explain(
        self,
        example: Any,
        *,
        target: str | None = None,
        data: Dataset | None = None,
        world: str | None = None,
        **options: Any,
    ) -> Any:
        """The conditional model's reasons, when every unknown label stands at its marginal.

        Its probability is near the example's marginal, which averages over all those labels.
        """
        facts = self._datasets(data)[self._place(target)]
        if isinstance(example, pd.Series):
            example = example.to_frame().T
        named = example if isinstance(example, pd.DataFrame) else [example]
        rows = locate(facts, named, world)
        model, lacks, *_ = self.stand_in(data, rows, target)
        return replace(explain(model, facts._frame(rows), **options), lacks=lacks)

    def stand_in(
        self, data: Dataset | None = None, rows: Rows | None = None, target: str | None = None
    ) -> StandIn:
        """The conditional model, with the other labels at their marginals if `rows` are asked."""
        place, datasets = self._place(target), self._datasets(data)
        asked = datasets[place].labels.rows[:0] if rows is None else rows
        grounding = Labelling.of(self._conditionals, datasets, place, asked, self.graph)
        if rows is None:
            return StandIn(grounding.conditional_at(place, grounding.evidence))
        grounding.refuse_if_adrift(place, rows)
        answers, at = self._sample(grounding), find_rows(rows, grounding.sites[place].rows)
        refuse_disagreement(answers[place].r_hat[at], "examples", self._ways_out)
        lacks = answers[place].lacks[at]
        if (fallback := self._conditionals[place].fallback) and any(lacks):
            model = copy(fallback.estimator)
            model.data = datasets[place]
            return StandIn(model, lacks[0])
        return StandIn(grounding.conditional_at(place, [each.marginals for each in answers]))

    def refusal(self, ability: Ability) -> str:
        return (
            "A dependency network predicts by sampling, which a query cannot do. "
            "For a model that runs inside Neo4j or a SQL database, use StackedClassifier."
        )

    def levels(self) -> tuple[Level, ...]:
        return (Level(0, self._conditionals[0].estimator, uses_labels=True),)

    def adopt(self, data: Dataset) -> Dataset:
        """With the first target. The others' labels stay declared, since they are evidence."""
        first, *others = self._datasets(data)
        labels = {name: each for other in others for name, each in other.declared.items()}
        return first._sharing_facts(declared=labels | dict(first.declared)) if others else first

    def trace(self, rows: Rows, data: Dataset, level: int | None = None) -> list[Trace]:
        """A network hides the labels that it is asked for. Asked for all, it would know none."""
        known = self._conditionals[0].origin.known(data, self.classes_)
        turn, poll = np.full(len(rows), -1), None
        if known is not None:
            taught = find_rows(rows, known.rows) >= 0
            turn[taught] = twins(rows[taught], data.target)[1] % TURNS
            poll = Poll(known.rows, known.values, np.ones(len(known.rows), bool))
        outputs, lacks = np.empty((len(rows), len(self.classes_))), np.full(len(rows), "", object)
        for here in (turn == number for number in np.unique(turn)):
            answer = self._answer(data._frame(rows[here]), None, data)
            outputs[here], lacks[here] = answer.marginals, answer.lacks
        heard = Stage(self.levels()[0], data, rows, np.empty((len(rows), 0)), outputs, poll, data)
        alone = heard._replace(level=replace(heard.level, uses_labels=False), poll=None)
        return [
            Trace(np.flatnonzero(here), [stage], outputs[here], lacks[here])
            for stage, here in ((heard, lacks == ""), (alone, lacks != ""))
            if here.any()
        ]

    def check(self, lesson: Lesson) -> None:
        self._check_settings()
        taught_targets(self.estimator, *lesson_examples(self.data, lesson))
        self._training(lesson).folds(lesson.folds, 0)

    def learn(self, lesson: Lesson) -> Fitted:
        self.fit(*self._lesson_examples(lesson))
        outputs = self._out_of_fold(lesson) if lesson.hold_out else None
        return Fitted([Said.unstacked(self.levels()[0], len(lesson.members), outputs)])

    def said(self, rows: Rows, fitted: Fitted | None = None) -> list[Said]:
        outputs = np.empty((0, len(self.classes_)))
        if len(rows):
            outputs = self.predict_proba(self.own_data._frame(rows))
        return [Said.unstacked(self.levels()[0], len(rows), outputs)]

    def relearned(self, lesson: Lesson) -> Self:
        return clone(self).fit(*self._lesson_examples(lesson))

    def to_document(self) -> dict[str, Any]:
        return model_file.to_document(self)

    @classmethod
    def from_document(cls, document: Mapping[str, Any], data: Dataset) -> Self:
        return model_file.from_document(cls, document, data)

    def _to_pass_on(self, with_ids: bool) -> Self:
        conditionals = []
        for each, data in zip(self._conditionals, self._datasets(None), strict=True):
            if not with_ids:
                others = [each.fallback.estimator] if each.fallback else []
                refuse_named_examples([each.estimator, *others], data)
            origin = each.origin.to_pass_on(data, each.estimator.classes_, with_ids=with_ids)
            conditionals.append(replace(each, origin=origin))
        passed_on = copy(self)
        passed_on._adopt(conditionals, self._seed)
        return passed_on

    def _lesson_examples(self, lesson: Lesson) -> tuple[Any, Any]:
        return lesson_examples(self.data, lesson)

    @property
    def _chains(self) -> Chains:
        return Chains(int(self.n_chains), int(self.burn_in), int(self.n_sweeps), self._seed)

    def _training(self, lesson: Lesson) -> Training:
        rows, y = self.data.labels.rows[lesson.members], self.data.examples()[1][lesson.members]
        threads = effective_n_jobs(self.n_jobs)
        return Training(self.data, rows, y, class_codes(y)[0], None, lesson.groups, threads)

    def _out_of_fold(self, lesson: Lesson) -> Outputs:
        """Each training example's marginal, in a network that was learned on the other folds."""
        training = self._training(lesson)
        fold, outputs = (
            training.folds(lesson.folds, self.random_state),
            np.zeros_like(training.truth),
        )

        def sample_fold(number: int) -> None:
            held_out = fold == number
            network = self.relearned(lesson._replace(members=lesson.members[~held_out]))
            columns = np.searchsorted(self.classes_, network.classes_)
            outputs[np.ix_(held_out, columns)] = network.said(training.rows[held_out])[0].outputs

        training.each(sample_fold, range(fold.max() + 1))
        return outputs

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_conditionals")

    def _adopt(self, conditionals: Sequence[Conditional], seed: int) -> None:
        self._conditionals, self._seed = tuple(conditionals), seed
        self._last: dict[Any, list[Any]] = {}

    def _check_settings(self) -> None:
        if not (isinstance(self.estimator, Model) and self.estimator.can("sample")):
            raise InputError(
                "A dependency network samples classes from the native engine's trees. "
                "Give estimator= an RDNBoostClassifier(data) with that engine."
            )
        refuse_timed(self.estimator.data, "a dependency network")
        refuse_sampled(self.estimator.data, "a dependency network")
        refuse_missing_rows(self.estimator.data, "a dependency network")
        for name, (least, most) in _COUNTS.items():
            check_count(name, getattr(self, name), most, least=least)
        check_jobs(self.n_jobs)

    def _place(self, target: str | None) -> int:
        names = self.targets_
        found = names[0] if target is None else match_name(str(target), names)
        if found is None:
            raise unknown("target", str(target), names)
        return names.index(found)

    def _datasets(self, data: Dataset | None) -> list[Dataset]:
        """The facts to predict from, once with each target."""
        data = self.data if data is None else checked_dataset(data)
        return [each.adopt(data) for each in self._conditionals]

    def _answer(self, X: Any, target: str | None, data: Dataset | None) -> Answer:
        answer = self._estimate(X, target, data)
        refuse_disagreement(answer.r_hat, "examples", self._ways_out)
        return answer

    def _estimate(self, X: Any, target: str | None, data: Dataset | None) -> Answer:
        place, datasets = self._place(target), self._datasets(data)
        rows = datasets[place]._encode(X)
        grounding = Labelling.of(self._conditionals, datasets, place, rows, self.graph)
        grounding.refuse_if_adrift(place, rows)
        places = find_rows(rows, grounding.sites[place].rows)
        return Answer._make(each[places] for each in self._sample(grounding)[place])

    def _sample(self, grounding: Labelling) -> list[Answer]:
        """The last result is kept, since all unknown labels of all targets are drawn at once."""
        self._check_settings()
        key = grounding.key, self._chains
        found = self._last.get(key) or grounding.sample(self._chains, effective_n_jobs(self.n_jobs))
        self._last = {key: found}
        return found
