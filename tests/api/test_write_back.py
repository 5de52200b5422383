"""A stored run's votes are written by Cypher, also from a template in the user's own names."""

import numpy as np
import pytest
from stack_data import town

import graphstack as gs
from graphstack.graph.run_writing import RunWriter
from graphstack.templates import write_back

SMALL = {"trees": 2, "iterations": 1, "folds": 2, "max_depth": 2}
LINKS = "MATCH ()-[s:STACKED]->(:GsLevel {run: $run}) RETURN count(s) AS links"
FILMS = """
UNWIND range(0, 9) AS n CREATE (d:Person {name: 'd' + n, rank: n % 3})
WITH d, n UNWIND range(0, 5) AS k
CREATE (f:Film {title: 'f' + n + k, rank: k, hit: n % 2 = 0})<-[:directedBy {fee: k + 1}]-(d)
MERGE (g:Genre {name: 'g' + k % 2}) CREATE (f)-[:IN_GENRE]->(g)
"""
SAME_DIRECTOR = "MATCH (entity)<-[:directedBy]-(d:Person)-[job:directedBy]->(voter:Film)"


def test_a_run_has_one_relationship_for_each_example_template_and_level(graph):
    data = town(40, kind="classes", camps=3, name="three camps")
    run = graph.run(data, templates=["adjacent", "hlfl:2:3"], **SMALL)
    assert run.to_dict()["votes"] == {"adjacent": "cypher", "hlfl:2:3": "memory"}
    assert graph.query(LINKS, run=run.id)["links"][0] == 40 * 2 * 2


def test_memory_serves_past_the_limit_and_stores_the_same(graph, monkeypatch):
    data = town(40, kind="classes", camps=3, name="past the limit")
    within = graph.run(data, templates=["depth:2"], **SMALL)
    monkeypatch.setattr(write_back, "MAX_TALLIED", 10)
    past = graph.run(data, templates=["depth:2"], **SMALL)
    within, past = graph.get_run(within.id), graph.get_run(past.id)
    assert (within.votes, past.votes) == ({"depth:2": "cypher"}, {"depth:2": "memory"})
    assert past._values(2) == pytest.approx(within._values(2), abs=1e-9)


@pytest.mark.slow
def test_the_jar_learns_from_the_predicate_that_cypher_made(graph, monkeypatch):
    data, polled, poll = town(80, name="through the graph"), [], RunWriter.poll

    def spied(*arguments):
        polled.append(poll(*arguments))
        return polled[-1]

    monkeypatch.setattr(RunWriter, "poll", spied)
    run = graph.run(data, paper=True, engine="srlearn", trees=5, folds=2)
    training = run._values(1)[run._roles == "out_of_fold", 0]
    assert polled[0]["majority_adjacent"].tolist() == training.tolist()
    assert 0 < training.sum() < len(training)
    assert graph.get_run(run.id)._values(1) == pytest.approx(run._values(1).astype(float))
    assert graph.query("MATCH (l:GsLevel) WHERE l.index < 0 RETURN l").empty
    assert len(run.model.predict(data.examples()[0][:9])) == 9  # with no ballot box any more


@pytest.fixture(scope="module")
def films(graph):
    graph.query(FILMS)
    graph.load(from_graph=True, name="films", target="Film.hit", key=["Film.title"])


def own_run(graph, tmp_path, text):
    (tmp_path / "own.cypher").write_text(text)
    return graph.run("films", templates=[tmp_path / "own.cypher"], **SMALL)


@pytest.mark.parametrize(
    "text",
    [
        f"{SAME_DIRECTOR} RETURN voter, 1.0 AS weight",
        f"{SAME_DIRECTOR} RETURN voter, job.fee AS weight",
        f"{SAME_DIRECTOR} WHERE voter.title <> 'f00' RETURN voter, d.rank + voter.rank AS weight",
    ],
)
def test_a_template_in_the_users_own_names(graph, films, tmp_path, text):
    run = own_run(graph, tmp_path, text)
    found = graph.query(graph.template(tmp_path / "own.cypher", run=run)).set_index("id")["weight"]
    wanted = graph.query(
        f"MATCH (entity:Film) CALL (entity) {{ {text} }} "
        "RETURN entity.title AS id, sum(weight) AS weight"
    ).set_index("id")["weight"]
    assert np.allclose(found[wanted.index], wanted)
    assert run.votes == {"own.cypher": "cypher"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{SAME_DIRECTOR} WHERE voter.hit RETURN voter, 1 AS weight", "reads label_hit"),
        (f"{SAME_DIRECTOR} WHERE d.rank > 7 RETURN voter, 1 AS weight", "gives no film a voter"),
        ("MATCH (entity)-[:IN_GENRE*2]-(voter) RETURN voter, 1 AS weight", "Genre=entity"),
    ],
)
def test_what_such_a_template_may_not_do(graph, films, tmp_path, text, message):
    before = len(graph.runs("films"))
    with pytest.raises(gs.GraphstackError, match=message):
        own_run(graph, tmp_path, text)
    assert len(graph.runs("films")) == before
