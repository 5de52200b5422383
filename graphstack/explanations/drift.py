"""How new data differs from the training data, in what a model uses."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from graphstack.data import Dataset, Predicate, Rows
from graphstack.data.dates import date_columns
from graphstack.data.reading import meaning, reading_of
from graphstack.data.rows import find_rows, unique_rows
from graphstack.errors import Drift
from graphstack.explanations.held_out import learned_from
from graphstack.markup.text import shown
from graphstack.model import log_odds
from graphstack.templates.fitness import attribute_key, relation_keys
from graphstack.templates.links import links_of
from graphstack.translate.names import plural
from graphstack.translate.subject import Subject

LIMIT = 0.3
NEWCOMERS_LIMIT = 0.4  # for links that almost everyone had, since a fallback model covers those
LEAST_EXAMPLES = 30
CHANCE = 1e-4  # a change that fresh samples would show more often than this tells nothing
_WORTH_SHOWING = 0.1
_TIME = re.compile(
    r"(?i)(^|[^a-z])(date|time|timestamp|year|season|period|quarter|month|week|day|age|tenure"
    r"|since)s?([^a-z]|$)"
)
_CYCLES = {"quarter": 4, "month": 12, "week": 53, "day": 366}

Members = dict[str, Rows]  # by type: the examples' entities, and those that they are linked to


class Change(NamedTuple):
    """`size` runs from 0 to 1. A change that is no cause to refuse has no `limit`."""

    kind: str  # "missing", "unseen", "numbers" or "scores"
    what: str
    size: float
    limit: float | None
    text: str
    chance: float

    @property
    def past_limit(self) -> bool:
        return self.limit is not None and self.size > self.limit

    def to_dict(self) -> dict[str, Any]:
        return {**self._asdict(), "past_limit": self.past_limit}


def drift(
    subject: Subject, data: Dataset, rows: Rows, scores: tuple[int, NDArray[Any]] | None = None
) -> list[Change]:
    """The changes that are more than chance, worst first. `scores` are a level and its outputs."""
    if len(rows) < LEAST_EXAMPLES:
        return []
    used = _used(subject)
    now, taught = _members(data, rows, used), learned_from(subject)
    if subject.is_from_file or taught is None:
        found = [c for each in used for c in _against_file(subject, data, now, each)]
    else:
        before = _members(subject.data, taught, used)
        found = [c for each in used for c in _changes(subject.data, before, data, now, each)]
    found = [each for each in found if each.chance < CHANCE and each.size >= _WORTH_SHOWING]
    waived = {_place(data, each) for each in used if _is_waived(subject, data, each)}
    found = [each._replace(limit=None) if each.what in waived else each for each in found]
    # The scores of a sample are no measure of other pairs'.
    if scores is not None and subject.run is not None and not subject.data.labels.drawn:
        change = _of_scores(subject, *scores)
        if change and change.chance < CHANCE and change.size >= _WORTH_SHOWING:
            explained = any(each.limit is None and each.size > LIMIT for each in found)
            explained |= data.timing is not None  # a whole month may be better or worse
            found.append(change._replace(limit=None) if explained else change)
    if data._cache is subject.data._cache and not subject.is_from_file:
        found = [each._replace(limit=None) for each in found]  # the model's own data is not new
    return sorted(found, key=lambda each: (not each.past_limit, -each.size))


def refuse_drift(changes: list[Change]) -> None:
    if lines := [*dict.fromkeys(f"  {each.text}" for each in changes if each.past_limit)][:5]:
        remedy = (
            "Nothing was scored. Mend the input, or learn again from it. To score it as it is, "
            "give --allow-drift (allow_drift=True)."
        )
        lead = "The new data is too unlike the training data:"
        raise Drift("\n".join([lead, *lines, remedy]), [each.to_dict() for each in changes])


def _is_waived(subject: Subject, data: Dataset, predicate: Predicate) -> bool:
    """Whether the user said to ignore the column, so that its cells were not even counted."""
    was, now = (meaning(each, predicate) for each in (subject.ensemble.reading, reading_of(data)))
    return bool(was.cells and now.place and not now.cells)


def _used(subject: Subject) -> list[Predicate]:
    """What the rules test, and what the templates follow."""
    own = subject.data
    keys = [each.key for level in subject.levels for each in level.estimator.ensemble_.predicates]
    for template in subject.model.own_templates:
        if template.attribute:
            keys.append(attribute_key(own, template.attribute, own.target.types[0]))
        elif template.kind != "shared":
            keys += relation_keys(own, template.relations or tuple(r for _, r in template.steps))
    return [own.tables[key].predicate for key in dict.fromkeys(keys) if key in own.tables]


def _members(data: Dataset, rows: Rows, used: list[Predicate]) -> Members:
    """Old rows may be sound and new ones broken, so only what the examples reach is compared."""
    links, types = links_of(data), data.target.types
    keys = tuple(key for key in relation_keys(data) if key in {each.key for each in used})
    reached = np.zeros(links.size)
    for place, name in enumerate(types, start=1):
        if name in data.entities:
            reached[links.nodes(name, rows[:, 0], rows[:, place])] = 1
    members: Members = {}
    while new := [n for n, span in links.spans.items() if n not in members and reached[span].any()]:
        members |= {name: data.entities[name][reached[links.spans[name]] > 0] for name in new}
        reached += links.undirected(keys) @ reached
    return _recent(data, rows, members)


def _recent(data: Dataset, rows: Rows, members: Members) -> Members:
    """Of dated rows, the latest that the examples saw: older ones may be sound, and these not."""
    if (timing := data.timing) is None:
        return members
    recent, times = dict(members), timing.asked(rows)
    for name in members.keys() & timing.dated.keys():
        known = timing.dated[name][members[name][:, 1]]
        seen = np.sort(known[known < times.max()])
        start = min(times.min() - timing.horizon, seen[-10 * LEAST_EXAMPLES :].min(initial=np.inf))
        recent[name] = members[name][(known >= start) & (known < times.max())]
    return recent


def _is_yet_to_come(data: Dataset, predicate: Predicate, place: int) -> bool:
    """Whether an entity may lack such a fact only because it is early days."""
    others = [name for i, name in enumerate(predicate.types) if i != place]
    return data.timing is not None and any(
        data.domains[name].is_time or data.timing.known(name) is not None for name in others
    )


def _facts(data: Dataset, predicate: Predicate, place: int, members: Rows) -> Rows:
    """The predicate's facts that have one of `members` at `place`."""
    if predicate.key not in data.tables:
        return np.empty((0, 1 + len(predicate.types)), np.int32)
    rows = data.tables[predicate.key].rows
    return rows[find_rows(rows[:, [0, place + 1]], members) >= 0]


