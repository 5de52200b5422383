"""Scores on the user's own nodes: writing them, and keeping them out of later copies."""

import json
import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphstack.data import Dataset
from graphstack.errors import InputError
from graphstack.formats.graphs.nodes import Node
from graphstack.formats.graphs.values import Unusable, spell
from graphstack.graph.catalog import READABLE_FORMATS
from graphstack.graph.connection import Connection, Statement
from graphstack.graph.cypher import load_query, quote
from graphstack.graph.layout import Layout
from graphstack.graph.names import NOT_OURS

# A property copies predictions if it follows them this closely: rounded or in percent, too.
LEAST_AGREEMENT, LEAST_COMPARED, MOST_COMPARED = 0.99, 10, 500


class Destination(NamedTuple):
    """A property of the user's nodes of one label, which are known by their `key`."""

    label: str
    key: str
    property: str


def destination_of(data: Dataset, name: str) -> Destination:
    """Where the scores of the data's examples would go. Refused if there are no such nodes."""
    source, types = data.about.get("graph"), data.target.types
    if source is None or source.get("elsewhere"):
        raise InputError(
            f"{data.name} is not a copy of nodes in this database, so there are none of yours to "
            "set a property on. Load it with --from-graph, or use --write or --out."
        )
    if len(types) != 1:
        raise InputError(
            f"{data.target.name} is about several nodes, and a property is on one. Use --write."
        )
    label, key = (source["types"][types[0]][part] for part in ("label", "key"))
    if key is None:
        raise InputError(f"{label} nodes have no key to find them by. Load them with --key.")
    if name in (key, (source["target"] or {}).get("property")):
        raise InputError(f"{label}.{name} is your key or your target. Choose another name.")
    quote(name)
    return Destination(label, key, name)


def write_scores(connection: Connection, to: Destination, scores: Mapping[str, Any]) -> int:
    """Set the property by key, in one transaction, and say on how many nodes."""
    names = {part: quote(name) for part, name in to._asdict().items()}
    which = {"name": f"{names['label']}.{names['property']}"}

    def write(run: Statement) -> int:
        written = json.loads(run(load_query("scores/lock"), which)[0]["written"] or "{}")
        found = run(load_query("scores/nodes", **names, not_ours=NOT_OURS))[0]["nodes"]
        nodes = [(node, _id(key), held) for node, key, held in found]
        # A number is known by itself, so that it stays ours when its node's key changes.
        numbers = {each for each in written.values() if isinstance(each, float)}
        ours, theirs = {}, set()
        for _, id_, held in nodes:
            if held is None:
                continue
            if _same(held, written.get(id_)) or (isinstance(held, float) and held in numbers):
                ours[id_] = held
            else:
                theirs.add(id_)
        if in_the_way := theirs & scores.keys() if ours else theirs:
            raise InputError(
                f"{to.label}.{to.property} has values that graphstack did not write, as on the "
                f"node with the {to.key} {min(in_the_way)!r}, so nothing was written. Choose "
                "another name, or remove those values."
            )
        new = {node: (id_, scores[id_]) for node, id_, _ in nodes if id_ in scores}
        record = {**to._asdict(), "written": json.dumps(ours | dict(new.values()))}
        values = {"nodes": list(new), "values": [score for _, score in new.values()]}
        run(load_query("scores/write", **names), {**which, **values, "record": record})
        return len(new)

    return connection.transact(write)


def predicted_properties(connection: Connection, nodes: Sequence[Node]) -> set[tuple[str, str]]:
    """The labels and properties that graphstack wrote, or that copy what it has stored."""
    found, records = set(), connection.read(load_query("scores/records"))
    written = [(label, name, json.loads(scores)) for label, name, scores in records]
    for label, name, scores in written:
        ours = set(scores.values())
        held = (node.properties.get(name) for node in nodes if label in node.labels)
        if any(isinstance(each, str | float | bool) and each in ours for each in held):
            found.add((label, name))
    for (schema,) in connection.read(load_query("scores/sources"), {"versions": READABLE_FORMATS}):
        layout = Layout.from_json(schema)
        if layout.source:
            # Remembered, since the run that was copied may have been dropped by now.
            found |= {(label, name) for label, name in layout.source.get("predicted", ())}
            found |= set(_copies(connection, layout, layout.source, nodes, found, written))
    return found


def _copies(
    connection: Connection,
    layout: Layout,
    source: Mapping[str, Any],
    nodes: Sequence[Node],
    known: Collection[tuple[str, str]],
    written: Sequence[tuple[str, str, Mapping[str, Any]]],
) -> Iterator[tuple[str, str]]:
    """What a load had is older than its runs' predictions, so only newer properties are tried."""
    had = [*source["predicates"].values(), source["target"] or {}]
    older = {(each.get("label"), each.get("property")) for each in had}
    for type_name, stored_label in layout.labels.items():
        label, key = (source["types"][type_name][part] for part in ("label", "key"))
        columns: dict[str, dict[str, Any]] = defaultdict(dict)
        for node in (each for each in nodes if label in each.labels):
            for name, value in node.properties.items():
                if name != key and (label, name) not in older and (label, name) not in known:
                    columns[name][_id(node.properties.get(key) if key else node.ref)] = value
        query = load_query("scores/predicted", label=quote(stored_label))
        for name, column in columns.items():
            for scores in (scores for of, _, scores in written if of == label):
                both = sorted(column.keys() & scores.keys())
                if _follows([column[each] for each in both], [scores[each] for each in both]):
                    yield label, name
            sample = random.Random(0).sample(sorted(column), min(len(column), MOST_COMPARED))
            for _, ids, said in connection.read(query, {"load": layout.load, "ids": sample}):
                held = [column[each] for each in ids]
                if any(_follows(held, each) for each in zip(*said, strict=False)):
                    yield label, name
                    break


def _follows(held: Sequence[Any], said: Sequence[Any]) -> bool:
    if len(held) < LEAST_COMPARED or len(set(map(str, said))) < 2:
        return False
    if all(isinstance(each, int | float) for each in (*held, *said)):
        numbers = np.array([held, said], np.float64)
        with np.errstate(invalid="ignore", divide="ignore"):
            return bool(abs(np.ravel(np.corrcoef(numbers))[1]) >= LEAST_AGREEMENT)
    same = [_id(one) == _id(other) for one, other in zip(held, said, strict=True)]
    return len(set(map(str, held))) > 1 and bool(np.mean(same) >= LEAST_AGREEMENT)


def _same(one: Any, other: Any) -> bool:
    return type(one) is type(other) and bool(one == other)


def _id(key: Any) -> str:
    try:
        return spell(key) or ""
    except Unusable:
        return ""
