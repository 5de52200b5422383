"""CSV, TSV and Parquet files as people save them."""

import csv
import gzip
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, compress, islice, tee
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from graphstack.errors import GraphstackError
from graphstack.formats.recipe_format import TableRecipe
from graphstack.formats.tables.header import Record, extent, find_header
from graphstack.formats.tables.sheet import Column, Sheet, by_name, from_frame
from graphstack.formats.tables.spreadsheet import unguarded
from graphstack.formats.tables.strays import find_strays

SEPARATORS = ",;\t|"
MAX_LINE_LENGTH = 10_000_000
MAX_CELLS = 500_000_000
_SAMPLE_LINES = 200

_SUFFIX = re.compile(r"\.(?:(?:csv|tsv|tab)(?:\.gz)?|parquet|pq)$", re.IGNORECASE)
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # how exports guard leading zeros from Excel
_WHOLE_FLOAT = re.compile(r"-?(?:0|[1-9]\d*)(?:[.,]0)?")


def table_name(path: Path) -> str | None:
    """The name of the table in a file; None for other files, hidden ones and editors' locks."""
    found = _SUFFIX.search(path.name)
    return path.name[: found.start()] if found and not path.name.startswith((".", "~$")) else None


def read_sheet(name: str, paths: Sequence[Path], spec: TableRecipe, encoding: str | None) -> Sheet:
    """One table from the rows of one or more files."""
    parts = [_read_file(name, path, spec, encoding) for path in paths]
    if len(parts) == 1:
        return parts[0]
    for part in parts[1:]:
        if set(part.columns) != set(parts[0].columns):
            raise GraphstackError(
                f"{part.file} and {parts[0].file} have different columns. Make them two tables."
            )
    columns = {
        heading: Column.of(heading, np.concatenate([p.columns[heading].cells() for p in parts]))
        for heading in parts[0].columns
    }
    lines = np.concatenate([part.lines for part in parts])
    file = " or ".join(str(path) for path in paths)
    warnings = tuple(each for part in parts for each in part.warnings)
    return replace(parts[0], columns=columns, lines=lines, file=file, warnings=warnings)


def _read_file(name: str, path: Path, spec: TableRecipe, encoding: str | None) -> Sheet:
    if path.suffix.lower() in (".parquet", ".pq"):
        return _read_parquet(name, path)
    with _opened(path, encoding) as file:
        lines = _bounded_lines(file, path)
        head = list(islice(lines, _SAMPLE_LINES))
        separator = spec.separator or ("," if spec.verbatim else _separator(head))
        records = _records(chain(head, lines), separator, path, trim=not spec.verbatim)
        header = spec.header or (next(records, (0, []))[1] if spec.verbatim else [])
        if not header:
            header, records = find_header(records, path)
        wide = next((i for i, each in enumerate(spec.header or ()) if each.startswith("*")), None)
        numbers, cells, short = _collect(records, header, wide, path)
    strays = {} if spec.verbatim or not cells else find_strays(header, cells)
    warnings = _row_warnings({numbers[row]: what for row, what in strays.items()}, short, path)
    if strays:
        kept = np.isin(np.arange(len(numbers)), list(strays), invert=True)
        numbers = list(compress(numbers, kept.tolist()))
        cells = list(compress(cells, kept.repeat(len(header)).tolist()))
    columns = [
        Column.of(unguarded(heading), own).respelled(unguarded)
        if spec.verbatim
        else _tidy(Column.of(_heading(heading, place), own))
        for place, heading in enumerate(header)
        for own in [cells[place :: len(header)]]
        if heading.strip() or any(map(str.strip, own))
    ]
    sheet = Sheet(name, by_name(str(path), columns), np.array(numbers, int), str(path), separator)
    return replace(sheet, warnings=tuple(warnings))


def _row_warnings(strays: dict[int, str], short: list[int], path: Path) -> list[str]:
    warnings = []
    for what, count in Counter(strays.values()).items():
        line = next(line for line, each in strays.items() if each == what)
        others = f", with {count - 1:,} more like it" if count > 1 else ""
        warnings.append(f"{path}, line {line} is {what}, and was left out{others}.")
    if short := [line for line in short if line not in strays]:
        warnings.append(
            f"{len(short):,} of the rows have fewer cells than the header, and their last "
            f"columns were taken as empty; the first is {path}, line {short[0]}."
        )
    return warnings


def _read_parquet(name: str, path: Path) -> Sheet:
    try:
        # Nullable dtypes, or a missing value would turn large integer keys into floats.
        sheet = from_frame(name, pd.read_parquet(path, dtype_backend="numpy_nullable"))
    except (OSError, ValueError, NotImplementedError) as error:
        raise GraphstackError(f"{path} cannot be read as Parquet: {error}") from None
    columns = [replace(c, name=_heading(c.name, i)) for i, c in enumerate(sheet.columns.values())]
    return replace(sheet, columns=by_name(str(path), columns))


