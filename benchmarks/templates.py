"""Times one round of votes for every entity, by template: python benchmarks/templates.py SOURCE

    python benchmarks/templates.py "$GRAPHSTACK_DATA"/pubmed --target papers.topic

A round has the ballots of five folds and of the whole, as in a default run. The time includes
finding the voters. With --neo4j, Cypher finds them too, on the server that `graphstack` would use.
"""

import argparse
import time
import uuid
from dataclasses import replace

import networkx as nx
import numpy as np

import graphstack as gs
from graphstack.templates import Template, Voters

TEMPLATES = ["adjacent", "depth:2", "depth:3", "diffusion:3", "hlfl", "hlfl:2:3"]
POLLS = 6


def seconds(template: Template, data: gs.Dataset, graph: gs.Graph | None = None) -> float:
    start = time.perf_counter()
    voters = Voters(template, replace(data), graph=graph)  # a copy has an empty cache
    voters.total(np.ones((len(voters.voters), POLLS * max(1, len(data.target.classes)) + 1)))
    return time.perf_counter() - start


def compile_kernels() -> None:
    ring = nx.cycle_graph(30)
    nx.set_node_attributes(ring, {node: node < 15 for node in ring}, "left")
    seconds(Template("hlfl"), gs.read(ring, target="left"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a recipe's name or a path")
    parser.add_argument("--target")
    parser.add_argument("--template", action="append")
    parser.add_argument("--neo4j", action="store_true")
    options = parser.parse_args()
    data = gs.read(options.source, target=options.target)
    templates = [Template.parse(each) for each in options.template or TEMPLATES]
    print(data)
    compile_kernels()
    for template in templates:
        print(f"{template.name:20} in memory {seconds(template, data):8.2f} s", flush=True)
    if options.neo4j:
        with gs.connect() as graph:
            data = graph.load(data, name=f"templates-{uuid.uuid4().hex[:8]}")
            try:
                for template in (each for each in templates if each.has_cypher):
                    print(f"{template.name:20} in Neo4j  {seconds(template, data, graph):8.2f} s")
            finally:
                graph.drop(data.name)


if __name__ == "__main__":
    main()
