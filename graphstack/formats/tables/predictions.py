"""The file of `predict`, and how an earlier one is told from a user's table."""

import io
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from graphstack.data.spelling import NO, YES, as_flag
from graphstack.errors import InputError, listing
from graphstack.files import FileKind, beginning, check_file, write_file
from graphstack.formats.recipe_format import Recipe
from graphstack.formats.tables.sheet import Sheet, find_name
from graphstack.formats.tables.spreadsheet import csv_text, unguarded

# The columns that follow the ids, one on each line.
_SCORES = re.compile(r"value\n(score\n|probability\n(probability_.*\n)*)?level\n")
_SHEET_ROWS = 1_048_576
_UNROUNDED = r"\d{10}"
_ROLES = {"unlabelled", "held_out", "out_of_fold", "training"}


def check_predictions(path: str | PathLike[str], ids: Sequence[str], *, force: bool) -> None:
    """Refuse a path before any scoring. `ids` are the columns that will name the examples."""
    if Path(path).suffix.lower() not in _READERS:
        raise InputError(f"Cannot tell the format of {path}. End it with .csv, .xlsx or .parquet.")
    check_file(path, _kind(path, ids), force=force)


def save_predictions(
    table: pd.DataFrame, path: str | PathLike[str], ids: Sequence[str], *, force: bool
) -> None:
    writers: dict[str, Callable[[pd.DataFrame], str | bytes]] = {
        ".csv": csv_text,
        ".xlsx": _workbook,
        ".parquet": partial(pd.DataFrame.to_parquet, index=False),
    }
    content = writers[Path(path).suffix.lower()](table)
    write_file(path, content, _kind(path, ids), force=force)


def less_predictions(
    sheets: Mapping[str, Sheet], recipe: Recipe, known: Collection[str]
) -> tuple[Mapping[str, Sheet], Recipe]:
    """Without the tables that `predict` wrote, which hold what a model learned of the labels.

    One stays if it has the target, if the recipe gives its columns roles, or if it is `known`.
    """
    wanted = {*known, *(name for name, spec in recipe.tables.items() if spec.columns)}
    wanted.add((recipe.target or "").partition(".")[0])
    gone = [n for n, each in sheets.items() if _holds_scores(each) and not find_name(n, wanted)]
    if not gone or len(gone) == len(sheets):
        return sheets, recipe
    note = (
        f"Left out {listing(sheets[name].file or name for name in gone)}: predictions of "
        "graphstack's would give the labels away. To use one, give its columns roles in a recipe."
    )
    first, *rest = (each for name, each in sheets.items() if name not in gone)
    kept = [replace(first, warnings=(*first.warnings, note)), *rest]
    tables = {name: spec for name, spec in recipe.tables.items() if name not in gone}
    return {each.name: each for each in kept}, recipe.model_copy(update={"tables": tables})


def _holds_scores(sheet: Sheet) -> bool:
    """Also after a spreadsheet has saved them, or with notes in further columns."""
    columns = sheet.columns
    if not {"value", "level"} <= columns.keys() or next(iter(columns)) == "value":
        return False
    if not all(re.fullmatch(r"\d", text) for text in columns["level"].texts):
        return False
    if "role" in columns and columns["role"].filled and {*columns["role"].texts} <= _ROLES:
        return True
    # A user's measurements may have a value and a level too, but a run has few levels.
    if "probability" not in columns and len(columns["level"].texts) > 2:
        return False
    scores = columns.get("probability", columns.get("score", columns["value"])).texts[:100]
    unrounded = r"[.,]\d{8}|(?=[\d.,]{16})\d+[.,]\d"  # a large number has fewer decimals
    return 2 * sum(bool(re.search(unrounded, text)) for text in scores) > len(scores)


def _workbook(table: pd.DataFrame) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    if len(table) >= _SHEET_ROWS:
        raise InputError(f"A workbook holds {_SHEET_ROWS:,} rows. Use --top, or a .csv file.")
    book, file = Workbook(), io.BytesIO()
    sheet = book.active
    for row, values in enumerate([list(table), *table.itertuples(index=False)], start=1):
        for column, value in enumerate(values, start=1):
            if isinstance(value, str):  # as text, even if it looks like a formula
                sheet.cell(row, column, ILLEGAL_CHARACTERS_RE.sub(" ", value)).data_type = "s"
            else:
                sheet.cell(row, column, value)
    sheet.freeze_panes = "A2"
    book.save(file)
    return file.getvalue()


