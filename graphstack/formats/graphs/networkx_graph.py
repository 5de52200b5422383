"""networkx graphs, to and from a Dataset."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, cast

import networkx as nx

from graphstack.data import Dataset, Labels, Rows, Table
from graphstack.data.dataset import checked_dataset
from graphstack.data.reading import Earlier
from graphstack.data.text import as_text
from graphstack.errors import InputError
from graphstack.formats.graphs.nodes import Edge, Node
from graphstack.formats.graphs.property_graph import to_dataset
from graphstack.formats.recipe_format import Recipe

_NODE_TYPES = ("node_type", "labels", "type", "kind")
_EDGE_TYPES = ("edge_type", "type", "relation", "label", "kind")
_MAX_TYPES = 200
_ID = "node id"

Attributes = Mapping[str, Any]


def from_networkx(
    graph: nx.Graph,
    *,
    name: str,
    target: str | None = None,
    columns: Mapping[str, str] | None = None,
    as_of: str | None = None,
    when: Recipe | None = None,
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
        when=when,
        earlier=earlier,
        undirected=not graph.is_directed(),
    )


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


NODE_TYPE = "node_type"


EDGE_TYPE = "edge_type"


def to_networkx(data: Dataset) -> nx.MultiDiGraph:
    """The entities as nodes, each with its `node_type`, and the facts as attributes and edges.

    A node is its id; or (type, id) if two types share an id; or (world, type, id) if there are
    several worlds. A fact about one entity is an attribute: True, a value, a tuple of values, or a
    list of those where an entity has several. A fact about two is an edge with an `edge_type`, and
    any `value`. Any other fact is a node, with an edge to each of its entities. Labels of single
    entities are attributes; labels of pairs are left out, since an edge would be a fact.

    Parameters
    ----------
    data : Dataset
        The dataset to convert.

    Returns
    -------
    networkx.MultiDiGraph
        A new graph.

    Examples
    --------
    >>> citations = gs.to_networkx(gs.read("cora"))
    >>> citations.number_of_edges(), citations.nodes["35"]["topic"]
    (5429, 'Genetic_Algorithms')
    """
    return _Drawing(checked_dataset(data)).graph


class _Drawing:
    def __init__(self, data: Dataset) -> None:
        self._data = data
        self.graph = nx.MultiDiGraph(name=data.name)
        ids = [each for name in data.entities for each in data.domains[name].values]
        self._shares_ids = len(set(ids)) < len(ids)
        self._taken: dict[str, set[str]] = defaultdict(lambda: {NODE_TYPE})
        for name, rows in data.entities.items():
            self.graph.add_nodes_from(self._column(name, rows, 1), **{NODE_TYPE: name})
        for labels in data.declared.values():
            if len(labels.target.types) == 1:
                self._add_labels(labels)
        for table in data.tables.values():
            self._add_facts(table)

    def _column(self, type_name: str, rows: Rows, place: int) -> list[Any]:
        """The nodes or values in one place of some rows."""
        domain, worlds = self._data.domains[type_name], self._data.worlds
        if domain.kind == "number":
            numbers = domain.numbers[rows[:, place]].tolist()
            return [int(each) if each.is_integer() else each for each in numbers]
        texts = domain.values[rows[:, place]].tolist()
        if domain.kind == "category":
            return texts
        if len(worlds) > 1:
            return [(worlds[w], type_name, t) for w, t in zip(rows[:, 0], texts, strict=True)]
        return [(type_name, text) for text in texts] if self._shares_ids else texts

    def _add_labels(self, labels: Labels) -> None:
        target, values = labels.target, labels.values.tolist()
        if target.kind != "number":
            values = [(target.classes or (False, True))[int(each)] for each in values]
        nodes = self._column(target.types[0], labels.rows, 1)
        self._set(target.types[0], target.name, dict(zip(nodes, values, strict=True)))

    def _add_facts(self, table: Table) -> None:
        name, types = table.predicate
        columns = [self._column(each, table.rows, i) for i, each in enumerate(types, start=1)]
        places = [i for i, each in enumerate(types) if self._data.domains[each].kind == "entity"]
        others = [column for i, column in enumerate(columns) if i not in places]
        values: Sequence[Any] = others[0] if len(others) == 1 else list(zip(*others, strict=True))
        values = values if others else [True] * len(table.rows)
        if len(places) == 1:
            found = defaultdict(list)
            for node, value in zip(columns[places[0]], values, strict=True):
                found[node].append(value)
            single = len(found) == len(values)
            self._set(types[places[0]], name, {n: v[0] if single else v for n, v in found.items()})
            return
        for row, value in enumerate(values):
            nodes, held = [columns[i][row] for i in places], {"value": value} if others else {}
            if len(nodes) == 2:
                self.graph.add_edge(*nodes, **{EDGE_TYPE: name}, **held)
                continue
            fact = (table.predicate.key, row)
            self.graph.add_node(fact, **{NODE_TYPE: name}, **held)
            for place, node in zip(places, nodes, strict=True):
                self.graph.add_edge(fact, node, **{EDGE_TYPE: f"{name}_{place + 1}"})

    def _set(self, type_name: str, name: str, values: dict[Hashable, Any]) -> None:
        while name in self._taken[type_name]:  # one name at two arities
            name += "_"
        self._taken[type_name].add(name)
        nx.set_node_attributes(self.graph, values, name)
