"""The recipes that ship with graphstack. The command line lists them, so this imports little."""

from importlib.resources import files
from pathlib import Path


def recipe_names() -> list[str]:
    return sorted(path.stem for path in recipe_path("").parent.glob("*.toml"))


def recipe_path(name: str) -> Path:
    return Path(str(files("graphstack.loaders") / f"{name}.toml"))
