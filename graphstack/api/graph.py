"""The public handle on a Neo4j database."""

from typing import Any

import pandas as pd

from graphstack.api.datasets import DatasetCalls
from graphstack.api.decisions import DecisionCalls
from graphstack.api.links import LinkCalls
from graphstack.api.markov import MarkovCalls
from graphstack.api.models import ModelCalls
from graphstack.api.runs import RunCalls
from graphstack.api.templates import TemplateCalls
from graphstack.graph.connection import Connection, open_connection


class Graph(
    DatasetCalls, RunCalls, TemplateCalls, ModelCalls, LinkCalls, MarkovCalls, DecisionCalls
):
    """A Neo4j database that holds datasets and runs. Get one from `connect`.

    Most commands have a method of the same name here. A pickled graph holds no password: it logs in
    again to the local server, or with NEO4J_PASSWORD.

    Examples
    --------
    >>> ill = [False, True] * 5 + [None, None]
    >>> people = pd.DataFrame({"id": range(12), "smokes": [False, True] * 6, "ill": ill})
    >>> data = gs.from_tables({"people": people}, target="people.ill")
    >>> with gs.connect() as graph:
    ...     stored = graph.load(data, name="clinic")
    ...     graph.dataset("clinic") == data
    True
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def query(self, text: str, /, **parameters: Any) -> pd.DataFrame:
        """Run your own Cypher, once, and return its rows. Keywords are its `$parameters`.

        >>> with gs.connect() as graph:
        ...     graph.query("UNWIND $ages AS age RETURN max(age) AS oldest", ages=[30, 70])
           oldest
        0      70
        """
        columns, records = self._connection.run_once(text, parameters)
        return pd.DataFrame([tuple(record) for record in records], columns=columns)

    def close(self) -> None:
        """Release the connections. The server stays up, and a driver of your own stays open."""
        self._connection.close()

    def __enter__(self) -> "Graph":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Graph":
        return self

    def __repr__(self) -> str:
        return f"<Graph {self._connection.uri}, database {self._connection.database}>"


def connect(
    uri: Any = None,
    *,
    username: str | None = None,
    password: str | None = None,
    database: str | None = None,
) -> Graph:
    """Connect to Neo4j.

    With no address at all, the local server is used, and downloaded and started first if need be.

    Parameters
    ----------
    uri : str, neo4j.Driver or py2neo.Graph, optional
        A Bolt address, or a connection that you have. The default is NEO4J_URI.
    username, password, database : str, optional
        The defaults are NEO4J_USERNAME, NEO4J_PASSWORD and NEO4J_DATABASE.

    Returns
    -------
    Graph
        The database. Close it, or use it in a `with` block.

    Examples
    --------
    >>> with gs.connect() as graph:
    ...     graph.query("RETURN 1 + 1 AS two")["two"].item()
    2
    """
    return Graph(open_connection(uri, username=username, password=password, database=database))
