"""MarkovLogicNetwork as an estimator, and with all that takes a model."""

import json
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from markov_cases import written
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

import graphstack as gs
from graphstack.models.markov import weights as learning
from graphstack.models.markov.structure import SEARCHES
from graphstack.report.page import report

FORMULAS = "job(p, +j) => ill(p)\nage(p, a) ^ a >= 60 => ill(p)"


def people(seed=0, count=150):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"id": [f"p{n}" for n in range(count)], "age": random.integers(20, 90, count)}
    )
    table["job"] = random.choice(["miner", "clerk", "pilot"], count)
    ill = random.random(count) < expit(3 * (table["job"] == "miner") + 3 * (table["age"] >= 60) - 3)
    return table.assign(ill=ill.where(table.index >= 10))


def clinic():
    return gs.from_tables({"people": people()}, target="people.ill")


def clubs(count=2):
    graph = nx.disjoint_union_all([nx.path_graph(12)] * 3 * count)
    nx.set_node_attributes(graph, {n: "abc"[n // 12 % count] for n in graph}, "side")
    graph.graph.clear()
    data = gs.read(graph, target="side")
    return data, next(iter(data.tables.values())).predicate.name


def test_without_recursion_it_is_logistic_regression_on_counts():
    table, data = people().dropna().set_index("id"), clinic()
    X, y = data.examples()
    weights, table = np.arange(len(y)) % 3, table.loc[X.iloc[:, 0]]
    counts = (
        np.column_stack([pd.get_dummies(table["job"]), table["age"] >= 60, np.ones(len(y))]) * 1.0
    )
    expected = LogisticRegression(C=4, fit_intercept=False, tol=1e-10).fit(counts, y, weights)
    model = gs.MarkovLogicNetwork(data, formulas=FORMULAS).fit(X, y, weights)
    assert model.weights_.tolist() == pytest.approx(expected.coef_[0], abs=1e-4)
    assert model.predict_proba(X) == pytest.approx(expected.predict_proba(counts), abs=1e-4)
    asked = gs.infer(model.program_, data).marginals
    assert list(asked.values()) == pytest.approx(model.predict_proba(data.unlabelled())[:, 1])


@pytest.mark.parametrize("method", ["likelihood", "max-margin", "online-max-margin"])
def test_every_method_gives_usable_probabilities(method):
    X, y = clinic().examples()
    model = gs.MarkovLogicNetwork(clinic(), formulas=FORMULAS, method=method).fit(X, y)
    assert log_loss(y, model.predict_proba(X)) < 0.5


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 3])
def test_training_labels_are_evidence_and_no_other_label_is(count, tmp_path):
    data, link = clubs(count)
    X, y = data.examples()
    taught = np.arange(len(y)) % 3 > 0
    model = gs.MarkovLogicNetwork(data, formulas=f"{link}(x, y) ^ side(y, c) => side(x, c)").fit(
        X[taught], y[taught]
    )
    assert model.score(X[~taught], y[~taught]) == 1
    assert model.predict_proba(X).max() < 0.9  # asked for all, it knows none
    model.save(tmp_path / "model.json")
    for again in (gs.load_model(tmp_path / "model.json", data), pickle.loads(pickle.dumps(model))):
        assert again.predict_proba(X[~taught]) == pytest.approx(model.predict_proba(X[~taught]))
    swapped = np.roll(y, 12)
    assert clone(model).fit(X[taught], swapped[taught]).score(X[~taught], swapped[~taught]) == 1
    found = model.explain(X[~taught].iloc[[1]])
    assert found.base + sum(each.value for each in found.contributions) == pytest.approx(
        found.score
    )
    assert expit(found.score) == pytest.approx(found.probability)
    assert {fact[0] for fact in found.contributions[0].facts} == {link}


@pytest.mark.slow
def test_the_search_finds_that_linked_examples_are_alike():
    data, link = clubs()
    X, y = data.examples()
    model = gs.MarkovLogicNetwork(data).fit(X, y)
    assert model.weights_[f"{link}(x, y) ^ side(y, z) => side(x, z)"] > 1


@pytest.mark.parametrize("search", SEARCHES)
def test_a_search_adds_what_the_given_formulas_miss(search):
    data = gs.from_tables({"people": people(count=400)}, target="people.ill")
    model = gs.MarkovLogicNetwork(data, formulas='job(p, "miner") => ill(p)', structure=search).fit(
        *data.examples()
    )
    assert model.weights_.iloc[0] > 1.5
    assert "age(x, y) ^ y >= " in model.weights_.iloc[2:].abs().idxmax()
    assert len(model.weights_) <= 5


def test_a_hard_formula_is_kept():
    X, y = clinic().examples()
    model = gs.MarkovLogicNetwork(
        clinic(), formulas='job(p, "pilot") => !ill(p).\n2 ill(p)', method="given"
    ).fit(X, y)
    is_pilot = people().set_index("id").loc[X.iloc[:, 0], "job"] == "pilot"
    assert model.predict_proba(X)[:, 1] == pytest.approx(np.where(is_pilot, 0, expit(2)))
    assert "pilot" in model.explain(is_pilot.idxmax()).contributions[0].text
    assert "Hard formulas" in model.rules()._repr_html_()
    with pytest.raises(gs.GraphstackError, match=r"training data.*\n.*line 1"):
        model.set_params(method="likelihood").fit(X, y)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("option", "text"),
    [
        ("--formulas", FORMULAS),
        ("--rules", "table(J)::ill(P) :- job(P, J).\nill(P) :- age(P, A), A >= 60."),
    ],
    ids=["formulas", "rules"],
)
def test_it_runs_and_is_read_explained_reported_and_saved(option, text, cli, empty_graph, tmp_path):
    people().to_csv(table := tmp_path / "people.csv", index=False)
    given, file = written(tmp_path, "given.txt", text), tmp_path / "model.json"
    done = cli(
        "run",
        str(table),
        "--target",
        "people.ill",
        option,
        str(given),
        "--out",
        str(file),
        "--json",
    )
    assert json.loads(done.stdout)["levels"][0]["auc_roc"] > 0.75
    given.unlink()
    run = empty_graph.get_run()
    miner = next(each for each in gs.rules(run) if "miner" in each.text)
    assert miner.support > 5 and miner.precision > 0.5
    assert "miner" in gs.rules(run, format="text")
    who = people().query("job == 'miner'")["id"].iloc[0]
    found = gs.explain(run, who)
    assert ("job", who, "miner") in [fact for each in found.contributions for fact in each.facts]
    assert expit(found.base + sum(each.value for each in found.contributions)) == pytest.approx(
        found.probability
    )
    assert "miner" in " ".join(gs.predict(run, reasons=True)["reason"])
    assert "miner" in report(run).html
    assert "predict --write" in cli("cypher", run.id).stderr
    new = people(1).drop(columns="ill")
    plain, shouted = (
        gs.predict(gs.load_model(file, {"people": each}))
        for each in (new, new.assign(job=new["job"].str.upper()))
    )
    assert plain["probability"].tolist() == pytest.approx(shouted["probability"].tolist())
    assert plain["probability"].tolist() == pytest.approx(
        gs.predict(run, data={"people": new})["probability"].tolist()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formulas": "job(p, j)"}, "No formula is about the target, ill"),
        ({"formulas": "\nsmokes(p) => ill(p)"}, "line 2: Unknown predicate 'smokes'"),
        ({"formulas": "absent.mln"}, "Cannot read absent.mln"),
        ({"formulas": FORMULAS, "method": "given"}, "no weight"),
        ({"structure": "topdown"}, "Did you mean 'top-down'"),
        ({"prior_deviation": 0}, "prior_deviation"),
    ],
)
def test_mistakes_are_refused(options, message):
    with pytest.raises(gs.GraphstackError, match=message):
        gs.MarkovLogicNetwork(clinic(), **options).fit(*clinic().examples())


