"""Downloads the pinned jars of Neo4j Community and Browser, and checks each one's SHA-256."""

import hashlib
import io
import logging
import os
from collections.abc import Sequence
from importlib.resources import files
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import pooch
from requests import HTTPError, RequestException
from rich.console import Console
from rich.progress import track

from graphstack.errors import GraphstackError
from graphstack.server.folders import cache_folder, locked, writing_to

_MAVEN_CENTRAL = "https://repo.maven.apache.org/maven2"
_PARALLEL = 8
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
    def is_whole(file: Path, sha256: str) -> bool:
        return file.is_file() and pooch.file_hash(str(file)) == sha256

    return [each for each in artifacts if not is_whole(folder / each.file_name, each.sha256)]


def _download_all(artifacts: Sequence[Artifact], folder: Path) -> None:
    total = sum(each.size for each in artifacts)
    logging.getLogger("graphstack").info("Downloading Neo4j (%.0f MB) to %s", total / 1e6, folder)
    pooch.get_logger().setLevel(logging.WARNING)  # it would print a mirror's address and login
    for part in folder.glob("tmp*"):  # left by a download that was killed
        part.unlink(missing_ok=True)
    console = Console(stderr=True)
    hidden = not (console.is_terminal or console.is_jupyter)
    # This pool's threads are daemons, so Ctrl-C does not wait for a stalled connection.
    with ThreadPool(_PARALLEL) as pool:
        done = pool.imap_unordered(lambda each: _download(each, folder), artifacts)
        list(track(done, "Neo4j", len(artifacts), console=console, transient=True, disable=hidden))


def _download(artifact: Artifact, folder: Path) -> None:
    class Bounded(io.BufferedWriter):
        def write(self, chunk: Any) -> int:
            if self.tell() > artifact.size:
                raise ValueError("An endless answer would fill the disk.")
            return super().write(chunk)

    def save(url: str, file: str, _: object) -> None:
        with Bounded(io.FileIO(file, "w")) as stream:
            pooch.HTTPDownloader(chunk_size=1 << 16)(url, stream, None)
        Path(file).chmod(0o644)  # other users may share the cache

    repository = (os.environ.get("GRAPHSTACK_MAVEN_MIRROR") or _MAVEN_CENTRAL).rstrip("/")
    name, url = artifact.file_name, f"{repository}/{artifact.path}"
    cache = pooch.Pooch(folder, "", {name: artifact.sha256}, {name: url}, retry_if_failed=2)
    try:
        cache.fetch(name, downloader=save)
    except (RequestException, ValueError) as error:
        host = urlsplit(repository).netloc.rpartition("@")[2] or "GRAPHSTACK_MAVEN_MIRROR"
        message = f"Cannot download {name} from {host}: {_cause(error)}. {_REMEDY}"
        raise GraphstackError(message) from None


def _cause(error: BaseException) -> str:
    """The innermost reason. The outer ones quote the address, which may hold a mirror's login."""
    if isinstance(error, HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code} {error.response.reason}"
    if not isinstance(error, RequestException):
        return "its SHA-256 is not the pinned one, so it was discarded"
    if isinstance(error, ValueError):
        return "that is not an http or https address"
    while inner := error.__cause__ or error.__context__:
        error = inner
    return getattr(error, "strerror", None) or str(error)
