"""The weights of a template, computed by its Cypher in Neo4j and then kept in memory."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain, product

import numpy as np
from scipy import sparse

from graphstack.data import Dataset
from graphstack.errors import InputError
from graphstack.graph.catalog import layout_for
from graphstack.graph.connection import Connection
from graphstack.graph.guards import check_text
from graphstack.graph.layout import plan_layout
from graphstack.graph.nodes import entity_nodes
from graphstack.graph.votes import TemplateQuery, Voting
from graphstack.templates.fitness import is_nearest
from graphstack.templates.links import links_of
from graphstack.templates.memory import estimate_pairs
from graphstack.templates.queries import Schema, entity_cypher
from graphstack.templates.template import Template
from graphstack.templates.weights import Stored, announce, gather

MAX_PAIRS = 10_000_000
PAIRS_A_SECOND = 200_000
SEARCHES_A_SECOND = 10_000  # by shortestPath

_log = logging.getLogger("graphstack")


def suits_neo4j(template: Template, data: Dataset, type_name: str) -> bool:
    """Whether Neo4j should run the template; if so, and it is slow, say what it will cost."""
    if template.needs_graph:
        return True
    if template.pairwise:
        sizes = np.bincount(data.entities[type_name][:, 0]).astype(np.float64)
        announce(template.name, float(sizes @ sizes), a_second=SEARCHES_A_SECOND, limit=MAX_PAIRS)
        return True
    pairs = estimate_pairs(template, data, type_name)
    if template.kind == "similar":  # Neo4j has no index of values, and must compare every pair
        return pairs <= PAIRS_A_SECOND and not is_nearest(template, data)
    if pairs > MAX_PAIRS:
        _log.info(
            f"The template {template} has about {pairs:,.0f} votes here, over the {MAX_PAIRS:,} "
            "that are read from Neo4j, so the same votes are counted in memory."
        )
        return False
    announce(template.name, pairs, a_second=PAIRS_A_SECOND, limit=MAX_PAIRS)
    return True


def checked_query(
    template: Template, schema: Schema, type_name: str, connection: Connection
) -> TemplateQuery:
    """The template among the entities of one type, once it has passed the guards."""
    cypher, layout = entity_cypher(template, schema, type_name), schema.layout
    query = TemplateQuery(connection, layout, type_name, template.name, cypher, schema.withheld)
    if template.kind == "user":
        check_text(template.name, cypher, layout, schema.withheld)
    return query


def check_unstored(templates: Sequence[Template], data: Dataset, connection: Connection) -> None:
    """Put the user's templates through the guards before `data` is loaded for them."""
    own = [each for each in templates if each.needs_graph]
    for template, type_name in product(own, set(data.target.types)):
        checked_query(template, Schema(plan_layout(data), data.tables), type_name, connection)


def read_weights(
    template: Template, data: Dataset, type_name: str, connection: Connection
) -> Stored:
    layout = layout_for(connection, data)
    query = checked_query(template, Schema(layout, data.tables), type_name, connection)
    nodes = entity_nodes(connection, layout, data, type_name, data.entities[type_name])

    def blocks() -> Iterator[sparse.csr_array]:
        for batch, votings in query.batches(nodes):
            yield _block(data, type_name, batch, votings)

    matrix = gather(template.name, blocks(), len(nodes))
    if template.kind == "user" and not matrix.nnz:
        raise InputError(
            f"The template {template} gives no {type_name} a voter. Check its names against "
            f"`graphstack templates adjacent --dataset {data.name}`."
        )
    return Stored(template.name, matrix)


def _block(data: Dataset, type_name: str, batch: range, votings: list[Voting]) -> sparse.csr_array:
    """A voter that is returned several times has the sum of its weights."""
    members = data.entities[type_name]
    counts = np.array([len(each.voters) for each in votings], np.intp)
    rows = np.repeat(np.array([each.place for each in votings], np.int32), counts)
    weights = np.repeat(np.array([each.weight for each in votings], np.float64), counts)
    codes = data.domains[type_name].encode(list(chain.from_iterable(v.voters for v in votings)))
    if (codes < 0).any():
        raise InputError(
            f"The nodes of {data.name!r} have been edited since it was read. Load it again, with "
            "--replace."
        )
    columns = links_of(data).places(type_name, members[batch.start + rows, 0], codes)
    entries = (weights, (rows, columns.astype(np.int32)))
    block = sparse.csr_array(entries, (len(batch), len(members)))
    block.eliminate_zeros()
    return block