@contextmanager
def _opened(path: Path, encoding: str | None) -> Iterator[TextIO]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding or "utf-8-sig", newline="") as file:
            yield file
    except UnicodeError:
        raise GraphstackError(
            f"{path} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding or "
            "encoding=, such as cp1252 or utf-16."
        ) from None
    except LookupError:
        raise GraphstackError(f"Unknown encoding {encoding!r}. Try cp1252 or utf-16.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise GraphstackError(f"Cannot read {path}: {error}. Check the file.") from None


def _bounded_lines(file: TextIO, path: Path) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH), ""), start=1):
        if len(line) == MAX_LINE_LENGTH:
            raise GraphstackError(
                f"{path}, line {number}: the limit is {MAX_LINE_LENGTH:,} characters a line."
            )
        if "\0" in line:
            raise GraphstackError(
                f"{path}, line {number} has a NUL character. Remove it or, if the file is "
                "UTF-16, say so with --encoding or encoding=."
            )
        yield line.lstrip("\ufeff") if number == 1 else line


def _separator(head: list[str]) -> str:
    """The one that gives most lines the same number of cells, and then the most cells."""

    def merit(separator: str) -> tuple[int, bool, int]:
        try:
            rows = csv.reader(head, delimiter=separator, skipinitialspace=True)
            widths = Counter(len(row) for row in rows if any(row))
        except csv.Error:
            return 0, False, 0
        width, lines = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
        return (lines, separator in ";\t", width) if width > 1 and 2 * lines >= widths[1] else none

    none = (0, False, 0)
    best = max(SEPARATORS, key=merit)
    # In a file of one column, a bar is part of a value.
    first = next((line for line in head if line.strip()), "")
    return "," if best == "|" and "|" not in first and merit(best)[2] < 3 else best


def _records(lines: Iterable[str], separator: str, path: Path, *, trim: bool) -> Iterator[Record]:
    """The rows that hold something, each with the line where it starts."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    ended: list[bool] = []
    lines, written = tee(lines)
    watched = chain(lines, iter(lambda: ended.append(True), None))
    reader = csv.reader(watched, delimiter=separator, skipinitialspace=trim)
    start, mark = 1, re.escape(separator)
    cell = rf'(?: *+"(?:[^"]++|"")*+"(?:(?!{mark})\s)*+|(?! *")[^{mark}]*+)'
    well_quoted = re.compile(rf"{cell}(?:{mark}{cell})*+")
    try:
        for row in reader:
            first = next(written)
            # A stray quote would swallow the rows down to the next one.
            if ended or (
                reader.line_num > start
                and not well_quoted.fullmatch(
                    first + "".join(islice(written, reader.line_num - start))
                )
            ):
                raise csv.Error("a quote is never closed")
            if any(map(str.strip, row) if trim else row):
                yield start, row
            start = reader.line_num + 1
    except csv.Error as error:
        raise GraphstackError(f"{path}, line {start}: {error}. Mend the quotes.") from None


def _collect(
    records: Iterable[Record], header: list[str], wide: int | None, path: Path
) -> tuple[list[int], list[str], list[int]]:
    """Each row's line, all cells in one list, and the lines of short rows.

    At `wide`, a run of 0/1 cells becomes words.
    """
    width, named = len(header), extent(header)
    short: list[int] = []
    lines: list[int] = []
    cells: list[str] = []
    for line, row in records:
        if wide is not None and len(row) > width:
            end = len(row) - (width - wide - 1)
            row[wide:end] = [" ".join(f"w{i}" for i, x in enumerate(row[wide:end]) if x != "0")]
        if len(row) != width:
            if extent(row) > width:
                raise GraphstackError(
                    f"{path}, line {line}: {extent(row)} cells, but the header has {width}. "
                    "Put quotes around a cell that holds the separator."
                )
            short += [line] * (len(row) < named)
            row = (row + [""] * width)[:width]
        lines.append(line)
        cells += row
        if len(cells) > MAX_CELLS:
            raise GraphstackError(f"{path} has over {MAX_CELLS:,} cells, the limit. Sample it.")
    return lines, cells, short


def _heading(text: str, place: int) -> str:
    return _plain(text).removeprefix("*").lower() or f"unnamed: {place}"


def _plain(text: str) -> str:
    """Without padding, and with accents coded as Windows and Linux do, not as macOS may."""
    text = unicodedata.normalize("NFC", text.strip())
    return found[1] if text[:1] == "=" and (found := _KEPT_AS_TEXT.fullmatch(text)) else text


def _tidy(column: Column) -> Column:
    """Strip padding, and the .0 that a missing value gave to a column of integers."""
    column = column.respelled(_plain)
    if all(map(_WHOLE_FLOAT.fullmatch, column.texts)):
        return column.respelled(lambda text: text.removesuffix(".0").removesuffix(",0"))
    return column
