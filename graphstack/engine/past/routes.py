"""What a row determines: its values, its parents, and theirs. Each is a column of codes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from graphstack.engine.proof_kernels import Floats, Ints
from graphstack.engine.store import Store
from graphstack.errors import InputError
from graphstack.logic.rules import Comparison, Literal, OneOf, Plain

T = TypeVar("T")
Flags = NDArray[np.bool_]
# The dates of a type's rows, by code; None if they have none.
Dates = Callable[[str], Floats | None]


class Hop(NamedTuple):
    """From the argument `source` of the one fact that has it, to the argument `target`."""

    key: str
    source: int
    target: int


class Route(NamedTuple):
    """The way to a variable from one of the starting ones."""

    start: int
    hops: tuple[Hop, ...] = ()

    def then(self, hop: Hop) -> "Route":
        return Route(self.start, (*self.hops, hop))


class Reach(NamedTuple):
    """The goals that some variables determine.

    A row meets them if each of `tests` holds. A test is a route and what its code must be: None
    for any, another route's, one of some texts, or within a limit.
    """

    routes: Mapping[int, Route]
    tests: tuple[tuple[Route, Any], ...]
    rest: tuple[Plain, ...]


def reach(
    store: Store, starts: Iterable[int], goals: Iterable[Plain], closed: Collection[int] = ()
) -> Reach:
    """Follow each literal that leaves one fact, but never onward from a `closed` variable."""
    routes = {variable: Route(place) for place, variable in enumerate(starts)}
    tests: list[tuple[Route, Any]] = []

    def take(goal: Plain) -> bool:
        if not isinstance(goal, Literal):
            if found := goal.variable in routes and goal.variable not in closed:
                limit = goal.values if isinstance(goal, OneOf) else goal._replace(variable=0)
                tests.append((routes[goal.variable], limit))
            return found
        for place, term in enumerate(goal.args if goal.key in store.tables else ()):
            if isinstance(term, str) or term not in routes or term in closed:
                continue
            if store.determines(goal.key, (place,)):
                for other, wanted in enumerate(goal.args):
                    route = routes[term].then(Hop(goal.key, place, other))
                    if other == place and len(goal.args) > 1:
                        continue
                    if isinstance(wanted, str):
                        tests.append((route, (wanted,)))
                    else:
                        tests.append((route, routes.get(wanted) if other != place else None))
                        routes.setdefault(wanted, route)
                return True
        return False

    rest, before = list(goals), -1
    while len(rest) != before:
        before, rest = len(rest), [goal for goal in rest if not take(goal)]
    return Reach(routes, tuple(tests), tuple(rest))


class Cache:
    """Arrays that can be made again. When it is full, those unused for longest go."""

    def __init__(self, limit: int) -> None:
        self._limit, self._used = limit, 0
        self._known: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            if key in self._known:
                self._known.move_to_end(key)
                found: T = self._known[key][0]
                return found
        found = make()
        parts = found if isinstance(found, tuple) else (found,)
        size = 500 + sum(getattr(part, "nbytes", 0) for part in parts)
        with self._lock:
            self._used += size - self._known.get(key, (None, 0))[1]
            self._known[key] = found, size
            while self._used > self._limit:
                self._used -= self._known.popitem(last=False)[1][1]
        return found


class Side:
    """Rows of codes, and what each determines. Sides may share a `cache`."""

    def __init__(
        self, store: Store, dates: Dates, types: tuple[str, ...], rows: Any, cache: Cache
    ) -> None:
        self.store, self.types, self.size = store, types, len(rows)
        self._dates, self._rows, self._cache = dates, rows, cache
        self._name, self._is_everyone = object(), False

    @classmethod
    def of_everyone(cls, store: Store, dates: Dates, type_name: str, cache: Cache) -> "Side":
        size = len(store.domains[type_name])
        slots = np.arange(store.worlds * size, dtype=np.int32)
        rows = np.vstack(np.divmod(slots, max(size, 1))).T
        side = cls(store, dates, (type_name,), rows, cache)
        side._is_everyone = True
        return side

    def some(self, places: Any) -> "Side":
        return Side(self.store, self._dates, self.types, self._rows[places], self._cache)

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        return self._cache.once((self._name, key), make)

    @property
    def worlds(self) -> Ints:
        return self._rows[:, 0]

    def type_of(self, route: Route) -> str:
        if not route.hops:
            return self.types[route.start]
        return self.store.tables[route.hops[-1].key].predicate.types[route.hops[-1].target]

    def codes(self, route: Route) -> Ints:
        """The code that each row leads to, or -1."""
        if not route.hops:
            return np.ascontiguousarray(self._rows[:, 1 + route.start])

        def make() -> Ints:
            before, (key, source, target) = Route(route.start, route.hops[:-1]), route.hops[-1]
            table, type_name = self.store.tables[key], self.type_of(before)
            ends = np.full(self.store.worlds * len(self.store.domains[type_name]) + 1, -1, np.int32)
            if table.predicate.types[source] == type_name:
                ends[self.store.slots(table.rows, source, type_name)] = table.rows[:, 1 + target]
            return ends.take(self.slots(before))

        return self.once(route, make)

    def slots(self, route: Route) -> Ints:
        """One number for each world and code, or -1."""
        codes, size = self.codes(route), len(self.store.domains[self.type_of(route)])
        if self.store.worlds == 1:
            return codes
        return np.where(codes >= 0, self.worlds * size + codes, -1)

    def numbers(self, route: Route) -> Floats:
        """The values of the route's type, by code."""
        domain = self.store.domains[self.type_of(route)]
        if domain.kind != "number":
            raise InputError(f"A rule takes values of {domain.name} for numbers. They are not.")
        return domain.numbers

    def times(self, route: Route) -> Floats | None:
        """The date of the row or time that the route leads to, if it is dated; inf for none."""
        type_name = self.type_of(route)
        domain = self.store.domains[type_name]
        dates = domain.numbers if domain.is_time else self._dates(type_name)
        if dates is None:
            return None
        if not route.hops and self.size == len(dates) and self._is_everyone:
            return dates
        return self.once((route, "times"), lambda: np.append(dates, np.inf).take(self.codes(route)))

    def known(self, routes: Iterable[Route]) -> Floats | None:
        """The latest of the dates that these routes lead to."""
        latest = None
        for times in (each for each in map(self.times, routes) if each is not None):
            latest = times if latest is None else np.maximum(latest, times)
        return latest

    def meets(self, tests: Iterable[tuple[Route, Any]]) -> Flags:
        met = np.ones(self.size, bool)
        for route, wanted in tests:
            codes, domain = self.codes(route), self.store.domains[self.type_of(route)]
            if isinstance(wanted, Route):
                alike = self.type_of(wanted) == domain.name
                met &= (codes >= 0) & (codes == self.codes(wanted)) & alike
            elif isinstance(wanted, Comparison) and wanted.op == ">=":
                met &= codes >= self.numbers(route).searchsorted(wanted.threshold)
            elif isinstance(wanted, Comparison):
                met &= codes >= 0
                met &= codes < self.numbers(route).searchsorted(wanted.threshold, "right")
            elif wanted is None:
                met &= codes >= 0
            else:
                chosen = [code for code in map(domain.code, wanted) if code >= 0]
                met &= codes == chosen[0] if len(chosen) == 1 else np.isin(codes, chosen)
        return met
