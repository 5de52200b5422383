"""Which labels a model learned from, recorded without an id or a label.

The roll is every example of a dataset, labelled or not, in the order of their worlds' names and
their ids. A mask over it marks the training examples, and two checksums tell whether a dataset
still has their labels, and all others. `cypher/labels.py` does the same sums in Cypher.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset
from graphstack.data.rows import find_rows
from graphstack.data.schema import SPLITS
from graphstack.model import Known
from graphstack.templates.voters import everyone

# Products of two numbers below the prime fit Cypher's integers.
PRIME, STEP, SHIFT = 2**31 - 1, 1_103_515_245, 742_938_285
NUMBER_SCALE = 1e6


@dataclass(frozen=True)
class Mask:
    """`taught` has a 1 at the place of each training example. It is empty if no label votes."""

    taught: str
    of_taught: int
    of_all: int


@dataclass(frozen=True, eq=False)
class Roll:
    """`labels` has a row for every example, and `codes` a number for its label: 0 for none."""

    labels: Known
    codes: NDArray[np.int64]

    @classmethod
    def of(cls, data: Dataset, classes: NDArray[Any] | None) -> Self:
        key = "roll", None if classes is None else tuple(classes.tolist())
        if key not in data._own_cache:
            rows = everyone(data)
            texts = [data.worlds, *(data.domains[name].values for name in data.target.types)]
            ranks = [_ranks(each)[rows[:, place]] for place, each in enumerate(texts)]
            rows = rows[np.lexsort(ranks[::-1])]
            given = declared_labels(data, classes, with_tests=True)
            places = find_rows(rows, given.rows)
            values = np.concatenate([given.values, np.zeros((1, given.values.shape[1]))])[places]
            sizes = np.fmod(np.abs(values[:, 0] * NUMBER_SCALE), PRIME).astype(np.int64)
            codes = 1 + (sizes if classes is None else values.argmax(axis=1))
            data._own_cache[key] = cls(Known(rows, values), np.where(places >= 0, codes, 0))
        return data._own_cache[key]

    def checksum(self, chosen: NDArray[np.bool_] | slice = slice(None)) -> int:
        terms = (np.arange(len(self.codes)) * STEP + (1 + self.codes) * SHIFT) % PRIME
        return int((terms * terms % PRIME * terms % PRIME)[chosen].sum() % PRIME)

    def mask(self, known: Known | None) -> Mask:
        """It marks `known`, if those are the dataset's own labels; else nobody."""
        nobody = Mask("", 0, self.checksum())
        if known is None:
            return nobody
        places = find_rows(known.rows, self.labels.rows)
        labelled = (places >= 0).all() and self.codes[places].all()
        if not (labelled and np.array_equal(self.labels.values[places], known.values)):
            return nobody
        chosen = np.zeros(len(self.codes), bool)
        chosen[places] = True
        taught = (chosen.astype(np.uint8) + ord("0")).tobytes().decode()
        return Mask(taught, self.checksum(chosen), self.checksum())

    def marked(self, mask: Mask) -> Known | None:
        """The training labels, if the dataset still has them."""
        chosen = np.frombuffer(mask.taught.encode(), np.uint8) == ord("1")
        if not chosen.any() or len(chosen) != len(self.codes):
            return None
        if self.checksum(chosen) != mask.of_taught:
            return None
        return Known(self.labels.rows[chosen], self.labels.values[chosen])


def _ranks(texts: Iterable[str]) -> NDArray[np.intp]:
    """As Neo4j orders the texts of a stored list: by their UTF-16 units."""
    keys = [each.encode("utf-16-be", "surrogatepass") for each in texts]
    return np.argsort(sorted(range(len(keys)), key=keys.__getitem__))


def declared_labels(
    data: Dataset, classes: NDArray[Any] | None, *, with_tests: bool = False
) -> Known:
    """The labels that a dataset itself gives, outside its test split, in a model's classes."""
    labels, y = data.labels, data.examples()[1]
    usable = (labels.splits != SPLITS.index("test")) | with_tests
    if classes is None:
        usable &= labels.target.kind != "classes"
        return Known(labels.rows[usable], labels.values[usable, None])
    values = (y.astype(object)[:, None] == classes.astype(object)).astype(np.float64)
    usable &= values.any(axis=1)
    return Known(labels.rows[usable], values[usable])
