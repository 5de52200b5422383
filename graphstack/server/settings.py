"""Prepares a home folder for a start: ports, configuration and the first password."""

import hashlib
import secrets
import shutil
import socket
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path

import psutil

from graphstack.errors import GraphstackError
from graphstack.files import write_whole

USERNAME = "neo4j"
LEAST_FREE_BYTES = 100_000_000
_HASH_ROUNDS = 1024


def free_ports(preferred: tuple[int, int]) -> tuple[int, int]:
    """Two ports that are free on loopback: the preferred ones where possible (0 is any)."""
    with ExitStack() as held:

        def take(port: int) -> int:
            try:
                listener = socket.create_server(("127.0.0.1", port))
            except OSError:
                listener = socket.create_server(("127.0.0.1", 0))
            return int(held.enter_context(listener).getsockname()[1])

        return take(preferred[0]), take(preferred[1])


def check_space(home: Path) -> None:
    """Neo4j on a full disk cannot even log why it fails."""
    free = shutil.disk_usage(home).free
    if free < LEAST_FREE_BYTES:
        raise GraphstackError(
            f"The disk of {home} has {free / 1e6:.0f} MB free, and Neo4j needs at least "
            f"{LEAST_FREE_BYTES / 1e6:.0f} MB. Free some space, or set GRAPHSTACK_HOME to "
            "another folder."
        )


def write_configuration(folder: Path, bolt_port: int, http_port: int) -> None:
    page_cache_mb = min(
        max(psutil.virtual_memory().total // 2**20 // 8, 128), 8192
    )  # filled as needed
    template = files("graphstack.server").joinpath("neo4j.conf").read_text("ascii")
    text = template.format(bolt_port=bolt_port, http_port=http_port, page_cache_mb=page_cache_mb)
    (folder / "conf").mkdir(exist_ok=True)
    write_whole({folder / "conf" / "neo4j.conf": text.encode()})


def ensure_password(folder: Path, password_file: Path) -> None:
    """Generate the password if there is none, and have Neo4j adopt it on its first start."""
    data = folder / "data"
    if not password_file.exists():
        users = [data / "databases" / "system", data / "transactions" / "system"]
        if users[0].exists():
            raise GraphstackError(
                f"The local Neo4j's password file, {password_file}, is missing. Put it back, or "
                f"delete {users[0]} and {users[1]} to get a new password. Datasets and runs "
                "are kept."
            )
        write_whole({password_file: f"{secrets.token_hex(16)}\n".encode()}, mode=0o600)
    (data / "dbms").mkdir(parents=True, exist_ok=True)
    account = _initial_account(password_file.read_bytes().strip())
    write_whole({data / "dbms" / "auth.ini": account.encode()}, mode=0o600)


def _initial_account(password: bytes) -> str:
    """What `neo4j-admin dbms set-initial-password` writes, which would show it in `ps`."""
    salt = secrets.token_bytes(32)
    digest = salt + password
    for _ in range(_HASH_ROUNDS):
        digest = hashlib.sha256(digest).digest()
    return f"{USERNAME}:SHA-256,{digest.hex()},{salt.hex()},{_HASH_ROUNDS}:\n"
