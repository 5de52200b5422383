"""Deciding what the columns that are neither keys nor links hold, and what a table's rows are."""

import re

import numpy as np

from graphstack.data.spelling import ITEM_SEPARATOR
from graphstack.errors import InputError
from graphstack.formats.recipe_format import Shape
from graphstack.formats.tables import names
from graphstack.formats.tables.dates import (
    are_compact_days,
    could_be_numbered_date,
    looks_like_date,
)
from graphstack.formats.tables.links import is_integers
from graphstack.formats.tables.numbers import could_be_number, is_blank
from graphstack.formats.tables.plan import Plan, Plans, key_columns, linked_tables, outer_links
from graphstack.formats.tables.sheet import Column
from graphstack.formats.tables.values import is_flags

MAX_INTEGER_CLASSES = 10
_MAX_LOOKUP_ROWS = 300
_MANY = 30
_SAMPLE = 2000
_RARE_REPEATS = 0.01


def counts_rows(column: Column) -> bool:
    """Whether the column goes up by one from row to row."""
    if not column.is_unique or not all(re.fullmatch(r"\d{1,15}", text) for text in column.texts):
        return False
    return bool((np.diff(column.cells().astype(np.int64)) == 1).all())


def find_roles(plan: Plan, plans: Plans) -> None:
    if plan.label is not None and plan.label not in plan.roles:
        plan.roles[plan.label] = _label_role(plan.sheet.columns[plan.label])
    is_lookup = _is_lookup(plan, plans)
    for column in plan.undecided():
        role = _role(column)
        reason = _reason_to_ignore(column, role, is_lookup)
        if reason:
            plan.ignore(column.name, reason)
        else:
            plan.roles[column.name] = role


def find_shape(plan: Plan, plans: Plans) -> None:
    links = outer_links(plan, plans)
    is_parent = plan.name in linked_tables(plans)
    twice = len(links) == 2 and plan.links[links[0]] == plan.links[links[1]]
    only_links = twice and not (plan.attributes() or plan.label or is_parent)
    if only_links and len(plan.key) == 1 and plan.spec.key is None and not plan.spec.rows:
        plan.ignore(plan.key.pop(), "row number")
    plan.rows = plan.spec.rows or ("entities" if plan.key else _keyless_shape(plan, links, plans))
    roles = sorted(plan.attributes().values())
    if plan.rows != "entities" and (is_parent or not (links or (plan.rows == "tuples" and roles))):
        raise InputError(
            f'The rows of {plan.name} can be "{plan.rows}" only if it has a link and no link '
            'points at it. Say rows = "entities".'
        )
    if plan.rows == "weights" and (roles != ["category", "number"] or plan.label):
        raise InputError(
            f'The rows of {plan.name} can be "weights" only if it has, besides links, one '
            'category and one number. Say rows = "entities".'
        )
    if plan.spec.symmetric and not twice:
        raise InputError(f"{plan.name} is symmetric, so it needs two links to the same table.")


def _keyless_shape(plan: Plan, links: list[str], plans: Plans) -> Shape:
    """Rows become facts about what they point at, unless that would merge or lose some."""
    sheet, attributes = plan.sheet, plan.attributes()
    parts = [p for name in links for p in key_columns(plan, name, plan.links[name], plans) or []]
    roles = sorted(attributes.values())

    def distinct(columns: list[str]) -> bool:
        return int(sheet.repeats(columns).sum()) <= _RARE_REPEATS * len(sheet)

    def copies_only(columns: list[str]) -> bool:
        repeats = sheet.repeats(columns)
        return not repeats.any() or (
            distinct(columns) and bool(sheet.repeats(sheet.columns)[repeats].all())
        )

    gaps = any(sheet.columns[name].filled < len(sheet) for name in links)
    if not links or (gaps and len(links) > 1 and (attributes or plan.label or len(links) > 2)):
        return "entities"
    if copies_only(parts):
        return "facts" if len(links) == 1 or len(attributes) <= 1 or plan.label else "entities"
    if plan.label:
        return "entities"
    if not attributes:
        twice = len({plan.links[name] for name in links}) < len(links)
        return "facts" if twice or distinct(parts) else "entities"
    categories = [name for name, role in attributes.items() if role == "category"]
    if roles == ["category"] and distinct([*parts, *categories]):
        return "facts"
    if roles == ["category", "number"] and len(links) == 1 and copies_only([*parts, *categories]):
        return "weights"
    return "entities"


