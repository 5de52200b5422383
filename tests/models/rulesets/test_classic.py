"""FOIL, nFOIL and the probability tree, against SWI-Prolog and scikit-learn."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import BernoulliNB
from small_cases import learned, shop
from swi import proofs_of, run_prolog

import graphstack as gs
from graphstack.engine.scores import leaf_numbers
from graphstack.logic.rules import paths


def test_foil_recovers_planted_clauses_with_a_negation():
    model, fresh = learned(gs.FOILClassifier, "flagged"), shop("flagged", seed=1)
    X, y = fresh.examples()
    assert (model.predict(X, data=fresh) == y).all()
    assert sorted("\\+" in rule.prolog for rule in model.rules()) == [False, True]


@pytest.mark.parametrize("target", ["flagged", "churned"])
def test_swi_prolog_proves_exactly_the_examples_that_foil_predicts(target, tmp_path):
    model = learned(gs.FOILClassifier, target)
    X = model.data.examples()[0]
    ids = X.iloc[:, 0]
    program = model.rules(format="facts") + model.rules(format="prolog")
    goal = f"forall((member(X, [{', '.join(ids)}]), once({target}(X))), writeln(X))"
    assert run_prolog(tmp_path, program, goal).split() == ids[model.predict(X)].tolist() != []


def test_a_run_of_foil_chooses_no_threshold_for_a_rare_class():
    people = pd.DataFrame({"id": range(200), "age": np.arange(200) % 100})
    run = gs.run(
        {"people": people.assign(ill=people.age >= 92)}, target="people.ill", learner="foil"
    )
    assert run.threshold is None and run.scores["recall"][0] > 0.5


def test_foil_recovers_worked_under(shared_data, tmp_path):
    for file in (shared_data / "imdb").glob("*.db"):
        shutil.copy(file, tmp_path)
    declared = ["actor(person)", "director(person)", "movie(film,person)", "gender(person,sex)"]
    declared += ["genre(person,genre)", "workedUnder(person,person)", "samePerson(person,person)"]
    declared += ["sameGender(sex,sex)", "sameGenre(genre,genre)", "sameMovie(film,film)"]
    (tmp_path / "imdb.mln").write_text("\n".join(declared))
    data = gs.read(tmp_path, target="workedUnder")
    X, y = data.examples()
    taught = X["world"] != X["world"].iloc[-1]
    model = gs.FOILClassifier(data).fit(X[taught], y[taught])
    assert y.sum() == 382 and (model.predict(X) == y).all()
    assert len(model.rules()) == 1


def test_nfoil_is_naive_bayes_over_its_clauses(tmp_path):
    model = learned(gs.NFOILClassifier, "churned")
    X, y = model.data.examples()
    met = proofs_of(tmp_path, model)[1]
    assert met.shape[1] > 2 and model.score(X, y) > 0.78
    expected = BernoulliNB(alpha=1).fit(met, y).predict_proba(met)
    assert model.predict_proba(X) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("target", ["churned", "group"])
def test_a_leaf_has_the_smoothed_shares_of_its_classes(target):
    model = learned(gs.ProbabilityTreeClassifier, target, max_depth=3)
    X, y = model.data.examples()
    (tree,) = model.ensemble_.trees[0]
    leaves = leaf_numbers(tree, model.data, model.data.labels.rows)
    counts = pd.crosstab(leaves, y).to_numpy() + 1
    assert 3 <= len(counts) == len(list(paths(tree))) <= 8
    assert model.predict_proba(X) == pytest.approx((counts / counts.sum(axis=1)[:, None])[leaves])


def test_the_tree_stops_where_the_classes_are_settled():
    model = learned(gs.ProbabilityTreeClassifier, "status")
    assert len(model.rules()) == 3 and model.score(*model.data.examples()) == 1


@pytest.mark.parametrize("learner", ["foil", "nfoil", "tree"])
def test_each_is_a_learner_of_run_and_is_saved(learner, tmp_path):
    data = shop("flagged", size=200)
    run = gs.run(data, learner=learner, folds=2, out=tmp_path / "model.json")
    assert run.scores["accuracy"][0] > 0.85
    X = data.examples()[0]
    again = gs.load_model(tmp_path / "model.json", data)
    assert (again.predict_proba(X) == run.model.predict_proba(X)).all()


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("group", {"learner": "foil"}, "needs two classes, and y has 3"),
        ("spend", {"learner": "nfoil"}, "is for classes"),
        ("churned", {"learner": "foil", "min_precision": 0.5}, "min_precision must be"),
    ],
)
def test_what_cannot_work_is_refused(target, options, message):
    with pytest.raises(gs.GraphstackError, match=message):
        gs.run(shop(target), **options)
