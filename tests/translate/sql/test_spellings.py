"""SQL matches spellings as Python does, whatever letters they have and the columns' collation."""

import unicodedata

import pandas as pd
import pytest
from sql_cases import cuts, model_of
from sql_engines import FAILURES, Database, difference

import graphstack as gs
from graphstack.logic.rules import Literal, Quantity

KINDS = ["dog", "fish", "7", "Éa", "ガス", "straße", "kg", "한", "iz", "ab", "AB"]
RECIPE = {
    "people": {"key": "id", "columns": {"kind": "category", "bio": "words", "ill": "flag"}},
    "orders": {"key": "id", "keep": {"state": ["final", "Groß"]}}
    | {"columns": {"by": "-> people", "town": "-> new town", "state": "ignore"}},
}
BLIND = {
    "duckdb": "VARCHAR COLLATE NOCASE.NOACCENT",
    "sqlite": "TEXT COLLATE NOCASE",
    "postgresql": "TEXT COLLATE blind",
}


def wide(text):
    return "".join(chr(ord(each) + 0xFEE0) for each in text)


def tables_of(kinds, states=("final", "FINAL", "gross", "draft", "fínal")):
    ids = [f"{'pP'[n % 2]}{n // 2}" for n in range(len(kinds))]
    people = pd.DataFrame({"id": ids, "kind": kinds, "bio": kinds[::-1]})
    orders = pd.DataFrame({"id": range(60), "by": [ids[n * n % 7] for n in range(60)]})
    orders["town"] = [["Ely", "Ayr", "AYR"][n % 3] for n in range(60)]
    orders["state"] = [states[n % len(states)] for n in range(60)]
    return {"people": people.assign(ill=people.index % 2 == 0), "orders": orders}


@pytest.fixture(scope="module")
def model():
    data = gs.from_tables(tables_of(KINDS), recipe={"tables": RECIPE}, target="ill")
    orders = Literal("by", (1, 0))
    tests = [(Literal("kind", (0, each)),) for each in KINDS if each != "AB"]
    tests += [(Literal("bio", (0, each)),) for each in ("dog", "fish", "ガス")]
    tests += cuts(data, Quantity("count", None, (orders,)))
    tests += cuts(data, Quantity("distinct", 2, (orders, Literal("town", (1, 2)))))
    return model_of(data, [*tests, (orders, Literal("town", (1, "Ely")))])


def test_unusual_letters_stand_for_their_plain_forms(agree, model):
    kinds = [wide("Dog"), "\ufb01sh", wide("007.0"), "\u2466", "E\u0301" + wide("A"), "ｶﾞｽ"]
    kinds += ["STRA\u1e9eE", "\u338f", unicodedata.normalize("NFD", "한"), "d\u3000o\u2009g"]
    kinds += [wide("cat"), "İ" + wide("z"), "e" + wide("a"), "ｶｽ", "\U0001d41dog", "d\x0bog"]
    states = ["\ufb01nal", wide("final"), "GRO\u017fS", "draft", "FİNAL", "groß", "Final"]
    scores = agree(model, tables_of(kinds, states), new=True)
    assert scores.probability.nunique() > 10


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [("by", wide("p9"), "just as people does"), ("town", wide("Ely"), "as in training")],
)
def test_an_id_in_unusual_letters_stops_the_query(engines, model, column, cell, message):
    tables = tables_of(KINDS)
    tables["orders"].loc[0, column] = cell
    for engine in engines:
        with pytest.raises(FAILURES, match=f"graphstack: orders.{column} .*{message}.*{cell}"):
            engine.fill(tables).query(model.to_sql(engine.dialect))


def test_a_collation_that_ignores_case_and_accents_changes_nothing(engines, model):
    tables = tables_of([*KINDS, "ea", "dóg", "DOG"])
    expected = gs.predict(model, data=tables, all_examples=True, allow_drift=True)
    engines[2].connection.execute(
        "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
    )
    for engine in engines:
        engine.fill(tables, text=BLIND[engine.dialect])
        assert len(engine.query("SELECT DISTINCT town FROM orders")) == 2
        assert difference(engine.query(model.to_sql(engine.dialect)), expected) < 1e-9


def test_a_default_collation_that_ignores_case_stops_the_query(model):
    engine = Database("duckdb").fill(tables_of(KINDS))
    engine.connection.execute("SET default_collation = 'nocase'")
    with pytest.raises(FAILURES, match="graphstack: the default collation"):
        engine.query(model.to_sql())
