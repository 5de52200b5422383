"""A conjunction as one Cypher expression: whether it has a solution, or a sum over them all.

Each literal becomes a loop over a list, as in any(paper2 IN cites_1 WHERE 'w7' IN paper2.word).
Goals that share no unbound variable are solved apart, so that they never multiply the search.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from graphstack.data import Predicate
from graphstack.data.times import SECONDS_A_DAY
from graphstack.graph.cypher import literal
from graphstack.logic.rules import (
    ADDED,
    CALENDAR,
    Aggregate,
    Amount,
    Arithmetic,
    Comparison,
    Conjunction,
    Ensemble,
    Literal,
    OneOf,
    Quantity,
    Window,
    as_ratio,
    way_to,
)
from graphstack.translate.cypher.places import NOW, Facts, Places
from graphstack.translate.cypher.surroundings import Found, stem

# The facts of a stacked predicate that have a node at a place, given all arguments that are bound.
Stacked = Callable[[Predicate, int | None, str, Sequence[str | None]], Facts | None]
Bound = Mapping[int, str]
Constant = str | float | tuple[str, ...]


class _Amount(NamedTuple):
    """Stands among the goals for the variable that is summed."""

    variable: int


class _Since(NamedTuple):
    """The variable's date is at least `start` and before `end`, which are expressions."""

    variable: int
    start: str | None
    end: str = NOW


_Goal = Literal | Comparison | OneOf | _Amount | _Since


class _Step(NamedTuple):
    """One literal, or the search for an entity to start from, and what is left after it."""

    loop: tuple[str, str] | None
    tests: list[str]
    bound: Bound
    rest: list[_Goal]


