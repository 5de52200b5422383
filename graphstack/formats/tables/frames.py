"""DataFrames become a Dataset."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import pandas as pd

from graphstack.data import Dataset
from graphstack.data.hidden import with_hidden
from graphstack.data.screen import screened
from graphstack.errors import InputError
from graphstack.formats.recipe_format import Recipe, amended, load_recipe, parse_recipe
from graphstack.formats.tables.reader import Overrides, read_sheets
from graphstack.formats.tables.sheet import Sheet, check_table_count
from graphstack.formats.tables.typed import from_frame


def from_tables(
    tables: Mapping[str, pd.DataFrame],
    *,
    target: str | None = None,
    keep: Iterable[str] | str | None = None,
    hidden: Iterable[str] | str | None = None,
    name: str | None = None,
    columns: Mapping[str, str] | None = None,
    keys: Mapping[str, str | Sequence[str]] | None = None,
    recipe: str | Path | Mapping[str, Any] | None = None,
    as_of: str | date | None = None,
    at: str | date | None = None,
    horizon: str | timedelta | None = None,
    every: str | timedelta | None = None,
    active: str | timedelta | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    write_recipe: str | Path | None = None,
    force: bool = False,
) -> Dataset:
    """Make a Dataset from DataFrames, inferring keys, links and what each column holds.

    Parameters
    ----------
    tables : dict of DataFrames
        The tables by name. A named index counts as columns.
    target : str, optional
        "table.column", or "table.column=class" for one class against the rest. Or a question
        about the time ahead, such as "customers: count(orders) = 0".
    keep : list of str, optional
        Columns to keep although they give the label away.
    hidden : list of str, optional
        Columns of flags or categories in which an empty cell is unknown, rather than no value.
    name : str, optional
        The dataset's name.
    columns : dict, optional
        Roles that replace inferred ones, as in {"orders.buyer": "-> customers"}. The others are
        "key", "category", "number", "date", "flag", "list", "text", "words", "embedding" and
        "ignore".
    keys : dict, optional
        A table's key, as in {"atoms": ["molecule", "number"]}.
    recipe : path or dict, optional
        A recipe file, such as `write_recipe` saves, or its content.
    as_of : str or date, optional
        When the labels were decided. Rows from then on are hidden, and dates become ages in days.
        "now" says that all the rows came first.
    at : str, optional
        The "table.column" with each example's time. An example sees only the rows dated before it.
        For a question, one of the dates at which to ask it.
    horizon : str or timedelta, optional
        How long after its time a label is known, such as "28d" or "4h".
    every : str or timedelta, optional
        How often to ask a question; by default, once in each horizon.
    active : str or timedelta, optional
        Ask only about entities that had a row within this long before.
    decimal, day_first : optional
        How to read numbers and dates in text, where it does not show.
    write_recipe : path, optional
        A file for what was inferred.
    force : bool
        Replace that file if it exists.

    Returns
    -------
    Dataset
        `print(check(data))` shows what was inferred.

    Examples
    --------
    >>> people = pd.DataFrame({"id": [1, 2, 3], "ill": [True, False, None]})
    >>> friends = pd.DataFrame({"person_id": [1, 1, 2], "friend_id": [2, 3, 3]})
    >>> data = gs.from_tables({"people": people, "friends": friends}, target="people.ill")
    >>> data.facts()
    [('friends', '1', '2'), ('friends', '1', '3'), ('friends', '2', '3')]
    """
    if isinstance(recipe, str | Path):
        stated = load_recipe(Path(recipe))
    else:
        stated = parse_recipe(recipe or {}, "recipe")
    when = {"as_of": as_of, "at": at, "horizon": horizon, "every": every, "active": active}
    how = {"keep": keep or None, "hidden": hidden or None, "decimal": decimal}
    stated = amended(stated, target=target, name=name, day_first=day_first, **when, **how)
    data = read_frames(tables, stated, Overrides(columns, keys, write_recipe, force))
    logging.getLogger("graphstack").info("%s", "\n".join(data.about["inferred"]))
    return screened(with_hidden(data, stated.hidden), stated.keep)


def read_frames(tables: Mapping[str, Any], recipe: Recipe, overrides: Overrides) -> Dataset:
    if not isinstance(tables, Mapping) or not tables:
        raise InputError('Give the tables by name, as in from_tables({"people": people}).')
    check_table_count(len(tables))
    for name, frame in tables.items():
        if not isinstance(frame, pd.DataFrame):
            raise InputError(
                f"The table {name} is a {type(frame).__name__}. Give a pandas DataFrame."
            )
    sheets: dict[str, Sheet] = {}
    for name, frame in tables.items():
        found = from_frame(str(name), frame)
        for clash in found.keys() & sheets.keys():
            raise InputError(f"Two tables would be named {clash}. Rename one, or its column.")
        sheets |= found
    return read_sheets(sheets, recipe, overrides)
