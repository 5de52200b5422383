"""SQLite and DuckDB files."""

import re
import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

from graphstack.errors import GraphstackError, needing
from graphstack.formats.content import first_bytes
from graphstack.formats.databases.schema import ForeignKey, Stored, as_sheets, by_column, chosen
from graphstack.formats.tables.sheet import Request, Sheet, check_size

_DATE_TYPE = re.compile(r"(?i)date|timestamp")


def is_sqlite(path: Path) -> bool:
    return first_bytes(path, 16) == b"SQLite format 3\0"


def is_duckdb(path: Path) -> bool:
    return first_bytes(path, 12)[8:] == b"DUCK"


def read_sqlite(path: Path, request: Request) -> dict[str, Sheet]:
    """From raw rows, since a column of SQLite may mix types."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            database.execute("BEGIN")
            listed = database.execute(
                "SELECT name, type FROM sqlite_master WHERE substr(name, 1, 7) <> 'sqlite_'"
            ).fetchall()
            tables, views = ([n for n, its in listed if its == kind] for kind in ("table", "view"))
            names = chosen(str(path), tables, views, request)
            stored = {name: _sqlite_table(database, name, path) for name in names}
    except sqlite3.Error as error:
        raise GraphstackError(f"{path} cannot be read as a SQLite database: {error}.") from None
    return as_sheets(str(path), stored, views if request.wanted is None else ())


def _sqlite_table(database: sqlite3.Connection, name: str, path: Path) -> Stored:
    columns = database.execute("SELECT name, type, pk FROM pragma_table_info(?)", [name]).fetchall()
    (count,) = database.execute(f"SELECT count(*) FROM {_quoted(name)}").fetchone()
    check_size(f"{name} in {path}", count, len(columns))
    constraints = defaultdict(list)
    for number, parent, own, referred in database.execute(
        'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id, seq', [name]
    ):
        constraints[number, parent].append((own, referred))
    foreign_keys = [
        ForeignKey([own for own, _ in pairs], parent, [to for _, to in pairs if to])
        for (_, parent), pairs in constraints.items()
    ]
    rows = database.execute(f"SELECT * FROM {_quoted(name)} NOT INDEXED")
    cells = by_column([each[0] for each in rows.description], rows.fetchall())
    key = [column for column, _, place in sorted(columns, key=lambda each: each[2]) if place]
    roles = {column: "date" for column, kind, _ in columns if _DATE_TYPE.match(kind)}
    return Stored(cells, key, foreign_keys, roles)


def read_duckdb(path: Path, request: Request) -> dict[str, Sheet]:
    """Tables outside the main schema are named `schema.table`."""
    with needing("duckdb", f"Reading {path}"):
        import duckdb
    settings: dict[str, Any] = {"enable_external_access": False}  # a view may name any file
    try:
        with duckdb.connect(str(path), read_only=True, config=settings) as database:
            listed = database.execute(
                "SELECT table_schema, table_name, table_type FROM information_schema.tables"
            ).fetchall()
            places = {_within(schema, name): (schema, name) for schema, name, _ in listed}
            views = [_within(schema, name) for schema, name, kind in listed if kind == "VIEW"]
            names = chosen(str(path), [n for n in places if n not in views], views, request)
            stored = {name: _duckdb_table(database, *places[name], path) for name in names}
    except duckdb.Error as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise GraphstackError(f"{path} cannot be read as a DuckDB database: {cause}.") from None
    return as_sheets(str(path), stored, views if request.wanted is None else ())


def _duckdb_table(database: Any, schema: str, name: str, path: Path) -> Stored:
    constraints = database.execute(
        "SELECT constraint_type, constraint_column_names, referenced_table, "
        "referenced_column_names FROM duckdb_constraints() "
        "WHERE schema_name = ? AND table_name = ?",
        [schema, name],
    ).fetchall()
    key: list[str] = next(
        (columns for kind, columns, *_ in constraints if kind == "PRIMARY KEY"), []
    )
    foreign_keys = [
        ForeignKey(columns, _within(schema, parent), referred)
        for kind, columns, parent, referred in constraints
        if kind == "FOREIGN KEY"
    ]
    rows = database.sql(f"SELECT * FROM {_quoted(schema)}.{_quoted(name)}")
    check_size(f"{name} in {path}", *rows.shape)
    table = rows.to_arrow_table()
    return Stored(list(zip(table.column_names, table.columns, strict=True)), key, foreign_keys)


def _within(schema: str, name: str) -> str:
    return name if schema == "main" else f"{schema}.{name}"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
