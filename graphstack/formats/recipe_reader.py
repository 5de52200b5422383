"""Following a recipe: finding its files or its database, and reading them."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from graphstack.data import Dataset
from graphstack.errors import GraphstackError, listing, unknown
from graphstack.formats.databases.remote import read_url, without_password
from graphstack.formats.databases.sample import draw
from graphstack.formats.databases.schema import Database
from graphstack.formats.facts.dates import with_fact_dates
from graphstack.formats.facts.listed import read_listed_facts
from graphstack.formats.folders import Found, read_tables, with_unread
from graphstack.formats.graphs.graph_files import read_graph_file
from graphstack.formats.recipe_format import Recipe, TableRecipe, amended
from graphstack.formats.tables.following import applicable, earlier_specs, with_optional_labels
from graphstack.formats.tables.reader import Overrides, as_stated, read_sheets
from graphstack.formats.tables.sheet import Request, Sheet, check_table_count, find_name


def read_recipe(
    recipe: Recipe, path: Path, folder: str | Path | None, overrides: Overrides
) -> Dataset:
    """Follow the recipe at `path`, with the first folder that has its files."""
    recipe = with_optional_labels(recipe.model_copy(update={"name": recipe.name or path.stem}))
    if recipe.database:
        return _credited(read_database(recipe, overrides), recipe)
    patterns = list(_required_files(recipe, path))
    folders = [Path(folder).expanduser()] if folder is not None else list(_folders(recipe, path))
    lacking = {each: [p for p in patterns if not _matching(each, p)] for each in folders}
    best = min(folders, key=lambda each: len(lacking[each]))
    if lacking[best]:
        place = f" in {best}" if folder is not None or len(lacking[best]) < len(patterns) else ""
        where = f" {' '.join(recipe.where.split())}" if recipe.where else ""
        raise GraphstackError(
            f"The files of {recipe.name} were not found{place}: {listing(lacking[best])}.{where} "
            "Name their folder with --from DIR (folder= in Python), or set GRAPHSTACK_DATA."
        )
    return _credited(_read(recipe, best, overrides), recipe)


def read_database(recipe: Recipe, overrides: Overrides) -> Dataset:
    """Every table, unless the recipe lists some. What is kept of the URL has no password."""
    url = str(recipe.database)
    wanted = [name for name, spec in recipe.tables.items() if not spec.optional] or None
    optional = [name for name, spec in recipe.tables.items() if spec.optional]
    sheets = read_url(
        url, Request("", TableRecipe(), None, wanted, optional, sampler(recipe, overrides))
    )
    return read_sheets(sheets, amended(recipe, database=without_password(url)), overrides)


def sampler(recipe: Recipe, overrides: Overrides) -> Callable[[Database], dict[str, Sheet]] | None:
    """What draws the recipe's sample. A model scores all the data that it is given."""
    earlier = overrides.recall(recipe.name or "tables") if recipe.sample else None
    if not recipe.sample or (earlier and earlier.fixed):
        return None
    return partial(draw, recipe=recipe, overrides=overrides)


def read_found(found: Found, folder: Path, recipe: Recipe, overrides: Overrides) -> Dataset:
    """Tables that no recipe named, with one that says where each was found."""
    tables = {
        name: {"file": path.relative_to(folder).as_posix()} for name, path in found.paths.items()
    }
    recipe = _with_folder(amended(recipe, tables=tables), folder, overrides)
    return with_unread(read_sheets(found.sheets, recipe, overrides), found.unread)


def specs_before(recipe: Recipe, overrides: Overrides) -> dict[str, TableRecipe]:
    earlier = applicable(overrides.recall(str(recipe.name)), recipe)
    return earlier_specs(earlier.reading) if earlier else {}


def _read(recipe: Recipe, folder: Path, overrides: Overrides) -> Dataset:
    if recipe.facts:
        overrides.refuse_for("fact files", recipe)
        paths = [_only(folder, each) for each in recipe.facts.file]
        negatives = [_only(folder, each) for each in recipe.facts.negatives]
        return with_fact_dates(read_listed_facts(recipe, recipe.facts, paths, negatives))
    if recipe.graph:
        return read_graph_file(_only(folder, recipe.graph.file), recipe, overrides)
    sheets = _sheets(recipe, folder, overrides)
    return read_sheets(sheets, _with_folder(recipe, folder, overrides), overrides)


