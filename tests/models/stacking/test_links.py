"""Stacking for targets of two entities. test_leaks.py has more, on generated pairs."""

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit
from stack_data import friendships, stack, with_flipped

import graphstack as gs
from graphstack.data.splits import make_splits
from graphstack.models.folds import make_folds
from graphstack.models.stacking.chain import said_by_levels
from graphstack.runs.evaluation import evaluate
from graphstack.runs.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore:The split that came with")
TEMPLATES = ["shared", "depth:2"]


@pytest.fixture(scope="module", params=["uwcse_advisedby", "icml_coauthor"])
def data(request, shared_data):
    return gs.read(shared_data / "benchmarks" / request.param)


def test_a_pair_hears_neither_its_own_label_nor_its_mirrors():
    data = friendships(12)
    X, y = data.examples()
    twins = X.isin(["p1", "p2"]).all(axis=1).to_numpy()
    model = stack(data, templates=["shared", "shared:1", "adjacent", "hlfl"]).fit(X, y)
    before = said_by_levels(model, data.labels.rows)[-1].values

    model.known_.values[twins] = 1 - model.known_.values[twins]
    after = said_by_levels(model, data.labels.rows)[-1].values

    assert twins.sum() == 2 and after[twins] == pytest.approx(before[twins], abs=1e-12)
    assert after[~twins] != pytest.approx(before[~twins])


@pytest.mark.parametrize("name", ["icml_coauthor", "drug_interactions"])
def test_a_source_that_parts_mirrors_is_split_again(shared_data, name):
    data = gs.read(shared_data / "benchmarks" / name)
    with pytest.warns(gs.GraphstackWarning, match="from their mirrors.*split again"):
        split = make_splits(data)[0]
    pairs = [frozenset(ids) for ids in data.examples()[0].iloc[:, :2].to_numpy()]
    assert not {pairs[i] for i in split.train} & {pairs[i] for i in split.test}


def test_flipping_a_folds_labels_changes_none_of_its_votes(data):
    X, y = data.examples()
    some = y | (np.arange(len(y)) % 20 == 0)
    X, y = X[some], y[some]
    fold = make_folds(2, data._encode(X), data.target, y)
    model = stack(data, templates=TEMPLATES, folds=PredefinedSplit(fold))

    before, after = (
        model._fit(model._checked(X, labels, None, None), hold_out_last=False).kept[-1].values
        for labels in (y, y ^ (fold == 1))
    )

    assert np.array_equal(before[fold == 1], after[fold == 1])
    assert not np.allclose(before[fold == 0], after[fold == 0])


def test_flipping_the_test_labels_changes_no_prediction(data):
    split = make_splits(data)[0]
    settings = Settings.of(
        trees=2, max_depth=2, node_size=1, templates=TEMPLATES, iterations=1, folds=2
    )
    first, second = (evaluate(d, split, settings) for d in (data, with_flipped(data, split.test)))
    assert np.array_equal(first.test[-1].outputs, second.test[-1].outputs)
    assert first.levels[-1]["auc_roc"] == pytest.approx(1 - second.levels[-1]["auc_roc"])
