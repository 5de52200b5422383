"""Columns and masks that say which of the source's splits each example is in."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data.origins import split_name
from graphstack.data.rows import find_rows
from graphstack.data.schema import SPLITS, Rows, Table
from graphstack.data.spelling import YES, as_flag
from graphstack.data.targets import base_name
from graphstack.errors import InputError

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset

# What may stand beside "train" or "test" in the name of a mask.
_OF_MASKS = {"is", "in", "mask", "masks", "set", "split"}
_CALLED_SPLIT = re.compile("(?i)split|mask|set|part|fold")


class SplitColumn(NamedTuple):
    """The predicates that tell one split, and the examples of each of its parts."""

    keys: list[str]
    parts: list[tuple[str, Rows]]


def split_columns(data: "Dataset") -> dict[str, SplitColumn]:
    """By name, in the order of their numbers. `train_mask_3` and its fellows are `mask_3`."""
    found: dict[str, SplitColumn] = defaultdict(lambda: SplitColumn([], []))
    types = data.target.types
    for table in (*data.tables.values(), *(table for table, _ in data._aside.values())):
        name, about = table.predicate
        if about[: len(types)] == types and len(about) <= len(types) + 1:
            name, parts = _as_mask(data, table) or (name, _as_column(data, table))
            found[name].keys.append(table.predicate.key)
            found[name].parts.extend(parts)
    named = {name: {part for part, _ in each.parts} for name, each in found.items()}
    wanted = [
        name
        for name, parts in named.items()
        if {"train", "test"} <= parts or (len(parts) > 1 and _CALLED_SPLIT.search(name))
    ]
    return {name: found[name] for name in sorted(wanted, key=lambda each: (len(each), each))}


def with_split(data: "Dataset", name: str) -> "Dataset":
    """`data` with its labels divided as this column says. An example in no part has no split."""
    labels, column = data.labels, split_columns(data)[name]
    splits = np.zeros(len(labels.rows), np.int8)
    for part, rows in column.parts:
        inside, code = find_rows(labels.rows, rows) >= 0, SPLITS.index(part)
        if (twice := inside & (splits != 0) & (splits != code)).any():
            ids = ", ".join(data._frame(labels.rows[twice][:1]).iloc[0].map(str))
            raise InputError(
                f"{name} puts {twice.sum():,} examples in two splits, such as {ids} in {part} and "
                f"{SPLITS[splits[twice][0]]}. Put each in one, or leave those columns out."
            )
        splits[inside] = code
    if all(part != "train" for part, _ in column.parts):
        splits[splits == 0] = SPLITS.index("train")
    if len(np.setdiff1d(splits, 0)) < 2 or not _goes_forward(data, splits):
        return data
    base = base_name(data, str(data.target_name))
    declared = {**data.declared, base: replace(data.declared[base], splits=splits)}
    return data._sharing_facts(declared=declared)


def _goes_forward(data: "Dataset", splits: NDArray[np.int8]) -> bool:
    if data.timing is None:
        return True
    times = data.timing.asked(data.labels.rows)
    train, test = (times[splits == SPLITS.index(each)] for each in ("train", "test"))
    return bool(train.max(initial=-np.inf) <= test.min(initial=np.inf))


def _as_mask(data: "Dataset", table: Table) -> tuple[str, list[tuple[str, Rows]]] | None:
    (words, part), rows = split_name(table.predicate.name), table.rows
    if part is None or not all(word in _OF_MASKS or word.isdigit() for word in words):
        return None
    if len(table.predicate.types) > len(data.target.types):
        values = data.domains[table.predicate.types[-1]].values
        flags = {code: as_flag(values[code]) for code in np.unique(rows[:, -1])[:3].tolist()}
        if len(flags) > 2 or None in flags.values():
            return None
        rows = rows[np.isin(rows[:, -1], [code for code in flags if flags[code] == YES]), :-1]
    return "_".join(["mask", *filter(str.isdigit, words)]), [(part, rows)]


def _as_column(data: "Dataset", table: Table) -> list[tuple[str, Rows]]:
    """Only a column that is called a split may have other values too, such as test_2 or none."""
    (name, types), rows = table.predicate, table.rows
    if len(types) == len(data.target.types) or data.domains[types[-1]].kind != "category":
        return []
    codes = np.flatnonzero(np.bincount(rows[:, -1]))[: 4 * len(SPLITS)]
    named = {code: split_name(data.domains[types[-1]].values[code]) for code in codes}
    parts = {code: part for code, (_, part) in named.items() if part}
    is_plain = all(part and not words for words, part in named.values())
    if not (is_plain or (_CALLED_SPLIT.search(name) and 2 * len(parts) >= len(codes))):
        return []
    return [(part, rows[rows[:, -1] == code, :-1]) for code, part in parts.items()]
