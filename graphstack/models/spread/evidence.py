"""Spread-out evidence: by how much each term differs from the usual, here and along the links.

A reach is a symmetric matrix S of weights between entities. For a term x about one type of entity,
the quantity is S (x - usual) / (S 1 + SMOOTHING), with both sums over the entities of that type.

- `own`: the entity itself, with no smoothing.
- `neighbours`: the entities one link away, each with weight 1.
- `nearby`: STEPS steps of personalised PageRank (Gasteiger et al., ICLR 2019), in which a link
  weighs one over the root of the product of its ends' degrees.
"""

import typing
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from graphstack.data import Dataset, Rows
from graphstack.data.rows import find_rows
from graphstack.data.samples import is_sample
from graphstack.errors import InputError
from graphstack.models.linear import Floats
from graphstack.models.spread.terms import Term, held, terms_of
from graphstack.templates.fitness import linked_types, relation_keys
from graphstack.templates.links import links_of

Reach = typing.Literal["own", "neighbours", "nearby"]
Nodes = NDArray[np.intp]

STEPS, RESTART = 10, 0.1
SMOOTHING = 0.1  # as much as an entity with no link weighs for itself
CELLS_AT_ONCE, MAX_CELLS, MAX_STEPS = 2_000_000, 25_000_000, 50_000_000_000


class Evidence:
    """The terms of one dataset, which spread along the links of the predicates in `relations`."""

    def __init__(self, data: Dataset, terms: Sequence[Term], relations: tuple[str, ...]) -> None:
        self.terms, self.relations = terms, relations
        links, types = links_of(data), list(dict.fromkeys(each.type for each in terms))
        self._entities, self._spans = data.entities, links.spans
        self._links = links.undirected(relations)
        self.is_alone = np.diff(self._links.indptr) == 0
        self.held = held(data, terms)
        self.usual = np.array([each.usual for each in terms])
        self.kind = np.array([types.index(each.type) for each in terms])
        self._members = np.zeros((links.size, len(types)))
        for place, name in enumerate(types):
            self._members[links.spans[name], place] = 1
        self._totals: dict[Reach, Floats] = {"own": np.ones_like(self._members)}
        self._kept: dict[Reach, tuple[Nodes, Floats]] = {}

    def nodes(self, type_name: str, rows: Rows | None = None) -> Nodes:
        """Those of some entities of a type, or of all."""
        span = self._spans[type_name]
        if rows is None:
            return np.arange(span.start, span.stop)
        places = find_rows(rows, self._entities[type_name])
        if (places < 0).any():
            raise InputError(f"An example is no {type_name} of its world. Name its own world.")
        return span.start + places

    def cost(self, count: int) -> int:
        """About how many multiplications the columns of so many examples take."""
        return STEPS * (self._links.nnz + len(self._members)) * min(count, len(self.terms))

    def spread(self, reach: Reach, values: Floats) -> Floats:
        """S times `values`, which have a row for each entity."""
        if reach != "nearby":
            return values if reach == "own" else self._links @ values
        spread, restart = values, RESTART * values
        for _ in range(STEPS):
            spread = self._walk @ spread
            spread += restart
        return spread

    def scores(self, reach: Reach, weights: Floats) -> Floats:
        """Every entity's quantities times `weights`. The quantities themselves are never made."""
        scores = np.zeros((len(self._members), weights.shape[1]))
        for kind, total in enumerate(self._total(reach).T):
            some = weights * (self.kind == kind)[:, None]
            if some.any():
                own = self.held @ some - np.outer(self._members[:, kind], self.usual @ some)
                scores += self.spread(reach, own) / total[:, None]
        return scores

    def sums(self, reach: Reach, shares: Floats) -> Floats:
        """Each quantity's weighted sum over all entities, for each column of `shares`."""
        sums = np.zeros((len(self.terms), shares.shape[1]))
        for kind, total in enumerate(self._total(reach).T):
            back = self.spread(reach, shares / total[:, None])
            found = self.held.T @ back - np.outer(self.usual, self._members[:, kind] @ back)
            sums[self.kind == kind] = found[self.kind == kind]
        return sums

    def columns(self, reach: Reach, nodes: Nodes, terms: Nodes | None = None) -> Floats:
        """The quantities of these entities: all, or those at the places `terms`."""
        terms = np.arange(len(self.terms)) if terms is None else terms
        size, kind = len(self._members), self.kind[terms]
        held, usual = self.held[:, terms], self.usual[terms]
        if reach != "nearby":
            near = (self._links if reach == "neighbours" else sparse.eye_array(size).tocsr())[nodes]
            sums = (near @ held).toarray()
        elif len(nodes) < len(terms):
            ones = sparse.eye_array(size, format="csc")[:, nodes]
            sums = np.vstack([(held.T @ self.spread(reach, each)).T for each in _blocks(ones)])
        else:
            sums = np.hstack([self.spread(reach, each)[nodes] for each in _blocks(held.tocsc())])
        total = self._total(reach)[nodes][:, kind]
        members = self._members[nodes][:, kind] if reach == "own" else total - SMOOTHING
        return (sums - usual * members) / total

    def kept_columns(self, reach: Reach, nodes: Nodes) -> Floats:
        """As `columns`, but kept, since the folds of these examples will ask for a part of them."""
        known, columns = self._kept.get(reach, (nodes[:0], self.usual))
        if not np.isin(nodes, known).all():
            known = np.unique(nodes)
            self._kept[reach] = known, columns = known, self.columns(reach, known)
        return columns[known.searchsorted(nodes)]

    def _total(self, reach: Reach) -> Floats:
        if reach not in self._totals:
            self._totals[reach] = self.spread(reach, self._members) + SMOOTHING
        return self._totals[reach]

    @cached_property
    def _walk(self) -> sparse.csr_array:
        """An entity with any link is also its own neighbour."""
        degrees = np.diff(self._links.indptr)
        scale = sparse.diags_array(np.sqrt((1 - RESTART) / (degrees + 1)))
        return (
            scale @ (self._links + sparse.diags_array(degrees.clip(0, 1) * 1.0)) @ scale
        ).tocsr()


