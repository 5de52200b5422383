"""A graph as NumPy arrays in one .npz file, as graph neural networks are given theirs."""

import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphstack.errors import GraphstackError, listing
from graphstack.formats.tables.sheet import MAX_CELLS, Declared, Link, Request, Sheet, with_note
from graphstack.formats.tables.typed import from_frame

_NAMES = {
    "edges": ("edges", "edge_index"),
    "features": ("node_features", "x", "features"),
    "labels": ("node_labels", "y", "labels"),
    "train": ("train_masks", "train_mask"),
    "validation": ("val_masks", "val_mask", "valid_mask"),
    "test": ("test_masks", "test_mask"),
}
# Features that are more than so many, and mostly zero, are a vocabulary.
MOST_COLUMNS, MOST_FILLED = 100, 0.2


def read_arrays(path: Path, request: Request) -> dict[str, Sheet]:
    """The tables `nodes` and `edges`, and `words` if the features are a vocabulary."""
    arrays = _arrays(path)
    names = {role: next((n for n in each if n in arrays), "") for role, each in _NAMES.items()}
    found = {role: arrays[name] for role, name in names.items() if name}
    if not {"edges", "labels"} <= found.keys():
        raise GraphstackError(
            f"{path} is not a graph: it has the arrays {listing(arrays) or 'none'}. Save edges "
            "or edge_index, node_labels or y, and any node_features or x."
        )

    def check(role: str, sound: Any, wanted: str) -> None:
        if not sound or found[role].dtype.kind not in "biuf" + "U" * (role == "labels"):
            shape = f"{found[role].dtype} of shape {found[role].shape}"
            raise GraphstackError(f"{path}: {names[role]} is {shape}. It must be {wanted}.")

    labels, edges = np.squeeze(found["labels"]), found["edges"]
    check("labels", labels.ndim == 1, "one label for each node")
    size, is_index = len(labels), names["edges"] == "edge_index"
    edges = edges.T if is_index or edges.shape[1:] != (2,) else edges
    are_nodes = edges.dtype.kind in "iu" and ((edges >= 0) & (edges < size)).all()
    check("edges", edges.shape[1:] == (2,) and are_nodes, f"pairs of nodes from 0 to {size - 1}")
    features = found.get("features", np.empty((size, 0)))
    if "features" in found:
        check("features", features.ndim == 2 and len(features) == size, "a row for each node")
    nodes: dict[str, Any] = {"id": np.arange(size)}
    frames, to_nodes = {}, Link("nodes")
    if (
        features.shape[1] > MOST_COLUMNS
        and np.count_nonzero(features) < MOST_FILLED * features.size
    ):
        holders, words = np.nonzero(features)
        weights = (
            {} if (features[holders, words] == 1).all() else {"weight": features[holders, words]}
        )
        frames["words"] = {
            "node_id": holders,
            "word": np.char.add("x", words.astype(str)),
            **weights,
        }
    else:
        nodes |= {f"x{place}": column for place, column in enumerate(features.T)}
    parts = [each for each in ("train", "validation", "test") if each in found]
    for part in parts:
        masks = np.atleast_2d(found[part])
        masks = masks if masks.shape[-1] == size else masks.T
        is_mask = masks.ndim == 2 and masks.shape[1] == size and masks.dtype.kind != "U"
        check(part, is_mask and np.isin(masks, (0, 1)).all(), "true or false for each node")
        if len(masks) == 1:  # one test may serve every split
            masks = masks.repeat(max(found[each].size // size for each in parts), axis=0)
        nodes |= {f"{part}_mask_{number}": mask != 0 for number, mask in enumerate(masks)}
    roles = dict.fromkeys((name for name in nodes if "mask" in name), "flag")
    values = np.unique(labels)
    are_classes = labels.dtype.kind in "iuf" and len(values) > 2
    unlabelled = are_classes and np.array_equal(values, np.arange(-1, len(values) - 1))
    nodes["label"] = pd.Series(labels).mask(labels == -1).astype("Int64") if unlabelled else labels
    if are_classes and (unlabelled or labels.dtype.kind in "iu") and values[-1] > 1:
        roles |= {"label": "category"} if unlabelled or values[0] >= 0 else {}
    starts, ends = edges.astype(np.int64).T
    once = (
        not is_index
        and not np.isin(starts * size + ends, ends * size + starts)[starts != ends].any()
    )
    edges = np.vstack([edges, edges[starts != ends, ::-1]]) if once else edges
    frames |= {"nodes": nodes, "edges": {"source": edges[:, 0], "target": edges[:, 1]}}
    declared = {
        "nodes": Declared(["id"], roles=roles, target="label"),
        "edges": Declared((), dict.fromkeys(["source", "target"], to_nodes)),
        "words": Declared((), {"node_id": to_nodes}, roles={"word": "category"}),
    }
    sheets = {
        name: replace(
            from_frame(name, pd.DataFrame(each))[name], declared=declared[name], index=None
        )
        for name, each in sorted(frames.items())
    }
    note = "No edge is listed in both directions, so the graph is taken as undirected."
    with_note(sheets, f"{note} A directed one is saved as edge_index.", ["edges"] * once)
    with_note(sheets, "Nodes of the class -1 are taken to have no label.", ["y"] * unlabelled)
    others = sorted(arrays.keys() - names.values())
    return with_note(sheets, f"Not read, as no part of a graph: {listing(others)}.", others)


def _arrays(path: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(each.file_size for each in archive.infolist())
        if size > 8 * MAX_CELLS:
            raise ValueError(f"it unpacks to {size:,} bytes, and the limit is {8 * MAX_CELLS:,}")
        with np.load(path, allow_pickle=False) as arrays:
            return {name: np.asarray(arrays[name]) for name in arrays.files}
    except MemoryError:
        raise GraphstackError(f"{path} has an array that is too large for memory.") from None
    except Exception as error:  # zipfile, zlib and NumPy's header parser each raise their own
        raise GraphstackError(
            f"Cannot read {path}: {str(error).rstrip('.')}. Save it again with numpy.savez."
        ) from error
