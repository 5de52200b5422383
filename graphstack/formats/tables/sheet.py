"""A table in memory, whatever it came from, and the matching of names."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphstack.errors import InputError, unknown
from graphstack.formats.recipe_format import ARROW, TableRecipe
from graphstack.formats.tables.column import Codes, Column, Mask

MAX_TABLES = 1000
MAX_COLUMNS = 50_000
MAX_CELLS = 500_000_000
INDEX = "index"  # what a DataFrame's unnamed index is called
NEW = "new "

_WORD_GAP = re.compile(r"[-_\s]+")


class Link(NamedTuple):
    """What a column points at: a table's key, another `column` of it, or a type with no table."""

    table: str
    column: str | None = None
    has_table: bool = True

    @property
    def role(self) -> str:
        place = self.table if self.column is None else f"{self.table}.{self.column}"
        return f"{ARROW} {'' if self.has_table else NEW}{place}"


class Declared(NamedTuple):
    """What a table's source says of it, as a database's schema does. A recipe overrides it."""

    key: Sequence[str] = ()
    links: Mapping[str, Link] = {}  # a key of several parts is pointed at by its last column
    parts: Mapping[str, Sequence[str]] = {}  # for such a link, the columns of the other parts
    roles: Mapping[str, str] = {}
    target: str | None = None  # the column that the layout keeps its labels in


class Pulled(NamedTuple):
    """How a table's rows were pulled for a sample. The masks go by the sheet's `lines`."""

    note: str = ""  # of what the sample is; empty if it is everything
    types: Collection[str] = ()  # the roots, and all that a link was followed to
    key: Sequence[str] = ()
    links: Mapping[str, Link] = {}  # as they were followed
    parts: Mapping[str, list[str]] = {}
    outside: Mask | None = None  # rows that are there only to date others
    lost: Mapping[str, Mask] = {}  # by link, the rows whose parent is not in the sample
    downward: Collection[str] = ()  # the links by which each parent has all its rows here


class Request(NamedTuple):
    """What a format's reader is told, besides the path."""

    name: str  # for the table, if the path holds just one
    spec: TableRecipe
    encoding: str | None = None
    wanted: Sequence[str] | None = None  # of a path with several tables, those that are needed
    optional: Sequence[str] = ()  # and those that are read too, if they are there
    draw: Callable[[Any], dict[str, "Sheet"]] | None = None  # takes a sample of a Database


class NoTables(InputError):
    """A file or folder holds something else. Among other tables, it is named and passed over."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """`lines` holds each row's line in its file, or its position in a `source` or DataFrame."""

    name: str
    columns: dict[str, Column]
    lines: Codes
    file: str | None = None
    separator: str | None = None
    index: Column | None = None  # a DataFrame's unnamed index
    warnings: tuple[str, ...] = ()
    splits: Codes | None = None  # if the table came in parts, each row's place in SPLITS
    # By column, the decimal mark of earlier rows, or "day first" or "month first".
    habits: Mapping[str, str] = field(default_factory=dict)
    source: str | None = None  # a file or database that has rows, and no lines
    declared: Declared = field(default_factory=Declared)
    stored_as: Sequence[str] = ()  # a database's own name for the table, after any schema's
    headings: Mapping[str, str] = field(default_factory=dict)  # as the source spells them
    pulled: Pulled | None = None
    cache: dict[str, Any] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Mask) -> "Sheet":
        return replace(
            self,
            columns={name: column.take(rows) for name, column in self.columns.items()},
            lines=self.lines[rows],
            index=self.index and self.index.take(rows),
            splits=None if self.splits is None else self.splits[rows],
        )

    def column(self, name: str) -> Column:
        return self.columns[named(f"column of {self.name}", name, self.columns)]

    def groups(self, names: Iterable[str]) -> Codes:
        """A number for each row, equal for the rows that agree in these columns."""
        numbers = np.zeros(len(self), np.int64)
        distinct = 1
        for name in names:
            if distinct == len(self):
                break
            column = self.columns[name]
            numbers, seen = pd.factorize(numbers * (column.size + 1) + column.codes + 1)
            distinct = len(seen)
        return numbers

    def repeats(self, names: Iterable[str]) -> Mask:
        """The rows that agree with an earlier one in these columns."""
        names = list(names)
        if any(self.columns[name].is_unique for name in names):
            return np.zeros(len(self), bool)
        groups = self.groups(names)  # numbered as they first appear
        return np.diff(np.maximum.accumulate(groups), prepend=-1) == 0

    def place(self, row: int) -> str:
        line = self.lines[row]
        if self.source:
            return f"{self.source}, row {line + 1} of {self.name}"
        return f"{self.file}, line {line}" if self.file else f"{self.name}, row {line}"

    def cite(self, column: Column, code: int) -> str:
        """Where one of a column's texts first occurs, for a message."""
        text = column.text(code)[:80]
        return f"{self.place(int(np.argmax(column.codes == code)))}: {column.name} is {text!r}"


def find_name(wanted: str, known: Iterable[str]) -> str | None:
    """The known name that is `wanted`, exactly or but for case, accents' codes and word gaps."""
    names = known if isinstance(known, Mapping) else list(known)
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
    names = known if isinstance(known, Mapping) else list(known)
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


def heading(text: str, place: int) -> str:
    """A file's or database's name for a column, as graphstack knows it."""
    plain = unicodedata.normalize("NFC", text.strip())
    return plain.removeprefix("*").lower() or f"unnamed: {place}"


def check_size(source: object, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{source} has over {MAX_CELLS:,} cells, the limit. Sample it (--sample N)."
        )


def check_table_count(count: int) -> None:
    if count > MAX_TABLES:
        raise InputError(f"{count:,} tables are too many; the limit is {MAX_TABLES:,}.")


def with_note(sheets: dict[str, Sheet], note: str, unread: Sequence[str]) -> dict[str, Sheet]:
    """The tables of one source, the first with a warning if anything there was not read."""
    for name, sheet in list(sheets.items())[: bool(unread)]:
        sheets[name] = replace(sheet, warnings=(*sheet.warnings, note))
    return sheets
