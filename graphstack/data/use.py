"""How the examples to be predicted differ from the labelled ones: later, or of other groups."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtrc

from graphstack.data.dataset import Dataset
from graphstack.data.leaks import are_strays
from graphstack.data.profiles import Indexes, Trait, traits
from graphstack.data.rows import find_rows
from graphstack.data.schema import Rows

Times = NDArray[np.float64]

# How unlikely by chance a difference must be: in a date or a parent, and in any other column.
UNLIKELY, VERY_UNLIKELY = 0.01, 1e-6
FEWEST_VALUES = 8  # a column with fewer, such as a status, is no id and no clock
# With nothing to predict, the labels must show the groups or the time, on this much evidence.
FEWEST_GROUPS, ALIKE_IN_GROUPS = 20, 0.9
FEWEST_MOMENTS, ALIKE_IN_TIME, STRETCHES = 100, 0.5, 5
_TIME_WORDS = re.compile(r"(?i)(^|_)(date|datetime|timestamp|time|year|week|day|period)$|_at$")


class Use(NamedTuple):
    """What a test must imitate. `order` describes `times`; `groups` come coarsest first."""

    times: Times | None = None
    order: str = ""
    groups: Sequence[Trait] = ()
    reason: str = ""


def use_of(data: Dataset, rows: Rows, y: NDArray[Any]) -> Use:
    """Compare `rows` with the unlabelled examples, or else with the other labelled ones.

    Where no more than a few are unlabelled, the labels `y` may show that rows are not independent.
    """
    labels, unlabelled = data.labels, data._unlabelled_rows()
    for others in (unlabelled, labels.rows[find_rows(labels.rows, rows) < 0]):
        others = others[np.isin(others[:, 0], rows[:, 0])]
        if len(others) and (use := _compared(data, rows, others)).reason:
            return use
    is_shown = data.has_split or not are_strays(len(unlabelled), len(labels.rows))
    return Use() if is_shown else _from_labels(data, rows, y)


def times_of(trait: Trait) -> Times:
    """A trait's numbers, greater for later: an age runs the other way."""
    numbers = np.append(trait.domain.numbers, np.nan)[trait.codes]
    return -numbers if "days_since_" in trait.name else numbers


def _compared(data: Dataset, rows: Rows, others: Rows) -> Use:
    count, orders, groups, dates, parents = len(rows), [], [], [], []
    for trait in traits(data, np.concatenate([rows, others])):
        if 2 * (trait.codes[:count] >= 0).sum() <= count:
            continue
        dated = _is_date(data, trait)
        dates += [trait] * dated
        parents += [trait] * (trait.domain.kind == "entity")
        if trait.domain.kind == "number":
            times = times_of(trait)
            for sign in (1, -1):
                if share := _share_beyond(sign * times, count, dated and sign > 0):
                    orders.append(((dated and sign > 0, share, -trait.steps), trait, sign))
        if _is_new(trait, count):
            groups.append(trait._replace(codes=trait.codes[:count]))
    groups = _coarsest_first(groups)
    best = max(orders, key=lambda each: each[0], default=None)
    # New patients have higher numbers too, but then it is the patient that matters.
    if best is not None and (best[0][0] or all(g.domain.kind == "number" for g in groups)):
        (dated, *_), trait, sign = best
        rising = (sign > 0) != ("days_since_" in trait.name)
        word, than = ("highest", "higher") if rising else ("lowest", "lower")
        word, than = ("latest", "later") if dated else (word, than)
        return Use(
            sign * times_of(trait)[:count],
            f"{word} by {trait.name}",
            [each for each in groups if each.domain.kind != "number" or not _is_clock(each, trait)],
            f"The examples to predict are {than} by {trait.name} than the labelled ones",
        )
    if groups:
        reason = f"The examples to predict share no {groups[0].name} with the labelled ones"
        return Use(groups=groups, reason=reason)
    uses = (_later_within(parent, date, count) for date in dates for parent in parents)
    return next(filter(None, uses), Use())


def _share_beyond(times: Times, count: int, dated: bool) -> float:
    """The share of the others that lie past the first `count`, if most do; else 0."""
    known, others = times[:count][~np.isnan(times[:count])], times[count:]
    if known.min() == known.max():
        return 0
    past = int((others > known.max()).sum())
    if dated:
        # The last day may be partly labelled, and a few labels may come early.
        edge = np.quantile(known, 0.98, method="higher")
        near = int((others >= edge).sum())
        past = near if _exceeds(near, len(others), (known >= edge).mean(), UNLIKELY / 10) else past
    else:
        is_clock = len(pd.unique(known)) >= FEWEST_VALUES
        past *= is_clock and _exceeds(past, len(others), 1 / len(known), VERY_UNLIKELY)
    return past / len(others) if 2 * past >= len(others) else 0


