"""Reads a load back into the Dataset that it was made from."""

import json
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from graphstack.data import Dataset, DatasetBuilder, Mode, Predicate
from graphstack.data.dates import with_times
from graphstack.data.screen import from_store
from graphstack.data.timing import AT, NEVER, Timing
from graphstack.errors import GraphstackError, GraphstackWarning, listing
from graphstack.graph.batches import read_pages
from graphstack.graph.catalog import digests, load_properties
from graphstack.graph.connection import Connection
from graphstack.graph.cypher import load_query, quote
from graphstack.graph.layout import Layout, StoredPredicate, StoredTarget
from graphstack.graph.names import KNOWN
from graphstack.graph.values import Speller, odd_spellings, seconds_of

_Node = dict[str, Any]


def details_of(data: Dataset) -> str:
    """What a dataset has besides entities, facts and labels, as JSON for `read_dataset`."""
    numbers = {name: domain for name, domain in data.domains.items() if domain.kind == "number"}
    details = {
        "target": data.target_name,
        "modes": data.modes,
        "example_only": [key for key, table in data.tables.items() if table.example_only],
        "spellings": {name: odd_spellings(domain) for name, domain in numbers.items()},
        "derived": int(data.derived),
        "warnings": data.warnings,
        "about": dict(data.about),
    }
    if data.timing is not None:
        details |= {"timing": data.timing.to_json(), "dated": list(data.timing.dated)}
    return json.dumps(details)


def read_dataset(connection: Connection, layout: Layout) -> Dataset:
    """Reading takes no claim, so that a login that may only read is enough."""
    stored = load_properties(connection, layout.load)
    details = json.loads(stored["details"])
    reader = _Reader(connection, layout, details["spellings"])
    try:
        data = reader.timed(reader.read(), details)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        load_properties(connection, layout.load)
        raise GraphstackError(
            f"The nodes of {layout.name!r} have been edited, and no longer fit its schema "
            f"({error!r}). Load it again, with --replace."
        ) from error
    # Deleting starts only after a load is condemned: if it still is not, all of it was read.
    load_properties(connection, layout.load)
    data = with_times(_with_details(data, layout, details))
    _warn_if_edited(data, json.loads(stored["digests"]))
    return from_store(data)


