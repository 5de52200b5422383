"""The paper's variant beside Algorithm 1, written out plainly with networkx."""

import networkx as nx
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import KFold
from stack_data import halves, stack, town

import graphstack as gs
from graphstack.data import Predicate, Table


def holds(graph, template, person, positive):
    distances = nx.single_source_shortest_path_length(graph, person)
    reach = {"adjacent": 1, "depth:2": 2, "hlfl": np.inf}[template]
    voters = {p: d for p, d in distances.items() if p in positive and 0 < d <= reach}
    if template == "hlfl":
        return sum((1 if positive[p] else -1) / d for p, d in voters.items()) >= -1e-9
    return sum(positive[p] for p in voters) > len(voters) / 2


def with_majority(data, template, name, X, probabilities):
    graph = nx.Graph([fact[1:] for fact in data.facts() if fact[0] == "knows"])
    positive = dict(zip(X["person"], probabilities >= 0.5, strict=True))
    chosen = [holds(graph, template, person, positive) for person in X["person"]]
    return data._with_tables([Table(Predicate(name, ("person",)), data._encode(X)[chosen])])


@pytest.mark.parametrize("template", ["adjacent", "depth:2", "hlfl"])
def test_it_is_algorithm_1(template):
    data = town(200)
    X, y, asked, _ = halves(data)
    model = stack(data, variant="paper", templates=template, iterations=2, folds=KFold(3))
    model.fit(X, y)
    base, name = model.estimator, model.levels_[1].predicates[0].name

    expected = clone(base).fit(X, y).predict_proba(asked)[:, 1]
    for level in (1, 2):
        held_out = np.empty(len(y))
        for rest, fold in KFold(3).split(X):
            fitted = clone(base).fit(X.iloc[rest], y[rest])
            held_out[fold] = fitted.predict_proba(X.iloc[fold])[:, 1]
        taught = with_majority(data, template, name, X, held_out)
        upper = clone(base).set_params(data=taught).fit(X, y)
        heard = with_majority(data, template, name, asked, expected)
        expected = upper.predict_proba(asked, data=heard)[:, 1]
        assert model.predict_proba(asked, level=level)[:, 1] == pytest.approx(expected, abs=1e-12)
    assert not any(level.uses_labels for level in model.levels_)
    if template != "hlfl":  # whose majority is nearly the same for everyone
        assert model.feature_importances_[name] > 0


def test_more_than_two_classes_are_refused_with_a_target_that_works():
    data = town(kind="classes", camps=3)
    with pytest.raises(gs.GraphstackError, match="camp=blue"):
        stack(data, variant="paper").fit(*data.examples())


def test_the_rarer_of_two_named_classes_is_voted_for():
    data = town(kind="classes")
    X, y = data.examples()
    for rare in ("red", "green"):
        kept = (y != rare) | (np.arange(len(y)) % 2 == 0)
        model = stack(data, variant="paper").fit(X[kept], y[kept])
        assert model.levels_[1].predicates[0].label == rare
