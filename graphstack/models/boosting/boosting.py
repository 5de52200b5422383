"""Functional gradient boosting of relational trees."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset
from graphstack.engine.prover import Tester, own
from graphstack.engine.scores import tree_values
from graphstack.logic.rules import Conjunction, Ensemble, Tree
from graphstack.models.boosting.losses import Examples, Floats, Loss
from graphstack.models.boosting.search.grower import Sapling, Shape
from graphstack.models.boosting.search.pool import Threads
from graphstack.models.boosting.search.search import Search
from graphstack.models.boosting.search.timed import TimedSearch
from graphstack.models.rule_model import assemble
from graphstack.progress import Progress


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
    candidates: Sequence[Conjunction] = (),
) -> tuple[Ensemble, Floats]:
    """The trees, after any `earlier` ones, and the mean training loss after each round."""
    rows, random = own(examples.rows), np.random.default_rng(schedule.seed)
    base = np.array(earlier.base) if earlier else loss.start(examples)
    rounds = [list(each) for each in zip(*earlier.trees, strict=True)] if earlier else []
    # In Fortran's order each output's scores lie together, as the trees want them.
    scores = np.asfortranarray(np.tile(base, (len(examples.y), 1)))
    luck = 1 - random.random(len(examples.y))
    stopper = _Stopper(data, held_out, loss, base, shape) if held_out else None
    positives = [_positives(loss, examples.y, output) for output in range(len(base))]
    tester, losses, shifts = Tester(data, data.target.types, rows), [], []
    with _threads(schedule.threads) as threads:
        kind = Search if data.timing is None else TimedSearch
        search = kind(data, rows, shape.node_size, shape.min_samples_leaf, threads)
        search.offer(candidates)
        for number in Progress("Growing trees", schedule.rounds).over(range(schedule.rounds)):
            kept, weights = _sample(examples, schedule.negative_ratio, random)
            slopes = np.empty((len(base), len(weights), 2))
            for part, found in enumerate(loss.slopes(examples, scores)):
                np.multiply(found.T, weights, out=slopes[:, :, part])
            saplings = [
                Sapling(search, shape, slopes[output], kept, luck, seed)
                for output, seed in enumerate(random.integers(2**31, size=len(base)).tolist())
            ]
            # Also before a given round, so that later ones have the columns of one long fit.
            search.prepare(number, [sapling.root for sapling in saplings])
            with search.phase("trees"):
                if number < len(rounds):
                    added = [tree_values(t, tester, counted=shape.counted) for t in rounds[number]]
                else:
                    _grow(saplings, threads)
                    pairs = zip(saplings, positives, strict=True)
                    rounds.append([sapling.finish(schedule.rate, each) for sapling, each in pairs])
                    added = [sapling.values for sapling in saplings]
            shifts.append(np.array([sapling.shift for sapling in saplings]))
            for output, values in enumerate(added):
                scores[:, output] += values + shifts[-1][output]
            losses.append(np.average(loss.value(examples, scores), weights=examples.weights))
            if (
                stopper
                and stopper.rounds_since_best(rounds[number], shifts[-1]) >= schedule.patience
            ):
                break
    search.report(data)
    best = slice(stopper.best_round if stopper else len(losses))
    trees, base = tuple(zip(*rounds[best], strict=True)), base + np.sum(shifts[best], axis=0)
    return assemble(data, loss.link, base, trees, shape.counted), np.array(losses[best])


def _grow(saplings: list[Sapling], threads: Threads) -> None:
    """Threads share the trees if there are enough, and otherwise each tree's columns."""
    across, within = (threads, Threads()) if len(saplings) > threads.size else (Threads(), threads)
    list(across.map(lambda output: saplings[output].grow(output, within), range(len(saplings))))


class _Stopper:
    def __init__(
        self, data: Dataset, examples: Examples, loss: Loss, base: Floats, shape: Shape
    ) -> None:
        self._examples, self._loss, self._counted = examples, loss, shape.counted
        self._tester = Tester(data, data.target.types, examples.rows)
        self._scores = np.tile(base, (len(examples.y), 1))
        self._rounds, self._least, self.best_round = 0, np.inf, 0

    def rounds_since_best(self, trees: list[Tree], shift: Floats) -> int:
        for output, tree in enumerate(trees):
            values = tree_values(tree, self._tester, counted=self._counted)
            self._scores[:, output] += values + shift[output]
        self._rounds += 1
        total = float(self._examples.weights @ self._loss.value(self._examples, self._scores))
        if total < self._least:
            self._least, self.best_round = total, self._rounds
        return self._rounds - self.best_round


def _sample(
    examples: Examples, ratio: float | None, random: np.random.Generator
) -> tuple[NDArray[np.int32], Floats]:
    """All of the rarer class, and some of the other, with weights that stand for those left out."""
    everyone, weights = np.arange(len(examples.y), dtype=np.int32), examples.weights
    if ratio is None:
        return everyone, weights
    positives, negatives = sorted((everyone[examples.y == code] for code in (1, 0)), key=len)
    if ratio * len(positives) >= len(negatives):
        return everyone, weights
    chosen = random.choice(negatives, max(1, round(ratio * len(positives))), replace=False)
    times = np.zeros(len(everyone))
    times[positives], times[chosen] = 1.0, weights[negatives].sum() / weights[chosen].sum()
    return everyone[times > 0], weights * times


def _positives(loss: Loss, y: Floats, output: int) -> NDArray[np.bool_] | None:
    return None if loss.link == "identity" else y == (1 if loss.link == "logistic" else output)


@contextmanager
def _threads(threads: int) -> Iterator[Threads]:
    if threads == 1:
        yield Threads()
        return
    pool = ThreadPoolExecutor(threads - 1)

    def shared(work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        """This thread works too, so that short jobs seldom wait for another to wake."""
        waiting, results = list(range(len(items))), [None] * len(items)
        places = iter(waiting)

        def take() -> None:
            for place in places:
                results[place] = work(items[place])

        helpers = [pool.submit(take) for _ in range(min(threads, len(items)) - 1)]
        try:
            take()
        finally:
            waiting.clear()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return results

    try:
        yield Threads(threads, shared)
    finally:
        pool.shutdown(cancel_futures=True)
