"""Which columns a fit is offered: first what the schema suggests, then what the gradients do.

The search has a budget and may miss a test. Work is counted in rows visited, never in seconds, so
that one seed gives one model.
"""

import heapq
import logging
import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np

from graphstack.data import Dataset, Rows
from graphstack.engine.counting import counts_of
from graphstack.engine.frames import frame_of
from graphstack.engine.links import by_value
from graphstack.engine.plans import TooCostlyError
from graphstack.engine.proof_kernels import Floats, Longs
from graphstack.logic.conditions import canonical
from graphstack.logic.rules import Conjunction, Statistic, literals, parts
from graphstack.models.boosting.search import kernels
from graphstack.models.boosting.search.candidates import (
    FILTER_COST,
    LITERAL_COST,
    Candidate,
    Filter,
)
from graphstack.models.boosting.search.comparing import Childless, childless, equalities
from graphstack.models.boosting.search.language import languages_of
from graphstack.models.boosting.search.paths import Attribute, Path, Step
from graphstack.models.boosting.search.pool import Level, Pool, Threads, binned
from graphstack.models.boosting.search.refining import (
    MAX_SET,
    OF_NUMBERS,
    SIGNIFICANT,
    Refiner,
    Stops,
    filterable,
)

log = logging.getLogger("graphstack")

# Budgets, as a least amount and so much more for each fact and example. They grow with node_size.
FOR_SCHEMA = 100e6, 200  # paths that never return to a kind of thing
FOR_WANDERING = 0.4e6, 20  # the others, each time that the search widens
FOR_FILTERS = 10e6, 200
FOR_ONE_JOIN = 0.5e6, 20
SOLVED = 0.85  # the share of the gradients that one column explains, past which none is sought
IF_STUCK = 24  # times as much wandering, where no column tells the examples apart
FACTS_EACH = 1000  # past so many for each example, that is more likely for want of labels
COLUMN_WORK, PATH_WORK = 15_000, 60_000  # beside the rows
FINE_BINS, COARSE_BINS = 240, 48
_OF_ONE_NUMBER: tuple[Statistic, ...] = ("greatest",)
SEEDS, MAX_PAIRED, MAX_ROOTS, EAGER_ROUNDS = 3, 64, 8, 8
MOST_COMPARED = 12  # kinds of missing child, and pairs of categories


class Lead(NamedTuple):
    """A step that is yet to be taken. `counted` says that its join has a column already."""

    distance: float
    number: int
    path: Path
    step: Step
    suggested: bool
    counted: bool = False


class Block(NamedTuple):
    """A candidate for each value of a category."""

    candidate: Candidate
    key: Attribute


