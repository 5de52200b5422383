"""Where the local server's data and the downloads are kept."""

import errno
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graphstack.errors import GraphstackError


def home_folder() -> Path:
    """GRAPHSTACK_HOME, or the platform's folder for application data."""
    from platformdirs import user_data_path

    return _folder("GRAPHSTACK_HOME", user_data_path("graphstack", appauthor=False))


def cache_folder() -> Path:
    """GRAPHSTACK_CACHE, or the platform's folder for caches."""
    from platformdirs import user_cache_path

    return _folder("GRAPHSTACK_CACHE", user_cache_path("graphstack", appauthor=False))


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().resolve()


@contextmanager
def writing_to(folder: Path, variable: str) -> Iterator[None]:
    """Create `folder`, and turn a failure to write there into advice about `variable`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        remedy = "Free some space" if error.errno == errno.ENOSPC else "Make it a writable folder"
        raise GraphstackError(
            f"Cannot write to {folder}: {error.strerror or error}. "
            f"{remedy}, or set {variable} to another folder."
        ) from error


@contextmanager
def locked(file: Path, waiting_for: str) -> Iterator[None]:
    """Hold a lock between processes. The system frees it when its holder dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(file)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        logging.getLogger("graphstack").info("Waiting for another command that is %s", waiting_for)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
