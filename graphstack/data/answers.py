"""The answers to a question at many dates: a table of labels, computed from the dated rows."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data.asking import with_examples
from graphstack.data.dataset import Dataset
from graphstack.data.histories import (
    Span,
    columns_of,
    owners,
    shortest_paths,
    span_of,
    values_by_row,
)
from graphstack.data.questions import COMPARISONS, Condition, Question
from graphstack.data.schema import Domain, Labels, Table, Target, TargetKind
from graphstack.data.spelling import NO, YES, as_flag, folded
from graphstack.data.targets import named
from graphstack.data.text import is_number
from graphstack.data.times import SECONDS_A_DAY, Seconds, duration_text, time_text
from graphstack.data.timing import whole_ticks
from graphstack.errors import InputError, listing, unknown

MAX_DATES = 100_000
MAX_EXAMPLES = 10_000_000
MAX_PAIRS = 2_000_000_000  # of a date and an entity, each of which is looked at

Mask = NDArray[np.bool_]


class Schedule(NamedTuple):
    """When a question is asked. Without `through`, the dates step back from the data's end."""

    every: float
    through: float | None = None


def answered(
    data: Dataset,
    question: Question,
    schedule: Schedule,
    listed: Mask,
    *,
    strict: bool = True,
    ends: Seconds | None = None,
) -> tuple[Dataset, list[str]]:
    """`data`, whose table of examples is empty, with the question's; and lines about them.

    Entities that are not `listed` in a table are asked about only after their first row. With
    `strict`, a condition's value must occur, since otherwise it is misspelled. `ends` are the dates
    of rows that a sample lacks, which also show how far the table runs.
    """
    timing = data.timing
    assert timing is not None
    table, column = split_rows(question, data.entities)
    times = timing.known(table)
    span = (
        None
        if times is None
        else span_of(np.append(times, [] if ends is None else ends), timing.horizon)
    )
    if times is None or span is None:
        raise InputError(
            f"The question counts rows of {table} in a window of time, and none has a date. "
            f'Name their dates with --column "{table}.COLUMN=date" (columns= in Python).'
        )
    if span.is_daily and timing.horizon % SECONDS_A_DAY:
        raise InputError(
            f"The rows of {table} have no time of day, so give a --horizon of whole days."
        )
    subjects = _subjects(data, question, table)
    values = _values(data, question, table, column)
    for condition in question.conditions:
        values[~_holds(data, table, condition, strict)] = np.nan
    order = np.argsort(times, kind="stable")
    order = order[(subjects[order] >= 0) & np.isfinite(times[order])]
    rows = _Rows(times[order], subjects[order], values[order], len(listed))
    since = np.where(listed, -np.inf, rows.first_times())
    if (known := timing.known(timing.subjects[0])) is not None:
        since = known
    end = last_moment(span, schedule.every)
    dates = _dates(span, end, schedule, timing.horizon, timing.active, len(listed))
    asked, answers, count = [], [], 0
    for moment in dates.tolist():
        chosen = since < moment
        if timing.active is not None:
            chosen &= rows.any_between(moment - timing.active, moment)
        answer = np.full(len(listed), np.nan)
        if moment + timing.horizon <= span.end:
            answer = rows.statistic(question.statistic, moment, moment + timing.horizon)
            chosen &= ~np.isnan(answer)
        asked.append(np.flatnonzero(chosen))
        answers.append(answer[chosen])
        _check_count(count := count + len(asked[-1]))
    sizes = list(map(len, asked))
    data, codes = with_examples(data, np.concatenate(asked), np.repeat(dates, sizes))
    data = _with_labels(data, question, codes, np.concatenate(answers))
    return data, _notes(data, table, span, dates, schedule)


def split_rows(question: Question, tables: Iterable[str]) -> tuple[str, str | None]:
    """The table whose rows a question is about, and the column if it names one."""
    known, (head, dot, column) = list(tables), question.rows.rpartition(".")
    if not dot or any(each.casefold() == question.rows.casefold() for each in known):
        head, column = question.rows, ""
    return named("table in the question", head, known), column or None


