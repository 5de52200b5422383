import pickle
import threading
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_val_score
from stack_data import friendships, halves, stack, town

import graphstack as gs
from graphstack.models.stacking.chain import said_by_levels


@pytest.fixture(scope="module")
def data():
    return town(250)


@pytest.fixture(scope="module")
def fitted(data):
    return stack(data).fit(*halves(data)[:2])


def test_votes_help_and_known_labels_help_more(data, fitted):
    _, _, X, y = halves(data)
    facts, votes, labels = (np.mean(fitted.predict(X, level=level) == y) for level in range(3))
    assert facts + 0.05 < votes <= labels and labels > 0.9


def test_level_0_is_the_plain_model(data, fitted):
    X, y, asked, _ = halves(data)
    plain = clone(fitted.estimator).fit(X, y).predict_proba(asked)
    assert np.array_equal(fitted.predict_proba(asked, level=0), plain)
    assert np.array_equal(stack(data, iterations=0).fit(X, y).predict_proba(asked), plain)


def test_a_vote_is_the_smoothed_mean_of_labels_and_predictions(data, fitted):
    X, y, asked, _ = halves(data)
    graph = nx.Graph([fact[1:] for fact in data.facts() if fact[0] == "knows"])
    people = list(graph)
    says = dict(zip(people, fitted.predict_proba(people, level=0)[:, 1], strict=True))
    levels = said_by_levels(fitted, data._encode(asked))
    for said, ballots in zip(
        levels[1:], (says, says | dict(zip(X.person, y, strict=True))), strict=True
    ):
        for person, (own, vote) in zip(asked.person, said.values, strict=True):
            heard = [ballots[other] for other in graph[person] if other != person]
            assert own == pytest.approx(says[person])
            assert vote == pytest.approx((sum(heard) + y.mean() / 2) / (len(heard) + 1 / 2))


def test_levels_chain_and_the_labelled_one_stands_on_a_deep_one_or_beside_level_1(data):
    model = stack(data, iterations=2).fit(*data.examples())
    shape = [(level.source, level.uses_labels) for level in model.levels_]
    assert shape == [(None, False), (0, False), (1, False), (2, True)]
    assert stack(data).fit(*data.examples()).levels_[2].source == 0
    assert len(stack(data, use_labels=False).fit(*data.examples()).levels_) == 2


def test_several_classes():
    data = town(300, kind="classes", camps=3)
    X, y, asked, truth = halves(data)
    model = stack(data, templates=["adjacent", "depth:2"]).fit(X, y)
    assert model.classes_.tolist() == ["blue", "green", "red"]
    assert model.predict_proba(asked).sum(axis=1) == pytest.approx(1)
    assert model.score(asked, truth) > 0.85


def test_pairs_learn_from_pairs_that_share_an_argument():
    data = friendships()
    X, y, asked, truth = halves(data)
    model = stack(data, templates=None).fit(X, y)
    assert model.templates_[0].startswith("shared")
    assert model.score(asked, truth) > np.mean(model.predict(asked, level=0) == truth) + 0.15


def test_left_to_itself_it_stacks_only_where_that_helps(data):
    def kept(data):
        return stack(data, templates=None, iterations=None).fit(*data.examples()).templates_

    assert kept(data)
    assert kept(town(250, agreement=0)) == []
    assert kept(data.without("knows")) == []


def test_no_label_votes_in_another_world():
    data = town(worlds=2)
    model, X = stack(data).fit(*data.examples("train")), data.examples("test")[0]
    assert np.array_equal(model.predict_proba(X), model.predict_proba(X, level=1))


def test_another_datasets_labels_vote_only_for_its_unlabelled_rows(fitted):
    other = town(250, seed=1)  # the same ids, for other people
    X, new = other.examples()[0], other.unlabelled()
    flipped = replace(
        other, declared={"camp": replace(other.labels, values=1 - other.labels.values)}
    )

    assert np.array_equal(*(fitted.predict_proba(X, data=other, level=each) for each in (1, 2)))
    assert np.mean(fitted.predict(new, data=other) != fitted.predict(new, data=flipped)) > 0.5
    with pytest.raises(gs.GraphstackError, match="lacks knows/2"):
        fitted.predict(X, data=other.without("knows"))


