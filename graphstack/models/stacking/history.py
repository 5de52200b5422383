"""Stacking through time: level 1 learns from the facts and from the labels that were complete.

An example never sees a label that was not complete at its time, so no fold has to hide any.
"""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np

from graphstack.data import Dataset, Rows
from graphstack.data.forward import forward_holdout
from graphstack.data.outcomes import outcomes_of, with_outcomes
from graphstack.engine.past.past import Past
from graphstack.engine.past.sources import ROW, VALUE, Schema
from graphstack.engine.plans import TooCostlyError
from graphstack.engine.proof_kernels import Floats
from graphstack.logic.rules import Literal, Quantity, Window
from graphstack.model import Fitted, Level, Outputs, Said
from graphstack.models.levels import outputs_of
from graphstack.models.stacking.choice import improves
from graphstack.models.training import Training

log = logging.getLogger("graphstack")

HELD_OUT = 0.25
SURVEYED_EXAMPLES, MOST_SOLUTIONS, MOST_SOURCES, MOST_CLASSES = 5_000, 5_000_000, 24, 8
# To be worth a trial, a vote must explain this share of level 0's errors, and be this many standard
# errors from none.
LEAST_SHARE_EXPLAINED, LEAST_EVIDENCE = 0.02, 3.0


def fit_history(training: Training, base: Any, folds: Any, first: Said, *, forced: bool) -> Fitted:
    """Level 0, and level 1 if it is `forced` or clearly does better on the latest examples."""
    if not forced and not (
        is_promising(training, first.level.estimator) and _helps(training, base)
    ):
        log.info("Earlier labels did not clearly add to the facts, so level 0 is kept")
        return Fitted([first])
    log.info("Level 1: learning from the facts and the labels that were complete")
    data, outputs = with_outcomes(training.data), None
    if first.outputs is not None:
        outputs = training.out_of_fold(base, data, training.folds(folds, 0))
    level = Level(1, training.fit(base, data), uses_labels=True)
    return Fitted([first, Said.unstacked(level, len(training.rows), outputs)])


def is_promising(training: Training, fitted: Any) -> bool:
    """Whether some vote of earlier labels leans the way that level 0 errs. It costs no fit."""
    assert training.data.timing is not None
    order = np.lexsort((training.rows[:, 1], training.data.timing.asked(training.rows)))
    some = order[:: 1 + len(order) // SURVEYED_EXAMPLES]
    outputs = outputs_of(fitted, training.data, training.rows[some], training.classes)
    errors, known = training.truth[some] - outputs, np.column_stack([np.ones(len(some)), outputs])
    least = max(LEAST_SHARE_EXPLAINED, LEAST_EVIDENCE**2 / len(some))
    for votes in _votes(training.data, training.rows[some]):
        if (heard := ~np.isnan(votes)).any():
            both = np.column_stack([np.where(heard, votes, votes[heard].mean()), errors])
            both -= known @ np.linalg.lstsq(known, both, rcond=1e-9)[0]
            news, left = both[:, 0], both[:, 1:]
            if (
                news.std() > 1e-9 * np.abs(votes[heard]).max()
                and ((news @ left) ** 2 > least * (news @ news) * (left**2).sum(axis=0)).any()
            ):
                return True
    return False


def _votes(data: Dataset, rows: Rows) -> Iterator[Floats]:
    """The mean outcome, or each class's share, of the example's own past and its neighbours'."""
    names, history = outcomes_of(data), with_outcomes(data)
    assert data.timing is not None
    past, values = Past(history, data.target.types, rows, MOST_SOLUTIONS), names.label.types[1]
    sources = [each for each in Schema(history).sources() if each.table == names.type]
    for source in sources[:MOST_SOURCES]:
        votes = [Quantity("mean", VALUE, (*source.goals, Literal(names.label.name, (ROW, VALUE))))]
        if data.target.kind != "number":
            classes = history.domains[values].values[1 : 1 + MOST_CLASSES]
            asked = [(Literal(names.label.name, (ROW, each)),) for each in classes]
            votes = [Quantity("share", None, source.goals, each) for each in asked]
        windows = [
            Window(ROW),
            Window(ROW, data.timing.horizon),
            Window(ROW, 4 * data.timing.horizon),
        ]
        windows += [Window(ROW, None, 1)] * (not source.several)
        try:
            yield from (past.values(v._replace(window=w)) for v in votes for w in windows)
        except TooCostlyError:
            continue


def _helps(training: Training, base: Any) -> bool:
    earlier, later = forward_holdout(training.data, training.rows, HELD_OUT)
    if not later.any() or not training.counted(earlier).any():
        return False
    log.info("Trying the labels that were complete as history, on the latest training examples")

    def scored(data: Dataset) -> Outputs:
        model = training.fit(base._quicker(), data, earlier)
        return outputs_of(model, data, training.rows[later], training.classes)

    before, after = scored(training.data), scored(with_outcomes(training.data))
    return improves(training.truth[later], before, after, np.arange(later.sum()))
