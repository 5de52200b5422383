"""Finding recipes and their files, and following them."""

import os
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from graphstack.errors import GraphstackError, listing

if TYPE_CHECKING:
    from graphstack.data import Dataset
    from graphstack.formats.recipe_format import Recipe
    from graphstack.formats.tables.reader import Overrides


def recipe_names() -> list[str]:
    return sorted(path.stem for path in recipe_path("").parent.glob("*.toml"))


def recipe_path(name: str) -> Path:
    return Path(str(files("graphstack.loaders") / f"{name}.toml"))


def read_recipe(
    recipe: "Recipe", path: Path, folder: str | Path | None, overrides: "Overrides"
) -> "Dataset":
    """Follow the recipe at `path`, with the first folder that has its files."""
    from graphstack.formats.tables.following import with_optional_labels

    recipe = with_optional_labels(recipe.model_copy(update={"name": recipe.name or path.stem}))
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
    return cook(recipe, best, overrides)


def cook(recipe: "Recipe", folder: Path, overrides: "Overrides") -> "Dataset":
    """Follow a recipe whose files are in this folder."""
    from graphstack.formats.tables.reader import as_stated

    if recipe.facts:
        from graphstack.formats.facts.dates import with_fact_dates
        from graphstack.formats.facts.listed import read_listed_facts

        overrides.refuse_for("fact files", recipe)
        paths = [_only(folder, each) for each in recipe.facts.file]
        negatives = [_only(folder, each) for each in recipe.facts.negatives]
        data = with_fact_dates(read_listed_facts(recipe, recipe.facts, paths, negatives))
    elif recipe.graph:
        from graphstack.formats.graphs.networkx_graph import read_graph_file

        replace(overrides, columns=None).refuse_for("a graph", recipe)
        path = _only(folder, recipe.graph.file)
        data = read_graph_file(
            path, recipe, recipe.graph, overrides.columns, overrides.recall(str(recipe.name))
        )
    else:
        data = _cook_tables(recipe, folder, overrides)
    notes = recipe.model_dump(include={"description", "credit"}, exclude_none=True)
    notes = {name: " ".join(text.split()) for name, text in notes.items()}
    return as_stated(data._sharing_facts(about={**data.about, **notes}), recipe)


def _cook_tables(recipe: "Recipe", folder: Path, overrides: "Overrides") -> "Dataset":
    from graphstack.formats.tables.files import read_sheet
    from graphstack.formats.tables.following import applicable, earlier_specs
    from graphstack.formats.tables.reader import check_table_count, read_sheets

    check_table_count(len(recipe.tables))
    earlier = applicable(overrides.recall(str(recipe.name)), recipe)
    before = earlier_specs(earlier.reading) if earlier else {}
    sheets = {
        name: read_sheet(
            name,
            [_only(folder, each) for each in spec.file],
            before.get(name, spec),
            recipe.encoding,
        )
        for name, spec in recipe.tables.items()
        if not spec.optional or all(_matching(folder, each) for each in spec.file)
    }
    if overrides.write_recipe is not None:
        start = Path(overrides.write_recipe).resolve().parent
        way = Path(os.path.relpath(folder.resolve(), start)).as_posix()
        recipe = recipe.model_copy(update={"folder": [way]})
    return read_sheets(sheets, recipe, overrides)


def _required_files(recipe: "Recipe", path: Path) -> Iterator[str]:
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


def _folders(recipe: "Recipe", path: Path) -> Iterator[Path]:
    """Beside the recipe, then under GRAPHSTACK_DATA."""
    yield from (path.parent / each for each in recipe.folder or ["."])
    if shared := os.environ.get("GRAPHSTACK_DATA"):
        yield from (Path(shared) / each for each in recipe.folder or [str(recipe.name)])


def _matching(folder: Path, pattern: str) -> list[Path]:
    """The file of this very name, else those that fit it as a pattern, in any letter case."""
    wanted = folder / pattern
    if os.path.isfile(wanted):  # noqa: PTH113 - Path's raises on a name that is too long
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
