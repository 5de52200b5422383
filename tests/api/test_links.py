"""From a user's own graph to suggestions, on a real server."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest
from link_cases import shop

import graphstack as gs

pytestmark = pytest.mark.slow

SHORT = ["--max-length", "3", "--json"]


def create_shop(graph):
    tables = {name: each.astype(str).to_dict("records") for name, each in shop(42).items()}
    graph.query(
        """
        FOREACH (u IN $users | CREATE (:User {name: u.id, plan: u.plan, vip: u.plan = 'plan0'}))
        FOREACH (p IN $products |
          MERGE (g:Genre {name: toString(toInteger(right(p.genre, 1)) % 3)})
          CREATE (:Product {sku: p.id, shelf: p.genre})-[:IN_GENRE]->(g))
        WITH 1 AS one UNWIND $bought AS b
        MATCH (u:User {name: b.user_id}), (p:Product {sku: b.product_id})
        CREATE (u)-[:BOUGHT {date: date(b.date)}]->(p)
        """,
        **tables,
    )


def test_a_relationship_type_leads_to_suggestions_that_are_no_facts(empty_graph, cli, tmp_path):
    graph = empty_graph
    create_shop(graph)
    data = graph.load(from_graph=True, name="shop", key=["User.name", "Product.sku", "Genre.name"])
    made = cli("run", "shop", "--learner", "paths", "--target", "BOUGHT", *SHORT)
    run = json.loads(made.stdout)
    assert run["split"].startswith("split by BOUGHT.date")
    assert graph.runs()[["measure", "score"]].values.tolist() == [["mrr", run["levels"][0]["mrr"]]]

    best = json.loads(cli("suggest", "shop", "u1", "--write", "--json").stdout)["suggestions"]
    assert all(each["paths"] for each in best[:3])
    shown = graph.query(parse_qs(urlsplit(best[0]["link"]).query)["arg"][0])["n"]
    assert {"u1", best[0]["tail"]} <= {node.get("name", node.get("sku")) for node in shown}
    cli("suggest", "shop", "u1", "--top", "2", "--write")
    stored = graph.query("MATCH (p:GsPrediction) RETURN p.ids[1] AS tail, p.probability AS chance")
    assert sorted(stored.values.tolist()) == sorted([e["tail"], e["probability"]] for e in best[:2])
    assert graph.load(from_graph=True, name="shop", replace=True) == data

    assert "log-odds" in cli("explain", "shop", "u1", best[0]["tail"]).stdout
    assert "A -bought-> B" in cli("rules", "shop").stdout
    assert best[0]["tail"] in cli("predict", "shop", f"u1,{best[0]['tail']}").stdout
    assert "MRR by popularity" in graph.report("shop").html
    assert "ranks links" in cli("evaluate", "shop").stderr
    graph.drop(run["run"])
    assert graph.query("MATCH (p:GsPrediction) RETURN p").empty


def test_files_need_no_server_and_next_months_are_read_the_same_way(cli, tmp_path):
    for month, users in (("june", 42), ("july", 48)):
        (tmp_path / month).mkdir()
        for name, table in shop(users).items():
            table.to_csv(tmp_path / month / f"{name}.csv", index=False)
    model, july = str(tmp_path / "model.json"), ["--dataset", str(tmp_path / "july")]
    learning = ["--learner", "paths", "--target", "bought", "--no-store", "--out", model]
    assert cli("run", str(tmp_path / "june"), *learning, *SHORT).json["test"] > 10
    best = cli("suggest", model, "u47", *july, "--json").json["suggestions"][0]
    scored = cli("predict", model, f"u47,{best['tail']}", *july, "--reasons", "--json").json
    assert scored["predictions"][0]["probability"] == pytest.approx(best["probability"])
    assert best["paths"][0] in cli("suggest", model, "u47", *july).stdout
    listed = cli("walks", july[1], "users", "products", "--max-length", "1")
    assert listed.stdout == "bought(A, B)\n"


def test_cypher_equals_python(empty_graph):
    create_shop(empty_graph)
    keys = ["User.name", "Product.sku", "Genre.name"]
    data = empty_graph.load(from_graph=True, name="shop", key=keys)
    options = {"max_length": 3, "l1_regularization": 0, "by_time": False}
    ranker = gs.PathRanker(data, relations="BOUGHT", **options).fit()
    assert {each[0] for each in ranker.to_document()["learned"][0]["rules"]} == {0, 1}
    for own_graph, relation, entity in ((True, "bought", "u3"), (False, "^bought", "p7")):
        query = ranker.to_cypher(relation, graph=empty_graph, own_graph=own_graph)
        found = empty_graph.query(query, id=entity)
        expected = ranker.suggest(entity, relation=relation, top=1000, reasons=False)
        columns = [found.columns[0], "score"]
        assert len(found) > 5
        assert dict(found[columns].values) == pytest.approx(dict(expected[columns].values))
