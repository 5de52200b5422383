"""Test accuracy of `graphstack run` with no options, by level, over five random 60/40 splits.

    python benchmarks/accuracy.py [DATASET]... [--template T]... [--seed 0] [--jobs 2]

All datasets but Cora are read from GRAPHSTACK_DATA.
"""

import argparse
import os
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

import graphstack as gs
from graphstack.data.splits import TEST_SIZE, make_splits
from graphstack.experiments.significance import corrected_t_test
from graphstack.runs.evaluation import evaluate
from graphstack.runs.settings import Settings

DATASETS = ("cora", "citeseer", "pubmed", "webkb", "carcinogenesis")
SPLITS = 5
COLUMNS = ("Dataset", "Level 0", "Votes", "Votes and labels", "Kept", "Gain (95%)", "Templates")


def read(name):
    if name != "pubmed":
        return gs.read(name)
    return gs.read(Path(os.environ["GRAPHSTACK_DATA"], name), target="papers.topic")


def score_split(name, number, templates, seed):
    """The accuracy of each level that was tried, then of the one that was kept."""
    data = read(name)
    split = make_splits(data, test_size=TEST_SIZE, repeats=SPLITS, seed=seed)[number]
    started = time.process_time()
    found = evaluate(data, split, Settings.of(templates=templates, seed=seed))
    print(f"{name} {number}: {time.process_time() - started:.1f} CPU seconds", file=sys.stderr)
    tried = [each["accuracy"] for each in found.levels + found.candidates]
    tried += [np.nan] * (3 - len(tried))
    return [*tried, found.levels[-1]["accuracy"]], found.model.templates_


def table_row(name, results):
    scores = np.array([each for each, _ in results])
    cells = [
        "" if np.isnan(column).any() else f"{column.mean():.3f} ± {column.std(ddof=1):.3f}"
        for column in scores.T
    ]
    gain = corrected_t_test(scores[:, -1] - scores[:, 0], TEST_SIZE / (1 - TEST_SIZE))
    interval = f"{gain.gain:+.3f} ({gain.gain_low:+.3f} to {gain.gain_high:+.3f})"
    uses = Counter(template for _, templates in results for template in templates)
    chosen = ", ".join(f"`{template}` {count}" for template, count in uses.most_common())
    return f"| {' | '.join([name, *cells, interval, chosen or 'none'])} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", nargs="*", default=DATASETS)
    parser.add_argument("--template", action="append", help="chosen by each run, if none is named")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for name in options.datasets:
        work = (
            delayed(score_split)(name, number, options.template, options.seed)
            for number in range(SPLITS)
        )
        print(table_row(name, Parallel(options.jobs)(work)), flush=True)


if __name__ == "__main__":
    main()
