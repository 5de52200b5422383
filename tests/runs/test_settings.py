"""The options of a run mean the same whatever the classes are called."""

from dataclasses import replace

import numpy as np
import pytest
from spread_data import library, shops
from stack_data import town

import graphstack as gs
from graphstack.data.splits import make_splits
from graphstack.runs.evaluation import evaluate
from graphstack.runs.settings import Settings


def named(rare_first):
    """Two named classes, with the rarer first or last in the alphabet."""
    data = town(90, camps=3)
    target = replace(data.target, kind="classes", classes=("a", "b"))
    values = abs(data.labels.values - rare_first)
    return replace(data, declared={"camp": replace(data.labels, target=target, values=values)})


@pytest.mark.parametrize("options", [{"iterations": 0}, {"gibbs": True}], ids=["plain", "gibbs"])
@pytest.mark.parametrize("rare_first", [False, True])
def test_costs_are_about_the_positive_class(rare_first, options):
    data = named(rare_first)
    split, place = make_splits(data)[0], int(not rare_first)
    free, costly = (
        evaluate(
            data, split, Settings.of(trees=2, max_depth=1, cost_false_negative=cost, **options)
        )
        for cost in (None, 3)
    )
    assert costly.positive == "ab"[place]
    assert costly.test[0].outputs[:, place].mean() > free.test[0].outputs[:, place].mean()


@pytest.mark.parametrize("negative_ratio", [None, 0.5])
@pytest.mark.parametrize("rare_first", [False, True])
def test_costs_do_not_change_whose_probability_a_model_reports(rare_first, negative_ratio):
    data = named(rare_first)
    cost = {"cost_false_positive" if rare_first else "cost_false_negative": 3}
    model = gs.RDNBoostClassifier(data, n_estimators=1, negative_ratio=negative_ratio, **cost)
    table = gs.predict(model.fit(*data.examples()))
    assert np.array_equal(table["probability"], table[f"probability_{'ba'[rare_first]}"])
    assert "as the costs move it" in str(model.explain("p3"))


def test_options_that_would_mean_nothing_are_refused():
    with pytest.raises(gs.GraphstackError, match="nothing to weigh"):
        Settings.of(advice_weight=0.3)
    with pytest.raises(gs.GraphstackError, match="Drop the costs"):
        Settings.of(gibbs=True, jointly=["other"], cost_false_negative=1).check_sampling()


@pytest.mark.parametrize(("many", "rounds"), [(60, 100), (61, 50)])
def test_words_get_more_rounds_where_labels_are_many(monkeypatch, many, rounds):
    monkeypatch.setattr("graphstack.runs.settings.MANY_LABELS", many)
    assert Settings().base(library(60)).n_estimators == rounds
    assert Settings().base(shops(60)).n_estimators == 50
