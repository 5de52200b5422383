"""Ranges of a number, and how to say them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphstack.data.reading import PERCENT
from graphstack.data.times import SECONDS_A_DAY, time_texts
from graphstack.logic.rules import Aggregate, Comparison
from graphstack.markup.tables import short_number


class _Bound(NamedTuple):
    value: float
    strict: bool = False


@dataclass(frozen=True)
class Interval:
    low: _Bound | None = None
    high: _Bound | None = None

    @classmethod
    def at(cls, value: float) -> "Interval":
        return cls(_Bound(value), _Bound(value))

    @property
    def point(self) -> float | None:
        """The one value in the range, if there is just one."""
        return self.low.value if self.low and self.low == self.high else None

    def whole(self) -> "Interval":
        """The same range of whole numbers, with whole ends."""
        low, high = self.low, self.high
        return Interval(
            _Bound(math.ceil(low.value)) if low and low.value % 1 else low,
            _Bound(math.floor(high.value)) if high and high.value % 1 else high,
        )

    def within(self, limit: Comparison | Aggregate, *, holds: bool = True) -> "Interval":
        """This range, narrowed by a threshold that is met or, if not `holds`, missed."""
        bound = _Bound(limit.threshold, strict=not holds)
        if (limit.op == ">=") == holds:
            return replace(self, low=max(bound, self.low or bound))
        tighter = min(bound, self.high or bound, key=lambda each: (each.value, not each.strict))
        return replace(self, high=tighter)

    def has(self, value: float) -> bool:
        low, high = self.low, self.high
        above = not low or (value > low.value if low.strict else value >= low.value)
        return above and (not high or (value < high.value if high.strict else value <= high.value))

    def in_words(self, values: NDArray[np.float64] | None = None, sign: str = "") -> str:
        """Thresholds get the fewest digits that part the sorted `values` as they do.

        `sign` is % or a currency.
        """
        if self.point is not None:
            if values is not None and len(values):
                return _with_sign(short_number(self.point, values), sign)
            point = np.format_float_positional(self.point, 6, fractional=False, trim="-")
            return _with_sign(point, sign)
        sides = []
        if self.low:
            number = _with_sign(short_number(self.low.value, values), sign)
            sides.append(f"over {number}" if self.low.strict else f"at least {number}")
        if self.high:
            number = _with_sign(short_number(self.high.value, values), sign)
            sides.append(f"under {number}" if self.high.strict else f"at most {number}")
        return " but ".join(sides)

    def in_time(self, times: NDArray[np.float64]) -> str:
        """A threshold is given as its day, if that parts the sorted `times` as it does."""
        if self.point is not None:
            return str(time_texts(np.array([self.point]))[0])
        sides = []
        for bound, words in (
            (self.low, ("on or after", "after")),
            (self.high, ("on or before", "before")),
        ):
            if bound:
                side: Any = "right" if bound.strict == (bound is self.low) else "left"
                rounded = [bound.value // unit * unit for unit in (SECONDS_A_DAY, 60, 1)]
                rounded.insert(1, rounded[0] + SECONDS_A_DAY)
                rank = times.searchsorted(bound.value, side)
                moment = next(
                    (t for t in rounded if times.searchsorted(t, side) == rank), bound.value
                )
                sides.append(f"{words[bound.strict]} {time_texts(np.array([moment]))[0]}")
        return " but ".join(sides)

    def in_counts(self) -> str:
        """The range of a whole number that is at least 1, unless the range is the point 0."""
        if self.point == 0:
            return "no"
        low, high = self.low, self.high
        least = (
            max(1, math.floor(low.value) + 1 if low.strict else math.ceil(low.value)) if low else 1
        )
        if not high:
            return f"at least {least:,}"
        most = math.ceil(high.value) - 1 if high.strict else math.floor(high.value)
        return f"{least:,}" if least == most else f"{least:,} to {most:,}"

    def in_percent(self) -> str:
        """The range of a share, widened to round percentages so that it stays true."""
        if self.point is not None:
            return percent(self.point)
        if self.has(0) != self.has(1) and not self.has(1e-9) and not self.has(1 - 1e-9):
            return "100%" if self.has(1) else "0%"
        low = _round_percent(self.low.value, math.floor) if self.low else 0
        high = _round_percent(self.high.value, math.ceil) if self.high else 100
        if low and self.high:
            return f"{low:g}% to {high:g}%"
        if self.high:
            reached = not self.high.strict and math.isclose(high, 100 * self.high.value)
            return f"{'at most' if reached else 'under'} {high:g}%"
        reached = not self.low or (not self.low.strict and math.isclose(low, 100 * self.low.value))
        return f"{'at least' if reached else 'over'} {low:g}%"


def _with_sign(number: str, sign: str) -> str:
    """A percentage is held as a fraction, so its point moves back."""
    if sign == PERCENT:
        return f"{(Decimal(number) * 100).normalize():f}%"
    if sign.isalpha():
        return f"{number} {sign}"
    return f"-{sign}{number[1:]}" if number.startswith("-") else sign + number


def _round_percent(share: float, outward: Callable[[float], int]) -> float:
    """Whole, except near the ends, where "over 0%" would say nothing."""
    steps = 1 if 0.01 <= share <= 0.99 else 100
    return outward(round(100 * share * steps, 6)) / steps


def fewer_than(threshold: float) -> str:
    """The counts, 0 among them, that fail a test of at least so many."""
    return "no" if threshold <= 1 else f"fewer than {math.ceil(threshold):,}"


def percent(share: float) -> str:
    """A share in whole percent, but never 0% or 100% for what is neither."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"
