"""A dataset's reading: how its source became facts, settled once and used for later data.

It is the JSON in `about["reading"]`, and a model carries a copy. It names tables, columns and
types, never a row or a path. `source` is "tables", "graph" or "facts", and `predicates` has a
Meaning for each predicate and target. The rest belongs to the reader of that source.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data.rows import unique_rows
from graphstack.data.schema import Domain, Kind, Predicate, Rows, Table

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset

Reading = Mapping[str, Any]

# New data is refused for what the training data would have done less often than this.
UNLIKELY = 0.01
FEWEST_EMPTY = 5  # cells, before a column may seem to have been lost
PERCENT, FRACTIONS, PLAIN = "%", "fractions", "plain numbers"
AND = " and "  # between the units of a column that mixes them
_MOST_LINKED = 0.8  # a newcomer or two may have no links yet, though everyone else has


class Meaning(NamedTuple):
    """What one predicate stands for in the source."""

    place: str = ""  # as the user would name it, such as "boats.hull"
    role: str = ""  # a column's role; "age" for a date that became days before the cutoff
    ids: Sequence[str] = ()  # the source's column for each entity, in the arguments' order
    symmetric: bool = False
    written: Mapping[str, str] = {}  # how the source wrote yes and no
    missing: Sequence[str] = ()  # what the recipe takes as no value
    unit: str = ""  # of numbers: PERCENT, FRACTIONS, PLAIN or a currency
    cells: Sequence[int] = ()  # how many are filled, and how many there are
    vocabulary: str = ""  # of the role "text": the words that are facts, with spaces between

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value}


class Earlier(NamedTuple):
    """The reading that new data is to follow.

    For a model it is `fixed`: whatever it does not name is left out. For a dataset that is loaded
    again, new tables and columns are inferred.
    """

    reading: Reading
    fixed: bool
    kept: Sequence[str] = ()  # predicates that stayed although they give the label away

    def of(self, source: str) -> "Earlier | None":
        """It says nothing of another kind of source."""
        return self if self.reading.get("source") == source else None


def reading_of(data: "Dataset") -> Reading:
    reading: Reading = data.about.get("reading", {})
    return reading


def with_reading(data: "Dataset", reading: Reading) -> "Dataset":
    return data._sharing_facts(about={**data.about, "reading": reading})


def schema_of(data: "Dataset") -> dict[str, Any]:
    """For a reading: each predicate's types, and the share of entities that have a fact of it."""
    shares = {}
    for key, table in data.tables.items():
        everyone = data.entities.get(table.predicate.types[0], ()) if table.predicate.types else ()
        having = len(unique_rows(table.rows[:, :2]))
        shares[key] = round(having / (len(everyone) + 1), 4) if len(everyone) else 0.5
    return {
        "types": {key: list(table.predicate.types) for key, table in data.tables.items()},
        "kinds": {name: domain.kind for name, domain in data.domains.items()},
        "shares": shares,
    }


def with_unstated(data: "Dataset", reading: Reading) -> "Dataset":
    """`data` with the earlier predicates of which so few entities may well have no fact.

    Unlike a table, a graph or a fact file cannot show a predicate that has no facts. One that
    should have had some stays absent, so that a model which tests it refuses the data.
    """
    domains, entities, tables = dict(data.domains), dict(data.entities), dict(data.tables)
    for key, types in reading["types"].items():
        name, kinds = key.rpartition("/")[0], [reading["kinds"][each] for each in types]
        share = reading["shares"][key]
        if kinds.count("entity") > 1:
            share = min(share, _MOST_LINKED)
        count = len(data.entities.get(types[0], ())) if types else 1
        if key in tables or name in data.declared or (1 - share) ** count < UNLIKELY:
            continue
        for each, kind in zip(types, kinds, strict=True):
            domains.setdefault(each, Domain.of(each, kind, []))
            if domains[each].kind == "entity":
                entities.setdefault(each, np.empty((0, 2), np.int32))
        tables[key] = Table(Predicate(name, tuple(types)), np.empty((0, 1 + len(types)), np.int32))
    return replace(data, domains=domains, entities=entities, tables=tables)


def meaning(reading: Reading, predicate: Predicate) -> Meaning:
    """An empty one if the reading does not say."""
    return Meaning(**reading.get("predicates", {}).get(predicate.key, {}))


def sign_of(reading: Reading, predicate: Predicate) -> str:
    """The sign that the source writes beside a predicate's numbers: %, one currency, or none."""
    unit = meaning(reading, predicate).unit
    return "" if unit in (FRACTIONS, PLAIN) or AND in unit else unit


def is_text(data: "Dataset", key: str) -> bool:
    """Whether a predicate holds the words of free text."""
    return bool(reading_of(data).get("predicates", {}).get(key, {}).get("role") == "text")


def as_written(data: "Dataset", predicate: Predicate, domain: Domain) -> NDArray[np.object_]:
    """The domain's values, with yes and no as the source wrote them for this predicate."""
    written = meaning(reading_of(data), predicate).written
    if not written:
        return domain.values
    return np.array([written.get(each, each) for each in domain.values], dtype=object)


def respelled(
    data: "Dataset", type_name: str, kind: Kind, changes: Mapping[str, Sequence[str]]
) -> "Dataset":
    """`data` with each of these constants replaced by any number of others.

    Entities keep their codes, so each must become one id that no other has.
    """
    old = data.domains[type_name]
    lists = [changes.get(text, [text]) for text in old.values]
    texts = [text for each in lists for text in each]
    if old.kind == "entity":
        renamed = Domain(type_name, "entity", np.array(texts, dtype=object))
        return replace(data, domains={**data.domains, type_name: renamed})
    new = Domain.of(type_name, kind, texts)
    codes, sizes = new.encode(texts), np.array(list(map(len, lists)), np.int64)
    starts = np.cumsum(sizes) - sizes

    def recoded(rows: Rows, column: int) -> Rows:
        counts = sizes[rows[:, column]]
        within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        rows = np.repeat(rows, counts, axis=0)
        rows[:, column] = codes[starts[rows[:, column]] + within]
        return unique_rows(rows)

    tables = dict(data.tables)
    for key, table in data.tables.items():
        for column, name in enumerate(table.predicate.types, start=1):
            if name == type_name:
                tables[key] = replace(table, rows=recoded(tables[key].rows, column))
    return replace(data, domains={**data.domains, type_name: new}, tables=tables)
