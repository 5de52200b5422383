"""Finding each table's key, and the links that depend on it."""

import re
from itertools import combinations

import numpy as np

from graphstack.errors import InputError
from graphstack.formats.tables import names
from graphstack.formats.tables.dates import looks_like_date
from graphstack.formats.tables.links import (
    find_links,
    find_tableless,
    is_integers,
    link_namesake,
    link_other_keys,
    share_in,
)
from graphstack.formats.tables.plan import Link, Plan, Plans, linked_tables
from graphstack.formats.tables.roles import counts_rows
from graphstack.formats.tables.sheet import INDEX, Column

_FRACTION = re.compile(r"-?\d*[.,]\d+(?:e-?\d+)?")
_NEARLY_UNIQUE = 0.9
_MAX_SCOPES = 6


def find_keys_and_links(plans: Plans) -> None:
    """Keys that their names prove come first; each new key may explain columns elsewhere."""
    for plan in plans.values():
        if plan.needs_key:
            _take_named_key(plan, plans)
        if plan.key:
            _require_unique(plan)
    # Of two tables that share their ids, the fuller one owns them.
    order = sorted(plans.values(), key=lambda p: (-len(p.sheet), -len(p.sheet.columns)))
    guessed = [plan for plan in order if plan.needs_key and _guess_key(plan, plans)]
    for plan in order:
        if plan.needs_key and _is_index_used(plan, plans):
            plan.take_index()
    for plan in plans.values():
        find_links(plan, plans)
    for plan in guessed:
        _doubt_key(plan, plans)
    for plan in plans.values():
        link_namesake(plan, plans)
    for plan in sorted(plans.values(), key=lambda plan: len(plan.sheet)):
        if plan.needs_key and _take_scoped_key(plan, plans):
            for other in plans.values():
                find_links(other, plans, only=plan)
    for plan in plans.values():
        _settle_repeated_id(plan, plans)
    for plan in plans.values():
        link_other_keys(plan, plans)
    find_tableless(plans)
    _join_bare_labels(plans)


def _own_ids(plan: Plan, plans: Plans) -> list[Column]:
    """Columns named as this table's id, `id` first. `item_id` is not one if `items` exists."""
    return sorted(
        (
            column
            for column in plan.undecided()
            if names.is_own_id(column.name, plan.name)
            and not _is_peer(column, plan, plans)
            and not any(names.names_table(column.name, t) == 3 for t in plans if t != plan.name)
        ),
        key=lambda column: not names.is_plain_key(column.name),
    )


def _is_peer(column: Column, plan: Plan, plans: Plans) -> bool:
    """`friend_id` beside `person_id` is a person, though the table is called `friends`."""
    return names.is_peer(column.name) and any(
        names.names_table(name, other.name) == 3
        and any(share_in(column, each) >= _NEARLY_UNIQUE for each in _own_key(other))
        for name in plan.sheet.columns
        for other in plans.values()
        if other is not plan
    )


def _own_key(plan: Plan) -> list[Column]:
    """The key, or while that is not yet known the columns that may be it."""
    return [
        column
        for name, column in plan.sheet.columns.items()
        if name in plan.key or (not plan.key and column.is_unique)
    ]


def _is_index_used(plan: Plan, plans: Plans) -> bool:
    """Whether another table points at the rows of a DataFrame by its unnamed index."""
    index = plan.sheet.index
    if index is None or not index.is_unique or INDEX in plan.sheet.columns:
        return False
    if any(names.names_table(name, plan.name) == 3 for name in plan.sheet.columns):
        return False  # it numbers its rows itself
    is_text = not is_integers(index)
    for other in (each for each in plans.values() if each is not plan):
        if Link(plan.name) in other.links.values():
            return True
        inside = [
            name
            for name, column in other.sheet.columns.items()
            if name not in {*other.links, *other.roles, other.label}
            and not names.is_own_id(name, other.name)
            and share_in(column, index) == 1
        ]
        if any(is_text or names.names_table(name, plan.name) == 3 for name in inside):
            return True
        is_edges = len(inside) == len(other.sheet.columns) == 2 or any(
            names.are_endpoints(*pair) for pair in combinations(inside[:_MAX_SCOPES], 2)
        )
        if is_edges and plan.label and not any(p.key for p in plans.values() if p is not other):
            return True
    return False


