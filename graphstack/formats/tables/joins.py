"""Following links to the rows that they point at."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphstack.data.spelling import folded
from graphstack.errors import InputError, listing
from graphstack.formats.tables import sampled
from graphstack.formats.tables.column import TEXT, Codes, Column
from graphstack.formats.tables.plan import Plan, Plans, key_columns
from graphstack.formats.tables.sheet import Link


class Join(NamedTuple):
    rows: Codes  # for each row, the row that it points at, or -1
    strangers: Column  # the keys that match no row, in the rows that have them


def row_ids(plan: Plan) -> Column:
    """Each row's id: its key, else its position or, for a target, its DataFrame's index."""
    if plan.key:
        return joined([plan.sheet.columns[name] for name in plan.key])
    if plan.label and plan.sheet.index is not None and plan.sheet.index.is_unique:
        return plan.sheet.index
    return Column("", np.arange(len(plan.sheet)), pa.array(np.arange(len(plan.sheet))))


def matched(column: Column, key: Column) -> Codes:
    """For each value, the key that it is or, failing that, the only one that it respells; or -1."""
    found = key.find(column)
    lost = np.flatnonzero(found < 0)
    if not len(lost) or (column.integers is not None and key.integers is not None):
        return found
    spellings: dict[str, int] = {}
    for code, text in enumerate(map(_look, key.texts)):
        spellings[text] = -1 if text in spellings else code
    found = found.copy()
    found[lost] = [spellings.get(_look(text), -1) for text in column.texts[lost]]
    return np.where(column.blanks & (key.find(column) < 0), -1, found)


def _look(text: str) -> str:
    return folded(text).lstrip("0")


def follow(plan: Plan, name: str, plans: Plans) -> Join:
    """Counts the keys that were spelled otherwise, and those that match no row."""
    link, column = plan.links[name], plan.sheet.columns[name]
    parent = plans[link.table]
    if column.hint == "row":
        places = Column.encoded(name, pa.array(parent.sheet.lines))
        return Join(_rows(places, column, places.find(column)), column.without(column.counts > 0))
    parts = key_columns(plan, name, link, plans)
    if parts is None or not (parent.key or link.column):
        raise _no_key(plan, name, link, parent)
    keys = [parent.sheet.columns[part] for part in ([link.column] if link.column else parent.key)]
    key = joined(keys)
    if key.size < key.filled:
        raise InputError(
            f"{parent.sheet.cite(key, int(key.counts.argmax()))}, which repeats, so "
            f"{plan.name}.{name} cannot point at that column. Point it at a key."
        )
    ours = [plan.sheet.columns[part] for part in parts]
    column = joined([_as_spelled(plan, *pair, parent) for pair in zip(ours, keys, strict=True)])
    found = key.find(column)
    strangers = column.without((found >= 0) | column.blanks) if (found < 0).any() else None
    strangers = strangers and sampled.within(plan, name, strangers)
    if strangers is not None and strangers.size:
        # Rows that a recipe filtered out must not come back through the links to them.
        is_dropped = plan.spec.drop_unmatched or bool(parent.spec.keep) or parent.is_closed
        parent.has_strangers |= not is_dropped
        count = strangers.filled
        fate = "such links were left out"
        if not is_dropped:
            fate = f"{strangers.size:,} more {parent.name} were added, with no attributes"
        plan.warnings.append(
            f"{count:,} dangling {'key' if count == 1 else 'keys'} in {plan.name}.{name} "
            f"{'matches' if count == 1 else 'match'} no row of {parent.name}, and {fate}; the "
            f"first is {plan.sheet.cite(strangers, 0)}."
        )
        if link.column:  # they are not keys, and must not pass for one
            strangers = strangers.respelled(lambda text: f"{link.column}={text}")
        if not is_dropped:
            return Join(_rows(key, column, found), strangers)
    return Join(_rows(key, column, found), Column(name, column.codes[:0], column.values[:0]))


def _rows(key: Column, column: Column, found: Codes) -> Codes:
    row_of_code = np.full(key.size + 1, -1)
    row_of_code[key.codes[key.codes >= 0]] = np.flatnonzero(key.codes >= 0)
    return column.by_row(row_of_code[found], -1)


def _as_spelled(plan: Plan, column: Column, key: Column, parent: Plan) -> Column:
    """The column with the parent's spelling of each key, as 053 for 53."""
    exact = key.find(column)
    is_lost = (exact < 0) & ~column.blanks if (exact < 0).any() else exact < 0
    if not is_lost.any() and column.values.type == key.values.type:
        return column
    found = matched(column, key) if is_lost.any() and not plan.spec.verbatim else exact
    changed = np.flatnonzero(found != exact)
    if len(changed):
        start = f"{plan.sheet.cite(column, changed[0])}, where the key is spelled"
        start += f" {key.text(found[changed[0]])!r}"
        uses = np.bincount(found[found >= 0])
        for code in changed[uses[found[changed]] > 1][:1]:
            raise InputError(
                f"{plan.sheet.cite(column, code)}, which may be the key {key.text(found[code])!r} "
                f"of {parent.name}, but that column also spells it otherwise. Spell the ids alike."
            )
        plan.warnings.append(
            f"{start}. Such ids were matched to {parent.name}, "
            f"in {column.counts[changed].sum():,} rows."
        )
    if (found >= 0).all():
        return column.with_values(key.values.take(found))
    if not len(changed) and column.seconds is None:
        return column
    return column.with_texts(np.where(found >= 0, np.append(key.texts, "")[found], column.texts))


def _no_key(plan: Plan, name: str, link: Link, parent: Plan) -> InputError:
    start = f"{plan.name}.{name} points at {link.table}"
    if parent.key:
        return InputError(
            f"{start}, whose key has several parts. Give {plan.name} these columns too: "
            f"{listing(parent.key[:-1])}."
        )
    return InputError(f"{start}, which has no key. State it with keys= or in a recipe.")


def joined(parts: list[Column]) -> Column:
    """The parts of a key as one text, such as m1/3."""
    if len(parts) == 1:
        return parts[0]
    cells = [
        pc.replace_substring_regex(part.as_text().values, r"[/\\]", r"\\\0").take(
            pa.array(part.codes, mask=part.codes < 0)
        )
        for part in parts
    ]
    return Column.encoded(parts[-1].name, pc.binary_join_element_wise(*cells, pa.scalar("/", TEXT)))
