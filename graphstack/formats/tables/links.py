"""Finding the columns that point at other rows, from their names and their values.

Text that is found among a table's keys is proof enough. Small integers are found in every table,
so they need a name that fits, or at least values that spread over that table's keys.
"""

import math
import re
from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from graphstack.errors import InputError, listing
from graphstack.formats.tables import names
from graphstack.formats.tables.dates import looks_like_date
from graphstack.formats.tables.numbers import could_be_number, is_blank
from graphstack.formats.tables.plan import Link, Plan, Plans, key_columns
from graphstack.formats.tables.sheet import Column

_INTEGER = re.compile(r"-?\d+")
_FRACTION = re.compile(r"-?\d+[.,]\d+")
_MOST = 0.8
_DECISIVE_ODDS = 100
_FEW_CODES = 20
_SAMPLE = 1000
_NARROW_TABLE = 5


class _Match(NamedTuple):
    link: Link
    key: Column
    naming: int  # as `names.names_table`; 4 for the very name of the key
    share: float


def is_integers(column: Column) -> bool:
    texts = [text for text in column.texts[:_SAMPLE] if not is_blank(text)]
    return bool(texts) and all(map(_INTEGER.fullmatch, texts))


def share_in(column: Column, key: Column) -> float:
    """The share of a column's values that are keys, by distinct value or by row."""
    found = key.lookup.get_indexer(column.texts[:_SAMPLE]) >= 0
    if not found.any():
        return 0.0
    counted = found | ~np.array([is_blank(text) for text in column.texts[:_SAMPLE]])
    return max(found[counted].mean(), np.average(found, weights=column.counts[:_SAMPLE] * counted))


def find_links(
    plan: Plan, plans: Plans, *, only: Plan | None = None, sure_only: bool = False
) -> None:
    """Link what can be linked, to any table with a key or to `only`."""
    parents = [only] if only else [parent for parent in plans.values() if len(parent.key) == 1]
    parents += [p for p in plans.values() if len(p.key) > 1 and p.spec.key and not only]
    scope = [plan.sheet.columns[name] for name in plan.key[:-1]]
    columns = [c for c in plan.undecided() + scope if c.name not in {*plan.links, *plan.roles}]
    unsure: dict[str, list[_Match]] = {}
    for column in columns:
        if not column.filled or column.hint in ("date", "list"):
            continue
        matches = [m for parent in parents if (m := _match(plan, column, parent, plans))]
        if sure := _sure(plan, column, matches):
            plan.links[column.name] = sure.link
        elif not any(names.names_table(column.name, table) == 3 for table in plans):
            unsure[column.name] = [m for m in matches if m.share >= 0.9 and not m.link.column]
    if not sure_only and not only:
        _link_integers(plan, {name: matches for name, matches in unsure.items() if matches}, plans)


def link_other_keys(plan: Plan, plans: Plans) -> None:
    """A column may name rows by something other than their key: `sender` by `staff.email`."""
    columns = [c for c in plan.undecided() if _FEW_CODES < len(c.texts) < c.filled and not c.hint]
    columns = [c for c in columns if _is_words(c)]
    if not columns:
        return
    keys = [
        (Link(parent.name, key.name), key)
        for parent in plans.values()
        if parent.key
        for key in parent.undecided()
        if key.is_unique and _is_words(key)
    ]
    for column in columns:
        found = [link for link, key in keys if share_in(column, key) >= _MOST]
        if len(found) == 1:
            plan.links[column.name] = found[0]


def _is_words(column: Column) -> bool:
    """Unlike numbers and dates, text is not found in another column by chance."""
    sample = [text for text in column.texts[:50] if not is_blank(text)]
    return bool(sample) and not any(could_be_number(t) or looks_like_date(t) for t in sample)


def link_namesake(plan: Plan, plans: Plans) -> None:
    """`contact_id` in `contacts` may point where the table's other link does."""
    if len(plan.links) != 1:
        return
    ((start, link),) = plan.links.items()
    if not link.has_table or link.column or len(plans[link.table].key) != 1:
        return
    parent = plans[link.table]
    key = parent.sheet.columns[parent.key[0]]
    for column in plan.undecided():
        if names.names_table(column.name, plan.name) < 3 or share_in(column, key) < 0.9:
            continue
        # Atom 1 is in every molecule, and a rating of 5 recurs far more than any one friend.
        is_numbering = column.counts.max() >= _MOST * len(plan.sheet.columns[start].texts)
        is_wide = len(column.texts) > _FEW_CODES and is_integers(column) and not column.is_unique
        is_wide = is_wide and not is_numbering and _spread(column, key) >= _MOST
        if names.is_peer(column.name) or (is_wide and names.is_id(column.name)):
            plan.links[column.name] = link
            return


