"""Learning the default variant: soft votes, with each fold's labels hidden from its own votes.

Each fold has its own view of the whole graph, in which its labels were never seen: every voter
speaks through that fold's models, and the base rate leaves the fold out. An example is trained on
the votes of its fold's view.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.data.rows import find_rows
from graphstack.model import Level, Outputs, Poll, Said, Stacked
from graphstack.models.folds import Indexes
from graphstack.models.levels import free_name, outputs_of, rounded, with_numbers, with_predicates
from graphstack.models.stacking.neighbours import Column, columns_of, measured, written_out
from graphstack.models.stacking.nesting import OUTSIDE
from graphstack.models.training import Training
from graphstack.templates import Template, Voters
from graphstack.templates.voters import everyone
from graphstack.templates.voting import cast, mean_votes, soft_votes, with_outsiders

SMOOTHING = 0.5  # the base rate counts as half a neighbour
DIGITS = 4


class Views:
    """Fits levels one at a time on fixed folds. The label of an example in no fold is not read.

    What a level says is a list of outputs on `rows`, one for each fold's view.
    """

    def __init__(self, training: Training, fold: Indexes, graph: Any = None) -> None:
        self.training, self.fold, self.graph = training, fold, graph
        self.members = fold != OUTSIDE
        self.numbers = range(fold.max() + 1)
        self.voters = everyone(training.data)
        self.rows = with_outsiders(self.voters, training.rows)
        self.places = find_rows(training.rows, self.rows)

    def first_outputs(self, estimator: Any) -> list[Outputs]:
        """What level 0 says."""
        training, data = self.training, self.training.data

        def learn(number: int) -> Outputs:
            model = training.fit(estimator, data, self._seen(number))
            return outputs_of(model, data, self.rows, training.classes)

        return training.each(learn, self.numbers)

    def learn(
        self, estimator: Any, draft: Level, templates: Sequence[Template], below: Sequence[Outputs]
    ) -> Said:
        """Fit the level `draft` to the votes of `below`, and give what each member heard.

        Its trees test neighbours as columns, which `outputs` supplies, until it is `finished`.
        """
        training, data, members = self.training, self.training.data, self.members
        level = replace(
            draft,
            predicates=_predicates(training, templates),
            base_rate=tuple(training.known(members).values.mean(axis=0).tolist()),
            smoothing=SMOOTHING,
            decimals=_decimals(training.part(members)),
        )
        polls, base_rates = self.polls(below, uses_labels=level.uses_labels)
        columns = columns_of(data, level)
        places = np.arange(len(self.rows)) if columns else self.places
        own = [each[places] for each in below]
        votes = soft_votes(level, data, self.rows[places], own, polls, base_rates, self.graph)
        values = self._held_out(votes[:, self.places] if columns else votes)
        taught = with_predicates(data, level, training.rows[members], values)
        if columns:
            nearby = np.stack([_nearby(columns, level, each)[self.places] for each in votes])
            taught = _with(taught, columns, level, training.rows[members], self._held_out(nearby))
        level = replace(level, estimator=training.fit(estimator, taught, members))
        return Said(level, None, values, self.fold[members], polls, base_rates)

    def outputs(self, level: Level, below: Outputs, number: int) -> Outputs:
        """What a fitted level says in one view, where the level beneath it said `below`."""
        data = self.training.data
        poll, base_rate = self._poll(below, number, level.uses_labels)
        (votes,) = soft_votes(level, data, self.rows, [below], [poll], [base_rate], self.graph)
        heard, columns = with_predicates(data, level, self.rows, votes), columns_of(data, level)
        heard = _with(heard, columns, level, self.rows, _nearby(columns, level, votes))
        return outputs_of(level.estimator, heard, self.rows, self.training.classes)

    def refitted(self, level: Level, without: Sequence[int]) -> Level:
        """The level that `learn` gave, learned again without the examples of these folds."""
        others, fitted = self.members & ~np.isin(self.fold, without), level.estimator
        if not self.training.counted(others).any() or not hasattr(fitted, "data"):
            return level
        return replace(level, estimator=self.training.fit(fitted, fitted.data, others))

    def finished(self, said: Said) -> Level:
        """The level that `learn` gave, as one that needs no columns."""
        data, level = self.training.data, said.level
        if not (columns := columns_of(data, level)):
            return level
        taught = with_predicates(data, level, self.training.rows[self.members], said.values)
        return replace(
            level, estimator=written_out(level.estimator, columns, taught, level.decimals)
        )

    def polls(
        self, outputs: Sequence[Outputs], *, uses_labels: bool
    ) -> tuple[list[Poll], list[tuple[float, ...]]]:
        """Each view's ballots and base rate."""
        found = [self._poll(said, number, uses_labels) for number, said in enumerate(outputs)]
        return [poll for poll, _ in found], [base_rate for _, base_rate in found]

    def votes(
        self, outputs: Sequence[Outputs], templates: Sequence[Template], *, uses_labels: bool
    ) -> dict[Template, Outputs]:
        """What each member hears by each template, with its fold's labels hidden."""
        training, votes = self.training, {}
        polls, base_rates = self.polls(outputs, uses_labels=uses_labels)
        for template in templates:
            voters = Voters(template, training.data, training.rows, self.voters, graph=self.graph)
            votes[template] = self._held_out(mean_votes(voters, polls, base_rates, SMOOTHING))
        return votes

    def own(self, outputs: Sequence[Outputs]) -> Outputs:
        """Each member's outputs, out of fold."""
        return self._held_out(np.stack([each[self.places] for each in outputs]))

    def _held_out(self, by_view: NDArray[np.float64]) -> Outputs:
        """Of an array by view and training example, what each member's own view has."""
        return by_view[self.fold[self.members], self.members.nonzero()[0]]

    def _seen(self, number: int) -> NDArray[np.bool_]:
        return self.members & (self.fold != number)

    def _poll(
        self, said: Outputs, number: int, uses_labels: bool
    ) -> tuple[Poll, tuple[float, ...]]:
        known = self.training.known(self._seen(number))
        poll = cast(self.voters, said, known if uses_labels else None)
        return poll, tuple(known.values.mean(axis=0).tolist())


def _nearby(columns: list[Column], level: Level, votes: Outputs) -> Outputs:
    return measured(columns, rounded(votes, level.decimals))


def _with(data: Dataset, columns: list[Column], level: Level, rows: Rows, values: Any) -> Dataset:
    return with_numbers(data, [each.name for each in columns], rows, values, level.decimals)


def _predicates(training: Training, templates: Sequence[Template]) -> tuple[Stacked, ...]:
    """The own prediction and each template's vote, for each class; for one of just two."""
    data, classes = training.data, training.classes
    labels = [None] if classes is None else [str(name) for name in classes]
    columns = [1] if len(labels) == 2 else range(len(labels))
    named = classes is not None and classes.dtype != bool
    found: list[Stacked] = []
    for template in (None, *templates):
        for column in columns:
            stem = f"vote_{template.slug}" if template else "own"
            about = re.sub(r"\W+", "_", f"{labels[column] if named else data.target.name}")
            name = free_name(f"{stem}_{about}", data, [each.name for each in found])
            kind = "vote" if template else "own"
            found.append(Stacked(name, kind, template, column, labels[column]))  # type: ignore[arg-type]
    return tuple(found)


def _decimals(training: Training) -> int:
    """Enough places to tell ten thousand values apart within the spread of the labels."""
    spread = 1.0 if training.classes is not None else float(training.truth.std())
    return min(DIGITS - math.floor(math.log10(spread or 1.0)), 200)
