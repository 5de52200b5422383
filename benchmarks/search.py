"""The learner on one flat table beside scikit-learn, on two threads, and on a dense graph.

    python benchmarks/search.py [flat] [threads] [tolokers]

tolokers is read from GRAPHSTACK_DATA/graphs.
"""

import os
import resource
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import graphstack as gs

TREES, DEPTH = 50, 4


def flat_table(rows=100_000, columns=50):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns)).round(2)
    odds = x[:, :8].sum(axis=1) / 2 + x[:, 8] * x[:, 9] + np.abs(x[:, 10]) - 0.8
    y = random.random(rows) < 1 / (1 + np.exp(-odds))
    table = pd.DataFrame(x).add_prefix("x").assign(id=range(rows), label=y)
    data = gs.from_tables({"rows": table}, target="rows.label")
    X, y = data.examples()
    return data, X, x[X["rows"].astype(int)], y


def timed(model, X, y, clock=time.process_time):
    """The seconds of a fit on four fifths of the examples, and AUC-ROC on the rest."""
    cut, started = len(y) * 4 // 5, clock()
    model.fit(X[:cut], y[:cut])
    seconds = clock() - started
    area = roc_auc_score(y[cut:], model.predict_proba(X[cut:])[:, 1])
    return f"{seconds:.2f} s, AUC-ROC {area:.4f}"


def flat():
    data, X, x, y = flat_table()
    gs.RDNBoostClassifier(data.without(["x0"]), n_estimators=1).fit(X[:200], y[:200])  # the kernels
    print(
        "graphstack:", timed(gs.RDNBoostClassifier(data, n_estimators=TREES, max_depth=DEPTH), X, y)
    )
    rival = HistGradientBoostingClassifier(max_iter=TREES, max_depth=DEPTH, early_stopping=False)
    with threadpool_limits(1):
        print("scikit-learn:", timed(rival, x, y))


def threads():
    data, X, _, y = flat_table()
    for jobs in (1, 1, 2):  # the first fit computes the columns
        model = gs.RDNBoostClassifier(data, n_estimators=TREES, n_jobs=jobs)
        print(f"{jobs} threads:", timed(model, X, y, time.perf_counter))


def tolokers():
    arrays = np.load(Path(os.environ["GRAPHSTACK_DATA"], "graphs", "tolokers.npz"))
    nodes = pd.DataFrame(arrays["node_features"]).add_prefix("x")
    nodes = nodes.assign(id=range(len(nodes)), banned=arrays["node_labels"] == 1)
    links = pd.DataFrame(arrays["edges"], columns=["worker_id", "other_worker_id"])
    data = gs.from_tables({"workers": nodes, "links": links}, target="workers.banned")
    print(
        "tolokers, level 0:",
        timed(gs.RDNBoostClassifier(data, n_estimators=TREES), *data.examples()),
    )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("flat", "threads", "tolokers"):
        {"flat": flat, "threads": threads, "tolokers": tolokers}[name]()
