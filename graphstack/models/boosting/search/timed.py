"""The search where each example has a time: the usual one over what is settled, and the past's.

Nothing here reads a row that is dated at or after the last training example's time.
"""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from graphstack.data import Dataset, Mode, Rows, Table
from graphstack.data.timing import Timing
from graphstack.engine.past.past import Past
from graphstack.engine.plans import TooCostlyError
from graphstack.engine.proof_kernels import Floats
from graphstack.engine.prover import count_solutions
from graphstack.logic.conditions import canonical_amount
from graphstack.logic.rules import (
    Aggregate,
    Amount,
    Arithmetic,
    Comparison,
    Conjunction,
    Operator,
    Quantity,
    mapped,
)
from graphstack.models.boosting.search import kernels
from graphstack.models.boosting.search.mentions import Mentions
from graphstack.models.boosting.search.pool import Level, Pool, Threads, binned, root_level
from graphstack.models.boosting.search.search import Search
from graphstack.models.boosting.search.windows import Offer, Offers, follows_the_clock

LEAST_SCREENED, MOST_SCREENED = 4000, 20_000  # examples: a third of all, within these bounds
MOST_SOLUTIONS = 40_000_000  # that a column may list, for all the examples
BINS = 32
MOST_NARROWINGS, CLEARLY_BETTER = 4, 1.1
# At rounds 0, 1, 2, 4, 8 and so on, so many columns join the pool, and so many of them are varied.
CHOSEN_AT_ONCE, VARIED_AT_ONCE, MOST_OF_A_FAMILY = 20, 2, 2


class Column(NamedTuple):
    """An amount in the pool."""

    amount: Amount

    def test(self, op: Operator | None, threshold: float = 0.0) -> Conjunction:
        """With no `op`, that there is a value at all."""
        amount = self.amount
        if isinstance(amount, Arithmetic):  # no offer divides by what may be 0
            return (Aggregate(amount, op, threshold),) if op else Column(amount.left).test(None)
        assert isinstance(amount, Quantity)
        statistic, variable, body, _, window = amount
        if op is None and window is None:
            return body
        if op is None and window and statistic == "since":
            moments = Quantity("moments", None, body, (), window._replace(last=None))
            return (Aggregate(moments, ">=", float(window.last or 1)),)
        if op is None:
            counted = Quantity("count", None, body, (), window and window._replace(last=None))
            return (Aggregate(counted, ">=", 1.0),)
        some = (statistic, op) in (("greatest", ">="), ("least", "<="))
        if variable is not None and window is None and some:
            return (*body, Comparison(variable, op, threshold))
        if statistic in ("count", "distinct", "moments", "hour", "weekday", "month"):
            threshold = float(np.ceil(threshold) if op == ">=" else np.floor(threshold))
        return (Aggregate(amount, op, threshold),)


