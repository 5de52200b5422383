"""Where each part of a dataset lies in the graph, and under which names."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Literal

from graphstack.data import Dataset, Table, Target
from graphstack.data.embeddings import is_embedding
from graphstack.data.rows import unique_rows
from graphstack.data.schema import Kind, TargetKind
from graphstack.data.timing import AT
from graphstack.graph import names
from graphstack.graph.names import Names

Form = Literal["flag", "property", "list", "relationship", "node"]


@dataclass(frozen=True)
class StoredPredicate:
    """How one predicate's facts are stored; docs/graph-model.md shows each form.

    `entities` are the positions of the entity arguments. `properties` has the property of each
    argument, or None for an entity that is the node itself or an end of the relationship.
    """

    name: str
    types: tuple[str, ...]
    form: Form
    entities: tuple[int, ...]
    properties: tuple[str | None, ...]
    flag: str | None = None
    relationship: str | None = None


@dataclass(frozen=True)
class StoredTarget:
    """A declared target. `label` and `split` are properties of the entity, if it is of one."""

    name: str
    types: tuple[str, ...]
    kind: TargetKind
    classes: tuple[str, ...]
    label: str | None = None
    split: str | None = None


@dataclass(frozen=True)
class Layout:
    """One load of a dataset. Names are not quoted."""

    name: str
    load: str
    worlds: tuple[str, ...]
    kinds: Mapping[str, Kind]  # by type
    labels: Mapping[str, str]  # by entity type
    predicates: Mapping[str, StoredPredicate]  # by "name/arity"
    targets: Mapping[str, StoredTarget]
    source: Mapping[str, Any] | None = None  # of a copied graph: what each part was called there
    timed: str | None = None  # the type of the examples, if each has a time
    embeddings: tuple[str, ...] = ()  # the predicates that hold them

    def relationship_types(self, keys: Iterable[str] | None = None) -> list[str]:
        """The types that link entities, for the given predicates or for all."""
        wanted = self.predicates if keys is None else set(keys)
        stored = (each for key, each in self.predicates.items() if key in wanted)
        return [each.relationship for each in stored if each.relationship]

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Layout":
        fields = _with_tuples(json.loads(text))
        for part, kind in (("predicates", StoredPredicate), ("targets", StoredTarget)):
            fields[part] = {key: kind(**_with_tuples(each)) for key, each in fields[part].items()}
        return cls(**fields)


def plan_layout(
    data: Dataset,
    *,
    load: str = "",
    taken_labels: Collection[str] = (),
    taken_relationships: Collection[str] = (),
) -> Layout:
    """Choose forms and names for a dataset, keeping clear of those that the user's graph has."""
    label_names = Names([*names.OWN_LABELS, *taken_labels])
    labels = {each: label_names.label(each, avoid=taken_labels) for each in data.entities}
    reserved = [*names.OWN_RELATIONSHIPS, names.NO_TYPE]
    links = partial(Names(reserved).relationship, avoid=taken_relationships)
    properties = {each: Names(names.OWN_ENTITY_PROPERTIES) for each in labels}
    if data.timing is not None:
        properties[data.timing.examples] = Names([*names.OWN_ENTITY_PROPERTIES, AT])
    return Layout(
        name=data.name,
        load=load,
        worlds=data.worlds,
        kinds={name: domain.kind for name, domain in data.domains.items()},
        labels=labels,
        predicates={key: _place(table, properties, links) for key, table in data.tables.items()},
        targets={
            key: _place_target(each.target, properties) for key, each in data.declared.items()
        },
        source=data.about.get("graph"),
        timed=data.timing.examples if data.timing else None,
        embeddings=tuple(key for key in data.tables if is_embedding(data, key)),
    )


def _place(
    table: Table, properties: Mapping[str, Names], links: Callable[[str], str]
) -> StoredPredicate:
    name, types = table.predicate
    entities = tuple(place for place, each in enumerate(types) if each in properties)
    if len(entities) == 1:
        return _place_on_entity(table, entities[0], properties[types[entities[0]]])
    relationship = links(name) if entities else None
    if len(entities) == 2:
        own = Names()
        values = tuple(None if each in properties else own.property(each) for each in types)
        return StoredPredicate(name, types, "relationship", entities, values, None, relationship)
    arguments = tuple(map(Names(names.OWN_FACT_PROPERTIES).property, types))
    return StoredPredicate(name, types, "node", entities, arguments, None, relationship)


def _place_on_entity(table: Table, entity: int, own: Names) -> StoredPredicate:
    name, types = table.predicate
    if len(types) == 1:
        return StoredPredicate(name, types, "flag", (entity,), (None,), own.property(name))
    values = tuple(
        None if place == entity else own.property(name if len(types) == 2 else f"{name}_{each}")
        for place, each in enumerate(types)
    )
    repeats = len(unique_rows(table.rows[:, [0, entity + 1]])) < len(table.rows)
    return StoredPredicate(name, types, "list" if repeats else "property", (entity,), values)


def _place_target(target: Target, properties: Mapping[str, Names]) -> StoredTarget:
    label = split = None
    if len(target.types) == 1 and (own := properties.get(target.types[0])):
        label, split = own.property(f"label_{target.name}"), own.property(f"split_{target.name}")
    classes = tuple(map(str, target.classes))
    return StoredTarget(target.name, target.types, target.kind, classes, label, split)


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(each) if isinstance(each, list) else each for key, each in fields.items()}
