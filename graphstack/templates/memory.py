"""The weights of a built-in template, computed in memory."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from graphstack.data import Dataset
from graphstack.templates import weights
from graphstack.templates.diffusion import Diffusion
from graphstack.templates.disjoint_paths import disjoint_path_weights
from graphstack.templates.fitness import attribute_key, entity_type, relation_keys
from graphstack.templates.links import Links, links_of
from graphstack.templates.similar import SharedValues
from graphstack.templates.template import Template
from graphstack.templates.walks import Walks
from graphstack.templates.weights import Stored, Weights, announce

MAX_STREAMED_PAIRS = 2_000_000_000
PAIRS_A_SECOND = 20_000_000


def compute_weights(template: Template, data: Dataset, type_name: str) -> Weights:
    if template.kind == "similar":
        return SharedValues(template.name, data, attribute_key(data, template.attribute, type_name))
    span = links_of(data).spans[type_name]
    if template.kind == "diffusion":
        return Diffusion(template.name, span, adjacency_of(template, data), template.depth)
    if template.kind != "hlfl":
        return _keep_if_small(template, data, walks_of(template, data, type_name))
    adjacency = adjacency_of(template, data)
    if template.disjoint > 1:
        return disjoint_path_weights(
            template.name, span, adjacency, template.disjoint, template.depth
        )
    from graphstack.templates.distances import InverseDistances  # brings in numba

    return InverseDistances(template.name, span, adjacency)


def estimate_pairs(template: Template, data: Dataset, type_name: str) -> float:
    """About how many voters all the entities of a type have together."""
    if template.kind == "similar":
        return float(len(data.entities[type_name])) ** 2
    if template.kind == "hlfl":
        from graphstack.templates.distances import reachable_pairs  # brings in numba

        return reachable_pairs(adjacency_of(template, data), links_of(data).spans[type_name])
    return walks_of(template, data, type_name).estimate_pairs()


def adjacency_of(template: Template, data: Dataset) -> sparse.csr_array:
    return links_of(data).undirected(relation_keys(data, template.relations))


def walks_of(template: Template, data: Dataset, type_name: str) -> Walks:
    """The walks that end at a template's voters; hlfl alone has no such walks."""
    links = links_of(data)
    if template.kind == "chain":
        matrices = [links.directed(relation_keys(data, (name,))) for _, name in template.steps]
        steps = [
            matrix if way == "out" else matrix.T.tocsr()
            for (way, _), matrix in zip(template.steps, matrices, strict=True)
        ]
    elif template.kind == "metapath":
        adjacency = adjacency_of(template, data)
        masks = [_only(links, entity_type(data, name)) for name in template.types]
        steps = [(start @ adjacency @ end).tocsr() for start, end in pairwise(masks)]
    elif template.depth > 1:
        step_or_stay = adjacency_of(template, data) + sparse.eye_array(links.size, format="csr")
        steps = [step_or_stay] * template.depth
    else:
        steps = [adjacency_of(template, data)]
    return Walks(template.name, links.spans[type_name], steps)


def _only(links: Links, type_name: str) -> sparse.csr_array:
    chosen = np.zeros(links.size)
    chosen[links.spans[type_name]] = 1
    return sparse.diags_array(chosen, format="csr")


def _keep_if_small(template: Template, data: Dataset, walks: Walks) -> Weights:
    room = weights.MAX_STORED_PAIRS / 2  # the estimate may be low
    pairs = walks.bounds.sum() if walks.bounds.sum() <= room else walks.estimate_pairs()
    if pairs <= room:
        return Stored(walks.name, walks.rows(np.arange(walks.size)))
    if template.depth > 1:
        from graphstack.templates.balls import Balls  # brings in numba

        return Balls(walks, adjacency_of(template, data), template.depth)
    announce(walks.name, pairs, a_second=PAIRS_A_SECOND, limit=MAX_STREAMED_PAIRS)
    return walks
