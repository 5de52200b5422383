"""Deletes what nothing points at: unfinished, replaced and dropped loads and runs.

All of it is invisible already, so a sweep may stop anywhere and be taken up by a later one.
"""

import logging
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from neo4j import Record
from numpy.typing import NDArray

from graphstack.errors import GraphstackError, GraphstackWarning
from graphstack.graph.batches import BATCH, BATCHES_ALONE, in_batches, read_pages, side_by_side
from graphstack.graph.catalog import READABLE_FORMATS
from graphstack.graph.connection import Connection, Statement
from graphstack.graph.cypher import load_query
from graphstack.graph.owners import is_abandoned
from graphstack.progress import Progress

RUN_PARTS = ("GsLevel", "GsPrediction", "GsExample")
LOAD_PARTS = ("GsPrediction", "GsExample", "GsFact", "GsEntity")
# Two writers deadlock if they delete relationships of one node. So each keeps to nodes whose
# element ids end in certain digits, and any two digits are together in some round. What is missed,
# where ids end otherwise, goes with the nodes.
_ROUNDS = [("01234", "56789"), ("01256", "34789"), ("012789", "3456")]
_Nodes = NDArray[np.object_]
_READABLE = {"versions": READABLE_FORMATS}

_log = logging.getLogger("graphstack")


def sweep(connection: Connection) -> None:
    """A failure is only a warning, since the command that sweeps has done its own job."""
    try:
        _sweep_claims(connection)
        _sweep_loads(connection)
    except GraphstackError as error:
        warnings.warn(
            f"Some unused nodes are left for a later load, run or drop to clear. {error}",
            GraphstackWarning,
            stacklevel=2,
        )


def _sweep_claims(connection: Connection) -> None:
    for record in connection.read(load_query("store/claims"), _READABLE):
        claim = record.data()
        if not is_abandoned(claim):
            continue
        # Once ended, the claim can no longer make its run exist, so the answer below holds.
        connection.write(load_query("store/end_claim"), claim)
        if claim["run"] and not connection.read(load_query("store/find_run"), claim):
            _delete(connection, claim["load"], RUN_PARTS, "run", claim["run"], claim["run"])
        connection.write(load_query("store/delete_claim"), claim)


def _sweep_loads(connection: Connection) -> None:
    for record in connection.read(load_query("store/hidden_loads"), _READABLE):
        load = record["load"]
        if connection.write(load_query("store/condemn_load"), {"load": load}):
            _log.info("Clearing the unused nodes of %s", record["name"])
            _delete(connection, load, LOAD_PARTS, "load", load, record["name"])
            connection.write(load_query("store/delete_load"), {"load": load})


def _delete(
    connection: Connection, load: str, labels: Sequence[str], key: str, value: str, name: str
) -> None:
    """Relationships go first, so that a hub does not make one transaction huge."""
    parts = [_Doomed(connection, load, label, key, value) for label in labels]
    progress = Progress(f"Clearing {name}", sum(len(p.nodes) + p.links.sum() for p in parts))
    for part in parts:
        if part.links.sum() > BATCHES_ALONE * BATCH:
            for one, other in _ROUNDS:
                side_by_side(part.unlink(progress, one), part.unlink(progress, other, lock=False))
            part.links[part.links < BATCH] = 0
        list(part.unlink(progress))
    for part in parts:
        half = len(part.nodes) // 2 if len(part.nodes) > BATCHES_ALONE * BATCH else len(part.nodes)
        ours, theirs = part.nodes[:half], part.nodes[half:]
        side_by_side(part.remove(progress, ours), part.remove(progress, theirs, lock=False))


class _Doomed:
    """The nodes with one label of a load or a run, and how many relationships each has."""

    def __init__(self, connection: Connection, load: str, label: str, key: str, value: str) -> None:
        self._connection, self._load, self._value = connection, load, value
        link = "<-[link]-" if label == "GsLevel" else "-[link]->"
        self._names: dict[str, Any] = {"label": label, "key": key, "link": link}
        pages = read_pages(connection, "store/doomed_nodes", {"value": value}, **self._names)
        self.nodes = np.array([node for page in pages for node in page["nodes"]], object)
        self.links = np.array([count for page in pages for count in page["links"]], np.intp)
        self._endings = np.array([node[-1] for node in self.nodes], "U1")

    def unlink(self, progress: Progress, endings: str = "", lock: bool = True) -> Iterator[None]:
        """Delete the relationships among nodes whose element ids have these endings, or all."""
        # A hub waits for the last round, or each batch would pass over the links that it spares.
        chosen = np.isin(self._endings, list(endings)) & (self.links < BATCH) if endings else True
        owners = np.repeat(np.arange(len(self.nodes)), self.links * chosen)

        def delete(start: int, stop: int) -> None:
            most = deleted = stop - start + 1
            nodes = self.nodes[np.unique(owners[start:stop])]
            while deleted == most:
                given = {"most": most, "endings": endings}
                deleted = self._write("relationships", nodes, lock, given)[0]["deleted"]
                progress.advance(deleted)

        return in_batches(len(owners), BATCH, delete)

    def remove(self, progress: Progress, nodes: _Nodes, lock: bool = True) -> Iterator[None]:
        def delete(start: int, stop: int) -> None:
            self._write("nodes", nodes[start:stop], lock, {})
            progress.advance(stop - start)

        return in_batches(len(nodes), max(1, BATCH // 2), delete)

    def _write(self, part: str, nodes: _Nodes, lock: bool, given: dict[str, Any]) -> list[Record]:
        def work(run: Statement) -> list[Record]:
            if lock:
                run(load_query("store/lock_load"), {"load": self._load})  # two sweeps take turns
            query = load_query(f"store/delete_{part}", **self._names)
            return run(query, {"nodes": "\n".join(nodes), "value": self._value, **given})

        return self._connection.transact(work)