class Search:
    drifts = False  # where the future differs, trees do better with simple tests on varied columns

    def __init__(
        self, data: Dataset, rows: Rows, node_size: int, least: int, threads: Threads
    ) -> None:
        self.pool, self.threads, self.seconds = Pool(len(rows)), threads, Counter[str]()
        self._node_size, self._least, self.arity = node_size, least, rows.shape[1] - 1
        self.places: dict[Any, Longs] = {}
        self._leads: list[Lead] = []
        self._numbers = count()
        self._paths: dict[Path, Lead | None] = {}
        self._distinct: dict[Path, list[Candidate]] = {}
        self._joins: dict[Conjunction, Lead] = {}
        self._offered: set[Any] = set()
        self._promoted: set[Any] = set()
        self._tests: dict[tuple[int, int, int], Conjunction] = {}
        self._work, self._size, self.cut_short = 0.0, len(rows), False
        self._next, self._one_output = 0, True
        self._ends: dict[Any, tuple[Longs, Any]] = {}
        self._last_seen: dict[int, Floats] = {}
        self._stops: Stops | None = None
        with self.phase("columns"):
            for language in languages_of(data):
                frame, places = frame_of(language.store, data.target.types, rows)
                self.places[frame] = places
                self._size += language.facts
                if not language.example_only:
                    self._stops = Stops(self.places[frame])
                self._open(Path.start(language, frame), None)
            self._take_leads(self._budget(FOR_SCHEMA), suggested=True)

    @property
    def of_votes(self) -> bool:
        """Whether the columns are only a stack's votes, of which each class has its own."""
        return self._stops is None

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - started  # type: ignore[assignment]

    def report(self, data: Dataset) -> None:
        times = ", ".join(f"{name} {seconds:.3f} s" for name, seconds in self.seconds.items())
        log.debug(
            "The search had %d paths and %d columns: %s", len(self._paths), self.pool.count, times
        )
        if (self.cut_short or self._leads) and data._cache.setdefault("cut short", self) is self:
            data._cache["cut short"] = None
            log.info(
                "The search ran out of budget before it had tried every path. "
                "A larger --node-size (node_size=) widens it."
            )

    def offer(self, tests: Sequence[Conjunction]) -> None:
        """Add a column with the number of solutions of each, if the data has its predicates."""
        for root in list(self._paths)[: self._stops is not None]:
            for goals in tests:
                if all(each.key in root.root.store.tables for each in literals(goals)):
                    counts = root.root.counts(goals)[self.places[root.root]]
                    counts[counts == 0] = np.nan
                    candidate = Candidate(root, joined=tuple(literals(goals)))
                    self.pool.add_numbers(candidate, binned(counts, COARSE_BINS), LITERAL_COST)

    def prepare(self, number: int, roots: list[Level]) -> None:
        """Before a round: widen the pool, ever more rarely unless that keeps paying."""
        roots = [level for level in roots if level.nodes[0, kernels.NOISE] > 0]
        if self._node_size == 1 or self._stops is None or not roots or number < self._next:
            return
        if not number:
            self._wander_far(roots[0])
        self._one_output = len(roots) == 1
        first = number * MAX_ROOTS % len(roots)
        paid = self._widen((roots[first:] + roots[:first])[:MAX_ROOTS])
        self._next = (
            number + 1
            if paid and number * len(roots) < EAGER_ROUNDS
            else (2 if self._one_output else 4) * (number + 1)
        )

    def _widen(self, levels: list[Level]) -> bool:
        """Add columns that suit these roots; return whether one beats all that were there."""
        with self.phase("paths"):
            promises = [self._promise(level) for level in levels]
            before = [each.max(initial=0.0) for each in promises]
            solved = all(
                score > SOLVED * level.nodes[0, kernels.COUNT]
                for score, level in zip(before, levels, strict=True)
            )
            if not solved and (self._leads or self._joins):
                for promise in promises:
                    self._promote(promise)
                self._take_leads(self._budget(FOR_WANDERING), suggested=False)
                promises = [self._promise(levels[i], each) for i, each in enumerate(promises)]
            self.pool.trust(np.max(promises, axis=0))
        with self.phase("filters"):
            budget = self._budget(FOR_FILTERS) / max(len(levels), 1)
            paths = [path for path in self._paths if _has_filters(path, self._one_output)]
            after = [
                self._refine(level, p, paths, budget)
                for level, p in zip(levels, promises, strict=True)
            ]
        return any(
            new > max(1.2 * old, SIGNIFICANT) for old, new in zip(before, after, strict=True)
        )

    def _wander_far(self, level: Level) -> None:
        """Where nothing so far explains much, try longer paths before the first tree."""
        if self._leads:
            with self.phase("paths"):
                if self._promise(level).max(initial=0.0) < 2 * SIGNIFICANT:
                    share = min(1.0, FACTS_EACH * self.pool.size / self._size)
                    budget = IF_STUCK * share * self._budget(FOR_WANDERING)
                    self._take_leads(budget, suggested=False)

    def last_seen(self, output: int) -> Floats:
        """Each column's score in this output's last tree that saw it, to be kept up to date."""
        known = self._last_seen.get(output, np.empty(0))
        if len(known) < self.pool.count:
            known = np.append(known, np.full(self.pool.count - len(known), np.inf))
        self._last_seen[output] = known
        return known

    def candidate(self, column: int) -> Any:
        entry, place = self.pool.entry(column)
        if not isinstance(entry.source, Block):
            return entry.source
        whole, key = entry.source
        return whole._replace(filters=(Filter(whole.path, key, None, (int(entry.codes[place]),)),))

    def test(self, column: int, low: int, high: int) -> Conjunction:
        """The goals that hold of the examples in these bins."""
        if (test := self._tests.get((column, low, high))) is None:
            if self.pool.table[column, kernels.KIND] == kernels.CATEGORY:
                test = self.category_test(column, np.array([low]))
            else:
                test = self.candidate(column).test(*self.pool.threshold(column, low, high))
            self._tests[column, low, high] = test
        return test

    def category_test(self, column: int, bins: Longs) -> Conjunction:
        entry, _ = self.pool.entry(column)
        path, _, attribute, *_ = entry.source
        among = Filter(path, attribute, None, tuple(entry.codes[bins - 1].tolist()))
        return Candidate(path, filters=(among,)).test(None)

    def solutions(self, goals: Conjunction, draws: int | None = None) -> Floats:
        """How many solutions each example has. Stacked predicates have one where they hold."""
        counts = np.ones(self.pool.size)
        for root, places in list(self.places.items())[: self._stops is not None]:
            for part in parts(goals, self.arity):
                keys = [literal.key for literal in literals(part)]
                if not any(
                    key not in root.store.tables or root.store.tables[key].example_only
                    for key in keys
                ):
                    counts *= counts_of(root, part, draws)[places]
        return counts

    def _budget(self, rule: tuple[float, int]) -> float:
        return (rule[0] + rule[1] * self._size) * max(self._node_size - 1, 1) ** 2

    def _promise(self, level: Level, known: Floats = np.empty(0)) -> Floats:  # noqa: B008
        """Each column's score at a root, given those of the first."""
        promise = np.concatenate([known, np.empty(self.pool.count - len(known))])
        every_cut = level._replace(terms=level.terms * (1, 1, 1, 0))
        self.pool.best(every_cut, np.arange(len(known), len(promise)), promise, 0, self.threads)
        return promise

    def _take_leads(self, budget: float, *, suggested: bool) -> None:
        end, waiting = self._work + budget, []
        while self._leads and self._work < end:
            lead = heapq.heappop(self._leads)
            if suggested and not lead.suggested:
                waiting.append(lead)
                continue
            try:
                self._take(lead)
            except TooCostlyError:
                self._work, self.cut_short = self._work + self._budget(FOR_ONE_JOIN), True
        for lead in waiting:
            heapq.heappush(self._leads, lead)

    def _take(self, lead: Lead) -> None:
        path, step, budget = lead.path, lead.step, self._join_budget
        goals = path.goals_with(step)
        if (same := (canonical(goals, self.arity), lead.counted)) in self._offered:
            return
        self._offered.add(same)
        if step.joins and not lead.counted:
            counts = path.root.counts(goals, budget)[self.places[path.root]]
            self._work += 2 * COLUMN_WORK + len(path.root.rows) * 4 * len(goals) + 4 * counts.sum()
            if np.count_nonzero(counts) >= self._least:
                candidate, self._joins[goals] = Candidate(path, joined=goals), lead
                counts[counts == 0] = np.nan
                self.pool.add_numbers(candidate, binned(counts, COARSE_BINS), candidate.cost())
            return
        longer = path.follow(step, budget)
        self._work += PATH_WORK + 10 * len(longer.links[-1].far) + 200 * len(longer.steps)
        self._work += 4 * len(longer.frame.rows) * len(longer.attributes)
        self._open(longer, lead)

    def _open(self, path: Path, lead: Lead | None) -> None:
        """Offer the path's columns, and note its steps."""
        self._paths[path], places = lead, self.places[path.root]
        narrow = self._node_size == 1
        attributes = path.attributes
        numbers = [Candidate(path)] * bool(lead and not lead.counted)
        for each in attributes:
            if each.kind == "number":
                numbers += [
                    Candidate(path, s, each) for s in (OF_NUMBERS if lead else _OF_ONE_NUMBER)
                ]
            elif each.kind == "flag":
                flagged = Candidate(path, filters=(Filter(path, each, None, (0,)),))
                numbers += [flagged, *[flagged._replace(statistic="share", asked=1)] * bool(lead)]
            elif lead and lead.suggested and _repeats(path, each):
                numbers.append(Candidate(path, "distinct", each))
        numbers = [each for each in numbers if self._affordable(each)]
        self._distinct[path] = [
            each
            for each in numbers
            if each.statistic == "distinct" and each.attribute and each.attribute.needs
        ]
        many = math.log(len(attributes) or 1) if lead else 0.0

        skipped, used, which = self._shared_ends(path)

        def bins_of(candidate: Candidate) -> Any:
            values = candidate.values(skipped)
            values = np.append(values, np.nan)[used] if skipped else values[used]
            found = binned(values, COARSE_BINS if lead else FINE_BINS)
            return found._replace(bins=found.bins[which])

        rows = sum(len(link.far) for link in path.links[skipped:]) + 10 * len(used) + len(places)
        each_of = self.threads.map if rows > 200_000 else map
        for candidate, bins in zip(numbers, each_of(bins_of, numbers), strict=True):
            cost = candidate.cost() - (FILTER_COST - LITERAL_COST * bool(lead)) * len(
                candidate.filters
            )
            self.pool.add_numbers(candidate, bins, cost + many * (candidate != Candidate(path)))
        self._work += len(numbers) * (COLUMN_WORK + rows)
        for each in (each for each in attributes if each.kind == "category"):
            if lead:
                self._offer_block(path, each, lead.suggested)
            else:
                own = Candidate(path, attribute=each)
                self.pool.add_categories(own, each.codes[places], own.cost())
        for step in path.steps if not (narrow and lead) else ():
            self._note(path, step, lead)

    def _shared_ends(self, path: Path) -> tuple[int, Longs, Any]:
        """Examples that share a parent, or one end of a pair, share all that lies beyond it.

        Returns how many links lead there, the rows there (-1 for none), and each example's.
        """
        before = path.links[: len(path.stops[0].links) - 1] if path.stops else ()
        ends = self.places[path.root]
        if not before:
            return 0, ends, slice(None)
        if before not in self._ends:
            for link in before:
                far = link.greatest(np.arange(link.size, dtype=float))
                ends = np.append(np.nan_to_num(far, nan=-1), -1).astype(np.int64)[ends]
            self._ends[before] = np.unique(ends, return_inverse=True)
        return len(before), *self._ends[before]

    def _affordable(self, candidate: Candidate) -> bool:
        """Distinct values are the one statistic whose cost can outgrow the links."""
        path, attribute = candidate.path, candidate.attribute
        if candidate.statistic != "distinct" or attribute is None:
            return True
        cells = _cells(path, attribute)
        self.cut_short |= cells > self._budget(FOR_ONE_JOIN)
        return cells <= self._budget(FOR_ONE_JOIN)

    def _offer_block(self, path: Path, key: Attribute, suggested: bool) -> None:
        """The count for each value of a category, or the total of the number beside it."""
        cells = _cells(path, key)
        if cells > (0.5e6 + 8 * self._size if suggested else 0.1e6 + self._size) * (
            self._node_size - 1 or 1
        ):
            self.cut_short = True
            return
        beside = [each for each in path.attributes if each.kind == "number" and not each.needs]
        candidate = Candidate(path)
        if not key.needs and len(beside) == 1 and len(path.held) == 2:
            candidate = Candidate(path, "sum", beside[0])

        def make() -> Any:
            # The real part counts, so that a total of 0 is not taken for no total.
            amounts = 1 + 1j * candidate.attribute.values() if candidate.attribute else None
            return by_value(path.links, candidate.weights(), key.values(), amounts)

        matrix = path.root.once((candidate, key), make, lambda found: 20 * found.nnz)
        matrix = matrix[self.places[path.root]]
        cost = Candidate(path, attribute=key).cost()
        self.pool.add_block(Block(candidate, key), matrix, self._least, cost)
        self._work += 6 * COLUMN_WORK + cells + 20 * matrix.nnz

    def _note(self, path: Path, step: Step, before: Lead | None) -> None:
        if path.fans + (not step.pattern.single) > 2 * self._node_size + 1:
            return
        if step.joins:
            # Two people who share a paper are suggested; a ring around one of them is not.
            reached = {v for goal in path.goals_with(step) for v in goal.args}
            between = self.arity > 1 and reached.issuperset(range(self.arity)) and not path.joined
            plain, distance = between and path.fans <= 1, 0.3 if between else 1.2
        else:
            plain = not (before or step.needs) or not path.revisits(step)
            distance = 1.0 if plain else 1.5
        distance += 0.2 * len(step.needs) + (before.distance if before else 0.0)
        plain &= before is None or before.suggested
        if self._node_size > 1 or not step.joins:
            heapq.heappush(self._leads, Lead(distance, next(self._numbers), path, step, plain))

    def _promote(self, promise: Floats) -> None:
        """Go on first from where the best columns are."""
        for column in (-promise).argsort(kind="stable")[: 2 * SEEDS]:
            best = self.candidate(column)
            if promise[column] < SIGNIFICANT or not isinstance(best, Candidate):
                continue
            if lead := self._joins.pop(best.joined, None):
                heapq.heappush(
                    self._leads, lead._replace(distance=1.0, counted=True, suggested=False)
                )
            elif best.path.links and best.path not in self._promoted:
                self._promoted.add(best.path)
                self._leads = [
                    each._replace(distance=each.distance - 1) if each.path is best.path else each
                    for each in self._leads
                ]
                heapq.heapify(self._leads)

    @cached_property
    def _compared(self) -> list[Candidate | Childless]:
        paths = [each for each in self._paths if not each.language.example_only]
        suggested = [each for each in paths if (lead := self._paths[each]) and lead.suggested]
        lacking = (each for each in childless(suggested) if self._affordable(each.rows))
        found: list[Candidate | Childless] = [*islice(lacking, MOST_COMPARED)]
        for each in islice(equalities(paths), MOST_COMPARED):
            try:
                each.path.root.counts(each.joined, self._join_budget)
                found.append(each)
            except TooCostlyError:
                self.cut_short = True
        return found

    @property
    def _join_budget(self) -> int:
        """Rounded, so that folds of nearly one size share their joins."""
        return 2 ** round(math.log2(self._budget(FOR_ONE_JOIN)))

    def _is_word(self, column: int) -> bool:
        entry, _ = self.pool.entry(column)
        return isinstance(entry.source, Block) and len(entry.codes) > MAX_SET

    def _refine(self, level: Level, promise: Floats, paths: list[Path], budget: float) -> float:
        """Offer the best refinements; return the best score of any column."""
        assert self._stops is not None
        refiner = Refiner(self._stops, level, self._node_size, list(self._paths))
        ranked = (-promise).argsort(kind="stable")
        # One word of very many is slow to compute by itself, and seldom half of a ratio.
        every = [self.candidate(c) for c in ranked[:MAX_PAIRED].tolist() if not self._is_word(c)]
        usable = [each for each in every if _is_number(each)]
        best, found = promise.max(initial=0.0), []
        tops = [self.candidate(c) for c in ranked[: 4 * SEEDS] if promise[c] > SIGNIFICANT / 2]
        seeds = list(
            {
                (c.path, c.attribute): c
                for c in reversed(tops)
                if _is_number(c) and c.path in paths
            }.values()
        )[::-1][:SEEDS]
        # A filter can hide a path whose own columns show nothing. Where many do show, it is rare.
        hidden = paths if len(seeds) < SEEDS or self._one_output else []
        if usable and refiner.is_exact(usable[0]):
            seeds, hidden = [], []
        leans = {path: refiner.lean(path) for path in hidden if refiner.work < budget / 2}
        leaning = sorted(leans, key=lambda path: -leans[path])[: SEEDS - 1]
        seeds += [Candidate(path) for path in leaning if leans[path] > SIGNIFICANT]
        for seed in dict.fromkeys(seeds):
            others = [each for each in usable if each.path is seed.path][:4]
            others += self._distinct.get(seed.path, [])  # a plain count hides what they tell
            found.append(refiner.refined(seed, others, budget))
            if refiner.is_exact(found[-1].candidate):
                break
        found += map(refiner.scored, usable[:1])
        self.cut_short |= refiner.work >= budget
        root = next(iter(self._paths))
        own = [
            Candidate(root, "greatest", each) for each in root.attributes if each.kind == "number"
        ]
        paired = list(dict.fromkeys([*usable[:8], *(own if len(own) <= MAX_PAIRED else usable)]))
        found += refiner.pairs(paired) if len(paired) > 1 else ()
        found += map(refiner.scored, self._compared)
        exact = level.nodes[0, kernels.COUNT] / 2
        for score, cut, candidate in sorted(found, key=lambda each: -each.score):
            if not isinstance(candidate, Candidate) or candidate.joined:
                wanted = score > best
            else:  # one that is offered already may be worth its exact threshold
                wanted = score > (best / 2 if candidate.filters else max(best, exact))
            if wanted and score > SIGNIFICANT and candidate not in self._offered:
                self._offered.add(candidate)
                values = candidate.values()[self._stops.places]
                self.pool.add_numbers(
                    candidate, binned(values, FINE_BINS, cut=cut), candidate.cost()
                )
                best = max(best, score)
        return float(best)


