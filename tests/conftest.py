import gc
import io
import json
import os
import runpy
import shutil
import sys
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import graphstack as gs
from graphstack import server
from graphstack.cli import main

NEO4J_IMAGE = "neo4j:5.26.29"
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Modules and tests live to the end, so the garbage collector need never look at them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000, 20, 20)  # numba's compiler leaves many objects to look at, too
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that opens a browser or reads the public datasets is slow without saying so."""
    for item in items:
        if {"page", "shared_data"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    # Files with slow tests go first, so that no worker is left alone with one at the end.
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)


@dataclass(frozen=True)
class Login:
    uri: str
    browser_url: str
    username: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.status == 0, self.stderr
        return json.loads(self.stdout)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public datasets, which are not part of the project."""
    folder = os.environ.get("GRAPHSTACK_DATA")
    if not folder:
        pytest.skip("GRAPHSTACK_DATA does not name a folder of datasets")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def session_environment(tmp_path_factory, worker_id):
    """Keep every test away from the user's own servers, and stop the one that tests start."""
    kept_home = os.environ.get("GRAPHSTACK_TEST_HOME")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("NEO4J_")]:
            patch.delenv(name)
        for name in {"GRAPHSTACK_DATA", "GRAPHSTACK_CACHE"} & set(os.environ):
            if os.environ[name]:  # tests change the working folder
                patch.setenv(name, str(Path(os.environ[name]).expanduser().resolve()))
        home = Path(kept_home or tmp_path_factory.mktemp("graphstack home"), worker_id).resolve()
        patch.setenv("GRAPHSTACK_HOME", str(home))
        yield patch
        if not kept_home:
            patch.setenv("GRAPHSTACK_HOME", str(home))
            server.stop()


@pytest.fixture(scope="session")
def running_server(session_environment):
    """A real Neo4j, which gs.connect() and child processes reach through NEO4J_URI.

    It runs in a container where a Docker engine answers, and otherwise in a temporary home.
    GRAPHSTACK_TEST_HOME names a folder whose servers, one a worker, are left running.
    scripts/try_neo4j.py gives its own server, which the tests empty, in GRAPHSTACK_TEST_URI.
    """
    kept = bool(os.environ.get("GRAPHSTACK_TEST_HOME"))
    if uri := os.environ.get("GRAPHSTACK_TEST_URI"):
        started = nullcontext(Login(uri, "", "neo4j", "unused"))
    else:
        started = _container() if not kept and _docker_answers() else _local_server()
    with started as login:
        session_environment.setenv("NEO4J_URI", login.uri)
        session_environment.setenv("NEO4J_USERNAME", login.username)
        session_environment.setenv("NEO4J_PASSWORD", login.password)
        yield login


@pytest.fixture(scope="module")
def neo4j(running_server):
    """The server, emptied for each file of tests, since the files run in no fixed order."""
    _delete_everything(running_server)
    return running_server


@pytest.fixture(scope="module")
def graph(neo4j):
    """A connection to the server. The tests of a file keep apart by their datasets' names."""
    with gs.connect() as connected:
        yield connected


@pytest.fixture
def empty_graph(neo4j, graph):
    """`graph`, after deleting every node."""
    _delete_everything(neo4j)
    return graph


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in this process: cli("load", folder, "--json", input="y\\n")."""

    def run(*arguments, input=""):
        capsys.readouterr()
        monkeypatch.setattr(sys, "stdin", io.StringIO(input))
        status = main([str(each) for each in arguments])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def fault(tmp_path, monkeypatch):
    """Work in a copy of one of the inputs in faults/, after running its make.py if it has one."""

    def enter(name, *arguments):
        (source,) = Path(__file__).with_name("faults").glob(f"*/{name}")
        folder = shutil.copytree(source, tmp_path / name)
        monkeypatch.chdir(folder)
        if (folder / "make.py").exists():
            monkeypatch.setattr(sys, "argv", ["make.py", *map(str, arguments)])
            runpy.run_path("make.py", run_name="__main__")
        return folder

    return enter


@pytest.fixture
def page():
    """A page in a headless Chromium."""
    from playwright.sync_api import sync_playwright

    names = ["chromium", "chromium-browser", "google-chrome", "chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("Chromium is not on PATH")
    # Not kept for the session: Playwright's event loop would stay running under other tests.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        yield browser.new_page(viewport={"width": 1280, "height": 900})
        browser.close()


def _docker_answers():
    import docker

    try:
        client = docker.from_env(timeout=5)
        return client.info()["OSType"] == "linux"
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def _container():
    import yaml
    from testcontainers.community.neo4j import Neo4jContainer

    container = Neo4jContainer(NEO4J_IMAGE, username="neo4j", password=os.urandom(16).hex())
    compose = yaml.safe_load((Path(__file__).parents[1] / "docker" / "compose.yaml").read_bytes())
    for name, value in compose["services"]["neo4j"]["environment"].items():
        if name.startswith(("NEO4J_dbms_", "NEO4J_client_")):  # those that keep it quiet
            container.with_env(name, value)
    container.ports = dict.fromkeys(("7687", "7474"), ("127.0.0.1", None))  # loopback only
    with container:
        browser_url = f"http://127.0.0.1:{container.get_exposed_port(7474)}/browser/"
        uri = f"bolt://127.0.0.1:{container.get_exposed_port(7687)}"
        yield Login(uri, browser_url, container.username, container.password)


@contextmanager
def _local_server():
    with pytest.MonkeyPatch.context() as patch:
        # Tests are many small queries: the optimising compiler costs them more than it saves.
        # Without it, Java leaves too little room for the code of Neo4j's planner.
        patch.setenv("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m")
        running = server.start()
    yield Login(running.uri, running.browser_url, running.username, running.password)


def _delete_everything(login):
    from neo4j import GraphDatabase

    auth = (login.username, login.password)
    with GraphDatabase.driver(login.uri, auth=auth) as driver, driver.session() as session:
        session.run("MATCH (n) CALL (n) { DETACH DELETE n } IN TRANSACTIONS").consume()
