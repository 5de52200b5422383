"""Finds the nodes of entities and examples, and creates nodes that point at entities.

Ids may be of any length, so they are not indexed: a load's nodes are listed once, and then
addressed by element id. A claim keeps graphstack from deleting them, and each write checks that
nobody else has.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from neo4j import Record
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows, Target
from graphstack.data.rows import find_rows, stack_rows, unique_rows
from graphstack.errors import GraphstackError
from graphstack.graph.batches import BATCH, read_pages
from graphstack.graph.claims import Claim
from graphstack.graph.connection import Connection
from graphstack.graph.cypher import load_query, quote
from graphstack.graph.layout import Layout
from graphstack.graph.relationship_types import type_to_write


class EntityNodes:
    """The element ids of a load's entities. A type is listed when it is first needed."""

    def __init__(
        self,
        connection: Connection,
        layout: Layout,
        data: Dataset,
        made: Mapping[str, Sequence[str]] = {},
    ) -> None:
        """`made` has the nodes of types that need no listing, in the order of `data.entities`."""
        self._connection = connection
        self._layout = layout
        self._data = data
        self._made = made
        self._nodes: dict[str, NDArray[np.object_]] = {}

    def table(self, name: str) -> NDArray[np.object_]:
        """The nodes of a type by world and code, and None where there is none."""
        if name in self._nodes:
            return self._nodes[name]
        data, label = self._data, quote(self._layout.labels[name])
        table = self._nodes[name] = np.full((len(data.worlds), len(data.domains[name])), None)
        if name in self._made:
            table[tuple(data.entities[name].T)] = np.array(self._made[name], object)
            return table

        def place(page: Record) -> None:
            codes, nodes = data.domains[name].encode(page["ids"]), np.array(page["nodes"], object)
            table[data.worlds.index(page["world"]), codes[codes >= 0]] = nodes[codes >= 0]

        load = {"load": self._layout.load}
        read_pages(self._connection, "store/entity_nodes", load, place, label=label)
        return table

    def of(self, type_name: str, rows: Rows, place: int = 0) -> NDArray[np.object_]:
        """The node of each row's argument at `place`."""
        nodes = self.table(type_name)[rows[:, 0], rows[:, place + 1]]
        for code in rows[~nodes.astype(bool), place + 1][:1]:
            raise GraphstackError(
                f"The node of the {type_name} {self._data.domains[type_name].values[code]!r} has "
                f"been deleted from {self._layout.name}. Load it again, with --replace."
            )
        return nodes

    def arguments(self, types: Sequence[str], rows: Rows) -> dict[int, NDArray[np.object_]]:
        """The nodes of the entity arguments, by position."""
        entities = self._layout.labels
        return {i: self.of(name, rows, i) for i, name in enumerate(types) if name in entities}


def entity_nodes(
    connection: Connection, layout: Layout, data: Dataset, type_name: str, rows: Rows
) -> list[str]:
    return list(EntityNodes(connection, layout, data).of(type_name, rows))


def example_nodes(work: Claim, layout: Layout, data: Dataset, rows: Rows) -> list[str]:
    """The node of each example of `data.target`. Those that are missing are made for the run."""
    target = data.target
    if len(target.types) == 1 and target.types[0] in layout.labels:
        return entity_nodes(work.connection, layout, data, target.types[0], rows)
    declared = max((each for each in data.declared if target.name.startswith(each)), key=len)
    stored, nodes = _stored_examples(work, data, declared)
    missing = unique_rows(rows[find_rows(rows, stored) < 0])
    if len(missing):
        properties = example_properties(data, data.declared[declared].target, missing)
        arguments = EntityNodes(work.connection, layout, data).arguments(target.types, missing)
        shared = {"target": declared, "run": work.run}
        create_pointing_nodes(work, "GsExample", shared, properties, arguments)
        stored, nodes = _stored_examples(work, data, declared)
    return [nodes[place] for place in find_rows(rows, stored)]


def example_properties(data: Dataset, target: Target, rows: Rows) -> list[dict[str, Any]]:
    return [
        {"world": data.worlds[world], "ids": ids, "gs_name": ", ".join(ids)}
        for world, *ids in zip(rows[:, 0], *data._decode(target.types, rows), strict=True)
    ]


def create_pointing_nodes(
    work: Claim,
    label: str,
    shared: Mapping[str, Any],
    properties: Sequence[Mapping[str, Any]],
    arguments: Mapping[int, NDArray[np.object_]],
    *,
    renew: Sequence[str] | None = None,
) -> None:
    """Create facts, examples or predictions as nodes, each with a HAS_ARGUMENT to its entities.

    `renew` are the element ids of stored predictions, to be set in place of new nodes.
    """
    if not properties:
        return
    nodes = np.column_stack([np.empty((len(properties), 0), object), *arguments.values()])
    query = "store/create_pointing_nodes" if renew is None else "predictions/renew"
    work.write_batches(
        load_query(query, label=quote(label), type=type_to_write(work.connection, "HAS_ARGUMENT")),
        {"properties": properties, "arguments": nodes} | ({"nodes": renew} if renew else {}),
        {"shared": dict(shared), "positions": list(arguments)},
        size=max(1, BATCH // (1 + len(arguments))),
        weight=1 + len(arguments),
    )


def _stored_examples(work: Claim, data: Dataset, target: str) -> tuple[Rows, list[str]]:
    types = data.target.types
    key = {"load": work.load, "target": target, "run": work.run}
    found: dict[str, list[Any]] = defaultdict(list)
    for page in read_pages(work.connection, "store/example_nodes", key):
        for column in ("worlds", "ids", "nodes"):
            found[column] += page[column]
    worlds = np.array([data.worlds.index(each) for each in found["worlds"]], np.int32)
    codes = [
        data.domains[name].encode([ids[place] for ids in found["ids"]])
        for place, name in enumerate(types)
    ]
    return stack_rows(worlds, codes), found["nodes"]
