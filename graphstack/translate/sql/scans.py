"""One pass over the solutions of a join, which serves every quantity that has that join.

The solutions are grouped by the keys that lead to them from an example. Those that have dates are
grouped into moments, which a stream adds up in the order of time, with the examples among them.
Examples are instead paired with each moment of their past if they are asked at few times, or if
rows come to be known out of order.
"""

from functools import cache, cached_property
from typing import NamedTuple

from graphstack.logic.rules import Window
from graphstack.translate.sql.cells import micros
from graphstack.translate.sql.query import THIS, Query, Select, when

AT = "e.at_time"
MAX_COLUMNS, FEW_TIMES = 400, 50
_EVER = "UNBOUNDED"


class Join(NamedTuple):
    """`keys` are expressions about the example `e`, which the rest know as k.k0, k.k1 and so on."""

    keys: tuple[str, ...]
    where: tuple[str, ...]
    clock: str = ""  # the date by which a solution is in a window
    known: str = ""  # after when it is seen, if that may be later
    apart: str = ""  # a value whose distinct ones are counted, for which no solutions are grouped


class Scan:
    def __init__(self, query: Query, examples: str, join: Join, times: int) -> None:
        self._query, self._join, self._is_rare = query, join, times <= FEW_TIMES
        self.is_apart = bool(join.apart)
        self._keys = keys = [f"k{place}" for place in range(len(join.keys))]
        named = [f"{each} AS {name}" for each, name in zip(join.keys, keys, strict=True)]
        asked = Select(
            query, "asked", examples, *named, *[f"{AT} AS t"] * bool(join.clock), alias="e",
            where=[f"{each} IS NOT NULL" for each in join.keys], distinct=True,
        )  # fmt: skip
        self._asked = query.step("asked", str(asked))  # as text, which other scans share
        starts = query.step("keys", f"SELECT DISTINCT {', '.join(keys)} FROM {self._asked} r")
        group = {key: f"k.{key}" for key in keys}
        group |= {n: x for n, x in zip(("t", "known", "v"), join[2:], strict=True) if x}
        self.rows = Select(
            query, "rows", starts, *(f"{each} AS {name}" for name, each in group.items()),
            alias="k", where=[*join.where, *(f"{each} IS NOT NULL" for each in join[2:] if each)],
            group=[] if join.apart else list(dict.fromkeys(group.values())),
        )  # fmt: skip
        self._by = ", ".join(f"r.{key}" for key in keys)
        self._pairs, self._reach = cache(self._paired_with), 0
        self._selects, self._streams = [self.rows], dict[str, tuple[Select, Select, str]]()

    @property
    def is_full(self) -> bool:
        return any(len(each.columns) > MAX_COLUMNS for each in self._selects)

    def answer(self, step: str, time: str = "") -> str:
        """The alias under which an example has its row of a step."""
        pairs = [*zip(self._keys, self._join.keys, strict=True), *[("t", time)] * bool(time)]
        return self._query.join(step, [f"{THIS}.{name} = {each}" for name, each in pairs])

    def over(self, function: str, value: str, count: str, window: Window | None) -> str:
        """For an example, the sum, min, max or number of distinct values of the moments' `value`.

        The moments that count as the last ones are those whose `count` is not 0.
        """
        seconds, last = (window.seconds, window.last) if window else (None, None)
        reach = micros(seconds) if seconds else None
        if self._join.known or (self._join.apart and last):
            counted = when([f"{count} > 0"], value)
            return self._paired(self.rows.name, function, counted, reach, count, last)
        if self._join.apart:
            return self._distinct(count, reach)
        function, value = ("sum", _one(count)) if function == "distinct" else (function, value)
        if not last:
            return self._streamed(self.rows.name, function, value, reach)
        latest = self._streamed(self.rows.name, "max", when([f"{count} > 0"], "r.t"), None)
        alias = self.answer(self._latest.name, latest)

        def of_last(function: str, value: str) -> str:
            if last == 1:
                return f"{alias}.{self._latest.add(value)}"
            order = f"PARTITION BY {self._by}, {_one(count)} ORDER BY r.t ROWS"
            return self._moving(self._latest, alias, function, value, order, last - 1, 0)

        if reach is None:
            return of_last(function, value)
        return (
            f"CASE WHEN {of_last('min', 'r.t')} >= {AT} - {reach} THEN {of_last(function, value)} "
            f"ELSE {self._streamed(self.rows.name, function, value, reach)} END"
        )

    @cached_property
    def _latest(self) -> Select:
        self._selects.append(Select(self._query, "latest", self.rows.name, self._by, "r.t"))
        return self._selects[-1]

    def _moving(
        self,
        step: Select,
        alias: str,
        function: str,
        value: str,
        order: str,
        far: object,
        near: int,
    ) -> str:
        def framed(start: object, end: object) -> str:
            frame = f"{order} BETWEEN {start} PRECEDING AND {end} PRECEDING"
            frame = frame.replace("AND 0 PRECEDING", "AND CURRENT ROW")
            return f"{alias}.{step.add(f'{function}({value}) OVER ({frame})')}"

        if function != "sum" or not isinstance(far, int) or self._query.dialect.slides:
            return framed(far, near)
        return f"({framed(_EVER, near)} - coalesce({framed(_EVER, far + 1)}, 0))"

    def _streamed(self, source: str, function: str, value: str, reach: int | None) -> str:
        if self._is_rare:
            return self._paired(source, function, value, reach)
        if source not in self._streams:
            query, first = self._query, (self._by, "r.t")
            asked = [*first, "1"], f"{self._asked} r"
            both = Select(query, "stream", source, *first, "0 AS asked", below=asked, inline=True)
            windows = Select(query, "windows", both.name, *first, "r.asked", inline=True)
            answers = Select(query, "answers", windows.name, "r.*", where=["r.asked = 1"])
            self._streams[source] = both, windows, self.answer(answers.name, AT)
            self._selects.append(windows)
        both, windows, alias = self._streams[source]
        order = f"PARTITION BY {self._by} ORDER BY r.t RANGE"
        return self._moving(
            windows, alias, function, f"r.{both.add(value)}", order, reach or _EVER, 1
        )

    def _distinct(self, count: str, reach: int | None) -> str:
        """A value counts from each moment that has it, until its next or the window's end."""
        source = f"{self.rows.name} r WHERE {count} > 0"
        if reach is None:
            firsts = f"SELECT {self._by}, min(r.t) AS t FROM {source} GROUP BY {self._by}, r.v"
            return self._streamed(self._query.step("firsts", firsts), "sum", "1", None)
        if self._is_rare:
            values, totals = self._recent
            self._reach = max(self._reach, reach)
            values.where[-1] = f"r.t >= a.t - {self._reach}"
            latest = values.add(f"max({when([f'{count} > 0'], 'r.t')})")
            counted = totals.add(f"count({when([f'r.{latest} >= r.asked - {reach}'], '1')})")
            return f"{self.answer(totals.name, AT)}.{counted}"
        following = f"lead(r.t) OVER (PARTITION BY {self._by}, r.v ORDER BY r.t)"
        spans = self._query.step("spans", f"SELECT {self._by}, r.t, {following} AS n FROM {source}")
        end = f"CASE WHEN r.n < r.t + {reach} THEN r.n ELSE r.t + {reach} END"
        changes = self._query.step(
            "changes",
            f"SELECT {self._by}, r.t, sum(r.d) AS d FROM (SELECT {self._by}, r.t, 1 AS d "
            f"FROM {spans} r UNION ALL SELECT {self._by}, {end}, -1 FROM {spans} r) r "
            f"WHERE r.t IS NOT NULL GROUP BY {self._by}, r.t",
        )
        return self._streamed(changes, "sum", "r.d", None)

    @cached_property
    def _recent(self) -> tuple[Select, Select]:
        """A row for each example and each value within the longest window, which is tested last."""
        values = Select(
            self._query, "values", f"{self._asked} a, {self.rows.name}", self._by, "a.t AS asked",
            where=[*self._earlier, ""], group=[self._by, "a.t", "r.v"],
        )  # fmt: skip
        return values, self._totals(values)

    @property
    def _earlier(self) -> list[str]:
        on = [f"a.{key} = r.{key}" for key in self._keys]
        return [*on, f"r.{'known' if self._join.known else 't'} < a.t"]

    def _totals(self, pairs: Select) -> Select:
        group = [self._by, "r.asked"]
        totals = Select(self._query, "totals", pairs.name, self._by, "r.asked AS t", group=group)
        self._selects.append(totals)
        return totals

    def _paired_with(self, source: str) -> tuple[Select, Select]:
        source, listed = f"{self._asked} a, {source}", ("r.*", "a.t AS asked")
        pairs = Select(self._query, "pairs", source, *listed, where=self._earlier, inline=True)
        return pairs, self._totals(pairs)

    def _paired(
        self, source: str, function: str, value: str, reach: int | None,
        count: str = "", last: int | None = None,
    ) -> str:  # fmt: skip
        pairs, totals = self._pairs(source)
        tests = [f"r.t >= r.asked - {reach}"] * bool(reach)
        if last:
            order = f"PARTITION BY {self._by}, a.t, {_one(count)} ORDER BY r.t DESC"
            tests.append(f"r.{pairs.add(f'dense_rank() OVER ({order})')} <= {last}")
        call = "count(DISTINCT " if function == "distinct" else f"{function}("
        return f"{self.answer(totals.name, AT)}.{totals.add(f'{call}{when(tests, value)})')}"


def _one(count: str) -> str:
    return f"CASE WHEN {count} > 0 THEN 1 ELSE 0 END"
