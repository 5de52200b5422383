"""How fast tables become a Dataset, in CPU seconds, each beside its rival.

python benchmarks/tables.py [--release CHECKOUT] [--retail FOLDER]

With a checkout of 0.1.0, that is the rival for the DataFrame and for the till lines.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import graphstack as gs


def seconds(work, repeats=3):
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def orders(random, rows=300_000):
    moments = pd.Timestamp("2023-01-01") + pd.to_timedelta(
        random.integers(3 * 10**7, size=rows), "s"
    )
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "placed_at": moments,
            "due": moments.normalize() + pd.Timedelta(days=30),
            "amount": random.gamma(2, 30, rows).round(2),
            "quantity": random.integers(1, 9, rows),
            "city": random.choice([f"town {i}" for i in range(200)], rows),
            "returned": random.choice(["yes", "no"], rows),
        }
    )


def numbers(random, rows, columns):
    frame = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")
    return frame.assign(returned=random.random(rows) < 0.5)


def write_logs(random, folder, count, rows=2000):
    folder.mkdir()
    boats = np.array([f"b{i}" for i in range(rows)])
    pd.DataFrame({"id": boats, "sank": random.random(rows) < 0.5}).to_csv(
        folder / "boats.csv", index=False
    )
    for table in range(count - 1):
        log = {"id": [f"e{table}_{i}" for i in range(rows)], "boat_id": random.choice(boats, rows)}
        log |= {"amount": random.normal(size=rows).round(3), "kind": random.choice([*"uvw"], rows)}
        pd.DataFrame(log).to_csv(folder / f"log{table}.csv", index=False)


def alone(source, checkout=None):
    """Seconds and peak gigabytes, in a process of its own."""
    environment = {**os.environ, **({"PYTHONPATH": str(checkout)} if checkout else {})}
    command = [sys.executable, __file__, "--alone", str(source)]
    return list(map(float, subprocess.check_output(command, env=environment).split()))


def report(name, ours, rival, theirs):
    print(f"| {name} | {ours:.2f} | {rival} | {theirs:.2f} | {ours / theirs:.3f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path)
    parser.add_argument("--retail", type=Path)
    parser.add_argument("--alone", help=argparse.SUPPRESS)
    options, random = parser.parse_args(), np.random.default_rng(0)
    gs.read(numbers(random, 20, 2))  # imports are not part of reading
    if options.alone:
        work = partial(gs.read, options.alone)
        if options.alone == "frame":
            work = partial(gs.read, numbers(random, 100_000, 50), target="returned")
        print(seconds(work, 1), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
        return
    print("| Input | Seconds | Rival | Its seconds | Ratio |\n|---|---:|---|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "orders.csv")
        for name, frame, dates in (
            ("CSV, 300,000 rows with dates", orders(random), ["placed_at", "due"]),
            ("CSV, 2,000 rows of 2,000 numbers", numbers(random, 2000, 2000).round(4), []),
            ("CSV, 500 rows of 2,000 numbers", numbers(random, 500, 2000).round(4), []),
        ):
            frame.to_csv(file, index=False)
            ours = seconds(partial(gs.read, file, target="returned"))
            report(name, ours, "pandas", seconds(partial(pd.read_csv, file, parse_dates=dates)))
        times = []
        for count in (10, 100):
            write_logs(random, logs := Path(folder, str(count)), count)
            times.append(seconds(partial(gs.read, logs, target="boats.sank")))
        report("100 tables", times[1], "10 tables", times[0])
    sources = {"DataFrame, 100,000 rows of 50 numbers": "frame", "Till lines": options.retail}
    for name, source in sources.items() if options.release else ():
        if source:
            (ours, memory), (theirs, _) = alone(source), alone(source, options.release)
            report(f"{name} ({memory:.2f} GB)", ours, "0.1.0", theirs)


if __name__ == "__main__":
    main()
