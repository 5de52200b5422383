import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_score
from timed_data import labelled_shop, shop, with_labels

import graphstack as gs
from graphstack.data.forward import forward_holdout, periods_of
from graphstack.data.splits import make_splits
from graphstack.models.training import Training


@pytest.fixture(scope="module")
def data():
    return labelled_shop(horizon="20d")


def is_forward(data, train, test):
    at = data.examples()[0]["at"]
    return at.iloc[train].max() + pd.Timedelta("20D") <= at.iloc[test].min()


def test_by_default_the_latest_fifth_is_tested_on_labels_that_were_complete(data):
    (split,) = make_splits(data)
    assert (len(split.train), len(split.test)) == (11 * 60, 3 * 60)
    assert is_forward(data, split.train, split.test)


def test_a_label_that_is_complete_just_as_the_test_begins_is_learned_from(data):
    (split,) = make_splits(data, test_from="2023-02-18")
    assert (len(split.train), len(split.test)) == (60, 13 * 60)
    assert split.name == "forward, tested from 2023-02-18 on"


def test_a_backtest_has_successive_periods(data):
    splits = make_splits(data, repeats=3)
    assert [len(each.test) for each in splits] == [120] * 3
    assert [len(each.train) for each in splits] == [8 * 60, 10 * 60, 12 * 60]
    assert all(is_forward(data, each.train, each.test) for each in splits)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_from": "2023-02-01"}, "no training examples are left"),
        ({"test_from": "2030-01-01"}, "No labelled example is from 2030-01-01"),
        ({"test_from": "soon"}, "'soon', which is no time"),
        ({"split": "random"}, "a test must come after"),
        ({"group": "customer_id"}, "a test must come after"),
    ],
)
def test_a_split_that_cannot_go_forward_is_refused(data, options, message):
    with pytest.raises(gs.GraphstackError, match=message):
        make_splits(data, **options)


def test_a_horizon_that_leaves_nothing_to_learn_is_refused():
    with pytest.raises(gs.GraphstackError, match=r"horizon of 365d.*no training examples"):
        make_splits(labelled_shop(horizon="1y"))


def test_the_sources_own_test_is_kept_and_its_training_labels_must_be_complete():
    tables = with_labels(shop())
    labels = tables.pop("labels")
    tables |= {"labels_train": labels[:600], "labels_test": labels[600:]}
    data = gs.from_tables(tables, target="labels_train.left", horizon="20d")
    (split,) = make_splits(data)
    assert (len(split.train), len(split.test)) == (540, 300)


def test_forward_split_takes_its_gap_from_the_examples(data):
    X, y = data.examples()
    folds = list(gs.ForwardSplit(3).split(X.sample(frac=1).sort_index()))
    assert len(folds) == 3
    assert all(is_forward(data, *each) for each in folds)
    assert len(cross_val_score(DummyClassifier(), X, y, cv=gs.ForwardSplit(4, gap="28d"))) == 4
    with pytest.raises(gs.GraphstackError, match="Fewer than 14"):
        list(gs.ForwardSplit(14).split(X))
    with pytest.raises(gs.GraphstackError, match="gap="):
        list(gs.ForwardSplit().split(pd.DataFrame(X.to_dict("list"))))


def test_held_out_parts_and_folds_go_forward(data):
    earlier, later = forward_holdout(data, data.labels.rows, 0.2)
    assert (earlier.sum(), later.sum()) == (11 * 60, 3 * 60)
    training = Training(data, data.labels.rows, data.labels.values, None)
    fold = training.folds(None, 0)
    assert not training.beside(fold == 0).any()
    for number in (1, 2):
        assert is_forward(data, training.beside(fold == number), fold == number)


@pytest.mark.parametrize("seed", range(20))
def test_periods_are_in_order_and_none_is_empty(seed):
    random = np.random.default_rng(seed)
    times, count = random.zipf(1.6, 50) * random.choice([-1.0, 1.0]), random.integers(1, 8)
    periods = periods_of(times, count)
    assert set(periods) == set(range(min(count, len(set(times)))))
    assert (np.diff(periods[np.argsort(times)]) >= 0).all()
    assert len(set(zip(times, periods, strict=True))) == len(set(times))
