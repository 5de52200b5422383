"""Where a dataset lies once `graphstack load` has stored it."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from graphstack.data import Predicate, Target
from graphstack.errors import InputError
from graphstack.graph.cypher import literal, quote
from graphstack.graph.layout import Layout, StoredPredicate
from graphstack.templates.queries import Schema
from graphstack.translate.cypher.places import (
    Facts,
    Places,
    argument_nodes,
    base_of,
    collected,
    demand,
    label_from,
    listed,
    narrowed,
    parameters,
)


def _misfit(dataset: str, fault: str) -> InputError:
    return InputError(
        f"The stored dataset {dataset} does not fit the model: {fault}. "
        "Load it with the same predicates and types as the training data."
    )


class _Kinds(dict[str, str]):
    """The kind of each stored type. A model that asks for another type does not fit."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout.kinds)
        self._dataset = layout.name

    def __missing__(self, type_name: str) -> str:
        raise _misfit(self._dataset, f"it has no type {type_name}")


class StoredPlaces(Places):
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.kinds, self.worlds = _Kinds(layout), layout.worlds
        # Pieces of the stored schema's JSON, and whether the query needs each there or not there.
        self._needs: dict[str, bool] = {}
        self._need("worlds", layout.worlds)

    def examples(self, target: Target, head: Sequence[str]) -> str:
        lines = [f"MATCH (dataset:GsDataset {{name: {literal(self._layout.name)}}})"]
        declared = self._declared(target)
        if declared is None or (len(head) == 1 and target.types[0] in self._layout.labels):
            for place, (name, variable) in enumerate(zip(target.types, head, strict=True)):
                world = f", world: {head[0]}.world" * (place > 0)
                lines.append(
                    f"MATCH ({variable}:{self._label(name)} {{load: dataset.load{world}}})"
                )
            return "\n".join(lines)
        lines += [
            f"MATCH (listed:GsExample {{load: dataset.load, target: {literal(declared)}}})",
            "WHERE listed.run IS NULL",
            "WITH listed ORDER BY listed.label IS NULL, coalesce(listed.split = 'test', false)",
            "WITH listed.world AS world, listed.ids AS ids, head(collect(listed)) AS listed",
        ]
        for place, (name, variable) in enumerate(zip(target.types, head, strict=True)):
            value = f"toFloat(ids[{place}])" if self.kinds[name] == "number" else f"ids[{place}]"
            lines.append(
                f"MATCH (listed)-[{{position: {place}}}]->({variable})"
                if name in self._layout.labels
                else f"WITH *, {value} AS {variable}"
            )
        return "\n".join(lines)

    def named(self, target: Target, head: Sequence[str]) -> str:
        lines = [f"MATCH (dataset:GsDataset {{name: {literal(self._layout.name)}}})"]
        lines.append(f"UNWIND {literal(self.worlds)} AS world")
        for name, variable, given in zip(target.types, head, parameters(target), strict=True):
            lines.append(
                f"MATCH ({variable}:{self._label(name)} "
                f"{{load: dataset.load, world: world, id: toString({given})}})"
            )
        return "\n".join(lines)

    def everyone(self, type_name: str, home: str) -> str:
        return (
            f"COLLECT {{ MATCH (other:{self._label(type_name)} {{{_with(home)}}}) RETURN other }}"
        )

    def facts(self, predicate: Predicate, place: int | None, node: str, *, once: bool) -> Facts:
        stored = self._layout.predicates.get(predicate.key)
        if stored is None or stored.types != predicate.types:
            raise _misfit(self._layout.name, f"it lacks {predicate.key}")
        self._need_predicate(predicate.key)
        if stored.form == "relationship":
            arrow = f"-[link:{quote(stored.relationship or '')}]-"
            arrow = f"{arrow}>" if place == stored.entities[0] else f"<{arrow}"
            columns = [
                None if i == place else f"link.{quote(name)}" if name else "other"
                for i, name in enumerate(stored.properties)
            ]
            return collected(node, f"MATCH (@){arrow}(other)", columns)
        if stored.form == "node":
            return _fact_nodes(stored, predicate.key, place, node)
        return _properties(stored, node)

    def id(self, type_name: str, node: str) -> str:
        return f"{node}.id"

    def label(self, target: Target, head: Sequence[str]) -> tuple[str, str]:
        layout, declared = self._layout, self._declared(target)
        predicates = {each.name: each for each in layout.predicates.values()}
        if declared is None and (base := base_of(target, predicates)) is not None:
            stored = predicates[base]
            facts = self.facts(
                Predicate(base, stored.types), stored.entities[0], head[0], once=False
            )
            values = (i for i in range(len(stored.types)) if i not in stored.entities)
            return narrowed(label_from(facts, head, next(values, None)), base, target), "false"
        base = declared or target.name.partition("=")[0]
        for arity in (len(head), len(head) + 1):
            self._needs[json.dumps(f"{base}/{arity}")] = f"{base}/{arity}" in layout.predicates
        if declared is None:
            self._needs[f'{json.dumps(base)}: {{"name"'] = False
            return "null", "false"
        label, split = "listed.label", "listed.split"
        own = layout.targets[declared]
        if own.label and own.split:
            label, split = f"{head[0]}.{quote(own.label)}", f"{head[0]}.{quote(own.split)}"
        return narrowed(label, declared, target, own.classes), f"{split} = 'test'"

    def guard(self) -> list[str]:
        name = self._layout.name
        tests = [
            f"{'' if wanted else 'NOT '}dataset.schema CONTAINS {literal(piece)}"
            for piece, wanted in self._needs.items()
        ]
        message = f"The dataset {name} is gone, or stored differently. Write this script again."
        return [
            "// Fails if the dataset is no longer stored under the names that are used here.",
            f"CALL () {{\n  OPTIONAL MATCH (dataset:GsDataset {{name: {literal(name)}}})",
            "  WITH dataset " + demand("\n    AND ".join(tests), message),
            "  RETURN count(*) AS fits\n}",
        ]

    def world(self, home: str) -> str:
        return f"{home}.world"

    def schema(self, keys: Sequence[str]) -> Schema:
        for key in keys:
            if key in self._layout.predicates and self._layout.predicates[key].relationship:
                self._need_predicate(key)
        return Schema(self._layout, keys)

    def lists_examples(self, target: Target) -> bool:
        return len(target.types) == 1 or target.kind == "binary" or bool(self._declared(target))

    def _declared(self, target: Target) -> str | None:
        return base_of(target, self._layout.targets)

    def _need(self, name: str, value: Any) -> None:
        self._needs[json.dumps({name: value})[1:-1]] = True

    def _need_predicate(self, key: str) -> None:
        stored = self._layout.predicates[key]
        self._need(key, asdict(stored))
        for name in stored.types:
            self._need(name, self.kinds[name])

    def _label(self, type_name: str) -> str:
        if type_name not in self._layout.labels:
            raise _misfit(self._layout.name, f"it has no entities of type {type_name}")
        self._need(type_name, self._layout.labels[type_name])
        return f"GsEntity:{quote(self._layout.labels[type_name])}"


