"""Popper: exs.pl has pos(...) and neg(...), bk.pl the background, and bias.pl the modes."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from graphstack.data import Dataset
from graphstack.data.reading import Earlier
from graphstack.data.schema import Kind
from graphstack.errors import listing
from graphstack.formats.facts.boostsrl import read_task
from graphstack.logic.parser import Parser
from graphstack.logic.source import Source

# The rest of a bias is a program for Popper's solver, which is not Prolog.
_ALLOWED = re.compile(r"(?m)(?:^|\.)\s*(head|body)_pred\(\s*(\w+)\s*,\s*([0-9]+)\s*\)\s*(?=\.)")
_TYPES = re.compile(r"(?m)(?:^|\.)\s*type\(\s*(\w+)\s*,\s*\(([\w\s,]+)\)\s*\)\s*(?=\.)")


def read_popper(
    folder: Path,
    *,
    target: str | None,
    kinds: Mapping[str, Kind] | None,
    encoding: str,
    earlier: Earlier | None,
) -> Dataset:
    file = folder / "bias.pl"
    bias = re.sub(r"%.*", "", Source.read(file, encoding).text) if file.is_file() else ""
    allowed = {f"{name}/{arity}": part for part, name, arity in _ALLOWED.findall(bias)}
    typed = [(name, re.findall(r"\w+", types)) for name, types in _TYPES.findall(bias)]
    types = {f"{name}/{len(each)}": (name, each) for name, each in typed}
    modes = [
        f"mode: {name}({','.join('-+'[is_head or i == place] + t for i, t in enumerate(each))})."
        for key in (allowed if allowed.keys() <= types.keys() else ())
        for (name, each), is_head in [(types[key], allowed[key] == "head")]
        for place in range(len(each))
    ]
    background = [Source.read(folder / "bk.pl", encoding), Source(str(file), "\n".join(modes))]
    texts = {"bk": background, **_examples(Source.read(folder / "exs.pl", encoding))}
    data = read_task(
        folder.resolve().name,
        {None: texts},
        target=target,
        kinds=kinds,
        encoding=encoding,
        earlier=earlier,
    )
    unused = sorted({mode.key for mode in data.modes} - allowed.keys())
    if "body" not in allowed.values() or not unused:
        return data
    note = f"With no body_pred, rules will not use: {listing(unused)}."
    kept = tuple(mode for mode in data.modes if mode.key in allowed)
    return replace(data, modes=kept, warnings=(*data.warnings, note))


def _examples(source: Source) -> dict[str, list[Source]]:
    """Each kind of example as a file of its own, with every one on the line where it was."""
    texts: dict[str, list[str]] = {"pos": [], "neg": []}
    parser, done = Parser(source, prolog=True), 0
    while parser.kind != "end":
        start, term = parser.start, parser.statement()
        if term.name == ":-" and len(term.args) == 1:
            continue
        if term.name not in texts or len(term.args) != 1:
            raise source.error(start, "this is not an example. Write one as pos(name(a, b)).")
        written = source.text[start : parser.previous_end]
        example = written[written.index("(") + 1 : written.rindex(")")]
        for name, parts in texts.items():
            parts.append("\n" * source.text.count("\n", done, start))
            parts.append(f"{example}. " if name == term.name else "\n" * example.count("\n"))
        done = start + written.rindex(")")
    return {name: [replace(source, text="".join(parts))] for name, parts in texts.items()}
