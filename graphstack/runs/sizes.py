"""What a small model costs: its test scores by number of rules, beside the full model's."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from graphstack.data import Dataset
from graphstack.data.splits import Split
from graphstack.logic.rules import paths
from graphstack.model import Level
from graphstack.models.levels import outputs_of
from graphstack.runs.evaluation import Evaluation, evaluate
from graphstack.runs.metrics import score
from graphstack.runs.settings import Settings

log = logging.getLogger("graphstack")

FIRST, OWN, FULL, STACKED = "first rules", "this model", "full model", "full model, stacked"
_MEASURES = ("accuracy", "auc_roc", "auc_pr", "rmse", "mae", "r2")


def size_scores(
    data: Dataset, split: Split, settings: Settings, evaluation: Evaluation
) -> list[dict[str, Any]]:
    """Empty unless the model has smaller forms. The full one is that of a run with no options."""
    model = evaluation.model
    smaller = model.levels()[0].estimator.smaller()
    if not smaller:
        return []
    y, rows = data.examples()[1][split.test], data.labels.rows[split.test]
    classes = getattr(model, "classes_", None)
    names = None if classes is None else classes.tolist()

    def row(name: str, size: int, outputs: Any) -> dict[str, Any]:
        found = score(y, outputs, names, evaluation.positive, weights=data._weights(rows))
        return {"model": name, "rules": size} | {k: found[k] for k in _MEASURES if k in found}

    found = [row(FIRST, size, outputs_of(each, data, rows, classes)) for size, each in smaller]
    found[-1]["model"] = OWN
    log.info("Learning the full model, to compare with")
    trees = Settings(seed=settings.seed, n_jobs=settings.n_jobs, spread=False)
    full = evaluate(data, split, trees).test
    found.append(row(FULL, _size([full[0].level]), full[0].outputs))
    if len(full) > 1:
        found.append(row(STACKED, _size([each.level for each in full]), full[-1].outputs))
    if model.cutoff is not None:  # a threshold that suits one size does not suit the others
        found = [{k: v for k, v in each.items() if k != "accuracy"} for each in found]
    return found


def size_table(scores: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(scores)
    return table.astype(dict.fromkeys(table.columns[2:], float))


def _size(levels: Sequence[Level]) -> int:
    """A rule is a leaf."""
    every = (each for level in levels for each in level.estimator.ensemble_.trees)
    return sum(1 for trees in every for tree in trees for _ in paths(tree))
