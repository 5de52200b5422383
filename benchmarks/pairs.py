"""What a boosted link target costs as it grows, and how true its sampled scores are.

    python benchmarks/pairs.py growth 2000 20000
    python benchmarks/pairs.py truth 1500 --seeds 3

People are in clubs of about eight and in one of 20 towns, and each has five links: most of them
to the same club, some to the same town, and the rest to anyone. It needs no server.
"""

import argparse
import resource
import subprocess
import sys
import time

import numpy as np
import pandas as pd
from sklearn import metrics

import graphstack as gs

TREES = 20


def society(size: int, seed: int) -> gs.Dataset:
    random = np.random.default_rng(seed)
    club, town = random.integers(size // 8, size=size), random.integers(20, size=size)
    ends = []
    for groups, each in ((club, 3), (town, 1), (np.zeros(size, int), 1)):
        order, starts = np.argsort(groups), random.integers(size, size=each * size)
        low, high = (np.searchsorted(groups[order], groups[starts], s) for s in ("left", "right"))
        ends.append(np.column_stack([starts, order[random.integers(low, high)]]))
    links = np.unique(np.concatenate(ends), axis=0)
    people = {"id": range(size), "club_id": club, "town": [f"t{each}" for each in town]}
    tables = {
        "clubs": pd.DataFrame({"id": range(size // 8)}),
        "people": pd.DataFrame(people | {"age": random.integers(18, 80, size=size)}),
        "knows": pd.DataFrame(links, columns=["person_id", "other_person_id"]),
    }
    return gs.from_tables(tables, target="knows")


def cost(size: int) -> None:
    """Reading and a whole run, after a small one that loads the compiled code."""
    gs.run(society(64, 0), trees=2, iterations=0)
    started, before = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    data = society(size, 0)
    gs.run(data, trees=TREES, n_jobs=1)
    seconds, most = (
        time.process_time() - started,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
    )
    y = data.examples()[1]
    memory = f"{most / 1024:,.0f} | {(most - before) / 1024:,.0f}"
    print(f"| {size:,} | {y.sum():,} | {len(y):,} | {seconds:.1f} | {memory} |")


def truth(size: int, seed: int) -> list[dict[str, float]]:
    """One model of the sample, scored on the sample and on all pairs; and one of all pairs."""
    sample = society(size, seed)
    every = sample.with_all_pairs()
    tested = np.random.default_rng(seed).random((size, size)) < 0.4

    def part(data: gs.Dataset, test: bool) -> tuple[pd.DataFrame, np.ndarray]:
        (X, y), rows = data.examples(), data.labels.rows
        chosen = tested[rows[:, 1], rows[:, 2]] == test
        return X[chosen], y[chosen]

    found = []
    for taught, judges in ((sample, (sample, every)), (every, (every,))):
        model = gs.RDNBoostClassifier(taught, n_estimators=TREES).fit(*part(taught, False))
        for judge in judges:
            X, y = part(judge, True)
            said, weights = model.predict_proba(X)[:, 1], judge.weights(X)
            found.append({
                "learned from": "the sample" if taught is sample else "all pairs",
                "scored on": "the sample" if judge is sample else "all pairs",
                "precision": metrics.average_precision_score(y, said, sample_weight=weights),
                "log loss": metrics.log_loss(y, said, sample_weight=weights),
                "predicted links / actual": said @ weights / y.sum(),
            })  # fmt: skip
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["growth", "truth", "cost"])
    parser.add_argument("sizes", type=int, nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    if options.what == "cost":
        cost(options.sizes[0])
    elif options.what == "growth":
        print("| People | Links | Examples | CPU seconds | Peak MB | Added MB |", flush=True)
        print("|---" * 6 + "|", flush=True)
        for size in options.sizes:
            subprocess.run([sys.executable, __file__, "cost", str(size)], check=True)
    else:
        rows = [row for seed in range(options.seeds) for row in truth(options.sizes[0], seed)]
        table = pd.DataFrame(rows).groupby(["learned from", "scored on"], sort=False)
        print(table.agg(["mean", "std"]).round(5).to_string())


if __name__ == "__main__":
    main()
