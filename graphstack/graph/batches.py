"""Work on many rows, in transactions that fit the server's memory."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from neo4j import Record

from graphstack.graph.connection import Connection, OutOfMemory, Statement
from graphstack.graph.cypher import load_query

BATCH = 10_000  # rows; larger batches are hardly faster
PAGE = 20_000  # nodes
MOST_PAGES = 10  # each page skips those before it, so that many would cost quadratic time


def in_batches(total: int, size: int, act: Callable[[int, int], Any]) -> Iterator[Any]:
    """`act(start, stop)` for each batch of `total` rows; the batches halve if memory runs out."""
    start = 0
    while start < total:
        stop = min(start + size, total)
        try:
            result = act(start, stop)
        except OutOfMemory:
            if stop - start == 1:
                raise
            size = (stop - start) // 2
        else:
            start = stop
            yield result


def read_pages(
    connection: Connection, query: str, label: str, load: str, **parameters: Any
) -> list[Record]:
    """Run a query that takes `$skip` and `$size` over all of a load's nodes with this label."""
    count = load_query("store/count_nodes", label=label)
    return read_in_pages(connection, count, query, {**parameters, "load": load})


def read_in_pages(
    connection: Connection, count: str, query: str, parameters: Mapping[str, Any]
) -> list[Record]:
    """Pages are ordered by element id, which holds only within a transaction, so they share one."""
    total = connection.read(count, parameters)[0][0]
    size = max(PAGE, total // MOST_PAGES + 1)

    def pages(run: Statement) -> list[Record]:
        bounds = ({"skip": start, "size": size} for start in range(0, total, size))
        return [record for each in bounds for record in run(query, {**parameters, **each})]

    while True:
        try:
            return connection.transact(pages, write=False)
        except OutOfMemory:
            if min(size, total) <= 1:
                raise
            size = min(size, total) // 2
