"""One door for every source of data."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import pandas as pd

from graphstack.data import Dataset
from graphstack.data.asking import asked_at
from graphstack.data.hidden import hidden_as_in, with_hidden
from graphstack.data.reading import Earlier, Reading
from graphstack.data.screen import screened
from graphstack.errors import GraphstackError, InputError, listing
from graphstack.formats.content import ending
from graphstack.formats.databases.remote import database_name, is_url
from graphstack.formats.facts.layout import inner_tasks
from graphstack.formats.folders import (
    Found,
    entries,
    find_tables,
    read_tables,
    table_name,
    with_unread,
)
from graphstack.formats.graphs.py2neo_graph import from_py2neo, is_subgraph
from graphstack.formats.known import FACTS, FORMATS, format_of
from graphstack.formats.recipe_format import RECIPE_FILE, Recipe, TableRecipe, amended, load_recipe
from graphstack.formats.recipe_reader import (
    read_database,
    read_found,
    read_recipe,
    sampler,
    specs_before,
)
from graphstack.formats.recipes import recipe_names, recipe_path
from graphstack.formats.tables.frames import read_frames
from graphstack.formats.tables.reader import Overrides, as_stated
from graphstack.formats.tables.sheet import Request, find_name

_log = logging.getLogger("graphstack")


def read(
    source: Any,
    *,
    target: str | None = None,
    keep: Iterable[str] | str | None = None,
    hidden: Iterable[str] | str | None = None,
    name: str | None = None,
    folder: str | Path | None = None,
    as_of: str | date | None = None,
    at: str | date | None = None,
    horizon: str | timedelta | None = None,
    every: str | timedelta | None = None,
    active: str | timedelta | None = None,
    sample: int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    columns: Mapping[str, str] | None = None,
    keys: Mapping[str, str | Sequence[str]] | None = None,
    write_recipe: str | Path | None = None,
    force: bool = False,
) -> Dataset:
    """Read a Dataset from files, tables or a graph.

    Parameters
    ----------
    source
        A recipe's name, such as "cora"; the path of a recipe, of tables, of a database, of fact
        files or of a graph; a database's URL; a networkx graph; a py2neo subgraph; DataFrames by
        name; a Dataset. A name with a slash, or that no recipe has, is a path.
    target : str, optional
        A predicate, "table.column", or "status=B,D" for some classes against the rest.
    keep : list of str, optional
        Predicates to keep although they came from the target or give it away.
    hidden : list of str, optional
        Flags and categories that are unknown where they are not stated, rather than false. "none"
        takes even the facts that the source calls unknown as false.
    name : str, optional
        The dataset's name.
    folder : path, optional
        Where a recipe's files are.
    as_of : str or date, optional
        When the labels were decided. Rows, nodes and relationships from then on are hidden. "now"
        says that all of them came first.
    at, horizon, every, active : optional
        A time for each example, or when to ask a question, as in `from_tables`.
    sample : int, optional
        Of a SQLite, DuckDB or PostgreSQL database, read about this many examples, and only the
        rows that they can reach. For a question, it is the number of entities asked about.
    encoding : str, optional
        The encoding of text files, if not UTF-8.
    decimal, day_first, columns, keys, write_recipe, force
        For tables, as in `from_tables`. For fact files, `columns` makes a type an "entity", a
        "category" or a "number".

    Returns
    -------
    Dataset
        The facts, and the labels of the target.

    Examples
    --------
    >>> gs.read("cora")
    <Dataset cora: 2,708 entities, 54,645 facts, target topic>
    """
    return read_as_before(**locals(), recall=lambda name: None)


def read_as_before(
    source: Any,
    recall: Callable[[str], Earlier | None],
    *,
    folder: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    keys: Mapping[str, str | Sequence[str]] | None = None,
    write_recipe: str | Path | None = None,
    force: bool = False,
    **options: Any,
) -> Dataset:
    """As `read`. `recall` gives the earlier reading of a dataset of some name, if there is one."""
    overrides = Overrides(columns, keys, write_recipe, force, recall)
    options |= {name: options.get(name) or None for name in ("keep", "hidden")}
    if isinstance(source, Dataset) and folder is None:
        given = amended(Recipe(), **options)
        overrides.refuse_for("a Dataset", given)
        data = as_stated(source._sharing_facts(name=given.name) if given.name else source, given)
        data = with_hidden(data, given.hidden)
        if given.target:
            return data.with_target(given.target, keep=given.keep)
        return screened(data, given.keep)
    data, recipe = _read(source, folder, overrides, options)
    return screened_as_before(data, recipe.keep, recall(data.name), recipe.hidden)


def screened_as_before(
    data: Dataset, keep: Any, earlier: Earlier | None, hidden: Any = None
) -> Dataset:
    """What was kept or hidden then is so again, unless `keep` or `hidden` says what is now."""
    if earlier and (earlier.fixed or not hidden):
        data = hidden_as_in(data, earlier.reading)
    else:
        data = with_hidden(data, hidden)
    if earlier and earlier.fixed:
        return data  # nothing is learned from it, and the model says what it tests
    return screened(data, keep or (earlier and [k for k in earlier.kept if k in data.tables]))


def read_for_model(source: Any, reading: Reading, **how: Any) -> Dataset:
    """New data, read as a model's training data was."""
    how = {name: value for name, value in how.items() if value is not None}
    if "at" in how and reading.get("ages"):  # all its examples had one time
        how["as_of"] = how.pop("at")
    when = {name: how.pop(name) for name in ("at", "active") if name in how}
    if not isinstance(source, Dataset):
        source = read_as_before(source, lambda name: Earlier(reading, fixed=True), **how)
    elif how:
        raise InputError(f"{listing(how)} is for files and tables, and {source.name} is a Dataset.")
    _check_timing(source, reading)
    return asked_at(source, **when) if when else source


