"""A few rows of each table of a large database, enough to infer its keys and links from."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from graphstack.formats.databases.schema import Database, Stored, as_sheets
from graphstack.formats.tables import names
from graphstack.formats.tables.column import Column
from graphstack.formats.tables.roles import role_of
from graphstack.formats.tables.sheet import Sheet
from graphstack.formats.tables.typed import from_columns

FEWEST_ROWS, FIRST_ROWS, MOST_ROWS = 500, 5000, 200_000


def pilot(database: Database, counts: Mapping[str, int]) -> dict[str, Sheet]:
    """The first rows of each table, and the rows that the others may point at."""
    stored = {name: _first_rows(database, name, count) for name, count in counts.items()}
    sheets = as_sheets(database.source, stored, ())
    for name in sorted(counts, key=counts.__getitem__, reverse=True):  # children mostly first
        key = _likely_key(sheets[name], counts) if counts[name] > FIRST_ROWS else None
        pointing = list(_pointing(sheets, name, key)) if key else []
        if key and pointing:
            texts = sorted({text for each in (key, *pointing) for text in each.texts})
            among = database.among(name, key.name, texts)
            stored[name] = database.stored(
                name, f"WHERE {among} {database.order(name)} LIMIT {MOST_ROWS}"
            )
            sheets[name] = as_sheets(database.source, {name: stored[name]}, ())[name]
    return as_sheets(database.source, stored, ())


def _first_rows(database: Database, name: str, count: int) -> Stored:
    """Or later ones, if they fill more columns: a link may be newer than its table."""

    def taken(where: str) -> tuple[Stored, set[str]]:
        stored = database.stored(name, f"{where} LIMIT {FIRST_ROWS}")
        columns = as_sheets(database.source, {name: stored}, ())[name].columns
        return stored, {n for n in stored.headings if n in columns and not columns[n].filled}

    first, empty = taken("")
    if count <= FIRST_ROWS or not empty:
        return first
    tests = (f"{database.column(name, each)} IS NOT NULL" for each in sorted(empty))
    later, still = taken(f"WHERE {' OR '.join(tests)}")
    is_fuller = still < empty and len(later.cells[0][1]) >= FEWEST_ROWS
    return later if is_fuller else first


def _likely_key(sheet: Sheet, tables: Mapping[str, int]) -> Column | None:
    unique = [column for column in sheet.columns.values() if column.is_unique]
    own = [each for each in unique if [each.name] == list(sheet.declared.key)]
    own += [each for each in unique if names.is_own_id(each.name, sheet.name)]
    first = [each for each in unique if each.name == next(iter(sheet.columns))]
    own += [c for c in first if not any(names.names_table(c.name, t) for t in tables)]
    return next(iter(own), None)


def _pointing(sheets: Mapping[str, Sheet], parent: str, key: Column) -> Iterator[Column]:
    """The columns that might hold this key, by their names or by being text."""
    for sheet in sheets.values():
        for name, column in sheet.columns.items():
            if column is key or name in sheet.declared.links or names.is_plain_key(name):
                continue
            named = {table for table in sheets if names.names_table(name, table) == 3}
            is_vague = names.could_be_end(name) or names.is_party(name) or names.is_serial(name)
            is_alike = column.is_text == key.is_text and column.hint == key.hint
            if parent in named or (
                is_alike and not named and (is_vague or key.is_text or name == key.name)
            ):
                yield column


def with_roles(database: Database, sheet: Sheet, label: str | None) -> Sheet:
    """What is only 0 and 1 in a sample may be a count, and other rows may have DNF for a number."""
    roles = dict(sheet.declared.roles)
    for name in database.columns(sheet.name).keys() & sheet.columns.keys() - {*roles, label}:
        column = sheet.columns[name]
        role = role_of(column)
        if role == "flag" or (role == "number" and column.is_text and not column.hint):
            values = [value for (value,) in database.distinct(sheet.name, name, FIRST_ROWS)]
            found = role_of(
                from_columns("", [(name, values)], np.arange(len(values)))[""].columns[name]
            )
            roles |= {name: found} if found != role and found in ("category", "number") else {}
    return replace(sheet, declared=sheet.declared._replace(roles=roles))