class Translator:
    """`found` gains a name for each list that depends on the example alone, to be found once.

    So do the lists of the nodes within two steps of the example.
    `spell` writes a constant.
    """

    def __init__(self, ensemble: Ensemble, places: Places, stacked: Stacked | None = None) -> None:
        self._places, self._stacked = places, stacked
        self._predicates = {each.key: each for each in ensemble.predicates}
        self.head = head_variables(ensemble.target.types)
        self.home = home_variable(ensemble.target.types, places)
        self.spell: Callable[[Constant], str] = literal
        self.found = Found("")
        self._holders: dict[str, Found] = {}
        self._numbers = count()
        self._types: dict[int, str] = {}

    def holds(self, goals: Conjunction) -> str:
        """True if the goals have a solution; otherwise false or null."""
        plain: list[_Goal] = [goal for goal in goals if not isinstance(goal, Aggregate)]
        tests = self._tests(plain, self._start())
        return _all([*tests, *(self._limit(g) for g in goals if isinstance(g, Aggregate))])

    def solutions(self, goals: Conjunction) -> str:
        """How many solutions there are, of goals whose aggregates are known to hold."""
        return self._total([g for g in goals if not isinstance(g, Aggregate)], self._start())

    def _start(self) -> Bound:
        self._numbers = count(len(self.head) + 1)
        return dict(enumerate(self.head))

    def _limit(self, total: Aggregate) -> str:
        return f"{self.value(total.amount)} {total.op} {self.spell(float(total.threshold))}"

    def value(self, amount: Amount, *, alone: bool = True) -> str:
        """The amount, or null."""
        amount = (isinstance(amount, Quantity) and as_ratio(amount)) or amount
        if isinstance(amount, Arithmetic):
            left, right = (self.value(side, alone=False) for side in amount[1:])
            return f"({left} - {right})" if amount.op == "-" else f"({left} / nullIf({right}, 0.0))"
        if not isinstance(amount, Quantity):
            return self.spell(float(amount))
        if amount.window is not None:
            return self._in_window(amount, amount.window, alone)
        return _STATISTICS[amount.statistic](self, amount, alone)

    def _in_window(self, quantity: Quantity, window: Window, alone: bool) -> str:
        variable, seconds, last, via = window
        if via is not None:
            return self._beyond(quantity, window, via, alone)
        start = f"{NOW} - {self.spell(float(seconds))}" if seconds else None

        def within(*limits: Any) -> Quantity:
            body: Any = (*quantity.body, _Since(variable, *limits))
            return quantity._replace(body=body, window=None)

        def of_dates(fold: _Fold, *limits: Any) -> str:
            return self._folded(within(*limits)._replace(variable=variable), fold, of_dates=True)

        def measured(start: str | None) -> str:
            if quantity.statistic != "moments":
                return self.value(within(start), alone=alone)
            count = f"toFloat(size({of_dates(_DISTINCT, start)}))"
            return f"nullIf({count}, 0.0)" if alone else count

        # Step back from the example's time, a moment at a time.
        back = f"reduce(edge = {NOW}, back IN range(1, {last}) | {{}})".format
        if quantity.statistic == "since":
            first = back(of_dates(_GREATEST, start, "edge")) if last else of_dates(_LEAST, start)
            return f"(({NOW} - {first}) / {SECONDS_A_DAY})"
        if not last:
            return measured(start)
        first = back(f"coalesce({of_dates(_GREATEST, start, 'edge')}, edge)")
        return f"[first IN [{first}] | {measured('first')}][0]"

    def _beyond(self, quantity: Quantity, window: Window, via: int, alone: bool) -> str:
        way: Any = way_to(via, quantity.body)
        newest = self._folded(Quantity("greatest", via, way), _GREATEST, of_dates=True)
        rows = self._total([*way, _Since(via, "newest")], self._start())
        body: Any = (*quantity.body, _Since(via, "newest"))
        value = self._in_window(quantity._replace(body=body), window._replace(via=None), alone)
        empty = "null" if alone or quantity.statistic not in ADDED else "0.0"
        return f"[newest IN [{newest}] | CASE WHEN {rows} = 1 THEN {value} ELSE {empty} END][0]"

    def _calendar(self, quantity: Quantity, alone: bool) -> str:
        part = "dayOfWeek" if quantity.statistic == "weekday" else quantity.statistic
        return f"datetime({{epochSeconds: toInteger(floor({NOW})), timezone: 'Z'}}).{part}"

    def _date(self, variable: int, bound: Bound) -> str:
        """The example's own row is in no window."""
        is_own = variable < len(self.head)
        return "null" if is_own else str(self._places.date(self._types[variable], bound[variable]))

    def _visible(self, type_name: str, value: str) -> list[str]:
        date = self._places.date(type_name, value)
        return [f"{date} < {NOW}"] if date else []

    def _added(self, quantity: Quantity, alone: bool) -> str:
        added = [] if quantity.variable is None else [_Amount(quantity.variable)]
        total = self._total([*quantity.body, *added], self._start())
        if alone and added:
            return f"CASE WHEN {self.holds(quantity.body)} THEN {total} END"
        return f"nullIf({total}, 0.0)" if alone else f"({total})"

    def _extreme(self, quantity: Quantity, alone: bool) -> str:
        return self._folded(quantity, _GREATEST if quantity.statistic == "greatest" else _LEAST)

    def _distinct(self, quantity: Quantity, alone: bool) -> str:
        return f"nullIf(toFloat(size({self._folded(quantity, _DISTINCT)})), 0.0)"

    def _folded(self, quantity: Quantity, fold: "_Fold", *, of_dates: bool = False) -> str:
        """The fold of the measured variable's values, over the loops that lead to it."""

        def folded(goals: Sequence[_Goal], bound: Bound, before: str) -> str:
            every = _apart(goals, bound)
            onward = next(part for part in every if any(isinstance(g, _Amount) for g in part))
            tests = [t for part in every if part is not onward for t in self._proof(part, bound)]
            if not _unbound(onward[0], bound):
                variable = quantity.variable or 0
                value = self._date(variable, bound) if of_dates else bound[variable]
                inner = (
                    value if before == "null" else fold.joined.format(before=before, value=value)
                )
            else:
                step = self._step(onward, bound, once=False)
                if step.loop is None:
                    tests, inner = [*tests, *step.tests], folded(step.rest, step.bound, before)
                else:
                    item, items = step.loop
                    each = _unless(
                        step.tests,
                        folded(step.rest, step.bound, f"so_far_{item}"),
                        f"so_far_{item}",
                    )
                    loop = f"{item} IN coalesce({items}, [])"
                    inner = f"reduce(so_far_{item} = {before}, {loop} | {each})"
            return _unless(tests, inner, before)

        return folded([*quantity.body, _Amount(quantity.variable or 0)], self._start(), fold.empty)

    def _tests(self, goals: Sequence[_Goal], bound: Bound) -> list[str]:
        return [test for part in _apart(goals, bound) for test in self._proof(part, bound)]

    def _proof(self, part: list[_Goal], bound: Bound) -> list[str]:
        if isinstance(goal := part[0], Comparison) and goal.variable in bound:
            return [f"{bound[goal.variable]} {goal.op} {self.spell(float(goal.threshold))}"]
        if isinstance(goal, OneOf) and goal.variable in bound:
            return [self._is_among(bound[goal.variable], self._types[goal.variable], goal.values)]
        if isinstance(goal, _Since) and goal.variable in bound:
            date = self._date(goal.variable, bound)
            ends = goal.end != NOW or goal.variable < len(self.head)  # else its literal tested that
            return [f"{date} >= {goal.start}"] * bool(goal.start) + [f"{date} < {goal.end}"] * ends
        step = self._step(part, bound, once=False)
        tests = _needed([*step.tests, *self._tests(step.rest, step.bound)])
        if step.loop is None:
            return tests
        item, items = step.loop
        if not tests:
            return [f"size({items}) > 0"]
        if len(step.tests) == len(tests) == 1 and tests[0].startswith(f"{item} = "):
            return [f"{tests[0].removeprefix(f'{item} = ')} IN {items}"]
        return [f"any({item} IN {items} WHERE {_all(tests)})"]

    def _total(self, goals: Sequence[_Goal], bound: Bound) -> str:
        return _if(*self._terms(goals, bound))

    def _terms(self, goals: Sequence[_Goal], bound: Bound) -> tuple[list[str], list[str]]:
        """The tests of what is bound already, and the factors of the total if they hold."""
        tests, factors = [], []
        for part in _apart(goals, bound):
            if _unbound(part[0], bound):
                factors.append(self._sum(part, bound))
            elif isinstance(part[0], _Amount):
                factors.append(bound[part[0].variable])
            else:
                tests += self._proof(part, bound)
        return tests, factors

    def _sum(self, part: list[_Goal], bound: Bound) -> str:
        step = self._step(part, bound, once=True)
        more, factors = self._terms(step.rest, step.bound)
        tests = _needed([*step.tests, *more])
        if step.loop is None:
            return _if(tests, factors)
        item, items = step.loop
        if tests:
            items = f"[{item} IN {items} WHERE {_all(tests)}]"
        if not factors:
            return f"coalesce(toFloat(size({items})), 0.0)"
        added = f"sum_{item} + {' * '.join(factors)}"
        return f"coalesce(reduce(sum_{item} = 0.0, {item} IN {items} | {added}), 0.0)"

    def _step(self, part: list[_Goal], bound: Bound, *, once: bool) -> _Step:
        """Take the literal that starts from a known entity and leaves the least open."""
        goal = min(
            (goal for goal in part if isinstance(goal, Literal)),
            key=lambda goal: (self._anchor(goal, bound) is None, len(_unbound(goal, bound))),
        )
        predicate, place = self._predicates[goal.key], self._anchor(goal, bound)
        entities = self._entities(predicate)
        if place is None and entities:
            return self._search(goal, entities[0], part, bound)
        given = [bound.get(term) for term in goal.args]  # type: ignore[arg-type]
        node = self.home if place is None else str(given[place])

        def facts_of(node: str) -> Facts:
            stacked = self._stacked and self._stacked(predicate, place, node, given)
            return stacked or self._places.facts(predicate, place, node, once=once)

        facts, loop, member = facts_of(node), None, ""
        if facts.items is not None:
            new = [of for of, known in zip(predicate.types, given, strict=True) if known is None]
            item = self._fresh(new[0] if len(new) == 1 else "fact")
            of_nodes = any(facts.arguments(item)[each] == item for each in entities)
            items, found = self._list(facts_of, node, predicate.name, of_nodes=of_nodes)
            loop, member = (item, items), item
            if found is not None and found.hop is not None:
                member = f"{item}.node"
                self._holders[member] = found
        tests, bound = [*facts.tests], dict(bound)
        for term, of, value in zip(
            goal.args, predicate.types, facts.arguments(member), strict=True
        ):
            if term not in bound:
                tests += self._visible(of, value)
            if isinstance(term, str):
                tests.append(self._is_constant(value, of, term))
                continue
            self._types[term] = of
            if bound.setdefault(term, value) != value:
                tests.append(f"{value} = {bound[term]}")
        return _Step(loop, tests, bound, [each for each in part if each is not goal])

    def _search(self, goal: Literal, place: int, part: list[_Goal], bound: Bound) -> _Step:
        """No entity of the literal is known: try each one of the right type."""
        of, term = self._predicates[goal.key].types[place], goal.args[place]
        item = self._fresh(of)
        loop = item, self._places.everyone(of, self.home)
        if isinstance(term, int):
            self._types[term] = of
            return _Step(loop, self._visible(of, item), {**bound, term: item}, part)
        variable = -next(self._numbers)
        freed = goal._replace(args=(*goal.args[:place], variable, *goal.args[place + 1 :]))
        rest = [freed if each is goal else each for each in part]
        tests = [self._is_constant(item, of, term), *self._visible(of, item)]
        return _Step(loop, tests, {**bound, variable: item}, rest)

    def _anchor(self, goal: Literal, bound: Bound) -> int | None:
        places = self._entities(self._predicates[goal.key])
        known = [place for place in places if goal.args[place] in bound]
        return min(known, key=lambda place: goal.args[place], default=None)  # the head's first

    def _entities(self, predicate: Predicate) -> list[int]:
        kinds = self._places.kinds
        return [place for place, name in enumerate(predicate.types) if kinds.get(name) == "entity"]

    def _is_constant(self, value: str, type_name: str, constant: str) -> str:
        kind = self._places.kinds[type_name]
        if kind != "number":
            text = self._places.id(type_name, value) if kind == "entity" else value
            return f"{text} = {self.spell(constant)}"
        try:
            return f"{value} = {self.spell(float(constant))}"
        except ValueError:
            return "false"

    def _is_among(self, value: str, type_name: str, values: tuple[str, ...]) -> str:
        kind = self._places.kinds[type_name]
        if kind == "number":
            return f"{value} IN [each IN {self.spell(values)} | toFloat(each)]"
        text = self._places.id(type_name, value) if kind == "entity" else value
        return f"{text} IN {self.spell(values)}"

    def _list(
        self, facts_of: Callable[[str], Facts], node: str, name: str, *, of_nodes: bool
    ) -> tuple[str, Found | None]:
        """An expression for a node's facts: their name, if they are found once for the example."""
        if holder := self._holders.get(node):
            found = holder.named(str(facts_of(str(holder.hop)).items), name, of_nodes=of_nodes)
            return f"{node.removesuffix('.node')}.{found.name}", found
        items = str(facts_of(node).items)
        if node in (*self.head, self.home):
            found = self.found.named(items, name, of_nodes=of_nodes)
            return found.name, found
        return items, None

    def _fresh(self, type_name: str) -> str:
        return f"{stem(type_name)}{next(self._numbers)}"


