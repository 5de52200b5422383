"""Which other labels an example's label may depend on, as sparse matrices."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from graphstack.data import Dataset, Rows
from graphstack.data.copies import twins
from graphstack.data.rows import row_keys, unique_rows
from graphstack.errors import InputError
from graphstack.models.folds import Indexes
from graphstack.templates import Template, suggest
from graphstack.templates.fitness import check_fits, linked_types, relation_keys
from graphstack.templates.links import links_of, ones, selection
from graphstack.templates.polls import argument_places
from graphstack.templates.voters import everyone, weights_of
from graphstack.templates.weights import MAX_STORED_PAIRS

MOST_TEMPLATES = 3
SMOOTHING = 0.5  # the base rate counts as half a neighbour
# A single label is passed on as it is; the base rate stands in only where it is missing.
HARDLY_ANY = 1e-12


class Sites(NamedTuple):
    """The examples of one target: the variables of the network. `data` has that target."""

    data: Dataset
    rows: Rows

    @classmethod
    def of(cls, data: Dataset, *more: Rows) -> "Sites":
        """All that can vote in `data`, and these rows too."""
        return cls(data, unique_rows(np.concatenate([everyone(data), *more])))


@dataclass(frozen=True)
class Dependency:
    """The examples of the target at position `source` that an example hears.

    They are its voters by `template`; or the entities of another type at the end of the
    relations in `path`; or those that have its arguments, where each of `shared` is an argument's
    place in the example and in the source's.
    """

    name: str
    source: int
    template: Template | None = None
    path: tuple[tuple[str, ...], ...] = ()
    shared: tuple[tuple[int, int], ...] = ()
    smoothing: float = SMOOTHING

    def matrix(self, own: Sites, source: Sites, graph: Any = None) -> sparse.csr_array:
        """A row of weights for each of `own`, with none on the example itself or its mirror."""
        if self.shared:
            found = _sharing(self.shared, own, source)
        elif self.template is not None:
            check_fits(self.template, own.data)
            weights = weights_of(self.template, own.data, own.data.target.types[0], graph)
            found = weights.rows(argument_places(*own)[0])[:, argument_places(*source)[0]]
        else:
            found = _following(self.path, own, source)
        if own.data.target == source.data.target:
            return mute_within(found, twins(own.rows, own.data.target)[1])
        return found


def mute_within(matrix: sparse.csr_array, sets: Indexes) -> sparse.csr_array:
    """Remove from a fresh square matrix the weights between members of one set."""
    matrix.data[sets[matrix.indices] == np.repeat(sets, np.diff(matrix.indptr))] = 0
    matrix.eliminate_zeros()
    return matrix


def dependencies_of(
    place: int,
    targets: Sequence[Dataset],
    templates: Sequence[Template] | None,
    most: int = MOST_TEMPLATES,
) -> Iterator[Dependency]:
    """What the target at `place` may depend on. Of the usual templates, the first `most`."""
    data = targets[place]
    own = data.target.types
    for source, other in enumerate(each.target.types for each in targets):
        if len(own) > 1 or len(other) > 1:
            yield from _by_arguments(own, other, source, itself=source == place)
        elif own != other:
            yield from _across_types(data, own[0], other[0], source)
        else:
            if source != place:
                yield Dependency("own", source, shared=((0, 0),), smoothing=HARDLY_ANY)
            for template in _usual(data)[:most] if templates is None else templates:
                yield Dependency(template.slug, source, template)


def _usual(data: Dataset) -> list[Template]:
    suggested = suggest(data)
    near = [each for each in suggested if each.kind in ("adjacent", "depth")]
    return near or [each for each in suggested if each.kind == "metapath"]


def _by_arguments(
    own: tuple[str, ...], other: tuple[str, ...], source: int, *, itself: bool
) -> Iterator[Dependency]:
    if own == other and not itself:
        every = tuple((place, place) for place in range(len(own)))
        yield Dependency("own", source, shared=every, smoothing=HARDLY_ANY)
    smoothing = HARDLY_ANY if len(other) == 1 else SMOOTHING
    for mine, theirs in product(range(len(own)), range(len(other))):
        if own[mine] == other[theirs]:
            words = [f"of_{mine + 1}"] * (len(own) > 1) + [f"as_{theirs + 1}"] * (len(other) > 1)
            yield Dependency("_".join(words), source, shared=((mine, theirs),), smoothing=smoothing)


def _across_types(data: Dataset, own: str, other: str, source: int) -> Iterator[Dependency]:
    """One for each relation between the two types; failing that, any two steps."""
    keys = relation_keys(data)
    direct = [key for key in keys if {own, other} in map(set, linked_types(data, key))]
    for key in direct:
        yield Dependency(data.tables[key].predicate.name, source, path=((key,),))
    if not direct:
        yield Dependency("depth2", source, path=(keys, keys))


def _sharing(shared: Sequence[tuple[int, int]], own: Sites, source: Sites) -> sparse.csr_array:
    mine, theirs = ([0, *(1 + place for place in side)] for side in zip(*shared, strict=True))
    joined = np.concatenate([own.rows[:, mine], source.rows[:, theirs]])
    distinct, keys = np.unique(row_keys(joined), return_inverse=True)
    asking, heard = (selection(part, len(distinct)) for part in np.split(keys, [len(own.rows)]))
    return _product(asking, heard.T.tocsr(), own)


def _following(path: Sequence[tuple[str, ...]], own: Sites, source: Sites) -> sparse.csr_array:
    links = links_of(own.data)
    starts, ends = (
        links.nodes(each.data.target.types[0], each.rows[:, 0], each.rows[:, 1])
        for each in (own, source)
    )
    reached = selection(starts, links.size)
    for keys in path[:-1]:
        reached = _product(reached, links.undirected(keys), own)
    return _product(reached, links.undirected(path[-1])[:, ends], own)


def _product(left: sparse.csr_array, right: sparse.csr_array, own: Sites) -> sparse.csr_array:
    pairs = int(np.diff(right.indptr)[left.indices].sum())
    if pairs > MAX_STORED_PAIRS:
        raise InputError(
            f"The examples of {own.data.target.name} would depend on about {pairs:,} labels in "
            f"all; the limit is {MAX_STORED_PAIRS:,}. Use fewer examples, or StackedClassifier."
        )
    return ones(left @ right)
