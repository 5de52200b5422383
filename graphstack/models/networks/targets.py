"""The X and y of one target or of several, checked and encoded."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from graphstack.data import Dataset, Rows
from graphstack.data.dataset import checked_dataset
from graphstack.data.rows import find_rows
from graphstack.data.schema import SPLITS
from graphstack.data.screen import screened
from graphstack.data.targets import retarget
from graphstack.errors import InputError, listing
from graphstack.model import Known, Lesson, Outputs
from graphstack.models.checks import class_codes


class Taught(NamedTuple):
    """One target's training examples. `data` has that target, and no target among its facts."""

    data: Dataset
    y: NDArray[Any]
    classes: NDArray[Any]
    known: Known


def taught_targets(estimator: Any, X: Any, y: Any) -> list[Taught]:
    data = checked_dataset(estimator.data)
    given = _by_target(data, X, y)
    for name in given:
        data = screened(retarget(data, name))  # it stops being a fact, as does what gives it away
    targets = [retarget(data, name) for name in given]
    _refuse_overlap([each.target.name for each in targets], data)
    taught = []
    for each, examples in zip(targets, given.values(), strict=True):
        if each.target.kind == "number":
            raise InputError(
                f"{each.target.name} is a number, and a dependency network samples classes. "
                "Use StackedRegressor."
            )
        rows, labels, _ = clone(estimator).set_params(data=each)._examples(*examples, None)
        classes, codes = class_codes(labels)
        known = Known(rows, np.eye(len(classes))[codes])
        taught.append(Taught(each, classes[codes], classes, known))
    return taught


def evidence_of(rows: Rows, known: Known) -> Outputs:
    """The known labels as one-hot rows, and zeros for the other examples."""
    nothing = np.zeros((1, known.values.shape[1]))
    return np.concatenate([known.values, nothing])[find_rows(rows, known.rows)]


def _by_target(data: Dataset, X: Any, y: Any) -> dict[str, tuple[Any, Any]]:
    if isinstance(y, pd.DataFrame) and y.shape[1]:
        if len(X) != len(y):
            raise InputError(f"X has {len(X)} examples and y has {len(y)} rows. Give as many.")
        ids = X if isinstance(X, pd.DataFrame) else np.array(X, dtype=object)
        return {
            str(name): (ids[each.notna().to_numpy()], each.dropna()) for name, each in y.items()
        }
    if not isinstance(X, Mapping) and not isinstance(y, Mapping):
        return {data.target.name: (X, y)}
    if not (isinstance(X, Mapping) and isinstance(y, Mapping) and y and set(X) == set(y)):
        raise InputError(
            "For several targets, give X and y as dictionaries with the same targets as keys, or "
            "y as a DataFrame with a column for each."
        )
    return {str(name): (X[name], y[name]) for name in y}


def _refuse_overlap(names: list[str], data: Dataset) -> None:
    """`topic` and `topic=Theory` would show an example its own label."""
    for base in data.declared:
        alike = [
            n for n in names if n == base or (n.startswith(f"{base}=") and n not in data.declared)
        ]
        if len(alike) > 1:
            raise InputError(
                f"The targets {listing(alike)} give each other away. Keep only {base}."
            )


def lesson_examples(data: Dataset, lesson: Lesson) -> tuple[dict[str, Any], dict[str, Any]]:
    """X and y by target. An example that is held out has no known label of any target."""
    (X, y), name = data.examples(), data.target.name
    examples, labels = {name: X.iloc[lesson.members]}, {name: y[lesson.members]}
    held_out = np.delete(data.labels.rows, lesson.members, axis=0)
    for other in map(data.with_target, lesson.jointly):
        (X, y), known = other.examples(), other.labels.splits != SPLITS.index("test")
        if other.target.types == data.target.types:
            known &= find_rows(other.labels.rows, held_out) < 0
        examples.setdefault(other.target.name, X[known])
        labels.setdefault(other.target.name, y[known])
    return examples, labels
