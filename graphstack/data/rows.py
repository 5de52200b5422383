"""Set operations on rows of codes."""

import math

import numpy as np
from numpy.typing import NDArray

from graphstack.data.schema import Rows


def row_keys(rows: Rows) -> NDArray[np.int64]:
    """One integer for each row, equal and ordered as the rows are. Codes are not negative."""
    if not rows.size:
        return np.zeros(len(rows), np.int64)
    sizes = [int(column.max()) + 1 for column in rows.T]
    if math.prod(sizes) >= 2**63:
        return np.unique(rows, axis=0, return_inverse=True)[1].ravel()
    keys = np.zeros(len(rows), np.int64)
    for column, size in zip(rows.T, sizes, strict=True):
        if size > 1:  # most datasets have one world
            keys *= size
            keys += column
    return keys


def unique_rows(rows: Rows) -> Rows:
    """The distinct rows, sorted."""
    keys = row_keys(rows)
    return rows if (keys[1:] > keys[:-1]).all() else rows[np.unique(keys, return_index=True)[1]]


def find_rows(rows: Rows, among: Rows) -> NDArray[np.int64]:
    """The first position of each row in `among`, or -1."""
    if not len(among) or not len(rows):
        return np.full(len(rows), -1, np.int64)
    keys = row_keys(np.concatenate([rows, among]))
    wanted = keys[: len(rows)]
    if keys.max() < 4 * len(keys):  # dense keys index a table, with no sorting
        places = np.full(keys.max() + 1, -1, np.int64)
        places[keys[len(rows) :][::-1]] = np.arange(len(among))[::-1]
        return places[wanted]
    known, first = np.unique(keys[len(rows) :], return_index=True)
    places = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    return np.where(known[places] == wanted, first[places], -1)


def stack_rows(world: int | NDArray[np.integer], codes: list[NDArray[np.int32]]) -> Rows:
    """Rows from a world and a column of codes for each argument; one row if there are none."""
    rows = np.empty((len(codes[0]) if codes else np.size(world), 1 + len(codes)), np.int32)
    for place, column in enumerate([world, *codes]):
        rows[:, place] = column
    return rows
