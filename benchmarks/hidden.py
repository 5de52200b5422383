"""Test log-likelihood on generated smokers, with some of the smoking unrecorded.

Each seed makes one population to learn from and another to test on, with as much hidden.

    python benchmarks/hidden.py [PEOPLE] [FIRST_SEED] [SEEDS]
"""

import sys
import time
from pathlib import Path

import pandas as pd
from sklearn.metrics import log_loss

import graphstack as gs

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from smokers import smokers

# The trees of a default run, and small ones that suit the closed world better.
TREES = {"default": {"n_estimators": 50}, "small": {"n_estimators": 10, "max_depth": 2}}


def read(population, method):
    tables, truth = population
    stated = tables["people"]["smokes"]
    smokes = {"closed world": stated.fillna(False), "nothing hidden": truth.to_numpy()}
    people = tables["people"].assign(smokes=smokes.get(method, stated))
    hidden = "smokes" if method.endswith("EM") else None
    return gs.read({**tables, "people": people}, target="people.cancer", hidden=hidden)


def main(people=1000, first_seed=100, seeds=5):
    rows = []
    for share in (0.2, 0.4):
        for seed in range(first_seed, first_seed + seeds):
            populations = smokers(people, share, seed), smokers(people, share, 1000 + seed)
            for method in ("soft EM", "hard EM", "closed world", "left empty", "nothing hidden"):
                train, test = (read(each, method) for each in populations)
                for trees, settings in TREES.items():
                    started, model = time.process_time(), gs.RDNBoostClassifier(train, **settings)
                    if method.endswith("EM"):
                        model = gs.StructuralEMClassifier(model, em=method.split()[0])
                    X, y = test.examples()
                    chances = model.fit(*train.examples()).predict_proba(X, data=test)
                    took = time.process_time() - started
                    rows.append((trees, share, seed, method, -log_loss(y, chances), took))
    table = pd.DataFrame(rows, columns=["trees", "hidden", "seed", "method", "score", "seconds"])
    scores = table.pivot(index=["trees", "hidden", "seed"], columns="method", values="score")
    means = scores.groupby(["trees", "hidden"]).mean()
    wins = scores["soft EM"] > scores["closed world"]
    print(means.assign(wins=wins.groupby(["trees", "hidden"]).sum()).round(3).to_string())
    print(table.groupby(["trees", "method"])["seconds"].median().round(2).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
