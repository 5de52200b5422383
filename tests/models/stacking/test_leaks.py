"""A label must never reach the votes that its own example is trained or tested on."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit
from stack_data import cliques, friendships, halves, stack, town, with_flipped

from graphstack.data.splits import make_splits
from graphstack.logic.rules import literals, splits
from graphstack.models.folds import make_folds
from graphstack.runs.evaluation import evaluate
from graphstack.runs.settings import Settings

CASES = {
    "entities": (town, ["adjacent", "depth:2", "diffusion:3", "hlfl"]),
    "classes": (lambda: town(kind="classes", camps=3), ["adjacent", "depth:2"]),
    "numbers": (lambda: town(kind="number"), ["adjacent", "depth:2"]),
    "pairs": (lambda: friendships(14), ["shared", "adjacent"]),
}


@pytest.mark.parametrize("case", CASES)
def test_changing_a_folds_labels_changes_none_of_its_votes(case):
    make, templates = CASES[case]
    data = make()
    X, y = data.examples()
    fold = make_folds(3, data.labels.rows, data.target, y, by_class=False)
    model = stack(data, templates=templates, folds=PredefinedSplit(fold))
    changed = y.copy()
    changed[fold == 1] = ~y[fold == 1] if y.dtype == bool else y[0]

    before, after = (
        model._fit(model._checked(X, z, None, None), hold_out_last=False).kept for z in (y, changed)
    )

    assert [each.level.uses_labels for each in before] == [False, False, True]
    for old, new in zip(before[1:], after[1:], strict=True):
        assert np.array_equal(old.values[fold == 1], new.values[fold == 1])
        assert not np.allclose(old.values[fold != 1], new.values[fold != 1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "settings"),
    [
        (town(300, agreement=0.7), Settings.of(trees=3)),
        (town(), Settings.of(trees=3, paper=True, templates=["hlfl"], iterations=2)),
        (friendships(18), Settings.of(trees=2, folds=2)),
    ],
    ids=["everything chosen", "paper", "pairs"],
)
def test_flipping_the_test_labels_changes_no_prediction(data, settings):
    split = make_splits(data)[0]
    first, second = (evaluate(d, split, settings) for d in (data, with_flipped(data, split.test)))

    assert first.model.templates_ == second.model.templates_ != []
    for old, new in zip(first.test, second.test, strict=True):
        assert np.array_equal(old.outputs, new.outputs)
    assert first.levels[-1]["accuracy"] == pytest.approx(1 - second.levels[-1]["accuracy"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "template"),
    [(cliques(250), "adjacent"), (friendships(56, planted=False), "shared")],
    ids=["cliques", "pairs"],
)
def test_votes_say_nothing_of_random_labels(data, template):
    split, y = make_splits(data)[0], data.examples()[1]
    settings = Settings.of(trees=2, templates=[template], iterations=1)
    found = evaluate(data, split, settings, hold_out=True)

    for said, places in ((found.training[-1], split.train), (found.test[-1], split.test)):
        assert said.level.uses_labels and said.level.predicates[-1].kind == "vote"
        assert roc_auc_score(y[places], said.values[:, -1]) == pytest.approx(0.5, abs=0.07)
        assert roc_auc_score(y[places], said.outputs[:, 1]) == pytest.approx(0.5, abs=0.07)
    # Nor can the trees themselves read the training labels back out of the votes.
    assert abs(found.levels[-1]["auc_roc"] - 0.5) < 0.07


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_a_prediction_does_not_depend_on_the_other_rows_asked_for(case):
    make, templates = CASES[case]
    data = make()
    X, y, asked, _ = halves(data)
    model = stack(data, templates=templates, iterations=2).fit(X, y)
    predict = getattr(model, "predict_proba", model.predict)

    together = predict(asked)

    assert np.array_equal(predict(asked[::-1]), together[::-1])
    for place in (0, 7, 20):
        assert np.array_equal(predict(asked.iloc[[place]]), together[[place]])


def test_rules_test_votes_only_on_the_example_itself():
    data = town()
    model = stack(data, final_estimator=stack(data).estimator.set_params(node_size=3, max_depth=4))
    last = model.fit(*data.examples()).levels_[-1]
    names = {each.name for each in last.predicates}

    tests = [split.test for tree in last.estimator.ensemble_.trees[0] for split in splits(tree)]
    subjects = {each.args[0] for test in tests for each in literals(test) if each.name in names}

    assert subjects == {0}