def _with(home: str) -> str:
    return f"load: {home}.load, world: {home}.world"


def _properties(stored: StoredPredicate, node: str) -> Facts:
    if stored.flag:
        return Facts(None, lambda _: [node], (f"{node}.{quote(stored.flag)}",))
    arguments = [node if name is None else f"{node}.{quote(name)}" for name in stored.properties]
    values = [each for each in arguments if each != node]
    if stored.form == "property":
        return Facts(None, lambda _: arguments, (f"{values[0]} IS NOT NULL",))
    row = ", ".join(f"{each}[i]" for each in values)
    places = f"range(0, coalesce(size({values[0]}), 0) - 1)"  # a range up to null is an error
    items = values[0] if len(values) == 1 else f"[i IN {places} | [{row}]]"
    return listed(node, items, [name is None for name in stored.properties])


def _fact_nodes(stored: StoredPredicate, key: str, place: int | None, node: str) -> Facts:
    where = f", {_with(node)}" if place is None else ""
    pointer = f"GsFact {{predicate: {literal(key)}{where}}}"
    columns = [
        None if i == place else f"_at_{i}" if i in stored.entities else f"fact.{quote(name or '')}"
        for i, name in enumerate(stored.properties)
    ]
    return collected(node, argument_nodes(pointer, place, stored.entities), columns)
