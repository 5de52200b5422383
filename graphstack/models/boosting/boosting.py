"""Functional gradient boosting of relational trees."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Target
from graphstack.engine.scores import tree_values
from graphstack.logic.rules import Ensemble, Tree, literals, splits
from graphstack.models.boosting.losses import Examples, Floats, Loss
from graphstack.models.boosting.search.grower import Mapper, Sapling, grow, slopes_of
from graphstack.models.boosting.search.language import languages_of
from graphstack.models.boosting.search.nodes import Shape, Task
from graphstack.models.matching import remembering


class Schedule(NamedTuple):
    """`patience` is how many rounds may pass without a better loss on held-out examples."""

    rounds: int
    rate: float
    negative_ratio: float | None
    patience: int
    seed: int
    threads: int


def boost(
    data: Dataset,
    examples: Examples,
    held_out: Examples | None,
    loss: Loss,
    shape: Shape,
    schedule: Schedule,
) -> Ensemble:
    head, random = data.target.types, np.random.default_rng(schedule.seed)
    base = loss.start(examples)
    scores, luck = np.tile(base, (len(examples.y), 1)), 1 - random.random(len(examples.y))
    stopper = _Stopper(data, held_out, loss, base, shape) if held_out else None
    languages, rounds, shifts = languages_of(data, head), [], []
    with _mapper(schedule.threads) as mapper:
        for _ in range(schedule.rounds):
            kept, sample = _sample(examples, schedule.negative_ratio, random)
            gradient, curvature = loss.slopes(sample, scores[kept])
            saplings = []
            for output in range(len(base)):
                g, h = gradient[:, output] * sample.weights, curvature[:, output] * sample.weights
                seed = int(random.integers(2**31))
                task = Task(languages, shape, sample.rows, slopes_of(g, h, luck[kept]), seed)
                saplings.append(Sapling(task, _positives(loss, sample.y, output)))
            grow(data, saplings, mapper)
            rounds.append([sapling.finish(schedule.rate) for sapling in saplings])
            shifts.append(np.array([sapling.shift for sapling in saplings]))
            for output, (sapling, tree) in enumerate(zip(saplings, rounds[-1], strict=True)):
                scores[:, output] += sapling.shift + (
                    sapling.values
                    if sample is examples
                    else tree_values(tree, data, examples.rows, head, counted=shape.counted)
                )
            if stopper and stopper.rounds_since_best(rounds[-1], shifts[-1]) >= schedule.patience:
                break
    best = slice(stopper.best_round if stopper else None)
    trees, base = tuple(zip(*rounds[best], strict=True)), base + np.sum(shifts[best], axis=0)
    return assemble(data, data.target, loss, base, trees, counted=shape.counted)


def assemble(
    data: Dataset,
    target: Target,
    loss: Loss,
    base: Floats,
    trees: tuple[tuple[Tree, ...], ...],
    *,
    counted: bool,
) -> Ensemble:
    tests = (split.test for output in trees for tree in output for split in splits(tree))
    keys = sorted({literal.key for test in tests for literal in literals(test)})
    predicates = tuple(data.tables[key].predicate for key in keys)
    types = sorted({*target.types, *(name for each in predicates for name in each.types)})
    kinds = {name: data.domains[name].kind for name in types}
    ensemble = Ensemble(target, loss.link, tuple(base.tolist()), trees, predicates, kinds, counted)
    return remembering(ensemble, data)


class _Stopper:
    def __init__(
        self, data: Dataset, examples: Examples, loss: Loss, base: Floats, shape: Shape
    ) -> None:
        self._data, self._examples, self._loss, self._counted = data, examples, loss, shape.counted
        self._scores = np.tile(base, (len(examples.y), 1))
        self._rounds, self._least, self.best_round = 0, np.inf, 0

    def rounds_since_best(self, trees: list[Tree], shift: Floats) -> int:
        data, rows = self._data, self._examples.rows
        for output, tree in enumerate(trees):
            values = tree_values(tree, data, rows, data.target.types, counted=self._counted)
            self._scores[:, output] += values + shift[output]
        self._rounds += 1
        total = float(self._examples.weights @ self._loss.value(self._examples, self._scores))
        if total < self._least:
            self._least, self.best_round = total, self._rounds
        return self._rounds - self.best_round


def _sample(
    examples: Examples, ratio: float | None, random: np.random.Generator
) -> tuple[NDArray[np.intp] | slice, Examples]:
    """All of the rarer class, and some of the other, each standing for those left out."""
    if ratio is None:
        return slice(None), examples
    positives, negatives = sorted((np.flatnonzero(examples.y == code) for code in (1, 0)), key=len)
    if ratio * len(positives) >= len(negatives):
        return slice(None), examples
    chosen = random.choice(negatives, max(1, round(ratio * len(positives))), replace=False)
    kept = np.concatenate([positives, chosen])
    sample = examples.take(kept)
    weights = examples.weights
    sample.weights[len(positives) :] *= weights[negatives].sum() / weights[chosen].sum()
    return kept, sample


def _positives(loss: Loss, y: Floats, output: int) -> NDArray[np.bool_] | None:
    return None if loss.link == "identity" else y == (1 if loss.link == "logistic" else output)


@contextmanager
def _mapper(threads: int) -> Iterator[Mapper]:
    if threads == 1:
        yield map
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
