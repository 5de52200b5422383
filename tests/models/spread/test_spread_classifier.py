"""The sum learns from few labels, is calibrated, and works with all that takes a model."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from spread_data import library, shops, tables
from stack_data import town

import graphstack as gs
from graphstack.errors import InputError
from graphstack.models.spread import learning


def fitted(data, count=45):
    X, y = data.examples()
    return gs.SpreadClassifier(data).fit(X[:count], y[:count]), X[count:], y[count:]


def test_it_spreads_where_neighbours_agree_and_is_calibrated():
    model, X, y = fitted(library())

    assert "nearby" in model.reaches_
    assert model.score(X, y) > 0.9
    assert abs(model.predict_proba(X).max(axis=1).mean() - model.score(X, y)) < 0.1


def test_it_learns_from_neighbours_that_differ_and_without_links():
    data = library(classes=2, shift=1)
    linked, X, y = fitted(data, 100)
    alone = fitted(data.without(["cites"]), 100)[0]

    assert "neighbours" in linked.reaches_ and alone.reaches_ == ["own"]
    assert linked.score(X, y) > alone.score(X, y) + 0.1 > 0.7


def test_it_is_less_sure_of_entities_that_have_no_link():
    given = tables(400, labelled=0.15)
    new = given["cites"].isin({f"p{n}" for n in range(200, 400)}).any(axis=1)
    data = gs.from_tables(given | {"cites": given["cites"][~new]}, target="papers.topic")
    X, y = library(400).examples()
    model = gs.SpreadClassifier(data).fit(*data.examples())

    assert model.predict_proba(X[200:]).max(axis=1).mean() < model.score(X[200:], y[200:]) + 0.15


def test_random_labels_get_chance_and_no_confidence():
    X, y = (data := library()).examples()
    y = np.random.default_rng(0).permutation(y)
    model = gs.SpreadClassifier(data).fit(X[:90], y[:90])

    assert model.score(X[90:], y[90:]) < 0.43
    assert model.predict_proba(X[90:]).max(axis=1).mean() < 0.45


def test_the_datasets_own_labels_are_not_read():
    (X, y), unlabelled = library().examples(), library(labelled=0.1)
    one, other = (gs.SpreadClassifier(d).fit(X[:45], y[:45]) for d in (library(), unlabelled))

    np.testing.assert_array_equal(one.predict_proba(X), other.predict_proba(X))


def test_one_label_of_each_class_is_enough_and_a_weightless_class_is_never_said():
    X, y = (data := library()).examples()
    first = np.unique(y, return_index=True)[1]
    model = gs.SpreadClassifier(data).fit(X.iloc[first], y[first])
    assert model.score(X, y) > 0.5

    model.fit(X[:45], y[:45], sample_weight=y[:45] != "law")
    assert model.predict_proba(X)[:, 1].max() < 1e-9


@pytest.mark.parametrize("data", [library, shops])
def test_the_terms_add_up_to_the_log_odds_and_cite_real_facts(data):
    model, X, _ = fitted(data := data())
    for outcome in [None, *model.classes_[1:]]:
        found = model.explain(X[:1], outcome=outcome)
        total = found.base + sum(each.value for each in found.contributions)
        assert total == pytest.approx(logit(found.probability))
        assert not any("unknown atoms" in each.text for each in found.contributions)
    assert set() < {fact for each in found.effects for fact in each.facts} <= set(data.facts())


def test_rules_name_each_classs_own_tags():
    model = fitted(library(), 200)[0]
    tags = [each for each in model.rules() if "tag t" in each.text]
    right = [model.classes_[int(e.text.rpartition("tag t")[2]) % 3] == e.outcome for e in tags]

    assert tags[0].text.startswith("the share of papers nearby with") and np.mean(right) > 0.9
    assert len(model.rules(format="text").splitlines()) == len(model.weights_) + 2
    with pytest.raises(InputError, match="prolog"):
        model.rules(format="prolog")


def test_a_saved_model_scores_new_tables_whatever_their_order_and_spelling(tmp_path):
    model, X, _ = fitted(data := library())
    model.save(tmp_path / "sum.json")
    again, new = gs.load_model(tmp_path / "sum.json", data), tables(seed=1)
    np.testing.assert_array_equal(again.predict_proba(X), model.predict_proba(X))

    scored = gs.predict(again, data=new, all_examples=True).set_index("papers")
    truth = new["papers"].set_index("id")["topic"]
    assert (scored["value"] == truth[scored.index]).mean() > 0.85
    new = {name: table[::-1] for name, table in new.items()}
    new["tags"] = new["tags"].assign(tag=new["tags"]["tag"].str.upper())
    pd.testing.assert_frame_equal(
        gs.predict(again, data=new, all_examples=True).set_index("papers"), scored
    )
    with pytest.raises(InputError, match="cites"):
        model.predict(X, data=data.without(["cites"]))


@pytest.mark.parametrize("part", ["terms", "base", "relations"])
def test_a_damaged_file_is_refused(part, tmp_path):
    fitted(data := shops())[0].save(file := tmp_path / "sum.json")
    document = json.loads(file.read_text())
    document["sum"][part] = (
        [["sells", ["a", "b"]]] if part == "relations" else document["sum"][part][1:]
    )
    file.write_text(json.dumps(document))
    with pytest.raises(gs.GraphstackError, match="damaged"):
        gs.load_model(file, data)


def test_what_it_cannot_learn_is_refused():
    with pytest.raises(InputError, match="is for classes"):
        gs.run(town(kind="number"), learner="spread")
    with pytest.raises(InputError, match="is not stacked"):
        gs.run(town(), learner="spread", paper=True)
    with pytest.raises(InputError, match="needs categories or numbers"):
        gs.run(library().without(["tag", "length"]), learner="spread")


@pytest.mark.slow
def test_its_cypher_gives_the_same_scores(graph, monkeypatch):
    monkeypatch.setattr(learning, "MIXES", learning.MIXES[-1:])
    model = fitted(data := shops())[0]
    graph.load(data)
    table = graph.query(model.to_cypher(graph=graph))

    assert len(table) == len(data.examples()[0])
    expected = model.predict_proba(table.iloc[:, :1])[:, 1]
    np.testing.assert_allclose(table["probability"], expected, rtol=0, atol=1e-9)
    with pytest.raises(InputError, match="--no-spread"):
        model.to_cypher(single=True)


def test_coin_flips_by_patient_give_no_confidence_about_other_patients():
    random, patient = np.random.default_rng(0), np.repeat(np.arange(60), 5)
    patients = pd.DataFrame(random.normal(size=(60, 40))).add_prefix("reading_")
    patients.insert(0, "id", [f"p{number}" for number in range(60)])
    visits = pd.DataFrame({"id": range(300), "patient_id": patients["id"].to_numpy()[patient]})
    visits["ill"] = pd.Series((random.random(60) < 0.5)[patient]).where(patient < 45)
    data = gs.from_tables({"patients": patients, "visits": visits}, target="visits.ill")
    model = gs.SpreadClassifier(data).fit(*data.examples())
    assert model.predict_proba(data.unlabelled()).max(axis=1).mean() < 0.7
