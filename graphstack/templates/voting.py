"""From the predictions of one level to the values of the next level's predicates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.data.rows import find_rows, unique_rows
from graphstack.model import Known, Level, Outputs, Poll
from graphstack.templates import Template, Voters


def with_outsiders(voters: Rows, rows: Rows) -> Rows:
    """The voters, then those of `rows` that are not among them."""
    return np.concatenate([voters, unique_rows(rows[find_rows(rows, voters) < 0])])


def cast(voters: Rows, outputs: Outputs, known: Known | None) -> Poll:
    """Each voter says its prediction, or its label if that is in `known`."""
    ballots, labelled = outputs[: len(voters)].copy(), np.zeros(len(voters), bool)
    if known is not None:
        places = find_rows(voters, known.rows)
        labelled = places >= 0
        ballots[labelled] = known.values[places[labelled]]
    return Poll(voters, ballots, labelled)


def soft_votes(
    level: Level,
    data: Dataset,
    rows: Rows,
    own: Sequence[Outputs],
    polls: Sequence[Poll],
    base_rates: Sequence[Sequence[float]],
    graph: Any = None,
) -> NDArray[np.float64]:
    """The level's predicates on `rows`, as [poll, row, predicate], for polls of the same voters.

    `own` has the lower level's outputs for `rows` under each poll.
    """
    values = np.empty((len(polls), len(rows), len(level.predicates)))
    means: dict[Template | None, NDArray[np.float64]] = {None: np.stack(own)}
    for place, each in enumerate(level.predicates):
        if each.template is not None and each.template not in means:
            voters = Voters(each.template, data, rows, polls[0].rows, graph=graph)
            means[each.template] = mean_votes(voters, polls, base_rates, level.smoothing)
        values[:, :, place] = means[each.template][:, :, each.column]
    return values


def mean_votes(
    voters: Voters, polls: Sequence[Poll], base_rates: Sequence[Sequence[float]], smoothing: float
) -> NDArray[np.float64]:
    """Weighted means of ballots, smoothed toward the base rate, as [poll, receiver, output]."""
    # With all polls side by side and a column of ones, one product gives every sum and weight.
    sums = voters.total(np.column_stack([*(p.ballots for p in polls), np.ones(len(polls[0].rows))]))
    means = (sums[:, :-1] + smoothing * np.ravel(base_rates)) / (sums[:, -1:] + smoothing)
    return means.reshape(len(sums), len(polls), len(base_rates[0])).swapaxes(0, 1)


def hard_votes(
    level: Level, data: Dataset, poll: Poll, graph: Any = None, *, is_fold: bool = False
) -> NDArray[np.bool_]:
    """The paper's predicates for the voters themselves, as [row, predicate].

    A `BallotBox` as the `graph` has Neo4j tally them, except in a fold.
    """
    through_graph = hasattr(graph, "majorities") and not is_fold
    columns = graph.majorities(level, data, poll) if through_graph else {}
    for each in level.predicates:
        if each.name not in columns:
            positive = poll.ballots[:, each.column] >= 0.5
            voters = Voters(each.template, data, poll.rows, poll.rows, graph=graph)
            sums = voters.total(np.column_stack([positive, np.ones(len(positive))]))
            columns[each.name] = each.template.holds(sums[:, 0], sums[:, 1])
    return np.column_stack([columns[each.name] for each in level.predicates])
