"""SQLite and DuckDB files."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from hashlib import md5
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa

from graphstack.data.spelling import folded
from graphstack.errors import GraphstackError, needing
from graphstack.formats.content import first_bytes
from graphstack.formats.databases.schema import (
    Database,
    ForeignKey,
    Stored,
    by_column,
    chosen,
    quoted,
    whole,
)
from graphstack.formats.tables.sheet import Request, Sheet, check_size

SAMPLING_MEMORY = "1500MB"
_INTEGER = re.compile(r"-?[0-9]{1,18}")
_DATE_TYPE = re.compile(r"(?i)date|timestamp")


def is_sqlite(path: Path) -> bool:
    return first_bytes(path, 16) == b"SQLite format 3\0"


def is_duckdb(path: Path) -> bool:
    return first_bytes(path, 12)[8:] == b"DUCK"


def read_sqlite(path: Path, request: Request) -> dict[str, Sheet]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            return (request.draw or whole)(_SQLite(connection, path, request))
    except sqlite3.Error as error:
        raise GraphstackError(f"{path} cannot be read as a SQLite database: {error}.") from None


def read_duckdb(path: Path, request: Request) -> dict[str, Sheet]:
    with needing("duckdb", f"Reading {path}"):
        import duckdb
    settings: dict[str, Any] = {"enable_external_access": False}  # a view may name any file
    if request.draw:  # or it would keep all that it scans
        settings["memory_limit"] = SAMPLING_MEMORY
    try:
        with duckdb.connect(str(path), read_only=True, config=settings) as connection:
            return (request.draw or whole)(_DuckDB(connection, path, request))
    except duckdb.Error as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise GraphstackError(f"{path} cannot be read as a DuckDB database: {cause}.") from None


class _SQLite(Database):
    """Read as raw rows, since a column may mix types."""

    folded = "folded(id)"

    def __init__(self, connection: sqlite3.Connection, path: Path, request: Request) -> None:
        self._connection, self._lists = connection, dict[str, str]()
        connection.execute("PRAGMA trusted_schema = OFF")
        connection.execute("BEGIN")
        connection.create_function(
            "md5", 1, lambda text: md5(text.encode(), usedforsecurity=False).hexdigest()
        )
        connection.create_function("folded", 1, folded)
        listed = self.rows(
            "SELECT name, type FROM sqlite_master WHERE substr(name, 1, 7) <> 'sqlite_'"
        )
        tables, views = ([n for n, its in listed if its == kind] for kind in ("table", "view"))
        places = {name: quoted(name) for name in chosen(str(path), tables, views, request)}
        super().__init__(str(path), places, views if request.wanted is None else ())

    def rows(self, query: str) -> list[Any]:
        return self._connection.execute(query, self._lists).fetchall()

    def among(self, name: str, column: str, texts: Sequence[str]) -> str:
        numbers = [int(text) for text in texts if _INTEGER.fullmatch(text)]  # for untyped columns
        self._lists[place := f"list{len(self._lists)}"] = json.dumps([*texts, *numbers])
        return f"{self.column(name, column)} IN (SELECT value FROM json_each(:{place}))"

    def stored(self, name: str, clause: str) -> Stored:
        execute = self._connection.execute
        columns = execute("SELECT name, type, pk FROM pragma_table_info(?)", [name]).fetchall()
        if not clause:
            check_size(f"{name} in {self.source}", self.count(name), len(columns))
        constraints = defaultdict(list)
        for number, parent, own, referred in execute(
            'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id, seq',
            [name],
        ):
            constraints[number, parent].append((own, referred))
        foreign_keys = [
            ForeignKey([own for own, _ in pairs], parent, [to for _, to in pairs if to])
            for (_, parent), pairs in constraints.items()
        ]
        rows = execute(f"SELECT * FROM {self.places[name]} {clause or 'NOT INDEXED'}", self._lists)
        cells = by_column([each[0] for each in rows.description], rows.fetchall())
        key = [column for column, _, place in sorted(columns, key=lambda each: each[2]) if place]
        roles = {column: "date" for column, kind, _ in columns if _DATE_TYPE.match(kind)}
        return Stored(cells, key, foreign_keys, roles)


class _DuckDB(Database):
    """Tables outside the main schema are named `schema.table`."""

    def __init__(self, connection: Any, path: Path, request: Request) -> None:
        self._connection, self._numbers = connection, count()
        listed = self.rows(
            "SELECT table_schema, table_name, table_type FROM information_schema.tables"
        )
        self._names = {_within(schema, name): (schema, name) for schema, name, _ in listed}
        views = [_within(schema, name) for schema, name, kind in listed if kind == "VIEW"]
        self._views = views
        names = chosen(str(path), [n for n in self._names if n not in views], views, request)
        places = {name: quoted(*self._names[name]) for name in names}
        super().__init__(str(path), places, views if request.wanted is None else ())

    def rows(self, query: str) -> list[Any]:
        return list(self._connection.execute(query).fetchall())

    def among(self, name: str, column: str, texts: Sequence[str]) -> str:
        value, place = self.column(name, column), f"graphstack_list{next(self._numbers)}"
        self._connection.register(place, pa.table({"id": pa.array(texts, pa.string())}))
        (kind,) = self._connection.sql(f"SELECT {value} FROM {self.places[name]}").types
        return f"{value} IN (SELECT TRY_CAST(id AS {kind}) FROM {place})"

    def order(self, name: str) -> str:
        return "ORDER BY ALL" if name in self._views else "ORDER BY rowid"

    def stored(self, name: str, clause: str) -> Stored:
        schema, table = self._names[name]
        constraints = self._connection.execute(
            "SELECT constraint_type, constraint_column_names, referenced_table, "
            "referenced_column_names FROM duckdb_constraints() "
            "WHERE schema_name = ? AND table_name = ?",
            [schema, table],
        ).fetchall()
        key: list[str] = next(
            (columns for kind, columns, *_ in constraints if kind == "PRIMARY KEY"), []
        )
        foreign_keys = [
            ForeignKey(columns, _within(schema, parent), referred)
            for kind, columns, parent, referred in constraints
            if kind == "FOREIGN KEY"
        ]
        rows = self._connection.sql(f"SELECT * FROM {self.places[name]} {clause}")
        if not clause:
            check_size(f"{table} in {self.source}", *rows.shape)
        found = rows.to_arrow_table()
        cells = list(zip(found.column_names, found.columns, strict=True))
        return Stored(cells, key, foreign_keys, place=[schema, table] * (schema != "main"))


def _within(schema: str, name: str) -> str:
    return name if schema == "main" else f"{schema}.{name}"
