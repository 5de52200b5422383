"""`--train-size`."""

import numpy as np
import pytest
from stack_data import town

from graphstack.data.budget import with_budget
from graphstack.data.splits import make_splits
from graphstack.errors import InputError


@pytest.mark.parametrize("count", [3, 10, 41])
def test_exactly_so_many_labels_are_kept_with_each_class_in_its_share(count):
    data = town(kind="classes", camps=3)
    (whole,), y = make_splits(data), data.labels.values.astype(int)
    split = with_budget(data, whole, count, 0, test_rest=True)

    assert len(split.train) == count and not np.isin(split.test, split.train).any()
    assert np.abs(np.bincount(y[split.train]) - count * np.bincount(y) / len(y)).max() < 1
    assert len(split.test) > len(whole.test)
    assert with_budget(data, whole, count, 0, test_rest=False).test is whole.test


@pytest.mark.parametrize("count", [2, 0.5, 1000])
def test_an_impossible_number_is_refused(count):
    data = town(kind="classes", camps=3)
    with pytest.raises(InputError, match="from 3 to"):
        with_budget(data, make_splits(data)[0], count, 0, test_rest=True)
