"""Times are seconds since 1970, in UTC. These are the ways between them and other forms."""

import numpy as np
from numpy.typing import NDArray

SECONDS_A_DAY = 86_400
FIRST_SECOND, LAST_SECOND = -62_135_596_800, 253_402_300_800  # the years 1 to 9999

Seconds = NDArray[np.float64]  # NaN where there is no time


def time_texts(seconds: Seconds) -> NDArray[np.object_]:
    """In ISO 8601, with no time of day at midnight and no fraction at a whole second."""
    micros = np.round(seconds * 1e6).astype(np.int64)
    texts = np.empty(len(micros), object)
    is_whole, is_day = micros % 10**6 == 0, micros % (SECONDS_A_DAY * 10**6) == 0
    for unit, chosen in (("D", is_day), ("s", is_whole & ~is_day), ("us", ~is_whole)):
        texts[chosen] = micros[chosen].view("M8[us]").astype(f"M8[{unit}]").astype(str)
    return texts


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
