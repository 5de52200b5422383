"""Which examples a model learned from, so that no figure about them passes for a result."""

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.data.rows import find_rows
from graphstack.translate.subject import Subject


def learned_from(subject: Subject) -> Rows | None:
    """Rows of the model's own dataset. A model file does not record them."""
    run = subject.run
    if run is None:
        return subject.levels[0].estimator._taught
    roles = ["out_of_fold", *["test", "validation"] * run.settings["refit"]]
    return run._rows[np.isin(run._roles, roles)]


def unseen_labels(subject: Subject) -> NDArray[np.bool_]:
    """The labelled examples that the model surely did not learn from."""
    rows, taught = subject.data.labels.rows, learned_from(subject)
    if taught is None:
        return np.zeros(len(rows), bool)
    if subject.run is None:
        return find_rows(rows, taught) < 0
    tested = subject.run._rows[subject.run._roles == "test"]
    return (find_rows(rows, tested) >= 0) & (find_rows(rows, taught) < 0)


def were_taught(subject: Subject, data: Dataset, rows: Rows) -> NDArray[np.bool_]:
    """For rows of the model's dataset, or of a later load of it."""
    own, taught = subject.data, learned_from(subject)
    if taught is None or (data.name, data.worlds) != (own.name, own.worlds):
        return np.zeros(len(rows), bool)
    types = own.target.types
    ids = data._decode(types, rows)
    codes = [own.domains[name].encode(each) for name, each in zip(types, ids, strict=True)]
    same = np.column_stack([rows[:, 0], *codes]).astype(np.int32)
    return (same >= 0).all(axis=1) & (find_rows(same.clip(0), taught) >= 0)
