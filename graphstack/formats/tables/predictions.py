"""The CSV or Parquet file of `predict`, and how an earlier one is told from a user's table."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from graphstack.data.spelling import NO, YES, as_flag
from graphstack.errors import InputError, listing
from graphstack.files import FileKind, beginning, check_file, write_file
from graphstack.formats.recipe_format import Recipe
from graphstack.formats.tables.sheet import Sheet, find_name
from graphstack.formats.tables.spreadsheet import csv_text, unguarded

# The columns that follow the ids, one on each line.
_SCORES = re.compile(r"value\n(probability\n(probability_.*\n)*)?level\n")
_UNROUNDED = r"\d{10}"
_ROLES = {"unlabelled", "held_out", "out_of_fold", "training"}


def check_predictions(path: str | PathLike[str], ids: Sequence[str], *, force: bool) -> None:
    """Refuse a path before any scoring. `ids` are the columns that will name the examples."""
    if Path(path).suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"Cannot tell the format of {path}. End the name with .csv or .parquet.")
    check_file(path, _kind(path, ids), force=force)


def save_predictions(
    table: pd.DataFrame, path: str | PathLike[str], ids: Sequence[str], *, force: bool
) -> None:
    content = csv_text(table) if _is_csv(path) else table.to_parquet(index=False)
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
    scores = columns.get("probability", columns["value"]).texts[:100]
    return 2 * sum(bool(re.search(r"[.,]\d{8}", text)) for text in scores) > len(scores)


def _is_csv(path: str | PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".csv"


def _kind(path: str | PathLike[str], ids: Sequence[str]) -> FileKind:
    return FileKind("a table of predictions", partial(_is_ours, ids=ids, is_csv=_is_csv(path)))


def _is_ours(file: Path, ids: Sequence[str], is_csv: bool) -> bool:
    """Whether the file has the columns of `predict` and nothing else: no note, edit or gap."""
    try:
        table = _read_csv(file) if is_csv else _read_parquet(file)
        if list(table)[-1:] == ["role"]:
            if not table.iloc[:, -1].isin(_ROLES).all():
                return False
            table = table.iloc[:, :-1]
        start = list(table).index("value")
        scores = table.iloc[:, start:]
        if not (start and _SCORES.fullmatch("".join(f"{name}\n" for name in scores))):
            return False
        numbers = scores.drop(columns="value") if "probability" in scores else scores
        if numbers.astype(float).isna().any(axis=None) or _is_edited(scores):
            return False
    except (ValueError, TypeError):
        return False
    named = {unguarded(str(name)).removesuffix("_id") for name in table.columns[:start]} - {"world"}
    expected = {name.removesuffix("_id") for name in ids} - {"world"}
    if named & expected:
        return named <= expected
    # It is about other examples. A user's measurements may have a value and a level too.
    unrounded = numbers.iloc[:, 0].astype(str).str.contains(_UNROUNDED).any()
    return bool(table.empty or (unrounded and table.iloc[:, :start].ne("").all(axis=None)))


def _is_edited(scores: pd.DataFrame) -> bool:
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
    each = scores.filter(regex="^probability_").astype(float)
    if not len(each.columns):
        each = pd.DataFrame({"False": 1 - numbers, "True": numbers})
        values = values.map(lambda text: {YES: "True", NO: "False"}.get(as_flag(text) or ""))
    classes = pd.Index([unguarded(name).removeprefix("probability_") for name in each])
    places, chances = classes.get_indexer(pd.Index(values)), each.to_numpy()
    chosen = chances[np.arange(len(places)), places]
    return bool(((places < 0) | (chosen < chances.max(axis=1) - 1e-9)).any())


def _read_csv(file: Path) -> pd.DataFrame:
    if not re.search(",level(,role)?\r\n", beginning(file)):
        return pd.DataFrame()
    # With the heading read as a row, a longer row further down is an error.
    rows = pd.read_csv(file, header=None, dtype=str, keep_default_na=False)
    return rows.iloc[1:].set_axis(list(rows.iloc[0]), axis=1)


def _read_parquet(file: Path) -> pd.DataFrame:
    import pyarrow.parquet

    if "level" not in pyarrow.parquet.read_schema(file).names[-2:]:
        return pd.DataFrame()
    return pd.read_parquet(file)
