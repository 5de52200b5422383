"""Folds within folds, so that a level above the first can be scored out of fold.

An upper level learns from out-of-fold predictions, and those of the other folds come from models
that learned this fold's labels. So what predicts a fold is learned in a nest: the other examples,
divided into folds again, where its labels do not exist.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphstack.data import Rows
from graphstack.data.copies import twins
from graphstack.model import Outputs
from graphstack.models.folds import FOLDS, Indexes
from graphstack.models.levels import outputs_of
from graphstack.models.training import Training

# In the place of a fold's number: the example is outside the nest.
OUTSIDE = -1


def nest_of(fold: Any) -> Any:
    """The number of the nest that leaves a fold out. Many folds share few, to bound the work."""
    return fold % FOLDS


def make_nests(training: Training, fold: Indexes, seed: int) -> dict[int, Indexes]:
    """Each nest's fold for every example, by its number. One too small to divide is missing.

    The inner folds are the other outer ones where possible, so two nests share each model.
    """
    outer, nests = nest_of(fold), {}
    for number in range(outer.max() + 1):
        inside, inner = outer != number, np.full(len(fold), OUTSIDE)
        if outer.max() > 1:
            inner[inside] = outer[inside] - (outer[inside] > number)
        elif len(twins(training.rows[inside], training.data.target)[0]) > 1:
            inner[inside] = training.part(inside).folds(None, seed)
        weighty = inner[training.counted(inside)]
        if len(np.unique(weighty)) > 1:
            nests[number] = inner
    return nests


def inner_outputs(
    training: Training, estimator: Any, nests: Sequence[Indexes], rows: Rows
) -> list[list[Outputs]]:
    """For each nest and each fold in it, the outputs on `rows` of a model of its other folds."""
    wanted = [
        [((inner != OUTSIDE) & (inner != number)).tobytes() for number in range(inner.max() + 1)]
        for inner in nests
    ]
    distinct = list(dict.fromkeys(members for each in wanted for members in each))

    def learn(place: int) -> Outputs:
        model = training.fit(estimator, training.data, np.frombuffer(distinct[place], bool))
        return outputs_of(model, training.data, rows, training.classes)

    found = dict(zip(distinct, training.each(learn, range(len(distinct))), strict=True))
    return [[found[members] for members in each] for each in wanted]
