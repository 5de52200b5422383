"""Time and memory of load, read back, export, run and drop, at two sizes ten times apart.

    python benchmarks/scale.py [--facts 1000000] [--data hubs pubmed] [--steps load drop]

It starts a Neo4j of its own in a temporary folder. Each step has a fresh process, whose peak
memory is reported (POSIX only); imports and making the data are not timed. PubMed is read from
GRAPHSTACK_DATA/pubmed. The exit status is 1 if a goal is missed.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import graphstack as gs
from graphstack import server
from graphstack.data import Dataset, DatasetBuilder, Predicate

STEPS = ["unwind", "load", "read", "export", "run", "drop"]
RUN = {"templates": ["adjacent"], "iterations": 1, "folds": 3, "trees": 10}
BATCH = 10_000
LEAST_FACTS_A_SECOND, LEAST_SHARE_OF_UNWIND, MOST_GROWTH, MOST_MB = 25_000, 0.7, 13, 4000


def hubs(facts: int) -> Dataset:
    """A person for every ten facts: an age, a town and eight links, mostly to a few hubs."""
    random, size = np.random.default_rng(0), facts // 10
    ids = np.array([f"p{number}" for number in range(size)], object)
    starts = random.integers(size, size=9 * size)
    ends = (size * random.random(9 * size) ** 4).astype(int)
    links = random.permutation(np.unique(np.column_stack([starts, ends]), axis=0))[: 8 * size]
    ages, towns = random.integers(18, 90, size), random.integers(50, size=size)
    friends_age = np.bincount(links[:, 0], ages[links[:, 1]] - 54, size)
    ill = (ages - 54) + friends_age / 3 + random.normal(0, 10, size) > 0
    builder = DatasetBuilder("hubs")
    builder.declare_type("years", "number")
    builder.declare_type("town", "category")
    builder.add_facts(Predicate("follows", ("person", "person")), [*ids[links.T].tolist()])
    builder.add_facts(Predicate("age", ("person", "years")), [ids, list(map(str, ages))])
    builder.add_facts(Predicate("lives", ("person", "town")), [ids, [f"t{n}" for n in towns]])
    builder.add_labels(Predicate("ill", ("person",)), "binary", [ids], ill.tolist())
    return builder.build()


def pubmed(facts: int) -> Dataset:
    """All of PubMed for a million facts; for fewer, that share of its papers."""
    whole = gs.read(Path(os.environ["GRAPHSTACK_DATA"]) / "pubmed", target="papers.topic")
    if facts >= 1_000_000:
        return whole
    (paper,), builder = whole.target.types, DatasetBuilder("pubmed")
    papers = len(whole.domains[paper]) * facts // 1_000_000
    for name, domain in whole.domains.items():
        builder.declare_type(name, domain.kind)
    for table in whole.tables.values():
        types = table.predicate.types
        kept = (table.rows[:, 1:][:, np.array(types) == paper] < papers).all(axis=1)
        builder.add_facts(table.predicate, whole._decode(types, table.rows[kept]))
    (X, y), kept = whole.examples(), whole.labels.rows[:, 1] < papers
    target = Predicate(whole.target.name, (paper,))
    builder.add_labels(target, "classes", [X.iloc[kept, 0].tolist()], y[kept].tolist())
    return builder.build(modes=whole.modes)


def plain_rows(data: Dataset) -> tuple[list[dict], list[dict]]:
    """The same nodes, properties and relationships as a load writes."""
    nodes: dict[str, dict] = defaultdict(lambda: defaultdict(list))
    links = []
    for table in data.tables.values():
        name, types = table.predicate
        keys, values = [], {}
        for type_name, column in zip(types, data._decode(types, table.rows), strict=True):
            kind = data.domains[type_name].kind
            if kind == "entity":
                keys.append([f"{type_name}/{each}" for each in column])
            else:
                values[f"{name}_{type_name}"] = list(
                    map(float if kind == "number" else str, column)
                )
        for place, ends in enumerate(zip(*keys, strict=True)):
            own = {key: column[place] for key, column in values.items()}
            if len(ends) == 2:
                links.append({"start": ends[0], "end": ends[1], "values": own})
            else:
                for key, value in own.items():
                    nodes[ends[0]][key].append(value)
    X, y = data.examples()
    for id_, label in zip(X.iloc[:, 0], y.tolist(), strict=True):
        nodes[f"{data.target.types[0]}/{id_}"]["label"].append(label)
    every = [f"{t}/{id_}" for t in data.entities for id_ in data.domains[t].values]
    return [
        {"key": key, **{k: v if len(v) > 1 else v[0] for k, v in nodes[key].items()}}
        for key in every
    ], links


def bare_unwind(graph: gs.Graph, data: Dataset) -> float:
    """What one would write by hand: batches of rows, ends found by a unique key."""
    nodes, links = plain_rows(data)
    graph.query("CREATE CONSTRAINT IF NOT EXISTS FOR (n:Bare) REQUIRE n.key IS UNIQUE")
    queries = {
        "CREATE (n:Bare) SET n = row": nodes,
        "MATCH (a:Bare {key: row.start}) MATCH (b:Bare {key: row.end}) "
        "CREATE (a)-[r:BARE]->(b) SET r = row.values": links,
    }
    started = time.perf_counter()
    for query, rows in queries.items():
        for start in range(0, len(rows), BATCH):
            graph.query(f"UNWIND $rows AS row {query}", rows=rows[start : start + BATCH])
    seconds = time.perf_counter() - started
    graph.query("MATCH ()-[r:BARE]->() CALL (r) { DELETE r } IN TRANSACTIONS OF 10000 ROWS")
    graph.query("MATCH (n:Bare) CALL (n) { DELETE n } IN TRANSACTIONS OF 10000 ROWS")
    return seconds


def measure(step: str, name: str, facts: int) -> tuple[float, float, int]:
    """Seconds, the process's peak megabytes, and the number of facts stored."""
    data = {"hubs": hubs, "pubmed": pubmed}[name](facts) if step in ("unwind", "load") else None
    if step == "run":
        import graphstack.runs.run  # noqa: F401
    with gs.connect() as graph, tempfile.TemporaryDirectory() as folder:
        act = {
            "unwind": lambda: bare_unwind(graph, data),
            "load": lambda: graph.load(data),
            "read": lambda: graph.dataset(name),
            "export": lambda: graph.export(name, folder),
            "run": lambda: graph.run(name, **RUN),
            "drop": lambda: graph.drop(name),
        }[step]
        started = time.perf_counter()
        result = act()
        seconds = result if step == "unwind" else time.perf_counter() - started
        stored = int(graph.datasets()["facts"].sum())
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6, stored


