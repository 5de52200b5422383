"""A Dataset as CSV tables, with the recipe that reads them back."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from graphstack.data import Dataset, Labels, Table
from graphstack.data.dates import NOW
from graphstack.data.embeddings import is_embedding
from graphstack.data.hidden import unknown_counts
from graphstack.data.origins import HAND_WRITTEN, origins_of
from graphstack.data.reading import reading_of
from graphstack.data.schema import SPLITS
from graphstack.data.screen import kept_keys
from graphstack.data.targets import base_name
from graphstack.data.text import as_text
from graphstack.errors import InputError
from graphstack.formats.recipe_format import ARROW, RECIPE_FILE, Recipe, TableRecipe, recipe_text
from graphstack.formats.tables.spreadsheet import csv_text

_LABEL_ROLES = {"binary": "flag", "classes": "category", "number": "number"}
_LONGEST_FILE_NAME = 60


def table_files(data: Dataset) -> dict[str, str]:
    """A table for each entity type, with the predicates that have one value an entity as its
    columns, and a table for each other predicate. Several worlds get a folder each."""
    files, taken = dict[str, str](), set[str]()
    for world, name in enumerate(data.worlds):
        start = f"{_file_name(name, taken)}/" if len(data.worlds) > 1 else ""
        files |= {start + path: text for path, text in _Tables(data, world).files().items()}
    return files


class _Tables:
    def __init__(self, data: Dataset, world: int) -> None:
        self._data, self._world = data, world
        self._frames: dict[str, pd.DataFrame] = {}
        self._specs: dict[str, TableRecipe] = {}
        names = [table.predicate.name for table in data.tables.values()] + list(data.declared)
        self._uses = Counter(name.casefold() for name in names)

    def files(self) -> dict[str, str]:
        data = self._data
        key = _fresh("id", set(self._uses))
        for name, rows in data.entities.items():
            ids = data._decode([name], rows[rows[:, 0] == self._world])[0]
            self._frames[name] = pd.DataFrame({key: ids}, index=pd.Index(ids, object), dtype=object)
            self._specs[name] = TableRecipe(key=[key])
        for table in data.tables.values():
            self._add_facts(table)
        target = None
        if data.target_name is not None:
            base = base_name(data, data.target_name)
            target = f"{self._add_labels(data.declared[base])}.{data.target_name}"
        files, taken = {}, set[str]()
        for name, spec in self._specs.items():
            spec.file, spec.verbatim = [f"{_file_name(name, taken)}.csv"], True
            files[spec.file[0]] = csv_text(self._frames[name])
        credit = data.about.get("credit")
        # As columns, hand-written predicates would be judged afresh, and might be left out.
        stated = {key for key, each in origins_of(data).items() if each.kind in HAND_WRITTEN}
        chosen = (stated | kept_keys(data)) & data.tables.keys() if target else set()
        columns = {name for spec in self._specs.values() for name in spec.columns}
        keep = sorted({data.tables[key].predicate.name for key in chosen} & columns)
        as_of = NOW if any(each.is_time for each in data.domains.values()) else None
        recipe = Recipe(
            name=data.name, as_of=as_of, credit=credit, target=target, keep=keep, tables=self._specs
        )
        recipe.hidden = self._hidden(columns)
        return {**files, RECIPE_FILE: recipe_text(recipe)}

    def _hidden(self, columns: set[str]) -> list[str]:
        """In a table, a fact is unknown only as an empty cell of a column that is declared so."""
        tables, declared = self._data.tables, set(reading_of(self._data).get("hidden", ()))
        kept = {key: tables[key].predicate for key in declared & tables.keys()}
        kept = {key: each for key, each in kept.items() if each.name in columns and each.types[1:]}
        for key in unknown_counts(self._data).keys() - kept.keys():
            raise InputError(f"Tables cannot say which of {key} are unknown. Export fact files.")
        return sorted(each.name for each in kept.values())

    def _add_facts(self, table: Table) -> None:
        name, types = table.predicate
        if not types:
            raise InputError(f"{name} has no arguments, so it fits no table. Export fact files.")
        columns = self._data._decode(types, table.rows[table.rows[:, 0] == self._world])
        kinds = [self._data.domains[each].kind for each in types]
        is_attribute = kinds in (["entity", "category"], ["entity", "number"])
        is_vector = is_embedding(self._data, table.predicate.key)
        is_single = self._uses[name.casefold()] == 1 and pd.Index(columns[0]).is_unique
        if is_vector or (is_attribute and is_single):
            role = "embedding" if is_vector else self._role(types[1])
            self._add_column(types[0], name, role, columns[0], columns[1])
        else:
            self._add_table(table.predicate.key, types, columns, set())

    def _add_labels(self, labels: Labels) -> str:
        """Gives the name of the table that holds them."""
        target, here = labels.target, labels.rows[:, 0] == self._world
        values = labels.values[here]
        if target.kind == "number":
            texts = list(map(as_text, values.tolist()))
        else:
            texts = [(target.classes or ("no", "yes"))[int(each)] for each in values]
        added = {target.name: (_LABEL_ROLES[target.kind], texts)}
        if labels.splits[here].any():
            splits = [SPLITS[each] or "" for each in labels.splits[here]]
            added[_fresh("split", set(self._uses))] = "ignore", splits
        ids = self._data._decode(target.types, labels.rows[here])
        if len(ids) == 1 and pd.Index(ids[0]).is_unique:
            for name, (role, cells) in added.items():
                self._add_column(target.types[0], name, role, ids[0], cells)
            return target.types[0]
        unlabelled = labels.unlabelled[labels.unlabelled[:, 0] == self._world]
        columns = self._data._decode(target.types, np.concatenate([labels.rows[here], unlabelled]))
        table = _fresh("examples", {name.casefold() for name in self._specs})
        self._add_table(table, target.types, columns, {name.casefold() for name in added})
        for name, (role, cells) in added.items():
            self._add_column(table, name, role, range(len(cells)), cells)
        return table

    def _add_table(
        self, name: str, types: tuple[str, ...], columns: list[np.ndarray], taken: set[str]
    ) -> None:
        headings = [_fresh(each, taken) for each in types]
        self._frames[name] = pd.DataFrame(dict(zip(headings, columns, strict=True)), dtype=object)
        roles = dict(zip(headings, map(self._role, types), strict=True))
        self._specs[name] = TableRecipe(rows="tuples", columns=roles)

    def _role(self, type_name: str) -> str:
        domain = self._data.domains[type_name]
        value = "date" if domain.is_time else domain.kind
        return f"{ARROW} {type_name}" if domain.kind == "entity" else value

    def _add_column(
        self, table: str, name: str, role: str, rows: Iterable[object], cells: Iterable[str]
    ) -> None:
        column = pd.DataFrame({name: list(cells)}, index=pd.Index(rows, object), dtype=object)
        self._frames[table] = self._frames[table].join(column)
        self._specs[table].columns[name] = role


def _fresh(wanted: str, taken: set[str]) -> str:
    name, number = wanted, 1
    while name.casefold() in taken:
        number += 1
        name = f"{wanted}{number}"
    taken.add(name.casefold())
    return name


def _file_name(name: str, taken: set[str]) -> str:
    plain = re.sub(r"\W+", "_", re.sub(r"/\d+$", "", name))
    return _fresh(plain[:_LONGEST_FILE_NAME] or "table", taken)