def test_a_damaged_file_is_refused(tmp_path):
    gs.MarkovLogicNetwork(clinic(), formulas=FORMULAS).fit(*clinic().examples()).save(
        file := tmp_path / "model.json"
    )
    file.write_text(file.read_text().replace("0 job(p, +j)", "0 jobs(p, +j)"))
    with pytest.raises(gs.GraphstackError, match="damaged"):
        gs.load_model(file, clinic())


def test_eight_clauses_give_the_known_weights_and_scores(shared_data):
    data, oracle = (
        gs.read(shared_data / "uwcse", target="advisedBy"),
        shared_data / "oracle/tutorial/uwcse_eight_clauses",
    )
    expected, (X, y) = (
        json.loads(oracle.with_suffix(".json").read_text())["language"],
        data.examples(),
    )
    test = (X["world"] == "language").to_numpy()
    model = gs.MarkovLogicNetwork(data, formulas=oracle.with_suffix(".mln")).fit(X[~test], y[~test])
    chances = model.predict_proba(X[test])[:, 1]
    assert model.weights_.tolist() == pytest.approx(expected["weights"], abs=2e-5)
    scores = [
        roc_auc_score(y[test], chances),
        average_precision_score(y[test], chances),
        -log_loss(y[test], chances),
    ]
    assert scores == pytest.approx(
        [expected[each] for each in ("auc_roc", "average_precision", "cll")]
    )


