"""Where each predicate came from, and so which others go when it does.

Origins are kept as JSON in `Dataset.about`, which is stored and exported with the facts.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from graphstack.data.rows import find_rows, stack_rows
from graphstack.data.schema import Rows, Table

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset

_PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "holdout"), "test"),
}
_PART_AND_COLUMN = re.compile(rf"(?i)((?:.*_)?(?:{'|'.join(_PARTS)}))_(.+)")

# Examples by world: the world's index, and a list of ids for each argument.
Listed = Sequence[tuple[int, Sequence[Sequence[str]]]]

# Their authors chose these predicates for what they say of the label: only professors have a
# position, and that is no slip.
HAND_WRITTEN = ("stated", "rule", "unknown")


class Origin(NamedTuple):
    """What a predicate was in its source.

    Tables give a "column", a "link" (a column that points at rows) or a "table" (its rows).
    Graphs give a "property", a "label" or a "relationship". Fact files give what is "stated" or
    derived by a "rule"; "unknown" is either of those two.

    A flag has facts only where it is true. If the source says where it is not, then either
    `false` lists those, or `missing` lists the ones with no value and all others are false.
    """

    kind: Literal[
        "column", "link", "table", "property", "label", "relationship", "stated", "rule", "unknown"
    ]
    owner: str = ""  # the table, node label or relationship type
    column: str = ""  # or property, or further label
    needs: Sequence[str] = ()  # the predicates that it was derived from, or whose rows it describes
    false: Listed | None = None
    missing: Listed | None = None

    def to_json(self) -> dict[str, Any]:
        defaults = self._field_defaults
        return {name: each for name, each in self._asdict().items() if each != defaults.get(name)}


def origins_of(data: "Dataset") -> dict[str, Origin]:
    """By "name/arity", also of predicates that became targets. Stacked predicates have none."""
    if "origins" in data.about:
        return {key: Origin(**each) for key, each in data.about["origins"].items()}
    tables = [*data.tables.values(), *(table for table, _ in data._aside.values())]
    return {table.predicate.key: _guess(data, table) for table in tables}


def with_origins(about: Mapping[str, Any], origins: Mapping[str, Origin]) -> dict[str, Any]:
    """`about` with these origins added to those that it has."""
    added = {key: origins[key].to_json() for key in sorted(origins)}
    return {**about, "origins": {**about.get("origins", {}), **added}} if added else dict(about)


def dependents(origins: Mapping[str, Origin], keys: Iterable[str]) -> dict[str, str]:
    """All that came from these predicates, at any remove, each with the one that it came from."""
    children = defaultdict(list)
    for key, origin in origins.items():
        for needed in origin.needs:
            children[needed].append(key)
    roots = {key: key for key in keys}
    found: dict[str, str] = {}
    waiting = list(roots)
    while waiting:
        parent = waiting.pop()
        for key in children[parent]:
            if key not in roots:
                roots[key] = found[key] = roots[parent]
                waiting.append(key)
    return found


def split_name(table: str) -> tuple[tuple[str, ...], str | None]:
    """The other words of a name such as `labels_val`, and "train", "validation" or "test"."""
    words = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", table).casefold())
    parts = [_PARTS[word] for word in words if word in _PARTS]
    return tuple(word for word in words if word not in _PARTS), parts[-1] if parts else None


def other_parts(origins: Mapping[str, Origin], own: Origin) -> dict[str, str | None]:
    """The same column or links in the other parts of a split table, each with its part."""
    stem, part = split_name(own.owner)
    found = {}
    for key, other in origins.items():
        same = own.kind == other.kind == "column" and own.column.lower() == other.column.lower()
        if (same or own.kind == other.kind == "table") and other.owner != own.owner:
            its_stem, its_part = split_name(other.owner)
            if (same and part and its_part) or (stem == its_stem and part != its_part):
                found[key] = its_part
    return found


def column_named(name: str) -> Origin:
    """Data that was stored with no origins shows them only in names like `labels_test_won`."""
    found = _PART_AND_COLUMN.fullmatch(name)
    return Origin("column", found[1], found[2]) if found else Origin("column", column=name)


def listed_rows(data: "Dataset", types: Sequence[str], listed: Listed) -> Rows:
    """Those of the listed examples whose entities the data has."""
    parts = [np.empty((0, 1 + len(types)), np.int32)]
    for world, columns in listed:
        codes = [data.domains[t].encode(c) for t, c in zip(types, columns, strict=True)]
        parts.append(stack_rows(world, codes))
    rows = np.concatenate(parts)
    rows = rows[(rows >= 0).all(axis=1)]
    for place, name in enumerate(types, start=1):
        if name in data.entities:
            rows = rows[find_rows(rows[:, [0, place]], data.entities[name]) >= 0]
    return rows


def _guess(data: "Dataset", table: Table) -> Origin:
    name, types = table.predicate
    if "inferred" not in data.about:  # only the readers of tables and graphs infer
        return Origin("unknown" if data.derived else "stated")
    if len(types) == 1:
        return Origin("property", column=name, missing=[])
    return column_named(name)
