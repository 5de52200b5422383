"""Constants are text in a Dataset; in the graph, numbers are numbers that Cypher can compare."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Domain, Labels
from graphstack.data.text import LARGEST_EXACT_INTEGER, as_text
from graphstack.data.times import Seconds, as_datetimes

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def stored_values(domain: Domain) -> NDArray[np.object_]:
    """What is stored for each code. A list in Neo4j cannot mix integers with floats."""
    if domain.kind != "number":
        return domain.values
    numbers = domain.numbers
    whole = (numbers == np.trunc(numbers)) & (np.abs(numbers) <= LARGEST_EXACT_INTEGER)
    return (numbers.astype(np.int64) if whole.all() else numbers).astype(object)


def stored_times(seconds: Seconds) -> NDArray[np.object_]:
    """As datetimes in UTC. All are finite."""
    moments, places = np.unique(seconds, return_inverse=True)
    naive: list[datetime] = as_datetimes(moments).tolist()
    return np.array([each.replace(tzinfo=UTC) for each in naive], object)[places]


def seconds_of(stored: Any) -> float:
    """Of a datetime that the driver read."""
    return float((stored.to_native() - _EPOCH) // timedelta(microseconds=1) / 1e6)


def odd_spellings(domain: Domain) -> list[str]:
    """The numbers, such as 1.50 or 1e3, whose text cannot be told from their value."""
    if domain.constants.dtype != object:
        return []
    pairs = zip(domain.constants, domain.numbers.tolist(), strict=True)
    return [text for text, number in pairs if text != as_text(number)]


class Speller(dict[float, str]):
    """Gives stored numbers their text back."""

    def __init__(self, odd: Iterable[str]) -> None:
        super().__init__((float(text), text) for text in odd)

    def __missing__(self, number: float) -> str:
        text = self[number] = as_text(float(number))
        return text

    def spell(self, numbers: Sequence[float]) -> list[str]:
        return list(map(self.__getitem__, numbers))


def stored_labels(labels: Labels) -> list[Any]:
    """Truth values, class names or floats."""
    if labels.target.kind == "classes":
        return [str(labels.target.classes[int(code)]) for code in labels.values]
    return list(labels.values.astype(bool if labels.target.kind == "binary" else float).tolist())