def last_moment(span: Span, every: float) -> float:
    """The last whole day, hour, minute or second up to which the rows are all there."""
    unit = next(each for each in (SECONDS_A_DAY, 3600, 60, 1, every) if every % each == 0)
    return span.end // unit * unit


class _Rows(NamedTuple):
    """In the order of their times. A row whose value is NaN does not count."""

    times: Seconds
    subjects: NDArray[np.int32]
    values: NDArray[np.float64]
    size: int  # how many subjects there are

    def first_times(self) -> Seconds:
        first = np.full(self.size, np.inf)
        np.minimum.at(first, self.subjects, self.times)
        return first

    def any_between(self, start: float, end: float) -> Mask:
        return np.bincount(self.subjects[self._between(start, end)], minlength=self.size) > 0

    def statistic(self, name: str, start: float, end: float) -> NDArray[np.float64]:
        """NaN for a mean or an extreme of no rows."""
        within = self._between(start, end)
        counted = ~np.isnan(self.values[within])
        subjects, values = self.subjects[within][counted], self.values[within][counted]
        if name in ("min", "max"):
            extremes = np.full(self.size, np.nan)
            (np.fmin if name == "min" else np.fmax).at(extremes, subjects, values)
            return extremes
        counts = np.bincount(subjects, minlength=self.size).astype(np.float64)
        if name == "count":
            return counts
        sums = np.bincount(subjects, values, self.size).astype(np.float64)
        return sums if name == "sum" else sums / np.where(counts > 0, counts, np.nan)

    def _between(self, start: float, end: float) -> slice:
        return slice(*np.searchsorted(self.times, whole_ticks(np.array([start, end]))))


def _subjects(data: Dataset, question: Question, table: str) -> NDArray[np.int32]:
    assert data.timing is not None
    subject, columns = data.timing.subjects[0], columns_of(data, table)
    by = question.by and named(f"column of {table}", question.by, columns)
    paths = shortest_paths(data, table, subject, by)
    if not paths:
        raise InputError(
            f"No link leads from {table} to {subject}, so the question cannot be answered. If a "
            f'column is one, say --column "{table}.COLUMN=-> {subject}" (columns= in Python).'
        )
    if len(paths) > 1:
        firsts = [name for name, each in columns.items() if any(p[0] is each for p in paths)]
        remedy = f'Choose one, as in "{question.statistic}({question.rows} by {firsts[0]})".'
        if len(firsts) == 1:
            remedy = 'Leave out all but one, with --column "TABLE.COLUMN=ignore".'
        links = dict.fromkeys(link.predicate.name for path in paths for link in path)
        raise InputError(
            f"Several links lead from {table} to {subject}: {listing(links)}. {remedy}"
        )
    return owners(data, paths[0])


def _column(data: Dataset, table: str, wanted: str) -> tuple[Domain, NDArray[np.int32]]:
    columns = columns_of(data, table)
    if wanted.casefold().startswith(f"{table}.".casefold()):
        wanted = wanted[len(table) + 1 :]
    facts: Table = columns[named(f"column of {table}", wanted, columns)]
    domain = data.domains[facts.predicate.types[1]]
    if domain.is_time or np.bincount(facts.rows[:, 1]).max(initial=0) > 1:
        raise InputError(
            f"{table}.{wanted} holds {'dates' if domain.is_time else 'lists'}, which a question "
            "cannot use. Choose a column of numbers, categories or links."
        )
    return domain, values_by_row(data, facts)


def _numbers(domain: Domain, place: str) -> NDArray[np.float64]:
    """By code, and then NaN for no value."""
    if domain.kind == "number":
        return np.append(domain.numbers, np.nan)
    texts = [{YES: "1", NO: "0"}.get(each, each) for each in domain.values]
    for odd in [each for each in texts if not is_number(each)][:1]:
        raise InputError(f"The question needs numbers in {place}, which holds {odd!r}.")
    return np.array([*texts, "nan"], np.float64)


