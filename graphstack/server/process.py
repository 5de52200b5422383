"""The server's Java process: launching it, recognising it, waiting for it and ending it."""

import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from graphstack.server import console
from graphstack.server.java import child_environment

_ENTRY_POINT = "org.neo4j.server.CommunityEntryPoint"
_JAVA_OPTIONS = [
    "-XX:+UseSerialGC",  # no collector threads to compete with the learner
    "-XX:InitialRAMPercentage=8",  # room for a batch to die young
    "-XX:NewRatio=5",  # with the next, little is added to what one huge transaction holds
    "-XX:MinHeapFreeRatio=20",
    "-XX:MaxRAMPercentage=50",  # taken only by a job that needs it
    *["-XX:+UseTransparentHugePages"] * (sys.platform == "linux"),
    "-XX:+ExitOnOutOfMemoryError",  # the next command starts a sound server
    "-Dfile.encoding=UTF-8",
    "-Djava.awt.headless=true",
    "--add-opens=java.base/java.nio=ALL-UNNAMED",
    "--add-opens=java.base/java.io=ALL-UNNAMED",
    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
]
_START_SECONDS = 300
_STOP_SECONDS = 120
_ON_WINDOWS = sys.platform == "win32"


def log_file(folder: Path) -> Path:
    return folder / "logs" / "neo4j.log"


def launch(java: Path, jars: Path, folder: Path) -> int:
    """Start a server that outlives this process and its terminal, and return its id."""
    log = log_file(folder)
    log.parent.mkdir(exist_ok=True)
    if log.exists():
        log.replace(log.with_name("previous.log"))
    command = [str(java), *_JAVA_OPTIONS, "-cp", str(jars / "*"), *_signature(folder)]
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW  # its own console; a new group would ignore Ctrl-C
    with log.with_name("java.log").open("wb") as output:
        child = subprocess.Popen(
            command,
            cwd=folder,
            env=child_environment(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            creationflags=flags,
        )
    threading.Thread(target=child.wait, daemon=True).start()  # so that it leaves no zombie
    return child.pid


def is_server(pid: int, folder: Path) -> bool:
    """Whether `pid` is this user's Neo4j for this folder. Ids are reused, so none is trusted."""
    try:
        process = psutil.Process(pid)
        signature = _signature(folder)
        return (
            process.cmdline()[-len(signature) :] == signature
            and process.username() == psutil.Process().username()
        )
    except psutil.Error:
        return False


def find_server(folder: Path) -> int | None:
    """The folder's server, even if the command that launched it died before recording it."""
    return next((pid for pid in psutil.pids() if is_server(pid, folder)), None)


def is_serving(pid: int, folder: Path) -> bool:
    """Whether `pid` is the folder's server and has not begun to shut down."""
    return is_server(pid, folder) and " shutdown initiated" not in _read(log_file(folder))


def has_started(folder: Path) -> bool:
    """Whether the last launch got as far as accepting connections."""
    return " Started.\n" in _read(log_file(folder))


def wait_until_ready(pid: int, folder: Path) -> bool:
    """False if the server ends, or is still not ready after five minutes."""
    _wait_for(lambda: has_started(folder) or not _is_alive(pid), _START_SECONDS)
    return has_started(folder) and is_serving(pid, folder)


def end(pid: int, folder: Path) -> None:
    """Ask the server to shut down; kill it if it will not. It recovers at its next start."""
    for send in (_ask_to_stop, psutil.Process.kill):
        if is_server(pid, folder):
            with suppress(psutil.NoSuchProcess):
                send(psutil.Process(pid))
            _wait_for(lambda: not _is_alive(pid), _STOP_SECONDS)


def _ask_to_stop(server: psutil.Process) -> None:
    """On Windows `terminate` is a hard kill, so it is only the fallback there."""
    sender = [sys.executable, "-I", console.__file__, str(server.pid)]
    if not _ON_WINDOWS or subprocess.run(sender, capture_output=True).returncode:
        server.terminate()


def lost_a_port(folder: Path) -> bool:
    return "already in use" in _read(log_file(folder))


def failure(folder: Path) -> str:
    """The deepest cause in the logs of the last start."""
    log = log_file(folder)
    output = _read(log.with_name("java.log")).strip()
    causes = re.findall(r"^Caused by: (.+)", f"{output}\n{_read(log)}", re.MULTILINE)
    errors = re.findall(r" ERROR +(.+)", _read(log))
    found = causes[-1:] or errors or [" ".join(output.splitlines()[-3:])]
    return found[0].strip().rstrip(".") or "it logged no cause"


def _signature(folder: Path) -> list[str]:
    return [_ENTRY_POINT, f"--home-dir={folder}", f"--config-dir={folder / 'conf'}"]


def _is_alive(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def _read(file: Path) -> str:
    return file.read_text("utf-8", errors="replace") if file.exists() else ""


def _wait_for(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
