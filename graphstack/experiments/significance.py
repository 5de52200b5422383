"""Whether a difference between two models is more than the luck of the splits."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

ALPHA = 0.05


class Comparison(NamedTuple):
    """The mean difference, its 95% interval and the two-sided p; NaN where there is none."""

    gain: float = np.nan
    gain_low: float = np.nan
    gain_high: float = np.nan
    p: float = np.nan


def corrected_t_test(differences: ArrayLike, test_to_train: float | None) -> Comparison:
    """The corrected resampled t-test (Nadeau and Bengio, Machine Learning 52, 2003).

    Splits share examples, so the variance of the mean of n differences is taken to be
    (1 / n + test size / training size) times theirs, not 1 / n. `test_to_train` is None where
    all differences come from one split, and nothing can be tested.
    """
    values = np.asarray(differences, np.float64)
    values = values[~np.isnan(values)]
    count = len(values)
    if count < 2 or test_to_train is None:
        return Comparison(float(values.mean()) if count else np.nan)
    mean, deviation = float(values.mean()), float(values.std(ddof=1))
    if deviation < 1e-12:
        if abs(mean) < 1e-12:
            return Comparison(0.0, 0.0, 0.0, 1.0)
        # Counts of errors tie by luck. With no spread to go by, only the signs are evidence.
        return Comparison(mean, p=2.0 ** (1 - count))
    error = deviation * float(np.sqrt(1 / count + test_to_train))
    margin = error * float(stats.t.isf(ALPHA / 2, count - 1))
    p = 2 * float(stats.t.sf(abs(mean) / error, count - 1))
    return Comparison(mean, mean - margin, mean + margin, p)


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's adjustment, which holds the chance of any false finding to the level. NaN stays."""
    values = np.array(p_values, np.float64)
    order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    scaled = values[order] * np.arange(len(order), 0, -1)
    values[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return values
