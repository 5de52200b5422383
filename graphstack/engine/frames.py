"""A quantity as a column: its value for every row of a frame.

Columns depend on no label, so the frame of all entities of a type, with all that was reached from
it, is shared by every fit and prediction on a dataset.
"""

import math
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Rows
from graphstack.data.rows import row_keys
from graphstack.engine.links import Link, measure
from graphstack.engine.plans import EVERY, Plan, TooCostlyError, plan_for
from graphstack.engine.proof_kernels import COUNT, Floats, Longs
from graphstack.engine.store import Store
from graphstack.errors import InputError
from graphstack.logic.rules import (
    Amount,
    Arithmetic,
    Comparison,
    Conjunction,
    Literal,
    OneOf,
    Quantity,
    as_ratio,
    parts,
    renamed,
    variables,
)

T = TypeVar("T")

CACHE_BYTES = 512 << 20
# Examples use the shared frame if they are at least this share of it, or if it is this small.
SHARED_SHARE, SMALL_FRAME = 1 / 8, 4096
LEAST_FROM_FACTS, LEAST_AT_ONCE = 4096, 1024  # rows, below which each is proved by itself
STEPS_A_ROW = 1  # after which starting from the facts is given up


class _Step(NamedTuple):
    """The goals that leave a frame and the variables needed later; then the rest in their terms."""

    goals: Conjunction
    kept: tuple[int, ...]
    rest: Any
    measured: int


