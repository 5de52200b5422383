"""Collects facts and labels as text or as coded columns, and encodes them once into a Dataset."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphstack.data.dataset import Dataset
from graphstack.data.dates import with_times
from graphstack.data.origins import Origin, with_origins
from graphstack.data.rows import find_rows, row_keys, stack_rows, unique_rows
from graphstack.data.schema import (
    SPLITS,
    Domain,
    Drawn,
    Kind,
    Labels,
    Mode,
    Predicate,
    Rows,
    Table,
    Target,
    TargetKind,
    default_modes,
)
from graphstack.data.targets import retarget
from graphstack.data.times import Seconds
from graphstack.data.timing import NEVER
from graphstack.errors import InputError


class Coded(NamedTuple):
    """A column as places in `values`: floats for a number, else distinct texts or integers.

    If one column of a type is coded then all are, over the same `values`.
    """

    values: pa.Array
    codes: NDArray[np.int64]


Constants = Sequence[str] | Coded
Columns = Sequence[Constants]


class _Batch(NamedTuple):
    world: int
    columns: Columns
    values: Sequence[Any] | np.ndarray = ()
    split: str | None = None
    weights: Sequence[float | None] = ()


class DatasetBuilder:
    """The one way to make a Dataset. The order of calls and repeats make no difference.

    Arguments come as one sequence of text for each position. A type that is not declared is an
    entity type; every constant of a number type must be a finite number.
    """

    def __init__(self, name: str, worlds: Sequence[str] = ("all",)) -> None:
        self._name = name
        self._worlds = tuple(worlds)
        self._kinds: dict[str, Kind] = {}
        self._texts: dict[str, list[Any]] = defaultdict(list)
        self._recoding: dict[str, NDArray[np.int32]] = {}
        self._facts: dict[Predicate, list[_Batch]] = defaultdict(list)
        self._entities: dict[str, list[_Batch]] = defaultdict(list)
        self._labels: dict[Target, list[_Batch]] = defaultdict(list)
        self._unlabelled: dict[str, list[_Batch]] = defaultdict(list)
        self._origins: dict[str, Origin] = {}

    def declare_type(self, name: str, kind: Kind) -> None:
        self._kinds[name] = kind

    def declare_origin(self, key: str, origin: Origin) -> None:
        self._origins[key] = origin

    def add_facts(self, predicate: Predicate, columns: Columns, *, world: int = 0) -> None:
        """Empty columns declare a predicate with no facts; no columns state one of arity 0."""
        self._facts[predicate].append(self._note(predicate.types, _Batch(world, columns)))

    def add_entities(self, type_name: str, ids: Constants, *, world: int = 0) -> None:
        """Needed only for entities that may be in no fact and no example."""
        self._entities[type_name].append(self._note([type_name], _Batch(world, [ids])))

    def add_labels(
        self,
        target: Predicate,
        kind: TargetKind,
        columns: Columns,
        values: Sequence[Any] | np.ndarray,
        *,
        world: int = 0,
        split: str | None = None,
        weights: Sequence[float | None] = (),
    ) -> None:
        """`values` are truth values, class names or floats, as `kind` says.

        An example has a weight if it is one of a sample of negatives.
        """
        batch = self._note(target.types, _Batch(world, columns, values, split, weights))
        self._labels[Target(target.name, target.types, kind)].append(batch)

    def add_unlabelled(self, target: Predicate, columns: Columns, *, world: int = 0) -> None:
        """Examples to predict, for a target that `add_labels` declares."""
        if len(target.types) == 1:
            self.add_entities(target.types[0], columns[0], world=world)
        else:
            self._unlabelled[target.name].append(self._note(target.types, _Batch(world, columns)))

    def build(
        self,
        *,
        target: str | None = None,
        modes: Iterable[Mode] | None = None,
        derived: int = 0,
        warnings: Iterable[str] = (),
        about: Mapping[str, Any] | None = None,
    ) -> Dataset:
        """Without `modes`, they come from the schema; without `target`, a sole one is chosen."""
        domains = {name: self._domain(name) for name in sorted(self._texts)}
        tables = self._tables(domains)
        declared = {
            each.name: self._encode_labels(each, domains)
            for each in sorted(self._labels, key=lambda each: each.name)
        }
        if modes is None:
            modes = [
                m for table in tables.values() for m in default_modes(table.predicate, domains)
            ]
        data = Dataset(
            name=self._name,
            worlds=self._worlds,
            domains=domains,
            entities=self._members(domains, tables, declared),
            tables=tables,
            modes=tuple(sorted({mode for mode in modes if mode.key in tables})),
            declared=declared,
            target_name=next(iter(declared)) if len(declared) == 1 else None,
            derived=derived,
            warnings=tuple(warnings),
            about=with_origins(about or {}, self._origins),
        )
        data = with_times(data)
        return data if target is None else retarget(data, target)

    def times(self, data: Dataset, type_name: str, ids: Coded, seconds: Seconds) -> Seconds:
        """Once `data` is built, the times of these rows by their entities' codes."""
        times = np.full(len(data.domains[type_name]), NEVER)
        is_entity = ids.codes >= 0
        times[self._recoding[type_name][ids.codes[is_entity]]] = seconds[is_entity]
        return times

    def _domain(self, name: str) -> Domain:
        kind, columns = self._kinds.get(name, "entity"), self._texts[name]
        if not isinstance(columns[0], Coded):
            return Domain.of(name, kind, chain.from_iterable(columns))
        values = columns[0].values
        used = np.zeros(len(values), bool)
        for codes in {id(each.codes): each.codes for each in columns}.values():
            used[codes] = True
        domain, codes = Domain.sorting(name, kind, values if used.all() else values.filter(used))
        self._recoding[name] = np.zeros(len(values), np.int32)
        self._recoding[name][used] = codes
        return domain

    def _encode(
        self, types: Sequence[str], batches: list[_Batch], domains: Mapping[str, Domain]
    ) -> Rows:
        parts = []
        for batch in batches:
            codes = [
                self._recoding[t][c.codes] if isinstance(c, Coded) else domains[t].encode(c)
                for t, c in zip(types, batch.columns, strict=True)
            ]
            parts.append(stack_rows(batch.world, codes))
        none = np.empty((0, 1 + len(types)), np.int32)
        return parts[0] if len(parts) == 1 else np.concatenate([none, *parts])

    def _note(self, types: Sequence[str], batch: _Batch) -> _Batch:
        for type_name, column in zip(types, batch.columns, strict=True):
            self._texts[type_name].append(column)
        return batch

    def _tables(self, domains: Mapping[str, Domain]) -> dict[str, Table]:
        tables: dict[str, Table] = {}
        for predicate, batches in sorted(self._facts.items(), key=lambda item: item[0]):
            if predicate.key in tables:
                other = tables[predicate.key].predicate
                raise InputError(
                    f"{predicate.key} has arguments of types {other.types} and of "
                    f"{predicate.types}. Give the two predicates different names."
                )
            rows = unique_rows(self._encode(predicate.types, batches, domains))
            tables[predicate.key] = Table(predicate, rows)
        return tables

    def _encode_labels(self, target: Target, domains: Mapping[str, Domain]) -> Labels:
        batches = self._labels[target]
        rows = self._encode(target.types, batches, domains)
        kind = {"classes": object, "binary": bool, "number": float}[target.kind]
        given = np.concatenate([np.asarray(batch.values, kind) for batch in batches])
        unlabelled = self._encode(target.types, self._unlabelled[target.name], domains)
        if target.kind == "classes":
            target = Target(
                target.name, target.types, "classes", tuple(sorted(set(given.tolist())))
            )
            codes = {name: code for code, name in enumerate(target.classes)}
            values = np.array([codes[name] for name in given], np.float64)
        else:
            values = np.array(given, np.float64)
        splits = np.repeat(
            [SPLITS.index(batch.split) for batch in batches],
            [len(batch.values) for batch in batches],
        ).astype(np.int8)
        keys = row_keys(np.column_stack([rows, splits]))
        first = same = np.arange(len(keys))
        if not (keys[1:] > keys[:-1]).all():
            _, first, same = np.unique(keys, return_index=True, return_inverse=True)
        for place in np.flatnonzero(values != values[first][same])[:1]:
            ids = (domains[t].values[c] for t, c in zip(target.types, rows[place, 1:], strict=True))
            raise InputError(
                f"{target.name}({', '.join(ids)}) has two labels, {given[first[same[place]]]} "
                f"and {given[place]}. Keep one of them."
            )
        unlabelled = unique_rows(unlabelled[find_rows(unlabelled, rows) < 0])
        rows, drawn = rows[first], None
        if any(any(batch.weights) for batch in batches):
            weights = np.array([each for batch in batches for each in batch.weights], float)[first]
            drawn = Drawn(rows[weights > 0], weights[weights > 0])
        return Labels(target, rows, values[first], splits[first], unlabelled, drawn)

    def _members(
        self,
        domains: Mapping[str, Domain],
        tables: Mapping[str, Table],
        declared: Mapping[str, Labels],
    ) -> dict[str, Rows]:
        present = {
            name: np.zeros((len(self._worlds), len(domain)), bool)
            for name, domain in domains.items()
            if domain.kind == "entity"
        }
        mentions = [(table.predicate.types, table.rows) for table in tables.values()]
        mentions += [((t,), self._encode([t], b, domains)) for t, b in self._entities.items()]
        for labels in declared.values():
            mentions += [(labels.target.types, rows) for rows in (labels.rows, labels.unlabelled)]
        for types, rows in mentions:
            for place, name in enumerate(types, start=1):
                if name in present:
                    present[name][rows[:, 0], rows[:, place]] = True
        return {name: np.argwhere(found).astype(np.int32) for name, found in present.items()}
