"""The table of labels that a question stands for, as `data/answers.py` computes it."""

from collections.abc import Sequence

from graphstack.data.answers import split_rows
from graphstack.data.histories import STRAY_GAPS, STRAY_SHARE
from graphstack.data.questions import Question, parse_question
from graphstack.data.spelling import NO, YES, as_flag, folded
from graphstack.data.targets import named
from graphstack.data.times import read_duration, read_time
from graphstack.data.timing import Timing
from graphstack.translate.sql.cells import DAY, SECOND, micros
from graphstack.translate.sql.facts import Facts
from graphstack.translate.sql.query import THIS, Select, floored, when
from graphstack.translate.sql.tables import Table, refuse


def _subject(facts: Facts, table: Table, links: Sequence[str], alias: str = "r") -> str:
    value = f"{alias}.{table.value(links[0])}"
    if len(links) == 1:
        return value
    parent = facts.tables[table.links[links[0]][0]]
    alias = facts.query.join(parent.rows, [f"{THIS}.{parent.id} = {value}"])
    return _subject(facts, parent, links[1:], alias)


def activity(facts: Facts, timing: Timing) -> str:
    """A step with the times `t` at which each `subject` had a row."""
    parts = []
    for name, ways in facts.tables.layout["ways"].items():
        table = facts.tables[name]
        for links in ways:
            listed = f"{_subject(facts, table, links)} AS subject", f"r.{table.known} AS t"
            parts.append(Select(facts.query, "activity", table.rows, *listed, distinct=True).name)
    if not parts:
        refuse(f"no dated rows lead to {timing.subjects[0]}, so none is active", "Drop --active.")
    return facts.query.step("activity", " UNION ALL ".join(f"SELECT * FROM {p} r" for p in parts))


def existing(
    facts: Facts, timing: Timing, dates: str, rows: str, active: float | None, first: bool = False
) -> str:
    """A step with each `subject` that exists, or is active, at each `at_time` of the dates.

    With `first`, one that its table does not list exists from its first row on.
    """
    query, table, where = facts.query, facts.rows(timing.subjects[0]), []
    if table is not None and table.known:
        where.append(f"{query.join(table.rows, [f'{THIS}.{table.id} = r.id'])}.{table.known} < d.t")
    elif first:
        firsts = query.step("firsts", f"SELECT subject, min(t) AS t FROM {rows} r GROUP BY subject")
        where.append(f"(r.listed = 1 OR {query.join(firsts, [f'{THIS}.subject = r.id'])}.t < d.t)")
    if active is not None:
        on = [f"{THIS}.subject = r.id", f"{THIS}.t < d.t", f"{THIS}.t >= d.t - {micros(active)}"]
        where.append(f"{query.join(rows, on, 'JOIN')}.t IS NOT NULL")
    source = f"{dates} d CROSS JOIN {facts.tables.everyone(timing.subjects[0])}"
    listed = "r.id AS subject", "d.t AS at_time"
    return Select(query, "existing", source, *listed, where=where, distinct=True).name


def answered(facts: Facts, timing: Timing) -> str:
    """A step with the `id`, `subject`, `at_time` and `label` of each example."""
    query, sql, reading = facts.query, facts.sql, facts.tables.reading
    question, horizon = parse_question(reading["target"]), micros(timing.horizon)
    ((name, (links,)),) = facts.tables.layout["ways"].items()
    table, rows = facts.tables[name], activity(facts, timing)
    span = _span(facts, table, horizon)
    dates = _dates(facts, timing, span)
    asked = existing(facts, timing, dates, rows, timing.active, first=True)
    listed = f"{_subject(facts, table, links)} AS subject", f"r.{table.known} AS t"
    values = Select(query, "counted", table.rows, *listed, f"{_value(facts, table, question)} AS v")
    on = [f"{THIS}.subject = r.subject", f"{THIS}.t >= r.at_time"]
    within = query.join(values.name, [*on, f"{THIS}.t < r.at_time + {horizon}"])
    answer = f"{question.statistic.replace('mean', 'avg')}({within}.v)"
    answer = sql.real(f"coalesce({answer}, 0)" if question.statistic == "sum" else answer)
    group = ["r.subject", "r.at_time"]
    answers = Select(query, "answers", asked, *group, f"{answer} AS v", group=group)
    label = "r.v"
    if question.test:
        scale, half = sql.number(1e9), sql.number(0.5)
        rounded = (
            f"CASE WHEN abs(r.v) < 1e6 THEN floor(r.v * {scale} + {half}) / {scale} ELSE r.v END"
        )
        test = f"{rounded} {question.test[0]} {sql.number(question.test[1])}"
        label = f"CASE WHEN {test} THEN '{YES}' ELSE '{NO}' END"
    is_complete = f"r.at_time + {horizon} <= s.whole"
    return Select(
        query, "examples", f"{span} s CROSS JOIN {answers.name}", *group,
        f"r.subject || '/' || CAST(r.at_time AS {sql.text}) AS id",
        f"{when([is_complete], label)} AS label", where=[f"(r.v IS NOT NULL OR NOT {is_complete})"],
    ).name  # fmt: skip


