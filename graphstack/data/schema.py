"""The parts of a dataset."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from graphstack.data.spelling import NO, YES, as_flag, digest
from graphstack.data.text import as_text
from graphstack.data.times import time_texts

Kind = Literal["entity", "category", "number"]
TargetKind = Literal["binary", "classes", "number"]

# Facts or examples, one a row: the world's index, then a code for each argument.
Rows = NDArray[np.int32]

SPLITS = (None, "train", "test", "validation")


@dataclass(frozen=True, eq=False)
class Domain:
    """The constants of one type. A constant's code is its position in `values`.

    Numbers are in ascending order, one spelling for each; other text is shortest first.
    `constants` holds texts, or else numbers that are spelled only when `values` is asked for.
    The numbers of a type that `is_time` are seconds since 1970, and are spelled in ISO 8601.
    """

    name: str
    kind: Kind
    constants: np.ndarray
    is_time: bool = False

    @classmethod
    def of(cls, name: str, kind: Kind, texts: Iterable[str]) -> "Domain":
        ordered = sorted(sorted(set(texts)), key=len)
        if kind == "number":
            shortest = {float(text): text for text in reversed(ordered)}
            ordered = [shortest[number] for number in sorted(shortest)]
        return cls(name, kind, np.array(ordered, dtype=object))

    @classmethod
    def sorting(cls, name: str, kind: Kind, values: pa.Array) -> tuple["Domain", NDArray[np.int32]]:
        """The domain of these floats, or distinct texts or integers, and the code of each."""
        if kind == "number":
            numbers, places = np.unique(values.to_numpy() + 0.0, return_inverse=True)
            return cls(name, kind, numbers), places.astype(np.int32)
        if values.type == pa.int64() and values.to_numpy().min(initial=0) >= 0:
            order = np.argsort(values.to_numpy(), kind="stable")
        else:
            values = values.cast(pa.large_string())
            keys = pa.record_batch([pc.utf8_length(values), values], ["length", "text"])
            order = pc.sort_indices(
                keys, [(key, "ascending") for key in keys.schema.names]
            ).to_numpy()
        codes = np.empty(len(order), np.int32)
        codes[order] = np.arange(len(order))
        return cls(name, kind, values.take(order).to_numpy(zero_copy_only=False)), codes

    def __len__(self) -> int:
        return len(self.constants)

    @cached_property
    def values(self) -> NDArray[np.object_]:
        if self.is_time:
            return time_texts(self.numbers)
        if self.constants.dtype == object:
            return self.constants
        return np.array(list(map(as_text, self.constants.tolist())), dtype=object)

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        return self.constants.astype(np.float64, copy=False)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {text: code for code, text in enumerate(self.values)}

    @cached_property
    def digests(self) -> list[str]:
        return [digest(text) for text in self.values]

    def code(self, text: str) -> int:
        """The code of a constant, or -1. A number, yes or no is found under any spelling."""
        code = self._codes.get(text, -1)
        if code < 0 and self.kind == "category" and self._codes.keys() <= {YES, NO}:
            return self._codes.get(as_flag(text) or text, -1)
        if code >= 0 or self.kind != "number":
            return code
        try:
            number = float(text)
        except ValueError:
            return -1
        place = int(np.searchsorted(self.numbers, number))
        return place if place < len(self) and self.numbers[place] == number else -1

    def encode(self, texts: Iterable[str]) -> NDArray[np.int32]:
        """The codes of many constants, -1 for each that is not here."""
        texts = texts if isinstance(texts, list | tuple) else list(texts)
        try:
            return np.fromiter(map(self._codes.__getitem__, texts), np.int32, len(texts))
        except KeyError:
            codes = {text: self.code(text) for text in set(texts)}
            return np.fromiter(map(codes.__getitem__, texts), np.int32, len(texts))


class Predicate(NamedTuple):
    """A name and the type of each argument. One name may occur at several arities."""

    name: str
    types: tuple[str, ...]

    @property
    def key(self) -> str:
        return f"{self.name}/{len(self.types)}"


class Mode(NamedTuple):
    """How a rule may use a predicate: one mark for each argument.

    `+` is a variable already in the rule, `-` that or a new one, a backquote either of those
    but none of the head's, `#` a constant from the data, and `@c` the constant c.
    """

    name: str
    marks: tuple[str, ...]

    @property
    def key(self) -> str:
        return f"{self.name}/{len(self.marks)}"


@dataclass(frozen=True, eq=False)
class Table:
    """The facts of one predicate, sorted and distinct.

    Rules may test an `example_only` predicate on the example itself, never on a neighbour.
    """

    predicate: Predicate
    rows: Rows
    example_only: bool = False


@dataclass(frozen=True)
class Target:
    """What is predicted about entities of `types`; `classes` is sorted, and for that kind only."""

    name: str
    types: tuple[str, ...]
    kind: TargetKind
    classes: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        """The columns of an X: the types, numbered where one repeats."""
        names: list[str] = []
        for type_name in self.types:
            name, number = type_name, 1
            while name in names or name == "world":
                number += 1
                name = f"{type_name}{number}"
            names.append(name)
        return names


class Drawn(NamedTuple):
    """A sample of the examples that a closed world makes false, and how many each stands for."""

    rows: Rows
    weights: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Labels:
    """The examples of one target, sorted. An example may be in both of the source's splits.

    `values` holds 0 or 1, a class's index, or a number; `splits` an index into SPLITS.
    `unlabelled` is for targets of several entities: of one, it is every entity with no label.
    """

    target: Target
    rows: Rows
    values: NDArray[np.float64]
    splits: NDArray[np.int8]
    unlabelled: Rows
    drawn: Drawn | None = None

    @classmethod
    def none(cls, target: Target) -> "Labels":
        """A target with no examples."""
        rows = np.empty((0, 1 + len(target.types)), np.int32)
        return cls(target, rows, np.empty(0), np.empty(0, np.int8), rows)


def default_modes(predicate: Predicate, domains: Mapping[str, Domain]) -> list[Mode]:
    """Modes for a source that has none: from any entity to the others and to the values."""
    kinds = [domains[name].kind for name in predicate.types]
    marks = ["#" if kind == "category" else "-" for kind in kinds]
    return [
        Mode(predicate.name, (*marks[:place], "+", *marks[place + 1 :]))
        for place, kind in enumerate(kinds)
        if kind == "entity"
    ]
