"""Structural EM, against enumeration, plain boosting and the closed world."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from smokers import smokers

import graphstack as gs
from graphstack.models.networks.conditionals import with_shares
from graphstack.report.page import report

SMALL = {"n_estimators": 6, "max_depth": 2, "node_size": 1}


def read(tables, hidden="smokes", **changes):
    tables = {**tables, "people": tables["people"].assign(**changes)}
    return gs.read(tables, target="people.cancer", hidden=hidden)


def learned(data, members=slice(None), **options):
    X, y = data.examples()
    base = gs.RDNBoostClassifier(data, **SMALL)
    return gs.StructuralEMClassifier(base, **{"n_steps": 3, **options}).fit(X[members], y[members])


@pytest.fixture(scope="module")
def tables():
    return smokers(200, 0.3)[0]


@pytest.fixture(scope="module")
def model(tables):
    return learned(read(tables), slice(150))


@pytest.mark.slow
def test_posteriors_and_predictions_equal_enumeration():
    tables, truth = smokers(200, 0, seed=1)
    unknown = [0, 1, 2, 3, 5, 8]  # one circle of friends, so that they depend on each other
    smokes = pd.array(truth.to_numpy(), "boolean")
    smokes[unknown] = None
    data = read(tables, smokes=smokes)
    model = learned(data, n_sweeps=2500)
    (X, y), (own, hidden) = data.examples(), model._conditionals
    assert X["people"].tolist() == truth.index.tolist()
    friends = pd.crosstab(*tables["friends"].to_numpy().T).reindex(
        index=truth.index, columns=truth.index, fill_value=0
    )
    rate = hidden.base_rate[1]

    def chances(conditional, values, heard):
        around = (friends @ (values * heard) + rate / 2) / (friends @ heard + 1 / 2)
        columns = [values if each.name.startswith("own") else around for each in conditional.shares]
        facts = with_shares(
            conditional.adopt(data), conditional.shares, data.labels.rows, np.array(columns).T
        )
        return conditional.estimator.predict_proba(X, data=facts)[:, 1]

    values = truth.to_numpy(float)
    prior = chances(hidden, values, 1.0 * ~smokes.isna())[unknown]
    worlds, before, after, predicted = np.array(list(product([0, 1], repeat=6))), [], [], []
    for world in worlds:
        values[unknown] = world
        predicted.append(chances(own, values, np.ones(200)))
        before.append(np.where(world, prior, 1 - prior).prod())
        after.append(before[-1] * np.where(y, predicted[-1], 1 - predicted[-1]).prod())
    posterior = np.average(worlds, axis=0, weights=after)

    listed = gs.impute(model, all_values=True).query("value == True")
    assert listed["id"].tolist() == truth.index[unknown].tolist()
    assert listed["probability"].tolist() == pytest.approx(posterior, abs=0.01)
    assert abs(posterior - prior).max() > 0.2
    mean = np.average(predicted, axis=0, weights=before)
    assert model.predict_proba(X)[:, 1] == pytest.approx(mean, abs=0.01)


def test_with_nothing_hidden_it_is_plain_boosting():
    data = read(smokers(100, 0)[0])
    X, y = data.examples()
    plain, model = gs.RDNBoostClassifier(data, **SMALL).fit(X, y), learned(data)
    assert model.estimators_["cancer"].ensemble_ == plain.ensemble_
    assert np.array_equal(model.predict_proba(X), plain.predict_proba(X))
    assert model.explain("p1").probability == plain.explain("p1").probability


@pytest.mark.slow
@pytest.mark.parametrize(("share", "em"), [(0.2, "soft"), (0.4, "soft"), (0.4, "hard")])
def test_it_beats_the_closed_world(share, em):
    both = [smokers(600, share, seed)[0] for seed in (7, 8)]
    train, test = (read(each, None, smokes=each["people"]["smokes"].fillna(False)) for each in both)
    X, y = test.examples()
    closed = gs.RDNBoostClassifier(train, **SMALL).fit(*train.examples())
    found = learned(read(both[0]), em=em).predict_proba(X, data=read(both[1]))
    assert log_loss(y, found) < log_loss(y, closed.predict_proba(X, data=test)) - 0.01


def test_other_labels_than_those_in_y_change_nothing(tables, model):
    cancer = tables["people"]["cancer"]
    other = learned(read(tables, cancer=cancer ^ (cancer.index >= 150)), slice(150))
    X = model.data.examples()[0]
    assert np.array_equal(other.predict_proba(X), model.predict_proba(X))
    assert gs.impute(other).equals(gs.impute(model))


def test_a_score_does_not_depend_on_who_else_is_scored_or_on_threads(model):
    X = model.data.examples()[0]
    every = model.predict_proba(X)
    assert np.allclose(model.set_params(n_jobs=2).predict_proba(X[7:9]), every[7:9], atol=1e-12)


def test_chains_that_disagree_are_refused(model, monkeypatch):
    monkeypatch.setattr("graphstack.sampling.convergence.GOOD_R_HAT", 1.0)
    monkeypatch.setattr(model, "n_sweeps", 2)
    who = model.convergence(X := model.data.examples()[0])["r_hat"].idxmax()
    for call in (model.predict, model.explain, lambda _: gs.impute(model)):
        with pytest.raises(gs.GraphstackError, match="chains disagree"):
            call(X.loc[[who]])


def test_an_explanation_gives_the_mean_and_says_what_it_assumes(model):
    who = gs.impute(model)["id"][0]
    found = gs.explain(model, who)
    assert found.probability == pytest.approx(model.predict_proba([who])[0, 1])
    assert "That is a mean over" in found.headline
    assert "unknown, taken as smokes" in str(found)
    assert "smokes(People) is true" in str(model.rules())
    assert "stressed" in str(model.rules(target="smokes"))


def test_its_file_names_nobody_and_reads_next_months_tables(model, tmp_path):
    model.save(file := tmp_path / "model.json")
    assert '"p1' not in file.read_text()
    assert gs.impute(gs.load_model(file, model.data)).equals(gs.impute(model))
    later = smokers(60, 0.5, seed=3)[0]
    expected = gs.predict(model, data=read(later))["probability"].tolist()
    people = later["people"].drop(columns="cancer")
    people["smokes"] = people["smokes"].map({True: "Y", False: "N"})
    again = gs.load_model(file, {**later, "people": people})
    assert gs.predict(again)["probability"].tolist() == pytest.approx(expected)
    assert len(gs.impute(again)) == people["smokes"].isna().sum()
    undeclared = gs.predict(model, data=read(later, None))
    assert undeclared["probability"].tolist() == pytest.approx(expected)
    file.write_text(json.dumps({**json.loads(file.read_text()), "hidden": []}))
    with pytest.raises(gs.GraphstackError, match="damaged"):
        gs.load_model(file, model.data)


def test_columns_that_are_unknown_together_and_a_parents_category():
    random = np.random.default_rng(0)
    kind = random.choice(["clay", "sand", "rock"], 60)
    soil = pd.Series(kind).where(np.arange(60) % 3 > 0)
    fields = pd.DataFrame({"id": [f"f{n}" for n in range(60)], "soil": soil})
    field, wet = np.arange(600) % 60, random.random(600) < 0.5
    plots = pd.DataFrame({"id": range(600), "field_id": fields["id"].to_numpy()[field]})
    plots["wet"] = pd.Series(wet, dtype="boolean").where(random.random(600) < 0.7)
    plots["green"] = (plots["wet"] ^ (random.random(600) < 0.2)).where(plots.index % 9 > 0)
    plots["crop"] = np.where(kind[field] == "clay", "rice", np.where(wet, "maize", "none"))
    data = gs.read(
        {"fields": fields, "plots": plots}, target="plots.crop", hidden=["soil", "wet", "green"]
    )
    found = gs.impute(learned(data, n_sweeps=20)).set_index(["predicate", "id"])["value"]
    soils = found["soil"]
    assert ((soils == "clay") == (kind[soil.isna()] == "clay")).all()
    asked = found["wet"].index.astype(int)
    telling = kind[field][asked] != "clay"
    assert (found["wet"].to_numpy() == wet[asked])[telling].mean() > 0.9


@pytest.mark.slow
def test_a_default_run_uses_em_and_is_stored_listed_and_reported(
    tables, empty_graph, cli, tmp_path
):
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    cli(
        "load", str(tmp_path), "--name", "clinic", "--target", "people.cancer", "--hidden", "smokes"
    )
    cli("run", "clinic", "--trees", "2", "--node-size", "1", "-J", "2", "--em", "hard")
    run = empty_graph.get_run("clinic")
    assert (type(run.model), run.model.em) == (gs.StructuralEMClassifier, "hard")
    tested = run.predictions.query("role == 'test'")
    scored = empty_graph.predict("clinic", tested["people"].tolist())
    assert scored["probability"].tolist() == pytest.approx(tested["probability"].tolist())
    listed = json.loads(cli("impute", "clinic", "--json").stdout)
    assert len(listed) == tables["people"]["smokes"].isna().sum()
    assert "average over unknown facts" in report(run).html
    with pytest.raises(gs.GraphstackError, match="other hidden predicates"):
        empty_graph.run(tmp_path, name="clinic", target="people.cancer")
    assert empty_graph.evaluate("clinic").examples == len(tested)
    empty_graph.load(tmp_path, name="clinic", target="people.cancer", replace=True)
    assert "facts are unknown" in repr(gs.check(empty_graph.dataset("clinic")))


def test_the_list_replaces_only_an_earlier_list(model, tmp_path):
    for _ in range(2):
        listed = gs.impute(model, out=tmp_path / "filled.csv")
    assert pd.read_csv(tmp_path / "filled.csv")["id"].tolist() == listed["id"].tolist()
    (tmp_path / "mine.csv").write_text("id\n1\n")
    with pytest.raises(gs.GraphstackError, match="force"):
        gs.impute(model, out=tmp_path / "mine.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"iterations": 1}, "cannot have -K"),
        ({"gibbs": True}, "cannot have --gibbs"),
        ({"max_rules": 3}, "cannot have --learner rules"),
        ({"engine": "srlearn"}, "cannot have --engine"),
        ({"cost_false_negative": 1}, "cannot have cost_false_negative"),
        ({"em": "firm"}, "Unknown kind of EM"),
        ({"em": "hard", "exclude": "smokes"}, "has none"),
    ],
)
def test_what_em_cannot_do_is_refused(tables, options, message):
    with pytest.raises(gs.GraphstackError, match=message):
        gs.run(read(tables), **options)


def test_nothing_else_takes_unknown_facts_as_false(tables, model):
    data, complete = read(tables), read(smokers(100, 0)[0])
    plain = gs.RDNBoostClassifier(complete, **SMALL).fit(*complete.examples())
    for call in (
        lambda: gs.RDNBoostClassifier(data).fit(*data.examples()),
        lambda: gs.StackedClassifier(gs.RDNBoostClassifier(data)).fit(*data.examples()),
        lambda: gs.diagnose(data),
        lambda: gs.experiment(data),
        lambda: gs.count(data, "smokes(x, y)"),
        lambda: gs.predict(plain, data=tables),
    ):
        with pytest.raises(gs.GraphstackError, match=r"has unknown facts \(\d+ of smokes/2\)"):
            call()
    with pytest.raises(gs.GraphstackError, match="none to fill in"):
        gs.impute(plain)
    with pytest.raises(gs.GraphstackError, match="a query cannot"):
        model.to_cypher()
