"""Thin commands over the public interface."""

import errno
import logging
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from graphstack.cli.output import print_note, use_utf8
from graphstack.errors import BelowMinimum, GraphstackError, GraphstackWarning

_USER_MISTAKE = 2
_BELOW_MINIMUM = 3
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its status: 2 for a mistake, 3 for a low score, 130 for Ctrl-C."""
    use_utf8()
    try:
        with _notes_on_stderr(), _termination_as_interrupt():
            from graphstack.cli.app import commands

            arguments = sys.argv[1:] if argv is None else argv
            commands()["graphstack"](args=arguments, prog_name="graphstack")
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:  # before typer, which handles it, has been reached
        return _INTERRUPTED
    except BelowMinimum as error:
        print_note(error)
        return _BELOW_MINIMUM
    except GraphstackError as error:
        print_note(f"Error: {error}")
    except OSError as error:
        print_note(f"Error: {_describe(error)}")
    except MemoryError:
        print_note("Error: Out of memory. Use fewer facts, or a machine with more memory.")
    return _USER_MISTAKE


def _describe(error: OSError) -> str:
    cause = f"{error.strerror}: {error.filename}" if error.filename else error.strerror or error
    if error.errno == errno.ENOSPC:
        return f"{cause}. Free some space and try again."
    return f"{cause}. Check the path and its permissions."


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print_note(prefix + record.getMessage())


@contextmanager
def _notes_on_stderr() -> Iterator[None]:
    logger, handler = logging.getLogger("graphstack"), _NoteHandler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", GraphstackWarning)
            warnings.showwarning = lambda message, *_, **__: print_note(f"Warning: {message}")
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """A plain `kill` then cleans up as Ctrl-C does: child processes, temporary folders."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
