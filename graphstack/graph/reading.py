"""Reads a load back into the Dataset that it was made from."""

import json
import secrets
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, compress, repeat
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from neo4j import Record
from numpy.typing import NDArray

from graphstack.data import Dataset, DatasetBuilder, Mode, Predicate
from graphstack.data.builder import Coded, Constants
from graphstack.data.dates import with_times
from graphstack.data.screen import from_store
from graphstack.data.times import Seconds
from graphstack.data.timing import AT, Timing
from graphstack.errors import GraphstackError, GraphstackWarning, listing
from graphstack.graph.batches import read_pages
from graphstack.graph.catalog import digests, load_properties
from graphstack.graph.connection import Connection, Parameters
from graphstack.graph.cypher import quote
from graphstack.graph.layout import Layout, StoredPredicate, StoredTarget
from graphstack.graph.names import KNOWN
from graphstack.graph.values import Speller, odd_spellings, seconds_of

_Places = NDArray[np.intp]
_NONE = np.empty(0, np.intp)


def details_of(data: Dataset) -> str:
    """What a dataset has besides entities, facts and labels, as JSON for `read_dataset`."""
    numbers = {name: domain for name, domain in data.domains.items() if domain.kind == "number"}
    details = {
        "target": data.target_name,
        "modes": data.modes,
        "example_only": [key for key, table in data.tables.items() if table.example_only],
        "spellings": {name: odd_spellings(domain) for name, domain in numbers.items()},
        "derived": int(data.derived),
        "warnings": data.warnings,
        "about": dict(data.about),
    }
    if data.timing is not None:
        details |= {"timing": data.timing.to_json(), "dated": list(data.timing.dated)}
    return json.dumps(details)


def read_dataset(connection: Connection, layout: Layout) -> Dataset:
    """Reading takes no claim, so that a login that may only read is enough."""
    stored = load_properties(connection, layout.load)
    details = json.loads(stored["details"])
    try:
        data = _Reader(connection, layout, details).read()
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        load_properties(connection, layout.load)
        raise GraphstackError(
            f"The nodes of {layout.name!r} have been edited, and no longer fit its schema "
            f"({error!r}). Load it again, with --replace."
        ) from error
    # Deleting starts only after a load is condemned: if it still is not, all of it was read.
    load_properties(connection, layout.load)
    data = with_times(_with_details(data, layout, details))
    _warn_if_edited(data, json.loads(stored["digests"]))
    return from_store(data)


def remember(connection: Connection, layout: Layout, data: Dataset) -> None:
    connection.just_loaded = layout.load, connection.last_write(), data


def recall(connection: Connection, layout: Layout) -> Dataset | None:
    """The dataset that this connection has just loaded, if nothing has been written since."""
    loaded, connection.just_loaded = connection.just_loaded, None
    if loaded and loaded[1] and loaded[:2] == (layout.load, connection.last_write()):
        return cast(Dataset, loaded[2])
    return None


