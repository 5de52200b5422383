"""Downloads, from a repository on loopback that the tests control."""

import hashlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from graphstack import GraphstackError
from graphstack.server.download import Artifact, fetch_jars, pinned_artifacts

JARS = {f"org/x/part{n}.jar": bytes([n]) * 200_000 for n in range(3)}
ARTIFACTS = [Artifact(hashlib.sha256(v).hexdigest(), len(v), k) for k, v in JARS.items()]
FIRST = ARTIFACTS[0].path


class Repository(BaseHTTPRequestHandler):
    """Serves JARS, but for the faults that are queued for a path."""

    def do_GET(self):
        path = self.path.lstrip("/")
        self.server.requests.append(path)
        queued = self.server.faults.get(path)
        fault = queued.pop() if queued else self.server.every_fault
        content = JARS.get(path, b"x" * 200_000)
        with suppress(ConnectionError):
            self.send_response(fault if isinstance(fault, int) else 200)
            if fault != "endless":
                self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            while fault == "endless":
                self.wfile.write(content)
            self.wfile.write(content[:10] if fault in ("cut", "stall") else content[:-1])
            if fault == "stall":
                self.server.stalled.set()
                self.server.released.wait(60)
            elif fault != "cut":
                self.wfile.write(b"!" if fault == "altered" else content[-1:])

    def log_message(self, *_):
        pass


@pytest.fixture
def repository(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Repository) as mock:
        mock.requests, mock.faults, mock.every_fault = [], {}, None
        mock.stalled, mock.released = threading.Event(), threading.Event()
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("GRAPHSTACK_MAVEN_MIRROR", f"http://127.0.0.1:{mock.server_port}/")
        monkeypatch.setenv("GRAPHSTACK_CACHE", str(tmp_path / "the cache"))
        monkeypatch.setenv("GRAPHSTACK_HOME", str(tmp_path / "the home"))
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
        yield mock
        mock.released.set()
        mock.shutdown()


def contents(folder):
    return {f"org/x/{file.name}": file.read_bytes() for file in folder.rglob("*.jar*")}


def test_the_pinned_list_has_the_server_and_browser():
    names = [each.file_name for each in pinned_artifacts()]
    assert len(set(names)) == len(names)
    assert {"neo4j-5.26.30.jar", "neo4j-browser-5.24.0.jar"} <= set(names)
    assert {len(bytes.fromhex(each.sha256)) for each in pinned_artifacts()} == {32}


def test_a_full_cache_is_only_read(repository):
    folder = fetch_jars(ARTIFACTS)
    assert contents(folder) == JARS
    (folder / "lock").unlink(missing_ok=True)
    assert fetch_jars(ARTIFACTS) == folder
    assert len(repository.requests) == len(JARS) == len(list(folder.iterdir()))


def test_a_damaged_jar_is_fetched_again(repository):
    folder = fetch_jars(ARTIFACTS)
    (folder / "part0.jar").write_bytes(b"?" * 200_000)
    assert contents(fetch_jars(ARTIFACTS)) == JARS
    assert repository.requests[len(JARS) :] == [FIRST]


def test_two_at_once_fetch_each_jar_once(repository):
    with ThreadPoolExecutor(2) as pool:
        folders = list(pool.map(fetch_jars, [ARTIFACTS, ARTIFACTS]))
    assert contents(folders[0]) == JARS
    assert sorted(repository.requests) == sorted(JARS)


def test_a_passing_fault_is_retried(repository):
    repository.faults[FIRST] = [503, "cut"]
    assert contents(fetch_jars(ARTIFACTS)) == JARS


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(404, "answered 404"), ("cut", "IncompleteRead"), ("altered", "SHA"), ("endless", "SHA")],
)
def test_a_lasting_fault_is_named_and_its_file_is_not_kept(repository, tmp_path, fault, cause):
    repository.faults[FIRST] = [fault] * 3
    with pytest.raises(GraphstackError, match=f"part0.jar.*{cause}.*try again"):
        fetch_jars(ARTIFACTS)
    assert FIRST not in contents(tmp_path)
    assert contents(fetch_jars(ARTIFACTS)) == JARS


@pytest.mark.parametrize("address", ["http://me:hunter22@127.0.0.1:{}", "me:hunter22@127.0.0.1:{}"])
def test_an_unreachable_mirror_is_named_without_its_login(repository, monkeypatch, address):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        monkeypatch.setenv("GRAPHSTACK_MAVEN_MIRROR", address.format(silent.getsockname()[1]))
        with pytest.raises(GraphstackError, match=r"refused|not an http") as caught:
            fetch_jars(ARTIFACTS)
    assert "hunter22" not in str(caught.value)


def test_the_command_gives_one_message_for_a_wrong_hash(repository, cli):
    outcome = cli("server", "start")
    assert (outcome.status, outcome.stdout, outcome.stderr.count("Error:")) == (2, "", 1)
    assert "SHA-256" in outcome.stderr
    assert cli("server", "status", "--json").json["running"] is False


def test_a_cache_that_cannot_be_written(repository, tmp_path):
    (tmp_path / "the cache").write_text("a file in the folder's place")
    with pytest.raises(GraphstackError, match=r"Cannot write to .*set GRAPHSTACK_CACHE"):
        fetch_jars(ARTIFACTS)


@pytest.mark.skipif(os.name == "nt", reason="uses POSIX permissions")
def test_a_read_only_cache_serves_what_it_has_and_says_what_it_cannot(repository, monkeypatch):
    with tempfile.TemporaryDirectory() as cache:  # unlike tmp_path, any user can reach it
        monkeypatch.setenv("GRAPHSTACK_CACHE", cache)
        folder = fetch_jars(ARTIFACTS)
        for each in [folder.parent, folder, *folder.iterdir()]:
            each.chmod(0o555)
        user = os.geteuid()
        os.seteuid(user or 65534)  # permissions do not bind root
        try:
            assert fetch_jars(ARTIFACTS) == folder
            with pytest.raises(GraphstackError, match=r"Permission denied.*GRAPHSTACK_CACHE"):
                fetch_jars(ARTIFACTS[:1])
        finally:
            os.seteuid(user)


def test_a_disk_that_fills_up(repository, tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    script = (
        f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, {limits[1]})); "
        f"from graphstack.server.download import *; fetch_jars({ARTIFACTS})"
    )
    failed = subprocess.run([sys.executable, "-Bc", script], capture_output=True, text=True)
    assert "GraphstackError: Cannot write to" in failed.stderr
    assert contents(tmp_path) == {}


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 130), ("SIGKILL", -9)])
def test_an_interrupted_download_leaves_no_part_and_no_lock(repository, tmp_path, name, status):
    repository.every_fault = "stall"
    script = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "from graphstack.server import download; from graphstack.server.download import Artifact; "
        f"download.pinned_artifacts = lambda: {ARTIFACTS}; "
        "from graphstack.cli import main; sys.exit(main(['server', 'start']))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as command:
        assert repository.stalled.wait(60)
        command.send_signal(getattr(signal, name))
        assert b"Traceback" not in command.communicate(timeout=20)[1]
    assert (command.returncode, contents(tmp_path)) == (status, {})
    repository.every_fault = None
    assert contents(fetch_jars(ARTIFACTS)) == JARS
    assert list(tmp_path.rglob("tmp*")) == []
