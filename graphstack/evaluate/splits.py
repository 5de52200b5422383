"""Dividing a dataset's examples into those to learn from and those to score on."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset
from graphstack.data.rows import find_rows, row_keys, unique_rows
from graphstack.data.schema import SPLITS
from graphstack.errors import GraphstackWarning, InputError, listing
from graphstack.stack.folds import Indexes, strata, twins

TEST_SIZE = 0.4
# With more groups than this, one alone would be too small a test.
MOST_GROUPS_LEFT_OUT_SINGLY = 10


@dataclass(frozen=True, eq=False)
class Split:
    """Positions in `data.examples()`; `groups` has the group of each training example."""

    train: Indexes
    test: Indexes
    name: str
    groups: Indexes | None = None


def make_splits(
    data: Dataset,
    *,
    test_size: float | None = None,
    group: str | None = None,
    repeats: int | None = 1,
    seed: int = 0,
) -> list[Split]:
    """The source's own split if it has one and no other is asked for, else `repeats` random ones.

    Random splits keep the share of each class, and a pair with its mirror. With `group`, a
    predicate, whole groups are held out: one at a time if they are few and no `test_size` is
    given. `repeats=None` then leaves out each in turn; elsewhere it means five.
    """
    if test_size is not None and not 0 < test_size < 1:
        raise InputError(
            f"The test size must lie between 0 and 1, not {test_size:g}. "
            "For 40% of the examples, give --test-size 0.4."
        )
    if len(data.labels.rows) < 2:
        raise InputError(
            f"{data.name} has {len(data.labels.rows)} labelled examples of {data.target.name}, "
            "too few to split. Label more, or choose another target."
        )
    if group is not None:
        return _group_splits(data, group, test_size, repeats, seed)
    own = _own_split(data) if test_size is None and data.has_split else None
    if own is not None:
        return [own]
    share = TEST_SIZE if test_size is None else test_size
    return [_random_split(data, share, [seed, repeat]) for repeat in range(repeats or 5)]


def _own_split(data: Dataset) -> Split | None:
    labels = data.labels
    in_test = labels.splits == SPLITS.index("test")
    train, test = np.flatnonzero(~in_test), np.flatnonzero(in_test)
    repeated = find_rows(labels.rows[train], labels.rows[test]) >= 0
    sets = twins(labels.rows, labels.target)[1]
    mirrored = int(np.isin(sets[test], sets[train[~repeated]]).sum())
    if mirrored or repeated.all():
        cause = "tests on every training example"
        if mirrored:
            cause = f"parts {mirrored:,} test pairs from their mirrors"
        _warn(
            f"The split that came with {data.name} {cause}, which gives labels away. "
            "The examples were split again."
        )
        return None
    if repeated.any():
        _warn(f"{repeated.sum():,} test examples are in the training split too; they only test.")
    return Split(train[~repeated], test, "the source's own split")


def _random_split(data: Dataset, share: float, seed: list[int]) -> Split:
    labels, random = data.labels, np.random.default_rng(seed)
    sets = twins(labels.rows, labels.target)[1]
    stratum = strata(labels.values, sets, labels.target.kind != "number")
    held_out = np.zeros(len(stratum), bool)
    for each in np.unique(stratum):
        members = random.permutation(np.flatnonzero(stratum == each))
        size = min(max(round(share * len(members)), 1), len(members) - 1)
        held_out[members[:size]] = True
    return _split(data, held_out[sets], f"a random {100 * (1 - share):g}/{100 * share:g} split")


def _group_splits(
    data: Dataset, group: str, share: float | None, repeats: int | None, seed: int
) -> list[Split]:
    groups, names = _groups(data, group)
    codes, sizes = np.unique(groups[groups >= 0], return_counts=True)
    if len(codes) < 2:
        raise InputError(
            f"{group} puts the examples in {len(codes)} groups, and a split needs two or more. "
            "Choose another predicate for --group."
        )
    if (groups < 0).any():
        _warn(f"{(groups < 0).sum():,} examples have no {group}; they are only trained on.")
    random = np.random.default_rng(seed)
    if share is None and len(codes) <= MOST_GROUPS_LEFT_OUT_SINGLY:
        choices = [[code] for code in random.permutation(codes)[:repeats]]
    else:
        choices = []
        for _ in range(repeats or 5):
            order = random.permutation(len(codes))
            misses = np.abs(np.cumsum(sizes[order])[:-1] / len(groups) - (share or TEST_SIZE))
            choices.append(sorted(codes[order[: misses.argmin() + 1]]))
    return [
        _split(data, np.isin(groups, each), f"{group} {listing(names[each], 3)} held out", groups)
        for each in choices
    ]


def _groups(data: Dataset, name: str) -> tuple[Indexes, NDArray[np.object_]]:
    """The code of each example's group, or -1, and the groups' names."""
    labels = data.labels
    table = data.tables[data._keys_named(name)[0]]
    types = table.predicate.types
    member = next((each for each in types if each in labels.target.types), None)
    if member is None or len(types) != 2:
        raise InputError(
            f"{table.predicate.key} cannot group the examples. --group needs a predicate of "
            f"two arguments: a {labels.target.types[0]} and the group that it is in."
        )
    place = types.index(member)
    facts = unique_rows(table.rows[:, [0, 1 + place, 2 - place]])
    _, first, counts = np.unique(row_keys(facts[:, :2]), return_index=True, return_counts=True)
    for crowded in first[counts > 1][:1]:
        raise InputError(
            f"{member} {data.domains[member].values[facts[crowded, 1]]!r} has several values of "
            f"{name}. --group needs a predicate that puts each {member} in one group."
        )
    found = find_rows(labels.rows[:, [0, 1 + labels.target.types.index(member)]], facts[:, :2])
    groups = np.append(facts[:, 2], -1)[found].astype(np.intp)
    first, sets = twins(labels.rows, labels.target)
    return groups[first][sets], data.domains[types[1 - place]].values


def _split(
    data: Dataset, in_test: NDArray[np.bool_], name: str, groups: Indexes | None = None
) -> Split:
    distinct = np.zeros(len(in_test), bool)
    distinct[np.unique(row_keys(data.labels.rows), return_index=True)[1]] = True
    train, test = np.flatnonzero(distinct & ~in_test), np.flatnonzero(distinct & in_test)
    if not len(test):
        raise InputError(
            f"No class of {data.target.name} has two examples, so none is left to test on. "
            "Choose a target with fewer classes."
        )
    return Split(train, test, name, None if groups is None else groups[train])


def _warn(message: str) -> None:
    warnings.warn(message, GraphstackWarning, stacklevel=4)
