"""Whether earlier labels can help to predict timed examples, from training labels alone."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphstack.data.forward import forward_holdout
from graphstack.data.outcomes import with_outcomes
from graphstack.errors import InputError
from graphstack.experiments.diagnosis import Diagnosis, Verdict
from graphstack.model import Outputs
from graphstack.models.levels import outputs_of
from graphstack.models.stacking.choice import improves
from graphstack.models.stacking.history import HELD_OUT, is_promising
from graphstack.models.training import Training

Scores = dict[str, float | None]


def diagnose_history(
    training: Training,
    estimator: Any,
    scorer: Callable[[NDArray[Any], Outputs], Scores],
    is_nearly_perfect: Callable[[Scores], bool],
) -> Diagnosis:
    """Learn from the earlier examples, without and with label history, and score the latest."""
    data = training.data
    earlier, later = forward_holdout(data, training.rows, HELD_OUT)
    if not later.any():
        raise InputError(
            "No training label is complete by the time of another training example, so none can "
            "be history. Add earlier labels, or give a later --test-from."
        )
    truth, rows = training.truth[later], training.rows[later]
    history = with_outcomes(data)
    plain, stacked = (training.fit(estimator, each, earlier) for each in (data, history))
    before = outputs_of(plain, data, rows, training.classes)
    after = outputs_of(stacked, history, rows, training.classes)
    error, error_after, variation = (
        float(((truth - each) ** 2).sum()) for each in (before, after, truth.mean(axis=0))
    )
    base = {**scorer(training.y[later], before), "room": error / variation if variation else 0.0}
    gain = 1 - error_after / error if error else 0.0
    verdict: Verdict = "no signal"
    reason = (
        "On the latest training examples, earlier labels add nothing clear to what the unstacked "
        "model learns from the dated rows. Use it (-K 0)."
    )
    # Two models differ by luck too, so a vote must also lean the way that the first errs.
    leans = is_promising(training.part(later), plain)
    if leans and improves(truth, before, after, np.arange(len(rows))):
        verdict = "helps"
        reason = (
            "Labels that were complete know something that the dated rows do not: on the latest "
            f"training examples they remove about {gain:.0%} of the squared error."
        )
    elif is_nearly_perfect(base):
        verdict = "no room"
        reason = (
            "The unstacked model is nearly perfect already, so earlier labels have little to mend. "
            "Use it (-K 0), and check that no row is dated before its values were known."
        )
    about = data.name, data.target.name, len(training.rows)
    return Diagnosis(*about, verdict, reason, [], base, gain, 0.0, pd.DataFrame(), pd.DataFrame())
