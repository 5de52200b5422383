"""What an upper level needs of an example: voters, and known labels among them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.data.rows import find_rows
from graphstack.logic.needs import Flags
from graphstack.model import Level
from graphstack.models.fallback import groups_met, usual_groups
from graphstack.templates import Voters
from graphstack.templates.voters import everyone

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


def _heard(level: Level, data: Dataset, rows: Rows, known: Rows, graph: Any) -> NDArray[np.bool_]:
    """Two arrays by template and row: whether it has a voter, and one among `known`."""
    voters = everyone(data)
    counted = np.column_stack([np.ones(len(voters)), find_rows(voters, known) >= 0])
    totals = [
        Voters(template, data, rows, voters, graph=graph).total(counted)
        for template in level.templates
    ]
    return np.stack(totals).transpose(2, 0, 1) > NO_WEIGHT
