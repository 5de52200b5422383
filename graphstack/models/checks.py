"""Checks of what is given to an estimator."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset
from graphstack.errors import InputError


def checked_dataset(data: object) -> Dataset:
    if not isinstance(data, Dataset):
        raise InputError(
            f"data must be a Dataset, not {type(data).__name__}. "
            "Make one with graphstack.read or graphstack.from_tables."
        )
    return data


def check_number(
    name: str, value: object, least: float, most: float, *, open_below: bool = False
) -> None:
    inside = isinstance(value, Real) and least <= float(value) <= most
    if not inside or (open_below and value == least):
        start = f"above {least:g} and at most" if open_below else f"from {least:g} to"
        raise InputError(f"{name} must be a number {start} {most:g}, not {value!r}.")


MAX_CLASSES = 1000


def class_codes(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    if labels.dtype == object and not isinstance(labels[0], str):
        labels = np.array(labels.tolist())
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
