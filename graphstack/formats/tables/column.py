"""One column of a table: its distinct values, in their own type, and a code for each row."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphstack.data.text import LARGEST_EXACT_INTEGER, as_text
from graphstack.data.times import Seconds, time_texts

# "row" holds the `lines` of another table's rows, in which this table's rows were nested.
Hint = Literal["number", "date", "category", "list", "row"]
Mask = NDArray[np.bool_]
Codes = NDArray[np.int64]
Texts = NDArray[np.object_]

TEXT = pa.large_string()
TIME = pa.timestamp("us")

BLANKS = {"na", "n/a", "#n/a", "nan", "nat", "<na>", "null", "none", "\\n", "?", "-", "--", "."}
_BLANK_ARRAY = pa.array(sorted(BLANKS), TEXT)
_INTEGER = re.compile(r"-?[0-9]{1,19}")
_NUMBER = re.compile(r"-?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?\Z")
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_ISO_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9:.]+")
_LONG = 10_000
_GLANCE = 8  # values that are looked at before a whole column is tried


def is_blank(text: str) -> bool:
    """Whether the text is a way of writing that a number, date or key is missing."""
    return text.strip().lower() in BLANKS


@dataclass(frozen=True, eq=False)
class Column:
    """`values` are distinct texts, integers, floats or times, and `codes` is -1 for no value.

    Inference looks at the distinct values only, and spells just those that it must. `hint` is
    what the source's type said about them.
    """

    name: str
    codes: Codes
    values: pa.Array
    hint: Hint | None = None

    @classmethod
    def of(cls, name: str, cells: Iterable[str]) -> "Column":
        return cls.encoded(name, text_array([cell or None for cell in cells]))

    @classmethod
    def encoded(cls, name: str, cells: pa.Array, hint: Hint | None = None) -> "Column":
        if isinstance(cells, pa.ChunkedArray):
            cells = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
        found = cells.dictionary_encode()
        codes = found.indices.fill_null(-1) if found.null_count else found.indices
        return cls(name, codes.to_numpy().astype(np.int64), found.dictionary, hint)

    @classmethod
    def of_text(cls, name: str, cells: pa.ChunkedArray) -> "Column":
        """As `encoded`. Long columns of integers or times are quicker to tell apart by value."""
        is_long = len(cells) > _LONG and not cells.null_count and cells.num_chunks == 1
        sample = cells.slice(0, _GLANCE).to_pylist() if is_long else [""]
        if len(set(sample)) == _GLANCE:
            texts = cells.chunk(0)
            if all(map(_INTEGER.fullmatch, sample)):
                integers = Column(name, np.empty(0, np.int64), texts).integers
                if integers is not None and (integers[1:] > integers[:-1]).all():
                    return cls(name, np.arange(len(texts)), pa.array(integers))
            elif all(map(_ISO_TIME.fullmatch, sample)) and (times := _cast(texts, TIME)):
                sizes = pc.min_max(pc.binary_length(texts))
                if sizes["min"] == sizes["max"]:  # so each time has one spelling
                    codes, distinct = pd.factorize(times.view(pa.int64()).to_numpy())
                    rows = np.empty(len(distinct), np.int64)
                    rows[codes] = np.arange(len(codes))
                    return cls(name, codes, texts.take(rows))
        return cls.encoded(name, cells)

    def with_values(self, values: pa.Array) -> "Column":
        """A new value for each distinct one: equal ones merge, and nulls become missing."""
        merged = Column.encoded(self.name, values)
        return replace(self, codes=self.by_row(merged.codes, -1), values=merged.values)

    def with_texts(self, texts: Iterable[str]) -> "Column":
        return self.with_values(text_array([text or None for text in texts]))

    def respelled(self, spell: Callable[[str], str]) -> "Column":
        return self.with_texts(map(spell, self.texts))

    def as_text(self) -> "Column":
        if self.values.type == pa.int64():
            return replace(self, values=self.values.cast(TEXT))
        return self if self.is_text else replace(self, values=text_array(self.texts))

    def without(self, unwanted: Mask) -> "Column":
        """With these of its distinct values missing."""
        if not unwanted.any():
            return self
        codes = self.by_row(np.where(unwanted, -1, np.cumsum(~unwanted) - 1), -1)
        return replace(self, codes=codes, values=self.values.filter(~unwanted))

    def take(self, rows: Mask | Codes) -> "Column":
        taken = replace(self, codes=self.codes[rows])
        return taken.without(taken.counts == 0)

    def by_row(self, of_values: np.ndarray, missing: object) -> np.ndarray:
        """Spread something of each distinct value over the rows."""
        return np.concatenate([of_values, np.array([missing], of_values.dtype)])[self.codes]

    def cells(self) -> Texts:
        """Each row's text, empty where it is missing."""
        return self.by_row(self.texts, "")

    def text(self, code: int) -> str:
        return "" if code < 0 else _spelled(self.values.slice(code, 1))[0]

    def head(self, count: int) -> list[str]:
        if count <= _GLANCE:
            return self._glance[:count]
        return _spelled(self.values.slice(0, count))

    def __iter__(self) -> Iterator[str]:
        """The distinct texts, spelled no further than they are asked for."""
        yield from self._glance
        start = _GLANCE
        while start < self.size:
            yield from _spelled(self.values.slice(start, 4 * start))
            start *= 5

    @cached_property
    def texts(self) -> Texts:
        return np.array(_spelled(self.values), dtype=object)

    @cached_property
    def size(self) -> int:
        """The number of distinct values."""
        return len(self.values)

    @cached_property
    def is_text(self) -> bool:
        return bool(self.values.type.id == TEXT.id)

    @cached_property
    def counts(self) -> Codes:
        return np.bincount(self.codes + 1, minlength=self.size + 1)[1:]

    @cached_property
    def filled(self) -> int:
        return int(np.count_nonzero(self.codes >= 0))

    @property
    def is_unique(self) -> bool:
        return self.size == len(self.codes) > 0

    @cached_property
    def blanks(self) -> Mask:
        """The values, such as NA, that would mean none among numbers, dates or keys."""
        if not self.is_text:
            return np.zeros(self.size, bool)
        plain = pc.ascii_lower(pc.ascii_trim_whitespace(self.values))
        return as_mask(pc.is_in(plain, _BLANK_ARRAY))

    @cached_property
    def integers(self) -> Codes | None:
        """The values as integers, if that is exactly how they are written. 007 is not 7."""
        if not self.is_text:
            return self.values.to_numpy() if self.values.type == pa.int64() else None
        if not self.size or not all(map(_INTEGER.fullmatch, self._glance)):
            return None
        found = _cast(self.values, pa.int64())
        is_exact = found is not None and found.cast(TEXT).equals(self.values)
        return found.to_numpy() if found is not None and is_exact else None

    @cached_property
    def numbers(self) -> NDArray[np.float64] | None:
        """The values as floats, if all are plain numbers that a float holds, or blanks (NaN)."""
        if not self.is_text and self.values.type == pa.float64():
            return self.values.to_numpy()
        found = self.integers
        if found is None and self.is_text and not _has_padded_number(self.values):
            floats = self._parsed(_NUMBER, pa.float64())
            found = None if floats is None else floats.to_numpy(zero_copy_only=False)
        if found is None or (np.abs(found) >= LARGEST_EXACT_INTEGER).any():
            return None
        return found.astype(np.float64, copy=False)

    @cached_property
    def has_fractions(self) -> bool:
        numbers = self.numbers if self.integers is None else None
        return numbers is not None and bool((numbers > np.floor(numbers)).any())

    @cached_property
    def seconds(self) -> Seconds | None:
        """The values as times, if they are times, or are all written in ISO 8601."""
        found = self.values if self.values.type == TIME else None
        for kind in (TIME, pa.timestamp("us", "UTC")) if self.is_text else ():
            found = self._parsed(_ISO_DATE, kind) if found is None else found
        if found is None:
            return None
        return found.view(pa.int64()).to_numpy(zero_copy_only=False) / 1e6

    def matching(self, pattern: str) -> Mask:
        """The texts that a regular expression matches whole."""
        return as_mask(pc.match_substring_regex(self.values, rf"\A(?:{pattern})\z"))

    def find(self, other: "Column") -> Codes:
        """For each distinct value of another column, its code here, or -1."""
        if other.size and self.integers is not None and other.integers is not None:
            return self._integer_index.get_indexer(other.integers)
        is_timed = TIME in (self.values.type, other.values.type)
        if is_timed and self.seconds is not None and other.seconds is not None:
            firsts = pd.Series(np.arange(self.size), self.seconds).groupby(level=0).first()
            return firsts.reindex(other.seconds, fill_value=-1).to_numpy()
        if other.size > self.size / 8:  # no dearer than building an index to keep
            found = pc.index_in(other.as_text().values, self.as_text().values)
            return found.fill_null(-1).to_numpy().astype(np.int64)
        return self._text_index.get_indexer(other._text_index)

    @cached_property
    def _integer_index(self) -> pd.Index:
        return pd.Index(self.integers)

    @cached_property
    def _text_index(self) -> pd.Index:
        return pd.Index(self.texts, dtype=object)

    @cached_property
    def _glance(self) -> list[str]:
        return _spelled(self.values.slice(0, _GLANCE))

    def _parsed(self, start: re.Pattern[str], kind: pa.DataType) -> pa.Array | None:
        stated = [text for text in self._glance if not is_blank(text)]
        if not stated or not all(map(start.match, stated)):
            return None
        found = _cast(self.values, kind) if len(stated) == len(self._glance) else None
        if found is None and self.blanks.any():
            found = _cast(pc.if_else(self.blanks, None, self.values), kind)
        return found


