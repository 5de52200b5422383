"""Decides what the values of one property of a graph are, and spells them as constants."""

import datetime
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from graphstack.data.embeddings import SHORTEST, as_constants
from graphstack.data.schema import Kind, TargetKind
from graphstack.data.spelling import composed, words
from graphstack.data.text import as_text, is_number
from graphstack.errors import InputError
from graphstack.formats.tables import prose
from graphstack.formats.tables.column import is_blank

Form = Literal["flag", "number", "date", "text", "positions", "vector", "words"]

ARGUMENT_KINDS: dict[Form, tuple[Kind, ...]] = {
    "flag": (),
    "number": ("number",),
    "date": ("number",),
    "text": ("category",),
    "positions": ("category",),
    "vector": ("category", "number"),
    "words": ("category",),
}
MOST_NUMBERED_CLASSES = 10
_YES_AND_NO = (("true", "false"), ("1", "0"), ("yes", "no"))
_FEWEST_OF_FREE_TEXT = 20
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:.*)?")
_EPOCH = datetime.date(1970, 1, 1)


class Values(NamedTuple):
    """Facts: each one's place among the values that were given, and its arguments by column."""

    form: Form
    is_list: bool
    owners: list[int]
    columns: list[list[str]]


class Unusable(Exception):
    """Says why a property gives no facts."""


