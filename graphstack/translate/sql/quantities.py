"""A quantity as an expression about the example `e`.

The goals that the example determines are `near`. The rest are a join, which a scan goes through.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any, NamedTuple

from graphstack.data import Predicate
from graphstack.data.times import SECONDS_A_DAY
from graphstack.logic import rules
from graphstack.logic.rules import Arithmetic, Comparison, Literal, OneOf, Plain, Quantity, Window
from graphstack.translate.sql import cells
from graphstack.translate.sql.facts import Facts, Rows
from graphstack.translate.sql.query import THIS, every, floored, rest, when
from graphstack.translate.sql.scans import AT, Join, Scan
from graphstack.translate.sql.tables import refuse

_KNOWN = {
    Quantity: "statistic variable body condition window",
    Window: "variable seconds last via",
    Arithmetic: "op left right",
}
_STATISTICS = "count sum mean least greatest distinct share moments since hour weekday month"
_EXTREMES = {"least": "min", "greatest": "max"}
_UNIT = 1024


class Term(NamedTuple):
    """What a variable is bound to: a value or, with its `row`'s alias, an entity."""

    type: str
    sql: str = ""
    time: str = ""  # of a date
    row: tuple[Rows, str] | None = None

    @property
    def value(self) -> str:
        return self.sql or f"{self.row[1]}.{self.row[0].id}"  # type: ignore[index]


def check_known(node: Any, fields: str, what: str) -> None:
    """Refuses what has been added to a part of a model since this was written for it."""
    given = node._asdict() if isinstance(node, tuple) else vars(node)  # type: ignore[attr-defined]
    for name in sorted(given.keys() - fields.split()):
        if given[name] != getattr(node, "_field_defaults", vars(type(node))).get(name, ()):
            refuse(f"{what} has {name}, which SQL does not know")


