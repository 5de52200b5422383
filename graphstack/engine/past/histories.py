"""A table's rows in order of key and time, and the statistics of their windows.

No row is copied for an example. A window is two binary searches, and its count or sum the
difference of two running ones, however many rows share the key.
"""

from typing import Any, NamedTuple

import numpy as np

from graphstack.engine.past import kernels
from graphstack.engine.past.routes import Flags, Route, Side
from graphstack.engine.proof_kernels import Floats, Ints, Longs


class History(NamedTuple):
    """The moments of a side's rows. `names` are the keys, in the form that `key_of` gives."""

    names: Longs | None  # None where the keys are their own numbers
    openings: Ints
    dates: Floats
    moment_of: Ints  # -1 for a row that has no key or no date
    rows: Ints  # in order of moment

    def numbers_of(self, keys: Any) -> Ints:
        """Each key's number, or -1 for one that no row has."""
        if self.names is None:
            return keys.astype(np.int32, copy=False)
        places = self.names.searchsorted(keys)
        return np.where(np.append(self.names, -2)[places] == keys, places, -1).astype(np.int32)

    def before(self, keys: Ints, limits: Floats) -> Ints:
        found = np.empty(len(keys), np.int32)
        kernels.last_before(self.openings, self.dates, keys, limits, found)
        return found


class Tally(NamedTuple):
    """Of the rows that are `kept`: how many there are up to each moment, and when all were known.

    `known` is None if every row was known at its date.
    """

    kept: Flags
    counts: Ints
    known: Floats | None


def key_of(worlds: Ints, columns: list[Ints], sizes: list[int]) -> Longs:
    """One number for each row's world and codes, or -1 if it lacks one."""
    keys = worlds.astype(np.int64)
    for codes, size in zip(columns, sizes, strict=True):
        keys = np.where((keys >= 0) & (codes >= 0), keys * size + codes, -1)
    return keys


def history_of(side: Side, by: tuple[Route, ...], clock: Route) -> History:
    """The side's rows by the keys that `by` leads to, and the date that `clock` does."""

    def make() -> History:
        times = side.times(clock)
        times = np.full(side.size, -np.inf) if times is None else times
        sizes = [len(side.store.domains[side.type_of(route)]) for route in by]
        if len(by) == 1:
            names, keys, count = None, side.slots(by[0]), side.store.worlds * sizes[0]
        else:
            given = key_of(side.worlds, [side.codes(route) for route in by], sizes)
            names = np.unique(np.append(given[given >= 0], 0))
            keys = np.where(given >= 0, names.searchsorted(given), -1).astype(np.int32)
            count = len(names)
        order = side.once((clock, "order"), lambda: times.argsort(kind="stable").astype(np.int32))
        usable = (keys >= 0) & (times < np.inf)
        if not usable.all():
            order = order[usable[order]]
        lengths = np.bincount(keys[usable], minlength=max(count, 1))
        ends, rows = lengths.cumsum(), np.empty(len(order), np.int32)
        kernels.group(order, keys, ends - lengths, rows)
        openings, moment_of = np.empty(len(ends) + 1, np.int32), np.full(side.size, -1, np.int32)
        dates = np.empty(len(ends) + len(rows))
        moments = kernels.find_moments(rows, ends, times, openings, moment_of, dates)
        return History(names, openings, dates[:moments].copy(), moment_of, rows)

    return side.once((by, clock), make)


def tally(history: History, kept: Flags, known: Floats | None) -> Tally:
    """`known` is when each row's last part was known, where that may be after its date."""
    latest = None
    if known is not None:
        kept = kept & (known < np.inf)
        late = kept & (history.moment_of >= 0) & (known > history.dates[history.moment_of])
        if late.any():
            latest = np.full(len(history.dates), -np.inf)
            np.maximum.at(latest, history.moment_of[late], known[late])
            kernels.running_greatest(history.openings, latest)
    counts = np.zeros(len(history.dates) + 1, np.int32)
    kernels.count_rows(history.moment_of, kept, counts)
    return Tally(kept, counts[:-1].cumsum(dtype=np.int32), latest)


def filled(counts: Ints) -> tuple[Ints, Ints]:
    """The moments that have a row and then a spare one, and how many such are up to each."""
    has_rows = np.diff(counts, prepend=0) > 0
    return np.append(np.flatnonzero(has_rows), 1).astype(np.int32), has_rows.cumsum(dtype=np.int32)


def running_sums(history: History, kept: Flags, codes: Ints, numbers: Floats) -> Floats:
    sums, running = np.zeros(len(history.dates) + 1), np.empty((len(history.dates), 2))
    kernels.add_rows(history.moment_of, kept, codes, numbers, sums)
    kernels.running_sums(history.openings, sums, running)
    return running


def sums(running: Floats, low: Ints, high: Ints) -> Floats:
    found = np.empty(len(low))
    kernels.window_sums(running, low, high, found)
    return found


def peaks(history: History, kept: Flags, codes: Ints, numbers: Floats) -> Floats:
    """Each moment's greatest number."""
    most = np.full(len(history.dates) + 1, -np.inf)
    kernels.greatest_rows(history.moment_of, kept, codes, numbers, most)
    return most


def greatest(most: Floats, low: Ints, high: Ints) -> Floats:
    queue, found = np.empty(len(most), np.int32), np.full(len(low), -np.inf)
    kernels.window_greatest(most, low, high, _sweep(low, high), queue, found)
    return found


def in_order(history: History, counted: Tally, codes: Ints) -> Ints:
    """The codes of the rows that are kept, by moment."""
    listed = codes.take(history.rows)
    return listed[counted.kept.take(history.rows)] if len(listed) > counted.counts[-1] else listed


def distinct(listed: Ints, size: int, counted: Tally, low: Ints, high: Ints) -> Floats:
    seen, found = np.zeros(size, np.int32), np.zeros(len(low))
    kernels.window_distinct(listed, counted.counts, low, high, _sweep(low, high), seen, found)
    return found


def _sweep(low: Ints, high: Ints) -> Longs:
    """The windows that are not empty, in an order in which neither end moves back."""
    places = np.flatnonzero(high > low)
    return places[(high[places].astype(np.int64) << 32 | low[places]).argsort()]
