"""What users of scikit-learn expect of any estimator."""

import pickle

import joblib
import networkx as nx
import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold
from sklearn.utils import estimator_checks

import graphstack as gs
from graphstack.models.boosting import boosting

CLUB = nx.karate_club_graph()
nx.set_node_attributes(CLUB, dict(CLUB.degree), "friends")
nx.set_node_attributes(CLUB, nx.clustering(CLUB), "closeness")
CLASSES, NUMBERS = gs.read(CLUB, target="club"), gs.read(CLUB, target="closeness")
PLAIN = [
    gs.RDNBoostClassifier(CLASSES, n_estimators=4),
    gs.MLNBoostClassifier(CLASSES, n_estimators=4),
    gs.RDNBoostRegressor(NUMBERS, n_estimators=4),
]
SMALL = [gs.RuleSetRegressor(NUMBERS, max_rules=2), gs.RuleSetClassifier(CLASSES, max_rules=2)]
SMALL += [gs.FOILClassifier(CLASSES), gs.NFOILClassifier(CLASSES)]
SMALL += [gs.ProbabilityTreeClassifier(CLASSES)]
STACKS = [
    gs.StackedClassifier(PLAIN[0], templates="adjacent", iterations=1, folds=2),
    gs.StackedRegressor(PLAIN[2], templates="adjacent", iterations=1, folds=2),
]
ALL = [*PLAIN, *SMALL, *STACKS, gs.RelationalDependencyNetwork(PLAIN[0], n_sweeps=20)]
ALL += [gs.StructuralEMClassifier(PLAIN[0])]
# The other checks pass arrays of random numbers, which are the ids of no dataset.
CHECKS = [
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_tags_renamed",
    "check_estimators_unfitted",
    "check_get_params_invariance",
    "check_mixin_order",
    "check_no_attributes_set_in_init",
    "check_set_params",
    "check_valid_tag_types",
]


def name(model):
    return type(model).__name__


def outputs(model):
    X = model.data.examples()[0]
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("model", ALL, ids=name)
def test_estimator_checks(model, check):
    getattr(estimator_checks, check)(name(model), clone(model))


@pytest.mark.parametrize("model", ALL, ids=name)
def test_the_number_of_features_is_known_once_fitted(model):
    assert not hasattr(model, "n_features_in_")
    assert clone(model).fit(*model.data.examples()).n_features_in_ == 1


@pytest.mark.parametrize("model", [*PLAIN, *SMALL, *STACKS], ids=name)
def test_a_whole_weight_is_a_repeated_row(model):
    X, y = model.data.examples()
    weights = np.random.default_rng(0).integers(4, size=len(y))
    repeats = np.repeat(np.arange(len(y)), weights)
    weighted = outputs(clone(model).fit(X, y, sample_weight=weights))
    assert weighted == pytest.approx(outputs(clone(model).fit(X.iloc[repeats], y[repeats])))
    assert weighted != pytest.approx(outputs(clone(model).fit(X, y)))


@pytest.mark.parametrize("model", PLAIN, ids=name)
def test_a_warm_start_goes_on_as_one_longer_fit_would(model):
    X, y = model.data.examples()
    whole = clone(model).set_params(learning_rate=0.3).fit(X, y)
    warm = clone(whole).set_params(n_estimators=2, warm_start=True).fit(X, y)
    first = warm.ensemble_.trees[0]
    warm.set_params(n_estimators=4).fit(X, y)
    assert all(old is new for old, new in zip(first, warm.ensemble_.trees[0], strict=False))
    assert outputs(warm) == pytest.approx(outputs(whole))
    assert warm.train_score_[1:] == pytest.approx(whole.train_score_[1:])
    with pytest.raises(gs.GraphstackError, match="cannot fall below"):
        warm.set_params(n_estimators=1).fit(X, y)


def test_the_training_loss_is_kept_by_round():
    X, y = CLASSES.examples()
    model = clone(PLAIN[0]).fit(X, y)
    assert len(model.train_score_) == 4
    assert (np.diff(model.train_score_) < 0).all()
    assert model.train_score_[-1] == pytest.approx(log_loss(y, model.predict_proba(X)))


def test_a_splitter_gets_the_real_examples():
    X, y = CLASSES.examples()
    seen = []

    class Watching(KFold):
        def split(self, X, y=None, groups=None):
            seen.append(X)
            return super().split(X, y, groups)

    clone(STACKS[0]).set_params(folds=Watching(2, shuffle=True, random_state=0)).fit(X, y)
    assert seen[0] is X


def test_jobs_follow_joblib_unless_given(monkeypatch):
    threads, mapper = [], boosting._threads
    monkeypatch.setattr(boosting, "_threads", lambda count: threads.append(count) or mapper(count))
    with joblib.parallel_config(n_jobs=2):
        for n_jobs in (None, 1):
            clone(PLAIN[0]).set_params(n_jobs=n_jobs).fit(*CLASSES.examples())
    assert threads == [2, 1]


def test_infinity_is_no_class():
    X, y = CLASSES.examples()
    with pytest.raises(gs.GraphstackError, match="infinite"):
        clone(PLAIN[0]).fit(X, np.where(y == y[0], np.inf, 0))


def test_a_warm_start_on_other_rows_holds_none_of_the_first_out():
    X, y = CLASSES.examples()
    model = clone(PLAIN[0]).set_params(warm_start=True).fit(X[::2], y[::2])
    model.set_params(n_estimators=5).fit(X[1::2], y[1::2])
    assert model.rules().table["precision"].isna().all()


def test_a_run_can_be_sent_to_another_process():
    run = gs.run(CLASSES, trees=2, iterations=1, folds=2)
    assert pickle.loads(pickle.dumps(run)).level_data() == run.level_data()
