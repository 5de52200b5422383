"""Delimited text as people save it. This settles the dialect, and Arrow does the parsing.

Text that Arrow would refuse or misread is first written out regularly, or refused with its line.
"""

import csv
import io
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, tee
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from graphstack.errors import GraphstackError
from graphstack.formats.content import decoded, ending, first_lines, read_bytes, unpacked_name
from graphstack.formats.recipe_format import TableRecipe
from graphstack.formats.tables import sheet as sheets
from graphstack.formats.tables.column import TEXT, Codes, Column, as_mask
from graphstack.formats.tables.header import SAMPLE_LINES, Record, extent, find_header
from graphstack.formats.tables.sheet import Request, Sheet, by_name, check_size, heading
from graphstack.formats.tables.spreadsheet import unguarded
from graphstack.formats.tables.strays import check_short_rows, without_strays
from graphstack.formats.tables.typed import from_records

SEPARATORS = ",;\t|"
MAX_LINE_LENGTH = 10_000_000
ENDINGS = (".csv", ".tsv", ".tab")

_NULLS = (r"\N", "NULL")  # how databases dump a missing value, among text too
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # how exports guard leading zeros from Excel
_WHOLE_FLOAT = r"-?(?:0|[1-9][0-9]*)(?:[.,]0)?"
_PROSE = re.compile(
    r"(?i)(?:.*[-_.])?(?:readme|licen[cs]e|copying|source|notice|notes?|about|change(?:s|log))"
)
_NOT_DATA = re.compile(
    r"\.(?:md|rst|readme|py|r|sh|sql|toml|ya?ml|html|ipynb|js|cfg|ini|bib|tex|cypher|pdf|png|svg)"
)


def is_document(path: Path) -> bool:
    """Notes and programs, which often lie beside data."""
    is_named = bool(_PROSE.fullmatch(unpacked_name(path).stem))
    return is_named or bool(_NOT_DATA.fullmatch(ending(path)))


def is_delimited(path: Path) -> bool:
    """By its ending, or else because nearly all of its first lines have as many cells."""
    if not path.is_file() or ending(path) in ENDINGS:
        return path.is_file()
    head = [] if is_document(path) else first_lines(path)[:SAMPLE_LINES]
    lines = [line for line in head if not line.startswith(("#", "%"))]
    return len(lines) > 1 and (
        _merit(lines, _separator(lines))[0] >= max(2, 0.9 * len(lines)) or _is_spaced(lines)
    )


def read_delimited(path: Path, request: Request) -> dict[str, Sheet]:
    content = read_bytes(path)
    if request.encoding or not content.isascii():
        content = decoded(content, path, request.encoding).encode(errors="backslashreplace")
    return {request.name: parse(request.name, content, str(path), request.spec)}


def parse(name: str, content: bytes, file: str, spec: TableRecipe) -> Sheet:
    """The table in UTF-8 text, which `file` names in messages."""
    _check_lines(content, file)
    head = list(islice(_lines(content), SAMPLE_LINES))
    separator = spec.separator or ("," if spec.verbatim else _separator(head))
    is_loose = ending(Path(file)) not in ENDINGS and not spec.verbatim
    if is_loose and not spec.separator and _merit(head, separator)[0] < len(head) / 2:
        separator = " " if _is_spaced(head) else separator
    if separator == " " and not spec.verbatim:
        content = re.sub(rb"(?m)^ +| +(?=\r?$)|(?<= ) +", b"", content.replace(b"\t", b" "))
    records = _records(_lines(content), separator, file, trim=not spec.verbatim)
    header = spec.header or (next(records, (0, []))[1] if spec.verbatim else [])
    if not header and not spec.verbatim:
        header, records = find_header(records, file, may_be_edges=is_loose)
    if not header:
        raise GraphstackError(f"{file} is empty. Give it a header and rows, or remove it.")
    first = next(records, None)
    short: dict[int, int] = {}
    body = content[_offset(content, first[0]) :] if first else b""
    wide = next((i for i, each in enumerate(spec.header or ()) if each.startswith("*")), None)
    table = _regular(body, separator, len(header), file) if wide is None else None
    if table is None:
        body, lines, short = _regularised(
            chain([first] if first else [], records), header, wide, file
        )
        table = _arrow(body, ",", len(header))
    else:
        lines = _row_lines(table, body) + (first[0] if first else 0)
    pads = not spec.verbatim and ((separator != " " and b" " in body) or not body.isascii())
    pads |= not spec.verbatim and any(each in body for each in (b'"', b"\t", b"\v", b"\f"))
    columns = {
        str(place): _column(label, cells, is_padded=pads)
        for place, (label, cells) in enumerate(zip(header, table.columns, strict=True))
    }
    sheet = _without_empty_rows(Sheet(name, columns, lines, file, separator))
    if spec.verbatim:
        found = [
            replace(c.respelled(unguarded), name=unguarded(c.name)) for c in sheet.columns.values()
        ]
    else:
        sheet = check_short_rows(without_strays(sheet), short)
        needs = _Needs(
            not body.isascii() or (b"=" in body and b'="' in body),
            b"N" in body and any(n.encode() in body for n in _NULLS),
        )
        found = [
            replace(_tidy(column, needs), name=heading(_plain(column.name), place))
            for place, column in enumerate(sheet.columns.values())
            if column.name.strip() or column.size
        ]
        found = [part for column in found for part in _fields(column)]
    headings = {heading(_plain(c.name), 0): _plain(c.name) for c in sheet.columns.values()}
    return replace(sheet, columns=by_name(file, found), headings=headings)


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")


