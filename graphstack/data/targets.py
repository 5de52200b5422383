"""Choosing what to predict: a declared target, some of its classes, or any predicate."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from graphstack.data.origins import (
    Origin,
    listed_rows,
    origins_of,
    other_parts,
    split_name,
    with_origins,
)
from graphstack.data.pairs import sample_note, unstated
from graphstack.data.questions import is_question, parse_question
from graphstack.data.reading import as_written
from graphstack.data.rows import find_rows, row_keys, unique_rows
from graphstack.data.schema import SPLITS, Labels, Table, Target
from graphstack.errors import InputError, listing, unknown

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset


def retarget(data: "Dataset", wanted: str) -> "Dataset":
    """`data` with this target; a predicate that becomes the target stops being a fact.

    All other facts stay, as a fitted model needs. To learn from the data, screen it afterwards.
    """
    if is_question(wanted):
        wanted = parse_question(wanted).name
        if wanted not in data.declared:
            raise InputError(
                f"A question is answered as the tables are read, and {data.name} has been read. "
                "Give it as the --target of their path, with a --horizon."
            )
    keys = [*data.tables, *data._aside]
    known = [*data.declared, *keys, *(key.rpartition("/")[0] for key in keys)]
    name, chosen_class = match_name(wanted, known), None
    if name is None and "=" in wanted:
        head, _, chosen_class = wanted.partition("=")
        name = match_name(head.strip(), known)
    if name is None:
        choices = {each for each in known if each not in keys}
        raise unknown("target", wanted.partition("=")[0], choices)
    if name not in data.declared:
        data, name = _declare(data, name)
    if data.timing is not None and data.declared[name].target.types != (data.timing.examples,):
        raise InputError(
            f"The examples of {data.name} are the rows of {data.timing.examples}, each with a "
            f"time, and {name} is not about those. Load the tables again with this target."
        )
    if data.declared[name].target.kind == "binary" and _is_yes(chosen_class):
        chosen_class = None
    if chosen_class is not None:
        name = (
            f"{name}={','.join(_classes_named(data.declared[name].target, chosen_class.strip()))}"
        )
    return data if name == data.target_name else data._sharing_facts(target_name=name)


def select_labels(data: "Dataset", name: str) -> Labels:
    """The labels for a name that `retarget` settled on."""
    if name in data.declared:
        return data.declared[name]
    base = base_name(data, name)
    labels = data.declared[base]
    codes = [
        *map(labels.target.classes.index, _classes_named(labels.target, name[len(base) + 1 :]))
    ]
    target = Target(name, labels.target.types, "binary")
    return replace(labels, target=target, values=np.isin(labels.values, codes).astype(np.float64))


def base_name(data: "Dataset", name: str) -> str:
    """The declared target that a name such as `topic=Theory` is about."""
    return max((each for each in data.declared if f"{name}=".startswith(f"{each}=")), key=len)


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


def named(kind: str, wanted: str, known: Iterable[str]) -> str:
    """The known name that is `wanted`, in any letter case."""
    names = list(known)
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    if wanted not in names and len(alike) != 1:
        raise unknown(kind, wanted, names)
    return wanted if wanted in names else alike[0]


def _is_yes(text: str | None) -> bool:
    return text is not None and text.strip().casefold() in ("1", "true", "yes")


def _classes_named(target: Target, wanted: str) -> list[str]:
    """One class, whose name may hold a comma, or else several, as in `B,D`."""
    is_one = wanted.casefold() in map(str.casefold, target.classes)
    parts = [wanted] if is_one else wanted.split(",")
    return sorted({_class_named(target, part.strip()) for part in parts})


def _class_named(target: Target, wanted: str) -> str:
    if target.kind != "classes":
        raise InputError(f"{target.name} has no named classes. Leave out '={wanted}'.")
    return named(f"class of {target.name}", wanted, target.classes)


def _declare(data: "Dataset", name: str) -> tuple["Dataset", str]:
    keys = data._keys_named(name)
    if len(keys) > 1:
        raise InputError(f"{name} has several arities. Name one as the target: {listing(keys)}.")
    tables = {**data.tables, **{key: table for key, (table, _) in data._aside.items()}}
    origins, table = origins_of(data), tables[keys[0]]
    origin = origins.get(keys[0], Origin("stated"))
    name, types = table.predicate
    about = _entity_types(data, table)
    if not about or len(types) > len(about) + 1 or not len(table.rows):
        raise InputError(
            f"{table.predicate.key} cannot be a target: it needs facts about one or more "
            "entities, with at most one value. Choose another predicate."
        )
    if len(types) == len(about):
        labels, notes = _flag_labels(data, table, origin)
    else:
        is_training = split_name(origin.owner)[1] == "train"
        parts = {
            key: part
            for key, part in other_parts(origins, origin).items()
            if is_training and key in tables and _entity_types(data, tables[key]) == about
        }
        tested = [key for key in parts if parts[key] == "test"]
        splits = {key: parts.get(key) or "train" for key in [*keys, *parts]}
        is_split = set(splits.values()) != {"train"}
        labels = _value_labels(data, [(tables[k], splits[k] if is_split else None) for k in splits])
        notes = [f"The test examples of {name} are those of {listing(tested)}."] if tested else []
        keys = list(splits)
    return replace(
        data._less(keys),
        declared=dict(sorted({**data.declared, name: labels}.items())),
        warnings=(*data.warnings, *notes),
        about=with_origins(data.about, origins),
    ), name


def _entity_types(data: "Dataset", table: Table) -> tuple[str, ...]:
    return tuple(each for each in table.predicate.types if data.domains[each].kind == "entity")


def _flag_labels(data: "Dataset", table: Table, origin: Origin) -> tuple[Labels, list[str]]:
    """Where the source says which are false, the rest are unlabelled; elsewhere they are false."""
    name, types = table.predicate
    false, missing = (listed_rows(data, types, x or ()) for x in (origin.false, origin.missing))
    rows, notes, drawn = np.concatenate([table.rows, false]), [], None
    if closed := sorted(set(range(len(data.worlds))) - set(false[:, 0].tolist())):
        known = np.concatenate([table.rows, missing])
        others, drawn = unstated(data._less([table.predicate.key]), types, name, known, closed)
        rows = np.concatenate([rows, others])
        if origin.kind != "property" or origin.missing is None or drawn:
            closing = f"Every {name} that is not stated is taken as false (closed world)."
            notes = [closing + sample_note(drawn)]
    rows = unique_rows(rows)
    values = (find_rows(rows, table.rows) >= 0).astype(np.float64)
    unlabelled = unique_rows(missing[find_rows(missing, rows) < 0]) if len(types) > 1 else rows[:0]
    splits = np.zeros(len(rows), np.int8)
    return Labels(Target(name, types, "binary"), rows, values, splits, unlabelled, drawn), notes


def _value_labels(data: "Dataset", parts: list[tuple[Table, str | None]]) -> Labels:
    """The first table names the target. Each gives the labels of one split, or of none."""
    name, types = parts[0][0].predicate.name, _entity_types(data, parts[0][0])
    keyed, texts, are_numbers = [], [], True
    for table, split in parts:
        domains = [data.domains[each] for each in table.predicate.types]
        place, domain = next((i, d) for i, d in enumerate(domains, start=1) if d.kind != "entity")
        rows = np.delete(table.rows, place, axis=1)
        _, first, counts = np.unique(row_keys(rows), return_index=True, return_counts=True)
        if counts.max(initial=0) > 1:
            ids = data._decode(types, rows[first[[counts.argmax()]]])
            raise InputError(
                f"{name} cannot be a target: {listing(column[0] for column in ids)} has "
                f"{counts.max()} values of it. Choose a predicate with one value an example."
            )
        keyed.append(np.insert(rows, rows.shape[1], SPLITS.index(split), axis=1))
        texts.append(as_written(data, table.predicate, domain)[table.rows[:, place]])
        are_numbers &= domain.kind == "number"
    rows = np.concatenate(keyed)
    first = np.unique(row_keys(rows), return_index=True)[1]
    codes, classes = pd.factorize(np.concatenate(texts)[first], sort=True)
    if are_numbers and len(classes) > 2:
        target, values = Target(name, types, "number"), classes.astype(np.float64)[codes]
    else:
        target, values = Target(name, types, "classes", tuple(classes)), codes.astype(np.float64)
    rows, splits = rows[first, :-1], rows[first, -1].astype(np.int8)
    return Labels(target, rows, values, splits, rows[:0])
