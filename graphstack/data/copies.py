"""Examples that are equal in more than chance can explain, under other ids or in other worlds."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtrc, pdtrc

from graphstack.data.dataset import Dataset
from graphstack.data.profiles import Column, Hashes, Indexes, columns, contents, mixed
from graphstack.data.rows import find_rows, row_keys, unique_rows
from graphstack.data.schema import Rows, Target

FALSE_DISCOVERIES = 0.02
# Where chance gives a row more equals than this, related columns may explain any number of them.
MOST_EXPECTED = 0.05
# Equal rows that make up more of the examples than this are a kind of example, not copies.
LARGEST_SHARE, ALWAYS_FEW = 0.1, 5
# A few equal texts or structures are no sign of copying, nor are a few rows that differ in their
# links or in one value. Those count only if there are many; the last only in small sets.
NEAR_SHARE, NEAR_SIZE = 0.05, 10
MOST_COLUMNS = 50  # the richest are evidence enough
PAIRS_COMPARED = 2000


def twins(rows: Rows, target: Target) -> tuple[Indexes, Indexes]:
    """Examples that give each other's label away: repeats, and a pair and its mirror.

    Returns the position of the first of each set of twins, and the set that each row is in.
    """
    if len(target.types) == 2 and target.types[0] == target.types[1]:
        rows = np.column_stack([rows[:, 0], np.sort(rows[:, 1:], axis=1)])
    _, first, sets = np.unique(row_keys(rows), return_index=True, return_inverse=True)
    return first, sets


def copies(data: Dataset, rows: Rows) -> Iterator[Indexes]:
    """Ways to number the rows, in each of which copies share a number.

    Of a target on several entities, the copies are those whose entities copy each other's values.
    """
    types = data.target.types
    if len(types) == 1:
        found = columns(data, types[0], np.concatenate([rows, data._unlabelled_rows()]), links=True)
        plain = [each.is_single and not each.is_link for each in found]
        yield _equal(found, len(rows), list(compress(found, plain)))
        if not all(plain) and _are_many(first := _equal(found, len(rows), found)):
            yield first
        yield from _nearly_equal(found, len(rows))
        return
    originals = rows.copy()
    for name in set(types):
        places = [place for place, each in enumerate(types, start=1) if each == name]
        members = unique_rows(np.concatenate([rows[:, [0, place]] for place in places]))
        found = [each for each in columns(data, name, members, links=False) if each.is_single]
        first = _equal(found, len(members), found)
        for place in places:
            originals[:, place] = members[first[find_rows(rows[:, [0, place]], members)], 1]
    yield twins(originals, data.target)[1]


def repeats_across_worlds(data: Dataset, rows: Rows, y: NDArray[Any]) -> Indexes:
    """A number for each row, shared by those with the same ids, values and label in two worlds.

    Worlds often number their entities alike, so it takes more such rows than chance would give.
    """
    alone, merged = np.arange(len(rows)), rows.copy()
    merged[:, 0] = 0
    first = _first(twins(merged, data.target)[1])
    again = rows[:, 0] != rows[first, 0]
    if not again.any():
        return alone
    content = mixed(pd.factorize(y)[0])
    for name in set(data.target.types):
        places = [place for place, each in enumerate(data.target.types, start=1) if each == name]
        members = np.concatenate([rows[:, [0, place]] for place in places])
        values = _total(columns(data, name, members, links=False), len(members))
        content += values.reshape(len(places), -1).sum(axis=0)
    same = again & (content == content[first])
    chance = _collision(content)
    if 2 * same.sum() < again.sum() * (1 + chance) and chance > FALSE_DISCOVERIES:
        return alone
    if bdtrc(same.sum() - 1, again.sum(), chance) > FALSE_DISCOVERIES / 10:
        return alone
    return np.where(same, first, alone)


def met_before(data: Dataset, rows: Rows, earlier: Dataset, known: Rows) -> NDArray[np.bool_]:
    """The examples whose values are those of `known` ones, if more are than chance would give.

    It finds them where ids cannot: in a table without a key that was sorted anew.
    """
    if len(data.target.types) > 1:
        return np.zeros(len(rows), bool)
    keys = data.tables.keys() & earlier.tables.keys()
    now, before = contents(data, rows, keys), contents(earlier, known, keys)
    same = np.isin(now, before)
    # Good and Turing: a fresh example repeats a known one as often as those repeat each other.
    chance = (pd.Series(before).duplicated(keep=False).sum() + 1) / (len(before) + 1)
    return same & (bdtrc(same.sum() - 1, len(same), chance) < FALSE_DISCOVERIES / 10)


def _nearly_equal(every: Sequence[Column], count: int) -> Iterator[Indexes]:
    """The first `count` rows have labels. If the rest are as near to them, so may a test be."""
    values = [each for each in every if not each.is_link]
    if not values:
        return
    total = _total(values, len(values[0].hashes))
    exact = len(pd.unique(_total(every, len(total))[:count]))
    for left_out in [None, *values[: MOST_COLUMNS * (len(values) > 2)]]:
        hashes = total if left_out is None else total - left_out.hashes
        if exact - len(pd.unique(hashes[:count])) < NEAR_SHARE * count / 2:
            continue
        if 2 * np.isin(hashes[count:], hashes[:count]).sum() > len(hashes) - count:
            continue
        rest = [each for each in values if each is not left_out]
        first = _equal(rest, count, rest)
        sizes = np.bincount(first)
        if _are_many(first) and sizes[sizes > 1].mean() <= NEAR_SIZE:
            yield first


def _are_many(first: Indexes) -> bool:
    return bool(np.mean(np.bincount(first)[first] > 1) >= NEAR_SHARE)


def _equal(every: Sequence[Column], count: int, evidence: Sequence[Column]) -> Indexes:
    """For each of the first `count` rows, the first row that it copies, or else itself."""
    alone = np.arange(count)
    first = _first(_total(every, count))
    distinct = np.flatnonzero(first == alone)
    if not evidence or len(distinct) == count:
        return alone
    sizes = np.bincount(first)[distinct]
    richest = sorted(evidence, key=lambda each: -each.rarity[:count].mean())[:MOST_COLUMNS]
    rarities = np.array([each.rarity[distinct] for each in richest])
    copied = _unlikely(sizes, rarities.sum(axis=0))
    if copied.any():
        copied = _unlikely(sizes, _independence(richest, distinct) @ rarities)
    copied &= sizes <= max(LARGEST_SHARE * count, ALWAYS_FEW)
    return np.where(np.isin(first, distinct[copied]), first, alone)


def _unlikely(sizes: Indexes, rarity: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The sets of equal rows that are too large for their rarity, by Benjamini and Hochberg."""
    chances, expected = np.ones(len(sizes)), sizes.sum() * np.exp(-rarity)
    several = (sizes > 1) & (expected < MOST_EXPECTED)
    chances[several] = pdtrc(sizes[several] - 2, expected[several])
    ordered = np.sort(chances)
    passed = ordered <= FALSE_DISCOVERIES * np.arange(1, len(sizes) + 1) / len(sizes)
    return chances <= ordered[passed].max(initial=-1)


