"""Finding the columns that point at other rows.

A declared foreign key is a link. Every other column is weighed against each table in one way:
points for what its name says, and points for what its values show. Text that is found among a
table's keys is enough by itself. Small integers are found among the keys of every table, so they
need a name as well.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphstack.errors import InputError, listing
from graphstack.formats.tables import names
from graphstack.formats.tables.column import Column, as_mask, is_blank
from graphstack.formats.tables.dates import is_date_key, looks_like_date
from graphstack.formats.tables.joins import matched
from graphstack.formats.tables.numbers import could_be_number, is_amount, is_integers
from graphstack.formats.tables.plan import Plan, Plans, key_columns
from graphstack.formats.tables.sheet import Link

# What a column's name says of a table.
KEY_NAME = 6  # the very name of its key
TABLE_NAME = 5  # team_id, team_b
ROLE_AND_NAME = 4  # home_team, manager_staff_id
ROLE = 3  # source and target, manager_id, approved_by
SOME_ID = 2  # something is pointed at, and no table is named
MEASURE = -2  # points, quantity
# What its values show.
NO_ACCIDENT = 4  # text, or integers that chance would not put among the keys
SPREAD = 2  # integers that reach all the way up the keys
AMONG = 1  # integers that are keys
ENOUGH = 4

_NEARLY_ALL, _MOST = 0.9, 0.8
_DECISIVE_ODDS = 100
_NO_CHANCE = 1e-6
_FEW_CODES = 20
_PROBES = 16
_NARROW_TABLE = 5


class _Evidence(NamedTuple):
    link: Link
    key: Column
    name: int
    values: int
    share: float


class Linker:
    """Weighs a column only against the tables that its name or some of its values lead to."""

    def __init__(self, plans: Plans) -> None:
        self._plans = plans

    def find(self, plan: Plan, *, only: Plan | None = None, sure_only: bool = False) -> None:
        """Link what can be linked, to any table with a key or to `only`.

        Well-named columns go first, since a table that one of them points at needs no other.
        """
        columns = [c for c in _open_columns(plan) if c.filled and _could_point(c)]
        for is_sure in (True,) if sure_only or only else (True, False):
            claimed = {link.table for link in plan.links.values()}
            for column in (each for each in columns if each.name not in plan.links):
                parents = [only] if only else self._parents(plan, column, is_sure)
                weighed = (
                    self._weigh(plan, column, p, None if is_sure else claimed) for p in parents
                )
                if best := _best(plan, column, [each for each in weighed if each]):
                    plan.links[column.name] = best.link

    def link_other_keys(self, plan: Plan) -> None:
        """A column may name rows by something other than their key: `sender` by `staff.email`."""
        for column in plan.undecided():
            if _FEW_CODES < column.size < column.filled and not column.hint and _is_words(column):
                found = [
                    Link(parent.name, name)
                    for parent, name in self._holders(column)
                    if parent.key and parent.is_undecided(name)
                    if (key := parent.sheet.columns[name]).is_unique
                    and share_in(column, key) >= _MOST
                ]
                if len(found) == 1:
                    plan.links[column.name] = found[0]

    def _parents(self, plan: Plan, column: Column, is_sure: bool) -> list[Plan]:
        plans, named = self._plans, self._plans.named(column.name)
        if is_sure:
            found = {*named, *self._keyed_as(column.name)}
            found.update(parent.name for parent, _ in self._holders(column) if _is_words(column))
            parents: Iterable[Plan] = (plans[name] for name in sorted(found))
        elif 3 in named.values() or names.is_generic(column.name) or not is_integers(column):
            parents = ()
        else:
            is_vague = _could_name_rows(plan, column)
            parents = plans.values() if is_vague else self._with_rare_keys
        return [p for p in parents if len(p.key) == 1 or (p.key and p.is_key_stated)]

    def _keyed_as(self, name: str) -> set[str]:
        """The tables with a column that this name may end with, or share a stem with."""
        plain, forms = names.squashed(name), {names.stem(name), names.unprefixed(name) or ""}
        forms.update(plain[start:] for start in range(len(plain)))
        return {table for form in forms for table in self._by_name.get(form, ())}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        tables = defaultdict(list)
        for plan, column in self._possible_keys:
            name = column.name
            if not names.is_generic(name):
                for form in {names.squashed(name), names.stem(name), names.unprefixed(name)} - {
                    None
                }:
                    tables[str(form)].append(plan.name)
        return tables

    @cached_property
    def _possible_keys(self) -> list[tuple[Plan, Column]]:
        return [
            (plan, column)
            for plan in self._plans.values()
            for name, column in plan.sheet.columns.items()
            if name in plan.key or (column.is_unique and not is_amount(column))
        ]

    @cached_property
    def _with_rare_keys(self) -> list[Plan]:
        """The tables whose keys are integers, but do not just count up from 0 or 1."""
        keys = ((p, p.sheet.columns[p.key[0]].integers) for p in self._plans.values() if p.key)
        return [p for p, ids in keys if ids is not None and ids.max(initial=0) > len(ids) + 100]

    def _holders(self, column: Column) -> list[tuple[Plan, str]]:
        """The possible keys that hold one of a column's first texts."""
        found = {each for text in column.head(_PROBES) for each in self._by_text.get(text, ())}
        return [(self._plans[table], name) for table, name in sorted(found)]

    @cached_property
    def _by_text(self) -> dict[str, list[tuple[str, str]]]:
        keys = [
            (plan.name, key) for plan, key in self._possible_keys if key.is_text and _is_words(key)
        ]
        columns = [c for plan in self._plans.values() for c in plan.sheet.columns.values()]
        probes = [
            c.values.slice(0, _PROBES) for c in columns if keys and c.is_text and _is_words(c)
        ]
        holders = defaultdict(list)
        if keys:
            texts = pa.concat_arrays([key.values for _, key in keys])
            found = as_mask(pc.is_in(texts, pa.concat_arrays(probes)))
            owners = np.repeat(np.arange(len(keys)), [key.size for _, key in keys])[found]
            for text, owner in zip(texts.filter(found).to_pylist(), owners.tolist(), strict=True):
                holders[text].append((keys[owner][0], keys[owner][1].name))
        return holders

    def _weigh(
        self, plan: Plan, column: Column, parent: Plan, claimed: set[str] | None
    ) -> _Evidence | None:
        """`claimed` has the tables that well-named columns point at; None while seeking those."""
        link, key = Link(parent.name), parent.sheet.columns[parent.key[-1]]
        named = self._plans.named(column.name)
        name = _naming(plan, column, parent, named.get(parent.name, 0))
        if len(parent.key) > 1 and not (name and key_columns(plan, column.name, link, self._plans)):
            return None
        if parent is plan and column.is_unique and not names.is_superior(column.name):
            return None
        share = share_in(column, key, respelled=name >= ROLE_AND_NAME)
        other = parent.sheet.columns.get(column.name) if parent is not plan else None
        is_key = other and other is not key and _is_other_key(column, other, parent, named)
        if other and is_key and (its_share := share_in(column, other)) >= max(_MOST, share):
            link, key, name, share = Link(parent.name, other.name), other, TABLE_NAME, its_share
        if name >= TABLE_NAME and not share and names.is_id(column.name) and parent is not plan:
            return _Evidence(link, key, name, -name, 0)  # perhaps another table's; else refused
        # Under the name of a key, the values that match nothing are rows that the table lacks.
        least = 0 if name >= TABLE_NAME and names.is_serial(column.name) else 0.5 if name else _MOST
        if not share or share < least or _contradicts(plan, column, parent, key):
            return None
        values = _showing(column, key, share)
        if values < NO_ACCIDENT and not names.is_serial(column.name) and name < KEY_NAME:
            is_weak = name == ROLE_AND_NAME or names.is_measure(column.name)
            name *= not is_weak or values == SPREAD or key.size <= _FEW_CODES
        if not name and claimed is not None:
            name = self._role(plan, column, parent, key, claimed)
        elif not name and names.is_measure(column.name) and not _is_words(column):
            name = MEASURE
        return _Evidence(link, key, name, values, share) if name + values >= ENOUGH else None

    def _role(
        self, plan: Plan, column: Column, parent: Plan, key: Column, claimed: set[str]
    ) -> int:
        """What the name of a column of integers says of a table that it does not name."""
        name, is_id, is_bare = column.name, names.is_id(column.name), not (plan.key or claimed)
        if names.is_measure(name):
            return MEASURE
        if names.is_superior(name) and parent is plan:
            return ROLE if is_id or not set(column.head(3)) <= {"0", "1"} else 0
        is_clear = is_id or is_bare
        if partner := _other_end(plan, name):
            if is_clear:
                return ROLE
            # Goals at home and away, or scores a and b, are pairs too. Ends use most of the keys.
            ends = [column, partner] if parent.name not in claimed and parent is not plan else []
            used = [share_in(key, each) if share_in(each, key) == 1 else 0 for each in ends]
            is_side = names.is_side(name) and not names.holds_sides(parent.name)
            return SOME_ID * (
                key.size >= _FEW_CODES / 2 and min(used, default=0) >= 0.5 and not is_side
            )
        if names.is_peer(name) and parent.name in claimed:
            return ROLE
        is_role = names.is_party(name) and not names.is_kind(name)
        if is_role and names.holds_people(parent.name) and not names.is_side(name):
            return ROLE if is_clear else SOME_ID * (key.size >= _FEW_CODES)
        if parent is plan or (names.is_kind(name) and not names.holds_people(parent.name)):
            return 0
        # With no name to go by, the values must end where the keys do.
        is_pair = len(plan.sheet.columns) == 2 and not plan.key and not plan.label
        if is_pair and is_bare:
            pair = list(plan.sheet.columns)
            return ROLE if names.are_reversed(*pair) or names.are_reversed(*pair[::-1]) else SOME_ID
        if key.size < _FEW_CODES / 2 or _reach(column, key) < 0.98 - 3 / column.filled:
            return 0
        if parent.name in claimed:
            return SOME_ID * (is_pair and key.size >= _FEW_CODES)
        is_cut_off = not claimed or parent.name not in self._plans.mentioned
        is_leading = _is_leading(plan, name) and len(claimed) < 2 and key.size >= _FEW_CODES
        is_needed = is_cut_off and (is_id or is_leading)
        return SOME_ID * (is_needed or (is_id and names.is_party(name)))


