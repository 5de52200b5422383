"""The one door to the Neo4j driver. Each method's name says whether it is retried."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Protocol, TypeVar

import neo4j
from neo4j import Record

from graphstack.errors import GraphstackError
from graphstack.graph.failures import DRIVER_FAILURES, OutOfMemory, QueryError, may_pass, translated
from graphstack.graph.login import Login, find_login, local_login, py2neo_login

__all__ = ["Connection", "OutOfMemory", "Parameters", "QueryError", "Statement", "open_connection"]

RETRY_SECONDS = 30.0  # long enough for a server to restart
CONNECT_SECONDS = 15.0

Parameters = Mapping[str, Any] | None
T = TypeVar("T")

_log = logging.getLogger("graphstack")
# The driver logs failures that it also raises; with no handler, Python would print them.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


class Statement(Protocol):
    """Runs one query inside a transaction."""

    def __call__(self, query: str, parameters: Parameters = None) -> list[Record]: ...


class Connection:
    """One database of one server. Threads may share it; a pickle of it holds no password."""

    def __init__(
        self, login: Login, database: str | None, driver: neo4j.Driver | None = None
    ) -> None:
        self.database = database
        self.just_loaded: tuple[str, frozenset[str], Any] | None = None  # see `reading.recall`
        self._login = login
        self._driver = driver
        self._owns_driver = driver is None
        self._lock = threading.Lock()
        # On a cluster, these make each read see this connection's earlier writes.
        # A user's own driver shares its manager, so that the writes of both are seen by both.
        self._bookmarks = (
            driver.execute_query_bookmark_manager
            if driver
            else neo4j.GraphDatabase.bookmark_manager()
        )

    @property
    def uri(self) -> str:
        return self._login.uri

    @property
    def username(self) -> str:
        return self._login.username

    @property
    def browser_url(self) -> str | None:
        return self._login.browser_url

    def read(
        self, query: str, parameters: Parameters = None, *, timeout: float | None = None
    ) -> list[Record]:
        """Run a query in a transaction that may not write, with retries."""
        return self.transact(lambda run: run(query, parameters), write=False, timeout=timeout)

    def write(
        self, query: str, parameters: Parameters = None, *, timeout: float | None = None
    ) -> list[Record]:
        """Run a query with retries. It must do no harm if it takes effect twice."""
        return self.transact(lambda run: run(query, parameters), timeout=timeout)

    def transact(
        self, work: Callable[[Statement], T], *, write: bool = True, timeout: float | None = None
    ) -> T:
        """Call `work` in one transaction, and again after a deadlock or a lost connection.

        A connection lost during the commit leaves its outcome unknown, so `work` may be called
        again although it has taken effect.
        """
        return self._retried(lambda: self._attempt(work, write, timeout))

    def stream(self, query: str, parameters: Parameters, take: Callable[[Record], T]) -> list[T]:
        """As `read`, but only what `take` makes of each record is kept."""

        def attempt() -> list[T]:
            with self._session(write=False) as session, session.begin_transaction() as open_:
                return [take(record) for record in open_.run(query, dict(parameters or {}))]

        return self._retried(attempt)

    def last_write(self) -> frozenset[str]:
        """A mark that changes whenever anyone writes to the database."""

        def attempt() -> frozenset[str]:
            with self._session(write=True) as session:
                session.run("RETURN 1").consume()
                return session.last_bookmarks().raw_values

        return self._retried(attempt)

    def run_once(self, query: str, parameters: Parameters = None) -> tuple[list[str], list[Record]]:
        """Column names and records of a query that commits by itself, and is never retried."""
        with self._translating(), self._session(write=True) as session:
            result = session.run(query, dict(parameters or {}))
            return list(result.keys()), list(result)

    def explain(
        self, query: str, parameters: Parameters = None, *, write: bool = True
    ) -> neo4j.ResultSummary:
        """The server's plan for a query, which is not run. Never retried."""
        with self._translating(), self._session(write) as session:
            return session.run(f"EXPLAIN\n{query}", dict(parameters or {})).consume()

    def close(self) -> None:
        """Close the driver unless it is the caller's own. A later query opens a new one."""
        self.just_loaded = None
        with self._lock:
            if self._owns_driver and self._driver is not None:
                self._driver.close()
                self._driver = None

    def __deepcopy__(self, memo: dict[int, Any]) -> "Connection":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (replace(self._login, password=None), self.database)

    def _retried(self, attempt: Callable[[], T]) -> T:
        pauses = self._pauses()
        with self._translating():
            while True:
                try:
                    return attempt()
                except DRIVER_FAILURES as error:
                    if not may_pass(error) or (pause := next(pauses, None)) is None:
                        raise
                time.sleep(pause)

    def _attempt(self, work: Callable[[Statement], T], write: bool, timeout: float | None) -> T:
        with self._session(write) as session, session.begin_transaction(timeout=timeout) as open_:

            def run(query: str, parameters: Parameters = None) -> list[Record]:
                return list(open_.run(query, dict(parameters or {})))

            return work(run)

    def _pauses(self) -> Iterator[float]:
        deadline = time.monotonic() + RETRY_SECONDS
        yield from (0.05, 0.2, 0.5)
        _log.info("Waiting up to %.0f s for Neo4j at %s", RETRY_SECONDS, self.uri)
        while time.monotonic() < deadline:
            yield 1.0

    def _session(self, write: bool) -> neo4j.Session:
        with self._lock:
            if self._driver is None:
                if self._login.is_local and self._login.password is None:
                    self._login = local_login()
                self._driver = _new_driver(self._login)
            return self._driver.session(
                database=self.database,
                default_access_mode=neo4j.WRITE_ACCESS if write else neo4j.READ_ACCESS,
                bookmark_manager=self._bookmarks,
                notifications_min_severity="OFF",
            )

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except GraphstackError:
            raise
        except DRIVER_FAILURES as error:
            raise translated(error, self._login) from error