def _blocks(matrix: sparse.csc_array) -> typing.Iterator[Floats]:
    step = max(1, CELLS_AT_ONCE // matrix.shape[0])
    return (matrix[:, at : at + step].toarray(order="C") for at in range(0, matrix.shape[1], step))


def evidence_of(data: Dataset) -> Evidence | None:
    """All that can reach the target's entities, or None if nothing can. No label is read."""
    types = data.target.types[:1]
    key = ("evidence", types, data.modes)
    if key not in data._cache:
        ends = {each: set(sum(linked_types(data, each), ())) for each in relation_keys(data)}
        reached = set(types)
        for _ in range(STEPS):
            reached = reached.union(*(each for each in ends.values() if each & reached))
        relations = tuple(each for each in ends if ends[each] & reached)
        terms = terms_of(data, sorted(reached))
        data._cache[key] = Evidence(data, terms, relations) if terms else None
    return data._cache[key]


def why_not(data: Dataset, labels: int) -> str:
    """Why no sum can be learned from so many labels of this data; nothing if one can."""
    target, lead = data.target, "A sum of spread-out evidence"
    if data.timing is not None:
        return f"{lead} would read rows from after an example's time."
    if is_sample(data):
        return f"{lead} needs every link, and {data.name} is a sample."
    if len(target.types) != 1 or target.types[0] not in data.entities:
        return f"{lead} is about single entities, and {target.name} is not."
    if (evidence := evidence_of(data)) is None:
        return f"{lead} needs categories or numbers, and none reaches {target.types[0]}."
    if labels * len(evidence.terms) > MAX_CELLS or evidence.cost(labels) > MAX_STEPS:
        return (
            f"{lead} is limited to {MAX_CELLS:,} labels times terms, and {MAX_STEPS:,} steps "
            f"along links. Here it would take {labels * len(evidence.terms):,} and "
            f"{evidence.cost(labels):,}."
        )
    return ""
