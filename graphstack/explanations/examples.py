"""Finding the examples that a user names, in the model's dataset or in another."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graphstack.data import Dataset, Labels, Rows, Target
from graphstack.data.examples import id_columns, subject_ids
from graphstack.data.rows import find_rows
from graphstack.data.targets import retarget
from graphstack.data.text import as_text
from graphstack.errors import InputError, listing
from graphstack.formats.source import read_for_model
from graphstack.markup.text import shown
from graphstack.translate.subject import Subject


def new_data(subject: Subject, source: Any, **how: Any) -> Dataset | None:
    """A path, tables or a graph, read as the model's data was."""
    if source is not None:
        return read_for_model(source, subject.ensemble.reading, **how)
    if how.get("at") is not None or how.get("active") is not None:
        return read_for_model(subject.data, subject.ensemble.reading, **how)
    if given := [name for name, value in how.items() if value is not None]:
        raise InputError(
            f"{listing(given)} is for reading new data. Name that with --dataset (data=)."
        )
    return None


def fitting(subject: Subject, data: Dataset | None) -> Dataset:
    """`data` with the model's target, which it need have no labels of, if it fits the rules."""
    own = subject.data
    if data is None or data is own:
        return own
    return with_target(subject.model.adopt(data), own.target_name, own.target)


def with_target(data: Dataset, name: str | None, target: Target) -> Dataset:
    if name is None or data.target_name == name:
        return data
    try:
        return retarget(data, name)
    except InputError:
        labels, base = Labels.none(target), data.declared.get(name.partition("=")[0])
        # With no label of the model's class, the pairs to be scored are still listed.
        if base and base.target.types == target.types:
            labels = replace(labels, unlabelled=base.unlabelled)
        return data._sharing_facts(declared={**data.declared, name: labels}, target_name=name)


def locate(data: Dataset, examples: Any, world: str | None = None) -> Rows:
    """Rows for an X, or for ids: one an example, or a tuple or "a,b" for a target of several.

    An id that several worlds have means the one in which it is to be tested or predicted.
    """
    target = data.target
    if not isinstance(examples, pd.DataFrame):
        lone = isinstance(examples, str) or not isinstance(examples, Iterable)
        if data.timing is not None and data.timing.subjects:
            return data._encode(
                [_timed_id(data, each) for each in ([examples] if lone else examples)]
            )
        ids = [_ids(each, target) for each in ([examples] if lone else examples)]
        examples = pd.DataFrame(ids, columns=target.columns, dtype=object)
    if world is not None and world not in data.worlds:
        raise InputError(f"{data.name} has no world {world!r}. It has: {listing(data.worlds)}.")
    if len(data.worlds) > 1 and "world" not in examples and examples.shape[1] == len(target.types):
        examples = examples.assign(world=world or _likeliest_worlds(data, examples))
    return data._encode(examples)


def example_name(target: Target, ids: Iterable[str]) -> str:
    """Such as "paper 35", or "advisedBy(ann, bob)"."""
    texts = [shown(each) for each in ids]
    if len(texts) == 1:
        return f"{shown(target.types[0])} {texts[0]}"
    return f"{shown(target.name)}({', '.join(texts)})"


def _ids(example: Any, target: Target) -> list[str]:
    if isinstance(example, str) and len(target.types) > 1:
        example = [each.strip() for each in example.split(",")]
    lone = isinstance(example, str) or not isinstance(example, Iterable)
    ids = [as_text(each) for each in ([example] if lone else example)]
    if len(ids) != len(target.types):
        raise InputError(
            f"An example of {target.name} is named by {len(target.types)} "
            f"id{'s' * (len(target.types) > 1)} ({listing(target.columns)}), but {len(ids)} "
            f"{'was' if len(ids) == 1 else 'were'} given: {listing(ids, 5)}."
        )
    return ids


def _timed_id(data: Dataset, example: Any) -> str:
    """Of an entity and a time; or of an entity alone, at the date asked for or else its last."""
    timing = data.timing
    assert timing is not None
    lone = isinstance(example, str) or not isinstance(example, Iterable)
    parts, domain = [example] if lone else list(example), data.domains[timing.examples]
    if len(parts) == len(timing.subjects) + 1:
        return str(domain.values[data._encode([parts])[0, 1]])
    ids = [as_text(each) for each in parts]
    if len(ids) != len(timing.subjects) or domain.code(ids[0]) >= 0:
        return "/".join(ids)
    same = [column == each for column, each in zip(subject_ids(data), ids, strict=True)]
    codes = np.flatnonzero(np.all(same, axis=0))
    if timing.wanted is not None:
        codes = np.intersect1d(codes, timing.wanted)
    if not len(codes):
        when = "" if timing.wanted is None else " at that date, since it is unknown or not active"
        raise InputError(f"{data.name} has no example of {listing(map(repr, ids))}{when}.")
    return str(domain.values[codes[timing.at[codes].argmax()]])


def _likeliest_worlds(data: Dataset, examples: pd.DataFrame) -> list[str]:
    types, labels = data.target.types, data.labels
    columns = examples[id_columns(data, data.target, examples)].to_numpy(object).T
    codes = [data.domains[t].encode(map(as_text, c)) for t, c in zip(types, columns, strict=True)]
    merits = []
    for world in range(len(data.worlds)):
        rows = np.column_stack([np.full(len(examples), world), *codes]).clip(0).astype(np.int32)
        present = [
            find_rows(rows[:, [0, place]], data.entities[name]) >= 0
            for place, name in enumerate(types, start=1)
        ]
        listed = find_rows(rows, np.concatenate([labels.rows, labels.unlabelled])) >= 0
        merits.append(4 * np.all(present, axis=0) + 2 * listed + (data.worlds[world] == "test"))
    return [data.worlds[best] for best in np.argmax(merits, axis=0)]
