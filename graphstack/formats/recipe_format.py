"""The recipe: a TOML file that says where a dataset's files are and how to read them."""

import tomllib
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
import tomli_w
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from graphstack.data.dates import NOW
from graphstack.data.times import duration_text
from graphstack.errors import GraphstackError
from graphstack.files import FileKind, write_file

FORMAT_VERSION = 2
# Recipes are made to be edited, so an earlier one is the user's.
RECIPE = FileKind("a recipe", recognises=None)
RECIPE_FILE = "recipe.toml"  # in a folder, it says how to read the folder
MAX_RECIPE_BYTES = 10_000_000
ROLES = ("category", "number", "date", "flag", "list", "text", "words", "embedding", "ignore")
ARROW = "->"
TIME_OPTIONS = ("at", "horizon", "every", "active")

Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Shape = Literal["entities", "facts", "weights", "tuples"]


def as_of_text(value: object) -> str | None:
    if value is None:
        return None
    return NOW if str(value).strip().lower() == NOW else str(value)


def _as_duration(value: object) -> object:
    is_typed = isinstance(value, timedelta | np.timedelta64)
    return duration_text(pd.Timedelta(value).total_seconds()) if is_typed else value


Duration = Annotated[str | None, BeforeValidator(_as_duration)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class TableRecipe(_Section):
    """One table. Whatever is left out is inferred."""

    file: Names = []
    optional: bool = False
    separator: str | None = None
    header: list[str] | None = None
    verbatim: bool = False
    rename: dict[str, str] = {}
    missing: Names = []
    keep: dict[str, Names] = {}
    one_row_per: Names = []
    key: Names | None = None
    rows: Shape | None = None
    dated_by: str | None = None
    symmetric: bool = False
    counted: bool | None = None
    drop_unmatched: bool = False
    formats: dict[str, str] = {}
    parts: dict[str, Names] = {}
    columns: dict[str, str] = {}
    vocabulary: dict[str, str] = {}

    @field_validator("columns")
    @classmethod
    def _known_roles(cls, columns: dict[str, str]) -> dict[str, str]:
        columns = {n: r if ARROW in r else r.strip().lower() for n, r in columns.items()}
        for name, role in columns.items():
            if role not in ROLES and not (role.startswith(ARROW) and role[len(ARROW) :].strip()):
                choices = ", ".join([*ROLES, f"{ARROW} TABLE"])
                raise ValueError(f"the role of {name} is {role!r}; choose from {choices}")
        return columns

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise ValueError("give one character, other than a quote or a line break")
        return separator


class FactsRecipe(_Section):
    """Files of ground facts, of which the listed predicates are read."""

    file: Names
    predicates: dict[str, list[str]]
    entities: dict[str, str] = {}
    categories: Names = []
    numbers: Names = []
    modes: Names = []
    symmetric: Names = []
    negatives: Names = []
    file_predicate: dict[str, str] = {}


class GraphRecipe(_Section):
    """A GML or GraphML file."""

    file: str
    node_type: str = "Node"
    edge_type: str = "edge"
    rename: dict[str, str] = {}
    ignore: Names = []


class Recipe(_Section):
    format_version: int = FORMAT_VERSION
    name: str | None = None
    description: str | None = None
    credit: str | None = None
    where: str | None = None
    folder: Names = []
    package: Annotated[str | None, Field(pattern=r"^\w+$")] = None
    database: str | None = None
    target: str | None = None
    keep: Names = []
    hidden: Names = []
    as_of: Annotated[str | None, BeforeValidator(as_of_text)] = None
    at: Annotated[str | None, BeforeValidator(lambda v: v if v is None else str(v))] = None
    horizon: Duration = None
    every: Duration = None
    active: Duration = None
    sample: Annotated[int | None, Field(gt=0)] = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    tables: dict[str, TableRecipe] = {}
    facts: FactsRecipe | None = None
    graph: GraphRecipe | None = None


def parse_recipe(document: Mapping[str, Any], origin: str) -> Recipe:
    version = document.get("format_version", FORMAT_VERSION)
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise GraphstackError(
            f"{origin} has recipe format {version}, and this graphstack reads up to "
            f"{FORMAT_VERSION}. Upgrade graphstack."
        )
    try:
        recipe = Recipe.model_validate(document)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            cause = "there is no such setting"
        raise GraphstackError(
            f"{origin}: {'.'.join(map(str, problem['loc']))}: {cause}. "
            "See docs/tables.md for the settings."
        ) from None
    if sum(map(bool, (recipe.tables, recipe.facts, recipe.graph))) > 1:
        raise GraphstackError(f"{origin}: keep only one of [tables], [facts] and [graph].")
    return recipe


def load_recipe(path: Path) -> Recipe:
    try:
        if path.stat().st_size > MAX_RECIPE_BYTES:
            raise ValueError(f"a recipe may have {MAX_RECIPE_BYTES:,} bytes at most")
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise GraphstackError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise GraphstackError(f"{path} is not a recipe: {error}. Mend it as UTF-8 TOML.") from None
    return parse_recipe(document, str(path))


def recipe_text(recipe: Recipe) -> str:
    document = {"format_version": FORMAT_VERSION, **recipe.model_dump(exclude_defaults=True)}
    for section in [document, *document.get("tables", {}).values()]:
        for name in ("folder", "file", "key"):
            if len(section.get(name, ())) == 1:
                section[name] = section[name][0]
    heading = f"# A column's role is one of: {', '.join(ROLES)}, or {ARROW} TABLE for a link.\n"
    return heading + tomli_w.dumps(document)


def save_recipe(recipe: Recipe, path: str | Path, *, force: bool = False) -> None:
    write_file(path, recipe_text(recipe), RECIPE, force=force)


def amended(recipe: Recipe, **options: Any) -> Recipe:
    """The recipe with the options that were given in place of its own."""
    given = {name: value for name, value in options.items() if value is not None}
    return parse_recipe({**recipe.model_dump(), **given}, "Options")
