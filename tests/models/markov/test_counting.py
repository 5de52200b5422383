"""Counts by sums and by draws, against listing every grounding."""

from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphstack as gs
from graphstack.engine import counting
from graphstack.engine.counting import is_cyclic


def linked(graph, **columns):
    links = pd.DataFrame(list(nx.DiGraph(graph).edges), columns=["node_id", "other_node_id"])
    nodes = pd.DataFrame({"id": list(graph), "size": [n % 7 + 0.5 for n in graph], **columns})
    return gs.from_tables({"node": nodes, "link": links}, target="node.ill" if columns else None)


@pytest.mark.parametrize("seed", range(12))
def test_a_count_is_that_of_the_groundings(seed):
    random, graph = (
        np.random.default_rng(seed),
        nx.gnp_random_graph(7, 0.45, seed=seed, directed=True),
    )
    pairs = [(*random.choice(4, 2), n < 3 or random.random() < 0.6) for n in range(5)]
    formula = " ^ ".join(
        f"{'' if holds else '!'}link({'abcd'[i]}, {'abcd'[j]})" for i, j, holds in pairs if i != j
    )
    used = {v for i, j, _ in pairs if i != j for v in (i, j)} | {0}
    true = sum(
        way[0] >= 2
        and all(graph.has_edge(way[i], way[j]) == holds for i, j, holds in pairs if i != j)
        for way in product(*(graph if v in used else [0] for v in range(4)))
    )
    formula += " ^ size(a, s) ^ s > 2"
    assert gs.count(linked(graph), formula) == (true, 0)
    guess = gs.count(linked(graph), formula, draws=3000)
    assert guess.value == pytest.approx(true, abs=4 * guess.standard_error)


def test_paths_through_a_hub_are_not_listed():
    found = gs.count(
        linked(nx.star_graph(3000)), "link(a, b) ^ link(b, c) ^ link(c, d) ^ link(d, e)", draws=10
    )
    assert found == (3000**3 + 3000**2, 0)


@pytest.mark.parametrize(
    ("edges", "cyclic"),
    [
        ("ab bc cd", False),
        ("ab bc ca", True),
        ("ab bc ca abc", False),
        ("ab ba", False),
        ("ab bc cd da de", True),
    ],
)
def test_what_is_cyclic(edges, cyclic):
    assert is_cyclic(edges.split()) == cyclic


def test_triangles_of_cora_lie_within_three_standard_errors():
    cites = [map(int, fact[1:]) for fact in gs.read("cora").facts() if fact[0] == "cites"]
    data = linked(nx.Graph(map(tuple, cites)))
    triangle = "link(a, b) ^ link(b, c) ^ link(c, a)"
    assert gs.count(data, triangle).value == 9780
    assert gs.count(data, "link(a, b) ^ link(b, c) ^ link(c, d)").value == 882_254
    for value, error in (gs.count(data, triangle, draws=10_000, seed=seed) for seed in range(3)):
        assert 0 < abs(value - 9780) < 3 * error < 0.15 * 9780


@pytest.mark.slow
def test_boosting_learns_from_estimated_triangles(monkeypatch):
    graph = nx.disjoint_union_all([nx.complete_graph(4), nx.complete_bipartite_graph(3, 3)] * 12)
    data, drawn = linked(graph, ill=[nx.triangles(graph, n) > 0 for n in graph]), []
    estimate = counting.estimate
    monkeypatch.setattr(
        counting, "estimate", lambda *given: drawn.append(given[3]) or estimate(*given)
    )
    model = gs.MLNBoostClassifier(data.without("size"), n_estimators=5, node_size=3, count_draws=20)
    assert model.fit(*data.examples()).score(*data.examples()) == 1
    assert set(drawn) == {20}
