"""Real databases that hold some DataFrames, and a check that a query gives `predict`'s table."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest

PASSWORD = "tide-Table9"
ENGINES = ("duckdb", "sqlite", "postgresql")
FAILURES = (duckdb.Error, sqlite3.Error, psycopg.Error)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def postgres_server():
    """The URL, less a database, of a server from Debian's package. It will not run as root."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if programs is None:
        pytest.skip("PostgreSQL is not installed")
    user, port = "postgres" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        login = "-U", "ann", "-A", "scram-sha-256", "--pwfile", "password"
        run("initdb", *login, "-E", "UTF8", "--locale", "C", "--no-sync")
        run("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F", "-w", "start")
        try:
            yield f"postgresql://ann:{PASSWORD}@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def typed(name, column, text):
    kinds = {"boolean": "BOOLEAN", "integer": "BIGINT", "floating": "FLOAT8", "date": "DATE"}
    kinds["datetime64"] = "TIMESTAMPTZ" if getattr(column.dtype, "tz", None) else "TIMESTAMP"
    return f"{quoted(name)} {kinds.get(pd.api.types.infer_dtype(column), text)}"


def rows_of(frame):
    return frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)


class Database:
    """`place` is a file, or a PostgreSQL database's URL. Its session is not in UTC."""

    def __init__(self, dialect, place=":memory:"):
        self.dialect, self.place = dialect, str(place)
        if dialect == "postgresql":
            self.connection = psycopg.connect(self.place, autocommit=True)
            self.connection.execute("SET jit = off")
        else:
            self.connection = {"duckdb": duckdb, "sqlite": sqlite3}[dialect].connect(self.place)
        if dialect == "duckdb":
            self.connection.execute("SET threads = 1")
        if dialect != "sqlite":
            self.connection.execute("SET TimeZone = 'Asia/Tokyo'")

    def fill(self, tables, text="TEXT"):
        for name, frame in tables.items():
            table, run = quoted(name), self.connection.execute
            run(f"DROP TABLE IF EXISTS {table}")
            columns = ", ".join(typed(*each, text) for each in frame.items())
            run(f"CREATE TABLE {table} ({columns})")
            if self.dialect == "duckdb":
                self.connection.register("incoming", frame)
                run(f"INSERT INTO {table} FROM incoming")
                self.connection.unregister("incoming")
            elif self.dialect == "sqlite":
                dated = frame.select_dtypes(["datetime", "datetimetz"])
                texts = frame.assign(
                    **{c: dated[c].astype(str).mask(dated[c].isna()) for c in dated}
                )
                marks = ", ".join("?" * len(frame.columns))
                self.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows_of(texts))
                self.connection.commit()
            else:
                with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                    for row in rows_of(frame):
                        copy.write_row(row)
                run(f"ANALYZE {table}")
        return self

    def query(self, sql):
        found = self.connection.execute(sql)
        if self.dialect == "duckdb":
            return found.df()
        return pd.DataFrame(found.fetchall(), columns=[each[0] for each in found.description])


def difference(found, expected):
    """The most that two tables of scores differ by. Their columns and examples must be the same."""
    assert list(found) == list(expected)
    ids = list(expected)[: list(expected).index("value")]

    def ordered(table):
        if "at" in ids:
            table = table.assign(at=pd.to_datetime(table["at"], format="ISO8601").dt.as_unit("us"))
        return table.astype(dict.fromkeys({*ids} - {"at"}, object)).sort_values(ids)

    found, expected = ordered(found), ordered(expected)
    assert found[ids].to_numpy().tolist() == expected[ids].to_numpy().tolist()
    numbers = list(expected)[len(ids) + ("probability" in expected) :]
    if "probability" in expected:  # of two classes that are as likely, either may be named
        each = expected.filter(like="probability").to_numpy()
        tied = (np.abs(each - each[:, :1]) < 1e-9).sum(axis=1) > 2
        is_same = found["value"].to_numpy(object) == expected["value"].to_numpy(object)
        assert (is_same | tied | (np.abs(each[:, 0] - 0.5) < 1e-9)).all()
    return np.abs(found[numbers].to_numpy(float) - expected[numbers].to_numpy(float)).max()
