"""What the facts say of each example, as columns that can be compared between examples."""

import zlib
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphstack.data.dataset import Dataset
from graphstack.data.rows import find_rows, row_keys
from graphstack.data.schema import Domain, Rows, Table

Indexes = NDArray[np.intp]
Hashes = NDArray[np.uint64]

MAX_STEPS = 4  # from a scan to its visit, its patient, the hospital and the hospital's region


class Trait(NamedTuple):
    """A value or an entity of which each example has one at most: its code, or -1."""

    name: str
    domain: Domain
    codes: Indexes
    steps: int


class Column(NamedTuple):
    """A hash of each example's facts of one predicate, or 0 if it has none.

    `rarity` is about minus the log of the chance that another example has the same facts.
    """

    hashes: Hashes
    rarity: NDArray[np.float64]
    is_link: bool
    is_single: bool


def traits(data: Dataset, rows: Rows) -> Iterator[Trait]:
    """The examples' own values, their parents, and those of the parents in turn."""
    types = data.target.types
    for table in _facts(data):
        if len(types) > 1 and table.predicate.types[:-1] == types:
            keys = table.rows[:, :-1]
            if len(np.unique(row_keys(keys))) == len(keys):
                codes = np.append(table.rows[:, -1], -1)[find_rows(rows, keys)].astype(np.intp)
                yield Trait(table.predicate.name, data.domains[table.predicate.types[-1]], codes, 1)
    for place, (name, type_name) in enumerate(zip(data.target.columns, types, strict=True), 1):
        own = Trait(name, data.domains[type_name], rows[:, place].astype(np.intp), 0)
        if len(types) > 1:
            yield own
        yield from _beyond(data, rows[:, 0], own, {type_name})


def columns(data: Dataset, type_name: str, members: Rows, *, links: bool) -> list[Column]:
    """The facts of some entities, whatever their ids. A link counts as what it leads to.

    All the predicates of one argument make one column, as the words of a text do.
    """
    wanted, size = _slots(data, type_name, members[:, 0], members[:, 1]), _size(data, type_name)
    around = _surroundings(data) if links else {}
    found, flags = [], []
    for table, place in _mentions(data, type_name):
        if _is_link(data, table) and not links:
            continue
        facts = _items(data, table, place, around)
        if len(table.predicate.types) == 1:
            flags.append(facts)
            continue
        column = _column(*facts, wanted, size, _is_link(data, table))
        if column.is_link and not _leads_to_values(data, table, type_name):
            column.rarity[:] = 0  # bare links are alike wherever a graph is symmetric
        found.append(column)
    if flags:
        owners, items = map(np.concatenate, zip(*flags, strict=True))
        found.append(_column(owners, items, wanted, size, False))
    return [each for each in found if (each.hashes != each.hashes[0]).any()]


def contents(data: Dataset, members: Rows, keys: Collection[str]) -> Hashes:
    """A hash of what these predicates say of each example, to compare with another dataset's."""
    name = data.target.types[0]
    sums = np.zeros(_size(data, name), np.uint64)
    for table, place in _mentions(data, name):
        if table.predicate.key in keys and not _is_link(data, table):
            np.add.at(sums, *_items(data, table, place, {}, by_text=True))
    return sums[_slots(data, name, members[:, 0], members[:, 1])]


def mixed(values: NDArray[np.integer]) -> Hashes:
    """SplitMix64's finaliser, after which sums of hashes do not collide in practice."""
    found = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        found = (found ^ (found >> np.uint64(shift))) * np.uint64(factor)
    return found ^ (found >> np.uint64(31))


def _beyond(data: Dataset, worlds: NDArray[np.int32], at: Trait, seen: set[str]) -> Iterator[Trait]:
    here = at.domain.name
    slots = np.where(at.codes < 0, -1, _slots(data, here, worlds, at.codes))
    for table, place in _mentions(data, here):
        if len(table.predicate.types) != 2:
            continue
        owners = _slots(data, here, table.rows[:, 0], table.rows[:, 1 + place])
        if np.bincount(owners).max() > 1:
            continue
        codes = np.full(_size(data, here) + 1, -1, np.intp)
        codes[owners] = table.rows[:, 2 - place]
        domain = data.domains[table.predicate.types[1 - place]]
        trait = Trait(table.predicate.name, domain, codes[slots], at.steps + 1)
        yield trait
        if domain.kind == "entity" and domain.name not in seen and trait.steps < MAX_STEPS:
            yield from _beyond(data, worlds, trait, {*seen, domain.name})