def _offset(content: bytes, line: int) -> int:
    return sum(len(each.encode()) for each in islice(_lines(content), line - 1))


def _line_at(content: bytes, offset: int) -> int:
    return len((content[:offset] + b".").splitlines())


def _check_lines(content: bytes, file: str) -> None:
    if (found := content.find(b"\0")) >= 0:
        raise GraphstackError(
            f"{file}, line {_line_at(content, found)} has a NUL character. Remove it or, if the "
            "file is UTF-16, say so with --encoding or encoding=."
        )
    start = 0
    while (end := start + MAX_LINE_LENGTH) < len(content):
        last = max(content.rfind(each, start, end) for each in (b"\n", b"\r"))
        if last < 0:
            raise GraphstackError(
                f"{file}, line {_line_at(content, start)}: the limit is {MAX_LINE_LENGTH:,} "
                "characters a line."
            )
        start = last + 1


def _merit(head: list[str], separator: str) -> tuple[int, bool, int]:
    """How many lines get the same number of cells, and how many cells."""
    if not any(separator in line for line in head):
        return 0, False, 0
    try:
        rows = csv.reader(head, delimiter=separator, skipinitialspace=True)
        widths = Counter(len(row) for row in rows if any(row))
    except csv.Error:
        return 0, False, 0
    width, lines = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
    is_table = width > 1 and 2 * lines >= widths[1]
    return (lines, separator in ";\t", width) if is_table else (0, False, 0)


def _separator(head: list[str]) -> str:
    merits = {each: _merit(head, each) for each in SEPARATORS}
    best = max(SEPARATORS, key=merits.__getitem__)
    # In a file of one column, a bar is part of a value.
    first = next((line for line in head if line.strip()), "")
    return "," if best == "|" and "|" not in first and merits[best][2] < 3 else best


def _is_spaced(head: list[str]) -> bool:
    rows = [line.split() for line in head if line.strip() and not line.startswith(("#", "%"))]
    return len(rows) > 2 and len({len(row) for row in rows}) == 1 and len(rows[0]) > 1


def _records(lines: Iterable[str], separator: str, file: str, *, trim: bool) -> Iterator[Record]:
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
        raise GraphstackError(f"{file}, line {start}: {error}. Mend the quotes.") from None


def _regular(body: bytes, separator: str, width: int, file: str) -> pa.Table | None:
    """None unless every row is as wide as the header, and every quote is around a whole cell."""
    if not separator.isascii() or body.startswith("\ufeff".encode()):
        return None
    if len(body) > sheets.MAX_CELLS:  # a cell takes a byte at least
        check_size(file, body.count(b"\n"), width)
    if b'"' in body:
        ends = rf"\x{ord(separator):02x}\r\n"
        cell = rf'(?:"(?:[^"]|"")*"| *(?:[^" {ends}][^{ends}]*)?)'
        whole = pa.array([body], pa.large_binary())
        if not pc.match_substring_regex(whole, rf"\A{cell}(?:[{ends}]{cell})*\z")[0].as_py():
            return None
    try:
        return _arrow(body, separator, width)
    except pa.ArrowInvalid:
        return None


def _arrow(body: bytes, separator: str, width: int) -> pa.Table:
    """Every cell as text, since Arrow would merge 007 with 7."""
    names = list(map(str, range(width)))
    if not body:
        return pa.table([pa.array([], TEXT)] * width, names)
    block = min(len(body) + 1, 2**30)
    return arrow_csv.read_csv(
        pa.BufferReader(body),
        arrow_csv.ReadOptions(use_threads=False, block_size=block, column_names=names),
        arrow_csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
        ),
        arrow_csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, TEXT),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )


