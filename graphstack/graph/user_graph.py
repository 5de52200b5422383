"""A graph that is already in Neo4j -> Dataset. It is only read, in read transactions."""

import logging
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from neo4j.vector import Vector

from graphstack.data import Dataset
from graphstack.data.reading import Earlier
from graphstack.data.targets import match_name
from graphstack.errors import GraphstackError, unknown
from graphstack.formats.graphs.nodes import Edge, Node, find_properties
from graphstack.formats.graphs.property_graph import to_dataset
from graphstack.formats.recipe_format import Recipe
from graphstack.graph.connection import Connection
from graphstack.graph.cypher import load_query, quote
from graphstack.graph.names import OWN_LABELS
from graphstack.graph.own_scores import predicted_properties

MAX_NODES_AND_RELATIONSHIPS = 10_000_000
_DATE_TAGS = (b"D", b"d", b"I", b"i")

Names = Iterable[str] | str | None


def read_user_graph(
    connection: Connection,
    *,
    name: str,
    target: str | None = None,
    labels: Names = (),
    relationships: Names = (),
    key: Names = (),
    columns: Mapping[str, str] | None = None,
    as_of: str | None = None,
    when: Recipe | None = None,
    earlier: Earlier | None = None,
    home: Connection | None = None,
) -> Dataset:
    """The nodes that are not graphstack's, or those of `labels`, and their relationships.

    Properties that hold the predictions stored in `home` are left out.
    """
    kept, types = _limits(connection, _listed(labels), _listed(relationships), target)
    rows = _fetch(connection, kept, types)
    nodes = [
        Node(ref, [each for each in carried if not kept or each in kept], _readable(properties))
        for ref, carried, properties, *_ in rows
        if carried
    ]
    if not nodes:
        raise GraphstackError(
            f"The database {connection.database} at {connection.uri} has no "
            f"{' or '.join(kept) or 'labelled'} nodes other than graphstack's own. "
            "Name the server that holds your graph with NEO4J_URI or --source-uri."
        )
    stated = [*(columns or ()), (target or "").partition("=")[0]]
    stated += [".".join(each[:2]) for each in (earlier.reading.get("roles", ()) if earlier else ())]
    predicted = _take_out_predictions(home, nodes, stated) if home else []
    edges = (
        Edge(row[0], end, type_, _readable(properties))
        for row in rows
        for end, type_, properties in zip(*row[3:], strict=True)
    )
    data = to_dataset(
        nodes,
        edges,
        name=name,
        target=target,
        key=key,
        columns=columns,
        as_of=as_of,
        when=when,
        earlier=earlier,
        guess_keys=True,
        mapped=True,
    )
    if data.timing is not None:
        return data
    warnings = _warnings(data, kept, types, len(rows) - len(nodes))
    mapping = {**data.about["graph"], "predicted": predicted, "elsewhere": home is not connection}
    notes = [f"{label}.{name}: left out, since it holds predictions" for label, name in predicted]
    about = {**data.about, "graph": mapping, "inferred": [*data.about["inferred"], *notes]}
    return replace(data, warnings=(*data.warnings, *warnings), about=about)


def _take_out_predictions(
    home: Connection, nodes: list[Node], stated: list[str]
) -> list[list[str]]:
    """A model that learned from them would lean on its forerunner's memory of the labels."""
    left_out = []
    for label, name in sorted(predicted_properties(home, nodes)):
        holders = [node for node in nodes if label in node.labels and name in node.properties]
        if holders and not any(find_properties(each, {label: [name]}) for each in stated):
            left_out.append([label, name])
            for node in holders:
                del node.properties[name]  # type: ignore[attr-defined]
    return left_out


def _readable(value: Any) -> Any:
    """With each VECTOR as a list, and a date that Python lacks as its first or last."""
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {name: _readable(each) for name, each in value.items()}
    if type(value) is list:
        return list(map(_readable, value))
    if isinstance(value, Vector):
        return value.to_native()
    # The driver leaves such a date as Bolt sent it: days or seconds since 1970 come first.
    sent = getattr(value, "raw_data", None)
    if sent is not None and sent.tag in _DATE_TAGS:
        return date.max if sent.fields[0] > 0 else date.min
    return value


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _limits(
    connection: Connection, labels: list[str], types: list[str], target: str | None
) -> tuple[list[str], list[str]]:
    """The limits as the database spells them. The target's label is always within them."""
    known: dict[str, set[str]] = {"label": set(), "relationship type": set()}
    for kind, name in connection.read(load_query("user_graph/names")):
        known[kind].add(name)
    known["label"] -= set(OWN_LABELS)

    def spelled(kind: str, wanted: str) -> str:
        if found := match_name(wanted, known[kind]):
            return found
        raise unknown(kind, wanted, known[kind])

    kept = {spelled("label", each) for each in labels}
    if kept and target and (found := match_name(re.split("[.:]", target)[0], known["label"])):
        kept.add(found)
    return sorted(kept), sorted({spelled("relationship type", each) for each in types})


def _fetch(connection: Connection, labels: list[str], types: list[str]) -> list[tuple[Any, ...]]:
    limits = {"labels": _choice(labels), "types": _choice(types)}
    parameters = {"ours": list(OWN_LABELS), "limit": MAX_NODES_AND_RELATIONSHIPS + 1}
    nodes, links = connection.read(load_query("user_graph/size", **limits), parameters)[0]
    if nodes + links > MAX_NODES_AND_RELATIONSHIPS:
        raise GraphstackError(
            f"The graph has more than {MAX_NODES_AND_RELATIONSHIPS:,} nodes and relationships, "
            "which is the limit. Choose a part of it with --label and --relationship."
        )
    logging.getLogger("graphstack").info(f"Reading {nodes:,} nodes and {links:,} relationships")
    rows = connection.read(load_query("user_graph/nodes", **limits), parameters)
    return [tuple(row) for row in rows]


def _choice(names: list[str]) -> str:
    return ":" + "|".join(map(quote, names)) if names else ""


def _warnings(data: Dataset, labels: list[str], types: list[str], unlabelled: int) -> list[str]:
    mapping, warnings = data.about["graph"], []
    if unlabelled:
        warnings.append(f"Nodes with no label are left out: {unlabelled:,}.")
    origins = [*mapping["types"].values(), *mapping["predicates"].values()]
    found = {each.get(part) for each in origins for part in ("label", "extra", "type")}
    warnings += [
        f"{each} adds nothing to this graph." for each in labels + types if each not in found
    ]
    for name in dict.fromkeys(data.target.types if data.target_name else ()):
        if mapping["types"][name]["key"] is None:
            warnings.append(
                f"{mapping['types'][name]['label']} nodes are known by elementId(), which Neo4j "
                "may change or reuse. To join predictions back safely, name a key with --key."
            )
    return warnings
