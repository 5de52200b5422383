"""Whether a template fits a dataset, and what its names stand for there."""

from itertools import combinations, pairwise

from graphstack.data import Dataset
from graphstack.data.embeddings import is_embedding
from graphstack.data.pairs import refuse_sampled
from graphstack.data.samples import refuse_missing_rows
from graphstack.data.targets import match_name
from graphstack.data.timing import refuse_timed
from graphstack.errors import InputError, listing, unknown
from graphstack.templates.template import Template


def linked_places(data: Dataset, key: str) -> list[tuple[int, int]]:
    """The pairs of a predicate's arguments that are both entities, the earlier one first."""
    table = data.tables[key]
    kinds = [data.domains[name].kind for name in table.predicate.types]
    places = [place for place, kind in enumerate(kinds) if kind == "entity"]
    return [] if table.example_only else list(combinations(places, 2))


def linked_types(data: Dataset, key: str) -> list[tuple[str, str]]:
    """The types at the start and the end of each link that a predicate makes."""
    types = data.tables[key].predicate.types
    return [(types[start], types[end]) for start, end in linked_places(data, key)]


def relation_keys(data: Dataset, names: tuple[str, ...] = ()) -> tuple[str, ...]:
    """The keys of the predicates that link entities: all of them, or the named ones."""
    keys = {key: t.predicate.name for key, t in data.tables.items() if linked_places(data, key)}
    chosen: set[str] = set()
    for name in names:
        found = match_name(name, [*keys, *keys.values()])
        if found is None:
            raise unknown("relation between entities", name, set(keys.values()))
        chosen.update(key for key in keys if found in (key, keys[key]))
    return tuple(sorted(chosen if names else keys))


def value_places(data: Dataset, key: str) -> tuple[int, int]:
    """For one of `attribute_keys`: the argument that is the entity, and the first category."""
    kinds = [data.domains[name].kind for name in data.tables[key].predicate.types]
    return kinds.index("entity"), kinds.index("category")


def attribute_keys(data: Dataset, type_name: str) -> list[str]:
    """The predicates that give categories to single entities of a type."""
    return [
        key
        for key, table in data.tables.items()
        if [name for name in table.predicate.types if name in data.entities] == [type_name]
        and any(data.domains[name].kind == "category" for name in table.predicate.types)
        and not table.example_only
    ]


def attribute_key(data: Dataset, name: str, type_name: str) -> str:
    keys = {key: data.tables[key].predicate.name for key in attribute_keys(data, type_name)}
    found = match_name(name, [*keys, *keys.values()])
    if found is None:
        raise unknown(f"category of {type_name}", name, set(keys.values()))
    return min(key for key in keys if found in (key, keys[key]))


def is_nearest(template: Template, data: Dataset) -> bool:
    """Whether the voters are those with the nearest embeddings, which only Python can find."""
    keys = (key for name in data.entities for key in attribute_keys(data, name))
    return template.kind == "similar" and any(
        match_name(template.attribute, [key, data.tables[key].predicate.name])
        for key in keys
        if is_embedding(data, key)
    )


def no_cypher(template: object) -> InputError:
    return InputError(
        f"The template {template} has no Cypher: the nearest embeddings are found in Python. Score "
        "with `graphstack predict`, or ask for level 0. `graphstack explain` shows who voted."
    )


def entity_type(data: Dataset, name: str) -> str:
    found = match_name(name, data.entities)
    if found is None:
        raise unknown("type of entity", name, data.entities)
    return found


def can_vote(data: Dataset) -> bool:
    """Whether the target's examples are entities or pairs of entities, and all are listed.

    A sample has every link, so to be one of its voters would give a hidden label away.
    """
    types = data.target.types
    return (
        not data.labels.drawn
        and len(types) in (1, 2)
        and all(name in data.entities for name in types)
    )


def check_fits(template: Template, data: Dataset) -> None:
    refuse_timed(data, "a template's votes")
    refuse_sampled(data, "stacking")
    refuse_missing_rows(data, "a template's votes")
    target = data.target
    if not can_vote(data):
        raise InputError(
            f"Only entities and pairs of entities can vote, but {target.name} is about "
            f"({listing(target.types)}). Learn it without stacking (-K 0)."
        )
    if template.kind == "shared" and len(target.types) == 1:
        raise InputError(
            f"The template {template} is for targets of two entities, and {target.name} has one. "
            "Use adjacent or depth:2."
        )
    if template.kind == "similar":
        if len(target.types) > 1:
            raise InputError(
                f"The template {template} is for targets of one entity, and {target.name} has "
                "two. Use shared or adjacent."
            )
        attribute_key(data, template.attribute, target.types[0])
    relation_keys(data, template.relations)
    relation_keys(data, tuple(relation for _, relation in template.steps))
    if template.kind == "metapath":
        _check_metapath(template, data)


def _check_metapath(template: Template, data: Dataset) -> None:
    types = [entity_type(data, name) for name in template.types]
    if types[0] != types[-1] or types[0] not in data.target.types:
        raise InputError(
            f"The template {template} must start and end at {data.target.types[0]}: voters are "
            f"of the type that {data.target.name} is about."
        )
    keys = relation_keys(data, template.relations)
    linked = {frozenset(ends) for key in keys for ends in linked_types(data, key)}
    for start, end in pairwise(types):
        if frozenset((start, end)) not in linked:
            known = sorted({"-".join(ends) for key in keys for ends in linked_types(data, key)})
            raise InputError(
                f"In the template {template}, no relation links {start} and {end}. "
                f"Make its steps from: {listing(known)}."
            )