def share_in(column: Column, key: Column, *, respelled: bool = False) -> float:
    """The share of a column's values that are keys, by distinct value or by row."""
    found = (matched(column, key) if respelled else key.find(column)) >= 0
    if found.all() or not found.any():
        return float(found.any())
    counted = found | ~column.blanks
    return max(found[counted].mean(), np.average(found, weights=column.counts * counted))


def _open_columns(plan: Plan) -> list[Column]:
    if plan.is_sampled:  # its links are those that its rows were pulled by
        return []
    scope = [plan.sheet.columns[name] for name in plan.key[:-1]]
    return plan.undecided() + [
        c for c in scope if c.name not in plan.links and c.name not in plan.roles
    ]


def _could_point(column: Column) -> bool:
    is_other = column.hint in ("date", "list") or column.hint == "row"
    return not is_other and (not is_amount(column) or names.is_serial(column.name))


def _is_words(column: Column) -> bool:
    """Unlike numbers and dates, text is not found in another column by chance."""
    stated = (text for text, _ in zip(column, range(50), strict=False) if not is_blank(text))
    return column.is_text and column.numbers is None and any(
        not could_be_number(text) and not looks_like_date(text) for text in stated
    )  # fmt: skip


def _other_end(plan: Plan, name: str) -> Column | None:
    others = (c for c in plan.sheet.columns.values() if c.name != name)
    ends = (c for c in others if names.are_endpoints(name, c.name))
    return next(ends, None) if names.could_be_end(name) else None


