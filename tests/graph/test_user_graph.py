"""Copying a graph that plain Cypher put into Neo4j."""

from importlib.resources import files

import neo4j as driver_package
import pandas as pd
import py2neo
import pytest

import graphstack as gs
from graphstack.graph import user_graph
from graphstack.graph.connection import Connection

LIBRARY = """
CREATE (a:Paper {doi: '007', topic: 'db', year: 1999, seen: date('1970-01-03')}),
       (b:Paper:Retracted {doi: 'b`"', topic: 'ml', year: 2004, at: point({x: 1, y: 2})}),
       (c:Paper {doi: 'c', tags: ['x', 'y'], took: duration('P1D')}),
       (ada:`Odd ``Person` {name: 'Ada'}), (nameless),
       (a)-[:CITES]->(b), (c)-[:CITES]->(a), (ada)-[:WROTE {share: 0.5}]->(a), (a)-[:IN]->(nameless)
"""
FACTS = {
    ("cites", "007", 'b`"'),
    ("cites", "c", "007"),
    ("wrote", "Ada", "007"),
    ("wrote_share", "Ada", "007", "0.5"),
    ("retracted", 'b`"'),
    ("seen", "007", "2"),
    ("tags", "c", "x"),
    ("tags", "c", "y"),
    ("year", "007", "1999"),
    ("year", 'b`"', "2004"),
}
COPY = ["load", "--from-graph", "--name", "copy", "--target", "Paper.topic"]


@pytest.fixture
def library(empty_graph):
    empty_graph.query(LIBRARY)
    return empty_graph


def copy(graph, **options):
    return graph.load(**{"from_graph": True, "name": "copy", "target": "Paper.topic", **options})


def users_own(graph):
    return graph.query(
        "MATCH (n) WHERE none(label IN labels(n) WHERE label STARTS WITH 'Gs') "
        "RETURN elementId(n) AS id, labels(n), properties(n), "
        "COLLECT { MATCH (n)-[r]-() RETURN [elementId(r), properties(r)] ORDER BY r } ORDER BY id"
    ).to_numpy().tolist()  # fmt: skip


@pytest.mark.slow
def test_the_copy_has_every_fact_and_says_what_it_left_out(library):
    data = copy(library)
    assert set(data.facts()) == FACTS
    assert library.dataset("copy") == data
    assert list(data.unlabelled()["paper"]) == ["c"]
    warnings = " ".join(data.warnings)
    for expected in ["Paper.at is ignored", "Paper.took is ignored", "no label are left out: 1"]:
        assert expected in warnings


@pytest.mark.slow
def test_the_users_nodes_are_only_read_and_a_copy_is_never_copied(library):
    before = users_own(library)
    first = copy(library)
    assert copy(library, replace=True) == first
    assert library.query("MATCH (p:Paper) RETURN count(p) AS n")["n"][0] == 3
    library.drop("copy")
    assert users_own(library) == before
    assert library.query("MATCH (n) RETURN count(n) AS n")["n"][0] == len(before) == 5


@pytest.mark.slow
def test_labels_and_relationship_types_limit_the_copy(library):
    data = copy(library, labels="odd `person", relationships=["wrote"])
    assert {fact[0] for fact in data.facts()} == {"wrote", "wrote_share", "seen", "tags", "year"}
    data = copy(library, labels=["Paper"], relationships=["CITES", "WROTE"], replace=True)
    assert {fact[0] for fact in data.facts()} == {"cites", "seen", "tags", "year"}
    assert "WROTE adds nothing to this graph." in data.warnings


