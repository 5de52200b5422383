"""Writing a Dataset to a folder that other tools, and `read`, can open."""

from datetime import date
from os import PathLike
from pathlib import Path

from graphstack.data import Dataset
from graphstack.data.dataset import checked_dataset
from graphstack.data.samples import refuse_missing_rows
from graphstack.data.snapshots import snapshot
from graphstack.errors import unknown
from graphstack.files import write_folder
from graphstack.formats.facts.fact_text import background_text
from graphstack.formats.facts.layout import NOTES_FILE
from graphstack.formats.facts.writer import to_texts
from graphstack.formats.tables.writer import table_files

FORMATS = ("boostsrl", "csv")


def export(
    data: Dataset,
    directory: str | PathLike[str],
    *,
    format: str = "boostsrl",
    at: str | date | None = None,
    force: bool = False,
) -> Path:
    """Write a dataset as files.

    Parameters
    ----------
    data : Dataset
        The dataset to write.
    directory : path
        The folder to write. An earlier export there is replaced whole.
    format : {"boostsrl", "csv"}
        "boostsrl" gives background.txt, train/ and test/ for the jars and srlearn, and
        graphstack.json, with which `read` gives the same dataset back. "csv" gives tables and a
        recipe.
    at : str or date, optional
        If each example has a time, the one to write the examples and earlier facts of. By default
        it is the last that has labels.
    force : bool
        Replace files that are not an export's, or that you edited.

    Returns
    -------
    Path
        The folder.

    Examples
    --------
    >>> ill = [False, True] * 5 + [None, None]
    >>> people = pd.DataFrame({"id": range(12), "smokes": [False, True] * 6, "ill": ill})
    >>> data = gs.from_tables({"people": people}, target="people.ill")
    >>> folder = gs.export(data, "clinic")
    >>> sorted(each.name for each in folder.glob("[a-z]*"))
    ['background.txt', 'graphstack.json', 'test', 'train']
    >>> gs.read(folder) == data
    True
    """
    checked_dataset(data)
    if format not in FORMATS:
        raise unknown("export format", format, FORMATS)
    if format == "csv":
        refuse_missing_rows(data, "rules learned from its tables, which have no modes,")
    data = snapshot(data, at).with_all_pairs()  # no format has a place for weights
    files = table_files(data) if format == "csv" else _fact_files(data)
    return write_folder(directory, files, "export", force=force)


def _fact_files(data: Dataset) -> dict[str, str]:
    modes, folders, notes = to_texts(data)
    files = {NOTES_FILE: notes, "background.txt": background_text(modes)}
    for name, texts in folders.items():
        for role, text in {**texts, "bk": 'import: "../background.txt".\n'}.items():
            files[f"{name}/{name}_{role}.txt"] = text
    return files
