"""Deciding what the columns that are neither keys nor links hold, and what a table's rows are."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from graphstack.data.spelling import is_bracketed, items
from graphstack.errors import InputError
from graphstack.formats.recipe_format import Shape
from graphstack.formats.tables import names, prose
from graphstack.formats.tables.column import Column, is_blank
from graphstack.formats.tables.dates import (
    are_compact_days,
    are_numbered_dates,
    are_years,
    looks_like_date,
)
from graphstack.formats.tables.numbers import (
    are_durations,
    check_units,
    could_be_number,
    is_integers,
)
from graphstack.formats.tables.plan import Plan, Plans, key_columns, linked_tables, outer_links
from graphstack.formats.tables.sheet import find_name
from graphstack.formats.tables.values import is_flags, look_alikes
from graphstack.formats.tables.vectors import are_vectors

MAX_INTEGER_CLASSES = 10
_MAX_LOOKUP_ROWS = 300
_MANY = 30
_SAMPLE = 2000
_RARE_REPEATS = 0.01
COUNTED_FROM = 0.05  # with fewer repeats than this, they are taken for slips
# What stands among whole numbers on purpose: DNF among places, 5+ above 1 to 4.
_BAND = re.compile(
    r"[A-Z]{1,3}|(?i:(?:[<>≤≥]=?|over|under) ?\d+|\d+ ?(?:\+|(?:-|to) ?\d+|or \w+|and \w+))"
)
_PHONE = re.compile(r"\+[0-9][-0-9 ().]{8,}|\(?[0-9]{3}\)?[-. ][0-9]{3}[-. ][0-9]{4}")


def counts_rows(column: Column) -> bool:
    """Whether the column goes up by one from row to row."""
    numbers = column.numbers if column.is_unique and is_integers(column) else None
    return numbers is not None and bool((np.diff(numbers[column.codes]) == 1).all())


def is_dates(column: Column) -> bool:
    return column.size > 0 and role_of(column) == "date"


def find_roles(plans: Plans, classes: list[str]) -> None:
    """`classes` are those of the target that are to be told from the rest, if any."""
    uses = Counter[str]()
    for plan in plans.values():
        for name, link in plan.links.items():
            uses[link.table] += plan.sheet.columns[name].filled
    about = [p for p in plans.values() if p.label and len(p.links) == 1 and not p.key]
    labelled = {link.table for plan in about for link in plan.links.values()}
    for plan in plans.values():
        # A short list, such as of countries, has names that say something of the rows that use it.
        is_short = len(plan.sheet) <= _MAX_LOOKUP_ROWS and len(plan.sheet.columns) <= 2
        is_used = uses[plan.name] >= 3 * len(plan.sheet) and not plan.label
        _find_roles(
            plan,
            is_short and is_used and plan.name not in labelled,
            len(plan.key) == 1 and bool(plan.label or uses[plan.name]),
        )
        if plan.label is not None:
            _settle_label(plan, plan.label, classes)
    parents = linked_tables(plans)
    for plan in plans.values():
        _find_shape(plan, plans, plan.name in parents)


def _find_roles(plan: Plan, is_lookup: bool, is_thing: bool) -> None:
    declared = plan.sheet.declared.roles
    for column in plan.undecided():
        role = declared.get(column.name) or role_of(column)
        if role == "number" and column.name not in declared and _are_codes(plan, column):
            role = "category"
        is_plain = is_lookup or column.name in declared
        role = _richer(plan, column, role, is_plain)
        if reason := _reason_to_ignore(column, role, is_plain):
            plan.ignore(column.name, reason)
            continue
        plan.roles[column.name] = role
        if role == "number":
            check_units(plan.sheet, column)
    _keep_plain(plan)
    # A date in a key still dates the row, and the term in one still says something of it.
    for name in (each for each in plan.key if each not in plan.links and each not in plan.roles):
        column = plan.sheet.columns[name]
        is_scope = name != plan.key[-1] and plan.spec.key is None and not names.is_serial(name)
        if (
            is_scope
            or (names.is_year(name) and plan.spec.key is None and plan.key[1:])
            or is_dates(column)
        ):
            plan.roles[name] = role_of(column)
    # In a table of films, a year is one more thing about each. In a table of results it is when.
    if plan.links and "date" not in plan.roles.values() and not is_thing:
        for name, role in plan.roles.items():
            is_guess = role == "number" and not find_name(name, plan.spec.columns)
            if is_guess and names.is_year(name) and are_years(plan.sheet.columns[name]):
                plan.roles[name] = "date"


def _richer(plan: Plan, column: Column, role: str, is_plain: bool) -> str:
    """A list may be an embedding, and a category free text."""
    if role == "list" and (plan.key or plan.label or len(plan.links) == 1) and are_vectors(column):
        return "embedding"
    if role != "category" or column.hint == "category" or is_plain or not column.size:
        return role
    is_text = prose.is_free_text(column.name, column.head(_SAMPLE), column.size, column.filled)
    return "text" if is_text else role


def _keep_plain(plan: Plan) -> None:
    """A note beside a dated label was written when the label was known."""
    roles = plan.attributes()
    rich = [name for name, role in roles.items() if role in ("text", "embedding")]
    others = [role for name, role in roles.items() if name not in rich]
    has_own_key = bool({*plan.key} - {*plan.links} - {*roles})
    is_of_labels = bool(plan.label and plan.links) and others == ["date"]
    if has_own_key and not names.holds_labels(plan.name, ""):
        is_of_labels = False
    for name in rich if is_of_labels or plan.spec.rows in ("tuples", "weights") else ():
        if not find_name(name, plan.spec.columns):
            plan.ignore(name, f"{roles[name]} in a table of {plan.spec.rows or 'labels'}")


def _settle_label(plan: Plan, name: str, classes: list[str]) -> None:
    """The target's role; and which of its texts are classes, where they might not be."""
    column, is_stated = plan.sheet.columns[name], name in plan.roles
    plan.roles[name] = "category" if classes else plan.roles.get(name) or _label_role(column)
    if plan.roles[name] == "number" and not is_stated:
        check_units(plan.sheet, column)
    if plan.roles[name] != "category":
        return
    pairs = [] if is_stated or plan.spec.verbatim else look_alikes(column)
    for earlier, later in pairs:
        if (
            not {column.text(earlier), column.text(later)} <= {*classes}
            and not column.blanks[later]
        ):
            raise InputError(
                f"{plan.sheet.cite(column, later)}, and another label is {column.text(earlier)!r}. "
                f"Spell them alike or, if they are two classes, say "
                f"{plan.override(name, 'category')} (columns= in Python)."
            )
    # A class may well be called "none" or "-".
    missing = column.blanks & ~np.isin([text.lower() for text in column.texts], ["none", "-"])
    for code in np.flatnonzero(column.texts == "NA").tolist() if column.is_text else ():
        missing[code] = not (
            plan.spec.verbatim or "NA" in classes or _is_class(plan, column, code, is_stated)
        )
    plan.sheet = replace(plan.sheet, columns={**plan.sheet.columns, name: column.without(missing)})


