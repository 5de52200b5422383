"""The domains that ship with graphstack."""

from pathlib import Path
from typing import Any

from graphstack.formats.recipes import recipe_path

RECIPES = ("blocks", "logistics")


def recipe_file(recipe: Any, name: str) -> Path | None:
    """One of a recipe's files, if `recipe` names a recipe that has it."""
    if not isinstance(recipe, str) or recipe not in RECIPES:
        return None
    path = recipe_path("").with_name("decisions") / recipe / name
    return path if path.exists() else None
