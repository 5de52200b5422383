"""Stored predictions are renewed and current, and a copy stays out of its owner's queries."""

from collections import Counter

import pandas as pd
import pytest

import graphstack as gs

pytestmark = pytest.mark.slow

TARGET = "customers.churned"
QUICK = {"iterations": 0, "trees": 3, "folds": 2}


class FromPython:
    def __init__(self, graph):
        self._graph = graph

    def load(self, folder, replace=False):
        self._graph.load(f"./{folder}", name="shop", target=TARGET, replace=replace)

    def predict(self, *ids, write=False, dataset=None):
        return self._graph.predict("shop", list(ids) or None, write=write, dataset=dataset)


class FromShell:
    def __init__(self, cli):
        self._cli = cli

    def load(self, folder, replace=False):
        flags = ["--name", "shop", "--target", TARGET, *["--replace"] * replace]
        assert self._cli("load", f"./{folder}", *flags).status == 0

    def predict(self, *ids, write=False, dataset=None):
        flags = ["--write"] * write + ["--dataset", dataset] * bool(dataset)
        assert self._cli("predict", "shop", *ids, *flags, "--out", "scores.csv").status == 0
        return pd.read_csv("scores.csv")


@pytest.fixture(params=["python", "shell"])
def user(request, empty_graph, cli):
    return FromPython(empty_graph) if request.param == "python" else FromShell(cli)


def stored(graph):
    query = """
        MATCH (p:GsPrediction)-[:HAS_ARGUMENT]->(entity)
        RETURN entity.id AS id, p.model AS model, p.value AS value, toString(p.created) AS created
        ORDER BY id, model
    """
    return graph.query(query)


def test_writing_one_id_renews_that_one_alone(user, fault, graph):
    fault("write_one_id_erases_other_predictions")
    user.load("shop")
    graph.run("shop", **QUICK)
    user.predict(write=True)
    before = stored(graph)
    user.predict("c55", write=True)
    after = stored(graph)
    assert list(after["id"]) == [f"c{number}" for number in range(50, 60)]
    assert list(after["id"][after["created"] != before["created"]]) == ["c55"]
    graph.run("shop", **QUICK)
    user.predict("c55", "c55", write=True)
    assert sorted(Counter(stored(graph)["model"]).values()) == [1, 10]


def test_after_a_replace_the_current_facts_are_scored(user, fault, graph):
    fault("predict_uses_old_facts_after_replace")
    user.load("june")
    run = graph.run("shop", **QUICK)
    user.predict(write=True)
    user.load("july", replace=True)
    late = pd.read_csv("july/customers.csv", index_col="id")["late"].eq("yes")[55:].to_dict()
    scores = user.predict(write=True)
    assert dict(zip(scores.iloc[:, 0], scores["value"], strict=True)) == late
    rows = stored(graph).set_index("id")
    assert rows.index.is_unique
    assert rows["value"][list(late)].to_dict() == late
    assert len(user.predict(dataset=run.id)) == 10


def test_a_copy_adds_nothing_to_its_owners_queries(empty_graph, cli):
    graph = empty_graph
    graph.query("""
        UNWIND range(0, 59) AS n
        CREATE (c:Customer {email: 'c' + n, churned: n % 2 = 0})
        CREATE (c)-[:REFERRED {bonus: 1.5 * n}]->(:Lead {email: 'l' + n, warm: n % 2 = 0})
        CREATE (c)-[:PREDICTED]->(:Forecast {name: 'f' + n})
    """)
    queries = [
        "MATCH ()-[r:REFERRED]->() RETURN count(r) AS n",
        "MATCH ()-[r:PREDICTED]->() RETURN count(r) AS n",
        "MATCH (c:Customer) RETURN count(c) AS n",
    ]
    assert cli("load", "--from-graph", "--name", "crm", "--target", "Customer.churned").status == 0
    run = graph.run("crm", **QUICK)
    graph.predict(run, "c1", write=True)
    graph.load(from_graph=True, name="crm", target="Customer.churned", replace=True)
    assert [graph.query(each)["n"][0] for each in queries] == [60, 60, 60]
    assert graph.dataset("crm") == run.data
    pd.testing.assert_frame_equal(graph.get_run("crm").predictions, run.predictions)
    for own_graph in (False, True):
        scores = graph.query(graph.cypher(run, own_graph=own_graph))
        expected = run.model.predict_proba(scores.iloc[:, :1])[:, 1]
        assert len(set(expected)) > 1
        assert list(scores["probability"]) == pytest.approx(expected)


def test_a_template_follows_the_copy_under_its_own_name(empty_graph, tmp_path):
    graph = empty_graph
    graph.query("CREATE (:Note)-[:KNOWS]->(:Note)")
    people = pd.DataFrame({"id": range(40), "ill": [number < 20 for number in range(40)]})
    knows = pd.DataFrame({"person_id": range(39), "other_id": range(1, 40)})
    data = gs.from_tables({"people": people, "knows": knows}, target="ill")
    mine = tmp_path / "mine.cypher"
    mine.write_text("MATCH (entity)-[:KNOWS]-(voter) RETURN voter, 1 AS weight")
    runs = [
        graph.run(data, templates=[each], iterations=1, folds=2, trees=2)
        for each in (mine, "adjacent")
    ]
    assert list(runs[0].predictions["probability"]) == list(runs[1].predictions["probability"])
    assert graph.query("MATCH ()-[r:KNOWS]->() RETURN count(r) AS n")["n"][0] == 1


def test_cypher_counts_parallel_relationships_as_the_model_does(empty_graph):
    run = empty_graph._connection.write
    run(
        "UNWIND range(0, 39) AS i CREATE (a:Payer {id: i, fraud: i % 2 = 0}), (s:Shop {id: i}) "
        "FOREACH (n IN range(1, CASE i % 2 WHEN 0 THEN 5 ELSE 1 END) | CREATE (a)-[:PAID]->(s))"
    )
    data = empty_graph.load(from_graph=True, name="pay", target="Payer.fraud", key="id")
    model = gs.RDNBoostClassifier(data, n_estimators=3).fit(*data.examples())
    rows = [list(row.values()) for row in run(model.to_cypher(own_graph=True))]
    assert "paid_count" in str(model.rules()).replace(" ", "_")
    assert {str(row[0]) for row in rows if row[1]} == set(map(str, range(0, 40, 2)))
