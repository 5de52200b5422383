"""Finding dated rows that may have come after the labels, and would give them away."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data.dates import NOW, DateColumn, Days, date_columns, dated_rows
from graphstack.data.rows import find_rows
from graphstack.errors import Questions, listing

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset

_MINUTE = 1 / 1440  # ages and rounded dates may be out by less than this
_HUB = 50  # with more rows than this to a parent, its other rows say little of any one of them
_NARROW = 2  # a table of labels has at most this many values besides its date

Codes = NDArray[np.int32]
Way = Literal["up", "down", "level", "across"]  # many to one, one to many, one to one, or neither


class _Step(NamedTuple):
    """A relation, followed from one type to another."""

    start: str
    end: str
    starts: Codes
    ends: Codes
    way: Way
    is_hub: bool


class _Place(NamedTuple):
    """Entities that links lead to from the examples."""

    type: str
    side: Literal["above", "below", "beyond"]  # beyond: the parents of rows that are below
    is_own: bool  # these rows are about the example, and not merely near it


class _Clock(NamedTuple):
    """When each example was: -inf if nothing says."""

    days: Days
    label_date: DateColumn | None  # set if that is when each label was asked for


def refuse_hindsight(data: "Dataset") -> None:
    if questions := hindsight_questions(data):
        raise Questions(questions)


def hindsight_questions(data: "Dataset") -> list[str]:
    """What the user must settle before the labels can be learned from these rows."""
    columns = date_columns(data)
    if data.timing is not None:
        return []  # each example sees only its own past
    if not columns or data.target_name is None or not len(data.labels.rows):
        return []
    steps, as_of = list(_steps(data)), data.about["as_of"]
    if not steps and not any(column.own_row for column in columns):
        return []  # no other row can be reached
    clock = _clock(data, columns, steps)
    later = list(_later_columns(data, columns, steps, clock))
    own = dict.fromkeys(column.column for column, is_own in later if is_own)
    if own and clock.label_date is not None:
        date = clock.label_date.column
        first = np.datetime64(int(clock.days[np.isfinite(clock.days)].min() + _MINUTE), "D")
        return [
            f"Each label has its own date ({date}), and rows that hang on its example are dated "
            f"after that ({listing(own)}), so it would see its own future. Load with --at {date} "
            "and a --horizon, in place of --as-of, and each will see only its own past. Or keep "
            "the labels of one date and load with that as --as-of, or hide all that follows the "
            f"first label with --as-of {first} (at=, horizon= and as_of= in Python). If the labels "
            "were decided at another time, "
            f'say --column "{date}=ignore".'
        ]
    if later and as_of is None:
        return [
            f"Dated rows ({listing(dict.fromkeys(column.column for column, _ in later))}) hang on "
            f"the examples of {data.target.name}, and those from after the outcome would give it "
            "away. When were the labels decided? Load with --as-of DATE to hide the rows from "
            f"that day on, or with --as-of {NOW} if all the rows came first (as_of= in Python). "
            "If each example has its own time, name that with --at TABLE.COLUMN and a --horizon."
        ]
    return []


def _steps(data: "Dataset") -> Iterator[_Step]:
    """Graphs do not say which end is the parent, so the facts do."""
    for table in data.tables.values():
        types = table.predicate.types
        places = [i for i, each in enumerate(types) if data.domains[each].kind == "entity"]
        if len(places) < 2 or not len(table.rows):
            continue
        codes = {i: table.rows[:, 1 + i] for i in places}
        distinct = {i: int(np.count_nonzero(np.bincount(codes[i]))) for i in places}
        for i, j in ((i, j) for i in places for j in places if types[i] != types[j]):
            to_one, from_one = (distinct[each] == len(table.rows) for each in (i, j))
            way: Way = (
                ("level" if from_one else "up") if to_one else "down" if from_one else "across"
            )
            is_hub = len(table.rows) > _HUB * distinct[j]
            yield _Step(types[i], types[j], codes[i], codes[j], way, is_hub)


def _clock(data: "Dataset", columns: list[DateColumn], steps: list[_Step]) -> _Clock:
    """By the date beside the label, else the example's own, else its parents' latest."""
    labels, types = data.labels, data.target.types
    is_leaf = not any(step.start in types and step.way == "down" for step in steps)
    has_parent = any(step.start in types and step.way in ("up", "level") for step in steps)
    ranks = ("cutoff", "event", "plain", "start")
    own = [
        each
        for each in columns
        if each.types == types and each.role in ranks and each.key in data.tables
        if not each.own_row or _holds_labels(data, each)
    ]
    if own:
        column = min(own, key=lambda each: (not each.own_row, ranks.index(each.role)))
        rows, dates = dated_rows(data, column)
        days = np.append(dates, np.nan)[find_rows(labels.rows, rows)]
        is_label_table = len(column.beside) <= _NARROW and (
            column.own_row or (is_leaf and has_parent)
        )
        dates_labels = column.role in ranks[:2] or (column.role == "plain" and is_label_table)
        if column.role != "cutoff" and not is_label_table:
            days = _through_the_day(days)
    else:
        column, dates_labels = None, False
        days = np.full(len(labels.rows), np.nan)
        for place, type_name in enumerate(types, start=1):
            inherited = _inherited(data, columns, steps, type_name, set(types))
            days = np.fmax(days, _through_the_day(inherited[labels.rows[:, place]]))
    # As of a date, a label that is dated later has no age, and follows every row that is left.
    unknown = -np.inf if data.about["as_of"] is None else np.inf
    is_known = ~np.isnan(days)
    label_date = column if dates_labels and is_known.any() else None
    return _Clock(np.where(is_known, days, unknown), label_date)


def _holds_labels(data: "Dataset", column: DateColumn) -> bool:
    name = data.target.name
    return any(name == each or name.startswith(f"{each}=") for each in column.beside)


def _through_the_day(days: Days) -> Days:
    """With no time of day, whatever else is dated that day is dated the same."""
    has_times = (np.abs(days - np.round(days)) > _MINUTE).any()
    return days if has_times else days + 1 - 2 * _MINUTE


def _inherited(
    data: "Dataset", columns: list[DateColumn], steps: list[_Step], name: str, seen: set[str]
) -> Days:
    """Each entity's date as an event, or the latest of its parents'; else NaN."""
    days = np.full(len(data.domains[name]), np.nan)
    for column in columns:
        if column.types == (name,) and column.role in ("cutoff", "event") and not column.own_row:
            rows, dates = dated_rows(data, column)
            np.fmin.at(days, rows[:, 1], dates)
    if np.isnan(days).all():
        for step in steps:
            if step.start == name and step.way == "up" and step.end not in seen:
                seen.add(step.end)
                above = _inherited(data, columns, steps, step.end, seen)
                np.fmax.at(days, step.starts, above[step.ends])
    return days


def _later_columns(
    data: "Dataset", columns: list[DateColumn], steps: list[_Step], clock: _Clock
) -> Iterator[tuple[DateColumn, bool]]:
    """Each column with a row dated after an example that reaches it, and whether it is its own.

    The walk goes outward a link at a time. Each entity holds the time of the earliest example
    that reaches it, or inf.
    """
    types = data.target.types
    places: dict[_Place, Days] = {}
    for i, name in enumerate(types, start=1):
        earliest = places.setdefault(_Place(name, "above", True), _unreached(data, name))
        np.minimum.at(earliest, data.labels.rows[:, i], clock.days)
    is_label_table = clock.label_date is not None and len(clock.label_date.beside) <= _NARROW
    waiting = [each for each in columns if each.own_row and not _holds_labels(data, each)]
    seen = set(types)
    while places:
        reached: dict[_Place, Days] = {}
        for place, earliest in places.items():
            for column in waiting:
                if column.role != "birth" and _is_later(data, column, place.type, earliest):
                    is_own = place.is_own and place.side != "beyond"
                    yield column, is_own and _dates_row(column)
            for step in steps:
                if step.start != place.type or step.end in types:
                    continue
                if step.end in seen and not (step.way == "up" and place.is_own):
                    continue
                there, times = _after(place, step, is_label_table), _unreached(data, step.end)
                np.minimum.at(times, step.ends, earliest[step.starts])
                for column in _dating(columns, there, step.way):
                    if _is_later(data, column, step.end, times):
                        yield column, there.is_own and _dates_row(column)
                if step.end not in seen:
                    reached[there] = np.minimum(reached.get(there, np.inf), times)
        waiting = [each for each in waiting if not seen & set(each.types)]
        seen |= {place.type for place in reached}
        places = reached


def _unreached(data: "Dataset", type_name: str) -> Days:
    return np.full(len(data.domains[type_name]), np.inf)


def _after(place: _Place, step: _Step, is_label_table: bool) -> _Place:
    if step.way == "level":
        return place._replace(type=step.end)
    if step.way == "up" and place.side == "above":
        return _Place(step.end, "above", place.is_own and (is_label_table or not step.is_hub))
    is_own = place.is_own and (step.way == "up" or place.side != "beyond")
    return _Place(step.end, "below" if step.way == "down" else "beyond", is_own)


def _dating(columns: list[DateColumn], place: _Place, way: Way) -> list[DateColumn]:
    """The columns that say when these entities came to bear on the examples.

    An order is dated by its `placed_at`, and so are its items, but not by its customer's `joined`.
    """
    if way == "up" and place.side == "above":
        return []
    own = [each for each in columns if each.types == (place.type,) and not each.own_row]
    hangs = way == "down" and place.is_own
    roles = ("cutoff", "event", "plain", "start") if hangs else ("cutoff", "event", "plain")
    dating = [each for each in own if each.role in roles]
    return dating or [each for each in own if hangs and each.role == "other"]


def _dates_row(column: DateColumn) -> bool:
    return column.predicate is not None and column.role != "other"


def _is_later(data: "Dataset", column: DateColumn, type_name: str, earliest: Days) -> bool:
    if type_name not in column.types:
        return False
    if column.predicate is None:
        return bool((earliest < np.inf).any())
    rows, days = dated_rows(data, column)
    places = [i for i, each in enumerate(column.types, start=1) if each == type_name]
    return any((days > earliest[rows[:, i]] + _MINUTE).any() for i in places)