class _Reader:
    def __init__(
        self, connection: Connection, layout: Layout, spellings: dict[str, list[str]]
    ) -> None:
        self._connection = connection
        self._layout = layout
        self._spellers = {name: Speller(odd) for name, odd in spellings.items()}
        self._times: dict[str, dict[str, float]] = defaultdict(dict)  # by type and id
        self._builder = DatasetBuilder(layout.name, layout.worlds)
        self._worlds = {name: index for index, name in enumerate(layout.worlds)}

    def read(self) -> Dataset:
        self._declare()
        self._read_entities()
        self._read_relationships()
        self._read_fact_nodes()
        self._read_examples()
        return self._builder.build(modes=())

    def timed(self, data: Dataset, details: dict[str, Any]) -> Dataset:
        if "timing" not in details:
            return data
        times = {
            name: np.array([self._times[name].get(id_, NEVER) for id_ in data.domains[name].values])
            for name in (details["timing"]["examples"], *details["dated"])
        }
        return replace(data, timing=Timing.from_json(details["timing"], times))

    def _declare(self) -> None:
        """Declare everything, since a type, predicate or target may have nothing in the graph."""
        for name, kind in self._layout.kinds.items():
            self._builder.declare_type(name, kind)
            self._builder.add_entities(name, [])
        for stored in self._layout.predicates.values():
            if stored.types:
                self._add_facts(stored, [[] for _ in stored.types], 0)
        for target in self._layout.targets.values():
            self._add_labels(target, [], 0)

    def _read_entities(self) -> None:
        types = {label: name for name, label in self._layout.labels.items()}
        for page in self._pages("read_entities", "GsEntity", labels=list(types)):
            type_name, world = types[page["label"]], self._worlds[page["world"]]
            self._builder.add_entities(
                type_name, [each["id"] for each in page["nodes"]], world=world
            )
            having: dict[str | None, list[_Node]] = defaultdict(list)
            for node in page["nodes"]:
                for name in node:
                    having[name].append(node)
            clock = AT if type_name == self._layout.timed else KNOWN
            self._times[type_name] |= {
                node["id"]: seconds_of(node[clock]) for node in having[clock]
            }
            for stored in self._layout.predicates.values():
                if [stored.types[place] for place in stored.entities] == [type_name]:
                    name = stored.flag or next(filter(None, stored.properties))
                    self._add_facts(stored, _entity_columns(stored, having[name]), world)
            for target in self._layout.targets.values():
                if target.label and target.split and target.types == (type_name,):
                    labelled = [
                        ([node["id"]], node[target.label], node.get(target.split), None)
                        for node in having[target.label]
                    ]
                    self._add_labels(target, labelled, world)

    def _read_relationships(self) -> None:
        predicates = self._layout.predicates.values()
        by_type = {
            each.relationship or "": each for each in predicates if each.form == "relationship"
        }
        if not by_type:
            return
        query = load_query("store/read_relationships", types="|".join(map(quote, by_type)))
        for page in read_pages(self._connection, query, "GsEntity", self._layout.load):
            stored, ends = by_type[page["type"]], iter([page["starts"], page["ends"]])
            columns = [
                next(ends) if name is None else [each[name] for each in page["properties"]]
                for name in stored.properties
            ]
            self._add_facts(stored, columns, self._worlds[page["world"]])

    def _read_fact_nodes(self) -> None:
        for page in self._pages("read_fact_nodes", "GsFact"):
            stored = self._layout.predicates[page["predicate"]]
            columns = [[node[name] for node in page["nodes"]] for name in stored.properties]
            self._add_facts(stored, columns, self._worlds[page["world"]])

    def _read_examples(self) -> None:
        for page in self._pages("read_examples", "GsExample"):
            target, world = self._layout.targets[page["target"]], self._worlds[page["world"]]
            self._add_labels(target, [row for row in page["rows"] if row[1] is not None], world)
            if unlabelled := [ids for ids, label, *_ in page["rows"] if label is None]:
                columns = list(zip(*unlabelled, strict=True))
                self._builder.add_unlabelled(_predicate(target), columns, world=world)

    def _add_facts(self, stored: StoredPredicate, columns: list[list[Any]], world: int) -> None:
        texts = [
            self._spellers[name].spell(column) if name in self._spellers else column
            for name, column in zip(stored.types, columns, strict=True)
        ]
        self._builder.add_facts(_predicate(stored), texts, world=world)

    def _add_labels(self, target: StoredTarget, rows: Sequence[Sequence[Any]], world: int) -> None:
        """Each row has an example's ids, its label, its split and its weight."""
        for split in {row[2] for row in rows} or {None}:
            chosen = [row for row in rows if row[2] == split]
            columns = [[row[0][place] for row in chosen] for place in range(len(target.types))]
            values = [row[1] for row in chosen]
            self._builder.add_labels(
                _predicate(target),
                target.kind,
                columns,
                values,
                world=world,
                split=split,
                weights=[row[3] for row in chosen],
            )

    def _pages(self, query: str, label: str, **parameters: Any) -> Any:
        text = load_query(f"store/{query}")
        return read_pages(self._connection, text, label, self._layout.load, **parameters)


def _predicate(stored: StoredPredicate | StoredTarget) -> Predicate:
    return Predicate(stored.name, stored.types)


def _entity_columns(stored: StoredPredicate, nodes: list[_Node]) -> list[list[Any]]:
    if stored.form != "list":
        return [[node[name or "id"] for node in nodes] for name in stored.properties]
    first = next(filter(None, stored.properties))
    return [
        [value for node in nodes for value in node[name]]
        if name
        else [node["id"] for node in nodes for _ in node[first]]
        for name in stored.properties
    ]


def _with_details(data: Dataset, layout: Layout, details: dict[str, Any]) -> Dataset:
    tables = {
        key: replace(data.tables[key], example_only=key in details["example_only"])
        for key in layout.predicates
        if key in data.tables
    }
    return replace(
        data,
        tables=tables,
        modes=tuple(Mode(name, tuple(marks)) for name, marks in details["modes"]),
        target_name=details["target"],
        derived=details["derived"],
        warnings=tuple(details["warnings"]),
        about=details["about"],
    )


def _warn_if_edited(data: Dataset, loaded: dict[str, str]) -> None:
    found = digests(data)
    if changed := [part for part, digest in loaded.items() if found.get(part) != digest]:
        warnings.warn(
            f"The nodes of {data.name!r} have been edited since it was loaded "
            f"({listing(changed, 5)}). To undo that, load it again with --replace.",
            GraphstackWarning,
            stacklevel=2,
        )
