import numpy as np
import pytest
from sklearn.metrics import r2_score
from stack_data import halves, stack, town

import graphstack as gs


def test_neighbours_values_help():
    data = town(250, kind="number")
    X, y, asked, truth = halves(data)
    model = stack(data).fit(X, y)
    facts, votes, labels = (r2_score(truth, model.predict(asked, level=i)) for i in range(3))
    assert facts + 0.1 < votes < labels == model.score(asked, truth)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_unit_of_the_target_does_not_matter(scale):
    data = town(kind="number")
    X, y, asked, _ = halves(data)
    expected = stack(data).fit(X, y).predict(asked)
    assert stack(data).fit(X, y * scale).predict(asked) / scale == pytest.approx(expected, abs=1e-6)


def test_a_constant_target():
    data = town(kind="number")
    X = data.examples()[0]
    model = stack(data, templates=None, iterations=None).fit(X, np.full(len(X), 7.0))
    assert model.predict(X) == pytest.approx(7)


def test_classes_are_refused():
    data = town(kind="classes")
    with pytest.raises(gs.GraphstackError, match="or StackedClassifier"):
        gs.StackedRegressor(gs.RDNBoostRegressor(data)).fit(*data.examples())
    with pytest.raises(gs.GraphstackError, match="RDNBoostRegressor"):
        gs.StackedRegressor(gs.RDNBoostClassifier(data)).fit(*data.examples())
