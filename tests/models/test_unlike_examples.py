"""An example without the links, voters or labels that training had gets a model that needs none."""

import json
import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphstack as gs
from graphstack.errors import GraphstackError, InputError

OLD, NEW = 160, 40
NEWCOMERS = [f"p{i}" for i in range(OLD, OLD + NEW)]
EVERYBODY = [f"p{i}" for i in range(OLD + NEW)]


def clinic(name, *, newcomers_meet=False, loners=0, kind="binary"):
    """Households of eight are ill together. The newcomers have no label and know no patient."""
    random, G = np.random.default_rng(0), nx.Graph()
    ill = np.repeat(np.arange((OLD + NEW) // 8) % 3 == 0, 8)
    for i, each in enumerate(ill):
        G.add_node(f"p{i}", fever=round(37 + 2 * each + random.normal(), 1), ward=f"w{i % 5}")
        if i < OLD:
            G.nodes[f"p{i}"]["ill"] = bool(each) if kind == "binary" else each + random.normal() / 9
    linked = range(loners, OLD + NEW * newcomers_meet)
    G.add_edges_from(
        (f"p{i}", f"p{j}") for i in linked for j in linked if i // 8 == j // 8 and i < j
    )
    return gs.read(G, name=name, target="ill")


def plain(data, kind=gs.RDNBoostClassifier):
    return kind(data, n_estimators=5, max_depth=2)


def fitted(model):
    return model.fit(*model.data.examples())


def stacked(data, templates=("adjacent",), iterations=1):
    model = gs.StackedClassifier(plain(data), templates=templates, iterations=iterations, folds=3)
    return fitted(model)


def network(data):
    return fitted(gs.RelationalDependencyNetwork(plain(data), burn_in=5, n_sweeps=20))


def without_links(data):
    return data.without(
        [t.predicate.name for t in data.tables.values() if len({*t.predicate.types}) == 1]
    )


def share_right(table):
    truth = dict(json.loads(Path("truth.json").read_text()))
    said = table.iloc[:, 0].astype(str).map(truth).replace({"yes": True, "no": False})
    return (said == table["value"]).mean()


FAULTS = {
    "stacked_model_wrong_without_voters": (".", "people.ill", False, 20, 0.8),
    "unlinked_rows_scored_as_certain": (".", "people.ill", False, 100, 0.75),
    "gibbs_collapses_on_new_data": ("old.graphml", "side", True, 120, 0.75),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("name", FAULTS)
def test_the_faults(fault, cli, graph, name):
    source, target, gibbs, count, least = FAULTS[name]
    fault(name)
    other = "./new.graphml" if gibbs else None
    assert cli("load", source, "--name", name, "--target", target).status == 0
    assert cli("run", name, *["--gibbs"] * gibbs).status == 0

    said = cli("predict", name, "--out", "scores.csv", *["--dataset", other] * gibbs)
    table = graph.predict(name, dataset=other)

    assert f"{count} examples had no " in said.stderr
    assert sum(table.attrs["lacking"].values()) == count
    assert share_right(table) >= least
    assert pd.read_csv("scores.csv")["probability"].tolist() == pytest.approx(table["probability"])
    if not gibbs:
        assert table.equals(graph.predict(name, level=0))
        stored = graph.get_run(name).predictions.query("role == 'unlabelled'")
        assert sorted(stored["probability"]) == pytest.approx(sorted(table["probability"]))


@pytest.mark.parametrize(
    "kind", [gs.RDNBoostClassifier, gs.MLNBoostClassifier, gs.RDNBoostRegressor]
)
def test_an_unlinked_example_gets_the_model_of_no_links(kind):
    data = clinic("unlinked", kind="number" if kind is gs.RDNBoostRegressor else "binary")

    table = gs.predict(fitted(plain(data, kind)))
    expected = gs.predict(fitted(plain(without_links(data), kind)))

    pd.testing.assert_frame_equal(table, expected)
    assert list(table.attrs["lacking"].values()) == [NEW]
    assert expected.attrs["lacking"] == {}


@pytest.mark.parametrize("telling", [True, False])
def test_a_few_unlinked_examples_teach_the_model_if_their_labels_stand_out(telling):
    counts = np.r_[[0] * 16, 1 + np.arange(984) % 8]
    churned = np.where(counts > 0, counts < 3, telling or np.arange(1000) % 4 == 0)
    owners = np.repeat(np.arange(1000), counts)
    customers = pd.DataFrame({"id": range(1000), "churned": churned})
    orders = pd.DataFrame({"id": range(len(owners)), "customer_id": owners, "paid": owners % 7})
    data = gs.from_tables({"customers": customers, "orders": orders}, target="customers.churned")

    table = gs.predict(fitted(gs.RDNBoostClassifier(data, n_estimators=10)), list(range(16)))

    assert (table["probability"] > 0.5).tolist() == [telling] * 16
    assert sum(table.attrs["lacking"].values()) == (0 if telling else 16)


def test_a_model_that_learned_from_unlinked_examples_scores_them_itself():
    model = stacked(clinic("loners", loners=40))

    table = gs.predict(model)

    assert table.attrs["lacking"] == {}
    assert set(table["level"]) == {2}


def test_examples_with_no_label_nearby_get_the_label_free_level():
    model = stacked(clinic("apart", newcomers_meet=True))

    table = gs.predict(model, EVERYBODY)

    assert table["level"].tolist() == [2] * OLD + [1] * NEW
    assert table.attrs["lacking"] == {"known labels nearby": NEW}
    assert np.array_equal(model.predict_proba(NEWCOMERS), model.predict_proba(NEWCOMERS, level=1))


def test_a_network_scores_them_from_the_facts_alone():
    data = clinic("apart", newcomers_meet=True)

    found = network(data).predict_proba(NEWCOMERS)

    assert np.array_equal(found, fitted(plain(data)).predict_proba(NEWCOMERS))


MODELS = {
    "plain": lambda: fitted(plain(clinic("unlinked"))),
    "no voters": lambda: stacked(clinic("unlinked"), ["adjacent", "similar:ward"], 2),
    "no labels": lambda: stacked(
        clinic("apart", newcomers_meet=True), ["similar:ward", "adjacent"]
    ),
    "network": lambda: network(clinic("apart", newcomers_meet=True)),
    "unlinked network": lambda: network(clinic("unlinked")),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_files_and_explanations_give_the_same_scores(name, tmp_path):
    model = MODELS[name]()
    copied = pickle.loads(pickle.dumps(model))  # as joblib's workers do
    model.save(tmp_path / "model.json")
    again = gs.load_model(tmp_path / "model.json", model.data)

    table, why = gs.predict(model), gs.explain(again, NEWCOMERS[0])

    pd.testing.assert_frame_equal(gs.predict(again), table)
    pd.testing.assert_frame_equal(gs.predict(copied), table)
    assert table.attrs["lacking"] == {why.lacks: NEW}
    assert f"It has no {why.lacks}" in " ".join(repr(why).split())
    total = why.base + sum(each.value for each in why.contributions)
    assert 1 / (1 + np.exp(-total)) == pytest.approx(
        table.set_index(table.columns[0])["probability"][NEWCOMERS[0]]
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["plain", "no voters", "no labels"])
def test_cypher_gives_the_same_scores(graph, name):
    model = MODELS[name]()
    graph.load(model.data, replace=True)

    *_, table = map(graph.query, model.to_cypher(graph=graph).statements)

    assert sorted(table.iloc[:, 0]) == sorted(EVERYBODY)
    expected = model.predict_proba(table.iloc[:, :1])[:, 1]
    np.testing.assert_allclose(table["probability"], expected, rtol=0, atol=1e-9)


def edited(model, path, change):
    model.save(path)
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))
    return gs.load_model(path, model.data)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("plain", lambda document: document["needs"][0].update(argument=3)),
        ("no voters", lambda document: document["levels"][1].update(needs_voters=[[9]])),
        ("network", lambda document: document["conditionals"][0].update(needs_labels=[[9]])),
    ],
)
def test_needs_that_point_nowhere_are_refused(name, change, tmp_path):
    with pytest.raises(GraphstackError, match="damaged"):
        edited(MODELS[name](), tmp_path / "model.json", change)


def test_a_network_with_no_fallback_refuses_data_with_no_label(tmp_path):
    model = MODELS["network"]()
    old = edited(model, tmp_path / "old.json", lambda each: each["conditionals"][0].pop("fallback"))

    with pytest.raises(InputError, match="Learn it again"):
        old.predict(EVERYBODY)
