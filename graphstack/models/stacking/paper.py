"""Algorithm 1 of Yan, Dhami and Natarajan, "The Curious Case of Stacking Boosted Relational
Dependency Networks".

Model 0 is learned on the training examples. For each level, they are split at random into even
folds, and each fold is predicted by a model learned on the others and on the plain facts. A
template turns those predictions into a predicate, and the level's model is learned with it added.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from graphstack.model import Level, Outputs, Said, Stacked
from graphstack.models.folds import Indexes
from graphstack.models.levels import free_name, outputs_of, with_predicates
from graphstack.models.stacking.nesting import inner_outputs, make_nests, nest_of
from graphstack.models.training import Training, positive_class
from graphstack.templates import Template
from graphstack.templates.voting import cast, hard_votes

log = logging.getLogger("graphstack")

PAPER_FOLDS = 3


def fit_paper(
    training: Training,
    estimators: tuple[Any, Any],
    templates: Sequence[Template],
    iterations: int,
    folds: Any,
    seed: int,
    graph: Any = None,
    *,
    hold_out_last: bool = False,
) -> list[Said]:
    """`estimators` are those for the plain facts and for the levels above.

    A level's held-out outputs are the ones that vote for the next. The algorithm needs none for
    the last level, which gets them only if `hold_out_last`.
    """
    data, (base, upper) = training.data, estimators
    folds = PAPER_FOLDS if folds is None and iterations else folds
    divisions = [training.folds(folds, [seed, index]) for index in range(1, iterations + 1)]
    log.info("Level 0: learning from %s examples", f"{len(training.rows):,}")
    learned = [Said.unstacked(Level(0, training.fit(base, data)), len(training.rows))]
    for index, fold in enumerate(divisions, start=1):
        log.info("Level %d: predicting %d folds, voting and learning again", index, fold.max() + 1)
        outputs = training.out_of_fold(base, data, fold)
        learned[-1] = learned[-1]._replace(outputs=outputs)
        level = Level(index, None, index - 1, predicates=_majorities(training, templates))
        poll = cast(training.rows, outputs, None)
        values = hard_votes(level, data, poll, graph)
        facts = with_predicates(data, level, training.rows, values)
        level = replace(level, estimator=training.fit(upper, facts))
        learned.append(Said(level, None, values, learned[0].heard, [poll], [()]))
    if hold_out_last:
        log.info("Level %d: predicting each fold of the training examples", iterations)
        if iterations:
            outputs = _out_of_fold(training, estimators, learned[-1], divisions[-1], seed, graph)
        else:
            outputs = training.out_of_fold(base, data, training.folds(folds, [seed, 1]))
        learned[-1] = learned[-1]._replace(outputs=outputs)
    return learned


def _out_of_fold(
    training: Training,
    estimators: tuple[Any, Any],
    last: Said,
    fold: Indexes,
    seed: int,
    graph: Any,
) -> Outputs:
    """The last level's outputs for each fold, with no ballot from a model that learned its labels.

    `fold` is the division whose predictions voted in `last`.
    """
    data, rows, (base, upper) = training.data, training.rows, estimators
    outer, outputs = nest_of(fold), last.polls[0].ballots.copy()
    if not np.array_equal(outer, fold):
        outputs = training.out_of_fold(base, data, outer)
    nests = make_nests(training, fold, seed)
    inner = dict(zip(nests, inner_outputs(training, base, list(nests.values()), rows), strict=True))
    plain = outputs.copy()

    def predict(nest: int) -> None:
        held_out = outer == nest
        ballots = np.stack(inner[nest])[nests[nest], np.arange(len(rows))]
        ballots[held_out] = plain[held_out]
        values = hard_votes(last.level, data, cast(rows, ballots, None), graph, is_fold=True)
        facts = with_predicates(data, last.level, rows, values)
        model = training.fit(upper, facts, ~held_out)
        outputs[held_out] = outputs_of(model, facts, rows[held_out], training.classes)

    training.each(predict, list(nests))
    return outputs


def _majorities(training: Training, templates: Sequence[Template]) -> tuple[Stacked, ...]:
    assert training.classes is not None
    positive = positive_class(training.y)
    column = training.classes.tolist().index(positive)
    names: list[str] = []
    for template in templates:
        names.append(free_name(f"majority_{template.slug}", training.data, names))
    return tuple(
        Stacked(name, "majority", template, column, str(positive))
        for name, template in zip(names, templates, strict=True)
    )
