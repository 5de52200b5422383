"""A database server, named by a SQLAlchemy URL. No message, recipe or dataset gets its password."""

import re
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from graphstack.errors import GraphstackError, needing
from graphstack.formats.databases.embedded import read_duckdb, read_sqlite
from graphstack.formats.databases.schema import (
    Database,
    ForeignKey,
    Stored,
    by_column,
    chosen,
    quoted,
    whole,
)
from graphstack.formats.tables.sheet import Request, Sheet, check_size, heading

T = TypeVar("T")

CONNECT_SECONDS = 10

_URL = re.compile(r"([A-Za-z][\w+]+)://(.*)", re.DOTALL)
_SECRET = re.compile(r"(?i)pass|pwd|secret|token|key|credential|odbc_connect")
_EMBEDDED = {"sqlite": read_sqlite, "duckdb": read_duckdb}
# For a scheme that names no driver: the one that graphstack uses, and the extra that has it.
_DRIVERS = {
    "postgres": ("postgresql+psycopg", "postgres"),
    "postgresql": ("postgresql+psycopg", "postgres"),
    "mysql": ("mysql+pymysql", "mysql"),
    "mariadb": ("mariadb+pymysql", "mysql"),
}
_CATALOGUES = ("information_schema", "pg_catalog")


def is_url(source: object) -> bool:
    return isinstance(source, str) and bool(_URL.fullmatch(source))


def without_password(url: str) -> str:
    """It is cut by hand, since a URL that cannot be parsed must be shown safely too."""
    scheme, _, rest = url.partition("://")
    if scheme in _EMBEDDED:
        return url
    secret = rf"(?<=[?&])[^=&?]*(?:{_SECRET.pattern.removeprefix('(?i)')})[^=&]*=[^&]*&?"
    login, at, place = re.sub(secret, "", rest, flags=re.IGNORECASE).rpartition("@")
    return f"{scheme}://{login.partition(':')[0]}{at}{place.rstrip('?&')}"


def database_name(url: str) -> str:
    place = without_password(url).partition("://")[2].partition("?")[0]
    return Path(place.partition("/")[2]).stem or "database"


def read_url(url: str, request: Request) -> dict[str, Sheet]:
    scheme, _, rest = url.partition("://")
    if read := _EMBEDDED.get(scheme.partition("+")[0]):  # SQLAlchemy would create a missing file
        path = Path(rest.partition("?")[0].removeprefix("/"))
        if not path.is_file():
            raise GraphstackError(f"There is no database file {path}. Check the path.")
        return read(path, request)
    draw, shown = request.draw or whole, without_password(url)
    return connected(url, "read", lambda connection: draw(_Server(connection, shown, request)))


def connected(url: str, verb: str, work: Callable[[Any], T]) -> T:
    """What `work` gives with a connection to the server. It commits nothing itself."""
    scheme, _, rest = url.partition("://")
    shown, (driver, extra) = without_password(url), _DRIVERS.get(scheme, (scheme, "sql"))
    with needing(extra, f"Reading {shown}"):
        import sqlalchemy
    try:
        address = sqlalchemy.make_url(f"{driver}://{rest}")
        if "@" in rest.partition("?")[0].partition(f"{address.host}")[2] or "@" in str(
            address.host
        ):
            raise ValueError
    except (ValueError, sqlalchemy.exc.ArgumentError):
        raise GraphstackError(
            f"{shown} is not a database's URL. Write it as postgresql://USER@HOST:PORT/NAME, "
            "with %40 for an @ in a password."
        ) from None
    if driver.endswith(("psycopg", "pymysql")) and "connect_timeout" not in address.query:
        address = address.update_query_dict({"connect_timeout": str(CONNECT_SECONDS)})
    checked = "the address, user and password"
    try:
        with needing(extra, f"Reading {shown}"):
            engine = sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool)
        odd_types = warnings.catch_warnings(action="ignore", category=sqlalchemy.exc.SAWarning)
        with engine.connect() as connection, odd_types:
            checked = checked if verb == "read" else "the table's name, and what depends on it"
            return work(connection)
    except sqlalchemy.exc.NoSuchModuleError:
        cause = f"no SQLAlchemy dialect for {scheme} is installed"
    except sqlalchemy.exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", None) or error).strip().splitlines()[0].rstrip(".")
        secrets = [address.password, *(v for k, v in address.query.items() if _SECRET.search(k))]
        for secret in filter(None, secrets):
            cause = cause.replace(str(secret), "***")
    # Raised out here, so that the driver's error, which may hold the password, is not attached.
    raise GraphstackError(f"Cannot {verb} {shown}: {cause}. Check {checked}.")


