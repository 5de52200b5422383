"""The binned columns that a fit may choose from. Edges come from its own rows alone."""

import math
import threading
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.engine.proof_kernels import Floats, Ints, Longs
from graphstack.engine.store import Arena
from graphstack.logic.rules import Operator
from graphstack.models.boosting.search import kernels
from graphstack.models.boosting.search.kernels import BINS, CATEGORY, DENSE, NUMBER, RISING

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]

MAX_CATEGORIES = 16_384  # in one column, the commonest
TRUSTED_BY_ONE = 8  # for each word that clearly tells, so many more are taken to tell a little
WORD_BINS = 32
USUAL_WIDEST = 512  # bins
LEAST_THREADED_CELLS = 400_000
_FINITE = np.array([np.finfo(float).min, np.inf])
_OWN = threading.local()


class Threads(NamedTuple):
    size: int = 1
    map: Mapper = map


ONE_THREAD = Threads()


class Binned(NamedTuple):
    """Each value's bin, and the observed values on both sides of each edge."""

    bins: NDArray[np.uint16]
    below: Floats
    above: Floats


class Entry(NamedTuple):
    """What some columns stand for. `codes` are those of a category's bins, or of sparse columns."""

    source: Any
    below: Any = None
    above: Any = None
    codes: Any = None


class Level(NamedTuple):
    """Some nodes of a tree and their examples, as `kernels` describes them."""

    slots: Ints
    active: Ints
    slopes: Floats
    nodes: Floats
    terms: Floats


class Pool:
    def __init__(self, size: int) -> None:
        self.size, self.count, self.cells, self.widest = size, 0, 0, 2
        self.bins, self.rows = Arena(np.uint16), Arena(np.int32)
        self._table, self._costs = Arena(np.int64), Arena(np.float64)
        self._entries: list[Entry] = []
        self._cheapest: dict[int, float] = {}  # many paths give equal columns
        self._firsts: list[int] = []
        self.table: Longs = np.empty((0, 5), np.int64)
        self.has_sets = False
        self._unproved: list[slice] = []

    def entry(self, column: int) -> tuple[Entry, int]:
        """The column's entry, and which of its columns it is."""
        place = bisect_right(self._firsts, column) - 1
        return self._entries[place], column - self._firsts[place]

    def add_numbers(self, source: Any, binned: Binned, cost: float) -> None:
        bins, entry = binned.bins, Entry(source, binned.below, binned.above)
        present, width = np.count_nonzero(bins), len(binned.below) + 2
        if (digest := hash(bins.tobytes())) in self._cheapest and self._cheapest[digest] <= cost:
            return
        self._cheapest[digest] = cost
        if 0 < present < self.size // 4:
            rows = np.flatnonzero(bins)
            row = self.bins.add(bins[rows]), present, self.rows.add(rows), width, NUMBER
            self._add(entry, np.array([row]), cost)
        elif present and (present < self.size or width > 2):
            self._add(
                entry, np.array([[self.bins.add(bins), self.size, DENSE, width, NUMBER]]), cost
            )

    def add_categories(self, source: Any, codes: Ints, cost: float) -> None:
        counts = np.bincount(codes + 1)[1:]
        common = np.flatnonzero(counts)
        if len(common) > MAX_CATEGORIES:
            common = np.sort((-counts).argsort(kind="stable")[:MAX_CATEGORIES])
        if len(common) and counts.max() < self.size:
            bin_of = np.zeros(len(counts) + 1, np.uint16)
            bin_of[common] = np.arange(1, len(common) + 1)
            row = self.bins.add(bin_of[codes]), self.size, DENSE, len(common) + 1, CATEGORY
            self._add(Entry(source, codes=common), np.array([row]), cost)
            self.has_sets |= len(common) >= kernels.MANY_CATEGORIES

    def add_block(self, source: Any, matrix: Any, least: int, cost: float) -> None:
        """A column for each of the sparse matrix's that has at least `least` examples."""
        matrix = matrix.tocsc()
        lengths = np.diff(matrix.indptr)
        codes = np.flatnonzero(lengths >= max(least, 1))
        if not len(codes):
            return
        values = matrix.data.imag.copy() if matrix.dtype.kind == "c" else matrix.data
        bins, below, above = binned(
            values, WORD_BINS if len(codes) > 64 else 48, tails=len(codes) <= 64
        )
        starts = matrix.indptr[:-1].astype(np.int64)
        widths = np.zeros(len(lengths), np.int64)
        widths[lengths > 0] = np.maximum.reduceat(bins, starts[lengths > 0]) + 1
        places = starts + self.bins.add(bins), lengths, starts + self.rows.add(matrix.indices)
        table = np.column_stack([*places, widths, np.full(len(widths), RISING)])[codes]
        self._add(Entry(source, below, above, codes), table, cost + math.log(len(codes)))
        self._unproved.append(slice(self.count - len(codes), self.count))

    def trust(self, promise: Floats) -> None:
        """Picking one of a new block's columns costs less the more of them beat chance."""
        for block in self._unproved:
            price = math.log(block.stop - block.start)
            proved = np.count_nonzero(promise[block] > price)
            self._costs.array[block] -= min(price, math.log(1 + TRUSTED_BY_ONE * proved))
        self._unproved = []

    def best(
        self,
        level: Level,
        columns: Longs,
        promise: Floats,
        seed: int = 0,
        threads: Threads = ONE_THREAD,
    ) -> Floats:
        """Each node's best split. Of equals it is the first column's, on any number of threads."""
        nodes, table = len(level.nodes), self.table
        room = (nodes + 1) * max(self.widest, kernels.AT_ONCE * min(self.widest, USUAL_WIDEST))
        arrays = table, self._costs.array, self.bins.array, self.rows.array

        def search(some: Longs) -> Floats:
            best = np.empty((nodes, kernels.MOST_LEAN + 1))
            cells = _scratch(room + nodes + kernels.LEAN_BINS + 1)
            kernels.best_splits(some, *arrays, *level, seed, cells, best, promise)
            return best

        if threads.size == 1 or self.cells < LEAST_THREADED_CELLS or len(columns) < 2:
            return search(columns)
        work = (table[columns, kernels.LENGTH] + 4 * nodes * table[columns, BINS]).cumsum()
        ends = work.searchsorted(work[-1] * np.arange(1, threads.size) / threads.size, "right")
        edges = pairwise([0, *ends.tolist(), len(columns)])
        best, *others = threads.map(search, [columns[start:end] for start, end in edges])
        for other in others:
            np.copyto(best, other, where=other[:, :1] > best[:, :1])
        return best

    def threshold(self, column: int, low: int, high: int) -> tuple[Operator | None, float]:
        """The test that these bins pass. There is no operator if all values do."""
        entry, _ = self.entry(column)
        if low == 1 and high == self.table[column, BINS] - 1:
            return None, 0.0
        edge = low - 2 if low > 1 else high - 1
        return ">=" if low > 1 else "<=", round_between(entry.below[edge], entry.above[edge])

    def dense(self, column: int) -> NDArray[np.uint16]:
        start = self.table[column, kernels.START]
        return self.bins.array[start : start + self.size]

    def chosen_bins(self, level: Level, slot: int, split: Floats) -> Longs:
        """The bins of a category that pass a split."""
        if split[kernels.LOW]:
            return np.array([int(split[kernels.LOW])])
        members = level.active[level.slots[level.active] == slot]
        bins = self.dense(int(split[kernels.COLUMN]))[members]
        g, h = (np.bincount(bins, each) for each in level.slopes[members].T)
        leans = kernels.lean.py_func(g, h, *level.nodes[slot, :3])
        inside = (leans >= split[kernels.LEAST_LEAN]) & (leans < split[kernels.MOST_LEAN])
        return 1 + np.flatnonzero((inside & (np.bincount(bins) >= kernels.LEAST_IN_SET))[1:])

    def _add(self, entry: Entry, table: Longs, cost: float) -> None:
        self._entries.append(entry)
        self._firsts.append(self.count)
        self._table.add(table)
        self._costs.add(np.full(len(table), cost))
        self.count += len(table)
        self.table = self._table.array[: 5 * self.count].reshape(-1, 5)
        self.cells += int(table[:, kernels.LENGTH].sum())
        self.widest = max(self.widest, int(table[:, BINS].max()))


