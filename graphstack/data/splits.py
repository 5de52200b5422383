"""Dividing a dataset's examples into those to learn from and those to score on."""

import logging
import warnings
from dataclasses import dataclass, field, replace
from datetime import date
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data.copies import twins
from graphstack.data.dataset import Dataset
from graphstack.data.forward import complete_by, periods_of, start_of_latest
from graphstack.data.profiles import Indexes, traits
from graphstack.data.rows import find_rows, row_keys, unique_rows
from graphstack.data.schema import SPLITS
from graphstack.data.split_columns import split_columns, with_split
from graphstack.data.targets import base_name
from graphstack.data.times import duration_text, read_time, time_text
from graphstack.data.timing import Timing
from graphstack.data.together import (
    copy_sets,
    mean_times,
    periods,
    strata,
    whole_groups,
)
from graphstack.data.use import Use, times_of, use_of
from graphstack.errors import GraphstackWarning, InputError, listing, unknown

TEST_SIZE = 0.4
FORWARD_TEST_SIZE = 0.2  # the latest labels are worth the most to learn from
KINDS = ("auto", "random")
PERIODS = 5  # the folds of examples that are held out by time
# With more groups than this, one alone would be too small a test.
MOST_GROUPS_LEFT_OUT_SINGLY = 10

_log = logging.getLogger("graphstack")


@dataclass(frozen=True, eq=False)
class Split:
    """Positions in `data.examples()`; `groups` numbers the training examples that share a fold.

    The source's `validation` examples are neither learned from nor scored.
    """

    train: Indexes
    test: Indexes
    name: str
    groups: Indexes | None = None
    validation: Indexes = field(default_factory=lambda: np.empty(0, np.intp))


def make_splits(
    data: Dataset,
    *,
    test_size: float | None = None,
    group: str | None = None,
    latest: str | None = None,
    split: str = "auto",
    test_from: str | date | None = None,
    repeats: int | None = 1,
    seed: int = 0,
) -> list[Split]:
    """The source's own split if it has one and no other is asked for, else `repeats` of ours.

    Ours differ from the training examples as those to be predicted do: they are the latest, or
    whole groups. Otherwise, or with `split="random"`, they are a random share of each class.
    Twins and copies stay on one side. `latest` names the predicate to order by, and `group` the one
    whose groups are held out: one at a time if they are few and no `test_size` is given.
    `repeats=None` then leaves out each in turn; elsewhere it means five.

    Examples that each have a time are only split forward, and `repeats` are successive periods.
    `split` may also name one of the source's split columns.
    """
    if split not in KINDS:
        if split not in (columns := split_columns(data)):
            raise unknown("split", str(split), [*KINDS, *columns])
        data = with_split(data, split)
        if not data.has_split or any(x is not None for x in (test_size, group, latest, test_from)):
            raise InputError(
                f"--split {split} needs labelled training and test examples in it, and none of "
                "--test-size, --group, --latest and --test-from."
            )
        (named,) = make_splits(data, seed=seed)
        return [replace(named, name=named.name.replace("own split", f"split {split}"))]
    is_validation = data.labels.splits == SPLITS.index("validation")
    if is_validation.any() and not is_validation.all() and not data.has_split:
        how = {"test_size": test_size, "group": group, "latest": latest, "test_from": test_from}
        return _beside_validation(
            data, is_validation, split=split, repeats=repeats, seed=seed, **how
        )
    if (group is not None) + (latest is not None) + (split != "auto") > 1:
        raise InputError("Give only one of --group, --latest and --split random.")
    if test_size is not None and not (isinstance(test_size, Real) and 0 < test_size < 1):
        shown = f"{test_size:g}" if isinstance(test_size, Real) else repr(test_size)
        raise InputError(
            f"The test size must be a number between 0 and 1, not {shown}. "
            "For 40% of the examples, give --test-size 0.4."
        )
    if data.timing is not None and not len(data.labels.rows):
        raise InputError(
            f"With a horizon of {duration_text(data.timing.horizon)}, no example of {data.name} "
            "has a label, so no training examples are left. Shorten --horizon, or add older rows."
        )
    if len(data.labels.rows) < 2:
        raise InputError(
            f"{data.name} has {len(data.labels.rows)} labelled examples of {data.target.name}, "
            "too few to split. Label more, or choose another target."
        )
    if data.timing is not None:
        if group is not None or latest is not None or split != "auto":
            raise InputError(
                f"Each example of {data.name} has a time, so a test must come after all that is "
                "learned from. Leave out --group, --latest and --split; --test-from DATE says "
                "when the test begins."
            )
        return _forward_splits(data, data.timing, test_from, test_size, repeats or PERIODS)
    if test_from is not None:
        raise InputError(
            f"--test-from needs a time for each example, and those of {data.name} have none. Load "
            "it with --at and --horizon, or hold out the latest with --latest."
        )
    rows, y = data.labels.rows, data.labels.values
    sets = copy_sets(data, rows, y)
    if group is not None:
        return _group_splits(data, sets, group, test_size, repeats, seed)
    if test_size is None and latest is None and split == "auto" and data.has_split:
        own = _own_split(data, sets)
        if own is not None:
            return [_validated(data, own)]
    use = use_of(data, rows, y) if latest is None else _ordered_by(data, latest)
    seeds = [[seed, repeat] for repeat in range(repeats or 5)]
    share = TEST_SIZE if test_size is None else test_size
    whole, kinds = whole_groups(sets, use)
    if split == "random" or (use.times is None and not kinds):
        splits = [_random_split(data, sets, share, each) for each in seeds]
    elif use.times is None:
        splits = [_whole_split(data, whole, kinds, share, each) for each in seeds]
    else:
        splits = [_latest_split(data, whole, kinds, share, use)]
    if split == "auto" and use.reason and (kinds or use.times is not None):
        _log.info("%s, so the test is %s. --split random ignores that.", use.reason, splits[0].name)
    copied = twins(rows, data.target)[1].max() - sets.max()
    if copied:
        note = f", with {copied:,} {'copies' if copied > 1 else 'copy'} kept beside the original"
        return [replace(each, name=each.name + note) for each in splits]
    if use.times is None and not kinds:
        return [replace(each, groups=None) for each in splits]
    return splits


