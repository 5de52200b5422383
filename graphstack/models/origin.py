"""What a stacked model remembers of its dataset, and how it takes up another one."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from graphstack.data import Dataset, Labels, Predicate, Rows, Target
from graphstack.data.hidden import refuse_unknown_to
from graphstack.data.reading import as_written
from graphstack.data.screen import restored
from graphstack.data.targets import retarget
from graphstack.data.times import as_years
from graphstack.errors import InputError, listing
from graphstack.model import Known
from graphstack.models.roll import Mask, Roll
from graphstack.templates.fitness import relation_keys

_log = logging.getLogger("graphstack")

_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Origin:
    """The predicates that a model learned from, and where to find the training labels that vote.

    The `mask` finds them in a dataset. Labels that the dataset does not have are held by id, as all
    were in format 1: `examples` has the columns of an X, and `labels` a class's position or a
    number. Those count only on the facts that have this `fingerprint`, since another dataset may
    give the same ids to other things.
    """

    dataset: str
    target: Target
    predicates: tuple[str, ...]
    relations: tuple[str, ...]
    fingerprint: str
    examples: dict[str, list[str]]
    labels: list[float]
    mask: Mask | None = None

    @classmethod
    def of(cls, data: Dataset, known: Known | None, classes: np.ndarray | None) -> "Origin":
        keys, relations = tuple(sorted(data.tables)), relation_keys(data)
        mask = Roll.of(data, classes).mask(known)
        origin = cls(data.name, data.target, keys, relations, fingerprint(data), {}, [], mask)
        return origin if mask.taught else origin._holding(data, known)

    def opened(self, data: Dataset, classes: np.ndarray | None) -> "Origin":
        """Format 1 has no mask. It gets one on the dataset that it was learned from."""
        if self.mask is not None or fingerprint(data) != self.fingerprint:
            return self
        return replace(Origin.of(data, self.known(data, classes), classes), dataset=self.dataset)

    def to_pass_on(self, data: Dataset, classes: np.ndarray | None, *, with_ids: bool) -> "Origin":
        """What a file may hold. `data` is the model's own."""
        if with_ids:
            return self._holding(data, self.known(data, classes))
        if self.needs_ids(data, classes):
            raise InputError(
                f"The labels that vote in this model are not those of {data.name}, so its file "
                "would have to hold them, with their ids. Learn from a dataset that has these "
                "labels or with use_labels=False, or allow ids with with_ids=True."
            )
        if self.labels and not (self.mask and self.mask.taught):
            _log.info(
                "The training labels are left out, and %s is not the dataset that they are of. "
                "The saved model hears the labels of whichever dataset it scores.",
                data.name,
            )
        return replace(self, examples={}, labels=[])

    def needs_ids(self, data: Dataset, classes: np.ndarray | None) -> bool:
        """Whether labels vote on `data` that cannot be read from it."""
        return self.known(data, classes) is not None and self._marked(data, classes) is None

    def adopt(self, data: Dataset, *, votes: bool) -> Dataset:
        """`data` with the model's target, less any predicate that the model never had."""
        missing = [key for key in self.relations if key not in data.tables] if votes else []
        missing += [f"the type {name}" for name in self.target.types if name not in data.domains]
        if missing:
            raise InputError(
                f"The dataset {data.name} does not fit the model: it lacks {listing(missing)}. "
                "Load it with the same predicates and types as the training data."
            )
        refuse_unknown_to(data, {}, self.relations if votes else ())
        data = restored(_with_target(data, self.target), self.predicates)
        extra = tuple(key for key in data.tables if key not in self.predicates)
        if not extra:
            return data
        if ("without", extra) not in data._cache:
            data._cache["without", extra] = data._less(extra)
        fewer: Dataset = data._cache["without", extra]
        return fewer._sharing_facts(declared=data.declared, target_name=data.target_name)

    def matches(self, data: Dataset, classes: np.ndarray | None) -> bool:
        """Whether `data` has no news of labels, so that just the training labels vote."""
        same = self.mask is not None and Roll.of(data, classes).checksum() == self.mask.of_all
        if not self.labels or (same and self.mask and self.mask.taught):
            return same
        return self._holds_labels_of(data) and (same or not self.mask or not len(data.labels.rows))

    def known(self, data: Dataset, classes: np.ndarray | None) -> Known | None:
        """The training labels, if `data` has them, or the facts that those held are about."""
        if not self._holds_labels_of(data):
            return self._marked(data, classes)
        if self.mask and self.mask.taught and len(data.labels.rows):
            return self._marked(data, classes)  # the dataset's are never stale
        labels = np.array(self.labels, np.float64)[:, None]
        values = labels if classes is None else (labels == np.arange(len(classes))).astype(float)
        return Known(data._encode(pd.DataFrame(self.examples, dtype=object)), values)

    def _marked(self, data: Dataset, classes: np.ndarray | None) -> Known | None:
        return None if self.mask is None else Roll.of(data, classes).marked(self.mask)

    def _holds_labels_of(self, data: Dataset) -> bool:
        return bool(self.labels) and fingerprint(data) == self.fingerprint

    def _holding(self, data: Dataset, known: Known | None) -> "Origin":
        if known is None:
            return self
        examples = {name: ids.tolist() for name, ids in data._frame(known.rows).items()}
        labels = known.values[:, 0] if known.values.shape[1] == 1 else known.values.argmax(axis=1)
        facts = fingerprint(data)
        return replace(self, examples=examples, labels=labels.tolist(), fingerprint=facts)


def fingerprint(data: Dataset) -> str:
    """Empty for timed examples, whose labels are read from the data and never held by id."""
    return hash_of_facts(data) if data.timing is None else ""


def hash_of_facts(data: Dataset) -> str:
    """Of the entities and facts; names, labels and the order of codes do not count."""
    key = ("fingerprint", *data.tables)
    if key not in data._cache:
        parts = [(key, each.predicate, each.rows) for key, each in data.tables.items()]
        parts += [(name, Predicate(name, (name,)), rows) for name, rows in data.entities.items()]
        data._cache[key] = f"{sum(_hash(data, *part) for part in parts) % 2**64:016x}"
    return data._cache[key]


def _hash(data: Dataset, name: str, predicate: Predicate, rows: Rows) -> int:
    worlds = np.array([f"{name} {world}" for world in data.worlds], dtype=object)
    hashes = pd.util.hash_array(worlds)[rows[:, 0]]
    for place, type_name in enumerate(predicate.types, start=1):
        domain = data.domains[type_name]
        constants = domain.numbers if domain.kind == "number" else domain.values
        if domain.is_time:  # format 1 held times as years
            constants = as_years(domain.numbers)
        if domain.kind == "category":  # format 1 hashed yes and no as the source wrote them
            constants = as_written(data, predicate, domain)
        hashes = pd.util.hash_array(hashes * _MIX + pd.util.hash_array(constants)[rows[:, place]])
    return int(hashes.sum())


def _with_target(data: Dataset, target: Target) -> Dataset:
    """A dataset that has no such labels gets the target with no examples."""
    try:
        chosen = data if data.target_name == target.name else retarget(data, target.name)
        if chosen.target.types == target.types:
            return chosen
    except InputError:
        pass
    return data._sharing_facts(declared={target.name: Labels.none(target)}, target_name=target.name)
