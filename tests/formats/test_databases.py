"""The same tables from files, a workbook and real databases."""

import json
import sqlite3
import sys
from contextlib import closing
from datetime import date, datetime, timedelta

import duckdb
import pandas as pd
import psycopg
import pytest
from sql_engines import PASSWORD, free_port, postgres_server

import graphstack as gs

OPTIONS = {"target": "customers.churned", "as_of": "now"}
SCHEMA = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, zip TEXT, joined DATE, vip BOOLEAN,
    churned BOOLEAN);
CREATE TABLE products (sku TEXT PRIMARY KEY, price NUMERIC(8, 2));
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id),
    sku TEXT REFERENCES products (sku), placed_at TIMESTAMP, quantity INTEGER);
CREATE TABLE likes (customer_id INTEGER REFERENCES customers (id),
    sku TEXT REFERENCES products (sku), PRIMARY KEY (customer_id, sku));
"""
ROWS = {
    "customers": [
        (
            i,
            f"0{1230 + i % 3}",
            date(2023, 1 + i % 12, 5),
            i % 3 == 0,
            None if i > 37 else i % 2 == 0,
        )
        for i in range(1, 41)
    ],
    "products": [(f"p{i}", None if i == 3 else 1.25 * i) for i in range(8)],
    "orders": [
        (i, 1 + i * 7 % 40, f"p{i % 8}", datetime(2024, 1, 1) + timedelta(hours=7 * i), 1 + i % 4)
        for i in range(1, 101)
    ],
    "likes": [(1 + i, f"p{i * 3 % 8}") for i in range(30)],
}
COLUMNS = {
    "customers": ["id", "zip", "joined", "vip", "churned"],
    "products": ["sku", "price"],
    "orders": ["id", "customer_id", "sku", "placed_at", "quantity"],
    "likes": ["customer_id", "sku"],
}
FRAMES = {name: pd.DataFrame(rows, columns=COLUMNS[name]) for name, rows in ROWS.items()}
# Nothing but the declarations says what these columns point at.
DECLARED = """
CREATE TABLE rooms (site INTEGER, nr INTEGER, seats INTEGER, PRIMARY KEY (site, nr));
CREATE TABLE staff (badge INTEGER PRIMARY KEY, tall BOOLEAN);
CREATE TABLE talks (id INTEGER PRIMARY KEY, points INTEGER REFERENCES staff (badge), a INTEGER,
    b INTEGER, FOREIGN KEY (a, b) REFERENCES rooms (site, nr));
