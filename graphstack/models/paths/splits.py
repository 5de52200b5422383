"""Which links a run tests on, and which it may then see."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphstack.data.times import SECONDS_A_DAY, time_texts
from graphstack.errors import InputError
from graphstack.models.checks import check_number
from graphstack.models.paths.candidates import twins
from graphstack.models.paths.links import Floats, Links, Longs

TEST_SIZE, MOST_TESTED, LEAST_LINKS = 0.1, 5000, 20
WITHIN = 0.95  # a relation with this share of its links among another's gives those away


class LinkSplit(NamedTuple):
    name: str
    taught: Links
    tested: Longs
    notes: list[str]


def forward_cutoff(times: Floats, share: float) -> float | None:
    """The time from which on lies about this share of the links, if any come before it."""
    distinct, counts = np.unique(times[np.isfinite(times)], return_counts=True)
    if len(distinct) < 2:
        return None
    later = 1 - counts.cumsum()[:-1] / counts.sum()
    return float(distinct[1 + np.abs(later - share).argmin()])


def with_twins_dated(links: Links) -> Links:
    """A link with no date of its own takes that of a dated link which it states another way."""
    is_dated, own = np.isin(links.triples[:, 1], list(links.dated_by)), links.keys(links.triples)
    keys, places = _twin_keys(links, links.triples[is_dated])
    at, times = own.searchsorted(keys).clip(max=len(own) - 1), links.times.copy()
    found = (own[at] == keys) & ~is_dated[at]
    times[at[found]] = links.times[is_dated][places[found]]
    return replace(links, times=times)


def split_links(
    links: Links,
    targets: list[int],
    test_size: float | None,
    test_from: str | None,
    by_time: bool,
    seed: int,
) -> LinkSplit:
    """The source's own split; else the latest links, if they are dated; else some at random."""
    held = links.held_out.get("test")
    if held is not None and len(held) and test_size is None and test_from is None:
        return _given(links, targets, held)
    if test_size is not None:
        check_number("--test-size", test_size, 0, 0.9, open_below=True)
    relations, random, notes = links.triples[:, 1], np.random.default_rng(seed), []
    wanted, dated = (
        np.isin(relations, targets),
        [r for r in targets if by_time and r in links.dated_by],
    )
    if wanted.sum() < LEAST_LINKS:
        raise InputError(f"A test needs {LEAST_LINKS} links or more, and there are {wanted.sum()}.")
    if test_from is not None and not dated:
        raise InputError("--test-from is for links that have dates, split by time. Leave it out.")
    name, visible, tested = "random split", np.ones(len(wanted), bool), np.zeros(len(wanted), bool)
    if dated:
        timed = np.isin(relations, dated)
        cutoff = _cutoff(links.times[timed], test_size or TEST_SIZE, test_from)
        visible, tested = links.times < cutoff, timed & (links.times >= cutoff)
        columns = ", ".join(dict.fromkeys(links.dated_by[each] for each in dated))
        name = f"split by {columns} at {time_texts(np.array([cutoff * SECONDS_A_DAY]).round())[0]}"
        if undated := int(np.isnan(links.times).sum()):
            notes.append(f"{undated:,} links lack their date, and are in neither part.")
        if (foretold := tested & _twinned(links, links.triples[visible], links.triples)).any():
            tested &= ~foretold
            notes.append(
                f"{foretold.sum():,} later links only repeat earlier ones, and are no test."
            )
        wanted &= visible & ~timed
    count = round((test_size or TEST_SIZE) * wanted.sum())
    drawn = random.permutation(np.flatnonzero(wanted))[
        : count if test_size else min(count, MOST_TESTED)
    ]
    gone = _twins_of(links, links.triples[drawn])
    if extra := int((gone & visible).sum()) - len(drawn):
        notes.append(f"{extra:,} links that state a test link another way were held out with it.")
    tested[drawn] = True
    if not tested.any():
        raise InputError("No link is left to test on. Raise --test-size, or use --split random.")
    if tested.sum() > MOST_TESTED:
        notes.append(f"The scores are of {MOST_TESTED:,} of the {tested.sum():,} test links.")
    chosen = np.sort(random.permutation(np.flatnonzero(tested))[:MOST_TESTED])
    return LinkSplit(name, links.only(visible & ~gone), links.triples[chosen], notes)


def _given(links: Links, targets: list[int], held: Longs) -> LinkSplit:
    """It is kept as it is, so that scores compare with published ones."""
    every = len(targets) == len(links.linking())
    held, notes = held[np.isin(held[:, 1], targets) | (every & (held[:, 1] < 0))], []
    if (repeats := np.isin(links.keys(held), links.keys(links.triples))).any():
        held = held[~repeats]
        notes.append(f"{repeats.sum():,} test links are training links too, and are no test.")
    if not len(held):
        raise InputError("The source holds out no such link. Give --test-size, to hold out some.")
    return LinkSplit("the source's split", links, held, notes)


def _cutoff(times: Floats, share: float, test_from: str | None) -> float:
    cutoff = forward_cutoff(times, share)
    if cutoff is None:
        raise InputError("All links have one date, so none comes later. Use --split random.")
    if test_from is None:
        return cutoff
    try:
        cutoff = pd.Timestamp(test_from).timestamp() / SECONDS_A_DAY
    except ValueError:
        raise InputError(
            f"--test-from must be a date such as 2024-07-01, not {test_from!r}."
        ) from None
    if not np.nanmin(times) < cutoff <= np.nanmax(times):
        first, last = time_texts(np.array([np.nanmin(times), np.nanmax(times)]) * SECONDS_A_DAY)
        raise InputError(f"--test-from must lie after {first} and no later than {last}.")
    return cutoff


def _twin_keys(links: Links, triples: Longs) -> tuple[Longs, Longs]:
    """The key of each link that would give one of these away, itself too; and which one."""
    steps, places, keys = (
        twins(links, WITHIN)[:, 1],
        [np.empty(0, np.int64)],
        [np.empty(0, np.int64)],
    )
    for relation, step in np.argwhere(steps).tolist():
        at = np.flatnonzero(triples[:, 1] == relation)
        twin = triples[at, :: -1 if step % 2 else 1]
        twin[:, 1] = step // 2
        places.append(at)
        keys.append(links.keys(twin))
    return np.concatenate(keys), np.concatenate(places)


def _twins_of(links: Links, triples: Longs) -> NDArray[np.bool_]:
    return np.isin(links.keys(links.triples), _twin_keys(links, triples)[0])


def _twinned(links: Links, seen: Longs, triples: Longs) -> NDArray[np.bool_]:
    """Which of the triples have a twin among those `seen`."""
    keys, places = _twin_keys(links, triples)
    return np.isin(np.arange(len(triples)), places[np.isin(keys, links.keys(seen))])
