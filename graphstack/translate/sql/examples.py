"""Who is scored: the step that the rest of the query knows as `e`, with an `id` for each row."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from graphstack.data import Dataset, Target
from graphstack.data.questions import is_question
from graphstack.data.spelling import NO, YES
from graphstack.data.times import read_duration, read_time
from graphstack.data.timing import Timing
from graphstack.errors import InputError
from graphstack.translate.sql import cells
from graphstack.translate.sql.facts import Facts, Made
from graphstack.translate.sql.quantities import Term
from graphstack.translate.sql.query import THIS, Select, floored, when
from graphstack.translate.sql.questions import activity, answered, existing
from graphstack.translate.sql.scans import AT
from graphstack.translate.sql.tables import refuse


class Examples(NamedTuple):
    """`columns` are those of an X."""

    step: str
    head: Mapping[int, Term]
    columns: list[str]


def examples_of(
    facts: Facts, data: Dataset, target: Target, at: object, active: object
) -> Examples:
    if data.timing is not None:
        return _timed(facts, data.timing, target, at, active)
    if (cutoff := facts.tables.layout["cutoff"]) is not None and active is None:
        facts.tables.cutoff = floored(facts.sql.now, cells.DAY)
        if at != "now":
            moment = cells.micros(cutoff if at is None else read_time(at, "--at (at=)"))
            facts.tables.cutoff = f"CAST({moment} AS BIGINT)"
            if moment % cells.DAY:
                refuse("its rows are hidden from a time of day on", "Give a day with --at (at=).")
    elif at is not None or active is not None:
        raise InputError("The model's examples have no times, so leave out --at and --active.")
    if len(target.types) == 1:
        _check_ids(facts, target.types[0])
        return Examples(
            facts.tables.everyone(target.types[0]), {0: Term(*target.types, "e.id")}, ["e.id"]
        )
    table, _ = _label_place(facts, target)
    links = facts.tables.layout["tables"][table]["outer"]
    rows = facts.tables[table]
    ids = [facts.value(rows, "r", *each) for each in zip(links, target.types, strict=True)]
    listed = [f"{rows.joined(ids)} AS id", *(f"{each} AS a{i}" for i, each in enumerate(ids))]
    where = [f"{each} IS NOT NULL" for each in ids]
    step = Select(facts.query, "examples", rows.rows, *listed, where=where, distinct=True)
    head = {place: Term(name, f"e.a{place}") for place, name in enumerate(target.types)}
    return Examples(step.name, head, [term.sql for term in head.values()])


def labels_of(facts: Facts, target: Target) -> str:
    """A step with the `id` of each labelled entity, and its `label`: a flag, class or number."""
    name, column = _label_place(facts, target)
    table, sql = facts.tables[name], facts.sql
    label = f"r.{table.value(column, facts.tables.LABEL)}"
    if table.roles[column] == "category":
        is_class = sql.among(label, facts.tables.seen[facts.tables.LABEL].spellings or [""])
        odd = sql.fail(f"{name}.{column} must hold the classes of training, not", label)
        is_blank = cells.is_blank(sql, label)
        label = f"CASE WHEN {is_class} THEN {label} WHEN NOT {is_blank} THEN {odd} END"
        if target.kind == "binary":
            chosen = target.name.partition("=")[2]
            classes = facts.tables.seen[facts.tables.LABEL].spellings
            is_yes = sql.among(label, [chosen] if chosen in classes else chosen.split(","))
            label = f"CASE WHEN {is_yes} THEN '{YES}' WHEN NOT {is_yes} THEN '{NO}' END"
    outer = facts.tables.layout["tables"][name].get("outer")
    owner = table.value(outer[0]) if table.recipe.get("rows") == "facts" else table.id
    listed = Select(facts.query, "labels", table.rows, f"r.{owner} AS id", f"{label} AS label")
    where = ["r.id IS NOT NULL", "r.label IS NOT NULL"]
    stated = Select(facts.query, "labels", listed.name, "r.*", where=where, distinct=True)
    table.require_unique(stated.name, "id", stated.name)
    return stated.name


def _label_place(facts: Facts, target: Target) -> tuple[str, str]:
    reading = facts.tables.reading
    table, column = reading["label"] or ("", "")
    name = reading["tables"][table]["names"].get(column) if table else None
    if name not in (target.name, target.name.partition("=")[0]):
        refuse(f"the examples of {target.name} are not listed by a column of labels")
    return table, column


def _check_ids(facts: Facts, name: str) -> None:
    table = facts.tables[name] if name in facts.tables.names else None
    is_numbered = table is not None and not table.key
    if is_numbered and (
        facts.tables.layout["tables"][name].get("has_index") or not facts.sql.has_order
    ):
        refuse(
            f"{name} has no key, so nothing would say which row a score is for",
            "Give it a column of ids, and learn again.",
        )


def _timed(facts: Facts, timing: Timing, target: Target, at: object, active: object) -> Examples:
    sql, tables, name = facts.sql, facts.tables, timing.examples
    horizon = cells.micros(timing.horizon)
    if is_question(tables.reading["target"]):
        own = cache(lambda: answered(facts, timing))
        link, clock = timing.subjects[0], "at"
        step: Callable[[], str] = own
        subjects = ["subject"]
        value = lambda column, _="": "subject" if column == link else "at_time"  # noqa: E731
        labels = own
    else:
        table = tables[name]
        links = tables.layout["tables"][name].get("outer", []) * bool(timing.subjects)
        link, clock, value = next(iter(links), ""), table.recipe["dated_by"], table.value
        subjects = [*map(table.value, links)]
        if links:
            table.identify(links, clock)
        else:
            _check_ids(facts, name)
        step = cache(lambda: _listed(facts, timing, clock, subjects))
        labels = cache(lambda: labels_of(facts, target))
    later = f"r.at_time + {horizon - 1}"

    @cache
    def rows() -> Made:
        known = f"{later if timing.is_label_table else 'r.at_time'} AS known"
        found = Select(facts.query, name, step(), "r.*", known, inline=True)
        return Made(found.name, "id", "known", value)

    @cache
    def outcomes() -> Made:
        label = facts.query.join(labels(), [f"{THIS}.id = r.id"], "JOIN") + ".label"
        listed = ("r.*", f"{label} AS outcome", f"{later} AS known")
        found = Select(facts.query, "outcomes", step(), *listed, where=[f"{label} IS NOT NULL"])
        return Made(found.name, "id", "known", lambda c, of="": value(c, of) if c else "outcome")

    facts.made[name], facts.outcomes = rows, outcomes
    facts.late = {name} if timing.is_label_table else set()
    if at is None and active is None:
        columns = [f"e.{each}" for each in subjects or ["id"]]
        head = Term(name, "e.id", row=(rows(), "e"))
        return Examples(rows().rows, {0: head}, [*columns, sql.timestamp(AT)])
    asked = _asked(facts, timing, at, active)
    made = Made(asked, "id", None, lambda column, _: "at_time" if column == clock else "id")
    return Examples(asked, {0: Term(name, "e.id", row=(made, "e"))}, ["e.id", sql.timestamp(AT)])


def _listed(facts: Facts, timing: Timing, clock: str, subjects: list[str]) -> str:
    """The rows of the table of examples, each once."""
    sql, table = facts.sql, facts.tables[timing.examples]
    time, place = f"r.{table.value(clock)}", f"{table.name}.{clock}"
    sound = [f"{time} IS NOT NULL", *(f"r.{each} IS NOT NULL" for each in subjects)]
    message = f"each row of {table.name} needs its {clock} and its links"
    if timing.grain:  # within a day, the rows that are dated by that day would show the future
        sound.append(f"{time} = {cells.period_start(sql, time, timing.grain)}")
        message += f", and {place} no finer a time than the other tables have"
    failure = sql.fail(message, f"coalesce(r.{table.id}, '')", "BIGINT")
    listed = ["r.*", f"r.{table.id} AS id", f"coalesce({when(sound, time)}, {failure}) AS at_time"]
    if not subjects:
        return Select(facts.query, "examples", table.rows, *listed).name
    listed.append(f"ROW_NUMBER() OVER (PARTITION BY r.{table.id} ORDER BY {time}) AS nth")
    numbered = Select(facts.query, "examples", table.rows, *listed)
    return Select(facts.query, "examples", numbered.name, "r.*", where=["r.nth = 1"]).name


def _asked(facts: Facts, timing: Timing, at: object, active: object) -> str:
    """Each entity that exists at a moment, or was active just before."""
    if not (timing.is_label_table and len(timing.subjects) == 1):
        raise InputError(
            f"Each example is a row of {timing.examples}, with a time of its own. Leave out --at "
            "(at=): every row is scored."
        )
    if at is None:
        raise InputError("--active (active=) needs a time. Give one with --at (at=).")
    sql = facts.sql
    moment = sql.now if at == "now" else str(cells.micros(read_time(at, "--at (at=)")))
    moment = f"CAST({moment} AS BIGINT)"
    moment = cells.period_start(sql, moment, timing.grain) if timing.grain else moment
    dates = facts.query.step("moment", f"SELECT {moment} AS t")
    seconds = timing.active if active is None else read_duration(active, "active")
    found = existing(facts, timing, dates, activity(facts, timing) if seconds else "", seconds)
    return Select(facts.query, "examples", found, "r.subject AS id", "r.at_time").name
