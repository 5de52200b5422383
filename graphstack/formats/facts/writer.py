"""A Dataset as the texts of a BoostSRL folder, with notes that make the round trip lossless."""

import json
import logging
from typing import NamedTuple

import numpy as np

from graphstack.data import Dataset, Labels, Rows
from graphstack.data.schema import SPLITS
from graphstack.data.splits import make_splits
from graphstack.errors import InputError
from graphstack.formats.facts.fact_text import FactText, constant, mode_texts
from graphstack.formats.facts.jar_view import jar_view, with_binned_votes
from graphstack.formats.facts.notes import (
    FORMAT,
    FORMAT_VERSION,
    Batch,
    Notes,
    Split,
    TargetNotes,
    digest_of,
)

_log = logging.getLogger("graphstack")


class Export(NamedTuple):
    modes: list[str]
    folders: dict[str, dict[str, str]]  # "train" and "test", each with "pos", "neg" and "facts"
    notes: str


def to_texts(data: Dataset) -> Export:
    data = with_binned_votes(data)
    view = jar_view(data)
    labels, target = view.labels, view.labels.target
    splits = _own_splits(labels)
    chosen = {name: labels.splits == SPLITS.index(split) for name, split in splits.items()}
    if "test" not in splits:
        held = _held_out(data, chosen["train"])
        chosen = {"train": chosen["train"] & ~held, "test": held}
        splits["test"] = splits["train"]
    worlds = {name: set(labels.rows[mask, 0].tolist()) for name, mask in chosen.items()}
    everywhere = set(range(len(data.worlds)))
    worlds["train"] = worlds["train"] or everywhere
    worlds["test"] = (worlds["test"] | everywhere - worlds["train"]) or everywhere
    writers = {name: FactText(view.data, worlds[name]) for name in chosen}
    folders = {name: _example_texts(writers[name], labels, chosen[name]) for name in chosen}
    digest = digest_of(texts[role] for texts in folders.values() for role in ("pos", "neg"))
    folders["train"]["facts"] = facts = writers["train"].facts()
    same_facts = worlds["test"] == worlds["train"]
    folders["test"]["facts"] = facts if same_facts else writers["test"].facts()
    in_files = data.target_name in data.declared and data.target.kind != "classes"
    notes = Notes(
        format=FORMAT,
        format_version=FORMAT_VERSION,
        name=data.name,
        target=data.target.name,
        worlds=list(data.worlds),
        folders={name: sorted(each) for name, each in worlds.items()},
        splits=splits,
        digest=None if in_files else digest,
        helper=view.helper,
        predicates=[(t.predicate.name, list(t.predicate.types)) for t in data.tables.values()],
        kinds={name: domain.kind for name, domain in data.domains.items()},
        spellings=_spellings(data),
        targets={
            name: _target_notes(data, each, splits if in_files and each is data.labels else {})
            for name, each in data.declared.items()
        },
        entities=_lone_entities(data),
        derived=data.derived,
        about=dict(data.about),
    )
    modes = mode_texts(view.data, target.name, target.types)
    return Export(modes, folders, json.dumps(notes.model_dump()) + "\n")


def _own_splits(labels: Labels) -> dict[str, Split]:
    order: list[Split] = ["train", None, "test"]
    present = [s for s in order if (labels.splits == SPLITS.index(s)).any()]
    splits: dict[str, Split] = {"train": present[0] if present else None}
    return {**splits, "test": "test"} if "test" in present[1:] else splits


def _held_out(data: Dataset, written: np.ndarray) -> np.ndarray:
    """The test of a default run, among the jars' examples: several for each of many classes."""
    held = np.zeros(len(data.labels.rows), bool)
    try:
        split = make_splits(data)[0]
    except InputError:
        _log.info("%s has too few labels to split, so there are no test examples.", data.name)
    else:
        held[split.test] = True
        _log.info("%s has no test split of its own, so the test is %s.", data.name, split.name)
    return written & held.repeat(len(written) // max(1, len(held)))


def _example_texts(writer: FactText, labels: Labels, chosen: np.ndarray) -> dict[str, str]:
    name, types = labels.target.name, labels.target.types
    rows, values = labels.rows[chosen], labels.values[chosen]
    if labels.target.kind == "number":
        return {"pos": writer.numbers(name, types, rows, values), "neg": ""}
    return {
        "pos": writer.examples(name, types, rows[values == 1]),
        "neg": writer.examples(name, types, rows[values == 0]),
    }


def _spellings(data: Dataset) -> dict[str, dict[str, str]]:
    spellings = {
        name: {written: t for t in domain.values if (written := constant(data, name, t)) != t}
        for name, domain in data.domains.items()
        if domain.kind == "number" and not domain.is_time
    }
    return {name: changed for name, changed in spellings.items() if changed}


def _target_notes(data: Dataset, labels: Labels, in_files: dict[str, Split]) -> TargetNotes:
    target, labelled = labels.target, []
    names = np.array(target.classes, object)
    for code, split in enumerate(SPLITS):
        chosen = labels.splits == code
        if split in in_files.values():
            continue
        for batch in _batches(data, target.types, labels.rows[chosen]):
            values = labels.values[chosen & (labels.rows[:, 0] == batch.world)]
            values = names[values.astype(np.intp)] if target.kind == "classes" else values
            labelled.append(batch.model_copy(update={"values": values.tolist(), "split": split}))
    unlabelled = _batches(data, target.types, labels.unlabelled)
    return TargetNotes(
        types=list(target.types), kind=target.kind, labelled=labelled, unlabelled=unlabelled
    )


def _lone_entities(data: Dataset) -> dict[str, list[Batch]]:
    mentions = [(table.predicate.types, table.rows) for table in data.tables.values()]
    for labels in data.declared.values():
        mentions += [(labels.target.types, rows) for rows in (labels.rows, labels.unlabelled)]
    lone = {}
    for name, members in data.entities.items():
        mentioned = np.zeros((len(data.worlds), len(data.domains[name])), bool)
        for types, rows in mentions:
            for place in (place for place, each in enumerate(types, start=1) if each == name):
                mentioned[rows[:, 0], rows[:, place]] = True
        lone[name] = _batches(data, (name,), members[~mentioned[members[:, 0], members[:, 1]]])
    return {name: batches for name, batches in lone.items() if batches}


def _batches(data: Dataset, types: tuple[str, ...], rows: Rows) -> list[Batch]:
    return [
        Batch(world=w, columns=[c.tolist() for c in data._decode(types, rows[rows[:, 0] == w])])
        for w in np.unique(rows[:, 0]).tolist()
    ]