def test_it_works_in_scikit_learn(data, fitted):
    X, y = data.examples()
    assert cross_val_score(stack(data), X, y, cv=2).min() > 0.8
    search = GridSearchCV(stack(data), {"iterations": [0, 1], "estimator__max_depth": [1]}, cv=2)
    assert search.fit(X, y).best_params_["iterations"] == 1
    copy = pickle.loads(pickle.dumps(fitted))
    assert np.array_equal(copy.predict_proba(X), fitted.predict_proba(X))
    assert fitted.predict_proba(X[:0]).shape == (0, 2)
    with pytest.raises(NotFittedError):
        clone(fitted).predict(X)


def test_on_large_data_the_threads_share_one_fit(data, fitted, monkeypatch):
    X, y, asked, _ = halves(data)
    fits, fit = [], gs.RDNBoostClassifier.fit

    def noted(self, *given, **options):
        fits.append((threading.current_thread(), self.n_jobs))
        return fit(self, *given, **options)

    monkeypatch.setattr("graphstack.models.training.FACTS_AT_ONCE", 1)
    monkeypatch.setattr("gc.collect", lambda: 0)  # slow beside a whole suite's objects
    monkeypatch.setattr(gs.RDNBoostClassifier, "fit", noted)
    model = stack(data, n_jobs=2).fit(X, y)
    assert set(fits) == {(threading.current_thread(), 2)}
    assert np.array_equal(model.predict_proba(asked), fitted.predict_proba(asked))
    assert model.levels_[0].estimator.n_jobs is None


def test_threads_change_nothing_and_the_seed_does(data, fitted):
    X, y, asked, _ = halves(data)
    expected = fitted.predict_proba(asked)
    assert np.array_equal(stack(data, n_jobs=2).fit(X, y).predict_proba(asked), expected)
    assert not np.array_equal(stack(data, random_state=1).fit(X, y).predict_proba(asked), expected)


def test_a_label_with_no_weight_does_not_vote(data):
    X, y, asked, _ = halves(data)
    ignored, folds = np.arange(len(y)) % 4 == 0, [np.arange(len(y))[i::3] for i in range(3)]
    model = stack(data, folds=[(None, fold) for fold in folds])
    first, second = (
        model.fit(X, labels, sample_weight=~ignored).predict_proba(asked)
        for labels in (y, y ^ ignored)
    )
    assert np.array_equal(first, second)


def test_mln_boost_and_costs_can_be_stacked(data):
    X, y, asked, truth = halves(data)
    options = {"templates": "adjacent", "iterations": 1, "folds": 2}
    mln = gs.MLNBoostClassifier(data, form="clauses", n_estimators=2)
    assert gs.StackedClassifier(mln, **options).fit(X, y).score(asked, truth) > 0.85
    chances = [
        gs.StackedClassifier(base, **options).fit(X, y).predict_proba(asked)[:, 1].mean()
        for base in (
            gs.RDNBoostClassifier(data, n_estimators=2, cost_false_negative=cost) for cost in (0, 3)
        )
    ]
    assert chances[1] > chances[0] + 0.02


def test_one_positive_example_is_enough_for_the_default_folds(data):
    X = data.examples()[0][:20]
    model = stack(data, folds=None).fit(X, np.arange(20) == 3)
    assert np.isfinite(model.predict_proba(X)).all()


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["default", "paper"])
def test_neo4j_gives_the_same_votes_and_keeps_nothing(graph, variant):
    data = graph.load(town(80, name="voting town"), replace=True)
    X, y, asked, _ = halves(data)
    count = "MATCH (n) OPTIONAL MATCH (n)-[r]->() RETURN count(DISTINCT n), count(r)"
    before = graph.query(count)
    options = {"variant": variant, "templates": ["depth:2", "hlfl"]}

    there = stack(data, graph=graph, **options).fit(X, y).predict_proba(asked)

    assert there == pytest.approx(stack(data, **options).fit(X, y).predict_proba(asked), abs=1e-9)
    assert graph.query(count).equals(before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": LogisticRegression()}, "cannot stack a LogisticRegression"),
        ({"variant": "papers"}, "Did you mean 'paper'"),
        ({"iterations": -1}, "from 0 to 20"),
        ({"iterations": 1.5}, "whole number"),
        ({"folds": 1}, "at least 2 folds"),
        ({"folds": 200}, "200 folds need at least 200"),
        ({"folds": ShuffleSplit(3)}, "exactly once"),
        ({"templates": "adjacant"}, "Did you mean 'adjacent'"),
        ({"templates": ["out:likes"]}, "likes"),
        ({"estimator__engine": "srlearn"}, "Add --paper"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_settings_are_refused_at_fit(data, options, message):
    with pytest.raises(gs.GraphstackError, match=message):
        stack(data).set_params(**options).fit(*data.examples())
