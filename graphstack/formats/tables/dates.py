"""Dates as people write them. Every moment is in UTC; one with no zone is taken to be."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstack.data.times import SECONDS_A_DAY, Seconds
from graphstack.errors import InputError, Questions
from graphstack.formats.tables import names
from graphstack.formats.tables.column import Column, Mask, is_blank
from graphstack.formats.tables.sheet import Sheet

NEARLY_ALL = 0.9  # of the rows: a date that fewer have cannot say when each came to be
ORDERS: dict[bool | None, str] = {True: "day first", False: "month first"}

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for length in (3, 4, 9)
}
_MONTH = rf"(?P<m>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
# Hours ahead of UTC. Names with several meanings, such as CST and IST, are not here.
_ZONES = dict(z=0, utc=0, gmt=0, cet=1, cest=2, est=-5, edt=-4, pst=-8, pdt=-7, jst=9)  # noqa: C408
_TIME = (
    r"(?:(?:t|,? +|:)(?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
    rf" ?(?P<zone>{'|'.join(_ZONES)})?"
    r"(?:(?P<sign>[-+])(?P<zh>\d\d):?(?P<zm>\d\d)?)?)?"
)
_SPELLINGS = [
    re.compile(_WEEKDAY + spelling + _TIME, re.ASCII)
    for spelling in (
        r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
        r"(?P<y>\d{4})[年년] ?(?P<m>\d\d?)[月월] ?(?P<d>\d\d?)[日일]",
        r"(?P<d>\d\d?)\. ?(?P<m>\d\d?)\. ?" + _YEAR,
        r"(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/]" + _YEAR,
        rf"{_DAY}\.?[- /]?{_MONTH},?[- /]?{_YEAR}",
        rf"{_MONTH}[- /]{_DAY}(?:,? |[-/,]){_YEAR}",
        rf"(?P<y>\d{{4}})[- /]{_MONTH}[- /]{_DAY}",
        r"(?P<y>(?:19|20)\d\d)[-/](?P<m>0[1-9]|1[0-2])",
        r"(?P<m>0?[1-9]|1[0-2])/(?P<y>(?:19|20)\d\d)",
        rf"{_MONTH}[- ](?P<y>\d{{4}})",
    )
]
_RESEMBLING = re.compile(
    r"\d{4}-\d\d-\d\d[ T]\d|\d\d?\W{1,2}(?:de )?[^\W\d]{3,10}\W{1,2}(?:de )?\d{4}"
    r"|[A-Z][a-z]{2} [A-Z][a-z]{2} +\d\d? \d\d:\d\d"
)
_COMPACT = re.compile(r"(?P<y>(?:19|20)\d\d)(?:(?P<m>0[1-9]|1[0-2])(?P<d>[0-3]\d))?")
_SHORT = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])|\d\d[01]\d[0-3]\d|[0-3]\d[0-3]\d{3}(?:\d\d)?")
_LONG = re.compile(r"(?:19|20)\d{10,12}|1\d{15}|1\d{18}")  # to the second; micro- and nanoseconds
_WITH_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d|\d\d?\W\w{1,9}\W\d\d(?![\d:])")
_PERIOD = re.compile(r"(?i)(?:19|20)\d\d\W?[qwh]\d\d?|[qwh]\d\d?\W(?:19|20)\d\d")
_CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d)?(?:\.\d+)?")
_MONTH_NUMBER = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])")
_TWO_NUMBERS = re.compile(r"\D*\d\d?[-/]\d\d?[-/]")
_YEAR_FIRST = re.compile(r"(?:19|20)\d\d(?:[-/.]\d|\d{4}$)")
_SHORT_YEAR_FIRST = re.compile(r"\d\d[-/.](?:0?[1-9]|1[0-2])[-/.](?:0[1-9]|[12]\d|3[01])(?!\d)")
_DAY_NUMBER = r"(?:0[1-9]|[12]\d|3[01])"
_NUMBERED = re.compile(rf"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:{_DAY_NUMBER}(?:\d\d){{0,3}})?")
_NUMBERED_PERIOD = re.compile(r"(?:19|20)\d\d(?:[1-4]|[0-5]\d)")  # a quarter or a week
_RECENT_UNIX_TIME = re.compile(r"1[2-9]\d{8}(?:\d{3}|\.\d+)?")
_PERIOD_WORDS = {"month", "week", "quarter", "period", "yyyymm", "ym", "yearmonth"}
_NO_DATE = ("0", "-1", "99991231", "999912")
_FEWEST_NUMBERED = 3
_SAMPLE = 100
_UNIX_TIME = re.compile(r"(\d{9,10})(?:\d{3}|\.\d+)?")
_SPREADSHEET_DAY = re.compile(r"[1-6]\d{4}(?:\.\d+)?")
_LAST_SHORT_YEAR = 2068  # as in POSIX: 68 is 2068, and 69 is 1969
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


def looks_like_date(text: str) -> bool:
    return _parts(text) is not None


def resemble_dates(heading: str, texts: Iterable[str]) -> bool:
    """Whether values that were not read as dates seem to be: 31. März 2020, 2024-Q1, 240131."""
    sample = [text for text in islice(texts, _SAMPLE) if not is_blank(text)]

    def resembles(text: str) -> bool:
        if _RESEMBLING.match(text) or _PERIOD.fullmatch(text) or looks_like_date(text):
            return True
        if not names.is_dated(heading) or _CLOCK.fullmatch(text):
            return False
        if text.replace(".", "", 1).isdigit():
            is_long = len(text) > 7 and could_be_numbered_date(text)
            return is_long or bool(_SHORT.fullmatch(text) or _LONG.fullmatch(text))
        return bool(_WITH_YEAR.search(text))

    is_written = any(map(resembles, sample[:8])) and 2 * sum(map(resembles, sample)) > len(sample)
    return is_written or _are_numbered(heading, sample)


def are_compact_days(column: Column) -> bool:
    """Several numbers that are all like 20240131, as amounts never are, whatever the heading."""
    days = (text for text in column if not is_blank(text))
    fit = all(
        len(day) == 8 and _COMPACT.fullmatch(day) and _seconds(day, True) is not None
        for day in days
    )
    return (
        fit
        and column.size - column.blanks.sum() >= _FEWEST_NUMBERED
        and not names.is_coded(column.name)
    )


def _are_numbered(heading: str, sample: list[str]) -> bool:
    """Whether nearly all are numbers such as 202401 or Unix time, which few amounts would be."""
    sample = [text for text in sample if text not in _NO_DATE]
    is_period = bool(_PERIOD_WORDS & {*names.tokens(heading)})
    if names.is_coded(heading) and not is_period:
        return False
    forms = [(_NUMBERED, _FEWEST_NUMBERED), (_RECENT_UNIX_TIME, 10)]
    return any(
        len(sample) >= fewest and np.mean([bool(form.fullmatch(each)) for each in sample]) >= 0.95
        for form, fewest in forms + [(_NUMBERED, 1), (_NUMBERED_PERIOD, 1)] * is_period
    )


def is_year_first(column: Column) -> bool:
    return column.hint == "date" or any(map(_YEAR_FIRST.match, column.head(_SAMPLE)))


def may_be_short_year_first(column: Column) -> bool:
    """Whether its dates, which would be read with the year last, are all like 20-06-09."""
    fit = all(is_blank(text) or _SHORT_YEAR_FIRST.match(text) for text in column)
    return fit and not column.blanks.all()


def could_be_numbered_date(text: str) -> bool:
    """20240131, Unix time or a spreadsheet's day number: dates only if the heading says so."""
    if len(text) == 4:
        return False
    return any(each.fullmatch(text) for each in (_COMPACT, _UNIX_TIME, _SPREADSHEET_DAY))


