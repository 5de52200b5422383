"""Tells whether the process that made a claim is still at work."""

import os
import socket
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil

SILENCE_SECONDS = 24 * 3600  # after which a process on another machine is taken to be dead
CLOCK_SLACK_SECONDS = 60

held_here: set[str] = set()  # the ids of the claims that this process has open


def this_process() -> dict[str, Any]:
    # Containers can share a host name, yet not see each other's processes.
    namespace = Path("/proc/self/ns/pid")
    suffix = f"/{namespace.stat().st_ino}" if namespace.exists() else ""
    return {"host": socket.gethostname() + suffix, "pid": os.getpid()}


def is_abandoned(claim: Mapping[str, Any]) -> bool:
    """A wrong yes costs the owner its work but harms no data, since its next write is refused."""
    if claim["ended"]:
        return True
    here = this_process()
    if claim["host"] != here["host"]:  # one that is deleted as it is read has no properties
        return bool((claim["silent_seconds"] or 0) > SILENCE_SECONDS)
    if claim["pid"] == here["pid"]:
        return claim["id"] not in held_here
    try:
        process = psutil.Process(claim["pid"])
        # Ids are reused, as after a restart: a process younger than the last write did not make it.
        age = time.time() - process.create_time()
        is_another = age + CLOCK_SLACK_SECONDS < claim["silent_seconds"]
        return bool(is_another or process.status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False
