"""A default run beside a GCN, GraphSAGE and LightGBM, on the same splits: scores and CPU seconds.

    python benchmarks/graphs.py [TASK]... [--splits N] [--rivals N] [--parts N] [--seed 0]

The rivals run on the first `--rivals` splits, and need torch, torch_geometric and lightgbm. The
first `--parts` splits also tell what the links add, and what `similar:` adds. All data but Cora
is read from GRAPHSTACK_DATA.
"""

import argparse
import os
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.metrics import roc_auc_score

import graphstack as gs
from graphstack.data.budget import with_budget
from graphstack.data.splits import TEST_SIZE, make_splits
from graphstack.runs.evaluation import evaluate
from graphstack.runs.settings import Settings
from graphstack.templates import suggest
from graphstack.templates.fitness import relation_keys
from graphstack.templates.links import links_of

FEW_LABELS = {"cora": 140, "citeseer": 120, "pubmed": 60}
OFFICIAL = {"minesweeper": 3, "tolokers": 3, "squirrel_filtered": 10}
TASKS = {f"{name}-few": 10 for name in FEW_LABELS} | dict.fromkeys(FEW_LABELS, 5) | OFFICIAL


def read(name):
    if name in ("cora", "citeseer"):
        return gs.read(name)
    folder = Path(os.environ["GRAPHSTACK_DATA"])
    if name == "pubmed":
        return gs.read(folder / name, target="papers.topic")
    return gs.read(folder / "graphs" / f"{name}.npz")


def splits_of(task, data, count, seed):
    if task in OFFICIAL:
        return [make_splits(data, split=f"mask_{number}")[0] for number in range(count)]
    splits = make_splits(data, test_size=TEST_SIZE, repeats=count, seed=seed)
    if task in FEW_LABELS:
        return splits
    labels = FEW_LABELS[task.removesuffix("-few")]
    return [with_budget(data, s, labels, seed + n, test_rest=True) for n, s in enumerate(splits)]


def matrices(data):
    """The features and the undirected links of the examples, and their classes' numbers."""
    (node,), keys, columns = data.target.types, relation_keys(data), []
    size, links = len(data.entities[node]), links_of(data)
    for table in (each for key, each in data.tables.items() if key not in keys):
        rows, values, places = table.rows, np.ones(len(table.rows)), np.zeros(len(table.rows), int)
        for name, codes in zip(table.predicate.types[1:], rows[:, 2:].T, strict=True):
            if data.domains[name].kind == "number":
                values = data.domains[name].numbers[codes]
            else:
                places = codes
        holders = links.places(node, rows[:, 0], rows[:, 1])
        columns.append(sparse.csr_array((values, (holders, places)), (size, places.max() + 1)))
    chosen = links.places(node, *data.labels.rows.T)
    adjacency = links.undirected(keys)[links.spans[node], links.spans[node]][chosen][:, chosen]
    adjacency.sort_indices()
    return sparse.hstack(columns, format="csr")[chosen], adjacency, data.labels.values.astype(int)


def score(y, said):
    """AUC-ROC of two classes, and accuracy of more."""
    return roc_auc_score(y, said[:, 1]) if said.shape[1] == 2 else np.mean(said.argmax(axis=1) == y)


def ours(data, split, seed, **options):
    """The test score of each level that was kept, and the model."""
    data = data._sharing_facts()
    object.__setattr__(data, "_cache", {})  # so that each split pays for its own columns
    found = evaluate(data, split, Settings.of(seed=seed, **options), hold_out=not options)
    y = data.labels.values[split.test].astype(int)
    return [score(y, each.outputs) for each in found.test], found.model


def parts(data, split, seed, whole, model):
    """Without the links or `similar:`, and with each alone."""
    similar = [each for each in suggest(data) if each.kind == "similar"]
    alone = data.without(relation_keys(data))
    unlinked = ours(alone, split, seed, templates=similar, iterations=int(bool(similar)))[0]
    linked = [each for each in model.own_templates if each.kind != "similar"]
    if len(linked) < len(model.own_templates):
        levels = len(model.levels_) - 1 - model.levels_[-1].uses_labels
        whole = ours(data, split, seed, templates=linked, iterations=levels * bool(linked))[0][-1]
    found = {"no links and no `similar:`": unlinked[0], "links alone": whole}
    return found | ({"`similar:` alone": unlinked[-1]} if similar else {})


def measure(task, options):
    data, results = read(task.removesuffix("-few")), defaultdict(list)
    count = options.splits or TASKS[task]
    for number, split in enumerate(splits_of(task, data, count, options.seed)):
        started = time.process_time()
        scores, model = ours(data, split, options.seed)
        results["graphstack"].append((scores[-1], time.process_time() - started))
        results["level 0"].append((scores[0], np.nan))
        if number < options.parts and not task.endswith("-few"):
            for name, found in parts(data, split, options.seed, scores[-1], model).items():
                results[name].append((found, np.nan))
        if number < options.rivals:
            from graph_rivals import RIVALS

            x, links, y = matrices(data)
            for name, rival in RIVALS.items():
                started = time.process_time()
                found = score(y[split.test], rival(x, links, y, split, score)[split.test])
                results[name].append((found, time.process_time() - started))
        latest = {
            name: np.round(each[number], 4) for name, each in results.items() if each[number:]
        }
        print(task, number, np.round(scores, 3), *model.templates_, latest, file=sys.stderr)
    return {name: np.array(each) for name, each in results.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="*", default=list(TASKS), help=", ".join(TASKS))
    parser.add_argument("--splits", type=int, help="by default ten, five or three, by the task")
    parser.add_argument("--rivals", type=int, default=1)
    parser.add_argument("--parts", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    gs.RDNBoostClassifier(cora := gs.read("cora"), n_estimators=2).fit(*cora.examples())  # compiles
    for task in options.tasks:
        results = measure(task, options)
        print(f"\n| {task} | Splits | Score | graphstack on those | CPU seconds |\n{'|---' * 5}|")
        for name, found in results.items():
            same = results["graphstack"][: len(found), 0].mean()
            spread = f" ± {found[:, 0].std(ddof=1):.3f}" if len(found) > 1 else ""
            mean, seconds = found.mean(axis=0)
            cells = name, len(found), f"{mean:.3f}{spread}", f"{same:.3f}", f"{seconds:.1f}"
            print(f"| {' | '.join(map(str, cells)).replace('nan', '')} |", flush=True)


if __name__ == "__main__":
    main()
