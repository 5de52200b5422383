"""Complete labels as history: the one exception to "labels are not facts".

Each labelled example gets a twin, its outcome, which has the example's links and categories and its
label. An outcome is dated by when the label was complete, so it is a dated row like any other.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from graphstack.data.origins import Origin, origins_of
from graphstack.data.rows import unique_rows
from graphstack.data.samples import is_sample
from graphstack.data.schema import Domain, Mode, Predicate, Table, default_modes
from graphstack.data.spelling import NO, YES
from graphstack.data.timing import NEVER, TICK, whole_ticks

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset


class Outcomes(NamedTuple):
    """The names that outcomes have in a dataset. `copies` has each predicate's original."""

    type: str
    label: Predicate
    copies: dict[str, Predicate]  # by "name/arity"
    columns: dict[str, Origin]


def outcomes_of(data: "Dataset") -> Outcomes:
    """`data` is without them."""
    assert data.timing is not None
    name, origins = "outcomes", origins_of(data)
    taken = [*data.domains, *data.tables]
    while any(each.startswith(name) for each in taken):
        name = f"past_{name}"
    used, target = {mode.key for mode in data.modes}, data.target.name
    own = origins.get(f"{target}/1") or origins.get(f"{target}/2")
    column = own.column if own and own.column else target
    label = Predicate(f"{name}_{column}", (name, f"{name}_value"))
    copies, columns = {}, {label.key: Origin("column", name, column)}
    for key, table in data.tables.items():
        types, origin = table.predicate.types, origins.get(key) or Origin("unknown")
        is_own = len(types) == 2 and types.count(data.timing.examples) == 1 and key in used
        if is_own and not table.example_only and data.domains[types[1]].kind != "number":
            is_column = origin.kind in ("link", "column") and origin.owner == data.timing.examples
            if origin.kind == "link" and not is_column:  # a child of the example
                continue
            stem = origin.column if is_column else table.predicate.name
            if (copy := f"{name}_{stem}/2") not in columns:
                copies[copy] = table.predicate
                columns[copy] = Origin(origin.kind, name, stem)
    return Outcomes(name, label, copies, columns)


def with_outcomes(data: "Dataset") -> "Dataset":
    """`data` and the outcomes of its target's labels."""
    if with_outcomes not in data._own_cache:
        data._own_cache[with_outcomes] = _with_outcomes(data)
    found: Dataset = data._own_cache[with_outcomes]
    return found


def _with_outcomes(data: "Dataset") -> "Dataset":
    timing, labels, names = data.timing, data.labels, outcomes_of(data)
    assert timing is not None
    dates = np.full(len(timing.at), NEVER)
    dates[labels.rows[:, 1]] = whole_ticks(timing.complete(labels.rows) - TICK)
    if labels.target.kind == "number":
        values, codes = Domain.sorting(names.label.types[1], "number", pa.array(labels.values))
    else:
        classes = labels.target.classes or (NO, YES)
        values = Domain.of(names.label.types[1], "category", classes)
        codes = values.encode(classes)[labels.values.astype(np.intp)]
    tables = [
        Table(names.label, unique_rows(np.column_stack([labels.rows, codes]).astype(np.int32)))
    ]
    for key, original in names.copies.items():
        types = tuple(names.type if each == timing.examples else each for each in original.types)
        tables.append(
            Table(Predicate(key.removesuffix("/2"), types), data.tables[original.key].rows)
        )
    twins = replace(data.domains[timing.examples], name=names.type)
    domains = {**data.domains, twins.name: twins, values.name: values}

    def is_open(mode: Mode) -> bool:
        """A sample lacks the outcomes wherever it lacks the examples."""
        original, place = names.copies.get(mode.key), mode.marks.index("+")
        ways = (each.marks[place] for each in data.modes if original and each.key == original.key)
        return not (original and is_sample(data)) or "+" in ways

    origins = {key: each.to_json() for key, each in (origins_of(data) | names.columns).items()}
    return replace(
        data,
        domains=domains,
        entities={**data.entities, names.type: data.entities[timing.examples]},
        tables={**data.tables, **{table.predicate.key: table for table in tables}},
        modes=(
            *data.modes,
            *(m for each in tables for m in default_modes(each.predicate, domains) if is_open(m)),
        ),
        about={**data.about, "origins": origins},
        timing=replace(timing, dated={**timing.dated, names.type: dates}),
    )
