"""What every database's reader gives: rows, and the keys that its schema declares."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphstack.errors import listing
from graphstack.formats.tables.sheet import (
    Declared,
    Link,
    NoTables,
    Request,
    Sheet,
    check_table_count,
    find_name,
    heading,
    named,
    with_note,
)
from graphstack.formats.tables.typed import Cells, from_columns


class ForeignKey(NamedTuple):
    columns: Sequence[str]
    table: str
    referred: Sequence[str]  # empty for the table's primary key


class Stored(NamedTuple):
    """One table of a database."""

    cells: Sequence[tuple[str, Cells]]
    key: Sequence[str]
    foreign_keys: Sequence[ForeignKey]
    roles: Mapping[str, str] = {}  # for the types that the values do not show


def chosen(source: str, tables: Sequence[str], views: Sequence[str], request: Request) -> list[str]:
    """Every table, or the tables and views that a recipe names. A view may repeat the labels."""
    known = [*tables, *views]
    if request.wanted is not None:
        names = [named(f"table of {source}", name, known) for name in request.wanted]
        names += filter(None, (find_name(name, known) for name in request.optional))
    elif not (names := list(tables or views)):
        raise NoTables(f"{source} has no tables. Check its name, and what this user may read.")
    check_table_count(len(names))
    return names


def by_column(names: Sequence[str], rows: Sequence[Sequence[object]]) -> list[tuple[str, Cells]]:
    return list(zip(names, zip(*rows, strict=True) if rows else [()] * len(names), strict=True))


def as_sheets(source: str, tables: Mapping[str, Stored], unread: Iterable[str]) -> dict[str, Sheet]:
    sheets: dict[str, Sheet] = {}
    keys = {name: _headings(table.key) for name, table in tables.items()}
    for name, table in tables.items():
        rows = len(table.cells[0][1]) if table.cells else 0
        sheets |= from_columns(name, table.cells, np.arange(rows), source)
        links, parts = {}, {}
        for own, other, referred in table.foreign_keys:
            parent, ours = find_name(other, tables), _headings(own)
            if parent is None:
                continue
            pairs = dict(zip(_headings(referred) or keys[parent], ours, strict=False))
            if len(pairs) > 1 and not keys[parent]:
                keys[parent] = list(pairs)
            if pairs and set(pairs) == set(keys[parent]):
                *scope, last = (pairs[part] for part in keys[parent])
                links[last], parts[last] = Link(parent), scope
            elif len(pairs) == 1:
                links.setdefault(ours[0], Link(parent, next(iter(pairs))))
        roles = {heading(column, 0): role for column, role in table.roles.items()}
        sheets[name] = replace(sheets[name], declared=Declared((), links, parts, roles))
    for name, key in keys.items():
        sheets[name] = replace(sheets[name], declared=sheets[name].declared._replace(key=key))
    others = sorted(set(unread) - tables.keys())
    note = f"Not read from {source}: {listing(others)}. To read one, name it in a recipe."
    return with_note(sheets, note, others)


def _headings(names: Iterable[str]) -> list[str]:
    return [heading(name, 0) for name in names]
