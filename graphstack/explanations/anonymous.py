"""An explanation with numbers in the place of ids, for a page that is passed on."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

from graphstack.data import Dataset
from graphstack.data.outcomes import with_outcomes
from graphstack.data.text import is_number
from graphstack.explanations.examples import example_name
from graphstack.explanations.explanation import Effect, Explanation, Fact, Resemblance, Vote
from graphstack.markup.text import shown
from graphstack.translate.phrases import value


class Numbering:
    """Numbers the entities of each type as they come up: #1, #2."""

    def __init__(self, data: Dataset) -> None:
        self._data = data if data.timing is None else with_outcomes(data)
        self._numbers: dict[tuple[str, str], str] = {}
        self._counts: Counter[str] = Counter()

    def explanation(self, found: Explanation) -> Explanation:
        target, ids = self._data.target, self._ids(self._data.target.types, found.ids)
        said = found.headline.removeprefix(example_name(target, found.ids))
        return replace(
            found,
            ids=ids,
            headline=example_name(target, ids) + said,
            contributions=tuple(
                replace(each, facts=tuple(map(self._fact, each.facts)))
                for each in found.contributions
            ),
            effects=tuple(map(self._effect, found.effects)),
            votes=tuple(map(self._vote, found.votes)),
            resembles=tuple(map(self._resemblance, found.resembles)),
            below=found.below and self.explanation(found.below),
            query=None,
            link=None,
        )

    def _resemblance(self, found: Resemblance) -> Resemblance:
        ids = self._ids(self._data.target.types, found.ids)
        return replace(found, ids=ids, name=found.name and example_name(self._data.target, ids))

    def _effect(self, effect: Effect) -> Effect:
        facts, actual = tuple(map(self._fact, effect.facts)), effect.actual
        if not isinstance(actual, str):
            return replace(effect, facts=facts)
        # A category's value is among its facts, and is hidden if it is hidden there.
        pairs = zip(chain(*effect.facts), chain(*facts), strict=True)
        hidden = next((new for old, new in pairs if old == actual != new), actual)
        said = f"{effect.quantity} is {value(actual)}"
        text = f"{effect.quantity} is {hidden}{effect.text.removeprefix(said)}"
        return replace(
            effect, facts=facts, actual=hidden, text=text if hidden != actual else effect.text
        )

    def _fact(self, fact: Fact) -> Fact:
        name, *arguments = fact
        return name, *self._ids(
            self._data.tables[f"{name}/{len(arguments)}"].predicate.types, arguments
        )

    def _vote(self, vote: Vote) -> Vote:
        types = self._data.target.types
        ids = self._ids(types, vote.ids)
        old, new = (f"Around {', '.join(map(shown, each))}," for each in (vote.ids, ids))
        voters = tuple(
            replace(each, ids=self._ids(vote.voter_types, each.ids)) for each in vote.voters
        )
        return replace(vote, ids=ids, text=vote.text.replace(old, new), voters=voters)

    def _ids(self, types: Sequence[str], constants: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self._constant, types, constants))

    def _constant(self, type_name: str, text: str) -> str:
        domains = self._data.domains
        if domains[type_name].kind != "entity":
            # A column that was not read as a link may hold examples' ids all the same.
            owners = [name for name in self._data.target.types if domains[name].code(text) >= 0]
            if is_number(text) or not owners:
                return text
            type_name = owners[0]
        if (type_name, text) not in self._numbers:
            self._counts[type_name] += 1
            self._numbers[type_name, text] = f"#{self._counts[type_name]}"
        return self._numbers[type_name, text]
