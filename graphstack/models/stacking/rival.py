"""With few labels, a sum of many small terms is tried against the trees, and may replace them."""

import logging
from collections.abc import Callable

import numpy as np

from graphstack.data import Rows
from graphstack.model import Fitted, Level, Outputs, Said
from graphstack.models.kinds import KINDS
from graphstack.models.linear import Floats
from graphstack.models.stacking.choice import Judge, foreseen, improves
from graphstack.models.stacking.plans import Plan, fit_soft
from graphstack.models.stacking.soft import Views
from graphstack.models.training import Training
from graphstack.templates import suggest

log = logging.getLogger("graphstack")

FEW_LABELS, MANY_TERMS = 1000, 100
# The standard errors by which each must lead where the other is expected to win.
SUM_CLEARLY, TREES_CLEARLY = 2.5, 1.0
# The whole stack may have as little as this share of the error of its quick trial.
HOPE = 0.8
# A sum would ignore these parameters of the trees.
_WISHES = ("advice", "class_weight", "cost_false_negative", "cost_false_positive", "negative_ratio")


def fit_best(
    training: Training, plan: Plan, says: Callable[[Fitted, Rows], Outputs], *, hold_out_last: bool
) -> Fitted:
    """The stack or the sum, by their squared errors on the same folds and any validation examples.

    Linked examples with many values of their own are where a sum is expected to win, so there the
    trees must lead clearly, and are learned only if a quick trial shows that they might. With only
    one of the two, the sum must lead clearly. With neither it is not tried.
    """
    data, count = training.data, len(training.rows)
    rival, terms = KINDS["SpreadClassifier"].load()(data, random_state=plan.seed), None
    if count <= FEW_LABELS and not any(map(plan.base.get_params().get, _WISHES)):
        terms = rival.own_terms(count)
    signs = 0 if terms is None else (terms >= MANY_TERMS) + bool(suggest(data))
    if not signs:
        return fit_soft(training, plan, hold_out_last=hold_out_last)
    log.info("Labels are few, so a sum of spread-out evidence is tried beside the trees")
    views = Views(training, training.folds(plan.folds, plan.seed), plan.graph)
    judge, level = Judge(views), Level(0, training.fit(rival, data))
    the_sum = Fitted([Said.unstacked(level, count, training.out_of_fold(rival, data, views.fold))])
    weights = np.ones(len(judge.truth))
    if training.weights is not None:
        weights[:count] = training.weights / training.weights.mean()

    def judged(fitted: Fitted) -> Outputs:
        others = [says(fitted, training.validation.rows)] if training.validation else []
        return np.vstack([np.asarray(fitted.kept[-1].outputs), *others])

    def errors(outputs: Outputs) -> Floats:
        return ((outputs - judge.truth) ** 2).sum(axis=1) * weights

    ours = judged(the_sum)
    if signs == 2:
        trial = errors(foreseen(views, views.first_outputs(plan.base._quicker())))
        if not _leads(HOPE * trial, errors(ours), TREES_CLEARLY):
            note = "Its squared error is %.3f and that of a few trees is %.3f: the sum is kept"
            log.info(note, errors(ours).mean(), trial.mean())
            return the_sum
    stack = fit_soft(training, plan, hold_out_last=True)
    theirs = judged(stack)
    if signs == 2:
        wins = not _leads(errors(theirs), errors(ours), TREES_CLEARLY)
    else:  # merely doubting overfitted trees is not enough
        wins = _leads(errors(ours), errors(theirs), SUM_CLEARLY)
        wins = wins and improves(judge.truth, theirs, ours, judge.units)
    note = "Its squared error is %.3f and the trees' is %.3f: the %s kept"
    log.info(note, errors(ours).mean(), errors(theirs).mean(), "sum is" if wins else "trees are")
    return the_sum if wins else stack


def _leads(errors: Floats, others: Floats, standard_errors: float) -> bool:
    gains = others - errors
    return bool(gains.mean() > standard_errors * gains.std() / np.sqrt(len(gains)))
