"""A dataset's facts, examples and modes as the text that the jars read."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Mode, Rows
from graphstack.data.text import as_text
from graphstack.formats.facts.escapes import (
    escape_constant,
    escape_predicate,
    escape_type,
    spell_number,
)
from graphstack.formats.facts.notes import WORLD_MARK
from graphstack.progress import Progress

_PART = 500_000  # facts


class FactText:
    """Writes one folder's worth: the jars see its `worlds` as one, so shared ids are kept apart."""

    def __init__(self, data: Dataset, worlds: Iterable[int]) -> None:
        self.data = data
        self.worlds = sorted(map(int, worlds))

    def facts(self) -> str:
        """Spelled a part at a time, since lines take far more memory than their text."""
        tables, texts = self.data.tables.values(), []
        progress = Progress("Writing the facts", sum(len(table.rows) for table in tables))
        for world in self.worlds:
            texts += [f"{WORLD_MARK}{world}\n"] * (len(self.worlds) > 1)
            for table in tables:
                rows = table.rows[table.rows[:, 0] == world]
                for start in range(0, len(rows), _PART):
                    lines = self._statements(*table.predicate, rows[start : start + _PART])
                    texts.append("\n".join(lines) + "\n")
                    progress.advance(len(lines))
        return "".join(texts)

    def examples(self, name: str, types: Sequence[str], rows: Rows) -> str:
        return self._by_world(rows, self._statements(name, types, rows))

    def numbers(self, name: str, types: Sequence[str], rows: Rows, values: Iterable[float]) -> str:
        atoms = self._statements(name, types, rows)
        lines = [
            f"regressionExample({atom[:-1]},{spell_number(repr(float(value)))})."
            for atom, value in zip(atoms, values, strict=True)
        ]
        return self._by_world(rows, lines)

    @cached_property
    def _spelled(self) -> dict[str, NDArray[np.object_]]:
        return {
            name: np.array([constant(self.data, name, text) for text in domain.values], object)
            for name, domain in self.data.domains.items()
        }

    def _column(self, type_name: str, rows: Rows, place: int) -> NDArray[Any]:
        column = self._spelled[type_name][rows[:, place]]
        if len(self.worlds) > 1 and type_name in self.data.entities:
            domain, members = self.data.domains[type_name], self.data.entities[type_name]
            here = members[np.isin(members[:, 0], self.worlds), 1]
            shared = np.bincount(here, minlength=len(domain)) > 1
            for row in np.flatnonzero(shared[rows[:, place]]):
                column[row] = escape_constant(domain.values[rows[row, place]], rows[row, 0])
        return column

    def _statements(self, name: str, types: Sequence[str], rows: Rows) -> list[str]:
        name = escape_predicate(name)
        if not types:
            return [f"{name}."] * len(rows)
        columns = [self._column(each, rows, place) for place, each in enumerate(types, start=1)]
        return [f"{name}({text})." for text in map(",".join, zip(*columns, strict=True))]

    def _by_world(self, rows: Rows, statements: list[str]) -> str:
        lines = []
        for world in self.worlds:
            if len(self.worlds) > 1:
                lines.append(f"{WORLD_MARK}{world}")
            lines += map(statements.__getitem__, np.flatnonzero(rows[:, 0] == world).tolist())
        return "".join(f"{line}\n" for line in lines)


def constant(data: Dataset, type_name: str, text: str) -> str:
    domain = data.domains[type_name]
    if domain.kind == "number" and (code := domain.code(text)) >= 0:
        return spell_number(
            as_text(domain.numbers[code]) if domain.is_time else domain.values[code]
        )
    return escape_constant(text)


def mode_texts(data: Dataset, target: str, target_types: Sequence[str]) -> list[str]:
    """The target's mode and then the others, each as `name(+type,-type).`"""
    typed = [(Mode(target, ("+",) * len(target_types)), target_types)]
    typed += [(mode, data.tables[mode.key].predicate.types) for mode in data.modes]
    texts = []
    for mode, types in typed:
        arguments = [
            f"@{constant(data, name, mark[1:])}" if mark[0] == "@" else mark + escape_type(name)
            for mark, name in zip(mode.marks, types, strict=True)
        ]
        texts.append(escape_predicate(mode.name) + (f"({','.join(arguments)})." if types else "."))
    return texts


def background_text(modes: Iterable[str], *, node_size: int = 2, max_depth: int = 4) -> str:
    """srlearn's settings, but with room in a clause for every test on a path."""
    settings = {
        "loadAllLibraries": "false",
        "loadAllBasicModes": "false",
        "nodeSize": node_size,
        "maxTreeDepth": max_depth - 1,
        "clauseLength": max_depth * node_size + 1,
        "numOfClauses": 100,
        "numOfCycles": 100,
    }
    lines = ["usePrologVariables: true."]
    lines += [f"setParam: {name}={value}." for name, value in settings.items()]
    lines += [f"mode: {mode}" for mode in modes]
    return "".join(f"{line}\n" for line in lines)
