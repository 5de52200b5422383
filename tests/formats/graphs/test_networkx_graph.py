"""networkx graphs, GML and GraphML."""

import networkx as nx
import numpy as np
import pytest

import graphstack as gs

GML = """Creator "someone"
graph [
  directed 1
  node [ id 1 label "a" city "Köln" ill 1 ]
  node [ id 2 label "b" city "Lyon" ill 0 ]
  edge [ source 1 target 2 ]
  edge [ source 1 target 2 ]
]
"""


def test_an_undirected_edge_holds_both_ways():
    checked = gs.check(gs.read(nx.karate_club_graph(), target="club"))
    assert checked.predicates == {"edge/2": 2 * 78, "edge_weight/3": 2 * 78}
    assert checked.classes == {"Mr. Hi": 17, "Officer": 17}


def test_types_scalars_and_missing_labels():
    graph = nx.MultiDiGraph()
    graph.add_node(np.int64(1), type="person", age=np.float32(0.5), ill=np.True_)
    graph.add_node(2**70, type="person", age=float("nan"))
    graph.add_node("acme", type="firm", sector="tools")
    graph.add_edge(1, "acme", type="works_at")
    graph.add_edge(1, 2**70, type="knows")
    data = gs.read(graph, target="person.ill")
    assert sorted(data.facts()) == [
        ("age", "1", "0.5"),
        ("knows", "1", str(2**70)),
        ("sector", "acme", "tools"),
        ("works_at", "1", "acme"),
    ]
    assert data.unlabelled()["person"].tolist() == [str(2**70)]
    assert graph.nodes["acme"] == {"type": "firm", "sector": "tools"}


@pytest.mark.parametrize("suffix", ["gml", "graphml", "gml.gz", "graphml.gz"])
def test_a_file_gives_what_its_graph_does(tmp_path, suffix):
    graph = nx.relabel_nodes(nx.karate_club_graph(), 'Zoë "{}"'.format)
    path = tmp_path / f"club.{suffix}"
    (nx.write_gml if suffix.startswith("gml") else nx.write_graphml)(graph, path)
    data = gs.read(path, target="club")
    assert (data.name, data) == ("club", gs.read(graph, target="club"))


@pytest.mark.parametrize(
    "text",
    [
        GML,
        "\ufeff" + GML.replace("\n", "\r\n"),
        GML.replace("graph [", "graph\n["),
        GML.replace("\n", " "),
    ],
    ids=["clean", "Windows", "bracket below", "one line"],
)
def test_gml_as_published_repeats_edges(tmp_path, text):
    (tmp_path / "g.gml").write_bytes(text.encode())
    facts = gs.read(tmp_path, target="ill").facts()
    assert sorted(facts) == [("city", "a", "Köln"), ("city", "b", "Lyon"), ("edge", "a", "b")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.gml", GML.encode("latin-1"), "--encoding"),
        ("g.gml", GML[:-30].encode(), "(cannot be read as a graph|Not a gzipped)"),
        ("g.gml", b"graph [ " + b"a [ " * 5000, "(cannot be read as a graph|Not a gzipped)"),
        ("g.graphml", b"<graphml><graph>", "line 1"),
        ("g.graphml.gz", b"not gzip", "(cannot be read as a graph|Not a gzipped)"),
    ],
    ids=range(5),
)
def test_a_faulty_file(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(gs.GraphstackError, match=f"{name}.*{message}"):
        gs.read(tmp_path / name, target="ill")


def test_nodes_spelled_alike_are_refused():
    with pytest.raises(gs.GraphstackError, match="spelled alike"):
        gs.read(nx.Graph([(1, "1")]))


def test_gml_numbers_as_igraph_writes_them(tmp_path):
    nodes = [f"node [ id {i} w {w} ill {i % 2} ]" for i, w in enumerate(["1e-05", "NaN", "-2E3"])]
    (tmp_path / "g.gml").write_text(f"graph [ {' '.join(nodes)} ]")
    assert gs.read(tmp_path, target="ill").facts() == [("w", "0", "1e-05"), ("w", "2", "-2000")]


def test_graphml_defaults_fill_what_a_node_leaves_out(tmp_path):
    graph = nx.Graph(node_default={"ill": False})
    graph.add_nodes_from([("a", {"ill": True}), ("b", {})])
    nx.write_graphml(graph, tmp_path / "g.graphml")
    assert gs.read(tmp_path, target="ill").examples()[1].tolist() == [True, False]


def test_named_keys_written_dates_and_gaps_among_numbers():
    graph = nx.MultiDiGraph([("a", "b", "pays"), ("b", "a", "pays"), ("a", "b", "knows")])
    graph.add_node("a", joined="1970-01-03", score=1.5)
    graph.add_node("b", score="n/a")
    data = gs.read(graph)
    assert data.domains["score"].kind == "number"
    assert sorted(data.facts()) == [
        ("joined", "a", "2"),
        ("knows", "a", "b"),
        ("pays", "a", "b"),
        ("pays", "b", "a"),
        ("score", "a", "1.5"),
    ]
