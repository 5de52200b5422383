"""Graphs that come as NumPy arrays."""

import numpy as np
import pytest

import graphstack as gs
from graphstack.data.splits import make_splits

SIZE = 30
RING = np.column_stack([np.arange(SIZE), np.roll(np.arange(SIZE), 1)])
LABELS = np.random.default_rng(0).integers(3, size=SIZE)


def saved(folder, **arrays):
    np.savez(folder / "ring.npz", **arrays)
    return folder / "ring.npz"


def test_edges_that_are_listed_once_go_both_ways_and_masks_are_splits(tmp_path):
    part = (np.arange(SIZE) + np.arange(2)[:, None]) % 3
    masks = {f"{name}_masks": part == code for code, name in enumerate(["train", "val", "test"])}
    features = np.random.default_rng(0).random((SIZE, 2))
    data = gs.read(saved(tmp_path, edges=RING, node_labels=LABELS, node_features=features, **masks))

    assert data.fact_counts == {"edges/2": 2 * SIZE, "x0/2": SIZE, "x1/2": SIZE}
    assert data.examples()[1].tolist() == list(map(str, LABELS))
    assert make_splits(data)[0].test.tolist() == np.flatnonzero(part[0] == 2).tolist()
    second = make_splits(data, split="mask_1")[0]
    assert second.validation.tolist() == np.flatnonzero(part[1] == 1).tolist()


def test_an_edge_index_is_directed_and_sparse_features_are_words(tmp_path):
    words = np.random.default_rng(0).random((SIZE, 120)) < 0.1
    labels = np.where(np.arange(SIZE) < 5, -1, LABELS)
    data = gs.read(saved(tmp_path, edge_index=RING.T, y=labels, x=words.astype(np.float32)))

    assert sorted(data.fact_counts.values()) == [SIZE, words.sum()]
    assert len(data.unlabelled()) == 5


def test_minus_one_is_no_label_only_beside_numbered_classes(tmp_path):
    for labels, count in ((LABELS - 1.0, (LABELS > 0).sum()), (7 * LABELS - 8, SIZE)):
        assert len(gs.read(saved(tmp_path, edges=RING, y=labels)).labels.rows) == count


def test_one_test_mask_serves_every_split(tmp_path):
    part = np.arange(SIZE) % 3
    masks = {"train_mask": part[:, None] == [0, 1], "test_mask": part == 2}
    data = gs.read(saved(tmp_path, edges=RING, y=LABELS, **masks))
    assert len(make_splits(data, split="mask_1")[0].test) == 10


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"y": LABELS}, "is not a graph"),
        ({"y": LABELS, "edges": RING + 1}, "pairs of nodes from 0 to 29"),
        ({"y": LABELS, "edges": RING, "x": np.ones((3, 2))}, "a row for each node"),
        ({"y": LABELS, "edges": RING, "train_mask": np.arange(9)}, "true or false for each node"),
        ({"y": LABELS.astype(object), "edges": RING}, "Cannot read"),
    ],
)
def test_what_is_no_graph_is_refused(tmp_path, arrays, cause):
    with pytest.raises(gs.GraphstackError, match=cause):
        gs.read(saved(tmp_path, **arrays))
