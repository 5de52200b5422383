"""Turning a column's text into the constants that its role calls for."""

import unicodedata
from dataclasses import replace

import numpy as np

from graphstack.data.spelling import FLAG_PAIRS, NO, YES, as_flag, composed, items, words
from graphstack.errors import InputError
from graphstack.formats.tables.column import Codes, Column, is_blank
from graphstack.formats.tables.sheet import Sheet

_MAX_FLAG_SPELLINGS = 20
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


def is_flags(column: Column) -> bool:
    if column.size > _MAX_FLAG_SPELLINGS:
        return False
    texts = {text.lower() for text in column.texts if not is_blank(text)}
    if not texts or not all(map(as_flag, texts)):
        return False
    # f, n and y are three codes, and not two ways to say no.
    short = [pair for pair in FLAG_PAIRS if len(pair[0]) == 1 and texts & set(pair)]
    if len(short) > 1:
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


def spread_items(column: Column, role: str, vocabulary: str = "") -> tuple[Codes, Column]:
    """For each item of a list, or each word of a text: its row, and the item."""
    known = set(words(composed(vocabulary)))
    texts = map(composed, column.texts) if role == "text" else column.texts
    cut = map(items if role == "list" else words, texts)
    split = [known.intersection(each) if role == "text" else each for each in cut]
    found = Column.of(column.name, [item for each in split for item in each])
    sizes = np.array(list(map(len, split)), np.int64)
    counts, starts = column.by_row(sizes, 0), column.by_row(np.cumsum(sizes) - sizes, 0)
    rows = np.repeat(np.arange(len(counts)), counts)
    within = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    return rows, replace(found, codes=found.codes[starts[rows] + within])
