"""Time and memory of load, read back, export, run and drop.

    python benchmarks/scale.py                       # 1.1 and 11 million facts, with hubs
    python benchmarks/scale.py --data retail_churn   # 15 million, from GRAPHSTACK_DATA
    python benchmarks/scale.py --against FOLDER      # a million, beside a checkout of 0.1.0

Each size and version gets a new Neo4j in a temporary folder, which a small graph warms up. Each
step has a fresh process, whose peak memory is reported (POSIX only); imports and making the data
are not timed. The exit status is 1 if a goal is missed.
"""

import argparse
import json
import logging
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

import graphstack as gs
from graphstack import server
from graphstack.data import Dataset, DatasetBuilder, Predicate

STEPS = ["load", "read", "export", "run", "drop"]
COMPARED = ["load", "read", "drop"]
WARM_UP = 200_000
LEAST_GAIN, MOST_GROWTH, MOST_MB = 2, 13, 6000
RUN = {"templates": ["adjacent"], "iterations": 1, "folds": 3, "trees": 10}
OPTIONS = {"retail_churn": ({"trees": 10, "iterations": 0}, {"at": "2017-10-08"})}  # run, export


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


def retail_churn(facts: int) -> Dataset:
    """All of it, whatever the size that is asked for."""
    folder = Path(os.environ["GRAPHSTACK_DATA"]) / "timed" / "retail_churn"
    return gs.read(folder, target="labels.churned", at="labels.date", horizon="28d")


DATA = {each.__name__: each for each in (hubs, pubmed, retail_churn)}


def clocks(pid: int) -> np.ndarray:
    """Wall seconds, and the CPU seconds of Python, of the server, and of its Java compiler."""
    process, compiling = psutil.Process(pid), 0.0
    for thread in process.threads():
        with suppress(OSError):  # only Linux names them so
            if "Compiler" in Path(f"/proc/{pid}/task/{thread.id}/comm").read_text():
                compiling += thread.user_time + thread.system_time
    serving = sum(process.cpu_times()[:2]) - compiling
    return np.array([time.perf_counter(), time.process_time(), serving, compiling])


def measure(step: str, name: str, facts: str, pid: str) -> dict[str, float]:
    logging.basicConfig(format="    %(message)s")
    logging.getLogger("graphstack").setLevel(logging.INFO)
    data = DATA[name](int(facts)) if step == "load" else None
    running, exporting = OPTIONS.get(name, (RUN, {}))
    if step == "run":
        import graphstack.runs.pipeline  # noqa: F401
    with gs.connect() as graph, tempfile.TemporaryDirectory() as folder:
        act = {
            "load": lambda: graph.load(data),
            "read": lambda: graph.dataset(name),
            "export": lambda: graph.export(name, folder, **exporting),
            "run": lambda: graph.run(name, **running),
            "drop": lambda: graph.drop(name),
        }[step]
        started = clocks(int(pid))
        act()
        spent = clocks(int(pid)) - started
        stored = int(graph.datasets()["facts"].sum())
    unit = 1 if sys.platform == "darwin" else 1024
    return dict(zip(["wall", "python", "server", "compiling"], spent, strict=True)) | {
        "cpu": spent[1] + spent[2],
        "mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6,
        "server_mb": psutil.Process(int(pid)).memory_info().rss / 1e6,
        "facts": stored,
    }


def measure_all(name: str, facts: int, steps: list[str], code: str | None = None) -> dict:
    """`code` is the folder of another version, which starts the server with its own settings."""
    environment = os.environ | ({"PYTHONPATH": code} if code else {})
    starting = [sys.executable, "-P", "-m", "graphstack", "server", "start"]
    subprocess.run(starting, env=environment, stdout=subprocess.DEVNULL, check=True)
    local, results = server.start(), {}
    environment |= {"NEO4J_URI": local.uri, "NEO4J_PASSWORD": local.password}
    print(f"\n{name}, {code or 'this version'}\n")
    print("| Step | Wall (s) | Python (CPU s) | Server | Java compiler | Python (MB) | Server |")
    print("|---|---|---|---|---|---|---|", flush=True)
    for step in steps:
        command = [sys.executable, __file__, "--one", step, name, str(facts), str(local.pid)]
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
        found = results[step] = json.loads(done.stdout)
        cells = [f"{step}, {found['facts']:,} facts" if step == "load" else step]
        cells += [f"{found[key]:.1f}" for key in ("wall", "python", "server", "compiling")]
        cells += [f"{found[key]:,.0f}" for key in ("mb", "server_mb")]
        print(f"| {' | '.join(cells)} |", flush=True)
    return results


def ratios(title: str, over: dict, under: dict) -> list[float]:
    """Prints them for wall time and for CPU time less the compiler's, and gives the former."""
    print(f"\n| {title} | Wall | CPU |\n|---|---|---|")
    for step in over:
        wall, cpu = (over[step][key] / under[step][key] for key in ("wall", "cpu"))
        print(f"| {step} | {wall:.1f} | {cpu:.1f} |")
    return [over[step]["wall"] / under[step]["wall"] for step in over]


def measure_afresh(name: str, facts: int, steps: list[str], code: str | None = None) -> dict:
    """On a server of its own, since one that has dropped much data fills the gaps more slowly."""
    with tempfile.TemporaryDirectory() as home:
        os.environ["GRAPHSTACK_HOME"] = home
        try:
            measure_all("hubs", WARM_UP, steps, code)
            return measure_all(name, facts, steps, code)
        finally:
            server.stop()


def compare(options: argparse.Namespace) -> bool:
    if options.against:
        facts, versions = (options.facts or [1_000_000])[-1], (options.against, None)
        old, new = (measure_afresh(options.data, facts, COMPARED, each) for each in versions)
        return min(ratios("Times as fast", old, new)) >= LEAST_GAIN
    sizes = options.facts or ([1_100_000, 11_000_000] if options.data == "hubs" else [1_000_000])
    steps = [each for each in STEPS if each in (*options.steps, "load", "drop")]
    results = [measure_afresh(options.data, facts, steps) for facts in sizes]
    growth = ratios("Growth", results[-1], results[0]) if len(sizes) > 1 else [1]
    return max(growth) <= MOST_GROWTH and max(r["mb"] for r in results[-1].values()) < MOST_MB


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", choices=list(DATA), default="hubs")
    parser.add_argument("--facts", type=int, nargs="+", help="one size, or two ten times apart")
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--against", metavar="FOLDER", help="a checkout of another version")
    parser.add_argument("--one", nargs=4, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        print(json.dumps(measure(*options.one)))
        return 0
    met = compare(options)
    print("\nEvery goal is met." if met else "\nA goal is MISSED.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
