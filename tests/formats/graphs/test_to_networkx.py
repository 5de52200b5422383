import networkx as nx
import pandas as pd

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate


def test_there_and_back(tmp_path):
    data = gs.read(nx.karate_club_graph(), target="club").without("edge_weight")
    graph = gs.to_networkx(data)
    assert graph.nodes["0"] == {"node_type": "node", "club": "Mr. Hi"}
    nx.write_graphml(graph, tmp_path / "club.graphml")
    assert gs.read(graph, target="club") == data
    assert gs.read(tmp_path, target="club") == data


def test_an_id_that_two_types_share():
    people = pd.DataFrame({"id": [1, 2], "ill": [True, False]})
    orders = pd.DataFrame({"id": [1, 2], "person_id": [2, 2], "amount": [3.0, 4.5]})
    data = gs.from_tables({"people": people, "orders": orders}, target="ill")
    graph = gs.to_networkx(data)
    assert graph.nodes["orders", "2"]["amount"] == 4.5
    assert graph.has_edge(("orders", "1"), ("people", "2"))
    assert gs.read(graph, target="ill") == data


def test_every_shape_of_fact_in_two_worlds():
    builder = DatasetBuilder("shapes", ["train", "test"])
    builder.declare_type("n", "number")
    for name, types, *rows in [
        ("tall", "p", "a"),
        ("tall", "pn", "a1", "a2"),
        ("at", "pnn", "a12"),
        ("owes", "ppn", "ab3"),
        ("met", "ppp", "abc"),
    ]:
        builder.add_facts(Predicate(name, tuple(types)), list(zip(*rows, strict=True)))
    builder.add_entities("p", ["a"], world=1)
    graph = gs.to_networkx(builder.build())
    a, b, c = (("train", "p", each) for each in "abc")
    assert graph.nodes[a] == {"node_type": "p", "at": (1, 2), "tall": True, "tall_": [1, 2]}
    assert graph.nodes["test", "p", "a"] == {"node_type": "p"}
    assert graph.edges[a, b, 0] == {"edge_type": "owes", "value": 3}
    assert list(graph.successors(("met/3", 0))) == [a, b, c]
