"""Runs a command, and ends it when graphstack asks or dies.

A program, not a module: guard.py FOLDER COMMAND... A process that is killed cannot clean up, but
its end of our standard input closes, which we see. We then remove its temporary FOLDER too.
"""

import os
import shutil
import signal
import subprocess
import sys
import threading


def main(folder: str, *command: str) -> int:
    child = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL)
    orphaned = threading.Event()

    def watch() -> None:
        if not os.read(sys.stdin.fileno(), 1):
            orphaned.set()
        child.kill()

    signal.signal(signal.SIGTERM, lambda *_: child.kill())
    threading.Thread(target=watch, daemon=True).start()
    status = child.wait()
    if orphaned.is_set():
        shutil.rmtree(folder, ignore_errors=True)
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