def _is_leading(plan: Plan, name: str) -> bool:
    """A narrow table with no key is there to link something, whatever its columns are called."""
    is_narrow = len(plan.sheet.columns) <= _NARROW_TABLE and not plan.key and not plan.label
    return is_narrow and name in list(plan.sheet.columns)[:2]


def _could_name_rows(plan: Plan, column: Column) -> bool:
    name = column.name
    return (
        names.is_id(name)
        or names.is_party(name)
        or _is_leading(plan, name)
        or _other_end(plan, name) is not None
    )


def _naming(plan: Plan, column: Column, parent: Plan, of_table: int) -> int:
    name, key = column.name, parent.key[-1]
    points = {3: TABLE_NAME, 2: ROLE_AND_NAME}.get(of_table, 0)
    if names.is_generic(key):
        return points
    if names.squashed(name) == names.squashed(key):
        return KEY_NAME if points or parent is not plan else 0
    is_alike = parent is not plan and names.unprefixed(name) == (names.unprefixed(key) or "")
    is_alike |= names.is_serial(key) and names.ends_with(name, key)
    if names.is_serial(name) or not is_integers(column):
        is_alike |= names.stem(name) == names.stem(key)
    return max(points, ROLE_AND_NAME * is_alike)


def _is_other_key(column: Column, other: Column, parent: Plan, named: dict[str, int]) -> bool:
    """Whether a column of the same name, which is not the parent's key, identifies its rows."""
    if not other.is_unique or names.is_generic(other.name) or named.keys() - {parent.name}:
        return False
    is_text = not column.is_unique and not is_integers(other) and not is_amount(other)
    return is_text or names.is_own_id(other.name, parent.name)


