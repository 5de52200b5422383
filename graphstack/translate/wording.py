"""A rule's conditions as sentences."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from graphstack.data import Dataset
from graphstack.data.rows import row_keys
from graphstack.logic.conditions import Condition, Conditions
from graphstack.logic.rules import (
    Aggregate,
    Comparison,
    Conjunction,
    Ensemble,
    Goal,
    Literal,
    Quantity,
)
from graphstack.translate import phrases
from graphstack.translate.intervals import Interval
from graphstack.translate.meanings import Meaning, ShareMeaning
from graphstack.translate.names import Namer, argument_types, series, spaced, uses, variable_types


class Statement(NamedTuple):
    """A sentence that is true or, if not `holds`, false. It stands for these `conditions`."""

    holds: bool
    text: str
    conditions: Conditions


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
    _shapes: dict[str, _Shape] = field(default_factory=dict)

    def statements(self, conditions: Conditions) -> list[Statement]:
        """What holds, then what does not. Tests of one number or attribute share a sentence."""
        groups: dict[object, list[Condition]] = {}
        measured = {c.goals[0] for c in conditions if c.holds and self._is_measure(c.goals)}
        for condition in conditions:
            groups.setdefault(self._topic(condition, measured), []).append(condition)
        namer = Namer(self.ensemble)
        said = [self._statement(topic, tuple(group), namer) for topic, group in groups.items()]
        return sorted(said, key=lambda statement: not statement.holds)

    def test(self, goals: Conjunction, namer: Namer, known: dict[int, str]) -> str:
        """A test of a tree. `known` names the variables of the tests above, and gains its own."""
        inherited = set(known)
        # Tests below may use any variable, except a number that is only compared.
        compared = {goal.variable for goal in goals if isinstance(goal, Comparison)}
        kept = set(variable_types(goals, self.ensemble)) - (compared - inherited)
        return self._conjunction(goals, namer, known, kept)

    def _topic(self, condition: Condition, measured: set[Goal]) -> object:
        holds, goals = condition
        first = goals[0] if goals else None
        if not isinstance(first, Literal):
            return condition
        if self._is_measure(goals):
            has_value = first in measured or self._shape(first).total
            return first if holds or (has_value and len(goals) == 2) else condition
        head = range(len(self.ensemble.target.types))
        own = len(goals) == 1 and len(first.args) == 2 and first.args[0] in head
        if own and isinstance(first.args[1], str) and self._kinds(first)[1] != "entity":
            return holds, first.name, first.args[0]
        return condition

    def _statement(self, topic: object, group: Conditions, namer: Namer) -> Statement:
        if isinstance(topic, Condition):
            return Statement(topic.holds, self._conjunction(topic.goals, namer, {}, set()), group)
        if isinstance(topic, Literal):
            interval = Interval()
            for holds, goals in group:
                for limit in goals:
                    if isinstance(limit, Comparison):
                        interval = interval.within(limit, holds=holds)
            subjects = [namer.head[term] for term in topic.args[:-1] if isinstance(term, int)]
            return Statement(True, self._ranged(topic, subjects, interval), group)
        literals = [goal for _, goals in group for goal in goals if isinstance(goal, Literal)]
        holds, (name, (subject, _)) = group[0].holds, literals[0]
        values = series((phrases.value(str(x.args[1])) for x in literals), "and" if holds else "or")
        return Statement(
            holds, f"{phrases.attribute(name, namer.head[int(subject)])} {values}", group
        )

    def _conjunction(
        self,
        goals: Conjunction,
        namer: Namer,
        known: dict[int, str],
        kept: set[int],
        total: Quantity | None = None,
    ) -> str:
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
        sentences += [self._total(goal, namer) for goal in goals if isinstance(goal, Aggregate)]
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

    def _total(self, limit: Aggregate, namer: Namer) -> str:
        if not isinstance(total := limit.amount, Quantity):
            raise NotImplementedError("A difference or ratio has no wording.")
        names: dict[int, str] = {}
        every = set(variable_types(total.body, self.ensemble)) if total.variable is None else set()
        compared = {goal.variable for goal in total.body if isinstance(goal, Comparison)}
        body = self._conjunction(total.body, namer, names, every - compared, total)
        if total.variable is not None:
            of = self.data.domains.get(
                variable_types(total.body, self.ensemble).get(total.variable, "")
            )
            interval, is_time = Interval().within(limit), of is not None and of.is_time
            say = interval.in_time if is_time and total.statistic != "sum" else interval.in_words
            amount = say(np.empty(0))
            word = {"mean": "mean", "sum": "total"}[total.statistic]
            return f"the {word} {names[total.variable]} is {amount}, where {body}"
        most = math.floor(limit.threshold)
        amount = f"1 to {most:,}" if most > 1 else f"exactly {most}"
        if limit.op == ">=":
            amount = f"at least {max(1, math.ceil(limit.threshold)):,}"
        own = [name for variable, name in names.items() if variable >= len(namer.head)]
        choices = "choice" if amount.endswith(" 1") else "choices"
        return f"for {amount} {choices} of {series(own or ['value'])}, {body}"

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

    def _range(self, interval: Interval, type_name: str) -> str:
        domain = self.data.domains.get(type_name)
        if domain is None or domain.kind != "number":
            return interval.in_words()
        return (interval.in_time if domain.is_time else interval.in_words)(domain.numbers)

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


def lines_of(statements: list[Statement]) -> list[tuple[str, str]]:
    """Each statement with the word that leads into it: if, and, unless, or."""
    true = [each.text for each in statements if each.holds]
    false = [each.text for each in statements if not each.holds]
    lines = [("and" if place else "if", text) for place, text in enumerate(true)]
    lines += [("or" if place else "unless", text) for place, text in enumerate(false)]
    return lines or [("always", "")]


def sentence_of(statements: list[Statement]) -> str:
    return "; ".join(f"{word} {text}".strip() for word, text in lines_of(statements))
