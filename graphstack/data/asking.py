"""Asking about entities at a date: further examples for a dataset that has a table of labels."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from graphstack.data.dataset import Dataset
from graphstack.data.examples import timed_ids
from graphstack.data.histories import Path, Span, owners, shortest_paths, span_of
from graphstack.data.rows import stack_rows, unique_rows
from graphstack.data.schema import Domain, Rows, Table
from graphstack.data.times import (
    SECONDS_A_DAY,
    Seconds,
    duration_text,
    period_start,
    read_duration,
    read_time,
    time_text,
)
from graphstack.data.timing import Timing
from graphstack.errors import InputError

Codes = NDArray[np.int32]

_ENOUGH_HISTORY = 0.75

_log = logging.getLogger("graphstack")


def can_be_asked(timing: Timing | None) -> bool:
    """Whether an example is no more than an entity and a time."""
    return timing is not None and timing.is_label_table and len(timing.subjects) == 1


def adds_examples(data: Dataset, *, by_default: bool) -> bool:
    """Whether a date was asked for, or will be since no example lacks a label."""
    if data.timing is None or not can_be_asked(data.timing):
        return False
    return data.timing.wanted is not None or (by_default and not len(data.unlabelled()))


def asked_at(data: Dataset, at: object = None, active: object = None) -> Dataset:
    """`data` with an example of each active entity at this time, or else where its rows end."""
    timing = data.timing
    if timing is None:
        raise InputError(f"The examples of {data.name} have no times, so leave out --at (at=).")
    if not can_be_asked(timing):
        raise InputError(
            f"Each example of {data.name} is a row of {timing.examples}, with a time of its own. "
            "Leave out --at (at=): the rows that have no label are scored."
        )
    if active is not None:
        timing = replace(timing, active=read_duration(active, "active"))
    moment = _end(data) if at is None else read_time(at, "--at (at=)")
    if timing.grain:  # what happened within this day or month is not known to be over
        moment = float(period_start(np.array([moment]), timing.grain)[0])
    chosen = np.flatnonzero(_are_active(data, timing, moment))
    who = timing.subjects[0]
    if timing.active is not None:
        who += f" that were active in the {duration_text(timing.active)} before"
    if not len(chosen):
        raise InputError(f"At {time_text(moment)}, {data.name} has no {who}. Give another --at.")
    _log.info("Asking at %s about the %s %s.", time_text(moment), f"{len(chosen):,}", who)
    data, codes = with_examples(data, chosen, np.full(len(chosen), moment))
    assert data.timing is not None
    return data._sharing_facts(timing=replace(data.timing, wanted=np.sort(codes)))


def span_of_events(data: Dataset) -> Span | None:
    """Of the rows that a question counts, or else of the dated tables that lead to the subjects."""
    timing = data.timing
    assert timing is not None
    tables = list(_histories(data, timing) or timing.dated)
    spans = [span for name in tables if (span := span_of(timing.dated[name], timing.horizon))]
    return max(spans, key=lambda each: each.end, default=None)


def silence_before(data: Dataset, moment: float) -> str | None:
    """Says so if the rows end too long before a moment: all would seem to have fallen silent."""
    assert data.timing is not None
    span = span_of_events(data)
    usual = max(data.timing.horizon / 2, SECONDS_A_DAY)
    if span is None or moment - span.end <= max(usual, span.longest_gap):
        return None
    return (
        f"The rows of {data.name} end on {time_text(span.last)[:10]}, so at {time_text(moment)} "
        "it would seem that nothing had happened since."
    )


def usual_history(data: Dataset, types: Collection[str], reach: float) -> dict[str, list[float]]:
    """Of each dated type: how long a past the rules read, and how long its rows may pause."""
    timing, whole = data.timing, span_of_events(data)
    assert timing is not None
    spans = {name: span_of(times, timing.horizon) for name, times in timing.dated.items()}
    return {
        name: [
            float(min(max(reach, timing.active or 0), span.last - span.first)),
            float(max(whole.last - span.last, 0) + 2 * max(span.longest_gap, timing.horizon)),
        ]
        for name, span in spans.items()
        if span and whole and name in types and name not in timing.subjects
    }


def lost_history(
    data: Dataset, usual: Mapping[str, Sequence[float]], moment: float
) -> Iterator[str]:
    """Says where a table holds only its newest rows, or stops long before the others."""
    timing, whole = data.timing, span_of_events(data)
    assert timing is not None
    for name, (needed, pause) in usual.items():
        span = span_of(timing.dated.get(name, np.empty(0)), timing.horizon)
        if span is None or whole is None:
            continue
        first, last = (time_text(each)[:10] for each in (span.first, span.last))
        if span.last - span.first < _ENOUGH_HISTORY * needed:
            yield (
                f"The {name} run only from {first} to {last}, and the rules read "
                f"{needed / SECONDS_A_DAY:,.0f} days of them. Give the earlier rows too."
            )
        elif min(moment, whole.last) - span.last > pause:
            yield f"The {name} end on {last}, long before the other rows. Give the later ones too."


def with_examples(
    data: Dataset, subjects: NDArray[np.integer], at: Seconds
) -> tuple[Dataset, Codes]:
    """`data` with an example for each of these entities and times, and the code of each."""
    timing = data.timing
    assert timing is not None
    name, old = timing.examples, data.domains[timing.examples]
    ids = timed_ids([data.domains[timing.subjects[0]].values[subjects].tolist()], at)
    codes = old.encode(ids) if len(old) else np.full(len(ids), -1, np.int32)
    new = np.flatnonzero(codes < 0)
    if not len(new):
        return data, codes
    every = pa.array([*old.values, *(ids[place] for place in new.tolist())], pa.large_string())
    domain, recoded = Domain.sorting(name, "entity", every)
    codes[new] = np.arange(len(old), len(domain))
    domains, added = {**data.domains, name: domain}, recoded[len(old) :]

    def moved(rows: Rows) -> Rows:  # old codes keep their order, and so rows stay sorted
        return np.column_stack([rows[:, 0], recoded[rows[:, 1]], rows[:, 2:]])

    def extended(table: Table) -> Table:
        if table.predicate.types[:1] != (name,):
            return table
        rows, other = moved(table.rows), data.domains[table.predicate.types[1]]
        values = subjects[new]
        if other.is_time:
            times = np.union1d(other.numbers, at[new])
            domains[other.name] = replace(other, constants=times)
            rows[:, 2] = np.searchsorted(times, other.numbers)[rows[:, 2]]
            values = np.searchsorted(times, at[new])
        more = stack_rows(0, [added, values.astype(np.int32)])
        return replace(table, rows=unique_rows(np.concatenate([rows, more])))

    times = np.empty(len(domain))
    times[recoded] = np.concatenate([timing.at, at[new]])
    return replace(
        data,
        tables={key: extended(table) for key, table in data.tables.items()},
        _aside={key: (extended(table), modes) for key, (table, modes) in data._aside.items()},
        domains=domains,
        entities={**data.entities, name: stack_rows(0, [np.arange(len(domain), dtype=np.int32)])},
        declared={key: replace(each, rows=moved(each.rows)) for key, each in data.declared.items()},
        timing=replace(timing, at=times),
    ), recoded[codes]


def _end(data: Dataset) -> float:
    assert data.timing is not None
    if (span := span_of_events(data)) is None:
        raise InputError(f"{data.name} has no dated rows. Say when to predict with --at (at=).")
    return (
        span.end if (data.timing.at % SECONDS_A_DAY).any() else span.end - span.end % SECONDS_A_DAY
    )


def _histories(data: Dataset, timing: Timing) -> dict[str, list[Codes]]:
    """For each dated table whose rows lead to the subjects, the subject of each row."""
    ways = ways_to_subjects(data, timing)
    return {name: [owners(data, path) for path in found] for name, found in ways.items()}


def ways_to_subjects(data: Dataset, timing: Timing) -> dict[str, list[Path]]:
    """From each dated table whose rows show that an entity is active."""
    if not timing.subjects:
        return {}
    table, by = timing.activity or (None, None)
    paths = {
        name: shortest_paths(data, name, timing.subjects[0], by)
        for name in timing.dated
        if table in (None, name) and name != timing.subjects[0]
    }
    return {name: found for name, found in paths.items() if found}


def _are_active(data: Dataset, timing: Timing, moment: float) -> NDArray[np.bool_]:
    size, known = len(data.domains[timing.subjects[0]]), timing.known(timing.subjects[0])
    exists = np.ones(size, bool) if known is None else known < moment
    if timing.active is None:
        return exists
    is_active = np.zeros(size + 1, bool)
    for name, ways in _histories(data, timing).items():
        recent = (timing.dated[name] >= moment - timing.active) & (timing.dated[name] < moment)
        for codes in ways:
            is_active[codes[recent]] = True
    return exists & is_active[:-1]