def _credited(data: Dataset, recipe: Recipe) -> Dataset:
    notes = recipe.model_dump(include={"description", "credit"}, exclude_none=True)
    notes = {name: " ".join(text.split()) for name, text in notes.items()}
    return as_stated(data._sharing_facts(about={**data.about, **notes}), recipe)


def _sheets(recipe: Recipe, folder: Path, overrides: Overrides) -> dict[str, Sheet]:
    """A file with several tables is read once, and each is taken from it by name."""
    check_table_count(len(recipe.tables))
    before, draws = specs_before(recipe, overrides), sampler(recipe, overrides)
    if draws and len({tuple(each.file) for each in recipe.tables.values()}) > 1:
        raise GraphstackError("--sample is for a database, and these tables are in several files.")
    sheets: dict[str, Sheet] = {}
    read: dict[tuple[str, ...], dict[str, Sheet]] = {}
    for name, spec in sorted(recipe.tables.items()):
        if spec.optional and not all(_matching(folder, each) for each in spec.file):
            continue
        found = read.get(files := tuple(spec.file), {})
        if not find_name(name, found):
            sharing = {
                n: each.optional for n, each in recipe.tables.items() if each.file == spec.file
            }
            wanted, optional = ([n for n in sharing if sharing[n] == b] for b in (False, True))
            request = Request(
                name, before.get(name, spec), recipe.encoding, wanted, optional, draws
            )
            found = read[files] = read_tables([_only(folder, each) for each in files], request)
        if title := find_name(name, found) or (
            len(found) == 1 and not spec.optional and min(found)
        ):
            sheets[name] = replace(found[title], name=name)
        elif not spec.optional:
            raise unknown(f"table of {listing(files)}", name, found)
    return sheets


def _with_folder(recipe: Recipe, folder: Path, overrides: Overrides) -> Recipe:
    if overrides.write_recipe is None:
        return recipe
    start = Path(overrides.write_recipe).resolve().parent
    way = Path(os.path.relpath(folder.resolve(), start)).as_posix()
    return recipe.model_copy(update={"folder": [way]})


def _required_files(recipe: Recipe, path: Path) -> Iterator[str]:
    if recipe.facts:
        yield from [*recipe.facts.file, *recipe.facts.negatives]
    elif recipe.graph:
        yield recipe.graph.file
    elif not recipe.tables:
        raise GraphstackError(f"{path} names no files. Add [tables.NAME], [facts] or [graph].")
    for name, spec in recipe.tables.items():
        if not spec.file:
            raise GraphstackError(
                f'{path} names no file for the table {name}. Add file = "{name}.csv", or pass '
                "the recipe to from_tables with the DataFrames."
            )
        yield from [] if spec.optional else spec.file


def _folders(recipe: Recipe, path: Path) -> Iterator[Path]:
    """In its Python package, which is not imported; beside it; then under GRAPHSTACK_DATA."""
    found = find_spec(recipe.package) if recipe.package else None
    for root in (found.submodule_search_locations if found else None) or ():
        yield from (Path(root) / each for each in recipe.folder or ["."])
    yield from (path.parent / each for each in recipe.folder or ["."])
    if shared := os.environ.get("GRAPHSTACK_DATA"):
        yield from (Path(shared) / each for each in recipe.folder or [str(recipe.name)])


def _matching(folder: Path, pattern: str) -> list[Path]:
    """The path of this very name, else the files that fit it as a pattern, in any letter case."""
    wanted = folder / pattern
    if os.path.exists(wanted):  # noqa: PTH110 - Path's raises on a name that is too long
        return [wanted]
    if not os.path.isdir(wanted.parent):  # noqa: PTH112
        return []
    found = sorted(wanted.parent.iterdir())
    return [p for p in found if fnmatchcase(p.name.lower(), wanted.name.lower()) and p.is_file()]


def _only(folder: Path, pattern: str) -> Path:
    found = _matching(folder, pattern)
    if len(found) != 1:
        raise GraphstackError(
            f"{pattern} must fit one file in {folder}, and fits {listing(p.name for p in found)}. "
            "Keep just one there."
        )
    return found[0]