def test_nodes_with_no_key_are_known_by_element_id(empty_graph):
    ids = empty_graph.query(
        "UNWIND [true, false] AS topic CREATE (p:Paper {topic: topic}) RETURN elementId(p) AS id"
    )
    data = copy(empty_graph)
    assert set(data.examples()[0]["paper"]) == set(ids["id"])
    assert "name a key with --key" in data.warnings[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--label", "Papr"], "Did you mean 'Paper'"),
        (["--label", "GsEntity"], "Unknown label"),
        (["--relationship", "CITE"], "Did you mean 'CITES'"),
        (["--target", "Paper.topik"], "Did you mean 'Paper.topic'"),
        (["--key", "year"], "1 of 3 nodes lack it"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_stored(library, cli, arguments, message):
    outcome = cli(*COPY, *arguments)
    assert (outcome.status, message in outcome.stderr) == (2, True), outcome.stderr
    assert library.datasets().empty


def test_an_empty_database_and_one_past_the_limit(empty_graph, monkeypatch):
    with pytest.raises(gs.GraphstackError, match="has no labelled nodes"):
        copy(empty_graph)
    empty_graph.query(LIBRARY)
    monkeypatch.setattr(user_graph, "MAX_NODES_AND_RELATIONSHIPS", 8)
    with pytest.raises(gs.GraphstackError, match=r"more than 8 nodes.*--label"):
        copy(empty_graph)
    assert copy(empty_graph, labels="Paper").facts()


class TestAnotherServer:
    @pytest.fixture(autouse=True)
    def source_login(self, neo4j, monkeypatch):
        monkeypatch.setenv("NEO4J_SOURCE_PASSWORD", neo4j.password)

    def test_it_is_read_in_transactions_that_may_not_write(self, library, neo4j, cli, monkeypatch):
        modes, open_session = set(), Connection._session

        def watched(connection, write):
            if connection._login.prefix == "NEO4J_SOURCE":
                modes.add("write" if write else "read")
            return open_session(connection, write)

        monkeypatch.setattr(Connection, "_session", watched)
        outcome = cli(*COPY, "--source-uri", neo4j.uri, "--json")
        assert outcome.json["facts"] == len(FACTS)
        assert modes == {"read"}
        stored = library.query("MATCH (n) RETURN properties(n)").to_numpy().tolist()
        assert neo4j.password not in repr([outcome, stored])

    def test_it_is_never_sent_the_login_of_the_main_server(self, library, neo4j, cli, monkeypatch):
        monkeypatch.delenv("NEO4J_SOURCE_PASSWORD")
        outcome = cli(*COPY, "--source-uri", neo4j.uri)
        assert outcome.status == 2
        assert "NEO4J_SOURCE_PASSWORD" in outcome.stderr

    def test_a_login_in_its_address_is_refused_and_not_repeated(self, neo4j, cli):
        outcome = cli(*COPY, "--source-uri", neo4j.uri.replace("//", "//neo4j:hunter22@"))
        assert outcome.status == 2
        assert "hunter22" not in repr(outcome)


def test_a_driver_serves_as_connection_and_as_source_and_stays_open(library, neo4j):
    with driver_package.GraphDatabase.driver(neo4j.uri, auth=("neo4j", neo4j.password)) as driver:
        with gs.connect(driver) as graph:
            assert set(copy(graph, source_uri=driver).facts()) == FACTS
        assert driver.execute_query("RETURN 1").records[0][0] == 1


def test_py2neo_gives_a_connection_a_source_and_subgraphs(library, neo4j):
    old = py2neo.Graph(neo4j.uri, auth=("neo4j", neo4j.password))
    subgraph = old.run("MATCH (a)-[r:CITES|WROTE]->(b) RETURN a, r, b").to_subgraph()
    with gs.connect(old) as graph:
        assert set(copy(graph, source_uri=old).facts()) == FACTS
    old.service.connector.close()
    assert set(gs.read(subgraph, target="Paper.topic").facts()) == FACTS


@pytest.mark.slow
def test_cora_from_plain_cypher_scores_as_the_recipe_does_and_joins_back(empty_graph):
    folder = files("graphstack.loaders") / "cora"
    papers, cites = (pd.read_csv(folder / f"{name}.csv.gz") for name in ("papers", "cites"))
    empty_graph.query(
        "UNWIND $papers AS row "
        "CREATE (p:Paper {number: row.id, topic: row.topic, word: split(row.word, ' ')}) "
        "WITH collect(p) AS papers UNWIND $cites AS pair "
        "WITH papers[pair[0]] AS citing, papers[pair[1]] AS cited "
        "CREATE (citing)-[:CITES]->(cited)",
        papers=papers.to_dict("records"),
        cites=cites.apply(pd.Index(papers["id"]).get_indexer).to_numpy().tolist(),
    )
    copied, recipe = copy(empty_graph, key="number"), gs.read("cora")
    assert set(copied.facts()) == set(recipe.facts())
    assert copied.modes == recipe.modes
    empty_graph.load(recipe)
    options = {"target": "topic=Theory", "iterations": 0, "trees": 3}
    runs = [empty_graph.run(name, **options) for name in ("copy", "cora")]
    pd.testing.assert_frame_equal(runs[0].scores, runs[1].scores)
    joined = empty_graph.query(
        "MATCH (e:GsEntity)-[p:PREDICTED]->(:GsLevel {run: $run}) "
        "MATCH (paper:Paper) WHERE toString(paper.number) = e.id "
        "RETURN paper.topic = 'Theory' AS is_theory, avg(p.probability) AS mean, "
        "count(*) AS papers ORDER BY is_theory",
        run=runs[0].id,
    )
    assert list(joined["papers"]) == [2708 - 351, 351]
    assert joined["mean"][1] > 2 * joined["mean"][0]
