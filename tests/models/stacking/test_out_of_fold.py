"""A training example's score, and the choice of levels, owe nothing to the example's own label."""

import re

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit
from stack_data import friendships, stack, town, with_flipped

from graphstack.data.splits import make_splits
from graphstack.models.folds import make_folds
from graphstack.models.stacking.choice import improves
from graphstack.models.training import Training
from graphstack.runs.evaluation import evaluate
from graphstack.runs.settings import Settings

CASES = {
    "one level": (town, 3, {}),
    "three levels": (town, 3, {"iterations": 3}),
    "chosen templates": (lambda: town(agreement=0.2), 3, {"templates": None, "iterations": 2}),
    "two folds": (town, 2, {"iterations": 2}),
    "many folds": (town, 7, {"iterations": 2}),
    "classes": (lambda: town(kind="classes", camps=3), 3, {"iterations": 2}),
    "numbers": (lambda: town(kind="number"), 3, {"iterations": 2}),
    "pairs": (lambda: friendships(14), 3, {"templates": ["shared"], "iterations": 2}),
    "paper": (town, 3, {"variant": "paper", "iterations": 2}),
    "paper, two folds": (town, 2, {"variant": "paper"}),
    "paper, many folds": (town, 7, {"variant": "paper"}),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_changing_a_folds_labels_changes_none_of_its_scores(case):
    make, count, options = CASES[case]
    data = make()
    X, y = data.examples()
    fold = make_folds(count, data.labels.rows, data.target, y, by_class=False)
    model, inside = stack(data, folds=PredefinedSplit(fold), **options), fold == 1
    changed = y.copy()
    changed[inside] = ~y[inside] if y.dtype == bool else y[0]

    before, after = (
        model._fit(model._checked(X, z, None, None), hold_out_last=True).kept for z in (y, changed)
    )

    assert len(before) > 1
    for old, new in zip(before, after, strict=True):
        assert np.array_equal(old.outputs[inside], new.outputs[inside])
        assert not np.allclose(old.outputs[~inside], new.outputs[~inside])
    assert not np.allclose(before[0].outputs, before[-1].outputs)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"gibbs": True}, {"iterations": 2}], ids=["network", "stack"])
def test_nor_do_they_in_a_run(options, monkeypatch):
    data = town(80)
    split = make_splits(data)[0]
    fold = np.arange(len(split.train)) % 3
    monkeypatch.setattr(Training, "folds", lambda *_: fold)
    settings = Settings.of(trees=2, **options)

    old, new = (
        evaluate(each, split, settings, hold_out=True).training[-1].outputs
        for each in (data, with_flipped(data, split.train[fold == 1]))
    )

    assert np.array_equal(old[fold == 1], new[fold == 1])
    assert not np.allclose(old[fold != 1], new[fold != 1])


def test_out_of_fold_scores_show_what_stacking_gains():
    data = town(400, agreement=0.6)
    split, y = make_splits(data)[0], data.examples()[1]

    found = evaluate(data, split, Settings.of(trees=8), hold_out=True)

    held_out = [roc_auc_score(y[split.train], each.outputs[:, 1]) for each in found.training]
    assert held_out == pytest.approx([each["auc_roc"] for each in found.levels], abs=0.05)
    assert held_out[-1] > held_out[0] + 0.05


def test_a_fold_with_too_few_others_to_divide_repeats_level_0():
    data = town(kind="number")
    X, y = data.examples()

    model = stack(data, folds=2)
    first, *upper = model._fit(model._checked(X[:2], y[:2], None, None), hold_out_last=True).kept

    assert first.outputs[:, 0] == pytest.approx(y[1::-1])
    assert [np.array_equal(each.outputs, first.outputs) for each in upper] == [True, True]


def two_classes(chance):
    return np.column_stack([1 - chance, chance])


@pytest.mark.slow
def test_doubting_an_overfitted_model_is_no_improvement():
    random, alone, kept = np.random.default_rng(0), np.arange(200), 0
    for _ in range(200):
        truth = two_classes(1.0 * (random.random(200) < 0.5))
        rash, timid = random.random(200), random.uniform(0.45, 0.55, 200)
        kept += improves(truth, two_classes(rash), two_classes(timid), alone)

    assert kept <= 4


def test_a_group_is_one_witness():
    random, groups, kept = np.random.default_rng(0), np.repeat(np.arange(20), 30), 0
    for _ in range(100):
        labels, before, after = random.random((3, 20))[:, groups]
        kept += improves(*map(two_classes, (labels.round(), before, after)), groups)

    assert kept <= 3


@pytest.mark.slow
def test_stored_predictions_of_coin_flips_are_at_chance(fault, graph, capsys):
    fault("folds_hear_own_labels", 1)

    out_of_fold = float(re.search(r"test: \[(\S+)", capsys.readouterr().out)[1])
    assert out_of_fold == pytest.approx(0.5, abs=0.03)
