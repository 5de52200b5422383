"""What each quantity does to a score: for one example in words, and over its range."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from graphstack.data import Rows
from graphstack.engine.proof_kernels import Floats
from graphstack.engine.prover import Tester, solutions
from graphstack.explanations.evidence import Witness
from graphstack.explanations.explanation import Effect
from graphstack.explanations.quantities import Quantities, Topic, numbers_of, usual_rows
from graphstack.logic.conditions import Condition
from graphstack.logic.rules import Aggregate, OneOf, constants_in, literals
from graphstack.model import Level
from graphstack.translate import phrases
from graphstack.translate.intervals import percent
from graphstack.translate.names import plural
from graphstack.translate.subject import Outcome, Subject, wording_of
from graphstack.translate.wording import Statement, Wording

NEGLIGIBLE = 1e-12
# A long list is compared with fewer usual examples, to keep down the pairs of one with another.
MOST_PAIRS, FEWEST_USUAL = 65_536, 16
FEWEST_NEW = 100
POINTS = 40


class Dependence(NamedTuple):
    """The usual examples' mean score if each had one of `values`, or (`without`) had none.

    For a flag or a category, `values` are texts.
    """

    quantity: str
    outcome: str
    values: list[Any]
    scores: list[float]
    without: float | None
    topic: Topic
    wording: Wording


class Effects:
    """Of the quantities that one level tests, on some rows' scores of an outcome.

    `values` is [row, topic], and `usual` is the mean score that they start from.
    """

    def __init__(
        self, subject: Subject, level: Level, wording: Wording, outcome: Outcome, rows: Rows
    ) -> None:
        ensemble, home = wording.ensemble, subject.model.level_data(level.index)
        head, others = ensemble.target.types, usual_rows(subject.data)
        others = others[: max(FEWEST_USUAL, MOST_PAIRS // len(rows))]
        self._quantities = quantities = Quantities(wording, [outcome.output])
        self._own, self._others = Tester(wording.data, head, rows), Tester(home, head, others)
        own, usual = quantities.answers(self._own), quantities.answers(self._others)
        self.usual = outcome.sign * (
            ensemble.base[outcome.output] + quantities.scores(usual).mean()
        )
        self.values = outcome.sign * quantities.effects(own, usual)
        self._wording = wording
        self._nouns = plural(head[0]) if len(head) == 1 and not home.timing else "examples"

    def of(self, place: int, witness: Witness) -> Iterator[Effect]:
        """Those of the row at this place, the largest first."""
        for number in np.argsort(-abs(self.values[place]), kind="stable").tolist():
            if abs(self.values[place, number]) > NEGLIGIBLE:
                yield self.one(place, number, witness)

    def one(self, place: int, number: int, witness: Witness) -> Effect:
        topic = self._quantities.topics[number]
        said = {"number": self._number, "category": self._category, "flag": self._flag}
        actual, usual, text = said[topic.kind](topic, place)
        if topic.kind == "number":
            goals: Any = (Aggregate(topic.about, ">=", 0.0),)
        else:
            goals = topic.about if topic.kind == "flag" else topic.about.body
        facts, votes = witness.evidence([Statement(True, "", (Condition(True, goals),))])
        name, value = self._quantities.name(topic), float(self.values[place, number])
        return Effect(name, value, actual, usual, text, tuple(facts), tuple(v[0] for v in votes))

    def _number(self, topic: Topic, place: int) -> tuple[Any, Any, str]:
        own, others = float(numbers_of(topic, self._own)[place]), numbers_of(topic, self._others)
        known, text = np.sort(others[~np.isnan(others)]), self._wording.value(topic.about, own)
        usual = float(known[len(known) // 2]) if len(known) else None
        if np.isnan(own):
            return None, usual, text + self._as_for(1 - len(known) / len(others))
        meanings = (
            self._wording.meanings.get(each.name)
            for each in literals(getattr(topic.about, "body", ()))
        )
        if any(getattr(each, "is_flag", False) for each in meanings):
            alike = float((known == own).mean())
            return bool(own), alike, text + self._as_for(alike)
        if usual is None or 2 * len(known) < len(others):
            return own, usual, f"{text}, where most {self._nouns} have none"
        if own == usual and (known != own).any():  # its effect is against those that differ
            sides = {"more": (known > own).sum(), "less": (known < own).sum()}
            side = max(sides, key=sides.__getitem__)
            share = percent(sides[side] / len(others))
            return own, usual, f"{text}, where {share} of {self._nouns} have {side}"
        return own, usual, f"{text}, against a usual {self._wording.number(topic.about, usual)}"

    def _category(self, topic: Topic, place: int) -> tuple[Any, Any, str]:
        tester, (_, variable, body, *_) = self._own, topic.about
        found = solutions(tester.data, body, tester.rows[place], 1, tester.head)
        own = found[0][variable] if found else None
        alike = Topic("flag", body if own is None else (*body, OneOf(variable, (own,))))
        share = float(numbers_of(alike, self._others).mean())
        share = 1 - share if own is None else share
        said = "not known" if own is None else phrases.value(own)
        return own, share, f"{self._quantities.name(topic)} is {said}{self._as_for(share)}"

    def _flag(self, topic: Topic, place: int) -> tuple[Any, Any, str]:
        own = bool(numbers_of(topic, self._own)[place])
        share = float((numbers_of(topic, self._others) == own).mean())
        said = f"{'' if own else 'it is false that '}{self._wording.test((), topic.about)}"
        return own, share, said + self._as_for(share)

    def _as_for(self, share: float) -> str:
        """The share is of a sample, so it is never said to be none or all."""
        return f", as for {percent(min(max(share, 0.001), 0.999))} of {self._nouns}"


def knows_usual(subject: Subject) -> bool:
    """A model file keeps no examples, and a few new ones do not tell what is usual."""
    enough = min(FEWEST_NEW, subject.label_count or 0)
    return len(usual_rows(subject.data)) >= enough


def dependences(subject: Subject, count: int) -> list[Dependence]:
    """How level 0's score moves with each of its most important quantities."""
    if stand_in := subject.model.stand_in():
        subject = Subject.of(stand_in.model)
    data = subject.model.level_data(0)
    wording, ranked = wording_of(subject.levels[0], data), []
    for outcome in (each for each in subject.outcomes if each.sign > 0):
        quantities = Quantities(wording, [outcome.output])
        ranked += [
            (gain, place, quantities, outcome) for place, gain in enumerate(quantities.gains)
        ]
    tester = Tester(data, data.target.types, usual_rows(subject.data))
    leading = sorted(ranked, key=lambda each: -each[0])[:count]
    return [
        _dependence(quantities, place, outcome, tester) for _, place, quantities, outcome in leading
    ]


