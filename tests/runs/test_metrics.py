import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from graphstack.runs.metrics import best_threshold, interpolated_auc_pr, score


@pytest.mark.parametrize(("classes", "positive"), [("ab", "a"), ("ab", "b"), ("abcd", None)])
def test_scores_are_scikit_learns(classes, positive):
    random, names = np.random.default_rng(0), np.array(list(classes))
    y, outputs = random.choice(names, 90), random.dirichlet(np.ones(len(names)), 90)
    judged = [positive] if positive else list(classes)
    predicted = names[outputs.argmax(axis=1)]
    *parts, _ = metrics.precision_recall_fscore_support(
        y, predicted, labels=judged, average="macro"
    )
    columns = [(y == name, outputs[:, classes.index(name)]) for name in judged]
    assert score(y, outputs, classes, positive) == pytest.approx({
        "accuracy": metrics.accuracy_score(y, predicted),
        **dict(zip(["precision", "recall", "f1"], parts, strict=True)),
        "auc_roc": np.mean([metrics.roc_auc_score(*each) for each in columns]),
        "auc_pr": np.mean([metrics.average_precision_score(*each) for each in columns]),
    })  # fmt: skip


def test_a_measure_that_the_labels_leave_undefined_is_none():
    assert score(np.ones(3, bool), np.full((3, 2), 0.5), [False, True], True)["auc_roc"] is None
    assert score(np.ones(2), np.array([[0.0], [2.0]]), None) == {"rmse": 1, "mae": 1, "r2": None}


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), max_size=30), st.integers(0, 5))
def test_the_interpolated_area_steps_through_each_true_positive(examples, one_positive):
    truth, scores = map(np.array, zip(*examples, (True, one_positive), strict=True))
    counts = [((truth & (scores >= s)).sum(), (~truth & (scores >= s)).sum()) for s in range(6)]
    (true, false), *rest = [each for each in reversed(counts) if each[0]]
    points = [(0, true / (true + false)), (true, true / (true + false))]
    for next_true, next_false in rest:
        for step in range(true + 1, next_true):
            between = false + (next_false - false) * (step - true) / (next_true - true)
            points.append((step, step / (step + between)))
        true, false = next_true, next_false
        points.append((true, true / (true + false)))
    area = metrics.auc(*zip(*points, strict=True)) / truth.sum()
    assert interpolated_auc_pr(truth, scores.astype(float)) == pytest.approx(area)


def test_scores_that_tell_nothing_give_no_threshold():
    random = np.random.default_rng(0)
    truths, noise = random.random((20, 1000)) < 0.08, random.random((20, 1000))
    assert {best_threshold(*each) for each in zip(truths, noise, strict=True)} == {None}
    assert best_threshold(truths[0], noise[0] + 0.9 * truths[0]) == pytest.approx(1, abs=0.02)
