"""Work on many rows, in transactions that fit the server's memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from threading import Event
from typing import Any

from neo4j import Record

from graphstack.graph.connection import Connection, OutOfMemory
from graphstack.graph.cypher import load_query
from graphstack.progress import Progress

BATCH = 10_000  # rows; larger batches are hardly faster
BATCHES_ALONE = 4  # more are shared between two writers
PAGE = 2000  # nodes or relationships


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


def side_by_side(first: Iterable[Any], second: Iterable[Any]) -> list[Any]:
    """All that both yield, on two threads, since the server gives a transaction one core.

    If one fails, the other stops after its current batch.
    """
    failed = Event()

    def gather(batches: Iterable[Any]) -> list[Any]:
        return list(takewhile(lambda _: not failed.is_set(), batches))

    with ThreadPoolExecutor(1) as pool:
        later = pool.submit(gather, second)
        later.add_done_callback(lambda done: failed.set() if done.exception() else None)
        try:
            return gather(first) + later.result()
        finally:
            failed.set()


def read_pages(
    connection: Connection,
    path: str,
    parameters: Mapping[str, Any],
    convert: Callable[[Record], Any] = lambda page: page,
    *,
    step: str = "Reading from Neo4j",
    **placeholders: object,
) -> list[Any]:
    """The answers of a query that uses `{{each_page}}`, each converted as it comes.

    After a fault the query starts again, so `convert` may see an answer twice.
    """
    query = load_query(path, each_page=load_query("store/each_page"), **placeholders)
    size, progress, reached = PAGE, Progress(step), 0.0

    def take(page: Record) -> Any:
        nonlocal reached
        progress.advance(page["first"] / page["total"] - reached)
        reached = page["first"] / page["total"]
        return convert(page)

    while True:
        try:
            return connection.stream(query, {**parameters, "size": size}, take)
        except OutOfMemory:
            if size == 1:
                raise
            size //= 2
