"""Turns any text into a label, relationship type or property name that nothing else has."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from graphstack.errors import InputError

LONGEST_NAME = 60
LONGEST_DATASET_NAME = 200

OWN_LABELS = (
    "GsClaim",
    "GsDataset",
    "GsEntity",
    "GsExample",
    "GsFact",
    "GsLevel",
    "GsLoad",
    "GsPrediction",
    "GsRun",
    "GsScores",
)
NOT_OURS = "&".join(f"!{label}" for label in OWN_LABELS)  # matches the user's own nodes
OWN_RELATIONSHIPS = ("HAS_ARGUMENT", "HAS_LEVEL", "PREDICTED", "STACKED")
TYPE_PREFIX = "GS_"
NO_TYPE = "GS_NONE"  # Cypher cannot list no types, and no dataset is given this one
OWN_ENTITY_PROPERTIES = ("dataset", "id", "load", "world")
KNOWN = "gs_known"  # after when a dated entity is visible
OWN_FACT_PROPERTIES = ("load", "predicate", "world")


class Names:
    """Hands out names in Neo4j's usual spelling, numbered where one is taken."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._last_number: dict[str, int] = {}

    def label(self, text: str, *, avoid: Iterable[str] = ()) -> str:
        """`GsPaper` stands in for a `Paper` that is among the labels to avoid."""
        name = usual_label(text)
        return self._fresh(f"Gs{name}" if name in avoid else name)

    def relationship(self, text: str, *, avoid: Collection[str] = ()) -> str:
        """`GS_CITES` stands in for a `CITES` that is among the types to avoid."""
        name = self._fresh(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", _plain(text)).upper())
        return self._numbered(TYPE_PREFIX + name, avoid) if name in avoid else name

    def property(self, text: str) -> str:
        return self._fresh(_plain(text))

    def _fresh(self, wanted: str) -> str:
        return self._numbered(f"_{wanted}" if wanted.startswith(("gs_", TYPE_PREFIX)) else wanted)

    def _numbered(self, wanted: str, avoid: Collection[str] = ()) -> str:
        name = wanted
        while name in self._taken or name in avoid:
            self._last_number[wanted] = self._last_number.get(wanted, 1) + 1
            name = f"{wanted}_{self._last_number[wanted]}"
        self._taken.add(name)
        return name


def check_name(name: str) -> None:
    if not isinstance(name, str) or not name.strip() or len(name) > LONGEST_DATASET_NAME:
        raise InputError(
            f"A dataset's name is text of 1 to {LONGEST_DATASET_NAME} characters, not all blank. "
            "Choose one with --name or name=."
        )


def usual_label(type_name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in _plain(type_name).split("_"))


def _plain(text: str) -> str:
    """The letters, marks and digits of any script, with one underscore between words."""
    kept = (each if unicodedata.category(each)[0] in "LMN" else " " for each in text)
    return "_".join("".join(kept).split())[:LONGEST_NAME] or "unnamed"
