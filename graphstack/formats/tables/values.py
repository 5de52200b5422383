"""Turning a column's text into the constants that its role calls for."""

import unicodedata

import numpy as np
from numpy.typing import NDArray

from graphstack.data.spelling import FLAG_PAIRS, NO, YES, as_flag, items, words
from graphstack.data.text import as_text
from graphstack.errors import InputError
from graphstack.formats.tables.numbers import is_blank
from graphstack.formats.tables.sheet import Codes, Column, Sheet, Texts

TRUE = frozenset(yes for yes, _ in FLAG_PAIRS)
_MAX_FLAG_SPELLINGS = 20
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


def is_flags(column: Column) -> bool:
    if len(column.texts) > _MAX_FLAG_SPELLINGS:
        return False
    texts = {text.lower() for text in column.texts if not is_blank(text)}
    if not texts or not all(map(as_flag, texts)):
        return False
    # One letter alone is as likely to be nitrogen, or female.
    return any(texts >= set(pair) for pair in FLAG_PAIRS) or any(
        len(text) > 1 or texts == {text} <= {"0", "1"} for text in texts
    )


def read_flags(sheet: Sheet, column: Column) -> Column:
    """The column with one spelling for each of yes and no."""
    for code, text in enumerate(column.texts):
        if not is_blank(text) and not as_flag(text):
            raise InputError(
                f"{sheet.cite(column, code)}, which is neither yes nor no. Mend it, or say "
                f'--column "{sheet.name}.{column.name}=category" (columns= in Python).'
            )
    return column.respelled(lambda text: as_flag(text) or "")


def written_flags(column: Column) -> dict[str, str]:
    """How the column writes yes and no: the longest way, if it has several."""
    written = {}
    for flag in (YES, NO):
        if used := [text for text in column.texts if as_flag(text) == flag]:
            chosen = max(used, key=lambda text: (len(text), text))
            written[flag] = chosen.lower() if chosen.lower() in ("true", "false") else chosen
    return written


def look_alikes(column: Column) -> list[tuple[int, int]]:
    """Pairs of codes whose texts differ only in case, spacing, typography or a final period."""
    first: dict[str, int] = {}
    pairs = [(first.setdefault(_look(text), code), code) for code, text in enumerate(column.texts)]
    return [(earlier, later) for earlier, later in pairs if earlier != later]


def _look(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).casefold().translate(_STRAIGHT)
    return " ".join(plain.split()).rstrip(".")


def from_floats(name: str, numbers: NDArray[np.float64]) -> Column:
    distinct, codes = np.unique(numbers, return_inverse=True)
    texts = ["" if np.isnan(number) else as_text(number) for number in distinct.tolist()]
    return Column(name, codes, np.empty(0, object)).with_texts(texts)


def spread_items(column: Column, role: str) -> tuple[Codes, Texts]:
    """A row and a text for each item of a list, or each word of a text."""
    split = [words(text) if role == "words" else items(text) for text in column.texts] + [[]]
    lists = [split[code] for code in column.codes.tolist()]
    rows = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    return rows, np.array([item for each in lists for item in each], dtype=object)
