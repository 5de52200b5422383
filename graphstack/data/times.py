"""Times are seconds since 1970, in UTC. These are the ways between them and other forms."""

import re
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphstack.errors import InputError

SECONDS_A_DAY = 86_400
FIRST_SECOND, LAST_SECOND = -62_135_596_800, 253_402_300_800  # the years 1 to 9999

Seconds = NDArray[np.float64]  # NaN where there is no time

_DURATION = re.compile(r"(\d{1,12}(?:\.\d{1,6})?) ?([a-z]+)")
_UNITS = {
    name: seconds
    for spellings, seconds in {
        "s sec second seconds": 1,
        "min minute minutes": 60,
        "h hour hours": 3600,
        "d day days": SECONDS_A_DAY,
        "w week weeks": 7 * SECONDS_A_DAY,
        "y year years": 365 * SECONDS_A_DAY,
    }.items()
    for name in spellings.split()
}
_LONGEST = 200 * _UNITS["y"]


def time_texts(seconds: Seconds) -> NDArray[np.object_]:
    """In ISO 8601, with no time of day at midnight and no fraction at a whole second."""
    micros = np.round(seconds * 1e6).astype(np.int64)
    texts = np.empty(len(micros), object)
    is_whole, is_day = micros % 10**6 == 0, micros % (SECONDS_A_DAY * 10**6) == 0
    for unit, chosen in (("D", is_day), ("s", is_whole & ~is_day), ("us", ~is_whole)):
        texts[chosen] = micros[chosen].view("M8[us]").astype(f"M8[{unit}]").astype(str)
    return texts


def period_start(seconds: Seconds, unit: str, *, after: int = 0) -> Seconds:
    """When the day, month or year of each moment began, or one that is `after` it."""
    periods = np.floor(np.nan_to_num(seconds)).astype("M8[s]").astype(f"M8[{unit}]") + after
    return np.where(np.isnan(seconds), np.nan, periods.astype("M8[s]").astype(np.float64))


def as_years(seconds: Seconds) -> NDArray[np.float64]:
    """Years with a fraction, which is how the datasets and models of format 1 hold times."""
    year = np.floor(seconds).astype("M8[s]").astype("M8[Y]")
    start, end = (each.astype("M8[s]").astype(np.float64) for each in (year, year + 1))
    years: NDArray[np.float64] = (seconds - start) / (end - start) + year.astype(np.int64)
    return np.round(years + 1970, 6)


def from_years(years: NDArray[np.float64]) -> Seconds:
    """To the minute, since six decimals of a year are no finer."""
    year = (years // 1 - 1970).astype("M8[Y]")
    start, end = (each.astype("M8[s]").astype(np.float64) for each in (year, year + 1))
    return np.round((start + years % 1 * (end - start)) / 60) * 60


def read_duration(value: object, option: str) -> float:
    """The seconds in a length of time such as "28d" or a timedelta. `option` is for the message."""
    if isinstance(value, timedelta | np.timedelta64):
        seconds = pd.Timedelta(value).total_seconds()
    else:
        found = _DURATION.fullmatch(str(value).strip().lower())
        seconds = float(found[1]) * _UNITS.get(found[2], np.nan) if found else np.nan
    if not 1 <= seconds <= _LONGEST:
        named = "gap" if option == "gap" else f"--{option} ({option}=)"
        raise InputError(
            f"{named} is {str(value)[:80]!r}, which is no length of time from a "
            "second to 200 years. Give a number with s, min, h, d, w or y, such as 28d. Months "
            "differ in length, so write one as 30d."
        )
    return seconds


def duration_text(seconds: float) -> str:
    """As `read_duration` reads it, in the longest unit up to days that fits."""
    unit = next((each for each in ("d", "h", "min") if seconds % _UNITS[each] == 0), "s")
    return f"{seconds / _UNITS[unit]:.15g}{unit}"


def time_text(seconds: float) -> str:
    return str(time_texts(np.array([seconds], np.float64))[0])


def read_time(value: object, option: str) -> float:
    """The seconds of a date or time that the user gave."""
    return float(as_seconds([str(value)], option)[0])


def as_datetimes(seconds: Seconds) -> NDArray[np.datetime64]:
    """NaT where there is no time."""
    is_time = np.isfinite(seconds)
    moments = np.round(np.where(is_time, seconds, 0) * 1e6).astype(np.int64).view("M8[us]")
    return np.where(is_time, moments, np.datetime64("NaT", "us"))


def as_seconds(moments: Any, what: str) -> Seconds:
    """Of datetimes or ISO 8601 texts. One with no zone is taken to be in UTC."""
    column = pd.Series(moments)
    if column.dtype.kind not in "MO":
        column = column.astype(str)
    read = pd.to_datetime(column, utc=True, format="ISO8601", errors="coerce")
    for unread in column[read.isna()].iloc[:1]:
        raise InputError(
            f"{what} holds {str(unread)[:80]!r}, which is no time. Write it like 2024-12-31."
        )
    return read.dt.tz_localize(None).to_numpy("M8[us]").view(np.int64) / 1e6