class Frame:
    """Rows of codes for some variables, numbered from 0, and what has been computed about them.

    Frames that were reached from one another share a cache, which starts again when it is full.
    Counts that needed a budget cost the most for their size, so they have a cache apart.
    """

    def __init__(
        self, store: Store, types: tuple[str, ...], rows: Rows, cache: dict[Any, Any] | None = None
    ) -> None:
        self.store, self.types, self.rows = store, types, rows
        self._cache: dict[Any, Any] = {None: 0} if cache is None else cache
        self._dear: dict[Any, Any] = {None: 0}

    def once(
        self, key: Hashable, make: Callable[[], T], size: Callable[[Any], int], dear: bool = False
    ) -> T:
        """What `make` gives, which takes `size` bytes. That it was too costly is remembered too."""
        cache = self._dear if dear else self._cache
        found: T | None = cache.get((self, key))
        if found is TooCostlyError:
            raise TooCostlyError
        if found is None:
            try:
                found = make()
            except TooCostlyError:
                cache[self, key] = TooCostlyError
                raise
            if (used := cache.get(None, 0) + size(found) + 500) > CACHE_BYTES:
                cache.clear()
                used = 0
            cache[self, key], cache[None] = found, used
        return found

    def follow(
        self, goals: Conjunction, kept: tuple[int, ...], budget: int | None = None
    ) -> tuple[Link, "Frame"]:
        """A link for each solution of the goals, to the frame of the `kept` variables' values."""

        def make() -> tuple[Link, Frame]:
            plan, counts, found = self._from_facts(goals) or self._from_rows(goals, budget)
            ends = np.empty((len(found), 1 + len(kept)), np.int32)
            ends[:, 0] = np.repeat(self.rows[:, 0], counts)
            if len(found):
                ends[:, 1:] = found[:, kept]
            first, far = _distinct(ends)
            starts = np.concatenate([[0], counts.cumsum()]).astype(np.int32)
            types = tuple(plan.types.get(variable, "") for variable in kept)
            return Link(starts, far, len(first)), Frame(self.store, types, ends[first], self._cache)

        return self.once(
            (goals, kept, budget), make, lambda f: 4 * f[0].far.nbytes + f[1].rows.nbytes
        )

    def values(self, amount: Amount, empty: float = np.nan) -> Floats:
        """The amount for each row, or NaN. `empty` is the count or sum of nothing."""
        if isinstance(amount, Arithmetic):
            return combined(
                amount.op, self.values(amount.left, 0.0), self.values(amount.right, 0.0)
            )
        if not isinstance(amount, Quantity):
            return np.full(len(self.rows), amount)
        if ratio := as_ratio(amount):
            return self.values(ratio)
        found = self.once(amount, lambda: self._measured(amount), _bytes)
        return (
            np.where(np.isnan(found), empty, found)
            if amount.statistic in ("count", "sum")
            else found
        )

    def counts(self, goals: Conjunction, budget: int | None = None) -> Floats:
        """How many solutions each row has, of goals with no aggregate."""
        counts = np.ones(len(self.rows))
        for part in _parts(goals, len(self.types)):
            counts *= self._counts(part, budget) if len(self.rows) else 0
        return counts

    def holds(self, part: Conjunction, members: Longs) -> NDArray[np.bool_]:
        """Whether these rows have a solution. Each row is proved once, when it is first asked."""
        answers = self.once((part, "holds"), lambda: np.full(len(self.rows), -1, np.int8), _bytes)
        if len(unknown := members.compress(answers.take(members) < 0)):
            many = 4 * len(unknown) > max(len(self.rows), LEAST_AT_ONCE)
            if many and (step := _first_step(part, len(self.types), None)) and _is_chain(step):
                link, far = self.follow(step.goals, step.kept)
                passed, everyone = np.ones(len(far.rows)), np.arange(len(far.rows))
                for each in _parts(step.rest, len(step.kept)) if len(far.rows) else ():
                    plain = isinstance(each[0], Literal)
                    passed *= far.holds(each, everyone) if plain else far.counts(each)
                answers[:] = link.add(passed) > 0
            elif many and (listed := self._from_facts(part)):
                answers[:] = listed[1] > 0
            else:
                answers[unknown] = plan_for(self.store, self.types, part).holds(self.rows, unknown)
        return answers.take(members).view(bool)

    def numbers(self, variable: int) -> Floats:
        domain = self.store.domains[self.types[variable]]
        if domain.kind != "number":
            raise InputError(f"A rule takes values of {domain.name} for numbers. They are not.")
        return domain.numbers[self.rows[:, 1 + variable]]

    def _counts(self, part: Conjunction, budget: int | None) -> Any:
        goal = part[0]
        if isinstance(goal, Comparison | OneOf) and goal.variable < len(self.types):
            domain = self.store.domains[self.types[goal.variable]]
            if isinstance(goal, OneOf):
                return np.isin(self.rows[:, 1 + goal.variable], domain.encode(goal.values))
            numbers = self.numbers(goal.variable)
            return numbers >= goal.threshold if goal.op == ">=" else numbers <= goal.threshold

        def make() -> Floats:
            step = _first_step(part, len(self.types), None)
            if step is None or not step.rest:
                if listed := self._from_facts(part):
                    return listed[1].astype(np.float64)
                plan, everyone = plan_for(self.store, self.types, part), np.arange(len(self.rows))
                return plan.solve(self.rows, everyone, budget=budget)[:, COUNT].copy()
            link, far = self.follow(step.goals, step.kept)
            return link.add(far.counts(step.rest))

        return self.once((part, budget), make, _bytes, dear=budget is not None)

    def _from_rows(self, goals: Conjunction, budget: int | None) -> tuple[Plan, Longs, Rows]:
        """A plan, how many solutions each row has, and their registers in turn."""
        plan = plan_for(self.store, self.types, goals)
        return plan, *plan.solutions(self.rows, np.arange(len(self.rows)), EVERY, budget)

    def _from_facts(self, goals: Conjunction) -> tuple[Plan, Longs, Rows] | None:
        """As `_from_rows`, if so few facts match that it is quicker to start from them."""
        store, size, arity = self.store, len(self.rows), len(self.types)
        named = [goal for goal in goals if isinstance(goal, Literal)]
        if size < LEAST_FROM_FACTS or not any(_is_rare(store, goal, size) for goal in named):
            return None
        if not {term for goal in named for term in goal.args}.issuperset(range(arity)):
            return None
        shape = store.worlds, *(len(store.domains[name]) for name in self.types)
        plan, worlds = plan_for(store, (), goals), np.arange(store.worlds)
        if math.prod(shape) >= 2**63 or tuple(map(plan.types.get, range(arity))) != self.types:
            return None

        def ordered() -> tuple[Longs, Longs]:
            return np.unique(np.ravel_multi_index(tuple(self.rows.T), shape), return_index=True)

        keys, places = self.once("ordered", ordered, lambda found: 2 * found[0].nbytes)
        if len(keys) < size:  # a row is there twice
            return None
        try:
            starts = worlds.astype(np.int32).reshape(-1, 1)
            counts, found = plan.solutions(starts, worlds, EVERY, STEPS_A_ROW * size)
        except TooCostlyError:
            return None
        wanted = np.ravel_multi_index((np.repeat(worlds, counts), *found.T[:arity]), shape)
        nearest = keys.searchsorted(wanted).clip(max=size - 1)
        matched = np.flatnonzero(keys[nearest] == wanted)
        owners = places[nearest[matched]]
        return (
            plan,
            np.bincount(owners, minlength=size),
            found[matched[owners.argsort(kind="stable")]],
        )

    def _measured(self, quantity: Quantity) -> Floats:
        """Follow the links to the measured variable. What branches off on the way is a weight."""
        statistic, variable, goals = quantity.statistic, quantity.variable, quantity.body
        if variable is None:
            return measure(statistic, [], [self.counts(goals)], np.ones(len(self.rows)))
        frame, links = self, []
        weights: list[Floats | None] = []
        while variable >= len(frame.types):
            every = _parts(goals, len(frame.types))
            onward = next(p for p in every if any(variable in variables(goal) for goal in p))
            aside = tuple(goal for part in every if part is not onward for goal in part)
            weights.append(frame.counts(aside) if aside else None)
            step = _first_step(onward, len(frame.types), variable) or _Step(
                onward, (variable,), (), 0
            )
            link, frame = frame.follow(step.goals, step.kept)
            if not len(frame.rows):
                return np.full(len(self.rows), np.nan)
            links.append(link)
            goals, variable = step.rest, step.measured
        weights.append(frame.counts(goals) if goals else None)
        codes = frame.rows[:, 1 + variable].astype(np.float64)
        return measure(
            statistic, links, weights, codes if statistic == "distinct" else frame.numbers(variable)
        )


