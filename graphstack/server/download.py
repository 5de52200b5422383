"""Downloads the pinned jars of Neo4j Community and Browser, and checks each one's SHA-256."""

import hashlib
import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from requests import Session

from graphstack.errors import GraphstackError
from graphstack.files import write_whole
from graphstack.server.folders import cache_folder, locked, writing_to

_PARALLEL = 8
_ATTEMPTS = 3
_PAUSE_SECONDS = 1.0
_TIMEOUT_SECONDS = 30
_REMEDY = (
    "Check the network and try again; finished files are kept. Or set GRAPHSTACK_MAVEN_MIRROR "
    "to a mirror of Maven Central, or NEO4J_URI to a Neo4j of your own."
)


class Artifact(NamedTuple):
    sha256: str
    size: int
    path: str  # within a Maven repository

    @property
    def file_name(self) -> str:
        return self.path.rpartition("/")[2]


def pinned_artifacts() -> list[Artifact]:
    lines = files("graphstack.server").joinpath("artifacts.txt").read_text("ascii").splitlines()
    rows = [line.split() for line in lines if not line.startswith("#")]
    return [Artifact(sha256, int(size), path) for sha256, size, path in rows]


def fetch_jars(artifacts: Sequence[Artifact]) -> Path:
    """A folder of exactly these jars. If the cache has them all, nothing is written or fetched."""
    edition = hashlib.sha256("".join(each.sha256 for each in artifacts).encode()).hexdigest()
    folder = cache_folder() / f"neo4j-{edition[:12]}"
    if _missing(artifacts, folder):
        with writing_to(folder, "GRAPHSTACK_CACHE"), locked(folder / "lock", "downloading Neo4j"):
            if missing := _missing(artifacts, folder):
                _download_all(missing, folder)
    return folder


def _missing(artifacts: Sequence[Artifact], folder: Path) -> list[Artifact]:
    def is_whole(artifact: Artifact) -> bool:
        file = folder / artifact.file_name
        return file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == artifact.sha256

    return [each for each in artifacts if not is_whole(each)]


def _download_all(artifacts: Sequence[Artifact], folder: Path) -> None:
    from jgo.constants import MAVEN_CENTRAL_URL

    repository = (os.environ.get("GRAPHSTACK_MAVEN_MIRROR") or MAVEN_CENTRAL_URL).rstrip("/")
    total = sum(each.size for each in artifacts)
    logging.getLogger("graphstack").info("Downloading Neo4j (%.0f MB) to %s", total / 1e6, folder)
    abandoned = threading.Event()
    # This pool's threads are daemons, so Ctrl-C does not wait for a stalled connection.
    with Session() as session, _progress_bar(total) as advance, ThreadPool(_PARALLEL) as pool:

        def fetch(artifact: Artifact) -> tuple[Artifact, bytes]:
            return artifact, _download(artifact, repository, session, abandoned)

        try:
            for artifact, content in pool.imap_unordered(fetch, artifacts):
                write_whole({folder / artifact.file_name: content})
                advance(artifact.size)
        finally:
            abandoned.set()


def _download(
    artifact: Artifact, repository: str, session: Session, abandoned: threading.Event
) -> bytes:
    for attempt in range(_ATTEMPTS):
        if abandoned.wait(attempt * _PAUSE_SECONDS):
            return b""
        try:
            content = _get(session, f"{repository}/{artifact.path}", artifact.size)
        except (OSError, ValueError) as error:
            cause = _cause(error)
            continue
        found = hashlib.sha256(content).hexdigest()
        if found == artifact.sha256:
            return content
        cause = f"its SHA-256 is {found}, not the pinned {artifact.sha256}, so it was discarded"
    host = urlsplit(repository).netloc.rpartition("@")[2] or "GRAPHSTACK_MAVEN_MIRROR"
    raise GraphstackError(f"Cannot download {artifact.file_name} from {host}: {cause}. {_REMEDY}")


def _get(session: Session, url: str, size: int) -> bytes:
    content = bytearray()
    with session.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        if not response.ok:
            raise OSError(f"the server answered {response.status_code} {response.reason}")
        for chunk in response.iter_content(1 << 16):
            content += chunk
            if len(content) > size:
                break
    return bytes(content)


def _cause(error: BaseException) -> str:
    """The innermost reason. The outer ones quote the address, which may hold a mirror's login."""
    if isinstance(error, ValueError):
        return "that is not an http or https address"
    while inner := error.__cause__ or error.__context__:
        error = inner
    return getattr(error, "strerror", None) or str(error)


@contextmanager
def _progress_bar(total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    console = Console(stderr=True)
    columns = BarColumn(), DownloadColumn(), TimeRemainingColumn()
    hidden = not (console.is_terminal or console.is_jupyter)
    with Progress(*columns, console=console, transient=True, disable=hidden) as progress:
        task = progress.add_task("Neo4j", total=total)
        yield lambda size: progress.advance(task, size)
