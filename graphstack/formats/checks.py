"""What to know about a dataset before learning from it."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from graphstack.data import Dataset, Labels, Rows
from graphstack.data.dataset import checked_dataset
from graphstack.data.hidden import in_words, unknown_counts
from graphstack.data.predictors import strong_predictors
from graphstack.data.rows import find_rows
from graphstack.data.schema import SPLITS
from graphstack.data.screen import left_out_notes
from graphstack.data.together import copy_sets
from graphstack.errors import ONE_CLASS, listing

_SHOWN = 40  # predicates or classes in the text; `summary` has them all
_FEW_EXAMPLES = 5


@dataclass(frozen=True, repr=False)
class Check:
    """Counts and warnings. `print` shows them, and `summary` gives them as JSON."""

    name: str
    target: str | None
    types: dict[str, int]  # entities of each type
    predicates: dict[str, int]  # facts of each predicate, derived ones too
    derived: int
    examples: int
    classes: dict[str, int]  # of a target with named classes
    positives: int | None  # of a yes-or-no target, or of the rarer of two classes
    unlabelled: int
    inferred: tuple[str, ...]
    warnings: tuple[str, ...]
    unlisted: int = 0  # negatives that are no examples, since a sample stands for them

    def summary(self) -> dict[str, Any]:
        counts: dict[str, Any] = {"positives": self.positives, "negatives": None}
        if self.positives is not None:
            counts["negatives"] = self.examples - self.positives
        if self.unlisted:
            counts["unlisted_negatives"] = self.unlisted
        if self.classes:
            counts["classes"] = dict(self.classes)
        return {
            "name": self.name,
            "target": self.target,
            "facts": sum(self.predicates.values()) - self.derived,
            "derived": self.derived,
            **counts,
            "examples": self.examples,
            "unlabelled": self.unlabelled,
            "entities": sum(self.types.values()),
            "types": dict(self.types),
            "predicates": dict(self.predicates),
            "inferred": list(self.inferred),
            "warnings": list(self.warnings),
        }

    def text(self) -> str:
        """The report without its warnings."""
        derived = f", {self.derived:,} of them derived" if self.derived else ""
        lines = ["Read as:", *(f"  {line}" for line in self.inferred)] if self.inferred else []
        lines += [f"Entities: {sum(self.types.values()):,}", *_aligned(self.types)]
        lines += [f"Facts: {sum(self.predicates.values()):,}{derived}", *_aligned(self.predicates)]
        return "\n".join([*lines, *self._target_lines()])

    def __repr__(self) -> str:
        return "\n".join([self.text(), *(f"Warning: {each}" for each in self.warnings)])

    def _target_lines(self) -> Iterator[str]:
        if self.target is None:
            yield "Target: none yet. Name one with --target or target=."
            return
        unlabelled = f", {self.unlabelled:,} unlabelled" if self.unlabelled else ""
        yield f"Target: {self.target}, with {self.examples:,} examples{unlabelled}"
        counts = self.classes
        if len(counts) == 2:
            rarer = min(reversed(counts), key=counts.__getitem__)
            counts = {f"{name}{' (positive)' * (name == rarer)}": n for name, n in counts.items()}
        elif not counts and self.positives is not None:
            counts = {"positive": self.positives, "negative": self.examples - self.positives}
            counts |= {"negative, not listed": self.unlisted} if self.unlisted else {}
        yield from _aligned(counts)


def check(data: Dataset) -> Check:
    """Count what a dataset holds, and warn of what would spoil a model or its scores.

    The warnings are the reader's own, and: predicates that were left out, modes that match no
    facts, examples with no facts, classes with too few examples, test examples that repeat or
    mirror training ones, and predicates that stay although they alone give the label away.

    Parameters
    ----------
    data : Dataset
        The dataset to check.

    Returns
    -------
    Check
        The counts and the warnings. Printed, it is the summary that `graphstack load` shows.

    Examples
    --------
    >>> found = gs.check(gs.read("cora"))
    >>> found.examples, found.classes["Theory"]
    (2708, 351)
    """
    checked_dataset(data)
    warnings = [*data.warnings, *left_out_notes(data), *_idle_modes(data)]
    if counts_unknown := unknown_counts(data):
        warnings.append(f"Some facts are unknown ({in_words(counts_unknown)}), so a run uses EM.")
    examples, unlabelled, unlisted, positives = 0, 0, 0, None
    classes: dict[str, int] = {}
    if data.target_name is not None:
        labels = data.labels
        examples, unlabelled = len(labels.rows), len(data.unlabelled())
        if labels.target.kind == "binary":
            positives = int(labels.values.sum())
            unlisted = round(data._weights(labels.rows).sum()) - examples
        elif labels.target.kind == "classes":
            counts = np.bincount(labels.values.astype(int), minlength=len(labels.target.classes))
            classes = dict(zip(labels.target.classes, counts.tolist(), strict=True))
            positives = min(classes.values()) if len(classes) == 2 else None
        if examples:
            warnings += [*_scarce_labels(labels, classes), *_factless(data), *_overlaps(data)]
            warnings += _strong(data)
    return Check(
        name=data.name,
        target=data.target_name,
        types={name: len(rows) for name, rows in data.entities.items() if len(rows)},
        predicates=data.fact_counts,
        derived=data.derived,
        examples=examples,
        classes=classes,
        positives=positives,
        unlabelled=unlabelled,
        inferred=tuple(data.about.get("inferred", ())),
        warnings=tuple(dict.fromkeys(warnings)),
        unlisted=unlisted,
    )


def say_doubts(data: Dataset) -> None:
    """For a call that reads a source and scores it at once, so that nobody saw it checked."""
    is_labelled = data.target_name is not None and len(data.labels.rows)
    for warning in dict.fromkeys([*data.warnings, *(_strong(data) if is_labelled else ())]):
        logging.getLogger("graphstack").warning("%s", warning)


def _aligned(counts: dict[str, int]) -> Iterator[str]:
    shown = list(counts.items())[:_SHOWN]
    name_width = max((len(name) for name, _ in shown), default=0)
    count_width = max((len(f"{count:,}") for _, count in shown), default=0)
    yield from (f"  {name:{name_width}}  {count:{count_width},}" for name, count in shown)
    if len(counts) > _SHOWN:
        yield f"  and {len(counts) - _SHOWN:,} more"


def _idle_modes(data: Dataset) -> Iterator[str]:
    idle = sorted({mode.key for mode in data.modes if not data.fact_counts[mode.key]})
    said = any(each.startswith("These modes match no facts") for each in data.warnings)
    if idle and not said:
        yield f"These modes match no facts: {listing(idle)}."


def _scarce_labels(labels: Labels, classes: dict[str, int]) -> Iterator[str]:
    rare = [f"{name} ({count})" for name, count in classes.items() if count < _FEW_EXAMPLES]
    if labels.values.min() == labels.values.max():
        yield f"Every example of {labels.target.name} has one label. {ONE_CLASS}"
    elif rare and len(classes) > 2:
        yield (
            f"These classes have too few examples to learn or score: {listing(rare)}. "
            "If they are misspellings of others, mend them."
        )


def _factless(data: Dataset) -> Iterator[str]:
    """Examples none of whose entities is in a fact that a rule may use."""
    labels, usable = data.labels, {mode.key for mode in data.modes}
    described = np.zeros(len(labels.rows), bool)
    for place, type_name in enumerate(labels.target.types, start=1):
        mentioned = np.zeros((len(data.worlds), len(data.domains[type_name])), bool)
        for table in (data.tables[key] for key in usable):
            for column, each in enumerate(table.predicate.types, start=1):
                if each == type_name:
                    mentioned[table.rows[:, 0], table.rows[:, column]] = True
        described |= mentioned[labels.rows[:, 0], labels.rows[:, place]]
    if not described.all():
        yield (
            f"{(~described).sum():,} of the {len(described):,} examples are in no fact that a rule "
            f"may use, so all get the same prediction: {_named(data, labels.rows[~described])}."
        )


def _strong(data: Dataset) -> Iterator[str]:
    """They stay, since nothing in the data shows that they were filled in after the label."""
    if found := strong_predictors(data):
        named = listing(
            f"{key} (for {listing(dict.fromkeys(classes), 4)})" if any(classes) else key
            for key, classes in found.items()
        )
        first = next(iter(found))
        yield (
            f"{'Each of ' * (len(found) > 1)}{named} alone gives the label away, or nearly. Leave "
            f"out what would not be known when predicting: --exclude {first} in a run, or "
            f"data.without({first!r})."
        )


def _overlaps(data: Dataset) -> Iterator[str]:
    """Ids are compared across worlds: sources that split by hand repeat them there too."""
    if not data.has_split:
        return
    labels, types = data.labels, data.target.types
    rows = labels.rows.copy()
    rows[:, 0] = 0
    in_training, in_test = (labels.splits == SPLITS.index(each) for each in ("train", "test"))
    train, test = rows[in_training], rows[in_test]
    repeats = find_rows(test, train) >= 0
    found = {"repeat": repeats}
    if len(types) == 2 and types[0] == types[1]:
        found["mirror"] = (find_rows(test[:, [0, 2, 1]], train) >= 0) & ~repeats
    if not any(map(np.any, found.values())):
        return
    sets = copy_sets(data, labels.rows, labels.values)
    is_copy = np.isin(sets[in_test], sets[in_training])
    outcomes = {
        "so a run does not both train and test on those": is_copy,
        "but in another world and no more alike than chance, so a run keeps both": ~is_copy,
    }
    for (verb, overlaps), (outcome, which) in product(found.items(), outcomes.items()):
        if (chosen := overlaps & which).any():
            yield (
                f"{chosen.sum():,} of the {len(test):,} test examples {verb} a training example, "
                f"{outcome}: {_named(data, test[chosen])}."
            )


def _named(data: Dataset, rows: Rows) -> str:
    ids = zip(*data._decode(data.target.types, rows[:3]), strict=True)
    names = [each[0] if len(each) == 1 else f"({', '.join(each)})" for each in ids]
    return ", ".join(names) + (f" and {len(rows) - 3:,} more" if len(rows) > 3 else "")
