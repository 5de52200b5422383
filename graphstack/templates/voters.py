"""A template applied to the examples of one target."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Rows
from graphstack.data.rows import unique_rows
from graphstack.errors import InputError
from graphstack.templates.fitness import check_fits
from graphstack.templates.template import Template

if TYPE_CHECKING:
    from graphstack.templates.weights import Weights


class Voters:
    """Who among `voters` votes for each of `receivers`; both are rows of the data's target.

    By default everyone votes and everyone receives. The weights are computed once for a dataset
    and kept in its cache: in memory, or by Neo4j when a graph is given.
    """

    def __init__(
        self,
        template: Template,
        data: Dataset,
        receivers: Rows | None = None,
        voters: Rows | None = None,
        *,
        graph: Any = None,
    ) -> None:
        check_fits(template, data)
        self.template = template
        self.voters = everyone(data) if voters is None else voters
        self.receivers = self.voters if receivers is None else receivers
        self._poll = _poll(template, data, self.voters, graph)

    def total(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """[receivers, k] weighted sums of values[voters, k]. Many columns cost little more."""
        return self._poll.total(np.ascontiguousarray(values, np.float64), self.receivers)

    def of(self, row: NDArray[np.integer]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The voters of one example, as places in `voters`, and their weights, heaviest first."""
        weights = self._poll.weights(np.asarray(row).reshape(1, -1))
        places = np.flatnonzero(weights)
        places = places[np.argsort(-weights[places], kind="stable")]
        return places, weights[places]


def everyone(data: Dataset) -> Rows:
    """Every entity of the target's type, or every pair that is an example."""
    labels = data.labels
    if len(labels.target.types) == 1:
        return data.entities[labels.target.types[0]]
    return unique_rows(np.concatenate([labels.rows, labels.unlabelled]))


def weights_of(template: Template, data: Dataset, type_name: str, graph: Any = None) -> "Weights":
    """The template's weights among the entities of one type."""
    from graphstack.templates.memory import compute_weights

    in_neo4j = template.needs_graph or (graph is not None and template.has_cypher)
    key = ("template", template, type_name, in_neo4j)
    if key in data._cache:
        return data._cache[key]
    if not in_neo4j:
        data._cache[key] = compute_weights(template, data, type_name)
    elif graph is None:
        raise InputError(
            f"The template {template} is Cypher, which only Neo4j can run. "
            "Pass graph=, from gs.connect()."
        )
    else:
        from graphstack.templates.from_neo4j import read_weights, suits_neo4j

        if suits_neo4j(template, data, type_name):
            data._cache[key] = read_weights(template, data, type_name, graph._connection)
        else:
            data._cache[key] = weights_of(template, data, type_name)
    return data._cache[key]


def _poll(template: Template, data: Dataset, voters: Rows, graph: Any) -> Any:
    from graphstack.templates.polls import EntityPoll, SharingPoll

    if template.kind == "shared":
        return SharingPoll(data, voters, template.argument)
    weights = [weights_of(template, data, name, graph) for name in data.target.types]
    if len(weights) == 1:
        return EntityPoll(data, voters, weights[0])
    from graphstack.templates.pairs import PairPoll  # brings in numba

    return PairPoll(data, voters, *weights)
