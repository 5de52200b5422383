"""What a stacked predicate says, in words."""

from dataclasses import dataclass
from typing import Any

from graphstack.data import Target
from graphstack.model import Level, Stacked
from graphstack.translate.intervals import Interval
from graphstack.translate.names import Namer, plural, series, shown, spaced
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


@dataclass(frozen=True)
class ShareMeaning:
    """In a dependency network, the share of the class `label` among the labels that are heard."""

    dependency: Any
    source: Target
    label: str

    def says(self, subjects: list[str], interval: Interval | None) -> str:
        share, outcome = (interval or Interval()).in_percent(), _outcome(self.source, self.label)
        about, dependency = series(subjects or ["something"]), self.dependency
        if dependency.template is not None:
            voters = shown(dependency.template.describe(voting_noun(self.source)))
            return f"{share} of {voters} are {outcome}"
        if dependency.path:
            along = shown(dependency.name) if len(dependency.path) == 1 else "two steps"
            linked = f"{voting_noun(self.source)} linked to {about} by {along}"
            return f"{share} of {linked} are {outcome}"
        given = {theirs: subjects[mine] for mine, theirs in dependency.shared}
        places = range(len(self.source.types))
        example = functional(self.source.name, [given.get(place, "_") for place in places])
        state = "true" if self.label == "True" else shown(self.label)
        if len(given) == len(places):
            return f"{example} is {share} likely to be {state}"
        return f"{share} of the other examples {example} are {state}"


def meanings_of(level: Level) -> dict[str, Meaning | ShareMeaning]:
    shares = getattr(level.estimator, "_shares", {})  # of a network's conditional model
    return {
        **{each.name: Meaning(each, level) for each in level.predicates},
        **{name: ShareMeaning(*heard) for name, heard in shares.items()},
    }
