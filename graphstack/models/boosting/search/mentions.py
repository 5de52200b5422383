"""Words in the texts of the past: "in the last 28 days it had a ticket that mentions refund".

There are too many words to offer them all. They are counted together, and the gradients pick a few.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from scipy import sparse

from graphstack.data import Dataset
from graphstack.data.reading import is_text
from graphstack.engine.past.past import Past
from graphstack.engine.past.sources import ROW, VALUE, Source
from graphstack.engine.plans import TooCostlyError
from graphstack.logic.rules import Literal, Quantity, Window
from graphstack.models.boosting.search.pool import Level
from graphstack.models.boosting.search.windows import Offer, Offers

PICKED = 4  # words of each text and window, at each call


class Mentions:
    """For each history with a text, and each window: which words each example's rows mention."""

    def __init__(self, data: Dataset, past: Past, offers: Offers) -> None:
        self._data, self._past = data, past
        self._found: list[tuple[Source, str, Window, sparse.csc_array]] = []
        texts = [key for key in dict.fromkeys(m.key for m in data.modes) if is_text(data, key)]
        for source, lengths in offers.histories if texts else ():
            for key in texts if not source.several and source.via is None else ():
                if data.tables[key].predicate.types[:-1] == (source.table,):
                    with suppress(TooCostlyError):
                        self._count(source, key, [Window(ROW, s) for s in (*lengths, None)])

    def promising(self, level: Level) -> Iterator[Offer]:
        """Counts of the words whose presence best parts the level's gradients."""
        slopes, size = np.zeros(len(level.slopes)), len(level.active)
        slopes[level.active] = level.slopes[level.active, 0] - level.slopes[level.active, 0].mean()
        for source, key, window, held in self._found:
            counts = (level.slots >= 0) @ held
            gains = (slopes @ held) ** 2 / np.maximum(counts * (size - counts), 1)
            name, types = self._data.tables[key].predicate
            for code in np.argsort(-gains, kind="stable")[: min(PICKED, np.count_nonzero(gains))]:
                goals = (
                    *source.goals,
                    Literal(name, (ROW, self._data.domains[types[1]].values[code])),
                )
                yield Offer(Quantity("count", None, goals, (), window), 0.5 * len(goals), goals)

    def _count(self, source: Source, key: str, windows: list[Window]) -> None:
        name, types = self._data.tables[key].predicate
        shape = len(self._past.rows), len(self._data.domains[types[1]])
        held = dict.fromkeys(windows, sparse.csc_array(shape, dtype=bool))
        goals = (*source.goals, Literal(name, (ROW, VALUE)))
        for listed in self._past.listed(goals, np.arange(shape[0])):
            for window in windows:
                (owners, codes, _), _ = self._past.windowed(listed, window)
                entries = np.ones(len(owners), bool), (owners, codes[VALUE])
                held[window] = held[window] + sparse.csc_array(entries, shape)
        self._found += [
            (source, key, window, held[window].astype(np.float32)) for window in windows
        ]
