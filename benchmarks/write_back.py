"""Votes written back by Cypher: their time, and how far they are from memory's. And reasons.

    python benchmarks/write_back.py cora adjacent depth:2 diffusion:3

With no template it makes a default run. Times are CPU seconds of this process and the local server.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import psutil

import graphstack as gs
from graphstack import server

OF_RUN = "MATCH ()-[link:{}]->(:GsLevel {{run: $run}}) "


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dataset", help="a stored dataset or a recipe")
    parser.add_argument("templates", nargs="*")
    given = parser.parse_args()
    graph, neo4j = gs.connect(), psutil.Process(server.start().pid)

    def timed(name: str, work: Callable[[], Any]) -> Any:
        before = time.process_time(), sum(neo4j.cpu_times()[:2])
        found = work()
        own, theirs = time.process_time() - before[0], sum(neo4j.cpu_times()[:2]) - before[1]
        print(f"{name}: {own:.2f} s here and {theirs:.2f} s in Neo4j")
        return found

    options = {"templates": given.templates, "iterations": 1, "trees": 5} if given.templates else {}
    run = timed("run", lambda: graph.run(given.dataset, **options))
    count = graph.query(OF_RUN.format("STACKED|PREDICTED") + "RETURN count(link)", run=run.id)
    print(f"{count.iloc[0, 0]:,} relationships; {run.votes}")
    for name in (name for name, how in run.votes.items() if how == "cypher"):
        delete = OF_RUN.format("STACKED {template: $name}") + "DELETE link"
        graph.query(delete, run=run.id, name=name)
        query = graph.template(name, run=run, write=True)
        timed(name, lambda query=query: graph.query(query))
    stored, levels = graph.get_run(run.id), run.scores["level"][1:]
    gaps = [np.abs(stored._values(level) - run._values(level)).max() for level in levels]
    print(f"largest difference from memory: {max(gaps, default=0):.1e}")
    for reasons in (True, False, True):  # the first warms the caches
        name = "50 reasons" if reasons else "predict"
        options = {"all_examples": True, **({"top": 50, "reasons": True} if reasons else {})}
        timed(name, lambda options=options: graph.predict(stored, **options))
    graph.drop(run.id)


if __name__ == "__main__":
    main()
