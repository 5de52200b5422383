"""Sorts the edges of a property graph by type and ends, and finds the nodes that are values."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from graphstack.errors import InputError
from graphstack.formats.graphs.nodes import Column, Edge, NodeType, property_columns

# Bare nodes with this many relationships each, on average, may be named in rules; or are values.
NAMED_FROM = 2
VALUES_FROM = 20


@dataclass(eq=False)
class LinkType:
    """The relationships of one type from nodes of one type to nodes of one type."""

    type: str
    start: str
    end: str
    edges: list[Edge] = field(default_factory=list)
    start_ids: list[str] = field(default_factory=list)
    end_ids: list[str] = field(default_factory=list)

    @cached_property
    def columns(self) -> dict[str, Column]:
        return property_columns(self.edges)


def sort_edges(edges: Iterable[Edge], types: Mapping[str, NodeType]) -> list[LinkType]:
    """Edges with an end that is not among the nodes are left out."""
    known = {
        node.ref: (label, node_id)
        for label, each in types.items()
        for node, node_id in zip(each.nodes, each.ids, strict=True)
    }
    links: dict[tuple[str, str, str], LinkType] = {}
    for edge in edges:
        start, end = known.get(edge.start), known.get(edge.end)
        if start is None or end is None:
            continue
        signature = edge.type, start[0], end[0]
        link = links.get(signature) or links.setdefault(signature, LinkType(*signature))
        link.edges.append(edge)
        link.start_ids.append(start[1])
        link.end_ids.append(end[1])
    return [links[signature] for signature in sorted(links)]


def shared_nodes(
    types: Mapping[str, NodeType],
    links: Iterable[LinkType],
    roles: Mapping[str, str],
    target_label: str | None,
) -> tuple[set[str], set[str]]:
    """The labels whose nodes are values, as words are, and those whose ids rules may name.

    As entities, much-shared nodes would put everything two steps from everything.
    """
    degrees: Counter[str] = Counter()
    neighbours = defaultdict(set)
    for link in links:
        for here, there in ((link.start, link.end), (link.end, link.start)):
            degrees[here] += len(link.edges)
            neighbours[here].add(there)
    bare = {
        label: degrees[label] / len(each.nodes)
        for label, each in types.items()
        if set(each.columns) == {each.key} and not each.extra_labels and label != target_label
    }
    free = {label: degree for label, degree in bare.items() if label not in roles}
    asked = {label for label, role in roles.items() if role == "category"}
    shared = asked | {label for label, degree in free.items() if degree >= VALUES_FROM}
    values = asked | {label for label in shared if not neighbours[label] & shared}
    for label in sorted(asked):
        if label == target_label or neighbours[label] & values:
            reason = "it has the target" if label == target_label else "it is linked to a category"
            raise InputError(f"{label} cannot be a category: {reason}. Leave it an entity.")
    named = {k for k, degree in free.items() if degree >= NAMED_FROM and k not in neighbours[k]}
    return values, named - values
