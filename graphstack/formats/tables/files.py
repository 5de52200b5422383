"""Files whose tables have types: Parquet, Arrow, JSON and workbooks."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Iterator
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from graphstack.data.text import as_text
from graphstack.data.times import SECONDS_A_DAY
from graphstack.errors import GraphstackError, listing, needing
from graphstack.formats.content import check_expansion, ending, read_text
from graphstack.formats.tables.delimited import is_document, parse
from graphstack.formats.tables.sheet import (
    NoTables,
    Request,
    Sheet,
    check_size,
    find_name,
    with_note,
)
from graphstack.formats.tables.typed import from_arrow, from_columns, from_records

PARQUET = (".parquet", ".pq")
JSON = (".json", ".jsonl", ".ndjson")

_PART = re.compile(r"(?i)(?:part|data|chunk)?[-_.]?[0-9].*|[0-9a-f]{8}[-0-9a-f]{8}.*")
Cell = tuple[int, int]  # row and column
_UNNAMED_SHEET = re.compile(r"(?i)(?:sheet|tabelle|feuil|hoja|foglio|blad|planilha) ?1?")


def files_below(folder: Path) -> Iterator[Path]:
    """In order, less hidden files and the marks, such as _SUCCESS, that Spark leaves."""
    for each in sorted(folder.iterdir()):
        if each.is_dir() and not each.is_symlink() and not each.name.startswith((".", "_")):
            yield from files_below(each)
        elif each.is_file() and not each.name.startswith((".", "_", "~$")):
            yield each


def is_parquet(path: Path) -> bool:
    """A file, or a folder of the parts of one table."""
    if not path.is_dir():
        return path.suffix.lower() in PARQUET
    found = False
    for file in files_below(path):
        folders = file.relative_to(path).parts[:-1]
        is_part = all("=" in each or each.isdigit() for each in folders) and (
            folders or _PART.fullmatch(file.stem) or ending(path) in PARQUET
        )
        if not (found := bool(is_part) and file.suffix.lower() in PARQUET):
            break
    return found


def read_parquet(path: Path, request: Request) -> dict[str, Sheet]:
    """A folder such as `year=2024` gives its rows that column."""
    from pyarrow import parquet

    tables, rows = [], 0
    for file in files_below(path) if path.is_dir() else [path]:
        try:
            # Spark's INT96 times would wrap round as nanoseconds: 9999 to 1816.
            with parquet.ParquetFile(file, coerce_int96_timestamp_unit="us") as opened:
                about = opened.metadata
                check_size(path, rows := rows + about.num_rows, about.num_columns)
                groups = map(about.row_group, range(about.num_row_groups))
                check_expansion(file, sum(g.total_byte_size for g in groups), file.stat().st_size)
                table = opened.read(use_threads=False)
        except (OSError, pa.ArrowException) as error:
            raise GraphstackError(f"{file} cannot be read as Parquet: {error}") from None
        for folder in file.relative_to(path).parts[:-1] if path.is_dir() else ():
            name, equals, value = map(unquote, folder.partition("="))
            if equals and name not in table.column_names:
                cell = pa.scalar(
                    None if value == "__HIVE_DEFAULT_PARTITION__" else value, pa.string()
                )
                table = table.append_column(name, pa.repeat(cell, table.num_rows))
        tables.append(_without_row_index(table))
    try:
        table = pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise GraphstackError(f"The files in {path} have different columns: {error}") from None
    return from_arrow(request.name, table, str(path))


def _without_row_index(table: pa.Table) -> pa.Table:
    """pandas saves a DataFrame's unnamed index, if rows were dropped from it."""
    index = "__index_level_0__"
    if index not in table.column_names:
        return table
    if pa.types.is_integer(table.schema.field(index).type):
        return table.drop_columns(index)
    return table.rename_columns({index: "index"})


def read_feather(path: Path, request: Request) -> dict[str, Sheet]:
    try:
        with pa.ipc.open_file(path) as file:
            batches, size = [], 0
            for batch in map(file.get_batch, range(file.num_record_batches)):
                check_expansion(path, size := size + batch.nbytes, path.stat().st_size)
                batches.append(batch)
            table = pa.Table.from_batches(batches, file.schema)
    except (OSError, pa.ArrowException) as error:
        raise GraphstackError(f"{path} cannot be read as an Arrow file: {error}") from None
    return from_arrow(request.name, _without_row_index(table), str(path))


