import numpy as np
import pytest
from learn_cases import halves, people
from sklearn.model_selection import cross_val_score

import graphstack as gs


def cost(world, random):
    return 10 * world.smokes + world.age / 5 + 3 * world.smoking_friends + random.normal(size=600)


@pytest.fixture(scope="module")
def data():
    return people(600, cost, kind="number")


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["squared_error", "huber"])
def test_it_learns_from_attributes_and_neighbours(data, loss):
    model = gs.RDNBoostRegressor(data, loss=loss, n_estimators=20)
    assert cross_val_score(model, *data.examples(), cv=2).min() > 0.9


@pytest.mark.slow
def test_the_random_splitter_draws_its_thresholds_from_the_seed(data):
    X, y, X_test, y_test = halves(data)

    def predicted(splitter, seed):
        model = gs.RDNBoostRegressor(data, splitter=splitter, random_state=seed).fit(X, y)
        assert model.score(X_test, y_test) > 0.85
        return model.predict(X_test).tolist()

    drawn = predicted("random", 0)
    assert drawn == predicted("random", 0)
    assert drawn not in (predicted("random", 1), predicted("best", 0))


@pytest.mark.parametrize(
    ("settings", "weights", "message"),
    [
        ({"splitter": "rand"}, None, "Unknown splitter"),
        ({"random_state": -1}, None, "random_state must"),
        ({}, ["a", "b"], "must hold numbers"),
        ({}, [1, 1e300], "above 1e"),
        ({}, [1, np.nan], "finite"),
    ],
)
def test_bad_settings_and_weights_are_refused(data, settings, weights, message):
    with pytest.raises(gs.GraphstackError, match=message):
        gs.RDNBoostRegressor(data, **settings).fit(["p0", "p1"], [1, 2], sample_weight=weights)


def test_huber_loss_resists_outliers(data):
    X, y, X_test, y_test = halves(data)
    spoiled = y + 500 * (np.arange(len(y)) % 20 == 0)
    huber, squared = (gs.RDNBoostRegressor(data, loss=each) for each in ("huber", "squared_error"))
    assert huber.fit(X, spoiled).score(X_test, y_test) > 0.8
    assert squared.fit(X, spoiled).score(X_test, y_test) < 0


@pytest.mark.parametrize("loss", ["squared_error", "huber"])
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_unit_of_the_target_does_not_matter(data, loss, scale):
    X, y = data.examples()
    model = gs.RDNBoostRegressor(data, loss=loss, n_estimators=3)
    plain = model.fit(X, y).predict(X)
    assert model.fit(X, (y + 100) * scale).predict(X) / scale - 100 == pytest.approx(
        plain, abs=1e-6
    )


@pytest.mark.parametrize("loss", ["squared_error", "huber"])
def test_a_constant_target_is_predicted_as_it_is(data, loss):
    X, _ = data.examples()
    model = gs.RDNBoostRegressor(data, loss=loss).fit(X, np.full(len(X), 0.1))
    assert model.predict(X) == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("y", "message"), [(["a", "b"], "must hold numbers"), ([1, np.inf], "beyond")]
)
def test_labels_that_are_not_amounts_are_refused(data, y, message):
    with pytest.raises(gs.GraphstackError, match=message):
        gs.RDNBoostRegressor(data).fit(["p0", "p1"], y)