def _match(plan: Plan, column: Column, parent: Plan, plans: Plans) -> _Match | None:
    link, key = Link(parent.name), parent.sheet.columns[parent.key[-1]]
    naming = names.names_table(column.name, parent.name)
    if not names.is_generic(key.name):
        if names.squashed(column.name) == names.squashed(key.name):
            naming = 4 if naming or parent is not plan else 0
        elif parent is not plan and names.are_prefixed_alike(column.name, key.name):
            naming = max(naming, 2)
        elif names.is_serial(column.name) or not is_integers(column):
            naming = max(naming, 2 * (names.stem(column.name) == names.stem(key.name)))
    if len(parent.key) > 1 and not (naming and key_columns(plan, column.name, link, plans)):
        return None
    if parent is plan and column.is_unique and not names.is_superior(column.name):
        return None
    match = _Match(link, key, naming, share_in(column, key))
    other = parent.sheet.columns.get(column.name) if parent is not plan else None
    if other and other is not key and other.is_unique and not names.is_generic(column.name):
        identifying = names.is_own_id(other.name, parent.name) or (
            not column.is_unique and not is_integers(other) and not _is_amount(other)
        )
        if identifying and (share := share_in(column, other)) >= max(_MOST, match.share):
            return _Match(Link(parent.name, other.name), other, 3, share)
    return match


def _sure(plan: Plan, column: Column, matches: list[_Match]) -> _Match | None:
    if not matches or (_is_amount(column) and not names.is_serial(column.name)):
        return None
    serial = names.is_serial(column.name)
    named = [m for m in matches if m.naming and m.share > (0 if serial and m.naming > 2 else 0.5)]
    if not named and not is_integers(column):
        named = [match for match in matches if match.share >= _MOST]
    if not named:
        for match in matches:
            if match.naming > 2 and names.is_id(column.name) and match.link.table != plan.name:
                _refuse_strangers(plan, column, match)
        return None
    best = max((match.naming, match.share) for match in named)
    tied = [match for match in named if (match.naming, match.share) == best]
    return tied[0] if len(tied) == 1 else _likeliest(plan, column, tied)


def _is_amount(column: Column) -> bool:
    sample = column.texts[:50]
    return any(map(_FRACTION.fullmatch, sample)) and all(
        _FRACTION.fullmatch(text) or _INTEGER.fullmatch(text) or is_blank(text) for text in sample
    )


def _refuse_strangers(plan: Plan, column: Column, match: _Match) -> None:
    if len(match.key.texts) and not all(map(is_blank, column.texts)):
        raise InputError(
            f"{plan.sheet.cite(column, 0)}, and none of that column's values is a key of "
            f"{match.link.table} (such as {match.key.texts[0]!r}). Spell the ids alike, leading "
            f"zeros too, or say {plan.override(column.name, 'ignore')} (columns= in Python)."
        )


def _link_integers(plan: Plan, unsure: dict[str, list[_Match]], plans: Plans) -> None:
    """Columns of integers that all occur among some table's keys, and name no table."""
    columns = plan.sheet.columns
    # A narrow table with no key is there to link something, whatever its columns are called.
    wanted = 2 - len(plan.links) if not plan.key and not plan.label else 0
    leading = list(columns)[:2] if len(columns) <= _NARROW_TABLE else []
    for name, matches in unsure.items():
        column = columns[name]
        if not is_integers(column) or names.is_generic(name):
            continue
        own = [match for match in matches if match.link.table == plan.name]
        paired = any(names.are_endpoints(name, other) for other in columns if other != name)
        only_hope = wanted > 0 and name in leading and not plan.links
        only_hope |= wanted > 0 and len(columns) == 2 and _spread(column, matches[0].key) > _MOST
        spread = [match for match in matches if _spread(column, match.key) >= _MOST]
        if own and names.is_superior(name):
            fitting = own
        elif paired or (names.is_party(name) and (names.is_id(name) or not plan.key)):
            fitting = matches
        elif rare := [match for match in matches if _is_no_accident(column, match.key)]:
            fitting = rare
        elif names.is_party(name) or only_hope or (wanted > 1 and name in leading and spread):
            fitting = spread if plan.links or plan.key else spread or matches
        elif spread and names.is_id(name):
            fitting = _if_needed(plan, column, spread, plans)
        else:
            continue
        if fitting:
            plan.links[name] = _likeliest(plan, column, fitting).link


