"""Learning from only a given number of labels."""

from numbers import Integral

import numpy as np

from graphstack.data.dataset import Dataset
from graphstack.data.splits import Split
from graphstack.data.together import copy_sets
from graphstack.errors import InputError


def with_budget(data: Dataset, split: Split, count: int, seed: int, *, test_rest: bool) -> Split:
    """The split with exactly `count` of its training examples, each class in its own share.

    Every class gets at least one. With `test_rest`, the others join the test, unless they are
    copies of one that is learned from. Validation labels would be more labels, and are left out.
    """
    if data.timing is not None:
        raise InputError(
            f"The examples of {data.name} have times, and may read all earlier labels as history. "
            "Leave out --train-size; an earlier --test-from learns from fewer."
        )
    labels = data.labels
    y = labels.values[split.train] * (labels.target.kind != "number")
    _, classes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    if not (isinstance(count, Integral) and max(2, len(sizes)) <= count <= len(y)):
        raise InputError(
            f"--train-size is a number of labels, here from {max(2, len(sizes))} to {len(y):,}, "
            f"not {count!r}. For more, also give a smaller --test-size."
        )
    order = np.lexsort([np.random.default_rng([seed, count]).random(len(y)), classes])
    rank = np.argsort(order) - (np.cumsum(sizes) - sizes)[classes]
    turn = np.where(rank == 0, 0, (rank + 0.5) / sizes[classes])
    chosen = np.sort(np.argsort(turn, kind="stable")[:count])
    train, test, name = split.train[chosen], split.test, f"{split.name}, with {count:,} labels"
    if test_rest:
        sets = copy_sets(data, labels.rows, labels.values)
        test = np.union1d(test, split.train[~np.isin(sets[split.train], sets[train])])
        name = f"a random split with {count:,} labels"
    groups = None if split.groups is None else split.groups[chosen]
    return Split(train, test, name, groups)
