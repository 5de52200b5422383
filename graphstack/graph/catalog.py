"""Which datasets a database holds, and which load of each."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphstack.data import Dataset, Rows
from graphstack.errors import GraphstackError, InputError, unknown
from graphstack.graph.connection import Connection
from graphstack.graph.cypher import load_query
from graphstack.graph.layout import Layout

FORMAT_VERSION = 2
READABLE_FORMATS = [1, 2]


def check_format(version: Any, subject: str) -> None:
    if version not in READABLE_FORMATS:
        raise GraphstackError(
            f"{subject} is stored in format {version}, by a newer graphstack; this one reads "
            f"up to format {FORMAT_VERSION}. Upgrade graphstack to use it."
        )


def list_datasets(connection: Connection) -> list[dict[str, Any]]:
    return [record.data() for record in connection.read(load_query("store/datasets"))]


def loads_named(connection: Connection, name: str) -> list[dict[str, Any]]:
    """The finished loads of a dataset: the current one, then those that runs keep."""
    loads = [each.data() for each in connection.read(load_query("store/loads"), {"name": name})]
    for each in loads:
        check_format(each["format_version"], f"The dataset {name!r}")
    return loads


def has_dataset(connection: Connection, name: str) -> bool:
    return bool(loads_named(connection, name))


def current_layout(connection: Connection, name: str) -> Layout:
    loads = loads_named(connection, name)
    if not loads:
        raise unknown_dataset(connection, name)
    return Layout.from_json(loads[0]["schema"])


def stored_about(connection: Connection, name: str) -> dict[str, Any]:
    """The `about` of the dataset that has this name, if one has."""
    loads = loads_named(connection, name)
    if not loads:
        return {}
    about: dict[str, Any] = json.loads(load_properties(connection, loads[0]["load"])["details"])[
        "about"
    ]
    return about


def layout_of_load(connection: Connection, load: str) -> Layout:
    return Layout.from_json(load_properties(connection, load)["schema"])


def load_properties(connection: Connection, load: str) -> dict[str, Any]:
    """The properties of a `GsLoad` node whose data is whole."""
    found = connection.read(load_query("store/find_load"), {"load": load})
    if not found:
        raise GraphstackError(
            "Another command dropped or replaced the dataset while this one was reading it. "
            "See `graphstack datasets`, and repeat the command."
        )
    properties: dict[str, Any] = found[0]["properties"]
    check_format(properties["format_version"], f"The dataset {properties['name']!r}")
    return properties


def layout_for(connection: Connection, data: Dataset) -> Layout:
    """The load that `data` came from; it may since have lost predicates or gained a target."""
    loads = loads_named(connection, data.name)
    if not loads:
        raise InputError(
            f"The dataset {data.name!r} is not in the graph. Store it first, with graph.load."
        )
    wanted = digests(data).items()
    for each in loads:
        if wanted <= json.loads(each["digests"]).items():
            return Layout.from_json(each["schema"])
    raise InputError(
        f"The graph's dataset {data.name!r} has other facts than this one. Use the Dataset that "
        "graph.dataset returns, or store this one with graph.load(data, replace=True)."
    )


def digests(data: Dataset) -> dict[str, str]:
    """A checksum of each type's entities and of each predicate's facts, whatever their codes."""
    found = {f"type {name}": _digest(data, [name], rows) for name, rows in data.entities.items()}
    for key, table in data.tables.items():
        if not table.example_only:
            found[f"predicate {key}"] = _digest(data, table.predicate.types, table.rows)
    if (timing := data.timing) is not None:
        for name, seconds in {**timing.dated, timing.examples: timing.at}.items():
            times = np.append(seconds[data.entities[name][:, 1]], timing.horizon).astype("<f8")
            found[f"times of {name}"] = hashlib.sha256((times + 0.0).tobytes()).hexdigest()[:16]
    return found


def unknown_dataset(connection: Connection, name: str) -> GraphstackError:
    known = [each["name"] for each in list_datasets(connection)]
    if not known:
        return InputError(
            f"Unknown dataset {name!r}: the graph has none yet. Store one with `graphstack load`."
        )
    return unknown("dataset", name, known)


def _digest(data: Dataset, types: Sequence[str], rows: Rows) -> str:
    digest = hashlib.sha256(rows[:, 0].astype("<i4").tobytes())
    for place, name in enumerate(types, start=1):
        used = np.bincount(rows[:, place], minlength=len(data.domains[name])) > 0
        codes = (used.cumsum() - 1)[rows[:, place]]
        digest.update(json.dumps(data.domains[name].values[used].tolist()).encode())
        digest.update(codes.astype("<i4").tobytes())
    return digest.hexdigest()[:16]
