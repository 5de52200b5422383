"""The CSV or Parquet file of `predict`, and how an earlier one is told from a user's table."""

import re
from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path

import pandas as pd

from graphstack.errors import InputError
from graphstack.files import FileKind, beginning, check_file, write_file
from graphstack.formats.tables.spreadsheet import csv_text, unguarded

# The columns that follow the ids, one on each line.
_SCORES = re.compile(r"value\n(probability\n(probability_.*\n)*)?level\n")
_UNROUNDED = r"\d{10}"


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


def _is_csv(path: str | PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".csv"


def _kind(path: str | PathLike[str], ids: Sequence[str]) -> FileKind:
    return FileKind("a table of predictions", partial(_is_ours, ids=ids, is_csv=_is_csv(path)))


def _is_ours(file: Path, ids: Sequence[str], is_csv: bool) -> bool:
    """Whether the file has the columns of `predict` and nothing else: no note, and no gap."""
    try:
        table = _read_csv(file) if is_csv else _read_parquet(file)
        table = table.iloc[:, :-1] if list(table)[-1:] == ["role"] else table
        start = list(table).index("value")
        scores = table.iloc[:, start:]
        if not (start and _SCORES.fullmatch("".join(f"{name}\n" for name in scores))):
            return False
        numbers = scores.drop(columns="value") if "probability" in scores else scores
        if numbers.astype(float).isna().any(axis=None):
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
