"""How good predictions are: the paper's six measures for classes, and three for numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

Scores = dict[str, float | None]
RARE = 0.1
CLEAR = 3.0  # standard errors


def score(
    y: NDArray[Any],
    outputs: NDArray[np.float64],
    classes: Sequence[Any] | None,
    positive: Any = None,
    *,
    paper: bool = False,
    chosen: NDArray[np.intp] | None = None,
    weights: NDArray[np.float64] | None = None,
) -> Scores:
    """Score `outputs`: a column of probabilities for each class, or one column of numbers.

    With a `positive` class the measures are that class's, else the mean over the classes.
    A measure that the labels leave undefined, such as an area for one class only, is None.
    `chosen` has the place of each predicted class, if that is not the most probable. `weights` says
    how many pairs each example stands for.
    """
    if classes is None:
        return _regression_scores(np.asarray(y, np.float64), outputs[:, 0])
    names = np.array(list(classes), dtype=object)
    truth = np.asarray(y, dtype=object)
    predicted = names[outputs.argmax(axis=1) if chosen is None else chosen]
    judged = [positive] if positive is not None else sorted({*truth, *predicted})
    columns = {name: outputs[:, place] for place, name in enumerate(names)}
    unseen = np.zeros(len(truth))
    by_class = [
        _class_scores(truth == name, predicted == name, columns.get(name, unseen), paper, weights)
        for name in judged
    ]
    means = {key: _mean([each[key] for each in by_class]) for key in by_class[0]}
    return {"accuracy": float(np.average(truth == predicted, weights=weights)), **means}


def is_rare(y: NDArray[Any], positive: Any, weights: Any = None) -> bool:
    """Whether, of two classes, one is so rare that never saying it would be accurate."""
    return (
        positive is not None and not RARE <= np.average(y == positive, weights=weights) <= 1 - RARE
    )


def best_threshold(
    truth: NDArray[np.bool_], scores: NDArray[np.float64], weights: Any = None
) -> float | None:
    """The one with the best F1, midway between two scores. None if it flags no better than chance.

    Scores that tell nothing have their best F1 where nearly all are flagged.
    """
    precision, recall, cuts = metrics.precision_recall_curve(truth, scores, sample_weight=weights)
    best = int(np.argmax((precision * recall / (precision + recall).clip(1e-12))[:-1]))
    if not best or np.corrcoef(truth, scores >= cuts[best])[0, 1] < CLEAR / np.sqrt(len(truth)):
        return None
    return float(cuts[best - 1] + cuts[best]) / 2


def interpolated_auc_pr(truth: NDArray[np.bool_], scores: NDArray[np.float64]) -> float:
    """The area under the precision-recall curve as BoostSRL computes it.

    Between two thresholds, false positives grow in proportion to true positives (Davis and
    Goadrich, ICML 2006), and the first precision is held back to a recall of zero.
    """
    order = np.argsort(-scores, kind="stable")
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(scores) - 1)
    true = np.cumsum(truth[order])[ends]
    false = (ends + 1 - true)[true > 0]
    true = true[true > 0]
    # Each count of true positives is reached with the fewest false ones and left with the most.
    counts = np.arange(true[0], true[-1])
    after = np.searchsorted(true, counts, side="right")
    slope = (false[after] - false[after - 1]) / (true[after] - true[after - 1])
    leaving = false[after - 1] + slope * (counts - true[after - 1])
    sides = counts / (counts + leaving) + (counts + 1) / (counts + 1 + leaving + slope)
    return float((true[0] ** 2 / (true[0] + false[0]) + sides.sum() / 2) / true[-1])


def _class_scores(
    truth: NDArray[np.bool_],
    predicted: NDArray[np.bool_],
    scores: NDArray[np.float64],
    paper: bool,
    weights: Any,
) -> Scores:
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, predicted, average="binary", zero_division=0, sample_weight=weights
    )
    ranked = 0 < truth.sum() < len(truth)
    areas = {"auc_roc": metrics.roc_auc_score, "auc_pr": metrics.average_precision_score}
    found: Scores = {
        "precision": float(precision),
        "recall": float(recall),
        "f1": float(f1),
    }
    for name, area in areas.items():
        found[name] = float(area(truth, scores, sample_weight=weights)) if ranked else None
    if paper:
        found["auc_pr_interpolated"] = interpolated_auc_pr(truth, scores) if ranked else None
    return found


def _regression_scores(truth: NDArray[np.float64], predicted: NDArray[np.float64]) -> Scores:
    return {
        "rmse": float(metrics.root_mean_squared_error(truth, predicted)),
        "mae": float(metrics.mean_absolute_error(truth, predicted)),
        "r2": float(metrics.r2_score(truth, predicted)) if np.ptp(truth) else None,
    }


def _mean(values: list[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return float(np.mean(defined)) if defined else None