def _independence(richest: Sequence[Column], distinct: Indexes) -> NDArray[np.float64]:
    """How much each column adds to the richer ones, from 0 to 1: a town adds nothing to a postcode.

    It is measured on the distinct rows, where copying shows no more.
    """
    shuffled = np.random.default_rng(0).permutation(distinct)
    table = np.array([each.hashes[shuffled] for each in richest])
    plain = np.array([_collision(hashes) for hashes in table])
    given = plain.copy()
    for place, hashes in enumerate(table[:-1]):
        order = np.argsort(hashes, kind="stable")
        pairs = np.flatnonzero(hashes[order[1:]] == hashes[order[:-1]])
        pairs = pairs[:: len(pairs) // PAIRS_COMPARED + 1]
        later = table[place + 1 :]
        agree = (later[:, order[pairs]] == later[:, order[pairs + 1]]).sum(axis=1)
        given[place + 1 :] = np.maximum(given[place + 1 :], (agree - 1) / max(len(pairs), 1))
    weights = np.log(given) / np.minimum(np.log(plain), -1e-9)
    if 2 * len(pd.unique(table[0])) < len(distinct):
        weights[0] = 0  # it may follow from several others together, as a total does
    return weights


def _collision(hashes: Hashes) -> float:
    """The chance that two rows agree."""
    return float(((np.bincount(pd.factorize(hashes)[0]) / len(hashes)) ** 2).sum())


def _total(every: Sequence[Column], count: int) -> Hashes:
    return sum((each.hashes[:count] for each in every), np.zeros(count, np.uint64))


def _first(keys: NDArray[np.integer]) -> Indexes:
    """The first position of each key."""
    _, first, sets = np.unique(keys, return_index=True, return_inverse=True)
    return first[sets]
