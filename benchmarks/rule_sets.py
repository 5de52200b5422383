"""Small models beside the full one, in scores and CPU seconds. Needs GRAPHSTACK_DATA.

    python benchmarks/rule_sets.py [TASK ...] [--learner rules] [--validate] [--repeats 1] [--show]

A timed task is tested from its own date on or, with --validate, on the latest quarter of its
training examples. The others are cross-validated in ten folds. Each model gets a dataset of its
own, so that none finds another's columns computed.
"""

import argparse
import json
import os
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold

import graphstack as gs
from graphstack.data.forward import forward_holdout
from graphstack.data.splits import make_splits
from graphstack.runs.settings import Settings

TIMED = ("f1_dnf", "retail_churn", "flights_late")
TASKS = (*TIMED, "mutagenesis", "atoms-and-bonds", "cora-theory")


def read(name):
    """The dataset, and the date from which it is tested if it has one."""
    folder = Path(os.environ["GRAPHSTACK_DATA"])
    if name in TIMED:
        task = json.loads((folder / "timed/tasks.json").read_text("utf-8"))[name]
        options = {key: task[key] for key in ("target", "at", "horizon")}
        return gs.read(folder / "timed" / name, **options), task["test_from"]
    if name == "cora-theory":
        return gs.read("cora", target="topic=Theory"), None
    data = gs.read(folder / "mutagenesis_csv", target="molecule.mutagenic")
    return data.without(["ind1", "inda", "logp", "lumo"] * (name != "mutagenesis")), None


def splits_of(data, test_from, validate, repeats):
    if test_from is None:
        return list(
            RepeatedStratifiedKFold(n_splits=10, n_repeats=repeats, random_state=0).split(
                *data.examples()
            )
        )
    split = make_splits(data, test_from=test_from)[0]
    if not validate:
        return [(split.train, split.test)]
    parts = forward_holdout(data, data.labels.rows[split.train], 0.25)
    return [tuple(split.train[each] for each in parts)]


def measure(data, learner, splits, show):
    (X, y), scores, seconds, longest = data.examples(), [], 0.0, 0
    for train, test in splits:
        started = time.process_time()
        model = Settings(learner=learner).base(data).fit(X.iloc[train], y[train])
        seconds += time.process_time() - started
        chances = model.predict_proba(X.iloc[test])[:, 1]
        scores.append([roc_auc_score(y[test], chances), accuracy_score(y[test], chances > 0.5)])
        if learner != "rdn":
            longest = max([longest, *(len(rule.text.split()) for rule in model.rules())])
    if show and learner != "rdn":
        print(model.rules())
    auc, accuracy = np.mean(scores, axis=0)
    return f"{auc:.3f} | {accuracy:.3f} | {seconds:.1f} | {longest or ''}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="*", default=TASKS, help=", ".join(TASKS))
    parser.add_argument("--learner", action="append", help="rdn and rules, if none is named")
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--repeats", type=int, default=1, help="of the ten folds")
    parser.add_argument("--show", action="store_true", help="print the rules")
    options = parser.parse_args()
    warm = read("mutagenesis")[0]
    gs.RDNBoostClassifier(warm).fit(*warm.examples())  # loads the kernels
    print("| Task | Learner | AUC-ROC | Accuracy | Seconds | Most words |\n" + "|---" * 6 + "|")
    for name in options.tasks:
        for learner in options.learner or ["rdn", "rules"]:
            data, test_from = read(name)
            splits = splits_of(data, test_from, options.validate, options.repeats)
            print(
                f"| {name} | {learner} | {measure(data, learner, splits, options.show)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