def _is_new(trait: Trait, count: int) -> bool:
    """Whether most of the others have values that are new far more often than a known row's is."""
    known, others = trait.codes[:count], trait.codes[count:]
    sizes = np.bincount(known[known >= 0], minlength=len(trait.domain))
    is_parent = trait.domain.kind == "entity"
    if (sizes > 0).sum() < (2 if is_parent else FEWEST_VALUES):
        return False
    new, lone = int((sizes[others[others >= 0]] == 0).sum()), ((sizes == 1).sum() + 1) / (count + 1)
    limit = UNLIKELY if is_parent else VERY_UNLIKELY
    return 2 * new >= len(others) * (1 + lone / 2) and _exceeds(new, len(others), lone, limit)


def _later_within(parent: Trait, date: Trait, count: int) -> Use | None:
    """Each patient's next visit is to be predicted, though patients come at different times."""
    times, codes = times_of(date), parent.codes
    known = pd.Series(times[:count]).groupby(codes[:count])
    last, sizes = (known.agg(how).reindex(codes[count:]).to_numpy() for how in ("max", "count"))
    later = (times[count:] > last) & (codes[count:] >= 0)
    chance = np.mean(1 / (1 + np.nan_to_num(sizes)))
    if later.mean() < 0.9 or not _exceeds(int(later.sum()), len(later), chance, VERY_UNLIKELY):
        return None
    return Use(
        (known.rank().to_numpy() - 0.5) / known.transform("size").to_numpy(),
        f"latest by {date.name} within each {parent.name}",
        reason=f"The examples to predict are the latest of their {parent.name}",
    )


def _from_labels(data: Dataset, rows: Rows, y: NDArray[Any]) -> Use:
    numeric = data.target.kind == "number"
    values = y.astype(np.float64) if numeric else pd.factorize(y)[0]
    groups, series = [], None
    for trait in traits(data, rows):
        if _is_date(data, trait):
            if series is None and _drifts(times_of(trait), values, numeric):
                series = trait
        elif trait.domain.kind != "number" and _fixes_label(trait.codes, values, numeric):
            groups.append(trait)
    if groups:
        groups = _coarsest_first(groups)
        return Use(groups=groups, reason=f"Examples with one {groups[0].name} have one label")
    if series is None:
        return Use()
    reason = f"The labels follow each other by {series.name}"
    return Use(times_of(series), f"latest by {series.name}", reason=reason)


def _fixes_label(codes: Indexes, values: NDArray[Any], numeric: bool) -> bool:
    """Whether the label is really the group's, repeated on each of its rows."""
    sizes = np.bincount(codes[codes >= 0], minlength=1)
    if (sizes > 1).sum() < FEWEST_GROUPS or 2 * sizes[sizes > 1].sum() < len(codes):
        return False
    order = _sorted(codes, codes >= 0)
    pairs = codes[order[1:]] == codes[order[:-1]]
    return _likeness(values[order], pairs, numeric) >= ALIKE_IN_GROUPS


def _drifts(times: Times, values: NDArray[Any], numeric: bool) -> bool:
    """Whether neighbours in time are alike within most stretches, which a trend cannot explain."""
    order = _sorted(times, ~np.isnan(times))
    if len(order) < max(FEWEST_MOMENTS, len(times) / 2):
        return False
    stretches = np.array_split(values[order], STRETCHES)
    alike = [_likeness(each, np.ones(len(each) - 1, bool), numeric) for each in stretches]
    return bool(np.median(alike) >= ALIKE_IN_TIME)


def _likeness(values: NDArray[Any], pairs: NDArray[np.bool_], numeric: bool) -> float:
    """Of chosen pairs of adjacent values: 1 if they are equal, and 0 if no nearer than any two."""
    if numeric:
        gap, usual = np.mean(np.diff(values)[pairs] ** 2), 2 * values.var()
    else:
        gap = np.mean(np.diff(values)[pairs] != 0)
        usual = 1 - ((np.bincount(values) / len(values)) ** 2).sum()
    return float(1 - gap / usual) if usual > 0 else 0


def _sorted(keys: NDArray[Any], chosen: NDArray[np.bool_]) -> Indexes:
    """With ties in random order, since a file may be sorted by its labels."""
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(chosen))
    return shuffled[np.argsort(keys[shuffled], kind="stable")]


def _coarsest_first(groups: list[Trait]) -> list[Trait]:
    """Parents before values, of which some may be new only because their parents are.

    Beside a parent, its measurements are no groups: two parents share one only by chance.
    """
    if any(each.domain.kind == "entity" for each in groups):
        groups = [each for each in groups if not (each.steps and _is_measured(each))]
    return sorted(groups, key=lambda g: (g.domain.kind != "entity", len(pd.unique(g.codes))))


def _is_measured(trait: Trait) -> bool:
    return trait.domain.kind == "number" and bool((trait.domain.numbers % 1).any())


def _is_clock(trait: Trait, time: Trait) -> bool:
    return trait.name == time.name or bool(_TIME_WORDS.search(trait.name))


def _is_date(data: Dataset, trait: Trait) -> bool:
    read_as_date = any(each["predicate"] == trait.name for each in data.about.get("dates", ()))
    named = read_as_date or _TIME_WORDS.search(trait.name)
    return trait.domain.kind == "number" and bool(named or "days_since_" in trait.name)


def _exceeds(found: int, trials: int, chance: float, limit: float) -> bool:
    return bool(found and bdtrc(found - 1, trials, chance) < limit)
