"""A template as Cypher: given `entity`, it returns `voter` and `weight`."""

import re
from collections.abc import Collection, Iterable
from importlib.resources import files
from textwrap import indent

from graphstack.data.targets import match_name
from graphstack.errors import GraphstackError, InputError, unknown
from graphstack.graph.cypher import fill, load_query, quote
from graphstack.graph.layout import Layout
from graphstack.graph.names import NO_TYPE
from graphstack.graph.relationship_types import also_prefixed
from graphstack.templates.diffusion import CONTINUES
from graphstack.templates.fitness import no_cypher
from graphstack.templates.own_names import in_copy
from graphstack.templates.template import Template


class Schema:
    """The names of a stored dataset. Only the predicates in `keys` may be read."""

    def __init__(self, layout: Layout, keys: Collection[str]) -> None:
        self.layout = layout
        self.withheld = [each for key, each in layout.predicates.items() if key not in keys]
        self._relations = {
            key: stored.name
            for key, stored in layout.predicates.items()
            if key in keys and stored.relationship
        }

    def label(self, type_name: str) -> str:
        found = match_name(type_name, self.layout.labels)
        if found is None:
            raise unknown("type of entity", type_name, self.layout.labels)
        return quote(self.layout.labels[found])

    def types(self, names: Iterable[str] = ()) -> str:
        """The relationship types of the named relations, or of all."""
        keys = [key for name in names for key in self._keys_named(name)] or self._relations
        return "|".join(map(quote, self.layout.relationship_types(keys) or [NO_TYPE]))

    def is_embedding(self, name: str) -> bool:
        keys = self.layout.embeddings
        return bool(match_name(name, [*keys, *(self.layout.predicates[key].name for key in keys)]))

    def attribute(self, name: str, type_name: str) -> str:
        """The property that holds a predicate's categories, on entities of one type."""
        if self.is_embedding(name):
            raise no_cypher(f"similar:{name}")
        kinds, withheld, held = self.layout.kinds, self.withheld, {}
        for key, stored in sorted(self.layout.predicates.items(), reverse=True):
            places = [i for i, each in enumerate(stored.types) if kinds[each] == "category"]
            owners = [stored.types[i] for i in stored.entities]
            if places and owners == [type_name] and stored not in withheld:
                held[key] = held[stored.name] = stored.properties[places[0]] or ""
        found = match_name(name, held)
        if found is None:
            raise unknown(f"category of {type_name}", name, [n for n in held if "/" not in n])
        return quote(held[found])

    def _keys_named(self, name: str) -> list[str]:
        found = match_name(name, [*self._relations, *self._relations.values()])
        if found is None:
            raise unknown("relation between entities", name, set(self._relations.values()))
        return [key for key, each in self._relations.items() if found in (key, each)]


def source_text(template: Template) -> str:
    """The template's file, with its placeholders."""
    if not template.has_cypher:
        raise InputError(
            f"The template {template} has no Cypher: its disjoint paths are found in Python. "
            "`graphstack explain` shows who voted."
        )
    if template.kind == "user":
        return re.sub(r";(?=(\s|//.*)*\Z)", "", template.cypher).rstrip()
    name = "hlfl_shortestpath" if template.pairwise else template.kind
    return (
        files("graphstack.cypher").joinpath(f"templates/{name}.cypher").read_text("utf-8").rstrip()
    )


def entity_cypher(template: Template, schema: Schema, type_name: str) -> str:
    """The template among the entities of one type."""
    known: dict[str, object] = {
        "types": schema.types(template.relations),
        "label": schema.label(type_name),
    }
    if template.depth:
        known["depth"] = template.depth
    if template.kind == "similar":
        known["property"] = schema.attribute(template.attribute, type_name)
    if template.kind == "metapath":
        known["start"] = schema.label(template.types[0])
    if template.kind != "user":
        return fill(source_text(template), **known, steps="".join(_steps(template, schema)).strip())
    try:
        own = in_copy(source_text(template), schema.layout)
    except InputError as error:
        raise InputError(f"In the template {template}: {error}") from error
    try:
        return fill(also_prefixed(own, schema.layout.relationship_types()), **known)
    except GraphstackError as error:
        raise InputError(
            f"In the template {template}: {error} For {{{{depth}}}}, give a number after the "
            f"file's name, as in {template.file_name}:2."
        ) from error


def example_cypher(template: Template, schema: Schema, types: tuple[str, ...]) -> str:
    """The template among the examples of a target, which are entities or pairs of them."""
    if len(types) not in (1, 2) or (template.kind == "shared" and len(types) == 1):
        raise InputError(
            f"The template {template} cannot serve a target about ({', '.join(types)}). "
            "See `graphstack templates`."
        )
    if template.kind == "shared":
        return fill(source_text(template), argument=template.argument)
    if len(types) == 1:
        return entity_cypher(template, schema, types[0])
    first, second = (entity_cypher(template, schema, name) for name in types)
    return load_query("votes/pairs", first=indent(first, " " * 4), second=indent(second, " " * 6))


def _steps(template: Template, schema: Schema) -> list[str]:
    types = schema.types(template.relations)
    if template.kind == "diffusion":
        step = load_query("templates/steps/spread", types=types, continues=CONTINUES)
        return [step] * (template.depth - 1)
    arrows = {"out": "-[:{}]->", "in": "<-[:{}]-"}
    steps = [(arrows[way].format(schema.types([name])), "") for way, name in template.steps]
    steps += [(f"-[:{types}]-", f":{schema.label(name)}") for name in template.types[1:]]
    return [load_query("templates/steps/step", link=link, label=label) for link, label in steps]
