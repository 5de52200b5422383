"""Checks of arguments, with nothing heavy to import."""

from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

from graphstack.errors import InputError
from graphstack.logic.source import Source


def number_in(name: str, value: Any, *, above: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not above < float(value) <= most:
        raise InputError(f"{name} must be above {above:g} and at most {most:g}, not {value!r}.")
    return float(value)


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def text_of(given: str | PathLike[str] | None, name: str, mark: str = ":-") -> Source | None:
    """A file's text, or the argument itself if it has the `mark` that no path has."""
    if given is None:
        return None
    if not isinstance(given, str | PathLike):
        raise InputError(f"{name} must be a path or text, not a {type(given).__name__}.")
    if isinstance(given, str) and mark in given.lower().replace(" ", ""):
        return Source(f"The {name}", given)
    return Source.read(Path(given))