class TimedSearch(Search):
    """The columns of the past are screened on a sample, and join the pool as the gradients ask."""

    drifts = True

    def __init__(
        self, data: Dataset, rows: Rows, node_size: int, least: int, threads: Threads
    ) -> None:
        super().__init__(settled(data, rows), rows, node_size, least, threads)
        self._data, self._past = data, Past(data, data.target.types, rows)
        # By time, so that the sample does not depend on the order of the examples.
        order = np.lexsort((rows[:, 1], self._past.at))
        size = min(max(len(rows) // 3, LEAST_SCREENED), MOST_SCREENED)
        self._sample = np.sort(np.random.default_rng(0).permutation(order)[:size])
        budget = MOST_SOLUTIONS * len(self._sample) // len(rows)
        self._few = Past(data, data.target.types, rows[self._sample], budget)
        self._screen, self._waiting = Pool(len(self._sample)), np.empty(0, bool)
        self._tried: set[Amount] = set()
        with self.phase("past"):
            self._offers = Offers(data, self._few, float(self._past.at.max()), node_size)
            self._try(self._offers.first())
            self._mentions = Mentions(data, self._few, self._offers)

    def prepare(self, number: int, roots: list[Level]) -> None:
        super().prepare(number, roots)
        if not number & (number - 1):
            with self.phase("past"):
                roots = [each for each in roots if each.nodes[0, kernels.NOISE] > 0]
                self._choose(roots, narrows=not number and self._node_size > 1)

    def solutions(self, goals: Conjunction, draws: int | None = None) -> Floats:
        return count_solutions(self._data, goals, self._past.rows)

    def _try(self, offers: list[Offer]) -> None:
        for offer in (each for each in offers if each.amount not in self._tried):
            self._tried.add(offer.amount)
            if not self._offers.is_exact(offer.amount):
                continue
            try:
                values = self._few.values(offer.amount)
            except TooCostlyError:
                self.cut_short = True
                continue
            found = binned(values, BINS)
            if not follows_the_clock(found.bins, self._few.at):
                self._screen.add_numbers(offer, found, offer.cost)
        more = np.ones(self._screen.count - len(self._waiting), bool)
        self._waiting = np.append(self._waiting, more)

    def _choose(self, roots: list[Level], *, narrows: bool) -> None:
        levels = [
            root_level(
                np.flatnonzero(root.slots[self._sample] >= 0).astype(np.int32),
                root.slopes[self._sample],
                root.terms * (1, 1, 1, 0),
            )
            for root in roots
        ]
        self._try([offer for level in levels for offer in self._mentions.promising(level)])
        promise = self._promised(levels, 0)
        for column in _best_first(promise)[:VARIED_AT_ONCE]:
            self._try(self._offers.like(self._screen.entry(column)[0].source))
        promise = np.append(promise, self._promised(levels, len(promise)))
        for column in _best_first(promise)[:VARIED_AT_ONCE] if narrows and levels else ():
            self._narrow(
                self._screen.entry(column)[0].source, promise[column], promise.max(), levels[0]
            )
        taken: Counter[object] = Counter()
        for column in _best_first(np.append(promise, self._promised(levels, len(promise)))):
            offer = self._screen.entry(column)[0].source
            # The windows of one measure say much the same, and would crowd out all others.
            if taken[offer.family] < MOST_OF_A_FAMILY and taken.total() < CHOSEN_AT_ONCE:
                taken[offer.family] += 1
                self._waiting[column] = False
                found = binned(self._past.values(offer.amount), BINS)
                tidy = mapped(offer.amount, partial(canonical_amount, arity=1))
                self.pool.add_numbers(Column(tidy), found, offer.cost)

    def _narrow(self, offer: Offer, score: float, best: float, level: Level) -> None:
        """Add a filter at a time while that pays well. The end is offered if it far beats all."""
        for _ in range(MOST_NARROWINGS):
            trial = Pool(len(self._sample))
            for each in self._offers.narrower(offer):
                with suppress(TooCostlyError):
                    trial.add_numbers(each, binned(self._few.values(each.amount), BINS), each.cost)
            scores = np.zeros(trial.count)
            if trial.count:
                trial.best(level, np.arange(trial.count), scores, 0, self.threads)
            if scores.max(initial=0) <= max(CLEARLY_BETTER * score, 0):
                break
            offer, score = trial.entry(int(scores.argmax()))[0].source, scores.max()
        if score > CLEARLY_BETTER * best:
            self._try([offer])

    def _promised(self, levels: list[Level], first: int) -> Floats:
        """The best score at any of these roots, of each column from `first` on that still waits."""
        waiting = first + np.flatnonzero(self._waiting[first:])
        best = np.full(self._screen.count, -np.inf)
        for level in levels if len(waiting) else ():
            promise = best.copy()
            self._screen.best(level, waiting, promise, 0, self.threads)
            best = np.maximum(best, promise)
        return best[first:]


def _best_first(promise: Floats) -> list[int]:
    order = (-promise).argsort(kind="stable")
    return [int(column) for column in order[promise[order] > -np.inf]]


def settled(data: Dataset, rows: Rows) -> Dataset:
    """An untimed dataset in which these examples reach only facts that they can see.

    A mode may lead to a dated row only from one that is no earlier, or from the example itself,
    whose links to later rows are dropped.
    """
    timing = data.timing
    assert timing is not None
    cutoff, own = timing.asked(rows).max(), np.full(len(timing.at), np.inf)
    own[rows[:, 1]] = timing.asked(rows)
    tables, modes, apart = {}, [], timing.dated.keys() - _ancestors(data, timing)
    for key, table in data.tables.items():
        types = table.predicate.types
        wanted = [mode for mode in data.modes if mode.key == key]
        if any(data.domains[name].is_time for name in types) or types.count(timing.examples) > 1:
            continue
        if not wanted or not apart.isdisjoint(types):
            continue
        times = {
            place: (own if name == timing.examples else known)[table.rows[:, 1 + place]]
            for place, name in enumerate(types)
            if (known := timing.known(name)) is not None
        }
        mine = types.index(timing.examples) if timing.examples in types else None
        kept = np.ones(len(table.rows), bool)
        for place, dates in times.items():
            kept &= dates < (np.inf if place == mine else cutoff if mine is None else times[mine])
        times = {place: dates[kept] for place, dates in times.items()}
        table = replace(table, rows=table.rows[kept]) if times else table
        if not _follows_the_clock(data, table, times):
            tables[key] = table
            modes += [mode for mode in wanted if _stays_visible(mode, times, mine)]
    return replace(data, tables=tables, modes=tuple(modes), timing=None, _aside={})


def _ancestors(data: Dataset, timing: Timing) -> set[str]:
    """The examples' type, its parents and theirs. Other dated rows are left to the windows."""
    found, before = {timing.examples}, 0
    links = [table.predicate.types for table in data.tables.values()]
    while len(found) > before:
        before = len(found)
        found.update(name for types in links if found & {*types[:1]} for name in types)
    return found


def _stays_visible(mode: Mode, times: dict[int, Floats], mine: int | None) -> bool:
    if mine is not None:
        return mode.marks[mine] == "+"
    given = [dates for place, dates in times.items() if mode.marks[place] == "+"]
    found = [dates for place, dates in times.items() if mode.marks[place] != "+"]
    return all(any((dates <= each).all() for each in given) for dates in found)


def _follows_the_clock(data: Dataset, table: Table, times: dict[int, Floats]) -> bool:
    domain = data.domains[table.predicate.types[-1]] if table.predicate.types else None
    if domain is None or domain.kind != "number" or 0 not in times:
        return False
    return follows_the_clock(table.rows[:, -1], times[0])
