"""What every database's reader gives: rows, and the keys that its schema declares."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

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
    place: Sequence[str] = ()  # its schema and its name, if it is not in the default schema

    @property
    def headings(self) -> list[str]:
        return [heading(name, place) for place, (name, _) in enumerate(self.cells)]


class Database(ABC):
    """An open database. Tables and columns go by graphstack's names, and values as parameters."""

    # An `id` less what exports change, as `data.spelling.folded` gives it.
    folded = r"regexp_replace(regexp_replace(lower(id), '[\s\xa0]', '', 'g'), '^0+|\.0+$', '', 'g')"

    def __init__(self, source: str, places: Mapping[str, str], unread: Iterable[str]) -> None:
        """`places` has each table that is to be read, as SQL names it."""
        self.source, self.places, self.unread = source, places, unread
        self._columns: dict[str, dict[str, str]] = {}

    @abstractmethod
    def stored(self, name: str, clause: str) -> Stored:
        """A table, or the rows that the SQL after its name leaves."""

    @abstractmethod
    def rows(self, query: str) -> Sequence[Sequence[Any]]: ...

    @abstractmethod
    def among(self, name: str, column: str, texts: Sequence[str]) -> str:
        """SQL that holds where the column has one of the values that these texts spell."""

    def order(self, name: str) -> str:
        """What follows a WHERE, if the rows would otherwise come in any order."""
        return ""

    def columns(self, name: str) -> Mapping[str, str]:
        if name not in self._columns:
            empty = self.stored(name, "LIMIT 0")
            self._columns[name] = dict(
                zip(empty.headings, (n for n, _ in empty.cells), strict=True)
            )
        return self._columns[name]

    def column(self, name: str, column: str) -> str:
        return quoted(self.columns(name)[column])

    def distinct(self, name: str, column: str, most: int) -> Sequence[Sequence[Any]]:
        return self.rows(
            f"SELECT * FROM {self._values(name, [column], False)} ORDER BY 1 DESC LIMIT {most:d}"
        )

    def count(
        self,
        name: str,
        clause: str = "",
        *,
        filled: Sequence[str] = (),
        distinct: Sequence[str] = (),
    ) -> int:
        """Of the rows, of those in which some columns are filled, or of their values."""
        rows = f"{self.places[name]} {clause}"
        if filled or distinct:
            rows = self._values(name, filled or distinct, not distinct)
        return int(self.rows(f"SELECT count(*) FROM {rows}")[0][0])

    def lowest(
        self, name: str, columns: Sequence[str], count: int, are_unique: bool
    ) -> Sequence[Sequence[Any]]:
        """The values with the lowest hashes: a sample that every database draws alike."""
        text = " || '/' || ".join(f"CAST({self.column(name, each)} AS TEXT)" for each in columns)
        values = self._values(name, columns, are_unique)
        return self.rows(f"SELECT * FROM {values} ORDER BY md5({text}) LIMIT {count:d}")

    def extremes(self, name: str, column: str) -> list[str]:
        """Clauses that leave a row with the least value, and one with the greatest."""
        value = self.column(name, column)
        return [
            f"WHERE {value} IS NOT NULL ORDER BY {value} {way} LIMIT 1" for way in ("ASC", "DESC")
        ]

    def respells(self, child: tuple[str, str], parent: tuple[str, str], texts: list[bool]) -> bool:
        """Whether a table's column holds a key of another only in some other spelling.

        `texts` says which of the two are stored as text. In the other, 12.0 is spelled 12.
        """

        def ids(place: tuple[str, str], is_text: bool) -> str:
            text = f"CAST({self.column(*place)} AS TEXT)"
            bare = f"WHEN {text} LIKE '%.0' THEN substr({text}, 1, length({text}) - 2)"
            text = text if is_text else f"CASE {bare} ELSE {text} END"
            return f"SELECT {text} AS id FROM {self.places[place[0]]}"

        ours, keys = map(ids, (child, parent), texts)
        look = f"SELECT {self.folded} FROM ({{}}) AS ids WHERE id <> ''"
        strays = look.format(f"{ours} EXCEPT {keys}")
        return bool(self.rows(f"{strays} INTERSECT {look.format(keys)} LIMIT 1"))

    def _values(self, name: str, columns: Sequence[str], are_unique: bool) -> str:
        listed = [self.column(name, each) for each in columns]
        filled = " AND ".join(f"{each} IS NOT NULL" for each in listed)
        select = "SELECT" if are_unique else "SELECT DISTINCT"
        return f"({select} {', '.join(listed)} FROM {self.places[name]} WHERE {filled}) AS listed"


def quoted(*names: str | None) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names if name is not None)


def whole(database: Database) -> dict[str, Sheet]:
    stored = {name: database.stored(name, "") for name in database.places}
    return as_sheets(database.source, stored, database.unread)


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
        declared, place = Declared((), links, parts, roles), table.place or [name]
        sheets[name] = replace(sheets[name], declared=declared, stored_as=place)
    for name, key in keys.items():
        sheets[name] = replace(sheets[name], declared=sheets[name].declared._replace(key=key))
    others = sorted(set(unread) - tables.keys())
    note = f"Not read from {source}: {listing(others)}. To read one, name it in a recipe."
    return with_note(sheets, note, others)


def _headings(names: Iterable[str]) -> list[str]:
    return [heading(name, 0) for name in names]
