"""No label reaches the facts."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import graphstack as gs

QUICK = {"iterations": 0, "trees": 10, "folds": 2}


def facts_of(data):
    return {key.partition("/")[0] for key in data.fact_counts}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "loaded", "chosen", "gone"),
    [
        ("facts_derived_from_target_stay", None, "smokes", "atrisk"),
        ("label_giving_column_used", "customers.churned", None, "cancel_reason"),
        ("link_target_attribute_stays_in_facts", "buys", None, "buys_price"),
        ("tables_link_target_stays_in_facts", "buys", None, "buys_customer_id"),
    ],
)
def test_coin_flips_score_at_chance(fault, empty_graph, cli, name, loaded, chosen, gone):
    fault(name)
    assert cli("load", ".", "--name", "flips", *["--target", loaded] * bool(loaded)).status == 0
    made = cli("run", "flips", *["--target", chosen] * bool(chosen), "-K", "0", "--json")
    assert json.loads(made.stdout)["levels"][0]["auc_roc"] < 0.65
    run = empty_graph.run(gs.read(".", target=loaded, name="again"), target=chosen, **QUICK)
    assert run.scores["auc_roc"][0] < 0.65
    assert not {gone, gone.removeprefix("buys_")} & facts_of(run.data)


def test_a_predicate_takes_what_was_derived_from_it(fault):
    fault("facts_derived_from_target_stay")
    assert facts_of(gs.read(".").without("smokes")) == {"person"}


@pytest.mark.slow
def test_the_run_says_what_it_left_out_and_an_option_keeps_it(fault, empty_graph, cli):
    fault("label_giving_column_used")
    cli("load", ".", "--name", "shop", "--target", "customers.churned")
    assert "Left out cancel_reason/2" in cli("run", "shop", "-K", "0", "--trees", "2").stderr
    assert empty_graph.run("shop", keep=["cancel_reason"], **QUICK).scores["auc_roc"][0] == 1


def test_a_strong_predictor_stays(fault):
    ill = np.arange(200) % 2 == 0
    people = pd.DataFrame({"id": range(200), "test": np.where(ill, "high", "low"), "ill": ill})
    unknown = people.assign(ill=people["ill"].where(people["id"] < 160))
    for table in (people, unknown):
        assert "test" in facts_of(gs.from_tables({"people": table}, target="people.ill"))


@pytest.mark.slow
def test_a_missing_flag_is_no_negative(fault, empty_graph):
    fault("missing_flag_becomes_negative")
    empty_graph.load("people.graphml", target="tall")
    roles = empty_graph.run("people", target="ill", **QUICK).predictions
    assert (roles["role"] == "unlabelled").sum() == 45
    assert roles["label"].dropna().sum() == 15


def test_a_table_of_test_labels_is_the_test(fault, cli):
    fault("tables_test_labels_become_facts")
    shown = cli("load", ".", "--target", "labels_train.won", "--dry-run", "--json")
    assert not [key for key in json.loads(shown.stdout)["predicates"] if "won" in key]
    data = gs.read(".", target="labels_train.won")
    assert data.has_split
    assert len(data.examples("test")[1]) == len(pd.read_csv("labels_test.csv"))


def test_a_relationship_takes_its_properties():
    import networkx as nx

    random, graph = np.random.default_rng(0), nx.DiGraph()
    graph.add_nodes_from((n, {"age": float(random.integers(20, 90))}) for n in range(40))
    for first, second in random.integers(40, size=(150, 2)):
        graph.add_edge(first, second, type="referred", bonus=random.random())
    data = gs.read(graph, target="referred")
    X, y = data.examples()
    model = gs.RDNBoostClassifier(data).fit(X[::2], y[::2])
    assert roc_auc_score(y[1::2], model.predict_proba(X[1::2])[:, 1]) < 0.65


def test_the_other_parts_of_a_table_of_links_are_no_facts():
    shoppers, items = (pd.DataFrame({"id": [f"{x}{n}" for n in range(9)]}) for x in "si")
    links = pd.DataFrame(
        {"shopper_id": [*shoppers.id] * 2, "item_id": [*items.id, *items.id[::-1]]}
    )
    links = links.drop_duplicates().assign(price=1.5)
    tables = {"shoppers": shoppers.assign(age=range(9)), "items": items}
    tables |= {"bought_train": links[:12], "bought_test": links[12:]}
    data = gs.from_tables(tables, target="bought_train")
    assert {fact[0] for fact in data.facts()} == {"age"}
