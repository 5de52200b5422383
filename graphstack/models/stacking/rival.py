"""With few labels, a sum of many small terms is tried against the trees, and may replace them."""

import logging

import numpy as np

from graphstack.model import Fitted, Level, Said
from graphstack.models.kinds import KINDS
from graphstack.models.stacking.choice import improves, witnesses
from graphstack.models.stacking.plans import Plan, fit_soft
from graphstack.models.training import Training
from graphstack.templates import suggest

log = logging.getLogger("graphstack")

FEW_LABELS, MANY_TERMS = 1000, 100
CLEARLY = 2.5  # standard errors
# A sum would ignore these parameters of the trees.
_WISHES = ("advice", "class_weight", "cost_false_negative", "cost_false_positive", "negative_ratio")


def fit_best(training: Training, plan: Plan, *, hold_out_last: bool) -> Fitted:
    """The stack or the sum, by their squared errors on the same folds.

    Linked examples with many values of their own are where a sum is expected to win, so there any
    lead is enough. With only one of the two it must be a clear one. With neither it is not tried.
    """
    data, count = training.data, len(training.rows)
    rival, terms = KINDS["SpreadClassifier"].load()(data, random_state=plan.seed), None
    if count <= FEW_LABELS and not any(map(plan.base.get_params().get, _WISHES)):
        terms = rival.own_terms(count)
    signs = 0 if terms is None else (terms >= MANY_TERMS) + bool(suggest(data))
    stack = fit_soft(training, plan, hold_out_last=hold_out_last or signs > 0)
    if not signs:
        return stack
    log.info("Labels are few, so a sum of spread-out evidence is tried on the same folds")
    level = Level(0, training.fit(rival, data))
    ours = training.out_of_fold(rival, data, training.folds(plan.folds, plan.seed))
    theirs, truth = np.asarray(stack.kept[-1].outputs), training.truth
    weights = np.ones(count) if training.weights is None else training.weights
    errors = ((np.stack([ours, theirs]) - truth) ** 2).sum(axis=2) * weights / weights.mean()
    gains = errors[1] - errors[0]
    wins = gains.mean() > (signs < 2) * CLEARLY * gains.std() / np.sqrt(count)
    if wins and signs < 2:  # merely doubting overfitted trees is not enough
        wins = improves(truth, theirs, ours, witnesses(training))
    verdict = "the sum is kept" if wins else "the trees are kept"
    log.info("Its squared error is %.3f and the trees' is %.3f: %s", *errors.mean(axis=1), verdict)
    return Fitted([Said.unstacked(level, count, ours)]) if wins else stack
