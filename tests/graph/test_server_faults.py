"""A server of its own that is short of memory, is killed, or cannot write to its disk."""

from itertools import product

import psutil
import pytest
from graph.support import at, census, ring, writes_watched

import graphstack as gs
from graphstack import server
from graphstack.data import DatasetBuilder, Predicate
from graphstack.graph import connection
from graphstack.server import settings

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def small_server(tmp_path_factory):
    write = settings.write_configuration

    def write_with_a_limit(folder, *ports):
        write(folder, *ports)
        with (folder / "conf" / "neo4j.conf").open("a") as file:
            file.write("db.memory.transaction.max=4m\n")

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPHSTACK_HOME", str(tmp_path_factory.mktemp("small server")))
        patch.setenv("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1")
        patch.delenv("NEO4J_URI", raising=False)
        patch.setattr(settings, "write_configuration", write_with_a_limit)
        try:
            yield server.start()
        finally:
            server.stop()


@pytest.fixture
def small(small_server):
    with gs.connect() as graph:
        graph.query("MATCH (n) CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 100 ROWS")
        yield graph


def test_batches_shrink_until_they_fit_in_memory(small):
    pairs = [
        [str(each) for each in ids] for ids in zip(*product(range(100), repeat=2), strict=True)
    ]
    builder, begun, committed = DatasetBuilder("dense"), [], []
    builder.add_facts(Predicate("knows", ("person", "person")), pairs)
    with writes_watched(small, before=begun.append, after=committed.append):
        data = small.load(builder.build())
    assert len(begun) > len(committed)
    assert small.dataset("dense") == data
    small.drop("dense")
    assert not census(small)


def test_a_last_transaction_that_cannot_fit_names_the_setting_and_keeps_the_old_data(small):
    small.load(ring())
    before = census(small)
    with pytest.raises(gs.GraphstackError, match=r"out of memory.*db\.memory\.transaction\.max"):
        small.load(ring(size=5000), replace=True)
    assert small.dataset("ring") == ring()
    assert census(small) == before


def test_loads_outlive_a_full_disk_and_a_kill_or_fail_clearly(small, monkeypatch):
    """Three loads are in mid-write at once, one inside the other, since restarts are slow."""
    small.load(ring("kept"))
    one = census(small)
    process = psutil.Process(server.status().pid)

    def fails(message, data, fault):
        with (
            gs.connect() as other,
            monkeypatch.context() as patch,
            writes_watched(other, uncommitted=at(3, fault)),
        ):
            patch.setattr(connection, "RETRY_SECONDS", 0)
            with pytest.raises(gs.GraphstackError, match=message):
                other.load(data, replace=True)

    def fill_the_disk():
        process.rlimit(psutil.RLIMIT_FSIZE, (1, 1))

    def kill():
        if hasattr(process, "rlimit"):
            fails("disk is full", ring("kept", step=2), fill_the_disk)
        process.kill()
        process.wait()

    def kill_and_restart():
        fails(r"Cannot reach Neo4j.*Repeat the command", ring("repeated"), kill)
        server.start()

    with writes_watched(small, uncommitted=at(3, kill_and_restart)):
        small.load(ring("retried"))
    assert list(small.datasets()["name"]) == ["kept", "retried"]
    small.load(ring("repeated"))
    assert all(small.dataset(name) == ring() for name in ("kept", "retried", "repeated"))
    assert census(small) == one + one + one