def is_unix_time(text: str) -> bool:
    return bool(_UNIX_TIME.fullmatch(text))


def read_moment(value: Any, day_first: bool | None) -> float:
    """The moment of `as_of`, in seconds."""
    text = str(value)
    readings = {_seconds(text, order) for order in _orders(day_first)} - {None}
    if len(readings) != 1 or is_blank(text) or text.startswith("0000"):
        raise InputError(
            f"Cannot tell which date {text!r} is. Write --as-of like 2024-12-31, or say now."
        )
    return readings.pop() or 0.0


def read_dates(sheet: Sheet, column: Column, day_first: bool | None) -> Seconds:
    """The moment in each row."""
    if column.seconds is not None:
        return column.by_row(column.seconds, np.nan)
    if day_first is None:
        day_first = _order(sheet, column)
    last_year = datetime.now(UTC).year if names.is_birth(column.name) else _LAST_SHORT_YEAR
    seconds = [_seconds(text, day_first, last_year) for text in _in_full(column)]
    if None in seconds:
        raise InputError(
            f"{sheet.cite(column, seconds.index(None))}, which is not a date like the others. "
            f'Mend it, or say --column "{sheet.name}.{column.name}=ignore" (columns= in Python).'
        )
    return np.array([*seconds, np.nan], np.float64)[column.codes]


