"""The examples that a closed world makes false: all of them, or a sample that stands for all.

The pairs that a model scores highly decide its precision. So a third of the sample is drawn among
pairs that have something in common, a third among entities that have many links, and a third among
all. A pair's weight is one over its chance of being drawn (Horvitz and Thompson, 1952).
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce
from itertools import permutations
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from graphstack.data.rows import find_rows, row_keys, stack_rows, unique_rows
from graphstack.data.schema import Drawn, Labels, Rows
from graphstack.errors import InputError

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset

MAX_CLOSED_WORLD_EXAMPLES = 5_000_000
# The size of a sample. Up to twice as many pairs are simply listed.
FOR_EACH_LINK, LEAST_SAMPLE, LEAST_FOR_A_WORLD = 10, 100_000, 20
MOST_DRAWS = 5.0  # of one pair for one thing in common, on average
MOST_TRAITS = 48  # of one entity, so that hubs cost no more than others
FEW_LINKS = 4  # an entity with no more, such as an order, is looked through
BEYOND_CHANCE = 50  # so many pairs of the sample tell whether a list holds it
_AT_ONCE = 1 << 14

Floats = NDArray[np.float64]


def closed_world(
    data: "Dataset", types: tuple[str, ...], name: str, worlds: Collection[int] | None = None
) -> Rows:
    """Every combination of entities of these types within each world, or each of `worlds`."""
    members = _members(data, types, range(len(data.worlds)) if worlds is None else worlds)
    size = sum(_sizes(data, members))
    if size > MAX_CLOSED_WORLD_EXAMPLES:
        raise InputError(
            f"Listing every unstated {name} would make {size:,} examples; the limit is "
            f"{MAX_CLOSED_WORLD_EXAMPLES:,}. A plain run samples them, and predict scores "
            "the pairs that you name."
        )
    parts = []
    for world in range(len(data.worlds)):
        grids = np.meshgrid(*(each[each[:, 0] == world, 1] for each in members), indexing="ij")
        parts.append(stack_rows(world, [grid.ravel() for grid in grids]))
    return np.concatenate(parts)


def unstated(
    data: "Dataset", types: tuple[str, ...], name: str, known: Rows, worlds: Collection[int]
) -> tuple[Rows, Drawn | None]:
    """The examples of these worlds that are not `known` or, if they are many, a sample of them."""
    members = _members(data, types, worlds)
    known = unique_rows(known[np.isin(known[:, 0], list(worlds))])
    sizes, wanted = _sizes(data, members), max(LEAST_SAMPLE, FOR_EACH_LINK * len(known))
    if len(types) == 1 or sum(sizes) <= 2 * wanted:
        rows = closed_world(data, types, name, worlds)
        return rows[find_rows(rows, known) < 0], None
    rows, weights = _draw(data, types, members, known, wanted)
    false = find_rows(rows, known) < 0
    rows, more = rows[false], weights[false] - 1
    # The total is known, so it need not be left to chance.
    more *= (sum(sizes) - len(known) - len(rows)) / more.sum()
    return rows, Drawn(rows, 1 + more)


def weights_of(labels: Labels, rows: Rows) -> Floats:
    """How many pairs each row stands for. Those of a list of the user's own stand for themselves.

    Such a list meets the sample only by chance, so the weights met add up to about its length.
    """
    if labels.drawn is None:
        return np.ones(len(rows))
    places = find_rows(rows, labels.drawn.rows)
    more, met = np.append(labels.drawn.weights - 1, 0.0)[places], np.sum(places >= 0)
    own = np.sum(find_rows(rows, np.concatenate([labels.rows, labels.unlabelled])) < 0)
    if 3 * own < met or (met >= BEYOND_CHANCE and more.sum() > met + 2 * own):
        return 1 + more * max(0.0, 1 - own / max(more.sum(), 1e-9))
    return np.ones(len(rows))


def sample_note(drawn: Drawn | None) -> str:
    if drawn is None:
        return ""
    return (
        f" A weighted sample of {len(drawn.rows):,} stands for all {drawn.weights.sum():,.0f}, so "
        "probabilities and scores are those for all."
    )


def with_negatives(labels: Labels, negatives: Rows, their_splits: NDArray[np.int8]) -> Labels:
    rows = np.concatenate([labels.rows, negatives])
    values = np.concatenate([labels.values, np.zeros(len(negatives))])
    splits = np.concatenate([labels.splits, their_splits])
    order = np.argsort(row_keys(np.column_stack([rows, splits])))
    return replace(labels, rows=rows[order], values=values[order], splits=splits[order])


def with_all_pairs(data: "Dataset") -> "Dataset":
    """`data` with every example of its target listed. The new ones are split as the sample is."""
    if data.target_name is None or (labels := data.labels).drawn is None:
        return data
    target, random = labels.target, np.random.default_rng(0)
    worlds = np.unique(labels.drawn.rows[:, 0]).tolist()
    rows = closed_world(data, target.types, target.name, worlds)
    rows = rows[find_rows(rows, np.concatenate([labels.rows, labels.unlabelled])) < 0]
    splits = np.zeros(len(rows), np.int8)
    for world in worlds:
        listed = labels.splits[(labels.rows[:, 0] == world) & (labels.values == 0)]
        splits[rows[:, 0] == world] = random.choice(listed, np.sum(rows[:, 0] == world))
    every = with_negatives(replace(labels, drawn=None), rows, splits)
    notes = tuple(each.replace(sample_note(labels.drawn), "") for each in data.warnings)
    # Not with the same cache, which knows who votes for whom among the listed examples.
    return replace(data, declared={**data.declared, target.name: every}, warnings=notes)


def refuse_sampled(data: "Dataset", what: str) -> None:
    if data.labels.drawn is not None:
        raise InputError(
            f"The negatives of {data.target.name} are a sample, and {what} needs every pair. "
            "Give data.with_all_pairs(), or learn one boosted model."
        )


def _members(data: "Dataset", types: Sequence[str], worlds: Collection[int]) -> list[Rows]:
    every = (data.entities[name] for name in types)
    return [each[np.isin(each[:, 0], list(worlds))] for each in every]


def _sizes(data: "Dataset", members: Sequence[Rows]) -> list[int]:
    counts = (np.bincount(each[:, 0], minlength=len(data.worlds)).tolist() for each in members)
    return list(map(math.prod, zip(*counts, strict=True)))


def _draw(
    data: "Dataset", types: Sequence[str], members: Sequence[Rows], known: Rows, wanted: int
) -> tuple[Rows, Floats]:
    """A block is the pairs that share a world or a trait. Each gets a Poisson number of draws.

    Each world has a second block, in which an entity stands once for each of its `known` links.
    """
    random, sizes = np.random.default_rng(0), np.array(_sizes(data, members), float)
    blocks, worlds = [], len(data.worlds)
    for place, (each, near) in enumerate(zip(members, _traits(data, types, members), strict=True)):
        shape, linked = (len(each), worlds), find_rows(known[:, [0, place + 1]], each)
        links = sparse.csr_array((np.ones(len(known)), (linked, known[:, 0])), shape)
        everyone = _matrix(np.arange(len(each)), each[:, 0], shape)
        blocks.append(sparse.hstack([everyone, links, near], "csr"))
    counts, third = np.prod([each.sum(axis=0) for each in blocks], axis=0), wanted / 3
    anywhere = np.maximum(third / sizes.sum(), LEAST_FOR_A_WORLD / sizes.clip(1))
    by_links = np.full(worlds, third / max(counts[worlds : 2 * worlds].sum(), third))
    rates = np.concatenate([anywhere, by_links, _rates(counts[2 * worlds :], third)])
    drawn, ends = np.repeat(np.arange(len(rates)), random.poisson(rates * counts)), []
    for each in (block.tocsc() for block in blocks):
        times = each.data.astype(np.int64)
        starts = np.append(0, times.cumsum())[each.indptr]
        ends.append(each.indices.repeat(times)[random.integers(starts[drawn], starts[drawn + 1])])
    places = unique_rows(np.column_stack(ends).astype(np.int32))
    expected = []
    for some in np.array_split(places, len(places) // _AT_ONCE + 1):
        own = (block[column] for block, column in zip(blocks, some.T, strict=True))
        expected.append(reduce(lambda a, b: a.multiply(b), own) @ rates)
    codes = [each[column, 1] for each, column in zip(members, places.T, strict=True)]
    return stack_rows(members[0][places[:, 0], 0], codes), -1 / np.expm1(-np.concatenate(expected))


def _rates(sizes: Floats, wanted: float) -> Floats:
    """Draws for each pair of a block, so that about `wanted` are hit. Small blocks get most."""
    shares, low, high = sizes.clip(1) ** -0.75, -60.0, 60.0
    for _ in range(30):
        middle = (low + high) / 2
        rates = np.minimum(math.exp(middle) * shares, MOST_DRAWS)
        low, high = (middle, high) if sizes @ -np.expm1(-rates) < wanted else (low, middle)
    return rates


def _traits(
    data: "Dataset", types: Sequence[str], members: Sequence[Rows]
) -> list[sparse.csr_array]:
    """For each argument, what its entities are or are linked to: other entities, and categories."""
    names = sorted(name for name, domain in data.domains.items() if domain.kind != "number")
    names.sort(key=lambda name: name not in data.entities)
    starts = np.cumsum([0, *(len(data.domains[name]) for name in names)])

    def keys(name: str, rows: Rows, place: int) -> NDArray[np.int64]:
        return (starts[names.index(name)] + rows[:, place]) * len(data.worlds) + rows[:, 0]

    # What is set aside counts too, so that the sample does not depend on the earlier target.
    tables = [data.tables[key] for key in {mode.key for mode in data.modes}]
    tables += [table for table, modes in data._aside.values() if modes]
    own = [keys(name, each, 1) for name, each in zip(types, members, strict=True)]
    ends = [np.stack([each, each]) for each in own] + [
        np.stack([keys(one, table.rows, i), keys(other, table.rows, j)])
        for table in tables
        for (i, one), (j, other) in permutations(enumerate(table.predicate.types, start=1), 2)
        if one in data.entities and other in names and not table.example_only
    ]
    nodes, places = np.unique(np.hstack(ends), return_inverse=True)
    linked = _matrix(places.reshape(2, -1)[0], places.reshape(2, -1)[1], (len(nodes), len(nodes)))
    is_entity = nodes < starts[sum(name in data.entities for name in names)] * len(data.worlds)
    onward = linked @ sparse.diags_array(1.0 * is_entity)
    onward = sparse.diags_array(1.0 * (onward.sum(axis=1) <= FEW_LINKS)) @ onward
    found = []
    for selves in (np.searchsorted(nodes, each) for each in own):
        near = (linked[selves] + linked[selves] @ onward).tocsr()
        row, trait = np.repeat(np.arange(len(selves)), np.diff(near.indptr)), near.indices
        commonness = np.bincount(trait)[trait] * (trait != selves[row])
        order = np.lexsort((trait, commonness, row))
        kept = order[np.arange(len(row)) - near.indptr[row] < MOST_TRAITS]
        found.append(_matrix(row[kept], trait[kept], near.shape))
    return found


def _matrix(
    rows: NDArray[np.integer], columns: NDArray[np.integer], shape: tuple[int, int]
) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape).astype(float)