def _owners(facts: Rows, place: int) -> int:
    return len(unique_rows(facts[:, [0, place + 1]]))


def _changes(
    old: Dataset, before: Members, new: Dataset, now: Members, predicate: Predicate
) -> Iterator[Change]:
    places = [i for i, name in enumerate(predicate.types) if name in before and name in now]
    for place in places:
        name = predicate.types[place]
        was, is_ = (
            _facts(old, predicate, place, before[name]),
            _facts(new, predicate, place, now[name]),
        )
        had, has = _owners(was, place), _owners(is_, place)
        if len(now[name]) >= LEAST_EXAMPLES and not _is_yet_to_come(old, predicate, place):
            yield _presence(old, predicate, name, (had, len(before[name])), (has, len(now[name])))
        if place != places[0] or min(had, has) < LEAST_EXAMPLES:
            continue
        for column, type_name in enumerate(predicate.types, start=1):
            earlier, later = old.domains[type_name], new.domains[type_name]
            if earlier.kind == later.kind == "number":
                numbers = earlier.numbers[was[:, column]], later.numbers[is_[:, column]]
                yield _shift(old, predicate, *numbers, had * has / (had + has))
            elif earlier.kind == "category":
                counts = np.bincount(was[:, column], minlength=len(earlier))
                known = np.isin(later.digests, np.array(earlier.digests)[counts > 0])
                # Good and Turing: values that were seen once tell how often a new one comes.
                usual = (counts == 1).sum() / len(was)
                yield _unseen(old, predicate, later.values, known, is_[:, column], has, usual)