def stacked(columns: Sequence[Column]) -> Column:
    """The rows of several columns, one below another."""
    filled = [each for each in columns if each.size] or list(columns)
    is_alike = len({each.values.type for each in filled}) == 1
    values = pa.concat_arrays([(c if is_alike else c.as_text()).values for c in filled])
    starts = np.cumsum([0, *(each.size for each in columns)])
    codes = [np.where(c.codes < 0, -1, c.codes + at) for c, at in zip(columns, starts)]  # noqa: B905
    hint = filled[0].hint if len({each.hint for each in filled}) == 1 else None
    return Column(columns[0].name, np.concatenate(codes), values, hint).with_values(values)


def text_array(texts: Sequence[str | None] | Texts) -> pa.Array:
    try:
        return pa.array(texts, TEXT)
    except UnicodeError:  # half of a surrogate pair, which no file or database can hold
        return pa.array([t and t.encode(errors="backslashreplace").decode() for t in texts], TEXT)


def as_mask(truths: pa.Array) -> Mask:
    return truths.to_numpy(zero_copy_only=False)


def _spelled(values: pa.Array) -> list[str]:
    if values.type.id == TEXT.id:
        return values.to_numpy(zero_copy_only=False).tolist()
    if values.type == TIME:
        return time_texts(values.view(pa.int64()).to_numpy() / 1e6).tolist()
    if values.type == pa.float64():
        return list(map(as_text, values.to_numpy().tolist()))
    return values.cast(TEXT).to_numpy(zero_copy_only=False).tolist()


def _cast(values: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        return values.cast(kind)
    except pa.ArrowInvalid:
        return None


def _has_padded_number(texts: pa.Array) -> bool:
    """Whether one starts as 007 does, which is a name. Arrow would read it as 7."""
    if not len(texts):
        return False
    _, offsets, content = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    letters, starts = np.frombuffer(content, np.uint8), bounds[:-1]
    starts = starts[(letters[starts] == ord("0")) & (bounds[1:] > starts + 1)]
    return bool((letters[starts + 1] - ord("0") < 10).any())
