"""What an upper level needs of an example: voters, and known labels among them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.data.rows import find_rows
from graphstack.learn.fallback import Flags, almost_all
from graphstack.stack.levels import Groups, Level
from graphstack.stack.templates import Voters
from graphstack.stack.templates.voters import everyone

VOTERS, LABELS = "voters", "known labels nearby"
# Some templates take an example's own weight off a total, which may leave a rounding error.
NO_WEIGHT = 1e-9


def with_needs(level: Level, data: Dataset, taught: Rows, graph: Any) -> Level:
    """The level, needing whatever almost all of its training examples `taught` had."""
    voted, labelled = _heard(level, data, taught, taught, graph)
    labels = usual_groups(labelled) if level.uses_labels else ()
    return replace(level, needs_voters=usual_groups(voted), needs_labels=labels)


def needs_met(
    level: Level, data: Dataset, rows: Rows, known: Rows, graph: Any
) -> tuple[Flags, Flags]:
    """Whether each row has the voters that the level needs, and the labels among `known`."""
    if not (level.needs_voters or level.needs_labels):
        return np.ones(len(rows), bool), np.ones(len(rows), bool)
    voted, labelled = _heard(level, data, rows, known, graph)
    return groups_met(level.needs_voters, voted), groups_met(level.needs_labels, labelled)


def usual_groups(had: Sequence[Flags] | Flags) -> Groups:
    """Each source that almost all examples had; or else all together, if nearly none had none."""
    singles = tuple((place,) for place, each in enumerate(had) if almost_all(each))
    if singles or not len(had) or not almost_all(np.any(had, axis=0)):
        return singles
    return (tuple(range(len(had))),)


def groups_met(groups: Groups, had: Flags) -> Flags:
    """For each example, whether it has a source of every group. `had` is [source, example]."""
    met = np.ones(had.shape[1], bool)
    for group in groups:
        met &= had[list(group)].any(axis=0)
    return met


def _heard(level: Level, data: Dataset, rows: Rows, known: Rows, graph: Any) -> NDArray[np.bool_]:
    """Two arrays by template and row: whether it has a voter, and one among `known`."""
    voters = everyone(data)
    counted = np.column_stack([np.ones(len(voters)), find_rows(voters, known) >= 0])
    totals = [
        Voters(template, data, rows, voters, graph=graph).total(counted)
        for template in level.templates
    ]
    return np.stack(totals).transpose(2, 0, 1) > NO_WEIGHT
