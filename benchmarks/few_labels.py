"""Test accuracy with few labels, and what asking for labels gains.

    python benchmarks/few_labels.py runs [DATASET]... [--seeds 10] [--first-seed 0]
    python benchmarks/few_labels.py sums [DATASET]...
    python benchmarks/few_labels.py asking [DATASET]...

`runs` is `graphstack run DATASET --train-size N --seed S`, beside the same with `--no-spread`.
`sums` fits only the `SpreadClassifier` on those splits, which is far quicker.
`asking` starts from random labels and adds 100, at random or from `next_labels`. Every model of a
seed is scored on the same 1,000 entities, which cannot be asked for.

All datasets but Cora are read from GRAPHSTACK_DATA.
"""

import argparse
import time

import numpy as np
from accuracy import read
from sklearn.model_selection import train_test_split

import graphstack as gs
from graphstack.data.budget import with_budget
from graphstack.data.splits import make_splits

LABELS = {"cora": 140, "citeseer": 120, "pubmed": 60, "webkb": 50}
FIRST, ASKED, ROUNDS, TESTED = 40, 100, 5, 1000


def one_run(name, seed, spread):
    """Accuracy, mean confidence, whether the sum was kept, and CPU seconds with cold caches."""
    data, started = read(name), time.process_time()
    run = gs.run(data, train_size=LABELS[name], seed=seed, spread=spread, n_jobs=1)
    seconds, tested = time.process_time() - started, run.predictions.query("role == 'test'")
    confidence = tested.filter(like="probability_").max(axis=1).mean()
    return run.scores["accuracy"].iloc[-1], confidence, run.learner == "spread", seconds


def runs(name, seeds, options):
    ours = np.array([one_run(name, seed, True) for seed in seeds])
    trees = np.array([one_run(name, seed, False) for seed in seeds[: options.tree_seeds]])
    for title, each in (("default", ours), ("--no-spread", trees)):
        if len(each):
            print(
                f"{name}, {LABELS[name]} labels, {title}: accuracy {summary(each[:, 0])}, mean "
                f"confidence {each[:, 1].mean():.3f}, sum kept in {each[:, 2].sum():.0f} of "
                f"{len(each)}, median {np.median(each[:, 3]):.1f} CPU seconds",
                flush=True,
            )


def sums(name, seeds, _):
    data, scores = read(name), []
    X, y = data.examples()
    for seed in seeds:
        split = with_budget(data, *make_splits(data, seed=seed), LABELS[name], seed, test_rest=True)
        model = gs.SpreadClassifier(data, random_state=seed).fit(
            X.iloc[split.train], y[split.train]
        )
        chances = model.predict_proba(X.iloc[split.test])
        right = model.classes_[chances.argmax(axis=1)] == y[split.test]
        scores.append([right.mean(), chances.max(axis=1).mean()])
    accuracy, confidence = np.transpose(scores)
    print(f"{name}: accuracy {summary(accuracy)}, confidence {confidence.mean():.3f}", flush=True)


def one_trial(data, seed):
    X, y = data.examples()
    places = {id_: place for place, id_ in enumerate(X.iloc[:, 0])}
    pool, tested = train_test_split(np.arange(len(y)), test_size=TESTED, random_state=seed)
    first, others = train_test_split(pool, train_size=FIRST, stratify=y[pool], random_state=seed)

    def fit(known):
        return gs.SpreadClassifier(data).fit(X.iloc[known], y[known])

    def asking(rounds):
        known = list(first)
        for _ in range(rounds):
            wanted = gs.next_labels(fit(known), top=ASKED // rounds, among=X.iloc[others])
            known += [places[id_] for id_ in wanted.iloc[:, 0]]
        return known

    choices = [*first, *others[:ASKED]], asking(1), asking(ROUNDS)
    return [fit(known).score(X.iloc[tested], y[tested]) for known in choices]


def asking(name, seeds, _):
    data = read(name)
    random, *asked = np.array([one_trial(data, seed) for seed in seeds]).T
    print(f"{name}, at random: {summary(random)}")
    for title, each in zip(("in one list", f"in {ROUNDS} lists"), asked, strict=True):
        print(f"{name}, {title}: {summary(each)}, a gain of {summary(each - random)}", flush=True)


def summary(scores):
    return f"{scores.mean():.4f} ± {scores.std(ddof=len(scores) > 1):.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measure", choices=["runs", "sums", "asking"])
    parser.add_argument("datasets", nargs="*", default=list(LABELS)[:3])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--tree-seeds", type=int, default=3, help="how many of them trees get")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for name in options.datasets:
        {"runs": runs, "sums": sums, "asking": asking}[options.measure](name, seeds, options)


if __name__ == "__main__":
    main()