@pytest.mark.parametrize("search", SEARCHES)
def test_each_search_finds_who_worked_under_whom(search, shared_data):
    data = gs.read(shared_data / "imdb", target="workedUnder")
    X, y = data.examples()
    test = (X["world"] == data.worlds[0]).to_numpy()
    model = gs.MarkovLogicNetwork(data, structure=search).fit(X[~test], y[~test])
    assert model.score(X[test], y[test]) == 1
    assert model.weights_.idxmax().count("movie(") == 2


@pytest.mark.slow
def test_weights_that_need_known_neighbours_are_learned_again_by_likelihood(caplog, monkeypatch):
    monkeypatch.setattr(learning, "WORK", 2e5)
    graph = nx.disjoint_union_all([nx.complete_graph(25)] * 2)
    nx.set_node_attributes(graph, {n: "ab"[n // 25] for n in graph}, "side")
    data = gs.read(graph, target="side")
    link = next(iter(data.tables.values())).predicate.name
    model = gs.MarkovLogicNetwork(data, formulas=f"{link}(x, y) ^ side(y, c) ^ side(x, c)")
    with caplog.at_level("INFO", "graphstack"):
        model.fit(*data.examples())
    assert "learned again by likelihood" in caplog.text


def test_a_score_does_not_depend_on_which_values_new_data_has():
    model = gs.MarkovLogicNetwork(clinic(), formulas="ill(p) => job(p, +j)").fit(
        *clinic().examples()
    )
    fewer = people().query("job != 'pilot'")
    data = gs.from_tables({"people": fewer}, target="people.ill")
    assert model.predict_proba(fewer["id"], data=data) == pytest.approx(
        model.predict_proba(fewer["id"])
    )


def test_other_data_has_its_own_labels_as_evidence():
    def read(ill):
        table = pd.DataFrame(
            {"id": range(len(ill)), "job": ["a", "b", "c"] * (len(ill) // 3), "ill": ill}
        )
        return gs.from_tables({"people": table}, target="people.ill", keep="job")

    data, formula = (
        read([True, False, False, False, True, False]),
        "3 job(p, j) ^ job(q, j) ^ ill(p) => ill(q)",
    )
    model = gs.MarkovLogicNetwork(data, formulas=formula, method="given").fit(*data.examples())
    later = read([True, False, False, True, False, False, None, None, None])
    assert model.predict_proba([6, 7], data=later)[:, 1] == pytest.approx(expit([6, -6]))


@pytest.mark.parametrize("kind", [gs.MarkovLogicNetwork, gs.NoisyOrClassifier])
def test_names_for_true_and_false_are_refused(kind):
    X, y = clinic().examples()
    with pytest.raises(gs.GraphstackError, match="True and False"):
        kind(clinic()).fit(X, np.where(y, "ill", "well"))


def test_chains_that_disagree_are_refused_unless_steps_are_given(monkeypatch):
    table = pd.DataFrame({"id": range(40), "smokes": [False, True] * 20})
    data = gs.from_tables({"people": table.assign(ill=table["smokes"])}, target="people.ill")
    X, y = data.examples()
    model = gs.MarkovLogicNetwork(data, formulas="smokes(p, +s) => ill(p)").fit(X[:30], y[:30])
    monkeypatch.setattr("graphstack.sampling.convergence.GOOD_R_HAT", 0.5)
    for _ in range(2):  # the second answer is a remembered one
        with pytest.raises(gs.GraphstackError, match="steps="):
            model.predict(X[30:])
    assert model.convergence(X[30:])["r_hat"].tolist() == [1] * 10
    with pytest.warns(gs.GraphstackWarning, match="chains disagree"):
        assert model.set_params(steps=20).predict(X[30:]).tolist() == y[30:].tolist()