def root_level(sample: Ints, slopes: Floats, terms: Floats) -> Level:
    at, slots = np.zeros(len(slopes), np.int32), np.full(len(slopes), -1, np.int32)
    sums, nodes = np.empty((4, 4)), np.empty((1, 4))
    kernels.gather(at, at[:1], sample, slopes, slots, np.empty_like(sample), sums)
    kernels.settle(sums, nodes)
    return Level(slots, sample, slopes, nodes, terms)


def _scratch(rows: int) -> Floats:
    """This thread's room for histograms, with no row across two of the processor's cache lines."""
    if len(getattr(_OWN, "cells", ())) < rows:
        room = np.empty(4 * rows + 4)
        skipped = -room.ctypes.data % 32 // 8
        _OWN.cells = room[skipped : skipped + 4 * rows].reshape(rows, 4)
    return _OWN.cells[:rows]


def binned(values: Floats, most: int, *, tails: bool = True, cut: float = math.nan) -> Binned:
    """About `most` bins, of which one begins at `cut`."""
    known = values == values
    if 2 * np.count_nonzero(known) < len(values):
        bins = np.zeros(len(values), np.uint16)
        bins[known], below, above = binned(values.compress(known), most, tails=tails, cut=cut)
        return Binned(bins, below, above)
    ordered = np.sort(values)
    first, end = ordered.searchsorted(_FINITE)
    ordered, gaps = ordered[first:end], np.empty(2 * most + 128, np.int64)
    gaps = gaps[: kernels.find_gaps(ordered, most, gaps) if len(ordered) else 0]
    if not tails and len(gaps) > most:
        gaps = gaps[:: -(-len(gaps) // most)]
    if 0 < (rank := int(ordered.searchsorted(cut))) < len(ordered):
        apart = not math.isclose(ordered[rank - 1], ordered[rank], rel_tol=1e-9, abs_tol=1e-12)
        gaps = np.union1d(gaps, [rank]) if apart else gaps
    below, above = ordered[gaps - 1], ordered[gaps]
    bins = np.empty(len(values), np.uint16)
    kernels.find_bins(values, above, bins)
    return Binned(bins, below, above)


def round_between(below: float, above: float) -> float:
    """A number with few digits in the middle half of the gap."""
    below, above = float(below), float(above)
    middle, quarter = below / 2 + above / 2, above / 4 - below / 4
    if abs(middle) <= quarter:
        return 0.0
    digits = -math.floor(math.log10(abs(middle)))
    for more in range(16):
        if abs(round(middle, digits + more) - middle) <= quarter:
            return round(middle, digits + more)
    return middle
