"""Race graphstack on the tasks in GRAPHSTACK_DATA/timed, from tables in memory to predictions.

    python benchmarks/forecast.py [TASK]... [--seeds 3] [--rivals PYTHON] [--growth]

PYTHON has getml, lightgbm, psutil, scikit-learn and pyarrow. Times are CPU seconds on one thread.
"""

import argparse
import gc
import json
import logging
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from forecast_rivals import HINTS, TASKS, parted, read_tables, scored

import graphstack as gs
from graphstack.runs.settings import Settings


def forecast(tables, seed, split, **reading):
    """The labels and the predictions of the test, by the model that `run` makes by default."""
    data = gs.from_tables(tables, **reading)
    X, y = data.examples()
    train, test = split(X["at"])
    model = Settings(seed=seed, n_jobs=1).model(data).fit(X[train], y[train])
    is_number = data.target.kind == "number"
    return y[test], model.predict(X[test]) if is_number else model.predict_proba(X[test])[:, 1]


def ours(task, tables, seed):
    reading = {name: TASKS[task][name] for name in ("target", "at", "horizon")}
    gc.collect()
    started = time.process_time()
    y, predicted = forecast(tables, seed, lambda times: parted(task, times), **reading)
    return {"seconds": time.process_time() - started, "score": scored(task, y, predicted)}


def rival(python, name, task):
    script = Path(__file__).with_name("forecast_rivals.py")
    done = subprocess.run([python, script, name, task], capture_output=True, text=True, check=True)
    return json.loads(next(x for x in reversed(done.stdout.splitlines()) if x.startswith("{")))


def shop(examples, orders):
    """The seconds for a made-up shop of 500 customers."""
    random, start = np.random.default_rng(0), pd.Timestamp("2020-01-01")

    def rows(size):
        seconds = pd.to_timedelta(random.choice(10**8, size, replace=False), "s")
        return pd.DataFrame({"customer_id": random.integers(0, 500, size), "date": start + seconds})

    labels = rows(examples)
    tables = {
        "customers": pd.DataFrame({"customer_id": range(500)}),
        "orders": rows(orders).assign(amount=random.gamma(2, 9, orders).round(2)),
        "labels": labels.assign(left=random.random(examples) < 0.1 + labels.customer_id / 1000),
    }
    cut, day = start + pd.Timedelta(days=900), pd.Timedelta(days=1)
    started = time.process_time()
    forecast(tables, 0, lambda at: (at + day <= cut, at >= cut), target="left", horizon="1d")
    return time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=sorted(TASKS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rivals")
    parser.add_argument("--growth", action="store_true")
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    shop(300, 3000)  # imports, and loads the compiled kernels
    for task in given.tasks * bool(given.seeds):
        tables = read_tables(task)
        results = {"graphstack": [ours(task, tables, seed) for seed in range(given.seeds)]}
        for name in ["hand-made", *["getml"] * (task in HINTS)] if given.rivals else ():
            results[name] = [rival(given.rivals, name, task)]
        for name, runs in results.items():
            table = pd.DataFrame(runs)
            score, seconds = table.score.mean(), table.seconds.mean()
            each = ", ".join(f"{score:.4f}" for score in table.score)
            print(f"{task:13} {name:11} {score:.4f} ({each}) {seconds:.1f} s")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(
            f"Most memory so far: {peak >> (20 if sys.platform == 'darwin' else 10):,} MB",
            flush=True,
        )
    if given.growth:
        base = shop(10_000, 100_000)
        print(f"Ten times the examples: {shop(100_000, 100_000) / base:.1f} times {base:.1f} s")
        print(f"Ten times the history: {shop(10_000, 1_000_000) / base:.1f} times {base:.1f} s")


if __name__ == "__main__":
    main()