def spell(value: Any) -> str | None:
    """A scalar as a constant, spelled as Cypher's toString would; None if it is missing."""
    if type(value) is str:
        return value or None
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating):
        return as_text(value) if math.isfinite(value) else None
    if isinstance(value, Decimal):
        return spell(float(value))
    if isinstance(value, str | int | np.integer):
        return as_text(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if _is_date(value):
        return value.isoformat()
    raise Unusable(f"it holds a {type(value).__name__}")


def read_values(given: Sequence[Any], role: str | None, where: str) -> Values:
    """The facts in one property's values. `role` is the user's word on it, if any."""
    is_list = any(map(_is_list, given))
    lists = [list(each) if _is_list(each) else [each] for each in given]
    if is_list and role in (None, "vector") and _is_vector(lists):
        return _vector(lists)
    spelled = ((owner, item, spell(item)) for owner, items in enumerate(lists) for item in items)
    present = [each for each in spelled if each[2] is not None]
    if not present:
        raise Unusable("it has no value")
    if role in (None, "number"):
        stated = [each for each in present if not is_blank(str(each[2]))]
        if stated and all(map(is_number, {str(each[2]) for each in stated})):
            present = stated  # "n/a" among numbers
    owners, items, texts = map(list, zip(*present, strict=True))
    if role is None and not is_list and all(isinstance(each, bool | np.bool_) for each in items):
        return Values("flag", False, [owner for owner, item, _ in present if item], [])
    if role is None and (days := _written_dates(items)) and len(days) == sum(map(len, lists)):
        items = days
    if role is None and all(map(_is_date, items)):
        return Values("date", is_list, owners, [[str(_days(each)) for each in items]])
    distinct = set(texts)
    if role == "number":
        _demand_numbers(distinct, where)
        return Values("number", is_list, owners, [texts])
    if role is None and all(map(is_number, distinct)):
        are_codes = is_list and _are_codes(lists, distinct)
        return Values("text" if are_codes else "number", is_list, owners, [texts])
    if role is None and len(texts) >= _FEWEST_OF_FREE_TEXT and len(distinct) > 0.9 * len(texts):
        raise Unusable("nearly every value is different")
    return Values("text", is_list, owners, [texts])


def is_missing(value: Any) -> bool:
    return (
        not len(value)
        if _is_list(value)
        else value is None or (type(value) is float and value != value)
    )


def is_free_text(name: str, given: Sequence[Any]) -> bool:
    """Whether a property is to be read as words unasked. Raises if it is text that is not."""
    if not all(type(each) is str for each in given):
        return False
    texts = list(dict.fromkeys(each for each in given if each.strip()))
    if not texts or not prose.is_free_text(name, texts, len(texts), len(given)):
        return False
    reason = prose.reason_to_leave(name, texts[prose.evenly(len(texts))], len(given))
    if reason and len(given) >= _FEWEST_OF_FREE_TEXT:
        raise Unusable(f"it holds {reason}")
    return not reason


def read_words(given: Sequence[Any], vocabulary: str, where: str) -> Values:
    if any(map(_is_list, given)):
        raise InputError(f"{where} holds lists, so it is not text. Make it a category.")
    known = set(vocabulary.split())
    found = [known.intersection(words(composed(spell(each) or ""))) for each in given]
    owners = [owner for owner, each in enumerate(found) for _ in each]
    return Values("words", True, owners, [[word for each in found for word in each]])


def is_dense(given: Sequence[Any]) -> bool:
    """Whether these are equally long lists that are mostly fractions, as embeddings are."""
    if not all(map(_is_list, given)) or len(lengths := {len(each) for each in given}) != 1:
        return False
    numbers = [item for each in given[:_FEWEST_OF_FREE_TEXT] for item in each]
    fractions = sum(isinstance(each, float | np.floating) and each % 1 > 0 for each in numbers)
    return min(lengths) >= SHORTEST and bool(2 * fractions > len(numbers))


def read_embedding(given: Sequence[Any], where: str) -> Values:
    """A list that is all zeros or not finite has no direction, and gives no fact."""
    try:
        vectors = np.array([list(each) for each in given], np.float32, ndmin=2)
    except (TypeError, ValueError):
        raise InputError(
            f"{where} must hold equally long lists of numbers to be an embedding. Mend it, or say "
            f'--column "{where}=ignore" (columns= in Python).'
        ) from None
    kept = np.flatnonzero(np.isfinite(vectors).all(axis=1) & vectors.any(axis=1))
    return Values("text", False, kept.tolist(), [as_constants(vectors[kept]).to_pylist()])


def read_labels(
    given: Sequence[Any], role: str | None, where: str
) -> tuple[TargetKind, list[int], list[Any]]:
    """A target's kind, the places that have a label, and those labels."""
    try:
        texts = [spell(each) for each in given]
    except Unusable as reason:
        raise InputError(
            f"{where} cannot be the target: {reason}. Choose a property with one class, truth "
            "value or number for each node."
        ) from None
    owners = [place for place, text in enumerate(texts) if text is not None]
    labels = [text for text in texts if text is not None]
    distinct = set(labels)
    if not labels:
        raise InputError(f"{where} cannot be the target: no node has a value. Choose another.")
    spellings = {each.lower() for each in distinct}
    for yes, no in _YES_AND_NO if role is None else ():
        if spellings <= {yes, no}:
            return "binary", owners, [each.lower() == yes for each in labels]
    few = len(distinct) <= 2 or (len(distinct) <= MOST_NUMBERED_CLASSES and _whole(distinct))
    if role == "number" or (role is None and not few and all(map(is_number, distinct))):
        _demand_numbers(distinct, where)
        return "number", owners, [float(each) for each in labels]
    return "classes", owners, labels


def _is_list(value: Any) -> bool:
    return type(value) in (list, tuple, set, frozenset, np.ndarray)  # points subclass tuple


def _is_date(value: Any) -> bool:
    return all(hasattr(value, part) for part in ("year", "month", "day", "isoformat"))


def _written_dates(items: list[Any]) -> list[Any]:
    """Text such as 2024-12-31, which is how GraphML and LOAD CSV leave a date; else nothing."""
    if not all(isinstance(each, str) and _ISO_DATE.fullmatch(each) for each in items):
        return []
    try:
        return [datetime.date.fromisoformat(each[:10]) for each in items]
    except ValueError:
        return []


def _days(value: Any) -> int:
    return (datetime.date(value.year, value.month, value.day) - _EPOCH).days


def _whole(texts: set[str]) -> bool:
    return all(text.lstrip("-").isdigit() for text in texts)


def _are_codes(lists: list[list[Any]], distinct: set[str]) -> bool:
    """Whole numbers that never repeat within a list name things, as word numbers do."""
    return _whole(distinct) and all(len(set(items)) == len(items) for items in lists)


def _is_vector(lists: list[list[Any]]) -> bool:
    if len({len(items) for items in lists}) > 1 or len(lists[0]) < 2:
        return False
    try:
        distinct = {spell(each) or "0" for each in set().union(*lists)}
    except TypeError:  # a list of lists
        return False
    return all(map(is_number, distinct)) and not _are_codes(lists, distinct)


def _vector(lists: list[list[Any]]) -> Values:
    """A fact for each place that is not zero; a vector of zeros and ones needs no number."""
    matrix = np.array([[item or 0 for item in items] for items in lists], np.float64)
    owners, places = np.nonzero(np.isfinite(matrix) & (matrix != 0))
    amounts, positions = matrix[owners, places], [str(place) for place in places.tolist()]
    if (amounts == 1).all():
        return Values("positions", True, owners.tolist(), [positions])
    return Values("vector", True, owners.tolist(), [positions, [*map(as_text, amounts.tolist())]])


def _demand_numbers(texts: set[str], where: str) -> None:
    for text in sorted(texts):
        try:
            finite = math.isfinite(float(text))
        except ValueError:
            finite = False
        if not finite:
            raise InputError(f"{where} holds {text!r}, which is not a number. Make it a category.")
