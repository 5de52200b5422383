import pickle
from functools import partial

import numpy as np
import pytest
from learn_cases import halves, noisy_illness, people
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate

IDS = [f"p{i}" for i in range(12)]


@pytest.fixture(scope="module")
def data():
    return people(800, noisy_illness)


@pytest.fixture(scope="module")
def rare():
    return people(6000, partial(noisy_illness, offset=-4))


def small(facts):
    builder = DatasetBuilder("small")
    builder.declare_type("size", "number")
    for predicate, columns in facts.items():
        builder.add_facts(predicate, columns)
    builder.add_labels(Predicate("ill", ("person",)), "binary", [IDS], [i < 4 for i in range(12)])
    return builder.build()


def test_it_works_in_scikit_learns_tools(data):
    X, y = data.examples()
    model = gs.RDNBoostClassifier(data, n_estimators=4, max_depth=2)
    assert clone(model).get_params() == model.get_params()
    assert clone(model).data is data
    assert cross_val_score(model, X, y, scoring="roc_auc", cv=3).min() > 0.7
    search = GridSearchCV(model, {"min_samples_leaf": [500, 3]}, cv=2).fit(X, y)
    assert search.best_params_ == {"min_samples_leaf": 3}
    calibrated = CalibratedClassifierCV(model, cv=2).fit(X, y)
    assert roc_auc_score(y, calibrated.predict_proba(X)[:, 1]) > 0.75
    with pytest.raises(NotFittedError):
        model.predict(X)
    copy = pickle.loads(pickle.dumps(model.fit(X, y)))
    assert (copy.predict_proba(X) == model.predict_proba(X)).all()


def test_rows_come_in_the_callers_order_and_unknown_ids_are_named(data):
    X, y, X_test, _ = halves(data)
    model = gs.RDNBoostClassifier(data).fit(X, y)
    assert (model.predict_proba(X_test[::-1]) == model.predict_proba(X_test)[::-1]).all()
    assert (model.predict_proba(X_test["person"].tolist()) == model.predict_proba(X_test)).all()
    assert model.predict_proba(X_test[:0]).shape == (0, 2)
    with pytest.raises(gs.GraphstackError, match="'nobody'"):
        model.predict(["p1", "nobody"])


def test_another_dataset_is_scored_from_its_own_facts(data):
    model, other = (
        gs.RDNBoostClassifier(data).fit(*data.examples()),
        people(500, noisy_illness, seed=1),
    )
    X, y = other.examples()
    assert roc_auc_score(y, model.predict_proba(X, data=other)[:, 1]) > 0.75
    with pytest.raises(gs.GraphstackError, match="lacks smokes/1"):
        model.predict(X, data=other.without(["smokes"]))


def test_labels_come_only_from_y(data):
    X, y = data.examples()
    relabelled = people(800, lambda world, _: world.town == "north")
    models = [gs.RDNBoostClassifier(each).fit(X, y) for each in (data, relabelled)]
    assert models[0].ensemble_.trees == models[1].ensemble_.trees


def test_any_number_of_classes():
    data = people(400, lambda world, _: np.where(world.smokes, "none", world.town), kind="classes")
    X, y, X_test, y_test = halves(data)
    model = gs.RDNBoostClassifier(data).fit(X, y)
    assert model.classes_.tolist() == ["east", "none", "north", "south", "west"]
    assert model.predict_proba(X_test).sum(axis=1) == pytest.approx(1)
    assert model.score(X_test, y_test) == 1
    assert set(model.feature_importances_.index[:2]) == {"lives", "smokes"}
    assert model.feature_importances_.sum() == pytest.approx(1)


def test_weights(data):
    X, y = data.examples()

    def fit(X=X, y=y, sample_weight=None, **settings):
        model = gs.RDNBoostClassifier(data, n_estimators=3, **settings).fit(X, y, sample_weight)
        return model.predict_proba(data.examples()[0])[:, 1]

    assert (fit(sample_weight=np.arange(len(y)) < 500) == fit(X[:500], y[:500])).all()
    heavier = fit(class_weight={True: 4})
    assert (heavier == fit(sample_weight=np.where(y, 4, 1))).all()
    assert heavier.mean() > fit().mean() + 0.1


def test_probabilities_stay_calibrated_when_negatives_are_subsampled(rare):
    X, y = rare.examples()
    model = gs.RDNBoostClassifier(rare, negative_ratio=2, max_depth=2, n_estimators=20).fit(X, y)
    assert y.mean() < 0.1
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.15)


