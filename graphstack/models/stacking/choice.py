"""Choosing templates, and which levels to keep, from the training and validation examples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data.copies import twins
from graphstack.data.rows import find_rows
from graphstack.model import Outputs
from graphstack.models.folds import Indexes
from graphstack.models.stacking.soft import SMOOTHING, Views
from graphstack.models.training import Training
from graphstack.templates import Template, Voters, suggest
from graphstack.templates.voting import mean_votes

MOST_TEMPLATES = 3
LEAST_SHARE_EXPLAINED = 0.002
# The chance that luck passes for evidence, were the examples' errors independent. They are not
# quite, since each fold learns from the others, and two levels are tried: so about 1 run in 40.
FALSE_ALARMS = 0.005
LEAST_GROUPS = 10
# A deeper level must remove this share of the squared error, and be tried on so many examples.
LEAST_GAIN, LEAST_IN_TRIAL = 0.01, 80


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


class Judge:
    """Compares what two levels say in each view, on labels that reached neither.

    Those are each fold's in its own view, and any validation labels, which the views share out.
    """

    def __init__(self, views: Views) -> None:
        training, count = views.training, len(views.numbers)
        others = training.validation or training.known(np.zeros(len(training.y), bool))
        self.truth = np.vstack([training.truth, others.values])
        self._places = np.append(views.places, find_rows(others.rows, views.rows))
        self._views = np.append(views.fold, np.arange(len(others.rows)) % count)
        self._validates = np.arange(len(self.truth)) >= len(training.y)
        self.units = witnesses(training)
        if len(others.rows):
            units = len(training.y) + twins(others.rows, training.data.target)[1]
            self.units = np.append(self.units, units)
        self._trial = self._validates | (self._views == 0)
        self.has_enough = self._trial.sum() >= LEAST_IN_TRIAL

    def is_promising(self, before: Outputs, after: Outputs) -> bool:
        """From the first view alone, whether the others are worth learning."""
        places = self._places[self._trial]
        return _gain(self.truth[self._trial], before[places], after[places]) > LEAST_GAIN / 2

    def held_out(self, said: Sequence[Outputs]) -> Outputs:
        """Of the outputs in each view, what each judged example's own view has."""
        return np.stack(said)[self._views, self._places]

    def prefers(
        self, before: Sequence[Outputs], after: Sequence[Outputs], least: float = -np.inf
    ) -> bool:
        """Whether `after` is clearly better, with a gain of at `least`. Validation has a veto."""
        old, new = self.held_out(before), self.held_out(after)

        def is_better(first: Outputs, second: Outputs, among: Any) -> bool:
            units = np.unique(self.units[among], return_inverse=True)[1]
            truth = self.truth[among]
            return bool(
                truth.std(axis=0).any() and improves(truth, first[among], second[among], units)
            )

        if self._validates.any() and is_better(new, old, self._validates):
            return False
        return _gain(self.truth, old, new) >= least and is_better(old, new, slice(None))


def foreseen(views: Views, first: Sequence[Outputs]) -> Outputs:
    """Roughly what a stack on `first` would say of the training and then the validation examples.

    It is a linear fit to level 0 and the votes, with each example left out in turn.
    """
    judge, data = Judge(views), views.training.data
    polls, base_rates = views.polls(first, uses_labels=True)
    columns = [np.ones((len(judge.truth), 1)), judge.held_out(first)]
    for template in best_templates(views, first):
        voters = Voters(template, data, views.rows, views.voters, graph=views.graph)
        columns.append(judge.held_out(list(mean_votes(voters, polls, base_rates, SMOOTHING))))
    axes, sizes, _ = np.linalg.svd(np.hstack(columns), full_matrices=False)
    axes = axes[:, sizes > 1e-9 * sizes[0]]
    freedom = (1 - (axes**2).sum(axis=1, keepdims=True)).clip(1e-9)
    return (judge.truth - (judge.truth - axes @ (axes.T @ judge.truth)) / freedom).clip(0, 1)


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


def _gain(truth: Outputs, before: Outputs, after: Outputs) -> float:
    """The share of the squared error that is gone."""
    old, new = (float(((truth - each) ** 2).sum()) for each in (before, after))
    return 1 - new / old if old else 0.0


def witnesses(training: Training) -> Indexes:
    """A number for each example, shared by those whose labels are not separate evidence."""
    if training.groups is not None:
        names, numbers = np.unique(training.groups, return_inverse=True)
        if len(names) >= LEAST_GROUPS:
            return numbers
    return twins(training.rows, training.data.target)[1]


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
