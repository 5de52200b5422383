"""A model's Cypher, run on a real server, gives what Python gives."""

from dataclasses import replace

import numpy as np
import pytest
from learn_cases import random_data
from report_cases import KINDS, awkward, fitted, model_of, outputs, random_model
from stack_data import minefield, stack, town

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate

CUSTOMERS = """
UNWIND range(0, 59) AS n
CREATE (c:Customer {email: 'c' + n, plan: ['basic', 'plus', 'team'][n % 3], age: 20 + (n * 7) % 41,
                    tags: [['a'], ['a', 'b'], ['c'], ['b']][n % 5], vip: n % 5 = 0,
                    churned: CASE WHEN n < 54 THEN (n % 3 = 0) XOR (n % 4 = 1) END})
WITH collect(c) AS customers
UNWIND range(3, 59) AS n
WITH customers[n - 3] AS earlier, customers[n] AS later
CREATE (earlier)-[:REFERRED]->(later)
"""


def stored(graph, data):
    if data.name not in set(graph.datasets()["name"]):
        graph.load(data)


def scored(graph, script):
    return [graph.query(statement) for statement in script.statements][-1]


def assert_agrees(table, model, **options):
    X = table.iloc[:, : list(table).index("value")]
    expected = outputs(model, X, **options)
    if "probabilities" in table:
        np.testing.assert_allclose(table["probabilities"].tolist(), expected, rtol=0, atol=1e-9)
    else:
        column = table["probability" if "probability" in table else "value"]
        np.testing.assert_allclose(column, expected[:, -1], rtol=0, atol=1e-9)
    assert np.ptp(expected[:, -1]) > 0


def check(graph, model, with_ids=False, **options):
    data = model.data
    stored(graph, data)
    table = scored(graph, model.to_cypher(graph=graph, with_ids=with_ids, **options))
    assert len(table) == len(data.examples()[0].drop_duplicates()) + len(data.unlabelled())
    assert_agrees(table, model, **options)
    return table


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_random_models(graph, seed):
    arity = 1 + seed % 2
    data = random_data(arity, arity)._sharing_facts(name=f"random_{arity}")
    check(graph, random_model(data, seed, counted=seed % 3 == 2), with_ids=True)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model(graph, kind):
    table = check(graph, model := model_of(kind))
    if "probability" in table:
        assert list(table["value"]) == list(
            model.predict(table.iloc[:, : list(table).index("value")])
        )
    assert graph.query("MATCH (n:GsScratch) RETURN n").empty


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"variant": "paper"}], ids=["soft", "paper"])
def test_votes_by_shared_values_where_some_hold_none(graph, options):
    random, builder = np.random.default_rng(0), DatasetBuilder("tagged")
    builder.declare_type("tag", "category")
    owners = random.integers(50, size=120)
    tags = [f"t{2 * random.integers(12) + owner % 2}" for owner in owners]
    builder.add_facts(Predicate("tag", ("post", "tag")), [[f"p{n}" for n in owners], tags])
    labels = [[f"p{n}" for n in range(60)]], [n % 2 == 0 for n in range(60)]
    builder.add_labels(Predicate("spam", ("post",)), "binary", *labels)
    model = fitted(stack(builder.build(), templates=["similar:tag"], **options))
    assert model.feature_importances_.filter(like="similar").sum() > 0
    check(graph, model)


@pytest.mark.slow
def test_levels_that_test_their_neighbours_votes(graph):
    data = minefield(10)
    upper = gs.RDNBoostClassifier(data, n_estimators=8, node_size=1, splitter="random")
    model = fitted(stack(data, iterations=2, final_estimator=upper))
    assert "fact.vote_adjacent_mine" in model.to_cypher().replace("`", "")
    check(graph, model)


@pytest.mark.slow
def test_one_example_is_scored_from_a_parameter(graph):
    model = model_of("binary")
    stored(graph, model.data)
    X, query = model.data.examples()[0][:3], model.to_cypher(graph=graph, single=True)
    found = [graph.query(query, id=each)["probability"].item() for each in X["person"]]
    assert found == pytest.approx(model.predict_proba(X)[:, 1], abs=1e-9)
    assert graph.query(query, id="nobody").empty
    with pytest.raises(gs.GraphstackError, match="--level 0"):
        model_of("stacked").to_cypher(single=True)


def test_a_lower_level_is_one_query_that_only_reads(graph):
    model = model_of("stacked")
    assert len(model.to_cypher(level=0).statements) == 1
    check(graph, model, level=0)


@pytest.mark.slow
def test_an_interrupted_script_can_be_run_again(graph):
    model = model_of("stacked regression")
    stored(graph, model.data)
    for statement in model.to_cypher(graph=graph).statements[:3]:
        graph.query(statement)
    check(graph, model)


@pytest.mark.slow
def test_awkward_names_stay_text(graph):
    check(graph, fitted(stack(awkward())))


@pytest.mark.parametrize("source", ["cora", "mutagenesis", "srlearn/uwcse"])
def test_public_datasets(graph, shared_data, source):
    data = gs.read(shared_data / source if "/" in source else source)
    labels = data.labels
    kept = (labels.values > 0) | (np.arange(len(labels.rows)) % (1 + len(labels.rows) // 3000) == 0)
    fewer = replace(labels, **{n: getattr(labels, n)[kept] for n in ("rows", "values", "splits")})
    data = data._sharing_facts(name=f"cypher_{data.name}", declared={data.target_name: fewer})
    check(graph, fitted(gs.RDNBoostClassifier(data, n_estimators=3, max_depth=3)))


@pytest.mark.slow
def test_the_users_own_graph_with_a_node_added_later(empty_graph):
    graph = empty_graph
    graph.query(CUSTOMERS)
    options = {"from_graph": True, "target": "Customer.churned", "key": "email"}
    data = graph.load(name="before", **options)
    plain = fitted(gs.RDNBoostClassifier(data, n_estimators=4, min_samples_leaf=1))
    stacked = fitted(stack(data, use_labels=False, templates=["adjacent", "similar:tags"]))
    scripts = [each.to_cypher(own_graph=True) for each in (plain, stacked)]
    graph.query(
        "MATCH (old:Customer {email: 'c1'}) "
        "CREATE (old)-[:REFERRED]->(:Customer {email: 'new', plan: 'basic', tags: ['b', 'b']})"
    )
    after = graph.load(name="after", **options)
    for model, script in zip((plain, stacked), scripts, strict=True):
        table = scored(graph, script)
        assert len(table) == 61
        assert_agrees(table, model, data=after)
    one = graph.query(plain.to_cypher(own_graph=True, single=True), id="new")
    assert one["probability"].item() == pytest.approx(
        plain.predict_proba(["new"], data=after)[0, 1]
    )


def test_another_dataset_stored_under_the_models_name_is_refused(graph):
    model = fitted(stack(town(40, name="namesake")))
    builder = DatasetBuilder("namesake")
    builder.add_facts(Predicate("cites", ("paper", "paper")), [["a"], ["b"]])
    graph.load(builder.build())
    with pytest.raises(gs.GraphstackError, match="does not fit the model: it has no type person"):
        model.to_cypher(graph=graph)


def test_what_cypher_cannot_do_is_refused():
    with pytest.raises(gs.GraphstackError, match="was not read from a graph"):
        model_of("binary").to_cypher(own_graph=True)
    with pytest.raises(gs.GraphstackError, match="has no Cypher"):
        fitted(stack(town(40), templates=["hlfl:2:3"])).to_cypher()
