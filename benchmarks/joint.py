"""Gibbs sampling beside stacking, for accuracy and time: the table of docs/joint-inference.md.

python benchmarks/joint.py [--repeats 5] [--trees N] [DATASET]
"""

import argparse
import time
from dataclasses import replace

import numpy as np

import graphstack as gs
from graphstack.data.splits import make_splits
from graphstack.runs.settings import Settings

MODELS = {
    "Unstacked": lambda settings, data: settings.base(data),
    "Stacking": lambda settings, data: settings.model(data),
    "Gibbs sampling": lambda settings, data: gs.RelationalDependencyNetwork(
        settings.base(data), random_state=settings.seed
    ),
}


def measure(make, settings, data, split):
    """Accuracy, and the seconds to learn and to predict, from empty caches."""
    model, (X, y) = make(settings, replace(data)), data.examples()
    started = time.perf_counter()
    model.fit(X.iloc[split.train], y[split.train])
    learned = time.perf_counter()
    accuracy = model.score(X.iloc[split.test], y[split.test])
    return accuracy, learned - started, time.perf_counter() - learned


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", nargs="?", default="cora")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--trees", type=int, help="default: as in run")
    options = parser.parse_args()
    data = gs.read(options.dataset)
    splits = make_splits(data, repeats=options.repeats)
    measure(MODELS["Gibbs sampling"], Settings.of(trees=1), data, splits[0])  # compiles the kernels
    print("| Model | Accuracy | Seconds to learn | Seconds to predict |\n|---|---:|---:|---:|")
    for name, make in MODELS.items():
        runs = np.array([
            measure(make, Settings.of(trees=options.trees, seed=seed), data, split)
            for seed, split in enumerate(splits)
        ])  # fmt: skip
        accuracy, learning, predicting = runs.mean(axis=0)
        spread = f" ± {runs[:, 0].std(ddof=1):.3f}" if len(runs) > 1 else ""
        print(
            f"| {name} | {accuracy:.3f}{spread} | {learning:.1f} | {predicting:.1f} |", flush=True
        )


if __name__ == "__main__":
    main()