def test_the_commoner_class_is_the_one_subsampled(rare):
    X, y = rare.examples()
    model = gs.RDNBoostClassifier(rare, negative_ratio=2, max_depth=2, n_estimators=3)
    rare_last = model.fit(X, y).predict_proba(X)[:, 1]
    assert model.fit(X, np.where(y, "ill", "well")).predict_proba(X)[:, 0] == pytest.approx(
        rare_last
    )


def test_early_stopping_keeps_the_best_round():
    data = people(300, lambda _, random: random.random(300) < 0.5)
    model = gs.RDNBoostClassifier(data, n_estimators=200, early_stopping=True)
    assert 1 <= model.fit(*data.examples()).n_estimators_ < 20


def recalls(data, X, y, X_test, y_test, costs):
    models = (gs.RDNBoostClassifier(data, cost_false_negative=each).fit(X, y) for each in costs)
    return [recall_score(y_test, model.predict(X_test)) for model in models]


def test_recall_rises_with_the_cost_of_a_false_negative(shared_data):
    data = gs.read(shared_data / "benchmarks" / "icml_coauthor")
    none, some, high = recalls(data, *data.examples("train"), *data.examples("test"), [0, 2, 4])
    assert none <= some <= high > none  # it has too few positives to show every step
    data = people(3000, lambda world, random: noisy_illness(world, random, -3))
    none, some, high = recalls(data, *halves(data), [0, 1, 2])
    assert none < some < high


def test_costs_pull_in_opposite_ways_and_zero_costs_are_plain(data):
    def positives(**costs):
        model = gs.RDNBoostClassifier(data, n_estimators=3, **costs).fit(*data.examples())
        return model.predict(data.examples()[0])

    plain = positives()
    assert (positives(cost_false_negative=0, cost_false_positive=0) == plain).all()
    assert positives(cost_false_positive=2).sum() < plain.sum()
    assert positives(cost_false_negative=2).sum() > plain.sum()


@pytest.mark.parametrize(
    "facts",
    [
        {},
        {Predicate("tall", ("person",)): [[]]},
        {Predicate("tall", ("person",)): [IDS]},
        {Predicate("weighs", ("person", "size")): [IDS, ["5"] * 12]},
        {Predicate("weighs", ("thing", "size")): [["t"], ["5"]]},
    ],
)
@pytest.mark.parametrize("kind", [gs.RDNBoostClassifier, gs.MLNBoostClassifier])
def test_with_nothing_to_go_on_it_predicts_the_base_rate(facts, kind):
    data = small(facts)
    model = kind(data).fit(*data.examples())
    assert model.predict_proba(IDS)[:, 1] == pytest.approx(1 / 3)
    assert not model.feature_importances_.any()


def test_missing_and_extreme_numbers_and_a_single_tree():
    sizes = ["1e308", "1.7e308", "1e300", "1e305", "-1e308", "0", "1e-300", "3"]
    data = small({Predicate("weighs", ("person", "size")): [IDS[:8], sizes]})
    model = gs.RDNBoostClassifier(data, n_estimators=1).fit(*data.examples())
    assert model.predict(IDS).tolist() == [i < 4 for i in range(12)]
    assert np.isfinite(model.predict_proba(IDS)).all()


def test_a_long_fit_on_separable_data_stays_finite():
    data = small({Predicate("tall", ("person",)): [IDS[:4]]})
    model = gs.RDNBoostClassifier(data, n_estimators=600, learning_rate=1, l2_regularization=0)
    assert model.fit(*data.examples()).predict_proba(IDS)[:, 1] == pytest.approx([1] * 4 + [0] * 8)


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({}, [True] * 12, "only one class"),
        ({}, [0.5] * 12, "RDNBoostRegressor"),
        ({}, [None, *"ab" * 5, "a"], "no label for row 0"),
        ({}, [True, False], "12 examples"),
        ({"n_estimators": 0}, [0, 1] * 6, "n_estimators must be"),
        ({"learning_rate": -1}, [0, 1] * 6, "learning_rate must be"),
        ({"engine": "nativ"}, [0, 1] * 6, "Did you mean 'native'"),
        ({"class_weight": {7: 1}}, [0, 1] * 6, "Unknown class"),
        ({"cost_false_negative": 1}, [0, 1, 2] * 4, "needs two classes"),
        ({"engine": "srlearn", "cost_false_negative": 1}, [0, 1] * 6, "not offered"),
    ],
)
def test_what_cannot_work_is_refused_at_fit(settings, y, message):
    model = gs.RDNBoostClassifier(small({}), **settings)
    with pytest.raises(gs.GraphstackError, match=message):
        model.fit(IDS, y)