def json_values(path: Path, encoding: str | None) -> list[Any]:
    """The one value of a JSON file, or each of those in JSON Lines."""
    text, decoder, values = read_text(path, encoding), json.JSONDecoder(), []
    gap = re.compile(r"\s*")
    try:
        end = 0
        while (start := gap.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            value, end = decoder.raw_decode(text, start)
            values.append(value)
    except json.JSONDecodeError as error:
        raise GraphstackError(f"{path}, line {error.lineno}: {error.msg}. Mend the JSON.") from None
    except (RecursionError, ValueError) as error:
        raise GraphstackError(f"{path} cannot be read as JSON: {error}.") from None
    return values


def read_json(path: Path, request: Request) -> dict[str, Sheet]:
    """Records, in a list or one a line; lists of records by name; or columns, as pandas writes."""
    values, name, source = json_values(path, request.encoding), request.name, str(path)
    whole = values[0] if len(values) == 1 and ending(path) == ".json" else values
    if _are_records(whole):
        return from_records(name, whole, source)
    parts = whole if isinstance(whole, dict) else {}
    if tables := {key: each for key, each in parts.items() if _are_records(each)}:
        if len(tables) == 1 and tables.keys() <= {"data", "rows", "records", "results", "items"}:
            tables = {name: tables[min(tables)]}
        found = {
            k: s for n, rows in tables.items() for k, s in from_records(n, rows, source).items()
        }
        others = [
            k for k, v in parts.items() if v and isinstance(v, list | dict) and not _are_records(v)
        ]
        return with_note(
            found, f"Not read, since they are no records: {listing(others)} in {path}.", others
        )
    if parts.keys() >= {"columns", "data"} and isinstance(parts["columns"], list):
        rows, names = parts["data"], parts["columns"]
        if isinstance(rows, list) and all(type(r) is list and len(r) == len(names) for r in rows):
            return from_records(
                name, [dict(zip(map(str, names), r, strict=True)) for r in rows], source
            )
    columns = list(parts.values())
    if len(columns) > 1 and all(type(c) is dict and c.keys() == columns[0].keys() for c in columns):
        if not all(key.isdigit() for key in columns[0]):  # records by their ids
            return from_records(name, [{"id": key, **each} for key, each in parts.items()], source)
        parts = {key: [each[row] for row in columns[0]] for key, each in parts.items()}
    if len(parts) > 1 and all(
        type(c) is list and len(c) == len(columns[0]) for c in parts.values()
    ):
        return from_columns(name, parts.items(), np.arange(len(columns[0])), source)
    raise NoTables(f"{path} holds no table. Give a list of records, or one record on each line.")


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(type(each) is dict for each in value)


def read_workbook(path: Path, request: Request) -> dict[str, Sheet]:
    """A table for each sheet. Sheets have titles and totals as text files do, and are read so."""
    with needing("excel", f"Reading {path}"):
        import python_calamine
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
            check_expansion(path, size, path.stat().st_size)
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            has_merges = ending(path) != ".ods"  # the library cannot read them there
            pages = {
                title: book.get_sheet_by_name(title, load_merged_cells=has_merges)
                for title in book.sheet_names
            }
            grids = {
                title: _unmerged(
                    page.to_python(skip_empty_area=False),
                    page.merged_cell_ranges if has_merges else [],
                )
                for title, page in pages.items()
                if page.height
            }
    except (python_calamine.CalamineError, OSError, zipfile.BadZipFile) as error:
        raise GraphstackError(f"{path} cannot be read as a workbook: {error}.") from None
    sheets, notes = {}, []
    for title, grid in grids.items():
        name = request.name if len(grids) == 1 and _UNNAMED_SHEET.fullmatch(title) else title
        wanted = [name] if request.wanted is None else [*request.wanted, *request.optional]
        if len(grids) > 1 and not find_name(name, wanted):
            continue
        if (
            len(grids) > 1
            and max(sum(cell != "" for cell in row) for row in grid) < 2
            and is_document(Path(title))
        ):
            notes.append(title)
            continue
        text = io.StringIO()
        csv.writer(text).writerows([map(_cell_text, row) for row in grid])
        spec = request.spec.model_copy(update={"separator": ","})
        sheets[name] = parse(name, text.getvalue().encode(), f"{path}, sheet {title}", spec)
    if not grids:
        raise NoTables(f"{path} has only empty sheets.")
    return with_note(
        sheets, f"Not read, as no tables: the sheets {listing(notes)} of {path}.", notes
    )


def _unmerged(grid: list[list[Any]], merges: list[tuple[Cell, Cell]]) -> list[list[Any]]:
    """A merged cell's value in each of its rows. Text that spans columns is a title or a total."""
    for (top, left), (bottom, right) in merges:
        for value in grid[top][left : left + 1] if top < len(grid) else ():
            last = left if isinstance(value, str) else right
            for row in grid[top : bottom + 1]:
                row[left : last + 1] = [value] * len(row[left : last + 1])
    return grid


def _cell_text(value: Any) -> str:
    if isinstance(value, timedelta):
        value = value.total_seconds() / SECONDS_A_DAY
    if isinstance(value, date | time):
        return value.isoformat().removesuffix("T00:00:00")
    return as_text(value)