def _against_file(
    subject: Subject, data: Dataset, now: Members, predicate: Predicate
) -> Iterator[Change]:
    """A model file knows only how common each predicate was, and digests of the values."""
    ensemble, name = subject.ensemble, predicate.types[0] if predicate.types else ""
    if len(now.get(name, ())) < LEAST_EXAMPLES:
        return
    facts, count = _facts(data, predicate, 0, now[name]), subject.label_count or 0
    share, has = ensemble.reading.get("shares", {}).get(predicate.key), _owners(facts, 0)
    is_usual = name in ensemble.target.types and not _is_yet_to_come(data, predicate, 0)
    if share is not None and count and is_usual:
        yield _presence(data, predicate, name, (round(share * count), count), (has, len(now[name])))
    for column, type_name in enumerate(predicate.types, start=1):
        seen, domain = ensemble.seen.get(type_name), data.domains[type_name]
        if seen and seen.digests and domain.kind == "category" and has >= LEAST_EXAMPLES:
            known = np.isin(domain.digests, seen.digests) | np.isin(domain.values, seen.spellings)
            yield _unseen(
                data, predicate, domain.values, known, facts[:, column], has, seen.novelty
            )


def _presence(
    data: Dataset, predicate: Predicate, name: str, before: tuple[int, int], now: tuple[int, int]
) -> Change:
    was, is_ = before[0] / before[1], now[0] / now[1]
    # More links or values do no harm, but a flag that is always set has lost its meaning.
    size = abs(was - is_) if len(predicate.types) == 1 else max(0.0, was - is_)
    if is_ < was / 10 and was >= 0.05:
        size = 1 - is_ / was  # it has all but vanished, though it never was common
    is_link = sum(each in data.entities for each in predicate.types) > 1
    limit = NEWCOMERS_LIMIT if is_link and was >= 0.97 else LIMIT
    chance = stats.fisher_exact([[had, total - had] for had, total in (before, now)]).pvalue
    what = _place(data, predicate)
    text = f"{is_:.0%} of the {shown(plural(name))} have {what}, against {was:.0%} in training."
    return Change("missing", what, size, limit, text, float(chance))


def _unseen(
    data: Dataset,
    predicate: Predicate,
    values: NDArray[np.object_],
    known: NDArray[np.bool_],
    codes: NDArray[np.int32],
    owners: int,
    usual: float,
) -> Change:
    new, what = codes[~known[codes]], _place(data, predicate)
    share = len(new) / len(codes)
    chance = stats.binom.sf(round(share * owners) - 1, owners, min(1.0, usual + 0.01))
    such = f", such as {shown(values[np.bincount(new).argmax()])}" if len(new) else ""
    text = f"{share:.0%} of the values of {what} were not seen in training{such}."
    limit = None if _is_time(data, predicate) else LIMIT
    return Change("unseen", what, float(share - usual), limit, text, float(chance))


