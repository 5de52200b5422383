"""Whether one predicate alone nearly settles the label.

A predicate is tried as it would be by a rule of one test on the example: whether it holds, holds
of one constant, passes one threshold, or has a value that other examples with this label share.
The measure is the correlation between that test and the label (for yes and no, Matthews'), so a
rare class does not make every predicate look good. Test labels are not looked at.
"""

import math
from collections.abc import Iterator
from itertools import islice, product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphstack.data.rows import find_rows, row_keys
from graphstack.data.schema import SPLITS, Rows, Table
from graphstack.data.timing import as_examples_see_it

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset

LEAST_CORRELATION = 0.8  # with even classes, one test that is right nine times in ten
LEAST_CORRELATION_OF_NUMBERS = 0.98
_PERFECT = 1 - 1e-9
CHANCE = 0.01  # of finding something in labels that were dealt at random
MAX_PLACINGS = 24
_MAX_CLASSES = 20  # the commonest

Floats = NDArray[np.float64]
Codes = NDArray[np.int64]


def strong_predictors(data: "Dataset") -> dict[str, list[str]]:
    """The predicates that nearly settle the label, each with the classes for which it does."""
    data = as_examples_see_it(data)
    rows, values = training_labels(data)
    outcomes = outcomes_to_tell(data, values, LEAST_CORRELATION, LEAST_CORRELATION_OF_NUMBERS)
    found: dict[str, list[str]] = {}
    for key in sorted({mode.key for mode in data.modes}) if outcomes else ():
        for groups, owners, facts in _joins(data, data.tables[key], rows):
            for name, (outcome, least) in outcomes.items():
                if gives_away(data, data.tables[key], groups, owners, facts, outcome, least):
                    found.setdefault(key, []).append(name)
    return found


def training_labels(data: "Dataset") -> tuple[Rows, Floats]:
    seen = data.labels.splits != SPLITS.index("test")
    return data.labels.rows[seen], data.labels.values[seen]


def outcomes_to_tell(
    data: "Dataset", values: Floats, for_classes: float, for_numbers: float
) -> dict[str, tuple[Floats, float]]:
    """Each class against the rest, with a correlation that none of the tests reaches by luck."""
    codes, counts = np.unique(values, return_counts=True)
    if len(codes) < 2:
        return {}
    if data.target.kind == "number":
        least = for_numbers if len(values) >= 30 else LEAST_CORRELATION_OF_NUMBERS
        return {"": (values, least)} if len(values) >= 10 else {}
    constants = sum(len(domain) for domain in data.domains.values() if domain.kind != "entity")
    tests = constants + len({mode.key for mode in data.modes}) + 1
    outcomes = {}
    for place in np.argsort(-counts, kind="stable")[: 1 if len(codes) == 2 else _MAX_CLASSES]:
        # A test at LEAST_CORRELATION tells about half of what there is to know of the labels.
        surprise = log_choices(len(values), int(counts[place])) / math.log(tests / CHANCE)
        if surprise > 1:
            least = for_classes if surprise > 4 else LEAST_CORRELATION if surprise > 2 else _PERFECT
            name = data.target.classes[int(codes[place])] if len(codes) > 2 else ""
            outcomes[name] = (values == codes[place]).astype(np.float64), least
    return outcomes


def _joins(data: "Dataset", table: Table, rows: Rows) -> Iterator[tuple[Codes, Codes, Rows]]:
    """Each way to put the example's entities, or some of them, into the predicate.

    Examples that agree in those entities form a group. Gives each example's group, and the facts
    that fit a group, with that group.
    """
    choices = [
        [None, *(i for i, each in enumerate(table.predicate.types, start=1) if each == type_name)]
        for type_name in data.target.types
    ]
    for placing in islice(product(*choices), 1, 1 + MAX_PLACINGS):
        theirs = [place for place in placing if place]
        if len(set(theirs)) < len(theirs):
            continue
        ours = rows[:, [0, *(i for i, place in enumerate(placing, start=1) if place)]]
        _, first, groups = np.unique(row_keys(ours), return_index=True, return_inverse=True)
        owners = find_rows(table.rows[:, [0, *theirs]], ours[first])
        if (owners >= 0).any():
            yield groups, owners[owners >= 0], table.rows[owners >= 0]


def gives_away(
    data: "Dataset",
    table: Table,
    groups: Codes,
    owners: Codes,
    facts: Rows,
    outcome: Floats,
    least: float,
    value_place: int | None = None,  # where even an entity counts as a category
) -> bool:
    is_number = data.target.kind == "number"
    centred = (outcome - outcome.mean()) / outcome.std()
    sizes, sums = np.bincount(groups), np.bincount(groups, centred)

    def splits_well(size: NDArray[np.number], total: NDArray[np.number]) -> bool:
        spread = np.sqrt(size * (len(outcome) - size.astype(np.float64)))
        return bool(((np.abs(total) >= least * spread) & (spread > 0)).any())

    holders = np.unique(owners)
    if splits_well(sizes[holders].sum(keepdims=True), sums[holders].sum(keepdims=True)):
        return True
    for place, type_name in enumerate(table.predicate.types, start=1):
        domain = data.domains[type_name]
        if domain.kind == "entity" and place != value_place:
            continue
        pairs = np.sort(pd.unique(owners * len(domain) + facts[:, place]))
        group, code = np.divmod(pairs, len(domain))
        if domain.kind != "number":
            if splits_well(np.bincount(code, sizes[group]), np.bincount(code, sums[group])):
                return True
        else:
            # The codes of numbers ascend: "some value is under t" turns on a group's first code.
            change = group[1:] != group[:-1]
            for ends, step in ((np.append(True, change), 1), (np.append(change, True), -1)):
                size, total = (np.bincount(code[ends], x[group[ends]]) for x in (sizes, sums))
                if splits_well(size[::step].cumsum(), total[::step].cumsum()):
                    return True
        if len(pairs) == len(holders):
            value = np.full(len(sizes), len(domain))
            value[group] = code
            value = value[groups]
            if is_number and domain.kind == "number":
                if _rank_alike(value, outcome, value < len(domain), least):
                    return True
            elif domain.kind != "number" and _peers_tell(value, centred, least):
                return True
    return False


def _rank_alike(value: Codes, outcome: Floats, known: NDArray[np.bool_], least: float) -> bool:
    if known.mean() < LEAST_CORRELATION:
        return False
    ranks = [pd.Series(each[known]).rank().to_numpy() for each in (value, outcome)]
    return abs(correlation(*ranks)) >= least


def _peers_tell(value: Codes, centred: Floats, least: float) -> bool:
    """Whether the other examples with the same value predict each one's label."""
    others = np.bincount(value)[value] - 1
    mean = (np.bincount(value, centred)[value] - centred) / np.maximum(others, 1)
    return correlation(mean, centred) >= least


def correlation(first: Floats, second: Floats) -> float:
    spread = first.std() * second.std()
    return float(np.mean((first - first.mean()) * second) / spread) if spread > 1e-9 else 0.0


def log_choices(total: int, count: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(count + 1) - math.lgamma(total - count + 1)
