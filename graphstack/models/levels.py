"""What a fitted stack is made of: levels, and the predicates that each level adds to the facts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Domain, Mode, Predicate, Rows, Table
from graphstack.model import Level, Outputs

# Just over a half: two sums of the same votes in different orders round alike, ties included.
ROUNDING = 0.500001


def outputs_of(estimator: Any, data: Dataset, rows: Rows, classes: NDArray[Any] | None) -> Outputs:
    """An estimator's outputs; a class that its fold did not have gets a probability of zero."""
    X = data._frame(rows)
    if classes is None:
        return estimator.predict(X, data=data)[:, None]
    outputs = np.zeros((len(rows), len(classes)))
    outputs[:, np.searchsorted(classes, estimator.classes_)] = estimator._outputs(X, data)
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
