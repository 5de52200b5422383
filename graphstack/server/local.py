"""One Neo4j for each GRAPHSTACK_HOME, started on demand and shared by every command."""

import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from graphstack.errors import GraphstackError
from graphstack.files import write_whole
from graphstack.server import process, settings
from graphstack.server.folders import home_folder, locked, writing_to
from graphstack.server.java import find_java

_JAVA_VERSIONS = (17, 21)
_PORT_ATTEMPTS = 3
_FIRST_START = "data/first-start"


@dataclass(frozen=True)
class Server:
    """A running local Neo4j. The object holds no password: that is read from its file."""

    home: Path
    pid: int
    uri: str
    browser_url: str
    username: str
    password_file: Path
    log_file: Path

    @property
    def password(self) -> str:
        try:
            return self.password_file.read_text("utf-8").strip()
        except OSError as error:
            raise GraphstackError(
                f"Cannot read {self.password_file}: {error.strerror}. Put the file back, or run "
                "`graphstack server stop` and then `graphstack server start` to learn how to "
                "get a new password."
            ) from error


class _State(NamedTuple):
    """What server.json holds. The process id is recorded only once the server is ready."""

    bolt_port: int = 0
    http_port: int = 0
    pid: int = 0


def start() -> Server:
    """The local Neo4j, which is downloaded and started first if need be."""
    folder = _server_folder()
    if running := _recorded(folder):
        return running
    with _in_charge(folder):
        return _recorded(folder) or _adopted(folder) or _launched(folder)


def status() -> Server | None:
    """The local Neo4j if it is running. One that is still starting is waited for."""
    folder = _server_folder()
    running = _recorded(folder)
    if running or process.find_server(folder) is None:
        return running
    with _in_charge(folder):
        return _recorded(folder) or _adopted(folder)


def stop() -> bool:
    """Stop the local Neo4j, keeping its data. Returns whether it was running."""
    folder = _server_folder()
    if process.find_server(folder) is None:
        return False
    with _in_charge(folder):  # writes nothing, so it works on a full disk
        if pid := process.find_server(folder):
            process.end(pid, folder)
    return True


def _server_folder() -> Path:
    return home_folder() / "neo4j"


@contextmanager
def _in_charge(folder: Path) -> Iterator[None]:
    with writing_to(folder.parent, "GRAPHSTACK_HOME"):
        folder.mkdir(mode=0o700, exist_ok=True)
        with locked(folder / "lock", "starting or stopping Neo4j"):
            yield


def _recorded(folder: Path) -> Server | None:
    state = _read_state(folder)
    running = state.pid > 0 and process.is_serving(state.pid, folder)
    return _describe(folder, state) if running else None


def _adopted(folder: Path) -> Server | None:
    """The server of a command that was killed while it waited for it."""
    pid, state = process.find_server(folder), _read_state(folder)
    if pid is None:
        return None
    if state.bolt_port and process.wait_until_ready(pid, folder):
        return _record_ready(folder, state._replace(pid=pid))
    process.end(pid, folder)
    return None


def _launched(folder: Path) -> Server:
    from graphstack.server.download import fetch_jars, pinned_artifacts

    settings.check_space(folder)
    jars, java = fetch_jars(pinned_artifacts()), find_java(_JAVA_VERSIONS)
    _prepare_data(folder)
    logging.getLogger("graphstack").info("Starting Neo4j; `graphstack server stop` stops it")
    for _ in range(_PORT_ATTEMPTS):  # a port can be taken between our look and the server's bind
        state = _State(*settings.free_ports(_read_state(folder)[:2]))
        settings.write_configuration(folder, state.bolt_port, state.http_port)
        _write_state(folder, state)
        pid, ready = process.launch(java, jars, folder), False
        try:
            ready = process.wait_until_ready(pid, folder)
        finally:
            if not ready:
                process.end(pid, folder)
        if ready:
            return _record_ready(folder, state._replace(pid=pid))
        if not process.lost_a_port(folder):
            break
    raise GraphstackError(
        f"The local Neo4j did not start: {process.failure(folder)}. See the logs in "
        f"{process.log_file(folder).parent}. To begin afresh, set GRAPHSTACK_HOME to an empty "
        "folder; or set NEO4J_URI to a Neo4j of your own."
    )


def _prepare_data(folder: Path) -> None:
    """A store whose creation was cut short may not open, so it is set aside and made again."""
    data, aside = folder / "data", folder / "data-unfinished"
    if (folder / _FIRST_START).exists() and not process.has_started(folder):
        shutil.rmtree(aside, ignore_errors=True)
        data.rename(aside)
    (folder / _FIRST_START).unlink(missing_ok=True)
    if not data.exists():
        data.mkdir()
        (folder / _FIRST_START).touch()
    settings.ensure_password(folder, folder / "password")


def _record_ready(folder: Path, state: _State) -> Server:
    (folder / _FIRST_START).unlink(missing_ok=True)
    _write_state(folder, state)
    return _describe(folder, state)


def _describe(folder: Path, state: _State) -> Server:
    return Server(
        home=folder.parent,
        pid=state.pid,
        uri=f"bolt://127.0.0.1:{state.bolt_port}",
        browser_url=f"http://127.0.0.1:{state.http_port}/browser/",
        username=settings.USERNAME,
        password_file=folder / "password",
        log_file=process.log_file(folder),
    )


def _read_state(folder: Path) -> _State:
    try:
        stored = json.loads((folder / "server.json").read_bytes())
        return _State(*(int(stored[name]) for name in _State._fields))
    except (OSError, ValueError, TypeError, KeyError):
        return _State()


def _write_state(folder: Path, state: _State) -> None:
    write_whole({folder / "server.json": json.dumps(state._asdict()).encode()})
