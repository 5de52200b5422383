"""Processes on this machine, and a Dask cluster of two that the tests start on loopback."""

import logging
import os
import signal
import socket
from functools import partial

import pytest
from distributed import Client, LocalCluster
from joblib.externals.loky import get_reusable_executor
from stack_data import town

import graphstack as gs
from graphstack.experiments import cluster
from graphstack.experiments.workers import as_finished

pytestmark = pytest.mark.slow

GRID = {"templates": "adjacent", "trees": [2, 3], "iterations": 1, "folds": 2, "repeats": 5}
GRID |= {"max_depth": 2, "node_size": 1}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHSTACK_CACHE", str(tmp_path))


@pytest.fixture(scope="module")
def expected():
    return gs.experiment(town(), n_jobs=1, **GRID).to_csv()


@pytest.fixture(scope="module")
def client():
    local = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False, "allowed_failures": 1},
        silence_logs=logging.CRITICAL,
    )
    with local, Client(local, set_as_default=False) as connected:
        yield connected


def test_two_processes_give_the_table_of_one(expected):
    assert gs.experiment(town(), n_jobs=2, **GRID).to_csv() == expected


def test_a_process_that_dies_is_reported():
    with pytest.raises(gs.GraphstackError, match=r"worker was killed.*parts are kept"):
        list(as_finished([partial(os._exit, 1)] * 2, 2, None))
    get_reusable_executor().shutdown()


def test_a_cluster_gives_the_table_of_one_process(expected, client):
    address = client.scheduler.address
    assert gs.experiment(town(), scheduler=address, **GRID).to_csv() == expected
    assert set(as_finished([os.getpid] * 4, 1, address)) <= set(client.run(os.getpid).values())


def test_a_cluster_gives_that_table_when_a_worker_is_killed_midway(expected, client, caplog):
    processes, killed = client.run(os.getpid), []

    def kill_a_busy_worker(record):
        if record.getMessage().startswith("Finished part 2 "):
            killed.append(next(worker for worker, tasks in client.processing().items() if tasks))
            os.kill(processes[killed[0]], signal.SIGKILL)
        return True

    caplog.handler.addFilter(kill_a_busy_worker)
    try:
        with caplog.at_level(logging.INFO, "graphstack"):
            found = gs.experiment(town(), scheduler=client, **GRID)
    finally:
        caplog.handler.removeFilter(kill_a_busy_worker)
    assert found.to_csv() == expected
    assert killed[0] not in client.nthreads()


def test_an_error_on_a_worker_reaches_the_caller(client):
    with pytest.raises(ValueError, match="invalid literal"):
        list(as_finished([partial(int, "x")], 1, client))


def test_a_part_that_kills_every_worker_is_reported(client):
    with pytest.raises(gs.GraphstackError, match=r"Every worker.*parts are kept"):
        list(as_finished([partial(os._exit, 1)], 1, client))


def test_an_address_where_no_scheduler_answers(monkeypatch):
    monkeypatch.setattr(cluster, "SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(gs.GraphstackError, match="No Dask scheduler"):
            gs.experiment(town(), scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}", **GRID)
