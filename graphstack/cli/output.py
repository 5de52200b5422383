"""Printing results. Users' text is never read as markup or as terminal control codes."""

import io
import json
import math
import numbers
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, TextIO

import typer

from graphstack.errors import GraphstackError
from graphstack.markup.text import aligned

JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
ForceFlag = Annotated[bool, typer.Option("--force", help="Replace files that you wrote or edited.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def use_utf8() -> None:
    """Pipes and files get UTF-8 whatever the locale, so that no character turns into an escape."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def print_text(text: object = "") -> None:
    """Print a result on stdout."""
    _write(str(text), sys.stdout)


def print_note(text: object) -> None:
    """Print progress, a warning or an error on stderr."""
    _write(str(text), sys.stderr)


def print_json(value: Any) -> None:
    """Print strict JSON: a number that is not finite becomes null."""
    print(json.dumps(_plain(value), indent=2, allow_nan=False, default=str), flush=True)


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[Any]], *, title: str | None = None
) -> None:
    """Print aligned columns, numbers to the right. No cell is cut or wrapped."""
    body = [[_plain(cell) for cell in row] for row in rows]
    numeric = [any(_is_number(row[place]) for row in body) for place in range(len(columns))]
    lines = aligned([list(map(_cell, row)) for row in (columns, *body)], numeric)
    print_text("\n".join([title, *lines] if title else lines))


def print_fields(fields: Mapping[str, Any]) -> None:
    """Print one `name  value` line for each field."""
    cells = [[_cell(name), _cell(_plain(value))] for name, value in fields.items()]
    print_text("\n".join(aligned(cells, [False, False])))


def confirm(question: str, *, flag: str = "--yes") -> None:
    """Return only if the user answers yes."""
    _write(f"{question} [y/N] ", sys.stderr, end="")
    answer = sys.stdin.readline()
    if not (answer.endswith("\n") and sys.stdin.isatty()):
        print_note("")
    if answer.strip().lower() not in ("y", "yes"):
        raise GraphstackError(f"Nothing was changed. To go ahead, answer y or pass {flag}.")


def _write(text: str, stream: TextIO, end: str = "\n") -> None:
    shown = _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    encoding = stream.encoding or "utf-8"
    stream.write(shown.encode(encoding, "backslashreplace").decode(encoding) + end)
    stream.flush()


def _plain(value: Any) -> Any:
    """Python's own types in place of numpy's, and None in place of NaN."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {_plain(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _cell(value: Any) -> str:
    if _is_number(value):
        return f"{value:,.3f}" if isinstance(value, float) else f"{value:,}"
    return "" if value is None else str(value)
