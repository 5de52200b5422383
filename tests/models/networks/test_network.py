import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from network_data import households, labels_of, network, sampling_all
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from stack_data import friendships, halves, town, with_flipped

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate, Table
from graphstack.model import Known
from graphstack.models.origin import Origin


@pytest.fixture(scope="module")
def fitted():
    data = town(200)
    return network(data).fit(*halves(data)[:2])


@pytest.mark.parametrize("options", [{}, {"kind": "classes", "camps": 3}])
def test_linked_labels_beat_the_facts_alone(options):
    data = town(300, clue=0.25, **options)
    X, y, asked, truth = halves(data)
    model = network(data).fit(X, y)
    assert model.score(asked, truth) > clone(model.estimator).fit(X, y).score(asked, truth) + 0.1
    assert model.predict_proba(asked).sum(axis=1) == pytest.approx(1)
    assert model.convergence(asked)["r_hat"].max() < 1.1


def test_one_seed_gives_one_result_on_any_number_of_threads(fitted):
    X, y, asked, _ = halves(fitted.data)
    same, other = (clone(fitted).set_params(**x) for x in ({"n_jobs": 2}, {"random_state": 1}))
    assert np.array_equal(same.fit(X, y).predict_proba(asked), fitted.predict_proba(asked))
    assert not np.array_equal(other.fit(X, y).predict_proba(asked), fitted.predict_proba(asked))


def test_a_row_does_not_depend_on_which_others_are_asked_for(fitted):
    asked = halves(fitted.data)[2]
    assert np.array_equal(fitted.predict_proba(asked[4::-1]), fitted.predict_proba(asked)[4::-1])
    assert fitted.predict_proba(asked[:0]).shape == (0, 2)


def test_labels_outside_y_change_nothing(fitted):
    X, y, asked, _ = halves(fitted.data)
    flipped = network(with_flipped(fitted.data, asked.index)).fit(X, y)
    assert np.array_equal(flipped.predict_proba(asked), fitted.predict_proba(asked))


def test_a_training_example_is_predicted_without_its_label(fitted):
    X, y = halves(fitted.data)[:2]
    first, changed, flipped = (
        X[:1],
        pickle.loads(pickle.dumps(fitted)),
        y ^ (np.arange(len(y)) == 0),
    )
    known = Known(changed.data._encode(X), np.eye(2)[flipped.astype(int)])
    origin = Origin.of(changed.data, known, changed.classes_)
    changed._adopt([replace(changed._conditionals[0], origin=origin)], changed._seed)
    assert np.array_equal(changed.predict_proba(first), fitted.predict_proba(first))


def test_a_hub_does_not_give_labels_away():
    """All hear the same others, so leaving out just one's own label would reveal it."""
    data = town(300).without("knows")
    people = data.entities["person"]
    spokes = np.column_stack([people, np.full(len(people), people[-1, 1])])
    data = data._with_tables([Table(Predicate("serves", ("person", "person")), spokes)])
    X, y, asked, truth = halves(data)
    model = network(data).fit(X, y)
    assert model.estimators_["camp"].feature_importances_["depth2_camp_share"] < 0.2
    assert roc_auc_score(truth, model.predict_proba(asked)[:, 1]) > 0.7


@pytest.mark.parametrize(("planted", "least", "most"), [(True, 0.85, 1), (False, 0.35, 0.65)])
def test_pairs_hear_those_that_share_an_argument_but_not_their_mirror(planted, least, most):
    data = friendships(planted=planted)
    X, y, asked, truth = halves(data)  # most mirrors of the pairs asked for are in X
    model = network(data).fit(X, y)
    asked, truth = asked[::2], truth[::2]
    assert least <= roc_auc_score(truth, model.predict_proba(asked)[:, 1]) <= most


def test_one_target_informs_another_and_labels_may_be_missing():
    data = households(2, count=150)
    X, y = labels_of(data, "camp", "ill")
    table = pd.DataFrame(y).astype(object)
    table.loc[::3, "ill"] = None
    model = network(data).fit(X["camp"], table)
    asked, truth = X["ill"][::3], y["ill"][::3]
    assert model.targets_ == ["camp", "ill"]
    assert model.estimators_["ill"].feature_importances_.index[0] == "own_camp_red_share"
    assert (model.predict(asked, target="ILL") == truth).mean() > 0.75


def test_targets_of_two_types_inform_each_other():
    random, builder = np.random.default_rng(0), DatasetBuilder("schools")
    schools, pupils = [f"s{n}" for n in range(80)], [f"p{n}" for n in range(320)]
    good = random.random(80) < 0.5
    attends = [pupils, np.repeat(schools, 4).tolist()]
    builder.add_facts(Predicate("attends", ("pupil", "school")), attends)
    builder.add_labels(Predicate("good", ("school",)), "binary", [schools], good.tolist())
    passes = np.repeat(good, 4) ^ (random.random(320) < 0.1)
    builder.add_labels(Predicate("passes", ("pupil",)), "binary", [pupils], passes.tolist())
    data = builder.build(target="good")
    X, y = labels_of(data, "good", "passes")
    model = network(data).fit({**X, "good": schools[:50]}, {**y, "good": good[:50]})
    assert model.score(schools[50:], good[50:]) >= 0.9


