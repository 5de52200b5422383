import logging
from importlib.resources import files

import pytest
from numpy.testing import assert_allclose
from template_cases import BUILT_IN, computed, expected, random_dataset

import graphstack as gs
from graphstack.graph import votes
from graphstack.graph.loading import store_dataset
from graphstack.templates import from_neo4j

ENDING = " RETURN voter, 1.0 AS weight"
NEIGHBOURS = "MATCH (entity)-[:CITES]-(voter)"


@pytest.fixture(scope="module")
def data(graph):
    """Twelve random graphs as the worlds of one dataset, beside another with the same ids."""
    stored = random_dataset(0, name="worlds", papers=10, links=9, worlds=12)
    for each in (stored, random_dataset(1, name="other worlds", worlds=3)):
        store_dataset(graph._connection, each, replace=True)
    return stored


@pytest.fixture
def own(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "my.cypher").write_bytes(text.encode(encoding))
        return str(tmp_path / "my.cypher")

    return write


@pytest.mark.slow
@pytest.mark.parametrize("spec", BUILT_IN)
def test_cypher_memory_and_networkx_agree(spec, data, graph, monkeypatch):
    monkeypatch.setattr(votes, "ENTITIES_A_QUERY", 50)
    wanted = expected(spec, data)
    assert wanted.any()
    assert_allclose(computed(spec, data), wanted, atol=1e-12)
    monkeypatch.setattr("graphstack.templates.memory.compute_weights", None)
    assert_allclose(computed(spec, data, graph), wanted, atol=1e-12)


def test_predicates_that_are_left_out_are_not_walked(data, graph):
    left = data.without(["extends", "wrote", "reviewed"])
    assert_allclose(computed("hlfl", left, graph), expected("hlfl@cites", data))
    assert not computed("hlfl", left.without("cites"), graph).any()


def test_too_many_votes_for_neo4j_are_counted_in_memory(data, graph, monkeypatch, caplog):
    monkeypatch.setattr(from_neo4j, "MAX_PAIRS", 10)
    with caplog.at_level(logging.INFO, "graphstack"):
        assert_allclose(computed("hlfl@cites", data, graph), expected("hlfl@cites", data))
    assert "counted in memory" in caplog.text
    with pytest.raises(gs.GraphstackError, match="1,200 steps on this data; the limit is 10"):
        computed("hlfl:shortestpath@cites", data, graph)


def test_a_dataset_that_is_not_stored(graph):
    with pytest.raises(gs.GraphstackError, match="'absent' is not in the graph"):
        computed("adjacent", random_dataset(0, name="absent"), graph)


@pytest.mark.parametrize(("name", "depth"), [("adjacent", ""), ("hlfl", ""), ("depth", ":3")])
def test_a_copy_of_a_built_in_file_is_a_template(name, depth, data, graph, own):
    path = own(files("graphstack.cypher").joinpath(f"templates/{name}.cypher").read_text())
    assert_allclose(computed(path + depth, data, graph), expected(name + depth, data))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "same_as"),
    [
        (
            f"\ufeff// mine\r\n{NEIGHBOURS}\r\nRETURN DISTINCT voter, 1 AS weight;\r\n",
            "adjacent@cites",
        ),
        (
            f"WITH entity {NEIGHBOURS} RETURN DISTINCT voter, 1 AS weight; // label_good",
            "adjacent@cites",
        ),
        ("OPTIONAL MATCH (entity)-[:CITES]->(voter)" + ENDING + ", 3 AS more // end", "out:cites"),
        ("MATCH (entity)--(voter) RETURN DISTINCT voter, 1.0 AS weight", "adjacent"),
        (
            "UNWIND [0.25, 0.75] AS weight MATCH (entity)<-[:CITES]-(voter) RETURN voter, weight",
            "in:cites",
        ),
    ],
)
def test_a_template_as_people_type_it(text, same_as, data, graph, own):
    assert_allclose(computed(own(text), data, graph), expected(same_as, data))


def test_only_the_entitys_own_type_world_and_load_vote(data, graph, own):
    found = computed(own("MATCH (voter:GsEntity)" + ENDING), data, graph)
    assert set(found.sum(axis=1)) == {9}