def _is_number(candidate: Any) -> bool:
    """Whether the candidate can be refined, or be one of a pair."""
    if (
        not isinstance(candidate, Candidate)
        or candidate.joined
        or candidate.path.language.example_only
    ):
        return False
    return bool(candidate.path.links) or candidate.statistic == "greatest"


def _has_filters(path: Path, thorough: bool) -> bool:
    """Whether filters can say more than the path's own columns do."""
    found = [each for stop in path.stops for each in filterable(stop)]
    words = [each for each in found if each.kind == "category" and _values_of(path, each) > MAX_SET]
    if len(words) == 1 and all(not each.needs for each in found) and len(found) <= 2:
        # Each word has a column already, with its weight. Only sets of words are left to find.
        return thorough and path.fans == 1
    return len(found) > 1 or any(each.kind != "flag" for each in found)


def _repeats(path: Path, attribute: Attribute) -> bool:
    """Whether two paths from one example may lead to the same value."""
    if len(path.goals) + len(attribute.needs) == 1 and len(path.held) == 1:
        return False
    shared = any(len(link.far) > link.size for link in path.links[len(path.stops[0].links) :])
    return shared or bool(attribute.needs) or len(path.held) > 1


def _values_of(path: Path, attribute: Attribute) -> int:
    return len(path.language.store.domains[path.variables[attribute.variable or 0].type])


def _cells(path: Path, attribute: Attribute) -> float:
    """At most how many steps it takes to list each example's values of the attribute."""

    def count_cells() -> float:
        values, cells = (attribute.codes >= 0).astype(np.float64), 0.0
        most = _values_of(path, attribute)
        for link in reversed(path.links):
            values = link.add(values)
            cells += values.sum()
            values = values.clip(max=most)
        return cells

    return path.root.once((attribute, "cells"), count_cells, lambda _: 0)
