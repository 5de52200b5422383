"""The local server's life, with real processes. Each start costs seconds, so tests share them."""

import json
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack
from urllib.parse import urlsplit

import psutil
import pytest
from neo4j import GraphDatabase
from neo4j.exceptions import AuthError

import graphstack as gs
from graphstack import server
from graphstack.server import process, settings

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "graphstack", "server"]


def use_home(patch, home):
    patch.setenv("GRAPHSTACK_HOME", str(home))
    patch.setenv("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1")
    patch.delenv("NEO4J_URI", raising=False)
    return home.resolve() / "neo4j"


def command(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, *arguments], text=True, **pipes)


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def port_of(address):
    return urlsplit(address).port


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The server's folder in a new home."""
    yield use_home(monkeypatch, tmp_path / "new home")
    server.stop()


class TestOneServer:
    @pytest.fixture(scope="class")
    @staticmethod
    def outputs(tmp_path_factory):
        """What two commands printed that started a server at the same moment."""
        with pytest.MonkeyPatch.context() as patch:
            use_home(patch, tmp_path_factory.mktemp("a home, é"))
            patch.setenv("NEO4J_PASSWORD", "of another server")
            both = [command("start", "--json"), command("start", "--json")]
            yield [each.communicate() for each in both]
            server.stop()

    def test_two_starts_at_once_get_one_server(self, outputs):
        first, second = (json.loads(stdout) for stdout, _ in outputs)
        assert first == second
        assert first["pid"] == server.status().pid
        assert sum("Starting Neo4j" in stderr for _, stderr in outputs) == 1

    def test_it_listens_on_loopback_only(self, outputs):
        running = server.start()
        connections = psutil.Process(running.pid).net_connections()
        listening = {c.laddr for c in connections if c.status == psutil.CONN_LISTEN}
        assert {(ip.removeprefix("::ffff:"), port) for ip, port in listening} == {
            ("127.0.0.1", port_of(running.uri)),
            ("127.0.0.1", port_of(running.browser_url)),
        }

    def test_browser_is_served_and_telemetry_is_off(self, outputs):
        with urllib.request.urlopen(server.start().browser_url) as response:
            assert b"Neo4j Browser" in response.read()
        with gs.connect() as graph:
            query = "SHOW SETTINGS YIELD name, value WHERE name =~ '.*(telemetry|usage_report).*'"
            assert set(graph.query(query)["value"]) == {"false"}

    def test_the_default_password_is_refused(self, outputs):
        with (
            GraphDatabase.driver(server.start().uri, auth=("neo4j", "neo4j")) as driver,
            pytest.raises(AuthError),
        ):
            driver.verify_connectivity()

    def test_the_password_is_in_one_private_file_and_nowhere_else(self, outputs, cli):
        running = server.start()
        java, shown = psutil.Process(running.pid), cli("server", "status")
        seen = [outputs, shown, running, pickle.dumps(running), java.cmdline(), java.environ()]
        assert running.password not in repr(seen)
        assert "NEO4J_PASSWORD" not in java.environ()
        assert running.browser_url in shown.stdout
        assert str(running.password_file) in shown.stdout
        if os.name == "posix":
            files = [each for each in running.home.rglob("*") if each.is_file()]
            holders = [each for each in files if running.password.encode() in each.read_bytes()]
            assert holders == [running.password_file]
            assert running.password_file.stat().st_mode & 0o077 == 0

    def test_it_recovers_from_a_kill_a_taken_port_and_a_killed_starter(self, outputs, cli):
        before = server.start()
        folder = before.home / "neo4j"
        with gs.connect() as graph:
            graph.query("CREATE (:Kept {answer: 42})")
        psutil.Process(before.pid).kill()
        wait_for(lambda: not process._is_alive(before.pid))
        assert server.status() is None
        taken = wait_for(lambda: listen(port_of(before.uri)))
        with taken, command("start") as starter:
            orphan = wait_for(lambda: process.find_server(folder))
            starter.kill()
            after = server.start()
        assert after.pid == orphan
        assert (after.uri != before.uri, after.browser_url) == (True, before.browser_url)
        with gs.connect() as graph:
            assert list(graph.query("MATCH (k:Kept) RETURN k.answer AS a")["a"]) == [42]
        assert cli("server", "stop", "--json").json == {"stopped": True}
        assert process.find_server(folder) is None
        assert "not running" in cli("server", "status").stdout


def listen(port):
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError:
        return None


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_an_interrupted_first_start_then_a_port_lost_at_the_last_moment(folder, monkeypatch):
    with command("start") as starter:
        wait_for(lambda: any((folder / "data" / "databases").glob("system/*")))
        starter.send_signal(signal.SIGTERM)
        assert "Traceback" not in starter.communicate()[1]
    assert (starter.returncode, process.find_server(folder)) == (130, None)

    with ExitStack() as held:
        free_ports, lost = settings.free_ports, []

        def lose_the_first_choice(preferred):
            ports = free_ports(preferred)
            if not lost:
                lost.append(held.enter_context(listen(ports[0])).getsockname()[1])
            return ports

        monkeypatch.setattr(settings, "free_ports", lose_the_first_choice)
        with gs.connect() as graph:
            assert graph.query("RETURN 1 AS one")["one"][0] == 1
        assert port_of(server.status().uri) != lost[0]


@pytest.mark.parametrize("state", ['{"bolt_port": 1, "http_port": 2, "pid": PID}', "PID", "{"])
def test_a_stale_record_never_ends_another_process(folder, cli, state):
    folder.mkdir(parents=True)
    sleeper = [sys.executable, "-c", "input()", str(folder)]
    with subprocess.Popen(sleeper, stdin=subprocess.PIPE) as bystander:
        (folder / "server.json").write_text(state.replace("PID", str(bystander.pid)))
        assert cli("server", "status", "--json").json["running"] is False
        assert cli("server", "stop", "--json").json == {"stopped": False}
        bystander.communicate(b"\n")
    assert bystander.returncode == 0


def test_a_server_that_cannot_start_says_why(folder, cli, monkeypatch):
    monkeypatch.setattr(process, "_JAVA_OPTIONS", ["-XX:+NoSuchOption"])
    outcome = cli("server", "start")
    assert outcome.status == 2
    assert "did not start" in outcome.stderr
    assert "NoSuchOption" in outcome.stderr


def test_a_full_disk_is_refused_before_the_start(folder, cli, monkeypatch):
    usage = shutil.disk_usage(folder.anchor)._replace(free=3_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    outcome = cli("server", "start")
    assert outcome.status == 2
    assert "3 MB free" in outcome.stderr


def test_a_lost_password_is_not_replaced_silently(folder):
    (folder / "data" / "databases" / "system").mkdir(parents=True)
    with pytest.raises(gs.GraphstackError, match=r"password file.*is missing. Put it back"):
        server.start()


def test_a_home_that_cannot_be_written(folder):
    folder.parent.write_text("a file in the folder's place")
    with pytest.raises(gs.GraphstackError, match=r"Cannot write to .*set GRAPHSTACK_HOME"):
        server.start()


def test_with_an_address_nothing_is_downloaded_or_started(neo4j, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHSTACK_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GRAPHSTACK_CACHE", str(tmp_path / "cache"))
    with gs.connect() as graph:
        assert graph.query("RETURN 1 AS one")["one"][0] == 1
    assert list(tmp_path.iterdir()) == []
