"""Deletes what nothing points at: unfinished, replaced and dropped loads and runs.

All of it is invisible already, so a sweep may stop anywhere and be taken up by a later one.
"""

import logging
import warnings
from functools import partial

from graphstack.errors import GraphstackError, GraphstackWarning
from graphstack.graph.batches import BATCH
from graphstack.graph.catalog import READABLE_FORMATS
from graphstack.graph.connection import Connection, OutOfMemory, Statement
from graphstack.graph.cypher import load_query
from graphstack.graph.owners import is_abandoned

RUN_PARTS = ("GsLevel", "GsPrediction", "GsExample")
LOAD_PARTS = ("GsPrediction", "GsExample", "GsFact", "GsEntity")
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
            for label in RUN_PARTS:
                _delete(connection, claim["load"], label, "run", claim["run"])
        connection.write(load_query("store/delete_claim"), claim)


def _sweep_loads(connection: Connection) -> None:
    for record in connection.read(load_query("store/hidden_loads"), _READABLE):
        load = record["load"]
        if connection.write(load_query("store/condemn_load"), {"load": load}):
            _log.info("Clearing the unused nodes of %s", record["name"])
            for label in LOAD_PARTS:
                _delete(connection, load, label, "load", load)
            connection.write(load_query("store/delete_load"), {"load": load})


def _delete(connection: Connection, load: str, label: str, key: str, value: str) -> None:
    size, more = BATCH, True
    while more:
        try:
            more = connection.transact(partial(_delete_some, load, label, key, value, size))
        except OutOfMemory:
            if size == 1:
                raise
            size //= 2


def _delete_some(load: str, label: str, key: str, value: str, size: int, run: Statement) -> bool:
    """Relationships go first, so that a hub does not make one transaction huge."""
    run(load_query("store/lock_load"), {"load": load})  # two sweeps take turns
    bounds = {"value": value, "nodes": max(1, size // 5), "relationships": size}
    links = run(load_query("store/delete_relationships", label=label, key=key), bounds)
    if links[0]["deleted"] == size:
        return True
    nodes = run(load_query("store/delete_nodes", label=label, key=key), bounds)
    return bool(nodes[0]["deleted"] == bounds["nodes"])
