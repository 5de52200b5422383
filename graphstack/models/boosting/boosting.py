"""Functional gradient boosting of relational trees."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset
from graphstack.engine.scores import tree_values
from graphstack.logic.rules import Ensemble, Tree
from graphstack.models.boosting.losses import Examples, Floats, Loss
from graphstack.models.boosting.search.grower import Mapper, Sapling, grow, slopes_of
from graphstack.models.boosting.search.language import languages_of
from graphstack.models.boosting.search.nodes import Shape, Task
from graphstack.models.rule_model import assemble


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
    earlier: Ensemble | None,
    examples: Examples,
    held_out: Examples | None,
    loss: Loss,
    shape: Shape,
    schedule: Schedule,
) -> tuple[Ensemble, Floats]:
    """The trees, after any `earlier` ones, and the mean training loss after each round."""
    head, random = data.target.types, np.random.default_rng(schedule.seed)
    base = np.array(earlier.base) if earlier else loss.start(examples)
    given = list(zip(*earlier.trees, strict=True)) if earlier else []
    scores, luck = np.tile(base, (len(examples.y), 1)), 1 - random.random(len(examples.y))
    stopper = _Stopper(data, held_out, loss, base, shape) if held_out else None
    languages, losses = languages_of(data, head), []
    rounds: list[list[Tree]] = []
    shifts = []
    with _mapper(schedule.threads) as mapper:
        for number in range(schedule.rounds):
            kept, sample = _sample(examples, schedule.negative_ratio, random)
            seeds = [int(random.integers(2**31)) for _ in base]
            saplings = []
            if number < len(given):  # the same draws were made, so later rounds are as in one fit
                rounds.append(list(given[number]))
                shifts.append(np.zeros(len(base)))
            else:
                gradient, curvature = loss.slopes(sample, scores[kept])
                for output, seed in enumerate(seeds):
                    g, h = (each[:, output] * sample.weights for each in (gradient, curvature))
                    task = Task(languages, shape, sample.rows, slopes_of(g, h, luck[kept]), seed)
                    saplings.append(Sapling(task, _positives(loss, sample.y, output)))
                grow(data, saplings, mapper)
                rounds.append([sapling.finish(schedule.rate) for sapling in saplings])
                shifts.append(np.array([sapling.shift for sapling in saplings]))
            for output, tree in enumerate(rounds[-1]):
                scores[:, output] += shifts[-1][output] + (
                    saplings[output].values
                    if saplings and sample is examples
                    else tree_values(tree, data, examples.rows, head, counted=shape.counted)
                )
            losses.append(np.average(loss.value(examples, scores), weights=examples.weights))
            if stopper and stopper.rounds_since_best(rounds[-1], shifts[-1]) >= schedule.patience:
                break
    best = slice(stopper.best_round if stopper else None)
    trees, base = tuple(zip(*rounds[best], strict=True)), base + np.sum(shifts[best], axis=0)
    return assemble(data, loss.link, base, trees, shape.counted), np.array(losses[best])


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