def _shift(
    data: Dataset, predicate: Predicate, was: NDArray[Any], now: NDArray[Any], count: float
) -> Change:
    """Kolmogorov and Smirnov's distance. `count` is of entities, since each may have many facts."""
    size, what = float(stats.ks_2samp(was, now, method="asymp").statistic), _place(data, predicate)
    limit = None if _moved_with_time(data, predicate, was, now) else LIMIT
    if data.timing is not None:  # seasons move numbers, though seldom tenfold or to one value
        low, high = np.quantile(np.abs(was), [0.01, 0.99])
        is_near = low / 10 <= np.median(np.abs(now)) <= high * 10
        limit = None if is_near and np.ptp(now) > 0 else limit
    middles = (f"{low:,.6g} to {high:,.6g}" for low, high in map(_quartiles, (now, was)))
    text = "The middle half of {} is {}, against {} in training.".format(what, *middles)
    return Change("numbers", what, size, limit, text, float(stats.kstwobign.sf(size * count**0.5)))


def _moved_with_time(
    data: Dataset, predicate: Predicate, was: NDArray[Any], now: NDArray[Any]
) -> bool:
    """Time moves values on and keeps their spread. A fill-in or another unit does neither."""
    is_varied = np.ptp(now) > 0
    if _is_date(data, predicate):
        return bool(is_varied or now.min() >= was.min())
    both = np.concatenate([was, now])
    is_whole = not (both % 1).any()
    if is_whole and both.min() > 190_000 and both.max() < 220_000 and (both % 100).max() <= 12:
        was, now = (each // 100 * 12 + each % 100 for each in (was, now))  # months such as 202407
    cycle = _CYCLES.get(_words(data, predicate).rpartition("_")[2].lower(), 0)
    if is_whole and both.max() <= cycle and now.min() >= min(was.min(), 1):
        return True
    gap, step = now.min() - was.max(), max(1.0, np.ptp(was) / 10)
    is_in_unit = np.median(np.abs(now)) <= 10 * np.abs(was).max()
    if not is_in_unit or not (is_varied or gap > 0):
        return False
    counts_on = not (now % 1).any() and 0 <= gap <= step
    goes_on = np.median(now) >= np.median(was) and now.std() <= 2 * was.std()
    return bool(counts_on or (goes_on and _is_time(data, predicate)))


def _of_scores(subject: Subject, level: int, outputs: NDArray[Any]) -> Change | None:
    """How far the scores moved from those of the test examples, in twice their spread."""
    before = subject.run._outputs[level][subject.run._roles == "test"]
    spread = 2 * before.std(axis=0).sum() if len(before) else 0.0
    if min(len(before), len(outputs)) < LEAST_EXAMPLES or spread < 1e-9:
        return None
    pairs = list(zip(before.T, outputs.T, strict=True))
    distances = [stats.wasserstein_distance(*pair) for pair in pairs]
    column = subject.positive if len(pairs) == 2 else int(np.argmax(distances))
    chance = stats.ks_2samp(*pairs[column], method="asymp").pvalue * len(pairs)
    what = f"the scores for {subject.class_name(column)}" if subject.classes else "the predictions"
    shown = map(log_odds, (before, outputs)) if subject.ranks else pairs[column]
    was, now = (f"{low:.3g} to {high:.3g}" for low, high in map(_quartiles, shown))
    text = f"The middle half of {what} is {now}, against {was} in the run's test."
    size = min(1.0, float(sum(distances) / spread))
    return Change("scores", what, size, LIMIT, text, float(chance))


def _quartiles(numbers: NDArray[Any]) -> list[float]:
    return [float(each) for each in np.quantile(numbers, [0.25, 0.75])]


def _is_date(data: Dataset, predicate: Predicate) -> bool:
    return any(each.key == predicate.key for each in date_columns(data))


def _is_time(data: Dataset, predicate: Predicate) -> bool:
    words = _words(data, predicate)
    is_rate = re.search(r"(?i)(^|[^a-z])per[^a-z]", words)
    return _is_date(data, predicate) or bool(_TIME.search(words) and not is_rate)


def _words(data: Dataset, predicate: Predicate) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", _place(data, predicate).rpartition(".")[2])


def _place(data: Dataset, predicate: Predicate) -> str:
    """As the user knows it, such as Film.budget."""
    return shown(meaning(reading_of(data), predicate).place or predicate.name)
