import numpy as np
import pytest
from learn_cases import halves, noisy_illness, people
from sklearn.metrics import roc_auc_score

import graphstack as gs
from graphstack.logic.rules import Leaf, Literal


def test_a_clauses_weight_is_the_log_odds_of_one_grounding():
    def label(world, random):
        return random.random(8000) < 1 / (1 + np.exp(1.5 - 0.9 * world.smoking_friends))

    data = people(8000, label)
    model = gs.MLNBoostClassifier(
        data, form="clauses", n_estimators=4, max_depth=1, learning_rate=1
    )
    trees = model.fit(*data.examples()).ensemble_.trees[0]
    wanted = (Literal("friend", (0, 1)), Literal("smokes", (1,)))
    weight = sum(t.yes.value for t in trees if not isinstance(t, Leaf) and t.test == wanted)
    assert weight == pytest.approx(0.9, abs=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["trees", "clauses"])
@pytest.mark.parametrize("settings", [{}, {"negative_ratio": 0.5}, {"early_stopping": True}])
def test_both_forms_learn_calibrated_models(form, settings):
    data = people(2000, noisy_illness)
    X, y, X_test, y_test = halves(data)
    model = gs.MLNBoostClassifier(data, form=form, max_depth=2, **settings).fit(X, y)
    assert roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]) > 0.77
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.04)


def test_flat_clauses_give_nothing_to_those_who_fail():
    data = people(300, noisy_illness)
    model = gs.MLNBoostClassifier(data, form="clauses", n_estimators=2).fit(*data.examples())
    clauses = [tree for tree in model.ensemble_.trees[0] if not isinstance(tree, Leaf)]
    assert len(clauses) > 2
    assert all(isinstance(each.yes, Leaf) and each.no.value == 0 for each in clauses)


def test_several_classes_are_refused_with_the_reason():
    data = people(50, lambda world, _: world.town, kind="classes")
    with pytest.raises(gs.GraphstackError, match="ill=east"):
        gs.MLNBoostClassifier(data).fit(*data.examples())
