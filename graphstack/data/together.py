"""Which examples must stay on one side of a split, and in one fold."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from graphstack.data.copies import copies, repeats_across_worlds, twins
from graphstack.data.dataset import Dataset
from graphstack.data.profiles import Indexes
from graphstack.data.schema import Rows
from graphstack.data.use import Use, use_of


def kept_together(
    data: Dataset, rows: Rows, y: NDArray[Any], groups: Any = None, parts: int = 5
) -> Indexes:
    """For training examples, the number of the set that each must share a fold with.

    A set holds twins, copies and whole `groups`. If none are given, they are those that the
    examples to be predicted call for: patients, say, or `parts` periods of time.
    """
    sets = copy_sets(data, rows, y)
    if groups is not None:
        given = pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
        return _joined(sets, [given[np.unique(sets, return_index=True)[1]][sets]])
    use = use_of(data, rows, y)
    sets = whole_groups(sets, use)[0]
    return sets if use.times is None else periods(sets, use.times, parts)


def copy_sets(data: Dataset, rows: Rows, y: NDArray[Any]) -> Indexes:
    """Twins, copies and repeats in other worlds. With none but twins, the numbers are theirs."""
    first, sets = twins(rows, data.target)
    distinct = rows[first]
    ties = [*copies(data, distinct), repeats_across_worlds(data, distinct, y[first])]
    return _joined(sets, [each[sets] for each in ties])


def whole_groups(sets: Indexes, use: Use) -> tuple[Indexes, list[str]]:
    """The sets joined by each kind of group in turn, and the names of the kinds that joined any.

    A further kind is passed over if with it most examples would be in one set.
    """
    names: list[str] = []
    first = np.unique(sets, return_index=True)[1][sets]
    for trait in use.groups:
        codes = np.where(trait.codes < 0, len(trait.domain) + sets, trait.codes)
        wider = _joined(sets, [codes])
        if _is_lopsided(wider):
            if names:
                continue
            wider = _joined(sets, [codes[first]])  # mirrors can tie all groups to each other
        if 0 < wider.max() < sets.max():
            sets, names = wider, [*names, trait.name]
    return sets, names


def periods(sets: Indexes, times: NDArray[np.float64], parts: int) -> Indexes:
    """Whole sets in up to `parts` periods of about equal size, or the sets if all share a time."""
    moments = mean_times(sets, times)
    earlier = np.searchsorted(np.sort(moments), moments)
    found = np.unique(earlier * parts // len(sets), return_inverse=True)[1]
    return found if found.max() else sets


def mean_times(sets: Indexes, times: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each example, the mean rank in time of its set. One with no time comes first."""
    ranks = np.unique(np.nan_to_num(times, nan=-np.inf), return_inverse=True)[1]
    return (np.bincount(sets, ranks) / np.bincount(sets))[sets]


def strata(y: NDArray[Any], sets: Indexes, by_class: bool) -> Indexes:
    """A stratum for each set of twins: the rarest class in it, or the same one for all."""
    found = np.zeros(sets.max() + 1, np.intp)
    if by_class:
        _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        rarity = np.argsort(np.argsort(-counts, kind="stable"))
        np.maximum.at(found, sets, rarity[codes])
    return found


def _joined(sets: Indexes, ties: Iterable[Indexes]) -> Indexes:
    """Sets whose members share a number in any of `ties` become one; the order is kept."""
    for tie in ties:
        count = sets.max() + 1
        size = count + tie.max() + 1
        links = coo_array((np.ones(len(sets), bool), (sets, count + tie)), shape=(size, size))
        sets = pd.factorize(connected_components(links, directed=False)[1][:count])[0][sets]
    return sets


def _is_lopsided(sets: Indexes) -> bool:
    return bool(2 * np.bincount(sets).max() > len(sets))
