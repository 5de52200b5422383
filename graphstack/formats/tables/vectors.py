"""A column whose cells are lists of numbers, all equally long, read as an embedding."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphstack.data.embeddings import SHORTEST, as_constants
from graphstack.data.spelling import ITEM_SEPARATOR
from graphstack.data.text import is_number
from graphstack.errors import InputError
from graphstack.formats.tables.column import Column, as_mask
from graphstack.formats.tables.sheet import Sheet

_GAPS = f" \t\r\n,;|[](){{}}{ITEM_SEPARATOR}"  # as JSON, NumPy and PostgreSQL write them
_GAP = re.compile(f"[{re.escape(_GAPS)}]+")
_GLANCE = 30


def are_vectors(column: Column) -> bool:
    lists = [_GAP.split(text.strip(_GAPS)) for text in column.head(_GLANCE)]
    lists = [each for each in lists if each[1:]]
    if len({len(each) for each in lists}) != 1 or len(lists[0]) < SHORTEST:
        return False
    found = {item for each in lists for item in each}
    fractions = sum("." in item and is_number(item) for item in found)
    return 2 * fractions > len(found) > _GLANCE


def read_vectors(sheet: Sheet, column: Column) -> Column:
    """A list that is empty, all zeros or not finite has no direction, and counts as missing."""
    column = column.without(column.blanks).as_text()
    column = column.with_values(pc.utf8_trim(column.values, _GAPS))
    column = column.without(as_mask(pc.equal(column.values, "")))
    if not column.size:
        return column
    spaced = column.values
    for mark in f",;|{ITEM_SEPARATOR}":
        spaced = pc.replace_substring(spaced, mark, " ")
    lists = pc.ascii_split_whitespace(spaced)
    lengths = pc.list_value_length(lists).to_numpy()
    usual = int(np.bincount(lengths).argmax())
    remedy = f'Mend it, or say --column "{sheet.name}.{column.name}=ignore" (columns= in Python).'
    for code in np.flatnonzero(lengths != usual)[:1]:
        raise InputError(
            f"{sheet.cite(column, code)}, a list of {lengths[code]:,} where the other embeddings "
            f"have {usual:,} numbers. {remedy}"
        )
    try:
        vectors = lists.flatten().cast(pa.float32()).to_numpy().reshape(-1, usual)
    except pa.ArrowInvalid:
        odd = (not all(map(is_number, each.as_py())) for each in lists)
        code = next((code for code, is_odd in enumerate(odd) if is_odd), 0)
        raise InputError(
            f"{sheet.cite(column, code)}, which is not all numbers. {remedy}"
        ) from None
    is_usable = np.isfinite(vectors).all(axis=1) & vectors.any(axis=1)
    return replace(column, hint=None).with_values(
        pc.if_else(is_usable, as_constants(vectors), None)
    )
