"""Dividing timed examples, so that the labels learned from are complete before the test."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from graphstack.data.schema import Rows
from graphstack.data.times import Seconds
from graphstack.data.timing import whole_ticks
from graphstack.errors import InputError

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset

Mask = NDArray[np.bool_]


def complete_by(times: Seconds, horizon: float, moment: float) -> Mask:
    return whole_ticks(times + horizon) <= moment


def start_of_latest(times: Seconds, horizon: float, share: float) -> float | None:
    """The time from which about this share are asked, of those times that leave any to learn."""
    moments, sizes = np.unique(times, return_counts=True)
    possible = np.flatnonzero(moments >= whole_ticks(moments[:1] + horizon).min(initial=np.inf))
    if not len(possible):
        return None
    later = np.cumsum(sizes[::-1])[::-1] / len(times)
    return float(moments[possible[np.abs(later[possible] - share).argmin()]])


def periods_of(times: Seconds, count: int) -> NDArray[np.intp]:
    """Up to `count` periods of about equal size, numbered in order. No time is in two."""
    moments, places, sizes = np.unique(times, return_inverse=True, return_counts=True)
    if len(moments) <= count:
        return places
    before = np.cumsum(sizes) - sizes
    starts = [0]
    for number in range(1, count):
        nearest = int(np.abs(before - number * len(times) / count).argmin())
        starts.append(min(max(nearest, starts[-1] + 1), len(moments) - count + number))
    return np.searchsorted(starts, places, side="right") - 1


def forward_holdout(data: "Dataset", rows: Rows, share: float) -> tuple[Mask, Mask]:
    """The examples to learn from, and the latest `share` to score.

    Those whose labels are not complete in time are in neither. If no label is complete by any
    example's time, all are to be learned from and none to be scored.
    """
    assert data.timing is not None
    times, horizon = data.timing.asked(rows), data.timing.horizon
    start = start_of_latest(times, horizon, share)
    if start is None:
        return np.ones(len(rows), bool), np.zeros(len(rows), bool)
    return complete_by(times, horizon, start), times >= start


def check_forward(data: "Dataset", taught: Rows, rows: Rows) -> None:
    """For scikit-learn's own folds, which hold out examples from among the training ones."""
    if (timing := data.timing) is None:
        return
    is_held_out = np.zeros(len(timing.at), bool)
    is_held_out[data.labels.rows[:, 1]], is_held_out[taught[:, 1]] = True, False
    if (timing.asked(rows)[is_held_out[rows[:, 1]]] <= timing.asked(taught).max()).any():
        raise InputError(
            "The model learned from examples as late as these, so their scores would flatter it. "
            'Test on later ones: give cv=gs.ForwardSplit(), or divide X by its column "at".'
        )
