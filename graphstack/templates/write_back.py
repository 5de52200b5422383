"""Which of a run's votes Cypher tallies in Neo4j, and the queries that do it."""

from collections.abc import Sequence
from itertools import count
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset
from graphstack.graph.run_records import LevelRecord, PollRecord, PredicateRecord
from graphstack.graph.run_writing import RunWriter
from graphstack.model import Level, Poll
from graphstack.templates.fitness import is_nearest
from graphstack.templates.from_neo4j import MAX_PAIRS, checked_query
from graphstack.templates.memory import estimate_pairs
from graphstack.templates.printed import Tally, uses, write_query
from graphstack.templates.queries import Schema
from graphstack.templates.template import Template
from graphstack.templates.voters import everyone

# What Neo4j tallies in a few seconds; see benchmarks/write_back.py.
MAX_TALLIED = 500_000


def tallies(
    writer: RunWriter,
    data: Dataset,
    templates: Sequence[Template],
    levels: Sequence[LevelRecord],
    *,
    in_neo4j: bool = False,
) -> dict[str, str]:
    """The query of each template that is to write its own votes. Memory serves the others."""
    voting, found = [each for each in levels if each.polls], {}
    schema, limit = Schema(writer.layout, data.tables), MAX_PAIRS if in_neo4j else MAX_TALLIED
    for template in templates:
        if not (voting and template.has_cypher) or is_nearest(template, data):
            continue
        if not (template.needs_graph or template.pairwise) and _steps(template, data) > limit:
            continue
        for type_name in () if template.kind == "shared" else set(data.target.types):
            checked_query(template, schema, type_name, writer.connection)
        indexes = [each.index for each in voting if uses(each, template)]
        tally = Tally(writer.id, data.target.types, indexes, voting[-1].predicates)
        found[template.name] = write_query(template, schema, tally, writer.connection)
    return found


def _steps(template: Template, data: Dataset) -> float:
    """About how many possible voters the template's Cypher would look at."""
    types = data.target.types
    if len(types) == 1:
        return estimate_pairs(template, data, types[0])
    pairs = everyone(data)
    # For each example, how many have the same first argument, and how many the same second.
    alike = [float(np.square(np.bincount(pairs[:, i])).sum()) / len(pairs) for i in (1, 2)]
    if template.kind == "shared":
        return len(pairs) * sum(alike)
    first, second = (estimate_pairs(template, data, t) / len(data.entities[t]) for t in types)
    return len(pairs) * ((1 + first) * alike[0] + second)


class BallotBox:
    """Takes the paper's votes through the graph, while a run is being learned.

    The predictions are written, the template's query makes the predicate, and that is read back
    to become facts. An estimator takes this as its `graph`.
    """

    def __init__(self, writer: RunWriter) -> None:
        self._connection, self._writer = writer.connection, writer
        self._indexes, self._lock = count(-1, -1), Lock()

    def __deepcopy__(self, memo: dict[int, Any]) -> "BallotBox":
        return self

    def majorities(self, level: Level, data: Dataset, poll: Poll) -> dict[str, NDArray[np.bool_]]:
        """Whether each predicate holds of each voter, for the templates that Cypher can tally."""
        record = LevelRecord(
            next(self._indexes),
            poll.rows,
            ["unlabelled"] * len(poll.rows),
            poll.ballots[:, level.predicates[0].column] >= 0.5,
            None,
            {},
            predicates=[
                PredicateRecord(each.name, each.kind, each.template.name, each.column)
                for each in level.predicates
            ],
            polls=[PollRecord(poll.rows, poll.ballots)],
            heard=np.zeros(len(poll.rows), np.intp),
        )
        queries = tallies(self._writer, data, level.templates, [record], in_neo4j=True)
        with self._lock:
            return self._writer.poll(data, record, queries) if queries else {}
