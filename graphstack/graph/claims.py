"""Writing that takes many transactions, and may be killed, retried or overtaken at any point.

A `GsClaim` node says that a process is at work on a load, or on a run of it. While it stands,
the load is not swept away. Each write locks the claim and counts a step on it, so that a retry
takes effect once, and so that nothing more is written after the claim has been ended.
"""

import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
from neo4j import Record

from graphstack.errors import GraphstackError
from graphstack.graph.batches import BATCH, BATCHES_ALONE, in_batches, side_by_side
from graphstack.graph.connection import Connection, Parameters, Statement
from graphstack.graph.cypher import load_query
from graphstack.graph.owners import held_here, this_process
from graphstack.graph.sweep import sweep
from graphstack.progress import Progress

OVERTAKEN = (
    "Another command dropped or replaced the dataset while this one was at work on it. "
    "Nothing was stored. See `graphstack datasets`, and repeat the command."
)


class Claim:
    """Writes that take effect exactly once. One thread uses it at a time."""

    def __init__(self, connection: Connection, load: str, run: str | None) -> None:
        self.connection = connection
        self.load = load
        self.run = run
        self.id = uuid.uuid4().hex
        self.progress: Progress | None = None  # of several writes together
        self._steps = 0

    def transact(self, work: Callable[[Statement], list[Record]]) -> list[Record]:
        """Call `work` in one transaction. If the server's reply is lost, the result is empty."""
        self._steps += 1
        step = {"id": self.id, "step": self._steps}

        def once(run: Statement) -> list[Record]:
            found = run(load_query("store/step_claim"), step)
            if found and found[0]["done"]:
                return []
            if not found or found[0]["ended"]:
                raise GraphstackError(OVERTAKEN)
            return work(run)

        return self.connection.transact(once)

    def write(self, query: str, parameters: Parameters = None) -> list[Record]:
        return self.transact(lambda run: run(query, parameters))

    def write_batches(
        self,
        query: str,
        columns: Mapping[str, Any],
        parameters: Parameters = None,
        *,
        size: int = BATCH,
        weight: float = 1.0,
    ) -> list[list[Record]]:
        """Run a query on slices of aligned columns, each passed under its own name.

        Gives each batch's answer. Each row advances `progress` by `weight`.

        An element id from an earlier transaction may since have gone, or name another node. So a
        query that uses one checks the node's `$load`, and returns how many it `missed`.
        """

        total = len(next(iter(columns.values())))
        progress = self.progress or Progress("Writing to Neo4j", weight * total)

        def write(work: Claim, first: int, start: int, stop: int) -> list[Record]:
            rows = slice(first + start, first + stop)
            slices = {name: _listed(column[rows]) for name, column in columns.items()}
            answer = work.write(query, {"load": self.load, **(parameters or {}), **slices})
            if any(record.get("missed") for record in answer):
                raise GraphstackError(
                    "Some of the dataset's nodes were deleted while this command was writing to "
                    "them, so it stopped. Load the dataset again, with --replace."
                )
            progress.advance(weight * (stop - start))
            return answer

        def share(work: Claim, first: int, end: int) -> Iterator[list[Record]]:
            return in_batches(end - first, size, partial(write, work, first))

        if total <= BATCHES_ALONE * size:
            return list(share(self, 0, total))
        with claim(self.connection, self.load) as second:  # each writer locks a claim of its own
            return side_by_side(share(self, 0, total // 2), share(second, total // 2, total))


@contextmanager
def claim(
    connection: Connection,
    load: str,
    *,
    run: str | None = None,
    new_load: Mapping[str, Any] | None = None,
) -> Iterator[Claim]:
    """Keep a load in place while working on it; `new_load` has the properties of one to create.

    Afterwards, a run that has no `GsRun` node and a load that nothing points at are swept away.
    """
    work = Claim(connection, load, run)
    held_here.add(work.id)
    try:
        connection.transact(lambda statement: _begin(statement, work, new_load))
        yield work
    except BaseException as error:
        # The server may be what failed, and Ctrl-C should not wait: a later command can sweep.
        with suppress(GraphstackError):
            connection.run_once(load_query("store/end_claim"), {"id": work.id})
            if isinstance(error, Exception):
                sweep(connection)
        raise
    finally:
        held_here.discard(work.id)
    sweep(connection)


def _begin(run: Statement, work: Claim, new_load: Mapping[str, Any] | None) -> None:
    if new_load is not None:
        run(load_query("store/create_load"), {"load": work.load, "properties": dict(new_load)})
    owner = {"id": work.id, "load": work.load, "run": work.run, **this_process()}
    if not run(load_query("store/begin_claim"), owner):
        raise GraphstackError(OVERTAKEN)


def _listed(column: Any) -> Any:
    return column.tolist() if isinstance(column, np.ndarray) else column
