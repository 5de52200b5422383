"""What the user keeps in the same database stays exactly as it was."""

import pytest
from graph.support import census, contents, ring

import graphstack as gs

pytestmark = pytest.mark.slow

QUICK = ["-K", 1, "-J", 2, "--trees", 1, "--template", "adjacent"]
THEIRS = """
CREATE (a:Person {id: 'p0', dataset: 'ring', load: 'x', ill: true}),
       (b:Person {id: 'p1', dataset: 'ring', ill: false}), (c:Run {id: 'ring', name: 'ring'}),
       (a)-[:KNOWS]->(b), (a)-[:PREDICTED {value: 1}]->(c), (b)-[:STACKED]->(c),
       (c)-[:HAS_LEVEL]->(), (c)-[:HAS_ARGUMENT]->()
"""


def test_every_command_leaves_the_users_nodes_alone_and_drop_removes_all_of_ours(
    empty_graph, neo4j, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    empty_graph.query(THEIRS)
    theirs = contents(empty_graph)
    people = "MATCH (p:Person) RETURN p.id, COUNT { (p)--() } ORDER BY p.id"
    degrees = empty_graph.query(people)
    links = "MATCH ()-[r:KNOWS|PREDICTED|STACKED|HAS_LEVEL|HAS_ARGUMENT]->() RETURN count(r) AS n"
    files = gs.export(ring(size=20), tmp_path / "ring")

    def succeeds(*command):
        outcome = cli(*command)
        assert outcome.status == 0, outcome.stderr
        assert neo4j.password not in outcome.stdout + outcome.stderr
        assert theirs.items() <= contents(empty_graph).items()
        assert empty_graph.query(people).equals(degrees)
        assert empty_graph.query(links)["n"][0] == 5
        return outcome

    assert "GsPerson" in succeeds("load", files).stderr
    succeeds("load", "--from-graph", "--name", "copy", "--label", "Person", "--key", "id")
    run = succeeds("run", "ring", *QUICK, "--json").json["run"]
    succeeds("load", files, "--replace")
    for command in (
        ["datasets"],
        ["runs"],
        ["rules", run],
        ["explain", run, "p0"],
        ["predict", run, "--all", "--write"],
        ["cypher", run],
        ["report", run, "--out", tmp_path / "report.html"],
        ["browse", run, "--no-open"],
        ["templates"],
        ["diagnose", "ring"],
        ["experiment", "ring", *QUICK, "--repeats", 2, "--jobs", 1],
        ["run", "ring", *QUICK, "--in-neo4j"],
    ):
        succeeds(*command)
    succeeds("export", "ring", tmp_path / "out", "--run", run)
    assert neo4j.password not in str(contents(empty_graph))
    assert not any(neo4j.password.encode() in path.read_bytes() for path in tmp_path.rglob("*.*"))
    succeeds("drop", "ring", "--yes")
    succeeds("drop", "copy", "--yes")
    assert contents(empty_graph) == theirs


def test_written_predictions_go_with_their_run_and_are_never_copied(empty_graph, cli):
    empty_graph.load(ring())
    loaded = contents(empty_graph)
    run = cli("run", "ring", *QUICK, "--json").json["run"]
    assert cli("predict", run, "--all", "--write").status == 0
    assert census(empty_graph)["GsPrediction"] == 12
    with pytest.raises(gs.GraphstackError, match="other than graphstack's own"):
        empty_graph.load(from_graph=True, name="copy")
    empty_graph.drop(run)
    assert contents(empty_graph) == loaded


def test_predictions_that_the_users_nodes_are_linked_to_are_renewed_in_place(empty_graph, cli):
    empty_graph.load(ring())
    run = cli("run", "ring", *QUICK, "--json").json["run"]
    assert cli("predict", run, "--all", "--write").status == 0
    empty_graph.query("MATCH (n:GsPrediction) WITH n LIMIT 1 CREATE (:Note)-[:ABOUT]->(n)")
    linked = "MATCH (:Note)-[:ABOUT]->(n)-[:HAS_ARGUMENT]->(e) RETURN e.id AS id, n.created AS at"
    before = empty_graph.query(linked)
    assert cli("predict", run, "--all", "--write").status == 0
    after = empty_graph.query(linked)
    assert list(after["id"]) == list(before["id"]) and after["at"][0] > before["at"][0]


def test_a_label_under_the_users_constraint_is_avoided_though_no_node_has_it(empty_graph):
    empty_graph.query("CREATE CONSTRAINT theirs FOR (p:Person) REQUIRE p.id IS UNIQUE")
    try:
        empty_graph.load(ring("one"))
        empty_graph.load(ring("two"))
    finally:
        empty_graph.query("DROP CONSTRAINT theirs")
    assert (census(empty_graph)["Person"], census(empty_graph)["GsPerson"]) == (0, 24)


@pytest.mark.parametrize(
    "ours", ["GsEntity {id: 'p3'}", "GsDataset", "GsRun", "GsLevel {index: 0}"]
)
def test_nothing_is_deleted_that_the_users_nodes_are_linked_to(empty_graph, cli, ours):
    empty_graph.load(ring())
    run = cli("run", "ring", *QUICK, "--json").json["run"]
    on_the_run = ours.startswith(("GsRun", "GsLevel"))
    empty_graph.query(f"MATCH (n:{ours}) CREATE (:Note)-[:ABOUT]->(n)")
    before = contents(empty_graph)
    with pytest.raises(gs.GraphstackError, match="Your own nodes have ABOUT"):
        empty_graph.drop("ring")
    with pytest.raises(gs.GraphstackError, match="Your own nodes have ABOUT"):
        empty_graph.drop(run) if on_the_run else empty_graph.load(ring(), replace=True)
    assert contents(empty_graph) == before


def test_nor_is_a_replaced_load_when_its_last_run_is_dropped(empty_graph, cli):
    empty_graph.load(ring(size=20))
    run = cli("run", "ring", *QUICK, "--json").json["run"]
    empty_graph.load(ring(), replace=True)
    empty_graph.query("MATCH (n:GsEntity {id: 'p19'}) CREATE (:Note)-[:ABOUT]->(n)")
    with pytest.raises(gs.GraphstackError, match="Your own nodes have ABOUT"):
        empty_graph.drop(run)
