"""Choosing templates, and which levels to keep, from the training examples alone."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from graphstack.model import Outputs
from graphstack.models.folds import Indexes
from graphstack.models.stacking.soft import Views
from graphstack.templates import Template, suggest

MOST_TEMPLATES = 3
LEAST_SHARE_EXPLAINED = 0.002
# The chance that luck passes for evidence, were the examples' errors independent. They are not
# quite, since each fold learns from the others, and two levels are tried: so about 1 run in 40.
FALSE_ALARMS = 0.005


def best_templates(views: Views, outputs: Sequence[Outputs]) -> list[Template]:
    """Forward selection among the templates that the schema suggests; none if nobody can vote.

    Each step adds the template whose held-out votes most improve a linear fit to the labels,
    beside each example's own prediction. `outputs` are level 0's, for each view.
    """
    truth = views.training.truth[views.members]
    votes = views.votes(outputs, suggest(views.training.data), uses_labels=True)
    columns = [np.ones((len(truth), 1)), views.own(outputs)]
    chosen: list[Template] = []
    error = np.inf
    while votes and len(chosen) < MOST_TEMPLATES:
        errors = {each: _linear_error([*columns, v], truth) for each, v in votes.items()}
        best = min(errors, key=errors.__getitem__)
        if errors[best] >= error * (1 - LEAST_SHARE_EXPLAINED):
            break
        error = errors[best]
        chosen.append(best)
        columns.append(votes.pop(best))
    return chosen


def improves(truth: Outputs, before: Outputs, after: Outputs, units: Indexes) -> bool:
    """Whether held-out outputs got better, by more than luck or calibration would do.

    A smaller error is no evidence, since merely doubting an overfitted model gives one. `after`
    must foretell the errors that remain when `before` is calibrated. Examples with the same
    number in `units` count as one witness.
    """
    from scipy.stats import t

    if _merit(truth, after) <= _merit(truth, before):
        return False
    scaled = (before - before.mean(axis=0)) / (before.std() or 1.0)
    curve = np.hstack([np.ones((len(truth), 1)), scaled, scaled**2, scaled**3])
    both = np.hstack([truth, after])
    errors, news = np.hsplit(both - curve @ np.linalg.lstsq(curve, both, rcond=1e-9)[0], 2)
    evidence = np.bincount(units, (errors * news).sum(axis=1))
    if len(evidence) < 2 or news.std() <= 1e-9 * after.std():
        return False
    standard_error = evidence.std(ddof=1) / np.sqrt(len(evidence))
    return bool(evidence.mean() > t.isf(FALSE_ALARMS, len(evidence) - 1) * standard_error)


def _merit(truth: Outputs, outputs: Outputs) -> float:
    """A score that rescaling the outputs cannot raise."""
    from sklearn.metrics import roc_auc_score

    if truth.shape[1] == 1:
        return -float(((truth - outputs) ** 2).mean())
    if truth.shape[1] == 2:
        return float(roc_auc_score(truth[:, 1], outputs[:, 1]))
    return float((truth.argmax(axis=1) == outputs.argmax(axis=1)).mean())


def _linear_error(columns: list[NDArray[np.float64]], truth: Outputs) -> float:
    """The generalised cross-validation error of least squares."""
    design = np.hstack(columns)
    weights, _, rank, _ = np.linalg.lstsq(design, truth, rcond=1e-9)
    freedom = max(1 - rank / len(truth), 1 / len(truth))
    return float(((truth - design @ weights) ** 2).sum() / freedom**2)
