"""Writing a Dataset to a folder that other tools, and `read`, can open."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from graphstack.data import Dataset
from graphstack.errors import InputError, unknown
from graphstack.files import FolderKind, beginning, write_folder
from graphstack.formats.facts.fact_text import background_text
from graphstack.formats.facts.layout import NOTES_FILE
from graphstack.formats.facts.notes import FORMAT
from graphstack.formats.facts.writer import to_texts
from graphstack.formats.tables.writer import exported_tables, table_files

FORMATS = ("boostsrl", "csv")


def export(
    data: Dataset, directory: str | PathLike[str], *, format: str = "boostsrl", force: bool = False
) -> Path:
    """Write `data` into `directory`, and return its path.

    "boostsrl" gives background.txt, train/ and test/ for the jars and srlearn, and graphstack.json,
    with which `read` gives the same dataset back. "csv" gives tables and a recipe. An earlier
    export is replaced whole. Any other file, or one that you edited, is replaced only with `force`.
    """
    check_dataset(data)
    if format not in FORMATS:
        raise unknown("export format", format, FORMATS)
    files = table_files(data) if format == "csv" else _fact_files(data)
    return write_folder(directory, files, FolderKind("export", _exported), force=force)


def _fact_files(data: Dataset) -> dict[str, str]:
    modes, folders, notes = to_texts(data)
    files = {NOTES_FILE: notes, "background.txt": background_text(modes)}
    for name, texts in folders.items():
        for role, text in {**texts, "bk": 'import: "../background.txt".\n'}.items():
            files[f"{name}/{name}_{role}.txt"] = text
    return files


def _exported(folder: Path) -> Iterator[str]:
    yield from exported_tables(folder)
    if beginning(folder / NOTES_FILE).startswith(f'{{"format": "{FORMAT}"'):
        yield from (NOTES_FILE, "background.txt")
        for name in ("train", "test"):
            yield from (f"{name}/{name}_{role}.txt" for role in ("pos", "neg", "facts", "bk"))


def check_dataset(data: object) -> None:
    if not isinstance(data, Dataset):
        raise InputError(f"Expected a Dataset, not {type(data).__name__}. Make one with read.")
