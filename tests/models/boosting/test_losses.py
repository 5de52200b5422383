import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphstack.models.boosting.losses import Advised, Examples, Huber, Logistic, Softmax, Squared

costs = st.floats(-3, 3)
logistic = st.builds(Logistic, costs, costs)
smooth = st.one_of(logistic, st.builds(Advised, logistic, st.floats(0, 1)), st.just(Squared()))
several = st.builds(Softmax, st.integers(3, 6))
STEP = 1e-5


def case(loss, seed):
    random, outputs = np.random.default_rng(seed), getattr(loss, "classes", 1)
    y = random.normal(0, 3, 24) if loss.link == "identity" else np.arange(24.0) % max(outputs, 2)
    advice = random.integers(-2, 3, 24).astype(float)
    examples = Examples(np.zeros((24, 2), np.int32), y, random.uniform(0.1, 2, 24), advice)
    return examples, random.normal(0, 2, (24, outputs))


@given(st.one_of(smooth, several, st.builds(Huber, st.floats(0.1, 4))), st.integers(0, 999))
def test_gradients_agree_with_finite_differences(loss, seed):
    examples, scores = case(loss, seed)
    for output, step in enumerate(STEP * np.eye(scores.shape[1])):
        fall = loss.value(examples, scores - step) - loss.value(examples, scores + step)
        gradient = loss.slopes(examples, scores)[0][:, output]
        assert gradient == pytest.approx(fall / (2 * STEP), abs=1e-5)


@given(smooth, st.integers(0, 999))
def test_curvatures_agree_with_finite_differences(loss, seed):
    examples, scores = case(loss, seed)
    fall = loss.slopes(examples, scores - STEP)[0] - loss.slopes(examples, scores + STEP)[0]
    assert loss.slopes(examples, scores)[1] == pytest.approx(fall / (2 * STEP), abs=1e-6)


@given(st.one_of(logistic, several, st.just(Squared())), st.integers(0, 999))
def test_the_start_is_the_best_constant(loss, seed):
    examples, _ = case(loss, seed)
    gradient, _ = loss.slopes(examples, np.tile(loss.start(examples), (24, 1)))
    assert examples.weights @ gradient == pytest.approx(0, abs=1e-8)