def _take_named_key(plan: Plan, plans: Plans) -> None:
    for column in _own_ids(plan, plans):
        if column.filled < min(_NEARLY_UNIQUE * len(plan.sheet), max(len(plan.sheet) - 1, 1)):
            continue
        repeated = plan.sheet.repeats([column.name]) & (column.codes >= 0)
        if not repeated.any() or plan.sheet.repeats(plan.sheet.columns)[repeated].all():
            plan.key = [column.name]
            return


def _require_unique(plan: Plan) -> None:
    """Drop rows with no key and exact copies; refuse different rows with one key."""
    sheet = plan.sheet
    keyless = np.any([sheet.columns[name].codes < 0 for name in plan.key], axis=0)
    repeated = sheet.repeats(plan.key) & ~keyless
    if repeated.any():
        for row in np.flatnonzero(repeated & ~sheet.repeats(sheet.columns))[:1]:
            raise _repeated_key(plan, plan.key, int(row))
    for rows, what in ((keyless, "have no key"), (repeated, "repeat an earlier row")):
        if rows.any():
            plan.warnings.append(
                f"{rows.sum():,} of the rows of {plan.name} {what} and were left out; "
                f"the first is {sheet.place(int(rows.argmax()))}."
            )
    if (keyless | repeated).any():
        plan.sheet = sheet.take(~(keyless | repeated))


def _repeated_key(plan: Plan, key: list[str], row: int) -> InputError:
    sheet, groups = plan.sheet, plan.sheet.groups(key)
    value = ", ".join(f"{name} {sheet.columns[name].cells()[row]!r}" for name in key)
    others = [name for name in sheet.columns if name not in {*key, plan.label}][:_MAX_SCOPES]
    completing = (
        name
        for name in others
        if 2 * len(sheet.columns[name].texts) <= len(sheet)
        and not sheet.repeats([*key, name]).any()
    )
    options = "keys= or a recipe"
    if part := next(completing, None):
        options = " ".join(plan.override(name, "key") for name in [*key, part]) + f"; {options}"
    return InputError(
        f"{sheet.place(row)}: {value} is also the key of a different row "
        f"({sheet.place(int(np.argmax(groups == groups[row])))}). Remove one, or state the "
        f"table's key ({options}), or say {plan.override(key[-1], 'ignore')}."
    )


def _guess_key(plan: Plan, plans: Plans) -> bool:
    """Take a column of distinct values that points nowhere else; `_doubt_key` has the last word."""
    find_links(plan, plans, sure_only=True)
    elsewhere = {
        names.squashed(name) for p in plans.values() if p is not plan for name in p.sheet.columns
    }
    ordinary = [name for name in plan.sheet.columns if not names.is_row_number(name)]

    def merit(column: Column) -> tuple[bool, ...]:
        name = column.name
        shared = names.squashed(name) in elsewhere and not names.is_generic(name)
        return (
            names.names_table(name, plan.name) == 3,
            name in ordinary and shared and (names.is_serial(name) or name in ordinary[:1]),
            name in ordinary and names.is_serial(name),
            name in ordinary[:1] and (not is_integers(column) or counts_rows(column)),
            shared or names.squashed(name) == "name",
            name not in ordinary,
            name in ordinary[:1] and not plan.links,
        )

    candidates = [
        column
        for column in plan.undecided()
        if column.is_unique
        and any(merit(column))
        and _could_identify(column)
        and not _is_peer(column, plan, plans)
        and not any(names.names_table(column.name, t) == 3 for t in plans if t != plan.name)
        and not any(names.are_endpoints(column.name, n) for n in ordinary if n != column.name)
    ]
    if candidates:
        plan.key = [max(candidates, key=merit).name]
    return bool(candidates)


