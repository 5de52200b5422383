"""GML and GraphML files, as their specifications define them."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from graphstack.data import Dataset
from graphstack.data.text import as_text
from graphstack.errors import GraphstackError
from graphstack.formats.content import ending, read_bytes, read_text
from graphstack.formats.recipe_format import GraphRecipe, Recipe
from graphstack.formats.tables.reader import Overrides

if TYPE_CHECKING:
    import networkx as nx

_GML_TOKEN = re.compile(r'\s+|#.*|(?P<token>"[^"]*"|[\[\]]|[^\s\[\]"]+|")')
_GML_KEY = re.compile(r"[^\W\d][\w.-]*")
_GRAPHML_TYPES = {"int": int, "long": int, "integer": int, "float": float, "double": float}
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}

Attributes = dict[str, Any]
Edge = tuple[Any, Any, bool, Attributes]  # its ends, and whether it is directed


def read_graph_file(path: Path, recipe: Recipe, overrides: Overrides) -> Dataset:
    from graphstack.formats.graphs.networkx_graph import from_networkx

    replace(overrides, columns=None).refuse_for("a graph", recipe)
    spec = recipe.graph or GraphRecipe(file=path.name)
    try:
        nodes, edges = _gml(path, recipe) if ending(path) == ".gml" else _graphml(path)
        kept = {
            node: {spec.rename.get(k, k): v for k, v in each.items() if k not in spec.ignore}
            for node, each in nodes.items()
        }
        graph = _graph(kept, edges)
    except (ValueError, TypeError, LookupError, ElementTree.ParseError, RecursionError) as error:
        raise GraphstackError(f"{path} cannot be read as a graph: {error}. Mend it.") from None
    return from_networkx(
        graph,
        name=str(recipe.name),
        target=recipe.target,
        columns=overrides.columns,
        as_of=recipe.as_of,
        when=recipe,
        earlier=overrides.recall(str(recipe.name)),
        node_type=spec.node_type,
        edge_type=spec.edge_type,
    )


def _graph(nodes: dict[Any, Attributes], edges: list[Edge]) -> "nx.Graph":
    """One graph may have edges of both kinds, so an undirected one is added in each direction."""
    import networkx as nx

    graph: nx.MultiDiGraph = nx.MultiDiGraph()
    graph.add_nodes_from(nodes.items())
    for start, end, is_directed, attributes in edges:
        graph.add_edges_from([(start, end, None, attributes)])
        if not is_directed and start != end:
            graph.add_edges_from([(end, start, None, attributes)])
    return graph


def _gml(path: Path, recipe: Recipe) -> tuple[dict[Any, Attributes], list[Edge]]:
    """Nodes go by their labels, if each has its own. A key that repeats gives a list."""
    text = read_text(path, recipe.encoding)
    tokens = (found for found in _GML_TOKEN.finditer(text) if found["token"])
    graphs = [value for key, value in _gml_list(tokens, is_inner=False) if key == "graph"]
    if len(graphs) != 1 or not isinstance(graphs[0], list):
        raise ValueError(f"it has {len(graphs)} graphs, and needs one")
    nodes: dict[Any, Attributes] = {}
    is_directed = ("directed", 1) in graphs[0]
    for node in (_attributes(value) for key, value in graphs[0] if key == "node"):
        if (own := node.pop("id", None)) is None or own in nodes:
            raise ValueError(f"node {len(nodes) + 1} has no id, or an earlier node's")
        nodes[own] = node
    names = {own: as_text(node["label"]) for own, node in nodes.items() if "label" in node}
    is_target = (recipe.target or "").partition("=")[0].rpartition(".")[2] == "label"
    if len(set(names.values())) < len(nodes) or is_target:
        names = {own: own for own in nodes}
    else:
        nodes = {
            own: {k: v for k, v in node.items() if k != "label"} for own, node in nodes.items()
        }
    edges: list[Edge] = []
    for edge in (_attributes(value) for key, value in graphs[0] if key == "edge"):
        start, end = edge.pop("source", None), edge.pop("target", None)
        if start not in names or end not in names:
            raise ValueError(f"edge {len(edges) + 1} has a source or target that is no node's id")
        edges.append((names[start], names[end], is_directed, _keyed(edge)))
    return {names[own]: node for own, node in nodes.items()}, edges


def _gml_list(tokens: Iterator[re.Match[str]], *, is_inner: bool) -> list[tuple[str, Any]]:
    pairs: list[tuple[str, Any]] = []
    for key in tokens:
        if key[0] == "]" and is_inner:
            return pairs
        value = next(tokens, None)
        if value is None or value[0] in ("]", '"') or not _GML_KEY.fullmatch(key[0]):
            line = key.string.count("\n", 0, key.start()) + 1
            raise ValueError(f"line {line} needs a key and its value, and has {key[0][:40]!r}")
        found = _gml_list(tokens, is_inner=True) if value[0] == "[" else _gml_value(value[0])
        pairs.append((key[0], found))
    if is_inner:
        raise ValueError("a [ is never closed")
    return pairs


def _gml_value(token: str) -> Any:
    if token[0] == '"':
        return re.sub(r"&#?\w+;", lambda found: html.unescape(found[0]), token[1:-1])
    for number in (int, float):
        with suppress(ValueError):
            return number(token)
    return token


def _attributes(pairs: list[tuple[str, Any]]) -> Attributes:
    """A list of keys inside a node gives an attribute for each, but for how the node is drawn."""
    found: dict[str, list[Any]] = {}
    for key, value in pairs:
        if isinstance(value, list) and not key.lower().endswith("graphics"):
            for inner, each in _attributes(value).items():
                found.setdefault(f"{key}_{inner}", []).extend(
                    each if type(each) is list else [each]
                )
        elif not isinstance(value, list):
            found.setdefault(key, []).append(value)
    marker = "_networkx_list_start"
    return {k: v[0] if len(v) == 1 else [i for i in v if i != marker] for k, v in found.items()}


def _keyed(edge: Attributes) -> Attributes:
    """networkx gives parallel edges a key, which is a number or else their type."""
    key = edge.pop("key", None)
    is_type = isinstance(key, str) and not key[-1:].isdigit()
    return {**edge, "kind": key} if is_type and "kind" not in edge else edge


def _graphml(path: Path) -> tuple[dict[Any, Attributes], list[Edge]]:
    """Every graph in the file, nested ones too. A hyperedge is a node, joined to its ends."""
    root = ElementTree.fromstring(read_bytes(path))
    keys = {key.get("id"): key for key in root.findall("{*}key")}

    def attributes(element: ElementTree.Element, kind: str) -> Attributes:
        stated = {
            name: default
            for name, key in keys.items()
            if key.get("for", "all") in (kind, "all")
            for default in key.findall("{*}default")
        } | {data.get("key"): data for data in element.findall("{*}data")}
        if unknown := stated.keys() - keys.keys():
            raise ValueError(f"no key declares the data {unknown.pop()!r}")
        found = {
            keys[name].get("attr.name") or str(name): _graphml_value(data.text, keys[name])
            for name, data in stated.items()
            if not len(data) and data.text is not None and not keys[name].get("yfiles.type")
        }
        drawn = element.findtext("{*}data//{*}" + f"{kind.title()}Label", "").strip()  # by yEd
        return {"label": drawn, **found} if drawn else found

    nodes: dict[Any, Attributes] = {}
    edges: list[Edge] = []
    for graph in root.iterfind(".//{*}graph"):
        is_directed = graph.get("edgedefault") == "directed"
        for node in graph.findall("{*}node"):
            if (own := node.get("id")) is None or own in nodes:
                raise ValueError(f"the node {own!r} has no id, or an earlier node's")
            nodes[own] = attributes(node, "node")
        for edge in graph.findall("{*}edge"):
            directed = _TRUTHS.get(edge.get("directed", ""), is_directed)
            edges.append(
                (edge.attrib["source"], edge.attrib["target"], directed, attributes(edge, "edge"))
            )
        for edge in graph.findall("{*}hyperedge"):
            own = edge.get("id") or f"hyperedge {len(nodes)}"
            nodes[own] = {**attributes(edge, "hyperedge"), "hyperedge": True}
            edges += [(own, end.attrib["node"], True, {}) for end in edge.findall("{*}endpoint")]
    return nodes, edges


def _graphml_value(text: str, key: ElementTree.Element) -> Any:
    kind = key.get("attr.type", "string")
    if key.get("attr.list"):  # as APOC writes lists
        return json.loads(text)
    if kind not in (*_GRAPHML_TYPES, "boolean"):
        return text
    if not text.strip():
        return None
    if kind == "boolean" and text.strip().lower() not in _TRUTHS:
        raise ValueError(f"{key.get('attr.name')} is {text!r}, which is neither true nor false")
    return _TRUTHS[text.strip().lower()] if kind == "boolean" else _GRAPHML_TYPES[kind](text)
