"""What every format comes down to, and the Dataset that is made of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from graphstack.data import Dataset, DatasetBuilder, Mode, Predicate
from graphstack.data.origins import Origin
from graphstack.data.pairs import sample_note, unstated, with_negatives
from graphstack.data.schema import SPLITS, Kind, Rows, TargetKind
from graphstack.data.targets import retarget
from graphstack.logic.facts import Columns, Facts, Key


class Examples(NamedTuple):
    """Examples of one target in one world and split. If `closed`, all others there are false."""

    key: Key
    kind: TargetKind
    columns: Columns
    values: Sequence[Any]
    world: int = 0
    split: str | None = None
    closed: bool = False


class Schema(NamedTuple):
    types: dict[Key, tuple[str, ...]]
    kinds: dict[str, Kind]
    modes: list[Mode] | None  # None if they are to come from the types


@dataclass
class Task:
    name: str
    worlds: dict[str, Facts]
    examples: list[Examples] = field(default_factory=list)
    unlabelled: list[tuple[Key, Columns, int]] = field(default_factory=list)  # with their world
    entities: list[tuple[str, list[str], int]] = field(default_factory=list)  # type, ids, world
    origins: dict[Key, Origin] = field(default_factory=dict)  # of what is more than stated
    derived: int = 0
    skipped: dict[Key, str] = field(default_factory=dict)  # why a predicate's rule was not run
    warnings: list[str] = field(default_factory=list)
    about: Mapping[str, Any] = field(default_factory=dict)

    def build(self, schema: Schema, target: str | None) -> Dataset:
        def predicate(key: Key) -> Predicate:
            return Predicate(key[0], schema.types[key])

        builder = DatasetBuilder(self.name, list(self.worlds))
        for declaration in schema.kinds.items():
            builder.declare_type(*declaration)
        for key in schema.types.keys() - {each.key for each in self.examples}:
            if key[1]:
                builder.add_facts(predicate(key), [[]] * key[1])
        for (name, arity), origin in self._origins(schema).items():
            builder.declare_origin(f"{name}/{arity}", origin)
        for world, facts in enumerate(self.worlds.values()):
            for key, columns in facts.items():
                builder.add_facts(predicate(key), columns, world=world)
        for key, kind, columns, values, world, split, _ in self.examples:
            builder.add_labels(predicate(key), kind, columns, values, world=world, split=split)
        for key, columns, world in self.unlabelled:
            builder.add_unlabelled(predicate(key), columns, world=world)
        for type_name, ids, world in self.entities:
            builder.add_entities(type_name, ids, world=world)
        data = builder.build(
            modes=schema.modes,
            derived=self.derived,
            warnings=dict.fromkeys(self.warnings),
            about=self.about,
        )
        for key in dict.fromkeys(each.key for each in self.examples if each.closed):
            data = self._close_world(data, key)
        return data if target is None else retarget(data, target)

    def _origins(self, schema: Schema) -> dict[Key, Origin]:
        """An export brings its own origins in `about`, to which its rules may add."""
        keys = schema.types.keys() - {each.key for each in self.examples}
        stated = {} if self.about else dict.fromkeys(keys, Origin("stated"))
        return stated | self.origins

    def _close_world(self, data: Dataset, key: Key) -> Dataset:
        labels = data.declared[key[0]]
        closed = {each.world for each in self.examples if each.closed and each.key == key}
        known = np.concatenate([labels.rows, self._open(data, key)])
        rows, drawn = unstated(data, labels.target.types, key[0], known, closed)
        splits = np.zeros(len(rows), np.int8)
        note = ""
        for world in closed:
            parts = [e for e in self.examples if e.closed and (e.key, e.world) == (key, world)]
            here = np.flatnonzero(rows[:, 0] == world)
            splits[here] = _share_out(len(here), parts)
            if len(parts) > 1:
                note = " They are dealt at random to train and test, in the positives' proportions."
        count = round(drawn.weights.sum()) if drawn else len(rows)
        warning = (
            f"No negative examples of {key[0]} are given, so the {count:,} that are not stated "
            f"are taken as false (closed world).{sample_note(drawn)}{note}"
        )
        return replace(
            data,
            declared={
                **data.declared,
                key[0]: with_negatives(replace(labels, drawn=drawn), rows, splits),
            },
            warnings=(*data.warnings, warning),
        )

    def _open(self, data: Dataset, key: Key) -> Rows:
        """The examples that the source calls unknown, which no closed world makes false."""
        labels = data.declared[key[0]]
        rows = [labels.unlabelled]
        for each, columns, world in self.unlabelled:
            if each == key and key[1] == 1:
                codes = data.domains[labels.target.types[0]].encode(columns[0])
                rows.append(np.column_stack([np.full_like(codes, world), codes]))
        return np.concatenate(rows)


def _share_out(count: int, parts: list[Examples]) -> Any:
    """A split for each of `count` negatives, so that none is in both training and test."""
    sizes = np.cumsum([max(len(part.values), 1) for part in parts])
    places = np.searchsorted(sizes / sizes[-1], (np.arange(count) + 0.5) / max(count, 1))
    splits = np.array([SPLITS.index(part.split) for part in parts])[places]
    return np.random.default_rng(0).permutation(splits) if len(parts) > 1 else splits
