"""What a fitted stack is made of: levels, and the predicates that each level adds to the facts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Domain, Mode, Predicate, Rows, Table
from graphstack.model import Level, Outputs

# Just over a half: two sums of the same votes in different orders round alike, ties included.
ROUNDING = 0.500001
MOST_VALUES = 100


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

    The paper's are facts like any other. The default variant's are all that a level may test,
    unless it reads the facts: the lower level's own prediction stands for the rest.
    """
    target = data.target
    if not level.predicates:
        return data
    if level.predicates[0].kind == "majority":
        return data._with_tables([
            Table(Predicate(each.name, target.types), rows[holds.astype(bool)])
            for each, holds in zip(level.predicates, values.T, strict=True)
        ])  # fmt: skip
    names = [each.name for each in level.predicates]
    modes = tuple(m for m in data.modes if level.reads_facts and not _has_vocabulary(data, m))
    return with_numbers(data._sharing_facts(modes=modes), names, rows, values, level.decimals)


def _has_vocabulary(data: Dataset, mode: Mode) -> bool:
    """Level 0 has read the words. To search them again would take most of a level's time."""
    marked = zip(mode.marks, data.tables[mode.key].predicate.types, strict=True)
    return any(mark == "#" and len(data.domains[name]) > MOST_VALUES for mark, name in marked)


def with_numbers(
    data: Dataset, names: Sequence[str], rows: Rows, values: NDArray[np.float64], decimals: int
) -> Dataset:
    """`data` and a predicate for each column of `values`, which holds of the rows that have one."""
    if not names:
        return data
    numbers, codes = np.unique(rounded(values, decimals), return_inverse=True)
    domain = Domain(free_name("vote", data), "number", numbers[~np.isnan(numbers)] + 0.0)
    types = (*data.target.types, domain.name)
    facts = (
        np.column_stack([rows, each]) for each in codes.astype(np.int32).reshape(values.shape).T
    )
    # A neighbour's vote may contain the example's own label, so the search must not reach it.
    tables = [
        Table(Predicate(name, types), each[each[:, -1] < len(domain)], example_only=True)
        for name, each in zip(names, facts, strict=True)
    ]
    modes = (Mode(name, ("+",) * len(data.target.types) + ("-",)) for name in names)
    return data._with_tables(tables, [domain])._sharing_facts(modes=(*data.modes, *modes))


def rounded(values: NDArray[np.float64], decimals: int) -> NDArray[np.float64]:
    """Numbers as a level's trees see them."""
    return np.floor(values * 10.0**decimals + ROUNDING) / 10.0**decimals
