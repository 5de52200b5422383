"""The tables in a file or folder. Every entry of a folder is read, or is named."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from graphstack.data import Dataset
from graphstack.errors import GraphstackError, listing
from graphstack.formats.content import unpacked_name
from graphstack.formats.known import DELIMITED, format_of
from graphstack.formats.recipe_format import TableRecipe
from graphstack.formats.tables.delimited import is_document, read_delimited
from graphstack.formats.tables.files import files_below, is_parquet
from graphstack.formats.tables.parts import stacked_sheets
from graphstack.formats.tables.sheet import NoTables, Request, Sheet, check_table_count


class Found(NamedTuple):
    sheets: dict[str, Sheet]
    paths: dict[str, Path]  # where each table is
    unread: list[Path]


def table_name(path: Path) -> str:
    return unpacked_name(path.resolve() if path.is_dir() else path).stem


def entries(folder: Path) -> list[Path]:
    """Less hidden files and editors' locks."""
    return [
        each for each in sorted(folder.iterdir()) if not each.name.startswith((".", "~$", "__"))
    ]


def read_tables(paths: Sequence[Path], request: Request) -> dict[str, Sheet]:
    """The tables in one path, or one table from the rows of several. Text is the last resort."""
    parts = []
    for path in paths:
        is_plain = request.spec.header or request.spec.separator or request.spec.verbatim
        found = None if is_plain and DELIMITED.recognises(path) else format_of(path)
        if found is None and path.is_dir():
            parts.append(read_tables(list(files_below(path)), request))
        else:
            parts.append(((found and found.tables) or read_delimited)(path, request))
    if len(parts) > 1 and any(len(each) > 1 for each in parts):
        raise GraphstackError(f"{listing(paths)} hold several tables each. Make them one file.")
    if len(parts) == 1:
        return parts[0]
    return {request.name: stacked_sheets([sheet for each in parts for sheet in each.values()])}


def find_tables(folder: Path, specs: Mapping[str, TableRecipe], encoding: str | None) -> Found:
    """`specs` says how tables of some names were read before."""
    found, inside = Found({}, {}, []), entries(folder)
    names = {table_name(path) for path in inside if path.is_file()}
    tables = [path for path in inside if _holds_tables(path, names)]
    found.unread.extend(sorted({*inside} - {*tables}))
    check_table_count(len(tables))
    for path in tables:
        name = table_name(path)
        try:
            sheets = read_tables([path], Request(name, specs.get(name, TableRecipe()), encoding))
        except NoTables:
            found.unread.append(path)
            continue
        for name in sheets.keys() & found.paths.keys():
            clashing = [each.name for each in tables if table_name(each) == name]
            raise GraphstackError(
                f"{listing(dict.fromkeys([found.paths[name].name, path.name, *clashing]))} in "
                f"{folder} would each be the table {name}. Keep one, and move or rename the rest."
            )
        found.sheets.update(sheets)
        found.paths.update(dict.fromkeys(sheets, path))
    return found


def with_unread(data: Dataset, unread: Sequence[Path]) -> Dataset:
    """Notes and programs are listed with what was inferred, and the rest get a warning."""
    notes = [each.name for each in unread if each.is_file() and is_document(each)]
    others = [each.name + "/" * each.is_dir() for each in unread if each.name not in notes]
    lines = [*data.about.get("inferred", ()), *[f"Not read: {listing(notes, 50)}"] * bool(notes)]
    warnings = [f"Not read, since no table was found there: {listing(others, 50)}."] * bool(others)
    about = {**data.about, "inferred": lines}
    return data._sharing_facts(about=about, warnings=(*data.warnings, *warnings))


def _holds_tables(path: Path, beside: set[str]) -> bool:
    """A folder does if its files are numbered parts, and not a copy of the tables `beside` it."""
    if found := format_of(path):
        return found.tables is not None and (path.is_file() or is_parquet(path))
    stems = {file: table_name(file) for file in files_below(path)} if path.is_dir() else {}
    patterns = {re.sub(r"[0-9]+", "0", stem) for stem in stems.values()}
    is_parts = len(patterns) == 1 and "0" in min(patterns) and beside.isdisjoint(stems.values())
    return is_parts and all(_holds_tables(file, beside) for file in stems)
