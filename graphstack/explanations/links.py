"""A query for the subgraph of an explanation, and a link that opens it in Neo4j Browser."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from graphstack.data import Dataset
from graphstack.errors import GraphstackError
from graphstack.explanations.explanation import Explanation
from graphstack.graph.browser import browser_link
from graphstack.graph.catalog import layout_for
from graphstack.graph.cypher import literal, quote
from graphstack.graph.layout import Layout
from graphstack.translate.subject import Subject

_AMONG = (
    "WITH collect(n) AS cited UNWIND cited AS n\n"
    "OPTIONAL MATCH (n)-[link]->(m) WHERE m IN cited RETURN n, link, m"
)


def with_link(explanation: Explanation, subject: Subject, data: Dataset) -> Explanation:
    """The explanation as it is, unless a graph is at hand and holds the dataset."""
    if subject.graph is None or not explanation._subgraph.notes:
        return explanation
    connection = subject.graph._connection
    try:
        layout = layout_for(connection, data)
    except GraphstackError:
        return explanation
    query = subgraph_query(explanation, layout)
    return replace(explanation, query=query, link=browser_link(connection, query))


def subgraph_query(explanation: Explanation, layout: Layout) -> str:
    ids = defaultdict(list)
    for type_name, id_ in explanation._subgraph.notes:
        # An outcome has no node but its example's.
        ids[type_name if type_name in layout.labels else layout.timed or type_name].append(id_)
    return stored_nodes_query(layout, ids, explanation.world)


def stored_nodes_query(
    layout: Layout, ids: Mapping[str, Sequence[str]], in_world: str | None = None
) -> str:
    """These entities, by type, and the links among them."""
    wanted = " OR ".join(
        f"n:{quote(layout.labels[name])} AND n.id IN {literal(each)}" for name, each in ids.items()
    )
    world = f", world: {literal(in_world)}" if in_world else ""
    return f"MATCH (n:GsEntity {{load: {literal(layout.load)}{world}}}) WHERE {wanted}\n{_AMONG}"


def own_nodes_query(types: Mapping[str, Any], ids: Mapping[str, Sequence[str]]) -> str:
    """The same for the user's own nodes, of which `types` has the labels and keys."""
    parts = []
    for name in (each for each in ids if each in types):
        label, key = types[name]["label"], types[name]["key"]
        numbers = [int(each) for each in ids[name] if re.fullmatch(r"-?[0-9]{1,18}", each)]
        held = "elementId(n)" if key is None else f"n.{quote(key)}"
        wanted = literal([*ids[name], *numbers])
        parts.append(f"MATCH (n:{quote(label)}) WHERE {held} IN {wanted} RETURN n")
    return "CALL () {\n" + "\nUNION\n".join(parts) + f"\n}}\n{_AMONG}"