def open_connection(
    uri: Any = None,
    *,
    username: str | None = None,
    password: str | None = None,
    database: str | None = None,
    environment: str = "NEO4J",
) -> Connection:
    """Connect to an address, a driver or a py2neo Graph, and check that the login works."""
    driver = None
    if uri is None or isinstance(uri, str):
        login = find_login(uri, username, password, environment)
    elif isinstance(uri, neo4j.Driver):
        driver, login = uri, _driver_login(uri, username, environment)
    elif hasattr(uri, "service"):
        login, database = py2neo_login(uri, environment), database or uri.name
    else:
        raise GraphstackError(
            f"Cannot connect to a {type(uri).__name__}. "
            "Pass a Bolt address, a neo4j.Driver or a py2neo Graph."
        )
    if not login.is_local:
        database = database or os.environ.get(f"{environment}_DATABASE") or None
    connection = Connection(login, database, driver)
    try:
        # Naming the user's home database from now on saves a round trip for each query.
        connection.database = connection.explain("RETURN 1", write=False).database
    except BaseException:
        connection.close()
        raise
    return connection


def _new_driver(login: Login) -> neo4j.Driver:
    try:
        return neo4j.GraphDatabase.driver(
            login.uri,
            auth=(login.username, login.password) if login.password else None,
            connection_timeout=CONNECT_SECONDS,
            telemetry_disabled=True,
        )
    except (ValueError, neo4j.exceptions.ConfigurationError) as error:
        raise GraphstackError(
            f"{login.uri!r} is not a Bolt address ({error}). "
            f"Set {login.prefix}_URI to one such as bolt://localhost:7687."
        ) from error


def _driver_login(driver: neo4j.Driver, username: str | None, prefix: str) -> Login:
    """What can be told of a driver's login: enough for messages, and to connect after a pickle."""
    direct = isinstance(driver, neo4j.BoltDriver)
    scheme = ("bolt" if direct else "neo4j") + ("+s" if driver.encrypted else "")
    address = driver.address if direct else driver.initial_addresses[0]  # type: ignore[attr-defined]
    return find_login(f"{scheme}://{address}", username, None, prefix)


def _unpickled(login: Login, database: str | None) -> Connection:
    password = None if login.is_local else os.environ.get(f"{login.prefix}_PASSWORD")
    return Connection(replace(login, password=password), database)