def _is_chain(step: _Step) -> bool:
    """Whether other literals follow the first, and none of them joins back."""
    later = [p for p in _parts(step.rest, len(step.kept)) if isinstance(p[0], Literal)]
    return bool(later) and all(_first_step(part, len(step.kept), None) for part in later)


def _is_rare(store: Store, goal: Literal, rows: int) -> bool:
    """Whether the literal is likely to match far fewer facts than there are rows."""
    if goal.key not in store.tables:
        return False
    spreads = zip(goal.args, store.spread(goal.key), strict=True)
    share = math.prod(spread for term, spread in spreads if isinstance(term, str))
    return 4 * len(store.tables[goal.key].rows) < rows * share


def combined(op: str, left: Floats, right: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        return left - right if op == "-" else left / np.where(right == 0, np.nan, right)


def frame_of(store: Store, types: tuple[str, ...], rows: Rows) -> tuple[Frame, Longs]:
    """A frame that has these examples, and where they are in it."""
    size = len(store.domains[types[0]])
    if len(types) > 1 or store.worlds * size > max(SMALL_FRAME, len(rows) / SHARED_SHARE):
        return Frame(store, types, rows), np.arange(len(rows))

    def everyone() -> Frame:
        slots = np.arange(store.worlds * size, dtype=np.int32)
        return Frame(store, types, np.column_stack(np.divmod(slots, max(size, 1))))

    return store.once(("everyone", types), everyone), store.slots(rows, 0, types[0]).astype(
        np.int64
    )


_parts = lru_cache(maxsize=2**14)(parts)


@lru_cache(maxsize=2**14)
def _first_step(part: Conjunction, arity: int, measured: int | None) -> _Step | None:
    """None if the part joins back on the frame's variables, which takes a proof."""
    leaving = [g for g in part if isinstance(g, Literal) and any(v < arity for v in variables(g))]
    if len(leaving) != 1:
        return None
    rest = [goal for goal in part if goal is not leaving[0]]
    later = {measured, *(variable for goal in rest for variable in variables(goal))}
    own = dict.fromkeys(v for v in variables(leaving[0]) if v >= arity)
    kept = tuple(variable for variable in own if variable in later)
    numbers = {
        variable: kept.index(variable) if variable in kept else variable + len(kept)
        for variable in later
        if variable is not None
    }
    # Numbered alike, equal literals share their link.
    tidy = {variable: arity + place for place, variable in enumerate(own)}
    return _Step(
        (renamed(leaving[0], tidy),),
        tuple(tidy[variable] for variable in kept),
        tuple(renamed(goal, numbers) for goal in rest),
        numbers.get(-1 if measured is None else measured, 0),
    )


def _distinct(rows: Rows) -> tuple[Longs, Any]:
    """A place of each distinct row, and which of those each row is."""
    keys = row_keys(rows)
    if not len(keys) or (size := int(keys.max()) + 1) > 8 * len(keys) + 1024:
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        return first, which.astype(np.int32)
    places = np.full(size, -1)
    places[keys] = np.arange(len(keys))
    taken = places >= 0
    return places[taken], (taken.cumsum(dtype=np.int32) - 1)[keys]


def _bytes(values: NDArray[Any]) -> int:
    return values.nbytes