class _Server(Database):
    """All in one transaction, which the server is told is read-only and is never committed."""

    def __init__(self, connection: Any, source: str, request: Request) -> None:
        import sqlalchemy

        dialect = connection.dialect.name
        if request.draw and dialect != "postgresql":
            raise GraphstackError(
                f"--sample works on SQLite, DuckDB and PostgreSQL, and {source} is {dialect}. "
                "Leave it out."
            )
        if dialect in ("postgresql", "mysql", "mariadb"):
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        inspector = sqlalchemy.inspect(connection)
        tables, views = inspector.get_table_names(), inspector.get_view_names()
        places: dict[str, tuple[str | None, str]] = {
            name: (None, name) for name in [*tables, *views]
        }
        if dialect == "postgresql":
            partitions = "SELECT relname FROM pg_class WHERE relispartition"
            parts = set(connection.exec_driver_sql(partitions).scalars())
            tables = [name for name in tables if name not in parts]  # their table has their rows
            for schema in {*inspector.get_schema_names()} - {
                inspector.default_schema_name,
                *_CATALOGUES,
            }:
                others = {f"{schema}.{n}": (schema, n) for n in inspector.get_table_names(schema)}
                places, views = places | others, [*views, *others]
        self._connection, self._inspector, self._names = connection, inspector, places
        self._lists: dict[str, list[str]] = {}
        names = chosen(source, sorted(tables), views, request)
        # To SQLAlchemy, a colon would begin a parameter.
        escaped = {name: quoted(*places[name]).replace(":", r"\:") for name in names}
        super().__init__(source, escaped, views if request.wanted is None else ())

    def column(self, name: str, column: str) -> str:
        return super().column(name, column).replace(":", r"\:")

    def rows(self, query: str) -> list[Any]:
        from sqlalchemy import text

        return list(self._connection.execute(text(query), self._lists))

    def among(self, name: str, column: str, texts: Sequence[str]) -> str:
        schema, table = self._names[name]
        kinds = {
            heading(c["name"], 0): c["type"] for c in self._inspector.get_columns(table, schema)
        }
        is_whole = "INT" in type(kinds[column]).__name__  # the server would refuse other texts
        fitting = [text for text in texts if not is_whole or re.fullmatch("-?[0-9]{1,18}", text)]
        self._lists[place := f"list{len(self._lists)}"] = fitting
        listed = f"CAST(:{place} AS bigint[])" if is_whole else f":{place}"
        return f"{self.column(name, column)} = ANY({listed})"

    def stored(self, name: str, clause: str) -> Stored:
        import sqlalchemy as sql

        connection, inspector, (schema, name) = self._connection, self._inspector, self._names[name]

        def selected(column: dict[str, Any]) -> Any:
            value: Any = sql.column(
                column["name"]
            )  # with no type, the driver's value comes as it is
            if connection.dialect.name != "postgresql":
                return value
            if isinstance(column["type"], sql.Date | sql.DateTime):
                return sql.case((sql.func.isfinite(value), value))
            return (
                sql.cast(value, sql.Numeric) if type(column["type"]).__name__ == "MONEY" else value
            )

        columns, table = inspector.get_columns(name, schema), sql.table(name, schema=schema)
        query = sql.select(*map(selected, columns)).select_from(table)
        if clause:
            query = query.suffix_with(sql.text(clause))
        else:
            count = connection.scalar(sql.select(sql.func.count()).select_from(table))
            check_size(f"{name} in {self.source}", count, len(columns))
        foreign_keys = [
            ForeignKey(
                each["constrained_columns"],
                ".".join(filter(None, [each["referred_schema"], each["referred_table"]])),
                each["referred_columns"],
            )
            for each in inspector.get_foreign_keys(name, schema)
        ]
        return Stored(
            by_column(
                [column["name"] for column in columns], connection.execute(query, self._lists).all()
            ),
            inspector.get_pk_constraint(name, schema)["constrained_columns"],
            foreign_keys,
            {c["name"]: "date" for c in columns if isinstance(c["type"], sql.Date | sql.DateTime)},
            [schema, name] if schema else (),
        )
