"""A timed dataset as it stood at one date, for tools that know nothing of time."""

import logging
from dataclasses import replace

import numpy as np

from graphstack.data.dataset import Dataset
from graphstack.data.dates import NOW
from graphstack.data.schema import Table
from graphstack.data.times import read_time, time_text
from graphstack.data.timing import ALWAYS, NEVER, facts_known
from graphstack.errors import InputError, listing

_log = logging.getLogger("graphstack")


def snapshot(data: Dataset, at: object = None) -> Dataset:
    """The examples of one time, by default the last that has labels, and the facts they see."""
    timing = data.timing
    if timing is None:
        if at is not None:
            raise InputError(f"The examples of {data.name} have no times, so leave out --at (at=).")
        return data
    labelled = timing.asked(data.labels.rows)
    times = np.unique(labelled if at is None and len(labelled) else timing.at[timing.at < NEVER])
    moment = times.max(initial=0) if at is None else read_time(at, "--at (at=)")
    if not (is_asked := timing.at == moment).any():
        nearest = np.sort(times[np.argsort(np.abs(times - moment))[:3]])
        raise InputError(
            f"No example of {data.name} is asked at {time_text(moment)}. The nearest times are "
            f"{listing(map(time_text, nearest))}."
        )
    _log.info("Taking the examples of %s, and the rows before that.", time_text(moment))
    others = np.full(len(is_asked), NEVER) if timing.is_label_table else timing.at
    seen = replace(timing, at=np.where(is_asked, ALWAYS, others), is_label_table=False)
    then = replace(data, timing=seen)

    def visible(table: Table) -> Table:
        return replace(table, rows=table.rows[facts_known(then, table) < moment])

    entities = {
        name: rows if (known := seen.known(name)) is None else rows[known[rows[:, 1]] < moment]
        for name, rows in data.entities.items()
    }
    declared = {
        name: replace(each, rows=each.rows[own], values=each.values[own], splits=each.splits[own])
        for name, each in data.declared.items()
        for own in [is_asked[each.rows[:, 1]]]
    }
    about = {key: each for key, each in data.about.items() if key not in ("reading", "inferred")}
    return replace(
        data,
        entities=entities,
        tables={key: visible(table) for key, table in data.tables.items()},
        _aside={key: (visible(table), modes) for key, (table, modes) in data._aside.items()},
        declared=declared,
        about={**about, "as_of": NOW},
        timing=None,
    )
