"""One view of whatever is being read: a plain model, a stacked one, or a run."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from graphstack.data import Dataset, Rows
from graphstack.data.rows import find_rows
from graphstack.errors import InputError, unknown
from graphstack.logic.rules import Ensemble, paths
from graphstack.model import Level, Poll, Stage, Trace, chain_to
from graphstack.models.folds import twins
from graphstack.models.stacking.chain import trace
from graphstack.translate.meanings import meanings_of
from graphstack.translate.names import shown
from graphstack.translate.wording import Wording

# A network's training examples are predicted in this many turns, so that most labels stay known.
TURNS = 5


class Outcome(NamedTuple):
    """A class or number that the model scores: `sign` times the ensemble's `output`."""

    output: int
    sign: int
    label: Any  # a member of classes_; None for a number
    name: str


@dataclass(frozen=True)
class Subject:
    model: Any
    run: Any = None
    graph: Any = None
    is_from_file: bool = False  # so its dataset may be any that fits

    @classmethod
    def of(cls, source: Any, graph: Any = None) -> "Subject":
        if isinstance(source, Subject):
            return source
        model, run = (source.model, source) if hasattr(source, "model") else (source, None)
        if not any(hasattr(model, name) for name in ("ensemble_", "levels_", "_conditionals")):
            if hasattr(model, "fit"):
                check_is_fitted(model)
            raise InputError(
                f"Expected a fitted graphstack model or a run, not {type(source).__name__}. For "
                "a run's id or a model file, use the method of the same name on gs.connect()."
            )
        return cls(model, run, graph or getattr(model, "graph", None))

    @property
    def data(self) -> Dataset:
        return self.model._own_data if self.is_network else self.model.data

    @property
    def is_network(self) -> bool:
        """A dependency network, which then stands for its first target."""
        return hasattr(self.model, "_conditionals")

    @property
    def is_stacked(self) -> bool:
        return hasattr(self.model, "levels_")

    @property
    def levels(self) -> tuple[Level, ...]:
        if self.is_network:
            return (Level(0, self.model._conditionals[0].estimator, uses_labels=True),)
        return self.model.levels_ if self.is_stacked else (Level(0, self.model),)

    @property
    def ensemble(self) -> Ensemble:
        """Level 0's, whose target and link all levels share."""
        return self.levels[0].estimator.ensemble_

    @property
    def classes(self) -> list[Any]:
        return np.asarray(getattr(self.model, "classes_", [])).tolist()

    @property
    def is_yes_or_no(self) -> bool:
        return self.classes == [False, True]

    @property
    def positive(self) -> int:
        """Of two classes, the place of the one whose probability is reported."""
        named = getattr(self.run, "positive", None)
        if named in self.classes or self.is_yes_or_no:
            return self.classes.index(True if named is None else named)
        if not isinstance(self.classes[0], str):
            return 1
        # As in a run, it is the rarer in training. Costs move the base, but not the leaves' counts.
        leaves = [path.leaf for tree in self.ensemble.trees[0][:1] for path in paths(tree)]
        if sum(leaf.examples or 0 for leaf in leaves) == self.label_count:
            return int(2 * sum(leaf.positives or 0 for leaf in leaves) <= self.label_count)
        # Where negatives were sampled, solve for the odds at which the base has no gradient.
        base, plain = self.ensemble.base[0], self.levels[0].estimator
        return int(base + plain.cost_false_positive <= plain.cost_false_negative - base)

    @property
    def label_count(self) -> int | None:
        """How many labels the model was learned from; the jars' model files do not say."""
        return self.levels[0].estimator.n_examples_

    def class_name(self, place: int) -> str:
        if self.is_yes_or_no:
            return f"{'' if place else 'not '}{shown(self.ensemble.target.name)}"
        return shown(self.classes[place])

    @property
    def outcomes(self) -> list[Outcome]:
        name, classes = shown(self.ensemble.target.name), self.classes
        if not classes:
            return [Outcome(0, 1, None, name)]
        if self.ensemble.link == "softmax":
            return [Outcome(place, 1, label, shown(label)) for place, label in enumerate(classes)]
        if self.is_yes_or_no:
            return [Outcome(0, 1, classes[1], name)]
        return [Outcome(0, 2 * i - 1, label, shown(label)) for i, label in enumerate(classes)]

    @property
    def output_names(self) -> list[str]:
        """What each of the ensemble's sums of trees scores."""
        return [outcome.name for outcome in self.outcomes if outcome.sign > 0]

    def chain(self, level: int | None = None) -> list[Level]:
        """The levels that a prediction of `level`, or of the last one, passes through."""
        if level is not None and level not in range(len(self.levels)):
            raise unknown("level", str(level), map(str, range(len(self.levels))))
        return chain_to(self.levels, len(self.levels) - 1 if level is None else level)

    def trace(self, rows: Rows, data: Dataset, level: int | None = None) -> list[Trace]:
        """Every step of predicting these rows."""
        self.chain(level)
        if self.is_stacked:
            return trace(self.model, rows, data, level)
        if self.is_network:
            return self._sampled(rows, data)
        predict = self.model.predict_proba if self.classes else self.model.predict
        outputs = predict(data._frame(rows, self.ensemble.target), data=data).reshape(len(rows), -1)
        stage = Stage(self.levels[0], data, rows, np.empty((len(rows), 0)), outputs, None, data)
        return [
            Trace(np.arange(len(rows)), [stage], outputs, self.model.fallbacks_.lacks(data, rows))
        ]

    def _sampled(self, rows: Rows, data: Dataset) -> list[Trace]:
        """A network hides the labels that it is asked for. Asked for all, it would know none."""
        known = self.model._conditionals[0].origin.known(data, self.model.classes_)
        turn, poll = np.full(len(rows), -1), None
        if known is not None:
            taught = find_rows(rows, known.rows) >= 0
            turn[taught] = twins(rows[taught], data.target)[1] % TURNS
            poll = Poll(known.rows, known.values, np.ones(len(known.rows), bool))
        outputs, lacks = np.empty((len(rows), len(self.classes))), np.full(len(rows), "", object)
        for here in (turn == number for number in np.unique(turn)):
            answer = self.model._estimate(data._frame(rows[here], self.ensemble.target), None, data)
            outputs[here], lacks[here] = answer.marginals, answer.lacks
        heard = Stage(self.levels[0], data, rows, np.empty((len(rows), 0)), outputs, poll, data)
        alone = heard._replace(level=replace(heard.level, uses_labels=False), poll=None)
        return [
            Trace(np.flatnonzero(here), [stage], outputs[here], lacks[here])
            for stage, here in ((heard, lacks == ""), (alone, lacks != ""))
            if here.any()
        ]


def wording_of(level: Level, data: Dataset) -> Wording:
    return Wording(level.estimator.ensemble_, data, meanings_of(level))


def level_title(level: Level) -> str:
    """What a level learns from."""
    if level.source is None:
        return f"Level {level.index}, from the facts alone"
    labels = " and known labels" * level.uses_labels
    facts = "the facts and " * any(each.kind == "majority" for each in level.predicates)
    return f"Level {level.index}, from {facts}the votes of level {level.source}{labels}"
