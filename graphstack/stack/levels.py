"""What a fitted stack is made of: levels, and the predicates that each level adds to the facts."""

import typing
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Domain, Mode, Predicate, Rows, Table
from graphstack.stack.templates import Template

# A row for each example, and a column of probabilities for each class or one of numbers.
Outputs = NDArray[np.float64]
# Sources by their places. An example needs one of each group.
Groups = tuple[tuple[int, ...], ...]

# Just over a half: two sums of the same votes in different orders round alike, ties included.
ROUNDING = 0.500001


@dataclass(frozen=True)
class Stacked:
    """A predicate made from column `column` of a lower level's outputs; `label` names its class.

    - `majority`: the paper's. It holds or not, by the template's rule on hard votes.
    - `own`: a number, the lower level's output for the example itself.
    - `vote`: a number, (sum of weight * ballot + smoothing * base rate) / (sum of weight +
      smoothing) over the template's voters.
    """

    name: str
    kind: typing.Literal["majority", "own", "vote"]
    template: Template | None
    column: int
    label: str | None


@dataclass(frozen=True, eq=False)
class Level:
    """A fitted estimator, and how the predictions of level `source` become its predicates.

    If it `uses_labels`, a voter whose label is known casts that instead of a prediction. The
    trees see each number rounded to `decimals` places.

    Almost every training example had a voter by the `templates` in `needs_voters`, and one with a
    known label by those in `needs_labels`. A lower level scores an example that has not.
    """

    index: int
    estimator: Any
    source: int | None = None
    uses_labels: bool = False
    predicates: tuple[Stacked, ...] = ()
    base_rate: tuple[float, ...] = ()
    smoothing: float = 0.0
    decimals: int = 0
    needs_voters: Groups = ()
    needs_labels: Groups = ()

    @property
    def templates(self) -> list[Template]:
        return list(dict.fromkeys(each.template for each in self.predicates if each.template))


class Poll(NamedTuple):
    """Who votes and what each says; `labelled` marks those who say their known label."""

    rows: Rows
    ballots: Outputs
    labelled: NDArray[np.bool_]


class Said(NamedTuple):
    """What a level heard and said about some rows.

    Row i got its `values`, one for each predicate, from `polls[heard[i]]`, smoothed toward that
    poll's base rate. A training example's `outputs` are out of fold, or None if none were made.
    """

    level: Level
    outputs: Outputs | None
    values: NDArray[Any]
    heard: NDArray[np.intp]
    polls: Sequence[Poll] = ()
    base_rates: Sequence[tuple[float, ...]] = ()

    @classmethod
    def unstacked(cls, level: Level, count: int, outputs: Outputs | None = None) -> "Said":
        return cls(level, outputs, np.empty((count, 0)), np.zeros(count, np.intp))


class Known(NamedTuple):
    """Labels that may vote: one-hot rows for classes, or one column of numbers."""

    rows: Rows
    values: Outputs


def chain_to(levels: Sequence[Level], index: int) -> list[Level]:
    """The levels that a prediction of level `index` passes through, from level 0."""
    chain = [levels[index]]
    while chain[0].source is not None:
        chain.insert(0, levels[chain[0].source])
    return chain


def outputs_of(estimator: Any, data: Dataset, rows: Rows, classes: NDArray[Any] | None) -> Outputs:
    """An estimator's outputs; a class that its fold did not have gets a probability of zero."""
    X = data._frame(rows)
    if classes is None:
        return estimator.predict(X, data=data)[:, None]
    outputs = np.zeros((len(rows), len(classes)))
    outputs[:, np.searchsorted(classes, estimator.classes_)] = estimator.predict_proba(X, data=data)
    return outputs


def free_name(wanted: str, data: Dataset, taken: Sequence[str] = ()) -> str:
    """`wanted`, lengthened until no predicate, target or type of `data` has it in any case."""
    used = [*(table.predicate.name for table in data.tables.values()), *data.declared]
    folded = {name.casefold() for name in (*used, *data.domains, *taken)}
    while wanted.casefold() in folded:
        wanted += "_"
    return wanted


def with_predicates(data: Dataset, level: Level, rows: Rows, values: NDArray[Any]) -> Dataset:
    """`data` and the level's predicates, which have `values` (a column each) on `rows`.

    The paper's are facts like any other. The default variant's are all that its upper levels
    may test: the lower level's own prediction stands for the rest.
    """
    target = data.target
    if not level.predicates:
        return data
    if level.predicates[0].kind == "majority":
        return data._with_tables([
            Table(Predicate(each.name, target.types), rows[holds.astype(bool)])
            for each, holds in zip(level.predicates, values.T, strict=True)
        ])  # fmt: skip
    domain, codes = _number_domain(free_name("vote", data), values, level.decimals)
    types = (*target.types, domain.name)
    # A neighbour's vote contains the example's own label, so rules must not reach it.
    tables = [
        Table(Predicate(each.name, types), np.column_stack([rows, column]), example_only=True)
        for each, column in zip(level.predicates, codes.T, strict=True)
    ]
    marks = ("+",) * len(target.types) + ("-",)
    modes = tuple(Mode(each.name, marks) for each in level.predicates)
    return data._with_tables(tables, [domain])._sharing_facts(modes=modes)


def rounded(values: NDArray[np.float64], decimals: int) -> NDArray[np.float64]:
    """Numbers as a level's trees see them."""
    return np.floor(values * 10.0**decimals + ROUNDING) / 10.0**decimals


def _number_domain(
    name: str, values: NDArray[np.float64], decimals: int
) -> tuple[Domain, NDArray[np.int32]]:
    numbers, codes = np.unique(rounded(values, decimals), return_inverse=True)
    texts = np.array([repr(number) for number in numbers.tolist()], dtype=object)
    return Domain(name, "number", texts), codes.reshape(values.shape).astype(np.int32)