def test_a_predicate_that_becomes_a_target_is_no_longer_a_fact():
    data = households()
    model = network(data).fit(*labels_of(data, "camp", "clue"))
    assert "clue" not in model.estimators_["camp"].feature_importances_
    assert set(model.predict(["p0", "p1"], target="clue")) <= {"red", "green"}


def test_training_labels_do_not_count_for_strangers_with_the_same_ids(fitted):
    other = town(200, seed=1)
    X = other.examples()[0]
    few, whole = (fitted.predict_proba(each, data=other) for each in (X[:3], X))
    assert np.array_equal(few, whole[:3])
    with pytest.raises(gs.GraphstackError, match="lacks knows/2"):
        fitted.predict(X, data=other.without("knows"))


def test_a_test_world_is_inferred_with_no_label():
    data = town(200, worlds=2, agreement=0.3)
    model = network(data).fit(*data.examples("train"))
    X, y = data.examples("test")
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > 0.7
    assert model.explain("p1", world="test").world == "test"


def test_without_links_it_warns_and_is_the_plain_model():
    data = town().without("knows")
    X, y, asked, _ = halves(data)
    with pytest.warns(gs.GraphstackWarning, match="No example is linked"):
        model = network(data).fit(X, y)
    plain = clone(model.estimator).fit(X, y)
    assert model.predict_proba(asked) == pytest.approx(plain.predict_proba(asked))


def test_chains_that_disagree_go_on_and_are_then_refused(monkeypatch, caplog):
    data = households(8, count=100)
    model = sampling_all(network(data, burn_in=0, n_sweeps=2).fit(*data.examples()))
    asked = data.unlabelled()
    monkeypatch.setattr("graphstack.models.networks.gibbs.LONGEST", 1)
    worst = asked.loc[[model.convergence(asked)["r_hat"].idxmax()]]
    for call in (model.predict_proba, model.explain, lambda _: gs.predict(model)):
        with pytest.raises(gs.GraphstackError, match=r"chains disagree.*raise n_sweeps"):
            call(worst)
    monkeypatch.setattr("graphstack.models.networks.gibbs.LONGEST", 1000)
    with caplog.at_level("INFO", "graphstack"):
        model.set_params(n_sweeps=3).predict(asked)
    assert "each went on to" in caplog.text and model.convergence(asked)["r_hat"].max() < 1.1


def test_it_is_a_scikit_learn_estimator(fitted):
    assert cross_val_score(fitted, *fitted.data.examples(), cv=2).min() > 0.8
    with pytest.raises(NotFittedError):
        clone(fitted).predict(["p0"])


def test_rules_explanations_and_tables_of_predictions(fitted):
    assert "_camp_share(" in gs.rules(fitted, format="prolog")
    assert str(gs.rules(fitted)) == str(fitted.rules())
    table = gs.predict(fitted)
    marginals = fitted.predict_proba(fitted.data.unlabelled())[:, 1]
    assert table["probability"].tolist() == marginals.tolist()
    explanation = gs.explain(fitted, table["person"][0], outcome=True)
    assert explanation.probability == pytest.approx(marginals[0], abs=0.2)
    assert "camp" in str(explanation)
    with pytest.raises(gs.GraphstackError, match="predicts by sampling"):
        fitted.to_cypher()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_sweeps": 1}, "n_sweeps must be"),
        ({"n_chains": 2.5}, "n_chains must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"estimator__engine": "srlearn"}, "native engine"),
        ({"templates": "out:likes"}, "Unknown relation"),
    ],
)
def test_bad_settings_are_refused_at_fit(fitted, options, message):
    with pytest.raises(gs.GraphstackError, match=message):
        clone(fitted).set_params(**options).fit(*fitted.data.examples())


def test_targets_that_cannot_work_are_refused(fitted):
    data, numbers, pairs = households(), town(kind="number"), friendships(8)
    X, y = labels_of(data, "camp", "camp=red")
    for model, examples, message in (
        (network(data), (X, y), "give each other away"),
        (network(data), (X["camp"], y), "dictionaries with the same targets"),
        (network(numbers), numbers.examples(), "is a number"),
        (network(pairs, templates="adjacent"), pairs.examples(), "Leave out templates"),
    ):
        with pytest.raises(gs.GraphstackError, match=message):
            model.fit(*examples)
    with pytest.raises(gs.GraphstackError, match="Did you mean 'camp'"):
        fitted.predict(["p0"], target="cmap")


def test_predict_hears_the_labels_of_a_joint_target_that_was_a_fact():
    data = households()
    run = gs.run(data, target="camp", jointly="clue", trees=3, folds=2)
    stored = run.predictions.query("role == 'unlabelled'")["probability"].tolist()
    assert gs.predict(run)["probability"].tolist() == pytest.approx(stored)
