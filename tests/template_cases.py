"""Random graphs, and what each template means on them, spelled out with networkx."""

from collections import Counter
from itertools import combinations, pairwise

import networkx as nx
import numpy as np
from hypothesis import strategies as st

from graphstack.data import DatasetBuilder, Predicate
from graphstack.templates import Template, Voters
from graphstack.templates.voters import everyone

RELATIONS = {
    "cites": ("paper", "paper"),
    "extends": ("paper", "paper"),
    "wrote": ("author", "paper"),
    "reviewed": ("author", "paper", "paper"),
}
BUILT_IN = [
    "adjacent",
    "adjacent@cites",
    "depth:1",
    "depth:2",
    "depth:3@cites,wrote",
    "depth:6",
    "hlfl",
    "hlfl@extends",
    "hlfl:shortestpath",
    "diffusion:1",
    "diffusion:2",
    "diffusion:3",
    "diffusion:5@cites,reviewed",
    "similar:has",
    "out:cites",
    "in:reviewed",
    "out:cites,in:extends",
    "in:wrote,out:wrote",
    "metapath:paper-author-paper",
    "metapath:paper-paper-author-paper@cites,wrote",
]


def random_dataset(seed, *, name="random", papers=9, links=5, worlds=2, pairs=False):
    """Isolated nodes, self-loops, parallel links, two types, and facts of three entities."""
    rng = np.random.default_rng(seed)
    builder = DatasetBuilder(name, [f"w{world}" for world in range(worlds)])
    builder.declare_type("word", "category")
    ids = {"paper": [f"p{i}" for i in range(papers)], "author": ["a0", "a1", "p0"]}
    for world in range(worlds):

        def draw(type_name, count):
            return rng.choice(ids[type_name], count).tolist()

        for type_name, each in ids.items():
            builder.add_entities(type_name, each, world=world)
        for relation, types in RELATIONS.items():
            count = rng.integers(links + 1) // (len(types) - 1)
            columns = [draw(each, count) for each in types]
            builder.add_facts(Predicate(relation, types), columns, world=world)
        words = [
            draw("paper", 9),
            ["graph"] * 4 + ["rule"] * 3 + ["tree", "vote"],
        ]  # a shared value links nothing
        builder.add_facts(Predicate("has", ("paper", "word")), words, world=world)
        examples = [ids["paper"][:-1]]
        if pairs:
            examples = list(
                zip(*sorted(set(zip(*[draw("paper", 25) for _ in "ab"], strict=True))), strict=True)
            )
        target = Predicate("good", ("paper",) * len(examples))
        builder.add_labels(
            target, "binary", examples, rng.random(len(examples[0])) < 0.5, world=world
        )
    return builder.build()


def datasets(**options):
    sizes = {"papers": st.integers(2, 12), "links": st.integers(0, 12), "worlds": st.integers(1, 2)}
    fixed = {name: st.just(value) for name, value in options.items()}
    return st.builds(random_dataset, st.integers(0, 2**32), **{**sizes, **fixed})


def names_of(data, rows):
    """(world, id, ...) for each row."""
    worlds = [data.worlds[world] for world in rows[:, 0]]
    return list(zip(worlds, *data._decode(data.target.types, rows), strict=True))


def computed(spec, data, graph=None):
    """weights[example, voter], from graphstack."""
    return Voters(Template.parse(spec), data, graph=graph).total(np.eye(len(everyone(data))))


def expected(spec, data):
    """weights[example, voter], from the definition."""
    template, examples = Template.parse(spec), names_of(data, everyone(data))
    near = {}
    if template.kind != "shared":
        for world, id_ in {(world, id_) for world, *ids in examples for id_ in ids}:
            found = _weights(template, data, world, ("paper", id_))
            near[world, id_] = {end: w for (kind, end), w in found.items() if kind == "paper"}
            near[world, id_][id_] = 1.0

    def weight(world, mine, theirs):
        if theirs in (mine, mine[::-1]):
            return 0.0
        if template.kind != "shared":
            return np.prod([near[world, a].get(b, 0.0) for a, b in zip(mine, theirs, strict=True)])
        if template.argument:
            return mine[template.argument - 1] == theirs[template.argument - 1]
        return bool(set(mine) & set(theirs))

    return np.array(
        [[a[0] == b[0] and weight(a[0], a[1:], b[1:]) for b in examples] for a in examples], float
    )


def _links(data, world, relations):
    links = nx.DiGraph()
    for name, *ids in data.facts(world=world):
        if name in RELATIONS and (not relations or name in relations):
            ends = zip(RELATIONS[name], ids, strict=True)
            links.add_edges_from((a, b) for a, b in combinations(ends, 2) if a != b)
    return links


def _weights(template, data, world, start):
    if template.kind == "similar":
        held = {tuple(rest) for name, *rest in data.facts(world=world) if name == "has"}
        found = Counter()
        for word in [word for paper, word in held if paper == start[1]]:
            holders = [("paper", paper) for paper, other in held if other == word]
            found.update(dict.fromkeys(holders, 1 / len(holders)))
        return found
    graph = _links(data, world, template.relations).to_undirected()
    graph.add_node(start)
    if template.kind in ("chain", "metapath"):
        reached = {start}
        for way, relation in template.steps:
            links = _links(data, world, [relation])
            edges = links.edges if way == "out" else links.reverse().edges
            reached = {end for begin, end in edges if begin in reached}
        for _, kind in pairwise(template.types):
            reached = {end for node in reached for end in graph[node] if end[0] == kind}
        return dict.fromkeys(reached, 1.0)
    if template.kind == "diffusion":
        links = nx.to_numpy_array(graph)
        walk = links / np.maximum(links.sum(axis=1, keepdims=True), 1)
        terms = (links @ np.linalg.matrix_power(0.85 * walk, k) for k in range(template.depth))
        return dict(zip(graph, sum(terms)[list(graph).index(start)], strict=True))
    if template.disjoint > 1:
        found = {end: _hlfl_distance(graph, start, end, template) for end in graph if end != start}
    else:
        cutoff = {"adjacent": 1, "depth": template.depth, "hlfl": None}[template.kind]
        found = nx.single_source_shortest_path_length(graph, start, cutoff)
    return {end: 1 / d if template.kind == "hlfl" else 1.0 for end, d in found.items() if d}


def _hlfl_distance(graph, start, end, template):
    """By brute force: the least, over all sets of m disjoint paths, of the longest."""
    inners = [path[1:-1] for path in nx.all_simple_paths(graph, start, end, template.depth)]
    lengths = (
        max(map(len, chosen)) + 1
        for chosen in combinations(inners, template.disjoint)
        if len(set().union(*chosen)) == sum(map(len, chosen))
    )
    return min(lengths, default=0)