def _beside_validation(data: Dataset, is_validation: NDArray[np.bool_], **how: Any) -> list[Split]:
    """A source with no test labels is tested on some of its training examples."""
    base, is_train = (
        base_name(data, str(data.target_name)),
        data.labels.splits == SPLITS.index("train"),
    )
    rest = np.flatnonzero(is_train if is_train.any() else ~is_validation)
    old = data.declared[base]
    labels = replace(old, rows=old.rows[rest], values=old.values[rest], splits=old.splits[rest] * 0)
    splits = make_splits(data._sharing_facts(declared={**data.declared, base: labels}), **how)
    splits = [replace(each, train=rest[each.train], test=rest[each.test]) for each in splits]
    return splits if data.timing else [_validated(data, each) for each in splits]


def _validated(data: Dataset, split: Split) -> Split:
    """With the source's validation examples, less any that repeats one that is in use."""
    labels = data.labels
    if not len(places := np.flatnonzero(labels.splits == SPLITS.index("validation"))):
        return split
    sets = copy_sets(data, labels.rows, labels.values)
    return replace(
        split, validation=places[~np.isin(sets[places], sets[[*split.train, *split.test]])]
    )


def _forward_splits(
    data: Dataset, timing: Timing, test_from: object, share: float | None, count: int
) -> list[Split]:
    """Each period is tested on a model of the labels that were complete when it began."""
    labels, times = data.labels, timing.asked(data.labels.rows)
    span = f"{time_text(times.min())} to {time_text(times.max())}"
    in_test = may_train = np.ones(len(times), bool)
    if test_from is not None and share is not None:
        raise InputError("Give only one of --test-from and --test-size.")
    if test_from is not None:
        start: float | None = read_time(test_from, "--test-from (test_from=)")
    elif share is None and data.has_split:
        in_test = labels.splits == SPLITS.index("test")
        start, may_train = times[in_test].min(), ~in_test | (count > 1)
    else:
        usual = FORWARD_TEST_SIZE if count == 1 else TEST_SIZE
        start = start_of_latest(times, timing.horizon, share or usual)
    if start is None or not (complete_by(times, timing.horizon, start) & may_train).any():
        by = "the time of a later example" if start is None else time_text(start)
        raise InputError(
            f"With a horizon of {duration_text(timing.horizon)}, no label is complete by {by}, so "
            f"no training examples are left. The labelled examples run from {span}. Shorten "
            f"--horizon, {'add earlier labels' if start is None else 'give a later --test-from'}"
            " or, for labels of one date, load with --as-of."
        )
    tested = np.flatnonzero(in_test & (times >= start))
    if not len(tested):
        raise InputError(
            f"No labelled example is from {time_text(start)} or later: they run from {span}. "
            "Give an earlier --test-from."
        )
    splits, period = [], periods_of(times[tested], count)
    for number in range(period.max() + 1):
        test = tested[period == number]
        first = times[test].min() if number else start
        until = f"to {time_text(times[test].max())}" if count > 1 else "on"
        train = np.flatnonzero(complete_by(times, timing.horizon, first) & may_train)
        splits.append(Split(train, test, f"forward, tested from {time_text(first)} {until}"))
    return splits