def _contradicts(plan: Plan, column: Column, parent: Plan, key: Column) -> bool:
    """Row 1 of `sprint_results` is not about row 1 of `results`, if their `race_id`s differ."""
    if not column.is_unique or parent is plan or not key.is_unique:
        return False
    shared = [
        (ours, theirs)
        for name, ours in plan.sheet.columns.items()
        if name != column.name and names.is_id(name) and not names.is_generic(name)
        if (theirs := parent.sheet.columns.get(name))
    ]
    if not shared or not names.names_table(column.name, plan.name):
        return False
    rows = np.append(np.argsort(key.codes), -1)[key.find(column)][column.codes]
    agreeing = (ours.by_row(theirs.find(ours), -2) == theirs.codes[rows] for ours, theirs in shared)
    return any(each[rows >= 0].mean() < 0.5 for each in agreeing) if (rows >= 0).any() else False


def _showing(column: Column, key: Column, share: float) -> int:
    """Only the values that match count: `5+` among 1 to 4 does not make them text."""
    found = key.find(column) >= 0
    hits = column.without(~found)
    if hits.size and hits.integers is None and not is_amount(hits):
        return NO_ACCIDENT if share >= _MOST and not looks_like_date(hits.text(0)) else 0
    if share < _NEARLY_ALL or hits.integers is None:
        return 0
    if _is_no_accident(hits.integers, key, found.mean()):
        return NO_ACCIDENT
    return SPREAD if _reach(column, key) * (1 + 1 / column.filled) >= _MOST else AMONG


def _integer_keys(key: Column) -> np.ndarray:
    if key.integers is not None:
        return key.integers
    return np.array([float(text) for text in key.texts if re.fullmatch(r"-?[0-9]+", text)])


def _reach(column: Column, key: Column) -> float:
    """How far up a table's sorted keys the column's values go."""
    hits = _integer_keys(column.without(key.find(column) < 0))
    return float(np.mean(_integer_keys(key) <= hits.max())) if len(hits) else 0.0


