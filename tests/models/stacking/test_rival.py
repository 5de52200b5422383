"""A default run chooses between trees and a sum, from the training labels alone."""

from dataclasses import replace

import numpy as np
import pytest
from spread_data import TOPICS, library, tables

import graphstack as gs
from graphstack.model import Lesson
from graphstack.models.stacking import rival
from graphstack.report.page import report


def stack(data, **options):
    trees = gs.RDNBoostClassifier(data, n_estimators=3, max_depth=2, **options.pop("base", {}))
    return gs.StackedClassifier(trees, folds=2, **options)


def is_sum(model):
    return isinstance(model.levels_[0].estimator, gs.SpreadClassifier)


@pytest.mark.slow
def test_weak_clues_get_the_sum_unless_trees_were_asked_for(tmp_path):
    X, y = (data := library(150)).examples()
    model = stack(data).fit(X[:45], y[:45])
    assert is_sum(model) and model.score(X[45:], y[45:]) > 0.8
    with pytest.raises(gs.GraphstackError, match="--no-spread"):
        model.to_sql(dialect="duckdb")

    model.save(tmp_path / "model.json")
    again = gs.load_model(tmp_path / "model.json", data).fit(X[:45], y[:45])
    np.testing.assert_array_equal(again.predict_proba(X), model.predict_proba(X))
    for options in [{"spread": False}, {"iterations": 0}, {"base": {"class_weight": "balanced"}}]:
        assert not is_sum(stack(data, **options).fit(X[:45], y[:45]))


def test_trees_that_cannot_catch_up_are_not_stacked(monkeypatch):
    monkeypatch.delattr(rival, "fit_soft")
    X, y = (data := library(150)).examples()
    assert is_sum(stack(data).fit(X[:45], y[:45]))


def test_validation_labels_have_a_say():
    """The training labels follow the links and tags, and the validation labels only the length."""
    given = tables(400)
    papers, part = given["papers"], np.where(np.arange(400) < 60, "train", "val")
    by_length = TOPICS[np.digitize(papers["length"], [9, 13])]
    chosen = []
    for others in (papers["topic"], by_length):
        topics = np.where(part == "train", papers["topic"], others)
        data = gs.from_tables(given | {"papers": papers.assign(topic=topics)}, target="topic")
        model = stack(data)
        model.learn(Lesson(np.arange(60))._replace(validation=np.arange(60, 400)))
        chosen.append(is_sum(model))
    assert chosen == [True, False]


def test_a_sharp_rule_keeps_the_trees():
    given = tables(150)
    lengths = given["papers"]["length"]
    given["papers"]["topic"] = np.where(lengths.between(9, 13), "middling", "extreme")
    data = gs.from_tables(given, target="papers.topic")

    assert not is_sum(stack(data).fit(*data.examples()))


@pytest.mark.slow
def test_a_run_says_so_and_is_stored_explained_reported_and_refitted(graph, cli):
    graph.load(library(150, labelled=0.8, name="few"))
    said = cli("run", "few", "--train-size", "40", "-J", "2", "--refit")
    assert "40 to train and 80 to test" in said.stdout
    assert "a sum of spread-out evidence, chosen over trees" in said.stdout

    run = graph.get_run("few")
    assert run.learner == "spread" and run.model.levels_[0].estimator.n_examples_ == 120
    assert "papers nearby" in cli("explain", "few", "p149").stdout
    assert "papers nearby" in report(run).html
    assert len(cli("next-labels", "few", "--top", "3").stdout.splitlines()) == 4


def test_no_test_label_reaches_the_model():
    data = library(150)
    first = gs.run(data, learner="spread", train_size=30)
    tested = (first.predictions["role"] == "test").to_numpy()
    labels = data.declared["topic"]
    values = np.where(tested, (labels.values + 1) % 3, labels.values)
    splits = np.where(tested, 2, 1).astype(np.int8)
    other = data._sharing_facts(declared={"topic": replace(labels, values=values, splits=splits)})

    second = gs.run(other, learner="spread")
    np.testing.assert_array_equal(
        first.predictions["probability"], second.predictions["probability"]
    )
