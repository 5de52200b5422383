"""What a stacked predicate says, in words."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows, Target
from graphstack.markup.text import shown
from graphstack.model import Level, Stacked
from graphstack.translate.intervals import Interval, percent
from graphstack.translate.names import Namer, plural, series, spaced
from graphstack.translate.phrases import functional


@dataclass(frozen=True)
class Meaning:
    stacked: Stacked
    level: Level

    @property
    def target(self) -> Target:
        return self.level.estimator.ensemble_.target

    @property
    def voters(self) -> str:
        """Such as "adjacent papers"."""
        assert self.stacked.template is not None
        return shown(self.stacked.template.describe(voting_noun(self.target)))

    @property
    def outcome(self) -> str:
        """What the voters vote for: a class, or the target's name."""
        return _outcome(self.target, self.stacked.label)

    def says(self, subjects: list[str], interval: Interval | None) -> str:
        """The predicate as a sentence about `subjects`, with its number in `interval`."""
        about = series(subjects or ["something"])
        if self.stacked.kind == "majority":
            elsewhere = subjects != Namer(self.level.estimator.ensemble_).head
            return f"around {about}, " * elsewhere + self._majority()
        interval = interval or Interval()
        if self.stacked.kind == "own":
            lead = f"level {self.level.source}"
            if self.stacked.label is None:
                return f"{lead} predicts {self.outcome} {interval.in_words()} for {about}"
            return f"{lead} rates {about} {interval.in_percent()} likely to be {self.outcome}"
        if self.stacked.label is None:
            kind = "known or " * self.level.uses_labels + "predicted "
            return (
                f"the {kind}{spaced(self.target.name)} of {self.voters} averages "
                f"{interval.in_words()}"
            )
        return f"{interval.in_percent()} of {self.voters} are {self._state}{self.outcome}"

    @property
    def is_share(self) -> bool:
        return self.stacked.label is not None

    def noun(self, subjects: list[str]) -> str:
        """The name of the predicate's number."""
        if self.stacked.kind == "own":
            what = "probability" if self.is_share else "prediction"
            return f"level {self.level.source}'s {what} of {self.outcome}"
        if self.is_share:
            return f"the share of {self.voters} that are {self._state}{self.outcome}"
        return f"the mean {self._state}{spaced(self.target.name)} of {self.voters}"

    @property
    def _state(self) -> str:
        return "labelled or predicted " if self.level.uses_labels else "predicted "

    def _majority(self) -> str:
        assert self.stacked.template is not None
        if self.stacked.template.kind == "hlfl":
            return f"at least half the weight of {self.voters} is predicted {self.outcome}"
        return f"most {self.voters} are predicted {self.outcome}"


def voting_noun(target: Target) -> str:
    return plural(target.types[0]) if len(target.types) == 1 else "pairs"


def _outcome(target: Target, label: str | None) -> str:
    name = shown(target.name.partition("=")[2] or target.name)
    return {None: name, "True": name, "False": f"not {name}"}.get(label) or shown(label)


class Heard(NamedTuple):
    """What a share is made of: `weights` has a row for each hearer, and a column for each row.

    Those are examples of the dataset `source`. Each one's ballot is its probability of `outcome`.
    """

    weights: Any
    hearers: Rows
    source: Dataset
    rows: Rows
    ballots: NDArray[np.float64]
    known: NDArray[np.bool_]
    outcome: Any
    base_rate: float
    of_facts: bool = False  # those of a partly hidden predicate, and not labels


@dataclass(frozen=True, eq=False)
class ShareMeaning:
    """In a dependency network, the share of the class `label` among the labels that are heard."""

    dependency: Any
    source: Target
    label: str
    heard: Heard

    is_share = True
    is_flag = False

    @property
    def outcome(self) -> str:
        if self.dependency.shared:
            return "true" if self.label == "True" else shown(self.label)
        return _outcome(self.source, self.label)

    def voters(self, subjects: list[str]) -> str:
        dependency = self.dependency
        if dependency.template is not None:
            return shown(dependency.template.describe(voting_noun(self.source)))
        if dependency.path:
            along = shown(dependency.name) if len(dependency.path) == 1 else "two steps"
            about = series(subjects or ["something"])
            return f"{voting_noun(self.source)} linked to {about} by {along}"
        given = {theirs: subjects[mine] for mine, theirs in dependency.shared}
        places = range(len(self.source.types))
        example = functional(self.source.name, [given.get(place, "_") for place in places])
        return example if self._is_one else f"the other examples {example}"

    def says(self, subjects: list[str], interval: Interval | None) -> str:
        share, voters = (interval or Interval()).in_percent(), self.voters(subjects)
        if self._is_one:
            return f"{voters} is {share} likely to be {self.outcome}"
        return f"{share} of {voters} are {self.outcome}"

    def noun(self, subjects: list[str]) -> str:
        if self._is_one:
            return f"the probability that {self.voters(subjects)} is {self.outcome}"
        return f"the share of {self.voters(subjects)} that are {self.outcome}"

    @property
    def _is_one(self) -> bool:
        return len({theirs for _, theirs in self.dependency.shared}) == len(self.source.types)

    def ballot(self, value: float, known: bool) -> str:
        if known:
            return f"labelled {'' if value else 'other than '}{self.outcome}"
        return f"inferred {percent(value)} {self.outcome}"


class FactMeaning(ShareMeaning):
    """The same for a partly hidden predicate, in a world where each of its facts has one value."""

    @property
    def is_flag(self) -> bool:  # type: ignore[override]
        return self._is_one

    def says(self, subjects: list[str], interval: Interval | None) -> str:
        interval, voters = interval or Interval(), self.voters(subjects)
        if self._is_one:
            return f"{voters} is {self._value(interval.has(1))}"
        return f"{interval.in_percent()} of {voters} have {self._fact(True)}"

    def noun(self, subjects: list[str]) -> str:
        if self._is_one:
            return f"whether {self.voters(subjects)} is {self._value(True)}"
        return f"the share of {self.voters(subjects)} that have {self._fact(True)}"

    def ballot(self, value: float, known: bool) -> str:
        return f"{'' if known else 'unknown, taken as '}{self._fact(value > 0)}"

    def _fact(self, holds: bool) -> str:
        return f"{shown(self.source.name)} {self._value(holds)}"

    def _value(self, holds: bool) -> str:
        if self.label == "True":
            return str(bool(holds)).lower()
        return "not " * (not holds) + shown(self.label)


def meanings_of(level: Level) -> dict[str, Meaning | ShareMeaning]:
    shares = getattr(level.estimator, "_share_meanings", {})  # of a network's conditional
    return {
        **{each.name: Meaning(each, level) for each in level.predicates},
        **{
            name: (FactMeaning if each[-1].of_facts else ShareMeaning)(*each)
            for name, each in shares.items()
        },
    }
