"""A table in memory, whether it came from a file or a DataFrame: columns of text."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types as dtypes

from graphstack.data.spelling import ITEM_SEPARATOR
from graphstack.data.text import as_text
from graphstack.errors import InputError, unknown

MAX_COLUMNS = 50_000
INDEX = "index"  # what a DataFrame's unnamed index is called

_WORD_GAP = re.compile(r"[-_\s]+")

Hint = Literal["number", "date", "category", "list"]
Mask = NDArray[np.bool_]
Codes = NDArray[np.int64]
Texts = NDArray[np.object_]


@dataclass(frozen=True, eq=False)
class Column:
    """Distinct texts and a code for each row, -1 where it is missing.

    Inference looks at the distinct texts only. `hint` is what a dtype said about them.
    """

    name: str
    codes: Codes
    texts: Texts
    hint: Hint | None = None

    @classmethod
    def of(cls, name: str, cells: Sequence[str] | Texts) -> "Column":
        codes, texts = pd.factorize(np.asarray(cells, dtype=object))
        return cls(name, codes, texts).respelled(str)

    def respelled(self, spell: Callable[[str], str]) -> "Column":
        return self.with_texts([spell(text) for text in self.texts])

    def with_texts(self, texts: Iterable[str]) -> "Column":
        """A new text for each distinct one: equal ones merge, and empty ones become missing."""
        codes, merged = pd.factorize(np.array([text or None for text in texts], dtype=object))
        return replace(self, codes=np.append(codes, -1)[self.codes], texts=merged)

    def take(self, rows: Mask) -> "Column":
        codes = self.codes[rows]
        used = np.bincount(codes[codes >= 0], minlength=len(self.texts)) > 0
        renumbered = np.append(np.cumsum(used) - 1, -1)
        return replace(self, codes=renumbered[codes], texts=self.texts[used])

    def cells(self) -> Texts:
        """Each row's text, empty where it is missing."""
        return np.append(self.texts, np.array([""], dtype=object))[self.codes]

    @cached_property
    def counts(self) -> Codes:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.texts))

    @cached_property
    def lookup(self) -> pd.Index:
        return pd.Index(self.texts, dtype=object)

    @cached_property
    def filled(self) -> int:
        return int(self.counts.sum())

    @property
    def is_unique(self) -> bool:
        return len(self.texts) == len(self.codes) > 0


@dataclass(frozen=True, eq=False)
class Sheet:
    """`lines` holds each row's line in its file, or its position in its DataFrame."""

    name: str
    columns: dict[str, Column]
    lines: Codes
    file: str | None = None
    separator: str | None = None
    index: Column | None = None  # a DataFrame's unnamed index
    warnings: tuple[str, ...] = ()
    is_test: Mask | None = None  # which rows came from the table's test part, if it has one
    # By column, the decimal mark of earlier rows, or "day first" or "month first".
    habits: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Mask) -> "Sheet":
        return replace(
            self,
            columns={name: column.take(rows) for name, column in self.columns.items()},
            lines=self.lines[rows],
            index=self.index and self.index.take(rows),
            is_test=None if self.is_test is None else self.is_test[rows],
        )

    def column(self, name: str) -> Column:
        return self.columns[named(f"column of {self.name}", name, self.columns)]

    def groups(self, names: Iterable[str]) -> Codes:
        """A number for each row, equal for the rows that agree in these columns."""
        numbers = np.zeros(len(self), np.int64)
        for name in names:
            column = self.columns[name]
            numbers = pd.factorize(numbers * (len(column.texts) + 1) + column.codes + 1)[0]
        return numbers

    def repeats(self, names: Iterable[str]) -> Mask:
        """The rows that agree with an earlier one in these columns."""
        return pd.Index(self.groups(names)).duplicated()

    def place(self, row: int) -> str:
        line = self.lines[row]
        return f"{self.file}, line {line}" if self.file else f"{self.name}, row {line}"

    def cite(self, column: Column, code: int) -> str:
        """Where one of a column's texts first occurs, for a message."""
        text = str(column.texts[code])[:80]
        return f"{self.place(int(np.argmax(column.codes == code)))}: {column.name} is {text!r}"


def find_name(wanted: str, known: Iterable[str]) -> str | None:
    """The known name that is `wanted`, exactly or but for case, accents' codes and word gaps."""
    names = list(known)
    if wanted in names:
        return wanted
    for fold in (_folded, lambda name: _WORD_GAP.sub("_", _folded(name))):
        folded = fold(wanted.strip())
        if alike := [name for name in names if fold(name) == folded]:
            return alike[0] if len(alike) == 1 else None
    return None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def named(kind: str, wanted: str, known: Iterable[str]) -> str:
    names = list(known)
    found = find_name(wanted, names)
    if found is None:
        raise unknown(kind, wanted, names)
    return found


def by_name(table: str, columns: Sequence[Column]) -> dict[str, Column]:
    if len(columns) > MAX_COLUMNS:
        raise InputError(
            f"{table} has {len(columns):,} columns; the limit is {MAX_COLUMNS:,}. "
            "Give it as rows of entity, name and value."
        )
    found: dict[str, Column] = {}
    for column in columns:
        if found.setdefault(column.name, column) is not column:
            raise InputError(f"{table} has two columns named {column.name!r}. Rename one.")
    return found


def from_frame(name: str, frame: pd.DataFrame) -> Sheet:
    """Named levels of the index count as columns."""
    columns = [_column(_heading(label), series) for label, series in frame.items()]
    levels = [
        _column(str(level), frame.index.get_level_values(place))
        for place, level in enumerate(frame.index.names)
        if level is not None and level not in frame.columns
    ]
    index = None
    if frame.index.names == [None] and frame.index.is_unique:
        index = _column(INDEX, frame.index)
    return Sheet(name, by_name(name, [*levels, *columns]), np.arange(len(frame)), index=index)


def _heading(label: Any) -> str:
    parts = label if isinstance(label, tuple) else [label]
    return "_".join(as_text(part) for part in parts if part != "") or "unnamed"


def _column(name: str, series: pd.Series | pd.Index) -> Column:
    hint: Hint | None = None
    if isinstance(series.dtype, pd.CategoricalDtype):
        hint = "category"
    elif series.dtype.kind in "OV" and not isinstance(series.dtype, pd.StringDtype):
        # As text first: hashing would take True for 1, and fail on a list.
        values = series.tolist()
        if any(map(_is_list, values)):
            hint = "list"
        elif dtypes.infer_dtype(series) in ("date", "datetime", "datetime64"):
            hint = "date"
        return replace(Column.of(name, [_spelled(value) for value in values]), hint=hint)
    elif series.dtype.kind == "M":
        hint = "date"
    elif series.dtype.kind in "iufm":
        hint = "number"
    codes, distinct = pd.factorize(series)
    # numpy's own scalars print 0.1 for a float32, where Python's float would add digits.
    scalars = distinct.to_numpy() if distinct.dtype.kind == "f" else distinct.tolist()
    return Column(name, codes, np.empty(0, object), hint).with_texts(map(_spelled, scalars))


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset | np.ndarray)


def _spelled(value: Any) -> str:
    if type(value) is str:
        return value
    if _is_list(value):
        return ITEM_SEPARATOR.join(map(_spelled, value)) + ITEM_SEPARATOR
    if pd.isna(value) is True:
        return ""
    if isinstance(value, pd.Period):
        value = value.start_time
    if isinstance(value, pd.Timedelta):
        value = value / pd.Timedelta(days=1)
    return value.isoformat() if isinstance(value, date) else as_text(value)
