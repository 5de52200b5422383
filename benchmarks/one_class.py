"""Average precision from a share of the positives, as a Markdown table. It needs no server.

    python benchmarks/one_class.py "$GRAPHSTACK_DATA" --seeds 0 1 2 3 4
    python benchmarks/one_class.py "$GRAPHSTACK_DATA" --data uwcse --jar 0

Each seed makes a random 60/40 split, and marks a share of the training positives. All other
training examples are unlabelled. The test has its true labels, and all its negatives.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

import graphstack as gs
from graphstack.data.splits import make_splits
from graphstack.formats.facts.fact_text import FactText, background_text, mode_texts
from graphstack.models.boosting.jars.process import jar_path, run_jar

SHARES = (0.2, 0.4, 0.6)
JAR_TREES = 3
LEARNERS: dict[str, Callable[..., Any]] = {
    "default": gs.OneClassClassifier,
    "distance": partial(gs.OneClassClassifier, method="distance"),
    "as negatives, 10 trees": gs.RDNBoostClassifier,
    "as negatives, 50 trees": partial(gs.RDNBoostClassifier, n_estimators=50),
}


def dataset(name: str, folder: Path) -> gs.Dataset:
    if name == "uwcse":
        return gs.read("uwcse", folder=folder / "uwcse", target="advisedBy")
    if name == "imdb":
        return gs.read(folder / "imdb", target="workedUnder")
    return gs.read("cora", target="topic=Theory")


def by_the_jar(
    data: gs.Dataset, marked: np.ndarray, others: np.ndarray, test: np.ndarray, y: np.ndarray
) -> float:
    """BoostSRL's -occ, which is too slow to be given more than a few unlabelled examples."""
    text, types = FactText(data, np.unique(test[:, 0])), data.target.types
    shared = {
        "facts": text.facts(),
        "bk": background_text(mode_texts(data, "label", types), node_size=2, max_depth=4),
    }
    examples = {"train": (marked, others), "test": (test[y], test[~y])}
    with tempfile.TemporaryDirectory() as scratch:
        for name, (yes, no) in examples.items():
            Path(scratch, name).mkdir()
            own = {"pos": yes, "neg": no}
            files = {role: text.examples("label", types, rows) for role, rows in own.items()}
            for role, content in (shared | files).items():
                Path(scratch, name, f"{name}_{role}.txt").write_text(content, "ascii")
        common = ["-occ", "-target", "label", "-trees", str(JAR_TREES)]
        folder = str(jar_path("BoostSRL").parent)
        run_jar("BoostSRL", ["-l", "-train", "train", *common], Path(scratch))
        asking = ["-i", "-test", "test", "-model", "train/models", "-aucJarPath", folder]
        run_jar("BoostSRL", [*asking, *common], Path(scratch))
        scores, labels = np.loadtxt(Path(scratch, "test", "AUC", "aucTemp.txt")).T
    return float(average_precision_score(labels, scores))


def trials(
    data: gs.Dataset, seed: int, learners: list[str], jar: int | None
) -> list[dict[str, Any]]:
    (X, y), split = data.examples(), make_splits(data, split="random", seed=seed)[0]
    positives = np.random.default_rng(seed).permutation(split.train[y[split.train]])
    found = []
    for share in SHARES:
        marked = positives[: round(share * len(positives))]
        for name in [*learners, *["BoostSRL -occ"] * (jar is not None)]:
            started, rows = time.process_time(), data.labels.rows
            if name in LEARNERS:
                model = LEARNERS[name](data).fit(X.iloc[split.train], np.isin(split.train, marked))
                scores = model.decision_function(X.iloc[split.test])
                precision = average_precision_score(y[split.test], scores)
            else:
                others = np.random.default_rng(seed).permutation(np.setdiff1d(split.train, marked))
                taught = rows[marked], rows[others[: jar * len(marked)]]
                precision = by_the_jar(data, *taught, rows[split.test], y[split.test])
            seconds = time.process_time() - started if name in LEARNERS else np.nan
            found.append({"learner": name, "share": share, "ap": precision, "seconds": seconds})
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", nargs="+", default=["uwcse", "imdb", "cora"])
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--learners", nargs="*", default=list(LEARNERS), choices=list(LEARNERS))
    parser.add_argument("--jar", type=int, help="run it, with so many unlabelled for each marked")
    options = parser.parse_args()
    print("| Data | Learner | 20% | 40% | 60% | CPU seconds |\n" + "|---" * 6 + "|")
    for name in options.data:
        data = dataset(name, options.folder)
        rows = [r for s in options.seeds for r in trials(data, s, options.learners, options.jar)]
        for learner, own in pd.DataFrame(rows).groupby("learner", sort=False):
            cells = " | ".join(f"{mean:.3f}" for mean in own.groupby("share")["ap"].mean())
            print(f"| {name} | {learner} | {cells} | {own['seconds'].mean():.1f} |", flush=True)


if __name__ == "__main__":
    main()
