"""Following links to the rows that they point at."""

import re

import numpy as np
import pandas as pd

from graphstack.data.spelling import folded
from graphstack.errors import InputError, listing
from graphstack.formats.tables.numbers import is_blank
from graphstack.formats.tables.plan import Link, Plan, Plans, key_columns
from graphstack.formats.tables.sheet import Codes, Column, Sheet, Texts


def row_ids(plan: Plan) -> Texts:
    """Each row's id: its key, else its position or, for a target, its DataFrame's index."""
    if plan.key:
        return _joined(plan.sheet, plan.key).cells()
    if plan.label and plan.sheet.index is not None and plan.sheet.index.is_unique:
        return plan.sheet.index.cells()
    return np.arange(len(plan.sheet)).astype(str).astype(object)


def follow(plan: Plan, name: str, plans: Plans) -> Codes:
    """For each row, the row that this column points at, or -1. Warns of dangling keys."""
    link = plan.links[name]
    parent = plans[link.table]
    parts = key_columns(plan, name, link, plans)
    if parts is None or not (parent.key or link.column):
        raise _no_key(plan, name, link, parent)
    key = _joined(parent.sheet, [link.column] if link.column else parent.key)
    if len(key.texts) < key.filled:
        raise InputError(
            f"{parent.sheet.cite(key, int(key.counts.argmax()))}, which repeats, so "
            f"{plan.name}.{name} cannot point at that column. Point it at a key."
        )
    column = _joined(plan.sheet, parts)
    row_of_code = np.full(len(key.texts) + 1, -1)
    row_of_code[key.codes[key.codes >= 0]] = np.flatnonzero(key.codes >= 0)
    found = key.lookup.get_indexer(pd.Index(column.texts, dtype=object))
    dangling = [
        code for code in np.flatnonzero(found < 0).tolist() if not is_blank(column.texts[code])
    ]
    if dangling:
        keys_by_look = {_look(each): each for each in key.texts}
        near = {code: keys_by_look.get(_look(column.texts[code])) for code in dangling}
        first = next((code for code in dangling if near[code] is not None), dangling[0])
        cited = plan.sheet.cite(column, first)
        if near[first] is not None:
            cited += f", where the key is spelled {near[first]!r}"
            advice = "Spell the ids alike, leading zeros too."
            if (found < 0).all():  # as when a spreadsheet drops the zeros before an id
                raise InputError(
                    f"{cited}, and none of that column's values is a key of {parent.name}. {advice}"
                )
            plan.respelled.append(f"{cited} in {parent.name}. {advice}")
        count = column.counts[dangling].sum()
        keys, match = ("key", "matches") if count == 1 else ("keys", "match")
        plan.warnings.append(
            f"{count:,} dangling {keys} in {plan.name}.{name} {match} no row "
            f"of {parent.name}, and such links were left out; the first is {cited}."
        )
    return np.append(row_of_code[found], -1)[column.codes]


def _look(text: str) -> str:
    return folded(text).lstrip("0")


def _no_key(plan: Plan, name: str, link: Link, parent: Plan) -> InputError:
    start = f"{plan.name}.{name} points at {link.table}"
    if parent.key:
        return InputError(
            f"{start}, whose key has several parts. Give {plan.name} these columns too: "
            f"{listing(parent.key[:-1])}."
        )
    return InputError(f"{start}, which has no key. State it with keys= or in a recipe.")


def _joined(sheet: Sheet, names: list[str]) -> Column:
    """The parts of a key as one text, such as m1/3."""
    if len(names) == 1:
        return sheet.columns[names[0]]
    parts = [
        sheet.columns[name].respelled(lambda text: re.sub(r"[/\\]", r"\\\g<0>", text)).cells()
        for name in names
    ]
    cells = ["/".join(row) if all(row) else "" for row in zip(*parts, strict=True)]
    return Column.of(names[-1], cells)