def _is_no_accident(hits: np.ndarray, key: Column, share: float) -> bool:
    """Scattered keys are not hit by ages and counts, nor are both ends of 10001 to 10500."""
    keys = _integer_keys(key)
    if len(hits) < 5 or hits.max() <= 100 or share < _NEARLY_ALL:
        return False
    least, most = int(hits.min()), int(hits.max())
    inside = np.count_nonzero((keys >= least) & (keys <= most))
    step = int(np.gcd.reduce(hits - least))  # prices go up in tens, and so may keys
    density = inside / ((most - least) // step + 1)
    if density < 0.5 and len(hits) * math.log(density) < math.log(_NO_CHANCE):
        return bool(np.median(hits) > 100)
    return bool(keys.min() >= 10_000 and inside >= _MOST * len(keys))


def _best(plan: Plan, column: Column, weighed: list[_Evidence]) -> _Evidence | None:
    """The best name wins; then the smallest table, if values drawn from the next would not fit."""
    fitting = sorted((e for e in weighed if e.share), key=lambda e: (-e.name, -e.share, e.key.size))
    if not fitting:
        for each in weighed:
            _refuse_strangers(plan, column, each)
        return None
    first, *rivals = (each for each in fitting if each.name == fitting[0].name)
    if rivals and first.share < rivals[0].share + 0.05:
        odds = column.size * math.log(rivals[0].key.size / first.key.size)
        if odds < math.log(_DECISIVE_ODDS):
            tables = listing(each.link.table for each in (first, *rivals))
            raise InputError(
                f"Cannot tell what {plan.name}.{column.name} points at: its values are keys of "
                f"{tables}. Say {plan.override(column.name, first.link.role)}, or give it "
                "another table or role, such as category (columns= in Python)."
            )
    return first


def _refuse_strangers(plan: Plan, column: Column, evidence: _Evidence) -> None:
    if evidence.key.size and not column.blanks.all():
        raise InputError(
            f"{plan.sheet.cite(column, 0)}, and none of that column's values is a key of "
            f"{evidence.link.table} (such as {evidence.key.text(0)!r}). Spell the ids alike, "
            f"or say {plan.override(column.name, 'ignore')} (columns= in Python)."
        )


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
        if plans.named(column.name).get(plan.name) != 3 or share_in(column, key) < _NEARLY_ALL:
            continue
        # Atom 1 is in every molecule, and a rating of 5 recurs far more than any one friend.
        is_numbering = column.counts.max() >= _MOST * plan.sheet.columns[start].size
        is_wide = column.size > _FEW_CODES and is_integers(column) and not column.is_unique
        is_wide = is_wide and not is_numbering and _reach(column, key) >= _MOST
        if names.is_peer(column.name) or (is_wide and names.is_id(column.name)):
            plan.links[column.name] = link
            return


def link_by_type(plan: Plan, plans: Plans) -> None:
    """`subject_type` may name the table that `subject_id` points at, row by row."""
    ids = {names.stem(c.name): c for c in plan.undecided() if names.is_id(c.name)}
    for column in plan.undecided() if ids else ():
        stem = re.sub(
            r"_?(?:type|table|kind|class|model)$", "", "_".join(names.tokens(column.name))
        )
        if stem in ids and column is not ids[stem] and column.is_text and column.size <= _FEW_CODES:
            own = ids[stem]
            if own.size and not names.is_own_id(own.name, plan.name):
                tables = [plans.called(text) for text in column.texts if not is_blank(text)]
                if any(tables):
                    plan.point_by_type(
                        own.name, column.name, sorted(set(filter(None, tables))), plans
                    )


def find_tableless(plans: Plans) -> None:
    """Ids that repeat but have no table still link the rows that share them."""

    def ids(plan: Plan) -> list[Column]:
        last = [plan.sheet.columns[n] for n in plan.key[1:][-1:] if n not in plan.links]
        columns = [c for c in _open_columns(plan) + last if not is_date_key(c)]
        return [c for c in columns if names.is_id(c.name) and not names.is_generic(c.name)]

    mentions = Counter(s for p in plans.values() for s in {names.stem(c.name) for c in ids(p)})
    loose = {names.stem(c.name) for p in plans.values() for c in ids(p) if c.name not in p.key}
    for plan in plans.values():
        found = _endpoints(plan, _open_columns(plan)[:_FEW_CODES])
        for column in ids(plan):
            stem = names.stem(column.name)
            is_edge = not plan.key and len(plan.links) == 1 and _is_leading(plan, column.name)
            is_person = names.is_kind(column.name) or names.is_party(column.name)
            repeats = column.size < column.filled and (
                column.size > _FEW_CODES or is_edge or is_person
            )
            if column.name in plan.key:
                is_link = column.name != plan.key[-1] or stem in loose
            else:
                is_link = column.size > 0 and (repeats or mentions[stem] > 1)
            if is_link:
                found.setdefault(column.name, stem)
        for name, stem in found.items():
            plan.links[name] = Link(f"{stem}_id" if stem in plans else stem, has_table=False)


def _endpoints(plan: Plan, columns: list[Column]) -> dict[str, str]:
    for first, second in combinations([c for c in columns if names.could_be_end(c.name)], 2):
        stems = names.stem(first.name), names.stem(second.name)
        if not names.are_endpoints(first.name, second.name) or first.hint == "date":
            continue
        are_ends = stems[0] != stems[1] and not names.is_side(first.name)
        identifying = are_ends or names.is_id(first.name) or not is_integers(first)
        is_list = (
            _is_leading(plan, first.name) and _is_leading(plan, second.name) and not plan.links
        )
        overlap = first.size > _FEW_CODES and share_in(first, second) > 0.1
        is_value = not first.size or is_amount(first) or looks_like_date(first.text(0))
        if identifying and (overlap or is_list) and not is_value:
            return dict.fromkeys(
                [first.name, second.name], stems[0] if len({*stems}) == 1 else "node"
            )
    return {}