def _dependence(quantities: Quantities, place: int, outcome: Outcome, tester: Tester) -> Dependence:
    topic, wording, answers = (
        quantities.topics[place],
        quantities.wording,
        quantities.answers(tester),
    )
    names: list[Any] = ["no", "yes"]
    if topic.kind == "category":
        types = {each.key: each.types for each in wording.ensemble.predicates}
        tested = (
            text for goals in quantities.tests_of(place) for _, text in constants_in(goals, types)
        )
        names, (_, variable, body, *_) = list(dict.fromkeys(tested))[:8], topic.about
        numbers: Floats = np.full(len(tester.rows), np.nan)
        for number, name in enumerate(names):
            numbers[numbers_of(Topic("flag", (*body, OneOf(variable, (name,)))), tester) > 0] = (
                number
            )
    else:
        numbers = numbers_of(topic, tester)
    values, donors = np.unique(numbers, return_index=True)
    known = np.flatnonzero(~np.isnan(values))
    if len(known) > POINTS:  # the extremes would squeeze all the rest together
        known = known[np.linspace(0.02 * len(known), 0.98 * len(known), POINTS).astype(int)]
    lacking = [len(values) - 1] * bool(topic.kind == "number" and np.isnan(values[-1]))
    scores = quantities.with_topic_of(place, answers[:, donors[[*known, *lacking]]], answers)
    scores = (scores + wording.ensemble.base[outcome.output]).tolist()
    shown = [v if topic.kind == "number" else names[int(v)] for v in values[known].tolist()]
    without = scores.pop() if lacking else None
    return Dependence(quantities.name(topic), outcome.name, shown, scores, without, topic, wording)
