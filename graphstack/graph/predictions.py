"""Stores what `predict` scored, as GsPrediction nodes that point at their entities."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from graphstack.data import Dataset, Rows, Target
from graphstack.graph.catalog import layout_for
from graphstack.graph.claims import claim
from graphstack.graph.connection import Connection
from graphstack.graph.cypher import load_query
from graphstack.graph.names import NOT_OURS
from graphstack.graph.nodes import EntityNodes, create_pointing_nodes, example_properties

Example = tuple[str, ...]  # its world and its ids


def write_predictions(
    connection: Connection,
    data: Dataset,
    rows: Rows,
    values: Sequence[Mapping[str, Any]],
    *,
    model: str,
    run: str | None,
    target: Target | None = None,
    replaces: Callable[[Example], bool] = lambda _: False,
) -> None:
    """Leave one node for `model` and each of these examples. Its other predictions stay.

    Those that it `replaces` are deleted, unless they are among the examples.
    They go when the `run` is dropped, or with the load that they point at.
    """
    layout, target = layout_for(connection, data), target or data.target
    key = {"dataset": data.name, "model": model, "target": target.name}
    shared = {**key, "run": run, "created": datetime.now(UTC)}
    examples = example_properties(data, target, rows)
    # An example that was named twice is stored once.
    places = {(each["world"], *each["ids"]): place for place, each in enumerate(examples)}
    with claim(connection, layout.load) as work:
        entities, stored = EntityNodes(connection, layout, data), _stored(connection, key)

        def write(chosen: list[Example], nodes: list[str] | None = None) -> None:
            at = np.array([places[each] for each in chosen], np.intp)
            properties = [{**examples[place], **values[place]} for place in at]
            arguments = entities.arguments(target.types, rows[at])
            create_pointing_nodes(work, "GsPrediction", shared, properties, arguments, renew=nodes)

        known = [each for each in places if each in stored]
        write(known, [stored[each][-1] for each in known])
        write([each for each in places if each not in stored])
        # Two commands that write at once may each have made a node. Both agree on which is last.
        repeats = [node for nodes in _stored(connection, key).values() for node in nodes[:-1]]
        repeats += [
            own[-1] for each, own in stored.items() if each not in places and replaces(each)
        ]
        work.write_batches(load_query("predictions/delete", not_ours=NOT_OURS), {"nodes": repeats})


def _stored(connection: Connection, key: Mapping[str, str]) -> dict[Example, list[str]]:
    """Each example's nodes, the latest last."""
    found, nodes = connection.read(load_query("predictions/stored"), key)[0], defaultdict(list)
    for node, world, ids in zip(found["nodes"], found["worlds"], found["ids"], strict=True):
        nodes[world, *ids].append(node)
    return nodes