def _label_role(column: Column) -> str:
    texts = [text for text in column.texts if not is_blank(text)]
    if is_flags(column):
        return "flag"
    role = _role(column)
    few_integers = is_integers(column) and len(texts) <= MAX_INTEGER_CLASSES
    return "category" if role == "number" and (few_integers or len(texts) <= 2) else role


def _role(column: Column) -> str:
    if column.hint in ("date", "list"):
        return column.hint
    stated = [code for code, text in enumerate(column.texts[:_SAMPLE]) if not is_blank(text)]
    texts, weights = column.texts[stated], column.counts[stated]
    if not stated:
        return "category"
    if is_flags(column):
        return "flag"
    if names.is_dated(column.name) and all(map(could_be_numbered_date, texts)):
        return "date"
    if column.hint != "category" and are_compact_days(column.name, texts):
        return "date"
    if column.hint != "number" and np.mean([looks_like_date(text) for text in texts]) >= 0.7:
        return "date"
    if column.hint == "category" or (names.is_coded(column.name) and is_integers(column)):
        return "category"
    if column.hint == "number":
        return "number"
    numeric = np.array([could_be_number(text) for text in texts])
    if numeric.all():
        return "number"
    # A few words among many numbers are slips, which reading them as numbers will point out.
    odd = texts[~numeric]
    slips = np.average(numeric, weights=weights) >= (0.8 if len(odd) == 1 else 0.95)
    if slips and numeric.sum() > 3 and not any(map(str.isdigit, odd)):
        return "category" if names.is_coded(column.name) else "number"
    items = {item for text in texts for item in text.split("|")}
    piped = np.mean(["|" in text for text in texts]) > 0.3
    return "list" if piped and len(items) <= len(texts) else "category"


def _reason_to_ignore(column: Column, role: str, is_lookup: bool) -> str | None:
    distinct, name = len(column.texts), column.name
    if not distinct:
        return "empty"
    rising = names.is_row_number(name) or (distinct >= 10 and column.cells()[0] in ("0", "1"))
    if (rising and counts_rows(column)) or (names.is_row_number(name) and column.is_unique):
        return "row number"
    if column.hint == "list" and _holds_fractions(column):
        return "lists of measurements, which need a column for each place"
    if role != "category" or column.hint == "category" or is_lookup:
        return None
    words = np.mean([len(text.split()) for text in column.texts[:_SAMPLE]])
    wordy = (
        words >= 6 or (words >= 2 and names.is_prose(name)) or (words >= 4 and distinct >= _MANY)
    )
    if wordy and distinct > column.filled / 2:
        return "free text"
    if distinct > 0.8 * column.filled and (distinct >= _MANY or names.is_id(name)):
        return "different in nearly every row"
    return None


def _holds_fractions(column: Column) -> bool:
    """As an embedding does. Taken as categories, its items would hardly ever recur."""
    items = {item for text in column.texts[:_MANY] for item in text.split(ITEM_SEPARATOR) if item}
    fractions = sum("." in item and could_be_number(item) for item in items)
    return 2 * fractions > len(items) > _MANY


def _is_lookup(plan: Plan, plans: Plans) -> bool:
    """A short list, such as of countries, whose names say something about the rows that use it."""
    uses = sum(
        other.sheet.columns[name].filled
        for other in plans.values()
        for name, link in other.links.items()
        if link.table == plan.name
    )
    small = len(plan.sheet) <= _MAX_LOOKUP_ROWS and len(plan.sheet.columns) <= 2
    labelled = plan.label or any(
        other.label and len(other.links) == 1 and not other.key and link.table == plan.name
        for other in plans.values()
        for link in other.links.values()
    )
    return small and not labelled and uses >= 3 * len(plan.sheet)
