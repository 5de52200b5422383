from dataclasses import replace

import numpy as np
import pytest
from stack_data import friendships, town

import graphstack as gs
from graphstack.data.splits import make_splits


def test_random_splits_are_stratified_seeded_and_distinct():
    data = town(kind="classes", camps=3)
    y, splits = data.examples()[1], make_splits(data, repeats=3)
    for split in splits:
        assert sorted([*split.train, *split.test]) == list(range(len(y)))
        assert all((y[split.test] == c).sum() == round(0.4 * (y == c).sum()) for c in set(y))
    assert len({tuple(split.test) for split in splits + make_splits(data, seed=1)}) == 4
    assert np.array_equal(make_splits(data)[0].test, splits[0].test)


def test_the_sources_own_split_is_used_unless_another_is_asked_for():
    data = town(worlds=2)
    worlds = data.examples()[0]["world"].to_numpy()
    assert set(worlds[make_splits(data)[0].test]) == {"test"}
    assert set(worlds[make_splits(data, test_size=0.5)[0].test]) == {"train", "test"}


def test_a_split_that_parts_mirrors_is_made_again():
    data = friendships(10)
    rows = data.labels.rows
    parted = replace(data.labels, splits=np.where(rows[:, 1] < rows[:, 2], 1, 2).astype(np.int8))
    with pytest.warns(gs.GraphstackWarning, match="parts 45 test pairs from their mirrors"):
        split = make_splits(replace(data, declared={"meets": parted}))[0]
    tested = {(a, b) for _, a, b in rows[split.test]}
    assert tested == {(b, a) for a, b in tested} and len(tested) == pytest.approx(36, abs=2)


def test_each_group_is_left_out_in_turn():
    data = town()
    streets = np.array([int(id_[1:]) % 4 for id_ in data.examples()[0]["person"]])
    splits = make_splits(data, group="lives", repeats=None)
    assert sorted(tuple(set(streets[each.test])) for each in splits) == [(0,), (1,), (2,), (3,)]
    assert all(not set(streets[each.test]) & set(streets[each.train]) for each in splits)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_size": 40}, "--test-size 0.4"),
        ({"test_size": "0.2"}, "between 0 and 1, not '0.2'"),
        ({"test_size": float("nan")}, "between 0 and 1"),
        ({"group": "knows"}, "several values"),
        ({"group": "live"}, "Did you mean 'lives'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(gs.GraphstackError, match=message):
        make_splits(town(), **options)