def _value(facts: Facts, table: Table, question: Question) -> str:
    """What a row adds to the statistic, or null."""
    sql, tests = facts.sql, []

    def column(wanted: str, is_number: bool) -> tuple[str, str]:
        if wanted.casefold().startswith(f"{table.name}.".casefold()):
            wanted = wanted[len(table.name) + 1 :]
        name = named(f"column of {table.name}", wanted, table.roles)
        value, role = f"r.{table.value(name)}", table.roles[name]
        if role in ("words", "text") or (is_number and role not in ("number", "flag")):
            refuse(f"its question takes {table.name}.{name} for numbers")
        if is_number and role == "flag":
            return f"CASE {value} WHEN '{YES}' THEN 1 WHEN '{NO}' THEN 0 END", "number"
        return value, role

    for name, comparison, text in question.conditions:
        value, role = column(name, comparison not in ("=", "!="))
        wanted = float(text) if role == "number" else role == "flag" and as_flag(folded(text))
        tests.append(f"{value} {comparison} {sql.literal(text if wanted is False else wanted)}")
    measured = split_rows(question, facts.tables.names)[1]
    return when(tests, column(measured, question.statistic != "count")[0] if measured else "1")


def _span(facts: Facts, table: Table, horizon: int) -> str:
    """When the rows begin, and up to when they are `whole`, as `span_of` finds it."""
    query, date = facts.query, table.known
    times = f"SELECT {date} AS t, count(*) AS n FROM {table.rows} r WHERE {date} IS NOT NULL "
    times += f"GROUP BY {date}"
    gaps = query.step(
        "gaps",
        "SELECT t, lead(t) OVER (ORDER BY t) - t AS gap, sum(n) OVER (ORDER BY t) - 1 AS i, "
        f"sum(n) OVER () AS total FROM {query.step('times', times)} r",
    )
    share = f"floor(total * {facts.sql.number(STRAY_SHARE)})"
    edge = f"CASE WHEN total >= 50 AND {share} < 1 THEN 1 ELSE {share} END"
    usual = query.step(
        "usual",
        f"SELECT max({edge}) AS edge, coalesce(max(CASE WHEN i >= {edge} AND "
        f"i < total - 1 - {edge} AND gap > {horizon} THEN gap END), {horizon}) * {STRAY_GAPS} "
        f"AS wide FROM {gaps} r",
    )
    ends = query.step(
        "ends",
        "SELECT coalesce(max(CASE WHEN gap > wide AND i < edge THEN t + gap END), min(t)) AS low, "
        "coalesce(min(CASE WHEN gap > wide AND i >= edge THEN t END), max(t)) AS high "
        f"FROM {gaps} r CROSS JOIN {usual} u",
    )
    daily = " OR ".join(f"max(abs((t + {tick}) % {DAY})) = 0" for tick in (0, 1))
    return query.step(
        "span",
        f"SELECT low, CASE WHEN {daily} THEN {floored('high', DAY)} + {DAY} ELSE high END AS whole "
        f"FROM {gaps} r CROSS JOIN {ends} u WHERE t BETWEEN low AND high GROUP BY low, high",
    )


def _dates(facts: Facts, timing: Timing, span: str) -> str:
    stated = facts.tables.reading["time"]
    every = micros(read_duration(stated["every"] or stated["horizon"], "every"))
    unit = next(
        each for each in (DAY, 3600 * SECOND, 60 * SECOND, SECOND, every) if not every % each
    )
    end, start = floored("whole", unit), f"{floored('low', DAY)} + {micros(timing.active or 0)}"
    if stated["at"] is not None:
        through = f"({micros(read_time(stated['at'], '--at (at=)'))})"
        end = f"{through} + {floored(f'whole - {through}', every)}"
        start = start if timing.active else f"low - {micros(timing.horizon - 1)}"
    limits = facts.query.step("limits", f"SELECT {end} AS high, {start} AS low FROM {span} r")
    stop = "CASE WHEN low < high THEN low ELSE high END"
    return facts.query.step("dates", facts.sql.series("high", stop, every, f"{limits} r"))