class Body:
    """Goals as they are bound: `tests` must hold, and `dates` be before the example's time."""

    def __init__(self, owner: "Quantities", terms: Mapping[int, Term]) -> None:
        self._owner, self._facts, self._sql = owner, owner.facts, owner.facts.sql
        self.terms, self._copies = dict(terms), Counter[str]()
        self.tests: list[str] = []
        self.joining: list[str] = []  # the tests that make the join
        self.dates: list[str] = []

    def fork(self) -> "Body":
        other = copy(self)
        other.terms, other.tests, other.joining, other.dates = dict(self.terms), [], [], []
        return other

    def settle(self, goals: Iterable[Plain]) -> list[Plain]:
        """Takes the goals that need no further join, and gives the others."""
        left, before = list(goals), -1
        while len(left) != before:
            before, left = len(left), [goal for goal in left if not self._take(goal)]
        return left

    def solve(self, goals: Iterable[Plain]) -> None:
        left = self.settle(goals)
        while left:
            literals = [
                g for g in left if isinstance(g, Literal) and g.key not in self._owner.votes
            ]
            if not literals:
                refuse("a rule tests something that no link leads to")
            goal = max(literals, key=lambda each: sum(arg in self.terms for arg in each.args))
            left.remove(goal)
            self._branch(goal)
            left = self.settle(left)

    def date(self, term: Term) -> str:
        rows = self._facts.rows(term.type) if self._owner.is_timed else None
        if rows is None or rows.known is None:
            return term.time if self._owner.is_timed else ""
        rows, alias = self._row(term)
        return f"{alias}.{rows.known}"

    def _row(self, term: Term) -> tuple[Rows, str]:
        if term.row:
            return term.row
        rows = self._facts.rows(term.type)
        assert rows is not None
        return rows, self._facts.query.join(rows.rows, [f"{THIS}.{rows.id} = {term.sql}"])

    def _term(self, type_name: str, value: str) -> Term:
        if self._facts.kinds.get(type_name) == "time":
            return Term(type_name, f"({value} / {self._sql.number(cells.SECOND)})", value)
        return Term(type_name, value)

    def _among(self, term: Term, texts: Iterable[str]) -> str:
        kind, facts = self._facts.kinds.get(term.type), self._facts
        if kind == "time":
            refuse(f"a rule names a value of {term.type}")
        spell = float if kind == "number" else facts.spellers.get(term.type, str)
        return self._sql.among(term.value, map(spell, texts))

    def _bind(self, argument: int | str, term: Term, *, is_covered: bool = False) -> None:
        if isinstance(argument, int) and argument in self.terms:
            self.joining.append(f"{term.value} = {self.terms[argument].value}")
            return
        if isinstance(argument, str):
            self.tests.append(self._among(term, [argument]))
        else:
            self.terms[argument] = term
            self.tests += [f"{term.sql} IS NOT NULL"] * bool(term.sql)
        if (date := self.date(term)) and is_covered:
            self.tests.append(f"{date} IS NOT NULL")
        elif date:
            self.dates.append(date)

    def _take(self, goal: Plain) -> bool:
        if type(goal) not in (Literal, Comparison, OneOf):
            refuse(f"it tests a {type(goal).__name__}, which SQL does not know")
        if not isinstance(goal, Literal):
            if (term := self.terms.get(goal.variable)) and isinstance(goal, OneOf):
                self.tests.append(self._among(term, goal.values))
            elif term and isinstance(goal, Comparison):
                self.tests.append(f"{term.value} {goal.op} {self._sql.number(goal.threshold)}")
            return term is not None
        predicate = self._owner.predicates[goal.key]
        if goal.key in self._owner.votes:
            if (voter := self.terms.get(goal.args[0])) is not None:  # type: ignore[arg-type]
                step, name = self._owner.votes[goal.key]
                alias = self._facts.query.join(step, [f"{THIS}.id = {voter.value}"])
                self._bind(goal.args[1], Term("", f"{alias}.{name}"))
            return voter is not None
        column = self._facts.column(predicate)
        if column is None or goal.args[0] not in self.terms:
            return False
        rows, alias = self._row(self.terms[goal.args[0]])
        term = self._term(
            predicate.types[1], self._facts.value(rows, alias, column, predicate.types[1])
        )
        self._bind(goal.args[1], term, is_covered=self._covers(rows, column, term.type, alias))
        return True

    def _covers(self, rows: Rows, column: str, type_name: str, alias: str) -> bool:
        """The example's own row is seen at any time, and so says nothing of what it links to."""
        is_checked = f"{alias}.{rows.known}" in self.dates
        return is_checked and rows.covers(column) and type_name not in self._facts.late

    def _branch(self, goal: Literal) -> None:
        facts, predicate = self._facts, self._owner.predicates[goal.key]
        column, rows = facts.column(predicate), facts.rows(predicate.types[0])
        if column is None:
            source, names = facts.tuples(predicate)
        else:
            assert rows is not None
            source, names = rows.rows, ["", rows.value(column, predicate.types[1])]
        known = {i: self.terms[arg] for i, arg in enumerate(goal.args) if arg in self.terms}
        on = [f"{THIS}.{names[i]} = {term.time or term.value}" for i, term in known.items()]
        self._copies[name := source + every(on)] += 1
        alias = facts.query.join(source, on, "JOIN", self._copies[name])
        self.joining.append(alias)
        if column is None:
            for place in (each for each in range(len(names)) if each not in known):
                self._bind(
                    goal.args[place], self._term(predicate.types[place], f"{alias}.{names[place]}")
                )
            return
        assert rows is not None
        self.joining += facts.is_something(predicate.types[0], alias, column)
        self._bind(goal.args[0], Term(predicate.types[0], row=(rows, alias)))
        term = self._term(predicate.types[1], facts.value(rows, alias, column, predicate.types[1]))
        if not known:
            self._bind(goal.args[1], term)
            return
        self.tests += [f"{term.value} IS NOT NULL"] * (facts.tables.cutoff is not None)
        if (
            self._covers(rows, column, term.type, alias)
            and (date := self.date(known[1])) in self.dates
        ):
            self.dates.remove(date)
            self.joining.append(f"{date} IS NOT NULL")


