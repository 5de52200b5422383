import pytest
from sql_engines import ENGINES, Database, difference, postgres_server

import graphstack as gs


@pytest.fixture(scope="package")
def engines():
    with postgres_server() as url:
        found = [Database("duckdb"), Database("sqlite"), Database("postgresql", f"{url}/postgres")]
        yield found
        for each in found:
            each.connection.close()


@pytest.fixture
def agree(engines):
    """Holds a model's SQL on these tables to `predict`, on each engine. Gives the scores."""

    def check(model, tables, *, new=False, on=ENGINES, **options):
        how = {"data": tables, "allow_drift": True} if new else {}
        is_asked = "at" in options and "time" in model.levels()[0].estimator.ensemble_.reading
        expected = gs.predict(model, all_examples=not is_asked, **how, **options)
        assert expected.iloc[:, -2].nunique() > 1
        for engine in (each for each in engines if each.dialect in on):
            found = engine.fill(tables).query(model.to_sql(engine.dialect, **options))
            assert difference(found, expected) < 1e-9, engine.dialect
        return expected

    return check
