"""One view of whatever is being read: a plain model, a stacked one, or a run."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from graphstack.data import Dataset, Rows
from graphstack.errors import InputError, unknown
from graphstack.logic.rules import Ensemble, paths
from graphstack.markup.text import shown
from graphstack.model import Level, Model, Trace, chain_to
from graphstack.translate.meanings import meanings_of
from graphstack.translate.wording import Wording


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
        model, run = (
            (source, None)
            if isinstance(source, Model)
            else (getattr(source, "model", None), source)
        )
        if not isinstance(model, Model):
            raise InputError(
                f"Expected a fitted graphstack model or a run, not {type(source).__name__}. For "
                "a model file, give gs.load_model(path, data). For a run's id, use the method of "
                "the same name on gs.connect()."
            )
        check_is_fitted(model)
        return cls(model, run, graph or model.graph)

    @cached_property
    def data(self) -> Dataset:
        """With its values as the model knows them, where the dataset holds them otherwise."""
        own: Dataset = self.model.own_data
        adopted: Dataset = self.model.adopt(own)
        return own if adopted.domains is own.domains else adopted

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        return self.model.levels()

    @property
    def ensemble(self) -> Ensemble:
        """Level 0's, whose target and link all levels share."""
        return self.levels[0].estimator.ensemble_

    @property
    def reading(self) -> Any:
        """How the model's data was read."""
        return self.model.reading_ if self.model.can("suggest") else self.ensemble.reading

    @property
    def classes(self) -> list[Any]:
        return np.asarray(getattr(self.model, "classes_", [])).tolist()

    @property
    def ranks(self) -> bool:
        """Whether the model gives a score in the place of a probability."""
        return self.levels[0].estimator.can("rank")

    @property
    def score_name(self) -> str:
        """The column that ranks the examples."""
        return "score" if self.ranks else "probability" if self.classes else "value"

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
        base, given = self.ensemble.base[0], self.levels[0].estimator.get_params()
        return int(
            2 * base <= given.get("cost_false_negative", 0) - given.get("cost_false_positive", 0)
        )

    @property
    def threshold(self) -> float | None:
        """The positive class's probability past which it is predicted, if not a half; or score."""
        cutoff = self.model.cutoff
        if self.ranks and cutoff is not None:
            return math.log(cutoff / (1 - cutoff))
        return cutoff if cutoff is None or self.positive else round(1 - cutoff, 15)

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
        return self.model.trace(rows, data, level)


NO_THRESHOLD = "--threshold is a probability, and this learner only ranks. Use predict --top."


def cutoff_for(threshold: Any, classes: list[Any], positive: int) -> float:
    """A threshold on the class at the place `positive`, as a model's `cutoff`."""
    if len(classes) != 2:
        raise InputError("--threshold is for a target of two classes. Leave it out.")
    if not (isinstance(threshold, Real) and 0 < float(threshold) < 1):
        raise InputError(f"--threshold must be a probability between 0 and 1, not {threshold!r}.")
    return float(threshold) if positive else 1 - float(threshold)


def wording_of(level: Level, data: Dataset) -> Wording:
    estimator = level.estimator
    return Wording(estimator.ensemble_, data, meanings_of(level), estimator.can("whole"))


def level_title(level: Level) -> str:
    """What a level learns from."""
    if level.reads_history:
        return f"Level {level.index}, from the facts and the labels that were complete"
    if level.source is None:
        return f"Level {level.index}, from the facts alone"
    labels = " and known labels" * level.uses_labels
    is_paper = any(each.kind == "majority" for each in level.predicates)
    facts = "the facts and " * (is_paper or level.reads_facts)
    return f"Level {level.index}, from {facts}the votes of level {level.source}{labels}"
