"""A dataset's facts as sorted indexes in one flat array, which is all that kernels see."""

import math
import threading
from collections.abc import Callable, Hashable, Iterable
from itertools import count
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Predicate, Rows, Table
from graphstack.data.rows import row_keys
from graphstack.data.timing import refuse_timed

T = TypeVar("T")

MAX_REMEMBERED = 50_000


class Arena:
    """An array that only grows, so an offset into it stays valid. Read `array` after `add`."""

    def __init__(self, dtype: type) -> None:
        self.array: NDArray[Any] = np.empty(1 << 14, dtype)
        self._used = 0
        self._lock = threading.Lock()

    def add(self, values: NDArray[Any]) -> int:
        with self._lock:
            start, end = self._used, self._used + values.size
            if end > len(self.array):
                larger = np.empty(2 * end, self.array.dtype)
                larger[:start] = self.array[:start]
                self.array = larger
            self.array[start:end] = values.ravel()
            self._used = end
        return start


class Index(NamedTuple):
    """A predicate's facts sorted by world and by some bound arguments.

    `header` is how a step of a plan begins. `places` lists the arguments as stored, bound ones
    first, and `order` the table's rows as stored.
    """

    header: tuple[int, ...]
    places: tuple[int, ...]
    order: NDArray[np.intp] | slice


class Store:
    """Builds each index and statistic when it is first asked for. Threads may share it."""

    def __init__(self, data: Dataset) -> None:
        refuse_timed(data, "these rules")
        self.tables, self.domains, self.worlds = dict(data.tables), data.domains, len(data.worlds)
        self.codes = Arena(np.int32)
        self.numbers = Arena(np.float64)
        self.plans: dict[Hashable, Any] = {}
        self._sets = count()
        self._known: dict[Hashable, Any] = {}

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._known:
            self._known.setdefault(key, make())
        known: T = self._known[key]
        return known

    def index(self, key: str, bound: tuple[int, ...]) -> Index:
        return self.once(("index", key, bound), lambda: self._index(key, bound))

    def spread(self, key: str) -> list[int]:
        """How many different constants each argument has."""

        def spread() -> list[int]:
            return [int(np.count_nonzero(np.bincount(c))) or 1 for c in self.tables[key].rows.T[1:]]

        return self.once(("spread", key), spread)

    def determines(self, key: str, places: tuple[int, ...]) -> bool:
        """Whether no two facts of a world agree in all these arguments."""

        def check() -> bool:
            rows = self.tables[key].rows
            if len(places) == rows.shape[1] - 1:
                return True
            types = self.tables[key].predicate.types
            if len(rows) > self.worlds * math.prod(len(self.domains[types[i]]) for i in places):
                return False
            if places == (0,) and self.worlds == 1:
                return not (rows[1:, 1] == rows[:-1, 1]).any()
            keys = row_keys(rows[:, [0, *(place + 1 for place in places)]])
            if places != tuple(range(len(places))):  # else they are in order already
                keys.sort()
            return not (keys[1:] == keys[:-1]).any()

        return self.once(("determines", key, places), check)

    def set_of(self, type_name: str, values: tuple[str, ...]) -> str:
        """The name of a predicate that holds of these constants, in every world."""

        def add() -> str:
            name = f" {next(self._sets)}"
            codes = np.setdiff1d(self.domains[type_name].encode(values), -1)
            worlds = np.repeat(np.arange(self.worlds), len(codes))
            rows = np.column_stack([worlds, np.tile(codes, self.worlds)]).astype(np.int32)
            self.tables[f"{name}/1"] = Table(Predicate(name, (type_name,)), rows)
            return name

        return self.once(("set", type_name, values), add)

    def slots(self, rows: Rows, place: int, type_name: str) -> NDArray[np.int32]:
        """One number for each world and constant, for the argument at `place` of these rows."""
        codes = rows[:, place + 1]
        return codes if self.worlds == 1 else codes + rows[:, 0] * len(self.domains[type_name])

    def values_of(self, type_name: str) -> int:
        """Where a number type's values lie in `numbers`, by code."""
        domain = self.domains[type_name]
        return self.once(("values", type_name), lambda: self.numbers.add(domain.numbers))

    def _index(self, key: str, bound: tuple[int, ...]) -> Index:
        table, spread = self.tables[key], self.spread(key)
        rows, types = table.rows, table.predicate.types
        leading = sorted(bound, key=lambda place: -spread[place])
        places = (*leading, *(place for place in range(len(types)) if place not in bound))
        order: NDArray[np.intp] | slice = slice(None)
        if leading != list(range(len(leading))):
            order = np.argsort(row_keys(rows[:, [0, *(p + 1 for p in leading)]]), kind="stable")
        stride = len(self.domains[types[leading[0]]]) if leading else 1
        slots = rows[:, 0].astype(np.int64) * stride + (rows[:, leading[0] + 1] if leading else 0)
        starts = np.bincount(slots + 1, minlength=self.worlds * stride + 1).cumsum()
        columns = rows[order].T[[place + 1 for place in places]]
        where = self.codes.add(starts), self.codes.add(columns)
        return Index((*where, len(rows), stride, len(leading), len(types)), places, order)


def store_for(data: Dataset, keys: Iterable[str]) -> Store:
    """The store that datasets with these facts share, or `data`'s own for stacked predicates."""
    stacked = any(key not in data.tables or data.tables[key].example_only for key in keys)
    cache = data._own_cache if stacked else data._cache
    store: Store = cache.get(Store) or cache.setdefault(Store, Store(data))
    return store


def remember(known: dict[Any, T], key: Hashable, value: T) -> T:
    """Add to a dictionary of things that can be made again, keeping it bounded."""
    if len(known) >= MAX_REMEMBERED:
        known.clear()
    known[key] = value
    return value