class _Reader:
    """Constants are kept as Arrow arrays, and known by their places until all have come."""

    def __init__(self, connection: Connection, layout: Layout, details: dict[str, Any]) -> None:
        self._connection = connection
        self._layout = layout
        self._details = details
        self._builder = DatasetBuilder(layout.name, layout.worlds)
        self._worlds = {name: index for index, name in enumerate(layout.worlds)}
        self._types = {label: name for name, label in layout.labels.items()}
        self._spellers = {name: Speller(odd) for name, odd in details["spellings"].items() if odd}
        self._constants: dict[str, list[pa.Array]] = defaultdict(list)
        self._counts: Counter[str] = Counter()
        self._calls: list[tuple[Callable[..., None], Sequence[str], list[_Places]]] = []
        self._times: dict[str, list[tuple[_Places, Seconds]]] = defaultdict(list)
        # Their first properties, which tell what a page has without a look at every predicate.
        self._on_entities = {
            (each.types[each.entities[0]], each.flag or next(filter(None, each.properties))): each
            for each in layout.predicates.values()
            if len(each.entities) == 1
        }

    def read(self) -> Dataset:
        self._declare()
        self._pages("entities", self._take_entities, {"labels": list(self._types)})
        self._read_relationships()
        self._pages("fact_nodes", self._take_fact_nodes)
        self._pages("examples", self._take_examples)
        coded = {name: self._coded(name) for name in self._layout.kinds}

        def column(name: str, places: _Places) -> Constants:
            values, codes = coded[name].values, coded[name].codes[places]
            if name in self._spellers:
                return self._spellers[name].spell(values.take(codes).to_pylist())
            return Coded(values, codes)

        while self._calls:
            add, types, places = self._calls.pop()
            add(list(map(column, types, places)))
        data = self._builder.build(modes=())
        if "timing" not in self._details:
            return data
        times = {}
        for name in (self._details["timing"]["examples"], *self._details["dated"]):
            parts = zip((_NONE, np.empty(0)), *self._times[name], strict=True)
            having, seconds = map(np.concatenate, parts)
            ids = Coded(coded[name].values, coded[name].codes[having])
            times[name] = self._builder.times(data, name, ids, seconds)
        return replace(data, timing=Timing.from_json(self._details["timing"], times))

    def _keep(self, name: str, values: Sequence[Any] | pa.Array) -> _Places:
        if not isinstance(values, pa.Array):
            is_number = self._layout.kinds[name] == "number"
            if is_number and values and hasattr(values[0], "to_native"):
                values = list(map(seconds_of, values))
            values = pa.array(values, pa.float64() if is_number else pa.large_string())
        self._constants[name].append(values)
        self._counts[name] += len(values)
        return np.arange(self._counts[name] - len(values), self._counts[name])

    def _coded(self, name: str) -> Coded:
        encoded = pa.concat_arrays(self._constants.pop(name)).dictionary_encode()
        return Coded(encoded.dictionary, encoded.indices.to_numpy())

    def _declare(self) -> None:
        """Declare everything, since a type, predicate or target may have nothing in the graph."""
        for name, kind in self._layout.kinds.items():
            self._builder.declare_type(name, kind)
            self._add_entities(name, self._keep(name, []), 0)
        for stored in self._layout.predicates.values():
            if stored.types:
                self._add_facts(stored, [_NONE for _ in stored.types], 0)
        for target in self._layout.targets.values():
            self._add_labels(target, [_NONE for _ in target.types], [], 0)

    def _take_entities(self, page: Record) -> None:
        type_name, world = self._types[page["label"]], self._worlds[page["world"]]
        everyone = np.arange(page["entities"])
        values = {name: each for name, _, each in page["columns"]}
        having = {name: np.array(places or everyone) for name, places, _ in page["columns"]}
        ids = self._keep(type_name, values["id"])
        _check_aligned(ids, everyone)
        self._add_entities(type_name, ids, world)
        if (clock := AT if type_name == self._layout.timed else KNOWN) in values:
            self._times[type_name].append((ids[having[clock]], np.array(values[clock], float)))
        for first in values:
            if (stored := self._on_entities.get((type_name, first))) is None:
                continue
            owners, own = ids[having[first]], {n: values[n] for n in stored.properties if n}
            for name in own:
                _check_aligned(having[name], having[first], equal=True)
            if stored.form == "list":
                owners = np.repeat(owners, list(map(list.__len__, values[first])))
                own = {name: list(chain.from_iterable(each)) for name, each in own.items()}
            pairs = zip(stored.types, stored.properties, strict=True)
            self._add_facts(
                stored, [self._keep(t, own[n]) if n else owners for t, n in pairs], world
            )
        for target in self._layout.targets.values():
            if target.label in values and target.types == (type_name,):
                splits, labelled = np.full(len(ids), None), having[target.label]
                if target.split in values:
                    splits[having[target.split]] = values[target.split]
                rows = zip(values[target.label], splits[labelled], repeat(None))
                self._add_labels(target, [ids[labelled]], list(rows), world)

    def _read_relationships(self) -> None:
        predicates = self._layout.predicates.values()
        by_type = {
            each.relationship or "": each for each in predicates if each.form == "relationship"
        }
        between = f"\x1f{secrets.token_hex(6)}"  # in no id

        def take(page: Record) -> None:
            stored = by_type[page["type"]]
            pairs = pc.split_pattern(pa.array(page["pairs"], pa.large_string()), between)
            ends = (pc.list_element(pairs, side) for side in (0, 1))
            columns = [
                self._keep(t, next(ends) if n is None else [each[n] for each in page["properties"]])
                for t, n in zip(stored.types, stored.properties, strict=True)
            ]
            self._add_facts(stored, columns, self._worlds[page["world"]])

        if by_type:
            with_values = [name for name, each in by_type.items() if any(each.properties)]
            parameters = {"between": between, "with_values": with_values}
            self._pages("relationships", take, parameters, types="|".join(map(quote, by_type)))

    def _take_fact_nodes(self, page: Record) -> None:
        stored = self._layout.predicates[page["predicate"]]
        columns = [[node[name] for node in page["nodes"]] for name in stored.properties]
        places = list(map(self._keep, stored.types, columns))
        self._add_facts(stored, places, self._worlds[page["world"]])

    def _take_examples(self, page: Record) -> None:
        target, world = self._layout.targets[page["target"]], self._worlds[page["world"]]
        ids, rows = [row[0] for row in page["rows"]], [row[1:] for row in page["rows"]]
        columns = [self._keep(t, [each[i] for each in ids]) for i, t in enumerate(target.types)]
        known = np.array([row[0] is not None for row in rows])
        self._add_labels(target, [c[known] for c in columns], list(compress(rows, known)), world)
        if not known.all():
            add = partial(self._builder.add_unlabelled, _predicate(target), world=world)
            self._calls.append((add, target.types, [column[~known] for column in columns]))

    def _add_entities(self, name: str, ids: _Places, world: int) -> None:
        add = partial(self._builder.add_entities, name, world=world)
        self._calls.append((lambda columns: add(*columns), [name], [ids]))

    def _add_facts(self, stored: StoredPredicate, columns: list[_Places], world: int) -> None:
        _check_aligned(*columns)
        add = partial(self._builder.add_facts, _predicate(stored), world=world)
        self._calls.append((add, stored.types, columns))

    def _add_labels(
        self, target: StoredTarget, ids: list[_Places], rows: Sequence[Sequence[Any]], world: int
    ) -> None:
        """Each row has an example's label, its split and its weight."""
        for split in {row[1] for row in rows} or {None}:
            chosen = np.flatnonzero([row[1] == split for row in rows])
            values, weights = ([rows[i][field] for i in chosen.tolist()] for field in (0, 2))
            add = partial(self._builder.add_labels, _predicate(target), target.kind, world=world)
            add = partial(add, values=values, split=split, weights=weights)
            self._calls.append((add, target.types, [column[chosen] for column in ids]))

    def _pages(
        self, part: str, take: Callable[[Record], None], given: Parameters = None, **names: str
    ) -> None:
        parameters = {"load": self._layout.load, **(given or {})}
        step = f"Reading the {part.replace('_', ' ')} of {self._layout.name}"
        read_pages(self._connection, f"store/read_{part}", parameters, take, step=step, **names)


def _predicate(stored: StoredPredicate | StoredTarget) -> Predicate:
    return Predicate(stored.name, stored.types)


def _check_aligned(*columns: _Places, equal: bool = False) -> None:
    for each in columns[1:]:
        if len(each) != len(columns[0]) or (equal and (each != columns[0]).any()):
            raise ValueError("a fact lacks one of its properties")


def _with_details(data: Dataset, layout: Layout, details: dict[str, Any]) -> Dataset:
    tables = {
        key: replace(data.tables[key], example_only=key in details["example_only"])
        for key in layout.predicates
        if key in data.tables
    }
    return replace(
        data,
        tables=tables,
        modes=tuple(Mode(name, tuple(marks)) for name, marks in details["modes"]),
        target_name=details["target"],
        derived=details["derived"],
        warnings=tuple(details["warnings"]),
        about=details["about"],
    )


def _warn_if_edited(data: Dataset, loaded: dict[str, str]) -> None:
    found = digests(data)
    if changed := [part for part, digest in loaded.items() if found.get(part) != digest]:
        warnings.warn(
            f"The nodes of {data.name!r} have been edited since it was loaded "
            f"({listing(changed, 5)}). To undo that, load it again with --replace.",
            GraphstackWarning,
            stacklevel=2,
        )
