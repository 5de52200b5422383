"""Labels that only mark some examples, and say nothing of the rest."""

from dataclasses import replace

import numpy as np

from graphstack.data.dataset import Dataset
from graphstack.data.pairs import with_negatives
from graphstack.data.schema import SPLITS, Target

NOTHING_UNLABELLED = (
    "Every example is marked, so there is nothing to tell them from. Add the unlabelled examples "
    "to the data, with an empty label."
)


def has_one_class(data: Dataset) -> bool:
    labels = data.labels
    return len(labels.target.classes) == 1 or (
        labels.target.kind == "binary" and bool(len(labels.values) and labels.values.all())
    )


def with_unmarked(data: Dataset) -> Dataset:
    """`data` with a yes-or-no target: yes for marked examples, and no for all the others.

    Data whose target is a number or has several classes, and so marks nothing, stays as it is.
    """
    labels, target = data.labels, data.target
    if target.kind != "binary" and not has_one_class(data):
        return data
    others = data._unlabelled_rows()
    if target.kind == "binary" and not len(others):
        return data
    marks = replace(
        labels,
        target=Target(target.name, target.types, "binary"),
        values=labels.values if target.kind == "binary" else np.ones(len(labels.rows)),
        unlabelled=others[:0],
    )
    # Where the source has its own split, each world's new examples are dealt as its labels are.
    splits, random = np.full(len(others), SPLITS.index(None), np.int8), np.random.default_rng(0)
    for world in np.unique(labels.rows[:, 0]):
        here = others[:, 0] == world
        splits[here] = random.choice(labels.splits[labels.rows[:, 0] == world], here.sum())
    declared = {**data.declared, target.name: with_negatives(marks, others, splits)}
    return data._sharing_facts(declared=declared)
