"""Time the native engine on one task, in a process of its own so that its peak memory is known."""

import json
import subprocess
import sys
import threading
import time

import psutil


def run_native(estimator, task, seed=0, trees=10):
    """Read, fit and predict; return seconds, peak megabytes and the scores."""
    command = [sys.executable, __file__, estimator, str(task), str(seed), str(trees)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def warm_up(gs):
    """Load the libraries and the compiled kernels, on data that no task shares."""
    import pandas as pd

    owners = pd.DataFrame({"id": range(60), "rich": [each % 3 == 0 for each in range(60)]})
    things = pd.DataFrame({"id": range(240), "owner_id": [each % 60 for each in range(240)]})
    things["price"], things["age"] = things["id"] % 3 + 0.5, things["id"] % 7 + 0.5
    data = gs.from_tables({"owners": owners, "things": things}, target="owners.rich")
    for kind in (gs.RDNBoostClassifier, gs.MLNBoostClassifier):
        kind(data, n_estimators=1).fit(*data.examples()).predict(data.examples()[0])


def _watch_memory(peak):
    while True:
        peak[0] = max(peak[0], psutil.Process().memory_info().rss / 2**20)
        time.sleep(0.02)


def _measure(estimator, task, seed, trees):
    from sklearn.metrics import average_precision_score, mean_squared_error, roc_auc_score

    import graphstack as gs

    warm_up(gs)
    read, kind = gs.read, getattr(gs, estimator)
    idle = psutil.Process().memory_info().rss / 2**20
    peak = [idle]
    threading.Thread(target=_watch_memory, args=(peak,), daemon=True).start()
    started = time.perf_counter()
    data = read(task)
    model = kind(data, n_estimators=int(trees), node_size=2, max_depth=4, random_state=int(seed))
    model.fit(*data.examples("train"))
    X, y = data.examples("test")
    said = model.predict_proba(X)[:, 1] if y.dtype == bool else model.predict(X)
    seconds = time.perf_counter() - started
    megabytes = max(peak[0], psutil.Process().memory_info().rss / 2**20)
    measured = {"seconds": seconds, "megabytes": megabytes, "idle_megabytes": idle}
    if y.dtype != bool:
        return {**measured, "squared_error": mean_squared_error(y, said)}
    areas = {
        "auc_roc": roc_auc_score(y, said),
        "average_precision": average_precision_score(y, said),
    }
    return {**measured, **areas, "positives": int(y.sum())}


if __name__ == "__main__":
    print(json.dumps(_measure(*sys.argv[1:])))
