"""Clusters, hosted servers, old servers, and values that only some servers hold."""

import pickle
import re
import socket
import threading
from importlib.resources import files

import neo4j as driver_package
import pytest
from graph.support import ring
from neo4j.exceptions import Neo4jError
from neo4j.vector import Vector

import graphstack as gs
from graphstack.graph import batches, user_graph, writing
from graphstack.graph.failures import translated
from graphstack.graph.login import Login

AURA = Login("neo4j+s://example.databases.neo4j.io", "neo4j", None)  # for messages; never reached


@pytest.fixture
def routing(neo4j):
    uri = "neo4j://" + neo4j.uri.partition("://")[2]
    with driver_package.GraphDatabase.driver(uri, auth=(neo4j.username, neo4j.password)) as driver:
        yield uri, driver


def test_a_routing_drivers_address_survives_a_pickle(routing):
    uri, driver = routing
    with pickle.loads(pickle.dumps(gs.connect(driver))) as again:
        assert again._connection.uri == uri
        assert again.query("RETURN 1 AS one")["one"][0] == 1


def test_a_users_driver_shares_its_bookmarks(routing, empty_graph):
    driver = routing[1]
    graph = gs.connect(driver)
    before = set(driver.execute_query_bookmark_manager.get_bookmarks())
    graph.query("CREATE (:Note)")
    assert set(driver.execute_query_bookmark_manager.get_bookmarks()) - before


def test_no_query_pages_by_skipping_rows_whose_order_may_change():
    folders = [each for each in files("graphstack.cypher").iterdir() if each.is_dir()]
    texts = [f.read_text() for each in folders for f in each.iterdir() if f.suffix == ".cypher"]
    assert [text for text in texts if re.search(r"\bSKIP \$", text)] == []


def test_small_pages_give_the_same_dataset(empty_graph, monkeypatch):
    data = empty_graph.load(ring())
    monkeypatch.setattr(batches, "PAGE", 3)
    assert empty_graph.dataset("ring") == data


def test_a_node_that_goes_during_a_load_is_not_skipped(empty_graph, monkeypatch):
    class Overtaken(writing.EntityNodes):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            empty_graph.query("MATCH (n:GsEntity) WITH n LIMIT 1 DELETE n")

    monkeypatch.setattr(writing, "EntityNodes", Overtaken)
    with pytest.raises(gs.GraphstackError, match="were deleted while"):
        empty_graph.load(ring())
    assert empty_graph.datasets().empty


def test_neo4j_4_is_told_that_it_is_too_old():
    """A stand-in on loopback agrees to Bolt 4.4 and answers every message with success."""
    success = b"\xb1\x70\xa2\x86server\x8cNeo4j/4.4.40\x8dconnection_id\x81a"

    def serve(listener):
        with listener.accept()[0] as client:
            client.recv(20)
            client.sendall(b"\x00\x00\x04\x04")
            while client.recv(65536):
                client.sendall(len(success).to_bytes(2, "big") + success + b"\x00\x00")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        with pytest.raises(gs.GraphstackError, match=r"needs 5\.26 or later"):
            gs.connect(f"bolt://127.0.0.1:{listener.getsockname()[1]}", password="unused")


@pytest.mark.parametrize(
    ("code", "message", "remedy"),
    [
        (
            "Neo.ClientError.Transaction.TransactionHookFailed",
            "You have exceeded the logical size limit of 400000 relationships in your database",
            "--keep 1",
        ),
        ("Neo.TransientError.General.MemoryPoolOutOfMemoryError", "No room", "Aura console"),
        ("Neo.DatabaseError.General.UnknownError", "Failed", "Aura console"),
        ("Neo.ClientError.Security.Forbidden", "Not allowed", "architect"),
    ],
)
def test_a_hosted_server_gets_a_remedy_that_its_user_has(code, message, remedy):
    said = str(translated(Neo4jError._hydrate_neo4j(code=code, message=message), AURA))
    assert remedy in said
    assert not re.search("neo4j.conf|its disk", said)


@pytest.mark.slow
def test_a_native_vector_is_read_as_a_list(empty_graph, monkeypatch):
    """Community cannot store one, so the driver's own objects are put among what was fetched."""
    empty_graph.query("UNWIND range(1, 5) AS n CREATE (:Film {id: n, taste: [n / 4.0, 0.5]})")
    as_lists, fetch = empty_graph.load(from_graph=True, name="lists"), user_graph._fetch

    def with_vectors(*arguments):
        rows = fetch(*arguments)
        for _, _, properties, *_ in rows:
            properties["taste"] = Vector(properties["taste"], "f32")
        return rows

    monkeypatch.setattr(user_graph, "_fetch", with_vectors)
    assert as_lists.fact_counts == {"taste/3": 10}
    assert empty_graph.load(from_graph=True, name="vectors") == as_lists


@pytest.mark.parametrize("kind", ["date", "datetime", "localdatetime"])
def test_a_date_beyond_pythons_range_keeps_its_property(empty_graph, kind):
    empty_graph.query(
        "UNWIND [-20000, 1970, 1971, 20000] AS year "
        f"CREATE (:Lease {{id: 'l' + year, ends: {kind}({{year: year}})}})"
    )
    facts = empty_graph.load(from_graph=True, name="leases").facts()
    days = {id_: int(day) for _, id_, day in facts}
    assert days == {"l-20000": -719162, "l1970": 0, "l1971": 365, "l20000": 2932896}