def are_past(column: Column, seconds: Seconds, now: float) -> Mask:
    """The dates that were over at `now`. A day, month or year that contains it is not."""
    past = seconds < now
    near = past & (seconds > now - 366 * SECONDS_A_DAY)
    if not near.any():
        return past
    is_midnight = seconds % SECONDS_A_DAY == 0
    has_times = bool((~is_midnight & ~np.isnan(seconds)).any())
    if not column.is_text and column.seconds is not None:  # its type says no more than a day
        return past if has_times else past & (seconds + SECONDS_A_DAY <= now)
    texts = column.texts if column.seconds is not None else _in_full(column)
    codes, first = np.unique(column.codes[near & is_midnight], return_index=True)
    is_open = np.zeros(column.size + 1, bool)
    for code, start in zip(
        codes.tolist(), seconds[near & is_midnight][first].tolist(), strict=True
    ):
        if unit := _unit(texts[code], has_times):
            end = np.datetime64(int(start), "s").astype(f"datetime64[{unit}]") + 1
            is_open[code] = end.astype("datetime64[s]").astype(np.int64) > now
    return past & ~is_open[column.codes]


def period_of(column: Column, seconds: Seconds) -> str | None:
    """What each date stands for, as numpy names it: a day, a month or a year. None for a moment."""
    stated = np.flatnonzero(~np.isnan(seconds))
    if not len(stated) or (seconds[stated] % SECONDS_A_DAY != 0).mean() > 0.5:
        return None
    if column.seconds is not None:
        return "D"
    return _unit(_in_full(column)[column.codes[stated[0]]], False) or "D"


def ages(seconds: Seconds, now: float) -> NDArray[np.float64]:
    """Days before `now`, to about a second."""
    return np.round((now - seconds) / SECONDS_A_DAY, 5)


def are_numbered_dates(column: Column) -> bool:
    """Whether a column under a heading such as `date` has dates as numbers, 940114 among them."""
    stated = [text for text in column.head(_SAMPLE) if not is_blank(text)]
    if all(map(could_be_numbered_date, stated)):
        return all(could_be_numbered_date(text) or is_blank(text) for text in column.head(2000))
    if not all(len(text) == 6 and text.isdigit() for text in stated):
        return False
    return all(_seconds(text, True) is not None for text in _in_full(column))


def is_date_key(column: Column) -> bool:
    """A warehouse's `date_key`, such as 20240131."""
    sample = column.head(_SAMPLE) if names.is_dated(column.name) else []
    return bool(sample) and all(_COMPACT.fullmatch(text) or is_blank(text) for text in sample)


def are_years(column: Column) -> bool:
    years = column.numbers[~column.blanks] if column.numbers is not None else np.zeros(1)
    return bool(len(years) and ((years >= 1900) & (years < 2100) & (years % 1 == 0)).all())


def in_format(sheet: Sheet, column: Column, format: str) -> Column:
    """The dates that `strptime` reads in this format, in ISO 8601 and no finer than they were."""
    if column.hint == "date":
        return column
    texts, fields = [], set(re.findall("%(.)", format))
    length = (
        40
        if fields & set("HIcX")
        else 10
        if fields & set("djxwua")
        else 7
        if fields & set("mbB")
        else 4
    )
    for code, text in enumerate(column.texts):
        try:
            texts.append("" if is_blank(text) else _parsed(text, format).isoformat()[:length])
        except (ValueError, re.error):
            raise InputError(
                f"{sheet.cite(column, code)}, which is no date in the format {format!r}. Mend it, "
                "or the recipe's formats."
            ) from None
    return replace(column.with_texts(texts), hint="date")


def _parsed(text: str, format: str) -> datetime:
    """A column of numbers has lost the zero that began 010394."""
    width = len(datetime(2000, 10, 10, 10, 10, 10, tzinfo=UTC).strftime(format))
    return datetime.strptime(text.zfill(width) if text.isdigit() else text, format)


