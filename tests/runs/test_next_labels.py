"""Which labels to get next."""

import networkx as nx
import numpy as np
import pytest
from spread_data import library, tables

import graphstack as gs
from graphstack.errors import InputError
from graphstack.runs.next_labels import NOISE, _most_telling


def test_each_choice_lowers_the_weighted_variance_the_most():
    random = np.random.default_rng(0)
    points, doubt = random.normal(size=(25, 6)), random.random(20)
    alike, known = points @ points.T, list(range(20, 25))

    def left(labelled):
        inner = alike[np.ix_(labelled, labelled)] + NOISE * np.eye(len(labelled))
        return (
            doubt
            @ (alike - alike[:, labelled] @ np.linalg.solve(inner, alike[labelled])).diagonal()[:20]
        )

    for _ in range(8):
        known.append(min(set(range(20)) - set(known), key=lambda each: left([*known, each])))
    assert _most_telling(alike, doubt, 8).tolist() == known[5:]


def test_it_lists_distinct_unlabelled_entities_with_reasons():
    table = gs.next_labels(data := library(labelled=0.1), top=10)

    assert table["papers"].nunique() == 10
    assert set(table["papers"]) <= set(data.unlabelled()["papers"])
    assert table["reason"].str.match(r"The model says .*\. It would be .* for \d+ papers?\.").all()
    assert len(gs.next_labels(data, top=1000)) == 270


def test_entities_with_a_label_or_with_no_link_are_passed_over():
    run = gs.run(data := library(labelled=0.3), learner="spread")
    listed = gs.next_labels(run, top=30, among=[f"p{n}" for n in range(300)])["papers"]

    assert set(listed) <= set(data.unlabelled()["papers"])
    assert not {"p297", "p298", "p299"} & set(listed[:10])


def test_labels_that_the_model_did_not_learn_play_no_part():
    X, y = library().examples()
    lists = [
        gs.next_labels(gs.SpreadClassifier(data).fit(X[:30], y[:30]), among=X)
        for data in (library(), library(labelled=0.1))
    ]
    assert lists[0].equals(lists[1]) and not lists[0]["papers"].isin(X[:30]["papers"]).any()


def test_with_a_single_label_the_first_few_cover_the_other_classes():
    truth, data = tables()["papers"].set_index("id")["topic"], library()
    labels = data.declared["topic"]
    one = {name: getattr(labels, name)[:1] for name in ("rows", "values", "splits")}
    data = data._sharing_facts(declared={"topic": type(labels)(**vars(labels) | one)})

    assert {truth["p0"], *truth[gs.next_labels(data, top=4)["papers"]]} == set(truth)


def test_where_entities_have_only_links_the_least_certain_come_first():
    club = nx.Graph(list(nx.karate_club_graph().edges))
    nx.set_node_attributes(club, dict(nx.karate_club_graph().nodes(data="club")), "club")
    X, y = (data := gs.read(club, target="club")).examples()
    model = gs.RDNBoostClassifier(data, n_estimators=3).fit(X[::2], y[::2])
    sure = model.predict_proba(gs.next_labels(model, among=X).iloc[:, :1]).max(axis=1)

    assert len(sure) == 17 and (np.diff(sure) > -1e-12).all()


@pytest.mark.parametrize(("options", "words"), [({}, "label already"), ({"top": 0}, "--top")])
def test_refusals(options, words):
    with pytest.raises(InputError, match=words):
        gs.next_labels(library(60), **options)
