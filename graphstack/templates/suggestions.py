"""The templates that a dataset's schema suggests."""

import logging
from collections.abc import Iterator

import numpy as np

from graphstack.data import Dataset
from graphstack.data.embeddings import is_embedding
from graphstack.data.samples import is_sample
from graphstack.templates.fitness import (
    attribute_keys,
    can_vote,
    is_nearest,
    linked_types,
    relation_keys,
    value_places,
)
from graphstack.templates.similar import MOST_SUGGESTED_STEPS, search_steps
from graphstack.templates.template import Template
from graphstack.templates.voters import Voters, everyone

MAX_SUGGESTED = 16
MAX_METAPATH_STEPS = 4
MAX_CANDIDATES = 60
CHEAP_PAIRS = 10_000_000
# Trees test a few values each. Only a large vocabulary holds more than they can use.
LEAST_VOCABULARY, LEAST_VALUES_EACH, MAX_VOCABULARIES = 100, 3, 3


def suggest(data: Dataset) -> list[Template]:
    """Templates worth trying for the data's target, the more general first. No label is read.

    Left out are those that give nobody a voter, those that hubs make costly, and those whose
    voters an earlier one already has. `similar` by shared values is suggested only beside links.
    """
    if not can_vote(data) or is_sample(data):
        return []
    key = ("suggested", data.target.types, data.target.name)
    if key not in data._cache:
        data._cache[key] = _distinct(data)
    return list(data._cache[key])


def _distinct(data: Dataset) -> list[Template]:
    probe = np.random.default_rng(0).uniform(1, 2, (len(everyone(data)), 1))
    kept: dict[Template, np.ndarray] = {}
    for _, template in zip(range(MAX_CANDIDATES), _candidates(data), strict=False):
        if len(kept) < MAX_SUGGESTED and _is_cheap(template, data):
            heard = Voters(template, data).total(probe)
            nobody = np.zeros_like(heard)
            if not any(np.allclose(heard, other) for other in (nobody, *kept.values())):
                kept[template] = heard
    return [*kept, *(by_vocabulary(data) if kept else ()), *_nearest(data)]


def _nearest(data: Dataset) -> Iterator[Template]:
    types = data.target.types
    for key in attribute_keys(data, types[0]) if len(types) == 1 else ():
        if is_embedding(data, key) and len(data.tables[key].rows) > 1:
            template = Template("similar", attribute=data.tables[key].predicate.name)
            if search_steps(data, key) <= MOST_SUGGESTED_STEPS:
                yield template
            else:
                note = "There are too many embeddings to try %s unasked. Give it with --template."
                logging.getLogger("graphstack").info(note, template)


def by_vocabulary(data: Dataset) -> list[Template]:
    """`similar`, for each large vocabulary of which the examples have several words each."""
    types, found = data.target.types, []
    for key in attribute_keys(data, types[0]) if len(types) == 1 else ():
        table = data.tables[key]
        vocabulary = len(np.unique(table.rows[:, value_places(data, key)[1] + 1]))
        values_each = len(table.rows) / len(data.entities[types[0]])
        if vocabulary >= LEAST_VOCABULARY and values_each >= LEAST_VALUES_EACH:
            found.append(Template("similar", attribute=table.predicate.name))
    return [each for each in dict.fromkeys(found) if not is_nearest(each, data)][:MAX_VOCABULARIES]


def _candidates(data: Dataset) -> Iterator[Template]:
    pairs = len(data.target.types) == 2
    if pairs:
        yield from (Template("shared", argument=argument) for argument in (0, 1, 2))
    yield Template("adjacent")
    yield Template("depth", depth=2)
    if not pairs:
        yield Template("diffusion", depth=3)
    for type_name in dict.fromkeys(data.target.types):
        names = sorted({
            data.tables[key].predicate.name
            for key in relation_keys(data)
            if (type_name, type_name) in linked_types(data, key)
        })  # fmt: skip
        yield from (Template("adjacent", relations=(name,)) for name in names)
        yield from _metapaths(data, type_name)
        for ways in (["out"], ["in"], ["out", "in"], ["in", "out"]):
            for name in names:
                yield Template("chain", steps=tuple((way, name) for way in ways))


def _metapaths(data: Dataset, type_name: str) -> Iterator[Template]:
    """Out through other types and back the same way, as author-paper-venue-paper-author."""
    linked = {ends for key in relation_keys(data) for ends in linked_types(data, key)}
    linked |= {(end, start) for start, end in linked}
    paths: list[tuple[str, ...]] = [(type_name,)]
    for _ in range(MAX_METAPATH_STEPS // 2):
        paths = [
            (*path, end)
            for path in paths
            for start, end in sorted(linked)
            if start == path[-1] and end not in path
        ]
        yield from (Template("metapath", types=(*path, *path[-2::-1])) for path in paths)


def _is_cheap(template: Template, data: Dataset) -> bool:
    from graphstack.templates.memory import walks_of

    if template.kind in ("shared", "diffusion"):
        return True
    walks = [walks_of(template, data, name) for name in dict.fromkeys(data.target.types)]
    # Each pair goes through the voters of its arguments, so these count many times over.
    uses = max(1, len(everyone(data)) / max(1, min(each.size for each in walks)) / 10)
    return all(
        uses * each.bounds.sum() <= CHEAP_PAIRS or uses * each.estimate_pairs() <= CHEAP_PAIRS
        for each in walks
    )
