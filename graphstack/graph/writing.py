"""Writes a dataset's entities, facts and labels under a load id, where nobody sees them yet."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data import Dataset, Labels, Rows
from graphstack.data.rows import find_rows, row_keys, unique_rows
from graphstack.data.schema import SPLITS
from graphstack.data.timing import AT, NEVER
from graphstack.graph.batches import BATCH
from graphstack.graph.claims import Claim
from graphstack.graph.columns import Column, Ends
from graphstack.graph.cypher import load_query, quote
from graphstack.graph.layout import Layout, StoredPredicate, StoredTarget
from graphstack.graph.names import KNOWN
from graphstack.graph.nodes import EntityNodes, create_pointing_nodes, example_properties
from graphstack.graph.values import stored_labels, stored_times, stored_values
from graphstack.progress import Progress

VALUES_A_BATCH = 100_000
MOST_COLUMNS = 100  # of one query
RARE = 0.05  # a property of fewer entities than this is not worth a column of nulls
VALUE_COST = 0.1  # of the time that a node or a relationship takes


class _Property(NamedTuple):
    """The entity in each row of `owners` has the value at that place of `codes`."""

    name: str
    owners: Rows
    values: NDArray[np.object_]
    codes: NDArray[np.integer]
    lists: bool = False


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
        data, layout = self._data, self._layout
        self._work.progress = Progress(f"Storing {layout.name}", self._cost())
        made = {name: self._write_entities(name) for name in layout.labels}
        # An answer is lost if the connection breaks during its commit.
        whole = {name: each for name, each in made.items() if len(each) == len(data.entities[name])}
        nodes = EntityNodes(self._work.connection, layout, data, whole)
        for key, stored in layout.predicates.items():
            rows = data.tables[key].rows
            if stored.form == "relationship":
                self._write_relationships(stored, rows, nodes)
            elif stored.form == "node":
                self._write_fact_nodes(key, stored, nodes)
                self._link_arguments(stored, rows, nodes)
        for name, target in layout.targets.items():
            self._write_examples(target, data.declared[name], nodes)

    def _cost(self) -> float:
        """About how many nodes and relationships there are to write, and values at their cost."""
        cost: float = sum(map(len, self._data.entities.values()))
        for key, stored in self._layout.predicates.items():
            ends = len(stored.entities)
            each = {"relationship": 1, "node": 1 + ends * (ends + 1) / 2}.get(stored.form)
            cost += len(self._data.tables[key].rows) * (each or VALUE_COST * len(stored.types[1:]))
        for name, target in self._layout.targets.items():
            labels, each = self._data.declared[name], 0 if target.label else 1 + len(target.types)
            cost += (len(labels.rows) + len(labels.unlabelled)) * each
        return cost

    def _write_entities(self, type_name: str) -> list[str]:
        members = self._data.entities[type_name]
        if not len(members):
            return []
        columns = {"world": Column.full(np.array(self._data.worlds, object), members[:, 0])}
        rare: dict[int, dict[str, Any]] = defaultdict(dict)
        values = 0
        for name, owners, domain, codes, lists in self._entity_properties(type_name):
            places, values = find_rows(owners, members), values + len(owners)
            if len(places) >= RARE * len(members) and len(columns) < MOST_COLUMNS:
                bounds = np.append(0, np.bincount(places, minlength=len(members)).cumsum())
                columns[name] = Column(domain, codes[places.argsort(kind="stable")], bounds, lists)
                continue
            for place, value in zip(places.tolist(), domain[codes].tolist(), strict=True):
                if lists:
                    rare[place].setdefault(name, []).append(value)
                else:
                    rare[place][name] = value
        label = quote(self._layout.labels[type_name])
        label += ":GsExample" * (type_name == self._layout.timed)
        placeholders, given = _in_columns(columns)
        given["ids"] = self._values[type_name][members[:, 1]]
        if rare:
            given["rare"] = [rare.get(place, {}) for place in range(len(members))]
        placeholders["set_rare"] = "SET entity += $rare[i]" if rare else ""
        answers = self._work.write_batches(
            load_query("store/create_entities", label=label, **placeholders),
            given,
            size=max(1, min(BATCH, VALUES_A_BATCH * len(members) // (len(members) + values))),
            weight=1 + VALUE_COST * values / len(members),
        )
        return [node for answer in answers for record in answer for node in record["nodes"]]

    def _entity_properties(self, type_name: str) -> Iterator[_Property]:
        yield from self._times(type_name)
        for key, stored in self._layout.predicates.items():
            if [stored.types[place] for place in stored.entities] != [type_name]:
                continue
            rows = self._data.tables[key].rows
            owners = rows[:, [0, stored.entities[0] + 1]]
            if stored.flag:
                yield _Property(stored.flag, owners, np.array([True], object), 0 * rows[:, 0])
            for name, each in self._columns(stored, rows).items():
                yield _Property(name, owners, each.values, each.codes, stored.form == "list")
        for name, target in self._layout.targets.items():
            if target.label and target.split and target.types == (type_name,):
                labels = self._data.declared[name]
                first = _first_places(labels.rows)
                _, some, codes = np.unique(labels.values, return_index=True, return_inverse=True)
                values = np.array(stored_labels(labels), object)[some]
                yield _Property(target.label, labels.rows[first], values, codes[first])
                first, splits = first[labels.splits[first] > 0], np.array(SPLITS, object)
                yield _Property(target.split, labels.rows[first], splits, labels.splits[first])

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
                moments, codes = np.unique(seconds[having[:, 1]], return_inverse=True)
                yield _Property(name, having, stored_times(moments), codes)

    def _write_relationships(self, stored: StoredPredicate, rows: Rows, nodes: EntityNodes) -> None:
        if not len(rows):
            return
        types = [stored.types[place] for place in stored.entities]
        tables = {name: nodes.table(name) for name in types}
        firsts = dict(zip(tables, [0, tables[types[0]].size], strict=False))
        places = np.empty((len(rows), 2), np.int64)
        for side, (name, place) in enumerate(zip(types, stored.entities, strict=True)):
            nodes.of(name, rows, place)  # refuses those that have gone
            within = np.ravel_multi_index((rows[:, 0], rows[:, place + 1]), tables[name].shape)
            places[:, side] = firsts[name] + within
        placeholders, given = _in_columns(self._columns(stored, rows))
        given["ends"] = Ends(np.concatenate([*map(np.ravel, tables.values())]), places)
        type_name = quote(stored.relationship or "")
        query = load_query("store/create_relationships", type=type_name, **placeholders)
        self._work.write_batches(query, given, size=3 * BATCH)  # a node is looked up once a batch

    def _write_fact_nodes(self, key: str, stored: StoredPredicate, nodes: EntityNodes) -> None:
        rows = self._data.tables[key].rows
        columns = {name: c.values[c.codes] for name, c in self._columns(stored, rows).items()}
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
            links = unique_rows(np.concatenate(parts))
            links = links[(links[:, 1] != links[:, 2]) | (types[0] != types[1])]
            linking = replace(stored, types=types, entities=(0, 1), properties=(None, None))
            self._write_relationships(linking, links, nodes)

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

    def _columns(self, stored: StoredPredicate, rows: Rows) -> dict[str, Column]:
        return {
            name: Column.full(self._values[stored.types[place]], rows[:, place + 1])
            for place, name in enumerate(stored.properties)
            if name is not None
        }


def _in_columns(columns: dict[str, Column]) -> tuple[dict[str, str], dict[str, Any]]:
    """The placeholders and the parameters that give row `i` these properties."""
    given = {f"column{place}": each for place, each in enumerate(columns.values())}
    properties = (f"{quote(name)}: columns[{place}][i]" for place, name in enumerate(columns))
    unpacking = (each.unpacking(name) for name, each in given.items())
    return {"columns": ", ".join(unpacking), "properties": ", ".join(properties)}, given


def _first_places(rows: Rows) -> NDArray[np.intp]:
    return np.unique(row_keys(rows), return_index=True)[1]
