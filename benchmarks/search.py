"""Times of the learner, on one thread and in CPU seconds unless a part says otherwise.

    python benchmarks/search.py [tasks] [flat] [threads] [size] [classes] [tolokers]

tasks and tolokers are read from GRAPHSTACK_DATA. To time an earlier version beside this one, run
tasks again with PYTHONPATH set to its source.
"""

import os
import resource
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from native import warm_up
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score, roc_auc_score
from threadpoolctl import threadpool_limits

import graphstack as gs

TREES, DEPTH, SEEDS = 50, 4, 3


def tasks():
    """The tasks of the race: the median time to read, fit and predict, and the mean scores."""
    results, line = [], "| {} | {:.3f} | {:.3f} | {:.3f} |"
    for task in sorted(Path(os.environ["GRAPHSTACK_DATA"], "benchmarks").glob("*/")):
        found = np.array([_task(task, seed) for seed in range(SEEDS)])
        results.append([np.median(found[:, 0]), *found[:, 1:].mean(axis=0)])
        print(line.format(task.name, *results[-1]), flush=True)
    seconds, *areas = np.transpose(results)
    print(line.format("Mean", np.exp(np.log(seconds).mean()), *np.mean(areas, axis=1)))


def _task(folder, seed):
    started = time.process_time()
    data = gs.read(folder)
    model = gs.RDNBoostClassifier(data, random_state=seed).fit(*data.examples("train"))
    X, y = data.examples("test")
    said = model.predict_proba(X)[:, 1]
    return time.process_time() - started, roc_auc_score(y, said), average_precision_score(y, said)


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
    print(
        "graphstack:", timed(gs.RDNBoostClassifier(data, n_estimators=TREES, max_depth=DEPTH), X, y)
    )
    rival = HistGradientBoostingClassifier(max_iter=TREES, max_depth=DEPTH, early_stopping=False)
    with threadpool_limits(1):
        print("scikit-learn:", timed(rival, x, y))


def threads():
    """By the clock, so it needs two idle cores."""
    data, X, _, y = flat_table(400_000)
    gs.RDNBoostClassifier(data, n_estimators=1).fit(X, y)  # the columns, which later fits share
    models = [gs.RDNBoostClassifier(data, n_estimators=TREES, n_jobs=jobs) for jobs in (1, 2)]
    for model in models:
        print(f"n_jobs={model.n_jobs}:", timed(model, X, y, time.perf_counter))
    print("The same model:", models[0].ensemble_ == models[1].ensemble_)


def linked(size, degree, classes, within):
    """Nodes with ten noisy numbers. The share `within` of links is kept in one class."""
    random, kinds = np.random.default_rng(0), np.arange(size) % classes
    x = random.normal(size=(classes, 10))[kinds] + 1.2 * random.normal(size=(size, 10))
    near, far = random.integers(size, size=(2, degree * size))
    alike = (far - far % classes + kinds[near]) % size
    far = np.where(random.random(len(far)) < within, alike, far)
    nodes = pd.DataFrame(x.round(2)).add_prefix("x")
    nodes = nodes.assign(id=range(size), kind=[f"c{each}" for each in kinds])
    links = pd.DataFrame({"node_id": near, "other_node_id": far}).drop_duplicates()
    return gs.from_tables({"nodes": nodes, "links": links}, target="nodes.kind")


def size():
    for nodes, degree in ((4000, 5), (40_000, 5), (4000, 50)):
        data = linked(nodes, degree, 2, 0.05)
        found = timed(gs.RDNBoostClassifier(data), *data.examples())
        print(f"{nodes:,} nodes of {degree} links:", found, flush=True)


def default_run(data):
    """The seconds and the test scores of a stacked run with no options."""
    from graphstack.data.splits import TEST_SIZE, make_splits
    from graphstack.runs.evaluation import evaluate
    from graphstack.runs.settings import Settings

    split, started = make_splits(data, test_size=TEST_SIZE)[0], time.process_time()
    last = evaluate(data, split, Settings.of(n_jobs=1)).levels[-1]
    scores = f"accuracy {last['accuracy']:.3f}, AUC-ROC {last['auc_roc']:.3f}"
    return f"{time.process_time() - started:.1f} s, {scores}"


def classes():
    for count in (10, 100):
        print(f"{count} classes:", default_run(linked(2000, 3, count, 0.7)), flush=True)


def tolokers():
    arrays = np.load(Path(os.environ["GRAPHSTACK_DATA"], "graphs", "tolokers.npz"))
    nodes = pd.DataFrame(arrays["node_features"]).add_prefix("x")
    nodes = nodes.assign(id=range(len(nodes)), banned=arrays["node_labels"] == 1)
    links = pd.DataFrame(arrays["edges"], columns=["worker_id", "other_worker_id"])
    data = gs.from_tables({"workers": nodes, "links": links}, target="workers.banned")
    print("tolokers:", default_run(data))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (tasks, flat, threads, size, classes, tolokers)}
    warm_up(gs)
    for name in sys.argv[1:] or parts:
        parts[name]()