def test_a_template_with_no_voters_is_refused(data, graph, own):
    with pytest.raises(gs.GraphstackError, match="gives no paper a voter"):
        computed(own("MATCH (entity)-[:CITED]-(voter)" + ENDING), data, graph)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{NEIGHBOURS} SET voter.seen = true{ENDING}", "writes"),
        (f"{NEIGHBOURS} DETACH DELETE voter{ENDING}", "writes"),
        (f"{NEIGHBOURS} CALL (voter) {{ MERGE (:Note) }}{ENDING}", "writes"),
        (f"LOAD CSV FROM 'file:///weights.csv' AS row {NEIGHBOURS}{ENDING}", "reads a file"),
        (f"CALL db.labels() YIELD label {NEIGHBOURS}{ENDING}", "calls a procedure"),
        ("MATCH (entity)-[*]-(voter)" + ENDING, "every path"),
        ("MATCH (entity)-[:CITES*1..9]-(voter)" + ENDING, "every path"),
        ("MATCH (entity)-[:CITES*2..]-(voter) WITH DISTINCT voter" + ENDING, "every path"),
        ("MATCH (entity)(()-[:CITES]-()-[:WROTE]-())+(voter)" + ENDING, "every path"),
        ("MATCH ANY SHORTEST (entity)-[:CITES]-+(voter)" + ENDING, "every path"),
        (f"{NEIGHBOURS} MATCH allShortestPaths((entity)-[:CITES*]-(voter)){ENDING}", "every path"),
        (
            "MATCH p = (entity)-[:CITES*]-(voter) RETURN voter, max(1.0 / length(p)) AS weight",
            "every path",
        ),
        (
            f"{NEIGHBOURS} RETURN voter, "
            "CASE WHEN voter.id = 'p1' THEN COUNT { (voter)-[:CITES*]-() } END AS weight",
            "every path",
        ),
        ("MATCH (entity)-[*1..2]-(voter) WITH DISTINCT voter" + ENDING, "of any type"),
        ("MATCH (entity)--()--(voter)" + ENDING, "of any type"),
        (f"{NEIGHBOURS} WHERE voter.label_good = entity.label_good{ENDING}", "reads label_good"),
        (
            f"{NEIGHBOURS}-[p:PREDICTED]->() RETURN voter, p.probability AS weight",
            "reads PREDICTED",
        ),
        (
            f"// mine\n{NEIGHBOURS}\nRETURN voter,, 1 AS weight",
            "my.cypher, line 3, fails.*Invalid input",
        ),
        (f"{NEIGHBOURS} RETURN voter", "`weight` not defined. A template is one query"),
        (f"{NEIGHBOURS} RETURN voter.id AS voter, 1 AS weight", "returns a node `voter`"),
        (f"{NEIGHBOURS} RETURN voter, $w AS weight", "parameter"),
        (f"{NEIGHBOURS} RETURN voter, -1 AS weight", "the weight -1"),
        (f"{NEIGHBOURS} RETURN voter, voter.rank AS weight", "the weight null"),
        (f"{NEIGHBOURS} RETURN voter, 1.0 / 0 AS weight", "the weight inf|by zero"),
        (f"{NEIGHBOURS} RETURN voter, voter.id AS weight", "the weight 'p"),
        ("MATCH (entity)-[:CITES*1..{{depth}}]-(voter)" + ENDING, "as in my.cypher:2"),
        ("// nothing yet", "fails in Neo4j"),
    ],
)
def test_a_bad_template_is_refused_and_changes_nothing(text, message, data, graph, own):
    state = "MATCH (n) RETURN count(n) AS nodes, sum(size(keys(n))) AS properties"
    before = graph.query(state)
    with pytest.raises(gs.GraphstackError, match=message) as caught:
        computed(own(text), data, graph)
    assert "my.cypher" in str(caught.value)
    assert graph.query(state).equals(before)


def test_a_slow_template_is_stopped(data, graph, own, monkeypatch):
    monkeypatch.setattr(votes, "SECONDS_A_QUERY", 0.2)
    slow = "UNWIND range(1, 100000000) AS i WITH entity AS voter, sum(sqrt(i)) AS s" + ENDING
    with pytest.raises(gs.GraphstackError, match="was stopped"):
        computed(own(slow), data, graph)


def test_a_users_template_needs_a_graph(data, own):
    with pytest.raises(gs.GraphstackError, match="Pass graph="):
        computed(own(NEIGHBOURS + " RETURN voter, 2 AS weight"), data)
