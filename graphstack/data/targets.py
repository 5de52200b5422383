"""Choosing what to predict: a declared target, one of its classes, or any predicate."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from graphstack.data.rows import find_rows, row_keys, stack_rows
from graphstack.data.schema import Labels, Rows, Table, Target
from graphstack.errors import InputError, listing, unknown

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset

MAX_CLOSED_WORLD_EXAMPLES = 5_000_000


def retarget(data: "Dataset", wanted: str) -> "Dataset":
    """`data` with this target; a predicate that becomes the target stops being a fact."""
    known = [*data.declared, *data.tables, *(t.predicate.name for t in data.tables.values())]
    name, chosen_class = match_name(wanted, known), None
    if name is None and "=" in wanted:
        head, _, chosen_class = wanted.partition("=")
        name = match_name(head.strip(), known)
    if name is None:
        choices = {each for each in known if each not in data.tables}
        raise unknown("target", wanted.partition("=")[0], choices)
    if name not in data.declared:
        data, name = _declare(data, name)
    if data.declared[name].target.kind == "binary" and _is_yes(chosen_class):
        chosen_class = None
    if chosen_class is not None:
        name = f"{name}={_class_named(data.declared[name].target, chosen_class.strip())}"
    return data if name == data.target_name else data._sharing_facts(target_name=name)


def select_labels(data: "Dataset", name: str) -> Labels:
    """The labels for a name that `retarget` settled on."""
    if name in data.declared:
        return data.declared[name]
    base = max((each for each in data.declared if name.startswith(f"{each}=")), key=len)
    labels = data.declared[base]
    code = labels.target.classes.index(name[len(base) + 1 :])
    target = Target(name, labels.target.types, "binary")
    return replace(labels, target=target, values=(labels.values == code).astype(np.float64))


def match_name(wanted: str, known: Iterable[str]) -> str | None:
    """The known name that a user means: in any letter case, and a column with its table."""
    names = set(known)
    for spelling in (wanted, wanted.replace(".", "_"), wanted.rpartition(".")[2]):
        if spelling in names:
            return spelling
        alike = [name for name in names if name.casefold() == spelling.casefold()]
        if len(alike) == 1:
            return alike[0]
    return None


def closed_world(data: "Dataset", types: tuple[str, ...], name: str) -> Rows:
    """Every combination of entities of these types within each world."""
    members = [
        [data.entities[each][data.entities[each][:, 0] == world, 1] for each in types]
        for world in range(len(data.worlds))
    ]
    size = sum(math.prod(map(len, columns)) for columns in members)
    if size > MAX_CLOSED_WORLD_EXAMPLES:
        raise InputError(
            f"Taking every unstated {name} as false would make {size:,} examples; the limit is "
            f"{MAX_CLOSED_WORLD_EXAMPLES:,}. List the negative examples in the source instead."
        )
    return np.concatenate([
        stack_rows(world, [grid.ravel() for grid in np.meshgrid(*columns, indexing="ij")])
        for world, columns in enumerate(members)
    ])  # fmt: skip


def _is_yes(text: str | None) -> bool:
    return text is not None and text.strip().casefold() in ("1", "true", "yes")


def _class_named(target: Target, wanted: str) -> str:
    if target.kind != "classes":
        raise InputError(f"{target.name} has no named classes. Leave out '={wanted}'.")
    alike = [name for name in target.classes if name.casefold() == wanted.casefold()]
    if wanted not in target.classes and len(alike) != 1:
        raise unknown(f"class of {target.name}", wanted, target.classes)
    return wanted if wanted in target.classes else alike[0]


def _declare(data: "Dataset", name: str) -> tuple["Dataset", str]:
    keys = data._keys_named(name)
    if len(keys) > 1:
        raise InputError(f"{name} has several arities. Name one as the target: {listing(keys)}.")
    table = data.tables[keys[0]]
    labels = _labels_from_facts(data, table)
    name = labels.target.name
    notes = [f"Every {name} that is not stated is taken as false (closed world)."]
    return replace(
        data.without(keys),
        declared=dict(sorted({**data.declared, name: labels}.items())),
        warnings=(*data.warnings, *(notes if labels.target.kind == "binary" else ())),
    ), name


def _labels_from_facts(data: "Dataset", table: Table) -> Labels:
    name, types = table.predicate
    entities = [i for i, each in enumerate(types) if data.domains[each].kind == "entity"]
    others = [i for i in range(len(types)) if i not in entities]
    if not entities or len(others) > 1 or not len(table.rows):
        raise InputError(
            f"{table.predicate.key} cannot be a target: it needs facts about one or more "
            "entities, with at most one value. Choose another predicate."
        )
    entity_types = tuple(types[i] for i in entities)
    if others:
        rows = table.rows[:, [0, *(i + 1 for i in entities)]]
        _, first, counts = np.unique(row_keys(rows), return_index=True, return_counts=True)
        if counts.max() > 1:
            ids = data._decode(entity_types, rows[first[[counts.argmax()]]])
            raise InputError(
                f"{name} cannot be a target: {listing(column[0] for column in ids)} has "
                f"{counts.max()} values of it. Choose a predicate with one value an example."
            )
        rows, codes = rows[first], table.rows[first, others[0] + 1]
        domain = data.domains[types[others[0]]]
        if domain.kind == "number" and len(np.unique(codes)) > 2:
            target, values = Target(name, entity_types, "number"), domain.numbers[codes]
        else:
            classes, values = np.unique(domain.values[codes], return_inverse=True)
            target = Target(name, entity_types, "classes", tuple(classes))
    else:
        rows = closed_world(data, entity_types, name)
        target, values = Target(name, entity_types, "binary"), find_rows(rows, table.rows) >= 0
    return Labels(target, rows, values.astype(np.float64), np.zeros(len(rows), np.int8), rows[:0])