def _kind(path: str | PathLike[str], ids: Sequence[str]) -> FileKind:
    read = _READERS[Path(path).suffix.lower()]
    return FileKind("a table of predictions", partial(_is_ours, ids=ids, read=read))


def _is_ours(file: Path, ids: Sequence[str], read: Callable[[Path], pd.DataFrame]) -> bool:
    """Whether the file has the columns of `predict` and nothing else: no note, edit or gap."""
    try:
        table = read(file)
        table = table.iloc[:, :-1] if list(table)[-1:] == ["reason"] else table
        threshold = (
            table.pop("threshold").astype(float) if list(table)[-1:] == ["threshold"] else None
        )
        if list(table)[-1:] == ["role"]:
            if not table.iloc[:, -1].isin(_ROLES).all():
                return False
            table = table.iloc[:, :-1]
        start = list(table).index("value")
        scores = table.iloc[:, start:]
        if not (start and _SCORES.fullmatch("".join(f"{name}\n" for name in scores))):
            return False
        if "score" in scores:  # a model that only ranks says yes above 0
            scores = scores.rename(columns={"score": "probability"})
            threshold = pd.Series(0.0, table.index) if threshold is None else threshold
        numbers = scores.drop(columns="value") if "probability" in scores else scores
        if numbers.astype(float).isna().any(axis=None) or _is_edited(scores, threshold):
            return False
    except (ValueError, TypeError, KeyError, BadZipFile):
        return False
    named = {unguarded(str(name)).removesuffix("_id") for name in table.columns[:start]} - {"world"}
    expected = {name.removesuffix("_id") for name in ids} - {"world"}
    if named & expected:
        return named <= expected
    # It is about other examples. A user's measurements may have a value and a level too.
    unrounded = numbers.iloc[:, 0].astype(str).str.contains(_UNROUNDED).any()
    return bool(table.empty or (unrounded and table.iloc[:, :start].ne("").all(axis=None)))


def _is_edited(scores: pd.DataFrame, threshold: "pd.Series | None") -> bool:
    """Whether a value is not the one that its probabilities give, or a number was typed in."""
    if scores.empty:
        return False
    texts = scores.get("probability", scores["value"]).astype(str)
    numbers = texts.astype(float)
    if not texts.eq(numbers.map(repr)).all():
        return True
    if "probability" not in scores:
        is_round = ~texts.str.contains(r"\d{7}") & numbers.ne(0)
        return bool(is_round.any() and not is_round.all())
    values = scores["value"].astype(str).map(unguarded)
    if threshold is not None:
        sides = set(zip(numbers > threshold, values, strict=True))
        return not len(sides) == values.nunique() == (numbers > threshold).nunique()
    each = scores.filter(regex="^probability_").astype(float)
    if not len(each.columns):
        each = pd.DataFrame({"False": 1 - numbers, "True": numbers})
        values = values.map(lambda text: {YES: "True", NO: "False"}.get(as_flag(text) or ""))
    classes = pd.Index([unguarded(name).removeprefix("probability_") for name in each])
    places, chances = classes.get_indexer(pd.Index(values)), each.to_numpy()
    chosen = chances[np.arange(len(places)), places]
    return bool(((places < 0) | (chosen < chances.max(axis=1) - 1e-9)).any())


def _read_csv(file: Path) -> pd.DataFrame:
    if not re.search(",level(,role)?(,threshold)?(,reason)?\r\n", beginning(file)):
        return pd.DataFrame()
    # With the heading read as a row, a longer row further down is an error.
    rows = pd.read_csv(file, header=None, dtype=str, keep_default_na=False)
    return rows.iloc[1:].set_axis(list(rows.iloc[0]), axis=1)


def _read_parquet(file: Path) -> pd.DataFrame:
    import pyarrow.parquet

    if "level" not in pyarrow.parquet.read_schema(file).names[-4:]:
        return pd.DataFrame()
    return pd.read_parquet(file)


def _read_workbook(file: Path) -> pd.DataFrame:
    first, *others = pd.read_excel(file, sheet_name=None, dtype=str, engine="openpyxl").values()
    return pd.DataFrame() if others else first


_READERS = {".csv": _read_csv, ".xlsx": _read_workbook, ".parquet": _read_parquet}
