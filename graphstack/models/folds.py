"""Dividing training examples into folds."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.model_selection import check_cv

from graphstack.data import Rows, Target
from graphstack.data.copies import twins
from graphstack.data.together import strata
from graphstack.errors import ONE_CLASS, InputError

Indexes = NDArray[np.intp]

FOLDS = 5


def most_folds(rows: Rows, target: Target, y: NDArray[Any], by_class: bool) -> int:
    """How many folds can each have two classes, or for numbers an example."""
    sizes = np.sort(np.bincount(strata(y, twins(rows, target)[1], by_class), minlength=2))
    return int(sizes[-2] if by_class else sizes[-1])


def make_folds(
    folds: Any,
    rows: Rows,
    target: Target,
    y: NDArray[Any],
    groups: Any = None,
    seed: Any = 0,
    *,
    by_class: bool = True,
    X: Any = None,
) -> Indexes:
    """The fold of each example, from a number of folds or a scikit-learn splitter.

    A number gives even folds at random, with each class spread evenly and each group kept whole.
    Twins always share a fold.
    """
    first, sets = twins(rows, target)
    if isinstance(folds, Integral):
        check_fold_count(int(folds), rows, target, y, by_class)
        if groups is None:
            stratum = strata(y, sets, by_class)
            order = np.lexsort([np.random.default_rng(seed).random(len(first)), stratum])
            return (np.argsort(order) % int(folds))[sets]
        given = _dealt(int(folds), np.asarray(groups), y if by_class else np.zeros(len(y)), seed)
    else:
        given = _from_splitter(folds, rows if X is None else X, y, groups)
    numbers, fold = np.unique(given[first][sets], return_inverse=True)
    if len(numbers) < 2:
        raise InputError("folds= puts all examples in one fold. Give two or more folds.")
    return fold


def _dealt(count: int, groups: NDArray[Any], y: NDArray[Any], seed: Any) -> Indexes:
    """Whole groups, each to the fold with the fewest examples of the group's commonest class.

    Folds with unequal classes would have unequal base rates, which bias pooled scores downwards.
    """
    if groups.shape != y.shape:
        raise InputError(f"groups= needs one entry for each of the {len(y):,} examples.")
    group, label = (pd.factorize(each, use_na_sentinel=False)[0] for each in (groups, y))
    if group.max() < count - 1:
        raise InputError(f"{group.max() + 1} groups cannot fill {count} folds. Lower -J (folds=).")
    members = sparse.csr_array((np.ones(len(y)), (group, label)))
    sizes, commonest = np.bincount(group), np.asarray(members.argmax(axis=1)).ravel()
    order = np.lexsort([np.random.default_rng(seed).random(len(sizes)), -sizes])
    of_class, of_all = [[0] * count for _ in range(members.shape[1])], [0] * count
    fold = np.empty(len(sizes), np.intp)
    for turn, each in enumerate(order.tolist()):
        own = of_class[commonest[each]]
        chosen = turn if turn < count else min(zip(own, of_all, range(count), strict=True))[2]
        fold[each] = chosen
        own[chosen] += sizes[each]
        of_all[chosen] += sizes[each]
    return fold[group]


def default_folds(
    rows: Rows, target: Target, y: NDArray[Any], groups: Any, seed: Any, *, by_class: bool
) -> Indexes:
    """Five folds, or fewer where the examples or their groups are too few."""
    by_class = by_class and most_folds(rows, target, y, by_class) >= 2
    count = min(FOLDS, max(2, most_folds(rows, target, y, by_class)))
    distinct = 0 if groups is None else len(np.unique(groups))
    if distinct < 2:
        return make_folds(count, rows, target, y, None, seed, by_class=by_class)
    return make_folds(min(count, distinct), rows, target, y, groups, seed, by_class=by_class)


def check_fold_count(
    folds: int, rows: Rows, target: Target, y: NDArray[Any], by_class: bool
) -> None:
    if folds < 2:
        raise InputError(f"Stacking needs at least 2 folds, not {folds}. Raise -J (folds=).")
    most = most_folds(rows, target, y, by_class)
    if folds <= most:
        return
    what = "examples"
    if by_class:
        classes, counts = np.unique(y, return_counts=True)
        if len(classes) < 2:
            raise InputError(
                f"The training examples of {target.name} are all of one class. "
                f"Label some of another class, or choose another target. {ONE_CLASS}"
            )
        scarce = classes[np.argsort(-counts, kind="stable")[1]]
        what = f"examples of {scarce}"
        if y.dtype == bool:
            what = "positive examples" if scarce else "negative examples"
    remedy = f"Lower -J (folds=) to {most} or less" if most > 1 else "Label more examples"
    raise InputError(
        f"{folds} folds need at least {folds} {what} to train on, but {target.name} "
        f"has {most}. {remedy}."
    )


def _from_splitter(folds: Any, X: Any, y: NDArray[Any], groups: Any) -> Indexes:
    try:
        parts = [test for _, test in check_cv(folds).split(X, y, groups)]
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The folds could not be made: {error} Give folds= a number or a splitter that "
            "suits the examples."
        ) from error
    parts = [np.flatnonzero(p) if np.asarray(p).dtype == bool else np.asarray(p) for p in parts]
    if not parts or not np.array_equal(np.sort(np.concatenate(parts)), np.arange(len(y))):
        raise InputError(
            "folds= must hold out each example exactly once. Use a number, or a splitter such "
            "as KFold, StratifiedKFold, GroupKFold or PredefinedSplit."
        )
    fold = np.empty(len(y), np.intp)
    for number, part in enumerate(parts):
        fold[part] = number
    return fold
