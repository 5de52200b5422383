"""py2neo subgraphs, paths and relationships -> Dataset. py2neo itself is never imported."""

from collections.abc import Iterable, Mapping
from typing import Any

from graphstack.data import Dataset
from graphstack.data.reading import Earlier
from graphstack.formats.graphs.nodes import Edge, Node
from graphstack.formats.graphs.property_graph import to_dataset
from graphstack.formats.recipe_format import Recipe


def is_subgraph(source: object) -> bool:
    kinds = {(kind.__module__, kind.__name__) for kind in type(source).__mro__}
    return ("py2neo.data", "Subgraph") in kinds


def from_py2neo(
    subgraph: Any,
    *,
    target: str | None = None,
    name: str = "graph",
    key: Iterable[str] | str | None = (),
    columns: Mapping[str, str] | None = None,
    as_of: str | None = None,
    when: Recipe | None = None,
    earlier: Earlier | None = None,
) -> Dataset:
    """A node with no key property is known by its identity, or is numbered if it has none."""
    ordered = sorted(
        subgraph.nodes, key=lambda node: repr((sorted(node.labels), sorted(node.items())))
    )
    refs = {
        node: f"new{place}" if node.identity is None else node.identity
        for place, node in enumerate(ordered, start=1)
    }
    nodes = [Node(ref, sorted(node.labels), dict(node)) for node, ref in refs.items()]
    edges = [
        Edge(refs[each.start_node], refs[each.end_node], type(each).__name__, dict(each))
        for each in subgraph.relationships
    ]
    return to_dataset(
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
    )
