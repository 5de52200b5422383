"""Quantities of the past in words: "it had at least 3 baskets in the last 28 days"."""

import calendar
from collections.abc import Callable

import numpy as np

from graphstack.data import Dataset
from graphstack.data.times import SECONDS_A_DAY
from graphstack.engine.prover import values_of
from graphstack.logic.rules import (
    CALENDAR,
    Aggregate,
    Amount,
    Arithmetic,
    Comparison,
    Conjunction,
    Quantity,
    Window,
)
from graphstack.translate.intervals import Interval, fewer_than
from graphstack.translate.nouns import OF_NUMBERS, Nouns

COUNTS = ("count", "moments", "distinct")
DAYS_A_YEAR = 365
_CHECKED_FOR_TIES = 2000


class PastWords:
    """`nouns` gives the words for some goals, given their window."""

    def __init__(self, data: Dataset, nouns: Callable[[Conjunction, Window], Nouns]) -> None:
        self._data, self._nouns = data, nouns

    def sentence(self, amount: Amount, interval: Interval) -> str | None:
        """That the amount is in the interval, if there is a better way than "... is at least"."""
        if (latest := _overdue(amount)) is not None:
            times = interval.in_words(np.empty(0))
            return f"{self.noun(latest)} is {times} times the mean gap, counting this one".replace(
                "days", "time", 1
            )
        if not isinstance(amount, Quantity):
            return None
        statistic, _, _, _, window = amount
        if statistic in CALENDAR:
            return _in_calendar(statistic, interval)
        if window is None:
            return None
        if statistic == "since":
            return self._ago(amount, window, interval)
        is_one = window[1:3] == (None, 1) and statistic == "share" and not self._has_ties(amount)
        if is_one and interval.has(0) != interval.has(1):
            nouns = self._nouns(amount.body, window)
            asked = nouns.condition(self._nouns(amount.body + amount.condition, window))
            if asked.startswith("that have ") and " and " not in asked:
                verb = "has" if interval.has(1) else "does not have"
                row = nouns.rows(None, "latest", one=True)
                return f"{row} {verb} {asked.removeprefix('that have ')}"
        if window.last or statistic not in COUNTS:
            return None
        return self._had(amount, interval.in_counts(), period(window))

    def noun(self, quantity: Quantity) -> str:
        statistic, variable, body, _, window = quantity
        if window is None:
            return f"the {statistic} of its time"
        nouns = self._nouns(body, window)
        if statistic == "since":
            return f"the days since {self._moment(quantity, window)}"
        things, is_one = self._things(quantity, window)
        if statistic == "moments":
            return f"the number of occasions of {things}"
        if statistic == "share":
            return "the share of {} {}".format(*self.share(quantity, window))
        if variable is None:
            return f"the number of {things}"
        value = nouns.value(variable, plural=statistic == "distinct")
        if statistic == "distinct":
            return f"the number of different {value} of {things}"
        return f"the {'' if is_one else OF_NUMBERS[statistic] + ' '}{value} of {things}"

    def share(self, quantity: Quantity, window: Window) -> tuple[str, str]:
        """The rows that it is a share of, and what is asked of them."""
        body = quantity.body
        both = self._nouns(body + quantity.condition, window)
        return self._things(quantity, window)[0], self._nouns(body, window).condition(both)

    def _things(self, quantity: Quantity, window: Window) -> tuple[str, bool]:
        """The rows in the window, and whether there is just one."""
        nouns = self._nouns(quantity.body, window)
        ties = bool(window.last) and self._has_ties(quantity)
        lead = {None: "", 1: "latest"}.get(window.last, f"last {window.last}")
        is_one = window.last == 1 and not ties
        limited = [goal.variable for goal in quantity.condition[:1] if isinstance(goal, Comparison)]
        measured = next(iter(limited), quantity.variable)
        things = nouns.rows(measured, "" if ties else lead, one=is_one)
        things += f" on the {lead} occasion{'s' * (window.last != 1)}" if ties else ""
        return things + ("" if window.last and not window.seconds else f" {period(window)}"), is_one

    def fewer(self, limit: Aggregate) -> str | None:
        """That a threshold is missed, if that comes to having too few rows."""
        amount, op, threshold = limit
        if not isinstance(amount, Quantity) or (window := amount.window) is None:
            return None
        if (amount.statistic, op, window.seconds) == ("since", "<=", None) and window.last:
            counted = amount._replace(statistic="moments", window=_whole(window))
            return self._had(counted, fewer_than(window.last), _within(threshold))
        if amount.statistic in COUNTS and op == ">=" and not window.last:
            return self._had(amount, fewer_than(threshold), period(window))
        return None

    def too_few(self, quantity: Quantity) -> str | None:
        """Why there is no time since a row."""
        window = quantity.window
        if (
            quantity.statistic != "since"
            or not window
            or self._nouns(quantity.body, window).is_single
        ):
            return None
        counted = quantity._replace(statistic="moments", window=window._replace(last=None))
        return self._had(counted, fewer_than(window.last or 1), period(window))

    def _had(self, quantity: Quantity, number: str, when: str) -> str:
        assert quantity.window is not None
        nouns, variable = self._nouns(quantity.body, quantity.window), quantity.variable
        if number not in ("no", "at least 1"):
            if quantity.statistic == "distinct" and variable is not None:
                values = nouns.value(variable, plural=number != "1")
                many = "just 1" if number == "1" else f"{number} different"
                return f"{nouns.rows(variable)} {when} had {many} {values}"
            if quantity.statistic == "moments" and self._has_ties(quantity):
                when = f"on {number} occasion{'s' * (number != '1')} {when}"
                number = "at least 1"
        if said := nouns.there_are(number, variable, past=True):
            return f"{said} {when}"
        some = "some" if number == "at least 1" else "none" if number == "no" else number
        return f"there were {some} of {nouns.rows(variable)} {when}"

    def _ago(self, quantity: Quantity, window: Window, interval: Interval) -> str:
        high = interval.high
        if window.last and window.last > 1 and high and not (interval.low or window.seconds):
            counted = quantity._replace(statistic="moments", window=_whole(window))
            return self._had(counted, f"at least {window.last}", _within(high.value))
        return f"{self._moment(quantity, window)} was {in_days(interval)} ago"

    def _moment(self, quantity: Quantity, window: Window) -> str:
        """The row that a "since" counts from."""
        nouns = self._nouns(quantity.body, window)
        if nouns.is_single:
            return nouns.quantity(Quantity("greatest", window.variable, ()))
        lead = {None: "first", 1: "latest"}.get(window.last) or f"{_nth(window.last or 1)} latest"
        within = f" {period(window)}" if window.seconds else ""
        if (window.last or 1) > 1 and self._has_ties(quantity):
            return f"the {lead} occasion of {nouns.rows(None)}{within}"
        return nouns.rows(None, lead, one=True) + within

    def _has_ties(self, quantity: Quantity) -> bool:
        """Whether rows share moments, as the lines of one receipt do."""
        timing = self._data.timing
        if timing is None or quantity.window is None:
            return True
        count = Quantity("count", None, quantity.body, (), _whole(quantity.window))
        if ("ties", count) not in self._data._own_cache:
            rows = self._data.entities[timing.examples]
            rows = rows[np.isfinite(timing.asked(rows))]
            rows = rows[:: 1 + len(rows) // _CHECKED_FOR_TIES]
            counts, moments = (
                values_of(self._data, each, rows, (timing.examples,))
                for each in (count, count._replace(statistic="moments"))
            )
            self._data._own_cache["ties", count] = bool((counts > moments).any())
        return bool(self._data._own_cache["ties", count])


def period(window: Window) -> str:
    return "so far" if window.seconds is None else _within(window.seconds / SECONDS_A_DAY)


def _whole(window: Window) -> Window:
    return window._replace(seconds=None, last=None)


def _within(days: float) -> str:
    return f"in the last {duration(days)}".replace("last 1 ", "last ")


def duration(days: float) -> str:
    """In the unit that a person would choose."""
    seconds = days * SECONDS_A_DAY
    if days >= 3 * DAYS_A_YEAR or (days and days % DAYS_A_YEAR == 0):
        number, unit = round(days / DAYS_A_YEAR, 2), "year"
    elif days >= 2 or days == 1:
        number, unit = days, "day"
    elif seconds >= 3600:
        number, unit = seconds / 3600, "hour"
    else:
        number, unit = (seconds / 60, "minute") if seconds >= 60 else (seconds, "second")
    text = f"{float(f'{number:.4g}'):,g}"
    return f"{text} {unit}{'s' * (text != '1')}"


def in_days(interval: Interval) -> str:
    if interval.point is not None:
        return duration(float(f"{interval.point:.3g}"))
    sides = [
        f"{words[bound.strict]} {duration(bound.value)}"
        for bound, words in (
            (interval.low, ("at least", "over")),
            (interval.high, ("at most", "under")),
        )
        if bound
    ]
    return " but ".join(sides)


def _overdue(amount: Amount) -> Quantity | None:
    """If the amount is the time since the latest moment over the mean gap, that time."""
    if not isinstance(amount, Arithmetic) or not isinstance(latest := amount.left, Quantity):
        return None
    if latest.statistic != "since" or latest.window is None or latest.window[1:3] != (None, 1):
        return None
    first = latest._replace(window=_whole(latest.window))
    usual = Arithmetic("/", first, first._replace(statistic="moments"))
    return latest if amount == Arithmetic("/", latest, usual) else None


def calendar_names(part: str) -> dict[int, str]:
    return {
        "hour": dict(enumerate(f"{hour:02}:00" for hour in range(24))),
        "weekday": dict(enumerate(calendar.day_name, start=1)),
        "month": dict(enumerate(list(calendar.month_name)[1:], start=1)),
    }[part]


def _in_calendar(part: str, interval: Interval) -> str:
    inside = [name for number, name in calendar_names(part).items() if interval.has(number)]
    if not inside:
        return f"the {part} of its time is {interval.in_words()}"
    if part == "hour":
        return f"it is asked between {inside[0]} and {inside[-1][:2]}:59 UTC"
    if len(inside) == 1:
        return f"it is asked {'on a' if part == 'weekday' else 'in'} {inside[0]}"
    return f"it is asked from {inside[0]} to {inside[-1]}"


def _nth(number: int) -> str:
    ending = {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{'th' if number % 100 in (11, 12, 13) else ending}"
