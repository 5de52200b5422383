"""Predicates that are partly hidden: some of their facts are neither true nor false, but unknown.

A source may list the unknown facts, and they are then in the predicate's origin. Or a user declares
that whatever is not stated is unknown, and the predicate is then under "hidden" in the reading.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data.origins import dependents, listed_rows, origins_of
from graphstack.data.reading import Reading, reading_of, with_reading
from graphstack.data.rows import find_rows, unique_rows
from graphstack.data.schema import Rows
from graphstack.data.spelling import NO, YES, folded
from graphstack.data.targets import match_name
from graphstack.data.timing import refuse_timed
from graphstack.errors import InputError, listing

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset

CLOSED = "none"  # as a declaration: even what the source calls unknown is false
NO_VALUE = "(none)"
_GAPS = {"unknown", "unk", "missing", "notknown", "notrecorded", "notstated", "don'tknow"}
WAYS_OUT = (
    "You can leave it out with --exclude (exclude=), or take what is unknown as false by reading "
    f"the data with --hidden {CLOSED} (hidden=)."
)


class Partly(NamedTuple):
    """Every entity of one type, with its value: a text, True or False, or None if it is unknown."""

    type: str
    rows: Rows
    values: NDArray[np.object_]

    @property
    def known(self) -> NDArray[np.bool_]:
        return np.not_equal(self.values, np.array(None))


def with_hidden(data: "Dataset", names: Iterable[str] | str | None) -> "Dataset":
    """With these predicates declared partly hidden, in place of any earlier ones."""
    names = [names] if isinstance(names, str) else list(names or ())
    if not names:
        return data
    if names == [CLOSED]:
        return with_reading(data, {**reading_of(data), "hidden": names})
    refuse_timed(data, "unknown facts")
    # A label that is not stated is unknown already, and a recipe may serve several targets.
    names = [name for name in map(str, names) if not match_name(name, data.declared)]
    keys = _undecided(data, {key for name in names for key in data._keys_named(name)})
    data = with_reading(data, {**reading_of(data), "hidden": keys})
    for key in (key for key in keys if key in data.tables):
        found = partly(data, key)
        if gaps := sorted(v for v in set(found.values) if folded(str(v)) in _GAPS):
            raise InputError(
                f"{key} has the value {gaps[0]!r}, which would count as known. Empty those cells, "
                f'or say missing = "{gaps[0]}" in a recipe.'
            )
        is_flag = len(data.tables[key].predicate.types) == 1
        if is_flag and not found.known.all() and False not in set(found.values):
            raise InputError(
                f"{key} is never stated to be false, so nothing shows how often an unknown one is "
                "true. State some false facts of it, list the unknown ones, or leave out --hidden."
            )
    return data


def hidden_as_in(data: "Dataset", reading: Reading) -> "Dataset":
    """With the declarations of an earlier reading, and its own."""
    own, earlier = (each.get("hidden", []) for each in (reading_of(data), reading))
    earlier = _undecided(data, earlier)
    if not earlier or own == [CLOSED] or set(earlier) <= set(own):
        return data
    keys = own if own and earlier == [CLOSED] else sorted({*own, *earlier})
    return with_reading(data, {**reading_of(data), "hidden": keys})


def unknown_counts(data: "Dataset") -> dict[str, int]:
    """How many facts are unknown, for each predicate that has any and that rules depend on."""
    declared = reading_of(data).get("hidden", [])
    listed = [key for key, each in data.about.get("origins", {}).items() if _lists(each)]
    keys = sorted({*declared, *listed} & data.tables.keys()) if declared != [CLOSED] else []
    if keys and "unknown" not in data._own_cache:
        usable = {mode.key for mode in data.modes}
        used = [key for key in keys if usable & with_derived(data, [key])]
        counts = {key: _count(data, key) for key in used}
        data._own_cache["unknown"] = {key: count for key, count in counts.items() if count}
    return data._own_cache["unknown"] if keys else {}


def with_derived(data: "Dataset", keys: Iterable[str]) -> set[str]:
    """These, and the predicates that rules derived from them as if nothing were unknown."""
    keys = set(keys)
    return keys | dependents(origins_of(data), keys).keys() if keys else keys


def in_words(counts: dict[str, int]) -> str:
    return listing(f"{count:,} of {key}" for key, count in counts.items())


def refuse_unknown(data: "Dataset", why: str, tested: Iterable[str] | None = None) -> None:
    """For whatever would take an unknown fact as false, of any predicate or of those `tested`."""
    counts = unknown_counts(data)
    if counts and tested is not None:
        keys = set(tested)
        counts = {key: n for key, n in counts.items() if keys & with_derived(data, [key])}
    if counts:
        raise InputError(f"{data.name} has unknown facts ({in_words(counts)}), {why}")


def refuse_unknown_to(data: "Dataset", reading: Reading, tested: Iterable[str]) -> None:
    """For a model that was learned without them, from data with this reading."""
    why = (
        "and the model learned from data that had none, so it would take them as false. Learn it "
        "again from data like this, or state those facts."
    )
    refuse_unknown(hidden_as_in(data, reading) if reading else data, why, tested)


def partly(data: "Dataset", key: str) -> Partly:
    if fault := _fault(data, key):
        raise InputError(
            f"{key} {fault}, and only a flag or a category of one entity can be partly hidden. "
            + (WAYS_OUT if _lists(_origin(data, key)) else "Leave it out of --hidden (hidden=).")
        )
    table, origin = data.tables[key], _origin(data, key)
    types = table.predicate.types
    place = next(i for i, name in enumerate(types) if data.domains[name].kind == "entity")
    rows, subject = data.entities[types[place]], types[place : place + 1]

    def among(name: str) -> NDArray[np.bool_]:
        listed = [(world, [columns[place]]) for world, columns in origin.get(name) or ()]
        return find_rows(rows, listed_rows(data, subject, listed)) >= 0

    # A graph's flag may list the nodes that lack it, and then all the others have a value.
    is_complete = origin.get("kind") == "property" and "missing" in origin
    is_open = key in reading_of(data).get("hidden", ()) and not is_complete
    if len(types) == 1:
        values = np.full(len(rows), False, object)
        values[among("missing") | (is_open & ~among("false"))] = None
        values[find_rows(rows, table.rows) >= 0] = True
        return Partly(types[0], rows, values)
    texts = data.domains[types[1 - place]].values
    if set(texts) <= {YES, NO}:
        texts = (texts == YES).astype(object)
    values = np.append(texts[table.rows[:, 2 - place]], [None])
    fact = find_rows(rows, table.rows[:, [0, 1 + place]])
    values = values[fact]
    if not is_open and (lacking := (fact < 0) & ~among("missing")).any():
        values = np.array([{True: YES, False: NO}.get(each, each) for each in values], object)
        values[lacking] = NO_VALUE
    return Partly(types[place], rows, values)


def _origin(data: "Dataset", key: str) -> dict[str, Any]:
    origin: dict[str, Any] = data.about.get("origins", {}).get(key, {})
    return origin


def _lists(origin: dict[str, Any]) -> bool:
    """Whether fact files name unknown atoms. A graph's absent property is unknown only if said."""
    return origin.get("kind") in ("stated", "rule") and bool(origin.get("missing"))


def _undecided(data: "Dataset", keys: Iterable[str]) -> list[str]:
    """Less those whose file lists the unknown atoms and no false one: there, the rest are false."""
    origins = {key: _origin(data, key) for key in keys}
    return sorted(key for key, each in origins.items() if each.get("false") or not _lists(each))


def _count(data: "Dataset", key: str) -> int:
    if not _fault(data, key):
        return int((~partly(data, key).known).sum())
    listed = _origin(data, key).get("missing") or ()
    return sum(len(set(zip(*columns, strict=True))) for _, columns in listed) or 1


def _fault(data: "Dataset", key: str) -> str:
    table = data.tables[key]
    kinds = [data.domains[name].kind for name in table.predicate.types]
    if kinds.count("entity") > 1:
        return "links entities"
    if "number" in kinds:
        return "holds numbers"
    if "entity" not in kinds or len(kinds) > 2:
        return "is not one value of one entity"
    owners = table.rows[:, [0, 1 + kinds.index("entity")]]
    return "gives an entity several values" * (len(unique_rows(owners)) < len(owners))