def _column(owners: Indexes, items: Hashes, wanted: Indexes, size: int, is_link: bool) -> Column:
    hashes = _sums(owners, items, size)[wanted]
    rarity = np.log(len(wanted) / _counts(hashes)) * (hashes != 0)
    asked = np.isin(owners, wanted)
    owners, items = owners[asked], items[asked]
    is_single = bool(np.bincount(owners, minlength=1).max() <= 1)
    if not is_single:
        # Equal sets are as rare as their items; halved, since items tend to come together.
        each = np.maximum(np.log(len(wanted) / _counts(items)), 0)
        rarity = np.maximum(rarity, np.bincount(owners, each, size)[wanted] / 2)
    return Column(hashes, rarity, is_link, is_single)


def _surroundings(data: Dataset) -> dict[str, Hashes]:
    """A hash of each entity's values, and of its neighbours' values."""
    if "surroundings" not in data._cache:
        found: dict[str, Hashes] = {}
        for _ in range(2):
            around, found = found, {}
            for name in data.entities:
                found[name] = np.zeros(_size(data, name), np.uint64)
                for table, place in _mentions(data, name):
                    np.add.at(found[name], *_items(data, table, place, around))
        data._cache["surroundings"] = found
    return data._cache["surroundings"]


def _items(
    data: Dataset, table: Table, place: int, around: dict[str, Hashes], *, by_text: bool = False
) -> tuple[Indexes, Hashes]:
    """For each fact, the entity at `place` and a hash of the rest."""
    rows, types = table.rows, table.predicate.types
    items = mixed(np.full(len(rows), zlib.crc32(f"{table.predicate.key} {place}".encode())))
    for other, name in enumerate(types):
        if data.domains[name].kind != "entity":
            codes = rows[:, 1 + other]
            values = pd.util.hash_array(data.domains[name].values)[codes] if by_text else codes
            items = mixed(items + values.astype(np.uint64))
        elif other != place and name in around:
            items = mixed(items + around[name][_slots(data, name, rows[:, 0], rows[:, 1 + other])])
    return _slots(data, types[place], rows[:, 0], rows[:, 1 + place]), items


def _sums(owners: Indexes, items: Hashes, size: int) -> Hashes:
    sums = np.zeros(size, np.uint64)
    np.add.at(sums, owners, items)
    return sums


def _counts(hashes: Hashes) -> Indexes:
    codes = pd.factorize(hashes)[0]
    return np.bincount(codes)[codes]


def _facts(data: Dataset) -> list[Table]:
    """In order of name, so that the order of a source's columns decides nothing."""
    tables = (data.tables[key] for key in sorted(data.tables))
    return [table for table in tables if len(table.rows) and not table.example_only]


def _mentions(data: Dataset, type_name: str) -> list[tuple[Table, int]]:
    return [
        (table, place)
        for table in _facts(data)
        for place, each in enumerate(table.predicate.types)
        if each == type_name
    ]


def _is_link(data: Dataset, table: Table) -> bool:
    return sum(data.domains[name].kind == "entity" for name in table.predicate.types) > 1


def _leads_to_values(data: Dataset, link: Table, type_name: str) -> bool:
    others = [name for name in link.predicate.types if name != type_name and name in data.entities]
    return any(not _is_link(data, table) for name in others for table, _ in _mentions(data, name))


def _slots(
    data: Dataset, type_name: str, worlds: NDArray[np.integer], codes: NDArray[np.integer]
) -> Indexes:
    return worlds.astype(np.intp) * len(data.domains[type_name]) + codes


def _size(data: Dataset, type_name: str) -> int:
    return len(data.worlds) * len(data.domains[type_name])