INSERT INTO rooms VALUES (1, 1, 20), (1, 2, 35), (2, 1, 50);
INSERT INTO staff VALUES (1, true), (2, false), (3, true);
INSERT INTO talks VALUES (1, 2, 1, 2), (2, 2, 2, 1);
"""


def fill(connection, script, mark="?"):
    for statement in filter(str.strip, script.split(";")):
        connection.execute(statement)
    for name, rows in ROWS.items() if script is SCHEMA else ():
        insert = f"INSERT INTO {name} VALUES ({', '.join([mark] * len(rows[0]))})"
        for row in rows:
            connection.execute(insert, [str(c) if isinstance(c, date) else c for c in row])
    connection.commit()


def embedded(folder, kind, script):
    path = folder / "shop.db"
    with closing({"sqlite": sqlite3, "duckdb": duckdb}[kind].connect(str(path))) as connection:
        fill(connection, script)
    return path


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as url:
        odd = """CREATE TABLE t (id numeric(20) PRIMARY KEY, ends date, fee money,
            wait interval, tags bigint[], doc jsonb); CREATE VIEW v AS SELECT 1;
            INSERT INTO t VALUES
            (1, 'infinity', 12.5, '6 hours', '{9007199254740993,NULL}', '{"k": 2}'),
            (2, '2020-01-02', 1, '1 day', '{}', '{"k": 3}')"""
        for name, script in {"shop": SCHEMA, "declared": DECLARED, "odd": odd}.items():
            with psycopg.connect(f"{url}/postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            with psycopg.connect(f"{url}/{name}") as connection:
                fill(connection, script, "%s")
        yield url


@pytest.fixture(scope="module")
def expected():
    data = gs.from_tables(FRAMES, **OPTIONS)
    assert {("zip", "1", "01231"), ("placed_at", "1", "2024-01-01T07:00:00")} <= set(data.facts())
    assert (len(data.facts()), len(data.unlabelled())) == (557, 3)
    return data


def saved(folder, form):
    if form in ("sqlite", "duckdb"):
        return embedded(folder, form, SCHEMA)
    if form == "xlsx":
        with pd.ExcelWriter(folder / "shop.xlsx") as book:
            for name, frame in FRAMES.items():
                frame.to_excel(book, sheet_name=name, index=False)
        return folder / "shop.xlsx"
    writers = {
        "parquet": pd.DataFrame.to_parquet,
        "feather": pd.DataFrame.to_feather,
        "json": lambda frame, path: frame.to_json(path, orient="records", date_format="iso"),
        "jsonl": lambda f, path: f.to_json(path, orient="records", date_format="iso", lines=True),
        "dat": lambda frame, path: frame.to_csv(path, sep="|", index=False),
    }
    for name, frame in FRAMES.items():
        write = writers.get(form, lambda frame, path: frame.to_csv(path, index=False))
        write(frame, folder / f"{name}.{form}")
    return folder


@pytest.mark.parametrize(
    "form",
    ["csv", "csv.zip", "dat", "parquet", "feather", "json", "jsonl", "xlsx", "sqlite", "duckdb"],
)
def test_every_form_gives_the_same_dataset(tmp_path, expected, form):
    (folder := tmp_path / "shop").mkdir()
    assert gs.read(saved(folder, form), write_recipe=tmp_path / "r.toml", **OPTIONS) == expected
    assert gs.read(tmp_path / "r.toml") == gs.read(folder, **OPTIONS) == expected


@pytest.mark.parametrize("kind", ["sqlite", "duckdb", "postgres"])
def test_declared_keys_are_links(tmp_path, request, kind):
    if kind == "postgres":
        source = f"{request.getfixturevalue('postgres')}/declared"
    else:
        source = f"{kind}:///{embedded(tmp_path, kind, DECLARED)}"
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    data = gs.read(source, target="staff.tall")
    assert {("points", "1", "2"), ("b", "1", "1/2"), ("b", "2", "2/1")} <= set(data.facts())
    assert data.tables["points/2"].predicate.types == ("talks", "staff")
    assert before == {file: file.read_bytes() for file in tmp_path.iterdir()}


def test_postgres_gives_it_too_and_no_password_shows(
    postgres, expected, cli, tmp_path, monkeypatch
):
    url, recipe = f"{postgres}/shop?password={PASSWORD}", tmp_path / "shop.toml"
    said = cli(
        "load", url, "--target", "churned", "--as-of", "now", "--dry-run", "--write-recipe", recipe
    )
    data = gs.read(url, **OPTIONS)
    assert (data, data.name) == (expected, "shop")
    model = gs.RDNBoostClassifier(data, n_estimators=2).fit(*data.examples())
    model.save(tmp_path / "model.json")
    assert len(gs.predict(model, data=url)) == 3
    kept = [repr(said), json.dumps(data.about), *(f.read_text() for f in tmp_path.iterdir())]
    assert not any(PASSWORD in each for each in kept)
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert gs.read(recipe) == expected


def test_the_odd_types_of_postgres(postgres):
    data = gs.read(f"{postgres}/odd")
    assert {fact[::2] for fact in data.facts() if fact[1] == "1"} == {
        ("fee", "12.5"),
        ("wait", "0.25"),
        ("tags", "9007199254740993"),
        ("doc_k", "2"),
    }
    assert data.warnings[0].endswith("/odd: v. To read one, name it in a recipe.")


def test_each_failure_has_one_clear_message(postgres, tmp_path):
    recipe = tmp_path / "r.toml"
    recipe.write_text(f'database = "{postgres}/shop"\n[tables.ordrs]\n')
    failures = {
        f"postgresql://ann:{PASSWORD}@127.0.0.1:{free_port()}/shop": "Connection refused",
        f"{postgres.replace(PASSWORD, PASSWORD + 'x')}/shop": "password authentication failed",
        f"{postgres}/shops": 'database "shops" does not exist',
        f"{postgres.replace(PASSWORD, 'a@' + PASSWORD)}/shop": "%40 for an @",
        f"nosuch://ann:{PASSWORD}@127.0.0.1/shop": "no SQLAlchemy dialect for nosuch",
        f"sqlite:///{tmp_path}/none.db": "There is no database file",
        recipe: "Unknown table of .* 'ordrs'. Did you mean 'orders'",
    }
    for source, message in failures.items():
        with pytest.raises(gs.GraphstackError, match=message) as raised:
            gs.read(source)
        assert PASSWORD not in str(raised.value)
        assert "\n" not in str(raised.value)
    assert list(tmp_path.iterdir()) == [recipe]


@pytest.mark.parametrize(
    ("form", "module", "extra"),
    [("xlsx", "python_calamine", "excel"), ("duckdb", "duckdb", "duckdb")],
)
def test_a_missing_driver_is_named_with_its_extra(tmp_path, monkeypatch, form, module, extra):
    source = saved(tmp_path, form)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(gs.GraphstackError, match=rf"graphstack\[{extra}\]"):
        gs.read(source)


@pytest.mark.slow
def test_postgres_gives_the_sample_that_sqlite_does(postgres, tmp_path, monkeypatch):
    monkeypatch.setattr("graphstack.formats.databases.sample.SMALL", 0)
    data = gs.read(f"{postgres}/shop", sample=12, **OPTIONS)
    assert data == gs.read(saved(tmp_path, "sqlite"), sample=12, **OPTIONS)
    assert len(data.entities["customers"]) == 12 and len(data.entities["orders"])