def _in_full(column: Column) -> list[str]:
    """Six digits are a year and a month if all of them can be, else a year, a month and a day."""
    texts = column.texts.tolist()
    stated = [text for text in texts[:_SAMPLE] if not is_blank(text)]
    if not all(len(text) == 6 and text.isdigit() for text in stated):
        return texts
    if all(_MONTH_NUMBER.fullmatch(text) or is_blank(text) for text in texts):
        return [_MONTH_NUMBER.sub(r"\1-\2", text) for text in texts]
    last = f"{datetime.now(UTC).year % 100:02}" if names.is_birth(column.name) else "68"
    century = {True: "19", False: "20"}
    return [century[text[:2] > last] + text if text.isdigit() else text for text in texts]


def _unit(text: str, has_times: bool) -> str | None:
    """What a date at midnight stands for, as numpy names it; None for that very moment."""
    compact = _COMPACT.fullmatch(text)
    parts = compact.groupdict("") if compact else _parts(text)
    if parts is None or parts.get("H"):
        return None if has_times else "D"
    return "D" if parts.get("d") or "first" in parts else "M" if parts["m"] else "Y"


def _orders(day_first: bool | None) -> tuple[bool, ...]:
    return (True, False) if day_first is None else (day_first,)


def order_shown(texts: Iterable[str]) -> bool | None:
    """Whether the day comes first, if these are dates and one of them shows it."""
    for text in texts:
        parts = _parts(text)
        if parts is None and not is_blank(text):
            break
        if parts and "first" in parts and max(int(parts["first"]), int(parts["second"])) > 12:
            return int(parts["first"]) > 12
    return None


def order_in(sheet: Sheet, column: Column) -> bool | None:
    """As this column shows, else as it was read before, else as the table's others show."""
    if column.seconds is not None or not any(map(_TWO_NUMBERS.match, column.texts)):
        return None
    shown = order_shown(filter(looks_like_date, column.texts))
    if shown is None and sheet.habits.get(column.name) in ORDERS.values():
        return sheet.habits[column.name] == ORDERS[True]
    if shown is not None or _doubtful(column) is None:
        return shown
    others = (order_shown(each) for each in sheet.columns.values() if each.seconds is None)
    return next((each for each in others if each is not None), None)


def _doubtful(column: Column) -> int | None:
    """The code of the first date that has two readings."""
    for code, text in enumerate(column.texts):
        parts = _parts(text)
        if parts and "first" in parts and int(parts["first"]) != int(parts["second"]):
            return code
    return None


def _order(sheet: Sheet, column: Column) -> bool:
    if (order := order_in(sheet, column)) is not None:
        return order
    if (doubtful := _doubtful(column)) is None:
        return True
    question = (
        f"{sheet.cite(column, doubtful)}, and no date shows whether the day or the month "
        "comes first. Say --day-first or --month-first (day_first= in Python)."
    )
    raise Questions([question], meanwhile={"day_first": True})


def _parts(text: str) -> dict[str, str] | None:
    plain = text.strip().lower()
    for spelling in _SPELLINGS if len(plain) < 80 else ():
        if found := spelling.fullmatch(plain):
            return found.groupdict("")
    return None


def _seconds(text: str, day_first: bool, last_year: int = _LAST_SHORT_YEAR) -> float | None:
    if is_blank(text) or text.startswith("0000-00-00"):  # MySQL's way to say none
        return np.nan
    if _UNIX_TIME.fullmatch(text):
        return float(text) / (1000 if len(text) > 10 and text.isdigit() else 1)
    if _SPREADSHEET_DAY.fullmatch(text):
        return (_SPREADSHEET_EPOCH + timedelta(days=float(text))).timestamp()
    compact = _COMPACT.fullmatch(text)
    parts = compact.groupdict("") if compact else _parts(text)
    if parts is None:
        return None
    if "first" in parts:
        parts["d"], parts["m"] = [parts["first"], parts["second"]][:: 1 if day_first else -1]
    try:
        return _timestamp(parts, last_year)
    except ValueError:
        return None


def _timestamp(parts: dict[str, str], last_year: int) -> float:
    def number(name: str, default: int = 0) -> int:
        return int(parts.get(name) or default)

    year, hour = number("y"), number("H")
    if len(parts["y"]) == 2:
        year += 1900 if 2000 + year > last_year else 2000
    if parts.get("half"):
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    month = _MONTHS.get(parts["m"]) or number("m", 1)
    moment = datetime(year, month, number("d", 1), hour, number("M"), tzinfo=UTC)
    zone = (number("zh") * 3600 + number("zm") * 60) * (-1 if parts.get("sign") == "-" else 1)
    zone += 3600 * _ZONES.get(parts.get("zone", ""), 0)
    return moment.timestamp() + float(parts.get("S", "").replace(",", ".") or 0) - zone
