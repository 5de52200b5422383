"""How a model of timed examples scores, period by period."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphstack.data.forward import periods_of
from graphstack.data.times import Seconds, time_text
from graphstack.model import Outputs
from graphstack.runs.metrics import score

PERIODS = 6
FEWEST_IN_PERIOD = 30


def by_period(times: Seconds) -> list[NDArray[np.intp]]:
    """The places of each period's examples, the earliest first."""
    periods = periods_of(times, max(1, min(PERIODS, len(times) // FEWEST_IN_PERIOD)))
    return [np.flatnonzero(periods == number) for number in range(periods.max() + 1)]


def period_name(times: Seconds) -> str:
    return " to ".join(dict.fromkeys(time_text(each)[:10] for each in (times.min(), times.max())))


def period_scores(
    times: Seconds,
    y: NDArray[Any],
    outputs: Outputs,
    classes: Sequence[Any],
    positive: Any,
    chosen: NDArray[np.intp] | None,
) -> pd.DataFrame:
    """`predicted` and `actual` agree where the model is calibrated.

    They are means of the number, or of the positive class. Of several classes, they are how sure
    the model was and how often it was right.
    """
    if not classes:
        predicted, actual, measures = outputs[:, 0], y, ["mae", "rmse"]
    elif positive is None:
        predicted, actual = outputs.max(axis=1), np.array(classes, object)[chosen] == y
        measures = ["accuracy", "auc_roc"]
    else:
        predicted, actual = outputs[:, list(classes).index(positive)], y == positive
        measures = ["accuracy", "auc_roc", "auc_pr"]
    rows = []
    for places in by_period(times):
        own = None if chosen is None else chosen[places]
        found = score(y[places], outputs[places], classes or None, positive, chosen=own)
        rows.append(
            {"period": period_name(times[places]), "examples": len(places)}
            | {name: found[name] for name in measures}
            | {"predicted": predicted[places].mean(), "actual": actual[places].mean()}
        )
    return pd.DataFrame(rows).astype(dict.fromkeys(measures, np.float64))
