"""A rule's conditions as sentences."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from graphstack.data import Dataset
from graphstack.data.reading import is_text, sign_of
from graphstack.data.rows import row_keys
from graphstack.logic.conditions import Condition, Conditions, as_threshold, open_parts
from graphstack.logic.rules import (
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
    literals,
    needs_time,
    parts,
    variables,
)
from graphstack.translate import phrases
from graphstack.translate.intervals import Interval, fewer_than, percent, short_number
from graphstack.translate.meanings import Meaning, ShareMeaning
from graphstack.translate.names import Namer, argument_types, series, spaced, uses, variable_types
from graphstack.translate.nouns import OF_NUMBERS, JoinsBack, Nouns, among, determines
from graphstack.translate.past import COUNTS, PastWords, calendar_names, in_days, period


class Statement(NamedTuple):
    """A sentence that is true or, if not `holds`, false. It stands for these `conditions`."""

    holds: bool
    text: str
    conditions: Conditions


class _Of(NamedTuple):
    """The topic of all tests of one amount."""

    amount: Amount


class _Shape(NamedTuple):
    """Of a predicate about one entity and a number: does each have at most one, and at least?"""

    single: bool
    total: bool


@dataclass(frozen=True)
class Wording:
    """Words the rules of one ensemble. `meanings` has its stacked predicates, by name."""

    ensemble: Ensemble
    data: Dataset
    meanings: dict[str, Meaning | ShareMeaning] = field(default_factory=dict)
    for_any_data: bool = False  # so a number that no example lacks here may yet be missing
    _shapes: dict[str, _Shape] = field(default_factory=dict)
    _is_whole: dict[str, bool] = field(default_factory=dict)

    def statements(self, conditions: Conditions) -> list[Statement]:
        """What holds, then what does not. Tests of one number or attribute share a sentence."""
        groups: dict[object, list[Condition]] = {}
        if not self.ensemble.counted:
            conditions = tuple(
                each for each in conditions if not self._is_settled(each, conditions)
            )
        held = [each.goals for each in conditions if each.holds and each.goals]
        measured: set[object] = {goals[0] for goals in held if self._is_measure(goals)}
        amounts = [(each, _Of(x.amount)) for each in conditions if (x := self._limit(each.goals))]
        for condition, of in amounts:
            is_shared = sum(other == of for _, other in amounts) > 1
            if condition.holds and (is_shared or isinstance(condition.goals[0], Aggregate)):
                measured.add(of)
        for condition in conditions:
            groups.setdefault(self._topic(condition, measured), []).append(condition)
        namer = Namer(self.ensemble)
        said = [self._statement(topic, tuple(group), namer) for topic, group in groups.items()]
        return sorted(said, key=lambda statement: not statement.holds)

    def lines(self, statements: list[Statement]) -> list[tuple[str, str]]:
        """Each statement after the words that lead into it: for, if, and, unless, and unless."""
        true = [each.text for each in statements if each.holds]
        false = [each.text for each in statements if not each.holds]
        lines = [("and" if place else "if", text) for place, text in enumerate(true)]
        lines += [("and unless" if place else "unless", text) for place, text in enumerate(false)]
        return [*[("for", self.who)] * bool(self.who), *lines] if lines else [("always", "")]

    def text(self, statements: list[Statement]) -> str:
        return "; ".join(f"{word} {text}".strip() for word, text in self.lines(statements))

    @cached_property
    def who(self) -> str:
        """Which name stands for which place of a pair; nothing if an example is one thing."""
        head, name = Namer(self.ensemble).head, self.ensemble.target.name
        if len(head) == 1:
            return ""
        if len(head) == 2 and (verb := phrases.verb_phrase(name)):
            return f"whether {head[0]} {verb} {head[1]}"
        return f"the {'pair' if len(head) == 2 else 'example'} {phrases.functional(name, head)}"

    def noun(self, amount: Amount) -> str:
        """An amount's name."""
        if heard := self._heard(amount):
            return heard.noun(Namer(self.ensemble).head)
        return self._amount(amount, Namer(self.ensemble)).removesuffix(",")

    def value(self, amount: Amount, number: float) -> str:
        """That an example's amount is this number, which is NaN if it has none."""
        namer = Namer(self.ensemble)
        if np.isnan(number):
            with suppress(JoinsBack):
                if isinstance(amount, Quantity) and (said := self._past(namer).too_few(amount)):
                    return said
            return f"there is no value for {self.noun(amount)}"
        if heard := self._heard(amount):
            return heard.says(namer.head, Interval.at(number))
        return self._total(amount, Interval.at(number), namer)

    def number(self, amount: Amount, number: float) -> str:
        """A value of the amount by itself, in its unit."""
        statistic, heard = getattr(amount, "statistic", ""), self._heard(amount)
        if statistic == "share" or (heard and heard.is_share):
            return percent(number)
        if statistic in CALENDAR:
            return calendar_names(statistic)[int(number)]
        if statistic == "since":
            return in_days(Interval.at(number))
        return (
            short_number(number)
            if statistic in COUNTS
            else self._in_unit(amount, Interval.at(number))
        )

    def threshold(self, part: Conjunction) -> Aggregate | None:
        """As `as_threshold`, but a number of which an example has only one is always one amount."""
        limit = as_threshold(part, len(self.ensemble.target.types))
        if limit and isinstance(amount := limit.amount, Quantity) and amount.statistic == "least":
            is_own = not amount.window and self.is_single(amount.body)
            return limit._replace(amount=amount._replace(statistic="greatest")) if is_own else limit
        return limit

    def is_whole(self, type_name: str) -> bool:
        """Whether a type's numbers have no fractions."""
        if type_name not in self._is_whole:
            self._is_whole[type_name] = not (self.data.domains[type_name].numbers % 1).any()
        return self._is_whole[type_name]

    def is_single(self, goals: Conjunction) -> bool:
        """Whether no example can have two solutions, as when each literal leads to a parent."""
        known: set[object] = set(range(len(self.ensemble.target.types)))
        for literal in (goal for goal in goals if isinstance(goal, Literal)):
            given = tuple(i for i, t in enumerate(literal.args) if isinstance(t, str) or t in known)
            is_settled = len(given) == len(literal.args) or literal.name in self.meanings
            if not (is_settled or determines(self.data, literal.key, given)):
                return False
            known.update(literal.args)
        return True

    def attribute(self, part: Conjunction) -> tuple[Quantity, tuple[str, ...]] | None:
        """If the part tests a category's one value: a quantity that names it, and the values."""
        found = [goal for goal in part if isinstance(goal, Literal)]
        named = [(each, t) for each in found for t in each.args if isinstance(t, str)]
        others = [goal for goal in part if not isinstance(goal, Literal)]
        if len(named) + len(others) != 1 or not all(isinstance(g, OneOf) for g in others):
            return None
        if isinstance(tested := next(iter(others), None), OneOf):
            variable, values = tested.variable, tested.values
        else:
            ((literal, text),) = named
            variable, values = 1 + max([len(self.ensemble.target.types) - 1, *uses(part)]), (text,)
            opened = Literal(
                literal.name, tuple(variable if t == text else t for t in literal.args)
            )
            found = [opened if each is literal else each for each in found]
        is_one = self.is_single(tuple(found))
        return (Quantity("greatest", variable, tuple(found)), values) if is_one else None

    def test(self, passed: Conjunction, test: Conjunction) -> str:
        """A test of a tree, with those parts of the tests passed above that it builds on."""
        namer, arity = Namer(self.ensemble), len(self.ensemble.target.types)
        return " and ".join(self._sentence(part, namer) for part in open_parts(passed, test, arity))

    def _heard(self, amount: Amount) -> Meaning | ShareMeaning | None:
        """The stacked predicate whose number for the example itself this is."""
        found = list(literals(amount.body)) if isinstance(amount, Quantity) else []
        head = tuple(range(len(self.ensemble.target.types)))
        is_own = len(found) == 1 and found[0].args[:-1] == head
        return self.meanings.get(found[0].name) if is_own else None

    def _is_settled(self, condition: Condition, conditions: Conditions) -> bool:
        """Whether it denies values of a category that is known to have another."""
        if condition.holds or not (denied := self.attribute(condition.goals)):
            return False
        known = (self.attribute(each.goals) for each in conditions if each.holds)
        return any(
            each and each[0] == denied[0] and not {*each[1]} & {*denied[1]} for each in known
        )

    def _limit(self, goals: Conjunction) -> Aggregate | None:
        """The goals as one threshold. That something exists is a count of at least 1."""
        if len(parts(goals, len(self.ensemble.target.types))) != 1 or self._is_measure(goals):
            return None
        plain: Any = goals
        limit = self.threshold(goals)
        if self.ensemble.counted and not isinstance(goals[0], Aggregate):
            return None
        return limit or Aggregate(Quantity("count", None, plain), ">=", 1)

    def _topic(self, condition: Condition, measured: set[object]) -> object:
        holds, goals = condition
        first = goals[0] if goals else None
        if (limit := self._limit(goals)) and _Of(limit.amount) in measured:
            return _Of(limit.amount)
        if not isinstance(first, Literal):
            return condition
        if self._is_measure(goals):
            has_value = first in measured or (self._shape(first).total and not self.for_any_data)
            return first if holds or (has_value and len(goals) == 2) else condition
        head = range(len(self.ensemble.target.types))
        own = len(goals) == 1 and len(first.args) == 2 and first.args[0] in head
        if own and isinstance(first.args[1], str) and self._kinds(first)[1] != "entity":
            return holds, first.name, first.args[0]
        return condition

    def _statement(self, topic: object, group: Conditions, namer: Namer) -> Statement:
        if isinstance(topic, Condition):
            if not topic.holds and (fewer := self._fewer(topic.goals, namer)):
                return Statement(True, fewer, group)
            return Statement(topic.holds, self._sentence(topic.goals, namer), group)
        if isinstance(topic, Literal | _Of):
            interval = Interval()
            for holds, goals in group:
                for limit in [self._limit(goals)] if isinstance(topic, _Of) else goals:
                    if isinstance(limit, Comparison | Aggregate):
                        interval = interval.within(limit, holds=holds)
            if isinstance(topic, _Of):
                return Statement(True, self._total(topic.amount, interval, namer), group)
            subjects = [namer.head[term] for term in topic.args[:-1] if isinstance(term, int)]
            if topic.name not in self.meanings:
                with suppress(JoinsBack):
                    noun = self._nouns((topic,), namer).quantity(
                        Quantity("greatest", int(topic.args[-1]), ())
                    )
                    words = self._range(interval, argument_types(topic, self.ensemble)[-1])
                    return Statement(True, f"{noun} is {words}", group)
            return Statement(True, self._ranged(topic, subjects, interval), group)
        found = [goal for _, goals in group for goal in goals if isinstance(goal, Literal)]
        holds, values = group[0].holds, [phrases.value(str(each.args[1])) for each in found]
        lead = self._sentence((found[0],), namer).removesuffix(values[0])
        return Statement(holds, lead + series(values, "and" if holds else "or"), group)

    def _fewer(self, goals: Conjunction, namer: Namer) -> str | None:
        """That a count is not reached, said with no "unless"."""
        if len(goals) != 1 or not isinstance(limit := goals[0], Aggregate):
            return None
        if needs_time(limit.amount):
            with suppress(JoinsBack):
                return self._past(namer).fewer(limit)
        elif getattr(limit.amount, "statistic", "") in COUNTS and limit.op == ">=":
            return self._counted(limit.amount, fewer_than(limit.threshold), namer)
        return None

    def _counted(self, amount: Amount, number: str, namer: Namer) -> str:
        if isinstance(amount, Quantity) and amount.statistic == "count" and not amount.window:
            with suppress(JoinsBack):
                if said := self._nouns(amount.body, namer).there_are(number):
                    return said
        number = "0" if number == "no" else number.replace("fewer than", "under")
        return f"{self._amount(amount, namer)} is {number}"

    def _share(self, quantity: Quantity, interval: Interval, namer: Namer) -> str:
        if quantity.window:
            things, asked = self._past(namer).share(quantity, quantity.window)
        else:
            nouns = self._nouns(quantity.body, namer)
            both = self._nouns(quantity.body + quantity.condition, namer)
            things, asked = nouns.rows(None), nouns.condition(both)
        part = interval.in_percent()
        part = {"0%": "none", "100%": "all"}.get(part, part)
        asked = asked.removeprefix("that ").replace(" and that have ", " and have ")
        return f"{part} of {things}{',' * (' that ' in things)} {asked}"

    def _sentence(self, goals: Conjunction, namer: Namer) -> str:
        said = []
        for part in parts(goals, len(namer.head)):
            if isinstance(part[0], Aggregate):
                said.append(self._total(part[0].amount, Interval().within(part[0]), namer))
                continue
            try:
                said.append(self._nouns(part, namer).sentence())
            except JoinsBack:
                said.append(self._conjunction(part, namer, {}, set()))
        return " and ".join(said) or "anything"

    def _nouns(self, goals: Conjunction, namer: Namer, window: Window | None = None) -> Nouns:
        if any(literal.name in self.meanings for literal in literals(goals)):
            raise JoinsBack
        head = namer.head if len(namer.head) > 1 else ["it"]
        return Nouns(goals, self.ensemble, self.data, head, self._range, window)

    def _past(self, namer: Namer) -> PastWords:
        return PastWords(self.data, lambda goals, window: self._nouns(goals, namer, window))

    def _conjunction(
        self,
        goals: Conjunction,
        namer: Namer,
        known: dict[int, str],
        kept: set[int],
        total: Quantity | None = None,
    ) -> str:
        """With a name for each variable, for goals that join back. `known` gains the names."""
        mentions = uses(goals, total)
        mentions.update([*kept, *known, *range(len(namer.head))])
        intervals: dict[int, Interval] = {}
        for goal in goals:
            if isinstance(goal, Comparison):
                intervals[goal.variable] = intervals.get(goal.variable, Interval()).within(goal)
                mentions[goal.variable] -= 1
        folded = self._folded(goals, mentions, intervals)
        hidden = {v for v, count in mentions.items() if count == 1 and v not in intervals} | folded
        names = namer.names(goals, {**dict.fromkeys(hidden, ""), **known})
        new = [
            name for v, name in names.items() if name and v >= len(namer.head) and v not in known
        ]
        known.update({variable: name for variable, name in names.items() if name})
        sentences = [self._literal(g, names, intervals) for g in goals if isinstance(g, Literal)]
        types = variable_types(goals, self.ensemble)
        for variable in sorted(intervals.keys() - folded):
            range_words = self._range(intervals[variable], types.get(variable, ""))
            sentences.append(f"{names[variable]} is {range_words}")
        sentences += [
            f"{names[g.variable]} is {among(g.values)}" for g in goals if isinstance(g, OneOf)
        ]
        text = " and ".join(sentences) or "anything"
        return f"for some {series(new)}, {text}" if new and total is None else text

    def _folded(
        self, goals: Conjunction, mentions: Counter[int], intervals: dict[int, Interval]
    ) -> set[int]:
        """The numbers that need no name, because a sentence can end with their range."""
        ends = {
            goal.args[-1]
            for goal in goals
            if isinstance(goal, Literal)
            and (goal.name in self.meanings or self._is_attribute(goal))
        }
        return {variable for variable in intervals if variable in ends and mentions[variable] == 1}

    def _literal(
        self, literal: Literal, names: dict[int, str], intervals: dict[int, Interval]
    ) -> str:
        name, args = literal
        words = [names[t] if isinstance(t, int) else phrases.value(t) for t in args]
        if args and isinstance(args[-1], int) and args[-1] in intervals and not words[-1]:
            return self._ranged(
                literal, [word or "something" for word in words[:-1]], intervals[args[-1]]
            )
        if name in self.meanings:
            return self.meanings[name].says([word for word in words if word], None)
        types = argument_types(literal, self.ensemble)
        vague = [word or f"some {spaced(of)}" for word, of in zip(words, types, strict=True)]
        if len(args) == 1:
            return phrases.flag(name, vague[0])
        if self._is_attribute(literal) and is_text(self.data, literal.key):
            return f"the {spaced(name)} of {vague[0]} mentions {words[1] or 'a common word'}"
        if self._is_attribute(literal):
            if not words[1] and not phrases.verb_phrase(name):
                return f"{vague[0]} has some {spaced(name)}"
            return f"{phrases.attribute(name, vague[0])} {words[1] or 'something'}"
        if len(args) == 2 and (verb := phrases.verb_phrase(name)):
            # Not "Atom is in molecule Molecule".
            verb = verb.removesuffix(f" {spaced(types[1])}") if isinstance(args[1], int) else verb
            return f"{vague[0]} {verb} {vague[1]}"
        return phrases.functional(name, vague)

    def _ranged(self, literal: Literal, subjects: list[str], interval: Interval) -> str:
        if literal.name in self.meanings:
            return self.meanings[literal.name].says(subjects, interval)
        words = self._range(interval, argument_types(literal, self.ensemble)[-1])
        lead = phrases.measure if self._shape(literal).single else phrases.attribute
        return f"{lead(literal.name, subjects[0])} {words}"

    def _total(self, amount: Amount, interval: Interval, namer: Namer) -> str:
        with suppress(JoinsBack):
            if needs_time(amount) and (said := self._past(namer).sentence(amount, interval)):
                return said
        statistic = amount.statistic if isinstance(amount, Quantity) else None
        if statistic in COUNTS:
            return self._counted(amount, interval.in_counts(), namer)
        if isinstance(amount, Quantity) and statistic == "share":
            with suppress(JoinsBack):
                return self._share(amount, interval, namer)
        return f"{self._amount(amount, namer)} is {self._in_unit(amount, interval)}"

    def _in_unit(self, amount: Amount, interval: Interval) -> str:
        statistic = amount.statistic if isinstance(amount, Quantity) else None
        if isinstance(amount, Quantity) and statistic in OF_NUMBERS:
            name = variable_types(amount.body, self.ensemble)[amount.variable or 0]
            if statistic == "sum":
                return interval.in_words(np.empty(0), self._sign(name))
            meaning = self.meanings.get(getattr(amount.body[-1], "name", ""))
            if meaning and meaning.is_share:
                return interval.in_percent()
            return self._range(interval, name, is_value=statistic != "mean")
        return interval.in_percent() if statistic == "share" else interval.in_words(np.empty(0))

    def _amount(self, amount: Amount, namer: Namer) -> str:
        if isinstance(amount, Arithmetic):
            left, right = (
                f"({self._amount(x, namer)})"
                if isinstance(x, Arithmetic)
                else self._amount(x, namer)
                for x in amount[1:]
            )
            return f"{left} {'minus' if amount.op == '-' else 'divided by'} {right}"
        if not isinstance(amount, Quantity):
            return f"{amount:g}"
        statistic, variable, body, condition, window = amount
        with suppress(JoinsBack):
            if needs_time(amount):
                return self._past(namer).noun(amount)
            if body[1:] and isinstance(last := body[-1], Literal) and last.name in self.meanings:
                noun, others = self.meanings[last.name].noun([]), self._nouns(body[:-1], namer)
                noun = re.sub("^the ", "each one's ", noun)
                return f"the {OF_NUMBERS[statistic]}, over {others.rows(None)}, of {noun}"
            asked = self._nouns(body + condition, namer) if condition else None
            return self._nouns(body, namer).quantity(amount, asked)
        if window is not None:
            return self._in_window(amount, window, namer)
        if statistic == "share":
            return self._amount(as_ratio(amount) or 0.0, namer)
        names: dict[int, str] = {}
        every = set(variable_types(body, self.ensemble)) if variable is None else set()
        compared = {goal.variable for goal in body if isinstance(goal, Comparison)}
        said = self._conjunction(body, namer, names, every - compared, amount)
        if variable is None:
            own = [name for variable, name in names.items() if variable >= len(namer.head)]
            return f"the number of {series(own or ['ways'])} such that {said},"
        word = "number of different" if statistic == "distinct" else OF_NUMBERS[statistic]
        return f"the {word} {names[variable]}, where {said},"

    def _in_window(self, quantity: Quantity, window: Window, namer: Namer) -> str:
        """With a name for each variable, for a window whose goals join back."""
        statistic, variable, body, condition, _ = quantity
        names: dict[int, str] = {}
        kept = {window.variable, *(v for goal in condition for v in variables(goal))}
        said = self._conjunction(body, namer, names, kept, quantity)
        rows = names[window.variable]
        what = {
            "count": f"number of {rows}",
            "share": f"share of {rows}",
            "moments": f"number of dates of {rows}",
            "since": f"days since the first {rows}",
            "distinct": f"number of different {names.get(variable or 0)}",
        }.get(statistic) or f"{OF_NUMBERS[statistic]} {names[variable or 0]}"
        if condition:
            what += f" for which {self._conjunction(condition, namer, names, set(), quantity)}"
        last = f", at its last {window.last} dates" if window.last else ""
        said += f" and {names[window.via]} is the latest such" if window.via is not None else ""
        return f"the {what}, where {said} and {rows} is dated {period(window)}{last},"

    def _is_measure(self, goals: Conjunction) -> bool:
        """Whether the goals only set limits to a number that the example has at most one of."""
        if len(goals) < 2 or not isinstance(literal := goals[0], Literal) or not literal.args:
            return False
        head = range(len(self.ensemble.target.types))
        return (
            all(term in head for term in literal.args[:-1])
            and all(isinstance(g, Comparison) and g.variable == literal.args[-1] for g in goals[1:])
            and self._shape(literal).single
        )

    def _kinds(self, literal: Literal) -> list[str]:
        types = argument_types(literal, self.ensemble)
        return [self.ensemble.kinds.get(name, "entity") for name in types]

    def _is_attribute(self, literal: Literal) -> bool:
        return [kind == "entity" for kind in self._kinds(literal)] == [True, False]

    def _range(self, interval: Interval, type_name: str, *, is_value: bool = True) -> str:
        domain = self.data.domains.get(type_name)
        if domain is None or domain.kind != "number":
            return interval.in_words()
        if domain.is_time:
            return interval.in_time(domain.numbers)
        if is_value and self.is_whole(type_name) and interval.point is None:
            interval = interval.whole()
        return interval.in_words(domain.numbers, self._sign(type_name))

    def _sign(self, type_name: str) -> str:
        """The % or currency that the source wrote beside the numbers of a type."""
        own = (each for each in self.ensemble.predicates if each.types[-1:] == (type_name,))
        return next((sign_of(self.ensemble.reading, each) for each in own), "")

    def _shape(self, literal: Literal) -> _Shape:
        if literal.name in self.meanings:
            return _Shape(single=True, total=True)
        if literal.key not in self._shapes:
            table, shape = self.data.tables.get(literal.key), _Shape(False, False)
            if table is not None and self._is_attribute(literal):
                owners = len(np.unique(row_keys(table.rows[:, :2])))
                everyone = self.data.entities.get(table.predicate.types[0], ())
                shape = _Shape(owners == len(table.rows), owners == len(everyone))
            self._shapes[literal.key] = shape
        return self._shapes[literal.key]
