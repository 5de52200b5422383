"""Levels that read the facts, and test their neighbours' predictions and votes."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit
from stack_data import cliques, halves, minefield, stack, town

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate
from graphstack.data.splits import make_splits
from graphstack.engine.prover import Tester as Prover
from graphstack.logic.rules import Aggregate, literals, splits
from graphstack.model import Lesson
from graphstack.models.levels import with_predicates
from graphstack.models.stacking.neighbours import columns_of, measured
from graphstack.models.stacking.soft import Views
from graphstack.runs.evaluation import evaluate
from graphstack.runs.settings import Settings
from graphstack.templates.voters import everyone
from graphstack.templates.voting import soft_votes


def clubs(seed, size=30):
    """Loops, loners, a one-way relation, a way through another type, a flag and a category."""
    random, builder = np.random.default_rng(seed), DatasetBuilder("clubs")
    ids = np.array([f"p{number}" for number in range(size)], object)
    builder.declare_type("hue", "category")
    some = lambda count: random.choice(ids, count).tolist()  # noqa: E731
    builder.add_facts(Predicate("likes", ("person", "person")), [some(40), some(40)])
    joined = [random.choice(list("abcde"), 25).tolist(), some(25)]
    builder.add_facts(Predicate("has", ("club", "person")), joined)
    builder.add_facts(Predicate("tall", ("person",)), [some(12)])
    hues = [some(20), random.choice(["red", "blue", "green"], 20).tolist()]
    builder.add_facts(Predicate("wears", ("person", "hue")), hues)
    labels = (np.arange(size) % 2 == 0).tolist()
    builder.add_labels(Predicate("glad", ("person",)), "binary", [ids.tolist()], labels)
    return builder.build(target="glad")


def on_neighbours(level):
    """The level's own predicates that its trees test on another entity."""
    names = {each.name for each in level.predicates}
    trees = (tree for output in level.estimator.ensemble_.trees for tree in output)
    found = (each for tree in trees for split in splits(tree) for each in literals(split.test))
    return {each.name for each in found if each.name in names and each.args[0] != 0}


@pytest.fixture(scope="module")
def field():
    data = minefield(20)
    split = make_splits(data)[0]
    return data, split, evaluate(data, split, Settings.of(trees=8, folds=3), hold_out=True)


@pytest.mark.parametrize("seed", range(2))
def test_each_column_is_the_quantity_that_it_stands_for(seed):
    data = clubs(seed)
    level, rows = stack(data).fit(*data.examples()).levels_[1], everyone(data)
    level = replace(level, reads_facts=True)
    values = np.random.default_rng(seed).normal(size=(len(rows), 2)).round(4)
    columns = columns_of(data, level)
    prover = Prover(with_predicates(data, level, rows, values), data.target.types, rows)

    proved = [prover._column(Aggregate(each.quantity, ">=", 0.0)) for each in columns]

    assert measured(columns, values) == pytest.approx(np.column_stack(proved), nan_ok=True)
    assert {each.quantity.statistic for each in columns} == {"sum", "mean", "least", "greatest"}
    assert len({each.way.goals for each in columns}) == 3


def test_a_template_limits_the_relations_that_are_followed():
    data = clubs(0)
    level = stack(data, templates="out:likes").fit(*data.examples()).levels_[1]
    ways = {each.way.goals for each in columns_of(data, replace(level, reads_facts=True))}
    assert {goal.name for goals in ways for goal in goals} == {"likes"}


@pytest.mark.slow
def test_a_run_adds_levels_while_they_help(field):
    *_, found = field
    levels, scores = found.model.levels_, [each["auc_roc"] for each in found.levels]

    assert [each.reads_facts for each in levels[:3]] == [False, False, True]
    assert "vote_adjacent_mine" in on_neighbours(levels[2])
    assert scores[-1] > scores[1] + 0.02


@pytest.mark.slow
def test_the_written_trees_score_as_the_columns_did(field):
    data, split, found = field
    model = found.model
    training = model._training(Lesson(split.train))
    views = Views(training, training.folds(3, 0))
    below = model.predict_proba(data._frame(views.rows), level=1)
    level = model.levels_[2]
    said = views.learn(level.estimator, level, level.templates, [below] * 3)
    written = views.finished(said)
    (votes,) = soft_votes(
        written, data, views.rows, [below], *([each[0]] for each in (said.polls, said.base_rates))
    )

    heard = with_predicates(data, written, views.rows, votes)
    again = written.estimator.predict_proba(data._frame(views.rows), data=heard)

    assert on_neighbours(written) and not on_neighbours(said.level)
    # A column is rounded, so a mean that is just at a threshold may fall on its other side.
    assert np.isclose(again, views.outputs(said.level, below, 0)).mean() > 0.98


@pytest.mark.slow
def test_a_deep_model_is_saved_and_explained(field, tmp_path):
    data, split, found = field
    X = data.examples()[0].iloc[split.test]
    found.model.save(tmp_path / "deep.json")
    again = gs.load_model(tmp_path / "deep.json", data)

    explanation = gs.explain(again, X.iloc[0, 0])

    assert np.array_equal(again.predict_proba(X), found.test[-1].outputs)
    assert explanation.probability == pytest.approx(found.test[-1].outputs[0, 1])
    assert "of each one's share of adjacent cells" in " ".join(
        str(gs.rules(again, level=2)).split()
    )


@pytest.mark.slow
def test_a_vote_that_holds_labels_is_never_tested_on_a_neighbour():
    data = minefield(12)
    model = stack(data, iterations=2, final_estimator=None).fit(*halves(data)[:2])
    assert model.levels_[-1].uses_labels and on_neighbours(model.levels_[-1]) == {"own_mine"}


@pytest.mark.slow
def test_a_folds_labels_reach_nothing_that_its_examples_hear_at_any_level():
    data = town(90)
    X, y = data.examples()
    fold = np.arange(len(y)) % 3
    model, inside = stack(data, iterations=3, folds=PredefinedSplit(fold)), fold == 1

    before, after = (
        model._fit(model._checked(X, z, None, None), hold_out_last=False).kept
        for z in (y, y ^ inside)
    )

    assert len(before) == 5
    for old, new in zip(before[1:], after[1:], strict=True):
        assert np.array_equal(old.values[inside], new.values[inside])
        assert not np.allclose(old.values[~inside], new.values[~inside])


@pytest.mark.slow
def test_random_labels_are_at_chance_on_every_level():
    data = cliques(200)
    split, y = make_splits(data)[0], data.examples()[1]
    settings = Settings.of(trees=2, iterations=3, folds=3)
    found = evaluate(data, split, settings, hold_out=True)

    held_out = [roc_auc_score(y[split.train], each.outputs[:, 1]) for each in found.training]
    assert held_out == pytest.approx([0.5] * 5, abs=0.07)
    assert [each["auc_roc"] for each in found.levels] == pytest.approx([0.5] * 5, abs=0.07)