def _is_class(plan: Plan, column: Column, code: int, is_stated: bool) -> bool:
    """NA is North America beside EU, and no label where the table's numbers use it so."""
    others = column.texts[~column.blanks].tolist()
    if not others or all(map(could_be_number, others)) or is_flags(column):
        return False
    if all(text.isupper() and len(text) <= 5 for text in others) or column.filled < len(plan.sheet):
        return True
    typed = (n for n, role in plan.roles.items() if role in ("number", "date", "flag"))
    columns = (plan.sheet.columns[name] for name in typed)
    if any(c.blanks.any() and "NA" in c.texts[c.blanks] for c in columns):
        return False
    if is_stated or not plan.sheet.file:  # a typed table has a way to say that a value is missing
        return True
    question = (
        f"{plan.sheet.cite(column, code)}, which may be a class or mean no label. For a class, say "
        f"{plan.override(column.name, 'category')} (columns= in Python). Otherwise empty those "
        'cells, or say missing = "NA" in a recipe.'
    )
    raise InputError(question)


def _find_shape(plan: Plan, plans: Plans, is_parent: bool) -> None:
    links = outer_links(plan, plans)
    twice = len(links) == 2 and plan.links[links[0]] == plan.links[links[1]]
    only_links = twice and not (plan.attributes() or plan.label or is_parent)
    if only_links and len(plan.key) == 1 and plan.spec.key is None and not plan.spec.rows:
        plan.ignore(plan.key.pop(), "row number")
    plan.rows = plan.spec.rows or (
        "entities" if plan.key or is_parent else _keyless_shape(plan, links, plans)
    )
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
    if plan.rows == "facts" and len(links) > 1 and not plan.label:
        repeats = int(plan.sheet.repeats(links).sum())
        is_often = plan.spec.rows is None and repeats > max(1, COUNTED_FROM * len(plan.sheet))
        plan.is_counted = is_often if plan.spec.counted is None else plan.spec.counted
        plan.repeats = repeats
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
    count = column.size - int(column.blanks.sum())
    if is_flags(column):
        return "flag"
    role = role_of(column)
    few_integers = is_integers(column) and count <= MAX_INTEGER_CLASSES
    return "category" if role == "number" and (few_integers or count <= 2) else role


