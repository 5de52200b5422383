"""networkx graphs, and GML and GraphML files."""

import gzip
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast
from xml.etree.ElementTree import ParseError

import networkx as nx

from graphstack.data import Dataset
from graphstack.data.reading import Earlier
from graphstack.data.text import as_text
from graphstack.errors import GraphstackError, InputError
from graphstack.readers.property_graph import Edge, Node, to_dataset
from graphstack.readers.recipe_format import GraphRecipe, Recipe

_NODE_TYPES = ("node_type", "labels", "type", "kind")
_EDGE_TYPES = ("edge_type", "type", "relation", "label", "kind")
_MAX_TYPES = 200
_ID = "node id"
_GML_QUIRKS = re.compile(
    r"""(?x) (?P<kept>"[^"]*"|\#.*) | (?P<graph>\bgraph\s*\[) | \bmultigraph[ \t]+\d
    | (?<=\s)(?P<mantissa>[-+]?\d+)(?=[eE][-+]?\d)
    | (?<=\w[ \t])(?P<missing>NaN|[-+]?Inf)(?=[ \t]*(?:[]\r\n]|\w+[ \t]))"""
)

Attributes = Mapping[str, Any]


def from_networkx(
    graph: nx.Graph,
    *,
    name: str,
    target: str | None = None,
    columns: Mapping[str, str] | None = None,
    as_of: str | None = None,
    earlier: Earlier | None = None,
    node_type: str = "Node",
    edge_type: str = "edge",
) -> Dataset:
    """Attributes become predicates, and an undirected edge holds in both directions."""
    if len({as_text(node) for node in graph}) < len(graph):
        raise InputError("Two nodes are spelled alike, such as 1 and '1'. Relabel one of them.")
    wanted = (target or "").partition("=")[0].rpartition(".")[2].strip()
    typed_by = _node_type_attribute([each for _, each in graph.nodes(data=True)], wanted)
    nodes = [
        Node(node, _labels(each[typed_by]) if typed_by else [node_type], _less(each, typed_by))
        for node, each in graph.nodes(data=True)
    ]
    key = None
    if nodes and all(_is_typed_id(node) for node in nodes):
        key = _ID
        nodes = [n._replace(properties={**n.properties, _ID: cast(Any, n.ref)[1]}) for n in nodes]
    edges = list(_edges(graph, edge_type))
    return to_dataset(
        nodes,
        edges,
        name=name,
        target=target,
        columns=columns,
        key=key,
        as_of=as_of,
        earlier=earlier,
    )


def read_graph_file(
    path: Path,
    recipe: Recipe,
    spec: GraphRecipe,
    columns: Mapping[str, str] | None,
    earlier: Earlier | None,
) -> Dataset:
    try:
        is_gml = ".gml" in [suffix.lower() for suffix in path.suffixes]
        graph = _read_gml(path, recipe) if is_gml else _read_graphml(path)
    except UnicodeError:
        raise GraphstackError(
            f"{path} is not {recipe.encoding or 'UTF-8'} text. Name its encoding with --encoding "
            "or encoding=, such as latin-1."
        ) from None
    except (
        *(nx.NetworkXException, ParseError, OSError, EOFError, zlib.error, RecursionError),
        *(ValueError, LookupError, TypeError, AttributeError),  # networkx's parsers raise these too
    ) as error:
        raise GraphstackError(f"{path} cannot be read as a graph: {error}. Mend it.") from None
    for _, attributes in graph.nodes(data=True):
        kept = {spec.rename.get(k, k): v for k, v in attributes.items() if k not in spec.ignore}
        attributes.clear()
        attributes.update(kept)
    return from_networkx(
        graph,
        name=str(recipe.name),
        target=recipe.target,
        columns=columns,
        as_of=recipe.as_of,
        earlier=earlier,
        node_type=spec.node_type,
        edge_type=spec.edge_type,
    )


def _read_gml(path: Path, recipe: Recipe) -> nx.Graph:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding=recipe.encoding or "utf-8-sig") as file:
        text = file.read()
    graph = nx.parse_gml(_GML_QUIRKS.sub(_for_networkx, text), label=None)
    labels = {
        node: as_text(label) for node, label in graph.nodes(data="label") if label is not None
    }
    is_target = (recipe.target or "").partition("=")[0].rpartition(".")[2] == "label"
    if len(set(labels.values())) < len(graph) or is_target:
        return graph
    for _, attributes in graph.nodes(data=True):
        del attributes["label"]
    return nx.relabel_nodes(graph, labels)


def _for_networkx(found: re.Match[str]) -> str:
    """It refuses edges that repeat undeclared, and reads igraph's 1e-05 as 1 and a key `e`."""
    if found["graph"]:
        return " graph [ multigraph 1 "
    if found["mantissa"]:
        return f"{found[0]}.0"
    return "NAN" if found["missing"] else found["kept"] or ""


def _read_graphml(path: Path) -> nx.Graph:
    """With each key's default filled in, which networkx leaves to its caller."""
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        graph = nx.read_graphml(file, force_multigraph=True)
    for kind, items in (("node", graph.nodes), ("edge", graph.edges)):
        for *_, attributes in items(data=True):
            attributes.update(graph.graph.get(f"{kind}_default", {}) | attributes)
    return graph


def _is_typed_id(node: Node) -> bool:
    """("paper", 7), as `to_networkx` names nodes where two types share an id."""
    return isinstance(node.ref, tuple) and len(node.ref) == 2 and [node.ref[0]] == node.labels


def _node_type_attribute(nodes: Sequence[Attributes], target: str) -> str | None:
    """The attribute that sorts nodes into types; not one that cuts across the labelled nodes."""
    for name in _NODE_TYPES:
        if name != target and _names_types([each.get(name) for each in nodes]):
            labelled = {each[name] for each in nodes if each.get(target) is not None}
            if len(labelled) <= 1 or name in _NODE_TYPES[:2]:
                return name
    return None


def _edges(graph: nx.Graph, default_type: str) -> Iterator[Edge]:
    edges = list(graph.edges(data=True))
    typed_by = next((n for n in _EDGE_TYPES if _names_types([e[2].get(n) for e in edges])), None)
    kinds = [edge[2][typed_by] for edge in edges] if typed_by else _named_keys(graph)
    for (start, end, attributes), kind in zip(
        edges, kinds or [default_type] * len(edges), strict=True
    ):
        properties = _less(attributes, typed_by)
        yield Edge(start, end, kind, properties)
        if not graph.is_directed() and start != end:
            yield Edge(end, start, kind, properties)


def _named_keys(graph: nx.Graph) -> list[str]:
    """A multigraph's keys, if they are names that recur, and so not the ids of edges."""
    keys = [edge[2] for edge in cast(Any, graph).edges] if graph.is_multigraph() else []
    are_names = _names_types(keys) and not any(key[-1].isdigit() for key in keys)
    return keys if are_names and len(set(keys)) < len(keys) else []


def _names_types(values: Sequence[Any]) -> bool:
    is_text = all(isinstance(value, str) and value.strip(":") for value in values)
    return is_text and 0 < len(set(values)) <= _MAX_TYPES


def _labels(text: str) -> list[str]:
    """Neo4j exports a node's labels as :Person:Actor."""
    return [label for label in text.split(":") if label] if text.startswith(":") else [text]


def _less(attributes: Attributes, name: str | None) -> dict[str, Any]:
    return {str(key): value for key, value in attributes.items() if key != name}
