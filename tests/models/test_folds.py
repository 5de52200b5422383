import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold
from stack_data import friendships

from graphstack.data import Target
from graphstack.models.folds import default_folds, make_folds

TARGET = Target("ill", ("person",), "binary")


def people(count):
    return np.column_stack([np.zeros(count), np.arange(count)]).astype(np.int32)


@given(st.integers(2, 6), st.integers(6, 40), st.integers(6, 40), st.integers(0, 99))
def test_folds_are_even_in_size_and_in_each_class(count, positives, negatives, seed):
    y = np.arange(positives + negatives) < positives
    fold = make_folds(count, people(len(y)), TARGET, y, seed=seed)
    for members in (fold, fold[y], fold[~y]):
        assert np.ptp(np.bincount(members, minlength=count)) <= 1


def test_a_pair_and_its_mirror_share_a_fold_whoever_made_the_folds():
    data = friendships(10)
    X, y = data.examples()
    for folds in (4, KFold(4, shuffle=True, random_state=0)):
        fold = make_folds(folds, data.labels.rows, data.target, y)
        of = dict(zip(map(tuple, X.to_numpy()), fold, strict=True))
        assert all(of[a, b] == of[b, a] for a, b in of) and len(set(fold)) == 4


def test_default_folds_keep_groups_whole_and_shrink_to_fit():
    y, groups = np.arange(30) % 2 == 0, np.arange(30) // 10
    fold = default_folds(people(30), TARGET, y, groups, 0, by_class=True)
    assert len(set(zip(fold, groups, strict=True))) == len(set(fold)) == 3
    assert default_folds(people(30), TARGET, np.arange(30) < 4, None, 0, by_class=True).max() == 3