class _Fold(NamedTuple):
    empty: str
    joined: str


_GREATEST = _Fold("null", "CASE WHEN {before} >= {value} THEN {before} ELSE {value} END")
_LEAST = _Fold("null", "CASE WHEN {before} <= {value} THEN {before} ELSE {value} END")
_DISTINCT = _Fold("[]", "CASE WHEN {value} IN {before} THEN {before} ELSE {before} + [{value}] END")
_STATISTICS = {
    "count": Translator._added,
    "sum": Translator._added,
    "least": Translator._extreme,
    "greatest": Translator._extreme,
    "distinct": Translator._distinct,
    **dict.fromkeys(CALENDAR, Translator._calendar),
}


def head_variables(types: Sequence[str]) -> list[str]:
    """Every variable ends in a number, so none is a keyword or one of the script's own."""
    return [f"{stem(name)}{number}" for number, name in enumerate(types, start=1)]


def home_variable(types: Sequence[str], places: Places) -> str:
    """A node in the example's world."""
    pairs = zip(types, head_variables(types), strict=True)
    return next((name for of, name in pairs if places.kinds.get(of) == "entity"), "listed")


def _unbound(goal: _Goal, bound: Bound) -> set[int]:
    terms = goal.args if isinstance(goal, Literal) else [goal.variable]
    return {term for term in terms if isinstance(term, int) and term not in bound}