class Quantities:
    """`votes` has the step and the column of each predicate that a stack gives its examples.

    `times` is about how many different times the examples have, or None if they have none.
    """

    def __init__(
        self, facts: Facts, examples: str, head: Mapping[int, Term], times: int | None
    ) -> None:
        self.facts, self.examples, self.head = facts, examples, head
        self.is_timed, self._times = times is not None, times or 0
        self.predicates: dict[str, Predicate] = {}
        self._sql = facts.sql
        self.hear({})

    def hear(self, votes: Mapping[str, tuple[str, str]]) -> None:
        """Begins a level, whose scans cannot be those of the level that its votes come from."""
        self.votes, self._scans = votes, dict[Join, Scan]()

    def amount(self, amount: Any, *, or_zero: bool = False) -> str:
        """Null where it has no value; `or_zero`, a count or sum of nothing is 0."""
        if isinstance(amount, float | int):
            return self._sql.number(amount)
        if type(amount) not in _KNOWN:
            refuse(f"it tests a {type(amount).__name__}, which SQL does not know")
        check_known(amount, _KNOWN[type(amount)], "a quantity")
        if isinstance(amount, Arithmetic):
            left, right = (self.amount(each, or_zero=True) for each in amount[1:])
            if amount.op not in "-/":
                refuse(f"it uses the operation {amount.op}")
            return f"({left} - {right})" if amount.op == "-" else f"({left} / nullif({right}, 0))"
        if amount.statistic not in _STATISTICS.split():
            refuse(f"it uses the statistic {amount.statistic}")
        if rules.needs_time(amount) and not self.is_timed:
            refuse("its rules are about times, and the examples have none")
        if amount.statistic in rules.CALENDAR:
            return self._sql.real(self._calendar(amount.statistic))
        found = self._sql.real(self._measured(amount, self.head))
        return f"coalesce({found}, 0)" if or_zero and amount.statistic in rules.ADDED else found

    def _calendar(self, part: str) -> str:
        if part == "month":
            return f"substr({self._sql.month(AT)}, 6)"
        if part == "hour":
            return f"{rest(floored(AT, 3600 * cells.SECOND), cells.DAY)} / {3600 * cells.SECOND}"
        days = f"{floored(AT, cells.DAY)} + {3 * cells.DAY}"  # 1970 began on a Thursday
        return f"{rest(days, 7 * cells.DAY)} / {cells.DAY} + 1"

    def _measured(self, quantity: Quantity, head: Mapping[int, Term], since: str = "") -> str:
        """With `since`, of the solutions that are no earlier than that."""
        statistic, variable, body, condition, window = quantity
        if window:
            check_known(window, _KNOWN[Window], "a window")
        if window and window.via is not None:
            return self._beyond(quantity, window, window.via, head)
        near = Body(self, head)
        left = near.settle(body)
        tests = [*near.tests, *near.joining, *(f"{each} < {AT}" for each in near.dates)]
        if statistic == "share" and (not left or self._uses(condition, near)):
            return self._share(quantity, head)
        if not left:
            return self._single(quantity, near, tests, since)
        wanted = {variable, window and window.variable, *self._uses(left, near)}
        shared = {v: term for v, term in near.terms.items() if v in wanted}
        keys = list(dict.fromkeys(term.time or term.value for term in shared.values()))
        keys = [*keys, *filter(None, [since])] or ["(1 + 0)"]
        far = Body(self, {})
        for each, term in shared.items():
            far.terms[each] = far._term(term.type, f"k.k{keys.index(term.time or term.value)}")
        far.solve(left)
        met = far.fork()
        met.dates = list(far.dates)
        if met.settle(condition) or met.dates != far.dates:
            return self._share(quantity, head)
        known = self._sql.greatest(far.dates) if far.dates else ""
        clock = self._date(far, window) if window else known
        known = self._sql.greatest([*far.dates, clock]) if {*far.dates} - {clock} and window else ""
        where = [*far.joining, *(f"{each} IS NOT NULL" for each in far.dates)]
        where += [f"{clock} >= k.k{len(keys) - 1}"] * bool(since)
        value = "" if variable is None else far.terms[variable].value
        apart = value * (statistic == "distinct" and bool(clock))
        join = Join(tuple(keys), tuple(dict.fromkeys(where)), clock, known, apart)
        if join not in self._scans or self._scans[join].is_full:
            self._scans[join] = Scan(self.facts.query, self.examples, join, self._times)
        found = self._scanned(self._scans[join], quantity, bool(clock), value, far, met)
        return when(tests, found)

    def _uses(self, goals: Iterable[Plain], near: Body) -> set[int]:
        return {each for goal in goals for each in rules.variables(goal)} & near.terms.keys()

    def _date(self, body: Body, window: Window) -> str:
        return body.date(body.terms[window.variable]) or refuse(
            "a rule asks for dates that no row has"
        )

    def _single(self, quantity: Quantity, near: Body, tests: list[str], since: str) -> str:
        """Of a body that has one solution at most."""
        statistic, variable, _, _, window = quantity
        value = "1" if variable is None or statistic == "distinct" else near.terms[variable].value
        if window:
            date = self._date(near, window)
            tests += [f"{date} < {AT}", *[f"{date} >= {since}"] * bool(since)]
            if window.seconds:
                tests.append(f"{date} >= {AT} - {cells.micros(window.seconds)}")
            if statistic == "since":
                value = self._days(date) if (window.last or 1) == 1 else "NULL"
            value = date if statistic == "first" else value
        return when(tests, value)

    def _scanned(
        self, scan: Scan, quantity: Quantity, is_dated: bool, value: str, far: Body, met: Body
    ) -> str:
        statistic, window, sql = quantity.statistic, quantity.window, self._sql

        def counted(tests: list[str]) -> str:
            one = when(tests, "1")
            count = f"coalesce({one}, 0)" if scan.is_apart else f"count({one})"
            return f"r.{scan.rows.add(sql.real(count))}"

        def over(function: str, moment: str) -> str:
            if is_dated:
                return scan.over(function, moment, own, window)
            return moment.replace("r.", f"{scan.answer(scan.rows.name)}.", 1)

        def of_rows(call: str) -> str:
            return f"r.{scan.rows.add(f'{call}{when(far.tests, value)})')}"

        own = counted(far.tests)
        if statistic in _EXTREMES:
            return over(_EXTREMES[statistic], of_rows(f"{_EXTREMES[statistic]}("))
        if statistic == "distinct":
            return (
                f"nullif({over(statistic, 'r.v' if is_dated else of_rows('count(DISTINCT '))}, 0)"
            )
        if statistic == "moments":
            return f"nullif({over('distinct', 'r.t')}, 0)"
        if statistic in ("since", "first"):
            first = over("min", when([f"{own} > 0"], "r.t"))
            if statistic == "first" or not (window and (window.last or 1) > 1):
                return first if statistic == "first" else self._days(first)
            return when([f"{over('distinct', 'r.t')} >= {window.last}"], self._days(first))
        count = f"nullif({over('sum', own)}, 0)"
        if statistic == "count":
            return count
        if statistic == "share":
            return f"{over('sum', counted([*far.tests, *met.tests, *met.joining]))} / {count}"
        # Whole 1,024ths add up exactly in any order, and what is left is too small to matter.
        moment = f"coalesce({of_rows('sum(')}, 0)"
        whole = f"{sql.real(f'floor({moment} * {_UNIT} + {sql.number(0.5)})')} / {_UNIT}"
        total = (
            over("sum", moment)
            if not is_dated
            else (f"({over('sum', whole)} + {over('sum', f'{moment} - {whole}')})")
        )
        return f"{total} / {count}" if statistic == "mean" else when([f"{count} > 0"], total)

    def _days(self, date: str) -> str:
        return f"({AT} - {date}) / {self._sql.number(cells.SECOND)} / {SECONDS_A_DAY}"

    def _share(self, quantity: Quantity, head: Mapping[int, Term]) -> str:
        """As a ratio of counts. The last moments are those of the body alone."""
        count, window, since = (
            quantity._replace(statistic="count", condition=()),
            quantity.window,
            "",
        )
        meeting = count._replace(body=quantity.body + quantity.condition)
        if window and window.last:
            since = self._measured(count._replace(statistic="first"), head)  # type: ignore[arg-type]
            meeting = meeting._replace(window=window._replace(last=None))
        met = self._sql.real(f"coalesce({self._measured(meeting, head, since)}, 0)")
        return f"{met} / {self._measured(count, head)}"

    def _beyond(
        self, quantity: Quantity, window: Window, via: int, head: Mapping[int, Term]
    ) -> str:
        """The latest row on the way, if it is alone, is known as the example itself is."""
        way = rules.way_to(via, quantity.body)
        count = Quantity("count", None, way, (), Window(via, None, 1))
        row = self._measured(count._replace(statistic="greatest", variable=via), head)
        row = when([f"{self._measured(count, head)} = 1"], row)
        of = self.predicates[way[-1].key].types[way[-1].args.index(via)]
        left = quantity._replace(
            body=tuple(goal for goal in quantity.body if goal not in way),
            window=window._replace(via=None),
        )
        return when([f"{row} IS NOT NULL"], self._measured(left, {**head, via: Term(of, row)}))
