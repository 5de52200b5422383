"""`graphstack sql` on a model file and a run, and scores that are put in a table."""

import numpy as np
import pandas as pd
import pytest
from sql_engines import Database, difference
from timed_cases import moody, shop

import graphstack as gs
from graphstack.errors import GraphstackError

TABLES = moody(shop(customers=6, orders=80, dates=6))
TABLES["orders"] = TABLES["orders"].rename(columns={"customer_id": "Customer_ID"})


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    """A model of label history, from a database whose columns have capitals."""
    folder = tmp_path_factory.mktemp("sql")
    Database("sqlite", folder / "shop.db").fill(TABLES).connection.close()
    data = gs.read(folder / "shop.db", target="labels.stays", horizon="10d", name="sql_shop")
    model = gs.StackedClassifier(gs.RDNBoostClassifier(data, n_estimators=3), iterations=1)
    model.fit(*data.examples()).save(folder / "model.json")
    return model, folder


def test_a_model_file_needs_no_data_and_follows_other_names(learned, engines, cli):
    (model, folder), postgres = learned, engines[2]
    file, out = folder / "model.json", folder / "score.sql"
    assert cli("sql", file, "--dialect", "sqlite").stdout == model.to_sql("sqlite") + "\n"
    options = "--dialect", "postgresql", "--table", "orders=public.Sales", "--at", "now", "--out"
    assert cli("sql", file, *options, out).status == cli("sql", file, *options, out).status == 0
    postgres.fill({**TABLES, "Sales": TABLES["orders"], "orders": TABLES["regions"]})
    found = postgres.query(out.read_text())
    assert abs(pd.Timestamp.now("UTC").tz_localize(None) - found["at"][0]) < pd.Timedelta("25h")
    assert difference(found, gs.predict(model, at=found["at"][0], allow_drift=True)) < 1e-9
    out.write_text(out.read_text() + " ORDER BY 1")
    assert "--force" in cli("sql", file, "--out", out).stderr
    assert "Did you mean 'orders'" in cli("sql", file, "--table", "order=x").stderr


@pytest.mark.slow
def test_a_stored_run_gives_its_models_query(learned, graph, cli):
    graph.load(learned[0].data)
    run = graph.run("sql_shop", trees=2, folds=2)
    assert cli("sql", run.id).stdout == run.model.to_sql() + "\n"


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgresql"])
def test_a_table_of_scores_replaces_none_unasked(learned, engines, dialect, tmp_path):
    model, name = learned[0], 'Our "scores"; --'
    place = engines[2].place if dialect == "postgresql" else tmp_path / "shop.db"
    Database(dialect, place).fill({name: TABLES["regions"]}).connection.close()

    def stored():
        database = Database(dialect, place)
        found = database.query('SELECT * FROM "Our ""scores""; --"')
        database.connection.close()
        return found

    with pytest.raises(GraphstackError, match="already has a table") as raised:
        gs.predict(model, out=place, table=name)
    assert "tide" not in str(raised.value)
    assert list(stored()) == ["id", "climate"]
    scores = gs.predict(model, out=place, table=name, force=True)
    assert difference(stored(), scores) == 0


def test_a_table_needs_a_database_that_exists(learned, tmp_path):
    with pytest.raises(GraphstackError, match="no SQLite or DuckDB file"):
        gs.predict(learned[0], out=tmp_path / "new.db", table="scores")
    with pytest.raises(GraphstackError, match="Name both"):
        gs.predict(learned[0], table="scores")
    assert not list(tmp_path.iterdir())
    with pytest.raises(GraphstackError, match="reads the table Orders"):
        gs.predict(learned[0], out=learned[1] / "shop.db", table="Orders", force=True)


def test_scores_of_large_numbers_are_not_read_back_as_facts():
    amounts = np.random.default_rng(0).normal(3e9, 1e9, 30)
    tables = {
        "firms": pd.DataFrame({"id": range(30), "worth": amounts.round()}),
        "scores": pd.DataFrame({"firms": range(30), "value": amounts, "level": 0}),
    }
    assert not gs.from_tables(tables, target="worth").facts()