def _row_lines(table: pa.Table, body: bytes) -> Codes:
    """How many lines lie above each row."""
    lines = np.arange(table.num_rows)
    if b'"' not in body:
        return lines
    ends = (body.count(b"\n") or body.count(b"\r")) - body.endswith((b"\n", b"\r"))
    if ends >= len(lines):  # some cell spans lines
        for cells in table.columns:
            breaks = pc.count_substring_regex(cells, r"\r\n?|\n").fill_null(0).to_numpy()
            lines = lines + np.cumsum(breaks) - breaks
    return lines


def _regularised(
    records: Iterable[Record], header: list[str], wide: int | None, file: str
) -> tuple[bytes, Codes, dict[int, int]]:
    """The rows as regular CSV, the line of each, and by line the width of those that are short.

    At `wide`, a run of 0/1 cells becomes words.
    """
    width, named = len(header), extent(header)
    text, lines = io.StringIO(), []
    short: dict[int, int] = {}
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    for line, row in records:
        if wide is not None and len(row) > width:
            end = len(row) - (width - wide - 1)
            row[wide:end] = [" ".join(f"w{i}" for i, x in enumerate(row[wide:end]) if x != "0")]
        if len(row) != width:
            if extent(row) > width:
                raise GraphstackError(
                    f"{file}, line {line}: {extent(row)} cells, but the header has {width}. "
                    "Put quotes around a cell that holds the separator."
                )
            short |= {line: len(row)} if len(row) < named else {}
            row = (row + [""] * width)[:width]
        lines.append(line)
        writer.writerow(row)
        check_size(file, len(lines), width)
    return text.getvalue().encode(), np.array(lines, np.int64), short


def _column(label: str, cells: pa.ChunkedArray, *, is_padded: bool) -> Column:
    column = Column.of_text(label, cells)
    if not (is_padded and column.is_text):
        return column
    if not (trimmed := pc.utf8_trim_whitespace(column.values)).equals(column.values):
        return column.with_values(pc.if_else(pc.equal(trimmed, ""), None, trimmed))
    return column


def _fields(column: Column) -> list[Column]:
    """A column for each field, if every cell is a flat record, as Neo4j Browser writes a node."""
    if not column.is_text or not column.size or not column.head(1)[0].startswith('{"'):
        return [column]
    try:
        records = [json.loads(text) for text in column]
        sheets = from_records("", [{column.name: each} for each in records], column.name)
    except (ValueError, RecursionError):
        return [column]
    parts = sheets[""].columns.values() if len(sheets) == 1 else ()
    return [replace(each, codes=column.by_row(each.codes, -1)) for each in parts] or [column]


def _without_empty_rows(sheet: Sheet) -> Sheet:
    filled = np.zeros(len(sheet), bool)
    for column in sheet.columns.values():
        if (filled := filled | (column.codes >= 0)).all():
            return sheet
    return sheet.take(filled)


class _Needs(NamedTuple):
    """What a look at the whole file shows that its columns may need."""

    spelling: bool
    nulls: bool


def _plain(text: str) -> str:
    """Without padding, and with accents coded as Windows and Linux do, not as macOS may."""
    text = unicodedata.normalize("NFC", text.strip())
    return found[1] if text[:1] == "=" and (found := _KEPT_AS_TEXT.fullmatch(text)) else text


def _tidy(column: Column, needs: _Needs) -> Column:
    """Less what the program that wrote the file added to its values."""
    if not column.is_text:
        return column
    if needs.spelling and (
        not pc.all(pc.string_is_ascii(column.values), min_count=0).as_py()
        or pc.any(pc.starts_with(column.values, '="')).as_py()
    ):
        column = column.respelled(_plain)
    if needs.nulls:
        column = column.without(as_mask(pc.is_in(column.values, pa.array(_NULLS, TEXT))))
    # Neo4j Browser quotes text twice, and writes a missing value as null.
    if all(text == "null" or (len(text) > 1 and text[0] == text[-1] == '"') for text in column):
        return column.respelled(lambda text: "" if text == "null" else text[1:-1])
    # A missing value gave .0 to a column of integers.
    is_whole = all(re.fullmatch(_WHOLE_FLOAT, text) for text in column.head(8))
    if is_whole and column.integers is None and column.matching(_WHOLE_FLOAT).all():
        return column.with_values(pc.replace_substring_regex(column.values, r"[.,]0\z", ""))
    return column
