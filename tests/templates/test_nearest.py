"""Embeddings, and the votes of the nearest ones."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphstack as gs
from graphstack.templates import Template, Voters, suggest
from graphstack.templates.similar import NEAREST

CENTRES = np.random.default_rng(0).normal(size=(4, 80))
SIMILAR = Template.parse("similar:embedding")


def notes(count=120, seed=0, size=24):
    random = np.random.default_rng(seed)
    cluster = random.integers(4, size=count)
    vectors = (CENTRES[cluster] + random.normal(0, 0.4, (count, 80)))[:, :size]
    return pd.DataFrame(
        {
            "id": np.arange(count) + 1000 * seed,
            "embedding": list(vectors.astype(np.float32)),
            "pages": random.integers(9, size=count),
            "good": cluster < 2,
        }
    )


def read(table):
    return gs.from_tables({"notes": table}, target="good")


def test_voters_are_the_nearest_by_cosine_and_equal_vectors_share_a_vote():
    table = notes(40)
    table["embedding"] = [*table["embedding"][:36], *[table["embedding"][0]] * 3, None]
    vectors = np.stack(table["embedding"][:36]).astype(float)
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    which, expected = np.array([*range(36), 0, 0, 0]), np.zeros((40, 40))
    for row, own in enumerate(which):
        for near in np.argsort(-unit @ unit[own])[: NEAREST + 1]:
            expected[row, :39] += (which == near) / (which == near).sum()
    np.fill_diagonal(expected, 0)
    voters = Voters(SIMILAR, read(table))
    np.testing.assert_allclose(voters.total(np.eye(40)), expected, atol=1e-12)
    assert sorted(voters.of(voters.voters[5])[0]) == np.flatnonzero(expected[5]).tolist()


@pytest.mark.parametrize("size", [5, 24])
def test_every_way_to_write_an_embedding_gives_one_dataset(size, tmp_path):
    table = notes(size=size)
    data = read(table)
    assert suggest(data) == [SIMILAR] and "embedding/2" not in {m.key for m in data.modes}
    lists = table.assign(embedding=[each.tolist() for each in table["embedding"]])
    lists.to_parquet(tmp_path / "notes.parquet")
    lists.assign(embedding=lists["embedding"].map(json.dumps)).to_csv(
        tmp_path / "notes.csv", index=False
    )
    assert read(lists) == data
    for name in ("notes.parquet", "notes.csv"):
        assert gs.read(tmp_path / name, target="good") == data
    for format in ("csv", "boostsrl"):
        back = gs.read(gs.export(data, tmp_path / format, format=format))
        assert set(back.facts()) == set(data.facts()) and suggest(back) == [SIMILAR]


@pytest.mark.parametrize(
    ("cell", "cause"), [("[1.5, 2.5]", "a list of 2 "), ("[1,2,3,4,x]", "not all")]
)
def test_a_faulty_embedding_is_refused_with_its_row(cell, cause):
    table = notes(size=5)
    table["embedding"] = [json.dumps(each.tolist()) for each in table["embedding"]]
    table.loc[77, "embedding"] = cell
    with pytest.raises(gs.GraphstackError, match=f"notes, row 77: embedding is .*{cause}"):
        read(table)


@pytest.mark.parametrize(("size", "keys"), [(8, {"embedding/3"}), (80, set())])
def test_a_graphs_long_lists_are_only_embeddings(size, keys):
    table, graph = notes(size=size), nx.Graph()
    graph.add_nodes_from(table.set_index("id").to_dict("index").items())
    data = gs.read(graph, target="good")
    assert set(data.tables) == {"embedding/2", "pages/2", *keys} and suggest(data) == [SIMILAR]
    assert set(read(table).facts()) <= set(data.facts())


@pytest.mark.slow
def test_new_rows_without_the_links_that_vote_beside_embeddings_are_refused():
    ring = pd.DataFrame({"from_note_id": range(60), "to_note_id": np.roll(range(60), 1)})
    data = gs.from_tables({"notes": notes(60), "cites": ring}, target="notes.good")
    run = gs.run(data, templates=["adjacent", SIMILAR], iterations=1, folds=2, trees=2)
    both = pd.concat([notes(60), notes(20, seed=1).drop(columns="good")])
    with pytest.raises(gs.GraphstackError, match="lack the links"):
        gs.predict(run, data={"notes": both, "cites": ring})


@pytest.mark.slow
def test_a_run_finds_the_template_and_its_model_scores_new_rows(tmp_path):
    run = gs.run(read(notes()), n_estimators=3, out=tmp_path / "model.json")
    new = notes(20, seed=1)
    both = pd.concat([notes(), new.drop(columns="good")])
    found = gs.predict(gs.load_model(tmp_path / "model.json", {"notes": both})).set_index("notes")
    assert (found["probability"][new["id"].astype(str)] > 0.5).tolist() == new["good"].tolist()
    assert "alike in embedding" in str(gs.explain(run.model, "3"))
    for alone in (new, new.drop(columns="good")):
        with pytest.raises(gs.GraphstackError, match="in one table with the labelled ones"):
            gs.predict(run, data={"notes": alone})
    assert len(gs.predict(run, data={"notes": alone}, level=1, allow_drift=True)) == 20
    swamped = pd.concat([notes()[:8], notes(200, seed=1).drop(columns="good")])
    with pytest.raises(gs.GraphstackError, match="of the 200 new rows have no label among"):
        gs.predict(run, data={"notes": swamped})
    with pytest.raises(gs.GraphstackError, match="nearest embeddings are found in Python"):
        run.model.to_cypher()
    with pytest.raises(gs.GraphstackError, match="embedding"):
        gs.predict(run, data={"notes": both.drop(columns="embedding")})


@pytest.mark.slow
def test_embeddings_are_copied_from_neo4j_stored_and_voted_on(empty_graph):
    graph, table = empty_graph, notes(80, size=80)
    rows = table.assign(embedding=[each.tolist() for each in table["embedding"]]).to_dict("records")
    graph.query("UNWIND $rows AS row CREATE (n:Note) SET n = row", rows=rows)
    data = graph.load(from_graph=True, name="notes", target="Note.good", key="id")
    assert graph.dataset("notes") == data
    run = graph.run("notes", n_estimators=3)
    assert "alike in embedding" in str(graph.explain(run.id, "3"))
    assert graph.browse(run, open=False)
    with pytest.raises(gs.GraphstackError, match="has no Cypher"):
        graph.template(SIMILAR.name)


def test_nodes_may_lack_their_embedding():
    table, graph = notes(size=8), nx.Graph()
    table["embedding"] = [None, [], *table["embedding"][2:]]
    graph.add_nodes_from(table.set_index("id").to_dict("index").items())
    assert set(gs.read(graph, target="good").facts()) == set(read(table).facts())
