"""Learning a model on one split and scoring each of its levels, with no server."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from graphstack.data import Dataset
from graphstack.data.forward import forward_holdout
from graphstack.data.splits import Split
from graphstack.model import Learner, Lesson, Said
from graphstack.models.training import positive_class
from graphstack.runs.metrics import best_threshold, is_rare, score
from graphstack.runs.settings import Settings
from graphstack.translate.subject import cutoff_for

log = logging.getLogger("graphstack")


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`levels` and `candidates` have the test scores of the levels that were kept, and were not.

    `training` and `test` have each kept level's outputs, in the order of the split.
    """

    model: Any
    levels: list[dict[str, Any]]
    candidates: list[dict[str, Any]]
    positive: Any
    training: list[Said]
    test: list[Said]


def evaluate(
    data: Dataset, split: Split, settings: Settings, graph: Any = None, *, hold_out: bool = False
) -> Evaluation:
    """Learn from `split.train` and score on `split.test`.

    With `hold_out`, the training examples get out-of-fold outputs at the last level too.
    """
    y, rows = data.examples()[1], data.labels.rows
    model, weights = _model(data, split, settings, graph), data._weights(rows)
    fitted = model.learn(_lesson(split, settings)._replace(hold_out=hold_out))
    classes = model.classes_.tolist() if is_classifier(model) else None
    positive = None if classes is None else positive_class(y[split.train])
    if classes is not None and settings.threshold is not None:
        model.cutoff = cutoff_for(settings.threshold, classes, classes.index(positive))
    elif (
        classes
        and hold_out
        and settings.may_choose_threshold
        and is_rare(y[split.train], positive, weights[split.train])
    ):
        judges = np.ones(len(split.train), bool)
        if data.timing is not None:  # the earliest examples had no earlier ones to be scored by
            judges = forward_holdout(data, rows[split.train], 1 / (settings.folds or 3))[1]
        outputs = np.asarray(fitted.kept[-1].outputs)
        model.cutoff = _cutoff(
            y[split.train][judges], outputs[judges], classes, weights[split.train][judges]
        )
    test = model.said(rows[split.test], fitted)
    scores = [
        {
            "level": said.level.index,
            "uses_labels": said.level.uses_labels,
            **score(
                y[split.test],
                said.outputs,
                classes,
                positive,
                paper=settings.paper,
                chosen=model.decide(said.outputs),
                weights=weights[split.test],
            ),
        }
        for said in test
        if said.outputs is not None
    ]
    kept = len(fitted.kept)
    return Evaluation(model, scores[:kept], scores[kept:], positive, fitted.kept, test[:kept])


def check(data: Dataset, split: Split, settings: Settings) -> None:
    """Refuse now what `evaluate` would refuse before it learns."""
    if settings.threshold is not None:
        cutoff_for(
            settings.threshold,
            np.unique(data.examples()[1]).tolist() * (data.target.kind != "number"),
            1,
        )
    _model(data, split, settings, None).check(_lesson(split, settings))


def refitted(model: Learner, split: Split, settings: Settings) -> Learner:
    """The same levels and templates, learned from the examples of every part."""
    everybody = np.sort(np.concatenate([split.train, split.test, split.validation]))
    if model.own_data.timing is not None:  # with those that were not complete before the test
        everybody = np.arange(len(model.own_data.labels.rows))
    log.info("Learning again from all %s labels", f"{len(everybody):,}")
    again = model.relearned(Lesson(everybody, jointly=settings.jointly))
    again.cutoff = model.cutoff
    return again


def _cutoff(y: Any, out_of_fold: Any, classes: list[Any], weights: Any) -> float | None:
    if len(np.unique(y)) < 2:
        return None
    rarer = int(np.mean(y == classes[1]) < 0.5)
    threshold = best_threshold(y == classes[rarer], out_of_fold[:, rarer], weights)
    return None if threshold is None else cutoff_for(threshold, classes, rarer)


def _model(data: Dataset, split: Split, settings: Settings, graph: Any) -> Learner:
    worlds = data.labels.rows[:, 0]
    settings = settings.facing(data.examples()[1][split.train])
    if not np.isin(worlds[split.test], worlds[split.train]).any() and not settings.gibbs:
        settings = replace(settings, use_labels=False)  # no label votes across worlds
    return settings.model(data, graph)


def _lesson(split: Split, settings: Settings) -> Lesson:
    """Folds keep groups whole, as the split does, if there are enough groups for that."""
    enough = split.groups is not None and len(np.unique(split.groups)) >= (settings.folds or 3)
    lesson = Lesson(split.train, split.groups if enough else None, settings.folds, settings.jointly)
    return lesson._replace(validation=split.validation)
