"""Writes a dataset's entities, facts and labels under a load id, where nobody sees them yet."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Labels, Rows
from graphstack.data.rows import find_rows, row_keys, unique_rows
from graphstack.data.schema import SPLITS
from graphstack.data.timing import AT, NEVER
from graphstack.graph.batches import BATCH
from graphstack.graph.claims import Claim
from graphstack.graph.cypher import load_query, quote
from graphstack.graph.layout import Layout, StoredPredicate, StoredTarget
from graphstack.graph.names import KNOWN
from graphstack.graph.nodes import EntityNodes, create_pointing_nodes, example_properties
from graphstack.graph.values import stored_labels, stored_times, stored_values

VALUES_A_BATCH = 100_000

# A property's name, the entities that have it (world, code), and its value for each of them.
_Property = tuple[str, Rows, list[Any]]


class DatasetWriter:
    def __init__(self, work: Claim, layout: Layout, data: Dataset) -> None:
        self._work = work
        self._layout = layout
        self._data = data
        self._values = {name: stored_values(domain) for name, domain in data.domains.items()}
        if data.timing is not None:
            times = {name: each.numbers for name, each in data.domains.items() if each.is_time}
            self._values |= {name: stored_times(each) for name, each in times.items()}

    def write(self) -> None:
        for type_name in self._layout.labels:
            self._write_entities(type_name)
        nodes = EntityNodes(self._work.connection, self._layout, self._data)
        for key, stored in self._layout.predicates.items():
            if stored.form == "relationship":
                self._write_relationships(stored, self._data.tables[key].rows, nodes)
            elif stored.form == "node":
                self._write_fact_nodes(key, stored, nodes)
                self._link_arguments(stored, self._data.tables[key].rows, nodes)
        for name, target in self._layout.targets.items():
            self._write_examples(target, self._data.declared[name], nodes)

    def _write_entities(self, type_name: str) -> None:
        members = self._data.entities[type_name]
        ids = self._values[type_name][members[:, 1]]
        entities = [
            {"id": id_, "world": self._data.worlds[world]}
            for id_, world in zip(ids, members[:, 0].tolist(), strict=True)
        ]
        weight = 1 + len(entities)
        for name, owners, values in self._entity_properties(type_name):
            for place, value in zip(find_rows(owners, members).tolist(), values, strict=True):
                entities[place][name] = value
                weight += len(value) if isinstance(value, list) else 1
        label = quote(self._layout.labels[type_name])
        label += ":GsExample" * (type_name == self._layout.timed)
        self._work.write_batches(
            load_query("store/create_entities", label=label),
            {"entities": entities},
            size=max(1, min(BATCH, VALUES_A_BATCH * len(entities) // weight)),
        )

    def _entity_properties(self, type_name: str) -> Iterator[_Property]:
        yield from self._times(type_name)
        for key, stored in self._layout.predicates.items():
            if [stored.types[place] for place in stored.entities] == [type_name]:
                yield from self._fact_properties(stored, self._data.tables[key].rows)
        for name, target in self._layout.targets.items():
            if target.label and target.split and target.types == (type_name,):
                labels = self._data.declared[name]
                first = _first_places(labels.rows)
                values = stored_labels(labels)
                yield target.label, labels.rows[first], [values[place] for place in first]
                first = first[labels.splits[first] > 0]
                yield target.split, labels.rows[first], [SPLITS[s] for s in labels.splits[first]]

    def _times(self, type_name: str) -> Iterator[_Property]:
        """A dated entity that has no time is never visible."""
        if (timing := self._data.timing) is None:
            return
        times = {KNOWN: timing.known(type_name)}
        times[AT] = timing.at if type_name == timing.examples else None
        members = self._data.entities[type_name]
        for name, seconds in times.items():
            if seconds is not None:
                having = members[seconds[members[:, 1]] < NEVER]
                yield name, having, stored_times(seconds[having[:, 1]]).tolist()

    def _fact_properties(self, stored: StoredPredicate, rows: Rows) -> Iterator[_Property]:
        owner = [0, stored.entities[0] + 1]
        rows = rows[np.argsort(row_keys(rows[:, owner]), kind="stable")]
        starts = _first_places(rows[:, owner])
        if stored.flag:
            yield stored.flag, rows, [True] * len(rows)
        for name, column in self._columns(stored, rows).items():
            values = column.tolist()
            if stored.form == "list":
                values = [values[a:b] for a, b in pairwise([*starts.tolist(), len(rows)])]
            yield name, rows[starts][:, owner], values

    def _write_relationships(self, stored: StoredPredicate, rows: Rows, nodes: EntityNodes) -> None:
        starts, ends = nodes.arguments(stored.types, rows).values()
        self._create_relationships(stored, starts, ends, self._columns(stored, rows))

    def _write_fact_nodes(self, key: str, stored: StoredPredicate, nodes: EntityNodes) -> None:
        rows = self._data.tables[key].rows
        columns = self._columns(stored, rows)
        columns["world"] = np.array(self._data.worlds, object)[rows[:, 0]]
        facts = [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
        shared = {"predicate": key, "gs_name": stored.name}
        arguments = nodes.arguments(stored.types, rows)
        create_pointing_nodes(self._work, "GsFact", shared, facts, arguments)

    def _link_arguments(self, stored: StoredPredicate, rows: Rows, nodes: EntityNodes) -> None:
        """Put any two entities of a fact one step apart, with one relationship for each pair."""
        pairs: dict[tuple[str, str], list[Rows]] = defaultdict(list)
        for a, b in combinations(stored.entities, 2):
            pairs[stored.types[a], stored.types[b]].append(rows[:, [0, a + 1, b + 1]])
        for types, parts in pairs.items():
            starts, ends = nodes.arguments(types, unique_rows(np.concatenate(parts))).values()
            self._create_relationships(stored, starts[starts != ends], ends[starts != ends], {})

    def _create_relationships(
        self,
        stored: StoredPredicate,
        starts: NDArray[np.object_],
        ends: NDArray[np.object_],
        properties: dict[str, NDArray[np.object_]],
    ) -> None:
        columns = {f"value{number}": each for number, each in enumerate(properties.values())}
        pairs = zip(properties, columns, strict=True)
        query = load_query(
            "store/create_relationships",
            type=quote(stored.relationship or ""),
            properties=", ".join(f"{quote(name)}: ${column}[i]" for name, column in pairs),
        )
        self._work.write_batches(query, {"starts": starts, "ends": ends, **columns})

    def _write_examples(self, target: StoredTarget, labels: Labels, nodes: EntityNodes) -> None:
        """An entity holds one label of a target; a repeat in another split is a node too."""
        places = np.arange(len(labels.rows))
        if target.label:
            places = np.setdiff1d(places, _first_places(labels.rows))
        rows = np.concatenate([labels.rows[places], labels.unlabelled])
        examples = example_properties(self._data, labels.target, rows)
        values = stored_labels(labels)
        for example, place in zip(examples, places.tolist(), strict=False):
            example.update(label=values[place], split=SPLITS[labels.splits[place]])
        if labels.drawn is not None:
            for place, weight in zip(
                find_rows(labels.drawn.rows, rows), labels.drawn.weights.tolist(), strict=True
            ):
                examples[place]["weight"] = weight
        arguments = nodes.arguments(target.types, rows)
        create_pointing_nodes(self._work, "GsExample", {"target": target.name}, examples, arguments)

    def _columns(self, stored: StoredPredicate, rows: Rows) -> dict[str, NDArray[np.object_]]:
        return {
            name: self._values[stored.types[place]][rows[:, place + 1]]
            for place, name in enumerate(stored.properties)
            if name is not None
        }


def _first_places(rows: Rows) -> NDArray[np.intp]:
    return np.unique(row_keys(rows), return_index=True)[1]
