"""Which quantities of the past suit a dataset.

Each statistic of each value of a history's rows is offered over a few windows. The windows come
from how far apart the rows are, and how far back they go.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from graphstack.data import Dataset
from graphstack.data.samples import is_sample
from graphstack.data.times import SECONDS_A_DAY
from graphstack.engine.past.histories import history_of
from graphstack.engine.past.past import Past
from graphstack.engine.past.routes import Hop, Route
from graphstack.engine.past.sources import NEAR_HOPS, ROW, VALUE, Chain, Schema, Source
from graphstack.engine.plans import TooCostlyError
from graphstack.engine.proof_kernels import Floats, Ints
from graphstack.logic.moded import unmoded
from graphstack.logic.rules import (
    Aggregate,
    Amount,
    Arithmetic,
    Comparison,
    Literal,
    Plain,
    Quantity,
    Statistic,
    Window,
    variables,
)
from graphstack.models.boosting.search.pool import round_between

HOUR, DAY = 3600.0, float(SECONDS_A_DAY)
WINDOWS = (HOUR, 4 * HOUR, DAY, 7 * DAY, 28 * DAY, 91 * DAY, 365 * DAY, 4 * 365 * DAY)
FINER_WINDOWS = (2 * HOUR, 12 * HOUR, 3 * DAY, 14 * DAY, 56 * DAY, 182 * DAY, 2 * 365 * DAY)
MOST_WINDOWS, LATEST = 3, (1, 2, 3, 5, 10)
MOST_HISTORIES, MOST_OFFERS, FILTER_COST = 48, 2000, 4.0
COMMONEST, FILTERED, LEAST_SHARE = 3, 12, 0.02  # of a category's values
SURVEYED_ROWS, CLOCKED_ROWS = 20_000, 500
EXTRA_CELLS = 4e6  # a history's rows, times the filters and the parents' values that are offered
PERSISTENT = 0.7  # the share of rows with the same parent as the row before
IN_STEP = 0.95  # a number that correlates so well with the date is a date in disguise

Goals = tuple[Plain, ...]


class Offer(NamedTuple):
    """Offers of one `family` differ only in their windows and statistics."""

    amount: Amount
    cost: float
    family: Any
    source: Source | None = None
    is_filtered: bool = False


class _Value(NamedTuple):
    """What a chain from a table's rows leads to, as the rows before the cutoff show it."""

    chain: Chain
    kind: str
    common: tuple[str, ...] = ()  # of a category, the commonest first
    high: float | None = None  # of a number, about its 80th percentile
    is_missing: bool = False  # in a fair share of the rows
    repeats: bool = False
    is_of_event: bool = False  # it belongs to a dated parent


