"""Choosing the reader for a path of fact files."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from graphstack.data import Dataset
from graphstack.data.reading import Earlier, reading_of, schema_of, with_reading, with_unstated
from graphstack.data.schema import Kind
from graphstack.errors import GraphstackError
from graphstack.formats.facts.alchemy import read_alchemy
from graphstack.formats.facts.boostsrl import read_task
from graphstack.formats.facts.dates import with_fact_dates
from graphstack.formats.facts.layout import NOTES_FILE, find_layout, is_alchemy, is_popper
from graphstack.formats.facts.popper import read_popper
from graphstack.formats.facts.unknown import hidden_beside
from graphstack.formats.recipe_format import Recipe
from graphstack.formats.tables.reader import Overrides
from graphstack.logic.source import Source


def read_fact_files(path: Path, recipe: Recipe, overrides: Overrides) -> Dataset:
    replace(overrides, columns=None).refuse_for("fact files", recipe)
    encoding, kinds = recipe.encoding or "utf-8", cast(Any, overrides.columns)
    reader = partial(read_facts, path, name=recipe.name, encoding=encoding, kinds=kinds)
    earlier = overrides.recall(recipe.name or "")
    data = reader(target=recipe.target, earlier=earlier)
    if earlier is None and (earlier := overrides.recall(data.name)):  # the files named it
        data = reader(target=recipe.target, earlier=earlier)
    is_export = (path / NOTES_FILE).is_file()  # it says what dates its source held
    return data if is_export else with_fact_dates(data)


def read_facts(
    path: str | Path,
    *,
    target: str | None = None,
    name: str | None = None,
    encoding: str = "utf-8",
    kinds: Mapping[str, Kind] | None = None,
    earlier: Earlier | None = None,
) -> Dataset:
    """Read a folder of fact files, or the task that one file belongs to.

    `kinds` overrides, for some types, whether they are an "entity", a "category" or a "number".
    Otherwise a type is of the kind that it was in the `earlier` reading.
    """
    path, earlier = Path(path), earlier and earlier.of("facts")
    data = _read(path, target, encoding, kinds, earlier)
    if earlier is not None:
        fixed = {name for each in data.declared.values() for name in each.target.types}
        changed = {
            name: kind
            for name, kind in earlier.reading["kinds"].items()
            if name in data.domains.keys() - fixed and data.domains[name].kind != kind
        }
        if changed.keys() - (kinds or {}).keys():
            data = _read(path, target, encoding, {**changed, **(kinds or {})}, earlier)
        if earlier.fixed:
            data = with_unstated(data, earlier.reading)
    if not reading_of(data):  # an export has that of its source
        data = with_reading(data, {"source": "facts", **schema_of(data)})
    return replace(data, name=name) if name else data


def _read(
    path: Path,
    target: str | None,
    encoding: str,
    kinds: Mapping[str, Kind] | None,
    earlier: Earlier | None,
) -> Dataset:
    if not path.exists():
        raise GraphstackError(f"There is no {path}. Give the path of a folder of fact files.")
    if is_popper(path):
        data = read_popper(path, target=target, kinds=kinds, encoding=encoding, earlier=earlier)
    elif is_alchemy(path):
        data = read_alchemy(path, target=target, kinds=kinds, encoding=encoding)
    else:
        layout = find_layout(path, needs_examples=not (earlier and earlier.fixed))
        texts = {
            split: {role: [Source.read(f, encoding) for f in files[role]] for role in files}
            for split, found in layout.parts.items()
            for files in [{**found, "hidden": hidden_beside(found)}]
        }
        if (path / NOTES_FILE).is_file():
            from graphstack.formats.facts.exported import read_export  # brings in pydantic

            data = read_export(Source.read(path / NOTES_FILE), texts, target=target, kinds=kinds)
        else:
            data = read_task(
                layout.name, texts, target=target, kinds=kinds, encoding=encoding, earlier=earlier
            )
            data = replace(data, warnings=(*layout.warnings, *data.warnings))
    return data
