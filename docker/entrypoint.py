"""Runs a command as the owner of the working folder, so that it can write there.

Each user gets a folder of its own inside GRAPHSTACK_CACHE, which also holds the compiled kernels.
"""

import os
import sys
from pathlib import Path

owner = Path().stat()
is_root = os.getuid() == 0
user = owner.st_uid if is_root else os.getuid()
cache = Path(os.environ["GRAPHSTACK_CACHE"], str(user))
cache.mkdir(exist_ok=True)
if is_root:
    os.chown(cache, owner.st_uid, owner.st_gid)
    os.setgroups([])
    os.setgid(owner.st_gid)
    os.setuid(owner.st_uid)
os.environ.update(
    GRAPHSTACK_CACHE=str(cache),
    NUMBA_CACHE_DIR=str(cache / "numba"),
    HOME=str(cache),
    USER="graphstack",  # the id may have no name in the image
)
os.execvp(sys.argv[1], sys.argv[1:])
