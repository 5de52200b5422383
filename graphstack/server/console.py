"""Sends Ctrl-C to another process on Windows, where that is how Java is asked to shut down.

It runs as a script, since a process must leave its own console to join another's.
"""

import sys
from typing import Any

_CTRL_C, _ALL_OF_THE_CONSOLE = 0, 0


def interrupt(pid: int, kernel32: Any) -> bool:
    """Whether the signal was sent."""
    kernel32.FreeConsole()
    return bool(
        kernel32.AttachConsole(pid)
        and kernel32.SetConsoleCtrlHandler(None, True)  # so that this process outlives it
        and kernel32.GenerateConsoleCtrlEvent(_CTRL_C, _ALL_OF_THE_CONSOLE)
    )


if sys.platform == "win32" and __name__ == "__main__":
    import ctypes

    sys.exit(not interrupt(int(sys.argv[1]), ctypes.windll.kernel32))
