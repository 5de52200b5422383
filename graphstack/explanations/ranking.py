"""An ensemble's leaves as distinct rules, measured on a dataset and put in order."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.engine.prover import Tester
from graphstack.engine.scores import leaf_numbers, tree_values
from graphstack.logic.conditions import Conditions, conditions_of
from graphstack.logic.rules import Ensemble, Tree, paths

# Two rules are near copies if this share of the examples that either covers is covered by both.
ALIKE = 0.5
MAX_CANDIDATES = 200


@dataclass
class Merged:
    """Equal leaves of several trees. `mean` is of the truth, over the examples that reach them."""

    conditions: Conditions
    tree: Tree
    leaf: int
    support: int
    mean: float
    spread: float
    weight: float = 0.0
    trees: int = 0


class Sample(NamedTuple):
    """Examples to measure rules on. Without `truth`, the counts made in training serve."""

    data: Dataset
    rows: Rows
    truth: NDArray[np.float64] | None
    weights: NDArray[np.float64]  # how many pairs each stands for


def merge(ensemble: Ensemble, output: int, sample: Sample) -> list[Merged]:
    """The distinct rules of one output, each with the sum of its leaves' values."""
    arity = len(ensemble.target.types)
    found: dict[object, Merged] = {}
    for tree in ensemble.trees[output]:
        leaves = list(paths(tree))
        support, totals, spread = _measure(ensemble, tree, len(leaves), sample)
        for place, path in enumerate(leaves):
            conditions = conditions_of(path, arity, counted=ensemble.counted)
            count, total = round(support[place]), float(totals[place])
            if sample.truth is None and path.leaf.examples and path.leaf.positives is not None:
                count, total = path.leaf.examples, path.leaf.positives
            mean = total / count if count else np.nan
            first = Merged(conditions, tree, place, count, mean, float(spread[place]))
            rule = found.setdefault(tuple(sorted(conditions, key=repr)), first)
            rule.weight += path.leaf.value
            rule.trees += 1
    return [rule for rule in found.values() if rule.weight]


def ranked(rules: Iterable[Merged], overall: float) -> list[Merged]:
    """Strongest first: a rule that moves many scores far, to the truth, with few conditions."""

    def strength(rule: Merged) -> tuple[float, float]:
        movement = abs(rule.weight) * rule.spread / max(1, len(rule.conditions)) ** 0.5
        # Late trees correct earlier ones, so their rules can point away from the labels.
        lift = np.nan_to_num(np.sign(rule.weight) * (rule.mean - overall), nan=1e-9)
        return movement * max(float(lift), 0.0), movement

    return sorted(rules, key=strength, reverse=True)


def distinct(rules: list[Merged], ensemble: Ensemble, sample: Sample, limit: int) -> list[Merged]:
    """The first `limit` rules that are no near copy of an earlier one."""
    chosen: list[tuple[Merged, NDArray[np.bool_]]] = []
    for rule in rules[: limit + MAX_CANDIDATES]:
        if len(chosen) == limit:
            break
        covers = _leaves(ensemble, rule.tree, sample) == rule.leaf
        if not any(
            (covers & other).sum() >= ALIKE * (covers | other).sum()
            for earlier, other in chosen
            if (earlier.weight > 0) == (rule.weight > 0)
        ):
            chosen.append((rule, covers))
    return [rule for rule, _ in chosen]


def measured(rule: Merged, ensemble: Ensemble, sample: Sample) -> Merged:
    """The rule with its support and mean in another sample."""
    assert sample.truth is not None
    met = _leaves(ensemble, rule.tree, sample) == rule.leaf
    mean = np.average(sample.truth[met], weights=sample.weights[met]) if met.any() else np.nan
    return replace(rule, support=round(sample.weights[met].sum()), mean=float(mean))


def _leaves(ensemble: Ensemble, tree: Tree, sample: Sample) -> NDArray[np.intp]:
    return leaf_numbers(tree, sample.data, sample.rows, ensemble.target.types)


def _measure(
    ensemble: Ensemble, tree: Tree, count: int, sample: Sample
) -> tuple[NDArray[np.number], NDArray[np.floating], NDArray[np.floating]]:
    """For each leaf: its examples, their total truth, and the deviation that weight 1 causes."""
    leaves, weights = _leaves(ensemble, tree, sample), sample.weights
    times = np.ones(len(leaves))
    if ensemble.counted:
        values = np.array([path.leaf.value or 1.0 for path in paths(tree)])[leaves]
        head = ensemble.target.types
        times = tree_values(tree, Tester(sample.data, head, sample.rows), counted=True) / values
    first, second = (
        np.bincount(leaves, weights * times**power, count) / max(1, weights.sum())
        for power in (1, 2)
    )
    totals = np.full(count, np.nan)
    if sample.truth is not None:
        totals = np.bincount(leaves, weights * sample.truth, count).astype(np.float64)
    return np.bincount(leaves, weights, count), totals, np.sqrt(np.maximum(second - first**2, 0))