def role_of(column: Column) -> str:
    if column.hint in ("date", "list"):
        return column.hint
    if column.hint == "row" or not column.size or (column.size < _MANY and column.blanks.all()):
        return "category"
    if is_flags(column):
        return "flag"
    if column.numbers is None and column.seconds is not None:
        return "date"
    if names.is_dated(column.name) and are_numbered_dates(column):
        return "date"
    if column.hint != "category" and are_compact_days(column):
        return "date"
    is_code = column.hint == "category" or (is_integers(column) and names.is_coded(column.name))
    if column.numbers is not None or column.hint == "number":
        is_exact = column.numbers is not None  # a float would merge long ids
        return "number" if is_exact and not is_code else "category"
    sample = column.head(_SAMPLE)
    stated = [code for code, text in enumerate(sample) if not is_blank(text)]
    texts, weights = np.array(sample, object)[stated], column.counts[stated]
    if not stated:
        return "category"
    if any(map(looks_like_date, texts[:_MANY])) and np.mean([*map(looks_like_date, texts)]) >= 0.7:
        return "date"
    if is_code:
        return "category"
    if are_durations(column):
        return "number"
    if all(is_bracketed(text) or is_blank(text) for text in column):
        return "list"
    is_hopeless = len(texts) > _MANY and not any(map(could_be_number, texts[:_MANY]))
    numeric = np.array([not is_hopeless and could_be_number(text) for text in texts])
    if numeric.all():
        return "number"
    # A few words among many numbers are slips, which reading them as numbers will point out.
    odd = texts[~numeric]
    slips = np.average(numeric, weights=weights) >= (0.8 if len(odd) == 1 else 0.95)
    are_bands = all(map(_BAND.fullmatch, odd)) and all(map(str.isdigit, texts[numeric]))
    if slips and numeric.sum() > 3 and not any(map(str.isdigit, odd)) and not are_bands:
        return "category" if names.is_coded(column.name) else "number"
    parts = {item for text in texts for item in text.split("|")}
    piped = np.mean(["|" in text for text in texts]) > 0.3
    return "list" if piped and len(parts) <= len(texts) else "category"


def _are_codes(plan: Plan, column: Column) -> bool:
    """Whether texts that are one number are different things, as versions 3.1 and 3.10 are."""
    recur = column.size <= max(_MANY, column.filled / 5)
    if not (recur and column.is_text and column.hint is None) or column.numbers is None:
        return False
    alike = pd.Series(column.numbers).duplicated(keep=False).to_numpy() & ~column.blanks
    if not alike.any():
        return False
    if not plan.sheet.file or names.is_coded(column.name):  # a typed source calls them text
        return True
    # Among amounts, 3.10 has no more reason than 3.50 to stand beside 3.9 or 3.11.
    parts = (text.partition(".") for text in column.texts[alike] if re.search(r"\.\d+0$", text))
    beside = [{f"{whole}.{int(rest) + step}" for step in (-1, 1)} for whole, _, rest in parts]
    texts = set(column.texts)
    return bool(beside) and all(each & texts for each in beside)


def _reason_to_ignore(column: Column, role: str, is_lookup: bool) -> str | None:
    distinct, name = column.size, column.name
    if not distinct:
        return "empty"
    rising = names.is_row_number(name) or (
        distinct >= 10 and column.is_unique and column.head(1)[0] in ("0", "1")
    )
    if (rising and counts_rows(column)) or (names.is_row_number(name) and column.is_unique):
        return "row number"
    if role in ("number", "category") and _is_phones(column):
        return "phone numbers"
    if role == "list" and _holds_fractions(column):
        return "lists of measurements, which need a column for each place"
    if role == "text":
        return prose.reason_to_leave(name, column.head(_SAMPLE), column.filled)
    if role != "category" or column.hint == "category" or is_lookup:
        return None
    if distinct > 0.8 * column.filled and (distinct >= _MANY or names.is_id(name)):
        return "different in nearly every row"
    return None


def _is_phones(column: Column) -> bool:
    sample = [text for text in column.head(8) if not is_blank(text)]
    if names.is_phone(column.name):
        return bool(sample) and all(
            sum(map(str.isdigit, text)) >= 7 and "." not in text[-3:] for text in sample
        )
    return column.is_text and bool(sample) and all(map(_PHONE.fullmatch, sample))


def _holds_fractions(column: Column) -> bool:
    """Taken as categories, its items would hardly ever recur."""
    found = {item for text in column.head(_MANY) for item in items(text)}
    fractions = sum("." in item and could_be_number(item) for item in found)
    return 2 * fractions > len(found) > _MANY