def _check_timing(data: Dataset, reading: Reading) -> None:
    """Rules about the past must not see the future, and rules about all rows must not lose any."""
    if not reading or ("time" in reading) == (data.timing is not None):
        return
    had, has = ("a time", "none") if "time" in reading else ("no time", "one")
    raise InputError(
        f"Each example had {had} in training, and each of {data.name} has {has}. Give the path of "
        "its tables, which are then read as the training data was."
    )


def _note_saved_cutoff(data: Dataset, recipe: Recipe, path: Path) -> None:
    if any("hidden as of" in line for line in data.about.get("inferred", ())):
        _log.warning(
            "%s has as_of = %s, which hides all later rows. For another date, give --as-of.",
            *(path.name, recipe.as_of),
        )


def _read(
    source: Any, folder: str | Path | None, overrides: Overrides, options: Mapping[str, Any]
) -> tuple[Dataset, Recipe]:
    given = amended(Recipe(), **options)
    if is_url(source) and folder is None:
        given = amended(given, name=given.name or database_name(source), database=source)
        return read_database(given, overrides), given
    if isinstance(source, str) and source in recipe_names():
        source = recipe_path(source)
    if isinstance(source, str | os.PathLike) and not is_url(source):
        path = _existing(source)
        if (path / RECIPE_FILE).is_file():
            path /= RECIPE_FILE
        if path.suffix.lower() == ".toml" and path.is_file():
            recipe = amended(load_recipe(path), **options)
            data = read_recipe(recipe, path, folder, overrides)
            if given.as_of is None:
                _note_saved_cutoff(data, recipe, path)
            return data, recipe
        source = path
    if folder is not None:
        raise InputError("--from (folder=) is for recipes. Give the path itself as the source.")
    if not isinstance(source, Path):
        return _read_object(source, given, overrides), given
    try:
        return _read_path(source, given, overrides), given
    except PermissionError as error:
        raise GraphstackError(f"Cannot read {error.filename}: {error.strerror}.") from None


def _existing(source: str | os.PathLike[str]) -> Path:
    text = os.path.expanduser(source)  # noqa: PTH111 - Path's raises on an unknown user
    if not os.path.exists(text):  # noqa: PTH110 - Path's raises on a name that is too long
        raise GraphstackError(
            f"Unknown dataset {text!r}: there is no such path and no such recipe. Give a path, "
            f"or one of: {listing(recipe_names())}."
        )
    return Path(text)


def _read_path(path: Path, given: Recipe, overrides: Overrides) -> Dataset:
    found, inside = format_of(path), entries(path) if path.is_dir() else []
    table, dot, _ = (given.target or "").partition(".")
    if found is FACTS and dot and find_name(table, map(table_name, inside)):
        found = None  # the target is a column, so background.txt is just a note
    own_name = path.resolve().name if path.is_dir() else table_name(path)
    named = amended(given, name=given.name or own_name)
    if found and found.dataset:
        return as_stated(found.dataset(path, given if found is FACTS else named, overrides), given)
    specs = specs_before(named, overrides)
    if found or ending(path) == ".txt":
        name = table_name(path)
        request = Request(name, specs.get(name, TableRecipe()), given.encoding)
        sheets = read_tables([path], request._replace(draw=sampler(named, overrides)))
        tables = Found(sheets, dict.fromkeys(sheets, path), [])
        return read_found(tables, path if inside else path.parent, named, overrides)
    if inside and (tables := find_tables(path, specs, given.encoding)).sheets:
        return read_found(tables, path, named, overrides)
    whole = [each for each in inside if each.is_file() and format_of(each) not in (None, FACTS)]
    if len(whole) == 1:
        data = _read_path(whole[0], named, overrides)
        return with_unread(data, [each for each in inside if each not in whole])
    if whole:
        names = listing(each.name for each in whole)
        raise GraphstackError(f"{path} has several graphs. Give one of them: {names}.")
    advice = inner_tasks(path).strip() if inside else ""
    if own_name in recipe_names():
        advice = f"For the recipe, load {own_name} --from {path}."
    elif single := [each for each in inside if each.suffix.lower() in (".pl", ".txt")]:
        advice = f"If {single[0].name} holds facts or a table, give its own path."
    raise GraphstackError(
        f"{path} holds nothing that graphstack reads. Give a TOML recipe, a database's URL, or "
        f"one of: {'; '.join(each.name for each in FORMATS)}. {advice}".strip()
    )


def _read_object(source: Any, given: Recipe, overrides: Overrides) -> Dataset:
    if isinstance(source, pd.DataFrame):
        table, dot, _ = (given.target or "").partition(".")
        source = {table if dot and given.target not in source else "table": source}
    if isinstance(source, Mapping):
        return read_frames(source, given, overrides)
    replace(overrides, columns=None).refuse_for("a graph", given)
    options: dict[str, Any] = {"target": given.target, "columns": overrides.columns}
    options |= {"as_of": given.as_of, "earlier": overrides.recall(given.name or "graph")}
    options["when"] = given
    if is_subgraph(source):
        return from_py2neo(source, name=given.name or "graph", **options)
    if "networkx" in sys.modules and isinstance(source, sys.modules["networkx"].Graph):
        from graphstack.formats.graphs.networkx_graph import from_networkx

        return from_networkx(source, name=given.name or "graph", **options)
    raise InputError(
        f"Cannot read a {type(source).__name__}. Give a recipe's name, a path, DataFrames by "
        "name, a networkx graph or a py2neo subgraph; for srlearn's objects, call from_srlearn."
    )