def _apart(goals: Sequence[_Goal], bound: Bound) -> list[list[_Goal]]:
    """The groups of goals that unbound variables join; those that need no search come first."""
    groups: list[tuple[set[int], list[_Goal]]] = []
    for goal in goals:
        variables, members = _unbound(goal, bound), [goal]
        for group in [group for group in groups if group[0] & variables]:
            groups.remove(group)
            variables, members = variables | group[0], group[1] + members
        groups.append((variables, members))
    return [members for _, members in sorted(groups, key=lambda group: len(group[0]))]


def _needed(tests: list[str]) -> list[str]:
    """A property that is compared need not also be tested for being there."""

    def is_implied(test: str) -> bool:
        value = test.removesuffix(" IS NOT NULL")
        starts = tuple(f"{value} {op} " for op in ("=", ">=", "<="))
        return value != test and any(other.startswith(starts) for other in tests)

    return [test for test in dict.fromkeys(tests) if not is_implied(test)]


def _all(tests: Sequence[str]) -> str:
    return " AND ".join(tests) or "true"


def _unless(tests: list[str], then: str, otherwise: str) -> str:
    return f"CASE WHEN {_all(tests)} THEN {then} ELSE {otherwise} END" if tests else then


def _if(tests: list[str], factors: list[str]) -> str:
    return _unless(tests, " * ".join(factors) or "1.0", "0.0")
