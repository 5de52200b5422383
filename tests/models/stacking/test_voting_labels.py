"""Labels that vote are read when scoring: the same ones in Python, from a file and in Cypher."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from network_data import network
from stack_data import friendships, halves, stack, town

import graphstack as gs

FORMAT_1 = Path(__file__).parents[2] / "stack" / "format_1"
QUICK = ["--template", "adjacent", "-K", "1", "-J", "2", "--trees", "2"]


def fitted(data, **options):
    base = stack(data).estimator
    upper = type(base)(data, n_estimators=2, max_depth=2, node_size=1)
    return stack(data, final_estimator=upper, **options).fit(*halves(data)[:2])


def relabelled(data, flip=(), drop=()):
    labels = data.labels
    values, kept = labels.values.copy(), ~np.isin(np.arange(len(labels.rows)), drop)
    values[list(flip)] = values.max() - values[list(flip)]
    changed = replace(
        labels, rows=labels.rows[kept], values=values[kept], splits=labels.splits[kept]
    )
    return data._sharing_facts(declared={data.target_name: changed})


def scored(graph, script):
    return [graph.query(statement) for statement in script.statements][-1]


def assert_agrees(graph, script, model, data):
    """Returns the levels that Python used."""
    expected = gs.predict(model, data=data, all_examples=True)
    ids = list(expected)[: list(expected).index("value")]
    column = "probability" if "probability" in expected else "value"
    found = scored(graph, script).set_index(ids)[column].sort_index()
    pd.testing.assert_series_equal(
        found,
        expected.set_index(ids)[column].sort_index(),
        rtol=0,
        atol=1e-9,
        check_index_type=False,
    )
    return set(expected["level"])


@pytest.mark.slow
def test_a_script_hears_the_labels_of_a_replaced_dataset(fault, empty_graph, cli):
    fault("cypher_votes_old_labels_after_replace")
    graph, named = empty_graph, ["--name", "clinic", "--target", "people.ill"]
    assert cli("load", "june", *named).status == cli("run", "clinic", *QUICK).status == 0
    statements = json.loads(cli("cypher", "clinic", "--json").stdout)["statements"]
    script = graph.cypher("clinic")
    assert tuple(statements) == script.statements
    assert cli("load", "july", *named, "--replace").status == 0

    assert_agrees(graph, script, graph.get_run("clinic"), graph.dataset("clinic"))
    people = pd.read_csv("july/people.csv")
    said = scored(graph, script).set_index("people")["value"][people["id"][3::8]]
    assert said.tolist() == (people["ill"][2::8] == "yes").tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "templates"),
    [
        (town(40, kind="classes", camps=3), ["adjacent", "similar:lives"]),
        (town(40, kind="number"), ["adjacent"]),
        (friendships(8), ["shared"]),
    ],
    ids=["classes", "number", "pairs"],
)
def test_python_files_and_cypher_agree_as_labels_change(empty_graph, tmp_path, data, templates):
    graph, model = empty_graph, fitted(data, templates=templates)
    model.save(tmp_path / "model.json")
    graph.load(data)
    script = model.to_cypher(graph=graph)
    taught, tested = (halves(data)[place].index for place in (0, 2))
    changes = [
        (data, {2}),
        (relabelled(data, flip=tested[:3]), {2}),
        (relabelled(data, flip=taught[:1]), {1, 2} if len(data.unlabelled()) else {1}),
    ]
    for changed, levels in changes:
        graph.load(changed, replace=True)
        assert assert_agrees(graph, script, model, changed) == levels
        again = gs.load_model(tmp_path / "model.json", changed)
        pd.testing.assert_frame_equal(
            gs.predict(again, all_examples=True), gs.predict(model, data=changed, all_examples=True)
        )


@pytest.mark.slow
@pytest.mark.parametrize("target", ["Person.ill", "Person.kind=a", "Person.size", "flagged"])
def test_a_script_reads_the_labels_of_the_users_own_graph(empty_graph, target):
    graph = empty_graph
    graph.query("""
        UNWIND range(0, 47) AS n
        WITH n, CASE WHEN n % 7 > 0 THEN n / 4 % 2 END AS camp
        CREATE (:Person {email: ['é', 'Z', '\U0001f600', '\uff5e', 'ab'][n % 5] + n, home: n / 4,
                         ill: ['No', 'Yes'][camp], kind: ['a', 'b'][camp], size: camp + n / 99.0,
                         flagged: camp = 1, age: n % 3})
    """)
    graph.query("""
        MATCH (a:Person), (b:Person) WHERE a.home = b.home AND a.email < b.email
        CREATE (a)-[:KNOWS]->(b)
    """)

    def read():
        own = target.rpartition(".")[2].partition("=")[0]
        ignored = dict.fromkeys({"ill", "kind", "size", "flagged", "home"} - {own}, "ignore")
        first = target if "." in target else "Person.age"
        data = graph.load(
            from_graph=True, name="own", target=first, key="email", columns=ignored, replace=True
        )
        return data if "." in target else data.with_target(target)

    model = fitted(read(), templates=["adjacent"])
    script = model.to_cypher(own_graph=True)
    assert "ab4" not in script
    assert assert_agrees(graph, script, model, None) == {2}
    graph.query("""
        MATCH (old:Person {email: 'Z1'})
        SET old += {ill: 'Yes', kind: 'b', size: 1.5, flagged: true}
        CREATE (old)-[:KNOWS]->(:Person {email: 'new', age: 1})
    """)
    assert 1 in assert_agrees(graph, script, model, read())


@pytest.mark.parametrize("make", [fitted, lambda data: network(data).fit(*halves(data)[:2])])
def test_a_saved_model_scores_test_examples_from_training_labels_alone(tmp_path, make):
    data = town(60)
    model, asked = make(data), halves(data)[2]
    model.save(tmp_path / "model.json")
    again = gs.load_model(tmp_path / "model.json", relabelled(data, flip=asked.index))
    assert np.array_equal(again.predict_proba(asked), model.predict_proba(asked))


@pytest.mark.parametrize("make", [stack, network])
def test_labels_that_only_y_has_are_saved_only_with_ids(tmp_path, make):
    data, path = town(60), tmp_path / "model.json"
    X, y, asked, _ = halves(data)
    model = make(data).fit(X, ~y)
    twin = make(relabelled(data, flip=X.index)).fit(X, ~y)
    assert np.array_equal(model.predict_proba(asked), twin.predict_proba(asked))
    with pytest.raises(gs.GraphstackError, match="with_ids=True"):
        model.save(path)
    with pytest.raises(gs.GraphstackError, match=r"not those of town|by sampling"):
        model.to_cypher()
    model.save(path, with_ids=True)
    assert np.array_equal(gs.load_model(path, data).predict_proba(asked), twin.predict_proba(asked))


def test_labels_saved_with_ids_serve_facts_without_labels_and_yield_to_newer_ones(tmp_path):
    data, path = town(60), tmp_path / "model.json"
    model, X = fitted(data), data.unlabelled()
    model.save(path, with_ids=True)
    bare, newer = relabelled(data, drop=range(60)), relabelled(data, flip=range(54))
    assert np.array_equal(gs.load_model(path, bare).predict_proba(X), model.predict_proba(X))
    expected = model.predict_proba(X, data=newer)
    assert np.array_equal(gs.load_model(path, newer).predict_proba(X), expected)
    assert not np.allclose(expected, model.predict_proba(X))


@pytest.mark.parametrize(
    ("name", "folder"),
    [("default", "classes"), ("regression", "number"), ("network/model", "network/households")],
)
def test_a_format_1_file_that_is_saved_again_names_nobody(tmp_path, name, folder):
    data, path = gs.read(FORMAT_1 / folder), tmp_path / "model.json"
    old = gs.load_model(FORMAT_1 / f"{name}.json", data)
    old.save(path)
    assert not any(f'"{each}"' in path.read_text() for each in data.examples()[0].iloc[:, 0])
    pd.testing.assert_frame_equal(gs.predict(gs.load_model(path, data)), gs.predict(old))


@pytest.mark.slow
def test_a_script_fails_where_it_would_score_wrongly(empty_graph):
    graph, data = empty_graph, town(40)
    graph.load(data)
    model = fitted(data)
    plain, script = model.to_cypher(graph=graph, level=0), model.to_cypher(graph=graph)
    for statement in script.statements[:3] + script.statements[4:-1]:
        graph.query(statement)
    with pytest.raises(gs.GraphstackError, match="was left out"):
        graph.query(script.statements[-1])
    graph.load(data.without(["clue0", "clue1", "clue2"]), replace=True)
    for each in (plain, script):
        with pytest.raises(gs.GraphstackError, match="Write this script again"):
            scored(graph, each)