def _could_identify(column: Column) -> bool:
    sample = column.texts[:100]
    return (
        column.hint not in ("date", "list")
        and not all(map(looks_like_date, sample))
        and not any(map(_FRACTION.fullmatch, sample))
        and sum(len(text.split()) for text in sample) <= 5 * len(sample)
    )


def _doubt_key(plan: Plan, plans: Plans) -> None:
    """A guessed key that nothing points at may be an attribute that happens not to repeat."""
    name = plan.key[0]
    column = plan.sheet.columns[name]
    if plan.name in linked_tables(plans) or (names.is_serial(name) and name not in plan.links):
        return
    identifies = not is_integers(column) or counts_rows(column) or names.is_row_number(name)
    if not (plan.label and (identifies or names.names_table(name, plan.name) == 3)):
        plan.key = []
        find_links(plan, plans)


def _take_scoped_key(plan: Plan, plans: Plans) -> bool:
    """A key of several columns: an atom's number within its molecule."""
    own = _own_ids(plan, plans) + [
        column
        for column in plan.undecided()
        if names.names_table(column.name, plan.name) == 3
        or (names.is_sequence(column.name) and is_integers(column))
    ]
    for column in own:
        scopes = [
            name
            for name, other in plan.sheet.columns.items()
            if (name in plan.links or names.is_id(name))
            and name not in (column.name, plan.label)
            and other.filled == len(plan.sheet)
        ][:_MAX_SCOPES]
        # An id that repeats only now and then is a faulty key, not a number within a group.
        numbering = 0 < len(column.texts) < _NEARLY_UNIQUE * len(plan.sheet)
        if not numbering or column.filled < len(plan.sheet) or not _is_numbering(column, plans):
            continue
        for scope in [*combinations(scopes, 1), *combinations(scopes, 2)]:
            if not plan.sheet.repeats([*scope, column.name]).any():
                plan.key = [*scope, column.name]
                return True
    return False


def _is_numbering(column: Column, plans: Plans) -> bool:
    """Unlike `word` in `words`, it is named as an id, or other tables mention it."""
    if names.is_serial(column.name) or names.is_sequence(column.name):
        return True
    mentions = [
        name
        for plan in plans.values()
        for name in plan.sheet.columns
        if names.stem(name) == names.stem(column.name)
    ]
    return is_integers(column) and len(mentions) > 1


def _settle_repeated_id(plan: Plan, plans: Plans) -> None:
    """A column named as the table's id that repeats is a link to elsewhere, or a mistake."""
    for column in _own_ids(plan, plans)[:1] if plan.needs_key else ():
        repeated = plan.sheet.repeats([column.name]) & (column.codes >= 0)
        repeated &= ~plan.sheet.repeats(plan.sheet.columns)
        if not repeated.any():
            continue
        owners = _holders(column, plan, plans)
        mentioned = any(
            names.names_table(name, plan.name) == 3
            for other in plans.values()
            if other is not plan
            for name in other.sheet.columns
        )
        if len(owners) == 1 and not mentioned and not plan.links and not plan.label:
            plan.links[column.name] = Link(owners[0])
        elif mentioned or names.is_plain_key(column.name) or repeated.mean() < 1 - _NEARLY_UNIQUE:
            raise _repeated_key(plan, [column.name], int(repeated.argmax()))


def _holders(column: Column, plan: Plan, plans: Plans) -> list[str]:
    """The other tables whose key has this column's name and nearly all its values."""
    return [
        other.name
        for other in plans.values()
        if other is not plan
        and [names.squashed(name) for name in other.key] == [names.squashed(column.name)]
        and share_in(column, other.sheet.columns[other.key[0]]) >= _NEARLY_UNIQUE
    ]


def _join_bare_labels(plans: Plans) -> None:
    """A table of nothing but `id` and the label can only be about another table's rows."""
    for plan in plans.values():
        bare = plan.label and len(plan.sheet.columns) == 2 and plan.spec.key is None
        if bare and plan.key and plan.name not in linked_tables(plans):
            owners = _holders(plan.sheet.columns[plan.key[0]], plan, plans)
            if len(owners) == 1:
                plan.links[plan.key.pop()] = Link(owners[0])
