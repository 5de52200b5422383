"""graphstack.json: what an export's fact files cannot say, so that it reads back whole."""

import hashlib
import json
from collections.abc import Iterable
from itertools import chain
from typing import Any, Final, Literal

from pydantic import BaseModel, FiniteFloat, ValidationError

from graphstack.data.schema import Kind, TargetKind
from graphstack.errors import GraphstackError
from graphstack.logic.source import Source

FORMAT: Final = "graphstack-facts"
FORMAT_VERSION = 1
# Where a folder holds several worlds, this and a world's number begin each world's lines.
WORLD_MARK = "% world "

Split = Literal["train", "test", "validation"] | None


class Batch(BaseModel):
    world: int
    columns: list[list[str]]
    values: list[str | FiniteFloat] = []
    split: Split = None


class TargetNotes(BaseModel):
    """`labelled` holds the examples that the example files do not give in full."""

    types: list[str]
    kind: TargetKind
    labelled: list[Batch]
    unlabelled: list[Batch]


class Notes(BaseModel):
    format: Literal["graphstack-facts"]
    format_version: int
    name: str
    target: str
    worlds: list[str]
    folders: dict[str, list[int]]  # the worlds whose facts are in each
    splits: dict[str, Split]  # the split of each folder that has examples of its own
    digest: str | None  # of the example files, if they only show labels that are in `targets`
    helper: str | None  # a predicate that is there only to tell the jars the classes apart
    predicates: list[tuple[str, list[str]]]
    kinds: dict[str, Kind]
    spellings: dict[str, dict[str, str]]  # for each number type, from the jars' spelling to ours
    targets: dict[str, TargetNotes]
    entities: dict[str, list[Batch]]  # those that are in no fact and no example
    derived: int
    about: dict[str, Any]


def digest_of(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(text.strip() for text in texts).encode()).hexdigest()


def damaged(source: Source, detail: str) -> GraphstackError:
    return GraphstackError(
        f"{source.name} is damaged: {detail}. Export the dataset again, or remove that file to "
        "read the rest as plain fact files."
    )


def parse_notes(source: Source) -> Notes:
    try:
        document = json.loads(source.text)
    except (ValueError, RecursionError) as error:
        raise damaged(source, str(error)) from error
    version = document.get("format_version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise GraphstackError(
            f"{source.name} has format version {version}, and this graphstack reads up to "
            f"{FORMAT_VERSION}. Upgrade graphstack."
        )
    try:
        notes = Notes.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(source, f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    if not _consistent(notes):
        raise damaged(source, "its worlds, folders, targets and examples do not agree")
    return notes


def _consistent(notes: Notes) -> bool:
    shapes = [(batch, 1) for batches in notes.entities.values() for batch in batches]
    for target in notes.targets.values():
        shapes += [(batch, len(target.types)) for batch in (*target.labelled, *target.unlabelled)]
        for batch in target.labelled:
            fitting = [v for v in batch.values if isinstance(v, str) == (target.kind == "classes")]
            if {len(batch.values), *map(len, batch.columns)} != {len(fitting)}:
                return False
    worlds = [*(batch.world for batch, _ in shapes), *chain(*notes.folders.values())]
    return (
        len(set(notes.worlds)) == len(notes.worlds)
        and all(0 <= world < len(notes.worlds) for world in worlds)
        and all(len(b.columns) == n and len(set(map(len, b.columns))) == 1 for b, n in shapes)
        and notes.splits.keys() <= notes.folders.keys()
        and all(notes.folders.values())
        and (notes.digest is not None or notes.target in notes.targets)
    )
