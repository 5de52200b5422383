"""A table of scores, in a database that is there already. It appears whole or not at all."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from graphstack.errors import GraphstackError, InputError, needing
from graphstack.formats.databases.embedded import is_duckdb, is_sqlite
from graphstack.formats.databases.remote import connected, is_url, without_password
from graphstack.formats.databases.schema import quoted

_SQLITE_TYPES = {"f": "REAL", "i": "INTEGER", "b": "BOOLEAN", "M": "TIMESTAMP"}


def write_table(rows: pd.DataFrame | None, place: Any, name: str | None, *, force: bool) -> str:
    """Gives the database as it may be shown. With no rows, it only refuses what it would refuse.

    Except in SQLite, `name` may begin with a schema's. Only `force` replaces a table.
    """
    if place is None or not name:
        raise InputError(
            "Name both the database, with --out (out=), and the table, with --table (table=)."
        )
    scheme, _, rest = str(place).partition("://")
    is_file = not is_url(place) or scheme.partition("+")[0] in ("sqlite", "duckdb")
    shown = without_password(place) if is_url(place) else str(place)

    def allow(*, exists: object) -> None:
        if exists and not force:
            raise GraphstackError(
                f"{shown} already has a table {name}. Name another, or replace it with --force "
                "(force=True)."
            )

    if not is_file:
        connected(place, "write to", lambda connection: _server(connection, rows, name, allow))
        return shown
    path = Path(rest.partition("?")[0].removeprefix("/") if is_url(place) else place).expanduser()
    if not path.is_file() or not (is_sqlite(path) or is_duckdb(path)):
        raise GraphstackError(f"There is no SQLite or DuckDB file {path}. Check the path.")
    (_sqlite if is_sqlite(path) else _duckdb)(path, rows, name, allow)
    return shown


def _server(connection: Any, rows: pd.DataFrame | None, name: str, allow: Any) -> None:
    import sqlalchemy

    schema, _, table = name.rpartition(".")
    allow(exists=(exists := sqlalchemy.inspect(connection).has_table(table, schema or None)))
    if rows is not None:
        if exists:
            sqlalchemy.Table(table, sqlalchemy.MetaData(), schema=schema or None).drop(connection)
        rows.to_sql(table, connection, schema=schema or None, index=False, chunksize=10_000)
        connection.commit()


def _sqlite(path: Path, rows: pd.DataFrame | None, name: str, allow: Any) -> None:
    try:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("BEGIN IMMEDIATE")
            same = "SELECT 1 FROM sqlite_master WHERE name = ? COLLATE NOCASE"
            allow(exists=database.execute(same, [name]).fetchall())
            if rows is None:
                return
            kinds = (f"{quoted(c)} {_SQLITE_TYPES.get(rows[c].dtype.kind, 'TEXT')}" for c in rows)
            database.execute(f"DROP TABLE IF EXISTS {quoted(name)}")
            database.execute(f"CREATE TABLE {quoted(name)} ({', '.join(kinds)})")
            plain = rows.astype(dict.fromkeys(rows.select_dtypes("datetime"), str))
            insert = f"INSERT INTO {quoted(name)} VALUES ({', '.join('?' * len(rows.columns))})"
            database.executemany(insert, plain.itertuples(index=False))
    except sqlite3.Error as error:
        raise GraphstackError(f"Cannot write to {path}: {error}.") from None


def _duckdb(path: Path, rows: pd.DataFrame | None, name: str, allow: Any) -> None:
    with needing("duckdb", f"Writing to {path}"):
        import duckdb
    schema, _, table = name.rpartition(".")
    same = """SELECT 1 FROM information_schema.tables
        WHERE lower(table_schema) = lower(?) AND lower(table_name) = lower(?)"""
    try:
        with duckdb.connect(str(path)) as database:
            allow(exists=database.execute(same, [schema or "main", table]).fetchall())
            if rows is not None:
                whole = quoted(schema or "main", table)
                database.from_df(rows).query("r", f"CREATE OR REPLACE TABLE {whole} AS FROM r")
    except duckdb.Error as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise GraphstackError(f"Cannot write to {path}: {cause}.") from None
