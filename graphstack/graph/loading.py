"""Stores a dataset: written unseen under a fresh load id, then shown by one last transaction."""

import json
import logging
import re
import uuid
from functools import partial
from typing import Any

from neo4j import Record

from graphstack.data import Dataset
from graphstack.data.screen import to_store
from graphstack.errors import GraphstackError, InputError
from graphstack.graph.catalog import FORMAT_VERSION, digests, loads_named
from graphstack.graph.claims import claim
from graphstack.graph.connection import Connection, QueryError, Statement
from graphstack.graph.cypher import load_query, quote
from graphstack.graph.dropping import announce_marking, refuse_if_linked
from graphstack.graph.failures import too_old
from graphstack.graph.layout import Layout, plan_layout
from graphstack.graph.names import TYPE_PREFIX, check_name, usual_label
from graphstack.graph.reading import details_of
from graphstack.graph.relationship_types import taken_types
from graphstack.graph.writing import DatasetWriter

OLDEST_SERVER = (5, 26)

_log = logging.getLogger("graphstack")


def load_to_replace(connection: Connection, name: str, *, replace: bool) -> str | None:
    """The load that has this name now, if there is one and it may be replaced."""
    check_name(name)
    loads = loads_named(connection, name)
    if loads and not replace:
        raise InputError(
            f"The dataset {name!r} is already loaded. Replace it with --replace (replace=True), "
            "or choose another name with --name."
        )
    return loads[0]["load"] if loads else None


def store_dataset(connection: Connection, data: Dataset, *, replace: bool = False) -> Layout:
    data = to_store(data)
    previous = load_to_replace(connection, data.name, replace=replace)
    if previous:
        refuse_if_linked(connection, data.name, [previous])
    _prepare(connection)
    layout = _plan(connection, data)
    properties = _load_properties(data, layout)
    _log.info(
        "Storing %s: %s entities, %s facts",
        *(data.name, f"{properties['entities']:,}", f"{properties['facts']:,}"),
    )
    with claim(connection, layout.load, new_load=properties) as work:
        DatasetWriter(work, layout, data).write()
        announce_marking(connection, data.name, properties["entities"])
        work.transact(partial(_publish, layout, previous))
    return layout


def _prepare(connection: Connection) -> None:
    """Create the constraints and indexes that the database lacks."""
    present = {record["name"] for record in connection.read(load_query("store/index_names"))}
    statements = re.findall(r"^(CREATE \w+ (\w+) [^;]+);", load_query("store/schema"), re.MULTILINE)
    missing = [statement for statement, name in statements if name not in present]
    if missing:
        _check_server(connection)
    for statement in missing:
        try:
            connection.write(statement)
        except QueryError as error:
            # IF NOT EXISTS does not cover another load that is creating it at this moment.
            if "AlreadyExists" not in error.code:
                raise


def _check_server(connection: Connection) -> None:
    version = connection.read(load_query("store/server_version"))[0]["version"]
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_SERVER:
        raise too_old(connection.uri, f"Neo4j {version}")


def _plan(connection: Connection, data: Dataset) -> Layout:
    """Avoid the user's labels and relationship types, and whatever their constraints govern."""
    constrained = connection.read(load_query("store/constrained_names"))
    labels = {each["name"] for each in constrained if each["kind"] == "NODE"}
    types: set[str] = set()
    free: set[str] = set()
    while True:
        layout = plan_layout(
            data, load=uuid.uuid4().hex, taken_labels=labels, taken_relationships=types
        )
        unchecked = set(layout.labels.values()) - free
        shared = taken_types(connection, layout.relationship_types())
        if not (unchecked or shared):
            break
        types |= shared
        for label in unchecked:
            in_use = connection.read(load_query("store/label_in_use", label=quote(label)))
            (labels if in_use else free).add(label)
    for type_name, label in layout.labels.items():
        if label != usual_label(type_name):
            _log.info("The label %s is taken, so %s is used", usual_label(type_name), label)
    for name in layout.relationship_types():
        if name.startswith(TYPE_PREFIX):
            usual = name.removeprefix(TYPE_PREFIX)
            _log.info("The relationship type %s is taken, so %s is used", usual, name)
    return layout


def _load_properties(data: Dataset, layout: Layout) -> dict[str, Any]:
    return {
        "name": data.name,
        "format_version": FORMAT_VERSION,
        "target": data.target_name,
        "entities": sum(map(len, data.entities.values())),
        "facts": sum(data.fact_counts.values()),
        "schema": layout.to_json(),
        "details": details_of(data),
        "digests": json.dumps(digests(data)),
    }


def _publish(layout: Layout, previous: str | None, run: Statement) -> list[Record]:
    run(load_query("store/lock_dataset"), {"name": layout.name})
    for current in run(load_query("store/loads"), {"name": layout.name})[:1]:
        if current["load"] != previous:
            raise GraphstackError(
                f"Another command loaded {layout.name!r} while this one was at work, and its data "
                "was kept. Repeat this one with --replace, or with another --name."
            )
        run(load_query("store/hide_load"), {"load": previous})
    return run(load_query("store/show_load"), {"load": layout.load})
