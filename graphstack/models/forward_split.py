"""A scikit-learn splitter for examples that each have a time."""

from collections.abc import Iterator
from datetime import timedelta
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator

from graphstack.data.forward import complete_by, periods_of, start_of_latest
from graphstack.data.times import as_seconds, duration_text, read_duration
from graphstack.data.timing import AT
from graphstack.errors import InputError
from graphstack.models.folds import Indexes


class ForwardSplit(BaseCrossValidator):
    """Cross-validation that learns from the past and scores what follows.

    The examples are divided by `X["at"]` into periods of about equal size. Each of the last
    `n_splits` is scored by a model of all the examples asked at least `gap` before it begins.

    Parameters
    ----------
    n_splits : int
        How many periods to score.
    gap : str or timedelta, optional
        How long a label takes to be known, such as "28d". By default it is the horizon of the
        dataset whose `examples()` gave X.

    Examples
    --------
    >>> X = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=6, freq="7D")})
    >>> for train, test in gs.ForwardSplit(n_splits=2, gap="14d").split(X):
    ...     print(train, test)
    [0] [2 3]
    [0 1 2] [4 5]
    """

    def __init__(self, n_splits: int = 3, *, gap: str | timedelta | None = None) -> None:
        self.n_splits = n_splits
        self.gap = gap

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of periods that are scored."""
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Indexes, Indexes]]:
        """The positions to learn from and to score, for each period in turn."""
        if not (isinstance(self.n_splits, Integral) and self.n_splits > 0):
            raise InputError(f"n_splits must be a whole number from 1 up, not {self.n_splits!r}.")
        if not isinstance(X, pd.DataFrame) or AT not in X:
            raise InputError(
                f"ForwardSplit needs a DataFrame with the column {AT!r}. Read the data with at= "
                "and horizon=, and take X from data.examples()."
            )
        times, gap = as_seconds(X[AT], f"X's column {AT}"), self._gap(X)
        start = start_of_latest(times, gap, self.n_splits / (self.n_splits + 1))
        moments = np.unique(times)
        if start is not None and len(moments) > self.n_splits:
            start = min(start, moments[-self.n_splits])
        if (
            start is None
            or len(moments) <= self.n_splits
            or not complete_by(times, gap, start).any()
        ):
            raise InputError(
                f"Fewer than {self.n_splits} of the examples' times come {duration_text(gap)} or "
                "more after the first. Lower n_splits, or give examples from a longer stretch."
            )
        scored = np.flatnonzero(times >= start)
        periods = periods_of(times[scored], self.n_splits)
        for test in (scored[periods == number] for number in range(self.n_splits)):
            yield np.flatnonzero(complete_by(times, gap, times[test].min())), test

    def _gap(self, X: pd.DataFrame) -> float:
        gap = X.attrs.get("horizon") if self.gap is None else self.gap
        if gap is None:
            raise InputError(
                'How long does a label take to be known? Give it to ForwardSplit, as in gap="28d".'
            )
        return read_duration(gap, "gap")