def _own_split(data: Dataset, copied: Indexes) -> Split | None:
    labels = data.labels
    in_test = labels.splits == SPLITS.index("test")
    train, test = np.flatnonzero(labels.splits == SPLITS.index("train")), np.flatnonzero(in_test)
    same = find_rows(labels.rows[train], labels.rows[test]) >= 0
    sets = twins(labels.rows, labels.target)[1]
    mirrored = int(np.isin(sets[test], sets[train[~same]]).sum())
    repeated = np.isin(copied[train], copied[test])
    if mirrored or repeated.all():
        cause = "tests on every training example"
        if mirrored:
            cause = f"parts {mirrored:,} test pairs from their mirrors"
        _warn(
            f"The split that came with {data.name} {cause}, which gives labels away. "
            "The examples were split again."
        )
        return None
    name = "the source's own split"
    if repeated.any():
        name += f", less {repeated.sum():,} training examples that the test repeats"
    return Split(train[~repeated], test, name)


def _random_split(data: Dataset, sets: Indexes, share: float, seed: list[int]) -> Split:
    labels, random = data.labels, np.random.default_rng(seed)
    stratum = strata(labels.values, sets, labels.target.kind != "number")
    held_out = np.zeros(len(stratum), bool)
    for each in np.unique(stratum):
        members = random.permutation(np.flatnonzero(stratum == each))
        size = min(max(round(share * len(members)), 1), len(members) - 1)
        held_out[members[:size]] = True
    name = f"a random {100 * (1 - share):g}/{100 * share:g} split"
    return _split(data, held_out[sets], name, sets)


def _whole_split(
    data: Dataset, sets: Indexes, kinds: list[str], share: float, seed: list[int]
) -> Split:
    """Groups at random; of each class if there are many, and of about the right size."""
    labels, random, sizes = data.labels, np.random.default_rng(seed), np.bincount(sets)
    by_class = labels.target.kind != "number" and len(sizes) > MOST_GROUPS_LEFT_OUT_SINGLY
    stratum = strata(labels.values, sets, by_class)
    held_out = np.zeros(len(sizes), bool)
    for each in np.unique(stratum):
        members = random.permutation(np.flatnonzero(stratum == each))
        held_out[members[: _nearest(sizes[members], share)]] = True
    name = f"{held_out.sum():,} of {len(sizes):,} whole groups by {' and '.join(kinds)}"
    return _split(data, held_out[sets], name, sets)


def _latest_split(data: Dataset, sets: Indexes, kinds: list[str], share: float, use: Use) -> Split:
    assert use.times is not None
    times = mean_times(sets, use.times)
    moments, sizes = np.unique(times, return_counts=True)
    if len(moments) < 2:
        raise InputError(
            f"The examples cannot be held out as the {use.order}: all have the same. Name another "
            "predicate with --latest, or give --split random."
        )
    in_test = times >= moments[-_nearest(sizes[::-1], share)]
    folds = np.zeros(len(sets), np.intp)
    earlier = np.unique(sets[~in_test], return_inverse=True)[1]
    folds[~in_test] = periods(earlier, use.times[~in_test], PERIODS)
    whole = f", in whole groups by {' and '.join(kinds)}" if kinds else ""
    return _split(data, in_test, f"the {in_test.mean():.0%} {use.order}{whole}", folds)


def _ordered_by(data: Dataset, name: str) -> Use:
    wanted = data.tables[data._keys_named(name)[0]].predicate.name
    for trait in traits(data, data.labels.rows):
        if trait.name == wanted and trait.domain.kind == "number":
            return Use(times_of(trait), f"latest by {wanted}")
    raise InputError(
        f"{wanted} cannot order the examples. --latest needs a date or a number, of which each "
        "example or its parent has one."
    )


def _nearest(sizes: Indexes, share: float) -> int:
    """How many of the first come nearest to this share of all: never all, and one if it can be."""
    misses = np.abs(np.cumsum(sizes)[:-1] / sizes.sum() - share)
    return int(misses.argmin()) + 1 if len(misses) else 0


def _group_splits(
    data: Dataset, sets: Indexes, group: str, share: float | None, repeats: int | None, seed: int
) -> list[Split]:
    groups, names = _groups(data, group)
    groups = groups[np.unique(sets, return_index=True)[1]][sets]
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
    few = len(codes) <= MOST_GROUPS_LEFT_OUT_SINGLY  # many groups may be people, who go unnamed
    titles = [
        f"{group} {listing(names[each], 3)} held out"
        if few
        else f"{len(each):,} of {len(codes):,} whole groups by {group}"
        for each in choices
    ]
    return [
        _split(data, np.isin(groups, each), title, groups)
        for each, title in zip(choices, titles, strict=True)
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
    return groups, data.domains[types[1 - place]].values


def _split(data: Dataset, in_test: NDArray[np.bool_], name: str, groups: Indexes) -> Split:
    distinct = np.zeros(len(in_test), bool)
    distinct[np.unique(row_keys(data.labels.rows), return_index=True)[1]] = True
    train, test = np.flatnonzero(distinct & ~in_test), np.flatnonzero(distinct & in_test)
    if not len(test):
        raise InputError(
            f"No class of {data.target.name} has two examples, so none is left to test on. "
            "Choose a target with fewer classes."
        )
    return Split(train, test, name, groups[train])


def _warn(message: str) -> None:
    warnings.warn(message, GraphstackWarning, stacklevel=4)
