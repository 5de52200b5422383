"""What a stacked model remembers of its dataset, and how it takes up another one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from graphstack.data import Dataset, Labels, Rows, Target
from graphstack.data.schema import SPLITS
from graphstack.errors import InputError, listing
from graphstack.stack.levels import Known
from graphstack.stack.templates.fitness import relation_keys

_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Origin:
    """The predicates that a model learned from, and the training labels that vote.

    Labels are kept by id: `examples` has the columns of an X, and `labels` a class's position or
    a number. They count only on the facts that have this `fingerprint`, since another dataset may
    give the same ids to other things.
    """

    dataset: str
    target: Target
    predicates: tuple[str, ...]
    relations: tuple[str, ...]
    fingerprint: str
    examples: dict[str, list[str]]
    labels: list[float]

    @classmethod
    def of(cls, data: Dataset, known: Known | None) -> "Origin":
        examples: dict[str, list[str]] = {}
        labels: list[float] = []
        if known is not None:
            examples = {name: ids.tolist() for name, ids in data._frame(known.rows).items()}
            values = known.values
            labels = (values[:, 0] if values.shape[1] == 1 else values.argmax(axis=1)).tolist()
        keys, relations = tuple(sorted(data.tables)), relation_keys(data)
        return cls(data.name, data.target, keys, relations, fingerprint(data), examples, labels)

    def adopt(self, data: Dataset, *, votes: bool) -> Dataset:
        """`data` with the model's target, less any predicate that the model never had."""
        missing = [key for key in self.relations if key not in data.tables] if votes else []
        missing += [f"the type {name}" for name in self.target.types if name not in data.domains]
        if missing:
            raise InputError(
                f"The dataset {data.name} does not fit the model: it lacks {listing(missing)}. "
                "Load it with the same predicates and types as the training data."
            )
        data = _with_target(data, self.target)
        extra = tuple(key for key in data.tables if key not in self.predicates)
        if not extra:
            return data
        if ("without", extra) not in data._cache:
            data._cache["without", extra] = data.without(extra)
        fewer: Dataset = data._cache["without", extra]
        return fewer._sharing_facts(declared=data.declared, target_name=data.target_name)

    def matches(self, data: Dataset) -> bool:
        return fingerprint(data) == self.fingerprint

    def known(self, data: Dataset, classes: np.ndarray | None) -> Known | None:
        """The training labels, if there are any and `data` has the facts that they were about."""
        if not self.labels or not self.matches(data):
            return None
        labels = np.array(self.labels, np.float64)[:, None]
        values = labels if classes is None else (labels == np.arange(len(classes))).astype(float)
        return Known(data._encode(pd.DataFrame(self.examples, dtype=object)), values)


def declared_labels(data: Dataset, classes: np.ndarray | None) -> Known:
    """The labels that a dataset itself gives, outside its test split, in a model's classes."""
    labels, y = data.labels, data.examples()[1]
    usable = labels.splits != SPLITS.index("test")
    if classes is None:
        usable &= labels.target.kind != "classes"
        return Known(labels.rows[usable], labels.values[usable, None])
    values = (y.astype(object)[:, None] == classes.astype(object)).astype(np.float64)
    usable &= values.any(axis=1)
    return Known(labels.rows[usable], values[usable])


def fingerprint(data: Dataset) -> str:
    """A hash of the entities and facts; names, labels and the order of codes do not count."""
    key = ("fingerprint", *data.tables)
    if key not in data._cache:
        parts = [
            (each.predicate.key, each.predicate.types, each.rows) for each in data.tables.values()
        ]
        parts += [(name, (name,), rows) for name, rows in data.entities.items()]
        data._cache[key] = f"{sum(_hash(data, *part) for part in parts) % 2**64:016x}"
    return data._cache[key]


def _hash(data: Dataset, name: str, types: tuple[str, ...], rows: Rows) -> int:
    worlds = np.array([f"{name} {world}" for world in data.worlds], dtype=object)
    hashes = pd.util.hash_array(worlds)[rows[:, 0]]
    for place, type_name in enumerate(types, start=1):
        domain = data.domains[type_name]
        constants = domain.numbers if domain.kind == "number" else domain.values
        hashes = pd.util.hash_array(hashes * _MIX + pd.util.hash_array(constants)[rows[:, place]])
    return int(hashes.sum())


def _with_target(data: Dataset, target: Target) -> Dataset:
    """A dataset that has no such labels gets the target with no examples."""
    try:
        chosen = data if data.target_name == target.name else data.with_target(target.name)
        if chosen.target.types == target.types:
            return chosen
    except InputError:
        pass
    nobody = np.empty((0, 1 + len(target.types)), np.int32)
    labels = Labels(target, nobody, np.empty(0), np.empty(0, np.int8), nobody)
    return data._sharing_facts(declared={target.name: labels}, target_name=target.name)
