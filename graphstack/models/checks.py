"""Checks of what is given to an estimator."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from graphstack.data import Rows
from graphstack.errors import ONE_CLASS, InputError, listing


def check_number(
    name: str, value: object, least: float, most: float, *, open_below: bool = False
) -> None:
    inside = isinstance(value, Real) and least <= float(value) <= most
    if not inside or (open_below and value == least):
        start = f"above {least:g} and at most" if open_below else f"from {least:g} to"
        raise InputError(f"{name} must be a number {start} {most:g}, not {value!r}.")


def check_count(name: str, value: object, most: int, *, least: int = 1) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


def seed_of(random_state: Any) -> int:
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError as error:
        raise InputError(
            "random_state must be a whole number from 0 to 2**32 - 1, a RandomState or None, "
            f"not {random_state!r}."
        ) from error


MAX_AMOUNT = 1e100  # gains are sums of squares
MAX_CLASSES = 1000


def class_codes(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    if labels.dtype == object and not isinstance(labels[0], str):
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise InputError("y holds an infinite number, which is no class. Leave out those rows.")
    if labels.dtype.kind == "f" and (labels != np.round(labels)).any():
        raise InputError("y holds numbers, not classes. Use RDNBoostRegressor to predict a number.")
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise InputError("y mixes text and other labels. Make them all of one kind.") from error
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"y has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. Merge the rare "
            "ones, or use RDNBoostRegressor if they are amounts."
        )
    return classes, codes


def refuse_one_class(present: NDArray[Any]) -> None:
    if len(present) < 2:
        raise InputError(
            f"The training examples have only one class ({listing(present)}), so there is "
            "nothing to tell apart. Give examples of at least two, with weights above zero. "
            f"{ONE_CLASS}"
        )


def checked_amounts(labels: NDArray[Any]) -> NDArray[np.float64]:
    try:
        amounts = labels.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"y must hold numbers: {error}. Use RDNBoostClassifier or StackedClassifier to "
            "predict a class."
        ) from error
    if np.abs(amounts).max() > MAX_AMOUNT:
        raise InputError(f"y has a value beyond ±{MAX_AMOUNT:g}. Remove or rescale it.")
    return amounts


def check_jobs(n_jobs: object) -> None:
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs):
        raise InputError(f"n_jobs must be a count, or -1 for all cores, not {n_jobs!r}.")


def distinct_examples(
    rows: Rows, y: NDArray[Any], weights: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Where each weighty example first stands, and its weights' sum: a repeat is a weight."""
    table = pd.DataFrame(rows).assign(y=y)[weights > 0]
    number = table.groupby(list(table), sort=False).ngroup().to_numpy()
    first = np.unique(number, return_index=True)[1]
    return table.index.to_numpy()[first], np.bincount(number, weights[weights > 0]).astype(float)