def measure_all(name: str, facts: int, steps: list[str]) -> dict[str, tuple[float, float, int]]:
    results = {}
    for step in steps:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            results[step] = fresh.submit(measure, step, name, facts).result()
        print(f"{name}, {facts:,} facts: {step} {results[step][0]:.1f} s", file=sys.stderr)
    return results


def report(name: str, small: dict, large: dict) -> bool:
    """Print one dataset's table, and say whether it meets every goal."""
    facts = [each["load"][2] for each in (small, large)]
    print(f"\n{name}: {facts[0]:,} and {facts[1]:,} facts\n")
    print("| Step | Small (s) | Large (s) | Growth | Small (MB) | Large (MB) | Goal |")
    print("|---|---|---|---|---|---|---|")
    met = []
    for step in [each for each in small if each != "unwind"]:
        (seconds, mb, _), (more_seconds, more_mb, _) = small[step], large[step]
        met.append(max(more_seconds / seconds, more_mb / mb) <= MOST_GROWTH and more_mb < MOST_MB)
        print(
            f"| {step} | {seconds:.1f} | {more_seconds:.1f} | {more_seconds / seconds:.1f} "
            f"| {mb:.0f} | {more_mb:.0f} | {'met' if met[-1] else 'MISSED'} |"
        )
    print()
    for count, each in zip(facts, (small, large), strict=True):
        rate = count / each["load"][0]
        share = each["unwind"][0] / each["load"][0] if "unwind" in each else float("nan")
        met.append(rate >= LEAST_FACTS_A_SECOND or share >= LEAST_SHARE_OF_UNWIND)
        print(
            f"Loading {count:,} facts: {rate:,.0f} a second, {share:.0%} of the speed of a bare "
            f"UNWIND: {'met' if met[-1] else 'MISSED'}",
            flush=True,
        )
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--facts", type=int, default=1_000_000, help="the larger size")
    parser.add_argument("--data", nargs="+", choices=["hubs", "pubmed"], default=["hubs", "pubmed"])
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    options = parser.parse_args()
    steps = [each for each in STEPS if each in (*options.steps, "load", "drop")]
    with tempfile.TemporaryDirectory() as home:
        os.environ.pop("NEO4J_URI", None)
        os.environ["GRAPHSTACK_HOME"] = home
        try:
            server.start()
            met = []
            for name in options.data:
                # The first round warms up the server, so that the small size is not handicapped.
                sizes = [options.facts // 10, options.facts // 10, options.facts]
                _, small, large = (measure_all(name, facts, steps) for facts in sizes)
                met.append(report(name, small, large))
        finally:
            server.stop()
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
