"""Filtered ranks, CPU time and memory of `run --learner paths`, as a Markdown table.

    python benchmarks/path_ranking.py "$GRAPHSTACK_DATA"/kg/{kinship,umls,wn18rr} hubs million

A path is a folder of triples. `hubs` is generated in the shape of FB15k-237, and `million` has a
million nodes. Each has a fresh process, whose peak memory is reported (POSIX only). Reading is
timed, and compiling is not. It needs no server.
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import networkx as nx
import numpy as np
import pyarrow as pa

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate
from graphstack.data.builder import Coded


def generated(name: str, nodes: int, relations: int, links: int, types: int) -> gs.Dataset:
    """Nodes lie in small communities. A link stays in its own, or goes to one of a few hubs."""
    random, builder = np.random.default_rng(0), DatasetBuilder(name)
    shares = 1 / np.arange(4, relations + 4)
    ids, each = pa.array(np.arange(nodes)), nodes // types
    for relation, size in enumerate(random.multinomial(links, shares / shares.sum())):
        heads = (each * random.random(size) ** 1.5).astype(np.int64)
        near = (heads // 20 * 20 + random.integers(20, size=size)) % each
        is_near = random.random(size) < (0.8, 0.5, 0.0)[relation % 3]
        hubs = (each * random.random(size) ** (4, 8, 40)[relation % 3]).astype(np.int64)
        ends = [heads, np.where(is_near, near, hubs)]
        columns = [Coded(ids, end * types + random.integers(types)) for end in ends]
        builder.add_facts(Predicate(f"r{relation}", ("entity", "entity")), columns)
    return builder.build()


SHAPES = {"hubs": (14_500, 237, 345_000, 6), "million": (1_020_000, 3, 4_000_000, 1)}


def measure(source: str) -> str:
    gs.run(nx.karate_club_graph(), learner="paths")
    data = generated(source, *SHAPES[source]) if source in SHAPES else None
    started = time.process_time()
    run = gs.run(data or source, learner="paths", n_jobs=1)
    seconds, ids = time.process_time() - started, run.data.domains["entity"].values
    waits = []
    for id_ in ids[:: len(ids) // 10]:
        started = time.process_time()
        run.suggest(id_)
        waits.append(time.process_time() - started)
    cells = [
        run.dataset,
        f"{len(ids):,}",
        f"{sum(run.data.fact_counts.values()):,}",
        *(f"{each:.3f}" for each in run.scores.iloc[0, 1:6]),
        f"{seconds:.0f} s",
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB",
        f"{waits[0]:.2f} s",
        f"{np.median(waits[1:]):.2f} s",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    names = "Graph,Nodes,Links,MRR,Hits@1,Hits@3,Hits@10,MRR by popularity,Run,Memory"
    names += ",First suggestion,Later ones"
    print(f"| {names.replace(',', ' | ')} |\n{'|---' * len(names.split(','))}|")
    for source in sys.argv[1:]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            print(pool.submit(measure, source).result(), flush=True)


if __name__ == "__main__":
    main()
