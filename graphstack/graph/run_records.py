"""A run as it goes into the graph, and as it comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Rows


class PredicateRecord(NamedTuple):
    """A stacked predicate: column `column` of the ballots, put through `template`.

    `kind` is "majority", "vote" or "own"; the last has no template.
    """

    name: str
    kind: str
    template: str | None
    column: int


class PollRecord(NamedTuple):
    """Who voted in one round, and what each said, as ballots[voter, column].

    Each fold has its own poll, without its labels. The paper's variant has no base rate.
    """

    rows: Rows
    ballots: NDArray[np.float64]
    base_rate: Sequence[float] = ()


@dataclass(frozen=True, eq=False)
class LevelRecord:
    """One level's predictions, and the votes that it heard. Arrays are aligned with `rows`.

    Every voter is among `rows`.
    """

    index: int
    rows: Rows
    roles: Sequence[str]  # "out_of_fold", "test", "validation", "unused" or "unlabelled"
    predicted: NDArray[Any]  # truth values, class names or numbers
    probabilities: NDArray[np.float64] | None  # [row, class]
    scores: Mapping[str, float | None]
    source: int | None = None
    uses_labels: bool = False
    predicates: Sequence[PredicateRecord] = ()
    values: NDArray[Any] | None = None  # [row, predicate]
    polls: Sequence[PollRecord] = ()
    heard: NDArray[np.integer] | None = None  # the poll that gave each row its values
    smoothing: float = 0.0


@dataclass(frozen=True)
class StoredLevel:
    index: int
    source: int | None
    uses_labels: bool
    scores: dict[str, float | None]
    predicates: tuple[PredicateRecord, ...]
    has_ballots: bool


@dataclass(frozen=True)
class StoredRun:
    """A finished run. `settings` and `details` are JSON, as they were given."""

    id: str
    dataset: str
    load: str
    target: str
    types: tuple[str, ...]  # of the target's arguments
    columns: tuple[str, ...]  # that identify an example, as in an X
    classes: tuple[Any, ...]  # none for a number
    facts: tuple[str, ...]  # the keys of the predicates that were not left out
    created: str
    seconds: float
    settings: dict[str, Any]
    details: dict[str, Any]
    levels: tuple[StoredLevel, ...]
    format_version: int
    promoted: bool

    @property
    def final(self) -> StoredLevel:
        """The level that predicts."""
        return self.levels[-1]
