"""What default stacking does for link targets, as a Markdown table. It needs no server.

    python benchmarks/links.py "$GRAPHSTACK_DATA"/benchmarks/{uwcse_advisedby,icml_coauthor}

As in `graphstack run`, a dataset keeps its own split if it can; else there are --repeats at random.
"""

import argparse

import pandas as pd

import graphstack as gs
from graphstack.data.splits import make_splits
from graphstack.runs.evaluation import evaluate
from graphstack.runs.settings import Settings


def scores(data: gs.Dataset, trees: int | None, repeats: int) -> pd.DataFrame:
    """Every level that was tried on each split, and whether it is the one that predicts."""
    rows = []
    for seed, split in enumerate(make_splits(data, repeats=repeats)):
        found = evaluate(data, split, Settings.of(trees=trees, seed=seed))
        tried = (*found.levels, *found.candidates)
        rows += [{**each, "chosen": each is found.levels[-1]} for each in tried]
    return pd.DataFrame(rows)


def spread(values: pd.Series) -> str:
    return f"{values.mean():.3f}" + (f" ± {values.std():.3f}" if len(values) > 1 else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--trees", type=int)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print("| Data | Level | AUC-ROC | AUC-PR | Chosen |\n|---|---|---|---|---|")
    for data in map(gs.read, options.folders):
        for level, each in scores(data, options.trees, options.repeats).groupby("level"):
            areas = f"{spread(each['auc_roc'])} | {spread(each['auc_pr'])}"
            chosen = f"{each['chosen'].sum()} of {len(each)}"
            print(f"| {data.name} | {level} | {areas} | {chosen} |", flush=True)


if __name__ == "__main__":
    main()
