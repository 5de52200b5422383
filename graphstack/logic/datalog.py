"""Bottom-up, semi-naive evaluation of background rules, a set of bindings at a time."""

import operator
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from graphstack.errors import GraphstackError
from graphstack.logic.clauses import is_comparison, mentioned
from graphstack.logic.facts import Facts, Key, rows_of, show
from graphstack.logic.rules import Literal, Not, Rule
from graphstack.logic.stratify import in_order
from graphstack.logic.tokens import amount

MAX_DERIVED = 2_000_000
MAX_JOIN = 5_000_000  # bindings that one goal may give
MAX_STEPS = 50_000_000  # bindings in all

Row = tuple[str, ...]
_ORDERS = {"<": operator.lt, "=<": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMERIC = {**_ORDERS, "=:=": operator.eq, "=\\=": lambda a, b: a < b or a > b}


def derive(strata: list[list[Rule]], facts: Facts) -> dict[Key, set[Row]]:
    """All the facts, stated ones too, of each predicate that has rules and any facts."""
    evaluation = _Evaluation(facts)
    for rules in strata:
        evaluation.saturate(rules)
    heads = dict.fromkeys(rule.head.signature for rules in strata for rule in rules)
    return {key: rows for key in heads if (rows := evaluation.relation(key).rows)}


class _Relation:
    def __init__(self, rows: set[Row]) -> None:
        self.rows = rows
        self._indexes: dict[tuple[int, ...], dict[Row, list[Row]]] = {}

    def index(self, places: tuple[int, ...]) -> dict[Row, list[Row]]:
        if places not in self._indexes:
            self._indexes[places] = defaultdict(list)
            self._enter(places, self.rows)
        return self._indexes[places]

    def add(self, rows: set[Row]) -> None:
        self.rows |= rows
        for places in self._indexes:
            self._enter(places, rows)

    def _enter(self, places: tuple[int, ...], rows: Iterable[Row]) -> None:
        index, key = self._indexes[places], _picker(places)
        for row in rows:
            index[key(row)].append(row)


class _Bindings:
    """A table with a column for each of `names`."""

    def __init__(self, names: list[int], rows: Collection[Row]) -> None:
        self.names, self.rows = names, rows

    def reader(self, terms: Sequence[int | str]) -> Callable[[Row], Row]:
        """A function from a row to the values of these variables and constants."""
        constants = tuple(term for term in terms if isinstance(term, str))
        layout = [*self.names, *constants]
        pick = _picker([layout.index(term) for term in terms])
        return (lambda row: pick(row + constants)) if constants else pick

    def keeping(self, wanted: set[int]) -> "_Bindings":
        names = [name for name in self.names if name in wanted]
        if names == self.names:
            return self
        return _Bindings(names, set(map(self.reader(names), self.rows)))


class _Evaluation:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._relations: dict[Key, _Relation] = {}
        self._derived = self._steps = 0
        self._head: Key = ("", 0)

    def relation(self, key: Key) -> _Relation:
        if key not in self._relations:
            stated = rows_of(self._facts[key]) if key in self._facts else set()
            self._relations[key] = _Relation(stated)
        return self._relations[key]

    def saturate(self, rules: list[Rule]) -> None:
        """After the first round, a rule runs only from the facts that the last round added."""
        triggers: dict[Key, list[tuple[Rule, Literal, list[Any]]]] = defaultdict(list)
        heads = {rule.head.signature for rule in rules}
        for rule in rules:
            for place, goal in enumerate(rule.body):
                if (
                    isinstance(goal, Literal)
                    and goal.signature in heads
                    and not is_comparison(goal)
                ):
                    others = rule.body[:place] + rule.body[place + 1 :]
                    rest = in_order(rule, others, mentioned([goal]), mentioned([rule.head, goal]))
                    triggers[goal.signature].append((rule, goal, rest))
        fresh: dict[Key, set[Row]] = defaultdict(set)
        for rule in rules:
            body = in_order(rule, rule.body, set(), mentioned([rule.head]))
            self._fire(rule, _Bindings([], [()]), body, fresh)
        while fresh:
            key, rows = fresh.popitem()
            news = _Relation(rows)
            for rule, goal, rest in triggers[key] if rows else ():
                self._fire(rule, self._join(_Bindings([], [()]), goal, news), rest, fresh)

    def _fire(
        self, rule: Rule, start: _Bindings, body: list[Any], fresh: dict[Key, set[Row]]
    ) -> None:
        self._head = rule.head.signature
        solved = self._solve(start, body, mentioned([rule.head]))
        relation = self.relation(rule.head.signature)
        rows = set(map(solved.reader(rule.head.args), solved.rows)) - relation.rows
        self._derived += len(rows)
        if self._derived > MAX_DERIVED:
            raise self._too_much(f"derives more than {MAX_DERIVED:,} facts")
        relation.add(rows)
        fresh[rule.head.signature] |= rows

    def _solve(self, bindings: _Bindings, body: Sequence[Any], wanted: set[int]) -> _Bindings:
        needed = [wanted]  # after each goal, last first
        for goal in reversed(body[1:]):
            needed.append(needed[-1] | mentioned([goal]))
        for goal in body:
            if isinstance(goal, Not):
                bindings = self._without(bindings, goal)
            elif is_comparison(goal):
                bindings = _compare(bindings, goal)
            else:
                bindings = self._join(bindings, goal, self.relation(goal.signature), needed[-1])
            bindings = bindings.keeping(needed.pop())
        return bindings

    def _without(self, bindings: _Bindings, negation: Not) -> _Bindings:
        asked = bindings.keeping(mentioned([negation]))
        proved = set(self._solve(asked, negation.body, set(asked.names)).rows)
        read = bindings.reader(asked.names)
        return _Bindings(bindings.names, [row for row in bindings.rows if read(row) not in proved])

    def _join(
        self, left: _Bindings, call: Literal, relation: _Relation, needed: set[int] | None = None
    ) -> _Bindings:
        args = call.args
        given = tuple(i for i, arg in enumerate(args) if isinstance(arg, str) or arg in left.names)
        new = {arg: i for i, arg in enumerate(args) if isinstance(arg, int) and i not in given}
        repeats = [(i, new[a]) for i, a in enumerate(args) if isinstance(a, int) and a in new]
        repeats = [(i, j) for i, j in repeats if i != j]
        kept = [arg for arg in new if needed is None or arg in needed]
        index, key = relation.index(given), left.reader([args[i] for i in given])
        pick = _picker([new[arg] for arg in kept])
        keys = list(map(key, left.rows))
        endings = {
            each: {
                pick(row)
                for row in index.get(each, ())
                if all(row[i] == row[j] for i, j in repeats)
            }
            if repeats
            else set(map(pick, index.get(each, ())))
            for each in set(keys)
        }
        self._spend(sum(len(endings[each]) for each in keys))
        rows = [row + end for row, k in zip(left.rows, keys, strict=True) for end in endings[k]]
        return _Bindings([*left.names, *kept], rows)

    def _spend(self, bindings: int) -> None:
        self._steps += bindings
        if bindings > MAX_JOIN:
            raise self._too_much(f"joins {bindings:,} combinations; the limit is {MAX_JOIN:,}")
        if self._steps > MAX_STEPS:
            raise self._too_much(f"takes the rules past {MAX_STEPS:,} combinations in all")

    def _too_much(self, what: str) -> GraphstackError:
        return GraphstackError(
            f"The background rule for {show(self._head)} {what}. Narrow the rule, or remove it."
        )


def _compare(bindings: _Bindings, call: Literal) -> _Bindings:
    free = [arg for arg in call.args if isinstance(arg, int) and arg not in bindings.names]
    if free:
        value = bindings.reader([arg for arg in call.args if arg not in free])
        return _Bindings([*bindings.names, *free], [row + value(row) for row in bindings.rows])
    read = bindings.reader(call.args)
    verdicts = {pair: _holds(call.name, *pair) for pair in set(map(read, bindings.rows))}
    return _Bindings(bindings.names, [row for row in bindings.rows if verdicts[read(row)]])


def _holds(name: str, left: str, right: str) -> bool:
    if name in _NUMERIC:
        return bool(_NUMERIC[name](amount(left), amount(right)))
    return (left == right) == (name == "=")


def _picker(places: Sequence[int]) -> Callable[[Row], Row]:
    if len(places) > 1:
        return operator.itemgetter(*places)
    return operator.itemgetter(slice(places[0], places[0] + 1) if places else slice(0))
