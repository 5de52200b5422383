"""Thresholds that a person would choose."""

import math
from functools import lru_cache

import numpy as np

from graphstack.engine.proof_kernels import Floats

# Rounding may move this share of the examples on the threshold's smaller side across it.
MOVABLE = 0.15


@lru_cache(maxsize=4096)
def roughness(number: float) -> float:
    """0 for 0, 1, 2, 5, 10, 20; a half for 3 or 70; 1 for 15; 1.5 for 37; and so on."""
    digits = np.format_float_scientific(abs(number), trim="-").partition("e")[0].replace(".", "")
    return len(digits) - 1 + 0.5 * (digits not in ("0", "1", "2") and digits[-1] != "5")


def roundest(low: float, high: float, near: float) -> float | None:
    """The roundest number above `low` and up to `high`; of equals, the one nearest to `near`."""
    if low < 0 <= high:
        return 0.0
    power = math.floor(math.log10(max(abs(low), abs(high)) or 1.0))
    for exponent in range(power, power - 13, -1):
        first = math.floor(min(max(near, low), high) / 10.0**exponent)
        tried = (float(f"{whole}e{exponent}") for whole in range(first - 5, first + 7))
        if inside := [each for each in tried if low < each <= high]:
            return min(inside, key=lambda each: (roughness(each), abs(each - near)))
    return None


def rounded(
    values: Floats, threshold: float, movable: float, *, exact: bool, unit: float = 1.0
) -> float | None:
    """A round number that nearly the same of the sorted `values` reach as reach `threshold`.

    The number is a value times `unit`. Unless the values are `exact`, it keeps clear of them all,
    because a sum's last digit depends on the order of adding. There is none if nothing is parted.
    """
    rank = int(values.searchsorted(threshold))
    if not 0 < rank < len(values):
        return None
    slack = int(movable * min(rank, len(values) - rank))
    low, high = float(values[rank - 1 - slack] * unit), float(values[rank + slack] * unit)
    margin = 0.0 if exact else 1e-9 * max(abs(low), abs(high), 1e-3)
    found = roundest(low + margin, high - margin, threshold * unit)
    if found is None or exact or not np.diff(values.searchsorted([found - margin, found + margin])):
        return found
    return rounded(values, threshold, 0.0, exact=False) if slack else None
