"""Finding each table's key, and the links that depend on it."""

from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
import pyarrow as pa

from graphstack.errors import InputError, listing
from graphstack.formats.tables import names
from graphstack.formats.tables.column import Column
from graphstack.formats.tables.dates import looks_like_date
from graphstack.formats.tables.joins import joined
from graphstack.formats.tables.links import (
    Linker,
    find_tableless,
    link_by_type,
    link_namesake,
    share_in,
)
from graphstack.formats.tables.numbers import is_amount, is_integers
from graphstack.formats.tables.plan import Plan, Plans, linked_tables
from graphstack.formats.tables.roles import counts_rows, is_dates
from graphstack.formats.tables.sheet import INDEX, Link

_NEARLY_UNIQUE = 0.9
_MAX_SCOPES = 6
_MAX_PARTS = 4
_MAX_SHARING = 10  # of the tables that have the same columns, those that are tried as a parent


def find_keys_and_links(plans: Plans) -> None:
    """Keys that are declared, or that their names prove, come first; each may explain others."""
    _take_declared(plans)
    for plan in plans.values():
        if plan.needs_key:
            _take_named_key(plan, plans)
        if plan.key:
            _require_unique(plan)
        link_by_type(plan, plans)
    linker = Linker(plans)
    uses = Counter(n for p in plans.values() for n in set(map(names.squashed, p.sheet.columns)))
    # Of two tables that share their ids, the fuller one owns them.
    order = sorted(plans.values(), key=lambda p: (-len(p.sheet), -len(p.sheet.columns)))
    guessed = [plan for plan in order if plan.needs_key and _guess_key(plan, plans, linker, uses)]
    for plan in order:
        if plan.needs_key and _is_index_used(plan, plans):
            plan.take_index()
            linker = Linker(plans)  # the index is a new column
    for plan in plans.values():
        linker.find(plan)
    parents = linked_tables(plans)
    for plan in guessed:
        if plan.name not in parents and _is_doubtful_key(plan):
            plan.key = []
            linker.find(plan)
    for plan in plans.values():
        link_namesake(plan, plans)
    for plan in sorted(plans.values(), key=lambda plan: len(plan.sheet)):
        if plan.needs_key and (_take_scoped_key(plan, plans) or _take_leading_key(plan, plans)):
            for other in (
                each
                for each in plans.values()
                if uses[names.squashed(plan.key[0])] > 1 or plan.key[0] in plan.links
            ):
                linker.find(other, only=plan)
    _link_shared_parts(plans)
    for plan in plans.values():
        _settle_repeated_id(plan, plans)
        _refuse_continued_rows(plan)
    for plan in plans.values():
        linker.link_other_keys(plan)
    find_tableless(plans)
    _join_bare_labels(plans)
    for plan in plans.values():
        _refuse_row_as_header(plan, plans)


def _take_declared(plans: Plans) -> None:
    """What a source declares holds wherever the recipe is silent.

    A key that nothing points at is passed over if it has several parts or is itself a link: such
    rows are about other entities, as they would be in a file.
    """
    for plan in plans.values():
        declared = plan.sheet.declared
        for name, link in declared.links.items():
            is_open = (
                name in plan.sheet.columns and name not in plan.links and name not in plan.roles
            )
            if is_open and link.table in plans and name != plan.label:
                plan.links[name] = link
                plan.parts |= {name: list(parts)} if (parts := declared.parts.get(name)) else {}
    parents = {
        link.table
        for plan in plans.values()
        for name, link in plan.links.items()
        if not link.column and plan.sheet.columns[name].hint != "row"
    }
    for plan in plans.values():
        key = list(plan.sheet.declared.key)
        if (
            key
            and plan.needs_key
            and all(plan.is_undecided(n) or n in plan.links for n in key)
            and {*key} <= plan.sheet.columns.keys()
        ):
            is_own = not {*key} <= plan.links.keys() and (len(key) == 1 or bool(plan.label))
            if is_own or plan.name in parents:
                plan.key, plan.is_key_stated = key, True


