"""Solutions and quantities for examples that have a time.

A solution is visible if every row and every time in it is before the example's time, other than
the example's own. Any goals can be answered by listing their solutions and dropping the others.
Most quantities need no listing: the example leads to a key, and each of a table's rows does too, so
the rows are a history that all examples with that key share.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from graphstack.data import Dataset, Rows
from graphstack.data.times import SECONDS_A_DAY
from graphstack.engine.frames import combined
from graphstack.engine.past import histories
from graphstack.engine.past.histories import History, Tally
from graphstack.engine.past.routes import Cache, Flags, Reach, Route, Side, reach
from graphstack.engine.plans import EVERY, TooCostlyError, plan_for
from graphstack.engine.proof_kernels import COUNT, Floats, Ints, Longs
from graphstack.engine.store import Store
from graphstack.errors import InputError
from graphstack.logic.rules import (
    ADDED,
    CALENDAR,
    Amount,
    Arithmetic,
    Literal,
    Plain,
    Quantity,
    Window,
    mapped,
    renamed,
    variables,
    way_to,
)

CACHE_BYTES = 192 << 20
SOLUTIONS_AT_ONCE = 1 << 21
_ACROSS_KEYS = ("count", "sum", "mean", "share", "least", "greatest")

Goals = tuple[Plain, ...]


class Listed(NamedTuple):
    """Visible solutions: the example of each, and the codes and the type of each variable."""

    owners: Longs
    codes: Mapping[int, Ints]
    types: Mapping[int, str]


class _Join(NamedTuple):
    """A body in two halves that share the variables `keys`: the example's goals, and a row's."""

    near: Goals
    keys: tuple[int, ...]
    side: Side
    far: Reach
    clock: Route
    several: bool  # an example may have more than one key


class Past:
    """What some examples could know. With a `budget`, listing more solutions is too costly."""

    def __init__(
        self, data: Dataset, head: tuple[str, ...], rows: Rows, budget: int | None = None
    ) -> None:
        if data.timing is None or head[:1] != (data.timing.examples,):
            raise InputError(
                f"The rules are about examples that each have a time, and {data.name} has none of "
                f"{head[0]}. Load it with the --at and --horizon of the training data."
            )
        self.head, self.rows, self.at = head, rows, data.timing.asked(rows)
        self._data = data
        self.store, self._budget = whole_store(data), budget
        self._dates = self.store.once("dates", partial(cache, data.timing.known))
        self._shared = self.store.once(Cache, lambda: Cache(CACHE_BYTES))
        self.near = Side(self.store, self._dates, head, rows, Cache(CACHE_BYTES // 2))

    def everyone(self, type_name: str) -> Side:
        """The rows of a type, which all examples of the dataset share."""
        make = partial(Side.of_everyone, self.store, self._dates, type_name, self._shared)
        return self.store.once((Side, type_name), make)

    def counts(self, goals: Any) -> Floats:
        """How many solutions each example has, of goals with no aggregate."""
        return self.values(Quantity("count", None, goals), 0.0)

    def latest(self, goals: Any, window: Window | None, limit: int) -> tuple[dict[int, str], Ints]:
        """The variables' types, and the codes of up to `limit` solutions, the latest first."""
        if window and window.via is not None:
            return self._latest_beyond(Quantity("count", None, goals, (), window), limit)
        for every in self.listed(goals, np.arange(1)):
            (_, codes, types), times = self.windowed(every, window)
            chosen = (-times).argsort(kind="stable")[:limit]
            found = np.zeros((len(chosen), max(types) + 1), np.int32)
            for variable in types:
                found[:, variable] = codes[variable][chosen]
            return dict(types), found
        return {}, np.empty((0, 0), np.int32)

    def values(self, amount: Amount, empty: float = np.nan) -> Floats:
        """The amount for each example, or NaN. `empty` is the count or sum of nothing."""
        if isinstance(amount, Arithmetic):
            sides = self.values(amount.left, 0.0), self.values(amount.right, 0.0)
            return combined(amount.op, *sides)
        if not isinstance(amount, Quantity):
            return np.full(len(self.rows), amount)
        if amount.statistic in CALENDAR:
            return _calendar(amount.statistic, self.at)
        found, unsure = np.full(len(self.rows), np.nan), np.arange(len(self.rows))
        if amount.window and amount.window.via is not None:
            owners, inner, beyond = self._beyond(amount, amount.window.via)
            found[owners], unsure = inner.values(beyond), unsure[:0]
        elif joins := self._joins(amount):
            found, unsure = self._from_history(amount, *joins)
        if len(unsure):
            found[unsure] = self._from_solutions(amount, unsure)[unsure]
        if amount.statistic in ADDED and not math.isnan(empty):
            found[np.isnan(found)] = empty
        return found

    def listed(self, goals: Goals, members: Longs) -> Iterator[Listed]:
        """The members' solutions, some members at a time."""
        own = reach(self.store, range(len(self.head)), goals)
        if not own.rest:
            met, known = self.near.meets(own.tests), self.near.known(self._hidden(own))
            owners = members[(met if known is None else met & (known < self.at))[members]]
            codes = {v: self.near.codes(route)[owners] for v, route in own.routes.items()}
            yield Listed(owners, codes, {v: self.near.type_of(r) for v, r in own.routes.items()})
            return
        plan = plan_for(self.store, self.head, goals)
        sizes = plan.solve(self.rows, members, budget=self._budget)[:, COUNT].cumsum()
        if plan.steps is None or not len(sizes):
            return
        if self._budget is not None and sizes[-1] > self._budget:
            raise TooCostlyError
        named = self._named(goals)
        for some in np.split(members, 1 + np.flatnonzero(np.diff(sizes // SOLUTIONS_AT_ONCE))):
            counts, found = plan.solutions(self.rows, some, EVERY)
            owners = np.repeat(some, counts)
            visible = np.ones(len(owners), bool)
            dated = [(of, found[:, v]) for v, of in plan.types.items() if v >= len(self.head)]
            for type_name, column in [*dated, *named]:
                if (times := self._times(type_name, column)) is not None:
                    visible &= times < self.at[owners]
            yield Listed(owners[visible], {v: found[visible, v] for v in plan.types}, plan.types)

    def windowed(self, listed: Listed, window: Window | None) -> tuple[Listed, Floats]:
        """The solutions that are in the window, and their dates."""
        if window is None:
            return listed, np.zeros(len(listed.owners))
        type_name, owners = listed.types[window.variable], listed.owners
        times = self._times(type_name, listed.codes[window.variable])
        if times is None:
            raise _undated(type_name)
        at = self.at[owners]
        inside = np.flatnonzero((times < at) & (times >= at - (window.seconds or np.inf)))
        if window.last:
            inside = inside[np.lexsort((-times[inside], owners[inside]))]
            moments = _changes(owners[inside], times[inside]).cumsum()
            first = np.maximum.accumulate(moments * _changes(owners[inside]))
            inside = inside[moments - first < window.last]
        codes = {variable: each[inside] for variable, each in listed.codes.items()}
        return Listed(owners[inside], codes, listed.types), times[inside]

    def _beyond(self, quantity: Quantity, via: int) -> tuple[Longs, "Past", Quantity]:
        """The examples that have a latest row, with it as a second argument; and what is left."""
        way = way_to(via, quantity.body)
        window = quantity.window and quantity.window._replace(via=None)
        left = quantity._replace(
            body=tuple(g for g in quantity.body if g not in way), window=window
        )
        swap = partial(renamed, numbers={1: via, via: 1})

        def make() -> tuple[Longs, Past]:
            owners, codes = self._latest_rows(way, via)
            head = (*self.head, (self._types(way) or {}).get(via, self.head[0]))
            rows = np.column_stack([self.rows[owners], codes]).astype(np.int32)
            return owners, Past(self._data, head, rows, self._budget)

        return *self.near.once((way, via), make), mapped(left, swap)

    def _latest_rows(self, way: Goals, via: int) -> tuple[Longs, Ints]:
        """The examples whose latest moment along the way has just one row, and its code."""
        count, join = (
            Quantity("count", None, way, (), Window(via, None, 1)),
            self._join(way, None, via),
        )
        codes, alone = np.full(len(self.rows), -1, np.int32), self.values(count) == 1
        if join and not join.several and join.far.routes[via] == Route(0):
            by = tuple(join.far.routes[key] for key in join.keys)
            history = histories.history_of(join.side, by, join.clock)
            counted, (owners, _, high) = (
                self._tally(join, history)[1],
                self._bounds(join, history, None),
            )
            if counted.known is None:
                rows = history.rows[counted.kept[history.rows]]
                codes[owners] = np.append(rows, -1)[counted.counts[high] - 1]
        for every in self.listed(way, np.flatnonzero(alone & (codes < 0))):
            latest = self.windowed(every, count.window)[0]
            codes[latest.owners] = latest.codes[via]
        return np.flatnonzero(alone), codes[alone]

    def _latest_beyond(self, quantity: Quantity, limit: int) -> tuple[dict[int, str], Ints]:
        """As `latest`, for a window with a `via`."""
        assert quantity.window and quantity.window.via is not None
        via, types = quantity.window.via, self._types(quantity.body) or {}
        owners, inner, left = self._beyond(quantity, via)
        if not len(owners):
            return {}, np.empty((0, 0), np.int32)
        theirs, beyond = inner.latest(left.body, left.window, limit)
        _, (way, *_) = self.latest(way_to(via, quantity.body), Window(via, None, 1), 1)
        found = np.zeros((len(beyond), max(types) + 1), np.int32)
        found[:, : len(way)] = way
        for variable in theirs.keys() - {0, 1}:
            found[:, 1 if variable == via else variable] = beyond[:, variable]
        return types, found

    def _hidden(self, found: Reach) -> list[Route]:
        """The routes to all that must be before the example's time: its variables and constants."""
        fixed = [route for route, wanted in found.tests if type(wanted) is tuple and route.hops]
        return [*(route for route in found.routes.values() if route.hops), *fixed]

    def _named(self, goals: Goals) -> list[tuple[str, Any]]:
        """The type and code of each constant."""
        return [
            (of, self.store.domains[of].code(term))
            for goal in goals
            if isinstance(goal, Literal)
            for term, of in zip(goal.args, self.store.tables[goal.key].predicate.types, strict=True)
            if isinstance(term, str)
        ]

    def _times(self, type_name: str, codes: Any) -> Floats | None:
        domain = self.store.domains[type_name]
        if domain.is_time:
            return domain.numbers[codes]
        known = self._dates(type_name)
        return None if known is None else known[codes]

    def _from_solutions(self, quantity: Quantity, members: Longs) -> Floats:
        statistic, variable, body, _, window = quantity
        size, found = len(self.rows), np.full(len(self.rows), np.nan)
        for every in self.listed(body, members):
            (owners, codes, types), times = self.windowed(every, window)
            counts = np.bincount(owners, minlength=size)
            values: Any = counts
            if statistic in ("moments", "since"):
                values, first = _distinct(owners, times, size), _least(owners, times, size)
                if statistic == "since":
                    enough = values >= ((window and window.last) or 1)
                    values = np.where(enough, (self.at - first) / SECONDS_A_DAY, np.nan)
            elif statistic == "share":
                values = self._meeting(quantity, owners, times) / counts.clip(1)
            elif statistic == "distinct":
                values = _distinct(owners, codes[variable or 0], size)
            elif statistic != "count":
                domain = self.store.domains[types[variable or 0]]
                if domain.kind != "number":
                    raise InputError(f"A rule takes values of {domain.name} for numbers.")
                values = _OF_NUMBERS[statistic](owners, domain.numbers[codes[variable or 0]], size)
            found = np.where(counts > 0, values, found)
        return found

    def _meeting(self, quantity: Quantity, owners: Longs, times: Floats) -> Floats:
        """How many solutions meet a share's condition, in the moments that its body's have."""
        size, window = len(self.rows), quantity.window and quantity.window._replace(last=None)
        first, counts = _least(owners, times, size), np.zeros(size)
        for every in self.listed(quantity.body + quantity.condition, np.unique(owners)):
            (met, _, _), dated = self.windowed(every, window)
            counts += np.bincount(met[dated >= first[met]], minlength=size)
        return counts

    def _joins(self, quantity: Quantity) -> tuple[_Join, _Join] | None:
        """The halves of the body, and of the body with its condition, if a history can answer."""
        statistic, variable, body, condition, window = quantity
        timed = window.variable if window else None
        join = self._join(body, variable, timed)
        whole = self._join(body + condition, variable, timed) if condition else join
        if join is None or whole is None or join[:3] != whole[:3] or join.clock != whole.clock:
            return None
        if any(join.far.routes[key] != whole.far.routes[key] for key in join.keys):
            return None
        if join.several and (statistic not in _ACROSS_KEYS or (window and window.last)):
            return None
        return join, whole

    def _join(self, goals: Goals, measured: int | None, timed: int | None) -> _Join | None:
        def make() -> _Join | None:
            own, types = reach(self.store, range(len(self.head)), goals), self._types(goals)
            if types is None:
                return None
            roots = [v for v in types if v not in own.routes]
            roots = [v for v in roots if self.store.domains[types[v]].kind == "entity"]
            found = []
            for root in sorted(roots, key=lambda v: v != timed):
                far, side = (
                    reach(self.store, [root], own.rest, own.routes),
                    self.everyone(types[root]),
                )
                near = tuple(goal for goal in goals if goal not in own.rest or goal in far.rest)
                bound = {v for goal in near if isinstance(goal, Literal) for v in variables(goal)}
                keys = tuple(sorted(v for v in far.routes if v in bound or v in own.routes))
                sizes = [len(self.store.domains[types[key]]) for key in keys]
                wanted = {measured, timed} - {None}
                if wanted <= far.routes.keys() and math.prod(sizes) * self.store.worlds < 2**62:
                    clock = far.routes[root if timed is None else timed]
                    if timed is not None and side.times(clock) is None:
                        raise _undated(types[timed])
                    if root not in keys:
                        found.append(_Join(near, keys, side, far, clock, bool(far.rest)))
            return min(found, key=lambda join: len(join.far.rest), default=None)

        return self.near.once((goals, measured, timed), make)

    def _types(self, goals: Goals) -> dict[int, str] | None:
        """None if a predicate is missing, or a variable has two types."""
        types = dict(enumerate(self.head))
        for goal in (goal for goal in goals if isinstance(goal, Literal)):
            if (table := self.store.tables.get(goal.key)) is None:
                return None
            for term, of in zip(goal.args, table.predicate.types, strict=True):
                if isinstance(term, int) and types.setdefault(term, of) != of:
                    return None
        return types

    def _from_history(self, quantity: Quantity, join: _Join, whole: _Join) -> tuple[Floats, Longs]:
        """The values, and the examples for which a row that was known late makes them unsure."""
        statistic, variable, _, _, window = quantity
        side, by = join.side, tuple(join.far.routes[key] for key in join.keys)
        history = histories.history_of(side, by, join.clock)
        name, counted = self._tally(join, history)
        owners, low, high = self._bounds(join, history, window.seconds if window else None)
        last = window.last if window else None
        if last or statistic in ("moments", "since"):
            which, up_to = side.once((name, "filled"), lambda: histories.filled(counted.counts))
            first, end = up_to[low], up_to[high]
            if last:
                first = np.maximum(first, end - min(last, len(which)))
                low = np.where(first < end, which[first] - 1, high)
        counts = counted.counts[high] - counted.counts[low]
        values: Any = counts
        tallies = [counted]
        if statistic == "moments":
            values = end - first
        elif statistic == "since":
            began = history.dates.take(which[first], mode="clip")
            values = np.where(end - first >= (last or 1), self.at[owners] - began, np.nan)
            values /= SECONDS_A_DAY
        elif statistic == "share":
            tallies.append(self._tally(whole, history)[1])
            values = tallies[1].counts[high] - tallies[1].counts[low]
        elif variable is not None:
            values = _measured(statistic, join, variable, history, name, counted, low, high)
        elif statistic != "count":
            raise KeyError(statistic)
        unsure = np.zeros(len(self.rows), bool)
        for known in (each.known for each in tallies if each.known is not None):
            unsure[owners[known[high] >= self.at[owners]]] = True
        return self._gathered(statistic, join, owners, counts, values), np.flatnonzero(unsure)

    def _gathered(
        self, statistic: str, join: _Join, owners: Longs, counts: Any, values: Any
    ) -> Floats:
        """From a count and a total for each of the examples' keys, a value for each example."""
        size = len(self.rows)
        if join.several:
            together = statistic if statistic in ("least", "greatest") else "sum"
            values = _OF_NUMBERS[together](owners, values, size)
            counts, owners = np.bincount(owners, counts, size), np.arange(size)
        if statistic in ("mean", "share"):
            values = values / counts.clip(1)
        values = np.where(counts > 0, values, np.nan)
        if len(owners) == size:
            return values
        found = np.full(size, np.nan)
        found[owners] = values
        return found

    def _tally(self, join: _Join, history: History) -> tuple[Any, Tally]:
        """The rows that meet the far goals, and a name for them in the side's cache."""
        side, far = join.side, join.far
        by = tuple(far.routes[key] for key in join.keys)
        name = by, join.clock, far.tests

        def make() -> Tally:
            kept: Flags = side.meets(far.tests)
            others = {Route(0), *self._hidden(far)} - {join.clock, *by}
            return histories.tally(history, kept, side.known(others))

        return name, side.once(name, make)

    def _bounds(
        self, join: _Join, history: History, seconds: float | None
    ) -> tuple[Longs, Ints, Ints]:
        """For each visible key of an example: the example, and its window's moments."""
        name = (
            join.near,
            join.keys,
            join.side,
            tuple(map(join.far.routes.get, join.keys)),
            join.clock,
        )

        def keys() -> tuple[Longs, Ints, Ints]:
            sizes = [len(self.store.domains[join.side.type_of(each)]) for each in name[3] if each]
            owners, numbers = [np.empty(0, np.int64)], [np.empty(0, np.int32)]
            for some, codes, _ in self.listed(join.near, np.arange(len(self.rows))):
                key = histories.key_of(self.rows[some, 0], [codes[v] for v in join.keys], sizes)
                owners.append(some)
                numbers.append(history.numbers_of(key))
            every, found = np.concatenate(owners), np.concatenate(numbers)
            return every, found, history.before(found, self.at[every])

        owners, numbers, high = self.near.once(name, keys)
        low = self.near.once(
            (name, seconds), lambda: history.before(numbers, self.at[owners] - (seconds or np.inf))
        )
        return owners, low, high


def whole_store(data: Dataset) -> Store:
    """The facts of all times. The rest of the engine would see them, so it refuses the data."""
    stacked = any(table.example_only for table in data.tables.values())
    known, key = data._own_cache if stacked else data._cache, (Past, data.timing)
    store: Store = known.get(key) or known.setdefault(key, Store(replace(data, timing=None)))
    return store


def _measured(
    statistic: str, join: _Join, variable: int, history: History, name: Any, counted: Tally,
    low: Ints, high: Ints,
) -> Floats:  # fmt: skip
    """The statistic of a variable in each window; for a mean, the sum."""
    side, route = join.side, join.far.routes[variable]
    codes = side.codes(route)
    if statistic == "distinct":
        listed = side.once(
            (name, route, statistic), partial(histories.in_order, history, counted, codes)
        )
        size = len(side.store.domains[side.type_of(route)])
        return histories.distinct(listed, size, counted, low, high)
    numbers = side.numbers(route)
    if statistic in ("sum", "mean"):
        make = partial(histories.running_sums, history, counted.kept, codes, numbers)
        return histories.sums(side.once((name, route), make), low, high)
    sign = {"greatest": 1.0, "least": -1.0}[statistic]
    make = partial(histories.peaks, history, counted.kept, codes, sign * numbers)
    return sign * histories.greatest(side.once((name, route, statistic), make), low, high)


def _calendar(part: str, at: Floats) -> Floats:
    if part == "month":
        return (np.floor(at).astype("M8[s]").astype("M8[M]").astype(np.int64) % 12 + 1.0).astype(
            float
        )
    # The first day of 1970 was a Thursday.
    return at % SECONDS_A_DAY // 3600 if part == "hour" else (at // SECONDS_A_DAY + 3) % 7 + 1


def _changes(*columns: Any) -> Flags:
    """Where a row differs from the one before it."""
    changed = np.ones(len(columns[0]), bool)
    changed[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return changed


def _distinct(owners: Longs, values: Any, size: int) -> Longs:
    order = np.lexsort((values, owners))
    return np.bincount(owners[order][_changes(owners[order], values[order])], minlength=size)


def _least(owners: Longs, values: Floats, size: int) -> Floats:
    least = np.full(size, np.inf)
    np.minimum.at(least, owners, values)
    return least


def _undated(type_name: str) -> InputError:
    return InputError(
        f"A rule asks for the dates of {type_name}, and this dataset has none. Load it with the "
        "same dates as the training data."
    )


_OF_NUMBERS: dict[str, Any] = {
    "sum": np.bincount,
    "mean": lambda owners, values, size: (
        np.bincount(owners, values, size) / np.bincount(owners, minlength=size).clip(1)
    ),
    "least": _least,
    "greatest": lambda owners, values, size: -_least(owners, -values, size),
}