def _values(
    data: Dataset, question: Question, table: str, column: str | None
) -> NDArray[np.float64]:
    if column is None and question.statistic != "count":
        raise InputError(
            f"The question must say of which column to take the {question.statistic}, as in "
            f'"{question.statistic}({table}.COLUMN)".'
        )
    if column is None:
        return np.ones(len(data.domains[table]))
    domain, codes = _column(data, table, column)
    if question.statistic == "count":
        return np.where(codes >= 0, 1.0, np.nan)
    return _numbers(domain, f"{table}.{column}")[codes]


def _holds(data: Dataset, table: str, condition: Condition, strict: bool) -> Mask:
    """As in SQL, a row that lacks the value meets no condition on it."""
    (domain, codes), value = _column(data, table, condition.column), condition.value
    compare, place = COMPARISONS[condition.comparison][0], f"{table}.{condition.column}"
    if domain.kind == "number" or condition.comparison not in ("=", "!="):
        if not is_number(value):
            raise InputError(f"The question compares {place} with {value!r}. Give a number.")
        return (codes >= 0) & compare(_numbers(domain, place)[codes], float(value))
    flag = as_flag(folded(value)) if {*domain.values} <= {YES, NO} else None
    code = domain.code(flag or value)
    if code < 0 and strict and not flag:
        raise unknown(f"value of {place}", value, domain.values.tolist())
    return (codes >= 0) & compare(codes, code)


def _dates(
    span: Span, end: float, schedule: Schedule, horizon: float, active: float | None, size: int
) -> Seconds:
    """They go back as far as the rows tell who was active, and what happened next."""
    start, every = span.first // SECONDS_A_DAY * SECONDS_A_DAY, schedule.every
    if schedule.through is not None:
        end = schedule.through + (span.end - schedule.through) // every * every
    earliest = start + (active or 0)
    if schedule.through is not None and active is None:
        earliest = span.first - horizon + 1
    count = max(math.floor((end - earliest) / every), 0) + 1
    if count > MAX_DATES or count * size > MAX_PAIRS:
        raise InputError(
            f"The question would be asked at {count:,} dates, which is too many for "
            f"{size:,} entities. Give a longer --every (every=)."
        )
    return whole_ticks(end - every * np.arange(count, dtype=np.float64)[::-1])


def _check_count(count: int) -> None:
    if count > MAX_EXAMPLES:
        raise InputError(
            f"The question makes more than {MAX_EXAMPLES:,} examples, which is the limit. Give a "
            "longer --every (every=), or ask only about the entities that are --active (active=)."
        )


def _with_labels(
    data: Dataset, question: Question, codes: NDArray[np.int32], answers: NDArray[np.float64]
) -> Dataset:
    assert data.timing is not None
    order = np.argsort(codes)
    order = order[~np.isnan(answers[order])]
    values = answers[order]
    if question.test is not None:
        # Rounded, so that 0.1 and 0.2 make 0.3.
        compare = COMPARISONS[question.test[0]][0]
        values = compare(np.round(values, 9), question.test[1]).astype(np.float64)
    kind: TargetKind = "number" if question.test is None else "binary"
    target = Target(question.name, (data.timing.examples,), kind)
    rows = np.column_stack([np.zeros(len(order), np.int32), codes[order]])
    labels = Labels(target, rows, values, np.zeros(len(rows), np.int8), rows[:0])
    return replace(data, declared={target.name: labels}, target_name=target.name)


def _notes(data: Dataset, table: str, span: Span, dates: Seconds, schedule: Schedule) -> list[str]:
    timing = data.timing
    assert timing is not None
    who = f"all {timing.subjects[0]}"
    if timing.active is not None:
        who = f"the {timing.subjects[0]} with {table} in the last {duration_text(timing.active)}"
    open_dates = dates[dates + timing.horizon > span.end]
    lines = [
        f"{timing.examples}: {len(timing.at):,} examples of {who}",
        f"  asked every {duration_text(schedule.every)} from {time_text(dates[0])} to "
        f"{time_text(dates[-1])}, each about the next {duration_text(timing.horizon)}",
    ]
    if len(open_dates):
        lines.append(
            f"  unlabelled from {time_text(open_dates[0])} on, since {table} ends on "
            f"{time_text(span.last)[:10]}"
        )
    if span.strays:
        lines.append(
            f"  {span.strays:,} rows of {table} lie far outside that time, and set no date"
        )
    return lines