class Offers:
    def __init__(self, data: Dataset, past: Past, cutoff: float, node_size: int) -> None:
        assert data.timing is not None
        self._data, self._timing, self._past, self._cutoff = data, data.timing, past, cutoff
        self._node_size, self._schema = node_size, Schema(data)
        self._narrowed: set[Any] = set()
        self.histories: list[tuple[Source, tuple[float, ...]]] = []  # each with its windows
        self._surveys: dict[str, tuple[int, list[_Value]]] = {}

    def first(self) -> list[Offer]:
        """What the schema suggests."""
        offers = [*self._of_calendar(), *self._of_own_times()]
        near = self._schema.sources()
        sources = ((source, self._windows(source)) for source in (*near, *self._beyond(near)))
        useful = ((source, windows) for source, windows in sources if windows)
        self.histories = list(islice(useful, MOST_HISTORIES * max(self._node_size - 1, 1)))
        for source, windows in self.histories:
            offers += self._of_history(source, windows)
        if len(offers) > MOST_OFFERS:
            return sorted(offers, key=lambda offer: offer.cost)[:MOST_OFFERS]
        return offers

    def is_exact(self, amount: Amount) -> bool:
        """Whether the data has all the rows that it needs, as a sample may not."""
        test = [Aggregate(amount, ">=", 0.0)]
        return not (is_sample(self._data) and any(unmoded(test, self._data.modes, 1)))

    def like(self, offer: Offer) -> list[Offer]:
        """Variations on one that promises much: other windows and statistics, and filters."""
        amount, source = offer.amount, offer.source
        if source is None or not isinstance(amount, Quantity) or amount.window is None:
            return []
        if offer.is_filtered:
            return []
        window, found = amount.window, []
        if amount.statistic != "since":
            near = [s for s in FINER_WINDOWS if 1 / 3.1 < s / (window.seconds or np.inf) < 3.1]
            found += [
                amount._replace(window=window._replace(seconds=each, last=None)) for each in near
            ]
        if amount.statistic in ("mean", "share") and not source.several and not source.via:
            found += [amount._replace(window=Window(window.variable, None, k)) for k in (3, 10)]
        if amount.statistic in ("mean", "sum") and window.last != 1:
            found += [amount._replace(statistic=each) for each in ("least", "greatest")]
        offers = [offer._replace(amount=each, cost=offer.cost + 1) for each in found]
        if self._node_size > 1 and offer.family not in self._narrowed:
            self._narrowed.add(offer.family)
            offers += self._filtered(offer, source, amount)
        return offers

    def narrower(self, offer: Offer) -> list[Offer]:
        """The rows that meet the offer's filters and one more, or those in another window."""
        amount, source = offer.amount, offer.source
        if source is None or not isinstance(amount, Quantity) or amount.window is None:
            return []
        count, values = self._survey(source.table)
        lengths = [amount.window.seconds] if amount.window.seconds else self._windows(source)[-1:]
        window = amount.window._replace(seconds=lengths[0], last=None)
        rows = Quantity("count", None, amount.body + amount.condition, (), window)
        kept = rows if amount.variable is None else amount._replace(window=window)
        found = [each.amount for each in self._filtered(offer, source, kept)]
        fresh = 1 + max(variable for goal in rows.body for variable in variables(goal))
        for value in self._apart_from(source, values):
            if value.kind == "number" and len(value.chain) == 1:
                # A limit on this number gives way to the threshold that the tree finds.
                (literal,) = self._schema.walk(value.chain, ROW, fresh)
                same = [g for g in rows.body if isinstance(g, Literal) and g.key == literal.key]
                literal = next((g for g in same if ROW in g.args), literal)
                measured = next(variable for variable in variables(literal) if variable != ROW)
                others = (goal for goal in rows.body if measured not in variables(goal))
                body = (*others, literal)
                found += [Quantity(s, measured, body, (), window) for s in ("greatest", "least")]
        found = found[: int(EXTRA_CELLS // max(count, 1))]
        for seconds in (*WINDOWS, *FINER_WINDOWS):
            if 1 / 4.1 < seconds / (window.seconds or np.inf) < 4.1:
                found.append(kept._replace(window=window._replace(seconds=seconds)))
        if not source.several:
            found.append(
                rows._replace(statistic="since", window=window._replace(seconds=None, last=1))
            )
        return [
            Offer(each, offer.cost + FILTER_COST, each, source)
            for each in found
            if self.is_exact(each)
        ]

    def _filtered(self, offer: Offer, source: Source, amount: Quantity) -> list[Offer]:
        """The same statistic of the rows that have one value of a category."""
        count, values = self._survey(source.table)
        goals = [goal for goal in amount.body + amount.condition if isinstance(goal, Literal)]
        keys = {goal.key for goal in goals}
        fresh = 1 + max(variable for goal in goals for variable in variables(goal))
        filters = [
            self._schema.walk(value.chain, ROW, text, fresh)
            for value in self._apart_from(source, values)
            if value.chain[-1].key not in keys and not value.is_of_event
            for text in value.common
        ]
        return [
            Offer(
                amount._replace(body=amount.body + each),
                offer.cost + FILTER_COST,
                (offer.family, each),
                source,
                is_filtered=True,
            )
            for each in filters[: min(int(EXTRA_CELLS // max(count, 1)), 2 * FILTERED)]
        ]

    def _of_calendar(self) -> Iterator[Offer]:
        """A part of the calendar is offered only once the examples have been round it twice."""
        span = self._cutoff - self._past.at.min()
        parts: dict[Statistic, int] = {"hour": 2, "weekday": 14, "month": 730}
        for part, days in parts.items():
            if span >= days * DAY:
                yield Offer(Quantity(part, None, ()), 0.0, part)

    def _of_own_times(self) -> Iterator[Offer]:
        """The time since each date of the example and of its parents, such as a birth."""
        own = self._timing.examples
        for chain in self._schema.chains(own, NEAR_HOPS + 1):
            if self._schema.kind(own, chain) == "time":
                goals = self._schema.walk(chain, 0, 1, 2)
                amount = Quantity("since", None, goals, (), Window(1))
                yield Offer(amount, 0.5 * len(chain), chain)

    def _beyond(self, sources: list[Source]) -> Iterator[Source]:
        """Through a link that seldom changes from one row to the next, as a driver's team."""
        own, found = self._timing.examples, dict[str, tuple[int, Source, Hop]]()
        reached = {self._schema.end(own, chain) for chain in self._schema.chains(own, NEAR_HOPS)}
        for source in sources if self._node_size > 1 else ():
            if source.several or len(source.goals) > 2 or len(source.chains[0]) > 1:
                continue
            side = self._past.everyone(source.table)
            history = history_of(side, (Route(0, source.chains[0]),), Route(0))
            rows = history.rows[history.dates[history.moment_of[history.rows]] < self._cutoff]
            steps = np.diff(history.moment_of[rows[:SURVEYED_ROWS]])  # 1 to a key's next moment
            if not (steps == 1).any() or (steps == 0).mean() > 1 - PERSISTENT:
                continue
            for hop in self._schema.hops[source.table]:
                end = self._schema.end(source.table, (hop,))
                if self._schema.kind(source.table, (hop,)) == "entity" and end not in reached:
                    codes = side.codes(Route(0, (hop,)))[rows[:SURVEYED_ROWS]]
                    stays = ((codes[1:] == codes[:-1]) & (codes[1:] >= 0))[steps == 1].mean()
                    by_chance = ((np.bincount(codes + 1) / len(codes)) ** 2).sum()
                    if (
                        stays > max(PERSISTENT, 2 * by_chance)
                        and len(rows) > found.get(end, (0,))[0]
                    ):
                        found[end] = len(rows), source, hop
        for _, source, hop in found.values():
            yield from self._schema.beyond(source, hop)

    def _windows(self, source: Source) -> tuple[float, ...]:
        """None if hardly an example has such a past."""
        if not self.is_exact(Quantity("count", None, source.goals)):
            return ()
        try:
            window = Window(ROW, via=source.via)
            counts = self._past.values(Quantity("count", None, source.goals, (), window))
        except TooCostlyError:
            return ()
        if np.count_nonzero(counts > 0) < 2:
            return ()
        by = tuple(Route(0, chain) for chain in source.chains)
        history = history_of(self._past.everyone(source.table), by, Route(0))
        dates = history.dates[history.dates < self._cutoff]
        follows = np.isfinite(dates[:-1]) & np.isfinite(dates[1:])
        gaps = dates[1:][follows] - dates[:-1][follows]
        if not len(gaps):
            return WINDOWS[3:6]
        lengths = np.bincount(np.isinf(dates).cumsum()[1:][follows], gaps)
        shortest, longest = np.quantile(gaps, 0.2), np.quantile(lengths[lengths > 0], 0.9) / 2
        windows = [each for each in WINDOWS if each > shortest]
        return tuple(
            [each for each in windows if each <= longest][:MOST_WINDOWS]
            or windows[:1]
            or WINDOWS[-1:]
        )

    def _survey(self, table: str) -> tuple[int, list[_Value]]:
        """How many rows came before the cutoff, and their values and their parents'."""
        if table not in self._surveys:
            side = self._past.everyone(table)
            times = side.times(Route(0))
            assert times is not None
            rows = np.flatnonzero(times < self._cutoff)
            some = rows[:: max(1, len(rows) // SURVEYED_ROWS)]
            few = side.some(some)
            values = [
                self._value(
                    table,
                    chain,
                    few.codes(Route(0, chain)),
                    few.known(_on_the_way(chain)),
                    times[some],
                )
                for chain in self._schema.chains(table, 2)
                if chain
            ]
            self._surveys[table] = len(rows), [value for value in values if value]
        return self._surveys[table]

    def _value(
        self, table: str, chain: Chain, codes: Ints, known: Floats | None, times: Floats
    ) -> _Value | None:
        kind, domain = (
            self._schema.kind(table, chain),
            self._data.domains[self._schema.end(table, chain)],
        )
        present = codes >= 0 if known is None else (codes >= 0) & (known < self._cutoff)
        if not present.any():
            return None
        later = known is not None and (known > times)[present].mean() > LEAST_SHARE
        if kind == "time" or later:
            return _Value(chain, "time") if kind == "time" and later and len(chain) == 1 else None
        found, counts = np.unique(codes[present], return_counts=True)
        value = _Value(chain, kind, is_missing=bool(LEAST_SHARE < present.mean() < 1 - LEAST_SHARE))
        if kind == "flag" or len(found) == 1:
            return value._replace(kind="flag", is_missing=not present.all())
        if kind == "number":
            if follows_the_clock(codes[present], times[present]):
                return None
            place = min(int(counts.cumsum().searchsorted(0.8 * counts.sum())), len(found) - 2)
            high = round_between(*domain.numbers[found[place : place + 2]])
            return value._replace(high=high if len(found) > 2 else None)
        order = (-counts).argsort(kind="stable")[:FILTERED]
        common = found[order[counts[order] >= max(LEAST_SHARE * len(codes), 2)]]
        is_named = kind == "category" or (len(chain) == 1 and self._may_name(domain.name))
        return value._replace(
            common=tuple(domain.values[common]) if is_named and len(common) else (),
            is_of_event=known is not None,
            repeats=len(found) > 2 and (kind == "category" or len(chain) == 1),
        )

    def _may_name(self, type_name: str) -> bool:
        """Whether a rule may name one of a link's ends, as it may a status but not a customer."""
        own = {
            self._schema.end("", (each,))
            for each in self._schema.hops.get(self._timing.examples, ())
        }
        is_subject = self._timing.is_label_table and type_name in own
        return not is_subject and self._timing.known(type_name) is None

    def _apart_from(self, source: Source, values: list[_Value]) -> list[_Value]:
        """Less those that all rows of one hub share."""
        return [
            value
            for value in values
            if not any(value.chain[: len(chain)] == chain for chain in source.chains)
        ]

    def _of_history(self, source: Source, lengths: tuple[float, ...]) -> Iterator[Offer]:
        windows = [Window(ROW, seconds, None, source.via) for seconds in (*lengths, None)]
        is_near = not source.several and source.via is None
        latest = [Window(ROW, None, 1)] * is_near
        cost = 0.5 * (len(source.goals) - 1)

        def offer(
            statistic: Statistic, window: Window, goals: Goals = (), condition: Goals = (),
            variable: int | None = None,
        ) -> Offer:  # fmt: skip
            body = tuple(dict.fromkeys(source.goals + goals))
            amount = Quantity(statistic, variable, body, condition, window)
            family = source.goals, goals, condition, statistic == "since"
            return Offer(amount, cost + 0.5 * len(goals + condition), family, source)

        yield from (offer("count", window) for window in windows)
        if source.via is not None:
            yield offer("since", Window(ROW, None, 1, source.via))
        if is_near:
            yield from (offer("moments", window) for window in windows)
            since = [offer("since", Window(ROW, None, last)) for last in (*LATEST, None)]
            usual = Arithmetic("/", since[-1].amount, offer("moments", windows[-1]).amount)
            overdue = Arithmetic("/", since[0].amount, usual)
            yield from (*since, since[0]._replace(amount=overdue, cost=cost + 2))
        count, values = self._survey(source.table)
        room = EXTRA_CELLS // max(count, 1) * (source.via is None)
        for value in self._apart_from(source, values):
            is_own = len(value.chain) == 1
            if not is_own and (room := room - 1 - len(value.common[:COMMONEST])) < 0:
                continue
            some = [*latest, *windows] if is_own else [*latest, *windows[-2:-1]]
            to_value = self._schema.walk(value.chain, ROW, VALUE, source.fresh)
            asked = [
                self._schema.walk(value.chain, ROW, text, source.fresh) for text in value.common
            ]
            asked = asked[: 1 if len(asked) == 2 else COMMONEST] + [to_value] * value.is_missing
            yield from (offer("share", w, (), goals) for goals in asked for w in some)
            if (
                is_own
                and not source.via
                and len(value.common) > 1
                and len(value.common) * count < EXTRA_CELLS
            ):
                # A kind of row may matter though the count of all shows nothing.
                kinds = [
                    self._schema.walk(value.chain, ROW, text, source.fresh) for text in value.common
                ]
                yield from (offer("count", windows[len(lengths) // 2], each) for each in kinds)
            if value.kind == "time":
                later = [each._replace(variable=VALUE) for each in windows]
                yield from (offer("count", window, to_value) for window in later)
                yield from (offer("since", Window(VALUE, None, 1), to_value) for _ in latest)
            elif value.kind == "number":
                yield from (offer("mean", w, to_value, (), VALUE) for w in some)
                yield from (
                    offer("sum", w, to_value, (), VALUE)
                    for w in windows * (is_own and not source.via)
                )
                if value.high is not None and is_own and not source.via:
                    is_high = (Comparison(VALUE, ">=", value.high),)
                    yield from (offer("share", w, to_value, is_high) for w in windows)
            elif value.repeats and is_own and is_near:
                yield from (offer("distinct", w, to_value, (), VALUE) for w in windows[:-1])


def follows_the_clock(codes: Any, times: Floats) -> bool:
    """Whether a number rises or falls with its rows' dates, as a year or a serial number does."""
    if len(codes) < 30:
        return False
    step = 1 + len(codes) // CLOCKED_ROWS
    ours, theirs = (np.sort(each[::step]).searchsorted(each[::step]) for each in (codes, times))
    ours, theirs = ours - ours.sum() / len(ours), theirs - theirs.sum() / len(theirs)
    return bool((ours @ theirs) ** 2 > IN_STEP**2 * (ours @ ours) * (theirs @ theirs))


def _on_the_way(chain: Chain) -> list[Route]:
    return [Route(0, chain[:length]) for length in range(1, len(chain) + 1)]