def _spread(column: Column, key: Column) -> float:
    """How far up a table's sorted keys the column reaches, allowing for how few values it has."""
    keys = pd.to_numeric(key.texts, errors="coerce").astype(float)
    values = pd.to_numeric(column.texts, errors="coerce").astype(float)
    reach = np.mean(keys <= np.nanmax(values[key.lookup.get_indexer(column.texts) >= 0]))
    return float(reach * (1 + 1 / column.filled))


def _is_no_accident(column: Column, key: Column) -> bool:
    """Keys such as 1001 to 1500, or scattered ones, are not hit by ages and counts."""
    if len(column.texts) < 5 or not is_integers(key) or _spread(column, key) < _MOST:
        return False
    keys = pd.to_numeric(key.texts, errors="coerce").astype(float)
    least, most = np.nanmin(keys), np.nanmax(keys)
    return bool(least >= 10_000 or len(keys) < 0.1 * (most - least))


def _if_needed(plan: Plan, column: Column, matches: list[_Match], plans: Plans) -> list[_Match]:
    """An id of unknown meaning is a link if either table would be cut off without it."""
    likeliest = _likeliest(plan, column, matches)
    table = likeliest.link.table
    if table == plan.name and column.is_unique:
        return []
    mentioned = any(
        link.table == table for other in plans.values() for link in other.links.values()
    ) or any(
        names.names_table(name, table) for p in plans.values() if p.name != table
        for name in p.sheet.columns
    )  # fmt: skip
    if table != plan.name and not (plan.links and mentioned):
        return [likeliest]
    raise _question(plan, column, [likeliest])


def _likeliest(plan: Plan, column: Column, matches: list[_Match]) -> _Match:
    """The smallest table that holds the values, if values drawn from the next would not all fit."""
    matches = sorted(matches, key=lambda match: (-match.share, len(match.key.texts)))
    if len(matches) == 1:
        return matches[0]
    first, second = matches[:2]
    if first.share < second.share + 0.05:
        evidence = len(column.texts) * math.log(len(second.key.texts) / len(first.key.texts))
        if evidence < math.log(_DECISIVE_ODDS):
            raise _question(plan, column, matches)
    return first


def _question(plan: Plan, column: Column, matches: list[_Match]) -> InputError:
    tables = [match.link.table for match in matches]
    return InputError(
        f"Cannot tell what {plan.name}.{column.name} points at: its values are keys of "
        f"{listing(tables)}. Say {plan.override(column.name, matches[0].link.role)}, or give it "
        "another table or role, such as category (columns= in Python)."
    )


def find_tableless(plans: Plans) -> None:
    """Ids that repeat but have no table still link the rows that share them."""
    mentions = Counter(
        stem
        for plan in plans.values()
        for stem in {names.stem(c.name) for c in plan.undecided() if names.is_id(c.name)}
    )
    for plan in plans.values():
        scope = [plan.sheet.columns[name] for name in plan.key[:-1]]
        columns = [c for c in plan.undecided() + scope if c.name not in {*plan.links, *plan.roles}]
        found = _endpoints(columns[:_FEW_CODES])
        for column in columns:
            stem, distinct = names.stem(column.name), len(column.texts)
            repeats = _FEW_CODES < distinct < column.filled or column in scope
            is_id = names.is_id(column.name) and not names.is_generic(column.name)
            if is_id and distinct and (repeats or mentions[stem] > 1):
                found.setdefault(column.name, stem)
        for name, stem in found.items():
            plan.links[name] = Link(f"{stem}_id" if stem in plans else stem, has_table=False)


def _endpoints(columns: list[Column]) -> dict[str, str]:
    for first, second in combinations(columns, 2):
        stems = names.stem(first.name), names.stem(second.name)
        if not names.are_endpoints(first.name, second.name) or first.hint == "date":
            continue
        identifying = stems[0] != stems[1] or names.is_id(first.name) or not is_integers(first)
        overlap = len(first.texts) > _FEW_CODES and share_in(first, second) > 0.1
        if (
            identifying
            and overlap
            and not _is_amount(first)
            and not looks_like_date(first.texts[0])
        ):
            return dict.fromkeys(
                [first.name, second.name], stems[0] if len({*stems}) == 1 else "node"
            )
    return {}
