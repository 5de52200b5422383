"""Says how far a long step has come and how long it has left, through the log."""

import logging
import threading
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

FIRST_SECONDS = 5.0  # a step that ends sooner says nothing
LONGEST_SILENCE = 30.0

_log = logging.getLogger("graphstack")


class Progress:
    """One step of `total` equal units of work. Threads may share it."""

    def __init__(self, step: str, total: float = 1.0) -> None:
        self._step = step
        self._total = total
        self._done = 0.0
        self._started = monotonic()
        self._due = FIRST_SECONDS
        self._lock = threading.Lock()

    def advance(self, units: float = 1.0) -> None:
        with self._lock:
            self._done += units
            spent = monotonic() - self._started
            # The first hundredth, which warms things up, says little of the rest.
            least = self._total / 100 if spent < LONGEST_SILENCE else 0
            if spent < self._due or not least < self._done < self._total:
                return
            self._due = spent + min(spent, LONGEST_SILENCE)
            share = self._done / self._total
        _log.info("%s: %d%%, about %s left", self._step, 100 * share, span(spent / share - spent))

    def over(self, units: Iterable[T]) -> Iterator[T]:
        """Advances by one after each."""
        for each in units:
            yield each
            self.advance()


def announce(step: str, seconds: float) -> None:
    """For a step that cannot be watched, and is expected to take this long."""
    if seconds >= FIRST_SECONDS:
        _log.info("%s: about %s", step, span(seconds))


def span(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
