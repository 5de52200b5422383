"""One target's conditional model, and the predicates through which it sees other labels."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from graphstack.data import Dataset, Domain, Predicate, Rows, Table
from graphstack.model import Groups, Outputs
from graphstack.models.levels import free_name, rounded
from graphstack.models.matching import matched
from graphstack.models.networks.dependencies import Dependency
from graphstack.models.origin import Origin

DECIMALS = 4


class Share(NamedTuple):
    """A predicate: the share of class `column` among those heard through a dependency.

    It is (weight of that class + smoothing * base rate) / (weight of all with a value + smoothing).
    """

    name: str
    dependency: int
    column: int


@dataclass(eq=False)
class Fallback:
    """A model of the facts alone, which is made when it is first wanted."""

    make: Callable[[], Any]

    @cached_property
    def estimator(self) -> Any:
        return self.make()


@dataclass(frozen=True, eq=False)
class Conditional:
    """`origin` has the target and its training labels, and `base_rate` each class's share.

    Almost every training example heard a label by the dependencies in `needs_labels`. The
    `fallback` scores one that is unlike them; format 1 has none.
    """

    origin: Origin
    base_rate: tuple[float, ...]
    dependencies: tuple[Dependency, ...]
    shares: tuple[Share, ...]
    estimator: Any = None
    needs_labels: Groups = ()
    fallback: Fallback | None = None

    def adopt(self, data: Dataset) -> Dataset:
        """`data` with this target, if it has the facts that the trees test."""
        data, ensemble = self.origin.adopt(data, votes=True), self.estimator.ensemble_
        return matched(ensemble, data, {each.name for each in self.shares})


def name_shares(
    dependencies: Sequence[Dependency], targets: Sequence[Dataset], classes: Sequence[NDArray[Any]]
) -> tuple[Share, ...]:
    """A predicate for each dependency and class of its source; for one of just two."""
    shares: list[Share] = []
    for place, dependency in enumerate(dependencies):
        data, labels = targets[dependency.source], classes[dependency.source]
        for column in [1] if len(labels) == 2 else range(len(labels)):
            label = "" if labels.dtype == bool else f"_{labels[column]}"
            wanted = re.sub(r"\W+", "_", f"{dependency.name}_{data.target.name}{label}_share")
            shares.append(Share(free_name(wanted, data, [s.name for s in shares]), place, column))
    return tuple(shares)


def share_values(
    own: Conditional,
    every: Sequence[Conditional],
    matrices: Sequence[sparse.csr_array],
    values: Sequence[Outputs],
) -> Outputs:
    """[row of the matrices, share], given each target's `values`: zeros where there is none."""
    means = []
    for dependency, matrix in zip(own.dependencies, matrices, strict=True):
        sums, smoothing = matrix @ values[dependency.source], dependency.smoothing
        prior = smoothing * np.array(every[dependency.source].base_rate)
        means.append((sums + prior) / (sums.sum(axis=1, keepdims=True) + smoothing))
    return np.column_stack([means[each.dependency][:, each.column] for each in own.shares])


def with_shares(data: Dataset, shares: Sequence[Share], rows: Rows, values: Outputs) -> Dataset:
    """`data` and the predicates, which have `values` (a column each) on `rows`."""
    numbers, codes = np.unique(rounded(values, DECIMALS), return_inverse=True)
    texts = np.array([repr(number) for number in numbers.tolist()], dtype=object)
    domain = Domain(free_name("share", data), "number", texts)
    types = (*data.target.types, domain.name)
    # What a neighbour hears contains the example's own label, so rules must not reach it.
    tables = [
        Table(Predicate(each.name, types), np.column_stack([rows, column]), example_only=True)
        for each, column in zip(shares, codes.reshape(values.shape).astype(np.int32).T, strict=True)
    ]
    return data._with_tables(tables, [domain])