def _names_another(column: Column, plan: Plan, plans: Plans) -> bool:
    return any(n == 3 and table != plan.name for table, n in plans.named(column.name).items())


def _own_ids(plan: Plan, plans: Plans) -> list[Column]:
    """Columns named as this table's id, `id` first. `item_id` is not one if `items` exists."""
    return sorted(
        (
            column
            for column in plan.undecided()
            if names.is_own_id(column.name, plan.name)
            and not _is_peer(column, plan, plans)
            and not _names_another(column, plan, plans)
        ),
        key=lambda column: not names.is_plain_key(column.name),
    )


def _is_peer(column: Column, plan: Plan, plans: Plans) -> bool:
    """`friend_id` beside `person_id` is a person, though the table is called `friends`."""
    return names.is_peer(column.name) and any(
        share_in(column, each) >= _NEARLY_UNIQUE
        for name in plan.sheet.columns
        for table, naming in plans.named(name).items()
        if naming == 3 and table != plan.name
        for each in _own_key(plans[table])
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
    if any(plans.named(name).get(plan.name) == 3 for name in plan.sheet.columns):
        return False  # it numbers its rows itself
    is_text = not is_integers(index)
    for other in (each for each in plans.values() if each is not plan):
        if any(
            link == Link(plan.name) and other.sheet.columns[n].hint != "row"
            for n, link in other.links.items()
        ):
            return True
        if not (is_text or plan.label or plan.name in plans.mentioned):
            continue
        inside = [
            name
            for name, column in other.sheet.columns.items()
            if name not in {*other.links, *other.roles, other.label}
            and not names.is_own_id(name, other.name)
            and not is_amount(column)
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
    """Drop exact copies; refuse rows with no key, and different rows with one key."""
    sheet = plan.sheet
    keyless = np.any([sheet.columns[name].codes < 0 for name in plan.key], axis=0)
    if keyless.any():
        raise InputError(
            f"{keyless.sum():,} of the rows of {plan.name} have no {listing(plan.key)}, which is "
            f"its key; the first is {sheet.place(int(keyless.argmax()))}. Fill it in or remove "
            f"them, or say {plan.override(plan.key[-1], 'ignore')} (columns= in Python)."
        )
    if (repeated := sheet.repeats(plan.key)).any():
        for row in np.flatnonzero(repeated & ~sheet.repeats(sheet.columns))[:1]:
            raise _repeated_key(plan, plan.key, int(row))
        plan.warnings.append(
            f"{repeated.sum():,} of the rows of {plan.name} repeat an earlier row and were left "
            f"out; the first is {sheet.place(int(repeated.argmax()))}."
        )
        plan.sheet = sheet.take(~repeated)


def _refuse_continued_rows(plan: Plan) -> None:
    """A shop's export has a row for each item, and the order's own cells on its first row only."""
    if not plan.label or plan.key or plan.spec.rows or plan.spec.key is not None:
        return
    first, label = next(iter(plan.sheet.columns.values())), plan.sheet.columns[plan.label]
    goes_on = (np.diff(first.codes, prepend=-2) == 0) | (first.codes < 0)
    is_run = first is not label and first.size == (~goes_on).sum() > 1 and goes_on.sum() > 1
    if is_run and ((label.codes < 0) == goes_on).all() and first.name not in plan.links:
        raise InputError(
            f"{plan.sheet.place(int(goes_on.argmax()))} continues the row above it: each "
            f"{first.name} has a row for each item, and its {plan.label} on the first row only. "
            f"Split the file in two tables, one with a row for each {first.name}, or keep only the "
            f'first rows with one_row_per = "{first.name}" in a recipe.'
        )


def _repeated_key(plan: Plan, key: list[str], row: int) -> InputError:
    sheet, groups = plan.sheet, plan.sheet.groups(key)
    value = ", ".join(f"{name} {sheet.columns[name].cells()[row]!r}" for name in key)
    others = [name for name in sheet.columns if name not in {*key, plan.label}][:_MAX_SCOPES]
    completing = (
        name
        for name in others
        if 2 * sheet.columns[name].size <= len(sheet) and not sheet.repeats([*key, name]).any()
    )
    options = "keys= or a recipe"
    if part := next(completing, None):
        options = " ".join(plan.override(name, "key") for name in [*key, part]) + f"; {options}"
    return InputError(
        f"{sheet.place(row)}: {value} is also the key of a different row "
        f"({sheet.place(int(np.argmax(groups == groups[row])))}). Remove one, or state the "
        f"table's key ({options}), or say {plan.override(key[-1], 'ignore')}."
    )


def _guess_key(plan: Plan, plans: Plans, linker: Linker, uses: Counter[str]) -> bool:
    """Take a column of distinct values that points nowhere else. It may yet be doubted."""
    linker.find(plan, sure_only=True)
    ordinary = dict.fromkeys(n for n in plan.sheet.columns if not names.is_row_number(n))
    first = next(iter(ordinary), None)

    def merit(column: Column) -> tuple[bool, ...]:
        name = column.name
        shared = uses[names.squashed(name)] > 1 and not names.is_generic(name)
        return (
            plans.named(name).get(plan.name) == 3,
            name in ordinary and shared and (names.is_serial(name) or name == first),
            name in ordinary and names.is_serial(name),
            name == first and (not is_integers(column) or counts_rows(column)),
            shared or names.squashed(name) == "name",
            name not in ordinary,
            name == first and not plan.links,
        )

    candidates = [
        column
        for column in plan.undecided()
        if column.is_unique
        and not is_amount(column)
        and any(merit(column))
        and _could_identify(column)
        and not _is_peer(column, plan, plans)
        and (not _names_another(column, plan, plans) or plan.name in plans.named(column.name))
        and not any(names.are_endpoints(column.name, n) for n in ordinary if n != column.name)
    ]
    if candidates:
        plan.key = [max(candidates, key=merit).name]
    return bool(candidates)


def _could_identify(column: Column) -> bool:
    sample = column.head(100)
    return (
        column.hint not in ("date", "list")
        and not all(map(looks_like_date, sample))
        and sum(len(text.split()) for text in sample) <= 5 * len(sample)
    )


def _is_doubtful_key(plan: Plan) -> bool:
    """A guessed key that nothing points at may be an attribute that happens not to repeat."""
    name = plan.key[0]
    column = plan.sheet.columns[name]
    if names.is_serial(name) and name not in plan.links:
        return False
    identifies = not is_integers(column) or counts_rows(column) or names.is_row_number(name)
    return not (plan.label and (identifies or names.names_table(name, plan.name) == 3))


def _take_scoped_key(plan: Plan, plans: Plans) -> bool:
    """A key of several columns: an atom's number within its molecule."""
    own = _own_ids(plan, plans) + [
        column
        for column in plan.undecided()
        if plans.named(column.name).get(plan.name) == 3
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
        numbering = 0 < column.size < _NEARLY_UNIQUE * len(plan.sheet)
        if not numbering or column.filled < len(plan.sheet) or not _is_numbering(column, plans):
            continue
        for scope in [*combinations(scopes, 1), *combinations(scopes, 2)]:
            if not plan.sheet.repeats([*scope, column.name]).any():
                plan.key = [*scope, column.name]
                return True
    return False


def _take_leading_key(plan: Plan, plans: Plans) -> bool:
    """A table's own id may repeat, under the columns before it: course, term and `pupil_id`."""
    order = list(plan.sheet.columns)[:_MAX_PARTS]
    for own in _own_ids(plan, plans):
        if own.name in order[1:] and not names.is_plain_key(own.name) and not own.is_unique:
            key = order[: order.index(own.name) + 1]
            scope = [plan.sheet.columns[name] for name in key[:-1]]
            if all(
                _could_be_part(plan, each) and 2 * each.size <= len(plan.sheet) for each in scope
            ):
                plan.key = (
                    key if _could_be_part(plan, own) and not plan.sheet.repeats(key).any() else []
                )
                return bool(plan.key)
    return False


def _could_be_part(plan: Plan, column: Column) -> bool:
    name = column.name
    is_value = column.hint in ("list", "row") or is_amount(column) or name == plan.label
    is_open = name in plan.links or plan.roles.get(name) in (None, "date")
    return is_open and not is_value and column.filled == len(plan.sheet) > 0


def _link_shared_parts(plans: Plans) -> None:
    """Columns that two tables share may be the key of one: a hive and the day of its inspection."""
    having = defaultdict(list)
    for plan in sorted(plans.values(), key=lambda p: (not p.label, -len(p.sheet))):
        for name in plan.sheet.columns if plan.needs_key or len(plan.key) > 1 else ():
            having[name].append(plan)
    for child in plans.values():
        ids = [n for n in child.sheet.columns if n in child.links or names.is_id(n)]
        parents = {p.name: p for name in ids for p in having[name][:_MAX_SHARING] if p is not child}
        for parent in parents.values():
            is_linked = any(
                link.table == other.name
                for one, other in ((child, parent), (parent, child))
                for link in one.links.values()
            )
            if not is_linked and (key := _shared_key(child, parent)):
                parent.key, child.links[key[-1]] = key, Link(parent.name)


def _shared_key(child: Plan, parent: Plan) -> list[str]:
    """The fewest shared columns that tell the parent's rows apart, with its links first."""
    shared = [
        name
        for name, column in parent.sheet.columns.items()
        if name in child.sheet.columns and (name in parent.key or not names.is_generic(name))
        if _could_be_part(parent, column) and child.links.get(name) == parent.links.get(name)
        if name != child.label
        and (name in parent.links or not names.is_measure(name) or names.is_period(name))
    ][:_MAX_SCOPES]
    shared.sort(key=lambda name: name not in parent.links)
    choices = [list(each) for n in range(2, _MAX_PARTS + 1) for each in combinations(shared, n)]
    for key in [parent.key] * ({*parent.key} <= {*shared}) if parent.key else choices:
        ours = [child.sheet.columns[name] for name in key]
        # A label's own date must stay a date, or the rows after it would not be noticed.
        is_free = child.is_undecided(key[-1]) and not (child.label and any(map(is_dates, ours)))
        has_id = any(name in parent.links or names.is_id(name) for name in key)
        if not (is_free and has_id) or parent.sheet.repeats(key).any():
            continue
        theirs = [parent.sheet.columns[name] for name in key]
        if all(share_in(a, b) >= _NEARLY_UNIQUE for a, b in zip(ours, theirs, strict=True)):
            spelled = [
                a.with_values(b.values.take(pa.array(found, mask=found < 0)))
                for a, b in zip(ours, theirs, strict=True)
                for found in [b.find(a)]
            ]
            if share_in(joined(spelled), joined(theirs)) >= 0.95:
                return key
    return []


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
        mentioned = plan.name in plans.mentioned
        if len(owners) == 1 and not mentioned and not plan.links and not plan.label:
            plan.links[column.name] = Link(owners[0])
        elif mentioned or names.is_plain_key(column.name) or repeated.mean() < 1 - _NEARLY_UNIQUE:
            _refuse_continued_rows(plan)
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


def _refuse_row_as_header(plan: Plan, plans: Plans) -> None:
    """A file of links whose headings are themselves ids has lost its first row."""

    def is_id(heading: str, link: Link) -> bool:
        key = plans[link.table].key if link.has_table else []
        ids = plans[link.table].sheet.columns[key[0]] if len(key) == 1 else ()
        return heading in map(str.lower, ids) and link.table not in plans.named(heading)

    has_header = plan.sheet.separator and plan.spec.header is None and not plan.spec.verbatim
    is_guess = has_header and not plan.spec.columns and len(plan.links) == len(plan.sheet.columns)
    if is_guess and all(is_id(*each) for each in plan.links.items()):
        name, link = next(iter(plan.links.items()))
        raise InputError(
            f"The headings of {plan.sheet.file} ({listing(plan.links)}) are ids, so its first line "
            f"may be a row. Add a header above it or, if it is one, say "
            f"{plan.override(name, link.role)} (columns= in Python)."
        )
